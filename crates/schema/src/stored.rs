//! Resolves a view, a default or other SQL once, when it is created, to a flat tree and a list of what it needs.

use std::sync::Arc;

use pgloop_analyzer::{
    analyze_function_body, analyze_rule_action, analyze_rule_condition, analyze_stored_expr, analyze_stored_query,
};
use pgloop_base::abort;
use pgloop_catalog::{Argument, Catalog, Column, Event, Function, Reference, Resolved, SqlText, oids};
use pgloop_list::{Plain, Using};
use pgloop_memory::{Allocator, Context};
use pgloop_nodes::expr::{Const, Datum, Expr, ExprKind, FullType, ParamKind, SqlValueFunction, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{self, Alias, Query, RangeTblEntry, RtePermissionInfo, RteSource};
use pgloop_nodes::raw::{self, walk};
use pgloop_nodes::tree::{Flat, FlatWriter, Mutator, Walk, replace};

use crate::syntax::{Node, QualifiedName};
use crate::{Loader, print, unknown};

/// The layout of the loader's own trees, which are never timed.
pub(crate) type D = Using<Plain>;

/// Runs `work` in a context of its own.
pub(crate) fn in_context<E: ?Sized, R>(
    env: &E,
    work: impl for<'m> FnOnce(Mcx<'m, D>, &'m E) -> Result<R>,
) -> Result<R> {
    abort::catch(|| Context::new(Allocator::Aset).scope(env, work))
}

/// Where an expression stands.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// The table whose columns it may read.
    pub(crate) table: Option<Oid>,
    /// The type and modifier that it is cast to.
    pub(crate) target: Option<(Oid, i32)>,
}

impl Place {
    pub(crate) fn key(table: Oid) -> Self {
        Place { table: Some(table), target: None }
    }

    pub(crate) fn condition(table: Oid) -> Self {
        Place { table: Some(table), target: Some((oids::BOOL, -1)) }
    }

    pub(crate) fn value(type_oid: Oid, typmod: i32) -> Self {
        Place { table: None, target: Some((type_oid, typmod)) }
    }
}

/// A resolved expression.
pub(crate) struct Expression {
    pub(crate) sql: SqlText,
    pub(crate) ty: FullType,
    /// Set if it is only a column, perhaps with a collation.
    pub(crate) column: Option<i16>,
}

impl Loader {
    /// `text` with the current search path, not resolved.
    pub(crate) fn sql(&self, text: &str) -> SqlText {
        SqlText { text: text.trim().into(), search_path: self.catalog.search_path().to_vec().into(), resolved: None }
    }

    /// A query, and the columns of a relation that it defines.
    pub(crate) fn resolve_query(&self, text: &str) -> Result<(SqlText, Vec<Column>)> {
        in_context(&(&self.catalog, self.sql(&unknown::as_parameters(text))), |mcx, (catalog, sql)| {
            let query = analyze_stored_query(mcx, catalog, sql)?;
            let columns = query.output().map(|entry| {
                let ty = entry.expr.get().full_type();
                let is_unknown = ty.oid == oids::UNKNOWN;
                Column {
                    name: entry.name.get().map_or("?column?", Str::as_str).into(),
                    type_oid: if is_unknown { oids::TEXT } else { ty.oid },
                    typmod: ty.typmod,
                    collation: if is_unknown { oids::collation::DEFAULT } else { ty.collation },
                    local: true,
                    ..Column::default()
                }
            });
            let columns = columns.collect();
            let mut binder = Binder::new(mcx, catalog, sql, Parameters::of(text));
            let statements = pgloop_parser::parse(mcx, &sql.text)?;
            for statement in statements.iter().filter_map(|statement| statement.stmt.preparable()) {
                walk::Visitor::stmt(&mut binder.aliases, statement)?;
            }
            Ok((binder.store(query, Oid::INVALID)?, columns))
        })
    }

