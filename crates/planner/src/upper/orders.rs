//! The sort orders that a level's steps can use, of which the first is what the joins should aim for.

use std::ptr;

use pgloop_nodes::expr::{Aggref, Const, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{SetOperation, SortGroupClause, SortGroupClauses, TargetEntry};

use super::grouping::Grouping;
use super::windows::{Windows, window_pathkeys};
use crate::order::{KeyOrder, compare_pathkeys, pathkey_for_clause, pathkeys_for_clauses};
use crate::prep;
use crate::state::{PathKey, PathKeys, Root};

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

pub(super) fn can_sort<D: Design>(clauses: SortGroupClauses<'_, D>) -> bool {
    clauses.iter().all(|clause| clause.ordering.is_some())
}

pub(super) fn can_hash<D: Design>(clauses: SortGroupClauses<'_, D>) -> bool {
    clauses.iter().all(|clause| clause.hashable)
}

/// The entry of the level's target list that a clause refers to.
pub(super) fn entry_of<'m, D: Design>(root: Root<'m, D>, clause: &SortGroupClause) -> &'m TargetEntry<'m, D> {
    let mut entries = root.target_list.iter();
    entries.find(|entry| entry.sort_group_ref.get() == clause.target_ref).expect("a clause refers to a target entry")
}

/// The clauses whose values are not constant or equal to earlier ones, and their order if all of them can sort.
#[inline(always)]
pub(super) fn without_redundant<'m, D: Design>(
    root: Root<'m, D>,
    clauses: SortGroupClauses<'m, D>,
) -> (SortGroupClauses<'m, D>, PathKeys<'m, D>) {
    if clauses.is_empty() {
        return (List::NIL, List::NIL);
    }
    let (mut kept, mut keys) = (clauses.copy(root.mcx), OwnedList::new());
    kept.retain(root.mcx, |clause| match pathkey_for_clause(root, clause, entry_of(root, clause).expr.get()) {
        Some(key) if key.is_redundant(&keys) => false,
        key => {
            keys.append_all(root.mcx, key);
            true
        }
    });
    let all_sort = keys.len() == kept.len();
    (kept.share(), if all_sort { keys.share() } else { List::NIL })
}

/// `first`, and then the keys of `second` that add to it.
pub(super) fn followed_by<'m, D: Design>(
    mcx: Mcx<'m, D>,
    first: PathKeys<'m, D>,
    second: PathKeys<'m, D>,
) -> PathKeys<'m, D> {
    if first.is_empty() {
        return second;
    }
    let mut keys = first.copy(mcx);
    for key in second {
        if !key.is_redundant(&keys) {
            keys.lappend(mcx, key);
        }
    }
    keys.share()
}

/// `wanted`, starting with as many of the leading keys of `have` as are among its first `movable`; `None` if that is no change.
pub(super) fn led_by<'m, D: Design>(
    mcx: Mcx<'m, D>,
    wanted: PathKeys<'m, D>,
    movable: usize,
    have: PathKeys<'m, D>,
) -> Option<PathKeys<'m, D>> {
    let is_movable = |key: &&'m PathKey<'m, D>| wanted.iter().take(movable).any(|own| ptr::eq(own, *key));
    let leading = List::collect(mcx, have.iter().take_while(is_movable));
    let keys = followed_by(mcx, leading, wanted);
    (compare_pathkeys(keys, wanted) != KeyOrder::Equal).then_some(keys)
}

/// The order of the groups, refined so that as many aggregates as possible need not sort their own input.
#[doc(alias = "adjust_group_pathkeys_for_groupagg")]
pub(super) fn serving_aggregates<'m, D: Design>(
    root: Root<'m, D>,
    groups: PathKeys<'m, D>,
    calls: impl Iterator<Item = &'m Aggref<'m, D>>,
) -> PathKeys<'m, D> {
    let wanted = calls.filter_map(|call| {
        let clauses = if call.distinct.is_empty() { call.order_by } else { call.distinct };
        // Sorting computes the arguments even for the rows that a FILTER rejects, which only plain values can stand.
        let is_plain = |arg: &TargetEntry<'m, D>| {
            let value = arg.expr.get().strip_relabels();
            value.is::<Var>() || value.is::<Const>()
        };
        let can_presort =
            !clauses.is_empty() && !call.within_group && (call.filter.is_none() || call.args.iter().all(is_plain));
        (can_presort && !prep::is_volatile(root.catalog, &call.args))
            .then(|| followed_by(root.mcx, groups, pathkeys_for_clauses(root, clauses, call.args)))
    });
    let mut unserved: OwnedList<PathKeys<'m, D>, D> = OwnedList::collect(root.mcx, wanted);
    let (mut best, mut best_served) = (groups, 0);
    while let Some(mut order) = unserved.first().filter(|_| unserved.len() > best_served) {
        let before = unserved.len();
        unserved.retain(root.mcx, |other| {
            let comparison = compare_pathkeys(order, other);
            if comparison == KeyOrder::SecondIsLonger {
                order = other;
            }
            comparison == KeyOrder::Different
        });
        if before - unserved.len() > best_served {
            (best, best_served) = (order, before - unserved.len());
        }
    }
    best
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
