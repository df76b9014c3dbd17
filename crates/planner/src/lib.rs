//! Turns a rewritten [`Query`] into a [`PlannedStmt`], by the phases of a server's planner. Start at [`plan`].
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! Each function that has a counterpart in a server has that name as a `doc(alias)`, so a search finds it.
//!
//! | Module | Job | In a server's `optimizer` |
//! | --- | --- | --- |
//! | `level` | runs the phases for one query level | `plan/planner.c` |
//! | `prep` | flattens and simplifies its tree | `prep/`, `util/clauses.c` |
//! | `subplan` | plans its CTEs and remaining sublinks | `plan/subselect.c` |
//! | `subplan_calls` | records and costs finished subplans | `plan/subselect.c` |
//! | `params` | the parameters that carry values within a plan | `util/paramassign.c` |
//! | `scan_join` | finds paths for FROM and WHERE, by way of the next five | `plan/planmain.c` |
//! | `clauses` | decides where each condition is tested; proofs | `plan/initsplan.c`, `util/predtest.c` |
//! | `order` | equivalence classes and sort orders | `path/equivclass.c`, `path/pathkeys.c` |
//! | `scan` | base relations, their indexes and their members | `path/allpaths.c`, `path/indxpath.c`, `util/plancat.c` |
//! | `partition` | rules out partitions, and knows their order | `../partitioning/partprune.c` |
//! | `join` | the order and the methods of joins | `path/joinrels.c`, `path/joinpath.c` |
//! | `upper` | adds grouping, windows, DISTINCT, ORDER BY, LIMIT, locking and changes | `plan/planner.c`, `prep/prepunion.c` |
//! | `create` | makes the plan from the cheapest path | `plan/createplan.c` |
//! | `refs` | flattens the range table, and names columns by their places | `plan/setrefs.c` |
//! | `check` | proves that a plan gives the right rows | |
//! | `state` | the structures that all of these share | `../../include/nodes/pathnodes.h` |
//! | `paths` | keeps a relation's best paths | `util/pathnode.c` |
//! | `cost`, `estimate` | costs; rows and selectivities | `path/costsize.c`, `../utils/adt/selfuncs.c` |
//! | `stored` | keys, predicates and constraints from the catalog, in a relation's terms | `util/plancat.c` |
//! | `translate` | a parent's expressions in a member's terms | `util/appendinfo.c` |
//!
//! Planning recurses, so `scan`, `subplan` and `upper` call back into `level` for a subquery, and `clauses` does
//! for a lateral placeholder, which may contain one.
//!
//! # Terms
//! | Here | In a server |
//! | --- | --- |
//! | level | one `Query` and its `PlannerInfo` |
//! | condition; clause | a qual; its `RestrictInfo` |
//! | class; its member | an `EquivalenceClass`; an `EquivalenceMember` |
//! | member of an append relation | a child table, a partition, or an arm of a flattened UNION ALL |
//! | order | a list of pathkeys |
//! | label, sort-group reference | `ressortgroupref` |
//! | gate | a pseudoconstant qual, which becomes a one-time filter |
//! | domain, in the join tree | a `JoinDomain` |
//! | special join | an outer, semi or anti join, with its `SpecialJoinInfo` |
//! | step | an upper relation's work: grouping, windows, DISTINCT and so on |
//! | place | a position in a list |
//! | share | a fraction of the rows, such as a selectivity |
//! | work | nothing: units counted towards a limit, so that a huge statement fails and does not hang |
//!
//! # Invariants
//! - Planning changes the query in place, so a query is planned once. A subquery is copied before it is planned.
//! - Costs are the server's defaults, and sizes its guesses for tables that are empty and were never analyzed.
//! - A `$n` is an unknown value, as in a generic plan, unless [`Draft::bound`] is given its value. No plan is parallel.
//! - Only the checks and errors touch the global heap.
#![forbid(unsafe_code)]

mod check;
mod clauses;
mod cost;
mod create;
mod estimate;
mod join;
mod level;
mod order;
mod params;
mod partition;
mod paths;
mod prep;
mod refs;
mod scan;
mod scan_join;
mod state;
mod stored;
mod subplan;
mod subplan_calls;
mod translate;
mod upper;

use pgloop_catalog::Catalog;
use pgloop_nodes::definitions::Definitions;
use pgloop_nodes::expr::Datum;
use pgloop_nodes::plan::{Plan, PlannedStmt};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;

pub use check::check_plan;

/// Plans one SELECT, INSERT, UPDATE, DELETE or MERGE.
///
/// Past the limits on memory, depth and work it [aborts](pgloop_base::abort).
#[doc(alias = "standard_planner")]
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
        let root = level::plan_level(glob, query, None, state::Goal::default())?;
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
