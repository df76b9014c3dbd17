//! The grouping sets, target list and HAVING of a level that has groups.

use pgloop_nodes::expr::{Expr, ExprKind, PlaceHolderVar};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{self, RtIndex, RteSource, add_nulling_rels, conjunction, conjuncts};
use pgloop_nodes::tree::any;

use crate::prep;
use crate::state::{GroupingSets, Root};

/// Replaces the columns of the entry `group` with the keys that they stand for. A key that some grouping set lacks is
/// marked as nulled by that entry, so that it is not taken for the same value as below the grouping.
pub(super) fn substitute_keys<'m, D: Design>(root: Root<'m, D>, group: RtIndex, grouping_sets: GroupingSets<'m, D>) {
    let (mcx, query) = (root.mcx, root.query);
    let source = &query.rte(group).source;
    if let RteSource::Group(keys) = source.get()
        && !grouping_sets.is_empty()
    {
        let marked = keys.iter().zip(query.group_clause.get()).map(|(key, clause)| {
            let is_in_all = grouping_sets.iter().all(|set| set.contains(clause.target_ref as usize));
            if is_in_all { key } else { nulled_by(root, key, Bitset::of(mcx, group.get())) }
        });
        source.set(RteSource::Group(List::collect(mcx, marked)));
    }
    query.target_list.set(prep::flatten_group_vars(root, &query.target_list.get()));
    query.having.set(prep::flatten_group_vars(root, &query.having.get()));
}

/// A key without columns has nothing to carry the mark, and would pass for a constant, so it gets a placeholder. One that
/// is volatile or returns a set is never taken for a constant.
fn nulled_by<'m, D: Design>(root: Root<'m, D>, key: Expr<'m, D>, group: Bitset<'m>) -> Expr<'m, D> {
    if !prep::rels_of(root, &key).is_empty() || prep::is_volatile(root.catalog, &key) || prep::has_set_call(&key) {
        return add_nulling_rels(root.mcx, &key, None, group);
    }
    let rels = prep::join_tree_rels(root.mcx, (&root.query.join_tree).into(), prep::JoinRels::None);
    Expr::new(root.mcx, PlaceHolderVar { nulling_rels: group, ..*prep::placeholder(root, key, rels) })
}

/// Tests conditions of HAVING before the rows are grouped, where that gives the same groups.
///
/// A condition without aggregates has one value for all the rows of a group, so it can reject them all in WHERE. It must
/// stay if it is volatile, or if grouping sets can null a column that it reads. With an empty grouping set there is a
/// group even of no rows, so the condition is then tested in both places.
pub(super) fn move_having<'m, D: Design>(
    root: Root<'m, D>,
    group: Option<RtIndex>,
    grouping_sets: GroupingSets<'m, D>,
) -> Result<()> {
    let (mcx, query) = (root.mcx, root.query);
    let has_empty_set = query.group_clause.get().is_empty() || grouping_sets.iter().any(|set| set.is_empty());
    let (mut kept, mut moved) = (OwnedList::new(), OwnedList::new());
    for condition in conjuncts(mcx, query.having.get()) {
        let stays = any(&condition, |expr| needs_groups(expr, group)) || prep::is_volatile(root.catalog, &condition);
        if stays || has_empty_set {
            kept.lappend(mcx, condition);
        }
        if !stays {
            moved.lappend(mcx, prep::simplify(root, condition)?);
        }
    }
    query.having.set(conjunction(mcx, kept.share()));
    if !moved.is_empty() {
        let quals = conjuncts(mcx, query.join_tree.quals.get()).concat_copy(mcx, moved.share());
        query.join_tree.quals.set(conjunction(mcx, quals.share()));
    }
    Ok(())
}

/// A subplan could move, but is likely to cost too much for each row.
fn needs_groups<D: Design>(expr: Expr<'_, D>, group: Option<RtIndex>) -> bool {
    let is_nulled = |by: Bitset<'_>| group.is_some_and(|group| by.contains(group.get()));
    match expr.kind() {
        ExprKind::Aggref(_) | ExprKind::GroupingFunc(_) | ExprKind::SubPlan(_) => true,
        ExprKind::Var(var) => is_nulled(var.nulling_rels),
        ExprKind::PlaceHolderVar(placeholder) => is_nulled(placeholder.nulling_rels),
        _ => false,
    }
}

/// Every set that the level's ROLLUP, CUBE and GROUPING SETS stand for.
#[inline]
pub(super) fn expand_grouping_sets<D: Design>(root: Root<'_, D>) -> GroupingSets<'_, D> {
    let (mcx, written) = (root.mcx, root.query.grouping_sets.get());
    if written.is_empty() {
        return List::NIL;
    }
    let sets = query::expand_grouping_sets(mcx, written, root.query.group_distinct.get());
    sets.map(mcx, |set| Bitset::collect(mcx, set.iter().map(|column| column as usize)))
}
