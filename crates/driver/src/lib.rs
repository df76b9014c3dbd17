//! The loop. A [`Job`] and a [`Variant`] go in, and an [`Engine`] that runs transactions comes out.
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - Only a [`FrontEnd`]'s [`Session`] is generic over the design. All that is above it sees `dyn`.
//! - Clients share nothing but the catalog.
//! - Every pass does all of its work. Only `-M prepared` keeps queries and plans, and only trees of catalog text are cached.
//! - A timed engine has no observer and reads clocks only around a batch. Counting takes a [`Probe`] and its own pass.
//!
//! # Contexts
//! | Context | Holds | Is reset |
//! | --- | --- | --- |
//! | message | a statement's trees and plans; a message of the extended protocol | after each message |
//! | transaction | start-of-transaction state | at each commit |
//! | unnamed statement | its raw tree and its queries | deleted when replaced |
//! | source, queries | copies of a prepared statement's raw tree, and of a named one's queries | deleted with the statement |
//! | plan | a copy of one statement's plans | deleted with the portal if custom, and else with the statement |
//! | portal | the values of parameters | deleted after each execution |
//! | lasting | portals, resource owners, snapshots and locks | never: each is freed |
//! | definition | the tree of a view, default or index expression | deleted with the client |
#![forbid(unsafe_code)]

mod alone;
mod clients;
mod count;
mod definitions;
mod describe;
mod engine;
mod extended;
mod fit;
mod front_end;
mod lap;
mod pipeline;
mod plan_cache;
mod portal;
mod protocol;
mod queue;
mod replay;
mod resources;
mod setup;
mod shortcuts;
pub mod sort;
mod sql;
mod stages;
mod transaction;
mod triggers;

pub use alone::StatementServer;
pub use clients::{Length, Progress, run_clients};
pub use count::{Counts, PhaseCounts, StatementCounter, count_json, count_parts, count_transaction, whole_if_it_is};
pub use describe::{DescribedColumn, Description, describe};
pub use engine::{Engine, Failure, Items, Job, Phase, Probe, Variant};
pub use fit::fit;
pub use front_end::{Examined, FrontEnd, Inspector, Session, Show, Shown, inspector, search_path_of};
pub use lap::Lap;
pub use pgloop_analyzer::SearchPath;
#[doc(hidden)]
pub use pgloop_list::Using;
pub use queue::Queue;
pub use replay::Replay;
pub use setup::{Setup, Stage, Xact};
pub use shortcuts::TakenShortcuts;
pub use sort::Sort;
pub use sql::{Sql, leave_out_what_cannot_run};
