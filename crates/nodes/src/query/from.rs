//! The join tree, and the tree of set operations. Their leaves are indexes into the range table.

use super::{ColumnTypes, RtIndex, SortGroupClauses};
use crate::expr::Expr;
use crate::leaves;
use crate::prelude::*;
pub use crate::raw::SetOperation as SetOperator;
use crate::tree::{CONTINUE, Flow, Mutator, Visitor, Walk};

family! {
    /// A node of the join tree.
    pub struct JoinNode<'m, D>;
    pub enum JoinNodeKind {
        RangeTblRef(&'m RangeTblRef),
        JoinExpr(&'m JoinExpr<'m, D>),
        FromExpr(&'m FromExpr<'m, D>),
    }
}

#[derive(Clone, Tree, Walk)]
pub struct RangeTblRef {
    pub rel: Cell<RtIndex>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum JoinType {
    Inner,
    Left,
    Full,
    Right,
    /// This and those below are made only by the planner.
    Semi,
    Anti,
    RightSemi,
    RightAnti,
}

#[derive(Clone, Tree, Walk)]
pub struct JoinExpr<'m, D: Design> {
    pub join_type: Cell<JoinType>,
    pub left: Cell<JoinNode<'m, D>>,
    pub right: Cell<JoinNode<'m, D>>,
    pub quals: Cell<Option<Expr<'m, D>>>,
    /// Its range table entry. A semijoin that the planner made has none.
    pub rel: Cell<Option<RtIndex>>,
}

/// A list of items that are joined by inner joins, and the condition on them.
#[derive(Clone, Default, Tree, Walk)]
pub struct FromExpr<'m, D: Design> {
    pub items: ListVar<'m, JoinNode<'m, D>, D>,
    pub quals: Cell<Option<Expr<'m, D>>>,
}

impl<'m, D: Design> Walk<'m, D> for JoinNode<'m, D> {
    fn walk(&self, visitor: &mut dyn Visitor<'m, D>) -> Flow {
        guard_by_calling!(self.walk(visitor));
        match self.kind() {
            JoinNodeKind::RangeTblRef(_) => CONTINUE,
            JoinNodeKind::JoinExpr(join) => join.walk_shared(visitor),
            JoinNodeKind::FromExpr(from) => from.walk_shared(visitor),
        }
    }

    fn mutate(&self, mcx: Mcx<'m, D>, mutator: &mut dyn Mutator<'m, D>) -> Self {
        guard_by_calling!(self.mutate(mcx, mutator));
        match self.kind() {
            JoinNodeKind::RangeTblRef(leaf) => leaf.mutate_shared(mcx, mutator).into(),
            JoinNodeKind::JoinExpr(join) => join.mutate_shared(mcx, mutator).into(),
            JoinNodeKind::FromExpr(from) => from.mutate_shared(mcx, mutator).into(),
        }
    }
}

family! {
    /// An input of a set operation.
    pub struct SetOperand<'m, D>;
    pub enum SetOperandKind {
        RangeTblRef(&'m RangeTblRef),
        SetOperation(&'m SetOperation<'m, D>),
    }
}

#[derive(Clone, Tree)]
pub struct SetOperation<'m, D: Design> {
    pub op: SetOperator,
    pub all: bool,
    pub left: SetOperand<'m, D>,
    pub right: SetOperand<'m, D>,
    pub columns: ColumnTypes<'m, D>,
    /// How to compare each column; empty for UNION ALL.
    pub group_clauses: SortGroupClauses<'m, D>,
}

leaves!(SetOperation<'m, D>);
