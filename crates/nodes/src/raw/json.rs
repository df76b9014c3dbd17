//! A raw tree as JSON, in libpg_query's form: PostgreSQL's own nodes, with its spelling of fields and enums.
//!
//! The writer works through [`Inspect`], so it is compiled once. The tables at the end say where our nodes differ.

use std::fmt::Write;

use pgloop_base::guard;

use crate::tree::{Inspect, View};

/// Appends `node`, such as a [`Stmt`](super::Stmt), to `out` as one line of JSON.
pub fn write_json(node: &dyn Inspect, out: &mut String) {
    Writer { out }.tagged(node);
}

struct Writer<'o> {
    out: &'o mut String,
}

impl Writer<'_> {
    /// What a server holds as a `Node *`, and so prints with its type.
    fn tagged(&mut self, value: &dyn Inspect) {
        self.object(|writer| match value.view() {
            View::Node { name: "RowsFromItem", .. } => {
                writer.key("List").object(|writer| writer.key("items").list(value))
            }
            View::Node { name, .. } => writer.key(node_name(name)).node(name, value),
            View::List => writer.key("List").object(|writer| writer.key("items").list(value)),
            View::Text(_) => writer.key("String").object(|writer| writer.field("", "sval", value)),
            View::Int(_) => writer.key("Integer").object(|writer| writer.field("", "ival", value)),
            _ => {}
        });
    }

    fn node(&mut self, name: &str, node: &dyn Inspect) {
        guard(|| self.object(|writer| writer.fields(name, node)));
    }

    fn fields(&mut self, name: &str, node: &dyn Inspect) {
        node.children(&mut |field, value| self.field(name, field, value));
        if let Some(fields) = constant_fields(name) {
            self.separate().out.push_str(fields);
        }
    }

    fn field(&mut self, node: &str, field: &str, value: &dyn Inspect) {
        match (node, field, value.view()) {
            ("AConst", "val", View::Absent) => self.key("isnull").out.push_str("true"),
            ("AConst", "val", View::Node { name, .. }) => value.children(&mut |key, _| self.key(key).node(name, value)),
            ("SelectStmt", "set_op", View::Absent) => self.key("op").string("SETOP_NONE"),
            ("SelectStmt", "set_op", View::Node { name, .. }) | ("SetClause", "column", View::Node { name, .. }) => {
                self.fields(name, value);
            }
            // As in libpg_query, nothing is written for a zero.
            (_, _, View::Absent | View::Bool(false) | View::Int(0)) => {}
            (_, _, View::Location(location)) if location.offset() == Some(0) => {}
            ("InExpr", "items", _) | ("BetweenExpr", "bounds", _) => self.key("rexpr").tagged(value),
            _ => self.key(&field_name(node, field)).value(node, field, value),
        }
    }

    fn value(&mut self, node: &str, field: &str, value: &dyn Inspect) {
        match value.view() {
            View::Absent => self.out.push_str("null"),
            View::Bool(truth) => self.display(truth),
            View::Int(number) => self.display(number),
            View::Float(number) => self.display(number),
            View::Location(location) => self.display(location.offset().map_or(-1, |offset| offset as i64)),
            View::Char(character) => self.string(character.encode_utf8(&mut [0; 4])),
            View::Text(text) => self.string(text),
            View::Symbol(variant) => self.string(&symbol(node, field, variant)),
            View::List if node == "DefElem" => self.tagged(value),
            View::List => self.list(value),
            View::Node { name, tagged: false } if !is_generic_pointer(node, field) => self.node(name, value),
            View::Node { .. } => self.tagged(value),
        }
    }

    fn list(&mut self, list: &dyn Inspect) {
        self.out.push('[');
        list.children(&mut |_, item| self.separate().tagged(item));
        self.out.push(']');
    }

    fn object(&mut self, members: impl FnOnce(&mut Self)) {
        self.out.push('{');
        members(self);
        self.out.push('}');
    }

    fn key(&mut self, key: &str) -> &mut Self {
        self.separate().string(key);
        self.out.push(':');
        self
    }

    fn separate(&mut self) -> &mut Self {
        if !self.out.ends_with(['{', '[']) {
            self.out.push(',');
        }
        self
    }

    fn string(&mut self, text: &str) {
        self.display(serde_json::Value::from(text));
    }

    fn display(&mut self, value: impl std::fmt::Display) {
        write!(self.out, "{value}").expect("a string takes any text");
    }
}

