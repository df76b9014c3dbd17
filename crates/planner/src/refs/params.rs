//! Works out which outside parameters each node depends on, so that an executor would know what to run again.

use pgloop_nodes::expr::{ExprKind, ParamKind, SubPlan};
use pgloop_nodes::plan::{Join, JoinMethod, Plan, PlanKind, PlannedStmt, ScanMethod};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::{Step, Walk, visit};

/// A subplan calls only subplans with lower numbers, so one pass in order finds them all done.
#[doc(alias = "SS_finalize_plan")]
pub(super) fn find_outside_params<'m, D: Design>(mcx: Mcx<'m, D>, statement: &PlannedStmt<'m, D>) {
    let mut of_subplans = Buffer::with_capacity(mcx, statement.subplans.len());
    for plan in statement.subplans.iter().chain([Some(statement.plan)]) {
        let params = plan.map_or(Bitset::EMPTY, |plan| Finder { mcx, of_subplans: &of_subplans }.node(plan, None));
        if of_subplans.len() < statement.subplans.len() {
            of_subplans.push(mcx, params);
        }
    }
}

struct Finder<'a, 'm, D: Design> {
    mcx: Mcx<'m, D>,
    of_subplans: &'a [Bitset<'m>],
}

impl<'m, D: Design> Finder<'_, 'm, D> {
    /// Under a node that can recheck a row, every scan depends on that node's `recheck` signal.
    #[doc(alias = "finalize_plan")]
    fn node(&self, plan: &'m Plan<'m, D>, recheck: Option<u32>) -> Bitset<'m> {
        let (mcx, kind, mut params) = (self.mcx, plan.kind.get(), OwnedBitset::new());
        let own_recheck = match kind {
            PlanKind::ModifyTable(modify) => Some(modify.recheck_param),
            PlanKind::LockRows { recheck_param, .. } => Some(recheck_param),
            _ => None,
        };
        for input in plan.inputs() {
            params.insert_all(mcx, guard(|| self.node(input, own_recheck.or(recheck))));
        }
        let mut set_here = OwnedBitset::new();
        self.expressions(plan, &mut params, &mut set_here);
        plan.init_plans.get().iter().for_each(|call| self.call(call, &mut params, &mut set_here));
        match kind {
            PlanKind::Scan { method, .. } => {
                recheck.into_iter().for_each(|signal| params.insert(mcx, signal as usize));
                match method {
                    ScanMethod::Cte { plan_id, .. } => params.insert_all(mcx, self.of_subplan(plan_id)),
                    ScanMethod::WorkTable { param } => params.insert(mcx, param as usize),
                    _ => {}
                }
            }
            PlanKind::Join(Join { method: JoinMethod::NestLoop { params: passed }, .. }) => {
                passed.iter().for_each(|passed| params.remove(passed.param as usize));
            }
            PlanKind::RecursiveUnion { work_table_param, .. } => params.remove(work_table_param as usize),
            _ => own_recheck.into_iter().for_each(|signal| params.remove(signal as usize)),
        }
        params.remove_all(set_here.view());
        plan.outside_params.set(params.share());
        plan.outside_params.get()
    }

    fn expressions(&self, tree: &impl Walk<'m, D>, params: &mut OwnedBitset<'m>, set_here: &mut OwnedBitset<'m>) {
        visit(tree, |expr| {
            match expr.kind() {
                ExprKind::Param(param) if param.kind == ParamKind::Exec => params.insert(self.mcx, param.id as usize),
                ExprKind::SubPlan(call) => self.call(call, params, set_here),
                _ => {}
            }
            Step::Descend
        });
    }

    fn call(&self, call: &SubPlan<'m, D>, params: &mut OwnedBitset<'m>, set_here: &mut OwnedBitset<'m>) {
        params.insert_all(self.mcx, self.of_subplan(call.plan_id));
        let supplied = call.passed_params.iter().chain(call.param_ids).chain(call.set_params);
        supplied.for_each(|param| set_here.insert(self.mcx, param as usize));
    }

    fn of_subplan(&self, plan_id: u32) -> Bitset<'m> {
        self.of_subplans.get(plan_id as usize - 1).copied().unwrap_or_default()
    }
}
