//! Makes range table entries, and names their columns.

use pgloop_nodes::expr::{Exprs, FullType};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Alias, ColumnNames, ColumnTypes, Query, RangeTblEntry, RtIndex, RteSource};
use pgloop_nodes::raw;

use crate::scope::{Columns, ScopeItem};
use crate::select::first_var_of_level;
use crate::state::Analyzer;

/// How an entry was written.
#[derive(Clone, Copy)]
pub(crate) struct Naming<'m, D: Design> {
    /// What it goes by if it has no alias.
    pub name: Str<'m>,
    pub alias: Option<&'m raw::Alias<'m, D>>,
    pub in_from_clause: bool,
    pub lateral: bool,
}

impl<'m, D: Design> Naming<'m, D> {
    /// For an item of FROM.
    #[inline]
    pub(crate) fn listed(name: Str<'m>, alias: Option<&'m raw::Alias<'m, D>>) -> Self {
        Naming { name, alias, in_from_clause: true, lateral: false }
    }

    /// For an entry that the statement implies.
    #[inline]
    pub(crate) fn implied(name: Str<'m>) -> Self {
        Naming { name, alias: None, in_from_clause: false, lateral: false }
    }

    #[inline]
    pub(super) fn name(&self) -> Str<'m> {
        self.alias.map_or(self.name, |alias| alias.aliasname)
    }

    #[inline]
    pub(super) fn column_aliases(&self) -> raw::Names<'m, D> {
        self.alias.map_or(List::NIL, |alias| alias.colnames)
    }

    /// The columns' names: the aliases, as far as they go, and then their `own`. A dropped column takes no alias.
    #[inline]
    pub(super) fn rename(&self, mcx: Mcx<'m, D>, own: impl Iterator<Item = Str<'m>>) -> Result<ColumnNames<'m, D>> {
        let mut aliases = self.column_aliases().iter();
        let names =
            ColumnNames::collect(mcx, own.map(|own| if own.is_empty() { own } else { aliases.next().unwrap_or(own) }));
        if aliases.len() > 0 {
            let available = self.column_aliases().len() - aliases.len();
            return Err(self.too_many_aliases(format_args!("table \"{}\"", self.name()), available));
        }
        Ok(names)
    }

    #[cold]
    pub(super) fn too_many_aliases(&self, what: std::fmt::Arguments<'_>, available: usize) -> Error {
        let specified = self.column_aliases().len();
        error!(INVALID_COLUMN_REFERENCE, "{what} has {available} columns available but {specified} columns specified")
    }
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[inline(always)]
    pub(crate) fn add_entry(
        &self,
        naming: Naming<'m, D>,
        columns: ColumnNames<'m, D>,
        source: RteSource<'m, D>,
    ) -> (&'m RangeTblEntry<'m, D>, RtIndex) {
        let names = self.mcx.node(Alias { name: naming.name().copy_to(self.mcx), columns });
        let entry = self.mcx.node(RangeTblEntry {
            aliased: naming.alias.is_some(),
            lateral: Cell::new(naming.lateral),
            in_from_clause: naming.in_from_clause,
            ..RangeTblEntry::new(names, source)
        });
        (entry, self.query.add_rte(self.mcx, entry))
    }

    /// Adds an entry whose columns have the given names and types. The caller puts the result in scope.
    #[doc(alias = "buildNSItemFromLists")]
    pub(crate) fn add_derived(
        &self,
        naming: Naming<'m, D>,
        names: ColumnNames<'m, D>,
        types: impl ExactSizeIterator<Item = FullType>,
        source: RteSource<'m, D>,
    ) -> &'m mut ScopeItem<'m, D> {
        let (entry, rel) = self.add_entry(naming, names, source);
        self.mcx.node_mut(ScopeItem::new(entry, rel, Columns::numbered(self.mcx, rel, types)))
    }

    #[doc(alias = "addRangeTableEntryForSubquery")]
    pub(crate) fn add_subquery(&self, query: &'m Query<'m, D>, naming: Naming<'m, D>) -> Result<&'m ScopeItem<'m, D>> {
        let names = naming.rename(self.mcx, query.output_names(self.mcx))?;
        let types = ColumnTypes::collect(self.mcx, query.output().map(|entry| entry.expr.get().full_type()));
        let source = RteSource::Subquery { query, view: None, security_barrier: false };
        Ok(self.add_derived(naming, names, types.iter(), source))
    }

    #[doc(alias = "addRangeTableEntryForValues")]
    pub(crate) fn add_values(
        &self,
        rows: List<'m, Exprs<'m, D>, D>,
        columns: ColumnTypes<'m, D>,
    ) -> &'m ScopeItem<'m, D> {
        let names = ColumnNames::collect(
            self.mcx,
            (1..=columns.types.len()).map(|n| self.mcx.format(format_args!("column{n}"))),
        );
        // Only in a rule's action are there other entries for the rows to refer to: OLD and NEW.
        let lateral = !self.scope.is_empty() && first_var_of_level(&rows, 0).is_some();
        let naming = Naming { lateral, ..Naming::listed(name!("*VALUES*"), None) };
        self.add_derived(naming, names, columns.iter(), RteSource::Values { rows, columns })
    }
}