fn node_name(ours: &str) -> &str {
    match ours {
        "AArrayExpr" => "A_ArrayExpr",
        "AConst" => "A_Const",
        "AExpr" | "PrefixExpr" | "InExpr" | "BetweenExpr" => "A_Expr",
        "AIndices" => "A_Indices",
        "AIndirection" => "A_Indirection",
        "AStar" => "A_Star",
        "ColumnTarget" | "SetClause" => "ResTarget",
        "SqlValueFunction" => "SQLValueFunction",
        _ => ours,
    }
}

/// What a server's node has, and ours has no need of.
fn constant_fields(node: &str) -> Option<&'static str> {
    Some(match node {
        "ColumnDef" => r#""is_local":true"#,
        "DefElem" => r#""defaction":"DEFELEM_UNSPEC","arg_location":-1"#,
        "InExpr" => r#""kind":"AEXPR_IN""#,
        "IntoClause" => r#""onCommit":"ONCOMMIT_NOOP""#,
        "MergeSupportFunc" => r#""msftype":25"#,
        "NamedArgExpr" => r#""argnumber":-1"#,
        "PrefixExpr" => r#""kind":"AEXPR_OP""#,
        "TypeName" => r#""typemod":-1"#,
        _ => return None,
    })
}

/// Fields that are typed here, but are a `Node *` in a server.
fn is_generic_pointer(node: &str, field: &str) -> bool {
    matches!(field, "select_stmt" | "subselect" | "subquery" | "query")
        || (node, field) == ("RangeTableSample", "relation")
}

fn field_name(node: &str, field: &str) -> String {
    match (node, field) {
        ("InExpr", "list_start" | "list_end") => format!("rexpr_{field}"),
        ("MergeWhenClause", "cols") => "targetList".to_owned(),
        (_, "overriding") => "override".to_owned(),
        ("SelectStmt" | "InsertStmt" | "UpdateStmt" | "DeleteStmt" | "MergeStmt" | "MergeWhenClause", _)
        | ("OnConflictClause" | "InferClause" | "LockingClause" | "WindowDef" | "SubLink", _)
        | (_, "type_name" | "array_bounds" | "coll_clause" | "use_op" | "is_natural" | "using_clause") => {
            camel_case(field)
        }
        _ => field.to_owned(),
    }
}

fn symbol(node: &str, field: &str, variant: &str) -> String {
    let prefix = match (node, field) {
        (_, "relpersistence") => return variant[..1].to_lowercase(),
        (_, "wait_policy") => return format!("LockWait{variant}"),
        (_, "ctematerialized") => return format!("CTEMaterialize{variant}"),
        (_, "strength") => return format!("LCS_{}", variant.to_uppercase()),
        (_, "boolop") => return format!("{}_EXPR", upper_case(variant)),
        (_, "sub_link_type") => return format!("{}_SUBLINK", upper_case(variant)),
        ("JsonFuncExpr", "op") => return format!("JSON_{}_OP", upper_case(variant)),
        ("AExpr" | "BetweenExpr", _) => "AEXPR_",
        ("GroupingSet", _) => "GROUPING_SET_",
        ("MinMaxExpr" | "XmlExpr", "op") => "IS_",
        ("OnConflictClause", _) => "ONCONFLICT_",
        ("ReturningOption", _) => "RETURNING_OPTION_",
        ("SetOp", _) => "SETOP_",
        ("SqlValueFunction", _) => "SVFOP_",
        ("TransactionStmt", _) => "TRANS_STMT_",
        (_, "btype") => "JSON_BEHAVIOR_",
        (_, "coltype") => "JTC_",
        (_, "command_type") => "CMD_",
        (_, "encoding") => "JS_ENC_",
        (_, "format_type") => "JS_FORMAT_",
        (_, "funcformat" | "row_format") => "COERCE_",
        (_, "item_type") => "JS_TYPE_",
        (_, "jointype") => "JOIN_",
        (_, "limit_option") => "LIMIT_OPTION_",
        (_, "match_kind") => "MERGE_WHEN_",
        (_, "overriding") => "OVERRIDING_",
        (_, "quotes") => "JS_QUOTES_",
        (_, "sortby_dir" | "ordering") => "SORTBY_",
        (_, "sortby_nulls" | "nulls_ordering") => "SORTBY_NULLS_",
        (_, "wrapper") => "JSW_",
        (_, "xmloption") => "XMLOPTION_",
        _ => "",
    };
    format!("{prefix}{}", upper_case(variant))
}

/// `targetList`, from `target_list`.
fn camel_case(field: &str) -> String {
    let mut words = field.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
}

/// `IS_NULL`, from `IsNull`.
fn upper_case(variant: &str) -> String {
    let mut name = String::new();
    for letter in variant.chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_uppercase());
    }
    name
}
