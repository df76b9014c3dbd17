//! Pruning that must wait for an executor, since it needs parameters or stable calls.

use pgloop_nodes::expr::Exprs;
use pgloop_nodes::plan::{PartitionPlace, PruneStep, Pruning, Prunings};
use pgloop_nodes::prelude::*;

use super::steps::{Found, Moment, StepFinder};
use crate::state::{Partitioning, Paths, Rel, Root, live_children};
use crate::translate::to_child;

/// Whether `rel` is a partitioned table, or a UNION ALL with one among its members.
pub(crate) fn has_partitions<D: Design>(rel: Rel<'_, D>) -> bool {
    let is_union = rel.base().rte.relation().is_none();
    rel.base().partitioning.get().is_some() || is_union && guard(|| live_children(rel).any(has_partitions))
}

/// The steps by which `conditions` on `rel` can rule out some of `members`, the paths that are appended for it.
#[doc(alias = "make_partition_pruneinfo")]
pub(crate) fn prune_later<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    members: Paths<'m, D>,
    conditions: Exprs<'m, D>,
) -> Prunings<'m, D> {
    let mcx = root.mcx;
    let mut search =
        Search { root, places: mcx.array(root.slot_count(), |_| PartitionPlace::Absent), tables: OwnedList::new() };
    for (member, place) in members.iter().zip(0..) {
        search.places[member.parent.base().index.get()] = PartitionPlace::Member(place);
    }
    search.visit(rel, conditions);
    let Search { places, tables, .. } = search;
    if tables.iter().all(|table| table.at_start.is_none() && table.on_change.is_none()) {
        return List::NIL;
    }
    tables.share().map(mcx, |&Table { rel, partitioning, at_start, on_change }| {
        let own = mcx.array(partitioning.scheme.key.partitions.oids.len(), |_| PartitionPlace::Absent);
        for (place, child) in partitioning.live.iter().zip(&rel.base().children) {
            own[place] = places[child.base().index.get()];
        }
        mcx.node(Pruning { table: partitioning.scheme.table.oid, at_start, on_change, places: own })
    })
}

/// A partitioned table whose partitions are among the members.
struct Table<'m, D: Design> {
    rel: Rel<'m, D>,
    partitioning: &'m Partitioning<'m, D>,
    at_start: Option<&'m PruneStep<'m, D>>,
    on_change: Option<&'m PruneStep<'m, D>>,
}

struct Search<'m, D: Design> {
    root: Root<'m, D>,
    /// By range table index.
    places: &'m mut [PartitionPlace],
    tables: OwnedList<'m, &'m Table<'m, D>, D>,
}

impl<'m, D: Design> Search<'m, D> {
    fn visit(&mut self, rel: Rel<'m, D>, conditions: Exprs<'m, D>) {
        let root = self.root;
        if let Some(partitioning) = rel.base().partitioning.get() {
            let finder = |moment| StepFinder::new(root, rel, partitioning.scheme, moment);
            let step = |found| if let Found::Some(step) = found { Some(step) } else { None };
            let first = finder(Moment::Start);
            let at_start = step(first.find(conditions)).filter(|_| first.waits_for_start.get());
            let on_change =
                first.waits_for_execution.get().then(|| finder(Moment::Execution).find(conditions)).and_then(step);
            self.places[rel.base().index.get()] = PartitionPlace::Divided(self.tables.len() as u32);
            self.tables.lappend(root.mcx, root.mcx.node(Table { rel, partitioning, at_start, on_change }));
        }
        // A member that is an Append itself does its own pruning.
        for child in live_children(rel).filter(|child| has_partitions(child)) {
            let index = child.base().index;
            if let (PartitionPlace::Absent, Some(append)) = (self.places[index.get()], root.append_info(index)) {
                guard(|| self.visit(child, to_child(root, &conditions, append)));
            }
        }
    }
}
