//! The least that each side of an outer, semi or anti join must hold, which is what limits reordering.
//!
//! With `Pab` a condition on A and B, these are the only reorderings:
//! 1. `(A left B on Pab) join C on Pac` = `(A join C on Pac) left B on Pab`
//! 2. `(A left B on Pab) left C on Pac` = `(A left C on Pac) left B on Pab`
//! 3. `(A left B on Pab) left C on Pbc` = `A left (B left C on Pbc) on Pab`, if `Pbc` fails where B is all null
//!
//! The third fails for `Pbc` = `b.x IS NULL`: a row of A with no match in B matches C only on the left. Semi and anti
//! joins follow the first two, and nothing moves into or out of a full join. `tests/plans/cases/join_order` has the
//! identities at work, and for each limit a statement that it holds back.

use pgloop_nodes::expr::{ExprKind, Exprs};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinExpr, JoinType, RtIndex};
use pgloop_nodes::tree::any;

use super::{binary_operands, equality_families};
use crate::prep::{is_volatile, nonnullable_rels, rels_of};
use crate::state::{Relids, Root, SpecialJoinInfo};

/// Describes `join`, whose sides hold `left` and `right`. The joins below it are already in `root`.
#[doc(alias = "make_outerjoininfo")]
pub(super) fn make_special_join<'m, D: Design>(
    root: Root<'m, D>,
    join: &JoinExpr<'m, D>,
    [left, right]: [Relids<'m>; 2],
    inner_joined: Relids<'m>,
    conditions: Exprs<'m, D>,
) -> &'m SpecialJoinInfo<'m, D> {
    let mut special = SpecialJoinInfo {
        join_type: join.join_type.get(),
        rel: join.rel.get(),
        syntactic_left: Cell::new(left),
        syntactic_right: Cell::new(right),
        min_left: Cell::new(left),
        min_right: Cell::new(right),
        completed_by: Cell::default(),
        left_strict: false,
        semi_exprs: List::NIL,
        semi_operators: List::NIL,
        semi_can_sort: false,
        semi_can_hash: false,
    };
    if special.join_type == JoinType::Semi {
        find_unique_keys(root, &mut special, conditions);
    }
    let earlier = match special.join_type {
        JoinType::Full => Relids::EMPTY,
        _ => narrow_sides(root, &mut special, inner_joined, conditions),
    };
    let both = special.min_left.get().union(root.mcx, special.min_right.get());
    special.completed_by.set(both.with_all(root.mcx, earlier));
    root.mcx.node(special)
}

