//! The order that partitions' rows are in when each partition is sorted and they are read one after another.

use pgloop_catalog::Bounds;
use pgloop_nodes::prelude::*;

use crate::order::{key_order, pathkeys_contained_in};
use crate::state::{PathKeys, Rel, Root};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

/// For each direction: the order of the partition key, and whether that has all of the key's columns.
pub(crate) struct BoundOrder<'m, D: Design>([(Direction, (PathKeys<'m, D>, bool)); 2]);

impl<'m, D: Design> BoundOrder<'m, D> {
    /// `None` unless `rel` is partitioned so that all the rows of each live partition come before those of the next.
    #[doc(alias("partitions_are_ordered", "build_partition_pathkeys"))]
    pub(crate) fn of(root: Root<'m, D>, rel: Rel<'m, D>) -> Option<Self> {
        let partitioning = rel.base().partitioning.get()?;
        let (scheme, live, partitions) = (partitioning.scheme, partitioning.live, &partitioning.scheme.key.partitions);
        let are_apart = !partitions.default.is_some_and(|place| live.contains(place))
            && match &partitions.bounds {
                Bounds::Range { .. } => true,
                Bounds::List { is_keys_order, interleaved, .. } => {
                    *is_keys_order && live.iter().all(|place| !interleaved[place])
                }
                Bounds::Hash { .. } | Bounds::Unknown => false,
            };
        let order = |direction| (direction, key_order(root, rel, &scheme.keys, direction == Direction::Backward));
        are_apart.then(|| BoundOrder([Direction::Forward, Direction::Backward].map(order)))
    }

    /// Keys that follow the whole partition key only order rows within one partition.
    pub(crate) fn direction_for(&self, wanted: PathKeys<'m, D>) -> Option<Direction> {
        let serves =
            |(own, is_whole)| pathkeys_contained_in(wanted, own) || is_whole && pathkeys_contained_in(own, wanted);
        self.0.iter().find(|&&(_, order)| serves(order)).map(|&(direction, _)| direction)
    }
}
