//! JSON_EXISTS, JSON_QUERY and JSON_VALUE, and the document and columns of JSON_TABLE, which are made of them.

use pgloop_catalog::{CastContext, TypeKind, oids};
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{
    self, JsonBehaviorType as Behavior, JsonExprOp, JsonFormat, JsonFormatType, JsonQuotes, JsonTableColumnType,
    JsonWrapper,
};

use super::comparison::has_local_column;
use super::json::Usage;
use crate::coerce::Cast;
use crate::state::Analyzer;

/// The clauses of a JSON_EXISTS, JSON_QUERY or JSON_VALUE, other than its path, document and PASSING.
struct PathQuery<'q, 'm, D: Design> {
    op: JsonExprOp,
    /// Its name, if it is a column of JSON_TABLE.
    column: Option<Str<'m>>,
    output: Option<(&'q raw::TypeName<'m, D>, JsonFormat)>,
    on_empty: Option<&'q raw::JsonBehavior<'m, D>>,
    on_error: Option<&'q raw::JsonBehavior<'m, D>>,
    wrapper: JsonWrapper,
    quotes: JsonQuotes,
    location: Location,
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformJsonFuncExpr")]
    pub(super) fn json_function(&self, function: &raw::JsonFuncExpr<'m, D>) -> Result<Expr<'m, D>> {
        let raw::JsonFuncExpr { op, pathspec: path, on_empty, on_error, wrapper, quotes, location, .. } = *function;
        let output = function.output.map(|output| (output.type_name, output.returning.format));
        let query = PathQuery { op, column: None, output, on_empty, on_error, wrapper, quotes, location };
        query.check()?;
        let document = self.json_value(function.context_item, Usage::Document(oids::JSONB))?;
        self.finish_path_query(self.path_node(keyword(op), document, path, function.passing, location)?, &query)
    }

    /// The document of JSON_TABLE, with its path and variables.
    pub(crate) fn json_table_document(&self, table: &raw::JsonTable<'m, D>) -> Result<Expr<'m, D>> {
        let document = self.json_value(table.context_item, Usage::Document(oids::JSONB))?;
        let mut node = self.path_node("JSON_TABLE", document, table.pathspec.string, table.passing, table.location)?;
        node.on_error = self.behavior(table.on_error, Behavior::EmptyArray, FullType::plain(oids::JSONB))?;
        Ok(Expr::new(self.mcx, node))
    }

    /// The value of a column of JSON_TABLE that has a name and a type. A `CaseTestExpr` stands for the row's item.
    pub(crate) fn json_table_column(
        &self,
        column: &raw::JsonTableColumn<'m, D>,
        item_type: Oid,
    ) -> Result<Expr<'m, D>> {
        let raw::JsonTableColumn { name, on_empty, on_error, wrapper, quotes, location, .. } = *column;
        let ty = column.type_name.map(|written| self.type_name(written)).transpose()?.map_or(oids::TEXT, |ty| ty.oid);
        let base = self.catalog.ty(self.catalog.base_type(ty));
        let is_structured = matches!(base.oid, oids::JSON | oids::JSONB | oids::RECORD)
            || base.is_array()
            || base.kind == TypeKind::Composite;
        let op = match column.coltype {
            JsonTableColumnType::Exists => JsonExprOp::Exists,
            JsonTableColumnType::Regular
                if !is_structured && quotes == JsonQuotes::Unspec && wrapper == JsonWrapper::Unspec =>
            {
                JsonExprOp::Value
            }
            _ => JsonExprOp::Query,
        };
        let path = column.pathspec.map_or_else(|| self.member_path(name.map_or("", Str::as_str)), |path| path.string);
        let output = column.type_name.map(|written| (written, column.format.unwrap_or(JsonFormat::DEFAULT)));
        let query = PathQuery { op, column: name, output, on_empty, on_error, wrapper, quotes, location };
        query.check()?;
        let item = Expr::new(self.mcx, CaseTestExpr { ty: FullType::plain(item_type) });
        self.finish_path_query(self.path_node(keyword(op), item, path, List::NIL, location)?, &query)
    }

    /// `$."name"`.
    fn member_path(&self, name: &str) -> raw::Expr<'m, D> {
        let mut path = StrBuf::with_capacity(self.mcx, name.len() + 4);
        path.push_str("$.\"");
        for character in name.chars() {
            if matches!(character, '"' | '\\') {
                path.push('\\');
            }
            path.push(character);
        }
        path.push('"');
        raw::Expr::new(self.mcx, raw::AConst { val: raw::Value::String(path.finish()), location: Location::NONE })
    }

