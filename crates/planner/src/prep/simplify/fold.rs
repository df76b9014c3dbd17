//! The built-in functions that the planner evaluates. Each gives `None` for a call that it leaves, or that would fail.

use std::cmp::Ordering;

use pgloop_catalog::{Function, oids};
use pgloop_nodes::expr::Datum;
use pgloop_nodes::prelude::*;

/// The modifiers of character types and of `numeric` count a length word.
const LENGTH_WORD: i32 = 4;

/// A comparison of integers or booleans, or the equality of texts.
pub(super) fn compare(function: &Function, left: Datum<'_>, right: Datum<'_>) -> Option<bool> {
    let (test, order) = match (left, right) {
        (Datum::Int(left), Datum::Int(right)) => (integer_operation(function)?, left.cmp(&right)),
        (Datum::Bool(left), Datum::Bool(right)) => (builtin_name(function)?.strip_prefix("bool")?, left.cmp(&right)),
        (Datum::Text(left), Datum::Text(right)) => {
            return match function.oid {
                oids::func::TEXTEQ | oids::func::NAMEEQ => Some(left == right),
                oids::func::TEXTNE | oids::func::NAMENE => Some(left != right),
                _ => None,
            };
        }
        _ => return None,
    };
    let holds = match test {
        "eq" => Ordering::is_eq,
        "ne" => Ordering::is_ne,
        "lt" => Ordering::is_lt,
        "le" => Ordering::is_le,
        "gt" => Ordering::is_gt,
        "ge" => Ordering::is_ge,
        _ => return None,
    };
    Some(holds(order))
}

/// A sign, or a cast.
pub(super) fn unary<'m, D: Design>(mcx: Mcx<'m, D>, function: &Function, arg: Datum<'m>) -> Option<Datum<'m>> {
    let (name, source, target) = (builtin_name(function)?, *function.arg_types.first()?, function.result);
    match (arg, integer_operation(function)) {
        (Datum::Int(value), Some("um")) => return integer(value.checked_neg()?, target),
        (Datum::Int(_), Some("up")) => return Some(arg),
        _ => {}
    }
    // A cast's function has the name of the type that it gives.
    match (name, arg) {
        ("int2" | "int4" | "int8" | "oid", Datum::Int(value)) if source != oids::OID => integer(value, target),
        ("int2" | "int4" | "int8", Datum::Text(text)) if source == oids::NUMERIC => integer(text.parse().ok()?, target),
        ("int4", Datum::Bool(value)) => Some(Datum::Int(value.into())),
        ("bool", Datum::Int(value)) => Some(Datum::Bool(value != 0)),
        ("numeric", Datum::Int(value)) => Some(Datum::Text(mcx.format(format_args!("{value}")))),
        ("float8", Datum::Int(value)) => Some(Datum::Float(value as f64)),
        ("float4", Datum::Int(value)) => Some(Datum::Float((value as f32).into())),
        ("float8", Datum::Text(text)) if source == oids::NUMERIC => normal(text.parse().ok()?),
        ("float4", Datum::Text(text)) if source == oids::NUMERIC => normal(text.parse::<f32>().ok()?.into()),
        ("text", Datum::Bool(value)) => Some(Datum::Text(if value { name!("true") } else { name!("false") })),
        ("text", Datum::Text(text)) if source == oids::BPCHAR => Some(Datum::Text(mcx.str(text.trim_end_matches(' ')))),
        ("text" | "varchar", Datum::Text(_)) if source == oids::NAME => Some(arg),
        _ => None,
    }
}

/// Integer arithmetic, or a cast to a type modifier; `third` says whether such a cast was written.
pub(super) fn binary<'m, D: Design>(
    mcx: Mcx<'m, D>,
    function: &Function,
    left: Datum<'m>,
    right: Datum<'m>,
    third: Option<Datum<'m>>,
) -> Option<Datum<'m>> {
    match (left, right) {
        (Datum::Int(left), Datum::Int(right)) => {
            let operation = match integer_operation(function)? {
                "pl" => i64::checked_add,
                "mi" => i64::checked_sub,
                "mul" => i64::checked_mul,
                "div" => i64::checked_div,
                "mod" => i64::checked_rem,
                _ => return None,
            };
            integer(operation(left, right)?, function.result)
        }
        (Datum::Text(text), Datum::Int(typmod)) => {
            let size = usize::try_from(typmod - i64::from(LENGTH_WORD)).ok()?;
            let may_cut = matches!(third, Some(Datum::Bool(true)));
            match function.oid {
                oids::func::VARCHAR_VARCHAR_INT4_BOOL => fit_length(mcx, text, size, may_cut, false),
                oids::func::BPCHAR_BPCHAR_INT4_BOOL => fit_length(mcx, text, size, may_cut, true),
                oids::func::NUMERIC_NUMERIC_INT4 => fit_scale(mcx, &text, size >> 16, size & 0xffff),
                _ => None,
            }
            .map(Datum::Text)
        }
        _ => None,
    }
}

