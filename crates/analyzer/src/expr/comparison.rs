//! The comparisons that come down to several operators: IN, BETWEEN, IS DISTINCT FROM, and those of rows.

use pgloop_catalog::{Catalog, FamilyMember, oids, strategy};
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{self, AExprKind, BetweenKind, ExprKind as Raw, Names};
use pgloop_nodes::tree::{Step, visit_deep};

use crate::state::Analyzer;

/// A strategy number for `<>`, which B-trees do not have.
const NOT_EQUAL: u16 = 6;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// IN and NOT IN. Items without Vars become one `= ANY` array, if there are several; the others are compared one by
    /// one.
    #[doc(alias = "transformAExprIn")]
    pub(super) fn in_list(&self, list: &raw::InExpr<'m, D>) -> Result<Expr<'m, D>> {
        let (mcx, location) = (self.mcx, list.location);
        let is_any = list.name.first().is_some_and(|name| name != name!("<>"));
        let mut left = self.expr(list.lexpr)?;
        let (mut items, mut varying, mut fixed) = (OwnedList::new(), OwnedList::new(), OwnedList::new());
        for item in list.items {
            let item = self.expr(item)?;
            items.lappend(mcx, item);
            if list.items.len() > 1 && has_local_column(item) { &mut varying } else { &mut fixed }.lappend(mcx, item);
        }
        let mut result = None;
        if let Some(array) = self.in_array(left, fixed.share())? {
            result = Some(self.array_operator(list.name, is_any, left, array, location)?);
            items = varying;
            if left.is::<Param>() {
                // If it is a parameter, the last comparison may have given it a type.
                left = self.expr(list.lexpr)?;
            }
        }
        for item in &items {
            // Later stages change a subquery in place, so no two comparisons share an operand.
            let left = if result.is_some() { left.copy_to(mcx) } else { left };
            let test = match (left.kind(), item.kind()) {
                (ExprKind::RowExpr(left), ExprKind::RowExpr(right)) => {
                    self.compare_rows(list.name, left.args, right.args, location)?
                }
                _ => self.operator_call(list.name, left, item, location)?,
            };
            let junction = if is_any { BoolExprType::Or } else { BoolExprType::And };
            result = Some(self.chain(junction, result, self.to_boolean(test, "IN")?, location));
        }
        Ok(result.expect("the parser gives IN at least one item"))
    }

    /// The items as an array, if there are several and they have a common type with `left` that has one.
    fn in_array(&self, left: Expr<'m, D>, items: Exprs<'m, D>) -> Result<Option<Expr<'m, D>>> {
        if items.len() < 2 {
            return Ok(None);
        }
        let mut all = OwnedList::of(self.mcx, [left]);
        all.extend(self.mcx, items);
        let Some(element) = self.usable_common_type(&all).filter(|&common| common != oids::RECORD) else {
            return Ok(None);
        };
        let Some(array_type) = self.catalog.array_type(element) else { return Ok(None) };
        let elements = items.try_map(self.mcx, |item| self.coerce_implicitly(item, element))?;
        Ok(Some(self.array_node(array_type, elements, false, Location::NONE)))
    }

    fn chain(
        &self,
        op: BoolExprType,
        so_far: Option<Expr<'m, D>>,
        next: Expr<'m, D>,
        location: Location,
    ) -> Expr<'m, D> {
        so_far.map_or(next, |first| self.bool_expr(op, List::of(self.mcx, [first, next]), location))
    }

    /// Spelled out as comparisons before it is analyzed, since each of them may cast the operand in its own way.
    #[doc(alias = "transformAExprBetween")]
    pub(super) fn between(&self, between: &raw::BetweenExpr<'m, D>) -> Result<Expr<'m, D>> {
        let (mcx, location) = (self.mcx, between.location);
        let (above, below, inner, outer) = match between.kind {
            BetweenKind::Between | BetweenKind::BetweenSym => {
                (name!(">="), name!("<="), BoolExprType::And, BoolExprType::Or)
            }
            _ => (name!("<"), name!(">"), BoolExprType::Or, BoolExprType::And),
        };
        let compare = |operator, rexpr| {
            let name = List::of(mcx, [operator]);
            raw::Expr::new(mcx, raw::AExpr { kind: AExprKind::Op, name, lexpr: between.lexpr, rexpr, location })
        };
        let join = |boolop, args| raw::Expr::new(mcx, raw::BoolExpr { boolop, args: List::of(mcx, args), location });
        let range = |low, high| join(inner, [compare(above, low), compare(below, high)]);
        let (low, high) = between.low_and_high();
        self.expr(match between.kind {
            BetweenKind::Between | BetweenKind::NotBetween => range(low, high),
            BetweenKind::BetweenSym | BetweenKind::NotBetweenSym => join(outer, [range(low, high), range(high, low)]),
        })
    }

    #[doc(alias = "transformAExprDistinct")]
    pub(super) fn distinct_test(&self, binary: &raw::AExpr<'m, D>) -> Result<Expr<'m, D>> {
        let raw::AExpr { name, lexpr, rexpr, location, kind } = *binary;
        let is_null =
            |expr: raw::Expr<'m, D>| matches!(expr.kind(), Raw::Const(constant) if constant.val == raw::Value::Null);
        if is_null(rexpr) || is_null(lexpr) {
            let test = if kind == AExprKind::Distinct { NullTestType::IsNotNull } else { NullTestType::IsNull };
            let arg = self.expr(if is_null(rexpr) { lexpr } else { rexpr })?;
            return Ok(Expr::new(self.mcx, NullTest { arg, test, arg_is_row: false, location }));
        }
        let distinct = |left, right| -> Result<Expr<'m, D>> {
            Ok(Expr::new(
                self.mcx,
                DistinctExpr { equality: self.equality(name, left, right, "IS DISTINCT FROM", location)? },
            ))
        };
        let (left, right) = (self.expr(lexpr)?, self.expr(rexpr)?);
        let test = match (left.kind(), right.kind()) {
            (ExprKind::RowExpr(left), ExprKind::RowExpr(right)) => {
                check_same_length(left.args.len(), right.args.len(), location)?;
                let mut any = None;
                for (left, right) in left.args.iter().zip(right.args) {
                    any = Some(self.chain(BoolExprType::Or, any, distinct(left, right)?, location));
                }
                any.unwrap_or_else(|| Expr::new(self.mcx, Const::bool(false)))
            }
            _ => distinct(left, right)?,
        };
        Ok(match kind {
            AExprKind::Distinct => test,
            _ => self.bool_expr(BoolExprType::Not, List::of(self.mcx, [test]), location),
        })
    }

    #[doc(alias = "transformAExprNullIf")]
    pub(super) fn null_if(&self, binary: &raw::AExpr<'m, D>) -> Result<Expr<'m, D>> {
        let (left, right) = (self.expr(binary.lexpr)?, self.expr(binary.rexpr)?);
        let mut equality = self.equality(binary.name, left, right, "NULLIF", binary.location)?;
        equality.result_type = equality.args.first().unwrap_or(left).type_oid();
        equality.collation.set(self.result_collation(equality.result_type, equality.input_collation.get()));
        Ok(Expr::new(self.mcx, NullIfExpr { equality }))
    }

    fn equality(
        &self,
        names: Names<'m, D>,
        left: Expr<'m, D>,
        right: Expr<'m, D>,
        construct: &str,
        location: Location,
    ) -> Result<OpExpr<'m, D>> {
        let equality = self.binary_node(names, left, right, location)?;
        if equality.result_type != oids::BOOL {
            bail!(DATATYPE_MISMATCH, at location, "{construct} requires = operator to yield boolean");
        }
        if equality.returns_set {
            bail!(DATATYPE_MISMATCH, at location, "{construct} must not return a set");
        }
        Ok(equality)
    }

    /// An operator whose left operand is written as a row, if the right one is a row or a subquery.
    #[inline(never)]
    pub(super) fn row_operator(&self, binary: &raw::AExpr<'m, D>) -> Result<Option<Expr<'m, D>>> {
        let raw::AExpr { name, lexpr, rexpr, location, .. } = *binary;
        match (lexpr.kind(), rexpr.kind()) {
            (_, Raw::SubLink(link)) if link.sub_link_type == raw::SubLinkType::Expr => {
                self.comparing_sublink(SubLinkType::RowCompare, lexpr, name, link.subselect, location).map(Some)
            }
            (Raw::Row(left), Raw::Row(right)) => {
                let (left, right) = (self.row_node(left)?, self.row_node(right)?);
                self.compare_rows(name, left.args, right.args, location).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Compares two rows field by field.
    #[doc(alias = "make_row_comparison_op")]
    pub(super) fn compare_rows(
        &self,
        names: Names<'m, D>,
        left: Exprs<'m, D>,
        right: Exprs<'m, D>,
        location: Location,
    ) -> Result<Expr<'m, D>> {
        check_same_length(left.len(), right.len(), location)?;
        if left.is_empty() {
            bail!(FEATURE_NOT_SUPPORTED, at location, "cannot compare rows of zero length");
        }
        let mut tests = OwnedList::new();
        for (left, right) in left.iter().zip(right) {
            let test = self.binary_node(names, left, right, location)?;
            if test.result_type != oids::BOOL {
                let ty = self.catalog.format_type(test.result_type);
                bail!(DATATYPE_MISMATCH, at location, "row comparison operator must yield type boolean, not type {ty}");
            }
            if test.returns_set {
                bail!(DATATYPE_MISMATCH, at location, "row comparison operator must not return a set");
            }
            tests.lappend(self.mcx, Expr::new(self.mcx, test));
        }
        if let Some(only) = tests.single() {
            return Ok(only);
        }
        self.join_field_tests(tests.share(), location)
    }

    /// What the operators mean to a B-tree decides how the comparisons of the fields make that of the rows.
    fn join_field_tests(&self, tests: Exprs<'m, D>, location: Location) -> Result<Expr<'m, D>> {
        let (mut places, mut shared) = (Buffer::with_capacity(self.mcx, tests.len()), u8::MAX);
        for test in operators(tests) {
            let own = List::collect(self.mcx, btree_places(self.catalog, test.operator));
            let meaning =
                |place: &FamilyMember| if place.operator == test.operator { place.strategy } else { NOT_EQUAL };
            shared &= own.iter().fold(0, |bits, place| bits | 1 << meaning(place));
            places.push(self.mcx, own);
        }
        match shared.trailing_zeros() as u16 {
            strategy::EQUAL => Ok(self.bool_expr(BoolExprType::And, tests, location)),
            NOT_EQUAL => Ok(self.bool_expr(BoolExprType::Or, tests, location)),
            ordering @ ..NOT_EQUAL => {
                let chosen = places.iter().filter_map(|own| own.iter().find(|place| place.strategy == ordering));
                self.order_rows(ordering, List::collect(self.mcx, chosen.map(|place| place.family)), tests)
            }
            _ => {
                let name = operators(tests).next().map_or("", |test| &self.catalog.operator(test.operator).name);
                Err(error!(FEATURE_NOT_SUPPORTED, at location, "could not determine interpretation of row comparison operator {name}")
                .with_hint("Row comparison operators must be associated with btree operator families."))
            }
        }
    }

    fn order_rows(&self, strategy: u16, families: List<'m, Oid, D>, tests: Exprs<'m, D>) -> Result<Expr<'m, D>> {
        let mcx = self.mcx;
        let mut collations = OwnedList::new();
        for test in operators(tests) {
            collations.lappend(mcx, self.common_collation(test.args, true)?);
        }
        let node = RowCompareExpr {
            strategy,
            operators: List::collect(mcx, operators(tests).map(|test| test.operator)),
            families,
            input_collations: Cell::new(collations.share()),
            left: List::collect(mcx, operators(tests).filter_map(|test| test.args.first())),
            right: List::collect(mcx, operators(tests).filter_map(|test| test.args.last())),
        };
        Ok(Expr::new(mcx, node))
    }
}

fn operators<'m, D: Design>(tests: Exprs<'m, D>) -> impl Iterator<Item = &'m OpExpr<'m, D>> {
    tests.iter().filter_map(|test| test.get())
}

/// An operator's places in B-tree families; or, for `<>`, those of the equality that it negates.
fn btree_places(catalog: &Catalog, operator: Oid) -> impl Iterator<Item = &FamilyMember> {
    let has_own = catalog.btree_memberships(operator).next().is_some();
    let member = if has_own { operator } else { catalog.operator(operator).negator };
    catalog.btree_memberships(member).filter(move |place| has_own || place.strategy == strategy::EQUAL)
}

fn check_same_length(left: usize, right: usize, location: Location) -> Result<()> {
    if left != right {
        bail!(SYNTAX_ERROR, at location, "unequal number of entries in row expressions");
    }
    Ok(())
}

/// Whether `expr` reads a column of its own query level.
#[inline]
pub(super) fn has_local_column<D: Design>(expr: Expr<'_, D>) -> bool {
    !matches!(expr.kind(), ExprKind::Const(_) | ExprKind::Param(_))
        && visit_deep(&expr, |part, depth| match part.kind() {
            ExprKind::Var(var) if var.levels_up == depth => Step::Stop,
            // This array is from an inner IN, which put only items without Vars in it. Searching again would be
            // quadratic.
            ExprKind::ArrayExpr(array) if depth == 0 && array.location == Location::NONE => Step::Skip,
            _ => Step::Descend,
        })
}
