//! The rows and the width of base relations and of joins.

use std::ptr;

use pgloop_catalog::{Catalog, Relation};
use pgloop_nodes::expr::ExprKind;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;

use super::{Estimator, JoinSides};
use crate::clauses::placeholder_info;
use crate::cost::{clamp_rows, clauses_cost, expr_cost, expr_width, type_width};
use crate::state::{Clause, Clauses, ForeignKeyColumn, ForeignKeyInfo, QualCost, Rel, Relids, Root};

/// The width of a table's rows, without their headers.
#[inline]
pub(crate) fn row_width(catalog: &Catalog, relation: &Relation) -> i32 {
    relation.live_columns().map(|column| type_width(catalog, column.type_oid, column.typmod)).sum()
}

/// Works out the rows and the width of a base relation, once its tuples are known.
#[doc(alias = "set_baserel_size_estimates")]
pub(crate) fn size_base_rel<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) {
    let base = rel.base();
    rel.rows.set(clamp_rows(base.tuples.get() * Estimator::of_scan(root).clauses(&base.restrictions)));
    base.restriction_cost.set(clauses_cost(root.catalog, &base.restrictions));

    let (mut cost, mut width) = (QualCost::default(), 0i32);
    let mut whole_rows = 0;
    for expr in &rel.target.get().exprs {
        width = width.saturating_add(match expr.kind() {
            ExprKind::Var(var) if var.rel == base.index && var.attno == 0 => {
                whole_rows += 1;
                continue;
            }
            ExprKind::Var(var) if var.rel == base.index => {
                let known = base.column(var.attno).width;
                if known.get() == 0 {
                    known.set(type_width(root.catalog, var.ty.oid, var.ty.typmod));
                }
                known.get()
            }
            ExprKind::PlaceHolderVar(holder) if base.parent.is_none() => {
                cost += expr_cost(root.catalog, &holder.arg);
                placeholder_info(root, holder).width
            }
            _ => {
                cost += expr_cost(root.catalog, &expr);
                expr_width(root, expr)
            }
        });
    }
    // Whole-row Vars are sized last, since their width is the sum of the columns' widths.
    if whole_rows > 0 {
        let known = base.column(0).width;
        if known.get() == 0 {
            known.set(whole_row_width(root, rel));
        }
        width = width.saturating_add(known.get().saturating_mul(whole_rows));
    }
    rel.target.get().cost.set(cost);
    rel.target.get().width.set(width);
}

fn whole_row_width<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> i32 {
    const HEADER_BYTES: i32 = 24;
    let of_columns = || rel.base().widths.iter().map(Cell::get).fold(0, i32::saturating_add);
    let of_table = |table| row_width(root.catalog, root.catalog.relation(table));
    rel.base().rte.relation().map_or_else(of_columns, of_table).saturating_add(HEADER_BYTES)
}

/// Sizes the scan of a subquery that has been planned.
#[doc(alias = "set_subquery_size_estimates")]
pub(crate) fn size_subquery<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) {
    let base = rel.base();
    let Some(subroot) = base.subroot.get() else { return };
    base.tuples.set(subroot.final_rel().cheapest().rows);
    if subroot.query.set_operations.get().is_none() {
        for (entry, width) in subroot.query.output().zip(&base.widths[1..]) {
            if let ExprKind::Var(_) = entry.expr.get().kind() {
                width.set(expr_width(subroot, entry.expr.get()));
            }
        }
    }
    size_base_rel(root, rel);
}

/// The two inputs of a join, as they stand in its special join if it has one.
#[derive(Clone, Copy)]
pub(crate) struct JoinSize<'m> {
    pub(crate) left: Relids<'m>,
    pub(crate) left_rows: f64,
    pub(crate) sides: JoinSides<'m>,
}

