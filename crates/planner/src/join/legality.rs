//! Which pairs of relations may be joined, and which are worth joining.

use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;

use super::unique_input::unique_input;
use crate::order::share_a_class;
use crate::state::{Rel, Relids, Root, SpecialJoinInfo};

/// Two relations that may be joined. For a special join, they are in its order.
#[derive(Clone, Copy)]
pub(super) struct Pair<'m, D: Design> {
    pub(super) left: Rel<'m, D>,
    pub(super) right: Rel<'m, D>,
    pub(super) special: Option<&'m SpecialJoinInfo<'m, D>>,
}

/// How `first` and `second` must be joined into `both`; `None` if that would break a special join or a lateral reference.
#[doc(alias = "join_is_legal")]
pub(super) fn legal_pair<'m, D: Design>(
    root: Root<'m, D>,
    first: Rel<'m, D>,
    second: Rel<'m, D>,
    both: Relids<'_>,
) -> Option<Pair<'m, D>> {
    let mut pair = Pair { left: first, right: second, special: None };
    let mut must_be_left_join = false;
    for special in root.special_joins.iter().filter(|special| is_at_stake(special, first, second, both)) {
        let (min_left, min_right) = (special.min_left.get(), special.min_right.get());
        let orders = [(first, second), (second, first)].into_iter();
        let completes = |&(left, right): &(Rel<'m, D>, Rel<'m, D>)| {
            min_left.is_subset(left.relids) && min_right.is_subset(right.relids)
        };
        // Once made unique, the right side of a semijoin can be joined to anything.
        let can_be_unique = |&(_, right): &(Rel<'m, D>, Rel<'m, D>)| unique_input(root, right, special).is_some();
        if let Some((left, right)) = orders.clone().find(completes).or_else(|| orders.clone().find(can_be_unique)) {
            // One node has one type of join, so it cannot make two special joins at once.
            if pair.special.is_some() {
                return None;
            }
            pair = Pair { left, right, special: Some(special) };
        } else if !(first.relids.overlaps(min_right) && second.relids.overlaps(min_right)) {
            // Two parts of the right side may always be joined. Here something else is joined to it ahead of `special`,
            // which only the third identity allows: both are left joins, and the newcomer is no part of the left side.
            if special.join_type != JoinType::Left || both.overlaps(min_left) {
                return None;
            }
            must_be_left_join = true;
        }
    }
    // Were the newcomer's condition true for nulls, it would match the rows that `special` has yet to make up.
    let is_strict_left_join = pair.special.is_some_and(|it| it.join_type == JoinType::Left && it.left_strict);
    let laterals_allow = !root.has_lateral_references.get() || allows_laterals(root, pair, both);
    ((is_strict_left_join || !must_be_left_join) && laterals_allow).then_some(pair)
}

/// Whether `special` limits this join: it has part of the right side of `special`, is not just building that side, and
/// neither input has already made `special`.
#[inline]
fn is_at_stake<'m, D: Design>(
    special: &SpecialJoinInfo<'m, D>,
    first: Rel<'m, D>,
    second: Rel<'m, D>,
    both: Relids<'_>,
) -> bool {
    let (min_left, min_right, right) = (special.min_left.get(), special.min_right.get(), special.syntactic_right.get());
    let has_made_it = |rel: Rel<'m, D>| {
        min_left.is_subset(rel.relids) && min_right.is_subset(rel.relids)
            || special.join_type == JoinType::Semi && right.is_subset(rel.relids) && right != rel.relids
    };
    min_right.overlaps(both) && !both.is_subset(min_right) && !has_made_it(first) && !has_made_it(second)
}

/// A relation that reads the other must be the inner side of a nested loop.
fn allows_laterals<'m, D: Design>(root: Root<'m, D>, pair: Pair<'m, D>, both: Relids<'_>) -> bool {
    let Pair { left, right, special } = pair;
    let reads = |reader: Rel<'m, D>, read: Rel<'m, D>| reader.lateral.get().overlaps(read.relids);
    // The reference must be direct; an indirect one waits until the relation in between is joined.
    let can_nest = |outer: Rel<'m, D>, inner: Rel<'m, D>| {
        inner.direct_lateral.get().overlaps(outer.relids)
            && !splits_placeholder(root, outer.relids, inner.lateral.get())
    };
    let allowed = match (reads(right, left), reads(left, right)) {
        // Neither can be read first.
        (true, true) => false,
        // A nested loop cannot keep its inner side's unmatched rows, so the reader is never a preserved side.
        (true, false) => {
            can_nest(left, right)
                && special.is_none_or(|it| it.join_type != JoinType::Full && it.min_left.get().is_subset(left.relids))
        }
        (false, true) => special.is_none() && can_nest(right, left),
        (false, false) => true,
    };
    // The remaining lateral references must come from the outer side of a later nested loop. That is impossible for a
    // relation that outer joins force onto the inner side.
    let mut still_read = left.lateral.get().copy(root.mcx);
    still_read.insert_all(root.mcx, right.lateral.get());
    still_read.remove_all(both);
    allowed && (still_read.view().is_empty() || !always_inside(root, both).view().overlaps(still_read.view()))
}

