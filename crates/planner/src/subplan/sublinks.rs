//! Turns sublinks into subplans.

use pgloop_catalog::{Catalog, oids};
use pgloop_nodes::expr::*;
use pgloop_nodes::plan::Plan;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;
use pgloop_nodes::tree::{Walk, any, replace, try_replace};

use crate::cost::{HASH_BYTES, stored_bytes};
use crate::create::{create_plan, materialize};
use crate::level::{plan_subquery, query_to_plan};
use crate::params::{new_param, param_expr};
use crate::paths::cheapest_for_fraction;
use crate::prep;
use crate::state::Root;
use crate::subplan_calls::{add_init_plan, keeps_its_rows, new_call, register};

/// Replaces each sublink in `tree` with the call of a subplan, or with what an init plan leaves behind.
#[doc(alias = "SS_process_sublinks")]
pub(crate) fn plan_sublinks<'m, D: Design, T: Walk<'m, D>>(root: Root<'m, D>, tree: &T) -> Result<T> {
    try_replace(root.mcx, tree, &mut |expr| match expr.kind() {
        ExprKind::SubLink(sublink) => plan_sublink(root, sublink, expr.full_type()).map(Some),
        // The level that these belong to plans the sublinks inside them.
        ExprKind::PlaceHolderVar(PlaceHolderVar { levels_up: 1.., .. })
        | ExprKind::Aggref(Aggref { levels_up: 1.., .. })
        | ExprKind::GroupingFunc(GroupingFunc { levels_up: 1.., .. })
        | ExprKind::ReturningExpr(ReturningExpr { levels_up: 1.., .. }) => Ok(Some(expr)),
        _ => Ok(None),
    })
}

#[doc(alias("make_subplan", "build_subplan"))]
fn plan_sublink<'m, D: Design>(root: Root<'m, D>, sublink: &SubLink<'m, D>, ty: FullType) -> Result<Expr<'m, D>> {
    let mcx = root.mcx;
    let test = plan_sublinks(root, &sublink.test)?;
    let query = query_to_plan(root, sublink.query)?;
    let is_simple_exists = sublink.kind == SubLinkType::Exists && prep::simplify_exists(root, query)?;
    let tuple_fraction = match sublink.kind {
        SubLinkType::Exists => 1.0,
        SubLinkType::All | SubLinkType::Any => 0.5,
        _ => 0.0,
    };
    let mut planned = Planned::new(root, query, tuple_fraction, new_call(sublink.kind, ty))?;
    let is_correlated = !planned.call.args.is_empty();
    match sublink.kind {
        SubLinkType::MultiExpr => Ok(planned.assignment(sublink.id)),
        SubLinkType::Exists | SubLinkType::Expr | SubLinkType::Array if !is_correlated => {
            let id = new_param(root, ty.oid);
            planned.run_once(List::of(mcx, [id]));
            Ok(param_expr(mcx, id, ty))
        }
        SubLinkType::RowCompare if let (Some(test), false) = (test, is_correlated) => {
            let test = planned.bind(test);
            let params = planned.call.param_ids;
            planned.run_once(params);
            Ok(test)
        }
        _ => {
            planned.call.test = test.map(|test| planned.bind(test));
            if !is_correlated {
                planned.keep_rows();
            }
            let mut call = register(planned.subroot, planned.plan, planned.call);
            if is_simple_exists && root.copies_subqueries() {
                call.alternative = hashed_exists(root, sublink.query)?;
            }
            Ok(Expr::new(mcx, call))
        }
    }
}

/// `EXISTS (SELECT ... WHERE inner = outer)` as `outer IN (SELECT inner ...)`, if that can use a hash table.
fn hashed_exists<'m, D: Design>(root: Root<'m, D>, original: &Query<'m, D>) -> Result<Option<Expr<'m, D>>> {
    let mcx = root.mcx;
    let query = mcx.node(original.copy_to(mcx));
    prep::simplify_exists(root, query)?;
    let Some(test) = prep::exists_to_any(root, query)? else { return Ok(None) };
    let test = plan_sublinks(root, &test)?;
    let mut planned = Planned::new(root, query, 0.0, new_call(SubLinkType::Any, FullType::plain(oids::BOOL)))?;
    if !planned.call.args.is_empty() || !planned.fits_hash_table() {
        return Ok(None);
    }
    planned.call.test = Some(planned.bind(test));
    planned.call.uses_hash_table = true;
    Ok(Some(Expr::new(mcx, register(planned.subroot, planned.plan, planned.call))))
}

