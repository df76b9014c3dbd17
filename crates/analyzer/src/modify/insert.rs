//! INSERT.

use pgloop_catalog::{Column, oids};
use pgloop_nodes::expr::{Const, Expr, ExprKind, Exprs, FullType, Param, RowExpr, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, ColumnTypes, Command, Overriding, Query, TargetEntry};
use pgloop_nodes::raw::{self, OverridingKind};

use super::Target;
use super::assignment::unknown_column;
use crate::from::Naming;
use crate::scope::note_column;
use crate::select::check_row_length;
use crate::state::{Analyzer, Clause};

type Row<'m, D> = OwnedList<'m, Expr<'m, D>, D>;

/// The columns that an INSERT fills.
#[derive(Clone, Copy)]
pub(super) struct Destination<'m, D: Design> {
    target: Target<'m, D>,
    written: raw::ColumnTargets<'m, D>,
    numbers: List<'m, AttrNumber, D>,
    /// Whether the statement lists them; if not, a row may stop short.
    listed: bool,
}

impl<'m, D: Design> Destination<'m, D> {
    fn columns(self) -> impl Iterator<Item = (&'m raw::ColumnTarget<'m, D>, &'m Column)> {
        self.written.iter().zip(self.numbers.iter().map(move |number| &self.target.table.columns[number as usize - 1]))
    }
}

