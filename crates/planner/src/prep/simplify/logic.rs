//! AND, OR, NOT, and the tests that are never null.

use pgloop_catalog::oids;
use pgloop_nodes::expr::{
    BoolExprType, BoolTestType, BooleanTest, Const, Datum, DistinctExpr, Expr, ExprKind as Kind, FullType, NullTest,
    NullTestType, OpExpr, RowExpr,
};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::Mutator;

use super::{Simplifier, is_null};
use crate::prep::canonical::{dual, junction, negate, push_flat};

/// The operands of an AND or OR so far.
struct Operands<'m, D: Design> {
    op: BoolExprType,
    kept: OwnedList<'m, Expr<'m, D>, D>,
    has_null: bool,
    /// Whether one of them settles the result.
    is_decided: bool,
}

impl<'m, D: Design> Simplifier<'m, D> {
    /// `expr`, or `NOT expr` if it is `negated`, with nested ANDs and ORs merged and their constants dropped.
    ///
    /// A null operand stays, since `a AND NULL` is false or null according to `a`.
    #[doc(alias("simplify_and_arguments", "simplify_or_arguments"))]
    pub(super) fn condition(&mut self, expr: Expr<'m, D>, negated: bool) -> Expr<'m, D> {
        let (expr, negated) = strip_nots(expr, negated);
        let Kind::BoolExpr(logic) = expr.kind() else {
            let simplified = self.expr(expr);
            return if negated { negate(self.mcx, self.catalog, simplified) } else { simplified };
        };
        let op = if negated { dual(logic.op) } else { logic.op };
        let mut operands = Operands { op, kept: OwnedList::new(), has_null: false, is_decided: false };
        self.add_operand(&mut operands, expr, negated);
        if operands.is_decided {
            return self.boolean(op == BoolExprType::Or);
        }
        if operands.has_null {
            operands.kept.lappend(self.mcx, Expr::new(self.mcx, Const::null(FullType::plain(oids::BOOL))));
        }
        junction(self.mcx, op, operands.kept.share())
    }

    fn add_operand(&mut self, operands: &mut Operands<'m, D>, expr: Expr<'m, D>, negated: bool) {
        if operands.is_decided {
            return;
        }
        let (expr, negated) = strip_nots(expr, negated);
        if let Some(inner) = expr.operands_of(if negated { dual(operands.op) } else { operands.op }) {
            return guard(|| inner.iter().for_each(|arg| self.add_operand(operands, arg, negated)));
        }
        let operand = self.behind(|| operands.kept.iter(), |this| guard(|| this.condition(expr, negated)));
        match operand.constant() {
            Some(Datum::Bool(value)) => operands.is_decided = value == (operands.op == BoolExprType::Or),
            Some(Datum::Null) => operands.has_null = true,
            _ => push_flat(self.mcx, &mut operands.kept, operands.op, operand),
        }
    }

    /// `a = true` is `a`, and `a = false` is `NOT a`; likewise for `<>`.
    #[doc(alias = "simplify_boolean_equality")]
    pub(super) fn boolean_equality(&self, is_equal: bool, operands: [Expr<'m, D>; 2]) -> Option<Expr<'m, D>> {
        let (value, other) = match operands.map(Expr::constant) {
            [Some(Datum::Bool(value)), _] => (value, operands[1]),
            [_, Some(Datum::Bool(value))] => (value, operands[0]),
            _ => return None,
        };
        Some(if value == is_equal { other } else { negate(self.mcx, self.catalog, other) })
    }

    pub(super) fn distinct(&mut self, test: &DistinctExpr<'m, D>) -> Expr<'m, D> {
        let equality = OpExpr { args: self.each(test.equality.args), ..test.equality.clone() };
        if let Some([Some(left), Some(right)]) = equality.args.exactly().map(|pair| pair.map(Expr::constant)) {
            let is_equal = match (left, right) {
                (Datum::Null, other) | (other, Datum::Null) => Some(matches!(other, Datum::Null)),
                _ => self.are_equal(&equality),
            };
            if let Some(is_equal) = is_equal {
                return self.boolean(!is_equal);
            }
        }
        Expr::new(self.mcx, DistinctExpr { equality })
    }

    pub(super) fn null_test(&mut self, test: &NullTest<'m, D>) -> Expr<'m, D> {
        let (arg, wants_null) = (self.expr(test.arg), test.test == NullTestType::IsNull);
        match arg.kind() {
            Kind::RowExpr(row) if test.arg_is_row => self.row_null_test(test, row),
            Kind::Const(constant) if !test.arg_is_row || constant.is_null() => {
                self.boolean(constant.is_null() == wants_null)
            }
            _ => Expr::new(self.mcx, NullTest { arg, ..*test }),
        }
    }

    /// `ROW(a, b) IS NULL` is `a IS NULL AND b IS NULL`, where a field that is a row is not looked into.
    fn row_null_test(&self, test: &NullTest<'m, D>, row: &RowExpr<'m, D>) -> Expr<'m, D> {
        let mut tests = OwnedList::new();
        for arg in row.args {
            if !arg.is::<Const>() {
                tests.lappend(self.mcx, Expr::new(self.mcx, NullTest { arg, arg_is_row: false, ..*test }));
            } else if is_null(arg) != (test.test == NullTestType::IsNull) {
                return self.boolean(false);
            }
        }
        junction(self.mcx, BoolExprType::And, tests.share())
    }

    pub(super) fn boolean_test(&mut self, test: &BooleanTest<'m, D>) -> Expr<'m, D> {
        let arg = self.expr(test.arg);
        let value = match arg.constant() {
            Some(Datum::Bool(value)) => Some(value),
            Some(Datum::Null) => None,
            _ => return Expr::new(self.mcx, BooleanTest { arg, ..*test }),
        };
        self.boolean(match test.test {
            BoolTestType::IsTrue => value == Some(true),
            BoolTestType::IsNotTrue => value != Some(true),
            BoolTestType::IsFalse => value == Some(false),
            BoolTestType::IsNotFalse => value != Some(false),
            BoolTestType::IsUnknown => value.is_none(),
            BoolTestType::IsNotUnknown => value.is_some(),
        })
    }
}

fn strip_nots<D: Design>(mut expr: Expr<'_, D>, mut negated: bool) -> (Expr<'_, D>, bool) {
    while let Some(arg) = expr.operands_of(BoolExprType::Not).and_then(|args| args.first()) {
        (expr, negated) = (arg, !negated);
    }
    (expr, negated)
}