impl<'m> JoinSize<'m> {
    /// The rows of the join of `join`, which tests `clauses`.
    #[doc(alias = "calc_joinrel_size_estimate")]
    pub(crate) fn rows<D: Design>(self, root: Root<'m, D>, join: Relids<'m>, clauses: Clauses<'m, D>) -> f64 {
        let (mcx, estimator) = (root.mcx, Estimator::of_join(root, self.sides));
        let (by_keys, clauses) = self.apply_foreign_keys(root, clauses);
        let (left, right) = (self.left_rows, self.sides.right_rows);
        let (matching, passing) = match self.sides.join_type {
            JoinType::Inner | JoinType::Semi => (by_keys * estimator.clauses(clauses), 1.0),
            _ => {
                let (mut conditions, mut filters) = (OwnedList::new(), OwnedList::new());
                for clause in clauses {
                    if clause.is_filter_at(join) { &mut filters } else { &mut conditions }.lappend(mcx, clause);
                }
                let shares = (by_keys * estimator.clauses(&conditions), estimator.clauses(&filters));
                conditions.free(mcx);
                filters.free(mcx);
                shares
            }
        };
        let rows = match self.sides.join_type {
            JoinType::Semi => left * matching,
            JoinType::Anti => left * (1.0 - matching),
            JoinType::Left => (left * right * matching).max(left),
            JoinType::Full => (left * right * matching).max(left).max(right),
            _ => left * right * matching,
        };
        clamp_rows(rows * passing)
    }

    /// Each referencing row matches one referenced row. Returns the selectivity of the clauses that follow foreign
    /// keys, and the other clauses.
    #[doc(alias = "get_foreign_key_join_selectivity")]
    fn apply_foreign_keys<D: Design>(self, root: Root<'m, D>, mut clauses: Clauses<'m, D>) -> (f64, Clauses<'m, D>) {
        let is_semi = matches!(self.sides.join_type, JoinType::Semi | JoinType::Anti);
        let mut selectivity = 1.0;
        for key in &root.foreign_keys {
            let (from, to, right) = (key.referencing.get(), key.referenced.get(), self.sides.right);
            let applies = if is_semi {
                self.left.contains(from) && right.single() == Some(to)
            } else {
                self.left.contains(from) && right.contains(to) || right.contains(from) && self.left.contains(to)
            };
            if !applies {
                continue;
            }
            let mut others = clauses.copy(root.mcx);
            others.retain(root.mcx, |clause| !key.columns.iter().any(|column| column.is_tested_by(clause)));
            if others.len() == clauses.len() || clauses.len() - others.len() != key.join_clause_count() {
                continue;
            }
            clauses = others.share();
            let referenced = root.rel(to);
            selectivity *= if is_semi { referenced.rows.get() } else { 1.0 } / referenced.base().tuples.get().max(1.0);
            // A column that equals a constant has been filtered on both sides, which must count only once.
            for restriction in key.columns.iter().filter_map(ForeignKeyColumn::constant_restriction) {
                selectivity /= Estimator::of_scan(root).clause(restriction).max(f64::MIN_POSITIVE);
            }
        }
        (selectivity.min(1.0), clauses)
    }
}

impl<D: Design> ForeignKeyInfo<'_, D> {
    fn join_clause_count(&self) -> usize {
        let count = |column: &ForeignKeyColumn<'_, D>| {
            column.class.map_or(column.clauses.len(), |(class, _)| usize::from(!class.has_const.get()))
        };
        self.columns.iter().map(count).sum()
    }
}

impl<'m, D: Design> ForeignKeyColumn<'m, D> {
    fn is_tested_by(&self, clause: Clause<'m, D>) -> bool {
        match (self.class, clause.parent_class.get()) {
            (Some((class, _)), Some(parent)) => ptr::eq(class, parent),
            _ => self.clauses.contains_same(clause),
        }
    }

    fn constant_restriction(&self) -> Option<Clause<'m, D>> {
        let (class, member) = self.class.filter(|(class, _)| class.has_const.get())?;
        class.derived.iter().find(|clause| clause.members.get().is_some_and(|(left, _)| ptr::eq(left, member)))
    }
}
