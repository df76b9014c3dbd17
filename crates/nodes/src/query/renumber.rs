//! Copies of a tree whose references mean something else: other range table indexes, levels or nulling joins.
//!
//! Each function takes anything that can be walked, and enters subqueries. A `Query` given by value is level 0, and a
//! reference to one counts as a subquery. Only [`Renumbering::query`] also changes the join tree's indexes.

use super::{JoinNode, JoinNodeKind, Query, RangeTblEntry, RtIndex, RteSource, SetOperand, SetOperandKind};
use crate::expr::{Aggref, CurrentOfExpr, Expr, ExprKind, GroupingFunc, PlaceHolderVar, ReturningExpr, Var};
use crate::prelude::*;
use crate::tree::{Mutator, Walk, replace_deep};

/// A copy of `tree` for use `delta` query levels further down (or up, if it is negative). References to the
/// `min_level` innermost levels stay as they are.
#[inline]
pub fn shift_levels<'m, D: Design, T: Walk<'m, D>>(mcx: Mcx<'m, D>, tree: &T, delta: i32, min_level: u32) -> T {
    Renumbering::new(mcx).shifting(delta, min_level).apply(tree)
}

/// A copy of `tree` that refers to `to` in place of `from`.
#[inline]
pub fn change_rel<'m, D: Design, T: Walk<'m, D>>(mcx: Mcx<'m, D>, tree: &T, from: RtIndex, to: RtIndex) -> T {
    Renumbering::new(mcx).changing(from, to).apply(tree)
}

/// Several changes of numbering, made in one copy.
#[derive(Clone, Copy)]
pub struct Renumbering<'m, D: Design> {
    mcx: Mcx<'m, D>,
    offset: u32,
    change: Option<(RtIndex, RtIndex)>,
    delta: i32,
    min_level: u32,
    /// How many subqueries the copy is inside.
    depth: u32,
}

impl<'m, D: Design> Renumbering<'m, D> {
    /// One that only copies.
    #[inline]
    pub fn new(mcx: Mcx<'m, D>) -> Self {
        Renumbering { mcx, offset: 0, change: None, delta: 0, min_level: 0, depth: 0 }
    }

    /// For a range table that has `offset` more entries at its front.
    #[inline]
    pub fn offsetting(self, offset: usize) -> Self {
        Renumbering { offset: offset as u32, ..self }
    }

    /// See [`change_rel`]. `from` is the index before any offset, and `to` gets none.
    #[inline]
    pub fn changing(self, from: RtIndex, to: RtIndex) -> Self {
        Renumbering { change: Some((from, to)), ..self }
    }

    /// See [`shift_levels`].
    #[inline]
    pub fn shifting(self, delta: i32, min_level: u32) -> Self {
        Renumbering { delta, min_level, ..self }
    }

