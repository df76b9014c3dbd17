//! Turns an analyzed [`Query`] into the queries that the planner gets. Start at [`rewrite`].
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - The analyzed tree is changed in place, so the caller gives it up.
//! - Afterwards no view is read, no DEFAULT is left, and no CTE has SEARCH or CYCLE. A view is still changed only if
//!   an INSTEAD OF trigger does it.
//! - The assignments of INSERT and UPDATE are in column order, one for each column, and junk entries follow them.
//! - Row security is applied for the catalog's role. Privileges are not checked.
#![forbid(unsafe_code)]

mod assignments;
mod changes;
mod row_security;
mod rules;
mod search_cycle;
mod updatable;
mod view_target;
mod views;

use pgloop_catalog::Catalog;
use pgloop_nodes::definitions::Definitions;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;

/// The units of work that one statement may take. Each view or rule action counts its columns and relations.
const MAX_WORK: usize = 200_000;

/// The queries that replace `query`, in the order in which they run. There is exactly one unless rules fire.
#[inline(always)]
#[doc(alias = "QueryRewrite")]
pub fn rewrite<'m, D: Design>(
    mcx: Mcx<'m, D>,
    catalog: &'m Catalog,
    definitions: &dyn Definitions<D>,
    query: &'m Query<'m, D>,
) -> Result<List<'m, &'m Query<'m, D>, D>> {
    let mut rewriter = Rewriter::new(mcx, catalog, definitions);
    let queries = rewriter.rewrite_changes(query, 0)?;
    queries.try_map(mcx, |query| rewriter.expand_views(query).map(|()| query))
}

struct Rewriter<'d, 'm, D: Design> {
    mcx: Mcx<'m, D>,
    catalog: &'m Catalog,
    definitions: &'d dyn Definitions<D>,
    /// The views, and the tables with policies, that are being expanded, innermost last. A repeat is infinite
    /// recursion.
    open_views: OwnedList<'m, Oid, D>,
    /// The changes whose rules are being applied, innermost last.
    open_changes: OwnedList<'m, &'m changes::Change, D>,
    work: usize,
}

impl<'d, 'm, D: Design> Rewriter<'d, 'm, D> {
    fn new(mcx: Mcx<'m, D>, catalog: &'m Catalog, definitions: &'d dyn Definitions<D>) -> Self {
        Rewriter { mcx, catalog, definitions, open_views: OwnedList::new(), open_changes: OwnedList::new(), work: 0 }
    }

    /// Counts a stored query that has been copied into the statement.
    fn spend(&mut self, query: &Query<'m, D>) -> Result<()> {
        self.spend_units(1 + query.range_table.len() + query.target_list.len())
    }

    fn spend_units(&mut self, units: usize) -> Result<()> {
        self.work += units;
        if self.work > MAX_WORK {
            bail!(PROGRAM_LIMIT_EXCEEDED, "views and rules expand past the limit of {MAX_WORK} columns and relations");
        }
        Ok(())
    }
}
