//! Names as the server prints them.

use std::fmt;

use pgloop_base::Oid;

use crate::builtin::KEYWORDS;
use crate::{Catalog, oids, typmod};

/// An identifier that prints in double quotes if it needs them.
#[derive(Clone, Copy, Debug)]
pub struct QuotedIdentifier<'a>(&'a str);

/// Prints `name` as the server's `quote_ident` does.
pub fn quote_identifier(name: &str) -> QuotedIdentifier<'_> {
    QuotedIdentifier(name)
}

impl fmt::Display for QuotedIdentifier<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = self.0.starts_with(|first: char| !first.is_ascii_digit())
            && self.0.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
            && KEYWORDS.binary_search_by(|keyword| keyword.as_str().cmp(self.0)).is_err();
        if plain { f.write_str(self.0) } else { write!(f, "\"{}\"", self.0.replace('"', "\"\"")) }
    }
}

impl Catalog {
    /// A type's name, as `format_type(oid, NULL)` gives it.
    pub fn format_type(&self, oid: Oid) -> String {
        self.spell_type(oid, None)
    }

    /// A type's name with its modifier, as `format_type(oid, typmod)` gives it.
    pub fn format_type_with_typmod(&self, oid: Oid, typmod: i32) -> String {
        self.spell_type(oid, Some(typmod))
    }

    /// A relation's name as `regclass` prints it: qualified only if the search path does not find it.
    pub fn format_relation(&self, oid: Oid) -> String {
        let relation = self.relation(oid);
        let found = self.find_relation(self.search_path(), relation.name.as_name());
        self.qualify(relation.namespace, &relation.name, found.is_some_and(|found| found.oid == oid))
    }

    fn qualify(&self, namespace: Oid, name: &str, visible: bool) -> String {
        if visible {
            quote_identifier(name).to_string()
        } else {
            format!("{}.{}", quote_identifier(&self.namespace(namespace).name), quote_identifier(name))
        }
    }

    fn spell_type(&self, oid: Oid, typmod: Option<i32>) -> String {
        let ty = self.ty(oid);
        if !ty.oid.is_valid() {
            return if oid.is_valid() { "???" } else { "-" }.to_owned();
        }
        if ty.is_array() && self.ty(ty.element).array == oid {
            return self.spell_type(ty.element, typmod) + "[]";
        }
        let modifier = typmod.filter(|&typmod| typmod >= 0).map_or(String::new(), |typmod| typmod::format(ty, typmod));
        // Plain `bit` and `character` mean a length of 1, so they cannot stand for "any length".
        let any_length = typmod.is_some_and(|typmod| typmod < 0);
        let (name, suffix) = match oid {
            oids::BOOL => ("boolean", ""),
            oids::INT2 => ("smallint", ""),
            oids::INT4 => ("integer", ""),
            oids::INT8 => ("bigint", ""),
            oids::FLOAT4 => ("real", ""),
            oids::FLOAT8 => ("double precision", ""),
            oids::NUMERIC => ("numeric", ""),
            oids::BIT if !any_length => ("bit", ""),
            oids::BPCHAR if !any_length => ("character", ""),
            oids::VARBIT => ("bit varying", ""),
            oids::VARCHAR => ("character varying", ""),
            oids::INTERVAL => ("interval", ""),
            oids::JSON => ("json", ""),
            oids::TIME => ("time", " without time zone"),
            oids::TIMETZ => ("time", " with time zone"),
            oids::TIMESTAMP => ("timestamp", " without time zone"),
            oids::TIMESTAMPTZ => ("timestamp", " with time zone"),
            _ => {
                let found = self.find_type(self.search_path(), ty.name.as_name());
                return self.qualify(ty.namespace, &ty.name, found.is_some_and(|found| found.oid == oid)) + &modifier;
            }
        };
        format!("{name}{modifier}{suffix}")
    }
}
