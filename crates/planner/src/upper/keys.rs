//! Helpers for the keys of GROUP BY, DISTINCT, windows and set operations: their pathkeys, and how many groups they make.

use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{SortGroupClause, SortGroupClauses, TargetEntry};
use std::ptr;

use crate::estimate::estimate_groups;
use crate::order::{KeyOrder, compare_pathkeys, pathkey_for_clause};
use crate::state::{PathKey, PathKeys, Root};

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

/// `wanted`, reordered to start with the leading keys of `have`. Only its first `movable` keys can move to the front.
/// `None` if that changes nothing.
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

/// The number of distinct values of some keys among `rows` rows.
pub(super) fn count_groups<'m, D: Design>(root: Root<'m, D>, clauses: SortGroupClauses<'m, D>, rows: f64) -> f64 {
    estimate_groups(root, clauses.map(root.mcx, |clause| entry_of(root, clause).expr.get()), rows)
}

#[cold]
pub(super) fn neither_sorts_nor_hashes(clause: &str) -> Error {
    error!(FEATURE_NOT_SUPPORTED, "could not implement {clause}")
        .with_detail("Some of the datatypes only support hashing, while others only support sorting.")
}
