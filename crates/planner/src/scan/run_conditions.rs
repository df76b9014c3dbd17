//! Stops a window early.
//!
//! In `SELECT * FROM (SELECT row_number() OVER w AS n ...) s WHERE n <= 10`, once a row fails, so do the rest of its
//! partition, since the function only rises. The WindowAgg can then test the condition, and skip those rows.

use pgloop_catalog::oids::func;
use pgloop_catalog::strategy::{EQUAL, GREATER_OR_EQUAL, LESS, LESS_OR_EQUAL};
use pgloop_nodes::expr::{Expr, OpExpr, Var, WindowFunc};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Query, target_expr};
use pgloop_nodes::raw::frame;

use crate::prep;
use crate::state::Root;

/// Gives `subquery`, which is not yet planned, a run condition that `condition` on its output implies, if there is one.
/// Says whether the subquery now returns only rows that pass `condition`.
#[doc(alias = "check_and_push_window_quals")]
pub(super) fn add_run_condition<'m, D: Design>(
    root: Root<'m, D>,
    subquery: &Query<'m, D>,
    condition: Expr<'m, D>,
) -> bool {
    run_condition(root, subquery, condition).is_some_and(|(test, is_exact)| {
        subquery.run_conditions.lappend(root.mcx, test);
        is_exact
    })
}

fn run_condition<'m, D: Design>(
    root: Root<'m, D>,
    subquery: &Query<'m, D>,
    condition: Expr<'m, D>,
) -> Option<(Expr<'m, D>, bool)> {
    let (mcx, catalog) = (root.mcx, root.catalog);
    let test = condition.get::<OpExpr<D>>().filter(|test| catalog.function(test.function).strict)?;
    let [left, right] = test.args.exactly()?;
    let (column, bound, operator) = match (left.get::<Var>(), right.get::<Var>()) {
        (Some(column), None) => (column, right, test.operator),
        (None, Some(column)) => (column, left, catalog.operator(test.operator).commutator),
        _ => return None,
    };
    let value = target_expr(subquery.target_list.get(), column.attno)?.strip_relabels();
    let call = value.get::<WindowFunc<D>>()?;
    // Rows that are skipped would change how often a volatile argument is computed.
    if prep::has_subplans(&bound) || prep::has_subplans(&value) || prep::is_volatile(catalog, &value) {
        return None;
    }
    let member = catalog.btree_memberships(operator).next().filter(|_| prep::is_pseudo_constant(catalog, bound))?;
    let strategy = match (member.strategy, trend(subquery, call)?) {
        (own, (true, true)) | (own @ (LESS | LESS_OR_EQUAL), (true, _)) | (own @ GREATER_OR_EQUAL.., (_, true)) => own,
        (EQUAL, (true, _)) => LESS_OR_EQUAL,
        (EQUAL, (_, true)) => GREATER_OR_EQUAL,
        _ => return None,
    };
    let operator = catalog.family_member(member.family, member.left, member.right, strategy)?;
    let operator = if left.is::<Var>() { operator } else { catalog.operator(operator).commutator.valid()? };
    let (function, args) = (catalog.operator(operator).function, List::of(mcx, [left, right]));
    Some((Expr::new(mcx, OpExpr { operator, function, args, ..test.clone() }), strategy == member.strategy))
}

/// Whether the function never falls within a partition, and whether it never rises.
fn trend<'m, D: Design>(query: &Query<'m, D>, call: &WindowFunc<'m, D>) -> Option<(bool, bool)> {
    let window = query.windows.get().iter().find(|window| window.window_ref == call.window_ref)?;
    let has = |bits: u32| window.frame_options & bits != 0;
    match call.function {
        function if prep::is_ranking(function) => Some((true, false)),
        _ if has(frame::EXCLUDE_CURRENT_ROW | frame::EXCLUDE_GROUP | frame::EXCLUDE_TIES) => None,
        // With no order all rows are peers, and so in each frame.
        func::COUNT_ | func::COUNT_ANY if window.order_by.is_empty() && has(frame::RANGE) => Some((true, true)),
        func::COUNT_ | func::COUNT_ANY => {
            Some((has(frame::START_UNBOUNDED_PRECEDING), has(frame::END_UNBOUNDED_FOLLOWING)))
        }
        _ => None,
    }
}