    fn path_node(
        &self,
        keyword: &'static str,
        document: Expr<'m, D>,
        path: raw::Expr<'m, D>,
        passing: List<'m, &'m raw::JsonArgument<'m, D>, D>,
        location: Location,
    ) -> Result<JsonExpr<'m, D>> {
        let written = self.expr(path)?;
        let Some(path) = self.try_cast(
            written,
            Cast { form: CoercionForm::ImplicitCast, ..Cast::explicit(oids::JSONPATH, -1, written.location()) },
        )?
        else {
            let ty = self.catalog.format_type(written.type_oid());
            bail!(DATATYPE_MISMATCH, at written.location(), "JSON path expression must be of type jsonpath, not of type {ty}");
        };
        Ok(JsonExpr {
            keyword,
            document,
            path,
            passing_names: passing.map(self.mcx, |variable| variable.name),
            passing_values: passing.try_map(self.mcx, |variable| self.json_value(variable.val, Usage::Variable))?,
            on_empty: None,
            on_error: None,
            result_type: oids::JSONB,
            typmod: -1,
            collation: Cell::new(Oid::INVALID),
            location,
        })
    }

    /// Adds the type of the result, and what happens when there is none.
    fn finish_path_query(&self, mut node: JsonExpr<'m, D>, query: &PathQuery<'_, 'm, D>) -> Result<Expr<'m, D>> {
        let ty = match (query.output, query.op) {
            (Some((name, format)), _) => self.json_output(name, format, false)?,
            (None, JsonExprOp::Exists) => FullType::plain(oids::BOOL),
            (None, JsonExprOp::Query) => FullType::plain(oids::JSONB),
            (None, JsonExprOp::Value) => {
                FullType { collation: oids::collation::DEFAULT, ..FullType::plain(oids::TEXT) }
            }
        };
        (node.result_type, node.typmod, node.collation) = (ty.oid, ty.typmod, Cell::new(ty.collation));
        if query.op == JsonExprOp::Exists {
            node.on_error = self.behavior(query.on_error, Behavior::False, ty)?;
        } else {
            node.on_empty = self.behavior(query.on_empty, Behavior::Null, ty)?;
            node.on_error = self.behavior(query.on_error, Behavior::Null, ty)?;
        }
        Ok(Expr::new(self.mcx, node))
    }

    /// The value ON EMPTY or ON ERROR. Only that of DEFAULT is cast here; the others are converted at run time.
    fn behavior(
        &self,
        written: Option<&raw::JsonBehavior<'m, D>>,
        default: Behavior,
        ty: FullType,
    ) -> Result<Option<Expr<'m, D>>> {
        if let Some(value) = written.and_then(|written| written.expr) {
            return self.default_behavior(self.expr(value)?, ty).map(Some);
        }
        let jsonb = |text| Const::new(FullType::plain(oids::JSONB), Datum::Text(text));
        let value = match written.map_or(default, |written| written.btype) {
            Behavior::Error => return Ok(None),
            Behavior::True => Const::bool(true),
            Behavior::False => Const::bool(false),
            Behavior::EmptyArray => jsonb(name!("[]")),
            Behavior::EmptyObject => jsonb(name!("{}")),
            Behavior::Null | Behavior::Unknown | Behavior::Default => Const::null(ty),
        };
        Ok(Some(Expr::new(self.mcx, value)))
    }

    fn default_behavior(&self, value: Expr<'m, D>, ty: FullType) -> Result<Expr<'m, D>> {
        let (source, location) = (value.type_oid(), value.location());
        if !is_call_or_constant(value) {
            bail!(DATATYPE_MISMATCH, at location, "can only specify a constant, non-aggregate function, or operator expression for DEFAULT");
        }
        if has_local_column(value) {
            bail!(DATATYPE_MISMATCH, at location, "DEFAULT expression must not contain column references");
        }
        if self.returns_set(value) {
            bail!(DATATYPE_MISMATCH, at location, "DEFAULT expression must not return a set");
        }
        if value.collation().is_valid() && ty.collation.is_valid() && value.collation() != ty.collation {
            let [own, wanted] = [value.collation(), ty.collation].map(|oid| &self.catalog.collation(oid).name);
            return Err(error!(COLLATION_MISMATCH, at location, "collation of DEFAULT expression conflicts with RETURNING clause")
                .with_detail(format!("\"{own}\" versus \"{wanted}\"")));
        }
        let is_null = value.get::<Const<'m>>().is_some_and(Const::is_null);
        if is_null || source == oids::JSONB || source == oids::BOOL && self.catalog.base_type(ty.oid) != oids::INT4 {
            return Ok(value);
        }
        // An explicit cast would silently cut a string to length.
        let context = if self.is_string(ty.oid) { CastContext::Assignment } else { CastContext::Explicit };
        self.try_cast(value, Cast { context, ..Cast::explicit(ty.oid, ty.typmod, location) })?.ok_or_else(|| {
            let [source, target] = [source, ty.oid].map(|oid| self.catalog.format_type(oid));
            error!(CANNOT_COERCE, at location, "cannot cast behavior expression of type {source} to {target}")
                .with_hint(format!("You will need to explicitly cast the expression to type {target}."))
        })
    }
}

