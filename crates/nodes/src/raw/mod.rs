//! The raw tree: a statement as it was written, with no name looked up. Start at [`RawStmt`].
//!
//! Nodes and fields have PostgreSQL's names. Where one of its nodes has several uses with different fields, each use
//! is a type here: `A_Expr` is [`AExpr`], [`PrefixExpr`], [`InExpr`] or [`BetweenExpr`], and `ResTarget` is
//! [`ResTarget`], [`ColumnTarget`] or [`SetClause`]. [`write_json`] gives PostgreSQL's own shape.
//!
//! A `location` field is the node's own token, such as its operator. [`Expr::location`] is where it starts.

mod expr;
mod from;
mod json;
mod location;
mod modify;
mod select;
mod sql_json;
mod stmt;
pub mod walk;
mod xml;

pub use expr::*;
pub use from::*;
pub use json::write_json;
pub use modify::*;
pub use select::*;
pub use sql_json::*;
pub use stmt::*;
pub use xml::*;
