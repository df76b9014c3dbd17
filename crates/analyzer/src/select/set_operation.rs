//! UNION, INTERSECT and EXCEPT.

use pgloop_catalog::oids;
use pgloop_nodes::expr::{Const, Expr, FullType, Param, SetToDefault, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    ColumnTypes, Query, RangeTblRef, SetOperand, SetOperation, SetOperator, SortGroupClause, TargetEntry,
};
use pgloop_nodes::raw;

use super::first_var_of_level;
use crate::from::Naming;
use crate::resolve::common_typmod;
use crate::scope::{Columns, ScopeItem};
use crate::state::Analyzer;

/// An input of a set operation.
struct Arm<'m, D: Design> {
    operand: SetOperand<'m, D>,
    /// For a leaf, its query's own entries. For an operation, stand-ins with its columns' types.
    outputs: OwnedList<'m, &'m TargetEntry<'m, D>, D>,
    /// The leftmost leaf, which names the columns.
    first: &'m ScopeItem<'m, D>,
}

/// The leftmost SELECT of a tree of set operations.
#[inline]
pub(crate) fn first_arm<'m, D: Design>(mut select: &'m raw::SelectStmt<'m, D>) -> &'m raw::SelectStmt<'m, D> {
    while let Some(operation) = select.set_op {
        select = operation.larg;
    }
    select
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformSetOperationStmt")]
    pub(super) fn set_operation_query(
        &self,
        raw: &raw::SelectStmt<'m, D>,
        operation: &raw::SetOp<'m, D>,
    ) -> Result<()> {
        let (mcx, query) = (self.mcx, self.query);
        refuse_locking(raw)?;
        self.with(raw.with_clause)?;
        let (top, arm) = self.set_operation(operation, true)?;
        query.set_operations.set(Some(top));

        let named = arm.first.entry.subquery().into_iter().flat_map(Query::output);
        for (entry, ty) in named.zip(top.columns.iter()) {
            let var = Var { location: entry.expr.get().location(), ..Var::new(arm.first.rel, entry.resno.get(), ty) };
            self.add_target(&query.target_list, Expr::new(mcx, var), entry.name.get())?;
        }
        if !raw.sort_clause.is_empty() {
            self.order_result(raw.sort_clause, arm.first, top.columns)?;
        }
        self.limits(raw)?;
        self.assign_query_collations(query)
    }

    /// ORDER BY sees the result's columns, and no table.
    fn order_result(
        &self,
        items: raw::SortList<'m, D>,
        first: &ScopeItem<'m, D>,
        columns: ColumnTypes<'m, D>,
    ) -> Result<()> {
        let (mcx, query, visible) = (self.mcx, self.query, self.scope.len());
        let result =
            mcx.node(ScopeItem::new(first.entry, first.rel, Columns::numbered(mcx, first.rel, columns.iter())));
        result.name_visible.set(false);
        self.scope.lappend(mcx, result);
        self.order_by(items)?;
        self.scope.edit(mcx, |scope| scope.truncate(mcx, visible));
        match query.target_list.nth(columns.types.len()) {
            None => Ok(()),
            Some(extra) => Err(error!(FEATURE_NOT_SUPPORTED, at extra.expr.get().location(), "invalid UNION/INTERSECT/EXCEPT ORDER BY clause")
                .with_detail("Only result column names can be used, not expressions or functions.")
                .with_hint("Add the expression/function to every SELECT, or move the UNION into a FROM clause.")),
        }
    }

    #[doc(alias = "transformSetOperationTree")]
    fn arm(&self, raw: &'m raw::SelectStmt<'m, D>) -> Result<Arm<'m, D>> {
        if let Some(into) = raw.into_clause.filter(|into| self.shared.new_table != Some(into.rel.location)) {
            bail!(SYNTAX_ERROR, at into.rel.location, "INTO is only allowed on first SELECT of UNION/INTERSECT/EXCEPT");
        }
        refuse_locking(raw)?;
        let has_own_clauses = !raw.sort_clause.is_empty()
            || raw.limit_offset.is_some()
            || raw.limit_count.is_some()
            || raw.with_clause.is_some();
        match raw.set_op.filter(|_| !has_own_clauses) {
            Some(operation) => Ok(guard(|| self.set_operation(operation, false))?.1),
            None => self.leaf_arm(raw),
        }
    }

    fn leaf_arm(&self, raw: &'m raw::SelectStmt<'m, D>) -> Result<Arm<'m, D>> {
        let (mcx, query) = (self.mcx, self.untyped_subquery(raw)?);
        if !self.scope.is_empty()
            && let Some(location) = first_var_of_level(query, 1)
        {
            bail!(INVALID_COLUMN_REFERENCE, at location,
                "UNION/INTERSECT/EXCEPT member statement cannot refer to other relations of same query level");
        }
        let name = mcx.format(format_args!("*SELECT* {}", self.query.range_table.len() + 1));
        let first = self.add_subquery(query, Naming::implied(name))?;
        let operand = SetOperand::new(mcx, RangeTblRef { rel: Cell::new(first.rel) });
        Ok(Arm { operand, outputs: OwnedList::collect(mcx, query.output()), first })
    }

    fn set_operation(&self, raw: &raw::SetOp<'m, D>, is_top: bool) -> Result<(&'m SetOperation<'m, D>, Arm<'m, D>)> {
        let mcx = self.mcx;
        let left = self.arm(raw.larg)?;
        let recursive = self.defines.filter(|cte| is_top && cte.recursive.get());
        if let Some(cte) = recursive {
            // The recursive term is about to refer to these columns.
            let types = left.outputs.iter().map(|entry| entry.expr.get().full_type());
            cte.set_columns(mcx, left.first.names.columns.iter().zip(types))?;
        }
        let right = self.arm(raw.rarg)?;
        let construct = match raw.op {
            SetOperator::Union => "UNION",
            SetOperator::Intersect => "INTERSECT",
            SetOperator::Except => "EXCEPT",
        };
        if left.outputs.len() != right.outputs.len() {
            let location = right.outputs.iter().fold(Location::NONE, |first, it| first.or(it.expr.get().location()));
            bail!(SYNTAX_ERROR, at location, "each {construct} query must have the same number of columns");
        }

        let compares = !(raw.op == SetOperator::Union && raw.all);
        let (mut types, mut keys, mut outputs) =
            (Buffer::with_capacity(mcx, left.outputs.len()), OwnedList::new(), OwnedList::new());
        for pair in left.outputs.iter().zip(&right.outputs) {
            let (ty, location) = self.unify_outputs(pair.into(), construct, compares)?;
            types.push(mcx, ty);
            if compares {
                let key = self.key_of_type(ty.oid, location)?;
                // A recursive UNION can only hash, so it takes on trust that a record's fields can be hashed.
                let hashable =
                    key.hashable || recursive.is_some() && matches!(ty.oid, oids::RECORD | oids::RECORD_ARRAY);
                keys.lappend(mcx, mcx.node(SortGroupClause { hashable, ..key }));
            }
            if !is_top {
                let stand_in = Expr::new(mcx, SetToDefault { ty, location });
                outputs.lappend(mcx, mcx.node(TargetEntry::new(stand_in, 0, None, false)));
            }
        }
        let operation = mcx.node(SetOperation {
            op: raw.op,
            all: raw.all,
            left: left.operand,
            right: right.operand,
            columns: ColumnTypes::collect(mcx, types.iter().copied()),
            group_clauses: keys.share(),
        });
        Ok((operation, Arm { operand: operation.into(), outputs, first: left.first }))
    }

    /// The type of a result column, and where the input is that decided it.
    ///
    /// Casts are only checked, and left to the planner, but a literal or a parameter takes the type at once.
    fn unify_outputs(
        &self,
        entries: [&TargetEntry<'m, D>; 2],
        construct: &str,
        compares: bool,
    ) -> Result<(FullType, Location)> {
        let mcx = self.mcx;
        let mut exprs = entries.map(|entry| entry.expr.get());
        let (oid, decisive) = self.common_type(List::of(mcx, exprs), construct)?;
        for (expr, entry) in exprs.iter_mut().zip(entries) {
            if expr.type_oid() != oids::UNKNOWN {
                *expr = self.to_common_type(*expr, oid, construct)?;
            } else if expr.is::<Const>() || expr.is::<Param>() {
                *expr = self.to_common_type(*expr, oid, construct)?;
                entry.expr.set(*expr);
            }
        }
        let typmod = common_typmod(List::of(mcx, exprs), oid);
        let collation = self.common_collation(List::of(mcx, exprs), !compares)?;
        Ok((FullType { oid, typmod, collation }, decisive.location()))
    }
}

fn refuse_locking<D: Design>(raw: &raw::SelectStmt<'_, D>) -> Result<()> {
    match raw.locking_clause.first() {
        Some(clause) => {
            bail!(FEATURE_NOT_SUPPORTED, "{} is not allowed with UNION/INTERSECT/EXCEPT", clause.strength.keywords())
        }
        None => Ok(()),
    }
}
