//! Dates, times and intervals that are constants, as migrations name and bound partitions with them.
//!
//! Each step is written out as SQL and evaluated as a partition's bound is. What depends on the clock stays unknown.

use pgloop_base::Oid;
use pgloop_catalog::oids;
use pgloop_nodes::expr::Datum;
use pgloop_values::{Typed, output};

use super::Follower;
use super::value::Value;
use crate::stored::in_context;
use crate::{Loader, constant, unknown};

/// What analyzing one expression counts as.
const STEPS: usize = 8;
const FUNCTIONS: [&str; 7] = ["abs", "date", "date_trunc", "make_date", "make_interval", "mod", "timezone"];
const CLOCK_WORDS: [&str; 4] = ["now", "today", "tomorrow", "yesterday"];

pub(super) fn is_temporal(type_oid: Oid) -> bool {
    matches!(type_oid, oids::DATE | oids::TIMESTAMP | oids::TIMESTAMPTZ | oids::INTERVAL)
}

impl Loader {
    /// `None` if the value is unknown, or would be read as today's date.
    fn literal(&self, value: &Value) -> Option<String> {
        match value {
            Value::Int(number) => Some(format!("({number})")),
            Value::Text(text) if value.is_known() => {
                let lower = text.to_ascii_lowercase();
                (!CLOCK_WORDS.iter().any(|word| lower.contains(word))).then(|| unknown::quote(text))
            }
            Value::Typed(oid, text) => Some(format!("{}::{}", unknown::quote(text), self.catalog.format_type(*oid))),
            _ => None,
        }
    }

    pub(super) fn converted(&self, value: &Value, type_oid: Oid) -> Option<Value> {
        self.computed(&format!("{}::{}", self.literal(value)?, self.catalog.format_type(type_oid)))
    }

    fn computed(&self, expression: &str) -> Option<Value> {
        let value = in_context(&self.catalog, |mcx, catalog| {
            let Some(raw) = pgloop_parser::parse(mcx, &format!("SELECT {expression}"))?.single() else {
                return Ok(None);
            };
            let only = pgloop_analyzer::analyze(mcx, catalog, raw)?.query.target_list.single();
            Ok(only.and_then(|entry| {
                let (value, type_oid) =
                    (constant::evaluate(mcx, catalog, entry.expr.get())?, entry.expr.get().type_oid());
                match (value, type_oid) {
                    (Datum::Bool(value), _) => Some(Value::Bool(value)),
                    (Datum::Int(number), oids::INT2 | oids::INT4 | oids::INT8) => Some(Value::Int(number)),
                    (Datum::Null, _) => None,
                    _ if is_temporal(type_oid) || matches!(type_oid, oids::NUMERIC | oids::FLOAT8) => {
                        Some(Value::Typed(type_oid, output(catalog, Typed { value, type_oid }).to_string().into()))
                    }
                    _ => None,
                }
            }))
        });
        value.ok().flatten()
    }
}

