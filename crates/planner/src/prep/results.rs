//! Removing the relations of one row and no columns that pulling up leaves, and the lists of one item around them.
//!
//! Joining to such a relation changes nothing: `a JOIN (SELECT) r ON p` is `a WHERE p`, and `a LEFT JOIN r ON p` is
//! `a`. Legal unless a placeholder must be computed there: one that the left join may null, or that a LATERAL
//! reference on the other side reads.

use pgloop_nodes::expr::{Datum, Expr, ExprKind, PlaceHolderVar};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    FromExpr, JoinExpr, JoinNode, JoinNodeKind, JoinType, Query, RangeTblRef, RtIndex, RteSource, conjunction,
    conjuncts,
};
use pgloop_nodes::tree::{Mutator, Step, Walk, visit_deep};

use super::aliases::drop_join_aliases;
use super::outer_joins::forget_nulling;
use super::questions::{JoinRels, join_tree_rels};
use super::region::{Region, Update, set_item};
use crate::state::Root;

#[doc(alias = "remove_useless_result_rtes")]
pub(crate) fn remove_useless_results<D: Design>(root: Root<'_, D>) {
    drop_join_aliases(root);
    let mut remover = Remover { root, dropped_joins: OwnedBitset::new() };
    remover.clean_list(&root.query.join_tree);
    forget_nulling(root, remover.dropped_joins.share(), Bitset::EMPTY);
}

/// The nearest quals above a node into which its own quals may be merged.
type Above<'m, D> = Option<&'m Cell<Option<Expr<'m, D>>>>;

struct Remover<'m, D: Design> {
    root: Root<'m, D>,
    dropped_joins: OwnedBitset<'m>,
}

