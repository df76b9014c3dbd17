//! Any tree as an outline for people, or as JSON. Fields that are empty, false or unplaced are left out.

use std::fmt::Write;

use super::{Inspect, View};
use crate::prelude::*;

/// Deeper lines are indented no further, so that the outline of a deep tree stays linear in its size.
const MAX_INDENT: usize = 40;

/// A line for each node, with its plain fields beside it and the others below it.
pub fn to_text(tree: &dyn Inspect) -> String {
    let mut out = String::new();
    outline("", tree, 0, &mut out);
    out
}

/// One line. A node is `{"Name": {"field": ...}}`.
pub fn to_json(tree: &dyn Inspect) -> String {
    let mut out = String::new();
    json(tree, &mut out);
    out
}

fn is_left_out(field: &dyn Inspect) -> bool {
    matches!(field.view(), View::Absent | View::Bool(false) | View::Location(Location::NONE))
}

fn is_scalar(part: &dyn Inspect) -> bool {
    !matches!(part.view(), View::Node { .. } | View::List)
}

/// Whether it fits on its parent's line: a scalar, or a list of them.
fn is_plain(part: &dyn Inspect) -> bool {
    let mut plain = !matches!(part.view(), View::Node { .. });
    if plain {
        part.children(&mut |_, item| plain &= is_scalar(item));
    }
    plain
}

fn outline(label: &str, part: &dyn Inspect, depth: usize, out: &mut String) {
    let _ = write!(out, "{:1$}{label}", "", 2 * depth.min(MAX_INDENT));
    if !label.is_empty() {
        out.push_str(if is_plain(part) || part.view() != View::List { ": " } else { ":" });
    }
    match part.view() {
        _ if is_plain(part) => plain(part, out),
        View::Node { name, .. } => {
            out.push_str(name);
            part.children(&mut |name, field| {
                if is_plain(field) && !is_left_out(field) {
                    let _ = write!(out, " {name}=");
                    plain(field, out);
                }
            });
        }
        _ if label.is_empty() => out.push_str("List"),
        _ => {}
    }
    out.push('\n');
    if !is_plain(part) {
        part.children(&mut |name, child| {
            if name.is_empty() || !is_plain(child) {
                guard(|| outline(name, child, depth + 1, out));
            }
        });
    }
}

fn plain(part: &dyn Inspect, out: &mut String) {
    match part.view() {
        View::Symbol(symbol) => out.push_str(symbol),
        View::List => sequence(part, "[", "]", out, &mut |_, item, out| plain(item, out)),
        _ => json(part, out),
    }
}

fn json(part: &dyn Inspect, out: &mut String) {
    let value = match part.view() {
        View::Absent => serde_json::Value::Null,
        View::Bool(value) => value.into(),
        View::Int(value) => value.into(),
        View::Float(value) if value.is_finite() => value.into(),
        View::Float(value) => value.to_string().into(),
        View::Char(value) => value.to_string().into(),
        View::Text(text) | View::Symbol(text) => text.into(),
        View::Location(location) => location.offset().into(),
        View::List => return sequence(part, "[", "]", out, &mut |_, item, out| guard(|| json(item, out))),
        View::Node { name, .. } => {
            return sequence(part, &format!("{{\"{name}\":{{"), "}}", out, &mut |name, field, out| {
                let _ = write!(out, "\"{name}\":");
                guard(|| json(field, out));
            });
        }
    };
    let _ = write!(out, "{value}");
}

/// Writes a list's items or a node's fields, with commas between them.
fn sequence(
    part: &dyn Inspect,
    open: &str,
    close: &str,
    out: &mut String,
    write: &mut dyn FnMut(&str, &dyn Inspect, &mut String),
) {
    out.push_str(open);
    let mut separator = "";
    part.children(&mut |name, child| {
        if name.is_empty() || !is_left_out(child) {
            out.push_str(std::mem::replace(&mut separator, ","));
            write(name, child, out);
        }
    });
    out.push_str(close);
}
