//! SQL/JSON.

use super::*;
use crate::prelude::*;

/// `FORMAT JSON [ENCODING name]`, or its absence.
#[derive(Clone, Copy, Tree)]
pub struct JsonFormat {
    pub format_type: JsonFormatType,
    pub encoding: JsonEncoding,
    pub location: Location,
}

impl JsonFormat {
    /// No `FORMAT` was written.
    pub const DEFAULT: JsonFormat =
        JsonFormat { format_type: JsonFormatType::Default, encoding: JsonEncoding::Default, location: Location::NONE };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum JsonFormatType {
    Default,
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum JsonEncoding {
    Default,
    Utf8,
    Utf16,
    Utf32,
}

/// `raw_expr [FORMAT JSON]`
#[derive(Clone, Tree)]
pub struct JsonValueExpr<'m, D: Design> {
    pub raw_expr: Expr<'m, D>,
    pub format: JsonFormat,
}

/// `RETURNING type_name [FORMAT JSON]`
#[derive(Clone, Tree)]
pub struct JsonOutput<'m, D: Design> {
    pub type_name: &'m TypeName<'m, D>,
    pub returning: JsonReturning,
}

#[derive(Clone, Tree)]
pub struct JsonReturning {
    pub format: JsonFormat,
}

/// `val AS name`, in `PASSING`.
#[derive(Clone, Tree)]
pub struct JsonArgument<'m, D: Design> {
    pub val: &'m JsonValueExpr<'m, D>,
    pub name: Str<'m>,
}

/// What stands before `ON EMPTY` or `ON ERROR`.
#[derive(Clone, Tree)]
pub struct JsonBehavior<'m, D: Design> {
    pub btype: JsonBehaviorType,
    /// For `DEFAULT`.
    pub expr: Option<Expr<'m, D>>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum JsonBehaviorType {
    Null,
    Error,
    True,
    False,
    Unknown,
    EmptyArray,
    EmptyObject,
    Default,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum JsonWrapper {
    Unspec,
    None,
    Conditional,
    Unconditional,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum JsonQuotes {
    Unspec,
    Keep,
    Omit,
}

/// `JSON_EXISTS`, `JSON_QUERY` or `JSON_VALUE`.
#[derive(Clone, Tree)]
pub struct JsonFuncExpr<'m, D: Design> {
    pub op: JsonExprOp,
    pub context_item: &'m JsonValueExpr<'m, D>,
    pub pathspec: Expr<'m, D>,
    pub passing: List<'m, &'m JsonArgument<'m, D>, D>,
    pub output: Option<&'m JsonOutput<'m, D>>,
    pub on_empty: Option<&'m JsonBehavior<'m, D>>,
    pub on_error: Option<&'m JsonBehavior<'m, D>>,
    pub wrapper: JsonWrapper,
    pub quotes: JsonQuotes,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum JsonExprOp {
    Exists,
    Query,
    Value,
}

/// `JSON(expr [WITH UNIQUE KEYS])`
#[derive(Clone, Tree)]
pub struct JsonParseExpr<'m, D: Design> {
    pub expr: &'m JsonValueExpr<'m, D>,
    pub unique_keys: bool,
    pub location: Location,
}

/// `JSON_SCALAR(expr)`
#[derive(Clone, Tree)]
pub struct JsonScalarExpr<'m, D: Design> {
    pub expr: Expr<'m, D>,
    pub location: Location,
}

/// `JSON_SERIALIZE(expr [output])`
#[derive(Clone, Tree)]
pub struct JsonSerializeExpr<'m, D: Design> {
    pub expr: &'m JsonValueExpr<'m, D>,
    pub output: Option<&'m JsonOutput<'m, D>>,
    pub location: Location,
}

/// `key : value` or `key VALUE value`
#[derive(Clone, Tree)]
pub struct JsonKeyValue<'m, D: Design> {
    pub key: Expr<'m, D>,
    pub value: &'m JsonValueExpr<'m, D>,
}

/// `JSON_OBJECT(exprs)`
#[derive(Clone, Tree)]
pub struct JsonObjectConstructor<'m, D: Design> {
    pub exprs: List<'m, &'m JsonKeyValue<'m, D>, D>,
    pub output: Option<&'m JsonOutput<'m, D>>,
    pub absent_on_null: bool,
    pub unique: bool,
    pub location: Location,
}