impl<'m, D: Design> Remover<'m, D> {
    /// What takes the place of `node`.
    fn clean(&mut self, node: JoinNode<'m, D>, above: Above<'m, D>) -> JoinNode<'m, D> {
        guard(|| match node.kind() {
            JoinNodeKind::RangeTblRef(_) => node,
            JoinNodeKind::JoinExpr(join) => self.clean_join(join, above).unwrap_or(node),
            JoinNodeKind::FromExpr(from) => {
                self.clean_list(from);
                from.items.single().filter(|_| self.move_up(from.quals.get(), above)).unwrap_or(node)
            }
        })
    }

    fn clean_list(&mut self, from: &'m FromExpr<'m, D>) {
        let mcx = self.root.mcx;
        for (at, item) in from.items.iter().enumerate() {
            let cleaned = self.clean(item, Some(&from.quals));
            if !cleaned.is_same(item) {
                set_item(mcx, from, at, cleaned);
            }
        }
        let mut removed = OwnedBitset::new();
        while from.items.len() > 1 {
            let is_useless = |item| self.result(item).filter(|&rel| !self.is_needed_in(from.into(), rel));
            let Some((at, rel)) = from.items.iter().enumerate().find_map(|(at, item)| Some((at, is_useless(item)?)))
            else {
                break;
            };
            from.items.edit(mcx, |items| items.remove(mcx, at));
            removed.insert(mcx, rel.get());
        }
        removed.view().iter().for_each(|rel| self.move_placeholders(RtIndex::new(rel), from.into()));
    }

    fn clean_join(&mut self, join: &'m JoinExpr<'m, D>, above: Above<'m, D>) -> Option<JoinNode<'m, D>> {
        let join_type = join.join_type.get();
        let (above_left, above_right) = match join_type {
            JoinType::Inner => (Some(&join.quals), Some(&join.quals)),
            JoinType::Left => (above, Some(&join.quals)),
            _ => (None, None),
        };
        join.left.set(self.clean(join.left.get(), above_left));
        join.right.set(self.clean(join.right.get(), above_right));
        let (left, right) = (join.left.get(), join.right.get());
        let (rel, kept) = match (join_type, self.result(left), self.result(right)) {
            (JoinType::Inner, Some(rel), _) if !self.is_needed_in(right, rel) => (rel, right),
            (JoinType::Inner | JoinType::Semi, _, Some(rel)) => (rel, left),
            (JoinType::Left, _, Some(rel)) if is_true(join.quals.get()) || !self.is_needed(rel) => {
                join.quals.set(None);
                self.dropped_joins.insert(self.root.mcx, join.rel.get()?.get());
                (rel, left)
            }
            _ => return None,
        };
        self.move_placeholders(rel, kept);
        if self.move_up(join.quals.get(), above) {
            return Some(kept);
        }
        let mcx = self.root.mcx;
        Some(JoinNode::new(mcx, FromExpr { items: OwnedList::of(mcx, [kept]).into(), quals: join.quals.clone() }))
    }

    /// Adds `quals` to the conditions above, and says whether that was possible or needless.
    fn move_up(&self, quals: Option<Expr<'m, D>>, above: Above<'m, D>) -> bool {
        let (mcx, Some(above)) = (self.root.mcx, above.filter(|_| !is_true(quals))) else { return is_true(quals) };
        if is_true(above.get()) {
            above.set(quals);
        } else {
            above.set(conjunction(mcx, conjuncts(mcx, quals).concat_copy(mcx, conjuncts(mcx, above.get())).share()));
        }
        true
    }

    fn result(&self, node: JoinNode<'m, D>) -> Option<RtIndex> {
        let rel = node.get::<RangeTblRef>()?.rel.get();
        matches!(self.root.rte(rel).source.get(), RteSource::Result).then_some(rel)
    }

    /// Whether the level has a placeholder that is computed at `rel` alone.
    fn is_needed(&self, rel: RtIndex) -> bool {
        let is_only = |rels: Bitset<'m>| rels.single() == Some(rel.get());
        self.has_placeholder(self.root.query, &is_only)
            || self.root.append_rels.iter().any(|append| self.has_placeholder(&append.translated_vars, &is_only))
    }

    /// Whether the conditions or the relations under `node` have such a placeholder.
    fn is_needed_in(&self, node: JoinNode<'m, D>, rel: RtIndex) -> bool {
        let is_only = |rels: Bitset<'m>| rels.single() == Some(rel.get());
        let is_read_by = |own| self.has_placeholder(&self.root.rte(RtIndex::new(own)).source, &is_only);
        self.root.glob.last_placeholder_id.get() > 0
            && (self.has_placeholder(&node, &is_only)
                || join_tree_rels(self.root.mcx, node, JoinRels::None).iter().any(is_read_by))
    }

    fn has_placeholder(&self, tree: &impl Walk<'m, D>, is_wanted: &dyn Fn(Bitset<'m>) -> bool) -> bool {
        self.root.glob.last_placeholder_id.get() > 0
            && visit_deep(tree, |expr, depth| match expr.kind() {
                ExprKind::PlaceHolderVar(holder) if holder.levels_up == depth && is_wanted(holder.rels) => Step::Stop,
                _ => Step::Descend,
            })
    }

    /// Has the placeholders that name `rel` computed at `node` instead.
    fn move_placeholders(&self, rel: RtIndex, node: JoinNode<'m, D>) {
        let (root, names_rel) = (self.root, |rels: Bitset<'m>| rels.contains(rel.get()));
        if self.has_placeholder(root.query, &names_rel)
            || !root.append_rels.is_empty() && root.glob.last_placeholder_id.get() > 0
        {
            let to = join_tree_rels(root.mcx, node, JoinRels::None);
            Region::whole(root).update(&mut MovePlaceholders { mcx: root.mcx, from: rel, to, depth: 0 });
        }
    }
}

fn is_true<D: Design>(quals: Option<Expr<'_, D>>) -> bool {
    quals.is_none_or(|quals| matches!(quals.constant(), Some(Datum::Bool(true))))
}

#[derive(Clone, Copy)]
struct MovePlaceholders<'m, D: Design> {
    mcx: Mcx<'m, D>,
    from: RtIndex,
    to: Bitset<'m>,
    depth: u32,
}

impl<'m, D: Design> Mutator<'m, D> for MovePlaceholders<'m, D> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        let mcx = self.mcx;
        match expr.kind() {
            ExprKind::PlaceHolderVar(holder)
                if holder.levels_up == self.depth && holder.rels.contains(self.from.get()) =>
            {
                let rels = holder.rels.without(mcx, self.from.get()).with_all(mcx, self.to);
                Expr::new(mcx, PlaceHolderVar { rels, arg: guard(|| self.expr(holder.arg)), ..*holder })
            }
            ExprKind::Var(_) | ExprKind::Const(_) => expr,
            _ => expr.mutate_children(mcx, self),
        }
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> &'m Query<'m, D> {
        let mut inner = MovePlaceholders { depth: self.depth + 1, ..*self };
        guard(|| self.mcx.node(Query::mutate(query, self.mcx, &mut inner)))
    }
}

impl<'m, D: Design> Update<'m, D> for MovePlaceholders<'m, D> {}