    #[inline]
    pub fn apply<T: Walk<'m, D>>(mut self, tree: &T) -> T {
        tree.mutate(self.mcx, &mut self)
    }

    /// What an index of level 0 becomes.
    #[inline]
    pub fn rel(&self, rel: RtIndex) -> RtIndex {
        match self.change {
            Some((from, to)) if from == rel => to,
            _ => RtIndex(rel.0 + self.offset),
        }
    }

    /// A copy of a whole query as level 0, with the indexes outside its expressions changed too.
    pub fn query(self, query: &Query<'m, D>) -> &'m Query<'m, D> {
        let copy = self.copy_level(query);
        if self.offset == 0 && self.change.is_none() {
            return copy;
        }
        let renumber = |index: &Cell<Option<RtIndex>>| index.set(index.get().map(|rel| self.rel(rel)));
        renumber(&copy.result_relation);
        renumber(&copy.merge_target);
        copy.on_conflict.get().inspect(|conflict| renumber(&conflict.excluded));
        copy.row_marks.iter().for_each(|mark| mark.rel.set(self.rel(mark.rel.get())));
        copy.join_tree.items.iter().for_each(|item| self.update_join_node(item));
        if let Some(operation) = copy.set_operations.get() {
            let operation = self.mcx.node(operation.copy_to(self.mcx));
            self.update_set_operand(operation.into());
            copy.set_operations.set(Some(operation));
        }
        copy
    }

    /// Changes the indexes in a join tree in place, but not its conditions.
    pub fn update_join_node(&self, node: JoinNode<'m, D>) {
        guard(|| match node.kind() {
            JoinNodeKind::RangeTblRef(leaf) => leaf.rel.set(self.rel(leaf.rel.get())),
            JoinNodeKind::JoinExpr(join) => {
                join.rel.set(join.rel.get().map(|rel| self.rel(rel)));
                self.update_join_node(join.left.get());
                self.update_join_node(join.right.get());
            }
            JoinNodeKind::FromExpr(from) => from.items.iter().for_each(|item| self.update_join_node(item)),
        });
    }

    /// Changes, in place, how far up an entry finds its CTE.
    #[inline]
    pub fn update_cte_level(&self, entry: &RangeTblEntry<'m, D>) {
        if let RteSource::Cte { name, levels_up, self_reference, columns } = entry.source.get() {
            entry.source.set(RteSource::Cte { name, levels_up: self.level(levels_up), self_reference, columns });
        }
    }

    fn update_set_operand(&self, operand: SetOperand<'m, D>) {
        match operand.kind() {
            SetOperandKind::RangeTblRef(leaf) => leaf.rel.set(self.rel(leaf.rel.get())),
            SetOperandKind::SetOperation(operation) => guard(|| {
                self.update_set_operand(operation.left);
                self.update_set_operand(operation.right);
            }),
        }
    }

    fn copy_level(mut self, query: &Query<'m, D>) -> &'m Query<'m, D> {
        let copy = self.mcx.node(Query::mutate(query, self.mcx, &mut self));
        if self.delta != 0 {
            copy.range_table.iter().for_each(|entry| self.update_cte_level(entry));
        }
        copy
    }

    fn level(&self, levels_up: u32) -> u32 {
        if levels_up >= self.depth + self.min_level { levels_up.wrapping_add_signed(self.delta) } else { levels_up }
    }

    fn rels(&self, rels: Bitset<'m>) -> Bitset<'m> {
        if rels.is_empty() || (self.offset == 0 && self.change.is_none_or(|(from, _)| !rels.contains(from.get()))) {
            return rels;
        }
        Bitset::collect(self.mcx, rels.iter().map(|rel| self.rel(RtIndex::new(rel)).get()))
    }
}

impl<'m, D: Design> Mutator<'m, D> for Renumbering<'m, D> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        let mcx = self.mcx;
        match expr.kind() {
            ExprKind::Var(var) => {
                let mut copy = Var { levels_up: self.level(var.levels_up), ..*var };
                if var.levels_up == self.depth {
                    (copy.rel, copy.syntactic_rel) = (self.rel(var.rel), self.rel(var.syntactic_rel));
                    copy.nulling_rels = self.rels(var.nulling_rels);
                }
                Expr::new(mcx, copy)
            }
            ExprKind::PlaceHolderVar(holder) => {
                let mut copy = guard(|| PlaceHolderVar::mutate(holder, mcx, self));
                copy.levels_up = self.level(holder.levels_up);
                if holder.levels_up == self.depth {
                    (copy.rels, copy.nulling_rels) = (self.rels(holder.rels), self.rels(holder.nulling_rels));
                }
                Expr::new(mcx, copy)
            }
            ExprKind::Aggref(call) => {
                Expr::new(mcx, Aggref { levels_up: self.level(call.levels_up), ..Aggref::mutate(call, mcx, self) })
            }
            ExprKind::GroupingFunc(call) => {
                let levels_up = self.level(call.levels_up);
                Expr::new(mcx, GroupingFunc { levels_up, ..GroupingFunc::mutate(call, mcx, self) })
            }
            ExprKind::ReturningExpr(value) => {
                let levels_up = self.level(value.levels_up);
                Expr::new(mcx, ReturningExpr { levels_up, ..ReturningExpr::mutate(value, mcx, self) })
            }
            ExprKind::CurrentOfExpr(current) if self.depth == 0 => {
                Expr::new(mcx, CurrentOfExpr { rel: self.rel(current.rel), cursor: current.cursor })
            }
            _ => expr.mutate_children(mcx, self),
        }
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> &'m Query<'m, D> {
        guard(|| Renumbering { depth: self.depth + 1, ..*self }.copy_level(query))
    }
}

