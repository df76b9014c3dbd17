//! Views, defaults and rules. The catalog keeps them as text, each with the search path that it was written under.

use pgloop_catalog::{CastContext, Catalog, Event, Function, Relation};
use pgloop_nodes::expr::Expr;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;
use pgloop_nodes::raw;

use crate::expr::Parameters;
use crate::scope::ScopeItem;
use crate::state::{Analyzer, Clause, Statement};

/// Analyzes the query of a view.
pub fn analyze_stored_query<'m, D: Design>(
    mcx: Mcx<'m, D>,
    catalog: &'m Catalog,
    path: &'m [Oid],
    statement: &'m raw::RawStmt<'m, D>,
) -> Result<&'m Query<'m, D>> {
    Analyzer::new(mcx, catalog, path, &Statement::default()).stored_statement(statement)
}

/// Analyzes a default, a generated column, a check, or the expression or predicate of an index.
///
/// The columns of `relation` are those of range table entry 1. The result is cast to the type and modifier in
/// `target` as in an assignment.
pub fn analyze_stored_expr<'m, D: Design>(
    mcx: Mcx<'m, D>,
    catalog: &'m Catalog,
    path: &'m [Oid],
    raw: raw::Expr<'m, D>,
    relation: Option<Oid>,
    target: Option<(Oid, i32)>,
) -> Result<Expr<'m, D>> {
    let shared = Statement::default();
    let analyzer = Analyzer::new(mcx, catalog, path, &shared);
    if let Some(relation) = relation {
        analyzer.scope.lappend(mcx, analyzer.add_unlisted_table(catalog.relation(relation), None)?);
    }
    let mut expr = analyzer.expr_in(raw, Clause::Stored)?;
    if let Some((oid, typmod)) = target {
        expr = analyzer.to_type(expr, oid, typmod, "DEFAULT")?;
    }
    analyzer.assign_collations(expr)?;
    Ok(expr)
}

/// Analyzes a statement of a function in SQL, for a call with arguments of `arg_types`.
///
/// The arguments become `Extern` parameters. The first output column is cast to `result` as in an assignment.
pub fn analyze_function_body<'m, D: Design>(
    mcx: Mcx<'m, D>,
    catalog: &'m Catalog,
    path: &'m [Oid],
    statement: &'m raw::RawStmt<'m, D>,
    function: &'m Function,
    arg_types: &[Oid],
    result: Option<Oid>,
) -> Result<&'m Query<'m, D>> {
    let shared =
        Statement { params: Parameters::declared(mcx, arg_types), function: Some(function), ..Statement::default() };
    let analyzer = Analyzer::new(mcx, catalog, path, &shared);
    let query = analyzer.stored_statement(statement)?;
    if let Some((entry, result)) = query.output().next().zip(result) {
        let Some(value) = analyzer.try_coerce(entry.expr.get(), result, -1, CastContext::Assignment)? else {
            bail!(
                INVALID_FUNCTION_DEFINITION,
                "return type mismatch in function declared to return {}",
                catalog.format_type(result)
            );
        };
        entry.expr.set(value);
    }
    Ok(query)
}

/// Analyzes an action of a rule on `relation`.
///
/// OLD and NEW are range table entries 1 and 2: of the SELECT in `INSERT ... SELECT`, and otherwise of the action.
pub fn analyze_rule_action<'m, D: Design>(
    mcx: Mcx<'m, D>,
    catalog: &'m Catalog,
    path: &'m [Oid],
    relation: Oid,
    statement: &'m raw::RawStmt<'m, D>,
) -> Result<&'m Query<'m, D>> {
    let shared = Statement::default();
    let analyzer = Analyzer::new(mcx, catalog, path, &shared);
    for item in analyzer.add_old_and_new(catalog.relation(relation))? {
        item.columns_visible.set(false);
    }
    analyzer.stored_statement(statement)
}

/// Analyzes the WHERE of a rule on `relation`. OLD and NEW are range table entries 1 and 2.
pub fn analyze_rule_condition<'m, D: Design>(
    mcx: Mcx<'m, D>,
    catalog: &'m Catalog,
    path: &'m [Oid],
    relation: Oid,
    event: Event,
    raw: raw::Expr<'m, D>,
) -> Result<Expr<'m, D>> {
    let shared = Statement::default();
    let analyzer = Analyzer::new(mcx, catalog, path, &shared);
    let [old, new] = analyzer.add_old_and_new(catalog.relation(relation))?;
    old.set_visible(event != Event::Insert);
    new.set_visible(event != Event::Delete);
    let condition = analyzer.to_boolean(analyzer.expr_in(raw, Clause::Where)?, "WHERE")?;
    analyzer.assign_collations(condition)?;
    Ok(condition)
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    fn stored_statement(&self, statement: &'m raw::RawStmt<'m, D>) -> Result<&'m Query<'m, D>> {
        statement.stmt.preparable().map_or_else(|| Ok(crate::utility(self.mcx)), |stmt| self.statement(stmt))
    }

    fn add_old_and_new(&self, table: &'m Relation) -> Result<[&'m ScopeItem<'m, D>; 2]> {
        let old = self.add_unlisted_table(table, Some(name!("old")))?;
        let new = self.add_unlisted_table(table, Some(name!("new")))?;
        self.scope.put(OwnedList::of(self.mcx, [old, new]));
        Ok([old, new])
    }
}
