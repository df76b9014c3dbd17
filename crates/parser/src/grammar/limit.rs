//! The clauses that close a query: `ORDER BY`, `LIMIT`, `OFFSET`, `FETCH` and `FOR UPDATE`.

use super::*;

/// `LIMIT` or `FETCH`, and `OFFSET`, each with the location of its keyword.
struct Limits<'m, D: Design> {
    count: Option<(Expr<'m, D>, Location)>,
    offset: Option<(Expr<'m, D>, Location)>,
    with_ties: Option<Location>,
}

impl<'m, D: Design> Parser<'m, '_, D> {
    /// `[sort_clause]`, and limits and locks in either order. `select` may have its own, from inside parentheses.
    pub(super) fn closing_clauses(&mut self, select: &mut SelectStmt<'m, D>) -> Result<()> {
        let order = self.opt_sort_clause()?;
        let locks_first = self.token == T::For;
        let mut locks = self.opt_locking_clause()?;
        let limits = self.opt_limits()?;
        if !locks_first {
            locks = self.opt_locking_clause()?;
        }
        if let Some(first) = order.first() {
            if !select.sort_clause.is_empty() {
                bail!(SYNTAX_ERROR, at first.node.location(), "multiple ORDER BY clauses not allowed");
            }
            select.sort_clause = order;
        }
        if !locks.is_empty() {
            let mut all = select.locking_clause.copy(self.mcx);
            all.concat(self.mcx, locks);
            select.locking_clause = all.share();
        }
        limits.apply(select)
    }

    #[inline(always)]
    pub(super) fn opt_sort_clause(&mut self) -> Result<SortList<'m, D>> {
        if self.token == T::Order { self.sort_clause() } else { Ok(List::NIL) }
    }

    /// `sort_clause: ORDER BY sortby {',' sortby}`
    pub(super) fn sort_clause(&mut self) -> Result<SortList<'m, D>> {
        self.expect(T::Order)?;
        self.expect(T::By)?;
        self.commas(Self::sort_by)
    }

    /// `sortby: a_expr [ASC | DESC | USING qual_all_Op] [NULLS (FIRST | LAST)]`
    fn sort_by(&mut self) -> Result<&'m SortBy<'m, D>> {
        let node = self.a_expr()?;
        let (sortby_dir, location, use_op) = match self.eat(T::Using) {
            true => (SortByDir::Using, self.location(), self.qualified_operator()?),
            false => (self.opt_direction(), Location::NONE, List::NIL),
        };
        let sortby_nulls = self.opt_nulls_order();
        Ok(self.mcx.node(SortBy { node, sortby_dir, sortby_nulls, use_op, location }))
    }

    pub(super) fn opt_direction(&mut self) -> SortByDir {
        self.opt_choice(&[(T::Asc, SortByDir::Asc), (T::Desc, SortByDir::Desc)]).unwrap_or(SortByDir::Default)
    }

    pub(super) fn opt_nulls_order(&mut self) -> SortByNulls {
        if !self.eat(T::NullsBeforeOrder) {
            return SortByNulls::Default;
        }
        if self.take(self.token) == T::First { SortByNulls::First } else { SortByNulls::Last }
    }

    /// `limit_clause` and `offset_clause`, in either order.
    fn opt_limits(&mut self) -> Result<Limits<'m, D>> {
        let mut limits = Limits { count: None, offset: None, with_ties: None };
        loop {
            let location = self.location();
            match self.token {
                T::Limit if limits.count.is_none() => limits.count = Some((self.limit_clause()?, location)),
                T::Offset if limits.offset.is_none() => limits.offset = Some((self.offset_clause()?, location)),
                T::Fetch if limits.count.is_none() => {
                    limits.count = Some((self.fetch_count()?, location));
                    if !self.eat(T::Only) {
                        limits.with_ties = Some(self.expect(T::With)?);
                        self.expect(T::Ties)?;
                    }
                }
                _ => return Ok(limits),
            }
        }
    }

    /// `LIMIT (a_expr | ALL)`
    fn limit_clause(&mut self) -> Result<Expr<'m, D>> {
        let location = self.advance();
        let count =
            if self.token == T::All { self.take(self.constant(Value::Null, self.location())) } else { self.a_expr()? };
        if self.opt_after(T::Comma, Self::a_expr)?.is_some() {
            return Err(error!(SYNTAX_ERROR, at location, "LIMIT #,# syntax is not supported")
                .with_hint("Use separate LIMIT and OFFSET clauses."));
        }
        Ok(count)
    }

    /// `OFFSET a_expr | OFFSET select_fetch_first_value (ROW | ROWS)`
    fn offset_clause(&mut self) -> Result<Expr<'m, D>> {
        self.advance();
        let is_signed_number =
            matches!(self.token, T::Plus | T::Minus) && matches!(self.lexer.peek(), T::Iconst | T::Fconst);
        let (offset, is_simple) = self.a_expr_or_c_expr_before(&[T::Row, T::Rows])?;
        let number = offset.get::<PrefixExpr<D>>().map_or(offset, |plus| plus.rexpr);
        if (is_simple || is_signed_number && number.is::<AConst>()) && !self.eat(T::Row) {
            self.eat(T::Rows);
        }
        Ok(offset)
    }

    /// `FETCH (FIRST | NEXT) [c_expr | ('+' | '-') number] (ROW | ROWS)`
    fn fetch_count(&mut self) -> Result<Expr<'m, D>> {
        self.advance();
        self.choice(&[(T::First, ()), (T::Next, ())])?;
        let count = match self.token {
            T::Row | T::Rows if matches!(self.lexer.peek(), T::Only | T::With) => {
                self.constant(Value::Integer(1), Location::NONE)
            }
            T::Plus => {
                let (location, number_location) = (self.advance(), self.location());
                let rexpr = self.number().map(|number| self.constant(number, number_location))?;
                self.expr(PrefixExpr { name: self.list([name!("+")]), rexpr, location })
            }
            T::Minus => {
                let location = self.location();
                self.signed_number().map(|number| self.constant(number, location))?
            }
            _ => self.c_expr()?,
        };
        self.choice(&[(T::Row, count), (T::Rows, count)])
    }

    /// `NumericOnly: ['+' | '-'] (Iconst | FCONST)`
    pub(super) fn signed_number(&mut self) -> Result<Value<'m>> {
        let is_negative = !self.eat(T::Plus) && self.eat(T::Minus);
        let number = self.number()?;
        Ok(is_negative.then(|| self.negated(number)).flatten().unwrap_or(number))
    }

    fn number(&mut self) -> Result<Value<'m>> {
        if self.token == T::Fconst {
            Ok(self.take(Value::Float(self.mcx.str(self.lexer.text()))))
        } else {
            self.integer().map(Value::Integer)
        }
    }

    /// `{for_locking_item} | FOR READ ONLY`
    #[inline]
    fn opt_locking_clause(&mut self) -> Result<OwnedList<'m, &'m LockingClause<'m, D>, D>> {
        let mut locks = OwnedList::new();
        while self.eat(T::For) {
            if locks.is_empty() && self.eat(T::Read) {
                self.expect(T::Only)?;
                break;
            }
            locks.lappend(self.mcx, self.locking_item_rest()?);
        }
        Ok(locks)
    }

    /// `(UPDATE | NO KEY UPDATE | SHARE | KEY SHARE) [OF qualified_name_list] [NOWAIT | SKIP LOCKED]`
    fn locking_item_rest(&mut self) -> Result<&'m LockingClause<'m, D>> {
        let (strength, phrase): (_, &[T]) = match self.token {
            T::No => (LockClauseStrength::ForNoKeyUpdate, &[T::No, T::Key, T::Update]),
            T::Key => (LockClauseStrength::ForKeyShare, &[T::Key, T::Share]),
            T::Share => (LockClauseStrength::ForShare, &[T::Share]),
            _ => (LockClauseStrength::ForUpdate, &[T::Update]),
        };
        self.expect_all(phrase)?;
        let locked_rels =
            if self.eat(T::Of) { self.commas(|parser| Ok(&*parser.qualified_name()?))? } else { List::NIL };
        let wait_policy = match self.token {
            T::Nowait => self.take(LockWaitPolicy::Error),
            T::Skip => self.expect_all(&[T::Skip, T::Locked]).map(|()| LockWaitPolicy::Skip)?,
            _ => LockWaitPolicy::Block,
        };
        Ok(self.mcx.node(LockingClause { locked_rels, strength, wait_policy }))
    }
}

impl<'m, D: Design> Limits<'m, D> {
    #[doc(alias = "insertSelectOptions")]
    fn apply(self, select: &mut SelectStmt<'m, D>) -> Result<()> {
        for (clause, field, name) in
            [(self.offset, &mut select.limit_offset, "OFFSET"), (self.count, &mut select.limit_count, "LIMIT")]
        {
            let Some((value, location)) = clause else { continue };
            if field.replace(value).is_some() {
                bail!(SYNTAX_ERROR, at location, "multiple {name} clauses not allowed");
            }
            select.limit_option = LimitOption::Count;
        }
        let Some(location) = self.with_ties else { return Ok(()) };
        if select.sort_clause.is_empty() {
            bail!(SYNTAX_ERROR, at location, "WITH TIES cannot be specified without ORDER BY clause");
        }
        if select.locking_clause.iter().any(|lock| lock.wait_policy == LockWaitPolicy::Skip) {
            bail!(SYNTAX_ERROR, at location, "SKIP LOCKED and WITH TIES options cannot be used together");
        }
        select.limit_option = LimitOption::WithTies;
        Ok(())
    }
}
