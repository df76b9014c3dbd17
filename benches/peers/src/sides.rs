//! What is timed. Each side builds its trees and frees them.

use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use pgloop_catalog::Catalog;
use pgloop_driver::{Examined, FrontEnd, Lap, Setup, Stage};
use pgloop_list::Using;
use pgloop_list_array::Array;
use pgloop_memory::{Allocator, Context, Mcx};
use pgloop_postgres::Cluster;
use pgloop_workload::QueryMode;

/// The copies that the `pgloop` command would time.
fn like_a_server() -> FrontEnd {
    pgloop_list_array::front_end().expect("it is compiled unless another is named")
}

fn best() -> FrontEnd {
    pgloop_copy_slim_inline::front_end().expect("it is always compiled")
}

/// The time of this many passes over a statement, after as many untimed ones; `None` if it is refused.
pub type Timer = Box<dyn FnMut(&str, u32) -> Option<Lap>>;

/// A way to take one statement through the stages up to `stage`.
pub struct Side {
    pub name: String,
    pub stage: Stage,
    /// It has only a part of the grammar, so it is compared on what it accepts, and removes nothing from the run.
    pub is_partial: bool,
    pub time: Timer,
    /// An untimed check that a statement must also pass.
    pub accepts: Box<dyn FnMut(&str) -> bool>,
}

/// For each stage, pgloop with a server's design comes first, and with its best design second.
pub fn all(catalog: &Arc<Catalog>, cluster: Option<&Cluster>) -> Result<Vec<Side>> {
    let backend = cluster.map(Cluster::connect).transpose()?.map(|backend| Rc::new(RefCell::new(backend)));
    let mut sides = Vec::new();
    for &stage in Stage::ALL {
        sides.push(pgloop("pgloop: array, aset", like_a_server(), Allocator::Aset, catalog, stage));
        sides.push(pgloop("pgloop: slim, bump, inline", best(), Allocator::Bump, catalog, stage));
        if let Some(backend) = backend.clone() {
            let name = backend.borrow().cluster().installation().build.version.to_string();
            let time = move |sql: &str, passes| backend.borrow_mut().time_warm(sql, stage, passes).ok();
            sides.push(Side { stage, ..side(&name, Box::new(time)) });
        }
    }
    sides.extend(parsers());
    Ok(sides)
}

fn pgloop(name: &str, front_end: FrontEnd, allocator: Allocator, catalog: &Arc<Catalog>, stage: Stage) -> Side {
    let setup = Setup { stage, allocator, ..Setup::default() };
    let open = || front_end.open(Arc::clone(catalog), setup, QueryMode::Simple, None);
    let (mut timed, mut examiner) = (open(), open());
    Side {
        stage,
        // A utility statement is only recognized, which would flatter pgloop.
        accepts: Box::new(move |sql| !matches!(examiner.examine(sql, None), Ok(Examined::Skipped(_)))),
        ..in_process(name, move |sql| timed.run(sql).is_ok())
    }
}

fn parsers() -> Vec<Side> {
    let mut context = Context::new(Allocator::Aset);
    let pest = move |sql: &str| {
        context.scope(&(), |mcx: Mcx<'_, Using<Array>>, ()| black_box(pgloop_peg::parse(mcx, sql)).is_ok())
    };
    let qusql_options = qusql_parse::ParseOptions::new()
        .dialect(qusql_parse::SQLDialect::PostgreSQL)
        .arguments(qusql_parse::SQLArguments::Dollar);
    vec![
        in_process("our lexer alone", |sql| black_box(pgloop_parser::count_tokens(sql)) > 0),
        in_process("its logos rules alone", |sql| black_box(pgloop_parser::count_tokens_by_rules(sql)) > 0),
        #[cfg(feature = "pg_query")]
        side(
            "libpg_query, no output",
            Box::new(|sql, passes| {
                let sql = std::ffi::CString::new(sql).ok()?;
                time_warm(passes, || crate::libpg_query::raw_parse(&sql))
            }),
        ),
        Side {
            is_partial: true,
            ..in_process("qusql-parse", move |sql| {
                let mut issues = qusql_parse::Issues::new(sql);
                black_box(qusql_parse::parse_statements(sql, &mut issues, &qusql_options));
                issues.is_ok()
            })
        },
        Side {
            is_partial: true,
            ..in_process("sqlglot-rust", |sql| {
                black_box(sqlglot_rust::parser::parse_statements(sql, sqlglot_rust::Dialect::Postgres)).is_ok()
            })
        },
        in_process("squonk", |sql| {
            black_box(squonk::parse_with(sql, squonk::ParseConfig::new(squonk::dialect::Postgres))).is_ok()
        }),
        Side {
            // Asking for its errors runs a pass of lints, which is not parsing.
            accepts: Box::new(|sql| squawk_syntax::SourceFile::parse(sql).ok().is_ok()),
            ..in_process("squawk-syntax", |sql| black_box(Some(squawk_syntax::SourceFile::parse(sql))).is_some())
        },
        in_process("sqlparser", |sql| {
            black_box(sqlparser::parser::Parser::parse_sql(&sqlparser::dialect::PostgreSqlDialect {}, sql)).is_ok()
        }),
        #[cfg(feature = "pg_query")]
        in_process("pg_query", |sql| black_box(pg_query::parse(sql, pg_query::ParserOptions::default())).is_ok()),
        Side { is_partial: true, ..in_process("select.pest", pest) },
    ]
}

fn side(name: &str, time: Timer) -> Side {
    Side { name: name.to_owned(), stage: Stage::Parse, is_partial: false, time, accepts: Box::new(|_| true) }
}

/// `pass` says whether it accepted the statement.
fn in_process(name: &str, mut pass: impl FnMut(&str) -> bool + 'static) -> Side {
    side(name, Box::new(move |sql, passes| time_warm(passes, || pass(black_box(sql)))))
}

fn time_warm(passes: u32, mut pass: impl FnMut() -> bool) -> Option<Lap> {
    let mut batch = || Lap::of(|| (0..passes).all(|_| pass()).then_some(()).ok_or(())).ok();
    batch().and_then(|_| batch())
}
