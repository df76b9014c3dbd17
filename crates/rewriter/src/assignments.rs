//! The values that INSERT and UPDATE assign: defaults, identity and generated columns, and parts of one column.

use pgloop_catalog::{Column, Generated, Identity, Relation};
use pgloop_nodes::expr::{
    CoerceToDomain, CoercionForm, Const, Expr, ExprKind, Exprs, FieldStore, FullType, NextValueExpr, SetToDefault,
    SubscriptingRef, Var,
};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    AttrNumber, Command, JoinNodeKind, Overriding, Query, RangeTblEntry, RtIndex, RteSource, TargetEntry,
};

use crate::Rewriter;

type Entry<'m, D> = &'m TargetEntry<'m, D>;
type Rows<'m, D> = List<'m, Exprs<'m, D>, D>;

/// An INSERT or UPDATE, or the action of a MERGE or ON CONFLICT.
pub(crate) struct Assignment<'m, D: Design> {
    pub(crate) query: &'m Query<'m, D>,
    pub(crate) relation: &'m Relation,
    pub(crate) command: Command,
    pub(crate) overriding: Overriding,
}

impl<'m, D: Design> Rewriter<'_, 'm, D> {
    /// One entry for each column that gets a value, in column order, and then the junk entries.
    ///
    /// An inserted column with no default gets no entry, and neither does a generated one.
    #[doc(alias = "rewriteTargetListIU")]
    pub(crate) fn complete_assignments(
        &self,
        assignment: &Assignment<'m, D>,
        written: impl Iterator<Item = Entry<'m, D>>,
    ) -> Result<OwnedList<'m, Entry<'m, D>, D>> {
        let (mcx, columns) = (self.mcx, &assignment.relation.columns);
        let mut by_column = Buffer::filled(mcx, columns.len(), None);
        let mut junk = OwnedList::new();
        for entry in written {
            if entry.junk.get() {
                entry.resno.set((columns.len() + junk.len() + 1) as AttrNumber);
                junk.lappend(mcx, entry);
                continue;
            }
            let at = entry.resno.get() as usize - 1;
            by_column[at] = Some(match by_column[at] {
                Some(earlier) => merge_parts(mcx, earlier, entry, &columns[at])?,
                None => entry,
            });
        }
        let mut entries = OwnedList::new();
        for (column, &written) in columns.iter().zip(by_column.iter()).filter(|(column, _)| !column.dropped) {
            if (written.is_some() || assignment.command == Command::Insert)
                && let Some(entry) = self.column_entry(assignment, column, written)?
            {
                entries.lappend(mcx, entry);
            }
        }
        by_column.free(mcx);
        entries.concat(mcx, junk);
        Ok(entries)
    }

    fn column_entry(
        &self,
        assignment: &Assignment<'m, D>,
        column: &'m Column,
        written: Option<Entry<'m, D>>,
    ) -> Result<Option<Entry<'m, D>>> {
        let inserts = assignment.command == Command::Insert;
        match written {
            Some(entry) if !takes_default(assignment, column, entry.expr.get())? => return Ok(written),
            _ if column.generated != Generated::None => return Ok(None),
            _ => {}
        }
        let value = self.column_default(column)?.or_else(|| (!inserts).then(|| self.null_for(column)));
        let entry = |value| TargetEntry::new(value, column.number, Some(self.mcx.name(column.name.as_name())), false);
        Ok(value.map(|value| self.mcx.node(entry(value))))
    }

    /// The column's own default, or else its domain's.
    #[doc(alias = "build_column_default")]
    fn column_default(&self, column: &'m Column) -> Result<Option<Expr<'m, D>>> {
        if column.identity != Identity::None {
            let next = NextValueExpr { sequence: column.identity_sequence, type_oid: column.type_oid };
            return Ok(Some(Expr::new(self.mcx, next)));
        }
        let text = column.default.as_ref().or_else(|| self.catalog.ty(column.type_oid).default.as_ref());
        let target = Some((column.type_oid, column.typmod));
        text.map(|text| self.definitions.expr(self.mcx, text, None, target)).transpose()
    }

    /// A null, which a domain must still check.
    pub(crate) fn null_for(&self, column: &Column) -> Expr<'m, D> {
        let (oid, typmod) = self.catalog.base_type_and_typmod(column.type_oid, column.typmod);
        let arg = Expr::new(self.mcx, Const::null(FullType { oid, typmod, collation: column.collation }));
        if oid == column.type_oid {
            return arg;
        }
        let (result_type, collation, form) = (column.type_oid, Cell::new(column.collation), CoercionForm::ImplicitCast);
        Expr::new(self.mcx, CoerceToDomain { arg, result_type, typmod: -1, collation, form, location: Location::NONE })
    }

    /// Replaces DEFAULT in the VALUES rows of an INSERT whose assignments are complete.
    ///
    /// With `defers`, DEFAULT stays in a column that has no default, so that the table under a view can fill it.
    #[doc(alias = "rewriteValuesRTE")]
    pub(crate) fn fill_rows(&self, query: &Query<'m, D>, relation: &'m Relation, defers: bool) -> Result<()> {
        for (index, entry) in inserted_rows(query).filter(|(_, entry)| has_defaults(entry)) {
            let assigned = self.mcx.array(entry.names.get().columns.len(), |_| None);
            for target in &query.target_list {
                if let Some(var) = target.expr.get().get::<Var>().filter(|var| var.rel == index && var.attno > 0) {
                    assigned[var.attno as usize - 1] = relation.column(target.resno.get());
                }
            }
            self.replace_defaults(entry, |at| {
                let Some(column) = assigned[at] else { return Ok(Replacement::Null) };
                Ok(match self.column_default(column)? {
                    Some(default) => Replacement::Value(default),
                    None if defers => Replacement::Later,
                    None => Replacement::Value(self.null_for(column)),
                })
            })?;
        }
        Ok(())
    }

    /// Makes nulls of the DEFAULTs that were deferred, in a rule's copy of the rows.
    pub(crate) fn clear_defaults(&self, entry: &RangeTblEntry<'m, D>) -> Result<()> {
        if has_defaults(entry) { self.replace_defaults(entry, |_| Ok(Replacement::Null)) } else { Ok(()) }
    }

    fn replace_defaults(
        &self,
        entry: &RangeTblEntry<'m, D>,
        replacement: impl Fn(usize) -> Result<Replacement<'m, D>>,
    ) -> Result<()> {
        let RteSource::Values { rows, columns } = entry.source.get() else { return Ok(()) };
        let rows = rows.try_map(self.mcx, |row| {
            let mut places = 0..;
            row.try_map(self.mcx, |value| {
                let (Some(at), Some(default)) = (places.next(), value.get::<SetToDefault>()) else { return Ok(value) };
                Ok(match replacement(at)? {
                    Replacement::Value(value) => value,
                    Replacement::Null => Expr::new(self.mcx, Const::null(default.ty)),
                    Replacement::Later => value,
                })
            })
        })?;
        entry.source.set(RteSource::Values { rows, columns });
        Ok(())
    }
}

