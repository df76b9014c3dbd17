//! The statements of a schema file: `ddl.pest`.

/// Parses one statement with [`Rule::statement`].
#[derive(pest_derive::Parser)]
#[grammar = "../ddl.pest"]
pub struct DdlParser;
