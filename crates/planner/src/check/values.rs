//! Expressions in a form in which the query's and the plan's can be compared.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use pgloop_catalog::oids;
use pgloop_nodes::expr::*;
use pgloop_nodes::plan::{Join, JoinMethod, PlanKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::RtIndex;
use pgloop_nodes::tree::{Mutator, Step, visit};

use super::walk::{PlanRef, nodes_of_level};
use crate::state::Root;

/// Gives each distinct value of one level a number.
pub(super) struct Values<'m, D: Design> {
    root: Root<'m, D>,
    /// What the level's nested loops pass in each parameter.
    passed: HashMap<u32, Expr<'m, D>>,
    numbered: HashMap<u64, Vec<(Expr<'m, D>, usize)>>,
    count: usize,
}

impl<'m, D: Design> Values<'m, D> {
    pub(super) fn of_level(root: Root<'m, D>, plan: PlanRef<'m, D>) -> Self {
        let mut passed = HashMap::new();
        for node in nodes_of_level(plan) {
            if let PlanKind::Join(Join { method: JoinMethod::NestLoop { params }, .. }) = node.kind.get() {
                passed.extend(params.iter().map(|param| (param.param, param.value.get())));
            }
        }
        Values { root, passed, numbered: HashMap::new(), count: 0 }
    }

    /// `expr` with columns for the nested loops' parameters, no relabelling, no marks of outer joins, and the operands of
    /// each operator in one order.
    pub(super) fn plain(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        self.expr(expr)
    }

    /// The number of `expr`. Expressions whose plain forms are equal share one.
    pub(super) fn number(&mut self, expr: Expr<'m, D>) -> usize {
        let plain = self.plain(expr);
        let alike = self.numbered.entry(fingerprint(plain)).or_default();
        if let Some(&(_, number)) = alike.iter().find(|(known, _)| known.equal(&plain)) {
            return number;
        }
        alike.push((plain, self.count));
        self.count += 1;
        self.count - 1
    }

    /// Each member of an append relation computes its parent's placeholders, and tests them as bare expressions.
    fn is_computed_by_members(&self, holder: &PlaceHolderVar<'m, D>) -> bool {
        let info = self.root.placeholders.iter().find(|info| info.var.id == holder.id);
        let place = info.and_then(|info| info.eval_at.get().single());
        place.is_some_and(|rel| self.root.rte(RtIndex::new(rel)).inherits.get())
    }

    fn ordered(&self, call: &'m OpExpr<'m, D>) -> Expr<'m, D> {
        let (mcx, catalog) = (self.root.mcx, self.root.catalog);
        // An index tests a boolean column by comparing it.
        if let (oids::op::BOOLEQ, Some([column, value])) = (call.operator, call.args.exactly())
            && let Some(Datum::Bool(value)) = value.constant()
        {
            return if value { column } else { Expr::logical(mcx, BoolExprType::Not, List::of(mcx, [column])) };
        }
        match (call.args.exactly(), catalog.operator(call.operator).commutator.valid()) {
            (Some([left, right]), Some(operator)) if fingerprint(left) > fingerprint(right) => {
                let (function, args) = (catalog.operator(operator).function, List::of(mcx, [right, left]));
                Expr::new(mcx, OpExpr { operator, function, args, ..call.clone() })
            }
            _ => call.into(),
        }
    }
}

impl<'m, D: Design> Mutator<'m, D> for Values<'m, D> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        let mcx = self.root.mcx;
        match expr.kind() {
            ExprKind::Var(var) => Expr::new(mcx, Var::new(var.rel, var.attno, FullType { typmod: -1, ..var.ty })),
            ExprKind::Const(constant) => Expr::new(mcx, Const::new(FullType::plain(constant.type_oid), constant.value)),
            ExprKind::RelabelType(cast) => guard(|| self.expr(cast.arg)),
            ExprKind::PlaceHolderVar(own) if self.is_computed_by_members(own) => guard(|| self.expr(own.arg)),
            ExprKind::PlaceHolderVar(own) => {
                Expr::new(mcx, PlaceHolderVar { nulling_rels: Bitset::EMPTY, ..own.clone() })
            }
            ExprKind::Param(Param { kind: ParamKind::Exec, id, .. }) if let Some(&value) = self.passed.get(id) => {
                self.expr(value)
            }
            _ => {
                let plain = expr.mutate_children(mcx, self);
                plain.get().map_or(plain, |call| self.ordered(call))
            }
        }
    }
}

/// A hash on which equal expressions agree. Only the first few nodes count, so that a deep tree takes linear time.
fn fingerprint<D: Design>(expr: Expr<'_, D>) -> u64 {
    let (mut hasher, mut room) = (DefaultHasher::new(), 0..64);
    visit(&expr, |expr| {
        std::mem::discriminant(&expr.kind()).hash(&mut hasher);
        match expr.kind() {
            ExprKind::Var(var) => (var.rel, var.attno).hash(&mut hasher),
            ExprKind::Param(param) => param.id.hash(&mut hasher),
            ExprKind::FuncExpr(call) => call.function.hash(&mut hasher),
            ExprKind::OpExpr(call) => call.operator.hash(&mut hasher),
            ExprKind::SubPlan(call) => call.plan_id.hash(&mut hasher),
            ExprKind::Const(constant) => match constant.value {
                Datum::Text(text) => text.as_str().hash(&mut hasher),
                Datum::Int(number) | Datum::Timestamp(number) | Datum::TimestampTz(number) => number.hash(&mut hasher),
                Datum::Time(micros) | Datum::TimeTz { micros, .. } => micros.hash(&mut hasher),
                Datum::Date(days) => days.hash(&mut hasher),
                Datum::Float(number) => number.to_bits().hash(&mut hasher),
                Datum::Interval(length) => (length.months, length.days, length.micros).hash(&mut hasher),
                Datum::Array(elements) => elements.len().hash(&mut hasher),
                Datum::Null | Datum::Bool(_) => {}
            },
            ExprKind::PlaceHolderVar(placeholder) => {
                placeholder.id.hash(&mut hasher);
                return Step::Skip;
            }
            _ => {}
        }
        if room.next().is_some() { Step::Descend } else { Step::Stop }
    });
    hasher.finish()
}

/// Sets of numbered values that are known to be equal.
#[derive(Default)]
pub(super) struct Equalities {
    leaders: HashMap<usize, usize>,
}

impl Equalities {
    /// The value that stands for the set of `value`.
    pub(super) fn leader(&mut self, value: usize) -> usize {
        let leader =
            std::iter::successors(Some(value), |value| self.leaders.get(value).copied()).last().unwrap_or(value);
        if leader != value {
            self.leaders.insert(value, leader);
        }
        leader
    }

    pub(super) fn join(&mut self, first: usize, second: usize) {
        let (first, second) = (self.leader(first), self.leader(second));
        if first != second {
            self.leaders.insert(first.max(second), first.min(second));
        }
    }
}
