//! Operators, by precedence climbing. `AND` and `OR` are a tier of their own, which keeps their chains flat.

use super::*;

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Power {
    /// No operator, or `AND` or `OR`.
    None,
    Not,
    Is,
    Comparison,
    /// `BETWEEN`, `IN`, `LIKE`, `ILIKE` and `SIMILAR`.
    Predicate,
    Other,
    Sum,
    Product,
    Exponent,
    At,
    Collate,
    Sign,
    Cast,
}

static POWERS: [Power; T::COUNT] = {
    let mut powers = [Power::None; T::COUNT];
    let mut levels: &[(Power, &[T])] = &[
        (Power::Is, &[T::Is, T::Isnull, T::Notnull]),
        (Power::Comparison, &[T::Less, T::Greater, T::Equals, T::LessEquals, T::GreaterEquals, T::NotEquals]),
        (Power::Predicate, &[T::Between, T::In, T::Like, T::Ilike, T::Similar, T::NotBeforePredicate]),
        (Power::Other, &[T::Op, T::Operator]),
        (Power::Sum, &[T::Plus, T::Minus]),
        (Power::Product, &[T::Star, T::Slash, T::Percent]),
        (Power::Exponent, &[T::Caret]),
        (Power::At, &[T::At]),
        (Power::Collate, &[T::Collate]),
        (Power::Cast, &[T::DoubleColon]),
    ];
    while let [(power, tokens), rest @ ..] = levels {
        let mut at = 0;
        while at < tokens.len() {
            powers[tokens[at] as usize] = *power;
            at += 1;
        }
        levels = rest;
    }
    powers
};

#[inline(always)]
pub(super) fn power(token: T) -> Power {
    POWERS[token as usize]
}

/// Where an expression stands, if that can end it early.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Anywhere,
    /// `b_expr`, which has no keyword operators but two forms of `IS`.
    Restricted,
    /// The top of a select list's item, where a last keyword is its label.
    Target,
    /// The top of `SUBSTRING`'s first argument, which `SIMILAR` may follow.
    Substring,
}

impl Place {
    /// The place of an operand of an operator in this place.
    #[inline(always)]
    pub(super) fn inner(self) -> Place {
        if self == Place::Restricted { self } else { Place::Anywhere }
    }
}

/// An expression that may still grow after its closing parenthesis.
pub(super) enum Unfinished<'m, D: Design> {
    Expr(Expr<'m, D>),
    /// `(a AND b) AND c` is one list.
    Chain(BoolExprType, OwnedList<'m, Expr<'m, D>, D>, Location),
    /// `((SELECT 1) UNION SELECT 2)` is one query.
    Select(&'m mut SelectStmt<'m, D>, Location),
}

