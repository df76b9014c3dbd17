//! What can be asked of any expression: its type, typmod, collation and place.

use pgloop_catalog::oids;

use super::ExprKind as Kind;
use super::*;

impl<'m, D: Design> Expr<'m, D> {
    /// exprType.
    #[inline(always)]
    pub fn type_oid(self) -> Oid {
        match self.kind() {
            Kind::Var(var) => var.ty.oid,
            _ => self.computed_type(),
        }
    }

    #[inline(never)]
    fn computed_type(self) -> Oid {
        // Two tests cost less than the jump through a table.
        match self.kind() {
            Kind::Const(constant) => constant.type_oid,
            Kind::Param(param) => param.type_oid,
            _ => self.any_type(),
        }
    }

    #[inline(never)]
    fn any_type(mut self) -> Oid {
        loop {
            return match self.kind() {
                Kind::Var(&Var { ty, .. })
                | Kind::CaseTestExpr(&CaseTestExpr { ty })
                | Kind::SetToDefault(&SetToDefault { ty, .. })
                | Kind::FieldSelect(&FieldSelect { ty, .. })
                | Kind::SubPlan(&SubPlan { ty, .. }) => ty.oid,
                Kind::Const(&Const { type_oid, .. })
                | Kind::Param(&Param { type_oid, .. })
                | Kind::SqlValueFunction(&SqlValueFunction { type_oid, .. })
                | Kind::NextValueExpr(&NextValueExpr { type_oid, .. }) => type_oid,
                Kind::OpExpr(&OpExpr { result_type, .. })
                | Kind::NullIfExpr(&NullIfExpr { equality: OpExpr { result_type, .. } })
                | Kind::FuncExpr(&FuncExpr { result_type, .. })
                | Kind::RelabelType(&RelabelType { result_type, .. })
                | Kind::Aggref(&Aggref { result_type, .. })
                | Kind::WindowFunc(&WindowFunc { result_type, .. })
                | Kind::SubLink(&SubLink { result_type, .. })
                | Kind::SubscriptingRef(&SubscriptingRef { result_type, .. })
                | Kind::FieldStore(&FieldStore { result_type, .. })
                | Kind::CoerceViaIo(&CoerceViaIo { result_type, .. })
                | Kind::ArrayCoerceExpr(&ArrayCoerceExpr { result_type, .. })
                | Kind::ConvertRowtypeExpr(&ConvertRowtypeExpr { result_type, .. })
                | Kind::CoerceToDomain(&CoerceToDomain { result_type, .. })
                | Kind::CaseExpr(&CaseExpr { result_type, .. })
                | Kind::CoalesceExpr(&CoalesceExpr { result_type, .. })
                | Kind::MinMaxExpr(&MinMaxExpr { result_type, .. })
                | Kind::XmlExpr(&XmlExpr { result_type, .. })
                | Kind::JsonConstructorExpr(&JsonConstructorExpr { result_type, .. })
                | Kind::JsonExpr(&JsonExpr { result_type, .. }) => result_type,
                Kind::ArrayExpr(array) => array.array_type,
                Kind::RowExpr(row) => row.row_type,
                Kind::GroupingFunc(_) => oids::INT4,
                Kind::MergeSupportFunc(_) => oids::TEXT,
                Kind::BoolExpr(_)
                | Kind::DistinctExpr(_)
                | Kind::ScalarArrayOpExpr(_)
                | Kind::RowCompareExpr(_)
                | Kind::NullTest(_)
                | Kind::BooleanTest(_)
                | Kind::JsonIsPredicate(_)
                | Kind::CurrentOfExpr(_) => oids::BOOL,
                Kind::NamedArgExpr(&NamedArgExpr { arg, .. })
                | Kind::CollateExpr(&CollateExpr { arg, .. })
                | Kind::ReturningExpr(&ReturningExpr { arg, .. })
                | Kind::PlaceHolderVar(&PlaceHolderVar { arg, .. }) => {
                    self = arg;
                    continue;
                }
            };
        }
    }

