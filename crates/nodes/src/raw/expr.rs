//! Expressions and type names.

use super::*;
use crate::prelude::*;
use crate::tree::View;

pub type Exprs<'m, D> = List<'m, Expr<'m, D>, D>;
/// The parts of a qualified name, or a list of columns.
pub type Names<'m, D> = List<'m, Str<'m>, D>;

family! {
    /// An expression, or one of the few nodes that take an expression's place in certain lists.
    pub struct Expr<'m, D>;
    pub enum ExprKind {
        Column(&'m ColumnRef<'m, D>),
        Const(&'m AConst<'m>),
        Param(&'m ParamRef),
        Binary(&'m AExpr<'m, D>),
        Prefix(&'m PrefixExpr<'m, D>),
        In(&'m InExpr<'m, D>),
        Between(&'m BetweenExpr<'m, D>),
        Bool(&'m BoolExpr<'m, D>),
        NullTest(&'m NullTest<'m, D>),
        BooleanTest(&'m BooleanTest<'m, D>),
        Func(&'m FuncCall<'m, D>),
        Cast(&'m TypeCast<'m, D>),
        Collate(&'m CollateClause<'m, D>),
        Indirection(&'m AIndirection<'m, D>),
        Array(&'m AArrayExpr<'m, D>),
        Row(&'m RowExpr<'m, D>),
        SubLink(&'m SubLink<'m, D>),
        Case(&'m CaseExpr<'m, D>),
        Coalesce(&'m CoalesceExpr<'m, D>),
        MinMax(&'m MinMaxExpr<'m, D>),
        SqlValue(&'m SqlValueFunction),
        Grouping(&'m GroupingFunc<'m, D>),
        MergeAction(&'m MergeSupportFunc),
        Default(&'m SetToDefault),
        Xml(&'m XmlExpr<'m, D>),
        XmlSerialize(&'m XmlSerialize<'m, D>),
        JsonFunc(&'m JsonFuncExpr<'m, D>),
        JsonParse(&'m JsonParseExpr<'m, D>),
        JsonScalar(&'m JsonScalarExpr<'m, D>),
        JsonSerialize(&'m JsonSerializeExpr<'m, D>),
        JsonObject(&'m JsonObjectConstructor<'m, D>),
        JsonArray(&'m JsonArrayConstructor<'m, D>),
        JsonArrayQuery(&'m JsonArrayQueryConstructor<'m, D>),
        JsonObjectAgg(&'m JsonObjectAgg<'m, D>),
        JsonArrayAgg(&'m JsonArrayAgg<'m, D>),
        JsonIs(&'m JsonIsPredicate<'m, D>),
        NamedArg(&'m NamedArgExpr<'m, D>),
        GroupingSet(&'m GroupingSet<'m, D>),
        MultiAssign(&'m MultiAssignRef<'m, D>),
        CurrentOf(&'m CurrentOfExpr<'m>),
    }
}

/// `a`, `t.a`, `t.*` or `*`. Only the last field can be a star.
#[derive(Clone, Tree)]
pub struct ColumnRef<'m, D: Design> {
    pub fields: List<'m, Field<'m>, D>,
    pub location: Location,
}

family! {
    /// A part of a [`ColumnRef`].
    pub struct Field<'m>;
    pub enum FieldKind {
        Name(Str<'m>),
        Star(&'m AStar),
    }
}

impl<'m> Field<'m> {
    /// The name, unless this is `*`.
    #[inline]
    pub fn name(self) -> Option<Str<'m>> {
        match self.kind() {
            FieldKind::Name(name) => Some(name),
            FieldKind::Star(_) => None,
        }
    }
}

/// `*`
#[derive(Clone, Tree)]
pub struct AStar;

/// A literal. A minus sign before a number is part of it.
#[derive(Clone, Tree)]
pub struct AConst<'m> {
    pub val: Value<'m>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
#[tree(no_inspect)]
pub enum Value<'m> {
    Null,
    Integer(i32),
    /// Any other number, as it was written: it may have underscores, or a prefix such as `0x`.
    Float(Str<'m>),
    Boolean(bool),
    String(Str<'m>),
    /// The digits, after a `b` or an `x`.
    BitString(Str<'m>),
}

/// A value is seen as the node that a server has for it.
impl Inspect for Value<'_> {
    fn view(&self) -> View<'_> {
        let name = match self {
            Value::Null => return View::Absent,
            Value::Integer(_) => "Integer",
            Value::Float(_) => "Float",
            Value::Boolean(_) => "Boolean",
            Value::String(_) => "String",
            Value::BitString(_) => "BitString",
        };
        View::Node { name, tagged: true }
    }

    fn children(&self, each: &mut dyn FnMut(&'static str, &dyn Inspect)) {
        match self {
            Value::Null => {}
            Value::Integer(value) => each("ival", value),
            Value::Float(value) => each("fval", value),
            Value::Boolean(value) => each("boolval", value),
            Value::String(value) => each("sval", value),
            Value::BitString(value) => each("bsval", value),
        }
    }
}

/// `$number`
#[derive(Clone, Tree)]
pub struct ParamRef {
    pub number: i32,
    pub location: Location,
}

/// `lexpr name rexpr`, and the forms that come down to an operator.
#[derive(Clone, Tree)]
pub struct AExpr<'m, D: Design> {
    pub kind: AExprKind,
    pub name: Names<'m, D>,
    pub lexpr: Expr<'m, D>,
    pub rexpr: Expr<'m, D>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum AExprKind {
    Op,
    /// `lexpr name ANY (array)`
    OpAny,
    OpAll,
    /// This and the next two have the name `=`.
    Distinct,
    NotDistinct,
    Nullif,
    /// This and the next two have their operator's name, and are analyzed as `Op` is.
    Like,
    Ilike,
    Similar,
}

/// `name rexpr`
#[derive(Clone, Tree)]
pub struct PrefixExpr<'m, D: Design> {
    pub name: Names<'m, D>,
    pub rexpr: Expr<'m, D>,
    pub location: Location,
}

/// `lexpr [NOT] IN (items)`
#[derive(Clone, Tree)]
pub struct InExpr<'m, D: Design> {
    /// `=`, or `<>` for `NOT IN`.
    pub name: Names<'m, D>,
    pub lexpr: Expr<'m, D>,
    pub items: Exprs<'m, D>,
    /// The parentheses.
    pub list_start: Location,
    pub list_end: Location,
    pub location: Location,
}

/// `lexpr [NOT] BETWEEN [SYMMETRIC] low AND high`
#[derive(Clone, Tree)]
pub struct BetweenExpr<'m, D: Design> {
    pub kind: BetweenKind,
    /// The keywords, as one name.
    pub name: Names<'m, D>,
    pub lexpr: Expr<'m, D>,
    /// Low and high.
    pub bounds: Exprs<'m, D>,
    pub location: Location,
}

impl<'m, D: Design> BetweenExpr<'m, D> {
    #[inline]
    pub fn low_and_high(&self) -> (Expr<'m, D>, Expr<'m, D>) {
        self.bounds.exactly::<2>().expect("the parser gives BETWEEN two bounds").into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum BetweenKind {
    Between,
    NotBetween,
    BetweenSym,
    NotBetweenSym,
}

/// `AND` or `OR` of two or more, or `NOT` of one.
#[derive(Clone, Tree)]
pub struct BoolExpr<'m, D: Design> {
    pub boolop: BoolExprType,
    pub args: Exprs<'m, D>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum BoolExprType {
    And,
    Or,
    Not,
}

#[derive(Clone, Tree)]
pub struct NullTest<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub nulltesttype: NullTestType,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum NullTestType {
    IsNull,
    IsNotNull,
}

#[derive(Clone, Tree)]
pub struct BooleanTest<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub booltesttype: BoolTestType,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum BoolTestType {
    IsTrue,
    IsNotTrue,
    IsFalse,
    IsNotFalse,
    IsUnknown,
    IsNotUnknown,
}

/// A call. `EXTRACT`, `TRIM`, `AT TIME ZONE`, `OVERLAPS` and the like are calls of functions in `pg_catalog`.
#[derive(Clone, Tree)]
pub struct FuncCall<'m, D: Design> {
    pub funcname: Names<'m, D>,
    pub args: Exprs<'m, D>,
    /// `ORDER BY` among the arguments, or in `WITHIN GROUP`.
    pub agg_order: SortList<'m, D>,
    pub agg_filter: Option<Expr<'m, D>>,
    pub over: Option<&'m WindowDef<'m, D>>,
    pub agg_within_group: bool,
    pub agg_star: bool,
    pub agg_distinct: bool,
    /// The last argument follows `VARIADIC`.
    pub func_variadic: bool,
    pub funcformat: CoercionForm,
    pub location: Location,
}

impl<'m, D: Design> FuncCall<'m, D> {
    /// A call with nothing but arguments.
    #[inline]
    pub fn new(funcname: Names<'m, D>, args: Exprs<'m, D>, funcformat: CoercionForm, location: Location) -> Self {
        FuncCall {
            funcname,
            args,
            agg_order: List::NIL,
            agg_filter: None,
            over: None,
            agg_within_group: false,
            agg_star: false,
            agg_distinct: false,
            func_variadic: false,
            funcformat,
            location,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum CoercionForm {
    ExplicitCall,
    ImplicitCast,
    SqlSyntax,
}

/// `name => arg`. It stands only among the arguments of a [`FuncCall`].
#[derive(Clone, Tree)]
pub struct NamedArgExpr<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub name: Str<'m>,
    pub location: Location,
}

/// `arg::type`, `CAST(arg AS type)`, or `type 'literal'`, which has no location.
#[derive(Clone, Tree)]
pub struct TypeCast<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub type_name: &'m TypeName<'m, D>,
    pub location: Location,
}

/// A type. The standard's spellings are already turned into names in `pg_catalog`.
#[derive(Clone, Tree)]
pub struct TypeName<'m, D: Design> {
    pub names: Names<'m, D>,
    pub setof: bool,
    /// `names%TYPE`, which only a [`DefElem`] can have.
    pub pct_type: bool,
    /// For `interval`, a mask of [`interval_fields`] and then the precision.
    pub typmods: Exprs<'m, D>,
    /// One for each `[]`; -1 where no size was written.
    pub array_bounds: List<'m, i32, D>,
    pub location: Location,
}

/// The bits of an interval's fields, with a server's values.
pub mod interval_fields {
    pub const MONTH: i32 = 1 << 1;
    pub const YEAR: i32 = 1 << 2;
    pub const DAY: i32 = 1 << 3;
    pub const HOUR: i32 = 1 << 10;
    pub const MINUTE: i32 = 1 << 11;
    pub const SECOND: i32 = 1 << 12;
    pub const ALL: i32 = 0x7FFF;
}

/// `arg COLLATE collname`
#[derive(Clone, Tree)]
pub struct CollateClause<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub collname: Names<'m, D>,
    pub location: Location,
}

