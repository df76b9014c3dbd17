//! Conditionals, containers, and casts other than calls.

use pgloop_nodes::expr::{
    ArrayCoerceExpr, ArrayExpr, CaseExpr, CaseTestExpr, CaseWhen, CoalesceExpr, CoerceViaIo, CoercionForm, CollateExpr,
    Const, Datum, Expr, ExprKind as Kind, FieldSelect, FullType, MinMaxExpr, MinMaxOp, NullIfExpr, OpExpr, RelabelType,
    Var, VarReturning,
};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::Mutator;
use pgloop_values::{Typed, compare, relabel};

use super::{Simplifier, is_null};
use crate::prep::typed_constant;

impl<'m, D: Design> Simplifier<'m, D> {
    /// Drops the arms that cannot be taken, and those after one that must be.
    pub(super) fn case(&mut self, case: &CaseExpr<'m, D>) -> Expr<'m, D> {
        let operand = case.arg.map(|arg| self.expr(arg));
        let value = operand.filter(|operand| operand.is::<Const>());
        let mut whens = OwnedList::<&CaseWhen<D>, D>::new();
        let mut default = case.default;
        for when in case.whens {
            let tests = || whens.iter().map(|when| when.condition).chain(operand);
            let condition = self.behind(tests, |this| this.with_case_value(value, |this| this.expr(when.condition)));
            match condition.constant() {
                Some(Datum::Bool(true)) => {
                    default = when.result;
                    break;
                }
                Some(Datum::Bool(false) | Datum::Null) => {}
                _ => {
                    let result = self.behind(|| tests().chain([condition]), |this| this.expr(when.result));
                    let arm = CaseWhen { condition, result, location: when.location };
                    whens.lappend(self.mcx, self.mcx.node(arm));
                }
            }
        }
        let default = self.behind(|| whens.iter().map(|when| when.condition).chain(operand), |this| this.expr(default));
        if whens.is_empty() {
            return default;
        }
        let arg = operand.filter(|_| value.is_none());
        Expr::new(self.mcx, CaseExpr { arg, whens: whens.share(), default, ..case.clone() })
    }

    /// Drops null constants, and whatever follows another constant.
    pub(super) fn coalesce(&mut self, coalesce: &CoalesceExpr<'m, D>) -> Expr<'m, D> {
        let mut args = OwnedList::new();
        for arg in coalesce.args {
            let arg = self.behind(|| args.iter(), |this| this.expr(arg));
            match arg.constant() {
                Some(Datum::Null) => {}
                Some(_) if args.is_empty() => return arg,
                Some(_) => {
                    args.lappend(self.mcx, arg);
                    break;
                }
                None => args.lappend(self.mcx, arg),
            }
        }
        if args.is_empty() {
            return self.constant(coalesce.result_type, &coalesce.collation, Datum::Null);
        }
        Expr::new(self.mcx, CoalesceExpr { args: args.share(), ..coalesce.clone() })
    }

    pub(super) fn min_max(&mut self, choice: &MinMaxExpr<'m, D>) -> Expr<'m, D> {
        let args = self.each(choice.args);
        let chosen = args.iter().try_fold(Datum::Null, |best, arg| {
            let next = typed_constant(arg)?;
            if let (Datum::Null, value) | (value, Datum::Null) = (best, next.value) {
                return Some(value);
            }
            let order =
                compare(self.catalog, Typed { value: best, ..next }, next, choice.input_collation.get())?.order()?;
            let is_better = if choice.op == MinMaxOp::Greatest { order.is_lt() } else { order.is_gt() };
            Some(if is_better { next.value } else { best })
        });
        match chosen {
            Some(value) => self.constant(choice.result_type, &choice.collation, value),
            None => Expr::new(self.mcx, MinMaxExpr { args, ..choice.clone() }),
        }
    }

    pub(super) fn null_if(&mut self, null_if: &NullIfExpr<'m, D>) -> Expr<'m, D> {
        let equality = OpExpr { args: self.each(null_if.equality.args), ..null_if.equality.clone() };
        if let Some([value, other]) = equality.args.exactly() {
            let is_equal = match (value.constant(), other.constant()) {
                (Some(Datum::Null), _) | (_, Some(Datum::Null)) => Some(false),
                _ => self.are_equal(&equality),
            };
            match is_equal {
                Some(true) => return self.constant(equality.result_type, &equality.collation, Datum::Null),
                Some(false) => return value,
                None => {}
            }
        }
        Expr::new(self.mcx, NullIfExpr { equality })
    }

    pub(super) fn array(&mut self, array: &ArrayExpr<'m, D>) -> Expr<'m, D> {
        let elements = self.each(array.elements);
        if array.multidimensional || !elements.iter().all(|element| element.is::<Const>()) {
            return Expr::new(self.mcx, ArrayExpr { elements, ..array.clone() });
        }
        let mut values = elements.iter().filter_map(Expr::constant);
        let values = self.mcx.array(elements.len(), |_| values.next().unwrap_or(Datum::Null));
        self.constant(array.array_type, &array.collation, Datum::Array(values))
    }

    /// A field of a whole row is a column, and one of a row constructor is that operand.
    pub(super) fn field(&mut self, select: &FieldSelect<'m, D>) -> Expr<'m, D> {
        let arg = self.expr(select.arg);
        let field = match arg.kind() {
            Kind::Var(row) if row.attno == 0 && row.levels_up == 0 && row.returning == VarReturning::Default => {
                let column = Var { nulling_rels: row.nulling_rels, ..Var::new(row.rel, select.field, select.ty) };
                Some(Expr::new(self.mcx, column))
            }
            Kind::RowExpr(row) => {
                row.args.nth((select.field as usize).wrapping_sub(1)).filter(|field| field.full_type() == select.ty)
            }
            _ => is_null(arg).then(|| Expr::new(self.mcx, Const::null(select.ty))),
        };
        field.unwrap_or_else(|| Expr::new(self.mcx, FieldSelect { arg, ..*select }))
    }

    pub(super) fn relabel(&mut self, arg: Expr<'m, D>, ty: FullType, form: CoercionForm) -> Expr<'m, D> {
        let arg = self.expr(arg);
        self.relabelled(arg, ty, form)
    }

    pub(super) fn collate(&mut self, collate: &CollateExpr<'m, D>) -> Expr<'m, D> {
        let arg = self.expr(collate.arg);
        self.relabelled(arg, FullType { collation: collate.collation, ..arg.full_type() }, CoercionForm::ImplicitCast)
    }

    /// A simplified `arg` as a value of `ty`, under at most one `RelabelType`.
    #[doc(alias = "applyRelabelType")]
    pub(super) fn relabelled(&self, arg: Expr<'m, D>, ty: FullType, form: CoercionForm) -> Expr<'m, D> {
        let arg = arg.strip_relabels();
        if arg.full_type() == ty {
            return arg;
        }
        if let Some(typed) = typed_constant(arg) {
            return Expr::new(self.mcx, Const::new(ty, relabel(self.catalog, typed, ty.oid)));
        }
        let (result_type, typmod, collation) = (ty.oid, ty.typmod, Cell::new(ty.collation));
        Expr::new(self.mcx, RelabelType { arg, result_type, typmod, collation, form, location: Location::NONE })
    }

    pub(super) fn cast_through_text(&mut self, cast: &CoerceViaIo<'m, D>) -> Expr<'m, D> {
        let arg = self.expr(cast.arg);
        match typed_constant(arg).and_then(|typed| self.folded(|folder| folder.through_text(typed, cast.result_type))) {
            Some(value) => self.constant(cast.result_type, &cast.collation, value),
            None => Expr::new(self.mcx, CoerceViaIo { arg, ..cast.clone() }),
        }
    }

    pub(super) fn array_cast(&mut self, cast: &ArrayCoerceExpr<'m, D>) -> Expr<'m, D> {
        let arg = self.expr(cast.arg);
        let element_cast = self.with_case_value(None, |this| this.expr(cast.element_cast));
        let ty = FullType { oid: cast.result_type, typmod: cast.typmod, collation: cast.collation.get() };
        match arg.constant().and_then(|value| self.cast_elements(value, element_cast)) {
            Some(value) => Expr::new(self.mcx, Const::new(ty, value)),
            None => Expr::new(self.mcx, ArrayCoerceExpr { arg, element_cast, ..cast.clone() }),
        }
    }

    fn cast_elements(&mut self, array: Datum<'m>, element_cast: Expr<'m, D>) -> Option<Datum<'m>> {
        let is_relabelled = element_cast.strip_relabels().is::<CaseTestExpr>();
        // A relabelling can change how an integer reads, so only arrays without integers pass through as they are.
        let elements = match array {
            Datum::Array(elements) if !is_relabelled || elements.iter().any(|it| matches!(it, Datum::Int(_))) => {
                elements
            }
            _ => return Some(array).filter(|_| is_relabelled || matches!(array, Datum::Null)),
        };
        let source =
            element_cast.strip_relabels().strip_implicit_casts().get::<CaseTestExpr>().map(|element| element.ty);
        let source = source.or_else(|| match element_cast.kind() {
            Kind::FuncExpr(call) => call.args.first().map(Expr::full_type),
            Kind::CoerceViaIo(cast) => Some(cast.arg.full_type()),
            _ => None,
        })?;
        let values = self.mcx.slice(elements);
        for value in values.iter_mut() {
            let element = Expr::new(self.mcx, Const::new(source, *value));
            *value = self.with_case_value(Some(element), |this| this.expr(element_cast)).constant()?;
        }
        Some(Datum::Array(values))
    }

    pub(super) fn constant(&self, oid: Oid, collation: &Cell<Oid>, value: Datum<'m>) -> Expr<'m, D> {
        Expr::new(self.mcx, Const::new(FullType { oid, typmod: -1, collation: collation.get() }, value))
    }
}
