//! Checks that a finished plan's nodes fit together.

use std::collections::HashSet;

use pgloop_catalog::oids;
use pgloop_nodes::expr::*;
use pgloop_nodes::plan::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, RtIndex, TargetList};
use pgloop_nodes::tree::{Step, visit};

use super::walk::{PlanRef, fault};

/// Checks that each column is produced below where it is used, that each parameter is set around where it is read, that
/// each kind of call is in the kind of node that can make it, and that no relation is scanned twice.
pub fn check_plan<'m, D: Design>(statement: &'m PlannedStmt<'m, D>) -> Result<()> {
    let subplans = statement.subplans.iter().collect();
    Checker { statement, subplans, params: Vec::new(), scanned: HashSet::new(), checked: HashSet::new() }
        .node(statement.plan)
}

struct Checker<'m, D: Design> {
    statement: &'m PlannedStmt<'m, D>,
    subplans: Vec<Option<PlanRef<'m, D>>>,
    /// The parameters that the nodes above have set.
    params: Vec<u32>,
    scanned: HashSet<RtIndex>,
    /// The subplans that have been checked.
    checked: HashSet<u32>,
}

impl<'m, D: Design> Checker<'m, D> {
    fn node(&mut self, node: PlanRef<'m, D>) -> Result<()> {
        let (around, kind) = (self.params.len(), node.kind.get());
        self.params.extend(node.init_plans.get().iter().chain(node.called_subplans()).flat_map(|call| call.set_params));
        if let PlanKind::RecursiveUnion { work_table_param, .. } = kind {
            self.params.push(work_table_param);
        }
        node.init_plans.get().iter().try_for_each(|call| self.subplan(call))?;
        let at_node = |what: String| fault(format!("{} {what}", kind.node_type()));
        self.shape(node).map_err(at_node)?;
        for call in self.expressions(node).map_err(at_node)? {
            self.subplan(call)?;
        }
        for (place, input) in node.inputs().enumerate() {
            if let (PlanKind::Join(Join { method: JoinMethod::NestLoop { params }, .. }), 1) = (kind, place) {
                self.params.extend(params.iter().map(|passed| passed.param));
            }
            guard(|| self.node(input))?;
        }
        self.params.truncate(around);
        Ok(())
    }

    fn subplan(&mut self, call: &SubPlan<'m, D>) -> Result<()> {
        let Some(&Some(plan)) = self.subplans.get((call.plan_id as usize).wrapping_sub(1)) else {
            return Err(fault(format!("subplan {} is called, but is not there", call.plan_id)));
        };
        if !self.checked.insert(call.plan_id) {
            return Ok(());
        }
        let around = self.params.len();
        self.params.extend(call.passed_params);
        guard(|| self.node(plan))?;
        self.params.truncate(around);
        Ok(())
    }

    /// Checks all but the node's expressions.
    fn shape(&mut self, node: PlanRef<'m, D>) -> Result<(), String> {
        let kind = node.kind.get();
        let passes_rows = !node.can_project() && !matches!(kind, PlanKind::ProjectSet | PlanKind::ModifyTable(_));
        let types = |plan: PlanRef<'m, D>| plan.targets.get().iter().map(|entry| entry.expr.get().type_oid());
        if passes_rows && !node.inputs().all(|input| types(input).eq(types(node))) {
            return Err("returns other columns than it is given".to_owned());
        }
        let keys: Vec<AttrNumber> = match kind {
            PlanKind::Scan { method: ScanMethod::BitmapIndex(_), .. } => Vec::new(),
            PlanKind::Scan { rel, .. } if !self.scanned.insert(rel) => {
                return Err(format!("reads relation {} again", rel.0));
            }
            PlanKind::Scan { method: ScanMethod::Cte { param, .. } | ScanMethod::WorkTable { param }, .. }
                if !self.params.contains(&param) =>
            {
                return Err("reads rows that nothing above it keeps".to_owned());
            }
            PlanKind::Sort { keys, .. } | PlanKind::MergeAppend { keys, .. } => {
                keys.iter().map(|key| key.column).collect()
            }
            PlanKind::Group { keys }
            | PlanKind::Unique { keys }
            | PlanKind::RecursiveUnion { keys, .. }
            | PlanKind::Limit { ties: keys, .. }
            | PlanKind::Agg(Agg { keys, .. })
            | PlanKind::WindowAgg(WindowAgg { keys, .. })
            | PlanKind::SetOp(SetOp { keys, .. }) => keys.iter().map(|key| key.column).collect(),
            _ => Vec::new(),
        };
        let columns = node.inputs().next().map_or(0, |input| input.targets.get().len());
        match keys.into_iter().find(|&key| !(1..=columns).contains(&(key as usize))) {
            Some(key) => Err(format!("compares column {key}, which its input lacks")),
            None => Ok(()),
        }
    }

