//! Moves restrictions into a subquery, and stops it from computing columns that nothing reads.
//!
//! `(SELECT a, sum(b) FROM t GROUP BY a) s WHERE s.a = 1` becomes `(SELECT ... GROUP BY a HAVING a = 1) s`. That is
//! legal only if filtering early leaves the remaining rows as they were: not under LIMIT, nor under a window function
//! unless whole partitions go.

use pgloop_nodes::expr::{Const, Expr, ExprKind, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    Query, RteSource, SetOperand, SetOperandKind, SetOperation, SetOperator, SortGroupClauses, TargetEntry, and_also,
    replace_vars, target_expr,
};
use pgloop_nodes::tree::{Step, any, visit};

use super::run_conditions::add_run_condition;
use crate::prep::{has_set_call, has_subplans, is_leaky, is_volatile};
use crate::state::{Clause, Rel, Root};

/// Moves into `subquery` each restriction of `rel` that can go.
pub(super) fn push_restrictions<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, subquery: &'m Query<'m, D>) {
    let base = rel.base();
    let mut pusher = Pusher { root, rel, unsafe_columns: OwnedBitset::new(), refuses_volatile: false };
    if base.restrictions.is_empty() || !pusher.examine(subquery) {
        return;
    }
    let mut kept = OwnedList::new();
    for clause in &base.restrictions {
        if pusher.can_push(clause) {
            pusher.push(subquery, clause.expr);
        } else if !(pusher.can_end_windows(subquery, clause) && add_run_condition(root, subquery, clause.expr)) {
            kept.lappend(root.mcx, clause);
        }
    }
    base.restrictions.put(kept);
}

struct Pusher<'m, D: Design> {
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    unsafe_columns: OwnedBitset<'m>,
    /// Whether a volatile condition would be evaluated for other rows than before.
    refuses_volatile: bool,
}

impl<'m, D: Design> Pusher<'m, D> {
    /// Notes what may not be pushed into `query`; false if nothing may.
    #[doc(alias = "subquery_is_pushdown_safe")]
    fn examine(&mut self, query: &'m Query<'m, D>) -> bool {
        if query.limit_count.get().or(query.limit_offset.get()).is_some() || !query.grouping_sets.get().is_empty() {
            return false;
        }
        self.refuses_volatile |=
            !query.distinct_clause.get().is_empty() || query.has_window_funcs.get() || query.has_target_srfs.get();
        if let Some(top) = query.set_operations.get() {
            return self.examine_operand(query, top, top.into());
        }
        for entry in query.output() {
            if !self.can_filter_on(query, entry) {
                self.unsafe_columns.insert(self.root.mcx, entry.resno.get() as usize);
            }
        }
        true
    }

    fn examine_operand(&mut self, query: &Query<'m, D>, top: &SetOperation<'m, D>, operand: SetOperand<'m, D>) -> bool {
        guard(|| match operand.kind() {
            SetOperandKind::SetOperation(operation) => {
                operation.op != SetOperator::Except
                    && [operation.left, operation.right]
                        .into_iter()
                        .all(|input| self.examine_operand(query, top, input))
            }
            SetOperandKind::RangeTblRef(leaf) => {
                let Some(arm) = query.rte(leaf.rel.get()).subquery() else { return false };
                for (entry, _) in arm.output().zip(top.columns.types).filter(|(it, ty)| it.expr.get().type_oid() != *ty)
                {
                    self.unsafe_columns.insert(self.root.mcx, entry.resno.get() as usize);
                }
                arm.set_operations.get().is_none() && self.examine(arm)
            }
        })
    }

    fn can_filter_on(&self, query: &Query<'m, D>, entry: &TargetEntry<'m, D>) -> bool {
        let is_among =
            |keys: SortGroupClauses<'m, D>| keys.iter().any(|key| key.target_ref == entry.sort_group_ref.get());
        !has_side_effects(self.root, query, entry.expr.get())
            && (!query.has_distinct_on.get() || is_among(query.distinct_clause.get()))
            && (!query.has_window_funcs.get() || query.windows.get().iter().all(|window| is_among(window.partition_by)))
    }

