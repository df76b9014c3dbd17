//! Simplifying expressions: folding what is constant, and putting the rest in the forms that later phases look for.
//!
//! A call that the `values` crate evaluates is folded, and if it fails, so does planning. Other calls are left for
//! an executor. The result is a new tree, with no named arguments and no COLLATE.

mod calls;
mod evaluate;
mod forms;
mod inline;
mod logic;

use pgloop_catalog::Catalog;
use pgloop_nodes::expr::{Const, Datum, Expr, ExprKind as Kind, Exprs, Param};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::{Mutator, Walk};

use crate::state::Root;
pub(super) use inline::{is_plain_sql, parameter_number};

pub(crate) fn simplify<'m, D: Design>(root: Root<'m, D>, expr: Expr<'m, D>) -> Result<Expr<'m, D>> {
    simplify_all(root, &expr)
}

/// Simplifies each expression in a list or another tree, outside its subqueries.
#[inline]
#[doc(alias = "eval_const_expressions")]
pub(crate) fn simplify_all<'m, D: Design, T: Walk<'m, D>>(root: Root<'m, D>, tree: &T) -> Result<T> {
    Simplifier::new(root).run(tree)
}

/// What `expr` is likely to be, for an estimate only. A placeholder is taken for its expression, though a join may null it.
#[doc(alias = "estimate_expression_value")]
pub(crate) fn estimated_value<'m, D: Design>(root: Root<'m, D>, expr: Expr<'m, D>) -> Expr<'m, D> {
    Simplifier { is_estimate: true, ..Simplifier::new(root) }.run(&expr).unwrap_or(expr)
}

struct Simplifier<'m, D: Design> {
    mcx: Mcx<'m, D>,
    catalog: &'m Catalog,
    root: Root<'m, D>,
    is_estimate: bool,
    /// The constant that a `CaseTestExpr` now stands for.
    case_value: Option<Expr<'m, D>>,
    /// The functions whose bodies are being simplified, innermost last.
    inlining: OwnedList<'m, Oid, D>,
    /// The error from reading an argument's default, if there was one.
    failure: Option<Error>,
    /// The error of the first call on constants that failed.
    failed_call: Option<Error>,
}

impl<'m, D: Design> Mutator<'m, D> for Simplifier<'m, D> {
    #[inline]
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        match expr.kind() {
            Kind::Var(var) => self.mcx.node_with(|| *var).into(),
            Kind::Const(constant) => self.mcx.node_with(|| constant.clone()).into(),
            _ => self.compound(expr),
        }
    }
}

impl<'m, D: Design> Simplifier<'m, D> {
    #[inline]
    fn new(root: Root<'m, D>) -> Self {
        Simplifier {
            mcx: root.mcx,
            catalog: root.catalog,
            root,
            is_estimate: false,
            case_value: None,
            inlining: OwnedList::new(),
            failure: None,
            failed_call: None,
        }
    }

    #[inline]
    fn run<T: Walk<'m, D>>(mut self, tree: &T) -> Result<T> {
        let simplified = tree.mutate(self.mcx, &mut self);
        self.failure.or(self.failed_call).map_or(Ok(simplified), Err)
    }

    #[inline(never)]
    fn compound(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        guard_by_calling!(self.compound(expr));
        match expr.kind() {
            Kind::OpExpr(call) => self.operator(call),
            Kind::FuncExpr(call) => self.function(call),
            Kind::WindowFunc(call) => self.window_function(call),
            Kind::ScalarArrayOpExpr(call) => self.array_comparison(call),
            Kind::DistinctExpr(test) => self.distinct(test),
            Kind::NullIfExpr(null_if) => self.null_if(null_if),
            Kind::BoolExpr(_) => self.condition(expr, false),
            Kind::NullTest(test) => self.null_test(test),
            Kind::BooleanTest(test) => self.boolean_test(test),
            Kind::CaseExpr(case) => self.case(case),
            Kind::CaseTestExpr(_) => self.case_value.unwrap_or(expr),
            Kind::CoalesceExpr(coalesce) => self.coalesce(coalesce),
            Kind::MinMaxExpr(choice) => self.min_max(choice),
            Kind::ArrayExpr(array) => self.array(array),
            Kind::FieldSelect(select) => self.field(select),
            Kind::RelabelType(cast) => self.relabel(cast.arg, expr.full_type(), cast.form),
            Kind::CollateExpr(collate) => self.collate(collate),
            Kind::CoerceViaIo(cast) => self.cast_through_text(cast),
            Kind::ArrayCoerceExpr(cast) => self.array_cast(cast),
            Kind::CoerceToDomain(cast) if !self.catalog.domain_has_constraints(cast.result_type) => {
                self.relabel(cast.arg, expr.full_type(), cast.form)
            }
            // Its cast has a `CaseTestExpr` of its own.
            Kind::JsonConstructorExpr(_) => self.with_case_value(None, |this| expr.mutate_children(this.mcx, this)),
            Kind::SubPlan(_) => expr,
            Kind::PlaceHolderVar(holder) if self.is_estimate => self.expr(holder.arg),
            Kind::Param(param) => self.bound(expr, param).unwrap_or_else(|| expr.mutate_children(self.mcx, self)),
            _ => expr.mutate_children(self.mcx, self),
        }
    }

    /// In a custom plan, `$n` is a constant. The value is copied, since a plan can outlive its parameters.
    fn bound(&self, expr: Expr<'m, D>, param: &Param) -> Option<Expr<'m, D>> {
        let value = self.root.glob.bound_values.get(parameter_number(expr)? as usize - 1)?;
        let constant = Const::new(expr.full_type(), value.copy_to(self.mcx));
        Some(Expr::new(self.mcx, Const { location: param.location, ..constant }))
    }

    fn each(&mut self, exprs: Exprs<'m, D>) -> Exprs<'m, D> {
        exprs.map(self.mcx, |expr| self.expr(expr))
    }

    fn with_case_value<R>(&mut self, value: Option<Expr<'m, D>>, work: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.case_value, value);
        let result = work(self);
        self.case_value = outer;
        result
    }

    fn boolean(&self, value: bool) -> Expr<'m, D> {
        Expr::new(self.mcx, Const::bool(value))
    }
}

fn is_null<D: Design>(expr: Expr<'_, D>) -> bool {
    matches!(expr.constant(), Some(Datum::Null))
}