    /// exprTypmod: the modifier, where every value is sure to have it, or else -1.
    pub fn typmod(self) -> i32 {
        match self.kind() {
            Kind::Var(&Var { ty, .. })
            | Kind::CaseTestExpr(&CaseTestExpr { ty })
            | Kind::SetToDefault(&SetToDefault { ty, .. })
            | Kind::FieldSelect(&FieldSelect { ty, .. })
            | Kind::SubPlan(&SubPlan { ty, .. }) => ty.typmod,
            Kind::Const(&Const { typmod, .. })
            | Kind::Param(&Param { typmod, .. })
            | Kind::SqlValueFunction(&SqlValueFunction { typmod, .. })
            | Kind::RelabelType(&RelabelType { typmod, .. })
            | Kind::SubscriptingRef(&SubscriptingRef { typmod, .. })
            | Kind::ArrayCoerceExpr(&ArrayCoerceExpr { typmod, .. })
            | Kind::CoerceToDomain(&CoerceToDomain { typmod, .. })
            | Kind::XmlExpr(&XmlExpr { typmod, .. })
            | Kind::JsonConstructorExpr(&JsonConstructorExpr { typmod, .. })
            | Kind::JsonExpr(&JsonExpr { typmod, .. }) => typmod,
            Kind::FuncExpr(call) => call.length_coercion().unwrap_or(-1),
            Kind::NullIfExpr(null_if) => {
                common_typmod(null_if.equality.result_type, null_if.equality.args.iter().take(1))
            }
            Kind::SubLink(link) => link.value().map_or(-1, |value| guard(|| value.typmod())),
            Kind::CaseExpr(case) => {
                common_typmod(case.result_type, case.whens.iter().map(|when| when.result).chain([case.default]))
            }
            Kind::ArrayExpr(array) => {
                let member_type = if array.multidimensional { array.array_type } else { array.element_type };
                common_typmod(member_type, array.elements.iter())
            }
            Kind::CoalesceExpr(&CoalesceExpr { result_type, args, .. })
            | Kind::MinMaxExpr(&MinMaxExpr { result_type, args, .. }) => common_typmod(result_type, args.iter()),
            Kind::NamedArgExpr(&NamedArgExpr { arg, .. })
            | Kind::CollateExpr(&CollateExpr { arg, .. })
            | Kind::ReturningExpr(&ReturningExpr { arg, .. })
            | Kind::PlaceHolderVar(&PlaceHolderVar { arg, .. }) => guard(|| arg.typmod()),
            _ => -1,
        }
    }

    /// exprCollation.
    #[inline(always)]
    pub fn collation(self) -> Oid {
        match self.kind() {
            Kind::Var(var) => var.ty.collation,
            _ => self.computed_collation(),
        }
    }

    #[inline(never)]
    fn computed_collation(self) -> Oid {
        match self.kind() {
            Kind::Const(Const { collation, .. }) | Kind::Param(Param { collation, .. }) => collation.get(),
            _ => self.any_collation(),
        }
    }

    #[inline(never)]
    fn any_collation(self) -> Oid {
        match self.kind() {
            Kind::Var(&Var { ty, .. })
            | Kind::CaseTestExpr(&CaseTestExpr { ty })
            | Kind::SetToDefault(&SetToDefault { ty, .. })
            | Kind::FieldSelect(&FieldSelect { ty, .. })
            | Kind::SubPlan(&SubPlan { ty, .. }) => ty.collation,
            Kind::CollateExpr(collate) => collate.collation,
            Kind::SubLink(link) => link.value().map_or(Oid::INVALID, |value| guard(|| value.collation())),
            Kind::SqlValueFunction(function) if function.type_oid == oids::NAME => oids::collation::C,
            Kind::MergeSupportFunc(_) => oids::collation::DEFAULT,
            Kind::XmlExpr(xml) if xml.result_type == oids::TEXT => oids::collation::DEFAULT,
            Kind::NamedArgExpr(&NamedArgExpr { arg, .. })
            | Kind::ReturningExpr(&ReturningExpr { arg, .. })
            | Kind::PlaceHolderVar(&PlaceHolderVar { arg, .. }) => guard(|| arg.collation()),
            _ => self.collation_cell().map_or(Oid::INVALID, Cell::get),
        }
    }

