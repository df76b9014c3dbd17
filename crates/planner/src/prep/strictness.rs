//! What a condition says about nulls: which inputs it is strict in, and which it forces to be null.

use pgloop_catalog::Catalog;
use pgloop_nodes::expr::{
    BoolExprType, BoolTestType, Datum, Expr, ExprKind as Kind, Exprs, NullTestType, ScalarArrayOpExpr, SubLinkType, Var,
};
use pgloop_nodes::prelude::*;

use super::questions::local_var;

/// The relations for which `condition` cannot be true of a row that is all nulls.
#[doc(alias = "find_nonnullable_rels")]
pub(crate) fn nonnullable_rels<'m, D: Design>(
    mcx: Mcx<'m, D>,
    catalog: &Catalog,
    condition: Expr<'m, D>,
) -> Bitset<'m> {
    let mut rels = OwnedBitset::new();
    let member = |input: Expr<'m, D>| match input.kind() {
        Kind::Var(var) if var.levels_up == 0 => Some(var.rel.get()),
        // Computed at one relation, it is null whenever that relation is nulled.
        Kind::PlaceHolderVar(holder) if holder.levels_up == 0 => holder.rels.single(),
        _ => None,
    };
    Strictness { mcx, catalog, member: &member }.add(condition, true, &mut rels);
    rels.share()
}

/// Whether `condition` cannot be true where the column `var` is null.
pub(super) fn refuses_null<'m, D: Design>(
    mcx: Mcx<'m, D>,
    catalog: &Catalog,
    condition: Expr<'m, D>,
    var: &Var<'m>,
) -> bool {
    let mut found = OwnedBitset::new();
    let member = |input| local_var(input).filter(|own| (own.rel, own.attno) == (var.rel, var.attno)).map(|_| 0);
    Strictness { mcx, catalog, member: &member }.add(condition, true, &mut found);
    !found.view().is_empty()
}

/// The column, if `condition` says only that it is null.
#[doc(alias = "find_forced_null_var")]
pub(crate) fn forced_null_var<'m, D: Design>(condition: Expr<'m, D>) -> Option<&'m Var<'m>> {
    match condition.kind() {
        Kind::NullTest(test) if test.test == NullTestType::IsNull && !test.arg_is_row => local_var(test.arg),
        Kind::BooleanTest(test) if test.test == BoolTestType::IsUnknown => local_var(test.arg),
        _ => None,
    }
}

struct Strictness<'a, 'm, D: Design> {
    mcx: Mcx<'m, D>,
    catalog: &'a Catalog,
    /// What a column or placeholder counts as in the result.
    member: &'a dyn Fn(Expr<'m, D>) -> Option<usize>,
}

impl<'m, D: Design> Strictness<'_, 'm, D> {
    /// Adds the inputs whose being null makes `expr` null or, if it `is_condition`, null or false.
    fn add(&self, expr: Expr<'m, D>, is_condition: bool, found: &mut OwnedBitset<'m>) {
        let is_strict = |function| self.catalog.function(function).strict;
        if let Some(member) = (self.member)(expr) {
            found.insert(self.mcx, member);
        }
        guard(|| match expr.kind() {
            Kind::OpExpr(call) if is_strict(call.function) => self.add_each(call.args, false, found),
            Kind::FuncExpr(call) if is_strict(call.function) => self.add_each(call.args, false, found),
            Kind::ScalarArrayOpExpr(call)
                if is_strict(call.function) && ((call.is_any && is_condition) || has_elements(call)) =>
            {
                self.add_each(call.args, false, found);
            }
            Kind::BoolExpr(logic) => match logic.op {
                BoolExprType::Not => self.add_each(logic.args, false, found),
                BoolExprType::And if is_condition => self.add_each(logic.args, true, found),
                _ => self.add_common(logic.args, is_condition, found),
            },
            Kind::RelabelType(cast) => self.add(cast.arg, is_condition, found),
            Kind::CollateExpr(collate) => self.add(collate.arg, is_condition, found),
            Kind::PlaceHolderVar(holder) => self.add(holder.arg, is_condition, found),
            Kind::CoerceViaIo(cast) => self.add(cast.arg, false, found),
            Kind::ArrayCoerceExpr(cast) => self.add(cast.arg, false, found),
            Kind::ConvertRowtypeExpr(cast) => self.add(cast.arg, false, found),
            Kind::NullTest(test) if is_condition && test.test == NullTestType::IsNotNull && !test.arg_is_row => {
                self.add(test.arg, false, found);
            }
            Kind::BooleanTest(test) if is_condition => {
                if matches!(test.test, BoolTestType::IsTrue | BoolTestType::IsFalse | BoolTestType::IsNotUnknown) {
                    self.add(test.arg, false, found);
                }
            }
            Kind::SubPlan(plan) => {
                let follows_test =
                    plan.kind == SubLinkType::RowCompare || (is_condition && plan.kind == SubLinkType::Any);
                if let Some(test) = plan.test.filter(|_| follows_test) {
                    self.add(test, is_condition, found);
                }
            }
            _ => {}
        });
    }

    fn add_each(&self, exprs: Exprs<'m, D>, is_condition: bool, found: &mut OwnedBitset<'m>) {
        exprs.iter().for_each(|expr| self.add(expr, is_condition, found));
    }

    /// Adds what every one of `exprs` would.
    fn add_common(&self, exprs: Exprs<'m, D>, is_condition: bool, found: &mut OwnedBitset<'m>) {
        let mut common = OwnedBitset::new();
        for (at, expr) in exprs.iter().enumerate() {
            let mut own = OwnedBitset::new();
            self.add(expr, is_condition, &mut own);
            if at == 0 {
                common = own;
            } else {
                common.keep_only(own.view());
                own.free(self.mcx);
            }
            if common.view().is_empty() {
                return;
            }
        }
        found.insert_all(self.mcx, common.view());
    }
}

/// Over an empty array, ANY is false and ALL is true even for a null.
fn has_elements<D: Design>(call: &ScalarArrayOpExpr<'_, D>) -> bool {
    call.args.last().is_some_and(|array| match array.kind() {
        Kind::ArrayExpr(array) => !array.multidimensional && !array.elements.is_empty(),
        _ => matches!(array.constant(), Some(Datum::Array([_, ..]))),
    })
}
