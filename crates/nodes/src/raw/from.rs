//! The items of `FROM`.

use super::*;
use crate::prelude::*;

family! {
    /// An item of `FROM`.
    pub struct FromItem<'m, D>;
    pub enum FromItemKind {
        Relation(&'m RangeVar<'m, D>),
        Join(&'m JoinExpr<'m, D>),
        Subselect(&'m RangeSubselect<'m, D>),
        Function(&'m RangeFunction<'m, D>),
        TableSample(&'m RangeTableSample<'m, D>),
        XmlTable(&'m RangeTableFunc<'m, D>),
        JsonTable(&'m JsonTable<'m, D>),
    }
}

/// The name of a table, a view or a CTE.
#[derive(Clone, Tree)]
pub struct RangeVar<'m, D: Design> {
    pub catalogname: Option<Str<'m>>,
    pub schemaname: Option<Str<'m>>,
    pub relname: Str<'m>,
    /// False after `ONLY`.
    pub inh: bool,
    pub relpersistence: Persistence,
    pub alias: Option<&'m Alias<'m, D>>,
    pub location: Location,
}

/// Anything but `Permanent` comes from `SELECT INTO`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum Persistence {
    Permanent,
    Unlogged,
    Temporary,
}

/// `AS aliasname [(colnames)]`
#[derive(Clone, Tree)]
pub struct Alias<'m, D: Design> {
    pub aliasname: Str<'m>,
    pub colnames: Names<'m, D>,
}

/// `larg JOIN rarg`. A cross join is an inner join with no condition.
#[derive(Clone, Tree)]
pub struct JoinExpr<'m, D: Design> {
    pub jointype: JoinType,
    pub is_natural: bool,
    pub larg: FromItem<'m, D>,
    pub rarg: FromItem<'m, D>,
    pub using_clause: Names<'m, D>,
    /// `USING (...) AS alias`
    pub join_using_alias: Option<&'m Alias<'m, D>>,
    pub quals: Option<Expr<'m, D>>,
    pub alias: Option<&'m Alias<'m, D>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum JoinType {
    Inner,
    Left,
    Full,
    Right,
}

/// `[LATERAL] (subquery) [alias]`
#[derive(Clone, Tree)]
pub struct RangeSubselect<'m, D: Design> {
    pub lateral: bool,
    pub subquery: &'m SelectStmt<'m, D>,
    pub alias: Option<&'m Alias<'m, D>>,
}

/// A function, or several in `ROWS FROM`.
#[derive(Clone, Tree)]
pub struct RangeFunction<'m, D: Design> {
    pub lateral: bool,
    pub ordinality: bool,
    pub is_rowsfrom: bool,
    pub functions: List<'m, &'m RowsFromItem<'m, D>, D>,
    pub alias: Option<&'m Alias<'m, D>>,
    /// The columns that were written with the alias.
    pub coldeflist: ColumnDefs<'m, D>,
}

/// One function of a [`RangeFunction`].
#[derive(Clone, Tree)]
pub struct RowsFromItem<'m, D: Design> {
    /// A call, or a special form that looks like one.
    pub function: Expr<'m, D>,
    /// The columns that were written inside `ROWS FROM`.
    pub coldeflist: ColumnDefs<'m, D>,
}

pub type ColumnDefs<'m, D> = List<'m, &'m ColumnDef<'m, D>, D>;

/// `colname type_name [COLLATE name]`
#[derive(Clone, Tree)]
pub struct ColumnDef<'m, D: Design> {
    pub colname: Str<'m>,
    pub type_name: &'m TypeName<'m, D>,
    pub coll_clause: Option<&'m ColumnCollation<'m, D>>,
    pub location: Location,
}

/// The `COLLATE` of a [`ColumnDef`].
#[derive(Clone, Tree)]
pub struct ColumnCollation<'m, D: Design> {
    pub collname: Names<'m, D>,
    pub location: Location,
}

/// `relation TABLESAMPLE method (args) [REPEATABLE (repeatable)]`
#[derive(Clone, Tree)]
pub struct RangeTableSample<'m, D: Design> {
    pub relation: &'m RangeVar<'m, D>,
    pub method: Names<'m, D>,
    pub args: Exprs<'m, D>,
    pub repeatable: Option<Expr<'m, D>>,
    /// Of the method.
    pub location: Location,
}
