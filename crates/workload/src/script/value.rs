//! The values of expressions, their conversions, and how they are written into statements.

use std::fmt::Write;

use pgloop_base::{Error, Result, bail, error};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
}

impl Value {
    /// What the text of a `-D` stands for in an expression.
    pub(crate) fn parse(text: &str) -> Option<Value> {
        let word = text.to_ascii_lowercase();
        let begins = |full: &str| !word.is_empty() && full.starts_with(&word);
        if word == "null" {
            Some(Value::Null)
        } else if begins("true") || begins("yes") || word == "on" {
            Some(Value::Bool(true))
        } else if begins("false") || begins("no") || word == "off" || word == "of" {
            Some(Value::Bool(false))
        } else if text.trim().trim_start_matches(['+', '-']).bytes().all(|byte| byte.is_ascii_digit()) {
            text.trim().parse().ok().map(Value::Int)
        } else {
            text.trim().parse().ok().map(Value::Double)
        }
    }

    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Int(_) => "int",
            Value::Double(_) => "double",
        }
    }

    /// As the condition of `\if`, `\elif` or `WHEN`, the only places where a number has a truth.
    pub(crate) fn is_true(self) -> bool {
        !matches!(self, Value::Null | Value::Bool(false) | Value::Int(0) | Value::Double(0.0))
    }

    pub(crate) fn boolean(self) -> Result<bool> {
        match self {
            Value::Bool(value) => Ok(value),
            _ => Err(self.mismatch("boolean")),
        }
    }

    pub(crate) fn int(self) -> Result<i64> {
        match self {
            Value::Int(value) => Ok(value),
            Value::Double(value) => {
                let rounded = value.round_ties_even();
                if !(i64::MIN as f64..-(i64::MIN as f64)).contains(&rounded) {
                    bail!(NUMERIC_VALUE_OUT_OF_RANGE, "double to int overflow for {value:e}");
                }
                Ok(rounded as i64)
            }
            _ => Err(self.mismatch("int")),
        }
    }

    pub(crate) fn double(self) -> Result<f64> {
        match self {
            Value::Int(value) => Ok(value as f64),
            Value::Double(value) => Ok(value),
            _ => Err(self.mismatch("double")),
        }
    }

    fn mismatch(self, wanted: &str) -> Error {
        error!(DATATYPE_MISMATCH, "cannot coerce {} to {wanted}", self.type_name())
    }

    #[inline]
    pub(crate) fn write(self, out: &mut String) {
        match self {
            Value::Int(value) => out.push_str(itoa::Buffer::new().format(value)),
            Value::Double(value) => write_double(value, out),
            Value::Bool(value) => out.push_str(if value { "true" } else { "false" }),
            Value::Null => out.push_str("NULL"),
        }
    }
}

/// C's `%.15g`, with the server's words for what is not finite. Writing to a `String` cannot fail.
fn write_double(value: f64, out: &mut String) {
    if !value.is_finite() {
        let sign = if value < 0.0 { "-" } else { "" };
        return out.extend([sign, if value.is_nan() { "NaN" } else { "Infinity" }]);
    }
    let start = out.len();
    let _ = write!(out, "{value:.14e}");
    let mantissa_end = out.rfind('e').unwrap_or(start);
    let exponent: i32 = out[mantissa_end + 1..].parse().unwrap_or(0);
    let is_plain = (-4..15).contains(&exponent);
    out.truncate(if is_plain { start } else { mantissa_end });
    if is_plain {
        let _ = write!(out, "{value:.*}", (14 - exponent) as usize);
    }
    if out[start..].contains('.') {
        out.truncate(out.trim_end_matches('0').trim_end_matches('.').len());
    }
    if !is_plain {
        let _ = write!(out, "e{exponent:+03}");
    }
}
