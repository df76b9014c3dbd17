//! The name that a result column gets when it is given none.

use pgloop_nodes::expr::{Expr, SubLink};
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{
    self, AExprKind, ExprKind as Raw, IndirectionKind, JsonExprOp, MinMaxOp, SubLinkType, XmlExprOp,
};
use pgloop_nodes::tree::{Step, visit};

use super::constant::describe_keyword;

/// The name of the column that `raw` computes. A scalar subquery has that of its own column, which is in `analyzed`.
#[inline]
#[doc(alias = "FigureColname")]
pub(crate) fn column_name<'m, D: Design>(raw: raw::Expr<'m, D>, analyzed: Expr<'m, D>) -> Str<'m> {
    let last_field = raw.get::<raw::ColumnRef<'m, D>>().and_then(|column| column.fields.last()?.name());
    last_field.or_else(|| derive_name(raw, Some(analyzed))).unwrap_or(name!("?column?"))
}

/// The name that `raw` suggests, if any.
pub(crate) fn raw_column_name<'m, D: Design>(raw: raw::Expr<'m, D>) -> Option<Str<'m>> {
    derive_name(raw, None)
}

/// Looks through casts, CASE and subscripts for something with a name of its own. If there is nothing, the outermost
/// cast or CASE gives the name.
fn derive_name<'m, D: Design>(mut raw: raw::Expr<'m, D>, analyzed: Option<Expr<'m, D>>) -> Option<Str<'m>> {
    let mut fallback = None;
    loop {
        raw = match raw.kind() {
            Raw::Collate(collate) => collate.arg,
            Raw::Cast(cast) => {
                fallback = fallback.or(cast.type_name.names.last());
                cast.arg
            }
            Raw::Case(case) => {
                fallback = fallback.or(Some(name!("case")));
                let Some(default) = case.defresult else { return fallback };
                default
            }
            Raw::Indirection(parts) => match parts.indirection.iter().filter_map(field_name).last() {
                None => parts.arg,
                name => return name,
            },
            Raw::SubLink(link) if link.sub_link_type == SubLinkType::Expr => {
                return analyzed.and_then(|analyzed| subquery_column(analyzed, link.location)).or(fallback);
            }
            _ => return own_name(raw).or(fallback),
        };
    }
}

fn field_name<'m, D: Design>(step: raw::Indirection<'m, D>) -> Option<Str<'m>> {
    if let IndirectionKind::Field(name) = step.kind() { Some(name) } else { None }
}

/// The name of the column of the sublink at `location`.
fn subquery_column<'m, D: Design>(analyzed: Expr<'m, D>, location: Location) -> Option<Str<'m>> {
    let mut found = None;
    visit(&analyzed, |part| {
        found = part.get::<SubLink<'m, D>>().filter(|link| link.location == location);
        if found.is_some() { Step::Stop } else { Step::Descend }
    });
    found?.query.target_list.first()?.name.get()
}

fn own_name<'m, D: Design>(raw: raw::Expr<'m, D>) -> Option<Str<'m>> {
    Some(match raw.kind() {
        Raw::Column(column) => column.fields.iter().filter_map(raw::Field::name).last()?,
        Raw::Func(call) => call.funcname.last()?,
        Raw::Binary(binary) if binary.kind == AExprKind::Nullif => name!("nullif"),
        Raw::Grouping(_) => name!("grouping"),
        Raw::MergeAction(_) => name!("merge_action"),
        Raw::SubLink(link) if link.sub_link_type == SubLinkType::Exists => name!("exists"),
        Raw::SubLink(link) if link.sub_link_type == SubLinkType::Array => name!("array"),
        Raw::Array(_) => name!("array"),
        Raw::Row(_) => name!("row"),
        Raw::Coalesce(_) => name!("coalesce"),
        Raw::MinMax(extreme) if extreme.op == MinMaxOp::Greatest => name!("greatest"),
        Raw::MinMax(_) => name!("least"),
        Raw::SqlValue(function) => describe_keyword(function.op).1,
        Raw::Xml(xml) => xml_name(xml.op)?,
        Raw::XmlSerialize(_) => name!("xmlserialize"),
        Raw::JsonFunc(function) => json_name(function.op),
        Raw::JsonParse(_) => name!("json"),
        Raw::JsonScalar(_) => name!("json_scalar"),
        Raw::JsonSerialize(_) => name!("json_serialize"),
        Raw::JsonObject(_) => name!("json_object"),
        Raw::JsonArray(_) | Raw::JsonArrayQuery(_) => name!("json_array"),
        Raw::JsonObjectAgg(_) => name!("json_objectagg"),
        Raw::JsonArrayAgg(_) => name!("json_arrayagg"),
        _ => return None,
    })
}

fn xml_name(op: XmlExprOp) -> Option<Str<'static>> {
    Some(match op {
        XmlExprOp::Xmlconcat => name!("xmlconcat"),
        XmlExprOp::Xmlelement => name!("xmlelement"),
        XmlExprOp::Xmlforest => name!("xmlforest"),
        XmlExprOp::Xmlparse => name!("xmlparse"),
        XmlExprOp::Xmlpi => name!("xmlpi"),
        XmlExprOp::Xmlroot => name!("xmlroot"),
        XmlExprOp::Document => return None,
    })
}

fn json_name(op: JsonExprOp) -> Str<'static> {
    match op {
        JsonExprOp::Exists => name!("json_exists"),
        JsonExprOp::Query => name!("json_query"),
        JsonExprOp::Value => name!("json_value"),
    }
}