pub(super) fn overriding(raw: OverridingKind) -> Overriding {
    match raw {
        OverridingKind::NotSet => Overriding::NotSet,
        OverridingKind::UserValue => Overriding::UserValue,
        OverridingKind::SystemValue => Overriding::SystemValue,
    }
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformInsertStmt")]
    pub(crate) fn insert(&self, raw: &raw::InsertStmt<'m, D>) -> Result<()> {
        let (mcx, query) = (self.mcx, self.query);
        self.with(raw.with_clause)?;
        query.overriding.set(overriding(raw.overriding));
        let source =
            raw.select_stmt.filter(|select| !is_bare_values(select)).map(|select| (select, self.source_level()));
        let target = self.add_target_table(Command::Insert, raw.relation, false)?;
        let destination = self.destination(target, raw.cols)?;
        let row = match (source, raw.select_stmt.map(|select| select.values_lists)) {
            (Some((select, level)), _) => self.inserted_query(destination, level.statement(select.into())?)?,
            (None, Some(rows)) if let Some(row) = rows.single() => self.single_row(destination, row)?,
            (None, Some(rows)) => self.inserted_values(destination, rows)?,
            (None, None) => OwnedList::new(),
        };
        query.target_list.put(self.inserted_entries(destination, &row));

        if raw.on_conflict_clause.is_some() || raw.returning_clause.is_some() {
            self.scope.put(OwnedList::of(mcx, [target.item]));
        }
        if let Some(clause) = raw.on_conflict_clause {
            query.on_conflict.set(Some(mcx.node(self.on_conflict(target, clause)?)));
        }
        self.returning(target, raw.returning_clause, Clause::Returning)?;
        self.assign_query_collations(query)
    }

    /// The level for the SELECT of an INSERT. In a rule's action, OLD and NEW move down into it, since it could not
    /// refer to them at the INSERT's level.
    fn source_level(&self) -> Analyzer<'_, 'm, D> {
        let (mcx, level) = (self.mcx, Analyzer { keeps_unknowns: true, ..self.nested() });
        level.scope.put(self.scope.take(mcx));
        level.query.range_table.put(self.query.range_table.take(mcx));
        level.query.permissions.put(self.query.permissions.take(mcx));
        level
    }

    #[doc(alias = "checkInsertTargets")]
    pub(super) fn destination(
        &self,
        target: Target<'m, D>,
        written: raw::ColumnTargets<'m, D>,
    ) -> Result<Destination<'m, D>> {
        let mcx = self.mcx;
        if written.is_empty() {
            let whole =
                |(_, name)| mcx.node(raw::ColumnTarget { name, indirection: List::NIL, location: Location::NONE });
            let written = List::collect(mcx, target.item.column_names().map(whole));
            let numbers = List::collect(mcx, target.table.live_columns().map(|column| column.number));
            return Ok(Destination { target, written, numbers, listed: false });
        }
        // A column may be named twice only if each mention assigns a field or an element of it.
        let (mut named, mut in_part) = (OwnedBitset::new(), OwnedBitset::new());
        let numbers = written.try_map(mcx, |written| {
            let number =
                target.table.find_column(written.name.name()).ok_or_else(|| unknown_column(target, written))?.number;
            let (member, is_part) = (number as usize, !written.indirection.is_empty());
            if named.view().contains(member) && !(is_part && in_part.view().contains(member)) {
                bail!(DUPLICATE_COLUMN, at written.location, "column \"{}\" specified more than once", written.name);
            }
            named.insert(mcx, member);
            if is_part {
                in_part.insert(mcx, member);
            }
            Ok(number)
        })?;
        Ok(Destination { target, written, numbers, listed: true })
    }

    pub(super) fn single_row(&self, destination: Destination<'m, D>, raw: raw::Exprs<'m, D>) -> Result<Row<'m, D>> {
        self.assigned_row(destination, self.within(Clause::SingleValues, || self.row_items(raw, true))?.share())
    }

    fn inserted_query(&self, destination: Destination<'m, D>, source: &'m Query<'m, D>) -> Result<Row<'m, D>> {
        let item = self.add_subquery(source, Naming::implied(name!("*SELECT*")))?;
        self.query.join_tree.items.lappend(self.mcx, self.leaf(item));
        let values = source.output().enumerate().map(|(index, entry)| match entry.expr.get() {
            // An untyped literal or parameter is copied out of the SELECT, so that it takes the column's type.
            expr if (expr.is::<Const>() || expr.is::<Param>()) && expr.type_oid() == oids::UNKNOWN => expr,
            expr => Expr::new(self.mcx, Var { location: expr.location(), ..self.plain_var(&item.column(index)) }),
        });
        let row = self.assigned_row(destination, List::collect(self.mcx, values))?;
        // The query's own use of a lifted parameter has the type that the parameter has now been given.
        for entry in source.output() {
            if let Some(&Param { id, type_oid: oids::UNKNOWN, location, .. }) = entry.expr.get().get::<Param>() {
                entry.expr.set(self.parameter(&raw::ParamRef { number: id as i32, location })?);
            }
        }
        Ok(row)
    }

    /// A VALUES of several rows. Values are cast row by row; assignment to fields and elements is done once, above
    /// them.
    fn inserted_values(
        &self,
        destination: Destination<'m, D>,
        raw: List<'m, raw::Exprs<'m, D>, D>,
    ) -> Result<Row<'m, D>> {
        let (mcx, mut width) = (self.mcx, None);
        let has_parts = destination.written.iter().any(|written| !written.indirection.is_empty());
        let rows = raw.try_map(mcx, |row| {
            let row = self.within(Clause::Values, || self.row_items(row, true))?;
            check_row_length(&row, &mut width)?;
            let mut row = self.assigned_row(destination, row.share())?;
            if has_parts {
                row.update(mcx, stored_value);
            }
            row.iter().try_for_each(|value| self.assign_collations(value)).map(|()| row.share())
        })?;
        let types = rows
            .first()
            .unwrap_or_default()
            .iter()
            .map(|value| FullType { collation: Oid::INVALID, ..value.full_type() });
        let item = self.add_values(rows, ColumnTypes::collect(mcx, types));
        self.query.join_tree.items.lappend(mcx, self.leaf(item));
        let vars = item.column_names().map(|(index, _)| Expr::new(mcx, self.plain_var(&item.column(index))));
        self.assigned_row(destination, List::collect(mcx, vars))
    }

    #[doc(alias = "transformInsertRow")]
    fn assigned_row(&self, destination: Destination<'m, D>, values: Exprs<'m, D>) -> Result<Row<'m, D>> {
        if let Some(extra) = values.nth(destination.written.len()) {
            bail!(SYNTAX_ERROR, at extra.location(), "INSERT has more expressions than target columns");
        }
        if let Some(unfilled) = destination.written.nth(values.len()).filter(|_| destination.listed) {
            let error = error!(SYNTAX_ERROR, at unfilled.location, "INSERT has more target columns than expressions");
            if values.single().and_then(|value| self.row_width(value)) == Some(destination.written.len()) {
                return Err(error.with_hint(
                    "The insertion source is a row expression containing the same number of columns \
                    expected by the INSERT. Did you accidentally use extra parentheses?",
                ));
            }
            return Err(error);
        }
        self.within(Clause::InsertTarget, || {
            let mut row = OwnedList::new();
            for (value, (written, column)) in values.iter().zip(destination.columns()) {
                row.lappend(self.mcx, self.assigned(None, column, written, value)?);
            }
            Ok(row)
        })
    }

    /// How many fields `value` has, if it was written as a row, here or in the source query.
    fn row_width(&self, mut value: Expr<'m, D>) -> Option<usize> {
        if let Some(var) = value.get::<Var>().filter(|var| var.attno > 0 && var.levels_up == 0) {
            value = self.query.rte(var.rel).subquery()?.output().nth(var.attno as usize - 1)?.expr.get();
        }
        value.get::<RowExpr<D>>().map(|row| row.args.len())
    }

    pub(super) fn inserted_entries(
        &self,
        destination: Destination<'m, D>,
        row: &Row<'m, D>,
    ) -> OwnedList<'m, &'m TargetEntry<'m, D>, D> {
        let entries = row.iter().zip(destination.columns()).map(|(value, (written, column))| {
            note_column(self.mcx, &destination.target.permission.inserted, column.number);
            self.mcx.node(TargetEntry::new(value, column.number, Some(written.name), false))
        });
        OwnedList::collect(self.mcx, entries)
    }
}

/// Whether it is a VALUES with no other clause, whose items are then assigned one by one and may be DEFAULT.
fn is_bare_values<D: Design>(select: &raw::SelectStmt<'_, D>) -> bool {
    !select.values_lists.is_empty()
        && select.sort_clause.is_empty()
        && select.limit_offset.is_none()
        && select.limit_count.is_none()
        && select.locking_clause.is_empty()
        && select.with_clause.is_none()
}

/// The value that an assignment to a part of a column stores.
fn stored_value<D: Design>(mut assignment: Expr<'_, D>) -> Expr<'_, D> {
    loop {
        let container = match assignment.kind() {
            ExprKind::CoerceToDomain(check) => check.arg,
            _ => assignment,
        };
        assignment = match container.kind() {
            ExprKind::FieldStore(store) if let Some(value) = store.values.first() => value,
            ExprKind::SubscriptingRef(subscripts) if let Some(value) = subscripts.assigned => value,
            _ => return assignment,
        };
    }
}
