//! Keeps stored SQL true when what it names changes.
//!
//! A server stores trees, which hold OIDs and column numbers. Here the text is edited: a renamed table gets its old
//! name as an alias, and a renamed column its old name in the alias's list, so the rest of a query can stay as it is.

use std::ops::Range;

use pgloop_base::{Oid, Result};
use pgloop_catalog::{Catalog, Relation, SqlText, quote_identifier};

use crate::Loader;
use crate::dependency::{Id, Use, visit_row_expressions};
use crate::object::place_of;
use crate::resolve::path_for;
use crate::scan::{Edit, Role, Scan, TableReference};

/// A place where stored SQL names an object.
pub(crate) enum Mention {
    Table(TableReference),
    /// The tokens of the name of a type, a function or a collation.
    Name(Range<usize>),
    /// A string that is read as a relation's name.
    Literal(usize),
}

/// Where `sql`, whose tokens are `scan`, names `id`. A call counts if it could mean the function.
pub(crate) fn mentions(catalog: &Catalog, scan: &Scan<'_>, sql: &SqlText, id: Id) -> Vec<Mention> {
    let Some((_, name)) = place_of(catalog, id) else { return Vec::new() };
    let path = |schema| path_for(catalog, schema, &sql.search_path);
    if let Id::Relation(oid) = id {
        let literals = (0..scan.len()).filter(|&at| {
            scan.relation_literal(at).is_some_and(|mut parts| {
                let path = parts
                    .pop()
                    .filter(|last| *name == &**last)
                    .map(|_| path_for(catalog, parts.last().map(String::as_str), &sql.search_path));
                path.and_then(|path| catalog.find_relation(path, name.as_name())).is_some_and(|found| found.oid == oid)
            })
        });
        let tables = references_to(catalog, scan, sql, oid).into_iter().map(Mention::Table);
        return tables.chain(literals.map(Mention::Literal)).collect();
    }
    let means_it = |&at: &usize| {
        let (path, key) = (path(scan.qualifier(at)), name.as_name());
        match id {
            Id::Type(oid) => scan.is_type(at) && catalog.find_type(path, key).is_some_and(|found| found.oid == oid),
            Id::Function(oid) => {
                scan.is(at + 1, "(")
                    && !scan.follows(at, &["as", "::"])
                    && catalog.functions_named(path, key).any(|found| found.oid == oid)
            }
            Id::Collation(oid) => {
                scan.follows(scan.name_start(at), &["collate"])
                    && catalog.find_collation(path, key).is_some_and(|found| found.oid == oid)
            }
            _ => false,
        }
    };
    scan.occurrences(name).filter(means_it).map(|at| Mention::Name(scan.name_start(at)..at + 1)).collect()
}

fn references_to(catalog: &Catalog, scan: &Scan<'_>, sql: &SqlText, table: Oid) -> Vec<TableReference> {
    let name = &catalog.relation(table).name;
    let is_hidden = scan.defines_cte(name);
    let mut references = scan.table_references();
    references.retain(|reference| {
        let last = reference.name.end - 1;
        let schema = scan.qualifier(last);
        let found = || catalog.find_relation(path_for(catalog, schema, &sql.search_path), name.as_name());
        scan.name(last) == Some(name)
            && (schema.is_some() || !is_hidden)
            && found().is_some_and(|found| found.oid == table)
    });
    references
}

/// Whether an expression over one table names this column.
pub(crate) fn uses_column(expression: &SqlText, name: &str) -> bool {
    Scan::new(&expression.text).columns().any(|column| column == name)
}

fn quoted(name: &str) -> String {
    quote_identifier(name).to_string()
}

fn literal(value: &str) -> String {
    format!("'{}'", value.replace('\'', "''"))
}

fn edited(scan: &Scan<'_>, edits: Vec<Edit>) -> Option<String> {
    (!edits.is_empty()).then(|| scan.edited(edits))
}

/// The name that the rest of a query knows a table by, as it is written.
fn visible_name<'t>(scan: &Scan<'t>, reference: &TableReference) -> &'t str {
    let at = reference.alias.unwrap_or(reference.name.end - 1);
    scan.source(at..at + 1)
}

