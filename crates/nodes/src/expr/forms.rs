//! Logic, conditionals, containers and sublinks.

use super::{CoercionForm, Expr, Exprs};
use crate::prelude::*;
use crate::query::{AttrNumber, ColumnNames, Query};
pub use crate::raw::{BoolExprType, BoolTestType, MinMaxOp, NullTestType};

#[derive(Clone, Tree, Walk)]
pub struct BoolExpr<'m, D: Design> {
    pub op: BoolExprType,
    /// One for NOT, and otherwise at least two.
    pub args: Exprs<'m, D>,
    pub location: Location,
}

#[derive(Clone, Tree, Walk)]
pub struct NullTest<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub test: NullTestType,
    /// Whether each field of a row is tested.
    pub arg_is_row: bool,
    pub location: Location,
}

/// `IS TRUE` and its kin.
#[derive(Clone, Tree, Walk)]
pub struct BooleanTest<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub test: BoolTestType,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum SubLinkType {
    Exists,
    All,
    Any,
    /// `(a, b) < (SELECT ...)`.
    RowCompare,
    /// A scalar subquery.
    Expr,
    /// `SET (a, b) = (SELECT ...)`.
    MultiExpr,
    Array,
    /// The subplan of a CTE.
    Cte,
}

/// A subquery in an expression. The planner turns it into a join or a `SubPlan`.
#[derive(Clone, Tree, Walk)]
pub struct SubLink<'m, D: Design> {
    pub kind: SubLinkType,
    /// Tells apart the sublinks of multi-column assignments, from 1; otherwise 0.
    pub id: u32,
    /// For ANY, ALL and row comparison: the test, in which `Sublink` parameters stand for the query's columns.
    pub test: Option<Expr<'m, D>>,
    pub query: &'m Query<'m, D>,
    /// The type of the whole, stored because an ARRAY sublink's would take the catalog to find.
    pub result_type: Oid,
    pub location: Location,
}

#[derive(Clone, Tree, Walk)]
pub struct CaseExpr<'m, D: Design> {
    pub result_type: Oid,
    pub collation: Cell<Oid>,
    /// The operand of a simple CASE, for which a `CaseTestExpr` stands in each condition.
    pub arg: Option<Expr<'m, D>>,
    pub whens: List<'m, &'m CaseWhen<'m, D>, D>,
    pub default: Expr<'m, D>,
    pub location: Location,
}

#[derive(Clone, Tree, Walk)]
pub struct CaseWhen<'m, D: Design> {
    pub condition: Expr<'m, D>,
    pub result: Expr<'m, D>,
    pub location: Location,
}

#[derive(Clone, Tree, Walk)]
pub struct CoalesceExpr<'m, D: Design> {
    pub result_type: Oid,
    pub collation: Cell<Oid>,
    pub args: Exprs<'m, D>,
    pub location: Location,
}

/// GREATEST or LEAST.
#[derive(Clone, Tree, Walk)]
pub struct MinMaxExpr<'m, D: Design> {
    pub op: MinMaxOp,
    pub result_type: Oid,
    pub collation: Cell<Oid>,
    pub input_collation: Cell<Oid>,
    pub args: Exprs<'m, D>,
    pub location: Location,
}

#[derive(Clone, Tree, Walk)]
pub struct ArrayExpr<'m, D: Design> {
    pub array_type: Oid,
    pub element_type: Oid,
    pub collation: Cell<Oid>,
    pub elements: Exprs<'m, D>,
    /// Whether the elements are arrays themselves.
    pub multidimensional: bool,
    pub location: Location,
}

#[derive(Clone, Tree, Walk)]
pub struct RowExpr<'m, D: Design> {
    pub args: Exprs<'m, D>,
    /// `record`, or a composite type.
    pub row_type: Oid,
    #[tree(no_equal)]
    pub form: CoercionForm,
    /// The fields' names, for a `record`.
    pub column_names: ColumnNames<'m, D>,
    pub location: Location,
}

/// `(a, b) < (c, d)`. Row equality and inequality become AND and OR instead.
#[derive(Clone, Tree, Walk)]
pub struct RowCompareExpr<'m, D: Design> {
    /// The B-tree strategy: 1 for `<`, 2 for `<=`, 4 for `>=` and 5 for `>`.
    pub strategy: u16,
    pub operators: List<'m, Oid, D>,
    pub families: List<'m, Oid, D>,
    pub input_collations: Cell<List<'m, Oid, D>>,
    pub left: Exprs<'m, D>,
    pub right: Exprs<'m, D>,
}

/// Subscripts or slices of an array or of jsonb; with `assigned`, the container with that part replaced.
#[derive(Clone, Tree, Walk)]
pub struct SubscriptingRef<'m, D: Design> {
    pub container_type: Oid,
    pub element_type: Oid,
    pub result_type: Oid,
    pub typmod: i32,
    pub collation: Cell<Oid>,
    /// `None` is a slice's omitted bound.
    pub upper: List<'m, Option<Expr<'m, D>>, D>,
    /// Empty unless this is a slice.
    pub lower: List<'m, Option<Expr<'m, D>>, D>,
    pub container: Expr<'m, D>,
    pub assigned: Option<Expr<'m, D>>,
}

/// One field of a row.
#[derive(Clone, Tree, Walk)]
pub struct FieldSelect<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub field: AttrNumber,
    /// For a field of a `record`, which the catalog cannot name.
    pub name: Option<Str<'m>>,
    pub ty: super::FullType,
}

/// A row with some fields replaced.
#[derive(Clone, Tree, Walk)]
pub struct FieldStore<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub values: Exprs<'m, D>,
    pub fields: List<'m, AttrNumber, D>,
    pub result_type: Oid,
}

/// A view's computed column under OLD or NEW in RETURNING: null where that row does not exist.
#[derive(Clone, Tree, Walk)]
pub struct ReturningExpr<'m, D: Design> {
    pub levels_up: u32,
    pub is_old: bool,
    pub arg: Expr<'m, D>,
}
