//! Turns SQL files, pgbench scripts, `pg_stat_statements` exports and server logs into statements.
//! Start at [`Workload::load`]; a [`Client`] then hands out the statements of one transaction at a time.
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - This crate knows nothing of lists, contexts or stages, and does not parse SQL: it only cuts and edits text.
//! - A statement's index never changes once [`Workload::separate`] has run.
//! - Whatever is read but will not run is an [`Omission`] or a [`Warning`].
//! - A warm [`Client`] does not touch the global heap, and the same seed gives the same statements.
//! - No input makes this crate run a program.
#![forbid(unsafe_code)]

mod client;
mod detect;
mod error;
mod held;
mod input;
mod options;
mod random;
mod recorded;
mod script;
mod search_path;
mod sent;
mod words;
mod workload;

pub use client::{Client, Stratum};
pub use error::{LoadError, NothingToRun, ScriptError, UsageError};
pub use input::{Input, InputFormat, split_weight};
pub use options::{Define, Options, QueryMode, Seed};
pub use script::{Directive, Fetched, Server};
pub use search_path::SearchPath;
pub use sent::{Parameters, Sent};
pub use words::{is_query, renumber_parameters, replace_parameters, verb};
pub use workload::{Coverage, Omission, Reason, Snapshot, Statement, Warning, Workload};