    /// Where the node keeps the collation of its result, if that is worked out from its inputs.
    pub fn collation_cell(self) -> Option<&'m Cell<Oid>> {
        match self.kind() {
            Kind::Const(Const { collation, .. })
            | Kind::Param(Param { collation, .. })
            | Kind::OpExpr(OpExpr { collation, .. })
            | Kind::NullIfExpr(NullIfExpr { equality: OpExpr { collation, .. } })
            | Kind::FuncExpr(FuncExpr { collation, .. })
            | Kind::RelabelType(RelabelType { collation, .. })
            | Kind::Aggref(Aggref { collation, .. })
            | Kind::WindowFunc(WindowFunc { collation, .. })
            | Kind::SubscriptingRef(SubscriptingRef { collation, .. })
            | Kind::CoerceViaIo(CoerceViaIo { collation, .. })
            | Kind::ArrayCoerceExpr(ArrayCoerceExpr { collation, .. })
            | Kind::CoerceToDomain(CoerceToDomain { collation, .. })
            | Kind::CaseExpr(CaseExpr { collation, .. })
            | Kind::ArrayExpr(ArrayExpr { collation, .. })
            | Kind::CoalesceExpr(CoalesceExpr { collation, .. })
            | Kind::MinMaxExpr(MinMaxExpr { collation, .. })
            | Kind::JsonConstructorExpr(JsonConstructorExpr { collation, .. })
            | Kind::JsonExpr(JsonExpr { collation, .. }) => Some(collation),
            _ => None,
        }
    }

    /// Where the node keeps the collation that its function or operator compares with, if it has one.
    pub fn input_collation_cell(self) -> Option<&'m Cell<Oid>> {
        match self.kind() {
            Kind::OpExpr(OpExpr { input_collation, .. })
            | Kind::NullIfExpr(NullIfExpr { equality: OpExpr { input_collation, .. } })
            | Kind::DistinctExpr(DistinctExpr { equality: OpExpr { input_collation, .. } })
            | Kind::ScalarArrayOpExpr(ScalarArrayOpExpr { input_collation, .. })
            | Kind::FuncExpr(FuncExpr { input_collation, .. })
            | Kind::Aggref(Aggref { input_collation, .. })
            | Kind::WindowFunc(WindowFunc { input_collation, .. })
            | Kind::MinMaxExpr(MinMaxExpr { input_collation, .. }) => Some(input_collation),
            _ => None,
        }
    }

    /// Type, typmod and collation together.
    #[inline]
    pub fn full_type(self) -> FullType {
        match self.kind() {
            Kind::Var(var) => var.ty,
            _ => FullType { oid: self.type_oid(), typmod: self.typmod(), collation: self.collation() },
        }
    }

    /// exprLocation: where the expression starts, for errors. It takes time in proportion to the left edge's depth.
    pub fn location(mut self) -> Location {
        let mut leftmost = Location::NONE;
        loop {
            let (own, first) = self.location_and_first_operand();
            leftmost = leftmost.min(own);
            let Some(first) = first else { return leftmost };
            self = first;
        }
    }

    /// The node's own place, and the operand that may be written before that.
    fn location_and_first_operand(self) -> (Location, Option<Self>) {
        match self.kind() {
            Kind::OpExpr(&OpExpr { location, args, .. })
            | Kind::NullIfExpr(&NullIfExpr { equality: OpExpr { location, args, .. } })
            | Kind::DistinctExpr(&DistinctExpr { equality: OpExpr { location, args, .. } })
            | Kind::ScalarArrayOpExpr(&ScalarArrayOpExpr { location, args, .. })
            | Kind::FuncExpr(&FuncExpr { location, args, .. })
            | Kind::BoolExpr(&BoolExpr { location, args, .. })
            | Kind::XmlExpr(&XmlExpr { location, args, .. }) => (location, args.first()),
            Kind::NamedArgExpr(&NamedArgExpr { location, arg, .. })
            | Kind::RelabelType(&RelabelType { location, arg, .. })
            | Kind::CoerceViaIo(&CoerceViaIo { location, arg, .. })
            | Kind::ArrayCoerceExpr(&ArrayCoerceExpr { location, arg, .. })
            | Kind::ConvertRowtypeExpr(&ConvertRowtypeExpr { location, arg, .. })
            | Kind::CoerceToDomain(&CoerceToDomain { location, arg, .. })
            | Kind::NullTest(&NullTest { location, arg, .. })
            | Kind::BooleanTest(&BooleanTest { location, arg, .. })
            | Kind::JsonIsPredicate(&JsonIsPredicate { location, arg, .. }) => (location, Some(arg)),
            Kind::SubLink(link) => (link.location, link.test),
            Kind::RowCompareExpr(rows) => (Location::NONE, rows.left.first()),
            Kind::SubscriptingRef(&SubscriptingRef { container: arg, .. })
            | Kind::FieldSelect(&FieldSelect { arg, .. })
            | Kind::FieldStore(&FieldStore { arg, .. })
            | Kind::CollateExpr(&CollateExpr { arg, .. })
            | Kind::ReturningExpr(&ReturningExpr { arg, .. })
            | Kind::PlaceHolderVar(&PlaceHolderVar { arg, .. }) => (Location::NONE, Some(arg)),
            Kind::Var(&Var { location, .. })
            | Kind::Const(&Const { location, .. })
            | Kind::Param(&Param { location, .. })
            | Kind::Aggref(&Aggref { location, .. })
            | Kind::GroupingFunc(&GroupingFunc { location, .. })
            | Kind::WindowFunc(&WindowFunc { location, .. })
            | Kind::MergeSupportFunc(&MergeSupportFunc { location })
            | Kind::CaseExpr(&CaseExpr { location, .. })
            | Kind::ArrayExpr(&ArrayExpr { location, .. })
            | Kind::RowExpr(&RowExpr { location, .. })
            | Kind::CoalesceExpr(&CoalesceExpr { location, .. })
            | Kind::MinMaxExpr(&MinMaxExpr { location, .. })
            | Kind::SqlValueFunction(&SqlValueFunction { location, .. })
            | Kind::JsonConstructorExpr(&JsonConstructorExpr { location, .. })
            | Kind::JsonExpr(&JsonExpr { location, .. })
            | Kind::SetToDefault(&SetToDefault { location, .. }) => (location, None),
            Kind::CaseTestExpr(_) | Kind::CurrentOfExpr(_) | Kind::NextValueExpr(_) | Kind::SubPlan(_) => {
                (Location::NONE, None)
            }
        }
    }

    /// The expression under any casts that were not written.
    pub fn strip_implicit_casts(mut self) -> Self {
        loop {
            self = match self.kind() {
                Kind::FuncExpr(call) if call.form == CoercionForm::ImplicitCast => match call.args.first() {
                    Some(arg) => arg,
                    None => return self,
                },
                Kind::RelabelType(&RelabelType { form: CoercionForm::ImplicitCast, arg, .. })
                | Kind::CoerceViaIo(&CoerceViaIo { form: CoercionForm::ImplicitCast, arg, .. })
                | Kind::ArrayCoerceExpr(&ArrayCoerceExpr { form: CoercionForm::ImplicitCast, arg, .. })
                | Kind::ConvertRowtypeExpr(&ConvertRowtypeExpr { form: CoercionForm::ImplicitCast, arg, .. })
                | Kind::CoerceToDomain(&CoerceToDomain { form: CoercionForm::ImplicitCast, arg, .. }) => arg,
                _ => return self,
            };
        }
    }

    /// The expression under any `RelabelType`.
    #[inline]
    pub fn strip_relabels(mut self) -> Self {
        while let Kind::RelabelType(relabel) = self.kind() {
            self = relabel.arg;
        }
        self
    }
}

