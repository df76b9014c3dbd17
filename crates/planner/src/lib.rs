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
//! | `partition` | rules out partitions, and knows their order |
//! | `upper` | adds grouping, windows, DISTINCT, ORDER BY, LIMIT, locking and changes |
//! | `create` | makes the plan from the cheapest path |
//! | `refs` | flattens the range table, and names columns by their places |
//! | `explain` | describes a plan |
//! | `check` | proves that a plan gives the right rows |
//!
//! # Invariants
//! - Planning changes the query in place, so a query is planned once. A subquery is copied before it is planned.
//! - Costs are the server's defaults, and sizes its guesses for tables that are empty and were never analyzed.
//! - A `$n` is an unknown value, as in a generic plan, unless [`Draft::bound`] is given its value. No plan is parallel.
//! - Only [`explain()`], the checks and errors touch the global heap.
#![forbid(unsafe_code)]

mod check;
mod clauses;
mod cost;
mod create;
mod estimate;
mod explain;
mod join;
mod level;
mod order;
mod partition;
mod paths;
mod prep;
mod refs;
mod scan;
mod scan_join;
mod state;
mod subplan;
mod upper;

use pgloop_catalog::Catalog;
use pgloop_nodes::definitions::Definitions;
use pgloop_nodes::expr::Datum;
use pgloop_nodes::plan::{Plan, PlannedStmt};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;

pub use check::check_plan;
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
    Ok(Draft::new(mcx, catalog, definitions, query)?.finish())
}

/// A plan whose columns are still named by their relations, so that it can be checked against its query.
pub struct Draft<'m, D: Design> {
    root: state::Root<'m, D>,
    pub plan: &'m Plan<'m, D>,
}

impl<'m, D: Design> Draft<'m, D> {
    /// Does all of [`plan`] but its last step.
    pub fn new(
        mcx: Mcx<'m, D>,
        catalog: &'m Catalog,
        definitions: &'m dyn Definitions<D>,
        query: &'m Query<'m, D>,
    ) -> Result<Self> {
        Draft::bound(mcx, catalog, definitions, query, &[])
    }

    /// The same for a custom plan, in which `$1`, `$2` and so on are constants, as far as `values` reaches.
    pub fn bound(
        mcx: Mcx<'m, D>,
        catalog: &'m Catalog,
        definitions: &'m dyn Definitions<D>,
        query: &'m Query<'m, D>,
        values: &'m [Datum<'m>],
    ) -> Result<Self> {
        let glob = state::PlannerGlobal::new(mcx, catalog, definitions, values);
        let root = level::plan_level(glob, query, None, level::Goal::default())?;
        Ok(Draft { root, plan: create::create_plan(root, root.final_rel().cheapest())? })
    }

    pub fn finish(self) -> &'m PlannedStmt<'m, D> {
        refs::finish_statement(self.root, self.plan)
    }

    /// Finishes it, with every check: before, that each relation is scanned once, that no condition is lost or crosses an
    /// outer join, and that each order that a node needs is supplied; and after, [`check_plan`]. A fault is XX000.
    pub fn finish_checked(self) -> Result<&'m PlannedStmt<'m, D>> {
        check::check_draft(self.root, self.plan)?;
        let statement = self.finish();
        check_plan(statement).map(|()| statement)
    }
}
