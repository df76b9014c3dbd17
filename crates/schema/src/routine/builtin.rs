//! The built-in functions that migrations make names and statements with, or test the catalog with.

use pgloop_base::{Oid, Result, bail, error};
use pgloop_catalog::{ArgumentMode, Catalog, Function, FunctionKind, oids, quote_identifier};

use super::value::{MAX_SIZE, Value};
use super::{Follower, pattern};
use crate::object::Id;
use crate::unknown;

pub(super) const VERSION_NUMBER: &str = "180000";

impl Follower<'_> {
    pub(super) fn builtin(&mut self, name: &str, arguments: &[Value]) -> Result<Value> {
        let texts: Vec<_> = arguments.iter().map(|value| value.text(&self.loader.catalog)).collect();
        self.spend(texts.iter().flatten().map(String::len).sum::<usize>() / 256);
        let first = texts.first().cloned().flatten();
        // These take nulls, or keep the known parts of a text.
        let result = match (name, arguments) {
            ("format", [_, ..]) => first.map(|pattern| format(&pattern, &texts[1..])).transpose()?.into(),
            ("concat", _) => texts.into_iter().flatten().collect::<String>().into(),
            ("concat_ws", [_, ..]) => {
                first.map(|between| Vec::from_iter(texts.into_iter().skip(1).flatten()).join(&between)).into()
            }
            ("quote_ident", _) => first.map(|text| identifier(&text)).into(),
            ("quote_literal", _) => first.map(|text| unknown::quote(&text)).into(),
            ("quote_nullable", _) => first.map_or("NULL".to_owned(), |text| unknown::quote(&text)).into(),
            ("lower", [Value::Text(text)]) => text.to_lowercase().into(),
            ("upper", [Value::Text(text)]) => text.to_uppercase().into(),
            ("array_append" | "array_cat" | "array_prepend", [left, right]) => {
                self.join_arrays(left, right).unwrap_or(Value::Unknown)
            }
            ("format_type", [Value::Oid(Id::Type(oid)) | Value::Name(Id::Type(oid)), typmod]) => match typmod {
                Value::Null => self.loader.catalog.format_type(*oid).into(),
                Value::Int(typmod) => self.loader.catalog.format_type_with_typmod(*oid, *typmod as i32).into(),
                _ => Value::Unknown,
            },
            ("set_config", [setting, path, is_local]) if setting.equals(&"search_path".into()) == true.into() => {
                self.set_config(path, is_local);
                path.clone()
            }
            _ if arguments.contains(&Value::Null) => Value::Null,
            _ if !arguments.iter().all(Value::is_known) => Value::Unknown,
            _ => {
                let texts: Vec<_> = texts.iter().flatten().map(String::as_str).collect();
                let found = self.of_catalog(name, arguments, &texts).or_else(|| of_array(name, arguments, &texts));
                let found = found.or_else(|| of_text(name, arguments, &texts));
                found.or_else(|| self.typed_call(name, arguments)).unwrap_or(Value::Unknown)
            }
        };
        Ok(result)
    }

    fn set_config(&mut self, path: &Value, is_local: &Value) {
        match (path, is_local.holds()) {
            (Value::Text(list), Some(is_local)) if path.is_known() && !self.is_doubtful() => {
                self.loader.configure_search_path(list, is_local);
            }
            _ => {
                self.loader
                    .note_obstacle(error!(FEATURE_NOT_SUPPORTED, "only a server can tell what search path is set"));
            }
        }
    }

    fn of_catalog(&self, name: &str, arguments: &[Value], texts: &[&str]) -> Option<Value> {
        let (loader, catalog) = (&self.loader, &self.loader.catalog);
        let looked_up =
            |kind: Oid| Some(loader.object_named(texts.first()?, kind).ok().map_or(Value::Null, Value::Name));
        match (name, arguments) {
            ("to_regclass", _) => looked_up(oids::REGCLASS),
            ("to_regtype", _) => looked_up(oids::REGTYPE),
            ("to_regnamespace", _) => looked_up(oids::REGNAMESPACE),
            ("to_regprocedure", _) => looked_up(oids::REGPROCEDURE),
            ("to_regproc", _) => loader.cast(looked_up(oids::REGPROC)?, oids::REGPROC).ok(),
            ("pg_get_function_identity_arguments", [Value::Oid(Id::Function(oid))]) => {
                Some(identity_arguments(catalog, catalog.function(*oid)).into())
            }
            ("pg_table_is_visible" | "pg_type_is_visible", [Value::Oid(id) | Value::Name(id)]) => {
                loader.is_visible(*id).map(Value::Bool)
            }
            ("current_database", _) => Some(Value::Symbol("database")),
            ("current_schema", _) => Some(catalog.current_namespace().map(|oid| &catalog.namespace(oid).name).into()),
            ("current_schemas", [with_implicit]) => {
                let names = catalog.search_path().iter().map(|&oid| &catalog.namespace(oid).name);
                let is_listed =
                    |name: &&pgloop_catalog::Text| loader.search_path_names().iter().any(|it| **name == &**it);
                Some(
                    names
                        .filter(|name| with_implicit.holds() == Some(true) || is_listed(name))
                        .map(Value::from)
                        .collect(),
                )
            }
            ("current_setting", _) => match *texts.first()? {
                "server_version_num" => Some(VERSION_NUMBER.into()),
                "search_path" => {
                    Some(Vec::from_iter(loader.search_path_names().iter().map(|it| identifier(it))).join(", ").into())
                }
                _ => None,
            },
            ("pg_get_serial_sequence", [_, _]) => {
                let table = loader.object_named(texts[0], oids::REGCLASS).ok()?.oid();
                let column = (table, catalog.relation(table).find_column(texts[1].into())?.number);
                let owned = loader
                    .sequence_owners
                    .iter()
                    .filter(|(oid, owner)| **owner == column && Id::Relation(**oid).exists(catalog));
                Some(owned.map(|(&oid, _)| oid).min().map(|oid| loader.qualified_relation_name(oid)).into())
            }
            _ => None,
        }
    }
}

