//! The share of rows that pass a condition, or a list of them.

use pgloop_memory::Owned;
use pgloop_nodes::expr::{BoolExprType, BoolTestType, Datum, Expr, ExprKind, Exprs, NullTestType};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;

use super::operators::{INEQUALITY, is_upper_bound};
use crate::clauses::binary_operands;
use crate::prep::{is_pseudo_constant, rels_of};
use crate::state::{Clause, Rel, Relids, RestrictInfo, Root};

/// The share of a column's values that are null.
const NULLS: f64 = 0.005;
/// The share of rows between a lower and an upper bound.
const RANGE: f64 = 0.005;
const FUNCTION: f64 = 0.333_333_3;

/// The share of rows for which all of `conditions` hold.
pub(crate) fn conditions_selectivity<'m, D: Design>(root: Root<'m, D>, conditions: Exprs<'m, D>) -> f64 {
    Estimator::of_scan(root).conjunction(conditions.iter().map(Condition::Bare))
}

/// Estimates clauses for one purpose.
#[derive(Clone, Copy)]
pub(crate) struct Estimator<'m, D: Design> {
    pub(super) root: Root<'m, D>,
    /// The relation being scanned, if the columns of others are parameters.
    pub(super) only: Option<usize>,
    join: Option<JoinSides<'m>>,
    /// Which of a clause's two remembered estimates applies.
    slot: usize,
}

/// What the estimate of a join clause depends on.
#[derive(Clone, Copy)]
pub(crate) struct JoinSides<'m> {
    pub(crate) join_type: JoinType,
    pub(crate) right: Relids<'m>,
    pub(crate) right_rows: f64,
}

#[derive(Clone, Copy)]
pub(crate) enum Condition<'m, D: Design> {
    Clause(Clause<'m, D>),
    Bare(Expr<'m, D>),
}

/// The bounds that a list puts on one expression.
struct Bounds<'m, D: Design> {
    operand: Expr<'m, D>,
    /// The selectivities of the tightest lower and upper bounds.
    sides: [Option<f64>; 2],
    earlier: Option<Owned<'m, Bounds<'m, D>>>,
}

impl<'m, D: Design> Estimator<'m, D> {
    #[inline]
    pub(crate) fn of_scan(root: Root<'m, D>) -> Self {
        Estimator { root, only: None, join: None, slot: 0 }
    }

    /// For a scan of `rel` that is given the values of other relations.
    #[inline]
    pub(crate) fn of_rel(root: Root<'m, D>, rel: Rel<'m, D>) -> Self {
        Estimator { only: Some(rel.base().index.get()), ..Self::of_scan(root) }
    }

    #[inline]
    pub(crate) fn of_inner_join(root: Root<'m, D>) -> Self {
        Self::of_join(root, JoinSides { join_type: JoinType::Inner, right: Relids::EMPTY, right_rows: 0.0 })
    }

    #[inline]
    pub(crate) fn of_join(root: Root<'m, D>, sides: JoinSides<'m>) -> Self {
        Estimator { root, only: None, join: Some(sides), slot: usize::from(sides.join_type != JoinType::Inner) }
    }

    /// The share of rows that pass all of `clauses`.
    #[inline]
    pub(crate) fn clauses(self, clauses: impl IntoIterator<Item = Clause<'m, D>>) -> f64 {
        self.conjunction(clauses.into_iter().map(Condition::Clause))
    }

    #[inline(always)]
    #[doc(alias = "clauselist_selectivity")]
    pub(crate) fn conjunction(self, mut conditions: impl Iterator<Item = Condition<'m, D>>) -> f64 {
        let Some(first) = conditions.next() else { return 1.0 };
        match conditions.next() {
            Some(second) => self.product([first, second], &mut conditions),
            None => self.condition(first),
        }
    }

