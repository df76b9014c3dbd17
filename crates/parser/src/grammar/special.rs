//! The functions that the standard gives a syntax of their own.

use super::expr::Place;
use super::*;

/// Whether a reserved keyword starts one of them.
pub(super) fn is_reserved_function(keyword: T) -> bool {
    matches!(keyword, T::Cast | T::SystemUser) || value_function(keyword).is_some()
}

/// The function that `keyword` is without parentheses, and with a precision.
fn value_function(keyword: T) -> Option<(SqlValueFunctionOp, Option<SqlValueFunctionOp>)> {
    use SqlValueFunctionOp as Op;
    Some(match keyword {
        T::CurrentDate => (Op::CurrentDate, None),
        T::CurrentTime => (Op::CurrentTime, Some(Op::CurrentTimeN)),
        T::CurrentTimestamp => (Op::CurrentTimestamp, Some(Op::CurrentTimestampN)),
        T::Localtime => (Op::Localtime, Some(Op::LocaltimeN)),
        T::Localtimestamp => (Op::Localtimestamp, Some(Op::LocaltimestampN)),
        T::CurrentRole => (Op::CurrentRole, None),
        T::CurrentUser => (Op::CurrentUser, None),
        T::User => (Op::User, None),
        T::SessionUser => (Op::SessionUser, None),
        T::CurrentCatalog => (Op::CurrentCatalog, None),
        T::CurrentSchema => (Op::CurrentSchema, None),
        _ => return None,
    })
}

/// Parses what stands between the parentheses of a special function, whose keyword is at the location.
pub(super) type Inside<'m, 't, D> = fn(&mut Parser<'m, 't, D>, Location) -> Result<Expr<'m, D>>;

