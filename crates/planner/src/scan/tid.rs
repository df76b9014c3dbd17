//! Scans that go straight to rows by their `ctid`.

use pgloop_catalog::{oids, system_column};
use pgloop_nodes::expr::{Expr, ExprKind};
use pgloop_nodes::prelude::*;

use super::param::Scan;
use crate::cost::{RANDOM_PAGE_COST, SEQ_PAGE_COST, array_length, clauses_cost};
use crate::estimate::Estimator;
use crate::prep::rels_of;
use crate::state::{Clause, Clauses, Cost, PathKind, Rel, Root};

const RANGE_OPERATORS: [Oid; 4] = [oids::op::TIDLT, oids::op::TIDLE, oids::op::TIDGT, oids::op::TIDGE];

/// Adds the TID scans that the restrictions allow. True if no other scan will do, as for WHERE CURRENT OF.
#[doc(alias = "create_tidscan_paths")]
pub(super) fn add_tid_paths<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> bool {
    let (mcx, base) = (root.mcx, rel.base());
    let add = |quals: Clauses<'m, D>, is_range, fetched: f64, reading: f64| {
        let scan = Scan::new(root, rel, rel.lateral.get());
        let (mut work, own) = (scan.work(root, fetched), clauses_cost(root.catalog, quals));
        work.quals.per_tuple = (work.quals.per_tuple - own.per_tuple).max(0.0);
        let fetching = Cost { startup: own.per_tuple, total: own.per_tuple + reading };
        rel.add_path(mcx, scan.path(PathKind::TidScan { quals, is_range }, work.after(fetching)));
    };
    if let Some(cursor) = base.restrictions.iter().find(|it| matches!(it.expr.kind(), ExprKind::CurrentOfExpr(_))) {
        add(List::of(mcx, [cursor]), false, 1.0, RANDOM_PAGE_COST);
        return true;
    }
    let count = |clause| rows_named(root, rel, clause);
    let named = base.restrictions.iter().find_map(|clause| match clause.arms() {
        Some(arms) => Some((arms, arms.iter().map(count).sum::<Option<f64>>()?)),
        None => count(clause).map(|rows| (List::of(mcx, [clause]), rows)),
    });
    if let Some((quals, rows)) = named {
        add(quals, false, rows, RANDOM_PAGE_COST * rows);
    }
    let is_bound = |clause: &Clause<'m, D>| {
        matches!(clause.expr.kind(), ExprKind::OpExpr(call) if RANGE_OPERATORS.contains(&call.operator))
            && compares_ctid(root, rel, clause)
    };
    let bounds = List::collect(mcx, base.restrictions.iter().filter(is_bound));
    if !bounds.is_empty() {
        let share = Estimator::of_rel(root, rel).clauses(bounds);
        let later_pages = ((share * base.pages.get()).ceil() - 1.0).max(0.0);
        add(bounds, true, share * base.tuples.get(), RANDOM_PAGE_COST + SEQ_PAGE_COST * later_pages);
    }
    false
}

/// How many rows `ctid = x` or `ctid = ANY (x)` names; `None` for any other clause.
fn rows_named<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, clause: Clause<'m, D>) -> Option<f64> {
    let rows = match clause.expr.kind() {
        ExprKind::OpExpr(call) if call.operator == oids::op::TIDEQ => 1.0,
        ExprKind::ScalarArrayOpExpr(call) if call.operator == oids::op::TIDEQ && call.is_any => {
            array_length(call.args.last()?)
        }
        _ => return None,
    };
    compares_ctid(root, rel, clause).then_some(rows)
}

fn compares_ctid<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, clause: Clause<'m, D>) -> bool {
    let args = match clause.expr.kind() {
        ExprKind::OpExpr(call) => call.args,
        ExprKind::ScalarArrayOpExpr(call) => call.args,
        _ => return false,
    };
    let is_ctid = |arg: Expr<'m, D>| matches!(arg.kind(), ExprKind::Var(var) if var.attno == system_column::CTID);
    let is_known = |arg: Expr<'m, D>| !rels_of(root, &arg).overlaps(rel.relids);
    !clause.volatile && clause.can_go_first(rel) && args.iter().any(is_ctid) && args.iter().any(is_known)
}