impl<'m, D: Design> Parser<'m, '_, D> {
    /// `a_expr`
    #[inline]
    pub(crate) fn a_expr(&mut self) -> Result<Expr<'m, D>> {
        self.a_expr_in(Place::Anywhere)
    }

    pub(super) fn a_expr_in(&mut self, place: Place) -> Result<Expr<'m, D>> {
        self.nested(
            #[inline(always)]
            |parser| {
                // Most expressions need no `Unfinished`, which is too large for registers.
                if parser.token == T::Open {
                    return parser.disjunction(place).map(|whole| parser.finish(whole));
                }
                let first = parser.operators(Power::Not, place)?;
                if matches!(parser.token, T::And | T::Or) { parser.finish_disjunction(first, place) } else { Ok(first) }
            },
        )
    }

    /// `b_expr`
    pub(super) fn b_expr(&mut self) -> Result<Expr<'m, D>> {
        self.operand(Power::Not, Place::Restricted)
    }

    /// `expr_list: a_expr {',' a_expr}`
    pub(super) fn expr_list(&mut self) -> Result<Exprs<'m, D>> {
        self.commas(
            #[inline(always)]
            |parser| parser.list_item_in(Place::Anywhere),
        )
    }

    /// An `a_expr` that a comma may follow. Most are one token, and need none of an expression's machinery.
    #[inline(always)]
    pub(super) fn list_item_in(&mut self, place: Place) -> Result<Expr<'m, D>> {
        match self.token {
            _ if !self.lexer.comma_follows() => self.a_expr_in(place),
            T::Ident | T::QuotedIdent => self.named(),
            T::Iconst => self.integer_constant(),
            _ => self.a_expr_in(place),
        }
    }

    /// An `a_expr`, where only a `c_expr` may have one of `followers` after it. Says whether one is there.
    pub(super) fn a_expr_or_c_expr_before(&mut self, followers: &[T]) -> Result<(Expr<'m, D>, bool)> {
        if self.at_prefix_operator() {
            return Ok((self.a_expr()?, false));
        }
        self.nested(|parser| {
            let start = parser.location();
            let first = parser.primary(Place::Anywhere)?;
            if followers.contains(&parser.token) {
                return Ok((first, true));
            }
            let first = parser.climb(first, start, Power::Not, Place::Anywhere)?;
            Ok((parser.finish_disjunction(first, Place::Anywhere)?, false))
        })
    }

    /// What follows a `(` that may open a query or an expression. After a query only `)` can come.
    pub(super) fn expr_or_select(&mut self) -> Result<Unfinished<'m, D>> {
        if self.at_select() {
            return Ok(Unfinished::Select(self.select_stmt()?, Location::NONE));
        }
        self.nested(|parser| match parser.disjunction(Place::Anywhere)? {
            Unfinished::Select(first, _) if parser.token != T::Shut => {
                Ok(Unfinished::Select(parser.select_rest(first, None)?, Location::NONE))
            }
            other => Ok(other),
        })
    }

    #[inline(always)]
    pub(super) fn finish(&self, unfinished: Unfinished<'m, D>) -> Expr<'m, D> {
        match unfinished {
            Unfinished::Expr(expr) => expr,
            Unfinished::Chain(boolop, args, location) => self.expr(BoolExpr { boolop, args: args.share(), location }),
            Unfinished::Select(select, location) => self.sub_link(SubLinkType::Expr, select, location),
        }
    }

    #[inline(never)]
    fn finish_disjunction(&mut self, first: Expr<'m, D>, place: Place) -> Result<Expr<'m, D>> {
        self.disjunction_rest(Unfinished::Expr(first), place).map(|whole| self.finish(whole))
    }

    #[inline(never)]
    fn disjunction(&mut self, place: Place) -> Result<Unfinished<'m, D>> {
        let first = self.first_conjunct(place)?;
        if matches!(self.token, T::And | T::Or) { self.disjunction_rest(first, place) } else { Ok(first) }
    }

    #[inline(always)]
    fn disjunction_rest(&mut self, first: Unfinished<'m, D>, place: Place) -> Result<Unfinished<'m, D>> {
        let first = self.conjunction_rest(first, place)?;
        self.chain(first, T::Or, BoolExprType::Or, place, |parser| {
            parser.nested(|parser| {
                let first = parser.first_conjunct(Place::Anywhere)?;
                let whole = parser.conjunction_rest(first, Place::Anywhere)?;
                Ok(parser.finish(whole))
            })
        })
    }

    #[inline(always)]
    fn conjunction_rest(&mut self, first: Unfinished<'m, D>, place: Place) -> Result<Unfinished<'m, D>> {
        self.chain(first, T::And, BoolExprType::And, place, |parser| parser.operand(Power::Not, Place::Anywhere))
    }

    /// `{keyword term}`, after `first`.
    #[inline(always)]
    fn chain(
        &mut self,
        first: Unfinished<'m, D>,
        keyword: T,
        boolop: BoolExprType,
        place: Place,
        term: impl Fn(&mut Self) -> Result<Expr<'m, D>>,
    ) -> Result<Unfinished<'m, D>> {
        let goes_on = |parser: &Self| parser.token == keyword && !(place == Place::Target && parser.at_last_label());
        if !goes_on(self) {
            return Ok(first);
        }
        let (mut args, location) = match first {
            Unfinished::Chain(op, args, location) if op == boolop => (args, location),
            other => {
                let first = self.finish(other);
                match first.get::<BoolExpr<D>>() {
                    Some(same) if same.boolop == boolop => (same.args.copy(self.mcx), same.location),
                    _ => (OwnedList::of(self.mcx, [first]), self.sink().map(|()| self.location())?),
                }
            }
        };
        loop {
            self.advance();
            args.lappend(self.mcx, term(self)?);
            if !goes_on(self) {
                return Ok(Unfinished::Chain(boolop, args, location));
            }
        }
    }

    #[inline(always)]
    fn first_conjunct(&mut self, place: Place) -> Result<Unfinished<'m, D>> {
        if self.token == T::Open {
            return self.first_conjunct_in_parens(place);
        }
        self.operators(Power::Not, place).map(Unfinished::Expr)
    }

    #[inline(never)]
    fn first_conjunct_in_parens(&mut self, place: Place) -> Result<Unfinished<'m, D>> {
        let start = self.location();
        let inside = match self.parenthesized(place)? {
            chain @ Unfinished::Chain(..) if matches!(self.token, T::And | T::Or | T::Shut) => return Ok(chain),
            select @ Unfinished::Select(..) if self.token == T::Shut || self.at_select_rest() => return Ok(select),
            other => self.parenthesized_rest(other)?,
        };
        self.climb(inside, start, Power::Not, place).map(Unfinished::Expr)
    }

    /// An operand of an operator whose power is `above`.
    pub(super) fn operand(&mut self, above: Power, place: Place) -> Result<Expr<'m, D>> {
        self.nested(
            #[inline(always)]
            |parser| parser.operators(above, place),
        )
    }

    #[inline(always)]
    fn operators(&mut self, above: Power, place: Place) -> Result<Expr<'m, D>> {
        let start = self.location();
        let first = self.primary(place)?;
        if power(self.token) < above { Ok(first) } else { self.climb(first, start, above, place) }
    }

    /// Applies to `left`, which began at `start`, the operators that bind more tightly than `above`.
    fn climb(&mut self, mut left: Expr<'m, D>, start: Location, above: Power, place: Place) -> Result<Expr<'m, D>> {
        loop {
            let power = power(self.token);
            if power <= above {
                let is_nonassociative = power == above && power <= Power::Predicate;
                return if is_nonassociative { self.unexpected() } else { Ok(left) };
            }
            if place != Place::Anywhere && self.ends_in(place, power) {
                return Ok(left);
            }
            self.sink()?;
            left = match power {
                Power::Is => self.is_predicate(left, start, place)?,
                Power::Predicate => self.keyword_predicate(left)?,
                Power::At => self.at_time_zone(left)?,
                Power::Collate => {
                    let location = self.advance();
                    let collname = self.any_name()?;
                    self.expr(CollateClause { arg: left, collname, location })
                }
                Power::Cast => {
                    let location = self.advance();
                    let type_name = self.type_name()?;
                    self.expr(TypeCast { arg: left, type_name, location })
                }
                _ => self.binary(left, power, place)?,
            };
        }
    }

    /// Whether the operator here is not one in `place`.
    #[inline]
    fn ends_in(&self, place: Place, power: Power) -> bool {
        match place {
            Place::Anywhere => false,
            Place::Restricted => {
                matches!(power, Power::Predicate | Power::At | Power::Collate)
                    || matches!(self.token, T::Isnull | T::Notnull)
            }
            Place::Target => self.token.is(Class::BARE_LABEL) && self.at_last_label(),
            Place::Substring => self.token == T::Similar && self.lexer.peek() != T::To,
        }
    }

    /// Whether a select list's item ends right after this token.
    fn at_last_label(&self) -> bool {
        select::ends_target(self.lexer.peek())
    }

    /// `a_expr operator a_expr`, or `a_expr operator ANY (...)`.
    #[inline(always)]
    fn binary(&mut self, lexpr: Expr<'m, D>, power: Power, place: Place) -> Result<Expr<'m, D>> {
        let location = self.location();
        let name = self.qualified_operator()?;
        if self.at_quantifier() && place != Place::Restricted {
            return self.quantified(lexpr, name, location);
        }
        let rexpr = self.operand(power, place.inner())?;
        Ok(self.expr(AExpr { kind: AExprKind::Op, name, lexpr, rexpr, location }))
    }

    /// `qual_all_Op: all_Op | OPERATOR '(' {ColId '.'} all_Op ')'`
    #[inline(always)]
    pub(super) fn qualified_operator(&mut self) -> Result<Names<'m, D>> {
        if self.eat(T::Operator) {
            return self.operator_in_parens();
        }
        let name = self.operator()?;
        Ok(self.list([name]))
    }

    #[cold]
    fn operator_in_parens(&mut self) -> Result<Names<'m, D>> {
        self.in_parens(|parser| {
            let mut names = OwnedList::new();
            while parser.token.is(Class::COL_ID) {
                names.lappend(parser.mcx, parser.col_id()?);
                parser.expect(T::Dot)?;
            }
            names.lappend(parser.mcx, parser.operator()?);
            Ok(names.share())
        })
    }

    /// `all_Op`
    #[inline(always)]
    fn operator(&mut self) -> Result<Str<'m>> {
        let name = match self.token {
            T::Plus => name!("+"),
            T::Minus => name!("-"),
            T::Star => name!("*"),
            T::Slash => name!("/"),
            T::Percent => name!("%"),
            T::Caret => name!("^"),
            T::Less => name!("<"),
            T::Greater => name!(">"),
            T::Equals => name!("="),
            T::LessEquals => name!("<="),
            T::GreaterEquals => name!(">="),
            T::NotEquals => name!("<>"),
            T::Op => self.mcx.str(self.lexer.text()),
            _ => return self.unexpected(),
        };
        Ok(self.take(name))
    }

    /// Whether an expression that starts here is surely no `c_expr`.
    pub(super) fn at_prefix_operator(&self) -> bool {
        matches!(self.token, T::Plus | T::Minus | T::Op | T::Not | T::NotBeforePredicate | T::Default | T::Unique)
            || self.at_pair(T::Operator, T::Open)
    }

    /// `operator a_expr`
    pub(super) fn prefix(&mut self, power: Power, place: Place) -> Result<Expr<'m, D>> {
        let location = self.location();
        let name = self.qualified_operator()?;
        let rexpr = self.operand(power, place.inner())?;
        Ok(self.expr(PrefixExpr { name, rexpr, location }))
    }

    /// `'-' a_expr`
    pub(super) fn negation(&mut self, place: Place) -> Result<Expr<'m, D>> {
        let location = self.advance();
        let operand = self.operand(Power::Sign, place.inner())?;
        let rexpr = match operand.get::<AConst>().map(|constant| (constant.val, self.negated(constant.val))) {
            Some((_, Some(negated))) => return Ok(self.constant(negated, location)),
            // A server moves any constant to its sign, even one that has no negative.
            Some((value, None)) => self.constant(value, location),
            None => operand,
        };
        Ok(self.expr(PrefixExpr { name: self.list([name!("-")]), rexpr, location }))
    }

    /// Minus `value`, if it is a number.
    #[doc(alias = "doNegate")]
    pub(super) fn negated(&self, value: Value<'m>) -> Option<Value<'m>> {
        match value {
            Value::Integer(number) => Some(Value::Integer(-number)),
            Value::Float(digits) => Some(Value::Float(match digits.strip_prefix('-') {
                Some(positive) => self.mcx.str(positive),
                None => self.mcx.format(format_args!("-{digits}")),
            })),
            _ => None,
        }
    }

    pub(super) fn not(&self, operand: Expr<'m, D>, location: Location) -> Expr<'m, D> {
        self.expr(BoolExpr { boolop: BoolExprType::Not, args: self.list([operand]), location })
    }

    /// `a_expr AT TIME ZONE a_expr | a_expr AT LOCAL`
    fn at_time_zone(&mut self, time: Expr<'m, D>) -> Result<Expr<'m, D>> {
        let location = self.advance();
        if self.eat(T::Local) {
            return Ok(self.sql_call(name!("timezone"), self.list([time]), Location::NONE));
        }
        self.expect_all(&[T::Time, T::Zone])?;
        let zone = self.operand(Power::At, Place::Anywhere)?;
        Ok(self.sql_call(name!("timezone"), self.list([zone, time]), location))
    }
}
