//! Turns a raw statement into a typed [`Query`]. Start at [`analyze`].
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! | Module | Job |
//! | --- | --- |
//! | `state` | what is known while one query level is analyzed |
//! | `scope` | which tables and columns a name can mean |
//! | `from` | the items of FROM |
//! | `select` | the other clauses of a query, set operations and WITH |
//! | `modify` | INSERT, UPDATE, DELETE and MERGE |
//! | `stored` | views, defaults, rules and function bodies |
//! | `restore` | their trees, from the form in which the catalog keeps them |
//! | `expr` | each form of expression |
//! | `resolve` | which type, operator or function is meant |
//! | `coerce` | casts |
//! | `literal` | the checking of literals |
//! | `collate` | collations |
//!
//! # Invariants
//! - Every column is a resolved `Var`, and every implicit cast is a node.
//! - The catalog and the raw tree are only read; new nodes live in the caller's context.
//! - Views stay unexpanded and defaults unfilled: that is the rewriter's job.
//! - Of several faults in a statement, the one reported is the one that a server reports.
#![forbid(unsafe_code)]

mod coerce;
mod collate;
mod expr;
mod from;
mod literal;
mod modify;
mod resolve;
mod restore;
mod scope;
mod select;
mod state;
mod stored;

use pgloop_catalog::{Catalog, Operator, oids};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, Query};
use pgloop_nodes::raw::{self, PreparableStmtKind};

use crate::state::{Analyzer, Statement};
pub use crate::stored::{
    analyze_function_body, analyze_rule_action, analyze_rule_condition, analyze_stored_expr, analyze_stored_query,
};

/// An analyzed statement.
#[derive(Clone, Copy)]
pub struct Analyzed<'m, D: Design> {
    pub query: &'m Query<'m, D>,
    /// The types of `$1`, `$2` and so on.
    pub params: &'m [Oid],
}

/// A search path that a session set for itself.
#[derive(Debug)]
pub struct SearchPath {
    namespaces: Vec<Oid>,
    /// Whether it finds the same operators as the catalog's path, so that what is remembered of that one holds.
    has_usual_operators: bool,
}

impl SearchPath {
    pub fn new(catalog: &Catalog, schemas: &[String]) -> Self {
        let namespaces = catalog.path_of(schemas);
        let has_operators = |&&namespace: &&Oid| {
            namespace == oids::namespace::PG_CATALOG
                || catalog.user_objects::<Operator>().any(|(_, operator)| operator.namespace == namespace)
        };
        let has_usual_operators =
            namespaces.iter().filter(has_operators).eq(catalog.search_path().iter().filter(has_operators));
        SearchPath { namespaces, has_usual_operators }
    }

    pub fn namespaces(&self) -> &[Oid] {
        &self.namespaces
    }
}

/// Analyzes a statement under the catalog's search path, and infers the types of its parameters.
///
/// Transaction control gives a query with [`Command::Utility`]. So does `SELECT INTO`, once its query is checked.
#[doc(alias("parse_analyze_varparams", "parse_analyze_fixedparams"))]
pub fn analyze<'m, D: Design>(
    mcx: Mcx<'m, D>,
    catalog: &'m Catalog,
    statement: &'m raw::RawStmt<'m, D>,
) -> Result<Analyzed<'m, D>> {
    analyze_under(mcx, catalog, None, statement)
}

/// The same under a session's own search path, if it has one.
pub fn analyze_under<'m, D: Design>(
    mcx: Mcx<'m, D>,
    catalog: &'m Catalog,
    path: Option<&'m SearchPath>,
    statement: &'m raw::RawStmt<'m, D>,
) -> Result<Analyzed<'m, D>> {
    let Some(stmt) = statement.stmt.preparable() else { return Ok(Analyzed { query: utility(mcx), params: &[] }) };
    let new_table = stmt.get::<raw::SelectStmt<D>>().and_then(|select| select::first_arm(select).into_clause);
    let has_usual_operators = path.is_some_and(|path| path.has_usual_operators);
    let shared =
        Statement { new_table: new_table.map(|into| into.rel.location), has_usual_operators, ..Statement::default() };
    let analyzer = Analyzer::new(mcx, catalog, path.map_or(catalog.search_path(), SearchPath::namespaces), &shared);
    let query = analyzer.statement(stmt)?;
    let params = analyzer.finish_parameters(query)?;
    Ok(Analyzed { query: if new_table.is_some() { utility(mcx) } else { query }, params })
}

fn utility<D: Design>(mcx: Mcx<'_, D>) -> &Query<'_, D> {
    mcx.node(Query { command: Cell::new(Command::Utility), can_set_tag: Cell::new(true), ..Query::default() })
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// Fills this level's query from `stmt`.
    #[doc(alias = "transformStmt")]
    fn statement(&self, stmt: raw::PreparableStmt<'m, D>) -> Result<&'m Query<'m, D>> {
        guard(|| match stmt.kind() {
            PreparableStmtKind::Select(stmt) => self.select(stmt),
            PreparableStmtKind::Insert(stmt) => self.insert(stmt),
            PreparableStmtKind::Update(stmt) => self.update(stmt),
            PreparableStmtKind::Delete(stmt) => self.delete(stmt),
            PreparableStmtKind::Merge(stmt) => self.merge(stmt),
        })?;
        Ok(self.query)
    }
}
