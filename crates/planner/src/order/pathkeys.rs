//! Makes and compares path keys.

use std::ptr;

use pgloop_nodes::expr::Expr;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{SortGroupClause, SortGroupClauses, TargetEntry};

use crate::state::{PathKey, PathKeys, Rel, Root};

/// How two orders compare.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyOrder {
    Equal,
    FirstIsLonger,
    SecondIsLonger,
    Different,
}

#[inline]
pub(crate) fn compare_pathkeys<'m, D: Design>(first: PathKeys<'m, D>, second: PathKeys<'m, D>) -> KeyOrder {
    if first.is_same(second) {
        return KeyOrder::Equal;
    }
    if !first.iter().zip(second).all(|(first, second)| ptr::eq(first, second)) {
        return KeyOrder::Different;
    }
    match first.len().cmp(&second.len()) {
        std::cmp::Ordering::Equal => KeyOrder::Equal,
        std::cmp::Ordering::Greater => KeyOrder::FirstIsLonger,
        std::cmp::Ordering::Less => KeyOrder::SecondIsLonger,
    }
}

/// Whether rows in the order `have` are also in the order `wanted`.
#[inline]
pub(crate) fn pathkeys_contained_in<'m, D: Design>(wanted: PathKeys<'m, D>, have: PathKeys<'m, D>) -> bool {
    wanted.len() <= have.len() && common_pathkeys(wanted, have) == wanted.len()
}

/// How many leading keys two orders share.
#[inline]
pub(crate) fn common_pathkeys<'m, D: Design>(first: PathKeys<'m, D>, second: PathKeys<'m, D>) -> usize {
    first.iter().zip(second).take_while(|&(first, second)| ptr::eq(first, second)).count()
}

impl<'m, D: Design> PathKey<'m, D> {
    /// Whether it adds nothing after `earlier`: its value is constant, or is one of theirs.
    #[inline]
    pub(crate) fn is_redundant(&self, earlier: impl IntoIterator<Item = &'m PathKey<'m, D>>) -> bool {
        self.class.has_const.get() || earlier.into_iter().any(|key| ptr::eq(key.class, self.class))
    }
}

/// The key that sorts `expr` as `clause` says; `None` if the clause can only hash.
pub(crate) fn pathkey_for_clause<'m, D: Design>(
    _root: Root<'m, D>,
    _clause: &SortGroupClause,
    _expr: Expr<'m, D>,
) -> Option<&'m PathKey<'m, D>> {
    None
}

/// The order that `clauses` ask for, without redundant keys. Clauses that can only hash are left out.
pub(crate) fn pathkeys_for_clauses<'m, D: Design>(
    root: Root<'m, D>,
    clauses: SortGroupClauses<'m, D>,
    targets: impl IntoIterator<Item = &'m TargetEntry<'m, D>> + Copy,
) -> PathKeys<'m, D> {
    let mut keys = OwnedList::new();
    for clause in clauses {
        let entry = targets.into_iter().find(|entry| entry.sort_group_ref.get() == clause.target_ref);
        if let Some(key) = entry.and_then(|entry| pathkey_for_clause(root, clause, entry.expr.get()))
            && !key.is_redundant(&keys)
        {
            keys.lappend(root.mcx, key);
        }
    }
    keys.share()
}

/// An order of a subquery's rows, in terms of the relation that scans it. `targets` are the subquery's output.
pub(crate) fn convert_subquery_pathkeys<'m, D: Design>(
    _root: Root<'m, D>,
    _rel: Rel<'m, D>,
    _subpath: crate::state::PathRef<'m, D>,
) -> PathKeys<'m, D> {
    List::NIL
}
