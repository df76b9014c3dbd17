//! DROP. It always cascades: a script that a server accepted has said so wherever it matters.

use pgloop_base::{Oid, Result, bail};
use pgloop_catalog::{Constraint, Generated, Index, Relation, RelationKind, SqlText, oids};

use crate::Loader;
use crate::dependency::{Id, Use, used_objects};
use crate::follow::{mentions, uses_column};
use crate::object::unless_missing;
use crate::scan::Scan;
use crate::syntax::{Node, Rule};

impl Loader<'_> {
    pub(crate) fn drop_objects(&mut self, statement: &Node<'_>) -> Result<()> {
        let kind = statement.get(Rule::object_kind);
        // All are found before any is dropped, since one may take another with it.
        let mut found = Vec::new();
        for object in statement.all(Rule::object) {
            let result = match kind.choose(&[(Rule::Rule, true), (Rule::Trigger, true), (Rule::Extension, false)]) {
                Some(true) if !object.has(Rule::cast_types) => self.rename_or_drop_on_table(&kind, &object, None),
                Some(false) if !object.has(Rule::cast_types) => self.drop_extension(&object.qualified_name().name),
                _ => self.droppable(&kind, &object).map(|id| found.push(id)),
            };
            unless_missing(result, statement)?;
        }
        found.into_iter().for_each(|id| self.drop_object(id));
        Ok(())
    }

    fn droppable(&self, kind: &Node<'_>, object: &Node<'_>) -> Result<Id> {
        let id = self.find_object(kind, object)?;
        if id.is_builtin() && id != Id::Namespace(oids::namespace::PUBLIC) {
            bail!(INSUFFICIENT_PRIVILEGE, "built-in objects cannot be dropped");
        }
        if let (Id::Relation(oid), Some(words)) = (id, kind.find(Rule::relation_kind)) {
            let relation = self.catalog.relation(oid);
            let keyword = match relation.kind {
                RelationKind::Table | RelationKind::PartitionedTable | RelationKind::ForeignTable => Rule::Table,
                RelationKind::View | RelationKind::MaterializedView => Rule::View,
                RelationKind::Sequence => Rule::Sequence,
                RelationKind::Index => Rule::Index,
                RelationKind::CompositeType => Rule::Type,
            };
            if !words.has(keyword) {
                bail!(WRONG_OBJECT_TYPE, "\"{}\" is not a {}", relation.name, words.text().trim().to_lowercase());
            }
        }
        Ok(id)
    }

    /// Drops an object and all that needs it.
    pub(crate) fn drop_object(&mut self, id: Id) {
        self.drop_all(vec![id]);
    }

    pub(crate) fn drop_column(&mut self, table: Oid, number: i16) -> Result<()> {
        self.edit(table, |_: &mut Relation| ())?;
        let mut pending = Vec::new();
        self.remove_column(table, number, &mut pending);
        self.drop_all(pending);
        Ok(())
    }

    fn drop_all(&mut self, mut pending: Vec<Id>) {
        while let Some(id) = pending.pop() {
            // `public` is built in, so it is only emptied.
            if !id.exists(&self.catalog) || id.is_builtin() && id != Id::Namespace(oids::namespace::PUBLIC) {
                continue;
            }
            let mentioning = self.users_of_name(id);
            let doubtful = self.release_texts(id, &mentioning, &mut pending);
            id.remove(&mut self.catalog);
            for view in doubtful {
                pending.extend((!self.view_is_intact(view)).then_some(Id::Relation(view)));
            }
            for user in self.users(&Use::Object(id)) {
                self.release(user, id, &mut pending);
            }
            self.drop_parts(id, &mut pending);
        }
    }

    /// What goes with an object without naming it.
    fn drop_parts(&mut self, id: Id, pending: &mut Vec<Id>) {
        match id {
            Id::Relation(oid) => {
                let relation = self.catalog.relation(oid);
                let (parents, table) = (relation.parents.to_vec(), relation.index.as_ref().map(|index| index.relation));
                let sequences = self.owned_sequences.remove(&oid).unwrap_or_default().into_iter().map(|owned| owned.1);
                let attached = self.index_children.remove(&oid).unwrap_or_default();
                let parts =
                    relation.children.iter().chain(&*relation.indexes).copied().chain(sequences).chain(attached);
                pending.extend(parts.map(Id::Relation).chain([Id::Type(relation.row_type)]));
                for parent in parents {
                    self.catalog.update(parent, |row: &mut Relation| {
                        row.children.edit(|all| all.retain(|&child| child != oid))
                    });
                }
                if let Some(table) = table {
                    self.catalog
                        .update(table, |row: &mut Relation| row.indexes.edit(|all| all.retain(|&index| index != oid)));
                    self.remove_constraints(table, |constraint| constraint.index == oid);
                }
                if let Some(parent) =
                    self.catalog.index(oid).and_then(|index| self.index_children.get_mut(&index.parent))
                {
                    parent.retain(|&child| child != oid);
                }
            }
            Id::Type(oid) => pending.push(Id::Relation(self.catalog.ty(oid).relation)),
            Id::Operator(oid) => self.remove_members(|member| member.operator == oid),
            Id::OperatorFamily(oid) => self.remove_members(|member| member.family == oid),
            Id::Namespace(oid) => {
                self.forget_extensions_in(oid);
                self.refresh_search_path();
            }
            _ => {}
        }
    }

    /// Takes from `user` what holds the OID of `dropped`: a column, a foreign key, a trigger, or all of it.
    fn release(&mut self, user: Id, dropped: Id, pending: &mut Vec<Id>) {
        if !used_objects(&self.catalog, user).contains(&dropped) {
            return;
        }
        let Id::Relation(table) = user else { return pending.push(user) };
        let relation = self.catalog.relation(table);
        match dropped {
            Id::Type(oid) if relation.view.is_none() && relation.of_type != oid => {
                let columns = relation.live_columns().filter(|column| column.type_oid == oid);
                for number in columns.map(|column| column.number).collect::<Vec<_>>() {
                    self.remove_column(table, number, pending);
                }
            }
            Id::Relation(oid) => self.remove_constraints(table, |constraint| constraint.referenced_relation == oid),
            Id::Function(oid) => {
                self.catalog.update(table, |row: &mut Relation| {
                    row.triggers.to_mut().retain(|trigger| trigger.function != oid)
                });
            }
            _ => pending.push(user),
        }
    }

    /// Takes away the stored SQL that names `dropped`. Returns the views that only [`crate::Describe`] can judge,
    /// since they may mean another function of the same name.
    fn release_texts(&mut self, dropped: Id, users: &[Id], pending: &mut Vec<Id>) -> Vec<Oid> {
        let is_overloaded = matches!(dropped, Id::Function(oid) if self.is_overloaded(oid));
        let mut doubtful = Vec::new();
        for &user in users {
            let names_it = |sql: &SqlText| !mentions(&self.catalog, &Scan::new(&sql.text), sql, dropped).is_empty();
            match user {
                Id::Relation(oid) if is_overloaded => {
                    doubtful.extend(self.catalog.relation(oid).view.as_ref().map(|_| oid))
                }
                Id::Relation(oid) => {
                    let mut relation = self.catalog.relation(oid).clone();
                    let query = relation.view.iter().map(|view| &view.query);
                    if query.chain(relation.index.iter().flat_map(index_texts)).any(names_it) {
                        pending.push(user);
                    }
                    let generated = strip_texts(&mut relation, names_it);
                    self.catalog.update(oid, |row: &mut Relation| *row = relation);
                    generated.into_iter().for_each(|number| self.remove_column(oid, number, pending));
                }
                Id::Function(oid) if !is_overloaded && self.dependencies.bound_bodies.contains(&oid) => {
                    pending.extend(self.catalog.function(oid).body.iter().any(names_it).then_some(user));
                }
                _ => {}
            }
        }
        doubtful
    }

    fn remove_column(&mut self, table: Oid, number: i16, pending: &mut Vec<Id>) {
        let mut numbers = vec![number];
        while let Some(number) = numbers.pop() {
            let relation = self.catalog.relation(table);
            let Some(name) = relation.column(number).filter(|column| !column.dropped).map(|column| column.name.clone())
            else {
                continue;
            };
            let uses_it = |sql: &SqlText| uses_column(sql, &name);
            let generated = relation.live_columns().filter(|column| column.generated != Generated::None);
            numbers.extend(generated.filter(|column| column.default.iter().any(uses_it)).map(|column| column.number));
            let indexes = self.catalog.indexes(relation).filter(|index| {
                index.keys.iter().any(|key| key.column == number)
                    || index.include.contains(&number)
                    || index_texts(index).any(uses_it)
            });
            let sequences = self.owned_sequences.get(&table).into_iter().flatten().filter(|owned| owned.0 == number);
            pending.extend(indexes.map(|index| index.oid).chain(sequences.map(|owned| owned.1)).map(Id::Relation));

            self.remove_constraints(table, |constraint| constraint.columns.contains(&number));
            let refers_to_it =
                |key: &Constraint| key.referenced_relation == table && key.referenced_columns.contains(&number);
            for user in self.users(&Use::Object(Id::Relation(table))) {
                if let Id::Relation(oid) = user {
                    self.remove_constraints(oid, refers_to_it);
                }
            }
            let views = self.follow_column_drop(table, number);
            self.catalog.update(table, |table: &mut Relation| {
                table.columns.update(number, |column| {
                    let name = format!("........pg.dropped.{number}........").into();
                    *column = pgloop_catalog::Column { number, name, typmod: -1, dropped: true, ..Default::default() };
                });
            });
            pending.extend(views.into_iter().filter(|&view| !self.view_is_intact(view)).map(Id::Relation));
        }
    }
}

fn index_texts(index: &Index) -> impl Iterator<Item = &SqlText> {
    index.keys.iter().flat_map(|key| &key.expression).chain(&index.predicate)
}

/// Removes the defaults, checks and rules that are `doomed`, and returns the generated columns that are.
fn strip_texts(relation: &mut Relation, doomed: impl Fn(&SqlText) -> bool) -> Vec<i16> {
    relation.constraints.to_mut().retain(|constraint| !constraint.check.iter().any(&doomed));
    relation.rules.to_mut().retain(|rule| !rule.condition.iter().chain(&*rule.actions).any(&doomed));
    let columns = relation.live_columns().filter(|column| column.default.iter().any(&doomed));
    let (generated, plain): (Vec<_>, Vec<_>) =
        columns.map(|column| (column.number, column.generated)).partition(|column| column.1 != Generated::None);
    plain.into_iter().for_each(|(number, _)| relation.columns.update(number, |column| column.default = None));
    generated.into_iter().map(|column| column.0).collect()
}