fn identity_arguments(catalog: &Catalog, function: &Function) -> String {
    let declared = function.arguments.iter().filter_map(|argument| {
        let mode = match argument.mode {
            ArgumentMode::In if function.kind == FunctionKind::Procedure => "IN ",
            ArgumentMode::In => "",
            ArgumentMode::Out => "OUT ",
            ArgumentMode::InOut => "INOUT ",
            ArgumentMode::Variadic => "VARIADIC ",
            ArgumentMode::Table => return None,
        };
        let name = if argument.name.is_empty() { String::new() } else { identifier(&argument.name) + " " };
        Some(format!("{mode}{name}{}", catalog.format_type(argument.type_oid)))
    });
    let plain = function.arg_types.iter().filter(|_| function.arguments.is_empty());
    Vec::from_iter(declared.chain(plain.map(|&oid| catalog.format_type(oid)))).join(", ")
}

fn of_array(name: &str, arguments: &[Value], texts: &[&str]) -> Option<Value> {
    let length = || Some(arguments.first()?.items()?.len() as i64);
    Some(match (name, arguments) {
        ("array_length" | "array_upper", [Value::Matrix(rows), Value::Int(1)]) => (rows.len() as i64).into(),
        ("array_lower", [Value::Matrix(_), Value::Int(1)]) => 1.into(),
        ("cardinality", _) => length()?.into(),
        ("array_length" | "array_upper", [_, Value::Int(1)]) => Some(length()?).filter(|&length| length > 0).into(),
        ("array_position", [array, wanted]) => {
            let same = array.items()?.iter().map(|item| item.is_same(wanted).holds()).collect::<Option<Vec<_>>>()?;
            same.iter().position(|&is_same| is_same).map(|at| at as i64 + 1).into()
        }
        ("array_lower", [_, Value::Int(1)]) => (length()? > 0).then_some(1).into(),
        ("array_to_string", [Value::Array(items), _]) => {
            let part = |item: &Value| {
                if let Value::Text(text) = item { Some(text.to_string()) } else { Some(item.integer()?.to_string()) }
            };
            items
                .iter()
                .filter(|item| **item != Value::Null)
                .map(part)
                .collect::<Option<Vec<_>>>()?
                .join(texts[1])
                .into()
        }
        ("string_to_array", [_, _]) if !texts[0].is_empty() && !texts[1].is_empty() => {
            texts[0].split(texts[1]).map(Value::from).collect()
        }
        _ => return None,
    })
}

