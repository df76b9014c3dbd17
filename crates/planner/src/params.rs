//! The parameters that carry values from one part of a plan to another.

use pgloop_nodes::expr::{Expr, ExprKind, FullType, Param, ParamKind, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, shift_levels};
use pgloop_nodes::tree::{Walk, replace};

use crate::state::{PlanParam, Root};

/// A new parameter's id.
#[doc(alias = "generate_new_exec_param")]
pub(crate) fn new_param<D: Design>(root: Root<'_, D>, type_oid: Oid) -> u32 {
    let types = &root.glob.exec_param_types;
    types.lappend(root.mcx, type_oid);
    types.len() as u32 - 1
}

/// A new parameter that has no value, and only tells nodes that something has changed.
#[doc(alias = "assign_special_exec_param")]
pub(crate) fn new_signal<D: Design>(root: Root<'_, D>) -> u32 {
    new_param(root, Oid::INVALID)
}

pub(crate) fn param_expr<'m, D: Design>(mcx: Mcx<'m, D>, id: u32, ty: FullType) -> Expr<'m, D> {
    let (collation, location) = (Cell::new(ty.collation), Location::NONE);
    Expr::new(mcx, Param { kind: ParamKind::Exec, id, type_oid: ty.oid, typmod: ty.typmod, collation, location })
}

/// Replaces what belongs to the levels above with parameters, and asks those levels to pass them.
#[doc(alias = "SS_replace_correlation_vars")]
pub(crate) fn pass_outer_values<'m, D: Design, T: Walk<'m, D>>(root: Root<'m, D>, tree: &T) -> T {
    replace(root.mcx, tree, |expr| {
        let levels_up = match expr.kind() {
            ExprKind::Var(var) => var.levels_up,
            ExprKind::PlaceHolderVar(placeholder) => placeholder.levels_up,
            ExprKind::Aggref(call) => call.levels_up,
            ExprKind::GroupingFunc(call) => call.levels_up,
            ExprKind::ReturningExpr(value) => value.levels_up,
            ExprKind::MergeSupportFunc(_) => {
                let mut levels = std::iter::successors(Some(root), |level| level.parent);
                levels.position(|level| level.query.command.get() == Command::Merge)? as u32
            }
            _ => 0,
        };
        (levels_up > 0)
            .then(|| param_expr(root.mcx, request(root.ancestor(levels_up), expr, levels_up), expr.full_type()))
    })
}

/// The parameter in which `owner` passes `value` to the subquery that it is now planning.
fn request<'m, D: Design>(owner: Root<'m, D>, value: Expr<'m, D>, levels_up: u32) -> u32 {
    let is_same = |known: Expr<'m, D>| match (known.kind(), value.kind()) {
        (ExprKind::Var(known), ExprKind::Var(var)) => Var::equal(known, &Var { levels_up: 0, ..*var }),
        (ExprKind::PlaceHolderVar(known), ExprKind::PlaceHolderVar(placeholder)) => known.id == placeholder.id,
        _ => false,
    };
    if let Some(known) = owner.plan_params.iter().find(|known| is_same(known.item)) {
        return known.id;
    }
    let mcx = owner.mcx;
    let id = new_param(owner, value.type_oid());
    let item = shift_levels(mcx, &value, -(levels_up as i32), 0);
    owner.plan_params.lappend(mcx, mcx.node(PlanParam { item, id }));
    id
}
