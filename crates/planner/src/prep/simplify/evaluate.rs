//! Evaluating calls on constants, and deciding whether a call that fails is the statement's error.

use arrayvec::ArrayVec;
use pgloop_nodes::expr::{Datum, Expr, ExprKind as Kind, OpExpr};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::{Step, any, visit};
use pgloop_values::{Folder, Typed, relabel};

use super::Simplifier;
use super::calls::Call;
use crate::prep::questions::is_mutable;
use crate::prep::typed_constant;

impl<'m, D: Design> Simplifier<'m, D> {
    /// The value that `fold` gives. If it fails, the first such error is kept for the caller.
    pub(super) fn folded(
        &mut self,
        fold: impl FnOnce(Folder<'_, 'm>) -> Result<Option<Datum<'m>>>,
    ) -> Option<Datum<'m>> {
        fold(Folder { catalog: self.catalog, memory: &self.mcx }).unwrap_or_else(|error| {
            self.failed_call.get_or_insert(error);
            None
        })
    }

    #[inline(never)]
    #[doc(alias = "evaluate_function")]
    pub(super) fn evaluate(&mut self, call: &Call<'m, D>) -> Option<Datum<'m>> {
        let mut args = ArrayVec::<_, { Folder::MAX_ARGUMENTS }>::new();
        for arg in call.args {
            args.try_push(typed_constant(arg).filter(|arg| !matches!(arg.value, Datum::Null))?).ok()?;
        }
        let value = self.folded(|folder| match call.operator.valid() {
            Some(operator) => folder.operator(folder.catalog.operator(operator), &args, call.input_collation),
            None => folder.function(call.function, &args, call.input_collation),
        })?;
        // The function of a cast may give a type that only has the same bits as the cast's.
        let (type_oid, wanted) = (call.function.result, call.result.oid);
        Some(if type_oid == wanted { value } else { relabel(self.catalog, Typed { value, type_oid }, wanted) })
    }

    /// What a comparison gives for two values that are not null, if it can be folded.
    pub(super) fn holds(&mut self, operator: Oid, collation: Oid, operands: [Typed<'m>; 2]) -> Option<bool> {
        match self.folded(|folder| folder.operator(folder.catalog.operator(operator), &operands, collation))? {
            Datum::Bool(holds) => Some(holds),
            _ => None,
        }
    }

    pub(super) fn are_equal(&mut self, equality: &OpExpr<'m, D>) -> Option<bool> {
        let [left, right] = equality.args.exactly()?.map(typed_constant);
        self.holds(equality.operator, equality.input_collation.get(), [left?, right?])
    }

    /// Simplifies an arm of a conditional form, which is only reached if the `tests` before it allow that.
    ///
    /// A server folds every immutable call on constants, and skips the arms that become unreachable. We fold fewer. So
    /// if a test has such a call left in it, a server might never see an error in `work`, and it is dropped.
    #[inline(always)]
    pub(super) fn behind<R, I: Iterator<Item = Expr<'m, D>>>(
        &mut self,
        tests: impl FnOnce() -> I,
        work: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let had_failed = self.failed_call.is_some();
        let result = work(self);
        if !had_failed && self.failed_call.is_some() {
            self.reconsider_failure(&mut tests());
        }
        result
    }

    #[cold]
    fn reconsider_failure(&mut self, tests: &mut dyn Iterator<Item = Expr<'m, D>>) {
        let is_unevaluated = |expr: Expr<'m, D>| {
            self.root.glob.spend(1);
            has_only_constant_operands(expr) && !is_mutable(self.catalog, &expr)
        };
        for test in tests {
            if any(&test, is_unevaluated) {
                self.failed_call = None;
                return;
            }
        }
    }
}

fn has_only_constant_operands<D: Design>(expr: Expr<'_, D>) -> bool {
    let (mut is_operand, mut has_any) = (false, false);
    let has_other = visit(&expr, |part| match part.kind() {
        _ if !std::mem::replace(&mut is_operand, true) => Step::Descend,
        Kind::Const(_) => {
            has_any = true;
            Step::Skip
        }
        _ => Step::Stop,
    });
    match expr.kind() {
        Kind::Aggref(_) | Kind::WindowFunc(_) | Kind::PlaceHolderVar(_) | Kind::SubLink(_) | Kind::SubPlan(_) => false,
        Kind::FuncExpr(_) => !has_other,
        _ => has_any && !has_other,
    }
}
