//! Turns SQL text into PostgreSQL 18's raw tree. Start at [`parse`]; [`split`] cuts a file into statements first.
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - The parser never sees the catalog. The tree lives in the caller's context, and does not borrow the text.
//! - There is one pass, with no token vector and no backtracking. Only making an error touches the global heap.
//! - An error has a server's SQLSTATE, message and position: the first token that no valid statement could have there.
//! - No tree is deeper than [`MAX_DEPTH`](pgloop_base::limits::MAX_DEPTH), chains that lean left included.
#![forbid(unsafe_code)]

mod atomic;
mod grammar;
mod lexer;
pub mod split;

use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{Expr, RawStmt, TypeName};

use grammar::Parser;
pub use lexer::{Class, Lexer, Token, count_tokens, count_tokens_by_rules, first_token_len};

/// Parses statements that semicolons separate. Locations are offsets in `text`.
///
/// A statement that is neither a query, a change nor transaction control is only recognized: see
/// [`UtilityStmt`](pgloop_nodes::raw::UtilityStmt).
#[doc(alias = "raw_parser")]
pub fn parse<'m, D: Design>(mcx: Mcx<'m, D>, text: &str) -> Result<List<'m, &'m RawStmt<'m, D>, D>> {
    Parser::parse_all(
        mcx,
        text,
        #[inline(always)]
        |parser| parser.statements(),
    )
}

/// Parses one expression, such as a column's default.
pub fn parse_expr<'m, D: Design>(mcx: Mcx<'m, D>, text: &str) -> Result<Expr<'m, D>> {
    Parser::parse_all(mcx, text, Parser::a_expr)
}

/// Parses one type name.
pub fn parse_type_name<'m, D: Design>(mcx: Mcx<'m, D>, text: &str) -> Result<&'m TypeName<'m, D>> {
    Parser::parse_all(mcx, text, Parser::type_name)
}
