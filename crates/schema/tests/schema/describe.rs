//! The real parser and analyzer, as the loader's source of column types.

use pgloop_catalog::Catalog;
use pgloop_list::{Using, layouts};
use pgloop_memory::{Allocator, Context};
use pgloop_nodes::prelude::*;
use pgloop_schema::{Describe, DescribedColumn};

pub(crate) struct Analyzer;

impl Describe for Analyzer {
    fn columns(&self, catalog: &Catalog, query: &str) -> Result<Vec<DescribedColumn>> {
        Context::new(Allocator::Aset).scope(catalog, |mcx: Mcx<'_, Using<layouts::Array>>, catalog| {
            let raw =
                pgloop_parser::parse(mcx, query)?.single().ok_or_else(|| error!(SYNTAX_ERROR, "not one query"))?;
            let columns = pgloop_analyzer::analyze(mcx, catalog, raw)?.query.output().map(|entry| {
                let (name, ty) = (entry.name.get().map_or("?column?", Str::as_str), entry.expr.get().full_type());
                DescribedColumn { name: name.to_owned(), type_oid: ty.oid, typmod: ty.typmod, collation: ty.collation }
            });
            Ok(columns.collect())
        })
    }
}