    /// Checks the node's expressions, and returns the subplans that they call.
    fn expressions(&self, node: PlanRef<'m, D>) -> Result<Vec<&'m SubPlan<'m, D>>, String> {
        let (kind, mut calls, mut problem) = (node.kind.get(), Vec::<&SubPlan<D>>::new(), None);
        let is_target = |expr: Expr<'m, D>| node.targets.get().iter().any(|entry| entry.expr.get().equal(&expr));
        visit(node, |expr| {
            let is_in_place = match expr.kind() {
                ExprKind::Var(var) => {
                    problem = self.column(node, var).err();
                    true
                }
                ExprKind::Param(Param { kind: ParamKind::Exec, id, .. }) => {
                    let is_set = self.params.contains(id) || calls.iter().any(|call| call.param_ids.contains(*id));
                    problem = (!is_set).then(|| format!("reads parameter {id}, which nothing above it sets"));
                    true
                }
                ExprKind::SubPlan(call) => {
                    calls.push(call);
                    call.alternative.is_none()
                }
                ExprKind::Param(param) => param.kind == ParamKind::Extern,
                ExprKind::SubLink(_) | ExprKind::PlaceHolderVar(_) | ExprKind::SetToDefault(_) => false,
                ExprKind::Aggref(_) => matches!(kind, PlanKind::Agg(_)),
                ExprKind::WindowFunc(_) => matches!(kind, PlanKind::WindowAgg(_)) || is_empty_result(node),
                _ if expr.is_set_call() => match kind {
                    PlanKind::ProjectSet => is_target(expr),
                    _ => matches!(kind, PlanKind::Scan { method: ScanMethod::Function { .. }, .. }),
                },
                _ => true,
            };
            if !is_in_place {
                problem = Some("has an expression that it cannot evaluate".to_owned());
            }
            if problem.is_some() { Step::Stop } else { Step::Descend }
        });
        problem.map_or(Ok(calls), Err)
    }

    fn column(&self, node: PlanRef<'m, D>, var: &Var<'m>) -> Result<(), String> {
        let targets = |input: Option<PlanRef<'m, D>>| input.map_or(List::NIL, |input| input.targets.get());
        let source: TargetList<'m, D> = match (var.rel, node.kind.get()) {
            _ if var.levels_up > 0 => return Err("reads a column of another level".to_owned()),
            (RtIndex::OUTER, _) => targets(node.inputs().next()),
            (RtIndex::INNER, PlanKind::ModifyTable(ModifyTable { on_conflict: Some(clause), .. })) => {
                clause.excluded_targets.get()
            }
            (RtIndex::INNER, _) => targets(node.inner.get()),
            (RtIndex::INDEX, PlanKind::Scan { method: ScanMethod::IndexOnly { columns, .. }, .. }) => columns,
            (RtIndex::INDEX, PlanKind::Scan { method: ScanMethod::Index(_) | ScanMethod::BitmapIndex(_), .. }) => {
                return Ok(());
            }
            (own, PlanKind::Scan { rel, method: ScanMethod::Subquery { plan } }) if own == rel && var.attno > 0 => {
                plan.targets.get()
            }
            (own, PlanKind::Scan { rel, .. }) if own == rel => return Ok(()),
            (own, PlanKind::ModifyTable(modify)) if self.is_at_hand(modify, own) => return Ok(()),
            _ if is_empty_result(node) => return Ok(()),
            (own, _) => return Err(format!("reads relation {}, which is not its own", own.0)),
        };
        match source.iter().find(|entry| entry.resno.get() == var.attno).map(|entry| entry.expr.get()) {
            Some(value) if value.type_oid() == var.ty.oid || value.strip_relabels().type_oid() == var.ty.oid => Ok(()),
            // A row mark reads a function's whole row as a record, where the query may know its named type.
            Some(value) if [value.type_oid(), var.ty.oid].contains(&oids::RECORD) => Ok(()),
            Some(_) => Err(format!("reads column {} of its input as another type", var.attno)),
            None => Err(format!("reads column {}, which its input lacks", var.attno)),
        }
    }

    /// Whether ModifyTable has the row of `rel` without reading its input: a result relation's, or EXCLUDED.
    fn is_at_hand(&self, modify: &ModifyTable<'m, D>, rel: RtIndex) -> bool {
        let excluded = modify.on_conflict.as_ref().and_then(|clause| clause.excluded_targets.get().last());
        self.statement.result_relations.contains(rel)
            || excluded.and_then(|entry| entry.expr.get().get::<Var>()).is_some_and(|var| var.rel == rel)
    }
}

/// Whether `node` is a Result that replaces empty relations, and so never computes its targets.
fn is_empty_result<D: Design>(node: PlanRef<'_, D>) -> bool {
    let PlanKind::Result { one_time_quals } = node.kind.get() else { return false };
    one_time_quals.iter().any(|gate| matches!(gate.constant(), Some(Datum::Bool(false) | Datum::Null)))
}
