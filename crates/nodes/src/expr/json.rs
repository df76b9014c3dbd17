//! SQL/JSON and SQL/XML. Options that only an executor would read are not kept, except to tell calls apart.

use super::{Expr, Exprs};
use crate::prelude::*;

/// XMLELEMENT, XMLCONCAT, IS DOCUMENT and their kin.
#[derive(Clone, Tree, Walk)]
pub struct XmlExpr<'m, D: Design> {
    /// The form's keyword, in upper case.
    pub keyword: &'static str,
    pub name: Option<Str<'m>>,
    pub named_args: Exprs<'m, D>,
    pub arg_names: List<'m, Str<'m>, D>,
    pub args: Exprs<'m, D>,
    pub result_type: Oid,
    pub typmod: i32,
    pub location: Location,
}

/// JSON_OBJECT, JSON_ARRAY, their aggregates, JSON, JSON_SCALAR and JSON_SERIALIZE.
#[derive(Clone, Tree, Walk)]
pub struct JsonConstructorExpr<'m, D: Design> {
    /// The form's keyword, in upper case.
    pub keyword: &'static str,
    pub args: Exprs<'m, D>,
    /// The underlying aggregate or window function, if there is one.
    pub call: Option<Expr<'m, D>>,
    /// The cast to the RETURNING type, of a `CaseTestExpr`.
    pub coercion: Option<Expr<'m, D>>,
    pub result_type: Oid,
    pub typmod: i32,
    pub collation: Cell<Oid>,
    pub absent_on_null: bool,
    pub unique_keys: bool,
    pub location: Location,
}

/// `IS JSON`.
#[derive(Clone, Tree, Walk)]
pub struct JsonIsPredicate<'m, D: Design> {
    pub arg: Expr<'m, D>,
    /// VALUE, OBJECT, ARRAY or SCALAR.
    pub item_kind: &'static str,
    pub unique_keys: bool,
    pub location: Location,
}

/// JSON_EXISTS, JSON_QUERY, JSON_VALUE, and the document of a JSON_TABLE.
#[derive(Clone, Tree, Walk)]
pub struct JsonExpr<'m, D: Design> {
    /// The form's keyword, in upper case.
    pub keyword: &'static str,
    pub document: Expr<'m, D>,
    pub path: Expr<'m, D>,
    pub passing_names: List<'m, Str<'m>, D>,
    pub passing_values: Exprs<'m, D>,
    /// The value ON EMPTY; `None` is an error.
    pub on_empty: Option<Expr<'m, D>>,
    /// The value ON ERROR; `None` is an error.
    pub on_error: Option<Expr<'m, D>>,
    pub result_type: Oid,
    pub typmod: i32,
    pub collation: Cell<Oid>,
    pub location: Location,
}
