//! Calls of functions and operators.

use pgloop_catalog::{Function, Language, oids};
use pgloop_nodes::expr::{
    CoercionForm, Const, Datum, Expr, ExprKind as Kind, Exprs, FullType, FuncExpr, NamedArgExpr, OpExpr,
    ScalarArrayOpExpr, WindowFunc,
};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::Walk;
use pgloop_values::{Typed, already_fits};

use super::{Simplifier, is_null};
use crate::prep::typed_constant;

/// A call whose arguments are simplified.
pub(super) struct Call<'m, D: Design> {
    pub(super) function: &'m Function,
    /// Invalid if the function is called by its name.
    pub(super) operator: Oid,
    pub(super) args: Exprs<'m, D>,
    pub(super) result: FullType,
    pub(super) input_collation: Oid,
}

impl<'m, D: Design> Simplifier<'m, D> {
    pub(super) fn operator(&mut self, call: &OpExpr<'m, D>) -> Expr<'m, D> {
        let args = self.each(call.args);
        let result = FullType { oid: call.result_type, typmod: -1, collation: call.collation.get() };
        let (function, input_collation) = (self.catalog.function(call.function), call.input_collation.get());
        let operator = call.operator;
        let simpler =
            self.reduce(&Call { function, operator, args, result, input_collation }).or_else(|| match call.function {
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
        let simpler =
            self.reduce(&Call { function, operator: Oid::INVALID, args, result, input_collation }).or_else(|| {
                let arg =
                    args.first().filter(|arg| typmod >= 0 && already_fits(call.function, arg.typmod(), typmod))?;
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

    fn compare_with_elements(&mut self, call: &ScalarArrayOpExpr<'m, D>) -> Option<Datum<'m>> {
        let [scalar, array] = call.args.exactly()?;
        let (scalar, elements) = match (typed_constant(scalar)?, array.constant()?) {
            (_, Datum::Null) => return Some(Datum::Null),
            (scalar, Datum::Array(elements)) if self.catalog.function(call.function).strict => (scalar, elements),
            _ => return None,
        };
        let type_oid = self.catalog.ty(self.catalog.base_type(array.type_oid())).element;
        let mut undecided = Datum::Bool(!call.is_any);
        for &value in elements {
            if matches!(scalar.value, Datum::Null) || matches!(value, Datum::Null) {
                undecided = Datum::Null;
            } else if self.holds(call.operator, call.input_collation.get(), [scalar, Typed { value, type_oid }])?
                == call.is_any
            {
                return Some(Datum::Bool(call.is_any));
            }
        }
        Some(undecided)
    }

    /// The call's value, or its function's body.
    #[inline]
    #[doc(alias = "simplify_function")]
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
        call.args.first()?.constant()?;
        let value = self.evaluate(call)?;
        Some(Expr::new(self.mcx, Const::new(call.result, value)))
    }

    /// The arguments in the order of the function's parameters, with defaults for those left out.
    #[doc(alias = "expand_function_arguments")]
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