/// `arg` with subscripts and field selections. Only the last can be a star.
#[derive(Clone, Tree)]
pub struct AIndirection<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub indirection: List<'m, Indirection<'m, D>, D>,
}

family! {
    /// `.name`, `.*` or a subscript.
    pub struct Indirection<'m, D>;
    pub enum IndirectionKind {
        Field(Str<'m>),
        Star(&'m AStar),
        Indices(&'m AIndices<'m, D>),
    }
}

/// `[uidx]`, or the slice `[lidx:uidx]`, where either may be left out.
#[derive(Clone, Tree)]
pub struct AIndices<'m, D: Design> {
    pub is_slice: bool,
    pub lidx: Option<Expr<'m, D>>,
    pub uidx: Option<Expr<'m, D>>,
}

/// `ARRAY[elements]`, or an inner `[elements]`.
#[derive(Clone, Tree)]
pub struct AArrayExpr<'m, D: Design> {
    pub elements: Exprs<'m, D>,
    /// The brackets.
    pub list_start: Location,
    pub list_end: Location,
    pub location: Location,
}

/// `ROW(args)`, or `(a, b)`, whose format is `ImplicitCast`.
#[derive(Clone, Tree)]
pub struct RowExpr<'m, D: Design> {
    pub args: Exprs<'m, D>,
    pub row_format: CoercionForm,
    pub location: Location,
}

