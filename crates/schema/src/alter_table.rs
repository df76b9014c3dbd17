//! ALTER TABLE, and the same actions on views, indexes, sequences and composite types.

use pgloop_base::{Location, Oid, Result, bail};
use pgloop_catalog::{Constraint, Generated, Identity, IndexKey, Relation, RelationKind};

use crate::Loader;
use crate::column::identity_kind;
use crate::dependency::{Id, Use};
use crate::resolve::TypeUse;
use crate::syntax::{Node, Rule};

impl Loader<'_> {
    pub(crate) fn alter_relation(&mut self, statement: &Node<'_>) -> Result<()> {
        if statement.has(Rule::All) {
            return Ok(());
        }
        match self.relation_in(statement) {
            Ok(relation) => self.apply_actions(relation, statement),
            Err(_) if statement.has(Rule::if_exists) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Applies the actions of a statement in a server's order: drops, then columns, then the rest.
    pub(crate) fn apply_actions(&mut self, relation: Oid, statement: &Node<'_>) -> Result<()> {
        let mut actions: Vec<_> = statement.children().collect();
        actions.sort_by_key(|action| match action.rule() {
            Rule::drop_column | Rule::drop_constraint => 0,
            Rule::add_column => 1,
            _ => 2,
        });
        for action in actions {
            let result = self.apply_action(relation, &action, !statement.has(Rule::Only)).map_err(|error| {
                let location = error.location().or(action.location());
                error.at(location)
            });
            self.or_warn(result, "the change is skipped");
        }
        Ok(())
    }

    fn apply_action(&mut self, table: Oid, action: &Node<'_>, recurse: bool) -> Result<()> {
        let changes_shape = matches!(action.rule(), Rule::add_column | Rule::drop_column) || action.has(Rule::new_type);
        let is_type = self.catalog.relation(table).kind == RelationKind::CompositeType;
        if changes_shape && !is_type || matches!(action.rule(), Rule::add_constraint | Rule::of_type) {
            self.check_is_table(table)?;
        }
        match action.rule() {
            Rule::add_column => self.add_column(table, action),
            Rule::drop_column => match self.column_number(table, &action.name(), action.location()) {
                Err(_) if action.has(Rule::if_exists) => Ok(()),
                number => self.drop_inherited_column(table, number?, recurse),
            },
            Rule::alter_column if action.has(Rule::name) => self.alter_column(table, action, recurse),
            Rule::rename_column => self.rename_column(table, &action.values()[0], &action.values()[1]),
            Rule::add_constraint => {
                self.add_constraints_of(table, action.children(), recurse);
                Ok(())
            }
            Rule::drop_constraint if action.has(Rule::if_exists) && self.constraint(table, &action.name()).is_err() => {
                Ok(())
            }
            Rule::drop_constraint => self.drop_constraint(table, &action.name(), recurse),
            Rule::rename_constraint => self.rename_constraint(table, &action.values()[0], &action.values()[1]),
            Rule::validate_constraint => self.edit_constraint(table, &action.name(), |row| row.validated = true),
            Rule::alter_constraint => self.edit_constraint(table, &action.name(), |row| {
                let changes = [(Rule::deferrable, true), (Rule::Deferrable, false)];
                row.deferrable = action.choose(&changes).unwrap_or(row.deferrable);
                row.validated =
                    action.choose(&[(Rule::Enforced, true), (Rule::not_valid, false)]).unwrap_or(row.validated);
            }),
            Rule::attach if self.catalog.index(table).is_some() => self.attach_index(table, self.relation_in(action)?),
            Rule::attach => self.attach(self.relation_in(action)?, table, Some(action)),
            Rule::detach => self.detach(self.relation_in(action)?, table),
            Rule::inherit if action.has(Rule::No) => self.detach(table, self.relation_in(action)?),
            Rule::inherit => self.attach(table, self.relation_in(action)?, None),
            Rule::of_type => self.set_table_type(table, action).map(drop),
            Rule::not_of => self.edit(table, |table: &mut Relation| table.of_type = Oid::INVALID),
            Rule::row_security => {
                self.edit(table, |table: &mut Relation| table.row_security = action.has(Rule::Enable))
            }
            Rule::enable_rule => self.edit(table, |table: &mut Relation| {
                for rule in table.rules.to_mut().iter_mut().filter(|rule| rule.name == &*action.name()) {
                    rule.enabled = action.has(Rule::Enable) && !action.has(Rule::Replica);
                }
            }),
            Rule::set_options => self.set_view_options(table, &action.get(Rule::definition), action.has(Rule::Reset)),
            Rule::sequence_options => self.set_sequence_owner(table, action),
            _ => Ok(()),
        }
    }

    /// What takes its columns from `table`: its children, or the typed tables of a composite type.
    fn followers(&mut self, table: Oid) -> Vec<Oid> {
        let relation = self.catalog.relation(table);
        if relation.kind != RelationKind::CompositeType {
            return relation.children.to_vec();
        }
        let row_type = relation.row_type;
        let users = self.users(&Use::Object(Id::Type(row_type))).into_iter();
        let tables = users.filter_map(|id| if let Id::Relation(oid) = id { Some(oid) } else { None });
        tables.filter(|&oid| self.catalog.relation(oid).of_type == row_type).collect()
    }

    /// A column, and with `recurse` the same column in everything that follows the table.
    fn column_holders(&mut self, table: Oid, name: &str, recurse: bool) -> Result<Vec<(Oid, i16)>> {
        let mut holders = vec![(table, self.column_number(table, name, Location::NONE)?)];
        if recurse {
            let mut tables: Vec<_> =
                self.followers(table).into_iter().flat_map(|oid| self.with_descendants(oid, true)).collect();
            tables.sort_unstable();
            tables.dedup();
            holders.extend(
                tables.into_iter().filter_map(|oid| Some((oid, self.column_number(oid, name, Location::NONE).ok()?))),
            );
        }
        Ok(holders)
    }

    fn add_column(&mut self, table: Oid, action: &Node<'_>) -> Result<()> {
        let definition = action.get(Rule::column);
        if self.column_number(table, &definition.name(), Location::NONE).is_ok() && action.has(Rule::if_not_exists) {
            return Ok(());
        }
        let number = self.define_column(table, &definition, false)?;
        let column = self.catalog.relation(table).columns[number as usize - 1].clone();
        let is_partitioned = self.catalog.relation(table).partition_key.is_some();
        let mut widened = vec![table];
        while let Some(parent) = widened.pop() {
            self.follow_new_columns(parent, 1);
            for follower in self.followers(parent) {
                if self.catalog.relation(parent).kind == RelationKind::CompositeType {
                    self.push_column(follower, column.clone())?;
                    widened.push(follower);
                } else if self.inherit_column(follower, column.clone(), is_partitioned)? {
                    widened.push(follower);
                }
            }
        }
        self.add_constraints_of(table, std::iter::once(definition), true);
        Ok(())
    }

    /// Drops a column, and the same one from the children that have it for no other reason.
    fn drop_inherited_column(&mut self, table: Oid, number: i16, recurse: bool) -> Result<()> {
        let name = self.column_name(table, number);
        let mut pending = vec![(table, number)];
        while let Some((table, number)) = pending.pop() {
            let is_type = self.catalog.relation(table).kind == RelationKind::CompositeType;
            for follower in self.followers(table) {
                let Some(column) = self.catalog.relation(follower).find_column((&*name).into()) else { continue };
                if is_type || recurse && column.inherited <= 1 && !column.local {
                    pending.push((follower, column.number));
                } else {
                    self.edit_column(follower, column.number, |column| {
                        column.inherited = column.inherited.saturating_sub(1);
                        column.local |= !recurse;
                    })?;
                }
            }
            self.drop_column(table, number)?;
        }
        Ok(())
    }

    fn rename_column(&mut self, table: Oid, old: &str, new: &str) -> Result<()> {
        let holders = self.column_holders(table, old, true)?;
        if let Some(&(holder, _)) =
            holders.iter().find(|holder| self.column_number(holder.0, new, Location::NONE).is_ok())
        {
            bail!(
                DUPLICATE_COLUMN,
                "column \"{new}\" of relation \"{}\" already exists",
                self.catalog.relation(holder).name
            );
        }
        for (holder, number) in holders {
            self.follow_column_rename(holder, number, new)?;
            self.edit_column(holder, number, |column| column.name = new.into())?;
        }
        Ok(())
    }

    fn alter_column(&mut self, table: Oid, action: &Node<'_>, recurse: bool) -> Result<()> {
        let holders = self.column_holders(table, &action.name(), recurse)?;
        let number = holders[0].1;
        for change in action.children() {
            match change.rule() {
                Rule::not_null => {
                    self.set_not_null(table, number, Constraint { validated: true, ..Constraint::default() }, recurse)?
                }
                Rule::identity | Rule::set_identity | Rule::drop_identity => {
                    self.alter_identity(table, number, &change)?
                }
                _ => holders.iter().try_for_each(|&(holder, number)| self.change_column(holder, number, &change))?,
            }
        }
        Ok(())
    }

    fn change_column(&mut self, table: Oid, number: i16, change: &Node<'_>) -> Result<()> {
        match change.rule() {
            Rule::new_type => self.set_column_type(table, number, change),
            Rule::expression => {
                let default = self.default_value(change);
                self.edit_column(table, number, |column| column.default = default)
            }
            Rule::drop_default => self.edit_column(table, number, |column| column.default = None),
            Rule::drop_expression => self.edit_column(table, number, |column| {
                if std::mem::take(&mut column.generated) != Generated::None {
                    column.default = None;
                }
            }),
            Rule::drop_not_null => {
                self.drop_not_null(table, number);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn alter_identity(&mut self, table: Oid, number: i16, change: &Node<'_>) -> Result<()> {
        let column = &self.catalog.relation(table).columns[number as usize - 1];
        match (change.rule(), column.identity_sequence.valid()) {
            (Rule::identity, None) => self.define_identity(table, number, change)?,
            (Rule::identity, Some(_)) => {
                bail!(DUPLICATE_OBJECT, "column \"{}\" is already an identity column", column.name)
            }
            (_, None) if change.has(Rule::if_exists) => {}
            (_, None) => bail!(UNDEFINED_OBJECT, "column \"{}\" is not an identity column", column.name),
            (Rule::set_identity, _) => {
                self.edit_column(table, number, |column| column.identity = identity_kind(change))?
            }
            (_, Some(sequence)) => {
                self.edit_column(table, number, |column| {
                    (column.identity, column.identity_sequence) = (Identity::None, Oid::INVALID)
                })?;
                self.drop_object(Id::Relation(sequence));
            }
        }
        let is_partitioned = self.catalog.relation(table).partition_key.is_some();
        self.share_identity(table, number, self.with_descendants(table, is_partitioned).split_off(1))
    }

    fn set_column_type(&mut self, table: Oid, number: i16, change: &Node<'_>) -> Result<()> {
        let TypeUse { oid, typmod } = self.type_use(&change.get(Rule::type_name))?;
        self.check_not_inside(self.catalog.relation(table).row_type, oid)?;
        let collation = self.collation_in(change, self.catalog.ty(oid).collation);
        let old = self.catalog.relation(table).columns[number as usize - 1].clone();
        self.edit_column(table, number, |column| {
            (column.type_oid, column.typmod, column.collation) = (oid, typmod, collation)
        })?;
        for mut index in self.catalog.indexes(self.catalog.relation(table)).cloned().collect::<Vec<_>>() {
            let old_default = self.catalog.default_operator_class(old.type_oid, index.method).map(|class| class.oid);
            for key in index.keys.to_mut() {
                if key.column == number {
                    let default = self.column_key(table, number, index.method, change.location());
                    if key.class.valid() == old_default {
                        (key.class, key.family, key.input_type) = (default.class, default.family, default.input_type);
                    }
                    if key.collation == old.collation || !collation.is_valid() {
                        key.collation = collation;
                    }
                } else if key
                    .expression
                    .as_ref()
                    .is_some_and(|expression| crate::follow::uses_column(expression, &old.name))
                {
                    self.retype_expression_key(table, key, index.method, change.location());
                }
            }
            self.edit_index(index.oid, |stored| stored.keys = index.keys)?;
        }
        Ok(())
    }

    /// Gives an expression the default class of its new type, unless its class still suits.
    fn retype_expression_key(&mut self, table: Oid, key: &mut IndexKey, method: Oid, location: Location) {
        if let Some(Ok(described)) =
            key.expression.as_ref().map(|expression| self.describe_expression(table, expression))
            && !self.catalog.is_binary_coercible(described.type_oid, key.input_type)
        {
            let class = self.default_class(described.type_oid, method, location);
            (key.class, key.family, key.input_type, key.collation) =
                (class.oid, class.family, class.input_type, described.collation);
        }
    }
}
