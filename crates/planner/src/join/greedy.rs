//! The search for joins that are too large to search exhaustively: it keeps making the best join in sight.

use pgloop_nodes::prelude::*;

use super::legality::{are_linked, must_join};
use super::rel::{JoinRels, Rels};
use crate::state::{Rel, Root};

/// How many joins are tried for each one that is kept.
const CANDIDATES: usize = 4;

/// Joins `inputs`, starting from the smallest. `None` if it comes to a point where no join is legal.
pub(super) fn join_greedily<'m, D: Design>(
    root: Root<'m, D>,
    inputs: List<'m, Rel<'m, D>, D>,
) -> Result<Option<Rel<'m, D>>> {
    let mcx = root.mcx;
    let mut greedy = Greedy { root, inputs, joins: JoinRels::new(root), pieces: inputs.copy(mcx) };
    let by_size = |first: Rel<'m, D>, second: Rel<'m, D>| first.rows.get().total_cmp(&second.rows.get());
    greedy
        .pieces
        .sort_by(mcx, |first, second| by_size(first, second).then(first.relids.first().cmp(&second.relids.first())));
    // Once no pair is linked by a clause or a join order limit, only the newest join can gain a link, so the others
    // need not be tried again.
    let mut leaders = usize::MAX;
    while greedy.pieces.len() > 1 {
        let mut best = greedy.best_join(true, leaders)?;
        if best.is_none() {
            (leaders, best) = (1, greedy.best_join(false, usize::MAX)?);
        }
        let Some(best) = best else { return Ok(None) };
        greedy.pieces.retain(mcx, |piece| !piece.relids.overlaps(best.relids));
        greedy.pieces.lcons(mcx, best);
    }
    Ok(greedy.pieces.first())
}

struct Greedy<'m, D: Design> {
    root: Root<'m, D>,
    inputs: List<'m, Rel<'m, D>, D>,
    joins: JoinRels<'m, D>,
    /// What is still to be joined: the latest joins, and then the inputs by size.
    pieces: Rels<'m, D>,
}

impl<'m, D: Design> Greedy<'m, D> {
    /// Takes the first of the leading `leaders` pieces that can join another, and returns the smallest of its first few
    /// joins. With `needs_reason`, a pair must be linked by a clause or a join order limit.
    fn best_join(&mut self, needs_reason: bool, leaders: usize) -> Result<Option<Rel<'m, D>>> {
        let root = self.root;
        let rank = |rel: Rel<'m, D>| (rel.rows.get(), rel.cheapest().total_cost());
        for (position, first) in self.pieces.iter().enumerate().take(leaders) {
            root.glob.spend(self.pieces.len() / 16);
            let (mut best, mut tried) = (None, 0);
            for second in self.pieces.iter().skip(position + 1) {
                let has_reason = || are_linked(root, first, second) || must_join(root, self.inputs, first, second);
                if needs_reason && !has_reason() {
                    continue;
                }
                let Some((rel, _)) = self.joins.join(first, second)? else { continue };
                rel.set_cheapest(root.mcx);
                best = best.filter(|&best| rank(best) <= rank(rel)).or(Some(rel));
                tried += 1;
                if tried == CANDIDATES {
                    break;
                }
            }
            if best.is_some() {
                return Ok(best);
            }
        }
        Ok(None)
    }
}
