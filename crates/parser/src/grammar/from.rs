//! `FROM`: tables, subqueries, functions and joins.

use super::call::NameOrCall;
use super::select::Select;
use super::*;

type Relation<'m, D> = &'m mut RangeVar<'m, D>;

/// What parentheses in `FROM` can hold.
enum Parenthesized<'m, D: Design> {
    Select(Select<'m, D>),
    Join(&'m JoinExpr<'m, D>),
}

impl<'m, D: Design> Parser<'m, '_, D> {
    /// `[keyword table_ref {',' table_ref}]`
    #[inline(always)]
    pub(super) fn opt_from_list(&mut self, keyword: T) -> Result<List<'m, FromItem<'m, D>, D>> {
        if self.eat(keyword) { self.commas(Self::table_ref) } else { Ok(List::NIL) }
    }

    /// `table_ref`
    pub(super) fn table_ref(&mut self) -> Result<FromItem<'m, D>> {
        self.nested(
            #[inline(always)]
            |parser| {
                let first = parser.table_primary()?;
                parser.joins_rest(first)
            },
        )
    }

    /// The joins whose leftmost table is `left`.
    #[inline(always)]
    fn joins_rest(&mut self, mut left: FromItem<'m, D>) -> Result<FromItem<'m, D>> {
        while matches!(self.token, T::Join | T::Inner | T::Left | T::Right | T::Full | T::Cross | T::Natural) {
            self.sink()?;
            left = self.join(left)?;
        }
        Ok(left)
    }

    /// `CROSS JOIN table_ref | NATURAL [join_type] JOIN table_ref | [join_type] JOIN table_ref join_qual`
    fn join(&mut self, larg: FromItem<'m, D>) -> Result<FromItem<'m, D>> {
        let is_cross = self.eat(T::Cross);
        let is_natural = !is_cross && self.eat(T::Natural);
        let jointype = if is_cross { JoinType::Inner } else { self.join_type() };
        self.expect(T::Join)?;
        // Until a condition comes, any further joins belong to the right side.
        let needs_condition = !is_cross && !is_natural;
        let rarg = if needs_condition { self.table_ref()? } else { self.nested(Self::table_primary)? };
        let mut join = JoinExpr {
            jointype,
            is_natural,
            larg,
            rarg,
            using_clause: List::NIL,
            join_using_alias: None,
            quals: None,
            alias: None,
        };
        if needs_condition && self.eat(T::Using) {
            join.using_clause = self.in_parens(Self::name_list)?;
            join.join_using_alias = self.opt_after(T::As, Self::plain_alias)?;
        } else if needs_condition {
            self.expect(T::On)?;
            join.quals = Some(self.a_expr()?);
        }
        Ok(FromItem::new(self.mcx, join))
    }

    /// `[INNER | (LEFT | RIGHT | FULL) [OUTER]]`
    fn join_type(&mut self) -> JoinType {
        let outer =
            self.opt_choice(&[(T::Left, JoinType::Left), (T::Right, JoinType::Right), (T::Full, JoinType::Full)]);
        self.eat(if outer.is_some() { T::Outer } else { T::Inner });
        outer.unwrap_or(JoinType::Inner)
    }

    /// A `table_ref` that is no join, unless it is in parentheses.
    fn table_primary(&mut self) -> Result<FromItem<'m, D>> {
        let lateral = self.eat(T::Lateral);
        match self.token {
            T::Open if lateral => {
                return self.select_with_parens().and_then(|select| self.subselect_rest(select, true));
            }
            T::Open => return self.parenthesized_table().and_then(|inside| self.parenthesized_table_rest(inside)),
            T::Only if !lateral => return self.relation_expr().and_then(|relation| self.relation_rest(relation)),
            T::Rows if self.lexer.peek() == T::From => return self.rows_from(lateral),
            T::Xmltable if self.lexer.peek() == T::Open => return self.xmltable(lateral),
            T::JsonTable if self.lexer.peek() == T::Open => return self.json_table(lateral),
            _ => {}
        }
        let location = self.location();
        let relation = match self.name_or_call()? {
            NameOrCall::Call(function) => {
                let function = self.mcx.node(RowsFromItem { function, coldeflist: List::NIL });
                return self.functions_rest(self.list([function]), lateral, false);
            }
            _ if lateral => return self.unexpected(),
            NameOrCall::Name(name) => self.relation(name, location),
            NameOrCall::Qualified(names) => self.qualified_relation(names, location)?,
        };
        self.eat(T::Star);
        self.relation_rest(relation)
    }

    /// `[alias_clause] [TABLESAMPLE ...]`
    #[inline(always)]
    fn relation_rest(&mut self, relation: Relation<'m, D>) -> Result<FromItem<'m, D>> {
        relation.alias = self.opt_alias_clause()?;
        if self.eat(T::Tablesample) { self.tablesample_rest(relation) } else { Ok(FromItem::from(&*relation)) }
    }

    /// `func_name '(' expr_list ')' [REPEATABLE '(' a_expr ')']`
    #[cold]
    fn tablesample_rest(&mut self, relation: Relation<'m, D>) -> Result<FromItem<'m, D>> {
        let location = self.location();
        let method = self.func_name()?;
        let args = self.in_parens(Self::expr_list)?;
        let repeatable = self.opt_after(T::Repeatable, |parser| parser.in_parens(Self::a_expr))?;
        Ok(FromItem::new(self.mcx, RangeTableSample { relation, method, args, repeatable, location }))
    }

    /// `select_with_parens | '(' joined_table ')'`
    fn parenthesized_table(&mut self) -> Result<Parenthesized<'m, D>> {
        self.in_parens(|parser| {
            if parser.at_select() {
                return parser.select_stmt().map(Parenthesized::Select);
            }
            parser.nested(Self::inside_table_parentheses)
        })
    }

    fn inside_table_parentheses(&mut self) -> Result<Parenthesized<'m, D>> {
        let first = if self.token == T::Open {
            match self.parenthesized_table()? {
                Parenthesized::Select(first) if self.token == T::Shut || self.at_select_rest() => {
                    return self.select_rest(first, None).map(Parenthesized::Select);
                }
                inside => self.parenthesized_table_rest(inside)?,
            }
        } else {
            self.table_primary()?
        };
        match self.joins_rest(first)?.kind() {
            FromItemKind::Join(join) if join.alias.is_none() => Ok(Parenthesized::Join(join)),
            _ => self.unexpected(),
        }
    }

    /// `[alias_clause]`
    fn parenthesized_table_rest(&mut self, inside: Parenthesized<'m, D>) -> Result<FromItem<'m, D>> {
        match inside {
            Parenthesized::Select(select) => self.subselect_rest(select, false),
            Parenthesized::Join(join) => Ok(match self.opt_alias_clause()? {
                None => join.into(),
                alias => FromItem::new(self.mcx, JoinExpr { alias, ..*join }),
            }),
        }
    }

    fn subselect_rest(&mut self, subquery: Select<'m, D>, lateral: bool) -> Result<FromItem<'m, D>> {
        let alias = self.opt_alias_clause()?;
        Ok(FromItem::new(self.mcx, RangeSubselect { lateral, subquery, alias }))
    }

    /// `ROWS FROM '(' rowsfrom_item {',' rowsfrom_item} ')'`, where an item is a call with `[AS column_definitions]`.
    #[cold]
    fn rows_from(&mut self, lateral: bool) -> Result<FromItem<'m, D>> {
        self.expect_all(&[T::Rows, T::From, T::Open])?;
        let functions = self.commas(|parser| {
            let function = parser.windowless_call()?;
            let columns = parser.opt_after(T::As, |parser| parser.in_parens(Self::column_definitions))?;
            Ok(parser.mcx.node(RowsFromItem { function, coldeflist: columns.unwrap_or_default() }))
        })?;
        self.expect(T::Shut)?;
        self.functions_rest(functions, lateral, true)
    }

    /// `[WITH ORDINALITY] [alias_clause | (AS | [AS] ColId) '(' column_definitions ')']`
    fn functions_rest(
        &mut self,
        functions: List<'m, &'m RowsFromItem<'m, D>, D>,
        lateral: bool,
        is_rowsfrom: bool,
    ) -> Result<FromItem<'m, D>> {
        let ordinality = self.opt_after(T::WithBeforeTime, |parser| parser.expect(T::Ordinality))?.is_some();
        let (mut alias, mut coldeflist) = (None, List::NIL);
        let has_as = self.eat(T::As);
        if has_as && self.token == T::Open {
            coldeflist = self.in_parens(Self::column_definitions)?;
        } else if has_as || self.token.is(Class::COL_ID) {
            let (aliasname, mut colnames) = (self.col_id()?, List::NIL);
            if self.eat(T::Open) {
                match self.lexer.peek() {
                    T::Comma | T::Shut => colnames = self.name_list()?,
                    _ => coldeflist = self.column_definitions()?,
                }
                self.expect(T::Shut)?;
            }
            alias = Some(self.mcx.node(Alias { aliasname, colnames }));
        }
        Ok(FromItem::new(self.mcx, RangeFunction { lateral, ordinality, is_rowsfrom, functions, alias, coldeflist }))
    }

    /// `ColId Typename [COLLATE any_name]`, with commas between.
    fn column_definitions(&mut self) -> Result<ColumnDefs<'m, D>> {
        self.commas(|parser| {
            let location = parser.location();
            let (colname, type_name) = (parser.col_id()?, parser.type_name()?);
            let collate_location = parser.location();
            let collname = parser.opt_after(T::Collate, Self::any_name)?;
            let coll_clause =
                collname.map(|collname| parser.mcx.node(ColumnCollation { collname, location: collate_location }));
            Ok(parser.mcx.node(ColumnDef { colname, type_name, coll_clause, location }))
        })
    }

    /// `[[AS] ColId ['(' name_list ')']]`
    #[inline(always)]
    pub(super) fn opt_alias_clause(&mut self) -> Result<Option<&'m Alias<'m, D>>> {
        if !self.token.is(Class::COL_ID) && !self.eat(T::As) {
            return Ok(None);
        }
        let (aliasname, colnames) = (self.col_id()?, self.opt_name_list()?);
        Ok(Some(self.mcx.node(Alias { aliasname, colnames })))
    }

    /// An alias that can have no columns.
    pub(super) fn plain_alias(&mut self) -> Result<&'m Alias<'m, D>> {
        self.col_id().map(|aliasname| self.mcx.node(Alias { aliasname, colnames: List::NIL }))
    }

    /// `relation_expr: qualified_name ['*'] | ONLY qualified_name | ONLY '(' qualified_name ')'`
    pub(super) fn relation_expr(&mut self) -> Result<Relation<'m, D>> {
        if !self.eat(T::Only) {
            let relation = self.qualified_name()?;
            self.eat(T::Star);
            return Ok(relation);
        }
        let relation =
            if self.token == T::Open { self.in_parens(Self::qualified_name)? } else { self.qualified_name()? };
        relation.inh = false;
        Ok(relation)
    }

    /// `qualified_name`
    pub(super) fn qualified_name(&mut self) -> Result<Relation<'m, D>> {
        let location = self.location();
        let first = self.name(Class::COL_ID)?;
        if matches!(self.token, T::Dot | T::OpenBracket) {
            return self.qualified_rest(first).and_then(|names| self.qualified_relation(names, location));
        }
        Ok(self.relation(first, location))
    }

    #[inline(always)]
    fn relation(&self, relname: Str<'m>, location: Location) -> Relation<'m, D> {
        let relpersistence = Persistence::Permanent;
        self.mcx.node_mut(RangeVar {
            catalogname: None,
            schemaname: None,
            relname,
            inh: true,
            relpersistence,
            alias: None,
            location,
        })
    }

    fn qualified_relation(&self, names: Names<'m, D>, location: Location) -> Result<Relation<'m, D>> {
        let (catalog, schema, name) = match (names.exactly(), names.exactly()) {
            (Some([schema, name]), _) => (None, schema, name),
            (_, Some([catalog, schema, name])) => (Some(catalog), schema, name),
            _ => {
                let whole = names.iter().map(Str::as_str).collect::<Vec<_>>().join(".");
                bail!(SYNTAX_ERROR, at location, "improper qualified name (too many dotted names): {whole}")
            }
        };
        let relation = self.relation(name, location);
        (relation.catalogname, relation.schemaname) = (catalog, Some(schema));
        Ok(relation)
    }
}
