//! Measures loops: exact counts from an untimed pass, and times from paired batches.
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - Counts repeat exactly. They come from a pass of their own, with warm caches.
//! - Timing sees only `dyn Engine`, and never puts a counter or a clock call inside a batch.
#![forbid(unsafe_code)]

mod comparison;
mod count;
mod lists;
mod paired;
mod profile;
mod saved;
mod sites;
mod stages;
mod verdict;

pub use comparison::{Agreement, ArmResult, Comparison, Experiments, Finding, Machine};
pub use count::{Counts, PhaseCounts, StatementCounter, count_json, count_transaction};
pub use lists::{LayoutCost, ListUse, PhaseLists, StatementRecorder, layout_costs, record_lists};
pub use paired::{BATCH_TIME, Pace, Replicate, replicate, shuffled};
pub use profile::{Growth, LayoutSpend, Length, OperationUse, Profile, Stack};
pub use saved::{FORMAT_VERSION, Saved, SavedError, SavedResult, write_atomically};
pub use sites::{Site, Sites, trace_sites};
pub use stages::{StageEngines, StageRounds, StageTime, interleave_stages, stage_engines, time_stages};
pub use verdict::{Change, Judge, Remedy, Verdict, placement_noise};
