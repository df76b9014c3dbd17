//! SQL/XML.

use super::*;
use crate::prelude::*;

/// One of the XML constructors, or `IS DOCUMENT`.
#[derive(Clone, Tree)]
pub struct XmlExpr<'m, D: Design> {
    pub op: XmlExprOp,
    /// The name in `XMLELEMENT` or `XMLPI`.
    pub name: Option<Str<'m>>,
    /// The attributes of `XMLELEMENT`, or the items of `XMLFOREST`.
    pub named_args: Targets<'m, D>,
    /// `XMLPARSE` has the text, and a boolean for `PRESERVE WHITESPACE`. `XMLROOT` has the value, the version, and an
    /// integer for `STANDALONE`: 0 for `YES`, 1 for `NO`, 2 for `NO VALUE`, and 3 if it was left out.
    pub args: Exprs<'m, D>,
    pub xmloption: XmlOptionType,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum XmlExprOp {
    Xmlconcat,
    Xmlelement,
    Xmlforest,
    Xmlparse,
    Xmlpi,
    Xmlroot,
    Document,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum XmlOptionType {
    Document,
    Content,
}

/// `XMLSERIALIZE(xmloption expr AS type_name [INDENT])`
#[derive(Clone, Tree)]
pub struct XmlSerialize<'m, D: Design> {
    pub xmloption: XmlOptionType,
    pub expr: Expr<'m, D>,
    pub type_name: &'m TypeName<'m, D>,
    pub indent: bool,
    pub location: Location,
}

/// `XMLTABLE([XMLNAMESPACES(namespaces),] rowexpr PASSING docexpr COLUMNS columns)`
#[derive(Clone, Tree)]
pub struct RangeTableFunc<'m, D: Design> {
    pub lateral: bool,
    pub docexpr: Expr<'m, D>,
    pub rowexpr: Expr<'m, D>,
    /// The default namespace has no name.
    pub namespaces: Targets<'m, D>,
    pub columns: List<'m, &'m RangeTableFuncCol<'m, D>, D>,
    pub alias: Option<&'m Alias<'m, D>>,
    pub location: Location,
}

/// `colname type_name [PATH colexpr] [DEFAULT coldefexpr] [NOT NULL]`, or `colname FOR ORDINALITY`.
#[derive(Clone, Tree)]
pub struct RangeTableFuncCol<'m, D: Design> {
    pub colname: Str<'m>,
    /// `None` just when `for_ordinality` is set.
    pub type_name: Option<&'m TypeName<'m, D>>,
    pub for_ordinality: bool,
    pub is_not_null: bool,
    pub colexpr: Option<Expr<'m, D>>,
    pub coldefexpr: Option<Expr<'m, D>>,
    pub location: Location,
}