/// The typmod that all of `exprs` have, if they are all of the type `type_oid`; or else -1.
fn common_typmod<'m, D: Design>(type_oid: Oid, exprs: impl Iterator<Item = Expr<'m, D>>) -> i32 {
    let mut typmods = exprs.map(|expr| if expr.type_oid() == type_oid { guard(|| expr.typmod()) } else { -1 });
    typmods.next().filter(|&first| first >= 0 && typmods.all(|typmod| typmod == first)).unwrap_or(-1)
}

impl<D: Design> FuncExpr<'_, D> {
    /// The typmod that it casts to, if it is a cast that takes one as its second argument.
    pub fn length_coercion(&self) -> Option<i32> {
        let is_cast = matches!(self.form, CoercionForm::ExplicitCast | CoercionForm::ImplicitCast);
        let second = if is_cast && self.args.len() <= 3 { self.args.nth(1)? } else { return None };
        match second.kind() {
            Kind::Const(&Const { type_oid: oids::INT4, value: Datum::Int(typmod), .. }) => i32::try_from(typmod).ok(),
            _ => None,
        }
    }
}

impl<'m, D: Design> SubLink<'m, D> {
    /// The column whose value a scalar or ARRAY sublink has.
    pub fn value(&self) -> Option<Expr<'m, D>> {
        let has_value = matches!(self.kind, SubLinkType::Expr | SubLinkType::Array);
        self.query.target_list.first().filter(|_| has_value).map(|entry| entry.expr.get())
    }
}
