//! Cuts an order down to the keys that something later can use, so that more paths compare as equals.

use std::ptr;

use pgloop_nodes::prelude::*;

use super::common_pathkeys;
use crate::state::{PathKey, PathKeys, Rel, Root};

/// Whether any order of `rel` could be of use.
#[inline]
#[doc(alias = "has_useful_pathkeys")]
pub(crate) fn order_can_matter<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> bool {
    !rel.join_clauses.is_empty()
        || rel.has_class_joins.get()
        || !root.group_pathkeys.get().is_empty()
        || !root.query_pathkeys.get().is_empty()
}

/// The leading keys that serve a merge join above `rel`, or the query's ordering, grouping or DISTINCT.
#[inline(always)]
#[doc(alias = "truncate_useless_pathkeys")]
pub(crate) fn useful_pathkeys<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    pathkeys: PathKeys<'m, D>,
) -> PathKeys<'m, D> {
    if pathkeys.is_empty() { pathkeys } else { cut_to_useful(root, rel, pathkeys) }
}

fn cut_to_useful<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, pathkeys: PathKeys<'m, D>) -> PathKeys<'m, D> {
    let among = |wanted: PathKeys<'m, D>| pathkeys.iter().take_while(|&key| wanted.contains_same(key)).count();
    let merges_again = rel.has_class_joins.get() || !rel.join_clauses.is_empty();
    let merged = pathkeys.iter().take_while(|key| merges_again && serves_merge(root, rel, key)).count();
    if merged == pathkeys.len() {
        return pathkeys;
    }
    let useful = merged
        .max(common_pathkeys(root.query_pathkeys.get(), pathkeys))
        .max(among(root.group_pathkeys.get()))
        .max(among(root.distinct_pathkeys.get()));
    if useful == pathkeys.len() { pathkeys } else { pathkeys.copy_range(root.mcx, 0..useful).share() }
}

fn serves_merge<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, key: &PathKey<'m, D>) -> bool {
    // Either direction would do, so only one is kept: the query's, or else ascending.
    let in_query = root.query_pathkeys.get().iter().find(|wanted| ptr::eq(wanted.class, key.class));
    if key.descending != in_query.is_some_and(|wanted| wanted.descending) {
        return false;
    }
    let (class, own) = (key.class, rel.top_parent().relids);
    let joins_by_class = rel.has_class_joins.get()
        && class.members.len() > 1
        && class.members.iter().any(|member| !member.relids.get().overlaps(own));
    joins_by_class
        || rel.join_clauses.iter().any(|clause| {
            let sides = [clause.left_class.get(), clause.right_class.get()];
            sides.into_iter().flatten().any(|side| ptr::eq(side.canonical(), class))
        })
}
