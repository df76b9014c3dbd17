//! The clauses of a SELECT.

use super::{AttrNumber, ColumnNames, ColumnTypes, Query, RtIndex};
use crate::expr::Expr;
use crate::leaves;
use crate::prelude::*;
pub use crate::raw::{CteMaterialize, LockClauseStrength, LockWaitPolicy};

pub type TargetList<'m, D> = List<'m, &'m TargetEntry<'m, D>, D>;
pub type SortGroupClauses<'m, D> = List<'m, &'m SortGroupClause, D>;

/// An output column, or a value assigned to a column.
#[derive(Clone, Tree, Walk)]
pub struct TargetEntry<'m, D: Design> {
    pub expr: Cell<Expr<'m, D>>,
    /// Its place in the list, from 1; in INSERT and UPDATE, the column that it is assigned to.
    pub resno: Cell<AttrNumber>,
    pub name: Cell<Option<Str<'m>>>,
    /// What sort, group and distinct clauses call it, or 0.
    pub sort_group_ref: Cell<u32>,
    /// Whether it is computed only for the query's own use.
    pub junk: Cell<bool>,
}

impl<'m, D: Design> TargetEntry<'m, D> {
    #[inline]
    pub fn new(expr: Expr<'m, D>, resno: AttrNumber, name: Option<Str<'m>>, junk: bool) -> Self {
        let (expr, resno, name, junk) = (Cell::new(expr), Cell::new(resno), Cell::new(name), Cell::new(junk));
        TargetEntry { expr, resno, name, sort_group_ref: Cell::new(0), junk }
    }
}

/// One key of ORDER BY, GROUP BY, DISTINCT or PARTITION BY.
#[derive(Clone, Copy, PartialEq, Eq, Tree)]
pub struct SortGroupClause {
    /// The `sort_group_ref` of its target entry.
    pub target_ref: u32,
    pub equality: Oid,
    /// `None` if the type can only be hashed.
    pub ordering: Option<Oid>,
    /// Whether `ordering` is a "greater than".
    pub descending: bool,
    pub nulls_first: bool,
    pub hashable: bool,
}

#[derive(Clone, Tree, Walk)]
pub struct WindowClause<'m, D: Design> {
    pub name: Option<Str<'m>>,
    pub partition_by: SortGroupClauses<'m, D>,
    pub order_by: SortGroupClauses<'m, D>,
    /// The raw window's bits.
    pub frame_options: u32,
    pub start_offset: Cell<Option<Expr<'m, D>>>,
    pub end_offset: Cell<Option<Expr<'m, D>>>,
    /// What window functions call it, from 1.
    pub window_ref: u32,
}

/// FOR UPDATE and its kin, for one relation.
#[derive(Clone, Tree, Walk)]
pub struct RowMarkClause {
    pub rel: Cell<RtIndex>,
    pub strength: Cell<LockClauseStrength>,
    pub wait_policy: Cell<LockWaitPolicy>,
    /// Whether it came from an enclosing query.
    pub pushed_down: Cell<bool>,
}

/// A member of WITH.
#[derive(Clone, Tree, Walk)]
pub struct CommonTableExpr<'m, D: Design> {
    pub name: Str<'m>,
    pub query: Cell<&'m Query<'m, D>>,
    pub materialize: CteMaterialize,
    pub recursive: bool,
    /// The references to it, other than its own.
    pub references: Cell<u32>,
    /// Its query's output columns, without those that SEARCH and CYCLE add.
    pub column_names: ColumnNames<'m, D>,
    pub columns: ColumnTypes<'m, D>,
    pub search: Option<&'m CteSearch<'m, D>>,
    pub cycle: Option<&'m CteCycle<'m, D>>,
    pub location: Location,
}

#[derive(Clone, Tree)]
pub struct CteSearch<'m, D: Design> {
    pub by: List<'m, Str<'m>, D>,
    pub breadth_first: bool,
    pub sequence_column: Str<'m>,
}

#[derive(Clone, Tree, Walk)]
pub struct CteCycle<'m, D: Design> {
    pub by: List<'m, Str<'m>, D>,
    pub mark_column: Str<'m>,
    pub mark_value: Expr<'m, D>,
    pub mark_default: Expr<'m, D>,
    pub mark_type: crate::expr::FullType,
    /// The mark type's `<>`.
    pub mark_inequality: Oid,
    pub path_column: Str<'m>,
}

leaves!(SortGroupClause, CteSearch<'m, D>);
