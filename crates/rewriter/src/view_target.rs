//! Turning a change of an automatically updatable view into a change of the relation under it.

use pgloop_catalog::{CheckOption, Column, Relation, View, oids};
use pgloop_nodes::expr::{Const, CurrentOfExpr, Expr, FullType, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    Alias, Command, OnConflictExpr, Query, RangeTblEntry, Renumbering, RtIndex, RtePermissionInfo, TargetEntry,
    TargetList, WithCheckOption, change_rel, has_sublinks, replace_vars, row_version, shift_levels, target_expr,
    whole_row,
};

use crate::rules::add_qual;
use crate::{Rewriter, updatable};

/// The columns of the relation `entry`, as expressions over the relation `table` that is changed in its place.
pub(crate) struct Columns<'m, D: Design> {
    pub(crate) mcx: Mcx<'m, D>,
    pub(crate) entry: &'m RangeTblEntry<'m, D>,
    pub(crate) targets: TargetList<'m, D>,
    pub(crate) table: RtIndex,
}

impl<'m, D: Design> Columns<'m, D> {
    pub(crate) fn value(&self, var: &Var<'m>) -> Expr<'m, D> {
        let mcx = self.mcx;
        let column = |attno| target_expr(self.targets, attno);
        let value = if var.attno == 0 { Some(whole_row(mcx, var, self.entry, column)) } else { column(var.attno) };
        let value = value.unwrap_or_else(|| Expr::new(mcx, Const::null(var.ty)));
        let value = row_version(mcx, value, self.table, var.returning);
        shift_levels(mcx, &value, var.levels_up as i32, 0)
    }
}

impl<'m, D: Design> Rewriter<'_, 'm, D> {
    /// `UPDATE v SET a = 1 WHERE p`, where `v` is `SELECT x AS a FROM t WHERE q`, becomes
    /// `UPDATE t SET x = 1 WHERE p AND q`.
    ///
    /// Legal if each row of the view is one row of `t`, and each assigned column is a column of `t`.
    #[doc(alias = "rewriteTargetView")]
    pub(crate) fn aim_at_table(
        &mut self,
        query: &'m Query<'m, D>,
        index: RtIndex,
        relation: &'m Relation,
    ) -> Result<&'m Query<'m, D>> {
        let (mcx, Some(view)) = (self.mcx, &relation.view) else { return Ok(query) };
        let definition = self.definitions.view_query(mcx, &view.query)?;
        self.spend(definition)?;
        if !view.security_invoker {
            self.lend_owner(relation, definition);
        }
        let inner = updatable::check(self.catalog, query, relation, definition)?;
        if query.join_tree.quals.get().is_some_and(|quals| quals.is::<CurrentOfExpr>()) {
            bail!(FEATURE_NOT_SUPPORTED, "WHERE CURRENT OF on a view is not implemented");
        }
        let table = self.add_table(query, index, definition, inner);
        let targets = change_rel(mcx, &definition.target_list.get(), inner, table);
        let columns = Columns { mcx, entry: query.rte(index), targets, table };

        let query = mcx.node(replace_vars(mcx, query, index, |var| columns.value(var)));
        let query = Renumbering::new(mcx).changing(index, table).query(query);
        query.has_sublinks.set(query.has_sublinks.get() || definition.has_sublinks.get());
        for entry in updatable::assignments(query) {
            entry.resno.set(table_column(targets, entry.resno.get()).unwrap_or(entry.resno.get()));
        }
        let query = match query.on_conflict.get() {
            Some(conflict) => self.aim_excluded(query, conflict, &columns),
            None => query,
        };
        let condition = || change_rel(mcx, &definition.join_tree.quals.get(), inner, table);
        if query.command.get() != Command::Insert {
            restrict(mcx, query, table, view, condition());
        }
        if updatable::assigns(query) {
            add_check_option(mcx, query, relation.oid, view, condition);
        }
        Ok(query)
    }

