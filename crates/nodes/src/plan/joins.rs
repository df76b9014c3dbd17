//! The ways to join two inputs.

use super::SortKey;
use crate::expr::{Expr, Exprs};
use crate::prelude::*;
use crate::query::JoinType;

#[derive(Clone, Copy, Tree, Walk)]
pub struct Join<'m, D: Design> {
    pub join_type: JoinType,
    /// Whether an outer row has at most one match.
    pub inner_unique: bool,
    pub method: JoinMethod<'m, D>,
    /// The other conditions that decide a match. The plan's own `quals` apply after an outer join has added its nulls.
    pub quals: Exprs<'m, D>,
}

#[derive(Clone, Copy, Tree, Walk)]
pub enum JoinMethod<'m, D: Design> {
    NestLoop {
        params: List<'m, &'m NestLoopParam<'m, D>, D>,
    },
    Merge {
        /// Each has the outer side on its left.
        clauses: Exprs<'m, D>,
        /// The order of the outer input, for each clause. Their `column` is not used.
        orders: &'m [SortKey],
    },
    Hash {
        /// Each has the outer side on its left.
        clauses: Exprs<'m, D>,
        operators: List<'m, Oid, D>,
        collations: List<'m, Oid, D>,
        /// The clauses' outer sides. The inner ones are in the `Hash` node.
        keys: Exprs<'m, D>,
    },
}

/// A value of the outer row that the inner input is scanned with.
#[derive(Clone, Tree, Walk)]
pub struct NestLoopParam<'m, D: Design> {
    pub param: u32,
    pub value: Cell<Expr<'m, D>>,
}