impl Follower<'_> {
    pub(super) fn typed_operation(&mut self, operator: &str, left: &Value, right: &Value) -> Option<Value> {
        let (left, right) = (self.loader.literal(left)?, self.loader.literal(right)?);
        self.spend(STEPS);
        self.loader.computed(&format!("{left} {operator} {right}"))
    }

    pub(super) fn typed_call(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        match (name, arguments) {
            ("to_char", [Value::Typed(oid, text), Value::Text(pattern)]) => {
                Fields::of(*oid, text)?.format(pattern).map(Value::from)
            }
            ("extract" | "date_part", [Value::Text(field), Value::Typed(oid, text)]) => {
                let number = Fields::of(*oid, text)?.get(&field.to_ascii_lowercase())?;
                Some(Value::Typed(
                    if name == "extract" { oids::NUMERIC } else { oids::FLOAT8 },
                    number.to_string().into(),
                ))
            }
            _ if FUNCTIONS.contains(&name) => {
                let list =
                    arguments.iter().map(|value| self.loader.literal(value)).collect::<Option<Vec<_>>>()?.join(", ");
                self.spend(STEPS);
                self.loader.computed(&format!("pg_catalog.{name}({list})"))
            }
            _ => None,
        }
    }

    /// `make_interval`, whose arguments may be given by name or left out.
    pub(super) fn interval(&mut self, placed: Vec<Option<Value>>) -> Option<Value> {
        let arguments = Vec::from_iter(placed.into_iter().map(|value| value.unwrap_or(Value::Int(0))));
        self.typed_call("make_interval", &arguments)
    }

    /// `generate_series` of timestamps, upwards. A server makes those of dates in its time zone.
    pub(super) fn moments(&mut self, from: &Value, to: &Value, step: &Value) -> Option<Vec<Value>> {
        let types = [from, to].map(|end| if let Value::Typed(oid, _) = end { Some(*oid) } else { None });
        let is_local = types.contains(&Some(oids::TIMESTAMP)) && !types.contains(&Some(oids::TIMESTAMPTZ));
        let type_oid = if is_local { oids::TIMESTAMP } else { oids::TIMESTAMPTZ };
        let (to, step) = (self.loader.converted(to, type_oid)?, self.loader.converted(step, oids::INTERVAL)?);
        let (mut next, mut all) = (self.loader.converted(from, type_oid)?, Vec::new());
        while self.typed_operation("<=", &next, &to)?.holds()? {
            let after = self.typed_operation("+", &next, &step)?;
            if self.is_spent() || !self.typed_operation("<", &next, &after)?.holds()? {
                return None;
            }
            all.push(std::mem::replace(&mut next, after));
        }
        // Going down from a later start would give rows.
        (!all.is_empty()).then_some(all)
    }
}

/// The parts of a date or a timestamp.
struct Fields {
    year: u32,
    month: u32,
    day: u32,
    hour: u32,
}

impl Fields {
    /// From its ISO text. `None` before the year 1 or after 9999.
    fn of(type_oid: Oid, text: &str) -> Option<Fields> {
        if !matches!(type_oid, oids::DATE | oids::TIMESTAMP | oids::TIMESTAMPTZ) || text.ends_with("BC") {
            return None;
        }
        let number = |range: std::ops::Range<usize>| text.get(range)?.parse().ok();
        let hour = if type_oid == oids::DATE { 0 } else { number(11..13)? };
        text.get(4..5).filter(|&it| it == "-")?;
        Some(Fields { year: number(0..4)?, month: number(5..7)?, day: number(8..10)?, hour })
    }

    fn get(&self, field: &str) -> Option<u32> {
        match field {
            "year" => Some(self.year),
            "quarter" => Some(self.month.div_ceil(3)),
            "month" => Some(self.month),
            "day" => Some(self.day),
            _ => None,
        }
    }

    /// `to_char`, for a pattern of numbers, punctuation and quoted text.
    fn format(&self, mut pattern: &str) -> Option<String> {
        let numbers = [
            ("YYYY", self.year, 4),
            ("YY", self.year % 100, 2),
            ("MM", self.month, 2),
            ("DD", self.day, 2),
            ("HH24", self.hour, 2),
            ("Q", self.month.div_ceil(3), 1),
        ];
        let mut result = String::new();
        while let Some(first) = pattern.chars().next() {
            let is_next = |name: &str| pattern.starts_with(name) || pattern.starts_with(&name.to_ascii_lowercase());
            if let Some((name, number, width)) = numbers.into_iter().find(|(name, ..)| is_next(name)) {
                result += &format!("{number:0width$}");
                pattern = &pattern[name.len()..];
            } else if first == '"' {
                let (quoted, rest) = pattern[1..].split_once('"').filter(|(quoted, _)| !quoted.contains('\\'))?;
                result += quoted;
                pattern = rest;
            } else if "_-/ ".contains(first) || first.is_ascii_digit() {
                result.push(first);
                pattern = &pattern[1..];
            } else {
                return None;
            }
        }
        Some(result)
    }
}
