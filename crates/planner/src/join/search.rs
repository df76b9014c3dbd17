//! The exhaustive search: the best joins of two items, then of three, and so on up to all.

use pgloop_base::limits::MAX_EXHAUSTIVE_JOIN;
use pgloop_nodes::plan::Shortcut;
use pgloop_nodes::prelude::*;

use super::greedy::join_greedily;
use super::legality::{are_linked, has_order_limits, must_join};
use super::rel::{JoinRels, Rels};
use crate::clauses::{JoinItem, JoinItemKind};
use crate::state::{Rel, Root};

/// In a level with more relations than this, even the short lists that explicit JOINs make are searched greedily.
const MAX_THOROUGH_LEVEL: usize = 64;

/// The relation that joins all of `items`, with its paths.
#[doc(alias("make_rel_from_joinlist", "standard_join_search"))]
pub(crate) fn join_all<'m, D: Design>(root: Root<'m, D>, items: List<'m, JoinItem<'m, D>, D>) -> Result<Rel<'m, D>> {
    let inputs = items.try_map(root.mcx, |item| match item.kind() {
        JoinItemKind::Rel(leaf) => Ok(root.rel(leaf.rel.get().get())),
        JoinItemKind::Nested(nested) => guard(|| join_all(root, nested.items)),
    })?;
    if let Some(only) = inputs.single() {
        return Ok(only);
    }
    let is_large = inputs.len() > MAX_EXHAUSTIVE_JOIN || root.all_base_rels.get().len() > MAX_THOROUGH_LEVEL;
    // Lateral references can lead a greedy search into a dead end.
    if is_large && let Some(rel) = join_greedily(root, inputs)? {
        root.glob.takes(Shortcut::GreedyJoin, true);
        return Ok(rel);
    }
    let mut search = Search { root, inputs, joins: JoinRels::new(root), found: OwnedList::new() };
    let levels = root.mcx.array(inputs.len() + 1, |size| if size == 1 { inputs } else { List::NIL });
    for size in 2..levels.len() {
        levels[size] = search.join_level(&levels[..size])?;
    }
    levels[inputs.len()].first().ok_or_else(|| Error::unsupported("a join whose lateral references allow no order"))
}

struct Search<'m, D: Design> {
    root: Root<'m, D>,
    inputs: List<'m, Rel<'m, D>, D>,
    joins: JoinRels<'m, D>,
    /// The joins of the size that is being built.
    found: Rels<'m, D>,
}

impl<'m, D: Design> Search<'m, D> {
    /// The joins of one more input than the last of `levels` has. `levels` is indexed by the number of inputs.
    #[doc(alias = "join_search_one_level")]
    fn join_level(&mut self, levels: &[List<'m, Rel<'m, D>, D>]) -> Result<List<'m, Rel<'m, D>, D>> {
        let (root, size) = (self.root, levels.len());
        let is_constrained =
            |rel: Rel<'m, D>| !rel.join_clauses.is_empty() || rel.has_class_joins.get() || has_order_limits(root, rel);
        // One input is added to a smaller join first, and then come the bushy joins.
        for small in 1..=size / 2 {
            let (firsts, seconds) =
                if small == 1 { (levels[size - 1], levels[1]) } else { (levels[small], levels[size - small]) };
            for (position, first) in firsts.iter().enumerate() {
                if is_constrained(first) {
                    let mirrored = if small * 2 == size { position + 1 } else { 0 };
                    self.join_each(first, seconds.iter().skip(mirrored), true)?;
                } else if small == 1 {
                    self.join_each(first, seconds.iter(), false)?;
                }
            }
        }
        // Every join clause may need a relation outside this list, which leaves only cross joins.
        if self.found.is_empty() {
            levels[size - 1].iter().try_for_each(|first| self.join_each(first, levels[1].iter(), false))?;
        }
        self.found.iter().for_each(|rel| rel.set_cheapest(root.mcx));
        Ok(self.found.take().share())
    }

    #[doc(alias = "make_rels_by_clause_joins")]
    fn join_each(
        &mut self,
        first: Rel<'m, D>,
        seconds: impl ExactSizeIterator<Item = Rel<'m, D>>,
        needs_reason: bool,
    ) -> Result<()> {
        let root = self.root;
        root.glob.spend(seconds.len() / 16);
        for second in seconds.filter(|second| !first.relids.overlaps(second.relids)) {
            if (!needs_reason || are_linked(root, first, second) || must_join(root, self.inputs, first, second))
                && let Some((rel, true)) = self.joins.join(first, second)?
            {
                self.found.lappend(root.mcx, rel);
            }
        }
        Ok(())
    }
}