enum Replacement<'m, D: Design> {
    Value(Expr<'m, D>),
    Null,
    Later,
}

/// The VALUES lists at the top of an INSERT's join tree. A rule's action may have its own and the statement's.
fn inserted_rows<'m, D: Design>(query: &Query<'m, D>) -> impl Iterator<Item = (RtIndex, &'m RangeTblEntry<'m, D>)> {
    query.join_tree.items.iter().filter_map(|item| match item.kind() {
        JoinNodeKind::RangeTblRef(leaf) => Some((leaf.rel.get(), query.rte(leaf.rel.get()))),
        _ => None,
    })
}

fn rows_of<'m, D: Design>(entry: &RangeTblEntry<'m, D>) -> Rows<'m, D> {
    if let RteSource::Values { rows, .. } = entry.source.get() { rows } else { List::NIL }
}

fn has_defaults<D: Design>(entry: &RangeTblEntry<'_, D>) -> bool {
    rows_of(entry).iter().flatten().any(|value| value.is::<SetToDefault>())
}

/// Whether the column gets its default although `value` was written for it.
fn takes_default<'m, D: Design>(assignment: &Assignment<'m, D>, column: &Column, value: Expr<'m, D>) -> Result<bool> {
    let is_generated = column.generated != Generated::None;
    if value.is::<SetToDefault>()
        || (column.identity != Identity::None && assignment.overriding == Overriding::UserValue)
    {
        return Ok(true);
    }
    if !is_generated && (column.identity != Identity::Always || assignment.overriding == Overriding::SystemValue) {
        return Ok(false);
    }
    let name = &column.name;
    let what = if is_generated { "a generated column" } else { "an identity column defined as GENERATED ALWAYS" };
    let refuse = |error: Error| error.with_detail(format!("Column \"{name}\" is {what}."));
    if assignment.command != Command::Insert {
        return Err(refuse(error!(GENERATED_ALWAYS, "column \"{name}\" can only be updated to DEFAULT")));
    }
    if value.get::<Var>().is_some_and(|var| is_default_in_every_row(assignment.query, var)) {
        return Ok(true);
    }
    let error = refuse(error!(GENERATED_ALWAYS, "cannot insert a non-DEFAULT value into column \"{name}\""));
    Err(if is_generated { error } else { error.with_hint("Use OVERRIDING SYSTEM VALUE to override.") })
}

