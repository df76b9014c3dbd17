//! `SELECT`, `VALUES`, `TABLE` and set operations.
//!
//! A query stays mutable until it is used, because clauses after its closing parenthesis still belong to it.

use super::expr::Place;
use super::*;

pub(super) type Select<'m, D> = &'m mut SelectStmt<'m, D>;

/// Whether `token` can follow an item of a select list, or an empty list.
pub(super) fn ends_target(token: T) -> bool {
    continues_select(token)
        || matches!(token, T::Comma | T::Into | T::From | T::Where | T::Group | T::Having | T::Window)
        || matches!(token, T::Shut | T::Semicolon | T::Eof | T::On | T::Returning | T::FormatBeforeJson)
}

#[inline(always)]
fn continues_select(token: T) -> bool {
    matches!(token, T::Union | T::Intersect | T::Except | T::Order | T::Limit | T::Offset | T::Fetch | T::For)
}

impl<'m, D: Design> Parser<'m, '_, D> {
    /// Whether a query starts here, parentheses aside. `values` alone is a name.
    #[inline]
    pub(super) fn at_select(&self) -> bool {
        matches!(self.token, T::Select | T::With | T::WithBeforeTime | T::Table) || self.at_pair(T::Values, T::Open)
    }

    /// Whether a query in parentheses goes on here.
    #[inline(always)]
    pub(super) fn at_select_rest(&self) -> bool {
        continues_select(self.token)
    }

    /// `SelectStmt`
    pub(super) fn select_stmt(&mut self) -> Result<Select<'m, D>> {
        let with = self.opt_with_clause()?;
        self.select_after_with(with)
    }

    #[inline(always)]
    pub(super) fn select_after_with(&mut self, with: Option<&'m WithClause<'m, D>>) -> Result<Select<'m, D>> {
        self.nested(
            #[inline(always)]
            |parser| {
                let first = parser.select_clause()?;
                if with.is_some() || parser.at_select_rest() { parser.select_rest(first, with) } else { Ok(first) }
            },
        )
    }

    /// `select_with_parens`
    pub(super) fn select_with_parens(&mut self) -> Result<Select<'m, D>> {
        self.in_parens(Self::select_stmt)
    }

    /// The set operations after `first`, and then the clauses that apply to the whole.
    pub(super) fn select_rest(
        &mut self,
        first: Select<'m, D>,
        with: Option<&'m WithClause<'m, D>>,
    ) -> Result<Select<'m, D>> {
        let mut select = self.intersections_rest(first)?;
        while let Some(op) = self.opt_choice(&[(T::Union, SetOperation::Union), (T::Except, SetOperation::Except)]) {
            select = self.set_operation_rest(op, select, |parser| {
                let first = parser.select_clause()?;
                parser.intersections_rest(first)
            })?;
        }
        self.closing_clauses(select)?;
        if let Some(with) = with
            && select.with_clause.replace(with).is_some()
        {
            bail!(SYNTAX_ERROR, at with.location, "multiple WITH clauses not allowed");
        }
        Ok(select)
    }

    #[inline]
    fn intersections_rest(&mut self, mut select: Select<'m, D>) -> Result<Select<'m, D>> {
        while self.eat(T::Intersect) {
            select = self.set_operation_rest(SetOperation::Intersect, select, Self::select_clause)?;
        }
        Ok(select)
    }

    /// `[ALL | DISTINCT] right`
    #[doc(alias = "makeSetOp")]
    fn set_operation_rest(
        &mut self,
        op: SetOperation,
        larg: Select<'m, D>,
        right: fn(&mut Self) -> Result<Select<'m, D>>,
    ) -> Result<Select<'m, D>> {
        self.sink()?;
        let all = !self.eat(T::Distinct) && self.eat(T::All);
        let rarg = self.nested(right)?;
        let set_op = Some(self.mcx.node(SetOp { op, all, larg, rarg }));
        Ok(self.mcx.node_mut(SelectStmt { set_op, ..SelectStmt::empty() }))
    }

    /// An arm of a set operation.
    fn select_clause(&mut self) -> Result<Select<'m, D>> {
        match self.token {
            T::Select => self.simple_select(),
            T::Values => self.values_clause(),
            T::Table => self.table_select(),
            _ => self.select_with_parens(),
        }
    }

    /// `SELECT [ALL | distinct_clause] [target_list] [INTO ...] [FROM ...] [WHERE ...] [GROUP BY ...] [HAVING ...]
    /// [WINDOW ...]`
    #[inline(always)]
    fn simple_select(&mut self) -> Result<Select<'m, D>> {
        self.advance();
        let select = self.mcx.node_mut(SelectStmt::empty());
        if self.eat(T::Distinct) {
            select.distinct_clause = self.distinct_rest()?;
        } else {
            self.eat(T::All);
        }
        if !select.distinct_clause.is_empty() || self.token.is(Class::IDENT) || !ends_target(self.token) {
            select.target_list = self.target_list()?;
        }
        select.into_clause = self.opt_after(T::Into, Self::select_into_rest)?;
        select.from_clause = self.opt_from_list(T::From)?;
        select.where_clause = self.opt_after(T::Where, Self::a_expr)?;
        if self.eat(T::Group) {
            self.expect(T::By)?;
            select.group_distinct = !self.eat(T::All) && self.eat(T::Distinct);
            select.group_clause = self.group_by_list()?;
        }
        select.having_clause = self.opt_after(T::Having, Self::a_expr)?;
        if self.eat(T::Window) {
            select.window_clause = self.commas(Self::window_definition)?;
        }
        Ok(select)
    }

    /// `[ON '(' expr_list ')']`
    fn distinct_rest(&mut self) -> Result<List<'m, Option<Expr<'m, D>>, D>> {
        if !self.eat(T::On) {
            return Ok(self.list([None]));
        }
        self.in_parens(|parser| parser.commas(|parser| parser.a_expr().map(Some)))
    }

    /// `target_list: target_el {',' target_el}`
    #[inline(always)]
    pub(super) fn target_list(&mut self) -> Result<Targets<'m, D>> {
        self.commas(
            #[inline(always)]
            |parser| parser.target(),
        )
    }

    /// `target_el: a_expr [AS ColLabel | BareColLabel] | '*'`
    #[inline(always)]
    fn target(&mut self) -> Result<&'m ResTarget<'m, D>> {
        let location = self.location();
        if self.eat(T::Star) {
            return Ok(self.star_target(location));
        }
        let val = self.list_item_in(Place::Target)?;
        let name = if self.token.is(Class::BARE_LABEL) || self.eat(T::As) { Some(self.label()?) } else { None };
        Ok(self.mcx.node(ResTarget { name, val, location }))
    }

    fn star_target(&self, location: Location) -> &'m ResTarget<'m, D> {
        let val = self.expr(ColumnRef { fields: self.list([Field::from(&AStar)]), location });
        self.mcx.node(ResTarget { name: None, val, location })
    }

    /// `[[LOCAL | GLOBAL] (TEMPORARY | TEMP) | UNLOGGED] [TABLE] qualified_name`
    #[cold]
    fn select_into_rest(&mut self) -> Result<&'m IntoClause<'m, D>> {
        let next = self.lexer.peek();
        let name_follows = next == T::Table || next.is(Class::COL_ID);
        let relpersistence = match self.token {
            T::Local | T::Global if matches!(next, T::Temporary | T::Temp) => {
                self.advance();
                self.take(Persistence::Temporary)
            }
            T::Temporary | T::Temp if name_follows => self.take(Persistence::Temporary),
            T::Unlogged if name_follows => self.take(Persistence::Unlogged),
            _ => Persistence::Permanent,
        };
        self.eat(T::Table);
        let rel = self.qualified_name()?;
        rel.relpersistence = relpersistence;
        Ok(self.mcx.node(IntoClause { rel }))
    }

    fn group_by_list(&mut self) -> Result<Exprs<'m, D>> {
        self.commas(Self::group_by_item)
    }

    /// `a_expr | '(' ')' | (ROLLUP | CUBE) '(' expr_list ')' | GROUPING SETS '(' group_by_list ')'`
    fn group_by_item(&mut self) -> Result<Expr<'m, D>> {
        let (kind, second) = match self.token {
            T::Open => (GroupingSetKind::Empty, T::Shut),
            T::Rollup => (GroupingSetKind::Rollup, T::Open),
            T::Cube => (GroupingSetKind::Cube, T::Open),
            T::Grouping => (GroupingSetKind::Sets, T::Sets),
            _ => return self.a_expr(),
        };
        if self.lexer.peek() != second {
            return self.a_expr();
        }
        let location = self.advance();
        let content = match kind {
            GroupingSetKind::Empty => self.take(List::NIL),
            GroupingSetKind::Rollup | GroupingSetKind::Cube => self.in_parens(Self::expr_list)?,
            GroupingSetKind::Sets => {
                self.advance();
                self.nested(|parser| parser.in_parens(Self::group_by_list))?
            }
        };
        Ok(self.expr(GroupingSet { kind, content, location }))
    }

    /// `VALUES '(' expr_list ')' {',' '(' expr_list ')'}`
    fn values_clause(&mut self) -> Result<Select<'m, D>> {
        self.advance();
        let values_lists = self.commas(|parser| parser.in_parens(Self::expr_list))?;
        Ok(self.mcx.node_mut(SelectStmt { values_lists, ..SelectStmt::empty() }))
    }

    /// `TABLE relation_expr`
    #[cold]
    fn table_select(&mut self) -> Result<Select<'m, D>> {
        self.advance();
        let relation: &RangeVar<D> = self.relation_expr()?;
        let (target_list, from_clause) = (self.list([self.star_target(Location::NONE)]), self.list([relation.into()]));
        Ok(self.mcx.node_mut(SelectStmt { target_list, from_clause, ..SelectStmt::empty() }))
    }
}
