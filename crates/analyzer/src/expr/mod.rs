//! From a raw expression to a typed one. Start at [`Analyzer::expr`].

mod assignment;
mod call;
mod call_checks;
mod comparison;
mod conditional;
mod constant;
mod constructor;
mod indirection;
mod json;
mod json_query;
mod name;
mod operator;
mod parameter;
mod set_returning;
mod shape;
mod sublink;
mod xml;

pub(crate) use name::{column_name, raw_column_name};
pub(crate) use parameter::Parameters;
use pgloop_catalog::oids;
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{self, AExprKind, ExprKind as Raw};
pub(crate) use shape::RowField;

use crate::coerce::{Cast, is_row_type};
use crate::state::{Analyzer, Clause};

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// Analyzes an expression of the current clause.
    #[inline(always)]
    #[doc(alias = "transformExprRecurse")]
    pub(crate) fn expr(&self, raw: raw::Expr<'m, D>) -> Result<Expr<'m, D>> {
        match raw.kind() {
            Raw::Column(column) => self.column_ref(column),
            Raw::Const(constant) => self.constant(constant),
            _ => self.compound(raw),
        }
    }

    /// Analyzes an expression of `clause`.
    #[inline]
    #[doc(alias = "transformExpr")]
    pub(crate) fn expr_in(&self, raw: raw::Expr<'m, D>, clause: Clause) -> Result<Expr<'m, D>> {
        self.within(clause, || self.expr(raw))
    }

    #[inline(never)]
    fn compound(&self, raw: raw::Expr<'m, D>) -> Result<Expr<'m, D>> {
        guard_by_calling!(self.compound(raw));
        match raw.kind() {
            Raw::Binary(binary) if binary.kind == AExprKind::Op => self.binary(binary),
            Raw::Bool(logic) => self.logic(logic),
            Raw::Param(param) => self.parameter(param),
            Raw::Cast(cast) => self.type_cast(cast),
            Raw::Func(call) => self.call(call),
            _ => self.uncommon(raw),
        }
    }

    /// Kept out of [`Self::compound`], so that the common forms recurse with a small stack frame.
    #[inline(never)]
    fn uncommon(&self, raw: raw::Expr<'m, D>) -> Result<Expr<'m, D>> {
        match raw.kind() {
            Raw::Binary(binary) => match binary.kind {
                AExprKind::Op | AExprKind::Like | AExprKind::Ilike | AExprKind::Similar => self.binary(binary),
                AExprKind::OpAny | AExprKind::OpAll => self.quantified(binary),
                AExprKind::Distinct | AExprKind::NotDistinct => self.distinct_test(binary),
                AExprKind::Nullif => self.null_if(binary),
            },
            Raw::Prefix(prefix) => self.prefix(prefix),
            Raw::In(list) => self.in_list(list),
            Raw::Between(between) => self.between(between),
            Raw::NullTest(test) => Ok(self.null_test(self.expr(test.arg)?, test.nulltesttype, test.location)),
            Raw::BooleanTest(test) => self.boolean_test(test),
            Raw::Collate(collate) => self.collate(collate),
            Raw::Indirection(parts) => self.indirection(parts.arg, parts.indirection.iter()),
            Raw::Array(array) => self.array(array, None),
            Raw::Row(row) => self.row(row),
            Raw::SubLink(link) => self.sublink(link),
            Raw::Case(case) => self.case(case),
            Raw::Coalesce(coalesce) => self.coalesce(coalesce),
            Raw::MinMax(extreme) => self.min_max(extreme),
            Raw::SqlValue(function) => self.sql_value(function),
            Raw::Grouping(grouping) => self.grouping_func(grouping),
            Raw::MergeAction(action) => self.merge_action(action.location),
            Raw::Xml(xml) => self.xml(xml),
            Raw::XmlSerialize(serialize) => self.xml_serialize(serialize),
            Raw::JsonFunc(function) => self.json_function(function),
            Raw::JsonParse(parse) => self.json_parse(parse),
            Raw::JsonScalar(scalar) => self.json_scalar(scalar),
            Raw::JsonSerialize(serialize) => self.json_serialize(serialize),
            Raw::JsonObject(object) => self.json_object(object),
            Raw::JsonArray(array) => self.json_array(array),
            Raw::JsonArrayQuery(array) => self.json_array_of_query(array),
            Raw::JsonObjectAgg(aggregate) => self.json_object_agg(aggregate),
            Raw::JsonArrayAgg(aggregate) => self.json_array_agg(aggregate),
            Raw::JsonIs(predicate) => self.json_predicate(predicate),
            Raw::MultiAssign(_) => unreachable!("it stands only in SET, which takes it apart"),
            Raw::CurrentOf(cursor) => self.current_of(cursor),
            Raw::NamedArg(named) => self.expr(named.arg),
            Raw::Default(default) => bail!(SYNTAX_ERROR, at default.location, "DEFAULT is not allowed in this context"),
            Raw::GroupingSet(set) => {
                bail!(SYNTAX_ERROR, at set.location, "a grouping set is not allowed in this context")
            }
            Raw::Column(_) | Raw::Const(_) | Raw::Bool(_) | Raw::Param(_) | Raw::Cast(_) | Raw::Func(_) => {
                self.expr(raw)
            }
        }
    }

    #[doc(alias = "transformBoolExpr")]
    fn logic(&self, logic: &raw::BoolExpr<'m, D>) -> Result<Expr<'m, D>> {
        let keyword = match logic.boolop {
            BoolExprType::And => "AND",
            BoolExprType::Or => "OR",
            BoolExprType::Not => "NOT",
        };
        let args = logic.args.try_map(self.mcx, |arg| self.to_boolean(self.expr(arg)?, keyword))?;
        Ok(self.bool_expr(logic.boolop, args, logic.location))
    }

    #[inline]
    pub(crate) fn bool_expr(&self, op: BoolExprType, args: Exprs<'m, D>, location: Location) -> Expr<'m, D> {
        Expr::new(self.mcx, BoolExpr { op, args, location })
    }

    fn null_test(&self, arg: Expr<'m, D>, test: NullTestType, location: Location) -> Expr<'m, D> {
        Expr::new(self.mcx, NullTest { arg, test, arg_is_row: is_row_type(self.catalog, arg.type_oid()), location })
    }

    #[doc(alias = "transformBooleanTest")]
    fn boolean_test(&self, test: &raw::BooleanTest<'m, D>) -> Result<Expr<'m, D>> {
        let construct = match test.booltesttype {
            BoolTestType::IsTrue => "IS TRUE",
            BoolTestType::IsNotTrue => "IS NOT TRUE",
            BoolTestType::IsFalse => "IS FALSE",
            BoolTestType::IsNotFalse => "IS NOT FALSE",
            BoolTestType::IsUnknown => "IS UNKNOWN",
            BoolTestType::IsNotUnknown => "IS NOT UNKNOWN",
        };
        let arg = self.to_boolean(self.expr(test.arg)?, construct)?;
        Ok(Expr::new(self.mcx, BooleanTest { arg, test: test.booltesttype, location: test.location }))
    }

    #[doc(alias = "transformTypeCast")]
    fn type_cast(&self, cast: &raw::TypeCast<'m, D>) -> Result<Expr<'m, D>> {
        let target = self.type_name(cast.type_name)?;
        let arg = match cast.arg.kind() {
            Raw::Array(array) => self.array(array, self.array_target(target))?,
            _ => self.expr(cast.arg)?,
        };
        self.cast(arg, Cast::explicit(target.oid, target.typmod, cast.location.or(cast.type_name.location)))
    }

    #[doc(alias = "transformCollateClause")]
    fn collate(&self, clause: &raw::CollateClause<'m, D>) -> Result<Expr<'m, D>> {
        let (arg, location) = (self.expr(clause.arg)?, clause.location);
        let ty = self.catalog.ty(arg.type_oid());
        if !ty.collation.is_valid() && ty.oid != oids::UNKNOWN && !ty.opaque {
            let ty = self.catalog.format_type(ty.oid);
            bail!(DATATYPE_MISMATCH, at location, "collations are not supported by type {ty}");
        }
        let collation = self.collation_named(clause.collname, location)?;
        self.shared.unusual_collations.set(true);
        Ok(Expr::new(self.mcx, CollateExpr { arg, collation, location }))
    }
}
