//! Casts other than function calls, and COLLATE.

use super::Expr;
use crate::prelude::*;

/// How a cast or a call was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum CoercionForm {
    ExplicitCall,
    ExplicitCast,
    ImplicitCast,
    /// A special form of the standard, such as EXTRACT.
    SqlSyntax,
}

/// A cast between types with the same representation.
#[derive(Clone, Tree, Walk)]
pub struct RelabelType<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub result_type: Oid,
    pub typmod: i32,
    pub collation: Cell<Oid>,
    #[tree(no_equal)]
    pub form: CoercionForm,
    pub location: Location,
}

/// A cast through text.
#[derive(Clone, Tree, Walk)]
pub struct CoerceViaIo<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub result_type: Oid,
    pub collation: Cell<Oid>,
    #[tree(no_equal)]
    pub form: CoercionForm,
    pub location: Location,
}

/// A cast of each element of an array.
#[derive(Clone, Tree, Walk)]
pub struct ArrayCoerceExpr<'m, D: Design> {
    pub arg: Expr<'m, D>,
    /// The cast of one element, for which a `CaseTestExpr` stands.
    pub element_cast: Expr<'m, D>,
    pub result_type: Oid,
    pub typmod: i32,
    pub collation: Cell<Oid>,
    #[tree(no_equal)]
    pub form: CoercionForm,
    pub location: Location,
}

/// A cast from a table's row type to an ancestor's.
#[derive(Clone, Tree, Walk)]
pub struct ConvertRowtypeExpr<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub result_type: Oid,
    #[tree(no_equal)]
    pub form: CoercionForm,
    pub location: Location,
}

/// A check of a domain's constraints.
#[derive(Clone, Tree, Walk)]
pub struct CoerceToDomain<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub result_type: Oid,
    pub typmod: i32,
    pub collation: Cell<Oid>,
    #[tree(no_equal)]
    pub form: CoercionForm,
    pub location: Location,
}

#[derive(Clone, Tree, Walk)]
pub struct CollateExpr<'m, D: Design> {
    pub arg: Expr<'m, D>,
    pub collation: Oid,
    pub location: Location,
}
