//! The standard form of a condition: no NOT above AND or OR, and no factor common to all the arms of an OR.

use pgloop_catalog::Catalog;
use pgloop_nodes::expr::{
    BoolExprType, BoolTestType, BooleanTest, Const, Datum, Expr, ExprKind as Kind, Exprs, NullTest, NullTestType,
    OpExpr, ScalarArrayOpExpr,
};
use pgloop_nodes::plan::Shortcut;
use pgloop_nodes::prelude::*;

use crate::state::Root;

/// The most comparisons that factoring one OR may take. Beyond it the OR stays as it is, which is only slower to run.
const MAX_FACTORING_COMPARISONS: usize = 1 << 20;

/// `NOT expr`, with the NOT as far in as it goes. Every step holds for nulls too.
///
/// `NOT (a AND b)` becomes `NOT a OR NOT b`, `NOT a = b` becomes `a <> b` if the operator has a negator, and
/// `NOT a IS NULL` becomes `a IS NOT NULL` unless `a` is a row, which can be neither.
#[doc(alias = "negate_clause")]
pub(crate) fn negate<'m, D: Design>(mcx: Mcx<'m, D>, catalog: &Catalog, expr: Expr<'m, D>) -> Expr<'m, D> {
    let negator =
        |operator| catalog.operator(operator).negator.valid().map(|oid| (oid, catalog.operator(oid).function));
    let negated = match expr.kind() {
        Kind::Const(Const { value: Datum::Bool(value), .. }) => Some(Expr::new(mcx, Const::bool(!value))),
        Kind::Const(constant) if constant.is_null() => Some(expr),
        Kind::OpExpr(call) => negator(call.operator)
            .map(|(operator, function)| Expr::new(mcx, OpExpr { operator, function, ..call.clone() })),
        Kind::ScalarArrayOpExpr(call) => negator(call.operator).map(|(operator, function)| {
            Expr::new(mcx, ScalarArrayOpExpr { operator, function, is_any: !call.is_any, ..call.clone() })
        }),
        Kind::BoolExpr(logic) if logic.op == BoolExprType::Not => logic.args.first(),
        Kind::BoolExpr(logic) => {
            let args = logic.args.map(mcx, |arg| guard(|| negate(mcx, catalog, arg)));
            Some(Expr::logical(mcx, dual(logic.op), args))
        }
        Kind::NullTest(test) if !test.arg_is_row => {
            let opposite =
                if test.test == NullTestType::IsNull { NullTestType::IsNotNull } else { NullTestType::IsNull };
            Some(Expr::new(mcx, NullTest { test: opposite, ..*test }))
        }
        Kind::BooleanTest(test) => Some(Expr::new(mcx, BooleanTest { test: opposite_test(test.test), ..*test })),
        _ => None,
    };
    negated.unwrap_or_else(|| Expr::logical(mcx, BoolExprType::Not, List::of(mcx, [expr])))
}

/// OR for AND, and AND for OR.
pub(super) fn dual(op: BoolExprType) -> BoolExprType {
    if op == BoolExprType::And { BoolExprType::Or } else { BoolExprType::And }
}

fn opposite_test(test: BoolTestType) -> BoolTestType {
    match test {
        BoolTestType::IsTrue => BoolTestType::IsNotTrue,
        BoolTestType::IsNotTrue => BoolTestType::IsTrue,
        BoolTestType::IsFalse => BoolTestType::IsNotFalse,
        BoolTestType::IsNotFalse => BoolTestType::IsFalse,
        BoolTestType::IsUnknown => BoolTestType::IsNotUnknown,
        BoolTestType::IsNotUnknown => BoolTestType::IsUnknown,
    }
}

