//! Records a finished subplan in the statement, and costs the `SubPlan` node that calls it.

use pgloop_nodes::expr::{FullType, SubLinkType, SubPlan};
use pgloop_nodes::plan::{Plan, PlanKind, ScanMethod};
use pgloop_nodes::prelude::*;

use crate::cost::{CPU_OPERATOR_COST, clamp_rows, expr_cost};
use crate::state::{Cost, Rel, Root};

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
pub(crate) fn register<'m, D: Design>(
    subroot: Root<'m, D>,
    plan: &'m Plan<'m, D>,
    call: SubPlan<'m, D>,
) -> SubPlan<'m, D> {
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
pub(crate) fn keeps_its_rows<D: Design>(plan: &Plan<'_, D>) -> bool {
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
