//! Explains a name that means nothing: it may be misspelled, or out of reach.

use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{RangeTblEntry, RteSource};

use super::lookup::{Qualifier, ambiguous_column};
use super::{Columns, Reach, ScopeItem};
use crate::state::Analyzer;

/// The most edits, to a column's name and its table's together, that a suggestion may be from what was written.
const MAX_EDITS: usize = 3;
const OUT_OF_REACH: &str = "cannot be referenced from this part of the query";

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[cold]
    #[doc(alias = "errorMissingColumn")]
    pub(crate) fn missing_column_error(&self, table: Option<Str<'m>>, name: Str<'m>, location: Location) -> Error {
        let error = match table {
            Some(table) => error!(UNDEFINED_COLUMN, at location, "column {table}.{name} does not exist"),
            None => error!(UNDEFINED_COLUMN, at location, "column \"{name}\" does not exist"),
        };
        // A join's columns are all found in its inputs too.
        let entries: Vec<_> =
            self.entries().filter(|entry| !matches!(entry.source.get(), RteSource::Join(_))).collect();
        let mut exact = Vec::new();
        for &entry in &entries {
            let count = entry.names.get().columns.iter().filter(|&column| column == name).count();
            if count > 1 {
                return ambiguous_column(name, location);
            }
            if table.is_none_or(|table| table == entry.names.get().name)
                && (count == 1 || self.has_system_column(entry, name))
            {
                exact.push(entry);
            }
        }
        match exact[..] {
            [] => suggest(error, entries.iter().flat_map(|entry| near_misses(entry, table, name)).collect()),
            [entry] => self.explain_hidden_column(error, entry, name, table.is_some()),
            _ => {
                let detail = format!("There are columns named \"{name}\", but they are in tables that {OUT_OF_REACH}.");
                let error = error.with_detail(detail);
                if table.is_none() { error.with_hint("Try using a table-qualified name.") } else { error }
            }
        }
    }

    fn explain_hidden_column(
        &self,
        error: Error,
        entry: &RangeTblEntry<'m, D>,
        name: Str<'m>,
        qualified: bool,
    ) -> Error {
        let table = entry.names.get().name;
        let error = error
            .with_detail(format!("There is a column named \"{name}\" in table \"{table}\", but it {OUT_OF_REACH}."));
        match self.item_of_entry(entry) {
            Some(item) if self.needs_lateral(item) => {
                error.with_hint("To reference that column, you must mark this subquery with LATERAL.")
            }
            Some(item) if !qualified && item.name_visible.get() && !item.columns_visible.get() => {
                error.with_hint("To reference that column, you must use a table-qualified name.")
            }
            _ => error,
        }
    }

    #[cold]
    #[doc(alias = "errorMissingRTE")]
    pub(super) fn missing_table_error(&self, qualifier: Qualifier<'m>, location: Location) -> Error {
        let name = qualifier.table;
        let is_cte = qualifier.schema.is_none() && self.find_cte(name).is_some();
        let table = self.lookup_relation(qualifier.schema, name).filter(|_| !is_cte);
        let meant = self.entries().find(|entry| match entry.source.get() {
            _ if entry.names.get().name == name => true,
            RteSource::Relation { oid, .. } => table.is_some_and(|table| table.oid == oid),
            RteSource::Cte { name: cte, .. } => is_cte && cte == name,
            _ => false,
        });
        let Some(entry) = meant else {
            return error!(UNDEFINED_TABLE, at location, "missing FROM-clause entry for table \"{name}\"");
        };
        let error = error!(UNDEFINED_TABLE, at location, "invalid reference to FROM-clause entry for table \"{name}\"");
        let alias = entry.names.get().name;
        if entry.aliased && alias != name {
            match self.find_table(Qualifier { schema: None, table: alias }, location) {
                Ok(Some(found)) if std::ptr::eq(found.item.entry, entry) => {
                    return error.with_hint(format!("Perhaps you meant to reference the table alias \"{alias}\"."));
                }
                Ok(_) => {}
                Err(other) => return other,
            }
        }
        let error = error.with_detail(table_out_of_reach(alias));
        if self.item_of_entry(entry).is_some_and(|item| self.needs_lateral(item)) {
            return error.with_hint("To reference that table, you must mark this subquery with LATERAL.");
        }
        error
    }

    #[cold]
    pub(super) fn forbidden_table_error(&self, item: &ScopeItem<'m, D>, location: Location) -> Error {
        let name = item.names.name;
        let error = error!(INVALID_COLUMN_REFERENCE, at location, "invalid reference to FROM-clause entry for table \"{name}\"");
        if self.query.result_relation.get() == Some(item.rel) {
            error.with_hint(table_out_of_reach(name))
        } else {
            error.with_detail("The combining JOIN type must be INNER or LEFT for a LATERAL reference.")
        }
    }

    /// The range table entries of every level, in reach or not.
    fn entries(&self) -> impl Iterator<Item = &'m RangeTblEntry<'m, D>> {
        self.levels().flat_map(|level| level.query.range_table.iter())
    }

    fn item_of_entry(&self, entry: &RangeTblEntry<'m, D>) -> Option<&'m ScopeItem<'m, D>> {
        self.levels().flat_map(|level| level.scope.iter()).find(|item| std::ptr::eq(item.entry, entry))
    }

    fn needs_lateral(&self, item: &ScopeItem<'m, D>) -> bool {
        item.reach.get() == Reach::Lateral && !self.lateral_active.get()
    }

    fn has_system_column(&self, entry: &RangeTblEntry<'m, D>, name: Str<'m>) -> bool {
        let columns = self.item_of_entry(entry).map(|item| item.columns);
        !matches!(columns, Some(Columns::Table { has_system_columns: false, .. }))
            && entry.relation().is_some_and(|oid| self.catalog.relation(oid).find_system_column(name.name()).is_some())
    }
}

fn table_out_of_reach(name: Str<'_>) -> String {
    format!("There is an entry for table \"{name}\", but it {OUT_OF_REACH}.")
}

/// The columns of `entry` that are near what was written, each with its distance. At least half of the name must stay.
fn near_misses<'m, D: Design>(
    entry: &RangeTblEntry<'m, D>,
    table: Option<Str<'m>>,
    name: Str<'m>,
) -> impl Iterator<Item = (usize, String)> {
    let names = entry.names.get();
    let table_edits = table.map_or(0, |table| strsim::levenshtein(&table, &names.name));
    names.columns.iter().filter(|column| !column.is_empty()).filter_map(move |column| {
        let edits = strsim::levenshtein(&name, &column);
        let near = edits <= name.len() / 2 && edits + table_edits <= MAX_EDITS;
        near.then(|| (edits + table_edits, format!("the column \"{}.{column}\"", names.name)))
    })
}

/// Adds the nearest candidates as a hint, unless there are more than two.
fn suggest(error: Error, candidates: Vec<(usize, String)>) -> Error {
    let least = candidates.iter().map(|&(edits, _)| edits).min();
    let nearest: Vec<_> = candidates.into_iter().filter(|&(edits, _)| Some(edits) == least).map(|(_, it)| it).collect();
    match nearest.len() {
        1 | 2 => error.with_hint(format!("Perhaps you meant to reference {}.", nearest.join(" or "))),
        _ => error,
    }
}
