//! How many distinct values an expression has.

use pgloop_catalog::{oids, system_column};
use pgloop_nodes::expr::{Expr, ExprKind, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, RteSource, SortGroupClauses, TargetEntry};
use pgloop_nodes::tree::{Step, visit};

use crate::cost::clamp_rows;
use crate::state::{IndexOptInfo, Rel, Root};

/// The guess for a column that nothing is known about.
const DEFAULT_DISTINCT: f64 = 200.0;

/// An expression, with what is known about its values.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'m, D: Design> {
    pub(crate) expr: Expr<'m, D>,
    /// Whether it reads any relation that is being estimated.
    pub(crate) varies: bool,
    /// The relation, if it reads just one.
    pub(crate) rel: Option<Rel<'m, D>>,
    pub(crate) unique: bool,
}

/// A number of distinct values.
#[derive(Clone, Copy)]
pub(crate) struct Distinct {
    pub(crate) count: f64,
    pub(crate) is_guess: bool,
}

impl<'m, D: Design> Operand<'m, D> {
    /// With `only`, the columns of other relations count as parameters.
    #[inline(always)]
    #[doc(alias = "examine_variable")]
    pub(crate) fn examine(root: Root<'m, D>, expr: Expr<'m, D>, only: Option<usize>) -> Self {
        match expr.kind() {
            ExprKind::Const(_) | ExprKind::Param(_) => Operand { expr, varies: false, rel: None, unique: false },
            _ => {
                let expr = expr.strip_relabels();
                let (rel, varies) = Self::sources(root, expr, only);
                Operand { expr, varies, rel, unique: rel.is_some_and(|rel| is_unique(root, rel, expr)) }
            }
        }
    }

    /// The one relation that `expr` reads, if any, and whether it reads any relation that is being estimated.
    #[inline(always)]
    pub(super) fn sources(root: Root<'m, D>, expr: Expr<'m, D>, only: Option<usize>) -> (Option<Rel<'m, D>>, bool) {
        let Some(var) = expr.get::<Var>() else { return Self::search_sources(root, expr, only) };
        let varies = only.is_none_or(|only| only == var.rel.get());
        (root.find_rel(var.rel.get()).filter(|_| varies), varies)
    }

    #[inline(never)]
    fn search_sources(root: Root<'m, D>, expr: Expr<'m, D>, only: Option<usize>) -> (Option<Rel<'m, D>>, bool) {
        let (mut found, mut several, mut varies) = (None, false, false);
        visit(&expr, |expr| {
            if let Some(index) = expr.get::<Var>().map(|var| var.rel.get()) {
                several |= found.is_some_and(|found| found != index);
                varies |= only.is_none_or(|only| only == index);
                found = Some(index);
            }
            Step::Descend
        });
        (found.filter(|_| varies && !several).and_then(|index| root.find_rel(index)), varies)
    }

    #[inline(always)]
    #[doc(alias = "get_variable_numdistinct")]
    pub(crate) fn distinct(&self) -> Distinct {
        let known = |count| Distinct { count, is_guess: false };
        let attno = if let ExprKind::Var(var) = self.expr.kind() { var.attno } else { 0 };
        let tuples = self.rel.map_or(0.0, |rel| rel.base().tuples.get());
        let is_values = || self.rel.is_some_and(|rel| matches!(rel.base().rte.source.get(), RteSource::Values { .. }));
        if !self.unique && self.expr.type_oid() == oids::BOOL {
            known(2.0)
        } else if attno == system_column::TABLEOID {
            known(1.0)
        } else if tuples > 0.0
            && (tuples < DEFAULT_DISTINCT || self.unique || attno == system_column::CTID || is_values())
        {
            known(clamp_rows(tuples))
        } else {
            Distinct { count: DEFAULT_DISTINCT, is_guess: true }
        }
    }
}

#[inline(never)]
fn is_unique<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, expr: Expr<'m, D>) -> bool {
    let attno = if let ExprKind::Var(var) = expr.kind() { Some(var.attno) } else { None };
    let is_key = |index: &IndexOptInfo<'m, D>| {
        index.index.unique
            && index.keys.len() == 1
            && (index.predicate.is_empty() || index.predicate_holds.get())
            && attno.map_or_else(
                || index.keys.exprs[0].strip_relabels().equal(&expr),
                |attno| attno != 0 && index.column_numbers[0] == attno,
            )
    };
    rel.base().indexes.get().iter().any(is_key) || attno.is_some_and(|attno| is_unique_output(root, rel, attno))
}

/// Whether a column of a subquery or CTE is all that it is grouped by, or made distinct on.
fn is_unique_output<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, attno: AttrNumber) -> bool {
    let subroot = match rel.base().rte.source.get() {
        RteSource::Subquery { .. } => rel.base().subroot.get(),
        RteSource::Cte { name, levels_up, self_reference: false, .. } => {
            root.find_cte(name, levels_up).map(|cte| cte.root)
        }
        _ => None,
    };
    let Some(subroot) = subroot else { return false };
    let query = subroot.query;
    let Some(entry) = query.output().find(|entry| entry.resno.get() == attno) else { return false };
    if query.set_operations.get().is_some() || !query.grouping_sets.get().is_empty() {
        return false;
    }
    if let Some(keys) =
        [query.distinct_clause.get(), query.group_clause.get()].into_iter().find(|keys| !keys.is_empty())
    {
        return is_sole_key(keys, entry);
    }
    let ExprKind::Var(var) = entry.expr.get().kind() else { return false };
    let inner = subroot.find_rel(var.rel.get()).filter(|_| var.levels_up == 0);
    inner.is_some_and(|inner| guard(|| is_unique_output(subroot, inner, var.attno)))
}

fn is_sole_key<'m, D: Design>(keys: SortGroupClauses<'m, D>, entry: &TargetEntry<'m, D>) -> bool {
    keys.single().is_some_and(|key| key.target_ref == entry.sort_group_ref.get())
}
