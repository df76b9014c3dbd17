//! The backslash commands of pgbench scripts.

/// Parses one command, from its backslash to the end of its line.
#[derive(pest_derive::Parser)]
#[grammar = "../pgbench.pest"]
pub struct PgbenchParser;