    #[doc(alias = "qual_is_pushdown_safe")]
    fn can_push(&self, clause: Clause<'m, D>) -> bool {
        let base = self.rel.base();
        let is_barrier = matches!(base.rte.source.get(), RteSource::Subquery { security_barrier: true, .. });
        let must_stay = |expr: Expr<'m, D>| match expr.kind() {
            ExprKind::Var(var) => {
                var.rel != base.index || var.attno == 0 || self.unsafe_columns.view().contains(var.attno as usize)
            }
            ExprKind::PlaceHolderVar(_) => true,
            _ => false,
        };
        !(clause.pseudoconstant
            || clause.volatile && self.refuses_volatile
            || is_barrier && is_leaky(self.root.catalog, &clause.expr)
            || has_subplans(&clause.expr)
            || any(&clause.expr, must_stay))
    }

    fn can_end_windows(&self, query: &Query<'m, D>, clause: Clause<'m, D>) -> bool {
        // A run condition would change which rows DISTINCT ON chooses from.
        query.has_window_funcs.get() && !query.has_distinct_on.get() && !clause.volatile
    }

    #[doc(alias = "subquery_push_qual")]
    fn push(&self, query: &'m Query<'m, D>, condition: Expr<'m, D>) {
        if query.set_operations.get().is_some() {
            return query.range_table.iter().filter_map(|rte| rte.subquery()).for_each(|arm| self.push(arm, condition));
        }
        let (mcx, base) = (self.root.mcx, self.rel.base());
        let output =
            |var: &'m Var<'m>| target_expr(query.target_list.get(), var.attno).map_or(var.into(), |it| it.copy_to(mcx));
        let condition = replace_vars(mcx, &condition, base.index, output);
        let is_grouped = query.has_aggs.get() || !query.group_clause.get().is_empty() || query.having.get().is_some();
        let quals = if is_grouped { &query.having } else { &query.join_tree.quals };
        quals.set(and_also(mcx, quals.get(), Some(condition)));
    }
}

/// Whether computing an output changes the number of rows, or anything else.
fn has_side_effects<'m, D: Design>(root: Root<'m, D>, query: &Query<'m, D>, output: Expr<'m, D>) -> bool {
    let is_special = |expr| query.has_target_srfs.get() && has_set_call(&expr) || is_volatile(root.catalog, &expr);
    // The column of a grouping step stands for one of its expressions.
    let hides_one = |part: Expr<'m, D>| match part.kind() {
        ExprKind::Var(var) if var.levels_up == 0 => match query.rte(var.rel).source.get() {
            RteSource::Group(keys) => keys.nth(var.attno as usize - 1).is_some_and(is_special),
            _ => false,
        },
        _ => false,
    };
    is_special(output) || !query.group_clause.get().is_empty() && any(&output, hides_one)
}

/// Replaces with nulls the outputs that `rel` does not read, so that the others keep their numbers.
#[doc(alias = "remove_unused_subquery_outputs")]
pub(super) fn drop_unused_outputs<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, subquery: &'m Query<'m, D>) {
    let (mcx, base) = (root.mcx, rel.base());
    if subquery.set_operations.get().is_some() {
        return;
    }
    let mut used = OwnedBitset::new();
    let clauses = base.restrictions.iter().map(|clause| clause.expr);
    for expr in rel.target.get().exprs.iter().chain(clauses).chain(&subquery.run_conditions) {
        visit(&expr, |part| {
            if let ExprKind::Var(var) = part.kind()
                && var.rel == base.index
            {
                used.insert(mcx, var.attno as usize);
            }
            Step::Descend
        });
    }
    let is_used = |entry: &TargetEntry<'m, D>| {
        entry.sort_group_ref.get() != 0 || used.view().contains(0) || used.view().contains(entry.resno.get() as usize)
    };
    for entry in
        subquery.output().filter(|entry| !is_used(entry) && !has_side_effects(root, subquery, entry.expr.get()))
    {
        entry.expr.set(Expr::new(mcx, Const::null(entry.expr.get().full_type())));
    }
}