    /// Moves the entry of the view's table into the statement, with the columns that are assigned through the view.
    fn add_table(&self, query: &Query<'m, D>, index: RtIndex, definition: &Query<'m, D>, inner: RtIndex) -> RtIndex {
        let (mcx, view, table) = (self.mcx, query.rte(index), definition.rte(inner));
        let permissions_of = |query: &Query<'m, D>, entry: &RangeTblEntry<'m, D>| {
            query.permissions.nth((entry.permission_index.get() as usize).wrapping_sub(1))
        };
        if let (Some(outer), Some(own)) = (permissions_of(query, view), permissions_of(definition, table)) {
            let offset = RtePermissionInfo::COLUMN_OFFSET;
            let targets = definition.target_list.get();
            let translate = |columns: Bitset<'m>| {
                let own = columns.iter().filter_map(|member| table_column(targets, member as i16 - offset));
                Bitset::collect(mcx, own.map(|attno| (attno + offset) as usize))
            };
            // The table counts as read, and so needs SELECT policies, only if the statement reads the view's columns.
            if outer.selected.get().is_empty() {
                own.selected.take();
            }
            own.inserted.set(translate(outer.inserted.get()));
            own.updated.set(translate(outer.updated.get()));
            query.permissions.lappend(mcx, own);
            table.permission_index.set(query.permissions.len() as u32);
        }
        table.inherits.set(table.inherits.get() && query.command.get() != Command::Insert);
        table.security_quals.set(view.security_quals.take());
        query.add_rte(mcx, table)
    }

    /// Gives ON CONFLICT an EXCLUDED that has the table's columns.
    fn aim_excluded(
        &self,
        query: &'m Query<'m, D>,
        conflict: &OnConflictExpr<'m, D>,
        columns: &Columns<'m, D>,
    ) -> &'m Query<'m, D> {
        let (mcx, table) = (self.mcx, query.rte(columns.table));
        let (Some(old), Some(oid)) = (conflict.excluded.get(), table.relation()) else { return query };
        let relation = self.catalog.relation(oid);
        let names = mcx.node(Alias { name: name!("excluded"), columns: table.names.get().columns });
        let entry =
            RangeTblEntry { aliased: true, in_from_clause: false, ..RangeTblEntry::new(names, table.source.get()) };
        let new = query.add_rte(mcx, mcx.node(entry));
        let column_entry = |column: &Column| {
            let value = if column.dropped {
                Expr::new(mcx, Const::null(FullType::plain(oids::INT4)))
            } else {
                Expr::new(mcx, Var::new(new, column.number, type_of(column)))
            };
            TargetEntry::new(value, column.number, Some(mcx.name(column.name.as_name())), false)
        };
        let row = TargetEntry::new(Expr::new(mcx, Var::new(new, 0, FullType::plain(relation.row_type))), 0, None, true);
        let entries = relation.columns.iter().map(column_entry).chain([row]);
        conflict.excluded.set(Some(new));
        conflict.excluded_targets.set(List::collect(mcx, entries.map(|entry| mcx.node(entry))));
        let targets = change_rel(mcx, &columns.targets, columns.table, new);
        let excluded = Columns { targets, table: new, ..*columns };
        query.on_conflict.set(replace_vars(mcx, &query.on_conflict.get(), old, |var| excluded.value(var)));
        query
    }
}

pub(crate) fn type_of(column: &Column) -> FullType {
    FullType { oid: column.type_oid, typmod: column.typmod, collation: column.collation }
}

fn table_column<D: Design>(targets: TargetList<'_, D>, view_column: i16) -> Option<i16> {
    updatable::table_column(targets.nth((view_column as usize).wrapping_sub(1))?).ok()
}

/// Limits the change to the view's rows. A barrier's condition is tested before any of the statement's own.
fn restrict<'m, D: Design>(
    mcx: Mcx<'m, D>,
    query: &Query<'m, D>,
    table: RtIndex,
    view: &View,
    condition: Option<Expr<'m, D>>,
) {
    match condition {
        Some(condition) if view.security_barrier => {
            let security_quals = &query.rte(table).security_quals;
            let mut quals = security_quals.get().copy(mcx);
            quals.lcons(mcx, condition);
            security_quals.set(quals.share());
        }
        _ => add_qual(mcx, query, condition),
    }
}

/// Has new rows tested against the view's condition, if it or a view above it with CASCADED says so.
fn add_check_option<'m, D: Design>(
    mcx: Mcx<'m, D>,
    query: &Query<'m, D>,
    oid: Oid,
    view: &View,
    condition: impl FnOnce() -> Option<Expr<'m, D>>,
) {
    let cascaded =
        view.check_option == CheckOption::Cascaded || query.check_options.first().is_some_and(|above| above.cascaded);
    if cascaded || view.check_option == CheckOption::Local {
        let quals = condition();
        if cascaded || quals.is_some() {
            query.has_sublinks.set(query.has_sublinks.get() || has_sublinks(&quals));
            query
                .check_options
                .lcons(mcx, mcx.node(WithCheckOption { relation: oid, quals: Cell::new(quals), cascaded }));
        }
    }
}
