//! Casts: the nodes that take an expression to another type or modifier.

mod path;
mod record;

pub(crate) use path::{CastPath, is_castable, is_composite, is_row_type};
use pgloop_catalog::{CastContext, CastMethod, Catalog, TypeKind, oids};
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;

use crate::state::Analyzer;

/// What a cast is to, and how it was asked for.
#[derive(Clone, Copy)]
pub(crate) struct Cast {
    pub target: Oid,
    pub typmod: i32,
    pub context: CastContext,
    pub form: CoercionForm,
    /// Of the cast itself, if it was written.
    pub location: Location,
}

impl Cast {
    /// A cast that was not written.
    #[inline]
    pub(crate) fn unwritten(target: Oid, typmod: i32, context: CastContext) -> Self {
        Cast { target, typmod, context, form: CoercionForm::ImplicitCast, location: Location::NONE }
    }

    #[inline]
    pub(crate) fn explicit(target: Oid, typmod: i32, location: Location) -> Self {
        Cast { target, typmod, context: CastContext::Explicit, form: CoercionForm::ExplicitCast, location }
    }

    /// The first step of a cast to a domain, or the cast itself if its target is no domain.
    #[inline]
    fn to_base(self, catalog: &Catalog) -> Self {
        match catalog.base_type_and_typmod(self.target, self.typmod) {
            (target, _) if target == self.target => self,
            (target, typmod) => Cast { target, typmod, form: CoercionForm::ImplicitCast, ..self },
        }
    }
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[inline]
    pub(crate) fn can_coerce(&self, source: Oid, target: Oid, context: CastContext) -> bool {
        is_castable(self.catalog, source, target, context)
    }

