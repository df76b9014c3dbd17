//! What every other crate shares: OIDs, names, errors, source files, limits and the depth guard.
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - This crate knows nothing of contexts, lists or trees.
//! - An [`Error`] is one word, and only making one touches the global heap.
//! - A [`Location`] counts bytes from the statement's first token; people are shown characters.
#![forbid(unsafe_code)]

pub mod abort;
mod diagnostic;
mod error;
pub mod limits;
mod name;
mod oid;
mod paths;
mod search_path;
mod source;
mod sqlstate;
mod stack;

pub use diagnostic::{Diagnostic, Origin};
pub use error::{Error, Location, Result};
pub use name::Name;
pub use oid::Oid;
pub use paths::short_path;
pub use search_path::split_search_path;
pub use source::{LineCounter, ReadError, SourceFile};
pub use sqlstate::SqlState;
pub use stack::{guard, near_floor, stack_is_low};