/// Gives a reference an alias with these columns, in place of any that it has.
fn set_alias(scan: &Scan<'_>, reference: &TableReference, columns: &[String], edits: &mut Vec<Edit>) {
    let columns: Vec<_> = columns.iter().map(|name| quoted(name)).collect();
    let list = if columns.is_empty() { String::new() } else { format!(" ({})", columns.join(", ")) };
    let last = reference.name.end - 1;
    match reference.alias {
        Some(alias) => {
            edits.push((scan.bytes(alias..reference.end), format!("{}{list}", visible_name(scan, reference))))
        }
        None => {
            edits.push((
                scan.bytes(reference.end..reference.end),
                format!(" AS {}{list}", visible_name(scan, reference)),
            ));
            // `schema.table.column` does not reach a table that has an alias.
            let qualified = scan.occurrences(scan.name(last).unwrap_or_default());
            let qualified = qualified.filter(|&at| scan.qualifier(at).is_some() && scan.is(at + 1, "."));
            edits.extend(qualified.map(|at| (scan.bytes(at - 2..at), String::new())));
        }
    }
}

/// The names that a query knows a table's columns by.
fn visible_columns(scan: &Scan<'_>, reference: &TableReference, table: &Relation) -> Vec<String> {
    let mut aliases = reference.columns.iter().filter_map(|&at| scan.name(at));
    table.live_columns().map(|column| aliases.next().unwrap_or(&column.name).to_owned()).collect()
}