    pub(crate) fn resolve_expression(&self, text: &str, place: Place) -> Result<Expression> {
        in_context(&(&self.catalog, self.sql(&unknown::as_parameters(text))), |mcx, (catalog, sql)| {
            let expr = analyze_stored_expr(mcx, catalog, sql, place.table, place.target)?;
            let bare = if let ExprKind::CollateExpr(collated) = expr.kind() { collated.arg } else { expr };
            Ok(Expression {
                sql: Binder::new(mcx, catalog, sql, Parameters::of(text)).store(expr, expr.type_oid())?,
                ty: expr.full_type(),
                column: bare.get::<Var>().map(|var| var.attno).filter(|&number| number > 0),
            })
        })
    }

    /// An expression that is kept, with a warning, even if it needs something that is not known.
    pub(crate) fn expression(&mut self, node: &Node<'_>, place: Place, outcome: &'static str) -> SqlText {
        let resolved = self.resolve_expression(node.text(), place).map(|expression| expression.sql);
        resolved.unwrap_or_else(|cause| self.unresolved(node.text(), place.table, node.locate(cause), outcome))
    }

    /// Like [`Self::expression`], for a check or a predicate. One that names a missing column fails.
    pub(crate) fn condition(&mut self, node: &Node<'_>, table: Oid, outcome: &'static str) -> Result<SqlText> {
        match self.resolve_expression(node.text(), Place::condition(table)).map_err(|cause| node.locate(cause)) {
            Ok(expression) => Ok(expression.sql),
            Err(cause) if cause.sqlstate() == pgloop_base::SqlState::UNDEFINED_COLUMN => Err(cause),
            Err(cause) => Ok(self.unresolved(node.text(), Some(table), cause, outcome)),
        }
    }

    /// SQL that gives `cause` to a stage that needs it. It still goes with the columns of `table` that it names.
    pub(crate) fn unresolved(
        &mut self,
        text: &str,
        table: Option<Oid>,
        cause: Error,
        outcome: &'static str,
    ) -> SqlText {
        self.warn_of_unknown(cause.clone(), outcome);
        let relation = self.catalog.relation(table.unwrap_or_default());
        let columns = in_context(text, |mcx, text| {
            let mut names = ColumnNames(Vec::new());
            walk::Visitor::expr(&mut names, pgloop_parser::parse_expr(mcx, text)?)?;
            Ok(Vec::from_iter(names.0.iter().filter_map(|name| relation.find_column(name.name()))))
        });
        let references = columns.into_iter().flatten().map(|column| Reference::OwnColumn(column.number)).collect();
        resolved(&self.catalog, &self.sql(text), Err(cause.at(Location::NONE)), Oid::INVALID, references)
    }

    pub(crate) fn resolve_rule_action(&self, text: &str, table: Oid) -> Result<SqlText> {
        in_context(&(&self.catalog, self.sql(&unknown::as_parameters(text))), |mcx, (catalog, sql)| {
            let action = analyze_rule_action(mcx, catalog, sql, table)?;
            Binder::new(mcx, catalog, sql, Parameters::of(text)).store(action, Oid::INVALID)
        })
    }

    /// A condition on OLD and NEW.
    pub(crate) fn resolve_row_condition(&self, text: &str, table: Oid, event: Event) -> Result<SqlText> {
        in_context(&(&self.catalog, self.sql(&unknown::as_parameters(text))), |mcx, (catalog, sql)| {
            let condition = analyze_rule_condition(mcx, catalog, sql, table, event)?;
            Binder::new(mcx, catalog, sql, Parameters::of(text)).store(condition, oids::BOOL)
        })
    }

    /// A body that is not a string. Only one of a single statement has a tree, as no other is inlined.
    pub(crate) fn resolve_body(&self, statements: &[String], function: &Function) -> Result<SqlText> {
        let mut parts = Vec::new();
        for statement in statements {
            parts.push(in_context(
                &(&self.catalog, self.sql(statement), function),
                |mcx, (catalog, sql, function)| {
                    let query = analyze_function_body(mcx, catalog, sql, function, &function.arg_types, None)?;
                    Binder::new(mcx, catalog, sql, Parameters::Arguments).store(query, Oid::INVALID)
                },
            )?);
        }
        Ok(<[SqlText; 1]>::try_from(parts).map_or_else(
            |parts| {
                let references = parts.iter().flat_map(SqlText::references).copied().collect();
                let tree = Err(Error::unsupported("a stored query of several statements"));
                resolved(&self.catalog, &self.sql(&statements.join(";")), tree, Oid::INVALID, references)
            },
            |[only]| only,
        ))
    }

