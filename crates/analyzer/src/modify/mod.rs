//! Statements that change a table. UPDATE, DELETE and what all four share are here.

mod assignment;
mod insert;
mod merge;
mod on_conflict;
mod returning;

use pgloop_catalog::Relation;
use pgloop_nodes::expr::{CurrentOfExpr, Expr};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, RtePermissionInfo};
use pgloop_nodes::raw;

use crate::from::Naming;
use crate::scope::{Columns, Reach, ScopeItem};
use crate::state::{Analyzer, Clause};

/// The table that a statement changes.
#[derive(Clone, Copy)]
struct Target<'m, D: Design> {
    item: &'m ScopeItem<'m, D>,
    table: &'m Relation,
    permission: &'m RtePermissionInfo<'m>,
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformUpdateStmt")]
    pub(crate) fn update(&self, raw: &raw::UpdateStmt<'m, D>) -> Result<()> {
        self.with(raw.with_clause)?;
        let target = self.add_target_table(Command::Update, raw.relation, raw.relation.inh)?;
        self.choose_rows(target, raw.from_clause, raw.where_clause)?;
        self.returning(target, raw.returning_clause, Clause::Returning)?;
        self.query.target_list.put(self.set_list(target, raw.target_list)?);
        self.assign_query_collations(self.query)
    }

    #[doc(alias = "transformDeleteStmt")]
    pub(crate) fn delete(&self, raw: &raw::DeleteStmt<'m, D>) -> Result<()> {
        self.with(raw.with_clause)?;
        let target = self.add_target_table(Command::Delete, raw.relation, raw.relation.inh)?;
        self.choose_rows(target, raw.using_clause, raw.where_clause)?;
        self.returning(target, raw.returning_clause, Clause::Returning)?;
        self.assign_query_collations(self.query)
    }

    pub(crate) fn current_of(&self, raw: &raw::CurrentOfExpr<'m>) -> Result<Expr<'m, D>> {
        let rel = self.query.result_relation.get().expect("the parser allows CURRENT OF only in UPDATE and DELETE");
        Ok(Expr::new(self.mcx, CurrentOfExpr { rel, cursor: raw.cursor_name }))
    }

    /// Adds the target to the range table, but not yet to the scope. Its name never means a CTE.
    #[doc(alias = "setTargetTable")]
    fn add_target_table(&self, command: Command, name: &raw::RangeVar<'m, D>, inherits: bool) -> Result<Target<'m, D>> {
        let naming = Naming { alias: name.alias, ..Naming::implied(name.relname) };
        let item = &*self.add_table(self.open_table(name)?, naming, inherits)?;
        let Columns::Table { table, permission, .. } = item.columns else { unreachable!("a table was added") };
        self.query.command.set(command);
        self.query.result_relation.set(Some(item.rel));
        Ok(Target { item, table, permission })
    }

    /// Joins the target with `others`, which cannot refer to it, under `condition`.
    fn choose_rows(
        &self,
        target: Target<'m, D>,
        others: List<'m, raw::FromItem<'m, D>, D>,
        condition: Option<raw::Expr<'m, D>>,
    ) -> Result<()> {
        self.query.join_tree.items.lappend(self.mcx, self.leaf(target.item));
        self.scope.lappend(self.mcx, target.item);
        target.item.reach.set(Reach::Forbidden);
        self.add_sources(others)?;
        self.query.join_tree.quals.set(self.condition(condition, Clause::Where, "WHERE")?);
        Ok(())
    }
}