/// `JSON_ARRAY(exprs)`
#[derive(Clone, Tree)]
pub struct JsonArrayConstructor<'m, D: Design> {
    pub exprs: List<'m, &'m JsonValueExpr<'m, D>, D>,
    pub output: Option<&'m JsonOutput<'m, D>>,
    pub absent_on_null: bool,
    pub location: Location,
}

/// `JSON_ARRAY(query)`
#[derive(Clone, Tree)]
pub struct JsonArrayQueryConstructor<'m, D: Design> {
    pub query: &'m SelectStmt<'m, D>,
    pub output: Option<&'m JsonOutput<'m, D>>,
    pub format: JsonFormat,
    pub absent_on_null: bool,
    pub location: Location,
}

/// What the two JSON aggregates have in common.
#[derive(Clone, Tree)]
pub struct JsonAggConstructor<'m, D: Design> {
    pub output: Option<&'m JsonOutput<'m, D>>,
    pub agg_filter: Option<Expr<'m, D>>,
    pub agg_order: SortList<'m, D>,
    pub over: Option<&'m WindowDef<'m, D>>,
    pub location: Location,
}

/// `JSON_OBJECTAGG(arg)`
#[derive(Clone, Tree)]
pub struct JsonObjectAgg<'m, D: Design> {
    pub constructor: &'m JsonAggConstructor<'m, D>,
    pub arg: &'m JsonKeyValue<'m, D>,
    pub absent_on_null: bool,
    pub unique: bool,
}

/// `JSON_ARRAYAGG(arg)`
#[derive(Clone, Tree)]
pub struct JsonArrayAgg<'m, D: Design> {
    pub constructor: &'m JsonAggConstructor<'m, D>,
    pub arg: &'m JsonValueExpr<'m, D>,
    pub absent_on_null: bool,
}

/// `expr IS JSON [item_type] [WITH UNIQUE KEYS]`. `IS NOT JSON` is a `NOT` around one.
#[derive(Clone, Tree)]
pub struct JsonIsPredicate<'m, D: Design> {
    pub expr: Expr<'m, D>,
    pub format: JsonFormat,
    pub item_type: JsonValueType,
    pub unique_keys: bool,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum JsonValueType {
    Any,
    Object,
    Array,
    Scalar,
}

/// `JSON_TABLE(context_item, pathspec [PASSING passing] COLUMNS (columns) [on_error ON ERROR])`
#[derive(Clone, Tree)]
pub struct JsonTable<'m, D: Design> {
    pub context_item: &'m JsonValueExpr<'m, D>,
    pub pathspec: &'m JsonTablePathSpec<'m, D>,
    pub passing: List<'m, &'m JsonArgument<'m, D>, D>,
    pub columns: List<'m, &'m JsonTableColumn<'m, D>, D>,
    pub on_error: Option<&'m JsonBehavior<'m, D>>,
    pub alias: Option<&'m Alias<'m, D>>,
    pub lateral: bool,
    pub location: Location,
}

/// `'path' [AS name]`
#[derive(Clone, Tree)]
pub struct JsonTablePathSpec<'m, D: Design> {
    /// A string constant.
    pub string: Expr<'m, D>,
    pub name: Option<Str<'m>>,
    pub name_location: Location,
    pub location: Location,
}

/// A column of [`JsonTable`], or a `NESTED PATH` with `columns` of its own and no name.
#[derive(Clone, Tree)]
#[tree(recursive)]
pub struct JsonTableColumn<'m, D: Design> {
    pub coltype: JsonTableColumnType,
    pub name: Option<Str<'m>>,
    /// This and `format` are there unless the column is nested or for ordinality.
    pub type_name: Option<&'m TypeName<'m, D>>,
    pub pathspec: Option<&'m JsonTablePathSpec<'m, D>>,
    pub format: Option<JsonFormat>,
    pub wrapper: JsonWrapper,
    pub quotes: JsonQuotes,
    pub columns: List<'m, &'m JsonTableColumn<'m, D>, D>,
    pub on_empty: Option<&'m JsonBehavior<'m, D>>,
    pub on_error: Option<&'m JsonBehavior<'m, D>>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum JsonTableColumnType {
    ForOrdinality,
    Regular,
    Exists,
    Formatted,
    Nested,
}
