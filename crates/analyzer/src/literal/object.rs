//! regclass and the other types whose values are the names of catalog objects.

use arrayvec::ArrayVec;
use pgloop_base::limits::MAX_NAME_BYTES;
use pgloop_base::{Error, Name, Oid, Result, bail, error};
use pgloop_catalog::{Catalog, oids};
use pgloop_values::{Cursor, Names, is_space, trimmed, unsigned};

use super::text_search;
use crate::resolve::{PerArgument, too_many_names};

/// The parts of a name. More than three are too many in any case.
type Parts<'r> = ArrayVec<&'r str, 8>;

/// No other role may have a name that starts with `pg_`.
const PREDEFINED_ROLES: &str = "checkpoint create_subscription database_owner execute_server_program maintain monitor \
    read_all_data read_all_settings read_all_stats read_server_files signal_autovacuum_worker signal_backend \
    stat_scan_tables use_reserved_connections write_all_data write_server_files";

/// What looking up a name needs of the analyzer, whatever its list layout.
pub(crate) trait Scope {
    /// Puts text in the context.
    fn collect(&self, characters: &mut dyn Iterator<Item = char>) -> &str;

    /// The type that `text` names in SQL.
    fn type_named(&self, text: &str) -> Result<Oid>;
}

pub(crate) struct Objects<'r> {
    pub catalog: &'r Catalog,
    pub path: &'r [Oid],
    pub scope: &'r dyn Scope,
}

impl Names for Objects<'_> {
    fn check(&self, text: &str, type_oid: Oid) -> Result<()> {
        self.object(text, type_oid)
    }
}