/// A copy of `tree` in which the joins `added` also null the columns and placeholders of `rels`, or of all relations.
#[inline]
pub fn add_nulling_rels<'m, D: Design, T: Walk<'m, D>>(
    mcx: Mcx<'m, D>,
    tree: &T,
    rels: Option<Bitset<'m>>,
    added: Bitset<'m>,
) -> T {
    replace_deep(mcx, tree, |expr, depth| with_nulling_rels(mcx, expr, depth, rels, added))
}

fn with_nulling_rels<'m, D: Design>(
    mcx: Mcx<'m, D>,
    expr: Expr<'m, D>,
    depth: u32,
    rels: Option<Bitset<'m>>,
    added: Bitset<'m>,
) -> Option<Expr<'m, D>> {
    match expr.kind() {
        ExprKind::Var(var) if var.levels_up == depth && rels.is_none_or(|rels| rels.contains(var.rel.get())) => {
            Some(Expr::new(mcx, Var { nulling_rels: var.nulling_rels.union(mcx, added), ..*var }))
        }
        ExprKind::PlaceHolderVar(holder)
            if holder.levels_up == depth && rels.is_none_or(|rels| rels.overlaps(holder.rels)) =>
        {
            Some(Expr::new(mcx, PlaceHolderVar { nulling_rels: holder.nulling_rels.union(mcx, added), ..*holder }))
        }
        _ => None,
    }
}

/// A copy of `tree` in which the joins `removed` null nothing, other than columns and placeholders of `except`.
#[inline]
pub fn remove_nulling_rels<'m, D: Design, T: Walk<'m, D>>(
    mcx: Mcx<'m, D>,
    tree: &T,
    removed: Bitset<'m>,
    except: Bitset<'m>,
) -> T {
    tree.mutate(mcx, &mut RemoveNulling { mcx, removed, except, depth: 0 })
}

/// The mutator behind [`remove_nulling_rels`].
#[derive(Clone, Copy)]
pub struct RemoveNulling<'m, D: Design> {
    pub mcx: Mcx<'m, D>,
    pub removed: Bitset<'m>,
    pub except: Bitset<'m>,
    pub depth: u32,
}

impl<'m, D: Design> Mutator<'m, D> for RemoveNulling<'m, D> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        let RemoveNulling { mcx, removed, except, depth } = *self;
        match expr.kind() {
            ExprKind::Var(var)
                if var.levels_up == depth && var.nulling_rels.overlaps(removed) && !except.contains(var.rel.get()) =>
            {
                Expr::new(mcx, Var { nulling_rels: var.nulling_rels.difference(mcx, removed), ..*var })
            }
            ExprKind::PlaceHolderVar(holder) if holder.levels_up == depth && !holder.rels.overlaps(except) => {
                let mut copy = guard(|| PlaceHolderVar::mutate(holder, mcx, self));
                copy.nulling_rels = holder.nulling_rels.difference(mcx, removed);
                copy.rels = holder.rels.difference(mcx, removed);
                Expr::new(mcx, copy)
            }
            _ => expr.mutate_children(mcx, self),
        }
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> &'m Query<'m, D> {
        let mut inner = RemoveNulling { depth: self.depth + 1, ..*self };
        guard(|| self.mcx.node(Query::mutate(query, self.mcx, &mut inner)))
    }
}
