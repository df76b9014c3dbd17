//! Calls of functions and operators.

use pgloop_catalog::{Function, Language, oids};
use pgloop_nodes::expr::{
    CoercionForm, Const, Datum, Expr, ExprKind as Kind, Exprs, FullType, FuncExpr, NamedArgExpr, OpExpr,
    ScalarArrayOpExpr, WindowFunc,
};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::Walk;

use super::{Simplifier, fold, is_null};

/// A call whose arguments are simplified.
pub(super) struct Call<'m, D: Design> {
    pub(super) function: &'m Function,
    pub(super) args: Exprs<'m, D>,
    pub(super) result: FullType,
    pub(super) input_collation: Oid,
}

impl<'m, D: Design> Simplifier<'m, D> {
    pub(super) fn operator(&mut self, call: &OpExpr<'m, D>) -> Expr<'m, D> {
        let args = self.each(call.args);
        let result = FullType { oid: call.result_type, typmod: -1, collation: call.collation.get() };
        let (function, input_collation) = (self.catalog.function(call.function), call.input_collation.get());
        let simpler = self.reduce(&Call { function, args, result, input_collation }).or_else(|| match call.function {
            oids::func::BOOLEQ => self.boolean_equality(true, args.exactly()?),
            oids::func::BOOLNE => self.boolean_equality(false, args.exactly()?),
            _ => None,
        });
        simpler.unwrap_or_else(|| Expr::new(self.mcx, OpExpr { args, ..call.clone() }))
    }

    pub(super) fn function(&mut self, call: &FuncExpr<'m, D>) -> Expr<'m, D> {
        let (function, input_collation) = (self.catalog.function(call.function), call.input_collation.get());
        let args = self.positional_args(function, call.args);
        let args = self.each(args);
        let typmod = call.length_coercion().unwrap_or(-1);
        let result = FullType { oid: call.result_type, typmod, collation: call.collation.get() };
        let simpler = self.reduce(&Call { function, args, result, input_collation }).or_else(|| {
            let arg =
                args.first().filter(|arg| typmod >= 0 && fold::already_fits(call.function, arg.typmod(), typmod))?;
            Some(self.relabelled(arg, result, CoercionForm::ExplicitCast))
        });
        simpler.unwrap_or_else(|| Expr::new(self.mcx, FuncExpr { args, ..call.clone() }))
    }

    pub(super) fn window_function(&mut self, call: &WindowFunc<'m, D>) -> Expr<'m, D> {
        let args = self.positional_args(self.catalog.function(call.function), call.args);
        Expr::new(self.mcx, WindowFunc { args, ..call.clone() }.mutate(self.mcx, self))
    }

    pub(super) fn array_comparison(&mut self, call: &ScalarArrayOpExpr<'m, D>) -> Expr<'m, D> {
        let call = ScalarArrayOpExpr { args: self.each(call.args), ..call.clone() };
        match self.compare_with_elements(&call) {
            Some(value) => Expr::new(self.mcx, Const::new(FullType::plain(oids::BOOL), value)),
            None => Expr::new(self.mcx, call),
        }
    }

    fn compare_with_elements(&self, call: &ScalarArrayOpExpr<'m, D>) -> Option<Datum<'m>> {
        let [scalar, array] = call.args.exactly()?;
        let (scalar, elements) = match (scalar.constant()?, array.constant()?) {
            (_, Datum::Null) => return Some(Datum::Null),
            (scalar, Datum::Array(elements)) if self.catalog.function(call.function).strict => (scalar, elements),
            _ => return None,
        };
        let mut undecided = Datum::Bool(!call.is_any);
        for &element in elements {
            if matches!(scalar, Datum::Null) || matches!(element, Datum::Null) {
                undecided = Datum::Null;
            } else if self.holds(call.function, call.input_collation.get(), scalar, element)? == call.is_any {
                return Some(Datum::Bool(call.is_any));
            }
        }
        Some(undecided)
    }

    /// What a comparison gives for two values that are not null, if it can be folded.
    pub(super) fn holds(&self, function: Oid, collation: Oid, left: Datum<'m>, right: Datum<'m>) -> Option<bool> {
        let is_deterministic = !collation.is_valid() || self.catalog.collation(collation).deterministic;
        fold::compare(self.catalog.function(function), left, right).filter(|_| is_deterministic)
    }

    /// The call's value, or its function's body.
    #[inline]
    fn reduce(&mut self, call: &Call<'m, D>) -> Option<Expr<'m, D>> {
        if call.function.returns_set {
            return None;
        }
        if call.function.strict && call.args.iter().any(is_null) {
            return Some(Expr::new(self.mcx, Const::null(call.result)));
        }
        if call.function.language == Language::Sql {
            return self.inline(call);
        }
        let mut args = call.args.iter().map(Expr::constant);
        let value = match (args.next()??, args.next()) {
            (only, None) => fold::unary(self.mcx, call.function, only),
            (left, Some(right)) if call.result.oid == oids::BOOL => {
                self.holds(call.function.oid, call.input_collation, left, right?).map(Datum::Bool)
            }
            (left, Some(right)) => fold::binary(self.mcx, call.function, left, right?, args.next().flatten()),
        };
        Some(Expr::new(self.mcx, Const::new(call.result, value?)))
    }

    /// The arguments in the order of the function's parameters, with defaults for those left out.
    fn positional_args(&mut self, function: &'m Function, args: Exprs<'m, D>) -> Exprs<'m, D> {
        let count = function.arg_types.len();
        if args.len() >= count && !args.last().is_some_and(|arg| arg.is::<NamedArgExpr<D>>()) {
            return args;
        }
        let written = |position: usize| {
            args.iter().enumerate().find_map(|(at, arg)| match arg.kind() {
                Kind::NamedArgExpr(named) => (named.position as usize == position).then_some(named.arg),
                _ => (at == position).then_some(arg),
            })
        };
        let mcx = self.mcx;
        List::collect(mcx, (0..count).filter_map(|at| written(at).or_else(|| self.default_arg(function, at))))
    }

    fn default_arg(&mut self, function: &'m Function, position: usize) -> Option<Expr<'m, D>> {
        let text =
            function.defaults.get((position + function.defaults.len()).checked_sub(function.arg_types.len())?)?;
        let ty = self.catalog.ty(function.arg_types[position]);
        let target = (!ty.is_polymorphic() && ty.oid != oids::ANY).then_some((ty.oid, -1));
        self.root.glob.definitions.expr(self.mcx, text, None, target).map_err(|error| self.failure = Some(error)).ok()
    }
}
