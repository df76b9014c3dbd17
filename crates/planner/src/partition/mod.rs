//! Partitioned tables. A partition that is ruled out costs nothing: it gets no range table entry and no relation.
//!
//! | File | Job |
//! | --- | --- |
//! | `steps` | turns conditions into steps that select partitions |
//! | `ancestors` | what the bounds of a partition and its parents say of its own partitions |
//! | `select` | runs steps whose values are constants |
//! | `search` | finds values among the bounds |
//! | `later` | keeps the steps that need parameters, for an executor |
//! | `order` | the order that the bounds put the partitions' rows in |

mod ancestors;
mod later;
mod order;
mod search;
mod select;
mod steps;

use pgloop_catalog::{PartitionKey, Relation};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::RtIndex;

pub(crate) use later::{has_partitions, prune_later};
pub(crate) use order::{BoundOrder, Direction};

use crate::state::{Keys, Partitioning, Rel, Root, Scheme};
use crate::stored::key_expr;
use steps::{Found, Moment, StepFinder};

/// The places of the partitions that constants in the restrictions of `rel` do not rule out.
#[doc(alias = "prune_append_rel_partitions")]
pub(crate) fn prune<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    table: &'m Relation,
    key: &'m PartitionKey,
) -> Result<Bitset<'m>> {
    let (mcx, base) = (root.mcx, rel.base());
    let scheme = Scheme::new(root, table, key, base.index)?;
    let mut conditions = OwnedList::collect(mcx, base.restrictions.iter().map(|clause| clause.expr));
    if !conditions.is_empty() && key.partitions.default.is_some() {
        ancestors::add_bounds(root, rel, scheme, &mut conditions);
    }
    let found = StepFinder::new(root, rel, scheme, Moment::Planning).find(conditions.share());
    let live = scheme.select(root, found).share();
    base.partitioning.set(Some(mcx.node(Partitioning { scheme, live })));
    Ok(live)
}

impl<'m, D: Design> Scheme<'m, D> {
    fn new(root: Root<'m, D>, table: &'m Relation, key: &'m PartitionKey, at: RtIndex) -> Result<Self> {
        let mut exprs = Buffer::with_capacity(root.mcx, key.keys.len());
        for column in &key.keys {
            exprs.push(root.mcx, key_expr(root, table, at, column.column, column.expression.as_ref())?);
        }
        Ok(Scheme { table, key, keys: Keys::new(root.mcx, &key.keys, exprs.into_slice()) })
    }

    /// The places of the partitions that `found` selects.
    #[doc(alias = "get_matching_partitions")]
    fn select(self, root: Root<'m, D>, found: Found<'m, D>) -> OwnedBitset<'m> {
        match found {
            Found::None => OwnedBitset::new(),
            Found::All => select::all(root.mcx, &self.key.partitions),
            Found::Some(step) => select::by_step(root, self.key, step),
        }
    }
}