fn is_default_in_every_row<D: Design>(query: &Query<'_, D>, var: &Var<'_>) -> bool {
    let (rows, at) = (rows_of(query.rte(var.rel)), (var.attno as usize).wrapping_sub(1));
    !rows.is_empty() && rows.iter().all(|row| row.nth(at).is_some_and(|value| value.is::<SetToDefault>()))
}

/// `SET a[1] = x, a[2] = y` as one assignment, in which the second starts from the result of the first.
///
/// Legal only if each sets a part of the column. A domain checks the value once, at the end.
#[doc(alias = "process_matched_tle")]
fn merge_parts<'m, D: Design>(
    mcx: Mcx<'m, D>,
    earlier: Entry<'m, D>,
    later: Entry<'m, D>,
    column: &Column,
) -> Result<Entry<'m, D>> {
    let (first, second) = (earlier.expr.get(), later.expr.get());
    let merged = match (first.kind(), second.kind()) {
        (ExprKind::CoerceToDomain(first), ExprKind::CoerceToDomain(second)) => {
            chain_parts(mcx, first.arg, second.arg).map(|arg| Expr::new(mcx, CoerceToDomain { arg, ..second.clone() }))
        }
        _ => chain_parts(mcx, first, second),
    };
    let Some(merged) = merged else { bail!(SYNTAX_ERROR, "multiple assignments to same column \"{}\"", column.name) };
    Ok(mcx.node(TargetEntry { expr: Cell::new(merged), ..later.clone() }))
}

fn chain_parts<'m, D: Design>(mcx: Mcx<'m, D>, first: Expr<'m, D>, second: Expr<'m, D>) -> Option<Expr<'m, D>> {
    let sets_part = |expr: Expr<'m, D>| match expr.kind() {
        ExprKind::SubscriptingRef(subscripts) => subscripts.assigned.is_some(),
        _ => expr.is::<FieldStore<D>>(),
    };
    if !sets_part(first) || !sets_part(second) {
        return None;
    }
    Some(match (first.kind(), second.kind()) {
        (ExprKind::FieldStore(first), ExprKind::FieldStore(second)) => {
            let values = first.values.concat_copy(mcx, second.values).share();
            let fields = first.fields.concat_copy(mcx, second.fields).share();
            Expr::new(mcx, FieldStore { values, fields, ..*first })
        }
        (_, ExprKind::FieldStore(second)) => Expr::new(mcx, FieldStore { arg: first, ..*second }),
        (_, ExprKind::SubscriptingRef(second)) => {
            Expr::new(mcx, SubscriptingRef { container: first, ..second.clone() })
        }
        _ => return None,
    })
}