fn of_text(name: &str, arguments: &[Value], texts: &[&str]) -> Option<Value> {
    let text = *texts.first().filter(|text| !unknown::is_in(text))?;
    let length = text.chars().count() as i64;
    let part = |from: i64, to: i64| String::from_iter(text.chars().take(to.max(0) as usize).skip(from.max(0) as usize));
    let trimmed = |letter: char| texts.get(1).unwrap_or(&" ").contains(letter);
    Some(match (name, &arguments[1..]) {
        ("length" | "char_length", []) => length.into(),
        ("replace", [_, _]) if !texts[1].is_empty() && text.len() * texts[2].len() < 64 * MAX_SIZE => {
            text.replace(texts[1], texts[2]).into()
        }
        ("regexp_replace", [_, _] | [_, _, Value::Text(_)]) => {
            pattern::replace(text, texts[1], texts[2], texts.get(3).unwrap_or(&""))?.into()
        }
        ("translate", [_, _]) if text.len() * texts[1].len() <= MAX_SIZE => {
            let changed = |letter| {
                texts[1].chars().position(|it| it == letter).map_or(Some(letter), |at| texts[2].chars().nth(at))
            };
            String::from_iter(text.chars().filter_map(changed)).into()
        }
        ("repeat", &[Value::Int(count @ 0..1024)]) if text.len() < 1024 => text.repeat(count as usize).into(),
        ("to_hex", []) => format!("{:x}", u64::try_from(arguments[0].integer()?).ok()?).into(),
        ("chr", []) => {
            char::from_u32(u32::try_from(arguments[0].integer()?).ok().filter(|code| (1..128).contains(code))?)?
                .to_string()
                .into()
        }
        ("starts_with", [_]) => text.starts_with(texts[1]).into(),
        ("strpos" | "position", [_]) => {
            text.find(texts[1]).map_or(0, |at| text[..at].chars().count() as i64 + 1).into()
        }
        ("btrim", _) => text.trim_matches(trimmed).into(),
        ("ltrim", _) => text.trim_start_matches(trimmed).into(),
        ("rtrim", _) => text.trim_end_matches(trimmed).into(),
        ("left", &[Value::Int(count)]) => part(0, if count < 0 { length + count } else { count }).into(),
        ("right", &[Value::Int(count)]) => {
            part(if count < 0 { count.checked_neg()? } else { length - count }, length).into()
        }
        ("substr" | "substring", &[Value::Int(from)]) => part(from.checked_sub(1)?, length).into(),
        ("substr" | "substring", &[Value::Int(from), Value::Int(count @ 0..)]) => {
            part(from.checked_sub(1)?, (from - 1).checked_add(count)?).into()
        }
        ("split_part", &[_, Value::Int(number @ 1..)]) if !texts[1].is_empty() => {
            text.split(texts[1]).nth(number as usize - 1).unwrap_or_default().into()
        }
        ("lpad" | "rpad", &[Value::Int(width @ 0..1024), ..]) => {
            let padding =
                String::from_iter(texts.get(2).unwrap_or(&" ").chars().cycle().take((width - length).max(0) as usize));
            if name == "lpad" { padding + &part(0, width) } else { part(0, width) + &padding }.into()
        }
        ("to_char", [_]) => {
            let zeros = texts[1]
                .to_ascii_lowercase()
                .strip_prefix("fm")
                .filter(|rest| rest.bytes().all(|it| it == b'0'))?
                .len();
            let Value::Int(number @ 0..) = arguments[0] else { return None };
            (text.len() <= zeros).then(|| format!("{number:0zeros$}"))?.into()
        }
        _ => return None,
    })
}

fn identifier(name: &str) -> String {
    quote_identifier(&name.replace(unknown::LITERAL, unknown::TEXT)).to_string()
}

/// `format()`. A width is not followed.
fn format(pattern: &str, arguments: &[Option<String>]) -> Result<String> {
    let (mut result, mut rest, mut next) = (String::new(), pattern, 0);
    while let Some((before, after)) = rest.split_once('%').filter(|_| result.len() <= MAX_SIZE) {
        result += before;
        let Some(end) = after.find(['%', 's', 'I', 'L']) else {
            bail!(INVALID_PARAMETER_VALUE, "unterminated format() type specifier");
        };
        let (position, width) = after[..end].split_once('$').unwrap_or(("", &after[..end]));
        rest = &after[end + 1..];
        if after.starts_with('%') {
            result.push('%');
            continue;
        }
        next = position.parse().unwrap_or(next + 1);
        let Some(argument) = arguments.get(usize::wrapping_sub(next, 1)) else {
            bail!(INVALID_PARAMETER_VALUE, "too few arguments for format()");
        };
        result += &match (after.as_bytes()[end], argument) {
            _ if !width.is_empty() => unknown::TEXT.to_owned(),
            (b'I', Some(name)) => identifier(name),
            (b'I', None) => bail!(NULL_VALUE_NOT_ALLOWED, "null values cannot be formatted as an SQL identifier"),
            (b'L', Some(text)) => unknown::quote(text),
            (b'L', None) => "NULL".to_owned(),
            _ => argument.clone().unwrap_or_default(),
        };
    }
    Ok(result + rest)
}
