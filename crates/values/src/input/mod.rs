//! The input functions: from the text of a literal to a value of some type.

mod array;
mod composite;
mod geometry;
mod json;
mod json_path;
mod mac;
mod money;
mod network;
mod number;
mod regex;
mod scalar;
mod system;
mod text_search;
mod xml;
mod xml_dtd;

pub use array::check_dimension_count;
pub(crate) use array::delimiter;
pub(crate) use network::Network;
pub(crate) use number::{float, leading_float, numeric};
pub use number::{integer, unsigned, whole_number};
use pgloop_base::{Error, Oid, Result, bail, error, guard};
use pgloop_catalog::{Catalog, Type, TypeKind, oids};
use pgloop_memory::Str;
use pgloop_nodes::expr::Datum;
pub(crate) use scalar::{byte_of, name, single_byte};

use crate::{Memory, modifier, time};

/// Looks up what a `regclass` and its kin name, which takes a search path and a parser.
pub trait Names {
    fn check(&self, text: &str, type_oid: Oid) -> Result<()>;
}

/// Reads literals.
#[derive(Clone, Copy)]
pub struct Reader<'r, 'm> {
    pub catalog: &'r Catalog,
    pub memory: &'r dyn Memory<'m>,
    /// Without it, any name passes.
    pub names: Option<&'r dyn Names>,
}

/// Whether every text is a value of the type as it stands.
#[inline]
pub fn takes_any_text(type_oid: Oid) -> bool {
    matches!(type_oid, oids::TEXT | oids::VARCHAR | oids::BPCHAR)
}

/// Whether a value of the type prints as in a server. The others are checked, and then kept as they were written.
pub(crate) fn is_converted(catalog: &Catalog, value: Datum<'_>, type_oid: Oid) -> bool {
    use oids::*;
    let ty = catalog.ty(catalog.base_type(type_oid));
    match (value, ty.oid) {
        (Datum::Array(elements), _) => guard(|| elements.iter().all(|&it| is_converted(catalog, it, ty.element))),
        (Datum::Text(text), NUMERIC) => !text.contains(['x', 'X', 'o', 'O', 'b', 'B']),
        (Datum::Text(_), TEXT | VARCHAR | BPCHAR | NAME | CHAR | UNKNOWN | UUID | BYTEA | BIT | VARBIT | JSON) => true,
        (Datum::Text(_), INET | CIDR | MACADDR | MACADDR8 | TID) => true,
        (Datum::Text(_), POINT | LSEG | LINE | BOX | PATH | POLYGON | CIRCLE) => true,
        (Datum::Text(_), _) => {
            ty.kind == TypeKind::Enum || ty.kind == TypeKind::Range && ty.oid < Catalog::FIRST_USER_OID
        }
        _ => true,
    }
}