    /// Conditions are taken to be independent, except for bounds on one expression.
    fn product(self, first: [Condition<'m, D>; 2], rest: &mut dyn Iterator<Item = Condition<'m, D>>) -> f64 {
        let (mut product, mut all_bounds) = (1.0, None::<Owned<'m, Bounds<'m, D>>>);
        for condition in first.into_iter().chain(rest) {
            let selectivity = self.condition(condition);
            let Some((operand, is_upper)) = self.bound(condition) else {
                product *= selectivity;
                continue;
            };
            let mut link = &mut all_bounds;
            while link.as_ref().is_some_and(|bounds| !bounds.operand.equal(&operand)) {
                self.root.glob.spend(1);
                let Some(bounds) = link else { break };
                link = &mut bounds.earlier;
            }
            let bounds = link
                .get_or_insert_with(|| Owned::new(self.root.mcx, Bounds { operand, sides: [None; 2], earlier: None }));
            let side = &mut bounds.sides[usize::from(is_upper)];
            *side = Some(side.map_or(selectivity, |known| known.min(selectivity)));
        }
        while let Some(mut bounds) = all_bounds {
            product *= match bounds.sides {
                [Some(lower), Some(upper)] if lower == INEQUALITY || upper == INEQUALITY => RANGE,
                // Bounds that miss each other by little are a narrow range, and otherwise a bad estimate.
                [Some(lower), Some(upper)] if lower + upper < 0.99 => RANGE,
                [Some(lower), Some(upper)] => (lower + upper - 1.0).max(1e-10),
                sides => sides.into_iter().flatten().product(),
            };
            all_bounds = bounds.earlier.take();
            bounds.free(self.root.mcx);
        }
        product
    }

    /// What `condition` bounds by a constant, and whether from above.
    fn bound(self, condition: Condition<'m, D>) -> Option<(Expr<'m, D>, bool)> {
        let (Condition::Clause(&RestrictInfo { expr, .. }) | Condition::Bare(expr)) = condition;
        let (call, left, right) = binary_operands(expr)?;
        let is_upper = is_upper_bound(self.root.catalog.operator(call.operator))?;
        self.relids(condition).single()?;
        let is_constant = |side| is_pseudo_constant(self.root.catalog, side);
        if is_constant(right) { Some((left, is_upper)) } else { is_constant(left).then_some((right, !is_upper)) }
    }

    fn relids(self, condition: Condition<'m, D>) -> Relids<'m> {
        match condition {
            Condition::Clause(clause) => clause.relids.get(),
            Condition::Bare(expr) => rels_of(self.root, &expr),
        }
    }

    #[inline]
    fn condition(self, condition: Condition<'m, D>) -> f64 {
        match condition {
            Condition::Clause(clause) => self.clause(clause),
            Condition::Bare(expr) => self.expr(expr, condition),
        }
    }

    /// The share of rows that pass `clause`, which is remembered unless it depends on what is a parameter.
    #[inline]
    #[doc(alias = "clause_selectivity")]
    pub(crate) fn clause(self, clause: Clause<'m, D>) -> f64 {
        let remembers = self.only.is_none_or(|only| clause.relids.get().single() == Some(only));
        let remembered = &clause.selectivity[self.slot];
        if remembers && let Some(known) = remembered.get() {
            return known;
        }
        // A gating condition does not change the size of what passes.
        let is_gate = clause.pseudoconstant && clause.expr.constant().is_none();
        let selectivity = if is_gate { 1.0 } else { self.expr(clause.expr, Condition::Clause(clause)) };
        if remembers {
            remembered.set(selectivity);
        }
        selectivity
    }

    fn expr(self, expr: Expr<'m, D>, whole: Condition<'m, D>) -> f64 {
        let bare = |arg| guard(|| self.condition(Condition::Bare(arg)));
        let join = || self.join.filter(|_| self.only.is_none() && self.reads_several(expr));
        match expr.kind() {
            ExprKind::OpExpr(call) => self.operator(call.operator, call.args, join()),
            ExprKind::DistinctExpr(call) => 1.0 - self.operator(call.equality.operator, call.equality.args, join()),
            ExprKind::ScalarArrayOpExpr(call) => self.array_comparison(call, join()),
            ExprKind::RowCompareExpr(_) => INEQUALITY,
            ExprKind::BoolExpr(logical) => match whole {
                Condition::Clause(clause) if !clause.parts.is_empty() => {
                    self.logical(logical.op, &mut clause.parts.iter().map(Condition::Clause))
                }
                _ => self.logical(logical.op, &mut logical.args.iter().map(Condition::Bare)),
            },
            ExprKind::Const(constant) => f64::from(matches!(constant.value, Datum::Bool(true))),
            ExprKind::FuncExpr(_) => FUNCTION,
            ExprKind::NullTest(test) if test.test == NullTestType::IsNull => NULLS,
            ExprKind::NullTest(_) => 1.0 - NULLS,
            ExprKind::BooleanTest(test) => match test.test {
                BoolTestType::IsUnknown => NULLS,
                BoolTestType::IsNotUnknown => 1.0 - NULLS,
                BoolTestType::IsTrue | BoolTestType::IsNotFalse => bare(test.arg),
                BoolTestType::IsFalse | BoolTestType::IsNotTrue => 1.0 - bare(test.arg),
            },
            ExprKind::CurrentOfExpr(current) => 1.0 / self.root.rel(current.rel.get()).base().tuples.get().max(1.0),
            ExprKind::RelabelType(cast) => bare(cast.arg),
            ExprKind::CoerceToDomain(cast) => bare(cast.arg),
            _ => 0.5,
        }
    }

    fn logical(self, op: BoolExprType, parts: &mut dyn Iterator<Item = Condition<'m, D>>) -> f64 {
        guard(|| match op {
            BoolExprType::And => self.conjunction(parts),
            BoolExprType::Not => 1.0 - self.conjunction(parts),
            BoolExprType::Or => 1.0 - parts.map(|part| 1.0 - self.condition(part)).product::<f64>(),
        })
    }

    /// Whether `expr` reads more than one relation, and so is estimated as a join clause.
    fn reads_several(self, expr: Expr<'m, D>) -> bool {
        matches!(super::Operand::sources(self.root, expr, None), (None, true))
    }
}
