//! The parsers that are timed. Each builds its tree and frees it.

use std::hint::black_box;

use pgloop_list::layouts::{Array, Slim};
use pgloop_list::{Design, Using};
use pgloop_memory::{Allocator, Context, Inline, Mcx};
use pgloop_nodes::raw::UtilityStmt;

/// A way to parse one statement.
pub struct Side {
    pub name: &'static str,
    /// It has only a part of the grammar, so it is compared on what it accepts, and removes nothing from the run.
    pub is_partial: bool,
    /// Parses a statement, and says whether it was accepted.
    pub parse: Box<dyn FnMut(&str) -> bool>,
    /// An untimed check that it must also pass.
    pub validate: fn(&str) -> bool,
}

/// The first is the one that the others are compared with.
pub fn all() -> Vec<Side> {
    let mut context = Context::new(Allocator::Aset);
    let pest = move |sql: &str| {
        context.scope(&(), |mcx: Mcx<'_, Using<Array>>, ()| black_box(pgloop_parser::peg::parse(mcx, sql)).is_ok())
    };
    vec![
        side("pgloop (slim, bump, inline)", pgloop::<Using<Slim, Inline>>(Allocator::Bump)),
        side("pgloop (array, aset)", pgloop::<Using<Array>>(Allocator::Aset)),
        side("the lexer alone", |sql| black_box(pgloop_parser::count_tokens(sql)) > 0),
        side("squonk", |sql| {
            black_box(squonk::parse_with(sql, squonk::ParseConfig::new(squonk::dialect::Postgres))).is_ok()
        }),
        Side {
            // Asking for its errors runs a pass of lints, which is not parsing.
            validate: |sql| squawk_syntax::SourceFile::parse(sql).ok().is_ok(),
            ..side("squawk-syntax", |sql| black_box(Some(squawk_syntax::SourceFile::parse(sql))).is_some())
        },
        side("sqlparser", |sql| {
            black_box(sqlparser::parser::Parser::parse_sql(&sqlparser::dialect::PostgreSqlDialect {}, sql)).is_ok()
        }),
        #[cfg(feature = "pg_query")]
        side("pg_query", |sql| black_box(pg_query::parse(sql, pg_query::ParserOptions::default())).is_ok()),
        Side { is_partial: true, ..side("select.pest", pest) },
    ]
}

fn side(name: &'static str, parse: impl FnMut(&str) -> bool + 'static) -> Side {
    Side { name, is_partial: false, parse: Box::new(parse), validate: |_| true }
}

/// A utility statement is only recognized, which would flatter pgloop, so it counts as refused.
fn pgloop<D: Design>(allocator: Allocator) -> impl FnMut(&str) -> bool {
    let mut context = Context::new(allocator);
    move |sql| {
        context.scope(&(), |mcx: Mcx<'_, D>, ()| {
            black_box(pgloop_parser::parse(mcx, sql))
                .is_ok_and(|all| all.iter().all(|raw| !raw.stmt.is::<UtilityStmt>()))
        })
    }
}