impl<'m, 't, D: Design> Parser<'m, 't, D> {
    /// `func_expr_common_subexpr` or a JSON aggregate, after `keyword`; nothing if that is only a name here.
    pub(super) fn opt_special_call_rest(
        &mut self,
        keyword: T,
        location: Location,
        windowed: bool,
    ) -> Result<Option<Expr<'m, D>>> {
        let inside: Inside<'m, 't, D> = match keyword {
            T::Cast => Self::cast,
            T::SystemUser => return Ok(Some(self.sql_call(name!("system_user"), List::NIL, location))),
            T::Collation if self.eat(T::For) => Self::collation_for,
            T::CurrentSchema if self.token == T::Open => return Ok(None),
            _ if let Some((op, precise)) = value_function(keyword) => {
                return self.value_function_rest(op, precise, location).map(Some);
            }
            _ if self.token != T::Open => return Ok(None),
            T::Coalesce => {
                |parser, location| parser.expr_list().map(|args| parser.expr(CoalesceExpr { args, location }))
            }
            T::Extract => Self::extract,
            T::Greatest => |parser, location| parser.min_max(MinMaxOp::Greatest, location),
            T::Least => |parser, location| parser.min_max(MinMaxOp::Least, location),
            T::MergeAction => |parser, location| Ok(parser.expr(MergeSupportFunc { location })),
            T::Normalize => Self::normalize,
            T::Nullif => Self::nullif,
            T::Overlay => Self::overlay,
            T::Position => Self::position,
            T::Substring => Self::substring,
            T::Treat => Self::treat,
            T::Trim => Self::trim,
            T::JsonObjectagg => return self.json_objectagg_rest(location, windowed).map(Some),
            T::JsonArrayagg => return self.json_arrayagg_rest(location, windowed).map(Some),
            _ => match Self::xml_function(keyword).or_else(|| Self::json_function(keyword)) {
                Some(inside) => inside,
                None => return Ok(None),
            },
        };
        self.in_parens(|parser| inside(parser, location)).map(Some)
    }

    /// `['(' Iconst ')']`
    fn value_function_rest(
        &mut self,
        op: SqlValueFunctionOp,
        precise: Option<SqlValueFunctionOp>,
        location: Location,
    ) -> Result<Expr<'m, D>> {
        let (op, typmod) = match precise {
            Some(op) if self.token == T::Open => (op, self.in_parens(Self::integer)?),
            _ => (op, -1),
        };
        Ok(self.expr(SqlValueFunction { op, typmod, location }))
    }

    /// `a_expr AS Typename`
    fn expr_as_type(&mut self) -> Result<(Expr<'m, D>, &'m TypeName<'m, D>)> {
        let arg = self.a_expr()?;
        self.expect(T::As)?;
        Ok((arg, self.type_name()?))
    }

    fn cast(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let (arg, type_name) = self.expr_as_type()?;
        Ok(self.expr(TypeCast { arg, type_name, location }))
    }

    /// A call of the function that has the type's name.
    fn treat(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let (arg, type_name) = self.expr_as_type()?;
        let name = List::collect(self.mcx, [name!("pg_catalog")].into_iter().chain(type_name.names.last()));
        Ok(self.expr(FuncCall::new(name, self.list([arg]), CoercionForm::ExplicitCall, location)))
    }

    fn collation_for(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let arg = self.a_expr()?;
        Ok(self.sql_call(name!("pg_collation_for"), self.list([arg]), location))
    }

    fn min_max(&mut self, op: MinMaxOp, location: Location) -> Result<Expr<'m, D>> {
        self.expr_list().map(|args| self.expr(MinMaxExpr { op, args, location }))
    }

    /// `a_expr ',' a_expr`
    fn nullif(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let lexpr = self.a_expr()?;
        self.expect(T::Comma)?;
        let rexpr = self.a_expr()?;
        Ok(self.expr(AExpr { kind: AExprKind::Nullif, name: self.list([name!("=")]), lexpr, rexpr, location }))
    }

    /// `(IDENT | YEAR | MONTH | DAY | HOUR | MINUTE | SECOND | Sconst) FROM a_expr`
    fn extract(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let field_location = self.location();
        let field = match self.token {
            T::Year | T::Month | T::Day | T::Hour | T::Minute | T::Second => self.label()?,
            token if token.is(Class::IDENT) => self.label()?,
            _ => self.string()?,
        };
        self.expect(T::From)?;
        let args = [self.constant(Value::String(field), field_location), self.a_expr()?];
        Ok(self.sql_call(name!("extract"), self.list(args), location))
    }

    /// `a_expr [',' unicode_normal_form]`
    fn normalize(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let text = self.a_expr()?;
        let args = match self.opt_after(T::Comma, Self::normal_form)? {
            Some(form) => self.list([text, form]),
            None => self.list([text]),
        };
        Ok(self.sql_call(name!("normalize"), args, location))
    }

    /// `unicode_normal_form`
    pub(super) fn normal_form(&mut self) -> Result<Expr<'m, D>> {
        let location = self.location();
        let forms =
            [(T::Nfc, name!("NFC")), (T::Nfd, name!("NFD")), (T::Nfkc, name!("NFKC")), (T::Nfkd, name!("NFKD"))];
        self.choice(&forms).map(|form| self.constant(Value::String(form), location))
    }

    /// `a_expr PLACING a_expr FROM a_expr [FOR a_expr] | [func_arg_list]`
    fn overlay(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let first = self.opt_unnamed_arg(Place::Anywhere)?;
        let Some(text) = first.filter(|_| self.eat(T::Placing)) else {
            return self.ordinary_call_rest(name!("overlay"), first, location);
        };
        let replacement = self.a_expr()?;
        self.expect(T::From)?;
        let start = self.a_expr()?;
        let args = match self.opt_after(T::For, Self::a_expr)? {
            Some(count) => self.list([text, replacement, start, count]),
            None => self.list([text, replacement, start]),
        };
        Ok(self.sql_call(name!("overlay"), args, location))
    }

    /// `b_expr IN b_expr`
    fn position(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let sought = self.b_expr()?;
        self.expect(T::In)?;
        let text = self.b_expr()?;
        Ok(self.sql_call(name!("position"), self.list([text, sought]), location))
    }

    /// `a_expr` with `FROM a_expr`, `FOR a_expr` or both; `a_expr SIMILAR a_expr ESCAPE a_expr`; or `[func_arg_list]`.
    fn substring(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let first = self.opt_unnamed_arg(Place::Substring)?;
        let Some(text) = first.filter(|_| matches!(self.token, T::From | T::For | T::Similar)) else {
            return self.ordinary_call_rest(name!("substring"), first, location);
        };
        let keyword = self.take(self.token);
        let second = self.a_expr()?;
        let args = match keyword {
            T::From => match self.opt_after(T::For, Self::a_expr)? {
                Some(count) => self.list([text, second, count]),
                None => self.list([text, second]),
            },
            T::For => match self.opt_after(T::From, Self::a_expr)? {
                Some(start) => self.list([text, start, second]),
                None => {
                    // The cast keeps a count of unknown type from being taken for a pattern.
                    let type_name = self.mcx.node(self.system_type(name!("int4"), List::NIL, Location::NONE));
                    let count = self.expr(TypeCast { arg: second, type_name, location: Location::NONE });
                    self.list([text, self.constant(Value::Integer(1), Location::NONE), count])
                }
            },
            _ => {
                self.expect(T::Escape)?;
                List::of(self.mcx, [text, second, self.a_expr()?])
            }
        };
        Ok(self.sql_call(name!("substring"), args, location))
    }

    /// The first argument, unless there is none or it has a name.
    fn opt_unnamed_arg(&mut self, place: Place) -> Result<Option<Expr<'m, D>>> {
        if self.token == T::Shut || self.at_named_arg() { Ok(None) } else { self.a_expr_in(place).map(Some) }
    }

    /// The rest of `[func_arg_list]`, where a special function is called like any other.
    fn ordinary_call_rest(
        &mut self,
        name: Str<'m>,
        first: Option<Expr<'m, D>>,
        location: Location,
    ) -> Result<Expr<'m, D>> {
        let args = match first {
            Some(first) => self.commas_rest(first, Self::func_arg)?.share(),
            None if self.token == T::Shut => List::NIL,
            None => self.commas(Self::func_arg)?,
        };
        Ok(self.expr(FuncCall::new(self.list([name]), args, CoercionForm::ExplicitCall, location)))
    }

    /// `[BOTH | LEADING | TRAILING] [[a_expr] FROM] expr_list`
    fn trim(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let sides = [(T::Both, name!("btrim")), (T::Leading, name!("ltrim")), (T::Trailing, name!("rtrim"))];
        let name = self.opt_choice(&sides).unwrap_or(name!("btrim"));
        let starts_with_from = self.eat(T::From);
        let (mut first, mut characters) = (self.a_expr()?, None);
        if !starts_with_from && self.eat(T::From) {
            (characters, first) = (Some(first), self.a_expr()?);
        }
        let mut args = self.commas_rest(first, Self::a_expr)?;
        args.append_all(self.mcx, characters);
        Ok(self.sql_call(name, args.share(), location))
    }
}
