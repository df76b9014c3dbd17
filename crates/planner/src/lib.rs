//! Internal to pgloop: the planner.
#![allow(dead_code, unused_imports)] // Until the stages are joined up.

mod cost;
mod estimate;
mod explain;
mod order;
mod paths;
mod prep;
mod scan_join;
mod state;

pub use explain::{ExplainOptions, Explained, explain};
