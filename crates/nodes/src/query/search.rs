//! What a tree refers to. A `Query` given by value is level 0, and a reference to one counts as a subquery.

use super::{Query, RtIndex, RteSource};
use crate::expr::{Expr, ExprKind, SubLink, WindowFunc};
use crate::prelude::*;
use crate::tree::{CONTINUE, Flow, STOP, Step, Visitor, Walk, any, visit_deep};

/// Whether `tree` has a column or placeholder of the query `level` levels up.
#[inline]
pub fn has_vars_of_level<'m, D: Design>(tree: &impl Walk<'m, D>, level: u32) -> bool {
    visit_deep(tree, |expr, depth| stop_if(level_of_var(expr) == Some(level + depth)))
}

/// Whether `tree` has a column of the entry `rel` of level 0.
#[inline]
pub fn has_vars_of_rel<'m, D: Design>(tree: &impl Walk<'m, D>, rel: RtIndex) -> bool {
    visit_deep(tree, |expr, depth| {
        stop_if(matches!(expr.kind(), ExprKind::Var(var) if var.rel == rel && var.levels_up == depth))
    })
}

/// Whether `tree` has an aggregate or GROUPING of the query `level` levels up.
#[inline]
pub fn has_aggs_of_level<'m, D: Design>(tree: &impl Walk<'m, D>, level: u32) -> bool {
    visit_deep(tree, |expr, depth| stop_if(level_of_aggregate(expr) == Some(level + depth)))
}

/// Whether `tree` has a sublink of its own level.
#[inline]
pub fn has_sublinks<'m, D: Design>(tree: &impl Walk<'m, D>) -> bool {
    any(tree, |expr| expr.is::<SubLink<D>>())
}

/// Whether `tree` has a window function of its own level.
#[inline]
pub fn has_window_funcs<'m, D: Design>(tree: &impl Walk<'m, D>) -> bool {
    any(tree, |expr| expr.is::<WindowFunc<D>>())
}

/// Whether anything in `query`, a CTE's name included, belongs to a query around it.
pub fn is_correlated<'m, D: Design>(query: &'m Query<'m, D>) -> bool {
    Correlation { depth: 0 }.query(query).is_break()
}

struct Correlation {
    /// How many queries the walk is inside.
    depth: u32,
}

impl<'m, D: Design> Visitor<'m, D> for Correlation {
    fn expr(&mut self, expr: Expr<'m, D>) -> Flow {
        match level_of_var(expr).or_else(|| level_of_aggregate(expr)) {
            Some(level) if level >= self.depth => STOP,
            _ => expr.walk_children(self),
        }
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> Flow {
        query.range_table.iter().try_for_each(|entry| match entry.source.get() {
            RteSource::Cte { levels_up, .. } if levels_up > self.depth => STOP,
            _ => CONTINUE,
        })?;
        guard(|| Query::walk(query, &mut Correlation { depth: self.depth + 1 }))
    }
}

#[inline]
fn stop_if(found: bool) -> Step {
    if found { Step::Stop } else { Step::Descend }
}

#[inline]
fn level_of_var<D: Design>(expr: Expr<'_, D>) -> Option<u32> {
    match expr.kind() {
        ExprKind::Var(var) => Some(var.levels_up),
        ExprKind::PlaceHolderVar(holder) => Some(holder.levels_up),
        ExprKind::CurrentOfExpr(_) => Some(0),
        _ => None,
    }
}

#[inline]
fn level_of_aggregate<D: Design>(expr: Expr<'_, D>) -> Option<u32> {
    match expr.kind() {
        ExprKind::Aggref(call) => Some(call.levels_up),
        ExprKind::GroupingFunc(call) => Some(call.levels_up),
        _ => None,
    }
}
