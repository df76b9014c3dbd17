//! ROLLUP, CUBE and GROUPING SETS.

use crate::leaves;
use crate::prelude::*;

/// The sort-group references of some grouping columns.
pub type GroupRefs<'m, D> = List<'m, u32, D>;
pub type GroupingSets<'m, D> = List<'m, &'m GroupingSet<'m, D>, D>;

#[derive(Clone, Tree)]
#[tree(recursive)]
pub struct GroupingSet<'m, D: Design> {
    pub kind: GroupingSetKind,
    /// For a simple set: its columns.
    pub refs: GroupRefs<'m, D>,
    /// For ROLLUP and CUBE: their members, which are simple. For GROUPING SETS: any but GROUPING SETS.
    pub sets: GroupingSets<'m, D>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum GroupingSetKind {
    /// Plain columns, or none for `()`.
    Simple,
    Rollup,
    Cube,
    Sets,
}

impl<'m, D: Design> GroupingSet<'m, D> {
    /// How many plain sets it stands for.
    pub fn count(&self) -> usize {
        match self.kind {
            GroupingSetKind::Simple => 1,
            GroupingSetKind::Rollup => self.sets.len() + 1,
            GroupingSetKind::Cube => 1 << self.sets.len(),
            GroupingSetKind::Sets => self.sets.iter().map(Self::count).sum(),
        }
    }

    /// The plain sets that it stands for.
    fn expand(&self, mcx: Mcx<'m, D>, into: &mut OwnedList<'m, GroupRefs<'m, D>, D>) {
        let chosen = |choose: &dyn Fn(usize) -> bool| {
            let members = self.sets.iter().enumerate().filter(|&(at, _)| choose(at));
            List::collect(mcx, members.flat_map(|(_, member)| member.refs))
        };
        let choices = 0..self.count();
        match self.kind {
            GroupingSetKind::Simple => into.lappend(mcx, self.refs),
            GroupingSetKind::Rollup => into.append_all(mcx, choices.rev().map(|length| chosen(&|at| at < length))),
            GroupingSetKind::Cube => into.append_all(mcx, choices.map(|mask| chosen(&|at| mask >> at & 1 == 1))),
            GroupingSetKind::Sets => self.sets.iter().for_each(|member| member.expand(mcx, into)),
        }
    }
}

/// The plain sets of a GROUP BY, shortest first, each in rising order: every way to take one set from each item.
///
/// With `distinct`, no set is repeated. The analyzer has checked that there are few enough.
pub fn expand_grouping_sets<'m, D: Design>(
    mcx: Mcx<'m, D>,
    items: GroupingSets<'m, D>,
    distinct: bool,
) -> OwnedList<'m, GroupRefs<'m, D>, D> {
    let mut product = OwnedList::of(mcx, [List::NIL]);
    for item in items {
        let mut choices = OwnedList::new();
        item.expand(mcx, &mut choices);
        let pairs = product.iter().flat_map(|left| choices.iter().map(move |right| (left, right)));
        product = OwnedList::collect(mcx, pairs.map(|(left, right)| union(mcx, left, right)));
    }
    product.sort_by(mcx, |left, right| left.len().cmp(&right.len()).then_with(|| left.iter().cmp(right)));
    if distinct {
        let mut previous = None;
        product.retain(mcx, |set| previous.replace(set) != Some(set));
    }
    product
}

fn union<'m, D: Design>(mcx: Mcx<'m, D>, left: GroupRefs<'m, D>, right: GroupRefs<'m, D>) -> GroupRefs<'m, D> {
    let mut both = left.concat_copy(mcx, right);
    both.sort_by(mcx, |left, right| left.cmp(&right));
    let mut previous = None;
    both.retain(mcx, |reference| previous.replace(reference) != Some(reference));
    both.share()
}

leaves!(GroupingSet<'m, D>);