    /// A domain's check, as the body of a function whose argument is `value`.
    pub(crate) fn resolve_domain_check(&self, text: &str, base_type: Oid) -> Result<SqlText> {
        let value = Argument { name: "value".into(), type_oid: base_type, ..Argument::default() };
        let function =
            Function { arg_types: vec![base_type].into(), arguments: vec![value].into(), ..Function::default() };
        Ok(SqlText { text: text.into(), ..self.resolve_body(&[format!("SELECT ({text})")], &function)? })
    }

    /// An expression over `source`, for a table whose columns have the same names.
    pub(crate) fn renumbered(&self, sql: &SqlText, source: Oid, table: Oid) -> Result<SqlText> {
        let old: Vec<_> = sql.own_columns().collect();
        let new = self.matching_columns(source, &old, table)?;
        let Some(stored) = sql.resolved.as_ref().filter(|_| old != new) else { return Ok(sql.clone()) };
        let renumber = |number| old.binary_search(&number).map_or(number, |at| new[at]);
        if stored.tree.is_err() {
            let references = new.iter().map(|&number| Reference::OwnColumn(number)).collect();
            return Ok(resolved(&self.catalog, sql, stored.tree.clone(), Oid::INVALID, references));
        }
        in_context(&(&self.catalog, sql), |mcx, (catalog, sql)| {
            let expr = replace(mcx, &analyze_stored_expr(mcx, catalog, sql, None, None)?, |expr| {
                expr.get::<Var>().map(|var| Expr::new(mcx, Var::new(var.rel, renumber(var.attno), var.ty)))
            });
            let current = SqlText { search_path: catalog.search_path().to_vec().into(), ..(*sql).clone() };
            Binder::new(mcx, catalog, &current, Parameters::None).store(expr, stored.type_oid)
        })
    }

    /// Resolves an expression anew after a column's type changed. As in a server, it is printed and read back.
    pub(crate) fn retyped(&self, sql: &SqlText, place: Place) -> Result<Expression> {
        let text = in_context(&(&self.catalog, sql), |mcx, (catalog, sql)| {
            let expr = analyze_stored_expr(mcx, catalog, sql, None, None)?.strip_implicit_casts();
            Ok(print::expression(catalog, catalog.relation(place.table.unwrap_or_default()), expr))
        })?;
        self.resolve_expression(text.as_deref().unwrap_or(&sql.text), place)
    }

    /// Whether two expressions of one table are the same, however they were spelled.
    pub(crate) fn is_same_expression(&self, one: &Option<SqlText>, other: &Option<SqlText>) -> bool {
        let (Some(one), Some(other)) = (one, other) else { return one.is_none() && other.is_none() };
        let are_equal = in_context(&(&self.catalog, [one, other]), |mcx, (catalog, both)| {
            let [one, other] = both.map(|sql| analyze_stored_expr(mcx, catalog, sql, None, None));
            Ok(one?.equal(&other?))
        });
        are_equal.unwrap_or_else(|_| one.text == other.text)
    }
}

fn resolved(
    catalog: &Catalog,
    sql: &SqlText,
    tree: Result<pgloop_catalog::FlatTree>,
    type_oid: Oid,
    mut references: Vec<Reference>,
) -> SqlText {
    references.sort_unstable();
    references.dedup();
    let resolved = Resolved { tree, type_oid, references, label_renames: catalog.label_renames().len() };
    SqlText { resolved: Some(Arc::new(resolved)), ..sql.clone() }
}

/// The last names of the column references in a raw expression.
struct ColumnNames<'m>(Vec<Str<'m>>);

impl<'m> walk::Visitor<'m, D> for ColumnNames<'m> {
    fn expr(&mut self, node: raw::Expr<'m, D>) -> Result<()> {
        self.0.extend(node.get::<raw::ColumnRef<D>>().and_then(|column| column.fields.last()?.name()));
        walk::expr(self, node)
    }
}

/// The tables' aliases that name columns. An analyzed tree cannot tell one that repeats a column's own name.
#[derive(Default)]
struct ColumnAliases<'m>(Vec<&'m raw::Alias<'m, D>>);

