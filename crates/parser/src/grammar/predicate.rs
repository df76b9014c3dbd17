//! The operators that are spelled with keywords: `IS`, `IN`, `BETWEEN`, `LIKE`, `ANY` and `OVERLAPS`.

use super::expr::{Place, Power, Unfinished};
use super::*;

impl<'m, D: Design> Parser<'m, '_, D> {
    /// `a_expr IS [NOT] ...`, `a_expr ISNULL` or `a_expr NOTNULL`. `arg` began at `start`.
    pub(super) fn is_predicate(&mut self, arg: Expr<'m, D>, start: Location, place: Place) -> Result<Expr<'m, D>> {
        let keyword = self.token;
        let location = self.advance();
        let negated = keyword == T::Notnull || keyword == T::Is && self.eat(T::Not);
        if place == Place::Restricted && !matches!(self.token, T::Distinct | T::Document) {
            return self.unexpected();
        }
        if keyword != T::Is || self.eat(T::Null) {
            let nulltesttype = if negated { NullTestType::IsNotNull } else { NullTestType::IsNull };
            return Ok(self.expr(NullTest { arg, nulltesttype, location }));
        }
        let booltesttype = match (self.token, negated) {
            (T::True, false) => BoolTestType::IsTrue,
            (T::True, true) => BoolTestType::IsNotTrue,
            (T::False, false) => BoolTestType::IsFalse,
            (T::False, true) => BoolTestType::IsNotFalse,
            (T::Unknown, false) => BoolTestType::IsUnknown,
            (T::Unknown, true) => BoolTestType::IsNotUnknown,
            (T::Distinct, _) => {
                self.expect_all(&[T::Distinct, T::From])?;
                let rexpr = self.operand(Power::Is, place.inner())?;
                let kind = if negated { AExprKind::NotDistinct } else { AExprKind::Distinct };
                return Ok(self.expr(AExpr { kind, name: self.list([name!("=")]), lexpr: arg, rexpr, location }));
            }
            (T::Json, _) => return self.is_json(arg, start).and_then(|test| self.not_if(negated, test, start)),
            (T::Document, _) => {
                self.advance();
                let test = self.expr(xml::xml_expr(XmlExprOp::Document, self.list([arg]), location));
                return self.not_if(negated, test, location);
            }
            _ => return self.is_normalized(arg, location).and_then(|test| self.not_if(negated, test, location)),
        };
        self.advance();
        Ok(self.expr(BooleanTest { arg, booltesttype, location }))
    }

    fn not_if(&mut self, negated: bool, test: Expr<'m, D>, location: Location) -> Result<Expr<'m, D>> {
        if negated { self.sink().map(|()| self.not(test, location)) } else { Ok(test) }
    }

    /// `[unicode_normal_form] NORMALIZED`
    fn is_normalized(&mut self, arg: Expr<'m, D>, location: Location) -> Result<Expr<'m, D>> {
        let args =
            if self.token == T::Normalized { self.list([arg]) } else { List::of(self.mcx, [arg, self.normal_form()?]) };
        self.expect(T::Normalized)?;
        Ok(self.sql_call(name!("is_normalized"), args, location))
    }

    /// `a_expr [NOT] (IN | BETWEEN | LIKE | ILIKE | SIMILAR TO) ...`
    pub(super) fn keyword_predicate(&mut self, lexpr: Expr<'m, D>) -> Result<Expr<'m, D>> {
        let location = self.location();
        let negated = self.eat(T::NotBeforePredicate);
        let (kind, name) = match (self.take(self.token), negated) {
            (T::In, _) => return self.in_rest(lexpr, negated, location),
            (T::Between, _) => return self.between_rest(lexpr, negated, location),
            (T::Like, false) => (AExprKind::Like, name!("~~")),
            (T::Like, true) => (AExprKind::Like, name!("!~~")),
            (T::Ilike, false) => (AExprKind::Ilike, name!("~~*")),
            (T::Ilike, true) => (AExprKind::Ilike, name!("!~~*")),
            (_, false) => (AExprKind::Similar, name!("~")),
            (_, true) => (AExprKind::Similar, name!("!~")),
        };
        let name = self.list([name]);
        if kind == AExprKind::Similar {
            self.expect(T::To)?;
        } else if self.at_quantifier() {
            return self.quantified(lexpr, name, location);
        }
        let rexpr = self.pattern(kind, location)?;
        Ok(self.expr(AExpr { kind, name, lexpr, rexpr, location }))
    }

    /// `a_expr [ESCAPE a_expr]`, inside the call that turns it into the operator's own kind of pattern.
    fn pattern(&mut self, kind: AExprKind, location: Location) -> Result<Expr<'m, D>> {
        let pattern = self.operand(Power::Predicate, Place::Anywhere)?;
        let escape = self.opt_after(T::Escape, |parser| parser.operand(Power::Predicate, Place::Anywhere))?;
        let args = match escape {
            Some(escape) => self.list([pattern, escape]),
            None if kind == AExprKind::Similar => self.list([pattern]),
            None => return Ok(pattern),
        };
        let function = if kind == AExprKind::Similar { name!("similar_to_escape") } else { name!("like_escape") };
        Ok(self.expr(FuncCall::new(self.system_name(function), args, CoercionForm::ExplicitCall, location)))
    }

    /// `select_with_parens | '(' expr_list ')'`
    fn in_rest(&mut self, lexpr: Expr<'m, D>, negated: bool, location: Location) -> Result<Expr<'m, D>> {
        let list_start = self.expect(T::Open)?;
        let first = match self.expr_or_select()? {
            Unfinished::Select(subselect, _) => {
                self.expect(T::Shut)?;
                let (sub_link_type, testexpr) = (SubLinkType::Any, Some(lexpr));
                let test = self.expr(SubLink { sub_link_type, testexpr, oper_name: List::NIL, subselect, location });
                return self.not_if(negated, test, location);
            }
            first => self.finish(first),
        };
        let items = self.commas_rest(first, Self::a_expr)?.share();
        let list_end = self.expect(T::Shut)?;
        let name = self.list([if negated { name!("<>") } else { name!("=") }]);
        Ok(self.expr(InExpr { name, lexpr, items, list_start, list_end, location }))
    }

    /// `[SYMMETRIC | ASYMMETRIC] b_expr AND a_expr`
    fn between_rest(&mut self, lexpr: Expr<'m, D>, negated: bool, location: Location) -> Result<Expr<'m, D>> {
        let symmetric = !self.eat(T::Asymmetric) && self.eat(T::Symmetric);
        let low = self.b_expr()?;
        self.expect(T::And)?;
        let high = self.operand(Power::Predicate, Place::Anywhere)?;
        let (kind, name) = match (negated, symmetric) {
            (false, false) => (BetweenKind::Between, name!("BETWEEN")),
            (true, false) => (BetweenKind::NotBetween, name!("NOT BETWEEN")),
            (false, true) => (BetweenKind::BetweenSym, name!("BETWEEN SYMMETRIC")),
            (true, true) => (BetweenKind::NotBetweenSym, name!("NOT BETWEEN SYMMETRIC")),
        };
        Ok(self.expr(BetweenExpr { kind, name: self.list([name]), lexpr, bounds: self.list([low, high]), location }))
    }

    #[inline(always)]
    pub(super) fn at_quantifier(&self) -> bool {
        matches!(self.token, T::Any | T::Some | T::All)
    }

    /// `(ANY | SOME | ALL) (select_with_parens | '(' a_expr ')')`, after the operator `name`.
    pub(super) fn quantified(
        &mut self,
        lexpr: Expr<'m, D>,
        name: Names<'m, D>,
        location: Location,
    ) -> Result<Expr<'m, D>> {
        let (sub_link_type, kind) = match self.take(self.token) {
            T::All => (SubLinkType::All, AExprKind::OpAll),
            _ => (SubLinkType::Any, AExprKind::OpAny),
        };
        Ok(match self.in_parens(Self::expr_or_select)? {
            Unfinished::Select(subselect, _) => {
                self.expr(SubLink { sub_link_type, testexpr: Some(lexpr), oper_name: name, subselect, location })
            }
            array => self.expr(AExpr { kind, name, lexpr, rexpr: self.finish(array), location }),
        })
    }

    /// `OVERLAPS row`, after the row `left` at `left_location`.
    #[cold]
    pub(super) fn overlaps(
        &mut self,
        mut left: OwnedList<'m, Expr<'m, D>, D>,
        left_location: Location,
    ) -> Result<Expr<'m, D>> {
        let location = self.advance();
        let right_location = self.location();
        let right = if self.eat(T::Row) {
            self.in_parens(Self::opt_row_items)?
        } else {
            self.in_parens(|parser| {
                let first = parser.a_expr()?;
                if parser.token == T::Comma { parser.commas_rest(first, Self::a_expr) } else { parser.unexpected() }
            })?
        };
        for (side, row, location) in [("left", &left, left_location), ("right", &right, right_location)] {
            if row.len() != 2 {
                bail!(SYNTAX_ERROR, at location, "wrong number of parameters on {side} side of OVERLAPS expression");
            }
        }
        left.concat(self.mcx, right);
        Ok(self.sql_call(name!("overlaps"), left.share(), location))
    }

    /// `UNIQUE [NULLS [NOT] DISTINCT] select_with_parens`, which a server reads and refuses.
    #[cold]
    pub(super) fn unique_predicate(&mut self) -> Result<Expr<'m, D>> {
        let location = self.advance();
        if self.eat(T::Nulls) {
            self.eat(T::Not);
            self.expect(T::Distinct)?;
        }
        self.select_with_parens()?;
        bail!(FEATURE_NOT_SUPPORTED, at location, "UNIQUE predicate is not yet implemented")
    }
}