/// A subquery in an expression. `NOT IN` is a `NOT` around one.
#[derive(Clone, Tree)]
pub struct SubLink<'m, D: Design> {
    pub sub_link_type: SubLinkType,
    /// The left side of `ANY` or `ALL`.
    pub testexpr: Option<Expr<'m, D>>,
    /// Their operator; empty for `IN`.
    pub oper_name: Names<'m, D>,
    pub subselect: &'m SelectStmt<'m, D>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum SubLinkType {
    Exists,
    All,
    Any,
    Expr,
    Array,
}

/// `CASE [arg] args [ELSE defresult] END`
#[derive(Clone, Tree)]
pub struct CaseExpr<'m, D: Design> {
    pub arg: Option<Expr<'m, D>>,
    pub args: List<'m, &'m CaseWhen<'m, D>, D>,
    pub defresult: Option<Expr<'m, D>>,
    pub location: Location,
}

/// `WHEN expr THEN result`
#[derive(Clone, Tree)]
pub struct CaseWhen<'m, D: Design> {
    pub expr: Expr<'m, D>,
    pub result: Expr<'m, D>,
    pub location: Location,
}

#[derive(Clone, Tree)]
pub struct CoalesceExpr<'m, D: Design> {
    pub args: Exprs<'m, D>,
    pub location: Location,
}

#[derive(Clone, Tree)]
pub struct MinMaxExpr<'m, D: Design> {
    pub op: MinMaxOp,
    pub args: Exprs<'m, D>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum MinMaxOp {
    Greatest,
    Least,
}

/// `CURRENT_DATE`, `LOCALTIME(3)`, `CURRENT_USER` and so on.
#[derive(Clone, Tree)]
pub struct SqlValueFunction {
    pub op: SqlValueFunctionOp,
    /// The precision of an `N` form, or else -1.
    pub typmod: i32,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum SqlValueFunctionOp {
    CurrentDate,
    CurrentTime,
    CurrentTimeN,
    CurrentTimestamp,
    CurrentTimestampN,
    Localtime,
    LocaltimeN,
    Localtimestamp,
    LocaltimestampN,
    CurrentRole,
    CurrentUser,
    User,
    SessionUser,
    CurrentCatalog,
    CurrentSchema,
}

/// `GROUPING(args)`
#[derive(Clone, Tree)]
pub struct GroupingFunc<'m, D: Design> {
    pub args: Exprs<'m, D>,
    pub location: Location,
}

/// `MERGE_ACTION()`
#[derive(Clone, Tree)]
pub struct MergeSupportFunc {
    pub location: Location,
}

/// `DEFAULT`, which the grammar allows in any expression.
#[derive(Clone, Tree)]
pub struct SetToDefault {
    pub location: Location,
}
