//! `WITH`.

use super::*;

impl<'m, D: Design> Parser<'m, '_, D> {
    #[inline(always)]
    pub(super) fn opt_with_clause(&mut self) -> Result<Option<&'m WithClause<'m, D>>> {
        if matches!(self.token, T::With | T::WithBeforeTime) {
            self.nested(Self::with_clause).map(Some)
        } else {
            Ok(None)
        }
    }

    /// `WITH [RECURSIVE] common_table_expr {',' common_table_expr}`
    #[inline(never)]
    fn with_clause(&mut self) -> Result<&'m WithClause<'m, D>> {
        let location = self.advance();
        let recursive = self.token == T::Recursive && self.lexer.peek().is(Class::COL_ID) && self.take(true);
        let ctes = self.commas(Self::common_table_expr)?;
        Ok(self.mcx.node(WithClause { ctes, recursive, location }))
    }

    /// `ColId ['(' name_list ')'] AS [[NOT] MATERIALIZED] '(' PreparableStmt ')' [search_clause] [cycle_clause]`
    fn common_table_expr(&mut self) -> Result<&'m CommonTableExpr<'m, D>> {
        let location = self.location();
        let (ctename, aliascolnames) = (self.col_id()?, self.opt_name_list()?);
        self.expect(T::As)?;
        let ctematerialized = match self.token {
            T::Materialized => self.take(CteMaterialize::Always),
            T::Not => self.expect_all(&[T::Not, T::Materialized]).map(|()| CteMaterialize::Never)?,
            _ => CteMaterialize::Default,
        };
        let ctequery = self.in_parens(Self::preparable_stmt)?;
        let search_clause = if self.token == T::Search { Some(self.search_clause()?) } else { None };
        let cycle_clause = if self.token == T::Cycle { Some(self.cycle_clause()?) } else { None };
        Ok(self.mcx.node(CommonTableExpr {
            ctename,
            aliascolnames,
            ctematerialized,
            ctequery,
            search_clause,
            cycle_clause,
            location,
        }))
    }

    /// `SEARCH (DEPTH | BREADTH) FIRST BY name_list SET ColId`
    #[cold]
    fn search_clause(&mut self) -> Result<&'m CteSearchClause<'m, D>> {
        let location = self.advance();
        let search_breadth_first = self.choice(&[(T::Depth, false), (T::Breadth, true)])?;
        self.expect_all(&[T::First, T::By])?;
        let search_col_list = self.name_list()?;
        self.expect(T::Set)?;
        let search_seq_column = self.col_id()?;
        Ok(self.mcx.node(CteSearchClause { search_col_list, search_breadth_first, search_seq_column, location }))
    }

    /// `CYCLE name_list SET ColId [TO AexprConst DEFAULT AexprConst] USING ColId`
    #[cold]
    fn cycle_clause(&mut self) -> Result<&'m CteCycleClause<'m, D>> {
        let location = self.advance();
        let cycle_col_list = self.name_list()?;
        self.expect(T::Set)?;
        let cycle_mark_column = self.col_id()?;
        let [cycle_mark_value, cycle_mark_default] = if self.eat(T::To) {
            [self.literal()?, self.expect(T::Default).and_then(|_| self.literal())?]
        } else {
            [true, false].map(|mark| self.constant(Value::Boolean(mark), Location::NONE))
        };
        self.expect(T::Using)?;
        let cycle_path_column = self.col_id()?;
        Ok(self.mcx.node(CteCycleClause {
            cycle_col_list,
            cycle_mark_column,
            cycle_mark_value,
            cycle_mark_default,
            cycle_path_column,
            location,
        }))
    }

    /// `AexprConst`: a constant, or a string after a type.
    fn literal(&mut self) -> Result<Expr<'m, D>> {
        let (token, location) = (self.token, self.location());
        if token.is_string() || matches!(token, T::Iconst | T::Fconst | T::BitString | T::True | T::False | T::Null) {
            return self.c_expr();
        }
        if types::starts_literal(token, self.lexer.peek()) {
            self.advance();
            return self.typed_literal_rest(token, location);
        }
        let (names, typmods) = (self.func_name()?, self.opt_type_modifiers()?);
        self.literal_of(self.named_type(names, typmods, location))
    }
}
