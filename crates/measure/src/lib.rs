//! Measures loops: exact counts from an untimed pass, and times from paired batches.
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - Counts repeat exactly. They come from a pass of their own, with warm caches.
//! - Timing sees only `dyn Engine`, and never puts a counter or a clock call inside a batch.
#![forbid(unsafe_code)]

mod count;
mod stages;

pub use count::{Counts, PhaseCounts, StatementCounter, count_transaction};
pub use stages::{StageEngines, StageRounds, StageTime, interleave_stages, stage_engines, time_stages};
