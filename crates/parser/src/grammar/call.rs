//! Calls of functions by name.

use super::*;

/// What [`name_or_call`](Parser::name_or_call) found.
pub(super) enum NameOrCall<'m, D: Design> {
    Name(Str<'m>),
    Qualified(Names<'m, D>),
    Call(Expr<'m, D>),
}

impl<'m, D: Design> Parser<'m, '_, D> {
    /// After `func_name`: a call with its clauses, `Sconst`, or `'(' func_arg_list ')' Sconst`.
    #[inline(never)]
    pub(super) fn call_or_literal_rest(&mut self, name: Names<'m, D>, location: Location) -> Result<Expr<'m, D>> {
        if self.token.is_string() {
            return self.literal_of(self.named_type(name, List::NIL, location));
        }
        let (mut call, mut order_location) =
            (FuncCall::new(name, List::NIL, CoercionForm::ExplicitCall, location), Location::NONE);
        let is_plain = self.arguments(&mut call, &mut order_location)?;
        if is_plain && self.token.is_string() {
            return self.modified_literal(&call, order_location);
        }
        if matches!(self.token, T::Within | T::Filter | T::Over) {
            self.aggregate_clauses(&mut call)?;
        }
        Ok(self.expr(call))
    }

    /// `'(' ['*' | [ALL | DISTINCT] func_arg_list [sort_clause]] ')'`, where the last argument may be `VARIADIC`.
    /// Says whether they could be a type's modifiers.
    #[inline(always)]
    fn arguments(&mut self, call: &mut FuncCall<'m, D>, order_location: &mut Location) -> Result<bool> {
        self.expect(T::Open)?;
        call.agg_star = self.eat(T::Star);
        if call.agg_star || self.token == T::Shut {
            return self.expect(T::Shut).map(|_| false);
        }
        call.agg_distinct = self.eat(T::Distinct);
        let is_quantified = call.agg_distinct || self.eat(T::All);
        let mut args = OwnedList::new();
        loop {
            call.func_variadic = !is_quantified && self.eat(T::Variadic);
            args.lappend(self.mcx, self.func_arg()?);
            if call.func_variadic || !self.eat(T::Comma) {
                break;
            }
        }
        call.args = args.share();
        *order_location = self.location();
        call.agg_order = self.opt_sort_clause()?;
        self.expect(T::Shut)?;
        Ok(!is_quantified && !call.func_variadic)
    }

    /// `func_arg_expr: [type_function_name ('=>' | ':=')] a_expr`
    #[inline]
    pub(super) fn func_arg(&mut self) -> Result<Expr<'m, D>> {
        if !self.at_named_arg() {
            return self.a_expr();
        }
        let location = self.location();
        let name = self.label()?;
        self.advance();
        let arg = self.a_expr()?;
        Ok(self.expr(NamedArgExpr { arg, name, location }))
    }

    #[inline]
    pub(super) fn at_named_arg(&self) -> bool {
        self.token.is(Class::TYPE_OR_FUNCTION) && self.lexer.arrow_follows()
    }

    /// The `Sconst` after what looked like a call, but is a type with modifiers.
    #[cold]
    fn modified_literal(&mut self, call: &FuncCall<'m, D>, order_location: Location) -> Result<Expr<'m, D>> {
        if let Some(named) = call.args.iter().find_map(Expr::get::<NamedArgExpr<D>>) {
            bail!(SYNTAX_ERROR, at named.location, "type modifier cannot have parameter name");
        }
        if !call.agg_order.is_empty() {
            bail!(SYNTAX_ERROR, at order_location, "type modifier cannot have ORDER BY");
        }
        self.literal_of(self.named_type(call.funcname, call.args, call.location))
    }

    /// `[WITHIN GROUP '(' sort_clause ')'] [filter_clause] [over_clause]`
    fn aggregate_clauses(&mut self, call: &mut FuncCall<'m, D>) -> Result<()> {
        let location = self.location();
        let within_group = self.opt_after(T::Within, |parser| {
            parser.expect(T::Group)?;
            parser.in_parens(Self::sort_clause)
        })?;
        call.agg_filter = self.opt_filter_clause()?;
        call.over = self.opt_over_clause()?;
        let Some(order) = within_group else { return Ok(()) };
        let conflicts = [
            (!call.agg_order.is_empty(), "multiple ORDER BY clauses"),
            (call.agg_distinct, "DISTINCT"),
            (call.func_variadic, "VARIADIC"),
        ];
        if let Some((_, what)) = conflicts.iter().find(|(present, _)| *present) {
            bail!(SYNTAX_ERROR, at location, "cannot use {what} with WITHIN GROUP");
        }
        (call.agg_order, call.agg_within_group) = (order, true);
        Ok(())
    }

    /// `[FILTER '(' WHERE a_expr ')']`
    pub(super) fn opt_filter_clause(&mut self) -> Result<Option<Expr<'m, D>>> {
        self.opt_after(T::Filter, |parser| {
            parser.in_parens(|parser| parser.expect(T::Where).and_then(|_| parser.a_expr()))
        })
    }

    /// `qualified_name | func_expr_windowless`, as in `FROM` and in an index's keys.
    #[inline(always)]
    pub(super) fn name_or_call(&mut self) -> Result<NameOrCall<'m, D>> {
        if !self.token.is_unreserved() {
            return self.keyword_name_or_call();
        }
        let location = self.location();
        let name = self.name(Class::COL_ID)?;
        match self.token {
            T::Open | T::Dot | T::OpenBracket => self.dotted_name_or_call_rest(name, location),
            _ => Ok(NameOrCall::Name(name)),
        }
    }

    fn keyword_name_or_call(&mut self) -> Result<NameOrCall<'m, D>> {
        let keyword = self.token;
        if !(keyword.is(Class::COL_ID) || keyword.is(Class::TYPE_OR_FUNCTION) || special::is_reserved_function(keyword))
        {
            return self.unexpected();
        }
        let location = self.advance();
        if let Some(call) = self.opt_special_call_rest(keyword, location, false)? {
            return Ok(NameOrCall::Call(call));
        }
        let name = self.mcx.str(keyword.spelling());
        match self.token {
            _ if !keyword.is(Class::COL_ID) => self.windowless_call_rest(self.list([name]), location),
            T::Dot | T::OpenBracket => self.dotted_name_or_call_rest(name, location),
            _ => Ok(NameOrCall::Name(name)),
        }
    }

    fn dotted_name_or_call_rest(&mut self, first: Str<'m>, location: Location) -> Result<NameOrCall<'m, D>> {
        let names = self.qualified_rest(first)?;
        if self.token == T::Open {
            self.windowless_call_rest(names, location)
        } else {
            Ok(NameOrCall::Qualified(names))
        }
    }

    fn windowless_call_rest(&mut self, name: Names<'m, D>, location: Location) -> Result<NameOrCall<'m, D>> {
        let (mut call, mut order_location) =
            (FuncCall::new(name, List::NIL, CoercionForm::ExplicitCall, location), Location::NONE);
        self.arguments(&mut call, &mut order_location)?;
        Ok(NameOrCall::Call(self.expr(call)))
    }

    /// `func_expr_windowless`
    pub(super) fn windowless_call(&mut self) -> Result<Expr<'m, D>> {
        match self.name_or_call()? {
            NameOrCall::Call(call) => Ok(call),
            _ => self.unexpected(),
        }
    }

    /// A call of `pg_catalog.name` that was written in the standard's own syntax.
    pub(super) fn sql_call(&self, name: Str<'m>, args: Exprs<'m, D>, location: Location) -> Expr<'m, D> {
        self.expr(FuncCall::new(self.system_name(name), args, CoercionForm::SqlSyntax, location))
    }
}