impl Loader<'_> {
    /// Call before `id` gets its new schema and name.
    pub(crate) fn follow_rename(&mut self, id: Id, namespace: Oid, name: &str) {
        let Some(old) = place_of(&self.catalog, id).map(|place| place.1.to_string()) else { return };
        let new = format!("{}.{}", quoted(&self.catalog.namespace(namespace).name), quoted(name));
        let rewrite = |catalog: &Catalog, sql: &SqlText| {
            let (scan, mut edits) = (Scan::new(&sql.text), Vec::new());
            for mention in mentions(catalog, &scan, sql, id) {
                match mention {
                    Mention::Name(tokens) => edits.push((scan.bytes(tokens), new.clone())),
                    Mention::Literal(at) => edits.push((scan.bytes(at..at + 1), literal(&new))),
                    Mention::Table(reference) => {
                        edits.push((scan.bytes(reference.name.clone()), new.clone()));
                        if reference.alias.is_none() && reference.role != Role::Whole {
                            set_alias(&scan, &reference, &[], &mut edits);
                        }
                    }
                }
            }
            edited(&scan, edits)
        };
        for user in self.users_of_name(id) {
            match (id, user) {
                (Id::Function(function), _) if self.is_overloaded(function) => {
                    self.follow_overload(function, user, &rewrite)
                }
                _ => self.rewrite_texts(user, &rewrite),
            }
        }
        if let Id::Relation(table) = id {
            // The table's own expressions may qualify their columns with its name.
            let _ = self.rewrite_row_expressions(table, |scan| {
                let qualifiers = scan.occurrences(&old).filter(|&at| scan.is(at + 1, ".") && scan.is_column(at + 2));
                qualifiers.map(|at| (scan.bytes(scan.name_start(at)..at + 2), String::new())).collect()
            });
        }
    }

    /// Whether a call with this function's name may mean another.
    pub(crate) fn is_overloaded(&self, oid: Oid) -> bool {
        let function = self.catalog.function(oid);
        let path = [function.namespace, pgloop_catalog::oids::namespace::PG_CATALOG];
        self.catalog.functions_named(&path, function.name.as_name()).any(|other| other.oid != oid)
    }

    /// Rewrites a view only if it cannot do without the function. Other SQL is left to the remaining overloads.
    fn follow_overload(&mut self, function: Oid, user: Id, rewrite: &dyn Fn(&Catalog, &SqlText) -> Option<String>) {
        let Id::Relation(view) = user else { return };
        let hide = |row: &mut pgloop_catalog::Function| std::mem::take(&mut row.name);
        let name = self.catalog.update(function, hide).unwrap_or_default();
        let is_intact = self.view_is_intact(view);
        self.catalog.update(function, |row: &mut pgloop_catalog::Function| row.name = name);
        if !is_intact {
            self.rewrite_texts(user, rewrite);
        }
    }

    pub(crate) fn follow_schema_rename(&mut self, old: &str, new: &str) {
        for user in self.users(&Use::Word(old.to_owned())) {
            self.rewrite_texts(user, &|_, sql| {
                let scan = Scan::new(&sql.text);
                let tables = scan.table_references();
                let is_table_name =
                    tables.iter().any(|table| scan.name(table.alias.unwrap_or(table.name.end - 1)) == Some(old));
                let is_schema = |&at: &usize| {
                    let names_object = scan.is_any(at + 3, &[".", "("]) || scan.is_type(at + 2);
                    scan.is(at + 1, ".")
                        && !scan.follows(at, &["."])
                        && (!is_table_name || names_object || tables.iter().any(|table| table.name.start == at))
                };
                let mut edits: Vec<_> =
                    scan.occurrences(old).filter(is_schema).map(|at| (scan.bytes(at..at + 1), quoted(new))).collect();
                for at in 0..scan.len() {
                    if let Some([schema, name]) = scan.relation_literal(at).as_deref()
                        && schema == old
                    {
                        edits.push((scan.bytes(at..at + 1), literal(&format!("{}.{}", quoted(new), quoted(name)))));
                    }
                }
                edited(&scan, edits)
            });
        }
    }

    /// Call after a label of an enum was renamed. A string counts in what has a column or a cast of that type.
    pub(crate) fn follow_label_rename(&mut self, enumeration: Oid, old: &str, new: &str) {
        for user in self.users(&Use::Word(old.to_owned())) {
            let is_of_type = |oid| self.catalog.base_type(oid) == enumeration;
            let (typed_columns, is_typed) = match user {
                Id::Relation(oid) => {
                    let relation = self.catalog.relation(oid);
                    let keyed =
                        relation.index.as_ref().map(|index| index.relation).or(relation.parents.first().copied());
                    let table = self.catalog.relation(keyed.unwrap_or(oid));
                    let columns = table.live_columns().filter(|column| is_of_type(column.type_oid));
                    let columns: Vec<_> = columns.map(|column| column.name.to_string()).collect();
                    let is_bound = relation.partition_bound.is_some() && !columns.is_empty();
                    (columns, is_bound || !self.view_is_intact(oid))
                }
                Id::Type(oid) => (Vec::new(), is_of_type(oid)),
                _ => (Vec::new(), false),
            };
            let relabel = |catalog: &Catalog, sql: &SqlText, is_typed: bool| {
                let scan = Scan::new(&sql.text);
                let is_typed = is_typed
                    || scan.columns().any(|name| typed_columns.iter().any(|column| column == name))
                    || !mentions(catalog, &scan, sql, Id::Type(enumeration)).is_empty();
                let labels = (0..scan.len()).filter(|&at| is_typed && scan.string(at) == Some(old));
                edited(&scan, labels.map(|at| (scan.bytes(at..at + 1), literal(new))).collect())
            };
            self.rewrite_texts(user, &|catalog, sql| relabel(catalog, sql, is_typed));
            let Id::Relation(table) = user else { continue };
            for name in &typed_columns {
                if let Some(column) = self.catalog.relation(table).find_column(name.as_str().into())
                    && let Some(text) = column.default.as_ref().and_then(|sql| relabel(&self.catalog, sql, true))
                {
                    let _ = self.edit_column(table, column.number, |column| {
                        column.default.iter_mut().for_each(|sql| sql.text = (&*text).into())
                    });
                }
            }
        }
    }

    /// Edits the expressions of a table and of its indexes.
    fn rewrite_row_expressions(&mut self, table: Oid, edits: impl Fn(&Scan<'_>) -> Vec<Edit>) -> Result<()> {
        for oid in [&[table], &*self.catalog.relation(table).indexes].concat() {
            self.edit(oid, |relation: &mut Relation| {
                visit_row_expressions(relation, &mut |sql| {
                    let scan = Scan::new(&sql.text);
                    if let Some(text) = edited(&scan, edits(&scan)) {
                        sql.text = text.into();
                    }
                });
            })?;
        }
        Ok(())
    }

    /// Edits each place where stored SQL reads from `table`, and returns the views among those that do.
    fn rewrite_sources(
        &mut self,
        table: Oid,
        edit: impl Fn(&Scan<'_>, &TableReference, &Relation, &mut Vec<Edit>),
    ) -> Vec<Oid> {
        let mut views = Vec::new();
        for user in self.users_of_name(Id::Relation(table)) {
            if let Id::Relation(oid) = user
                && let Some(view) = &self.catalog.relation(oid).view
                && !references_to(&self.catalog, &Scan::new(&view.query.text), &view.query, table).is_empty()
            {
                views.push(oid);
            }
            self.rewrite_texts(user, &|catalog, sql| rewrite_sources_in(catalog, sql, table, &edit));
        }
        views
    }

    /// Call before a column gets its new name.
    pub(crate) fn follow_column_rename(&mut self, table: Oid, number: i16, new: &str) -> Result<()> {
        let old = self.column_name(table, number);
        let rename = |scan: &Scan<'_>, at: usize| (scan.bytes(at..at + 1), quoted(new));
        self.rewrite_row_expressions(table, |scan| {
            scan.occurrences(&old).filter(|&at| scan.is_column(at)).map(|at| rename(scan, at)).collect()
        })?;
        // OLD, NEW and the target of a rule's action take no list of aliases.
        let mut users = self.users_of_name(Id::Relation(table));
        users.retain(|&user| user != Id::Relation(table));
        for user in users.into_iter().chain([Id::Relation(table)]) {
            self.rewrite_texts(user, &|catalog, sql| {
                let scan = Scan::new(&sql.text);
                let target = references_to(catalog, &scan, sql, table)
                    .into_iter()
                    .find(|reference| reference.role == Role::Target);
                let target_name =
                    target.as_ref().and_then(|target| scan.name(target.alias.unwrap_or(target.name.end - 1)));
                let is_ours = |&at: &usize| match scan.qualifier(at) {
                    Some("old" | "new") => user == Id::Relation(table),
                    Some(qualifier) => Some(qualifier) == target_name,
                    None => target.as_ref().is_some_and(|target| !target.name.contains(&at)) && scan.is_column(at),
                };
                edited(&scan, scan.occurrences(&old).filter(is_ours).map(|at| rename(&scan, at)).collect())
            });
        }
        self.rewrite_sources(table, |scan, reference, table, edits| {
            let count = table.live_columns().take_while(|column| column.number <= number).count();
            if reference.columns.len() < count {
                set_alias(scan, reference, &visible_columns(scan, reference, table)[..count], edits);
            }
        });
        Ok(())
    }

    /// Call before a column is dropped. Returns the views that read the table.
    pub(crate) fn follow_column_drop(&mut self, table: Oid, number: i16) -> Vec<Oid> {
        self.rewrite_sources(table, |scan, reference, table, edits| {
            let position = table.live_columns().take_while(|column| column.number < number).count();
            if position < reference.columns.len() {
                let mut columns = visible_columns(scan, reference, table);
                columns.truncate(reference.columns.len());
                columns.remove(position);
                set_alias(scan, reference, &columns, edits);
            }
        })
    }

    /// Call after a relation gained its last `count` columns, which the queries that read it must not see.
    pub(crate) fn follow_new_columns(&mut self, table: Oid, count: usize) {
        let old_columns = |scan: &Scan<'_>, reference: &TableReference, table: &Relation| {
            let mut columns = visible_columns(scan, reference, table);
            let added = columns.split_off(columns.len().saturating_sub(count));
            (columns, added)
        };
        let views = self.rewrite_sources(table, |scan, reference, table, edits| {
            let (columns, added) = old_columns(scan, reference, table);
            expand_stars(scan, reference, &columns, edits);
            if added.iter().any(|name| scan.occurrences(name).next().is_some())
                || scan.occurrences("natural").next().is_some()
            {
                let hidden = (columns.len()..columns.len() + count).map(|at| format!("{}.{at}", table.oid));
                set_alias(scan, reference, &columns.iter().cloned().chain(hidden).collect::<Vec<_>>(), edits);
            }
        });
        // Where a `*` could not be spelled out, the table is replaced by a subquery with its old columns.
        for view in views {
            let has_star = self.catalog.relation(view).view.as_ref().is_some_and(|view| {
                let scan = Scan::new(&view.query.text);
                (0..scan.len()).any(|at| scan.is_star(at) || scan.is(at, "table"))
            });
            if has_star && !self.view_is_intact(view) {
                self.rewrite_texts(Id::Relation(view), &|catalog, sql| narrow_table(catalog, sql, table, count));
            }
        }
    }

    /// Whether a relation's query, if it has one, still gives its columns.
    pub(crate) fn view_is_intact(&mut self, oid: Oid) -> bool {
        let Some(view) = self.catalog.relation(oid).view.clone() else { return true };
        self.query_columns(&view.query, 0, None).is_ok_and(|columns| {
            let stored = self.catalog.relation(oid).columns.iter().map(|column| column.type_oid);
            columns.iter().map(|column| column.type_oid).eq(stored)
        })
    }
}

