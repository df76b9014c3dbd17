//! SQL/JSON: values with a FORMAT, RETURNING, the constructors, and IS JSON.

use pgloop_catalog::oids::func;
use pgloop_catalog::{CastContext, TypeKind, category, oids};
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{self, JsonEncoding, JsonFormat, JsonFormatType, JsonValueType};

use super::call::Site;
use super::sublink::only_column_type;
use crate::coerce::{Cast, cannot_cast};
use crate::state::Analyzer;

/// What a value is taken for when it has no FORMAT.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    /// Itself, whatever its type.
    Member,
    /// The text of a document.
    Text,
    /// A document, which is cast to this type.
    Document(Oid),
    /// A variable of a path: a scalar that paths know, or else converted to jsonb.
    Variable,
}

/// The parts of a JSON constructor other than its RETURNING.
struct Constructor<'m, D: Design> {
    keyword: &'static str,
    args: Exprs<'m, D>,
    call: Option<Expr<'m, D>>,
    absent_on_null: bool,
    unique_keys: bool,
    location: Location,
}

impl<'m, D: Design> Constructor<'m, D> {
    fn new(keyword: &'static str, args: Exprs<'m, D>, location: Location) -> Self {
        Constructor { keyword, args, call: None, absent_on_null: false, unique_keys: false, location }
    }
}

/// The type of a constructor's result, and the place of its FORMAT.
#[derive(Clone, Copy)]
struct Returning {
    ty: FullType,
    format: Location,
}

impl Returning {
    fn plain(oid: Oid) -> Self {
        Returning { ty: FullType::plain(oid), format: Location::NONE }
    }

    /// The type that is built, and then cast.
    fn built_type(self) -> Oid {
        if self.ty.oid == oids::JSONB && self.format == Location::NONE { oids::JSONB } else { oids::JSON }
    }
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    pub(super) fn is_string(&self, oid: Oid) -> bool {
        self.catalog.ty(oid).category == category::STRING
    }