/// Sets `min_left` and `min_right`. Returns the relations of the lower joins on its left that it may be moved ahead of,
/// and which would then null its columns.
fn narrow_sides<'m, D: Design>(
    root: Root<'m, D>,
    special: &mut SpecialJoinInfo<'m, D>,
    inner_joined: Relids<'m>,
    conditions: Exprs<'m, D>,
) -> Relids<'m> {
    let mcx = root.mcx;
    let (left, right) = (special.syntactic_left.get(), special.syntactic_right.get());
    let read = rels_of(root, &conditions);
    let strict_for = |rels, condition| Relids::with_all(rels, mcx, nonnullable_rels(mcx, root.catalog, condition));
    let strict = conditions.iter().fold(Relids::EMPTY, strict_for);
    special.left_strict = strict.overlaps(left);

    // A side needs what the condition reads. An inner join on the right stays there too, since above this join it
    // would drop the rows that got nulls.
    let mut min_left = read.intersection(mcx, left);
    let mut min_right = read.with_all(mcx, inner_joined).intersection(mcx, right);
    let mut earlier = Relids::EMPTY;
    for lower in &root.special_joins {
        let (lower_left, lower_right) = (lower.syntactic_left.get(), lower.syntactic_right.get());
        if !left.overlaps(lower_right) && !right.overlaps(lower_right) {
            continue;
        }
        let with_lower = |side: Relids<'m>| side.with_all(mcx, lower_left).with_all(mcx, lower_right);
        // Only a left join follows the third identity. Even that cannot move ahead of `lower` if its condition has a
        // placeholder that is computed from the rows of `lower`.
        let stays = special.join_type != JoinType::Left || lower.rel.is_some_and(|rel| computes_over(conditions, rel));
        let reads_nulled = read.overlaps(lower_right);
        if left.overlaps(lower_right) {
            // `(A lower B) this C`. A full join also makes up rows for B's unmatched ones, which this join must see.
            let is_full = lower.join_type == JoinType::Full;
            // If its condition can hold where B is null, a row of A with no match in B must still meet C.
            let matches_nulls = !strict.overlaps(lower.min_right.get());
            if is_full || reads_nulled && (stays || matches_nulls) {
                min_left = with_lower(min_left);
            } else if reads_nulled {
                // The third identity. A condition that does not read B needs only the second.
                earlier = earlier.with_all(mcx, lower.completed_by.get());
            }
        } else {
            // `A this (B lower C)` is `(A this B) lower C` only by the third identity read backwards. So both are left
            // joins, and a B that this join has nulled matches nothing in C.
            let lower_follows = lower.join_type == JoinType::Left && lower.left_strict;
            // This join's condition must not need C. It must read B, or nothing would keep B on the side that it nulls.
            let needs_only_b = !reads_nulled && read.overlaps(lower.min_left.get());
            if stays || !lower_follows || !needs_only_b {
                min_right = with_lower(min_right);
            }
        }
    }
    // A placeholder from the right side must be computed before this join can null it.
    for info in root.placeholders.iter().filter(|info| info.eval_at.get().is_subset(right)) {
        min_right = min_right.with_all(mcx, info.eval_at.get());
    }
    // A condition that reads nothing of a side says nothing of where the join can go, so it takes all of that side.
    special.min_left.set(if min_left.is_empty() { left } else { min_left });
    special.min_right.set(if min_right.is_empty() { right } else { min_right });
    earlier
}

/// Whether `conditions` have a placeholder that is computed from what the outer join `rel` gives.
fn computes_over<D: Design>(conditions: Exprs<'_, D>, rel: RtIndex) -> bool {
    any(&conditions, |expr| matches!(expr.kind(), ExprKind::PlaceHolderVar(holder) if holder.rels.contains(rel.get())))
}

/// A semijoin on equalities alone is also an inner join to its right side, made unique on their right operands.
#[doc(alias = "compute_semijoin_info")]
fn find_unique_keys<'m, D: Design>(root: Root<'m, D>, special: &mut SpecialJoinInfo<'m, D>, conditions: Exprs<'m, D>) {
    let (mcx, catalog, right) = (root.mcx, root.catalog, special.syntactic_right.get());
    let (mut keys, mut operators) = (OwnedList::new(), OwnedList::new());
    let (mut can_sort, mut can_hash) = (true, true);
    for condition in conditions {
        let read = rels_of(root, &condition);
        if is_volatile(catalog, &condition) {
            return;
        }
        if !read.overlaps(right) || read.is_subset(right) {
            continue;
        }
        let Some((call, first, second)) = binary_operands(condition) else { return };
        let (first_rels, second_rels) = (rels_of(root, &first), rels_of(root, &second));
        let (key, operator) = if second_rels.is_subset(right) && !first_rels.overlaps(right) {
            (second, call.operator)
        } else if first_rels.is_subset(right) && !second_rels.overlaps(right) {
            (first, catalog.operator(call.operator).commutator)
        } else {
            return;
        };
        can_sort &= catalog.can_merge_join(operator, first.type_oid()) && !equality_families(root, operator).is_empty();
        can_hash &= catalog.can_hash_join(operator, first.type_oid());
        keys.lappend(mcx, key);
        operators.lappend(mcx, operator);
    }
    if !keys.is_empty() {
        (special.semi_exprs, special.semi_operators) = (keys.share(), operators.share());
        (special.semi_can_sort, special.semi_can_hash) = (can_sort, can_hash);
    }
}
