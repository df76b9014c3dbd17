//! Calls of functions, operators and aggregates.

use super::{CoercionForm, Expr, Exprs};
use crate::prelude::*;
use crate::query::{SortGroupClauses, TargetList};

#[derive(Clone, Tree, Walk)]
pub struct FuncExpr<'m, D: Design> {
    pub function: Oid,
    pub result_type: Oid,
    pub returns_set: bool,
    /// Whether the last argument is an array that stands for a VARIADIC list.
    pub variadic: bool,
    #[tree(no_equal)]
    pub form: CoercionForm,
    pub collation: Cell<Oid>,
    pub input_collation: Cell<Oid>,
    /// As written: the planner puts named arguments in order, and adds defaults.
    pub args: Exprs<'m, D>,
    pub location: Location,
}

/// `name => value` among a call's arguments.
#[derive(Clone, Tree, Walk)]
pub struct NamedArgExpr<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub name: Str<'m>,
    /// Its place among the function's input parameters, from 0.
    pub position: u32,
    pub location: Location,
}

#[derive(Clone, Tree, Walk)]
pub struct OpExpr<'m, D: Design> {
    pub operator: Oid,
    pub function: Oid,
    pub result_type: Oid,
    pub returns_set: bool,
    pub collation: Cell<Oid>,
    pub input_collation: Cell<Oid>,
    /// Two, or one for a prefix operator.
    pub args: Exprs<'m, D>,
    pub location: Location,
}

/// `a IS DISTINCT FROM b`, by way of `a = b`.
#[derive(Clone, Tree, Walk)]
pub struct DistinctExpr<'m, D: Design> {
    pub equality: OpExpr<'m, D>,
}

/// `NULLIF(a, b)`, by way of `a = b`. The operator's result type and collation are those of the whole.
#[derive(Clone, Tree, Walk)]
pub struct NullIfExpr<'m, D: Design> {
    pub equality: OpExpr<'m, D>,
}

/// `scalar op ANY (array)`, or `ALL`.
#[derive(Clone, Tree, Walk)]
pub struct ScalarArrayOpExpr<'m, D: Design> {
    pub operator: Oid,
    pub function: Oid,
    pub is_any: bool,
    pub input_collation: Cell<Oid>,
    /// The scalar and the array.
    pub args: Exprs<'m, D>,
    pub location: Location,
}

/// A call of an aggregate.
#[derive(Clone, Tree, Walk)]
pub struct Aggref<'m, D: Design> {
    pub function: Oid,
    pub result_type: Oid,
    pub collation: Cell<Oid>,
    pub input_collation: Cell<Oid>,
    /// The types of the direct and then the aggregated arguments.
    pub arg_types: List<'m, Oid, D>,
    /// Only ordered-set aggregates have these.
    pub direct_args: Exprs<'m, D>,
    /// The aggregated arguments, and then junk entries for ORDER BY.
    pub args: TargetList<'m, D>,
    pub order_by: SortGroupClauses<'m, D>,
    pub distinct: SortGroupClauses<'m, D>,
    pub filter: Option<Expr<'m, D>>,
    pub star: bool,
    pub variadic: bool,
    /// Whether it was written with WITHIN GROUP.
    pub within_group: bool,
    /// How many query levels up it is aggregated.
    pub levels_up: u32,
    /// Its place among the query's distinct aggregates, once the planner has counted them.
    #[tree(no_equal)]
    pub number: Cell<Option<u32>>,
    pub location: Location,
}

/// `GROUPING(...)`.
#[derive(Clone, Tree, Walk)]
pub struct GroupingFunc<'m, D: Design> {
    pub args: Exprs<'m, D>,
    /// The arguments' sort-group references.
    #[tree(no_equal)]
    pub refs: Cell<List<'m, u32, D>>,
    pub levels_up: u32,
    pub location: Location,
}

/// A call with OVER.
#[derive(Clone, Tree, Walk)]
pub struct WindowFunc<'m, D: Design> {
    pub function: Oid,
    pub result_type: Oid,
    pub collation: Cell<Oid>,
    pub input_collation: Cell<Oid>,
    pub args: Exprs<'m, D>,
    pub filter: Option<Expr<'m, D>>,
    /// The `window_ref` of its window clause.
    pub window_ref: u32,
    pub star: bool,
    pub is_aggregate: bool,
    pub location: Location,
}
