//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`. Each starts at its keyword, after any `WITH`.

use super::call::NameOrCall;
use super::*;

/// The rows of an `INSERT`; `None` for `DEFAULT VALUES`.
type Source<'m, D> = Option<&'m SelectStmt<'m, D>>;
type With<'m, D> = Option<&'m WithClause<'m, D>>;

impl<'m, D: Design> Parser<'m, '_, D> {
    /// `INSERT INTO qualified_name [AS ColId] insert_rest [on_conflict] [returning_clause]`
    pub(super) fn insert_stmt(&mut self, with_clause: With<'m, D>) -> Result<PreparableStmt<'m, D>> {
        self.advance();
        self.expect(T::Into)?;
        let relation = self.qualified_name()?;
        relation.alias = self.opt_after(T::As, Self::plain_alias)?;
        let (cols, overriding, select_stmt) = self.insert_rest()?;
        let on_conflict_clause = if self.token == T::On { Some(self.on_conflict()?) } else { None };
        let returning_clause = self.opt_after(T::Returning, Self::returning_rest)?;
        let insert =
            InsertStmt { relation, cols, select_stmt, on_conflict_clause, returning_clause, with_clause, overriding };
        Ok(PreparableStmt::new(self.mcx, insert))
    }

    /// `['(' column_targets ')'] [overriding] SelectStmt | DEFAULT VALUES`
    #[inline(always)]
    fn insert_rest(&mut self) -> Result<(ColumnTargets<'m, D>, OverridingKind, Source<'m, D>)> {
        let mut cols = List::NIL;
        if self.eat(T::Default) {
            self.expect(T::Values)?;
            return Ok((cols, OverridingKind::NotSet, None));
        }
        if self.eat(T::Open) {
            if self.token == T::Open || self.at_select() {
                let first = self.select_stmt()?;
                self.expect(T::Shut)?;
                return Ok((cols, OverridingKind::NotSet, Some(self.select_rest(first, None)?)));
            }
            cols = self.column_targets()?;
            self.expect(T::Shut)?;
        }
        Ok((cols, self.opt_overriding()?, Some(self.select_stmt()?)))
    }

    /// `[OVERRIDING (USER | SYSTEM) VALUE]`
    fn opt_overriding(&mut self) -> Result<OverridingKind> {
        if !self.eat(T::Overriding) {
            return Ok(OverridingKind::NotSet);
        }
        let kind = self.choice(&[(T::User, OverridingKind::UserValue), (T::System, OverridingKind::SystemValue)])?;
        self.expect(T::Value).map(|_| kind)
    }

    fn column_targets(&mut self) -> Result<ColumnTargets<'m, D>> {
        self.commas(|parser| parser.column_target().map(|column| parser.mcx.node(column)))
    }

    /// `ColId opt_indirection`
    #[inline(always)]
    fn column_target(&mut self) -> Result<ColumnTarget<'m, D>> {
        let location = self.location();
        Ok(ColumnTarget { name: self.name(Class::COL_ID)?, indirection: self.opt_indirection()?, location })
    }

    /// `ON CONFLICT [conflict_target] DO (NOTHING | UPDATE SET set_clause_list [WHERE a_expr])`
    fn on_conflict(&mut self) -> Result<&'m OnConflictClause<'m, D>> {
        let location = self.advance();
        self.expect(T::Conflict)?;
        let infer = if matches!(self.token, T::Open | T::On) { Some(self.conflict_target()?) } else { None };
        self.expect(T::Do)?;
        let action = self.choice(&[(T::Nothing, OnConflictAction::Nothing), (T::Update, OnConflictAction::Update)])?;
        let (target_list, where_clause) = match action {
            OnConflictAction::Nothing => (List::NIL, None),
            OnConflictAction::Update => (self.set_clauses()?, self.opt_after(T::Where, Self::a_expr)?),
        };
        Ok(self.mcx.node(OnConflictClause { action, infer, target_list, where_clause, location }))
    }

    /// `'(' index_elem {',' index_elem} ')' [WHERE a_expr] | ON CONSTRAINT ColId`
    fn conflict_target(&mut self) -> Result<&'m InferClause<'m, D>> {
        let mut infer =
            InferClause { index_elems: List::NIL, where_clause: None, conname: None, location: self.location() };
        if self.eat(T::On) {
            self.expect(T::Constraint)?;
            infer.conname = Some(self.col_id()?);
        } else {
            infer.index_elems = self.in_parens(|parser| parser.commas(Self::index_elem))?;
            infer.where_clause = self.opt_after(T::Where, Self::a_expr)?;
        }
        Ok(self.mcx.node(infer))
    }

    /// `(ColId | func_expr_windowless | '(' a_expr ')') [COLLATE any_name] [any_name [options]] [ASC | DESC] [NULLS
    /// ...]`
    fn index_elem(&mut self) -> Result<&'m IndexElem<'m, D>> {
        let key =
            if self.token == T::Open { NameOrCall::Call(self.in_parens(Self::a_expr)?) } else { self.name_or_call()? };
        let (name, expr) = match key {
            NameOrCall::Name(name) => (Some(name), None),
            NameOrCall::Call(expr) => (None, Some(expr)),
            NameOrCall::Qualified(_) => return self.unexpected(),
        };
        let collation = self.opt_after(T::Collate, Self::any_name)?.unwrap_or_default();
        let opclass = if self.token.is(Class::COL_ID) { self.any_name()? } else { List::NIL };
        let has_options = !opclass.is_empty() && self.token == T::Open;
        let opclassopts = if has_options { self.in_parens(|parser| parser.commas(Self::option))? } else { List::NIL };
        let (ordering, nulls_ordering) = (self.opt_direction(), self.opt_nulls_order());
        Ok(self.mcx.node(IndexElem { name, expr, collation, opclass, opclassopts, ordering, nulls_ordering }))
    }

    /// `reloption_elem: [ColLabel '.'] ColLabel ['=' def_arg]`
    #[cold]
    fn option(&mut self) -> Result<&'m DefElem<'m, D>> {
        let (location, first) = (self.location(), self.label()?);
        let (defnamespace, defname) =
            self.opt_after(T::Dot, Self::label)?.map_or((None, first), |name| (Some(first), name));
        let arg = self.opt_after(T::Equals, Self::def_arg)?;
        Ok(self.mcx.node(DefElem { defnamespace, defname, arg, location }))
    }

    /// `def_arg`: a number, a string, a reserved keyword, an operator or a type.
    fn def_arg(&mut self) -> Result<DefArg<'m, D>> {
        let value = match self.token {
            T::Iconst | T::Fconst => self.signed_number()?,
            T::Plus | T::Minus if matches!(self.lexer.peek(), T::Iconst | T::Fconst) => self.signed_number()?,
            T::PlainString | T::EncodedString => Value::String(self.string()?),
            token if !token.is(Class::LABEL) || self.at_pair(T::Operator, T::Open) => {
                return self.qualified_operator().map(|name| DefArg::new(self.mcx, name));
            }
            token if token != T::None && (token.is(Class::COL_ID) || token.is(Class::TYPE_OR_FUNCTION)) => {
                return self.func_type().map(DefArg::from);
            }
            _ => Value::String(self.label()?),
        };
        Ok(DefArg::new(self.mcx, value))
    }

    /// `func_type: Typename | [SETOF] type_function_name attrs '%' TYPE`
    fn func_type(&mut self) -> Result<&'m TypeName<'m, D>> {
        let first = if self.token == T::Setof { self.lexer.peek() } else { self.token };
        let name = self.type_name()?;
        let is_column = first.is(Class::TYPE_OR_FUNCTION)
            && name.names.len() > 1
            && name.typmods.is_empty()
            && name.array_bounds.is_empty();
        if is_column && self.eat(T::Percent) {
            return self.expect(T::Type).map(|_| self.mcx.node(TypeName { pct_type: true, ..*name }));
        }
        Ok(name)
    }

    /// `[WITH '(' returning_option {',' returning_option} ')'] target_list`
    fn returning_rest(&mut self) -> Result<&'m ReturningClause<'m, D>> {
        let options =
            self.opt_after(T::With, |parser| parser.in_parens(|parser| parser.commas(Self::returning_option)))?;
        let exprs = self.target_list()?;
        Ok(self.mcx.node(ReturningClause { options: options.unwrap_or_default(), exprs }))
    }

    /// `(OLD | NEW) AS ColId`
    #[cold]
    fn returning_option(&mut self) -> Result<&'m ReturningOption<'m>> {
        let location = self.location();
        let option = self.choice(&[(T::Old, ReturningOptionKind::Old), (T::New, ReturningOptionKind::New)])?;
        self.expect(T::As)?;
        self.col_id().map(|value| self.mcx.node(ReturningOption { option, value, location }))
    }

    /// `UPDATE changed_relation SET set_clause_list [FROM from_list] [where_or_current] [returning_clause]`
    pub(super) fn update_stmt(&mut self, with_clause: With<'m, D>) -> Result<PreparableStmt<'m, D>> {
        self.advance();
        let update = UpdateStmt {
            relation: self.changed_relation()?,
            target_list: self.set_clauses()?,
            from_clause: self.opt_from_list(T::From)?,
            where_clause: self.opt_after(T::Where, Self::condition_or_current)?,
            returning_clause: self.opt_after(T::Returning, Self::returning_rest)?,
            with_clause,
        };
        Ok(PreparableStmt::new(self.mcx, update))
    }

    /// `relation_expr [[AS] ColId]`, where a bare alias cannot be `SET`.
    fn changed_relation(&mut self) -> Result<&'m RangeVar<'m, D>> {
        let relation = self.relation_expr()?;
        if self.token != T::Set && self.token.is(Class::COL_ID) || self.eat(T::As) {
            relation.alias = Some(self.plain_alias()?);
        }
        Ok(relation)
    }

    /// `SET set_clause {',' set_clause}`
    fn set_clauses(&mut self) -> Result<SetClauses<'m, D>> {
        self.expect(T::Set)?;
        let mut clauses = self.set_clause()?;
        while self.eat(T::Comma) {
            clauses.concat(self.mcx, self.set_clause()?);
        }
        Ok(clauses.share())
    }

    /// `(column_target | '(' column_targets ')') '=' a_expr`, as a clause for each column.
    fn set_clause(&mut self) -> Result<OwnedList<'m, &'m SetClause<'m, D>, D>> {
        if self.token != T::Open {
            let column = self.column_target()?;
            self.expect(T::Equals)?;
            let val = self.a_expr()?;
            return Ok(OwnedList::of(self.mcx, [self.mcx.node(SetClause { column, val })]));
        }
        let columns = self.in_parens(Self::column_targets)?;
        self.expect(T::Equals)?;
        let (source, ncolumns) = (self.a_expr()?, columns.len() as u32);
        let clauses = columns.iter().zip(1..).map(|(column, colno)| {
            self.mcx
                .node(SetClause { column: column.clone(), val: self.expr(MultiAssignRef { source, colno, ncolumns }) })
        });
        Ok(OwnedList::collect(self.mcx, clauses))
    }

    /// `a_expr | CURRENT OF ColId`
    fn condition_or_current(&mut self) -> Result<Expr<'m, D>> {
        if !self.at_pair(T::Current, T::Of) {
            return self.a_expr();
        }
        self.expect_all(&[T::Current, T::Of])?;
        self.col_id().map(|cursor_name| self.expr(CurrentOfExpr { cursor_name }))
    }

    /// `DELETE FROM changed_relation [USING from_list] [where_or_current] [returning_clause]`
    pub(super) fn delete_stmt(&mut self, with_clause: With<'m, D>) -> Result<PreparableStmt<'m, D>> {
        self.advance();
        self.expect(T::From)?;
        let delete = DeleteStmt {
            relation: self.changed_relation()?,
            using_clause: self.opt_from_list(T::Using)?,
            where_clause: self.opt_after(T::Where, Self::condition_or_current)?,
            returning_clause: self.opt_after(T::Returning, Self::returning_rest)?,
            with_clause,
        };
        Ok(PreparableStmt::new(self.mcx, delete))
    }

    /// `MERGE INTO changed_relation USING table_ref ON a_expr merge_when {merge_when} [returning_clause]`
    pub(super) fn merge_stmt(&mut self, with_clause: With<'m, D>) -> Result<PreparableStmt<'m, D>> {
        self.expect_all(&[T::Merge, T::Into])?;
        let relation = self.changed_relation()?;
        self.expect(T::Using)?;
        let source_relation = self.table_ref()?;
        self.expect(T::On)?;
        let join_condition = self.a_expr()?;
        let mut clauses = OwnedList::new();
        while clauses.is_empty() || self.token == T::When {
            clauses.lappend(self.mcx, self.merge_when()?);
        }
        let returning_clause = self.opt_after(T::Returning, Self::returning_rest)?;
        let merge_when_clauses = clauses.share();
        let merge =
            MergeStmt { relation, source_relation, join_condition, merge_when_clauses, returning_clause, with_clause };
        Ok(PreparableStmt::new(self.mcx, merge))
    }

    /// `WHEN merge_match [AND a_expr] THEN (UPDATE SET ... | DELETE | INSERT ... | DO NOTHING)`
    fn merge_when(&mut self) -> Result<&'m MergeWhenClause<'m, D>> {
        self.expect(T::When)?;
        let match_kind = self.merge_match()?;
        let condition = self.opt_after(T::And, Self::a_expr)?;
        self.expect(T::Then)?;
        let command_type = self.choice(match match_kind {
            MergeMatchKind::NotMatchedByTarget => &[(T::Insert, MergeCommand::Insert), (T::Do, MergeCommand::Nothing)],
            _ => {
                &[(T::Update, MergeCommand::Update), (T::Delete, MergeCommand::Delete), (T::Do, MergeCommand::Nothing)]
            }
        })?;
        let (overriding, target_list, cols, values) = (OverridingKind::NotSet, List::NIL, List::NIL, List::NIL);
        let mut clause = MergeWhenClause { match_kind, command_type, overriding, condition, target_list, cols, values };
        match command_type {
            MergeCommand::Update => clause.target_list = self.set_clauses()?,
            MergeCommand::Insert => self.merge_insert_rest(&mut clause)?,
            MergeCommand::Delete => {}
            MergeCommand::Nothing => self.expect_all(&[T::Nothing])?,
        }
        Ok(self.mcx.node(clause))
    }

    /// `MATCHED | NOT MATCHED [BY (SOURCE | TARGET)]`
    fn merge_match(&mut self) -> Result<MergeMatchKind> {
        let negated = self.eat(T::Not);
        self.expect(T::Matched)?;
        if negated && self.eat(T::By) {
            return self.choice(&[
                (T::Source, MergeMatchKind::NotMatchedBySource),
                (T::Target, MergeMatchKind::NotMatchedByTarget),
            ]);
        }
        Ok(if negated { MergeMatchKind::NotMatchedByTarget } else { MergeMatchKind::Matched })
    }

    /// `['(' column_targets ')'] [overriding] VALUES '(' expr_list ')' | DEFAULT VALUES`
    fn merge_insert_rest(&mut self, clause: &mut MergeWhenClause<'m, D>) -> Result<()> {
        if self.token == T::Default {
            return self.expect_all(&[T::Default, T::Values]);
        }
        if self.token == T::Open {
            clause.cols = self.in_parens(Self::column_targets)?;
        }
        clause.overriding = self.opt_overriding()?;
        self.expect(T::Values)?;
        clause.values = self.in_parens(Self::expr_list)?;
        Ok(())
    }
}
