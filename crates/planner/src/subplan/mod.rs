//! Queries that get plans of their own: sublinks that did not become joins, and CTEs that were not inlined.
//!
//! One that needs no value of the current row is an *init plan*: it runs once, and leaves its result in parameters.

mod params;
mod sublinks;

use pgloop_catalog::oids;
use pgloop_nodes::expr::{FullType, SubLinkType, SubPlan};
use pgloop_nodes::plan::{Plan, PlanKind, ScanMethod};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, CommonTableExpr};

pub(crate) use params::{new_param, new_signal, param_expr, pass_outer_values};
pub(crate) use sublinks::plan_sublinks;

use crate::cost::{CPU_OPERATOR_COST, clamp_rows, expr_cost};
use crate::create::create_plan;
use crate::level::{Goal, plan_level};
use crate::prep;
use crate::state::{Cost, PlannedCte, Rel, Root};

/// Inlines or plans each member of the level's WITH.
#[doc(alias = "SS_process_ctes")]
pub(crate) fn plan_ctes<D: Design>(root: Root<'_, D>) -> Result<()> {
    for cte in &root.query.ctes {
        let is_unused = cte.references.get() == 0 && cte.query.get().command.get() == Command::Select;
        if !is_unused && !prep::inline_cte(root, cte) {
            plan_cte(root, cte)?;
        }
    }
    Ok(())
}

fn plan_cte<'m, D: Design>(root: Root<'m, D>, cte: &CommonTableExpr<'m, D>) -> Result<()> {
    let mcx = root.mcx;
    let query = mcx.node(cte.query.get().copy_to(mcx));
    let subroot = plan_level(root.glob, query, Some(root), Goal { recursive: cte.recursive, ..Goal::default() })?;
    let path = subroot.final_rel().cheapest();
    let plan = create_plan(subroot, path)?;
    let mut call = new_call(SubLinkType::Cte, FullType::plain(oids::VOID));
    call.cte_name = Some(cte.name);
    call.set_params = List::of(mcx, [new_signal(root)]);
    let plan_id = add_init_plan(root, subroot, plan, call);
    root.ctes.lappend(mcx, mcx.node(PlannedCte { name: cte.name, plan_id, root: subroot, path }));
    Ok(())
}

/// The call of a subplan, still without its plan, test, parameters and costs.
pub(crate) fn new_call<'m, D: Design>(kind: SubLinkType, ty: FullType) -> SubPlan<'m, D> {
    SubPlan {
        kind,
        test: None,
        param_ids: List::NIL,
        plan_id: 0,
        cte_name: None,
        is_init_plan: false,
        uses_hash_table: false,
        ty,
        set_params: List::NIL,
        passed_params: List::NIL,
        args: List::NIL,
        alternative: None,
        startup_cost: 0.0,
        cost_per_call: 0.0,
    }
}

/// Makes `plan` an init plan of `root`, and returns its number.
pub(crate) fn add_init_plan<'m, D: Design>(
    root: Root<'m, D>,
    subroot: Root<'m, D>,
    plan: &'m Plan<'m, D>,
    call: SubPlan<'m, D>,
) -> u32 {
    let call = root.mcx.node(register(subroot, plan, SubPlan { is_init_plan: true, ..call }));
    root.upper.init_plans.lappend(root.mcx, call);
    call.plan_id
}

/// Adds `plan` to the statement's subplans, and gives its call a number and costs.
#[doc(alias = "cost_subplan")]
fn register<'m, D: Design>(subroot: Root<'m, D>, plan: &'m Plan<'m, D>, call: SubPlan<'m, D>) -> SubPlan<'m, D> {
    let subplans = &subroot.glob.subplans;
    subplans.plans.lappend(subroot.mcx, plan);
    subplans.roots.lappend(subroot.mcx, subroot);

    let (estimate, mut cost) = (plan.estimate.get(), expr_cost(subroot.catalog, &call.test));
    let run = estimate.total_cost - estimate.startup_cost;
    if call.uses_hash_table {
        cost.startup += estimate.total_cost + CPU_OPERATOR_COST * estimate.rows;
    } else {
        cost.per_tuple += match call.kind {
            SubLinkType::Exists => run / clamp_rows(estimate.rows),
            // On average half of the rows settle it.
            SubLinkType::All | SubLinkType::Any => 0.5 * (run + estimate.rows * CPU_OPERATOR_COST),
            _ => run,
        };
        let starts_once = call.passed_params.is_empty() && keeps_its_rows(plan);
        *if starts_once { &mut cost.startup } else { &mut cost.per_tuple } += estimate.startup_cost;
    }
    SubPlan { plan_id: subplans.plans.len() as u32, startup_cost: cost.startup, cost_per_call: cost.per_tuple, ..call }
}

/// Whether reading the node again costs next to nothing.
fn keeps_its_rows<D: Design>(plan: &Plan<'_, D>) -> bool {
    use ScanMethod::{Cte, Function, TableFunc, WorkTable};
    matches!(
        plan.kind.get(),
        PlanKind::Material
            | PlanKind::Sort { presorted: 0, .. }
            | PlanKind::Scan { method: Function { .. } | TableFunc(_) | Cte { .. } | WorkTable { .. }, .. }
    )
}

/// The cost of running each of some init plans once.
pub(crate) fn init_plan_cost<'m, D: Design>(calls: impl IntoIterator<Item = &'m SubPlan<'m, D>>) -> f64 {
    calls.into_iter().map(|call| call.startup_cost + call.cost_per_call).sum()
}

/// Adds the cost of the level's init plans to each of its final paths.
#[doc(alias = "SS_charge_for_initplans")]
pub(crate) fn charge_init_plans<'m, D: Design>(root: Root<'m, D>, final_rel: Rel<'m, D>) {
    if !root.upper.init_plans.is_empty() {
        let extra = init_plan_cost(&root.upper.init_plans);
        for path in &final_rel.paths {
            path.cost.set(Cost { startup: path.startup_cost() + extra, total: path.total_cost() + extra });
        }
    }
}
