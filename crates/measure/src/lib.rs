//! Measures loops: exact counts from an untimed pass, and times from paired batches.
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - Counts repeat exactly. They come from a pass of their own, with warm caches.
//! - Timing sees only `dyn Engine`. A batch that counts towards a verdict has no counter and no clock call inside it.
//! - Results are values, which `pgloop-report` writes out. They hold no statement's literal and no absolute path.
#![forbid(unsafe_code)]

mod comparison;
mod design;
mod experiments;
mod gate;
mod lists;
mod profile;
pub mod redact;
mod run;
mod saved;
mod scope;
mod servers;
mod sites;
mod sweep;
mod timing;

pub use comparison::{ArmResult, Cause, Comparison, Machine, TimedArm};
pub use design::Settings;
pub use experiments::{Agreement, Check, Claimed, Experiments, Finding};
pub use gate::{Gate, Growth};
pub use lists::{LayoutCost, ListUse, PhaseLists, StatementRecorder, layout_costs, record_lists};
pub use pgloop_driver::{Counts, PhaseCounts, StatementCounter, count_json, count_transaction};
pub use profile::{LayoutSpend, Length, OperationUse, Profile, Stack, StatementShare};
pub use run::{Details, Looping, Row, RunResult, SqlDetails};
pub use saved::{FORMAT_VERSION, Saved, SavedError, SavedResult, check_writable, write_atomically};
pub use scope::{
    Coverage, DEFAULT_MIN_COVERAGE, LACKS_VALUES, LeftOut, Scope, StatementName, partly_on_allocator, shown_percent,
    tuning_keys,
};
pub use servers::*;
pub use sites::{Site, Sites, trace_sites};
pub use sweep::{Exponents, GrowingSite, Point, Reading, SiteTraffic, Sweep};
pub use timing::*;
