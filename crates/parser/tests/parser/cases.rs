//! The statements in `testdata`. `REWRITE=1 cargo test` updates the answers, and `just compare-parser` checks them.

use pgloop_base::Diagnostic;
use serde_json::{Map, Value};

#[test]
fn statements_give_their_recorded_trees_and_errors() {
    datadriven::walk("tests/testdata", |file| {
        file.run(|case| {
            let sql = case.input.trim_end_matches('\n');
            match crate::trees(pgloop_parser::parse, sql) {
                Ok(trees) => trees.iter().map(|tree| outline(tree)).collect(),
                Err(error) => format!("{}\n", Diagnostic::new(error, sql)),
            }
        });
    });
}

/// A line for each field of the statement, or for each item of a field that is a list.
fn outline(json: &str) -> String {
    let mut statement: Value = serde_json::from_str(json).unwrap();
    // Otherwise the order of keys depends on the features that other crates ask of serde_json.
    statement.sort_all_objects();
    let (name, fields) = statement.as_object().unwrap().iter().next().unwrap();
    let mut out = format!("{name}\n");
    for (field, value) in telling(fields.as_object().unwrap()) {
        for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            out += &format!("  {field}: {}\n", compact(item));
        }
    }
    out
}

/// The fields that say something.
fn telling(fields: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    const USUAL: [&str; 6] = ["_DEFAULT", "SETOP_NONE", "_UNSPEC", "_NOT_SET", "AEXPR_OP", "_EXPLICIT_CALL"];
    fields.iter().filter(|&(field, value)| match (field.as_str(), value.as_str()) {
        ("location" | "typemod", _) => value != -1,
        ("relpersistence", persistence) => persistence != Some("p"),
        (_, Some(text)) if field != "btype" => !USUAL.iter().any(|usual| text.ends_with(usual)),
        _ => true,
    })
}

fn compact(value: &Value) -> String {
    let field = |(field, value): (&String, &Value)| match field.as_str() {
        "location" => format!("@{value}"),
        "String" => compact(&value["sval"]),
        "ival" | "fval" | "sval" | "bsval" | "boolval" if value.is_object() => match value.get(field) {
            Some(Value::String(text)) => format!("{field} {text:?}"),
            inner => format!("{field} {}", inner.unwrap_or(&Value::from(0))),
        },
        _ if field.starts_with(char::is_uppercase) => format!("{field}{}", compact(value)),
        _ => format!("{field}={}", compact(value)),
    };
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(compact).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => match &telling(fields).map(field).collect::<Vec<_>>()[..] {
            [node] if fields.keys().all(|key| key.starts_with(char::is_uppercase)) => node.clone(),
            fields => format!("({})", fields.join(" ")),
        },
        Value::String(text) => text.escape_debug().to_string(),
        other => other.to_string(),
    }
}
