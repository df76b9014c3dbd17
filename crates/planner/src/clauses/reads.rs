//! Which relations an expression reads. A placeholder counts as reading those at which it is computed.

use pgloop_nodes::expr::{Expr, ExprKind, PlaceHolderVar};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinNode, JoinNodeKind, RtIndex};
use pgloop_nodes::tree::{Step, visit};

use crate::cost::type_width;
use crate::prep::{JoinRels, join_tree_rels};
use crate::state::{PlaceHolderInfo, Relids, Root};

/// The relations that must be joined for `expr` to have its value: those that it reads, and those that complete the
/// outer joins that null them.
pub(crate) fn relids_of<'m, D: Design>(root: Root<'m, D>, expr: Expr<'m, D>) -> Relids<'m> {
    Reads::of(root, expr).rels
}

/// What an expression reads.
#[derive(Clone, Copy, Default)]
pub(super) struct Reads<'m> {
    pub(super) rels: Relids<'m>,
    /// The relations that complete the outer joins that null its columns.
    pub(super) nulled: Relids<'m>,
}

impl<'m> Reads<'m> {
    #[inline(always)]
    pub(super) fn of<D: Design>(root: Root<'m, D>, expr: Expr<'m, D>) -> Self {
        match expr.kind() {
            ExprKind::Const(_) | ExprKind::Param(_) => Reads::default(),
            ExprKind::Var(var) if var.levels_up == 0 && var.nulling_rels.is_empty() => {
                Reads { rels: Relids::of(root.mcx, var.rel.get()), nulled: Relids::EMPTY }
            }
            _ => Reads::of_any(root, expr),
        }
    }

    #[inline(never)]
    fn of_any<D: Design>(root: Root<'m, D>, expr: Expr<'m, D>) -> Self {
        let mcx = root.mcx;
        let (mut rels, mut nulled) = (OwnedBitset::new(), OwnedBitset::new());
        visit(&expr, |expr| {
            let nulling = match expr.kind() {
                ExprKind::Var(var) if var.levels_up == 0 => {
                    rels.insert(mcx, var.rel.get());
                    var.nulling_rels
                }
                ExprKind::PlaceHolderVar(holder) if holder.levels_up == 0 => {
                    rels.insert_all(mcx, placeholder_info(root, holder).eval_at.get());
                    holder.nulling_rels
                }
                ExprKind::CurrentOfExpr(current) => {
                    rels.insert(mcx, current.rel.get());
                    Bitset::EMPTY
                }
                _ => return Step::Descend,
            };
            nulling.iter().for_each(|join| nulled.insert_all(mcx, completing_rels(root, RtIndex::new(join))));
            Step::Skip
        });
        rels.insert_all(mcx, nulled.view());
        Reads { rels: rels.share(), nulled: nulled.share() }
    }

    #[inline(always)]
    pub(super) fn within<D: Design>(self, mcx: Mcx<'m, D>, scope: Option<Relids<'m>>) -> Self {
        match scope {
            Some(scope) if !self.rels.is_subset(scope) => Reads { rels: self.rels.intersection(mcx, scope), ..self },
            _ => self,
        }
    }
}

/// The outer join's `completed_by`. Until its `SpecialJoinInfo` is built, that is every relation under it.
fn completing_rels<'m, D: Design>(root: Root<'m, D>, join: RtIndex) -> Relids<'m> {
    if let Some(special) = root.special_joins.iter().find(|special| special.rel == Some(join)) {
        return special.completed_by.get();
    }
    let node = root.query.join_tree.items.iter().find_map(|item| find_join(item, join));
    // The grouping step nulls columns too, and is no join.
    node.map_or(Relids::EMPTY, |node| join_tree_rels(root.mcx, node, JoinRels::None))
}

fn find_join<D: Design>(node: JoinNode<'_, D>, wanted: RtIndex) -> Option<JoinNode<'_, D>> {
    guard(|| match node.kind() {
        JoinNodeKind::RangeTblRef(_) => None,
        JoinNodeKind::JoinExpr(join) if join.rel.get() == Some(wanted) => Some(node),
        JoinNodeKind::JoinExpr(join) => {
            find_join(join.left.get(), wanted).or_else(|| find_join(join.right.get(), wanted))
        }
        JoinNodeKind::FromExpr(from) => from.items.iter().find_map(|item| find_join(item, wanted)),
    })
}

/// What is known of a placeholder, which is worked out when it is first met.
#[inline(never)]
#[doc(alias = "find_placeholder_info")]
pub(crate) fn placeholder_info<'m, D: Design>(
    root: Root<'m, D>,
    holder: &PlaceHolderVar<'m, D>,
) -> &'m PlaceHolderInfo<'m, D> {
    if let Some(known) = root.placeholders.iter().find(|known| known.var.id == holder.id) {
        return known;
    }
    let mcx = root.mcx;
    let reads = guard(|| relids_of(root, holder.arg));
    let home = holder.rels.intersection(mcx, root.all_base_rels.get());
    let read_at_home = reads.intersection(mcx, home);
    let info = mcx.node(PlaceHolderInfo {
        var: mcx.node(PlaceHolderVar { nulling_rels: Bitset::EMPTY, ..holder.clone() }),
        eval_at: Cell::new(if read_at_home.is_empty() { home } else { read_at_home }),
        lateral: Cell::new(reads.difference(mcx, home)),
        needed: Cell::default(),
        width: type_width(root.catalog, holder.arg.type_oid(), holder.arg.typmod()),
    });
    root.placeholders.lappend(mcx, info);
    info
}
