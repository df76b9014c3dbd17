//! The common part of `SELECT`: a peer of the main parser, and a check on it.

/// Start at [`Rule::statement`].
#[derive(pest_derive::Parser)]
#[grammar = "../select.pest"]
pub(crate) struct SelectParser;