/// `rels`, and the relations that outer joins force to be on the inner side of a join to them.
fn always_inside<'m, D: Design>(root: Root<'m, D>, rels: Relids<'_>) -> OwnedBitset<'m> {
    let mut inside = rels.copy(root.mcx);
    loop {
        let before = inside.view().len();
        for special in root.special_joins.iter().filter(|special| special.join_type != JoinType::Full) {
            if special.min_left.get().overlaps(inside.view()) {
                inside.insert_all(root.mcx, special.min_right.get());
            }
        }
        if inside.view().len() == before {
            return inside;
        }
    }
}

/// Whether a nested loop would have to pass down a placeholder that needs more relations than its outer side has.
pub(super) fn splits_placeholder<'m, D: Design>(root: Root<'m, D>, outer: Relids<'m>, parameters: Relids<'m>) -> bool {
    let mut places = root.placeholders.iter().map(|info| info.eval_at.get());
    places.any(|place| place.is_subset(parameters) && place.overlaps(outer) && !place.is_subset(outer))
}

/// Whether some clause or class involves both relations.
#[inline]
#[doc(alias = "have_relevant_joinclause")]
pub(super) fn are_linked<'m, D: Design>(root: Root<'m, D>, first: Rel<'m, D>, second: Rel<'m, D>) -> bool {
    let (fewer, other) =
        if first.join_clauses.len() <= second.join_clauses.len() { (first, second) } else { (second, first) };
    fewer.join_clauses.iter().any(|clause| clause.required.get().overlaps(other.relids))
        || first.has_class_joins.get() && second.has_class_joins.get() && share_a_class(root, first, second)
}

/// Whether the two may have to be joined though no clause links them. `inputs` are the items of the search.
#[doc(alias = "have_join_order_restriction")]
pub(super) fn must_join<'m, D: Design>(
    root: Root<'m, D>,
    inputs: List<'m, Rel<'m, D>, D>,
    first: Rel<'m, D>,
    second: Rel<'m, D>,
) -> bool {
    let (one, other) = (first.relids, second.relids);
    let computes_placeholder =
        || root.placeholders.iter().any(|it| one.is_subset(it.eval_at.get()) && other.is_subset(it.eval_at.get()));
    if one.overlaps(second.direct_lateral.get()) || other.overlaps(first.direct_lateral.get()) || computes_placeholder()
    {
        return true;
    }
    // The two are the sides of a special join, or parts of one side, which must be whole before that join is made.
    let serves = |special: &SpecialJoinInfo<'m, D>| {
        let (left, right) = (special.min_left.get(), special.min_right.get());
        left.is_subset(one) && right.is_subset(other)
            || left.is_subset(other) && right.is_subset(one)
            || [left, right].into_iter().any(|side| side.overlaps(one) && side.overlaps(other))
    };
    // A cross join is put off for as long as either has a join with a clause.
    let has_better_join = |rel: Rel<'m, D>| {
        let mut partners =
            inputs.iter().filter(|&input| !input.relids.overlaps(rel.relids) && are_linked(root, rel, input));
        partners.any(|input| legal_pair(root, rel, input, rel.relids.union(root.mcx, input.relids)).is_some())
    };
    root.special_joins.iter().any(|special| special.join_type != JoinType::Full && serves(special))
        && !has_better_join(first)
        && !has_better_join(second)
}

/// Whether [`must_join`] could hold for `rel` and something.
#[doc(alias = "has_join_restriction")]
pub(super) fn has_order_limits<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> bool {
    let is_pending = |special: &SpecialJoinInfo<'m, D>| {
        let sides = [special.min_left.get(), special.min_right.get()];
        special.join_type != JoinType::Full
            && sides.iter().any(|side| side.overlaps(rel.relids))
            && !sides.iter().all(|side| side.is_subset(rel.relids))
    };
    !rel.lateral.get().is_empty()
        || rel.base.as_ref().is_some_and(|base| !base.lateral_referencers.get().is_empty())
        || root
            .placeholders
            .iter()
            .any(|info| rel.relids.is_subset(info.eval_at.get()) && rel.relids != info.eval_at.get())
        || root.special_joins.iter().any(is_pending)
}
