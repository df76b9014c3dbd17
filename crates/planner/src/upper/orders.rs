//! The sort orders that a level's steps can use, of which the first is what the joins should aim for.

use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{SetOperation, SortGroupClause, SortGroupClauses};

use super::grouping::Grouping;
use super::keys::{can_sort, without_redundant};
use super::windows::{Windows, window_pathkeys};
use crate::order::pathkeys_for_clauses;
use crate::state::{PathKeys, Root};

#[derive(Default)]
pub(super) struct Orders<'m, D: Design> {
    /// For the first window.
    pub(super) window: PathKeys<'m, D>,
    /// The keys of DISTINCT, without those that add nothing.
    pub(super) distinct_clauses: SortGroupClauses<'m, D>,
    pub(super) sort: PathKeys<'m, D>,
}

impl<'m, D: Design> Orders<'m, D> {
    /// Also sets the orders in `root`, and drops the redundant keys of `grouping`.
    #[doc(alias = "standard_qp_callback")]
    pub(super) fn choose(
        root: Root<'m, D>,
        grouping: Option<&mut Grouping<'m, D>>,
        windows: Windows<'m, D>,
        set_operation: Option<&'m SetOperation<'m, D>>,
    ) -> Self {
        let query = root.query;
        if let Some(grouping) = grouping {
            grouping.choose_order(root);
        }
        let window = windows.first().map_or(List::NIL, |first| window_pathkeys(root, first));
        let (distinct_clauses, distinct) = without_redundant(root, query.distinct_clause.get());
        root.distinct_pathkeys.set(distinct);
        let sort = pathkeys_for_clauses(root, query.sort_clause.get(), &root.target_list);
        let for_set_operation = set_operation.and_then(|operation| set_operation_order(root, operation));
        root.upper.set_operation_pathkeys.set(for_set_operation);
        // A longer DISTINCT order is a refinement of ORDER BY, and serves both.
        let last = if distinct.len() > sort.len() { distinct } else { sort };
        let candidates = [root.group_pathkeys.get(), window, last, for_set_operation.unwrap_or_default()];
        root.query_pathkeys.set(candidates.into_iter().find(|order| !order.is_empty()).unwrap_or_default());
        Orders { window, distinct_clauses, sort }
    }
}

/// The order of all the level's columns, if the set operation above compares them as they are.
fn set_operation_order<'m, D: Design>(root: Root<'m, D>, operation: &SetOperation<'m, D>) -> Option<PathKeys<'m, D>> {
    let entries = || root.target_list.iter().filter(|entry| !entry.junk.get());
    let is_uncast = entries().zip(operation.columns.iter()).all(|(entry, column)| {
        let own = entry.expr.get().full_type();
        (own.oid, own.collation) == (column.oid, column.collation)
    });
    if !is_uncast || operation.group_clauses.is_empty() || !can_sort(operation.group_clauses) {
        return None;
    }
    let mut last_ref = root.target_list.iter().map(|entry| entry.sort_group_ref.get()).max().unwrap_or(0);
    let clauses = entries().zip(operation.group_clauses).map(|(entry, clause)| {
        if entry.sort_group_ref.get() == 0 {
            last_ref += 1;
            entry.sort_group_ref.set(last_ref);
        }
        root.mcx.node(SortGroupClause { target_ref: entry.sort_group_ref.get(), ..*clause })
    });
    Some(pathkeys_for_clauses(root, List::collect(root.mcx, clauses), &root.target_list))
}
