//! Merge joins: of two sides that are sorted for the purpose, and of an outer side that is in a useful order already.

use std::ptr;

use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;

use super::methods::{Joining, MadeUnique};
use crate::cost::{JoinInput, MergeCost, MergeWork, sorted_output_cost, sorting_cost};
use crate::estimate::partial_sort_cost;
use crate::order::{MergeClauses, common_pathkeys, pathkeys_contained_in};
use crate::paths::Criterion;
use crate::state::{Clause, Clauses, Cost, MergeInfo, Path, PathKeys, PathKind, PathRef, Relids};

/// An input, and the order that it is to be put in.
type Side<'m, D> = (PathRef<'m, D>, PathKeys<'m, D>);

impl<'m, D: Design> Joining<'m, D> {
    /// `None` if a merge join cannot make this join. One that keeps unmatched inner rows must merge on all conditions.
    #[doc(alias = "select_mergejoin_clauses")]
    pub(super) fn merge_clauses(&self) -> Option<MergeClauses<'m, D>> {
        if self.join_type == JoinType::RightSemi {
            return None;
        }
        // A side that equals a constant has no path key.
        let can_merge = |clause: Clause<'m, D>| {
            !clause.merge_families.get().is_empty() && self.can_be_key(clause) && {
                let (outer, inner) = clause.classes_from(self.outer.relids);
                !outer.has_const.get() && !inner.has_const.get()
            }
        };
        let clauses = List::collect(self.root.mcx, self.conditions().filter(|&clause| can_merge(clause)));
        let leaves_some =
            || self.conditions().filter(|clause| clause.expr.constant().is_none()).count() > clauses.len();
        let is_possible =
            (!clauses.is_empty() || self.join_type == JoinType::Full) && !(self.keeps_inner_rows() && leaves_some());
        is_possible.then_some(MergeClauses { root: self.root, outer: self.outer.relids, clauses })
    }

    /// Sorts the cheapest path of each side. Each key is tried as the first, since a join above may want any order.
    #[doc(alias = "sort_inner_and_outer")]
    pub(super) fn add_sorted_merges(&self, merging: MergeClauses<'m, D>) {
        let (mcx, Some(outer), Some(inner)) = (self.root.mcx, self.cheapest_outer(), self.cheapest_inner()) else {
            return;
        };
        let all_keys = merging.choose_outer_order(self.rel.relids);
        self.root.glob.spend(all_keys.len().pow(3) / 64);
        for (position, leader) in all_keys.iter().enumerate() {
            let others = all_keys.iter().filter(|&key| !ptr::eq(key, leader));
            let outer_keys =
                if position == 0 { all_keys } else { List::collect(mcx, std::iter::once(leader).chain(others)) };
            let ordered = merging.for_outer_order(outer_keys);
            let inner_keys = ordered.inner_order(outer_keys);
            self.try_merge((outer, outer_keys), (inner, inner_keys), ordered.clauses, self.output_order(outer_keys));
        }
    }

    /// Merges on the order that `outer` has: with the cheapest inner path sorted, and with those that need no sort.
    #[doc(alias = "generate_mergejoin_paths")]
    pub(super) fn add_presorted_merges(
        &self,
        merging: MergeClauses<'m, D>,
        [outer, cheapest]: [PathRef<'m, D>; 2],
        pathkeys: PathKeys<'m, D>,
    ) {
        if outer.pathkeys.is_empty() && !merging.clauses.is_empty() {
            return;
        }
        let usable = merging.for_outer_order(outer.pathkeys);
        let needs_all = self.keeps_inner_rows();
        if if needs_all { usable.clauses.len() < merging.clauses.len() } else { usable.clauses.is_empty() } {
            return;
        }
        let inner_keys = usable.inner_order(outer.pathkeys);
        self.try_merge((outer, List::NIL), (cheapest, inner_keys), usable.clauses, pathkeys);
        if let MadeUnique::Inner(_) = self.made_unique {
            return;
        }
        // An inner path with fewer of the keys is worth trying only if it is cheaper than all that have more.
        let mut best = [Some(cheapest).filter(|path| pathkeys_contained_in(inner_keys, path.pathkeys)); 2];
        for count in (1..=inner_keys.len()).rev().take(if needs_all { 1 } else { usize::MAX }) {
            let is_whole = count == inner_keys.len();
            let keys = if is_whole { inner_keys } else { inner_keys.copy_range(self.root.mcx, 0..count).share() };
            let Some(cheapest) = self.inner.both_cheapest_with_order(keys, Relids::EMPTY) else { continue };
            for (at, (inner, criterion)) in cheapest.into_iter().zip(Criterion::BOTH).enumerate() {
                if best[at].is_some_and(|best| inner.cost.get().compare(best.cost.get(), criterion).is_ge()) {
                    continue;
                }
                if !best[0].is_some_and(|tried| ptr::eq(tried, inner)) {
                    let clauses = if is_whole { usable.clauses } else { usable.for_inner_order(keys).clauses };
                    self.try_merge((outer, List::NIL), (inner, List::NIL), clauses, pathkeys);
                }
                best[at] = Some(inner);
            }
        }
    }

    #[doc(alias = "try_mergejoin_path")]
    fn try_merge(&self, outer: Side<'m, D>, inner: Side<'m, D>, clauses: Clauses<'m, D>, pathkeys: PathKeys<'m, D>) {
        let Some(required) = self.useful_parameters(outer.0, inner.0) else { return };
        let [(outer, outer_sort), (inner, inner_sort)] = [outer, inner]
            .map(|(path, keys)| (path, if pathkeys_contained_in(keys, path.pathkeys) { List::NIL } else { keys }));
        // An incremental sort cannot go back to a mark, so only the outer side can have one.
        let presorted = common_pathkeys(outer_sort, outer.pathkeys);
        let cost =
            MergeCost { outer: self.sorted(outer, outer_sort, presorted), inner: self.sorted(inner, inner_sort, 0) };
        let Some(required) = self.admit(required, cost.lower_bound(), pathkeys) else { return };
        let (join, param) = self.join_path([outer, inner], self.clauses, required);
        let (merge_quals, other_quals) = self.split_costs(&join, clauses);
        let (cost, materialize_inner) = cost.finish(&MergeWork {
            merge_quals,
            other_quals,
            pairs: self.matching_pairs(&join, clauses),
            never_rewinds: self.first_match.is_some() && join.clauses.len() == clauses.len(),
            outer_is_unique: matches!(outer.kind, PathKind::UniqueInput { .. }),
            inner_is_sorted_here: !inner_sort.is_empty(),
            inner_can_rewind: can_rewind(inner),
        });
        self.offer(
            PathKind::MergeJoin(join, MergeInfo { clauses, outer_sort, inner_sort, materialize_inner }),
            param,
            cost,
            pathkeys,
        );
    }

    #[inline]
    fn sorted(&self, path: PathRef<'m, D>, keys: PathKeys<'m, D>, presorted: usize) -> JoinInput {
        let input = JoinInput::from(path);
        let cost = match (keys.len(), presorted) {
            (0, _) => input.cost,
            (_, 0) => whole_sort_cost(path),
            _ => partial_sort_cost(self.root, path, keys, presorted, None),
        };
        JoinInput { cost, ..input }
    }
}

/// The cost of sorting `path`. It is cached, since a relation's paths are sorted for many joins and are mostly one
/// size.
#[inline]
fn whole_sort_cost<D: Design>(path: &Path<'_, D>) -> Cost {
    let (size, known) = ((path.rows, path.width()), &path.parent.last_sort);
    if known.get().0 != size {
        known.set((size, sorting_cost(size.0, size.1, None)));
    }
    sorted_output_cost(known.get().1 + path.total_cost(), path.rows)
}

/// Whether it can mark a row and later go back to it.
fn can_rewind<D: Design>(path: &Path<'_, D>) -> bool {
    match path.kind {
        PathKind::Index(scan) => scan.index.method.can_order,
        PathKind::Append { children } | PathKind::MergeAppend { children } => children.single().is_some_and(can_rewind),
        _ => false,
    }
}