fn rewrite_sources_in(
    catalog: &Catalog,
    sql: &SqlText,
    table: Oid,
    edit: &impl Fn(&Scan<'_>, &TableReference, &Relation, &mut Vec<Edit>),
) -> Option<String> {
    let (scan, mut edits) = (Scan::new(&sql.text), Vec::new());
    for reference in references_to(catalog, &scan, sql, table).iter().filter(|reference| reference.role == Role::Source)
    {
        edit(&scan, reference, catalog.relation(table), &mut edits);
    }
    edited(&scan, edits)
}

/// Spells out `name.*`, and the `*` of a SELECT whose FROM clause is only this table.
fn expand_stars(scan: &Scan<'_>, reference: &TableReference, columns: &[String], edits: &mut Vec<Edit>) {
    let name_of = |reference: &TableReference| scan.name(reference.alias.unwrap_or(reference.name.end - 1));
    let is_unique = scan.table_references().iter().filter(|other| name_of(other) == name_of(reference)).count() == 1;
    let list: Vec<_> =
        columns.iter().map(|column| format!("{}.{}", visible_name(scan, reference), quoted(column))).collect();
    for at in (0..scan.len()).filter(|&at| scan.is_star(at) && !columns.is_empty()) {
        let start = scan.name_start(at);
        let is_ours = match scan.qualifier(at) {
            Some(qualifier) => is_unique && Some(qualifier) == name_of(reference) && !scan.follows(start, &["(", "."]),
            None => scan.is(at + 1, "from") && at + 2 == reference.name.start && scan.ends_from_clause(reference.end),
        };
        if is_ours && scan.is_any(at + 1, &[",", "from"]) {
            edits.push((scan.bytes(start..at + 1), list.join(", ")));
        }
    }
}

/// Replaces each use of `table` as a source by a subquery that lacks its last `count` columns.
fn narrow_table(catalog: &Catalog, sql: &SqlText, table: Oid, count: usize) -> Option<String> {
    let (scan, relation, mut edits) = (Scan::new(&sql.text), catalog.relation(table), Vec::new());
    let mut names: Vec<_> = relation.live_columns().map(|column| quoted(&column.name)).collect();
    names.truncate(names.len().saturating_sub(count));
    for reference in references_to(catalog, &scan, sql, table) {
        let Range { start, end } = reference.name;
        let start = start - usize::from(scan.follows(start, &["only"]));
        let select = format!("SELECT {} FROM {}", names.join(", "), scan.source(start..end));
        match reference.role {
            Role::Whole => edits.push((scan.bytes(start - 1..end), select)),
            Role::Source => {
                edits.push((scan.bytes(start..end), format!("({select})")));
                set_alias(&scan, &reference, &visible_columns(&scan, &reference, relation)[..names.len()], &mut edits);
            }
            Role::Target => {}
        }
    }
    edited(&scan, edits)
}