impl<D: Design> PathQuery<'_, '_, D> {
    /// Checks that its clauses suit its function.
    fn check(&self) -> Result<()> {
        if let Some((_, format)) = self.output.filter(|(_, format)| format.format_type != JsonFormatType::Default)
            && self.op != JsonExprOp::Query
        {
            bail!(SYNTAX_ERROR, at format.location, "cannot specify FORMAT JSON in RETURNING clause of {}()", keyword(self.op));
        }
        if self.quotes == JsonQuotes::Omit
            && matches!(self.wrapper, JsonWrapper::Conditional | JsonWrapper::Unconditional)
        {
            bail!(SYNTAX_ERROR, at self.location, "SQL/JSON QUOTES behavior must not be specified when WITH WRAPPER is used");
        }
        for (clause, behavior) in [("ON EMPTY", self.on_empty), ("ON ERROR", self.on_error)] {
            if let Some(behavior) = behavior {
                check_behavior(self.op, self.column, clause, behavior.btype)
                    .map_err(|error| error.at(behavior.location))?;
            }
        }
        Ok(())
    }
}

fn check_behavior(op: JsonExprOp, column: Option<Str<'_>>, clause: &str, behavior: Behavior) -> Result<()> {
    use Behavior::*;
    let (allowed, spelled, columns): (&[Behavior], _, _) = match op {
        JsonExprOp::Exists => (&[Error, True, False, Unknown], "ERROR, TRUE, FALSE, or UNKNOWN", "EXISTS"),
        JsonExprOp::Value => (&[Error, Null, Default], "ERROR, NULL, or DEFAULT expression", "scalar"),
        JsonExprOp::Query => (
            &[Error, Null, EmptyArray, EmptyObject, Default],
            "ERROR, NULL, EMPTY ARRAY, EMPTY OBJECT, or DEFAULT expression",
            "formatted",
        ),
    };
    let (error, user) = match column {
        _ if allowed.contains(&behavior) => return Ok(()),
        Some(name) => {
            (error!(SYNTAX_ERROR, "invalid {clause} behavior for column \"{name}\""), format!("{columns} columns"))
        }
        None => (error!(SYNTAX_ERROR, "invalid {clause} behavior"), format!("{}()", keyword(op))),
    };
    Err(error.with_detail(format!("Only {spelled} is allowed in {clause} for {user}.")))
}

fn keyword(op: JsonExprOp) -> &'static str {
    match op {
        JsonExprOp::Exists => "JSON_EXISTS",
        JsonExprOp::Query => "JSON_QUERY",
        JsonExprOp::Value => "JSON_VALUE",
    }
}

/// Whether `expr` is a constant, a function call or an operator, under any casts.
fn is_call_or_constant<D: Design>(mut expr: Expr<'_, D>) -> bool {
    loop {
        expr = match expr.kind() {
            ExprKind::Const(_) | ExprKind::FuncExpr(_) | ExprKind::OpExpr(_) => return true,
            ExprKind::CoerceViaIo(&CoerceViaIo { arg, .. })
            | ExprKind::CoerceToDomain(&CoerceToDomain { arg, .. })
            | ExprKind::ArrayCoerceExpr(&ArrayCoerceExpr { arg, .. })
            | ExprKind::ConvertRowtypeExpr(&ConvertRowtypeExpr { arg, .. })
            | ExprKind::RelabelType(&RelabelType { arg, .. })
            | ExprKind::CollateExpr(&CollateExpr { arg, .. }) => arg,
            _ => return false,
        };
    }
}