    /// Casts to a type and modifier, or gives `None` if `context` has no such cast.
    #[inline]
    #[doc(alias = "coerce_to_target_type")]
    pub(crate) fn try_coerce(
        &self,
        expr: Expr<'m, D>,
        target: Oid,
        typmod: i32,
        context: CastContext,
    ) -> Result<Option<Expr<'m, D>>> {
        if typmod < 0 && expr.type_oid() == target {
            return Ok(Some(expr));
        }
        self.try_cast(expr, Cast::unwritten(target, typmod, context))
    }

    /// Applies an implicit cast that is known to exist.
    #[inline]
    pub(crate) fn coerce_implicitly(&self, expr: Expr<'m, D>, target: Oid) -> Result<Expr<'m, D>> {
        self.coerce_from(expr, expr.type_oid(), target)
    }

    /// [`Self::coerce_implicitly`], where the type of `expr` is at hand.
    #[inline]
    pub(crate) fn coerce_from(&self, expr: Expr<'m, D>, source: Oid, target: Oid) -> Result<Expr<'m, D>> {
        if source == target {
            return Ok(expr);
        }
        self.change_type(expr, source, Cast::unwritten(target, -1, CastContext::Implicit))
    }

    /// Gives an expression of unknown type the type `text`.
    #[inline]
    pub(crate) fn unknown_to_text(&self, expr: Expr<'m, D>) -> Result<Expr<'m, D>> {
        if expr.type_oid() == oids::UNKNOWN { self.coerce_from(expr, oids::UNKNOWN, oids::TEXT) } else { Ok(expr) }
    }

    /// Makes `expr` the condition of `construct`.
    #[inline]
    #[doc(alias = "coerce_to_boolean")]
    pub(crate) fn to_boolean(&self, expr: Expr<'m, D>, construct: &str) -> Result<Expr<'m, D>> {
        if expr.type_oid() == oids::BOOL && self.last_srf.get().is_none() {
            return Ok(expr);
        }
        self.to_type(expr, oids::BOOL, -1, construct)
    }

    /// Makes `expr` the argument of `construct`, which takes one value of one type.
    #[doc(alias = "coerce_to_specific_type")]
    pub(crate) fn to_type(&self, expr: Expr<'m, D>, target: Oid, typmod: i32, construct: &str) -> Result<Expr<'m, D>> {
        let Some(cast) = self.try_coerce(expr, target, typmod, CastContext::Assignment)? else {
            return Err(wrong_argument(self.catalog, construct, expr.type_oid(), target).at(expr.location()));
        };
        if self.returns_set(cast) {
            bail!(DATATYPE_MISMATCH, at cast.location(), "argument of {construct} must not return a set");
        }
        Ok(cast)
    }

    /// Like [`Self::try_cast`], but a missing cast is an error.
    pub(crate) fn cast(&self, expr: Expr<'m, D>, cast: Cast) -> Result<Expr<'m, D>> {
        self.try_cast(expr, cast)?.ok_or_else(|| {
            cannot_cast(self.catalog, expr.type_oid(), cast.target).at(cast.location.or(expr.location()))
        })
    }

    /// Changes the type, and then applies the modifier.
    pub(crate) fn try_cast(&self, expr: Expr<'m, D>, cast: Cast) -> Result<Option<Expr<'m, D>>> {
        let source = expr.type_oid();
        // `$1::type` is the commonest cast in applications.
        if let (ExprKind::Param(param), oids::UNKNOWN, ..0) = (expr.kind(), source, cast.typmod)
            && let target = self.catalog.ty(cast.target)
            && target.kind != TypeKind::Pseudo
            && param.typmod == cast.typmod
        {
            return self.infer_parameter(param, target, cast.location).map(Some);
        }
        if !self.can_coerce(source, cast.target, cast.context) {
            return Ok(None);
        }
        let operand = without_collate(expr);
        let mut result = if source == cast.target { operand } else { self.change_type(operand, source, cast)? };
        if (cast.typmod >= 0 || takes_typmod(self.catalog, cast.target)) && cast.typmod != result.typmod() {
            let is_one_written_cast = cast.form != CoercionForm::ImplicitCast && !result.is_same(operand);
            result = self.apply_typmod(if is_one_written_cast { self.as_implicit(result) } else { result }, cast)?;
        }
        Ok(Some(self.restore_collate(expr, result)))
    }

    /// Puts the COLLATE of `original`, if it has one, back on top of its cast.
    #[inline(always)]
    fn restore_collate(&self, original: Expr<'m, D>, cast: Expr<'m, D>) -> Expr<'m, D> {
        match original.kind() {
            ExprKind::CollateExpr(collate) if self.catalog.ty(cast.type_oid()).collation.is_valid() => {
                Expr::new(self.mcx, CollateExpr { arg: cast, ..*collate })
            }
            _ => cast,
        }
    }

    /// Casts to a different type, for which [`is_castable`] holds. The modifier is applied only where that is free.
    #[doc(alias = "coerce_type")]
    pub(crate) fn change_type(&self, expr: Expr<'m, D>, source: Oid, cast: Cast) -> Result<Expr<'m, D>> {
        let target = self.catalog.ty(cast.target);
        if source == cast.target || cast.target == oids::ANY {
            return Ok(expr);
        }
        if target.is_polymorphic() {
            if matches!(
                cast.target,
                oids::ANYELEMENT | oids::ANYNONARRAY | oids::ANYCOMPATIBLE | oids::ANYCOMPATIBLENONARRAY
            ) {
                return Ok(expr);
            }
            if source != oids::UNKNOWN {
                return Ok(self.out_of_domain(expr, source, cast));
            }
        }
        match expr.kind() {
            ExprKind::Const(constant) if source == oids::UNKNOWN => {
                let base = cast.to_base(self.catalog);
                let typed = self.typed_literal(constant, base.target, base.typmod)?;
                self.finish_at_domain(typed, base, cast)
            }
            ExprKind::Param(param) if source == oids::UNKNOWN => self.infer_parameter(param, target, cast.location),
            ExprKind::CollateExpr(_) => {
                Ok(self.restore_collate(expr, self.change_type(without_collate(expr), source, cast)?))
            }
            _ => match CastPath::find(self.catalog, source, cast.target, cast.context) {
                Some(path) => {
                    let base = cast.to_base(self.catalog);
                    let is_relabelled_by_domain = path == CastPath::Relabel && base.target != cast.target;
                    let converted = if is_relabelled_by_domain { expr } else { self.follow_path(expr, path, base)? };
                    self.finish_at_domain(converted, base, cast)
                }
                None => self.cast_row(expr, source, cast),
            },
        }
    }

    #[doc(alias = "build_coercion_expression")]
    fn follow_path(&self, arg: Expr<'m, D>, path: CastPath, cast: Cast) -> Result<Expr<'m, D>> {
        let Cast { target: result_type, typmod, form, location, .. } = cast;
        let input_collation = arg.collation();
        let collation = Cell::new(self.result_collation(result_type, input_collation));
        Ok(match path {
            CastPath::Relabel => self.relabel(arg, Cast { typmod: -1, ..cast }),
            CastPath::ViaIo => Expr::new(self.mcx, CoerceViaIo { arg, result_type, collation, form, location }),
            CastPath::Function(function) => {
                let call = FuncExpr {
                    function,
                    result_type,
                    returns_set: false,
                    variadic: false,
                    form,
                    collation,
                    input_collation: Cell::new(input_collation),
                    args: self.cast_arguments(function, arg, cast),
                    location,
                };
                Expr::new(self.mcx, call)
            }
            CastPath::Elements => {
                let (array, own_typmod) = self.catalog.base_type_and_typmod(arg.type_oid(), arg.typmod());
                let ty = FullType { typmod: own_typmod, ..FullType::plain(self.catalog.ty(array).element) };
                let each = Cast { target: self.catalog.ty(result_type).element, typmod, ..cast };
                let element_cast = guard(|| self.cast(Expr::new(self.mcx, CaseTestExpr { ty }), each))?;
                let typmod = element_cast.typmod();
                Expr::new(
                    self.mcx,
                    ArrayCoerceExpr { arg, element_cast, result_type, typmod, collation, form, location },
                )
            }
        })
    }

    /// A cast function may also take the modifier, and whether the cast is explicit.
    fn cast_arguments(&self, function: Oid, value: Expr<'m, D>, cast: Cast) -> Exprs<'m, D> {
        let count = self.catalog.function(function).arg_types.len();
        let mut args = OwnedList::of(self.mcx, [value]);
        if count >= 2 {
            args.lappend(self.mcx, self.int_const(cast.typmod));
        }
        if count >= 3 {
            args.lappend(self.mcx, Expr::new(self.mcx, Const::bool(cast.context == CastContext::Explicit)));
        }
        args.share()
    }

    /// Cuts or rounds a value of the target type to the cast's modifier, or drops the value's own if the cast has none.
    #[doc(alias = "coerce_type_typmod")]
    fn apply_typmod(&self, expr: Expr<'m, D>, cast: Cast) -> Result<Expr<'m, D>> {
        let element = self.catalog.element_type(cast.target);
        let scalar = element.unwrap_or(cast.target);
        match self
            .catalog
            .find_cast(scalar, scalar)
            .filter(|own| own.method == CastMethod::Function && cast.typmod >= 0)
        {
            Some(_) if element.is_some() => self.follow_path(expr, CastPath::Elements, cast),
            Some(own) => self.follow_path(expr, CastPath::Function(own.function), cast),
            None => Ok(self.relabel(expr, cast)),
        }
    }

    fn relabel(&self, arg: Expr<'m, D>, cast: Cast) -> Expr<'m, D> {
        let Cast { target: result_type, typmod, form, location, .. } = cast;
        let collation = Cell::new(self.result_collation(result_type, arg.collation()));
        Expr::new(self.mcx, RelabelType { arg, result_type, typmod, collation, form, location })
    }

    /// The last step of `cast`, whose first step was `base`.
    #[inline]
    #[doc(alias = "coerce_to_domain")]
    fn finish_at_domain(&self, expr: Expr<'m, D>, base: Cast, cast: Cast) -> Result<Expr<'m, D>> {
        if base.target == cast.target { Ok(expr) } else { self.check_domain(expr, base, cast) }
    }

    fn check_domain(&self, mut arg: Expr<'m, D>, base: Cast, cast: Cast) -> Result<Expr<'m, D>> {
        if base.typmod >= 0 && base.typmod != arg.typmod() {
            arg = self.apply_typmod(arg, base)?;
        }
        let Cast { target: result_type, form, location, .. } = cast;
        let collation = Cell::new(match self.catalog.ty(result_type).collation {
            oids::collation::DEFAULT => self.result_collation(result_type, arg.collation()),
            own => own,
        });
        Ok(Expr::new(self.mcx, CoerceToDomain { arg, result_type, typmod: -1, collation, form, location }))
    }

    fn out_of_domain(&self, expr: Expr<'m, D>, source: Oid, cast: Cast) -> Expr<'m, D> {
        match self.catalog.base_type(source) {
            base if base == source => expr,
            base => self.relabel(expr, Cast { target: base, typmod: -1, ..cast }),
        }
    }

    /// Marks the inner step of a written cast as unwritten, so that only the outer one is printed.
    fn as_implicit(&self, step: Expr<'m, D>) -> Expr<'m, D> {
        let (mcx, form) = (self.mcx, CoercionForm::ImplicitCast);
        match step.kind() {
            ExprKind::FuncExpr(node) => Expr::new(mcx, FuncExpr { form, ..node.clone() }),
            ExprKind::RelabelType(node) => Expr::new(mcx, RelabelType { form, ..node.clone() }),
            ExprKind::CoerceViaIo(node) => Expr::new(mcx, CoerceViaIo { form, ..node.clone() }),
            ExprKind::ArrayCoerceExpr(node) => Expr::new(mcx, ArrayCoerceExpr { form, ..node.clone() }),
            _ => step,
        }
    }
}

#[inline]
fn takes_typmod(catalog: &Catalog, oid: Oid) -> bool {
    catalog.ty(catalog.element_type(oid).unwrap_or(oid)).takes_typmod
}

#[inline]
fn without_collate<D: Design>(mut expr: Expr<'_, D>) -> Expr<'_, D> {
    while let ExprKind::CollateExpr(collate) = expr.kind() {
        expr = collate.arg;
    }
    expr
}

#[cold]
pub(crate) fn cannot_cast(catalog: &Catalog, source: Oid, target: Oid) -> Error {
    error!(CANNOT_COERCE, "cannot cast type {} to {}", catalog.format_type(source), catalog.format_type(target))
}

#[cold]
fn wrong_argument(catalog: &Catalog, construct: &str, actual: Oid, wanted: Oid) -> Error {
    let [actual, wanted] = [actual, wanted].map(|oid| catalog.format_type(oid));
    error!(DATATYPE_MISMATCH, "argument of {construct} must be type {wanted}, not type {actual}")
}
