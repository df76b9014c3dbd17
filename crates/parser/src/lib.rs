//! Turns SQL text into PostgreSQL's raw tree. Start at [`parse`].
#![forbid(unsafe_code)]

#[allow(dead_code)]
mod lexer;
pub mod split;

pub use lexer::count_tokens;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{Expr, RawStmt, TypeName};

/// Parses statements that semicolons separate. Locations are offsets in `text`.
pub fn parse<'m, D: Design>(_mcx: Mcx<'m, D>, _text: &str) -> Result<List<'m, &'m RawStmt<'m, D>, D>> {
    Err(Error::unsupported("parsing yet"))
}

/// Parses one expression, such as a column's default.
pub fn parse_expr<'m, D: Design>(_mcx: Mcx<'m, D>, _text: &str) -> Result<Expr<'m, D>> {
    Err(Error::unsupported("parsing yet"))
}

/// Parses one type name.
pub fn parse_type_name<'m, D: Design>(_mcx: Mcx<'m, D>, _text: &str) -> Result<&'m TypeName<'m, D>> {
    Err(Error::unsupported("parsing yet"))
}
