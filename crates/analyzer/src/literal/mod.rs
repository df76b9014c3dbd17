//! Reading the text of a literal as a value of some type, with the server's messages.
//!
//! No literal that a server accepts is refused: where a form is not understood, it is kept as written. Nothing here
//! allocates, except to make an error, and errors have no position.

mod number;
mod scalar;

use std::fmt;

use number::Decimal;
pub(crate) use number::{integer, whole_number};
use pgloop_base::{Error, Oid, Result, bail, error};
use pgloop_catalog::{Catalog, TypeKind, oids};

const MAX_DIMENSIONS: usize = 6;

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

/// What literals may refer to.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'c> {
    pub catalog: &'c Catalog,
    pub path: &'c [Oid],
}

#[inline]
pub(crate) fn takes_any_text(type_oid: Oid) -> bool {
    matches!(type_oid, oids::TEXT | oids::VARCHAR | oids::BPCHAR | oids::NAME)
}

impl Reader<'_> {
    /// Reads `text` as a value of a type that is no domain.
    pub(crate) fn read<'t>(&self, text: &'t str, type_oid: Oid, _typmod: i32) -> Result<Literal<'t>> {
        let ty = self.catalog.ty(type_oid);
        match type_oid {
            oids::BOOL => scalar::boolean(text).map(Literal::Bool),
            oids::INT2 | oids::INT4 | oids::INT8 => integer(text, type_oid).map(Literal::Int),
            oids::OID => number::oid(text).map(Literal::Int),
            oids::FLOAT4 | oids::FLOAT8 => number::float(text, type_oid).map(Literal::Float),
            oids::NUMERIC => number::numeric(text),
            oids::UUID => scalar::uuid(text),
            _ if ty.kind == TypeKind::Enum => scalar::label(self.catalog, ty, text).map(|()| Literal::AsWritten),
            _ => Ok(Literal::AsWritten),
        }
    }
}

pub(crate) fn check_dimension_count(count: usize) -> Result<()> {
    if count > MAX_DIMENSIONS {
        bail!(
            PROGRAM_LIMIT_EXCEEDED,
            "number of array dimensions ({count}) exceeds the maximum allowed ({MAX_DIMENSIONS})"
        );
    }
    Ok(())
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