impl<'m> walk::Visitor<'m, D> for ColumnAliases<'m> {
    fn table_ref(&mut self, node: raw::FromItem<'m, D>) -> Result<()> {
        if let raw::FromItemKind::Relation(table) = node.kind() {
            self.0.extend(table.alias.filter(|alias| !alias.colnames.is_empty()));
        }
        walk::table_ref(self, node)
    }
}

/// What `$n` means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Parameters {
    None,
    Arguments,
    UnknownLiterals,
}

impl Parameters {
    fn of(text: &str) -> Self {
        if text.contains(unknown::LITERAL) { Parameters::UnknownLiterals } else { Parameters::None }
    }
}

/// Copies a tree without the names that can change, and notes what it needs. The analyzer puts the names back.
struct Binder<'c, 'm> {
    mcx: Mcx<'m, D>,
    catalog: &'c Catalog,
    sql: &'c SqlText,
    parameters: Parameters,
    aliases: ColumnAliases<'m>,
    /// How many queries it is inside.
    depth: u32,
    references: Vec<Reference>,
    failure: Option<Error>,
}

impl<'c, 'm> Binder<'c, 'm> {
    fn new(mcx: Mcx<'m, D>, catalog: &'c Catalog, sql: &'c SqlText, parameters: Parameters) -> Self {
        let (aliases, depth, references, failure) = Default::default();
        Binder { mcx, catalog, sql, parameters, aliases, depth, references, failure }
    }

    fn store<T: Walk<'m, D> + Flat<'m, D>>(mut self, tree: T, type_oid: Oid) -> Result<SqlText> {
        let mut writer = FlatWriter::default();
        tree.mutate(self.mcx, &mut self).flatten(&mut writer);
        self.failure.map_or(Ok(()), Err)?;
        Ok(resolved(self.catalog, self.sql, Ok(writer.finish()), type_oid, self.references))
    }

    fn note(&mut self, reference: fn(Oid) -> Reference, oid: Oid) {
        self.references.extend((oid >= Catalog::FIRST_USER_OID).then(|| reference(oid)));
    }

    fn note_column(&mut self, relation: Oid, number: i16) {
        let is_users = relation >= Catalog::FIRST_USER_OID && number > 0;
        self.references.extend(is_users.then_some(Reference::Column(relation, number)));
    }

    fn note_uses(&mut self, expr: Expr<'m, D>) {
        match expr.kind() {
            // A column is needed, and its type only through it.
            ExprKind::Var(var) => {
                let is_own = var.levels_up == self.depth && var.attno > 0;
                return self.references.extend(is_own.then_some(Reference::OwnColumn(var.attno)));
            }
            ExprKind::FuncExpr(call) => self.note(Reference::Function, call.function),
            ExprKind::Aggref(call) => self.note(Reference::Function, call.function),
            ExprKind::WindowFunc(call) => self.note(Reference::Function, call.function),
            ExprKind::OpExpr(call) => self.note(Reference::Operator, call.operator),
            ExprKind::DistinctExpr(test) => self.note(Reference::Operator, test.equality.operator),
            ExprKind::NullIfExpr(test) => self.note(Reference::Operator, test.equality.operator),
            ExprKind::ScalarArrayOpExpr(call) => self.note(Reference::Operator, call.operator),
            ExprKind::RowCompareExpr(test) => test.operators.iter().for_each(|oid| self.note(Reference::Operator, oid)),
            ExprKind::CollateExpr(collated) => self.note(Reference::Collation, collated.collation),
            ExprKind::FieldSelect(select) => self.note_field(select.arg.type_oid(), select.field),
            ExprKind::FieldStore(store) => {
                store.fields.iter().for_each(|field| self.note_field(store.result_type, field))
            }
            _ => {}
        }
        self.note(Reference::Type, expr.type_oid());
    }

    fn note_field(&mut self, row_type: Oid, number: i16) {
        self.note_column(self.catalog.composite_relation(row_type).map_or(Oid::INVALID, |row| row.oid), number);
    }