/// A sublink's plan, and its call so far.
struct Planned<'m, D: Design> {
    root: Root<'m, D>,
    subroot: Root<'m, D>,
    plan: &'m Plan<'m, D>,
    call: SubPlan<'m, D>,
}

impl<'m, D: Design> Planned<'m, D> {
    fn new(root: Root<'m, D>, query: &'m Query<'m, D>, tuple_fraction: f64, mut call: SubPlan<'m, D>) -> Result<Self> {
        let mcx = root.mcx;
        let subroot = plan_subquery(root, query, tuple_fraction)?;
        let wanted = root.plan_params.take(mcx);
        let plan = create_plan(subroot, cheapest_for_fraction(subroot.final_rel(), tuple_fraction))?;
        call.passed_params = wanted.map(mcx, |param| param.id);
        // An aggregate or a placeholder that is passed down may have sublinks of this level inside it.
        let argument = |item: Expr<'m, D>| if item.is::<Var>() { Ok(item) } else { plan_sublinks(root, &item) };
        call.args = wanted.try_map(mcx, |param| argument(param.item))?;
        Ok(Planned { root, subroot, plan, call })
    }

    /// Makes a parameter for each of the plan's columns.
    fn column_params(&mut self) -> Exprs<'m, D> {
        let mcx = self.root.mcx;
        let (mut ids, mut params) = (OwnedList::new(), OwnedList::new());
        for entry in self.plan.targets.get().iter().filter(|entry| !entry.junk.get()) {
            let ty = entry.expr.get().full_type();
            let id = new_param(self.root, ty.oid);
            ids.lappend(mcx, id);
            params.lappend(mcx, param_expr(mcx, id, ty));
        }
        self.call.param_ids = ids.share();
        params.share()
    }

    /// A sublink's test, reading the plan's columns from parameters.
    #[doc(alias = "convert_testexpr")]
    fn bind(&mut self, test: Expr<'m, D>) -> Expr<'m, D> {
        let columns = self.column_params();
        replace(self.root.mcx, &test, |expr| {
            let param = expr.get::<Param>().filter(|param| param.kind == ParamKind::Sublink)?;
            columns.nth(param.id as usize - 1)
        })
    }

    fn run_once(self, set_params: List<'m, u32, D>) {
        add_init_plan(self.root, self.subroot, self.plan, SubPlan { set_params, param_ids: List::NIL, ..self.call });
    }

    /// `SET (a, b) = (SELECT ...)`. The call only sets the parameters that the assigned columns read.
    fn assignment(mut self, id: u32) -> Expr<'m, D> {
        let mcx = self.root.mcx;
        let columns = self.column_params();
        self.root.upper.assignments.lappend(mcx, mcx.node((id, columns)));
        let set_params = std::mem::take(&mut self.call.param_ids);
        if self.call.args.is_empty() {
            self.run_once(set_params);
            return Expr::new(mcx, Const::null(FullType::plain(oids::RECORD)));
        }
        Expr::new(mcx, register(self.subroot, self.plan, SubPlan { set_params, ..self.call }))
    }

    /// The rows are the same for each call, so they are hashed or stored.
    fn keep_rows(&mut self) {
        let is_hashable = |test: Expr<'m, D>| match test.operands_of(BoolExprType::And) {
            Some(tests) => tests.iter().all(|test| can_probe(self.root.catalog, test, self.call.param_ids)),
            None => can_probe(self.root.catalog, test, self.call.param_ids),
        };
        if self.call.kind == SubLinkType::Any && self.fits_hash_table() && self.call.test.is_some_and(is_hashable) {
            self.call.uses_hash_table = true;
        } else if !keeps_its_rows(self.plan) {
            self.plan = materialize(self.root.mcx, self.plan);
        }
    }

    fn fits_hash_table(&self) -> bool {
        let estimate = self.plan.estimate.get();
        stored_bytes(estimate.rows, estimate.width) <= HASH_BYTES
    }
}

/// Whether `test` is a strict, hashable equality of the current row on its left and the plan's `columns` on its right.
#[doc(alias = "test_opexpr_is_hashable")]
fn can_probe<'m, D: Design>(catalog: &Catalog, test: Expr<'m, D>, columns: List<'m, u32, D>) -> bool {
    let Some(call) = test.get::<OpExpr<D>>() else { return false };
    let Some([left, right]) = call.args.exactly() else { return false };
    let is_column = |expr: Expr<'m, D>| {
        expr.get::<Param>().is_some_and(|param| param.kind == ParamKind::Exec && columns.contains(param.id))
    };
    catalog.can_hash_join(call.operator, left.type_oid())
        && catalog.function(call.function).strict
        && !any(&left, is_column)
        && !prep::has_vars(&right)
}
