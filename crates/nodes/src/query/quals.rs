//! Making and taking apart conditions.

use crate::expr::{BoolExpr, BoolExprType, Const, Datum, Expr, ExprKind, Exprs};
use crate::prelude::*;

impl<'m, D: Design> Expr<'m, D> {
    /// An AND, OR or NOT that was not written.
    #[inline]
    pub fn logical(mcx: Mcx<'m, D>, op: BoolExprType, args: Exprs<'m, D>) -> Self {
        Expr::new(mcx, BoolExpr { op, args, location: Location::NONE })
    }

    /// Its operands, if it is the logical operator `op`.
    #[inline]
    pub fn operands_of(self, op: BoolExprType) -> Option<Exprs<'m, D>> {
        match self.kind() {
            ExprKind::BoolExpr(logic) if logic.op == op => Some(logic.args),
            _ => None,
        }
    }

    /// Whether it is itself a call of a set-returning function or operator.
    #[inline]
    pub fn is_set_call(self) -> bool {
        match self.kind() {
            ExprKind::FuncExpr(call) => call.returns_set,
            ExprKind::OpExpr(call) => call.returns_set,
            _ => false,
        }
    }

    /// Its value, if it is a constant.
    #[inline]
    pub fn constant(self) -> Option<Datum<'m>> {
        self.get::<Const>().map(|constant| constant.value)
    }
}

/// The conditions that must all hold for `quals` to: none if it is absent or true.
#[inline]
pub fn conjuncts<'m, D: Design>(mcx: Mcx<'m, D>, quals: Option<Expr<'m, D>>) -> Exprs<'m, D> {
    match quals {
        Some(qual) if !matches!(qual.constant(), Some(Datum::Bool(true))) => {
            qual.operands_of(BoolExprType::And).unwrap_or_else(|| List::of(mcx, [qual]))
        }
        _ => List::NIL,
    }
}

/// The AND of `quals`, unless there are none.
#[inline]
pub fn conjunction<'m, D: Design>(mcx: Mcx<'m, D>, quals: Exprs<'m, D>) -> Option<Expr<'m, D>> {
    if quals.len() > 1 { Some(Expr::logical(mcx, BoolExprType::And, quals)) } else { quals.first() }
}

/// The AND of whichever of the two are present.
pub fn and_also<'m, D: Design>(
    mcx: Mcx<'m, D>,
    first: Option<Expr<'m, D>>,
    second: Option<Expr<'m, D>>,
) -> Option<Expr<'m, D>> {
    match (first, second) {
        (Some(first), Some(second)) => Some(Expr::logical(mcx, BoolExprType::And, List::of(mcx, [first, second]))),
        _ => first.or(second),
    }
}