    fn bind_entry(&mut self, entry: &RangeTblEntry<'m, D>) {
        match entry.source.get() {
            RteSource::Relation { oid, .. } => {
                self.note(Reference::Relation, oid);
                let names = entry.names.get();
                let mut pairs = Vec::from_iter(names.columns.iter().zip(self.catalog.relation(oid).columns.iter()));
                let live = Vec::from_iter((0..pairs.len()).filter(|&at| !pairs[at].1.dropped));
                let written = self.aliases.0.iter().filter(|alias| {
                    alias.aliasname == names.name
                        && alias.colnames.iter().zip(&live).all(|(name, &at)| name == pairs[at].0)
                });
                let kept =
                    written.filter_map(|alias| live.get(alias.colnames.len() - 1)).max().map_or(0, |last| last + 1);
                while pairs.len() > kept
                    && pairs.pop_if(|(name, column)| column.dropped || column.name == name.name()).is_some()
                {
                }
                let columns = query::ColumnNames::collect(self.mcx, pairs.into_iter().map(|(alias, _)| alias));
                entry.names.set(self.mcx.node(Alias { name: names.name, columns }));
            }
            RteSource::Function { functions, .. } => {
                functions.iter().flat_map(|call| call.columns.types).for_each(|oid| self.note(Reference::Type, oid));
            }
            _ => {}
        }
    }

    /// The columns that are read from a function that returns a table's rows.
    fn note_function_columns(&mut self, query: &Query<'m, D>) {
        let row_type = |entry: &RangeTblEntry<'m, D>| match entry.source.get() {
            RteSource::Function { functions, .. } => functions.single().map(|function| function.call.type_oid()),
            _ => None,
        };
        if query.range_table.iter().any(|entry| row_type(entry).is_some()) {
            let mut read: Vec<&Var<'m>> = Vec::new();
            // A join lists every column of its inputs, read or not.
            let clauses = Query { range_table: ListVar::new(), ..query.clone() };
            pgloop_nodes::tree::visit_deep(&clauses, |expr, depth| {
                read.extend(expr.get::<Var>().filter(|var| var.levels_up == depth));
                pgloop_nodes::tree::Step::Descend
            });
            for var in read {
                self.note_field(row_type(query.rte(var.rel)).unwrap_or_default(), var.attno);
            }
        }
    }

    /// A `regclass` constant as the OID of the relation that it names.
    fn bind_constant(&mut self, constant: &Const<'m>) -> Option<Expr<'m, D>> {
        let (Datum::Text(text), oids::REGCLASS) = (constant.value, constant.type_oid) else { return None };
        let name = QualifiedName::parse(&text)?;
        let path = crate::resolve::path_for(self.catalog, name.schema.as_deref(), &self.sql.search_path);
        let oid = self.catalog.find_relation(path, (&*name.name).into())?.oid;
        self.note(Reference::Relation, oid);
        Some(Expr::new(self.mcx, Const { value: Datum::Int(oid.0.into()), ..constant.clone() }))
    }
}

impl<'m> Mutator<'m, D> for Binder<'_, 'm> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        self.note_uses(expr);
        match expr.kind() {
            ExprKind::Const(constant) => self.bind_constant(constant).unwrap_or(expr),
            ExprKind::Param(param) if param.kind == ParamKind::Extern && self.parameters != Parameters::Arguments => {
                if self.parameters == Parameters::None {
                    self.failure = Some(error!(UNDEFINED_PARAMETER, "there is no parameter ${}", param.id));
                }
                let (keyword, type_oid) = (unknown::KEYWORD, param.type_oid);
                Expr::new(self.mcx, SqlValueFunction { keyword, type_oid, typmod: -1, location: Location::NONE })
            }
            _ => expr.mutate_children(self.mcx, self),
        }
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> &'m Query<'m, D> {
        query.range_table.iter().for_each(|entry| self.bind_entry(entry));
        self.note_function_columns(query);
        for used in &query.permissions {
            for member in [&used.selected, &used.inserted, &used.updated].into_iter().flat_map(|set| set.get().iter()) {
                self.note_column(used.relation, member as i16 - RtePermissionInfo::COLUMN_OFFSET);
            }
        }
        self.depth += 1;
        let copy = guard(|| self.mcx.node(Query::mutate(query, self.mcx, self)));
        self.depth -= 1;
        copy
    }
}
