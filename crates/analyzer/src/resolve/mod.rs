//! From names to catalog objects, by the rules of the manual's chapter on type conversion.
//!
//! The rules themselves work on OIDs alone, so they are compiled once for all list layouts.

mod best_match;
mod common;
mod function;
mod operator;
mod polymorphic;
mod type_name;

pub(crate) use common::common_typmod;
pub(crate) use function::{Call, Candidate, PerArgument, Resolution};
use pgloop_catalog::Catalog;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::Names;
pub(crate) use polymorphic::Bindings;

use crate::state::Analyzer;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// The namespaces in which to look for a name, and its last part. Only a missing schema is reported at `location`.
    #[inline(always)]
    pub(crate) fn qualified(&self, names: Names<'m, D>, location: Location) -> Result<(&'m [Oid], Str<'m>)> {
        match names.single() {
            Some(name) => Ok((self.path, name)),
            None => self.schema_qualified(names, location),
        }
    }

    #[inline(never)]
    fn schema_qualified(&self, names: Names<'m, D>, location: Location) -> Result<(&'m [Oid], Str<'m>)> {
        let Some([schema, name]) = names.exactly() else {
            return Err(too_many_names(names.len(), &dotted(names)));
        };
        match self.catalog.find_namespace(schema.name()) {
            Some(namespace) => Ok((namespace.path(), name)),
            None => bail!(INVALID_SCHEMA_NAME, at location, "schema \"{schema}\" does not exist"),
        }
    }

    /// The collation that COLLATE names.
    pub(crate) fn collation_named(&self, names: Names<'m, D>, location: Location) -> Result<Oid> {
        let (path, name) = self.qualified(names, location).map_err(|error| error.at(location))?;
        match self.catalog.find_collation(path, name.name()) {
            Some(collation) => Ok(collation.oid),
            None => bail!(
                UNDEFINED_OBJECT, at location,
                "collation \"{}\" for encoding \"UTF8\" does not exist", dotted(names)
            ),
        }
    }
}

/// A qualified name, for a message.
#[cold]
pub(crate) fn dotted<D: Design>(names: Names<'_, D>) -> String {
    names.iter().map(Str::as_str).collect::<Vec<_>>().join(".")
}

#[cold]
pub(crate) fn too_many_names(count: usize, written: &str) -> Error {
    match count {
        3 => error!(FEATURE_NOT_SUPPORTED, "cross-database references are not implemented: {written}"),
        _ => error!(SYNTAX_ERROR, "improper qualified name (too many dotted names): {written}"),
    }
}

/// The array of `element`, which must have one.
#[inline]
pub(crate) fn array_of(catalog: &Catalog, element: Oid) -> Result<Oid> {
    catalog.array_type(element).ok_or_else(|| no_array_type(catalog, element))
}

#[cold]
fn no_array_type(catalog: &Catalog, element: Oid) -> Error {
    error!(UNDEFINED_OBJECT, "could not find array type for data type {}", catalog.format_type(element))
}
