//! Finds the Var, aggregate or window call that an error should point at.

use pgloop_nodes::expr::{Expr, ExprKind, Var, WindowFunc};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::{Step, Walk, visit_deep};

/// The first Var that belongs `level` levels up from `tree`.
pub(crate) fn first_var_of_level<'m, D: Design>(tree: &impl Walk<'m, D>, level: u32) -> Option<Location> {
    first(tree, |expr, depth| expr.get::<Var>().filter(|var| var.levels_up == level + depth).map(|var| var.location))
}

/// The first aggregate or `GROUPING` that belongs `level` levels up from `tree`.
pub(super) fn first_aggregate_of_level<'m, D: Design>(tree: &impl Walk<'m, D>, level: u32) -> Option<Location> {
    first(tree, |expr, depth| aggregate_level(expr).filter(|&own| own == level + depth).map(|_| expr.location()))
}

/// The first window call outside subqueries.
pub(super) fn first_window_call<'m, D: Design>(tree: &impl Walk<'m, D>) -> Option<Location> {
    first(tree, |expr, depth| expr.get::<WindowFunc<D>>().filter(|_| depth == 0).map(|call| call.location))
}

/// How many levels up `expr` belongs, if it is an aggregate or a `GROUPING`.
#[inline]
pub(super) fn aggregate_level<D: Design>(expr: Expr<'_, D>) -> Option<u32> {
    match expr.kind() {
        ExprKind::Aggref(aggregate) => Some(aggregate.levels_up),
        ExprKind::GroupingFunc(grouping) => Some(grouping.levels_up),
        _ => None,
    }
}

fn first<'m, D: Design>(
    tree: &impl Walk<'m, D>,
    locate: impl Fn(Expr<'m, D>, u32) -> Option<Location>,
) -> Option<Location> {
    let mut found = None;
    visit_deep(tree, |expr, depth| {
        found = locate(expr, depth);
        if found.is_some() { Step::Stop } else { Step::Descend }
    });
    found
}
