//! What operators apply to: columns, constants, parentheses, rows, arrays and `CASE`.

use super::expr::{Place, Power, Unfinished};
use super::*;
use crate::lexer::literal::integer_value;

type Indirections<'m, D> = List<'m, Indirection<'m, D>, D>;

impl<'m, D: Design> Parser<'m, '_, D> {
    /// `c_expr`
    pub(super) fn c_expr(&mut self) -> Result<Expr<'m, D>> {
        match self.token {
            // A `c_expr` has no prefix operator, so here the word OPERATOR is a column's or a function's name.
            T::Operator => self.nested(Self::named),
            _ if self.at_prefix_operator() => self.unexpected(),
            _ => self.nested(|parser| parser.primary(Place::Restricted)),
        }
    }

    /// A `c_expr`, or a prefix operator with its operand.
    #[inline(always)]
    pub(super) fn primary(&mut self, place: Place) -> Result<Expr<'m, D>> {
        match self.token {
            T::Ident | T::MixedIdent | T::QuotedIdent | T::EncodedIdent => self.named(),
            T::Iconst => self.integer_constant(),
            T::PlainString | T::EncodedString => self.string_constant(),
            T::Param => self.parameter(),
            _ => self.other_primary(place),
        }
    }

    #[inline(never)]
    fn other_primary(&mut self, place: Place) -> Result<Expr<'m, D>> {
        let location = self.location();
        let value = match self.token {
            T::Fconst => Value::Float(self.mcx.str(self.lexer.text())),
            T::BitString => Value::BitString(self.decoded(|text| self.mcx.str(text))?),
            T::True => Value::Boolean(true),
            T::False => Value::Boolean(false),
            T::Null => Value::Null,
            T::Open => return self.parenthesized(place).and_then(|inside| self.parenthesized_rest(inside)),
            T::Case => return self.case_expr(),
            T::Array => return self.array(),
            T::Minus => return self.negation(place),
            T::Plus => return self.prefix(Power::Sign, place),
            T::Op => return self.prefix(Power::Other, place),
            T::Operator if self.lexer.peek() == T::Open => return self.prefix(Power::Other, place),
            T::Not | T::NotBeforePredicate | T::Default | T::Unique if place == Place::Restricted => {
                return self.unexpected();
            }
            T::Not | T::NotBeforePredicate => {
                self.advance();
                return self.operand(Power::Not, Place::Anywhere).map(|operand| self.not(operand, location));
            }
            T::Default => return Ok(self.take(self.expr(SetToDefault { location }))),
            T::Unique => return self.unique_predicate(),
            token if token.is_unreserved() && !self.at_pair(T::Double, T::Precision) => return self.named(),
            _ => return self.keyword_primary(place),
        };
        self.advance();
        Ok(self.constant(value, location))
    }

    /// What starts with a keyword that cannot name both a column and a function.
    fn keyword_primary(&mut self, place: Place) -> Result<Expr<'m, D>> {
        let keyword = self.token;
        if !(keyword.is(Class::COL_ID) || keyword.is(Class::TYPE_OR_FUNCTION) || special::is_reserved_function(keyword))
        {
            return self.unexpected();
        }
        let location = self.advance();
        match (keyword, self.token) {
            (T::Exists, T::Open) => {
                return self.select_with_parens().map(|select| self.sub_link(SubLinkType::Exists, select, location));
            }
            (T::Row, T::Open) => {
                let items = self.in_parens(Self::opt_row_items)?;
                return self.row_rest(items, CoercionForm::ExplicitCall, location, place);
            }
            (T::Grouping, T::Open) => {
                return self.in_parens(Self::expr_list).map(|args| self.expr(GroupingFunc { args, location }));
            }
            (T::CurrentSchema, next) if next.is_string() => {}
            (_, next) if types::starts_literal(keyword, next) => return self.typed_literal_rest(keyword, location),
            _ => {
                if let Some(call) = self.opt_special_call_rest(keyword, location, true)? {
                    return Ok(call);
                }
            }
        }
        let name = self.mcx.str(keyword.spelling());
        match keyword.is(Class::COL_ID) {
            true => self.column_rest(name, location),
            false => self.call_or_literal_rest(self.list([name]), location),
        }
    }

    /// A column, a call or a typed literal, whose first name could be that of any of them.
    pub(super) fn named(&mut self) -> Result<Expr<'m, D>> {
        let location = self.location();
        let name = self.name(Class::COL_ID)?;
        if self.at_call_or_literal() {
            return self.call_or_literal_rest(self.list([name]), location);
        }
        self.column_rest(name, location)
    }

    #[inline(always)]
    fn at_call_or_literal(&self) -> bool {
        self.token == T::Open || self.token.is_string()
    }

    #[inline(always)]
    fn at_indirection(&self) -> bool {
        matches!(self.token, T::Dot | T::OpenBracket)
    }

    /// `columnref: ColId [indirection]`, unless it turns out to be a qualified function or type.
    #[inline(always)]
    fn column_rest(&mut self, first: Str<'m>, location: Location) -> Result<Expr<'m, D>> {
        if self.at_indirection() {
            return self.qualified_column_rest(first, location);
        }
        Ok(self.expr(ColumnRef { fields: self.list([first.into()]), location }))
    }

    #[inline(never)]
    fn qualified_column_rest(&mut self, first: Str<'m>, location: Location) -> Result<Expr<'m, D>> {
        let mut fields = if self.eat(T::Dot) {
            let second = self.field()?;
            if let Some(second) = second.name().filter(|_| self.at_call_or_literal()) {
                return self.call_or_literal_rest(self.list([first, second]), location);
            }
            OwnedList::of(self.mcx, [first.into(), second])
        } else {
            OwnedList::of(self.mcx, [first.into()])
        };
        if !self.at_indirection() {
            return Ok(self.expr(ColumnRef { fields: fields.share(), location }));
        }
        while self.token == T::Dot && fields.last().and_then(Field::name).is_some() {
            self.advance();
            fields.lappend(self.mcx, self.field()?);
        }
        if fields.last().and_then(Field::name).is_none() {
            if self.at_indirection() {
                return self.indirection().and_then(|_| self.improper_star());
            }
        } else if self.at_call_or_literal() {
            return self.call_or_literal_rest(List::collect(self.mcx, fields.iter().filter_map(Field::name)), location);
        }
        self.with_indirection(self.expr(ColumnRef { fields: fields.share(), location }))
    }

    /// `ColLabel | '*'`
    #[inline(always)]
    fn field(&mut self) -> Result<Field<'m>> {
        if self.eat(T::Star) { Ok(Field::from(&AStar)) } else { self.name(Class::LABEL).map(Field::from) }
    }

    /// `PARAM opt_indirection`
    fn parameter(&mut self) -> Result<Expr<'m, D>> {
        let Some(number) = integer_value(&self.lexer.bytes()[1..]) else { return self.unexpected() };
        let location = self.advance();
        self.with_indirection(self.expr(ParamRef { number, location }))
    }

    /// `arg` with any subscripts and fields that follow.
    #[inline(always)]
    fn with_indirection(&mut self, arg: Expr<'m, D>) -> Result<Expr<'m, D>> {
        if !self.at_indirection() {
            return Ok(arg);
        }
        self.sink()?;
        let indirection = self.indirection()?;
        Ok(self.expr(AIndirection { arg, indirection }))
    }

    #[inline(always)]
    pub(super) fn opt_indirection(&mut self) -> Result<Indirections<'m, D>> {
        if self.at_indirection() { self.indirection() } else { Ok(List::NIL) }
    }

    /// `indirection: indirection_el {indirection_el}`
    fn indirection(&mut self) -> Result<Indirections<'m, D>> {
        let (mut list, mut follows_star) = (OwnedList::new(), false);
        while self.at_indirection() {
            follows_star |= list.last().is_some_and(Indirection::is::<AStar>);
            list.lappend(self.mcx, self.indirection_el()?);
        }
        if follows_star { self.improper_star() } else { Ok(list.share()) }
    }

    fn improper_star<R>(&self) -> Result<R> {
        if self.at_call_or_literal() {
            self.unexpected()
        } else {
            Err(self.lexer.error(self.token, "improper use of \"*\""))
        }
    }

    /// `'.' ColLabel | '.' '*' | '[' a_expr ']' | '[' [a_expr] ':' [a_expr] ']'`
    pub(super) fn indirection_el(&mut self) -> Result<Indirection<'m, D>> {
        if self.take(self.token) == T::Dot {
            return Ok(self.field()?.name().map_or(Indirection::from(&AStar), Indirection::from));
        }
        let first = if self.token == T::Colon { None } else { Some(self.a_expr()?) };
        let indices = if self.eat(T::Colon) {
            let uidx = if self.token == T::ShutBracket { None } else { Some(self.a_expr()?) };
            AIndices { is_slice: true, lidx: first, uidx }
        } else {
            AIndices { is_slice: false, lidx: None, uidx: first }
        };
        self.expect(T::ShutBracket)?;
        Ok(Indirection::new(self.mcx, indices))
    }

    /// `'(' a_expr ')'`, `select_with_parens` or `'(' a_expr ',' expr_list ')'`.
    pub(super) fn parenthesized(&mut self, place: Place) -> Result<Unfinished<'m, D>> {
        let location = self.advance();
        let inside = match self.expr_or_select()? {
            Unfinished::Select(select, _) => Unfinished::Select(select, location),
            first if self.token == T::Comma => {
                let items = self.commas_rest(self.finish(first), Self::a_expr)?;
                self.expect(T::Shut)?;
                let row = self.row_rest(items, CoercionForm::ImplicitCast, location, place)?;
                return if self.at_indirection() { self.unexpected() } else { Ok(Unfinished::Expr(row)) };
            }
            other => other,
        };
        self.expect(T::Shut)?;
        Ok(inside)
    }

    /// `opt_indirection`, after parentheses.
    pub(super) fn parenthesized_rest(&mut self, inside: Unfinished<'m, D>) -> Result<Expr<'m, D>> {
        self.with_indirection(self.finish(inside))
    }

    /// `[expr_list]`
    pub(super) fn opt_row_items(&mut self) -> Result<OwnedList<'m, Expr<'m, D>, D>> {
        if self.token == T::Shut {
            return Ok(OwnedList::new());
        }
        let first = self.a_expr()?;
        self.commas_rest(first, Self::a_expr)
    }

    /// `[OVERLAPS row]`, after a row.
    fn row_rest(
        &mut self,
        items: OwnedList<'m, Expr<'m, D>, D>,
        row_format: CoercionForm,
        location: Location,
        place: Place,
    ) -> Result<Expr<'m, D>> {
        if self.token == T::Overlaps && place != Place::Restricted {
            return self.overlaps(items, location);
        }
        Ok(self.expr(RowExpr { args: items.share(), row_format, location }))
    }

    pub(super) fn sub_link(
        &self,
        sub_link_type: SubLinkType,
        subselect: &'m SelectStmt<'m, D>,
        location: Location,
    ) -> Expr<'m, D> {
        self.expr(SubLink { sub_link_type, testexpr: None, oper_name: List::NIL, subselect, location })
    }

    /// `ARRAY select_with_parens | ARRAY array_expr`
    fn array(&mut self) -> Result<Expr<'m, D>> {
        let location = self.advance();
        if self.token == T::Open {
            return self.select_with_parens().map(|select| self.sub_link(SubLinkType::Array, select, location));
        }
        self.array_expr(location)
    }

    /// `array_expr: '[' [expr_list | array_expr {',' array_expr}] ']'`
    fn array_expr(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let list_start = self.expect(T::OpenBracket)?;
        let elements = match self.token {
            T::ShutBracket => List::NIL,
            T::OpenBracket => self.commas(|parser| parser.nested(|parser| parser.array_expr(parser.location())))?,
            _ => self.expr_list()?,
        };
        let list_end = self.expect(T::ShutBracket)?;
        Ok(self.expr(AArrayExpr { elements, list_start, list_end, location }))
    }

    /// `CASE [a_expr] when_clause {when_clause} [ELSE a_expr] END`
    fn case_expr(&mut self) -> Result<Expr<'m, D>> {
        let location = self.advance();
        let arg = if self.token == T::When { None } else { Some(self.a_expr()?) };
        let mut args = OwnedList::new();
        while args.is_empty() || self.token == T::When {
            args.lappend(self.mcx, self.when_clause()?);
        }
        let defresult = self.opt_after(T::Else, Self::a_expr)?;
        self.expect(T::End)?;
        Ok(self.expr(CaseExpr { arg, args: args.share(), defresult, location }))
    }

    /// `when_clause: WHEN a_expr THEN a_expr`
    fn when_clause(&mut self) -> Result<&'m CaseWhen<'m, D>> {
        let location = self.expect(T::When)?;
        let expr = self.a_expr()?;
        self.expect(T::Then)?;
        let result = self.a_expr()?;
        Ok(self.mcx.node(CaseWhen { expr, result, location }))
    }
}
