//! Joins that uniqueness makes unnecessary, or simpler.
//!
//! `a LEFT JOIN b ON b.id = a.x` is just `a` if `b.id` is unique and nothing else reads `b`: each row of `a` comes out
//! once whether it matches or not. Without the unique index, it could come out twice.

use std::ptr;

use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinType, has_vars_of_rel};

use super::uniqueness::{is_matched_once, is_unique_for, may_be_unique};
use crate::clauses::{JoinItem, JoinItemKind, JoinList, NestedList, attach_clause};
use crate::order::implied_join_clauses;
use crate::state::{Clause, Rel, Relids, Root, SpecialJoinInfo};

/// Removes each left join that changes nothing, from `items` too.
pub(crate) fn remove_useless_joins<'m, D: Design>(root: Root<'m, D>, mut items: JoinList<'m, D>) -> JoinList<'m, D> {
    // One removal can free the relation that it joined to, which comes earlier in the list.
    while let Some((special, rel)) =
        root.special_joins.iter().find_map(|special| Some((special, useless_side(root, special)?)))
    {
        root.glob.spend(root.special_joins.len());
        root.special_joins.retain(root.mcx, |other| !ptr::eq(other, special));
        forget(root, rel, special);
        items = without(root.mcx, items.share(), rel);
    }
    items
}

#[doc(alias = "join_is_removable")]
fn useless_side<'m, D: Design>(root: Root<'m, D>, special: &SpecialJoinInfo<'m, D>) -> Option<Rel<'m, D>> {
    let index = special.min_right.get().single().filter(|_| special.join_type == JoinType::Left)?;
    let (rel, left) = (root.rel(index), special.min_left.get());
    if !may_be_unique(rel) || root.query.result_relation.get() == Some(rel.base().index) {
        return None;
    }
    let stays_in_join = |needed: Relids<'m>| needed.iter().all(|other| other == index || left.contains(other));
    if !rel.base().needed.iter().map(Cell::get).all(stays_in_join) {
        return None;
    }
    let is_condition = |clause: &Clause<'m, D>| !clause.pushed_down && stays_in_join(clause.required.get());
    let is_filtered =
        rel.join_clauses.iter().any(|clause| !is_condition(&clause) && clause.relids.get().contains(index))
            || root
                .classes_at(rel.class_positions.get())
                .any(|class| class.members.len() > 1 && class.relids.get() != rel.relids);
    let is_in_placeholder = root.placeholders.iter().any(|info| {
        let place = info.eval_at.get();
        let needs_rel = !place.overlaps(left) || has_vars_of_rel(&info.var.arg, rel.base().index);
        info.lateral.get().contains(index) || place.contains(index) && !stays_in_join(info.needed.get()) && needs_rel
    });
    let conditions = rel.join_clauses.iter().filter(is_condition);
    (!is_filtered && !is_in_placeholder && is_matched_once(root, rel, left, conditions)).then_some(rel)
}

/// Takes `rel` out of every set of relations, and drops the conditions of its join.
#[doc(alias = "remove_rel_from_query")]
fn forget<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, special: &SpecialJoinInfo<'m, D>) {
    let (mcx, index) = (root.mcx, rel.base().index.get());
    let remove = |set: &Cell<Relids<'m>>| set.set(set.get().without(mcx, index));
    let join = special.min_left.get().union(mcx, rel.relids);
    root.set_rel(rel.base().index, None);
    remove(&root.all_base_rels);
    root.rels().flat_map(|other| other.base().needed).for_each(remove);
    for other in &root.special_joins {
        [&other.syntactic_left, &other.syntactic_right, &other.min_left, &other.min_right, &other.completed_by]
            .into_iter()
            .for_each(remove);
    }
    root.placeholders.retain(mcx, |info| !info.eval_at.get().contains(index) || !info.needed.get().is_subset(join));
    root.placeholders.iter().flat_map(|info| [&info.eval_at, &info.needed]).for_each(remove);
    for class in root.classes_at(rel.class_positions.get()) {
        class.members.retain(mcx, |member| member.relids.get() != rel.relids);
        class.members.iter().for_each(|member| remove(&member.relids));
        remove(&class.relids);
    }
    for clause in &rel.join_clauses {
        for other in clause.required.get().iter().filter_map(|other| root.find_rel(other)) {
            other.join_clauses.retain(mcx, |own| !ptr::eq(own, clause));
        }
        // The join's own conditions are dropped. A clause that was only delayed by it is placed again.
        if clause.is_filter_at(join) {
            remove(&clause.required);
            attach_clause(root, clause);
        }
    }
}

#[doc(alias = "remove_rel_from_joinlist")]
fn without<'m, D: Design>(mcx: Mcx<'m, D>, items: List<'m, JoinItem<'m, D>, D>, rel: Rel<'m, D>) -> JoinList<'m, D> {
    let kept = items.iter().filter_map(|item| match item.kind() {
        JoinItemKind::Rel(leaf) => (leaf.rel.get() != rel.base().index).then_some(item),
        JoinItemKind::Nested(nested) => {
            let items = guard(|| without(mcx, nested.items, rel)).share();
            (!items.is_empty()).then(|| JoinItem::new(mcx, NestedList { items }))
        }
    });
    OwnedList::collect(mcx, kept)
}

/// A semijoin whose right side has at most one match is an inner join, which can be reordered freely.
pub(crate) fn reduce_unique_semijoins<D: Design>(root: Root<'_, D>) {
    root.special_joins.retain(root.mcx, |special| {
        let right = special.min_right.get().single().filter(|_| special.join_type == JoinType::Semi);
        let Some(right) = right.map(|index| root.rel(index)).filter(|right| may_be_unique(right)) else { return true };
        let left = special.min_left.get();
        let implied = implied_join_clauses(root, left.union(root.mcx, right.relids), left, right);
        !is_unique_for(root, right, left, implied.iter().chain(&right.join_clauses))
    });
}
