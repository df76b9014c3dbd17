//! The loop. A [`Job`] and a [`Variant`] go in, and an [`Engine`] that runs transactions comes out.
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - Only a [`FrontEnd`]'s [`Session`] is generic over the design. All that is above it sees `dyn`.
//! - Clients share nothing but the catalog.
//! - Every pass does all of its work. Only `-M prepared` keeps plans, and only trees of catalog text are cached.
//! - A timed engine has no observer and reads clocks only around a batch. Counting takes a [`Probe`] and its own pass.
//!
//! # Contexts
//! | Context | Holds | Is reset |
//! | --- | --- | --- |
//! | message | a statement's trees and plans | after each statement |
//! | transaction | start-of-transaction state | at each commit |
//! | cached plan | one statement's plans | deleted when replaced (`extended`) or with the client (`prepared`) |
//! | definition | the tree of a view, default or index expression | deleted with the client |
#![forbid(unsafe_code)]

mod clients;
mod definitions;
mod engine;
mod fit;
mod front_end;
mod lap;
mod pipeline;
mod queue;
mod replay;
mod setup;
mod shortcuts;
pub mod sort;
mod sql;
mod stages;
mod transaction;

pub use clients::{Length, Progress, run_clients};
pub use engine::{Engine, Failure, Items, Job, Phase, Probe, Variant};
pub use fit::fit;
pub use front_end::{
    DescribedColumn, Description, Examined, FrontEnd, Session, Show, Shown, ShownPlan, search_path_of,
};
pub use lap::Lap;
pub use pgloop_analyzer::SearchPath;
pub use queue::Queue;
pub use replay::Replay;
pub use setup::{Setup, Stage, Xact};
pub use shortcuts::TakenShortcuts;
pub use sort::Sort;
pub use sql::{Sql, leave_out_what_cannot_run};