/// A cast by way of the text form, between integers and strings.
pub(super) fn through_text<'m, D: Design>(
    mcx: Mcx<'m, D>,
    value: Datum<'m>,
    source: Oid,
    target: Oid,
) -> Option<Datum<'m>> {
    let is_string = |oid| matches!(oid, oids::TEXT | oids::VARCHAR | oids::UNKNOWN);
    match value {
        Datum::Null => Some(Datum::Null),
        Datum::Int(value) if is_string(target) => Some(Datum::Text(mcx.format(format_args!("{value}")))),
        Datum::Text(_) if is_string(target) && (is_string(source) || source == oids::UUID) => Some(value),
        Datum::Text(text) if is_string(source) => integer(text.parse().ok()?, target),
        _ => None,
    }
}

/// Whether `function`, which applies the modifier `wanted`, changes no value that has the modifier `known`.
pub(super) fn already_fits(function: Oid, known: i32, wanted: i32) -> bool {
    let scale = |typmod: i32| (typmod - LENGTH_WORD) & 0xffff;
    known >= 0
        && known <= wanted
        && match function {
            oids::func::VARCHAR_VARCHAR_INT4_BOOL
            | oids::func::TIMESTAMP_TIMESTAMP_INT4
            | oids::func::TIMESTAMPTZ_TIMESTAMPTZ_INT4 => true,
            oids::func::NUMERIC_NUMERIC_INT4 => scale(known) == scale(wanted),
            _ => false,
        }
}

fn builtin_name(function: &Function) -> Option<&str> {
    (function.namespace == oids::namespace::PG_CATALOG).then(|| function.name.as_str())
}

/// `pl` for `int4pl`, `int48pl` and so on.
fn integer_operation(function: &Function) -> Option<&str> {
    Some(builtin_name(function)?.strip_prefix("int")?.trim_start_matches(['2', '4', '8']))
}

fn integer<'m>(value: i64, type_oid: Oid) -> Option<Datum<'m>> {
    let fits = match type_oid {
        oids::INT2 => i16::try_from(value).is_ok(),
        oids::INT4 => i32::try_from(value).is_ok(),
        oids::OID => u32::try_from(value).is_ok(),
        other => other == oids::INT8,
    };
    fits.then_some(Datum::Int(value))
}

/// A zero or an infinity may come from a value that is out of range.
fn normal<'m>(value: f64) -> Option<Datum<'m>> {
    value.is_normal().then_some(Datum::Float(value))
}

fn fit_length<'m, D: Design>(mcx: Mcx<'m, D>, text: Str<'m>, size: usize, may_cut: bool, pad: bool) -> Option<Str<'m>> {
    match text.char_indices().nth(size) {
        Some((end, _)) => (may_cut || text[end..].bytes().all(|byte| byte == b' ')).then(|| mcx.str(&text[..end])),
        None if pad => {
            let mut padded = StrBuf::with_capacity(mcx, text.len() + size);
            padded.push_str(&text);
            (text.chars().count()..size).for_each(|_| padded.push(' '));
            Some(padded.finish())
        }
        None => Some(text),
    }
}

/// A plain decimal with `scale` places, unless that takes rounding or it has more than `precision` digits.
fn fit_scale<'m, D: Design>(mcx: Mcx<'m, D>, text: &str, precision: usize, scale: usize) -> Option<Str<'m>> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = whole.trim_start_matches(['-', '0']);
    let is_plain = digits.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    let point = if scale > 0 { "." } else { "" };
    (is_plain && fraction.len() <= scale && digits.len() + scale <= precision)
        .then(|| mcx.format(format_args!("{whole}{point}{fraction:0<scale$}")))
}
