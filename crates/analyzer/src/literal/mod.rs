//! Reading the text of a literal as a value of some type, with the server's messages.
//!
//! No literal that a server accepts is refused: where a form is not understood, it is kept as written. Errors have
//! no position.

mod array;
mod composite;
mod cursor;
mod datetime;
mod json;
mod json_path;
mod network;
mod number;
mod object;
mod scalar;
mod text_search;

use std::fmt;

pub(crate) use array::check_dimension_count;
use number::Decimal;
pub(crate) use number::{integer, whole_number};
use pgloop_base::{Error, Oid, Result, bail, error, guard};
use pgloop_catalog::{Catalog, Type, TypeKind, oids};

/// What a literal's text means.
pub(crate) enum Literal<'t> {
    /// The text is canonical already, or its type is not converted.
    AsWritten,
    Bool(bool),
    Int(i64),
    Float(f64),
    Respelled(Canonical<'t>),
}

/// Prints as the server would print the value.
pub(crate) enum Canonical<'t> {
    Word(&'static str),
    Decimal(Decimal<'t>),
    Integer(i128),
    Uuid(u128),
}

impl fmt::Display for Canonical<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Canonical::Word(word) => f.write_str(word),
            Canonical::Decimal(decimal) => decimal.fmt(f),
            Canonical::Integer(value) => value.fmt(f),
            Canonical::Uuid(bits) => {
                let (first, last) = (bits >> 96, bits & 0xffff_ffff_ffff);
                let [a, b, c] = [80, 64, 48].map(|shift| (bits >> shift) as u16);
                write!(f, "{first:08x}-{a:04x}-{b:04x}-{c:04x}-{last:012x}")
            }
        }
    }
}

/// What reading a literal needs of the analyzer, whatever its list layout.
pub(crate) trait Scope {
    /// Puts text in the context.
    fn collect(&self, characters: &mut dyn Iterator<Item = char>) -> &str;

    /// The type that `text` names in SQL.
    fn type_named(&self, text: &str) -> Result<Oid>;
}

/// Reads literals, some of which name catalog objects.
pub(crate) struct Reader<'r> {
    pub catalog: &'r Catalog,
    pub path: &'r [Oid],
    pub scope: &'r dyn Scope,
}

#[inline]
pub(crate) fn takes_any_text(type_oid: Oid) -> bool {
    matches!(type_oid, oids::TEXT | oids::VARCHAR | oids::BPCHAR | oids::NAME)
}

impl Reader<'_> {
    /// Reads `text` as a value of a type that is no domain.
    pub(crate) fn read<'t>(&self, text: &'t str, type_oid: Oid) -> Result<Literal<'t>> {
        match type_oid {
            oids::BOOL => scalar::boolean(text).map(Literal::Bool),
            oids::INT2 | oids::INT4 | oids::INT8 => integer(text, type_oid).map(Literal::Int),
            oids::OID => number::oid(text).map(Literal::Int),
            oids::FLOAT4 | oids::FLOAT8 => number::float(text, type_oid).map(Literal::Float),
            oids::NUMERIC => number::numeric(text),
            oids::UUID => scalar::uuid(text),
            _ => self.check(text, self.catalog.ty(type_oid)).map(|()| Literal::AsWritten),
        }
    }

    /// Checks a value of a type that is kept as it was written.
    fn check(&self, text: &str, ty: &Type) -> Result<()> {
        use oids::*;
        match ty.oid {
            DATE | TIME | TIMETZ | TIMESTAMP | TIMESTAMPTZ => datetime::check(text, ty.oid),
            INTERVAL => datetime::check_interval(text),
            JSON | JSONB => json::check(text, ty.oid == JSONB),
            JSONPATH => json_path::check(text),
            BIT | VARBIT => scalar::bits(text),
            BYTEA => scalar::bytes(text),
            INET | CIDR => network::check(text, ty.oid == CIDR),
            TSVECTOR => text_search::check_vector(text),
            TSQUERY => text_search::check_query(text),
            REGCLASS | REGTYPE | REGPROC | REGPROCEDURE | REGOPER | REGOPERATOR | REGNAMESPACE | REGCOLLATION => {
                self.object(text, ty.oid)
            }
            INT2VECTOR | OIDVECTOR => {
                text.split_ascii_whitespace().try_for_each(|item| self.read(item, ty.element).map(drop))
            }
            UNKNOWN | CSTRING | VOID => Ok(()),
            RECORD => bail!(FEATURE_NOT_SUPPORTED, "input of anonymous composite types is not implemented"),
            PG_NODE_TREE | PG_NDISTINCT | PG_DEPENDENCIES | PG_MCV_LIST | GTSVECTOR => Err(no_input(ty)),
            _ if ty.is_array() => self.check_array(text, ty.element),
            _ => match ty.kind {
                TypeKind::Enum => scalar::label(self.catalog, ty, text),
                TypeKind::Composite => self.row(text, self.catalog.relation(ty.relation)),
                TypeKind::Range => self.range(text, ty),
                TypeKind::Multirange => self.multirange(text, ty),
                TypeKind::Pseudo => Err(no_input(ty)),
                TypeKind::Base | TypeKind::Domain => Ok(()),
            },
        }
    }

    fn check_array(&self, text: &str, element: Oid) -> Result<()> {
        let scalar = self.catalog.ty(self.catalog.base_type(element));
        // An extension's type may separate its elements with something other than a comma.
        let is_foreign =
            scalar.kind == TypeKind::Base && scalar.namespace != oids::namespace::PG_CATALOG && !scalar.is_array();
        if is_foreign { Ok(()) } else { array::check(self, text, element) }
    }

    /// Checks a part of an array, a row or a range, which may have double quotes and backslashes.
    fn check_quoted(&self, written: &str, type_oid: Oid) -> Result<()> {
        let base = self.catalog.base_type(type_oid);
        if takes_any_text(base) {
            return Ok(());
        }
        let text = if written.contains(['"', '\\']) { self.scope.collect(&mut unquoted(written)) } else { written };
        guard(|| self.read(text, base)).map(drop)
    }
}

fn unquoted(written: &str) -> impl Iterator<Item = char> {
    let (mut characters, mut is_quoted) = (written.chars().peekable(), false);
    std::iter::from_fn(move || {
        loop {
            match characters.next()? {
                '\\' => return characters.next(),
                '"' if is_quoted && characters.peek() == Some(&'"') => return characters.next(),
                '"' => is_quoted = !is_quoted,
                other => return Some(other),
            }
        }
    })
}

/// The C library's white space, which has the vertical tab that Rust's lacks.
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn trimmed(text: &str) -> &str {
    text.trim_matches(|character: char| character.is_ascii() && is_space(character as u8))
}

#[cold]
fn invalid_syntax(type_name: &str, text: &str) -> Error {
    error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type {type_name}: \"{text}\"")
}

#[cold]
fn malformed(kind: &str, text: &str, detail: &str) -> Error {
    error!(INVALID_TEXT_REPRESENTATION, "malformed {kind} literal: \"{text}\"").with_detail(detail)
}

#[cold]
fn no_input(ty: &Type) -> Error {
    error!(FEATURE_NOT_SUPPORTED, "cannot accept a value of type {}", ty.name)
}
