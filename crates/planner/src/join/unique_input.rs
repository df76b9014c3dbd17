//! Makes the right side of a semijoin unique, so that it can be joined as in an inner join.

use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;

use super::uniqueness::{is_unique_on, may_be_unique};
use crate::cost::{CPU_OPERATOR_COST, CPU_TUPLE_COST, HASH_BYTES, sort_cost};
use crate::estimate::estimate_groups;
use crate::state::{Cost, Path, PathKind, PathRef, Rel, Root, SpecialJoinInfo, UniqueMethod};

/// What an entry of a hash table takes beyond its columns.
const ENTRY_OVERHEAD: f64 = 64.0;

/// The cheapest unique path of `rel`, if that is the whole right side of the semijoin `special` and can have one.
#[inline]
#[doc(alias = "create_unique_path")]
pub(super) fn unique_input<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    special: &SpecialJoinInfo<'m, D>,
) -> Option<PathRef<'m, D>> {
    if special.join_type != JoinType::Semi || special.syntactic_right.get() != rel.relids {
        return None;
    }
    if rel.cheapest_unique.get().is_none() && (special.semi_can_sort || special.semi_can_hash) {
        rel.cheapest_unique.set(make_path(root, rel, special));
    }
    rel.cheapest_unique.get()
}

fn make_path<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    special: &SpecialJoinInfo<'m, D>,
) -> Option<PathRef<'m, D>> {
    let (subpath, exprs, operators) = (rel.cheapest(), special.semi_exprs, special.semi_operators);
    let path = |method, rows, cost, pathkeys| {
        let kind = PathKind::UniqueInput { subpath, method, exprs, operators };
        root.mcx.node(Path { kind, rows, cost: Cell::new(cost), pathkeys, target: rel.target.clone(), ..*subpath })
    };
    if may_be_unique(rel) && is_unique_on(root, rel, &|test| exprs.iter().zip(operators).any(test)) {
        return Some(path(UniqueMethod::Nothing, rel.rows.get(), subpath.cost.get(), subpath.pathkeys));
    }
    let (input_rows, groups) = (rel.rows.get(), estimate_groups(root, exprs, rel.rows.get()));
    let comparing = CPU_OPERATOR_COST * input_rows * exprs.len() as f64;
    let sorted = sort_cost(subpath.total_cost(), input_rows, subpath.width(), None);
    let sorting =
        special.semi_can_sort.then_some((UniqueMethod::Sort, Cost { total: sorted.total + comparing, ..sorted }));
    let built = subpath.total_cost() + comparing;
    let can_hash = special.semi_can_hash && (f64::from(subpath.width()) + ENTRY_OVERHEAD) * groups <= HASH_BYTES;
    let hashing =
        can_hash.then_some((UniqueMethod::Hash, Cost { startup: built, total: built + CPU_TUPLE_COST * groups }));
    let (method, cost) =
        sorting.into_iter().chain(hashing).min_by(|first, second| first.1.total.total_cmp(&second.1.total))?;
    Some(path(method, groups, cost, List::NIL))
}
