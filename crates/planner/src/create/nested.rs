//! The values of the outer row that the inner side of a nested loop reads as parameters.

use pgloop_nodes::expr::{Expr, ExprKind, PlaceHolderVar};
use pgloop_nodes::plan::NestLoopParam;
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::{Walk, replace};

use super::{Builder, is_same_value};
use crate::params::{new_param, param_expr};
use crate::state::{PathRef, PlanParam, Relids};

impl<'m, D: Design> Builder<'m, D> {
    /// `tree` as a node for `path` evaluates it.
    #[inline]
    pub(super) fn parameterized<T: Walk<'m, D>>(self, path: PathRef<'m, D>, tree: T) -> T {
        if path.param.is_some() { self.with_params(tree) } else { tree }
    }

    /// A copy of `tree` with parameters for what the enclosing nested loops supply.
    #[doc(alias = "replace_nestloop_params")]
    pub(super) fn with_params<T: Walk<'m, D>>(self, tree: T) -> T {
        let outer = self.root.upper.outer_rels.get();
        replace(self.mcx, &tree, |expr| self.comes_from(expr, outer).then(|| self.param_for(expr)))
    }

    fn comes_from(self, value: Expr<'m, D>, rels: Relids<'m>) -> bool {
        match value.kind() {
            ExprKind::Var(var) => rels.contains(var.rel.get()),
            ExprKind::PlaceHolderVar(placeholder) => self.computed_at(placeholder).is_subset(rels),
            _ => false,
        }
    }

    fn computed_at(self, placeholder: &PlaceHolderVar<'m, D>) -> Relids<'m> {
        let known = self.root.placeholders.iter().find(|info| info.var.id == placeholder.id);
        known.map_or(placeholder.rels, |info| info.eval_at.get())
    }

    fn param_for(self, value: Expr<'m, D>) -> Expr<'m, D> {
        let pending = &self.root.upper.outer_params;
        let known = pending.iter().find(|known| is_same_value(known.value.get(), value));
        let param =
            known.map_or_else(|| self.demand(new_param(self.root, value.type_oid()), value), |known| known.param);
        param_expr(self.mcx, param, value.full_type())
    }

    fn demand(self, param: u32, value: Expr<'m, D>) -> u32 {
        self.root.upper.outer_params.lappend(self.mcx, self.mcx.node(NestLoopParam { param, value: Cell::new(value) }));
        param
    }

    /// A lateral subquery was planned with parameters of its own, which a nested loop must now supply.
    #[doc(alias = "process_subquery_nestloop_params")]
    pub(super) fn demand_all(self, params: List<'m, &'m PlanParam<'m, D>, D>) {
        for wanted in params {
            if !self.root.upper.outer_params.iter().any(|known| known.param == wanted.id) {
                self.demand(wanted.id, wanted.item);
            }
        }
    }

    /// Takes the parameters that a nested loop with the relations `outer` on its outer side supplies. A placeholder may
    /// also read relations of the loops around it.
    #[doc(alias = "identify_current_nestloop_params")]
    pub(super) fn take_params(self, outer: Relids<'m>) -> List<'m, &'m NestLoopParam<'m, D>, D> {
        let (pending, around) = (&self.root.upper.outer_params, self.root.upper.outer_rels.get());
        let mut taken = OwnedList::new();
        if pending.is_empty() {
            return taken.share();
        }
        pending.retain(self.mcx, |param| {
            let is_supplied = match param.value.get().kind() {
                ExprKind::PlaceHolderVar(placeholder) => {
                    let at = self.computed_at(placeholder);
                    at.overlaps(outer) && at.iter().all(|rel| outer.contains(rel) || around.contains(rel))
                }
                _ => self.comes_from(param.value.get(), outer),
            };
            taken.append_all(self.mcx, is_supplied.then_some(param));
            !is_supplied
        });
        taken.share()
    }
}
