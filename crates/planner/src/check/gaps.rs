//! The parts of a join tree that a plan does not read, since they have no rows or change nothing.

use pgloop_nodes::expr::{Expr, ExprKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinNode, JoinNodeKind, JoinType, RtIndex, RteSource};
use pgloop_nodes::tree::any;

use super::walk::{Rels, fault, leaves_of};
use crate::state::Root;

pub(super) struct Gaps<'m, D: Design> {
    pub(super) root: Root<'m, D>,
    pub(super) scanned: Rels,
}

impl<'m, D: Design> Gaps<'m, D> {
    /// Whether the plan takes `node` to have no rows.
    pub(super) fn is_empty(&self, node: JoinNode<'m, D>) -> bool {
        guard(|| match node.kind() {
            JoinNodeKind::RangeTblRef(leaf) => self.is_missing(leaf.rel.get().get()),
            JoinNodeKind::FromExpr(from) => from.items.iter().any(|item| self.is_empty(item)),
            JoinNodeKind::JoinExpr(join) => {
                let (left, right) = (|| self.is_empty(join.left.get()), || self.is_empty(join.right.get()));
                match join.join_type.get() {
                    JoinType::Inner | JoinType::Semi | JoinType::RightSemi => right() || left(),
                    JoinType::Left | JoinType::Anti => left(),
                    JoinType::Right | JoinType::RightAnti => right(),
                    JoinType::Full => right() && left(),
                }
            }
        })
    }

    /// The one row of an empty FROM has no scan.
    fn is_missing(&self, rel: usize) -> bool {
        match self.root.rte(RtIndex::new(rel)).source.get() {
            RteSource::Result => self.root.find_rel(rel).is_some_and(|rel| rel.is_dummy()),
            _ => !self.scanned.contains(&rel),
        }
    }

    /// Checks that the plan has a reason to omit `node`: an empty or removed relation, a false condition, or an `on`
    /// clause that reads an empty relation outside it.
    pub(super) fn check_cause(&self, node: JoinNode<'m, D>, on: Option<Expr<'m, D>>) -> Result<()> {
        let leaves = leaves_of(node);
        let is_cause = |&rel: &usize| {
            self.root
                .find_rel(rel)
                .is_none_or(|rel| rel.is_dummy() || rel.join_clauses.iter().any(|it| it.is_constant_false()))
        };
        let is_gap = |rel: usize| !leaves.contains(&rel) && self.is_missing(rel);
        let reads_gap = |expr: Expr<'m, D>| match expr.kind() {
            ExprKind::Var(var) => is_gap(var.rel.get()),
            ExprKind::PlaceHolderVar(holder) => {
                holder.rels.iter().any(|rel| self.root.find_rel(rel).is_some() && is_gap(rel))
            }
            _ => false,
        };
        let follows_another = any(&on, reads_gap);
        match leaves.iter().find(|&&rel| self.is_missing(rel)) {
            Some(&rel) if !follows_another && !leaves.iter().any(is_cause) => {
                Err(fault(format!("{} is never scanned", self.root.rte(RtIndex::new(rel)).names.get().name)))
            }
            _ => Ok(()),
        }
    }
}
