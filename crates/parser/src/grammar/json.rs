//! SQL/JSON.

use super::expr::Unfinished;
use super::special::Inside;
use super::*;

type Behavior<'m, D> = Option<&'m JsonBehavior<'m, D>>;
type Output<'m, D> = Option<&'m JsonOutput<'m, D>>;

impl<'m, 't, D: Design> Parser<'m, 't, D> {
    pub(super) fn json_function(keyword: T) -> Option<Inside<'m, 't, D>> {
        Some(match keyword {
            T::Json => Self::json_parse,
            T::JsonArray => Self::json_array,
            T::JsonExists => |parser, location| parser.json_query(JsonExprOp::Exists, location),
            T::JsonObject => Self::json_object,
            T::JsonQuery => |parser, location| parser.json_query(JsonExprOp::Query, location),
            T::JsonScalar => {
                |parser, location| parser.a_expr().map(|expr| parser.expr(JsonScalarExpr { expr, location }))
            }
            T::JsonSerialize => Self::json_serialize,
            T::JsonValue => |parser, location| parser.json_query(JsonExprOp::Value, location),
            _ => return None,
        })
    }

    /// `json_value_expr: a_expr [json_format]`
    fn json_value(&mut self) -> Result<&'m JsonValueExpr<'m, D>> {
        self.a_expr().and_then(|value| self.json_value_rest(value))
    }

    fn json_value_rest(&mut self, raw_expr: Expr<'m, D>) -> Result<&'m JsonValueExpr<'m, D>> {
        self.opt_json_format().map(|format| self.mcx.node(JsonValueExpr { raw_expr, format }))
    }

    /// `[FORMAT JSON [ENCODING ColId]]`
    fn opt_json_format(&mut self) -> Result<JsonFormat> {
        if self.token != T::FormatBeforeJson {
            return Ok(JsonFormat::DEFAULT);
        }
        let location = self.advance();
        self.expect(T::Json)?;
        let encoding = self.opt_after(T::Encoding, Self::json_encoding)?.unwrap_or(JsonEncoding::Default);
        Ok(JsonFormat { format_type: JsonFormatType::Json, encoding, location })
    }

    fn json_encoding(&mut self) -> Result<JsonEncoding> {
        let (location, name) = (self.location(), self.col_id()?);
        [("utf8", JsonEncoding::Utf8), ("utf16", JsonEncoding::Utf16), ("utf32", JsonEncoding::Utf32)]
            .into_iter()
            .find_map(|(spelling, encoding)| name.eq_ignore_ascii_case(spelling).then_some(encoding))
            .ok_or_else(|| error!(INVALID_PARAMETER_VALUE, at location, "unrecognized JSON encoding: {name}"))
    }

