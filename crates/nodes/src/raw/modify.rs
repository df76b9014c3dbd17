//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

use super::*;
use crate::prelude::*;

#[derive(Clone, Tree)]
pub struct InsertStmt<'m, D: Design> {
    pub relation: &'m RangeVar<'m, D>,
    pub cols: ColumnTargets<'m, D>,
    /// The `VALUES` or query; `None` for `DEFAULT VALUES`.
    pub select_stmt: Option<&'m SelectStmt<'m, D>>,
    pub on_conflict_clause: Option<&'m OnConflictClause<'m, D>>,
    pub returning_clause: Option<&'m ReturningClause<'m, D>>,
    pub with_clause: Option<&'m WithClause<'m, D>>,
    pub overriding: OverridingKind,
}

#[derive(Clone, Tree)]
pub struct UpdateStmt<'m, D: Design> {
    pub relation: &'m RangeVar<'m, D>,
    pub target_list: SetClauses<'m, D>,
    pub where_clause: Option<Expr<'m, D>>,
    pub from_clause: List<'m, FromItem<'m, D>, D>,
    pub returning_clause: Option<&'m ReturningClause<'m, D>>,
    pub with_clause: Option<&'m WithClause<'m, D>>,
}

#[derive(Clone, Tree)]
pub struct DeleteStmt<'m, D: Design> {
    pub relation: &'m RangeVar<'m, D>,
    pub using_clause: List<'m, FromItem<'m, D>, D>,
    pub where_clause: Option<Expr<'m, D>>,
    pub returning_clause: Option<&'m ReturningClause<'m, D>>,
    pub with_clause: Option<&'m WithClause<'m, D>>,
}

#[derive(Clone, Tree)]
pub struct MergeStmt<'m, D: Design> {
    pub relation: &'m RangeVar<'m, D>,
    pub source_relation: FromItem<'m, D>,
    pub join_condition: Expr<'m, D>,
    pub merge_when_clauses: List<'m, &'m MergeWhenClause<'m, D>, D>,
    pub returning_clause: Option<&'m ReturningClause<'m, D>>,
    pub with_clause: Option<&'m WithClause<'m, D>>,
}

/// `WHEN [NOT] MATCHED [AND condition] THEN ...`
#[derive(Clone, Tree)]
pub struct MergeWhenClause<'m, D: Design> {
    pub match_kind: MergeMatchKind,
    pub command_type: MergeCommand,
    pub overriding: OverridingKind,
    pub condition: Option<Expr<'m, D>>,
    /// For `UPDATE`.
    pub target_list: SetClauses<'m, D>,
    /// For `INSERT`.
    pub cols: ColumnTargets<'m, D>,
    /// For `INSERT`; empty for `DEFAULT VALUES`.
    pub values: Exprs<'m, D>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum MergeMatchKind {
    Matched,
    NotMatchedBySource,
    NotMatchedByTarget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum MergeCommand {
    Update,
    Insert,
    Delete,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum OverridingKind {
    NotSet,
    UserValue,
    SystemValue,
}

pub type ColumnTargets<'m, D> = List<'m, &'m ColumnTarget<'m, D>, D>;

/// A column, or a part of one, that gets a value.
#[derive(Clone, Tree)]
pub struct ColumnTarget<'m, D: Design> {
    pub name: Str<'m>,
    pub indirection: List<'m, Indirection<'m, D>, D>,
    pub location: Location,
}

pub type SetClauses<'m, D> = List<'m, &'m SetClause<'m, D>, D>;

/// `column = val`. `(a, b) = source` is a clause for each column, whose `val` is a [`MultiAssignRef`].
#[derive(Clone, Tree)]
pub struct SetClause<'m, D: Design> {
    pub column: ColumnTarget<'m, D>,
    pub val: Expr<'m, D>,
}

/// Column `colno`, from 1, of the `source` that `ncolumns` successive [`SetClause`]s share.
#[derive(Clone, Tree)]
pub struct MultiAssignRef<'m, D: Design> {
    pub source: Expr<'m, D>,
    pub colno: u32,
    pub ncolumns: u32,
}

/// `CURRENT OF cursor_name`. It stands only as the whole `WHERE` of `UPDATE` or `DELETE`.
#[derive(Clone, Tree)]
pub struct CurrentOfExpr<'m> {
    pub cursor_name: Str<'m>,
}

#[derive(Clone, Tree)]
pub struct OnConflictClause<'m, D: Design> {
    pub action: OnConflictAction,
    pub infer: Option<&'m InferClause<'m, D>>,
    pub target_list: SetClauses<'m, D>,
    pub where_clause: Option<Expr<'m, D>>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum OnConflictAction {
    Nothing,
    Update,
}

/// `(index_elems) [WHERE where_clause]`, or `ON CONSTRAINT conname`.
#[derive(Clone, Tree)]
pub struct InferClause<'m, D: Design> {
    pub index_elems: List<'m, &'m IndexElem<'m, D>, D>,
    pub where_clause: Option<Expr<'m, D>>,
    pub conname: Option<Str<'m>>,
    pub location: Location,
}

/// A key of an index: a column's `name`, or else an `expr`.
#[derive(Clone, Tree)]
pub struct IndexElem<'m, D: Design> {
    pub name: Option<Str<'m>>,
    pub expr: Option<Expr<'m, D>>,
    pub collation: Names<'m, D>,
    pub opclass: Names<'m, D>,
    pub opclassopts: List<'m, &'m DefElem<'m, D>, D>,
    pub ordering: SortByDir,
    pub nulls_ordering: SortByNulls,
}

/// `RETURNING [WITH (options)] exprs`
#[derive(Clone, Tree)]
pub struct ReturningClause<'m, D: Design> {
    pub options: List<'m, &'m ReturningOption<'m>, D>,
    pub exprs: Targets<'m, D>,
}

/// `OLD AS value` or `NEW AS value`
#[derive(Clone, Tree)]
pub struct ReturningOption<'m> {
    pub option: ReturningOptionKind,
    pub value: Str<'m>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum ReturningOptionKind {
    Old,
    New,
}