    #[doc(alias = "transformJsonValueExpr")]
    pub(super) fn json_value(&self, value: &raw::JsonValueExpr<'m, D>, usage: Usage) -> Result<Expr<'m, D>> {
        self.formatted(self.expr(value.raw_expr)?, value.format, usage)
    }

    pub(super) fn formatted(&self, expr: Expr<'m, D>, format: JsonFormat, usage: Usage) -> Result<Expr<'m, D>> {
        let expr = self.unknown_to_text(expr)?;
        let (source, has_format) = (expr.type_oid(), format.format_type != JsonFormatType::Default);
        if format.encoding != JsonEncoding::Default && source != oids::BYTEA {
            bail!(DATATYPE_MISMATCH, at format.location, "JSON ENCODING clause is only allowed for bytea input type");
        }
        let is_json = matches!(source, oids::JSON | oids::JSONB);
        let is_text = !is_json && (has_format || matches!(usage, Usage::Text | Usage::Document(oids::JSON)));
        let target = match usage {
            Usage::Document(target) => target,
            _ if is_text => oids::JSON,
            Usage::Variable if !has_format && !self.is_path_scalar(source) => oids::JSONB,
            _ => return Ok(expr),
        };
        let location = expr.location();
        if matches!(usage, Usage::Member | Usage::Text) && source != oids::BYTEA && !self.is_string(source) {
            let how = if has_format { "explicit" } else { "implicit" };
            bail!(DATATYPE_MISMATCH, at format.location.or(location), "cannot use non-string types with {how} FORMAT JSON clause");
        }
        let expr =
            if is_text && source == oids::BYTEA { self.recoded(expr, format.encoding, oids::TEXT) } else { expr };
        match self.try_cast(expr, Cast::explicit(target, -1, location))? {
            Some(cast) => Ok(cast),
            None if usage != Usage::Variable => Err(cannot_cast(self.catalog, expr.type_oid(), target).at(location)),
            None if target == oids::JSONB => Ok(self.builtin_call(func::TO_JSONB, List::of(self.mcx, [expr]))),
            None => Ok(self.builtin_call(func::TO_JSON, List::of(self.mcx, [expr]))),
        }
    }

    fn is_path_scalar(&self, oid: Oid) -> bool {
        use oids::*;
        self.is_string(oid)
            || matches!(oid, BOOL | INT2 | INT4 | INT8 | FLOAT4 | FLOAT8 | NUMERIC)
            || matches!(oid, DATE | TIME | TIMETZ | TIMESTAMP | TIMESTAMPTZ)
    }

    /// Converts bytea to text, or text to bytea.
    fn recoded(&self, expr: Expr<'m, D>, encoding: JsonEncoding, target: Oid) -> Expr<'m, D> {
        let encoding = match encoding {
            JsonEncoding::Default | JsonEncoding::Utf8 => name!("UTF8"),
            JsonEncoding::Utf16 => name!("UTF16"),
            JsonEncoding::Utf32 => name!("UTF32"),
        };
        let ty = FullType { collation: oids::collation::C, ..FullType::plain(oids::NAME) };
        let args = List::of(self.mcx, [expr, Expr::new(self.mcx, Const::new(ty, Datum::Text(encoding)))]);
        self.builtin_call(if target == oids::TEXT { func::CONVERT_FROM } else { func::CONVERT_TO }, args)
    }

    fn builtin_call(&self, function: Oid, args: Exprs<'m, D>) -> Expr<'m, D> {
        let result_type = self.catalog.function(function).result;
        let call = FuncExpr {
            function,
            result_type,
            returns_set: false,
            variadic: false,
            form: CoercionForm::ExplicitCall,
            collation: Cell::new(self.catalog.ty(result_type).collation),
            input_collation: Cell::new(self.input_collation(args)),
            args,
            location: Location::NONE,
        };
        Expr::new(self.mcx, call)
    }

    /// The type after RETURNING. Its FORMAT needs a type that holds text, unless `formats_any_type`.
    pub(super) fn json_output(
        &self,
        name: &raw::TypeName<'m, D>,
        format: JsonFormat,
        formats_any_type: bool,
    ) -> Result<FullType> {
        let (ty, location) = (self.type_name(name)?, format.location);
        if name.setof {
            bail!(FEATURE_NOT_SUPPORTED, "returning SETOF types is not supported in SQL/JSON functions");
        }
        if self.catalog.ty(ty.oid).kind == TypeKind::Pseudo {
            bail!(FEATURE_NOT_SUPPORTED, "returning pseudo-types is not supported in SQL/JSON functions");
        }
        let holds_text = matches!(ty.oid, oids::BYTEA | oids::JSON | oids::JSONB) || self.is_string(ty.oid);
        if format.format_type != JsonFormatType::Default && !formats_any_type && !holds_text {
            bail!(FEATURE_NOT_SUPPORTED, at location, "cannot use JSON format with non-string output types");
        }
        match format.encoding {
            JsonEncoding::Default => Ok(ty),
            _ if ty.oid != oids::BYTEA => {
                bail!(FEATURE_NOT_SUPPORTED, at location, "cannot set JSON encoding for non-bytea output types")
            }
            JsonEncoding::Utf8 => Ok(ty),
            _ => Err(error!(FEATURE_NOT_SUPPORTED, at location, "unsupported JSON encoding")
                .with_hint("Only UTF8 JSON encoding is supported.")),
        }
    }

    /// Without RETURNING, a constructor gives jsonb if it is given any, and otherwise json.
    fn constructor_returning(&self, output: Option<&raw::JsonOutput<'m, D>>, has_jsonb: bool) -> Result<Returning> {
        let Some(output) = output else {
            return Ok(Returning::plain(if has_jsonb { oids::JSONB } else { oids::JSON }));
        };
        let format = output.returning.format;
        Ok(Returning { ty: self.json_output(output.type_name, format, true)?, format: format.location })
    }

    fn construct(&self, constructor: Constructor<'m, D>, returning: Returning) -> Result<Expr<'m, D>> {
        let Constructor { keyword, args, call, absent_on_null, unique_keys, location } = constructor;
        let FullType { oid: result_type, typmod, .. } = returning.ty;
        let coercion = match returning.built_type() {
            built if built == result_type => None,
            built => {
                let value = Expr::new(self.mcx, CaseTestExpr { ty: FullType::plain(built) });
                let target = if result_type == oids::BYTEA { oids::TEXT } else { result_type };
                let cast = self.cast(value, Cast::explicit(target, typmod, returning.format))?;
                Some(if target == result_type { cast } else { self.recoded(cast, JsonEncoding::Default, oids::BYTEA) })
            }
        };
        let collation = Cell::new(self.catalog.ty(result_type).collation);
        let node = JsonConstructorExpr {
            keyword,
            args,
            call,
            coercion,
            result_type,
            typmod,
            collation,
            absent_on_null,
            unique_keys,
            location,
        };
        Ok(Expr::new(self.mcx, node))
    }

    #[doc(alias = "transformJsonObjectConstructor")]
    pub(super) fn json_object(&self, object: &raw::JsonObjectConstructor<'m, D>) -> Result<Expr<'m, D>> {
        let mut args = OwnedList::new();
        for pair in object.exprs {
            args.append_all(self.mcx, [self.expr(pair.key)?, self.json_value(pair.value, Usage::Member)?]);
        }
        let returning = self.constructor_returning(object.output, has_jsonb(&args))?;
        let constructor = Constructor::new("JSON_OBJECT", args.share(), object.location);
        self.construct(
            Constructor { absent_on_null: object.absent_on_null, unique_keys: object.unique, ..constructor },
            returning,
        )
    }

    #[doc(alias = "transformJsonArrayConstructor")]
    pub(super) fn json_array(&self, array: &raw::JsonArrayConstructor<'m, D>) -> Result<Expr<'m, D>> {
        let args = array.exprs.try_map(self.mcx, |value| self.json_value(value, Usage::Member))?;
        let constructor = Constructor::new("JSON_ARRAY", args, array.location);
        let returning = self.constructor_returning(array.output, has_jsonb(args))?;
        self.construct(Constructor { absent_on_null: array.absent_on_null, ..constructor }, returning)
    }

    /// `JSON_ARRAY(query)` is `(SELECT JSON_ARRAYAGG(a) FROM (query) q(a))`.
    pub(super) fn json_array_of_query(&self, array: &raw::JsonArrayQueryConstructor<'m, D>) -> Result<Expr<'m, D>> {
        let (mcx, location) = (self.mcx, array.location);
        let fields = List::of(mcx, [name!("q").into(), name!("a").into()]);
        let arg = mcx.node(raw::JsonValueExpr {
            raw_expr: raw::Expr::new(mcx, raw::ColumnRef { fields, location }),
            format: array.format,
        });
        let constructor = mcx.node(raw::JsonAggConstructor {
            output: array.output,
            agg_filter: None,
            agg_order: List::NIL,
            over: None,
            location,
        });
        let val = raw::Expr::new(mcx, raw::JsonArrayAgg { constructor, arg, absent_on_null: array.absent_on_null });
        let alias = Some(mcx.node(raw::Alias { aliasname: name!("q"), colnames: List::of(mcx, [name!("a")]) }));
        let select = raw::SelectStmt {
            target_list: List::of(mcx, [mcx.node(raw::ResTarget { name: None, val, location })]),
            from_clause: List::of(
                mcx,
                [raw::FromItem::new(mcx, raw::RangeSubselect { lateral: false, subquery: array.query, alias })],
            ),
            ..raw::SelectStmt::empty()
        };
        let query = self.sublink_query(mcx.node(select), location)?;
        query
            .range_table
            .first()
            .and_then(|entry| entry.subquery())
            .map(|inner| only_column_type(inner, location))
            .transpose()?;
        let result_type = only_column_type(query, location)?;
        Ok(Expr::new(mcx, SubLink { kind: SubLinkType::Expr, id: 0, test: None, query, result_type, location }))
    }

    pub(super) fn json_object_agg(&self, aggregate: &raw::JsonObjectAgg<'m, D>) -> Result<Expr<'m, D>> {
        let args = [self.expr(aggregate.arg.key)?, self.json_value(aggregate.arg.value, Usage::Member)?];
        let functions = match (aggregate.absent_on_null, aggregate.unique) {
            (false, false) => [func::JSON_OBJECT_AGG, func::JSONB_OBJECT_AGG],
            (false, true) => [func::JSON_OBJECT_AGG_UNIQUE, func::JSONB_OBJECT_AGG_UNIQUE],
            (true, false) => [func::JSON_OBJECT_AGG_STRICT, func::JSONB_OBJECT_AGG_STRICT],
            (true, true) => [func::JSON_OBJECT_AGG_UNIQUE_STRICT, func::JSONB_OBJECT_AGG_UNIQUE_STRICT],
        };
        let constructor = Constructor::new("JSON_OBJECTAGG", List::NIL, aggregate.constructor.location);
        let constructor =
            Constructor { absent_on_null: aggregate.absent_on_null, unique_keys: aggregate.unique, ..constructor };
        self.json_aggregate(constructor, aggregate.constructor, functions, OwnedList::of(self.mcx, args))
    }

    pub(super) fn json_array_agg(&self, aggregate: &raw::JsonArrayAgg<'m, D>) -> Result<Expr<'m, D>> {
        let args = OwnedList::of(self.mcx, [self.json_value(aggregate.arg, Usage::Member)?]);
        let absent_on_null = aggregate.absent_on_null;
        let functions = if absent_on_null {
            [func::JSON_AGG_STRICT, func::JSONB_AGG_STRICT]
        } else {
            [func::JSON_AGG, func::JSONB_AGG]
        };
        let constructor = Constructor::new("JSON_ARRAYAGG", List::NIL, aggregate.constructor.location);
        self.json_aggregate(Constructor { absent_on_null, ..constructor }, aggregate.constructor, functions, args)
    }

    /// `functions` are the aggregates that give json and jsonb.
    fn json_aggregate(
        &self,
        constructor: Constructor<'m, D>,
        clauses: &raw::JsonAggConstructor<'m, D>,
        functions: [Oid; 2],
        args: OwnedList<'m, Expr<'m, D>, D>,
    ) -> Result<Expr<'m, D>> {
        let raw::JsonAggConstructor { output, agg_filter, agg_order, over, location } = *clauses;
        let returning = self.constructor_returning(output, has_jsonb(&args))?;
        let function = self.catalog.function(functions[usize::from(returning.built_type() == oids::JSONB)]);
        let filter = self.filter(agg_filter)?;
        if over.is_some() && !agg_order.is_empty() {
            bail!(FEATURE_NOT_SUPPORTED, at location, "aggregate ORDER BY is not implemented for window functions");
        }
        let bare = raw::FuncCall::new(List::NIL, List::NIL, raw::CoercionForm::SqlSyntax, location);
        let site =
            Site { written: &raw::FuncCall { agg_order, over, ..bare }, args, filter, srf_before: self.last_srf.get() };
        let call = Some(self.aggregate_or_window(site, function, function.result, false)?);
        self.construct(Constructor { call, ..constructor }, returning)
    }

    pub(super) fn json_parse(&self, parse: &raw::JsonParseExpr<'m, D>) -> Result<Expr<'m, D>> {
        let (unique_keys, location) = (parse.unique_keys, parse.location);
        let arg = if unique_keys {
            let text = self.json_text(parse.expr.raw_expr, parse.expr.format)?;
            if text.type_oid() != oids::TEXT {
                bail!(DATATYPE_MISMATCH, at location, "cannot use non-string types with WITH UNIQUE KEYS clause");
            }
            text
        } else {
            self.json_value(parse.expr, Usage::Document(oids::JSON))?
        };
        let constructor = Constructor::new("JSON", List::of(self.mcx, [arg]), location);
        self.construct(Constructor { unique_keys, ..constructor }, Returning::plain(oids::JSON))
    }

    pub(super) fn json_scalar(&self, scalar: &raw::JsonScalarExpr<'m, D>) -> Result<Expr<'m, D>> {
        let args = List::of(self.mcx, [self.unknown_to_text(self.expr(scalar.expr)?)?]);
        self.construct(Constructor::new("JSON_SCALAR", args, scalar.location), Returning::plain(oids::JSON))
    }

    pub(super) fn json_serialize(&self, serialize: &raw::JsonSerializeExpr<'m, D>) -> Result<Expr<'m, D>> {
        let args = List::of(self.mcx, [self.json_value(serialize.expr, Usage::Text)?]);
        let returning = match serialize.output {
            Some(output) => self.constructor_returning(Some(output), false)?,
            None => Returning::plain(oids::TEXT),
        };
        if returning.ty.oid != oids::BYTEA && !self.is_string(returning.ty.oid) {
            let ty = self.catalog.format_type(returning.ty.oid);
            return Err(error!(DATATYPE_MISMATCH, "cannot use type {ty} in RETURNING clause of JSON_SERIALIZE()")
                .with_hint("Try returning a string type or bytea."));
        }
        self.construct(Constructor::new("JSON_SERIALIZE", args, serialize.location), returning)
    }

    /// A value to be parsed, as `text` if it is a string or bytea.
    fn json_text(&self, value: raw::Expr<'m, D>, format: JsonFormat) -> Result<Expr<'m, D>> {
        let value = self.unknown_to_text(self.expr(value)?)?;
        if value.type_oid() == oids::BYTEA {
            return Ok(self.recoded(value, format.encoding, oids::TEXT));
        }
        if format.encoding != JsonEncoding::Default {
            bail!(FEATURE_NOT_SUPPORTED, at format.location, "cannot use JSON FORMAT ENCODING clause for non-bytea input types");
        }
        let is_string = self.is_string(value.type_oid());
        Ok(if is_string { self.try_coerce(value, oids::TEXT, -1, CastContext::Implicit)? } else { None }
            .unwrap_or(value))
    }

    pub(super) fn json_predicate(&self, predicate: &raw::JsonIsPredicate<'m, D>) -> Result<Expr<'m, D>> {
        let arg = self.json_text(predicate.expr, predicate.format)?;
        if !matches!(arg.type_oid(), oids::TEXT | oids::JSON | oids::JSONB) {
            bail!(
                DATATYPE_MISMATCH,
                "cannot use type {} in IS JSON predicate",
                self.catalog.format_type(arg.type_oid())
            );
        }
        let item_kind = match predicate.item_type {
            JsonValueType::Any => "VALUE",
            JsonValueType::Object => "OBJECT",
            JsonValueType::Array => "ARRAY",
            JsonValueType::Scalar => "SCALAR",
        };
        let (unique_keys, location) = (predicate.unique_keys, predicate.location);
        Ok(Expr::new(self.mcx, JsonIsPredicate { arg, item_kind, unique_keys, location }))
    }
}

fn has_jsonb<'m, D: Design>(args: impl IntoIterator<Item = Expr<'m, D>>) -> bool {
    args.into_iter().any(|arg| arg.type_oid() == oids::JSONB)
}
