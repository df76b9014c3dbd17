//! Turns a rewritten [`Query`] into a [`PlannedStmt`], by the phases of a server's planner. Start at [`plan`].
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! | Module | Job |
//! | --- | --- |
//! | `level` | runs the phases for one query level |
//! | `prep` | flattens and simplifies its tree |
//! | `subplan` | plans its CTEs and remaining sublinks |
//! | `scan_join` | finds paths for FROM and WHERE |
//! | `upper` | adds grouping, windows, DISTINCT, ORDER BY, LIMIT, locking and changes |
//! | `create` | makes the plan from the cheapest path |
//! | `refs` | flattens the range table, and names columns by their places |
//! | `explain` | describes a plan |
//!
//! # Invariants
//! - Planning changes the query in place, so a query is planned once. A subquery is copied before it is planned.
//! - Costs are the server's defaults, and sizes its guesses for tables that are empty and were never analyzed.
//! - A `$n` is an unknown value, as in a generic plan. No plan is parallel.
//! - Only [`explain()`] and errors touch the global heap.
#![forbid(unsafe_code)]
#![allow(dead_code, unused_imports)] // Until the stages are joined up.

mod cost;
mod create;
mod estimate;
mod explain;
mod level;
mod order;
mod paths;
mod pending;
mod prep;
mod refs;
mod scan_join;
mod state;
mod subplan;
mod upper;

use pgloop_catalog::Catalog;
use pgloop_nodes::definitions::Definitions;
use pgloop_nodes::plan::PlannedStmt;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;

pub use explain::{ExplainOptions, Explained, explain};

/// Plans one SELECT, INSERT, UPDATE, DELETE or MERGE.
///
/// Past the limits on memory, depth and work it [aborts](pgloop_base::abort).
pub fn plan<'m, D: Design>(
    mcx: Mcx<'m, D>,
    catalog: &'m Catalog,
    definitions: &'m dyn Definitions<D>,
    query: &'m Query<'m, D>,
) -> Result<&'m PlannedStmt<'m, D>> {
    let glob = state::PlannerGlobal::new(mcx, catalog, definitions);
    let root = level::plan_level(glob, query, None, level::Goal::default())?;
    let plan = create::create_plan(root, root.final_rel().cheapest())?;
    Ok(refs::finish_statement(root, plan))
}
