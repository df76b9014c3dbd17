//! Constants, names, sort orders and window frames as SQL. Nothing here depends on the list layout.

use pgloop_base::Oid;
use pgloop_catalog::{Catalog, oids, quote_identifier, strategy};
use pgloop_nodes::expr::{BoolTestType, Const, Datum};
use pgloop_nodes::plan::SortKey;
use pgloop_nodes::raw::frame;
use pgloop_values::{Typed, output};

pub(super) fn identifier(name: &str) -> String {
    quote_identifier(name).to_string()
}

/// A constant, with its type unless a bare literal would be read as that type.
pub(super) fn constant(catalog: &Catalog, constant: &Const<'_>) -> String {
    let (mut text, is_evident) = literal(catalog, constant);
    if !is_evident {
        text = format!("{text}::{}", catalog.format_type_with_typmod(constant.type_oid, constant.typmod));
    }
    let collation = constant.collation.get();
    if collation.is_valid() && collation != catalog.ty(constant.type_oid).collation {
        text += &collate(catalog, collation);
    }
    text
}

/// A constant without its type, and whether that goes without saying.
pub(super) fn literal(catalog: &Catalog, constant: &Const<'_>) -> (String, bool) {
    match (constant.value, constant.type_oid) {
        (Datum::Null, _) => ("NULL".to_owned(), false),
        (Datum::Bool(value), _) => (value.to_string(), true),
        (Datum::Int(value @ 0..), oids::INT4) => (value.to_string(), true),
        (Datum::Text(text), oids::NUMERIC) if text.starts_with(|c: char| c.is_ascii_digit()) && text.contains('.') => {
            (text.to_string(), constant.typmod < 0)
        }
        (value, type_oid) => {
            let text = output(catalog, Typed { value, type_oid }).to_string();
            (format!("'{}'", text.replace('\'', "''")), type_oid == oids::UNKNOWN)
        }
    }
}

pub(super) fn collate(catalog: &Catalog, collation: Oid) -> String {
    format!(" COLLATE {}", quote_identifier(catalog.collation(collation).name.as_str()))
}

/// A function's name, with its schema if that is not on the search path.
pub(super) fn function_name(catalog: &Catalog, function: Oid) -> String {
    let function = catalog.function(function);
    let name = identifier(function.name.as_str());
    if catalog.search_path().contains(&function.namespace) {
        return name;
    }
    format!("{}.{name}", quote_identifier(catalog.namespace(function.namespace).name.as_str()))
}

pub(super) fn boolean_test(test: BoolTestType) -> &'static str {
    match test {
        BoolTestType::IsTrue => "IS TRUE",
        BoolTestType::IsNotTrue => "IS NOT TRUE",
        BoolTestType::IsFalse => "IS FALSE",
        BoolTestType::IsNotFalse => "IS NOT FALSE",
        BoolTestType::IsUnknown => "IS UNKNOWN",
        BoolTestType::IsNotUnknown => "IS NOT UNKNOWN",
    }
}

/// What sets a sort key apart from the default order of its type.
pub(super) fn sort_order(catalog: &Catalog, key: &SortKey, type_oid: Oid) -> String {
    let mut text = String::new();
    if key.collation.is_valid() && key.collation != catalog.ty(type_oid).collation {
        text += &collate(catalog, key.collation);
    }
    let defaults = catalog.type_operators(type_oid);
    if key.operator == defaults.greater {
        text += " DESC";
    } else if key.operator != defaults.less {
        text += &format!(" USING {}", catalog.operator(key.operator).name.as_str());
    }
    let descends = catalog.ordering_membership(key.operator).is_some_and(|member| member.strategy == strategy::GREATER);
    match (key.nulls_first, descends) {
        (true, false) => text + " NULLS FIRST",
        (false, true) => text + " NULLS LAST",
        _ => text,
    }
}

/// A window's frame, unless it is the default. `start` and `end` are its offsets.
pub(super) fn window_frame(options: u32, start: &str, end: &str) -> Option<String> {
    let has = |bit: u32| options & bit != 0;
    let first_of = |choices: &[(u32, &'static str)]| choices.iter().find(|(bit, _)| has(*bit)).map_or("", |(_, w)| w);
    // The bits of the end are those of the start, shifted by one.
    let bound = |shift: u32, offset: &str| match options >> shift {
        bits if bits & frame::START_UNBOUNDED_PRECEDING != 0 => "UNBOUNDED PRECEDING".to_owned(),
        bits if bits & frame::START_UNBOUNDED_FOLLOWING != 0 => "UNBOUNDED FOLLOWING".to_owned(),
        bits if bits & frame::START_OFFSET_PRECEDING != 0 => format!("{offset} PRECEDING"),
        bits if bits & frame::START_OFFSET_FOLLOWING != 0 => format!("{offset} FOLLOWING"),
        _ => "CURRENT ROW".to_owned(),
    };
    let unit = first_of(&[(frame::RANGE, "RANGE"), (frame::ROWS, "ROWS"), (frame::GROUPS, "GROUPS")]);
    let exclusion = first_of(&[
        (frame::EXCLUDE_CURRENT_ROW, " EXCLUDE CURRENT ROW"),
        (frame::EXCLUDE_GROUP, " EXCLUDE GROUP"),
        (frame::EXCLUDE_TIES, " EXCLUDE TIES"),
    ]);
    has(frame::NONDEFAULT).then(|| match has(frame::BETWEEN) {
        true => format!("{unit} BETWEEN {} AND {}{exclusion}", bound(0, start), bound(1, end)),
        false => format!("{unit} {}{exclusion}", bound(0, start)),
    })
}
