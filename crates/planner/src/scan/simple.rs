//! The scans that read all of their source: tables in sequence or by sample, subqueries, functions, VALUES, CTEs
//! and the single row of an empty FROM.

use pgloop_nodes::expr::{Datum, Expr, ExprKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{RteSource, TableSampleClause};

use super::param::Scan;
use crate::cost::{
    CPU_OPERATOR_COST, CPU_TUPLE_COST, RANDOM_PAGE_COST, SEQ_PAGE_COST, ScanWork, clamp_rows, expr_cost,
};
use crate::estimate::{Estimator, set_rows};
use crate::order::{convert_subquery_pathkeys, ordinal_pathkeys};
use crate::state::{Cost, Path, PathKeys, PathKind, PathRef, Rel, Relids, Root};

const TABLE_FUNCTION_ROWS: f64 = 100.0;
/// `recursive_worktable_factor`: how many times the rows of the first term a work table holds.
const WORK_TABLE_FACTOR: f64 = 10.0;

/// Estimates how many rows the source of `rel` has.
pub(super) fn count_tuples<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> Result<()> {
    let base = rel.base();
    let tuples = match base.rte.source.get() {
        RteSource::Relation { sample: None, .. } => return Ok(()),
        RteSource::Relation { sample: Some(sample), .. } => {
            let share = sampled_share(sample);
            if samples_pages(sample) {
                base.pages.set(clamp_rows(base.pages.get() * share));
            }
            clamp_rows(base.tuples.get() * share)
        }
        RteSource::Function { functions, .. } => functions.iter().map(|it| set_rows(root, it.call)).fold(0.0, f64::max),
        RteSource::TableFunc(_) => TABLE_FUNCTION_ROWS,
        RteSource::Values { rows, .. } => rows.len() as f64,
        RteSource::Cte { name, levels_up, self_reference, .. } => {
            let rows = match self_reference {
                true => root
                    .ancestor(levels_up.saturating_sub(1))
                    .non_recursive_path
                    .get()
                    .map(|it| it.rows * WORK_TABLE_FACTOR),
                false => root.find_cte(name, levels_up).map(|cte| cte.path.rows),
            };
            rows.ok_or_else(|| Error::unsupported("reading a WITH query before it is planned"))?
        }
        _ => 1.0,
    };
    base.tuples.set(tuples);
    Ok(())
}

fn sampled_share<D: Design>(sample: &TableSampleClause<'_, D>) -> f64 {
    match sample.args.first().and_then(Expr::constant) {
        Some(Datum::Float(percent)) if (0.0..=100.0).contains(&percent) => percent / 100.0,
        _ => 0.1,
    }
}

fn samples_pages<D: Design>(sample: &TableSampleClause<'_, D>) -> bool {
    sample.method != "bernoulli"
}

/// The path that reads all of `rel`, which is not a subquery.
#[doc(alias = "create_seqscan_path")]
pub(super) fn scan_path<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, required_outer: Relids<'m>) -> Path<'m, D> {
    let (base, source) = (rel.base(), rel.base().rte.source.get());
    let (pages, tuples) = (base.pages.get(), base.tuples.get());
    let evaluating = || {
        let cost = expr_cost(root.catalog, &source);
        Cost::up_front(cost.startup + cost.per_tuple)
    };
    let mut pathkeys = List::NIL;
    let (kind, fetching) = match source {
        RteSource::Relation { sample: None, .. } => (PathKind::SeqScan, Cost::running(SEQ_PAGE_COST * pages)),
        RteSource::Relation { sample: Some(sample), .. } => (
            PathKind::SampleScan,
            Cost::running(pages * if samples_pages(sample) { RANDOM_PAGE_COST } else { SEQ_PAGE_COST }),
        ),
        RteSource::Function { ordinality, .. } => {
            pathkeys = if ordinality { ordinality_order(root, rel) } else { List::NIL };
            (PathKind::FunctionScan, evaluating())
        }
        RteSource::TableFunc(_) => (PathKind::TableFuncScan, evaluating()),
        RteSource::Values { .. } => (PathKind::ValuesScan, Cost::running(CPU_OPERATOR_COST * tuples)),
        RteSource::Cte { name, levels_up, self_reference, .. } => {
            let cte = if self_reference { None } else { root.find_cte(name, levels_up) };
            pathkeys = cte.map_or(List::NIL, |cte| convert_subquery_pathkeys(root, rel, cte.path));
            (cte.map_or(PathKind::WorkTableScan, PathKind::CteScan), Cost::running(CPU_TUPLE_COST * tuples))
        }
        _ => (PathKind::Result, Cost::default()),
    };
    let scan = Scan::new(root, rel, required_outer);
    Path { pathkeys, ..scan.path(kind, scan.work(root, tuples).after(fetching)) }
}

fn ordinality_order<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> PathKeys<'m, D> {
    let last = rel.base().widths.len() - 1;
    let is_last = |expr: &Expr<'m, D>| matches!(expr.kind(), ExprKind::Var(var) if var.attno as usize == last);
    rel.target.get().exprs.iter().find(is_last).map_or(List::NIL, |column| ordinal_pathkeys(root, rel, column))
}

#[doc(alias = "create_subqueryscan_path")]
pub(crate) fn subquery_scan_path<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    subpath: PathRef<'m, D>,
    pathkeys: PathKeys<'m, D>,
    required_outer: Relids<'m>,
) -> Path<'m, D> {
    let scan = Scan::new(root, rel, required_outer);
    let clauses = || scan.join_clauses().iter().chain(&rel.base().restrictions);
    let rows = clamp_rows(subpath.rows * Estimator::of_rel(root, rel).clauses(clauses()));
    // A scan that neither filters nor projects will be left out of the plan.
    let cost = match clauses().next() {
        None if passes_columns_through(rel, subpath) => subpath.cost.get(),
        _ => ScanWork { rows, ..scan.work(root, subpath.rows) }.after(subpath.cost.get()),
    };
    Path { rows, pathkeys, ..scan.path(PathKind::SubqueryScan { subpath }, cost) }
}

fn passes_columns_through<'m, D: Design>(rel: Rel<'m, D>, subpath: PathRef<'m, D>) -> bool {
    let exprs = &rel.target.get().exprs;
    exprs.len() == subpath.target.get().exprs.len()
        && (1..).zip(exprs).all(|(attno, expr)| matches!(expr.kind(), ExprKind::Var(var) if var.attno == attno))
}
