//! Putting the body of a function in SQL in the place of its call.

use pgloop_base::limits::MAX_FUNCTION_ARGUMENTS;
use pgloop_catalog::{Function, FunctionKind, Language, Volatility, oids};
use pgloop_nodes::expr::{CaseTestExpr, CoercionForm, Expr, ExprKind as Kind, FullType, Param, ParamKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;
use pgloop_nodes::tree::{Mutator, Step, any, replace, visit};

use super::Simplifier;
use super::calls::Call;
use crate::prep::questions::{has_subplans, is_mutable, is_nonstrict, is_volatile};

/// The most calls that an argument may make if the body repeats it.
const MAX_REPEATED_CALLS: usize = 10;

impl<'m, D: Design> Simplifier<'m, D> {
    /// `f(a)`, where `f` is `SELECT expr`, becomes `expr` with `a` for its parameter.
    ///
    /// Legal if the body keeps the function's promises of volatility and strictness, and no argument that is volatile
    /// or costly is repeated.
    #[cold]
    #[doc(alias = "inline_function")]
    pub(super) fn inline(&mut self, call: &Call<'m, D>) -> Option<Expr<'m, D>> {
        let (mcx, function) = (self.mcx, call.function);
        let is_candidate = is_plain_sql(function) && function.result != oids::RECORD;
        if !is_candidate || call.args.len() != function.arg_types.len() || self.inlining.contains(function.oid) {
            return None;
        }
        let mut types = [Oid::INVALID; MAX_FUNCTION_ARGUMENTS];
        for ((slot, arg), &declared) in types.iter_mut().zip(call.args).zip(&*function.arg_types) {
            *slot = if self.catalog.ty(declared).is_polymorphic() { arg.type_oid() } else { declared };
        }
        let types = &types[..call.args.len()];
        let query =
            self.root.glob.definitions.function_body(mcx, self.catalog, function, types, Some(call.result.oid))?;
        let body = sole_expression(query).filter(|&body| self.keeps_promises(function, body))?;
        if !call.args.iter().zip(1..).all(|(arg, id)| self.may_use(function, arg, count_uses(body, id))) {
            return None;
        }
        self.root.glob.spend(100);
        let body = replace(mcx, &body, |expr| call.args.nth(parameter_number(expr)? as usize - 1));
        self.inlining.lappend(mcx, function.oid);
        let value = self.expr(body);
        self.inlining.pop(mcx);
        let ty = FullType { collation: call.result.collation, ..value.full_type() };
        Some(if ty == value.full_type() { value } else { self.relabelled(value, ty, CoercionForm::ImplicitCast) })
    }

    fn keeps_promises(&self, function: &Function, body: Expr<'m, D>) -> bool {
        let breaks_volatility = match function.volatility {
            Volatility::Immutable => is_mutable(self.catalog, &body),
            Volatility::Stable => is_volatile(self.catalog, &body),
            Volatility::Volatile => false,
        };
        !(breaks_volatility || (function.strict && is_nonstrict(self.catalog, &body)))
    }

    fn may_use(&self, function: &Function, arg: Expr<'m, D>, uses: usize) -> bool {
        // A `CaseTestExpr` in the argument would be captured by a CASE in the body.
        !any(&arg, |expr| expr.is::<CaseTestExpr>())
            && match uses {
                0 => !function.strict,
                1 => true,
                _ => !has_subplans(&arg) && count_calls(arg) <= MAX_REPEATED_CALLS && !is_volatile(self.catalog, &arg),
            }
    }
}

/// Whether a call does nothing but run the function's statements.
pub(in crate::prep) fn is_plain_sql(function: &Function) -> bool {
    function.language == Language::Sql
        && function.kind == FunctionKind::Function
        && !function.security_definer
        && !function.has_settings
}

/// The number of `$n`.
pub(in crate::prep) fn parameter_number<D: Design>(expr: Expr<'_, D>) -> Option<u32> {
    expr.get::<Param>().filter(|param| param.kind == ParamKind::Extern).map(|param| param.id)
}

/// The expression of a query that is just `SELECT expr`.
fn sole_expression<'m, D: Design>(query: &Query<'m, D>) -> Option<Expr<'m, D>> {
    let has_more = query.has_aggs.get()
        || query.has_window_funcs.get()
        || query.has_target_srfs.get()
        || query.has_sublinks.get()
        || !query.ctes.is_empty()
        || !query.range_table.is_empty()
        || query.join_tree.quals.get().is_some()
        || !query.grouping_sets.get().is_empty()
        || query.having.get().is_some()
        || !query.distinct_clause.get().is_empty()
        || !query.sort_clause.get().is_empty()
        || query.limit_offset.get().is_some()
        || query.limit_count.get().is_some();
    query.target_list.single().filter(|_| !has_more).map(|entry| entry.expr.get())
}

fn count_uses<D: Design>(body: Expr<'_, D>, parameter: u32) -> usize {
    count(body, &|expr| parameter_number(expr) == Some(parameter))
}

fn count_calls<D: Design>(arg: Expr<'_, D>) -> usize {
    count(arg, &|expr| !matches!(expr.kind(), Kind::Var(_) | Kind::Const(_) | Kind::Param(_) | Kind::RelabelType(_)))
}

fn count<'m, D: Design>(tree: Expr<'m, D>, counts: &dyn Fn(Expr<'m, D>) -> bool) -> usize {
    let mut total = 0;
    visit(&tree, |expr| {
        total += usize::from(counts(expr));
        Step::Descend
    });
    total
}
