//! A PostgreSQL front end in a loop: what do lists and allocators cost?
#![forbid(unsafe_code)]

mod builtin;
#[cfg(feature = "cli")]
mod cli;
mod designs;

#[cfg(feature = "cli")]
pub use cli::CommandLine;
