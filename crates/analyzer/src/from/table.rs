//! Tables, views and CTEs in FROM, and TABLESAMPLE.

use pgloop_catalog::{Column, Namespace, Relation, RelationKind, oids};
use pgloop_nodes::expr::{Expr, FullType};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    ColumnNames, ColumnTypes, Command, RtePermissionInfo, RteSource, StringNode, TableSampleClause,
};
use pgloop_nodes::raw;

use super::Naming;
use crate::resolve::dotted;
use crate::scope::{Columns, ScopeColumn, ScopeItem};
use crate::select::Cte;
use crate::state::{Analyzer, Clause};

#[inline(always)]
fn column_name<'m, D: Design>(mcx: Mcx<'m, D>, column: &Column) -> Str<'m> {
    if column.dropped { name!("") } else { mcx.name(column.name.as_name()) }
}

#[inline(never)]
#[doc(alias = "buildRelationAliases")]
fn column_names<'m, D: Design>(mcx: Mcx<'m, D>, table: &Relation) -> ColumnNames<'m, D> {
    ColumnNames::collect(mcx, table.columns.iter().map(|column| column_name(mcx, column)))
}

#[inline(never)]
fn renamed_columns<'m, D: Design>(
    mcx: Mcx<'m, D>,
    table: &Relation,
    naming: Naming<'m, D>,
) -> Result<ColumnNames<'m, D>> {
    naming.rename(mcx, table.columns.iter().map(|column| column_name(mcx, column)))
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[inline(always)]
    pub(super) fn table_or_cte(&self, name: &raw::RangeVar<'m, D>) -> Result<&'m ScopeItem<'m, D>> {
        let naming = Naming::listed(name.relname, name.alias);
        if self.shared.cte_count.get() > 0
            && name.schemaname.is_none()
            && let Some((cte, levels_up)) = self.find_cte(name.relname)
        {
            return self.add_cte_reference(cte, levels_up, naming, name.location);
        }
        Ok(self.add_table(self.open_table(name)?, naming, name.inh)?)
    }

    #[inline(always)]
    pub(crate) fn lookup_relation(&self, schema: Option<Str<'m>>, name: Str<'m>) -> Option<&'m Relation> {
        let path = match schema {
            Some(schema) => self.catalog.find_namespace(schema.name())?.path(),
            None => self.path,
        };
        self.catalog.find_relation(path, name.name())
    }

    /// The relation that `name` means, if it has rows.
    #[inline]
    #[doc(alias = "parserOpenTable")]
    pub(crate) fn open_table(&self, name: &raw::RangeVar<'m, D>) -> Result<&'m Relation> {
        match self.lookup_relation(name.schemaname, name.relname).filter(|_| name.catalogname.is_none()) {
            Some(table) if !matches!(table.kind, RelationKind::Index | RelationKind::CompositeType) => Ok(table),
            found => Err(self.unopenable_error(name, found)),
        }
    }

    #[cold]
    fn unopenable_error(&self, name: &raw::RangeVar<'m, D>, found: Option<&Relation>) -> Error {
        let &raw::RangeVar { relname, location, .. } = name;
        if let Some(relation) = found {
            let kind = match &relation.index {
                Some(index) if self.catalog.relation(index.relation).partition_key.is_some() => "partitioned indexes",
                Some(_) => "indexes",
                None => "composite types",
            };
            return error!(WRONG_OBJECT_TYPE, at location, "cannot open relation \"{relname}\"")
                .with_detail(format!("This operation is not supported for {kind}."));
        }
        match (name.catalogname, name.schemaname) {
            (Some(database), Some(schema)) => error!(FEATURE_NOT_SUPPORTED, at location,
                "cross-database references are not implemented: \"{database}.{schema}.{relname}\""),
            (_, Some(schema)) => error!(UNDEFINED_TABLE, at location, "relation \"{schema}.{relname}\" does not exist"),
            (_, None) => {
                let error = error!(UNDEFINED_TABLE, at location, "relation \"{relname}\" does not exist");
                let is_cte =
                    self.levels().any(|level| level.written_ctes.get().iter().any(|cte| cte.ctename == relname));
                if !is_cte || self.find_cte(relname).is_some() {
                    return error;
                }
                error
                    .with_detail(format!(
                        "There is a WITH item named \"{relname}\", but it cannot be referenced from this part of the query."
                    ))
                    .with_hint("Use WITH RECURSIVE, or re-order the WITH items to remove forward references.")
            }
        }
    }

    /// Adds the entry of a table or view. The caller puts the result in scope.
    #[doc(alias("addRangeTableEntry", "buildNSItemFromTupleDesc"))]
    pub(crate) fn add_table(
        &self,
        table: &'m Relation,
        naming: Naming<'m, D>,
        inherits: bool,
    ) -> Result<&'m mut ScopeItem<'m, D>> {
        let mcx = self.mcx;
        let renamed = !naming.column_aliases().is_empty();
        let names = if renamed { renamed_columns(mcx, table, naming)? } else { column_names(mcx, table) };
        let (entry, rel) = self.add_entry(naming, names, RteSource::Relation { oid: table.oid, sample: None });
        let none = || Cell::new(Bitset::EMPTY);
        let permission = mcx.node(RtePermissionInfo {
            relation: table.oid,
            selected: none(),
            inserted: none(),
            updated: none(),
            as_owner_of: Cell::new(None),
        });
        self.query.permissions.lappend(mcx, permission);
        entry.permission_index.set(self.query.permissions.len() as u32);
        entry.inherits.set(inherits);
        let listed =
            mcx.array(table.columns.len(), |index| ScopeColumn::of_table(rel, &table.columns[index], permission));
        let columns = Columns::Table { table, listed, permission, renamed, has_system_columns: true };
        Ok(mcx.node_mut(ScopeItem::new(entry, rel, columns)))
    }

    /// Like [`Self::add_table`], for a row that is given and not scanned, such as OLD or EXCLUDED.
    #[doc(alias = "addRangeTableEntryForRelation")]
    pub(crate) fn add_unlisted_table(
        &self,
        table: &'m Relation,
        name: Option<Str<'m>>,
    ) -> Result<&'m mut ScopeItem<'m, D>> {
        let naming = match name {
            Some(aliasname) => {
                let alias = Some(self.mcx.node(raw::Alias { aliasname, colnames: List::NIL }));
                Naming { alias, ..Naming::implied(aliasname) }
            }
            None => Naming::implied(self.mcx.name(table.name.as_name())),
        };
        self.add_table(table, naming, false)
    }

    #[inline(never)]
    #[doc(alias = "addRangeTableEntryForCTE")]
    fn add_cte_reference(
        &self,
        cte: &Cte<'m, D>,
        levels_up: u32,
        naming: Naming<'m, D>,
        location: Location,
    ) -> Result<&'m ScopeItem<'m, D>> {
        let name = cte.raw.ctename;
        if let Some(node) = cte.node.get() {
            let query = node.query.get();
            if query.command.get() != Command::Select && query.returning.get().is_empty() {
                bail!(FEATURE_NOT_SUPPORTED, at location, "WITH query \"{name}\" does not have a RETURNING clause");
            }
            node.references.update(|count| count + 1);
        }
        let search = cte.raw.search_clause.map(|search| {
            let oid = if search.search_breadth_first { oids::RECORD } else { oids::RECORD_ARRAY };
            (search.search_seq_column, FullType::plain(oid))
        });
        let mark = cte.cycle.get().map(|cycle| (cycle.mark_column, cycle.mark_type));
        let path = cte.cycle.get().map(|cycle| (cycle.path_column, FullType::plain(oids::RECORD_ARRAY)));
        let added = [search, mark, path].into_iter().flatten();

        let mut names = naming.rename(self.mcx, cte.column_names.get().iter())?;
        for (name, _) in added.clone() {
            names = ColumnNames(names.0.appended(self.mcx, self.mcx.node(StringNode(name))));
        }
        let columns = ColumnTypes::collect(self.mcx, cte.columns.get().iter().chain(added.clone().map(|(_, ty)| ty)));
        let source = RteSource::Cte { name, levels_up, self_reference: cte.node.get().is_none(), columns };
        let item = self.add_derived(naming, names, columns.iter(), source);
        if levels_up > 0 {
            item.unexpanded = added.count() as u8;
        }
        Ok(item)
    }

    #[doc(alias = "transformRangeTableSample")]
    pub(super) fn sampled_table(&self, raw: &raw::RangeTableSample<'m, D>) -> Result<&'m ScopeItem<'m, D>> {
        use RelationKind::{MaterializedView, PartitionedTable, Table};
        let item = self.table_or_cte(raw.relation)?;
        let stores_rows =
            |&oid: &Oid| matches!(self.catalog.relation(oid).kind, Table | PartitionedTable | MaterializedView);
        let Some(oid) = item.entry.relation().filter(stores_rows) else {
            bail!(FEATURE_NOT_SUPPORTED, at raw.relation.location,
                "TABLESAMPLE clause can only be applied to tables and materialized views");
        };
        item.entry.source.set(RteSource::Relation { oid, sample: Some(self.mcx.node(self.sample_clause(raw)?)) });
        Ok(item)
    }

    fn sample_clause(&self, raw: &raw::RangeTableSample<'m, D>) -> Result<TableSampleClause<'m, D>> {
        let location = raw.location;
        let written = || dotted(raw.method);
        let (path, name) = match raw.method.exactly() {
            Some([schema, name]) => (self.catalog.find_namespace(schema.name()).map_or(&[][..], Namespace::path), name),
            None => self.qualified(raw.method, Location::NONE)?,
        };
        let Some(method) = self.catalog.find_sample_method(path, name.name()) else {
            bail!(UNDEFINED_OBJECT, at location, "tablesample method {} does not exist", written());
        };
        let (wanted, given) = (method.parameter_types.len(), raw.args.len());
        if wanted != given {
            bail!(INVALID_TABLESAMPLE_ARGUMENT, at location,
                "tablesample method {} requires {wanted} argument, not {given}", written());
        }
        let mut args = OwnedList::new();
        for (arg, &oid) in raw.args.iter().zip(method.parameter_types) {
            args.lappend(self.mcx, self.item_argument(arg, oid, -1, "TABLESAMPLE")?);
        }
        if raw.repeatable.is_some() && !method.repeatable {
            bail!(FEATURE_NOT_SUPPORTED, at location, "tablesample method {} does not support REPEATABLE", written());
        }
        let repeatable =
            raw.repeatable.map(|seed| self.item_argument(seed, oids::FLOAT8, -1, "REPEATABLE")).transpose()?;
        Ok(TableSampleClause { method: name, args: args.share(), repeatable })
    }

    /// An argument of TABLESAMPLE or XMLTABLE, as the type that it must have.
    pub(super) fn item_argument(
        &self,
        raw: raw::Expr<'m, D>,
        oid: Oid,
        typmod: i32,
        construct: &str,
    ) -> Result<Expr<'m, D>> {
        let arg = self.to_type(self.expr_in(raw, Clause::FromFunction)?, oid, typmod, construct)?;
        self.assign_collations(arg)?;
        Ok(arg)
    }
}