    /// `[RETURNING Typename [json_format]]`
    fn opt_json_output(&mut self) -> Result<Output<'m, D>> {
        self.opt_after(T::Returning, |parser| {
            let (type_name, format) = (parser.type_name()?, parser.opt_json_format()?);
            Ok(parser.mcx.node(JsonOutput { type_name, returning: JsonReturning { format } }))
        })
    }

    /// `[(WITH | WITHOUT) UNIQUE [KEYS]]`
    fn opt_unique_keys(&mut self) -> Result<bool> {
        let Some(unique) = self.opt_choice(&[(T::With, true), (T::Without, false)]) else { return Ok(false) };
        self.expect(T::Unique)?;
        self.eat(T::Keys);
        Ok(unique)
    }

    /// `[(NULL | ABSENT) ON NULL]`
    fn opt_absent_on_null(&mut self, default: bool) -> Result<bool> {
        let Some(absent) = self.opt_choice(&[(T::Null, false), (T::Absent, true)]) else { return Ok(default) };
        self.expect_all(&[T::On, T::Null]).map(|()| absent)
    }

    /// `JSON [VALUE | ARRAY | OBJECT | SCALAR] [unique_keys]`, after `IS`.
    pub(super) fn is_json(&mut self, expr: Expr<'m, D>, location: Location) -> Result<Expr<'m, D>> {
        use JsonValueType::{Any, Array, Object, Scalar};
        self.advance();
        let item_type = self
            .opt_choice(&[(T::Value, Any), (T::Array, Array), (T::Object, Object), (T::Scalar, Scalar)])
            .unwrap_or(Any);
        let unique_keys = self.opt_unique_keys()?;
        Ok(self.expr(JsonIsPredicate { expr, format: JsonFormat::DEFAULT, item_type, unique_keys, location }))
    }

    /// `json_value_expr [unique_keys]`
    fn json_parse(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let (expr, unique_keys) = (self.json_value()?, self.opt_unique_keys()?);
        Ok(self.expr(JsonParseExpr { expr, unique_keys, location }))
    }

    /// `json_value_expr [output]`
    fn json_serialize(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let (expr, output) = (self.json_value()?, self.opt_json_output()?);
        Ok(self.expr(JsonSerializeExpr { expr, output, location }))
    }

    /// `[json_pair {',' json_pair} [null_clause] [unique_keys]] [output]`, or the older function's `func_arg_list`.
    fn json_object(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let mut object =
            JsonObjectConstructor { exprs: List::NIL, output: None, absent_on_null: false, unique: false, location };
        if !matches!(self.token, T::Returning | T::Shut) {
            let is_named = self.at_named_arg();
            let (first, has_value) =
                if is_named { (self.func_arg()?, false) } else { self.a_expr_or_c_expr_before(&[T::Value])? };
            if is_named || !has_value && self.token != T::Colon {
                let args = self.commas_rest(first, Self::func_arg)?.share();
                return Ok(self.expr(FuncCall::new(
                    self.system_name(name!("json_object")),
                    args,
                    CoercionForm::ExplicitCall,
                    location,
                )));
            }
            let first = self.json_pair_rest(first, has_value)?;
            object.exprs = self.commas_rest(first, Self::json_pair)?.share();
            (object.absent_on_null, object.unique) = (self.opt_absent_on_null(false)?, self.opt_unique_keys()?);
        }
        object.output = self.opt_json_output()?;
        Ok(self.expr(object))
    }

    /// `c_expr VALUE json_value_expr | a_expr ':' json_value_expr`
    fn json_pair(&mut self) -> Result<&'m JsonKeyValue<'m, D>> {
        let (key, has_value) = self.a_expr_or_c_expr_before(&[T::Value])?;
        self.json_pair_rest(key, has_value)
    }

    fn json_pair_rest(&mut self, key: Expr<'m, D>, has_value: bool) -> Result<&'m JsonKeyValue<'m, D>> {
        self.expect(if has_value { T::Value } else { T::Colon })?;
        self.json_value().map(|value| self.mcx.node(JsonKeyValue { key, value }))
    }

    /// `[json_value_expr {',' json_value_expr} [null_clause] | select_no_parens [json_format]] [output]`
    fn json_array(&mut self, location: Location) -> Result<Expr<'m, D>> {
        let (mut exprs, mut absent_on_null) = (List::NIL, true);
        if !matches!(self.token, T::Returning | T::Shut) {
            let first = match self.expr_or_select()? {
                Unfinished::Select(query, Location::NONE) => {
                    let (format, output) = (self.opt_json_format()?, self.opt_json_output()?);
                    return Ok(self.expr(JsonArrayQueryConstructor {
                        query,
                        output,
                        format,
                        absent_on_null,
                        location,
                    }));
                }
                first => self.json_value_rest(self.finish(first))?,
            };
            exprs = self.commas_rest(first, Self::json_value)?.share();
            absent_on_null = self.opt_absent_on_null(true)?;
        }
        let output = self.opt_json_output()?;
        Ok(self.expr(JsonArrayConstructor { exprs, output, absent_on_null, location }))
    }

    /// `'(' json_pair [null_clause] [unique_keys] [output] ')'`
    pub(super) fn json_objectagg_rest(&mut self, location: Location, windowed: bool) -> Result<Expr<'m, D>> {
        self.expect(T::Open)?;
        let (arg, absent_on_null, unique) =
            (self.json_pair()?, self.opt_absent_on_null(false)?, self.opt_unique_keys()?);
        let constructor = self.json_aggregate_rest(List::NIL, location, windowed)?;
        Ok(self.expr(JsonObjectAgg { constructor, arg, absent_on_null, unique }))
    }

    /// `'(' json_value_expr [sort_clause] [null_clause] [output] ')'`
    pub(super) fn json_arrayagg_rest(&mut self, location: Location, windowed: bool) -> Result<Expr<'m, D>> {
        self.expect(T::Open)?;
        let (arg, order, absent_on_null) =
            (self.json_value()?, self.opt_sort_clause()?, self.opt_absent_on_null(true)?);
        let constructor = self.json_aggregate_rest(order, location, windowed)?;
        Ok(self.expr(JsonArrayAgg { constructor, arg, absent_on_null }))
    }

    /// `[output] ')' [filter_clause] [over_clause]`
    fn json_aggregate_rest(
        &mut self,
        agg_order: SortList<'m, D>,
        location: Location,
        windowed: bool,
    ) -> Result<&'m JsonAggConstructor<'m, D>> {
        let output = self.opt_json_output()?;
        self.expect(T::Shut)?;
        let (agg_filter, over) =
            if windowed { (self.opt_filter_clause()?, self.opt_over_clause()?) } else { (None, None) };
        Ok(self.mcx.node(JsonAggConstructor { output, agg_filter, agg_order, over, location }))
    }

    /// `json_value_expr ',' a_expr [passing]`, and those of `output`, `wrapper`, `quotes` and `behaviors` that `op`
    /// has.
    fn json_query(&mut self, op: JsonExprOp, location: Location) -> Result<Expr<'m, D>> {
        let context_item = self.json_value()?;
        self.expect(T::Comma)?;
        let (pathspec, passing) = (self.a_expr()?, self.opt_json_passing()?);
        let output = if op == JsonExprOp::Exists { None } else { self.opt_json_output()? };
        let (wrapper, quotes) = match op {
            JsonExprOp::Query => (self.opt_json_wrapper()?, self.opt_json_quotes()?),
            _ => (JsonWrapper::Unspec, JsonQuotes::Unspec),
        };
        let (on_empty, on_error) =
            if op == JsonExprOp::Exists { (None, self.opt_on_error()?) } else { self.json_behaviors()? };
        Ok(self.expr(JsonFuncExpr {
            op,
            context_item,
            pathspec,
            passing,
            output,
            on_empty,
            on_error,
            wrapper,
            quotes,
            location,
        }))
    }

    /// `[PASSING json_value_expr AS ColLabel {',' ...}]`
    fn opt_json_passing(&mut self) -> Result<List<'m, &'m JsonArgument<'m, D>, D>> {
        if !self.eat(T::Passing) {
            return Ok(List::NIL);
        }
        self.commas(|parser| {
            let val = parser.json_value()?;
            parser.expect(T::As)?;
            parser.label().map(|name| parser.mcx.node(JsonArgument { val, name }))
        })
    }

    /// `[(WITHOUT | WITH [CONDITIONAL | UNCONDITIONAL]) [ARRAY] WRAPPER]`
    fn opt_json_wrapper(&mut self) -> Result<JsonWrapper> {
        let wrapper = match self.opt_choice(&[(T::With, true), (T::Without, false)]) {
            None => return Ok(JsonWrapper::Unspec),
            Some(false) => JsonWrapper::None,
            Some(true) if !self.eat(T::Unconditional) && self.eat(T::Conditional) => JsonWrapper::Conditional,
            Some(true) => JsonWrapper::Unconditional,
        };
        self.eat(T::Array);
        self.expect(T::Wrapper).map(|_| wrapper)
    }

    /// `[(KEEP | OMIT) QUOTES [ON SCALAR STRING]]`
    fn opt_json_quotes(&mut self) -> Result<JsonQuotes> {
        let Some(quotes) = self.opt_choice(&[(T::Keep, JsonQuotes::Keep), (T::Omit, JsonQuotes::Omit)]) else {
            return Ok(JsonQuotes::Unspec);
        };
        self.expect(T::Quotes)?;
        self.opt_after(T::On, |parser| parser.expect_all(&[T::Scalar, T::String])).map(|_| quotes)
    }

    /// `[json_behavior ON EMPTY] [json_behavior ON ERROR]`
    fn json_behaviors(&mut self) -> Result<(Behavior<'m, D>, Behavior<'m, D>)> {
        match self.opt_behavior_on()? {
            None => Ok((None, None)),
            on_empty if self.eat(T::Empty) => Ok((on_empty, self.opt_on_error()?)),
            on_error => self.expect(T::Error).map(|_| (None, on_error)),
        }
    }

    /// `[json_behavior ON ERROR]`
    fn opt_on_error(&mut self) -> Result<Behavior<'m, D>> {
        self.opt_behavior_on()?.map(|behavior| self.expect(T::Error).map(|_| behavior)).transpose()
    }

    /// `[(DEFAULT a_expr | ERROR | NULL | TRUE | FALSE | UNKNOWN | EMPTY [ARRAY | OBJECT]) ON]`
    fn opt_behavior_on(&mut self) -> Result<Behavior<'m, D>> {
        use JsonBehaviorType as Type;
        let location = self.location();
        let Some(mut btype) = self.opt_choice(&[
            (T::Default, Type::Default),
            (T::Error, Type::Error),
            (T::Null, Type::Null),
            (T::True, Type::True),
            (T::False, Type::False),
            (T::Unknown, Type::Unknown),
            (T::Empty, Type::EmptyArray),
        ]) else {
            return Ok(None);
        };
        if btype == Type::EmptyArray && !self.eat(T::Array) && self.eat(T::Object) {
            btype = Type::EmptyObject;
        }
        let expr = if btype == Type::Default { Some(self.a_expr()?) } else { None };
        self.expect(T::On)?;
        Ok(Some(self.mcx.node(JsonBehavior { btype, expr, location })))
    }

    /// `JSON_TABLE '(' json_value_expr ',' a_expr [AS ColId] [passing] columns [on_error] ')' [alias_clause]`
    #[cold]
    pub(super) fn json_table(&mut self, lateral: bool) -> Result<FromItem<'m, D>> {
        let location = self.advance();
        self.expect(T::Open)?;
        let context_item = self.json_value()?;
        self.expect(T::Comma)?;
        let (path_location, path) = (self.location(), self.a_expr()?);
        // Here a server takes the location of AS, and in a nested path that of the name.
        let as_location = self.location();
        let name = self.opt_after(T::As, Self::col_id)?.map(|name| (as_location, name));
        let (passing, columns, on_error) = (self.opt_json_passing()?, self.json_table_columns()?, self.opt_on_error()?);
        self.expect(T::Shut)?;
        let Some(&AConst { val: Value::String(path), .. }) = path.get() else {
            bail!(FEATURE_NOT_SUPPORTED, at path_location, "only string constants are supported in JSON_TABLE path specification");
        };
        let pathspec = self.path_spec(path, path_location, name);
        let alias = self.opt_alias_clause()?;
        Ok(FromItem::new(
            self.mcx,
            JsonTable { context_item, pathspec, passing, columns, on_error, alias, lateral, location },
        ))
    }

    fn path_spec(
        &self,
        path: Str<'m>,
        location: Location,
        name: Option<(Location, Str<'m>)>,
    ) -> &'m JsonTablePathSpec<'m, D> {
        let (string, (name_location, name)) = (self.constant(Value::String(path), location), name.unzip());
        self.mcx.node(JsonTablePathSpec { string, name, name_location: name_location.unwrap_or_default(), location })
    }

    /// `COLUMNS '(' json_table_column {',' json_table_column} ')'`
    fn json_table_columns(&mut self) -> Result<List<'m, &'m JsonTableColumn<'m, D>, D>> {
        self.expect(T::Columns)?;
        self.nested(|parser| parser.in_parens(|parser| parser.commas(Self::json_table_column)))
    }

    /// `NESTED [PATH] Sconst [AS ColId] columns | ColId FOR ORDINALITY | ColId typed_column`
    fn json_table_column(&mut self) -> Result<&'m JsonTableColumn<'m, D>> {
        let mut column = JsonTableColumn {
            coltype: JsonTableColumnType::ForOrdinality,
            name: None,
            type_name: None,
            pathspec: None,
            format: None,
            wrapper: JsonWrapper::Unspec,
            quotes: JsonQuotes::Unspec,
            columns: List::NIL,
            on_empty: None,
            on_error: None,
            location: self.location(),
        };
        if self.token == T::Nested && matches!(self.lexer.peek(), T::Path | T::PlainString | T::EncodedString) {
            self.advance();
            self.eat(T::Path);
            let (location, path) = (self.location(), self.string()?);
            let name = self.opt_after(T::As, |parser| Ok((parser.location(), parser.col_id()?)))?;
            column.coltype = JsonTableColumnType::Nested;
            column.pathspec = Some(self.path_spec(path, location, name));
            column.columns = self.json_table_columns()?;
        } else {
            column.name = Some(self.col_id()?);
            if self.opt_after(T::For, |parser| parser.expect(T::Ordinality))?.is_none() {
                self.typed_json_column(&mut column)?;
            }
        }
        Ok(self.mcx.node(column))
    }

    /// `Typename (EXISTS [PATH Sconst] [on_error] | [json_format] [PATH Sconst] [wrapper] [quotes] behaviors)`
    fn typed_json_column(&mut self, column: &mut JsonTableColumn<'m, D>) -> Result<()> {
        column.type_name = Some(self.type_name()?);
        let exists = self.eat(T::Exists);
        let format = if exists { JsonFormat::DEFAULT } else { self.opt_json_format()? };
        column.format = Some(format);
        column.pathspec = self.opt_after(T::Path, |parser| {
            let (location, path) = (parser.location(), parser.string()?);
            Ok(parser.path_spec(path, location, None))
        })?;
        if exists {
            (column.coltype, column.wrapper) = (JsonTableColumnType::Exists, JsonWrapper::None);
            column.on_error = self.opt_on_error()?;
            return Ok(());
        }
        column.coltype = match format.format_type {
            JsonFormatType::Default => JsonTableColumnType::Regular,
            JsonFormatType::Json => JsonTableColumnType::Formatted,
        };
        (column.wrapper, column.quotes) = (self.opt_json_wrapper()?, self.opt_json_quotes()?);
        (column.on_empty, column.on_error) = self.json_behaviors()?;
        Ok(())
    }
}
