//! SELECT, VALUES, set operations and WITH.

mod aggregate;
mod group_by;
mod grouped;
mod locate;
mod locking;
mod recursion;
mod set_operation;
mod sort;
mod targets;
mod values;
mod window;
mod with;

use pgloop_catalog::oids;
use pgloop_nodes::expr::Expr;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;
use pgloop_nodes::raw::{self, LimitOption};

pub(crate) use self::locate::first_var_of_level;
pub(crate) use self::set_operation::first_arm;
use self::sort::Keys;
pub(crate) use self::targets::Targets;
pub(crate) use self::values::check_row_length;
pub(crate) use self::with::Cte;
use crate::state::{Analyzer, Clause};

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// Analyzes a query one level down.
    #[doc(alias = "parse_sub_analyze")]
    pub(crate) fn subquery(&self, raw: &'m raw::SelectStmt<'m, D>) -> Result<&'m Query<'m, D>> {
        self.nested().statement(raw.into())
    }

    /// Like [`Self::subquery`], for a query whose literals and parameters take their types from where they go.
    pub(crate) fn untyped_subquery(&self, raw: &'m raw::SelectStmt<'m, D>) -> Result<&'m Query<'m, D>> {
        Analyzer { keeps_unknowns: true, ..self.nested() }.statement(raw.into())
    }

    pub(crate) fn select(&self, raw: &'m raw::SelectStmt<'m, D>) -> Result<()> {
        if let Some(into) = first_arm(raw).into_clause.filter(|into| self.shared.new_table != Some(into.rel.location)) {
            bail!(SYNTAX_ERROR, at into.rel.location, "SELECT ... INTO is not allowed here");
        }
        match raw.set_op {
            Some(operation) => self.set_operation_query(raw, operation),
            None if raw.values_lists.is_empty() => self.plain_select(raw),
            None => self.values_query(raw),
        }
    }

    #[doc(alias = "transformSelectStmt")]
    fn plain_select(&self, raw: &raw::SelectStmt<'m, D>) -> Result<()> {
        let query = self.query;
        self.with(raw.with_clause)?;
        self.window_defs.set(raw.window_clause);
        self.add_sources(raw.from_clause)?;
        self.add_targets(raw.target_list, Clause::SelectTarget, &query.target_list)?;
        query.join_tree.quals.set(self.condition(raw.where_clause, Clause::Where, "WHERE")?);
        query.having.set(self.condition(raw.having_clause, Clause::Having, "HAVING")?);
        self.order_by(raw.sort_clause)?;
        if !raw.group_clause.is_empty() {
            self.group_by(raw.group_clause, raw.group_distinct)?;
        }
        if !raw.distinct_clause.is_empty() {
            self.select_distinct(raw)?;
        }
        self.limits(raw)?;
        if !self.window_defs.is_empty() {
            self.define_windows()?;
        }
        if !self.keeps_unknowns {
            self.settle_unknowns(&query.target_list)?;
        }
        for clause in raw.locking_clause {
            self.lock_rows(clause)?;
        }
        self.assign_query_collations(query)?;
        if query.has_aggs.get() || !raw.group_clause.is_empty() || raw.having_clause.is_some() {
            self.apply_grouping()?;
        }
        Ok(())
    }

    /// WHERE, HAVING and other boolean clauses.
    #[inline(always)]
    #[doc(alias = "transformWhereClause")]
    pub(crate) fn condition(
        &self,
        raw: Option<raw::Expr<'m, D>>,
        clause: Clause,
        construct: &str,
    ) -> Result<Option<Expr<'m, D>>> {
        let Some(raw) = raw else { return Ok(None) };
        self.boolean_in(raw, clause, construct).map(Some)
    }

    #[inline(never)]
    fn boolean_in(&self, raw: raw::Expr<'m, D>, clause: Clause, construct: &str) -> Result<Expr<'m, D>> {
        self.to_boolean(self.expr_in(raw, clause)?, construct)
    }

    #[inline(always)]
    fn order_by(&self, items: raw::SortList<'m, D>) -> Result<()> {
        if !items.is_empty() {
            self.query
                .sort_clause
                .set(self.sort_keys(items, Keys::of_output(&self.query.target_list, Clause::OrderBy))?);
        }
        Ok(())
    }

    #[inline(always)]
    fn limits(&self, raw: &raw::SelectStmt<'m, D>) -> Result<()> {
        if let Some(offset) = raw.limit_offset {
            self.query.limit_offset.set(Some(self.row_count(offset, Clause::Offset)?));
        }
        if let Some(count) = raw.limit_count {
            self.query.limit_count.set(Some(self.row_count(count, Clause::Limit)?));
            let with_ties = raw.limit_option == LimitOption::WithTies;
            if with_ties && count.get::<raw::AConst>().is_some_and(|constant| constant.val == raw::Value::Null) {
                bail!(
                    INVALID_ROW_COUNT_IN_LIMIT_CLAUSE,
                    "row count cannot be null in FETCH FIRST ... WITH TIES clause"
                );
            }
            self.query.limit_with_ties.set(with_ties);
        }
        Ok(())
    }

    #[doc(alias = "transformLimitClause")]
    fn row_count(&self, raw: raw::Expr<'m, D>, clause: Clause) -> Result<Expr<'m, D>> {
        self.fixed_argument(self.expr_in(raw, clause)?, oids::INT8, clause.name())
    }

    /// An argument that is computed once for all rows, as the type `oid`.
    fn fixed_argument(&self, expr: Expr<'m, D>, oid: Oid, construct: &str) -> Result<Expr<'m, D>> {
        let expr = self.to_type(expr, oid, -1, construct)?;
        if let Some(location) = first_var_of_level(&expr, 0) {
            bail!(INVALID_COLUMN_REFERENCE, at location, "argument of {construct} must not contain variables");
        }
        Ok(expr)
    }
}