/// Turns `(a AND b) OR (a AND c)` into `a AND (b OR c)`, and drops constants, in a condition already simplified.
///
/// Legal only for a whole condition, where a null counts as false or, if it `is_check`, as true.
pub(crate) fn canonicalize_qual<'m, D: Design>(root: Root<'m, D>, qual: Expr<'m, D>, is_check: bool) -> Expr<'m, D> {
    let logic = match qual.kind() {
        Kind::BoolExpr(logic) if logic.op != BoolExprType::Not => logic,
        _ => return qual,
    };
    let (mcx, decisive) = (root.mcx, logic.op == BoolExprType::Or);
    let mut args = OwnedList::new();
    for arg in logic.args {
        let arg = guard(|| canonicalize_qual(root, arg, is_check));
        let value = arg.constant().map(|value| if let Datum::Bool(value) = value { value } else { is_check });
        match value {
            Some(value) if value == decisive => return Expr::new(mcx, Const::bool(decisive)),
            Some(_) => {}
            None => push_flat(mcx, &mut args, logic.op, arg),
        }
    }
    if logic.op == BoolExprType::Or { factor(root, args.share()) } else { junction(mcx, logic.op, args.share()) }
}

/// Appends `arg` to the operands of an AND or OR, or its own operands if it is the same operator.
pub(super) fn push_flat<'m, D: Design>(
    mcx: Mcx<'m, D>,
    args: &mut OwnedList<'m, Expr<'m, D>, D>,
    op: BoolExprType,
    arg: Expr<'m, D>,
) {
    match arg.operands_of(op) {
        Some(inner) => args.extend(mcx, inner),
        None => args.lappend(mcx, arg),
    }
}

/// The AND or OR of any number of operands.
pub(super) fn junction<'m, D: Design>(mcx: Mcx<'m, D>, op: BoolExprType, args: Exprs<'m, D>) -> Expr<'m, D> {
    if args.len() > 1 {
        return Expr::logical(mcx, op, args);
    }
    args.first().unwrap_or_else(|| Expr::new(mcx, Const::bool(op == BoolExprType::And)))
}

/// The OR of `arms`, with what all of them demand taken out in front.
#[doc(alias = "process_duplicate_ors")]
fn factor<'m, D: Design>(root: Root<'m, D>, arms: Exprs<'m, D>) -> Expr<'m, D> {
    let mcx = root.mcx;
    let common = if arms.len() > 1 { common_terms(root, arms) } else { OwnedList::new() };
    if common.is_empty() {
        return junction(mcx, BoolExprType::Or, arms);
    }
    let mut rest = OwnedList::new();
    for arm in arms {
        let own = List::collect(mcx, terms(arm).filter(|term| !common.iter().any(|shared| shared.equal(term))));
        // This arm holds whenever the common terms do, so the others do not matter.
        if own.is_empty() {
            return junction(mcx, BoolExprType::And, common.share());
        }
        push_flat(mcx, &mut rest, BoolExprType::Or, junction(mcx, BoolExprType::And, own));
    }
    let mut all = common;
    all.lappend(mcx, junction(mcx, BoolExprType::Or, rest.share()));
    junction(mcx, BoolExprType::And, all.share())
}

fn common_terms<'m, D: Design>(root: Root<'m, D>, arms: Exprs<'m, D>) -> OwnedList<'m, Expr<'m, D>, D> {
    let count = |arm: Expr<'m, D>| arm.operands_of(BoolExprType::And).map_or(1, |terms| terms.len());
    let total: usize = arms.iter().map(count).sum();
    let shortest = arms.iter().min_by_key(|&arm| count(arm));
    let mut common = OwnedList::new();
    let is_affordable =
        |arm: &Expr<'m, D>| !root.glob.takes(Shortcut::OrFactoring, count(*arm) * total > MAX_FACTORING_COMPARISONS);
    for term in shortest.filter(is_affordable).into_iter().flat_map(terms) {
        let is_term = |other: Expr<'m, D>| other.equal(&term);
        if !common.iter().any(is_term) && arms.iter().all(|arm| terms(arm).any(is_term)) {
            common.lappend(root.mcx, term);
        }
    }
    common
}

/// The operands of an AND, or else the condition itself.
pub(super) fn terms<'m, D: Design>(condition: Expr<'m, D>) -> impl Iterator<Item = Expr<'m, D>> {
    let operands = condition.operands_of(BoolExprType::And);
    operands.unwrap_or_default().iter().chain(operands.is_none().then_some(condition))
}