impl<'m> Reader<'_, 'm> {
    /// Reads `text` as a value of a type that is no domain. Only an interval's modifier counts.
    #[inline]
    pub fn read(&self, text: Str<'m>, type_oid: Oid, typmod: i32) -> Result<Datum<'m>> {
        Ok(self.convert(&text, type_oid, typmod)?.unwrap_or(Datum::Text(text)))
    }

    /// The same for text that is not in the context, with no modifier.
    pub fn read_copy(&self, text: &str, type_oid: Oid) -> Result<Datum<'m>> {
        Ok(self.convert(text, type_oid, -1)?.unwrap_or_else(|| self.memory.text(text)))
    }

    /// `None` if the value is the text itself.
    fn convert(&self, text: &str, type_oid: Oid, typmod: i32) -> Result<Option<Datum<'m>>> {
        use oids::*;
        let (memory, zone) = (self.memory, self.catalog.time_zone);
        Ok(Some(match type_oid {
            BOOL => Datum::Bool(scalar::boolean(text)?),
            INT2 | INT4 | INT8 => Datum::Int(integer(text, type_oid)?),
            OID | XID | XID8 | CID => Datum::Int(unsigned(text, type_oid)?),
            FLOAT4 | FLOAT8 => Datum::Float(float(text, type_oid)?),
            DATE | TIMESTAMP | TIMESTAMPTZ => time::read_moment(text, type_oid, zone)?,
            TIME | TIMETZ => time::read_time(text, type_oid, zone)?,
            INTERVAL => Datum::Interval(time::interval::read(text, typmod)?),
            MONEY => Datum::Int(money::read(text)?),
            PG_LSN => Datum::Int(system::log_position(text)?),
            TID => system::tuple_id(memory, text)?,
            INET | CIDR => memory.format(format_args!("{}", Network::read(text, type_oid == CIDR)?)),
            MACADDR => mac::six_bytes(memory, text)?,
            MACADDR8 => mac::eight_bytes(memory, text)?,
            POINT | LSEG | LINE | BOX | PATH | POLYGON | CIRCLE => {
                geometry::read(memory, text, self.catalog.ty(type_oid))?
            }
            TEXT | VARCHAR | BPCHAR | UNKNOWN | CSTRING | VOID => return Ok(None),
            NUMERIC => return numeric(memory, text),
            UUID => return scalar::uuid(memory, text),
            NAME => return Ok(name(memory, text)),
            CHAR => return Ok(single_byte(memory, text)),
            BIT | VARBIT => return scalar::bits(memory, text),
            BYTEA => return scalar::bytes(memory, text),
            _ => return self.convert_by_kind(text, self.catalog.ty(type_oid), typmod),
        }))
    }

    fn convert_by_kind(&self, text: &str, ty: &Type, typmod: i32) -> Result<Option<Datum<'m>>> {
        match ty.kind {
            TypeKind::Range => self.range(text, ty),
            _ if ty.is_array() && !matches!(ty.oid, oids::INT2VECTOR | oids::OIDVECTOR) => {
                let scalar = self.catalog.ty(self.catalog.base_type(ty.element));
                // An extension's type may separate its elements with something other than a comma.
                let is_foreign = scalar.kind == TypeKind::Base
                    && scalar.namespace != oids::namespace::PG_CATALOG
                    && !scalar.is_array();
                if is_foreign { Ok(None) } else { array::read(self, text, ty.element, typmod) }
            }
            _ => self.check(text, ty).map(|()| None),
        }
    }

    /// Checks a value of a type that is kept as it was written.
    fn check(&self, text: &str, ty: &Type) -> Result<()> {
        use oids::*;
        match ty.oid {
            JSON | JSONB => json::check(text, ty.oid == JSONB),
            JSONPATH => json_path::check(text, &|characters| self.memory.collect(0, characters).as_str()),
            XML => xml::check(self.memory, text),
            TSVECTOR => text_search::check_vector(text),
            TSQUERY => text_search::check_query(text),
            PG_SNAPSHOT | TXID_SNAPSHOT => system::check_snapshot(text),
            ACLITEM => system::check_privileges(text, self.names),
            REGCLASS | REGTYPE | REGPROC | REGPROCEDURE | REGOPER | REGOPERATOR | REGNAMESPACE | REGCOLLATION
            | REGROLE | REGCONFIG | REGDICTIONARY => self.names.map_or(Ok(()), |names| names.check(text, ty.oid)),
            INT2VECTOR | OIDVECTOR => system::check_vector(text, ty.element),
            RECORD => bail!(FEATURE_NOT_SUPPORTED, "input of anonymous composite types is not implemented"),
            PG_NODE_TREE | PG_NDISTINCT | PG_DEPENDENCIES | PG_MCV_LIST | GTSVECTOR | PG_BRIN_BLOOM_SUMMARY => {
                Err(no_input(&ty.name))
            }
            PG_BRIN_MINMAX_MULTI_SUMMARY => Err(no_input("brin_minmax_multi_summary")),
            _ => match ty.kind {
                TypeKind::Enum => scalar::label(self.catalog, ty, text),
                TypeKind::Composite => self.row(text, self.catalog.relation(ty.relation)),
                TypeKind::Multirange => self.multirange(text, ty),
                TypeKind::Pseudo => Err(no_input(&ty.name)),
                TypeKind::Base | TypeKind::Domain | TypeKind::Range => Ok(()),
            },
        }
    }

    /// Reads a part of an array, a row or a range, which may have double quotes and backslashes. `None` is null.
    fn part(&self, written: Option<&str>, type_oid: Oid, typmod: i32) -> Result<Datum<'m>> {
        let Some(written) = written else { return self.null(type_oid) };
        let (base, typmod) = self.catalog.base_type_and_typmod(type_oid, typmod);
        let plain = written.contains(['"', '\\']).then(|| self.memory.collect(written.len(), &mut unquoted(written)));
        let value = match (guard(|| self.convert(plain.map_or(written, Str::as_str), base, typmod))?, plain) {
            (Some(value), _) => value,
            (None, Some(plain)) => Datum::Text(plain),
            (None, None) => self.memory.text(written),
        };
        Ok(modifier::apply(self.memory, value, base, typmod, false)?.unwrap_or(value))
    }

    fn null(&self, type_oid: Oid) -> Result<Datum<'m>> {
        let chain = std::iter::successors(Some(self.catalog.ty(type_oid)), |ty| Some(self.catalog.ty(ty.base_type)));
        if chain.take_while(|ty| ty.is_domain()).any(|ty| ty.not_null) {
            bail!(NOT_NULL_VIOLATION, "domain {} does not allow null values", self.catalog.format_type(type_oid));
        }
        Ok(Datum::Null)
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

#[cold]
fn invalid_syntax(type_name: &str, text: &str) -> Error {
    error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type {type_name}: \"{text}\"")
}

#[cold]
fn malformed(kind: &str, text: &str, detail: &str) -> Error {
    error!(INVALID_TEXT_REPRESENTATION, "malformed {kind} literal: \"{text}\"").with_detail(detail)
}

#[cold]
fn no_input(type_name: &str) -> Error {
    error!(FEATURE_NOT_SUPPORTED, "cannot accept a value of type {type_name}")
}