impl<'r> Objects<'r> {
    fn object(&self, text: &'r str, type_oid: Oid) -> Result<()> {
        if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
            return unsigned(text, oids::OID).map(drop);
        }
        match type_oid {
            oids::REGOPER => self.operator(text),
            oids::REGOPERATOR => self.operator_with_operands(text),
            _ if text == "-" => Ok(()),
            oids::REGCLASS => self.relation(text),
            oids::REGTYPE => self.scope.type_named(text).map(drop),
            oids::REGPROC => self.function(text),
            oids::REGPROCEDURE => self.function_with_arguments(text),
            oids::REGNAMESPACE => self.namespace(text),
            oids::REGCOLLATION => self.collation(text),
            oids::REGROLE => self.role(text),
            _ => self.text_search_object(text, type_oid == oids::REGDICTIONARY),
        }
    }

    /// Splits a name at its dots, and spells each part as the catalog does.
    fn parts(&self, text: &'r str) -> Result<Parts<'r>> {
        let (mut rest, mut parts) = (Cursor(text), Parts::new());
        loop {
            let part = self.identifier(rest.skip_space()).ok_or_else(invalid_name)?;
            let _ = parts.try_push(&part[..part.floor_char_boundary(MAX_NAME_BYTES)]);
            if rest.skip_space().is_done() {
                return Ok(parts);
            }
            if !rest.eat(b'.') {
                return Err(invalid_name());
            }
        }
    }

    fn identifier(&self, rest: &mut Cursor<'r>) -> Option<&'r str> {
        let start = *rest;
        if rest.peek() != Some(b'"') {
            let word = Some(rest.take_while(|byte| byte != b'.' && !is_space(byte))).filter(|word| !word.is_empty())?;
            let has_capital = word.bytes().any(|byte| byte.is_ascii_uppercase());
            return Some(if has_capital {
                self.scope.collect(&mut word.chars().map(|letter| letter.to_ascii_lowercase()))
            } else {
                word
            });
        }
        while rest.eat(b'"') {
            rest.take_while(|byte| byte != b'"');
            rest.eat(b'"').then_some(())?;
        }
        let quoted = rest.since(start);
        let inner = &quoted[1..quoted.len() - 1];
        let mut is_second = false;
        let mut undoubled = inner.chars().filter(|&character| {
            is_second ^= character == '"';
            character != '"' || is_second
        });
        Some(if inner.contains('"') { self.scope.collect(&mut undoubled) } else { inner })
    }

    /// Where to look for a name, which is nowhere if its schema does not exist.
    fn located(&self, parts: &[&'r str]) -> Result<(&'r [Oid], Name<'r>)> {
        match *parts {
            [name] => Ok((self.path, name.into())),
            [schema, name] => {
                Ok((self.catalog.find_namespace(schema.into()).map_or(&[], |found| found.path()), name.into()))
            }
            _ => Err(too_many_names(parts.len(), &parts.join("."))),
        }
    }

    fn relation(&self, text: &'r str) -> Result<()> {
        let parts = self.parts(text)?;
        match parts[..] {
            [_, _, _] => {
                bail!(FEATURE_NOT_SUPPORTED, "cross-database references are not implemented: \"{}\"", parts.join("."))
            }
            [_, _, _, ..] => bail!(SYNTAX_ERROR, "improper relation name (too many dotted names): {}", parts.join(".")),
            // The catalog leaves out TOAST tables, so any such name is accepted.
            ["pg_toast", _] => return Ok(()),
            _ => {}
        }
        let (path, name) = self.located(&parts)?;
        self.catalog
            .find_relation(path, name)
            .map(drop)
            .ok_or_else(|| error!(UNDEFINED_TABLE, "relation \"{}\" does not exist", parts.join(".")))
    }

    fn namespace(&self, text: &'r str) -> Result<()> {
        let [name] = self.parts(text)?[..] else { return Err(invalid_name()) };
        self.catalog
            .find_namespace(name.into())
            .map(drop)
            .ok_or_else(|| error!(INVALID_SCHEMA_NAME, "schema \"{name}\" does not exist"))
    }

    /// Roles belong to a cluster and are not in a schema dump, so any name that could be a role's is accepted.
    fn role(&self, text: &'r str) -> Result<()> {
        let [name] = self.parts(text)?[..] else { return Err(invalid_name()) };
        let is_unknown = |rest| !PREDEFINED_ROLES.split(' ').any(|known| known == rest);
        if matches!(name, "" | "public" | "none") || name.strip_prefix("pg_").is_some_and(is_unknown) {
            bail!(UNDEFINED_OBJECT, "role \"{name}\" does not exist");
        }
        Ok(())
    }

    fn text_search_object(&self, text: &'r str, is_dictionary: bool) -> Result<()> {
        let parts = self.parts(text)?;
        let (path, name) = self.located(&parts)?;
        let is_built_in = path.contains(&oids::namespace::PG_CATALOG) && text_search::is_built_in(&name, is_dictionary);
        let mut own = self.catalog.text_search.get(&*name).into_iter().flatten();
        let is_own = own.any(|object| object.is_dictionary == is_dictionary && path.contains(&object.namespace));
        if !is_built_in && !is_own && (path.is_empty() || !self.catalog.has_unknown_text_search) {
            let kind = if is_dictionary { "dictionary" } else { "configuration" };
            bail!(UNDEFINED_OBJECT, "text search {kind} \"{}\" does not exist", parts.join("."));
        }
        Ok(())
    }

    fn collation(&self, text: &'r str) -> Result<()> {
        let parts = self.parts(text)?;
        let (path, name) = self.located(&parts)?;
        self.catalog.find_collation(path, name).map(drop).ok_or_else(|| {
            error!(UNDEFINED_OBJECT, "collation \"{}\" for encoding \"UTF8\" does not exist", parts.join("."))
        })
    }

    fn function(&self, text: &'r str) -> Result<()> {
        let (path, name) = self.located(&self.parts(text)?)?;
        match self.catalog.functions_named(path, name).count() {
            0 => bail!(UNDEFINED_FUNCTION, "function \"{text}\" does not exist"),
            1 => Ok(()),
            _ => bail!(AMBIGUOUS_FUNCTION, "more than one function named \"{text}\""),
        }
    }

    fn operator(&self, text: &'r str) -> Result<()> {
        let (path, name) = self.located(&self.parts(text)?)?;
        match self.catalog.operators_named(path, name).count() {
            0 => bail!(UNDEFINED_FUNCTION, "operator does not exist: {text}"),
            1 => Ok(()),
            _ => bail!(AMBIGUOUS_FUNCTION, "more than one operator named {text}"),
        }
    }

    fn function_with_arguments(&self, text: &'r str) -> Result<()> {
        let (parts, types) = self.signature(text, false)?;
        let (path, name) = self.located(&parts)?;
        self.catalog
            .find_function(path, name, &types)
            .map(drop)
            .ok_or_else(|| error!(UNDEFINED_FUNCTION, "function \"{text}\" does not exist"))
    }

    fn operator_with_operands(&self, text: &'r str) -> Result<()> {
        let (parts, types) = self.signature(text, true)?;
        let (path, name) = self.located(&parts)?;
        match types[..] {
            [left, right] => self
                .catalog
                .find_operator(path, name, left, right)
                .map(drop)
                .ok_or_else(|| error!(UNDEFINED_FUNCTION, "operator does not exist: {text}")),
            [_] => Err(error!(UNDEFINED_PARAMETER, "missing argument")
                .with_hint("Use NONE to denote the missing argument of a unary operator.")),
            _ => {
                Err(error!(TOO_MANY_ARGUMENTS, "too many arguments")
                    .with_hint("Provide two argument types for operator."))
            }
        }
    }

    /// `name(type, ...)`.
    fn signature(&self, text: &'r str, allows_none: bool) -> Result<(Parts<'r>, PerArgument<Oid>)> {
        let Some((name, rest)) = split_outside(text, '(') else {
            bail!(INVALID_TEXT_REPRESENTATION, "expected a left parenthesis")
        };
        let parts = self.parts(name)?;
        let Some(list) = trimmed(rest).strip_suffix(')') else {
            bail!(INVALID_TEXT_REPRESENTATION, "expected a right parenthesis")
        };
        let (mut rest, mut types) = (Some(list).filter(|list| !list.is_empty()), PerArgument::new());
        while let Some(list) = rest {
            let written;
            (written, rest) = split_outside(list, ',').map_or((list, None), |(first, rest)| (first, Some(rest)));
            let ty = match trimmed(written) {
                "" if rest.is_none() => bail!(INVALID_TEXT_REPRESENTATION, "expected a type name"),
                none if allows_none && none.eq_ignore_ascii_case("none") => Oid::INVALID,
                written => self.scope.type_named(written)?,
            };
            types.try_push(ty).map_err(|_| error!(TOO_MANY_ARGUMENTS, "too many arguments"))?;
        }
        Ok((parts, types))
    }
}

/// Splits at the first `mark` that is outside quotes and, for a comma, outside brackets.
fn split_outside(text: &str, mark: char) -> Option<(&str, &str)> {
    let (mut is_quoted, mut depth) = (false, 0);
    text.split_once(|character| {
        let is_found = character == mark && !is_quoted && (depth == 0 || mark == '(');
        match character {
            '"' => is_quoted = !is_quoted,
            '(' | '[' if !is_quoted => depth += 1,
            ')' | ']' if !is_quoted => depth -= 1,
            _ => {}
        }
        is_found
    })
}

fn invalid_name() -> Error {
    error!(INVALID_NAME, "invalid name syntax")
}
