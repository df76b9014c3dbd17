//! DISTINCT and DISTINCT ON.

use pgloop_nodes::expr::{Const, Datum, Expr, FullType};
use pgloop_nodes::prelude::*;

use super::keys::{can_hash, can_sort, count_groups, led_by, neither_sorts_nor_hashes};
use super::limit::Limit;
use super::orders::Orders;
use super::steps;
use crate::order::pathkeys_contained_in;
use crate::state::{Path, PathRef, Rel, Root, UpperKind, UpperStep};

#[doc(alias = "create_distinct_paths")]
pub(super) fn plan_distinct<'m, D: Design>(
    root: Root<'m, D>,
    input: Rel<'m, D>,
    orders: &Orders<'m, D>,
    is_grouped: bool,
) -> Result<Rel<'m, D>> {
    let (rel, cheapest, clauses) = (root.new_upper_rel(UpperKind::Distinct), input.cheapest(), orders.distinct_clauses);
    // Groups are taken to be distinct already.
    let groups = if is_grouped { cheapest.rows } else { count_groups(root, clauses, cheapest.rows) };
    if can_sort(clauses) {
        input.paths.iter().for_each(|path| add_sorted(root, rel, path, cheapest, orders, groups));
    }
    // DISTINCT ON keeps the first row in the order of ORDER BY, which a hash table would not.
    if can_hash(clauses) && (rel.paths.is_empty() || !root.query.has_distinct_on.get()) {
        rel.add_path(root.mcx, steps::hashed_distinct(rel, cheapest, clauses, groups));
    }
    if rel.paths.is_empty() {
        return Err(neither_sorts_nor_hashes("DISTINCT"));
    }
    rel.set_cheapest(root.mcx);
    Ok(rel)
}

fn add_sorted<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    path: PathRef<'m, D>,
    cheapest: PathRef<'m, D>,
    orders: &Orders<'m, D>,
    groups: f64,
) {
    let (mcx, distinct) = (root.mcx, root.distinct_pathkeys.get());
    let wanted =
        if root.query.has_distinct_on.get() && orders.sort.len() > distinct.len() { orders.sort } else { distinct };
    let is_partly_sorted = !path.pathkeys.is_empty() && !pathkeys_contained_in(wanted, path.pathkeys);
    let other = is_partly_sorted.then(|| led_by(mcx, wanted, distinct.len(), path.pathkeys)).flatten();
    for order in [wanted].into_iter().chain(other) {
        // With every key constant, all rows are duplicates of the first.
        let limit = distinct.is_empty().then_some(1.0);
        match steps::ordered(root, rel, path, cheapest, order, limit) {
            Some(sorted) if limit.is_some() => rel.add_path(mcx, first_row(mcx, rel, sorted)),
            Some(sorted) => rel.add_path(mcx, steps::unique(rel, sorted, distinct.len(), groups)),
            None => {}
        }
    }
}

/// `LIMIT 1`.
pub(crate) fn first_row<'m, D: Design>(mcx: Mcx<'m, D>, rel: Rel<'m, D>, input: PathRef<'m, D>) -> Path<'m, D> {
    let count = Some(Expr::new(mcx, Const::new(FullType::plain(pgloop_catalog::oids::INT8), Datum::Int(1))));
    Limit::ONE_ROW.apply(steps::above(rel, input, UpperStep::Limit { offset: None, count, with_ties: false }))
}
