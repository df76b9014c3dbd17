//! Scopes: the tables that a name can refer to, and the Vars of their columns.

mod lookup;
mod missing;
mod star;

use pgloop_catalog::{Column, Relation};
use pgloop_nodes::expr::{FullType, Var, VarReturning};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Alias, AttrNumber, JoinNodeKind, RangeTblEntry, RtIndex, RtePermissionInfo};

pub(crate) use self::star::{Expansion, ends_in_star};
use crate::state::Analyzer;

pub(crate) type Scope<'m, D> = ListVar<'m, &'m ScopeItem<'m, D>, D>;
pub(crate) type ScopeItems<'m, D> = OwnedList<'m, &'m ScopeItem<'m, D>, D>;

/// A range table entry, as names see it. One entry can have several: `USING (...) AS x`, or OLD and NEW.
#[derive(Clone)]
pub(crate) struct ScopeItem<'m, D: Design> {
    pub names: &'m Alias<'m, D>,
    pub entry: &'m RangeTblEntry<'m, D>,
    pub rel: RtIndex,
    pub columns: Columns<'m>,
    /// How many of the last columns `*` leaves out.
    pub unexpanded: u8,
    pub returning: VarReturning,
    /// Whether its name can qualify a column.
    pub name_visible: Cell<bool>,
    /// Whether its columns can be named without it.
    pub columns_visible: Cell<bool>,
    pub reach: Cell<Reach>,
}

/// Which parts of its query level can refer to a scope item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Everywhere,
    /// Its FROM is not finished, so only LATERAL items see it.
    Lateral,
    /// LATERAL items see it but must not use it: it is the statement's target, or the left of a RIGHT or FULL join.
    Forbidden,
}

#[derive(Clone, Copy)]
pub(crate) enum Columns<'m> {
    Table {
        table: &'m Relation,
        /// Dropped columns included.
        listed: &'m [ScopeColumn<'m>],
        permission: &'m RtePermissionInfo<'m>,
        /// Whether an alias gave columns names that the catalog does not know.
        renamed: bool,
        has_system_columns: bool,
    },
    Listed(&'m [ScopeColumn<'m>]),
}

impl<'m> Columns<'m> {
    /// The columns of the entry `rel`, from 1.
    pub(crate) fn numbered<D: Design>(
        mcx: Mcx<'m, D>,
        rel: RtIndex,
        mut types: impl ExactSizeIterator<Item = FullType>,
    ) -> Self {
        Columns::Listed(mcx.array(types.len(), |index| {
            ScopeColumn::new(rel, (index + 1) as AttrNumber, types.next().expect("the length is exact"))
        }))
    }
}

/// What a column's name stands for. A join's columns mostly stand for those of its inputs.
#[derive(Clone, Copy)]
pub(crate) struct ScopeColumn<'m> {
    pub rel: RtIndex,
    pub attno: AttrNumber,
    pub syntactic_rel: RtIndex,
    pub syntactic_attno: AttrNumber,
    pub ty: FullType,
    /// Where to note that it is read, if it is a table's.
    pub permission: Option<&'m RtePermissionInfo<'m>>,
}

impl<'m> ScopeColumn<'m> {
    #[inline]
    pub(crate) fn of_table(rel: RtIndex, column: &Column, permission: &'m RtePermissionInfo<'m>) -> Self {
        ScopeColumn { permission: Some(permission), ..ScopeColumn::new(rel, column.number, column_type(column)) }
    }

    #[inline]
    pub(crate) fn new(rel: RtIndex, attno: AttrNumber, ty: FullType) -> Self {
        ScopeColumn { rel, attno, syntactic_rel: rel, syntactic_attno: attno, ty, permission: None }
    }
}

#[inline]
pub(crate) fn column_type(column: &Column) -> FullType {
    FullType { oid: column.type_oid, typmod: column.typmod, collation: column.collation }
}

/// Adds a column to one of the sets of an [`RtePermissionInfo`].
#[inline(always)]
#[doc(alias = "markRTEForSelectPriv")]
pub(crate) fn note_column<'m, D: Design>(mcx: Mcx<'m, D>, set: &Cell<Bitset<'m>>, attno: AttrNumber) {
    set.set(set.get().with(mcx, (attno + RtePermissionInfo::COLUMN_OFFSET) as usize));
}

impl<'m, D: Design> ScopeItem<'m, D> {
    /// An item that is visible in every way.
    #[inline]
    pub(crate) fn new(entry: &'m RangeTblEntry<'m, D>, rel: RtIndex, columns: Columns<'m>) -> Self {
        ScopeItem {
            names: entry.names.get(),
            entry,
            rel,
            columns,
            unexpanded: 0,
            returning: VarReturning::Default,
            name_visible: Cell::new(true),
            columns_visible: Cell::new(true),
            reach: Cell::new(Reach::Everywhere),
        }
    }

    #[inline]
    pub(crate) fn set_visible(&self, visible: bool) {
        self.name_visible.set(visible);
        self.columns_visible.set(visible);
    }

    /// The column at `index` among its names.
    #[inline(always)]
    pub(crate) fn column(&self, index: usize) -> ScopeColumn<'m> {
        let (Columns::Table { listed, .. } | Columns::Listed(listed)) = self.columns;
        listed[index]
    }

    /// The indexes and names of the columns that are not dropped.
    #[inline]
    pub(crate) fn column_names(&self) -> impl Iterator<Item = (usize, Str<'m>)> + use<'m, D> {
        self.names.columns.iter().enumerate().filter(|(_, name)| !name.is_empty())
    }

    /// Whether it names only the merged columns of a join.
    pub(crate) fn is_using_alias(&self) -> bool {
        self.returning == VarReturning::Default && !std::ptr::eq(self.names, self.entry.names.get())
    }
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// The Var of one of this level's columns, as it is above the joins so far.
    #[inline(always)]
    pub(crate) fn plain_var(&self, column: &ScopeColumn<'m>) -> Var<'m> {
        Var {
            nulling_rels: self.nulling_joins.nth(column.rel.get() - 1).unwrap_or(Bitset::EMPTY),
            syntactic_rel: column.syntactic_rel,
            syntactic_attno: column.syntactic_attno,
            ..Var::new(column.rel, column.attno, column.ty)
        }
    }

    /// Like [`Self::plain_var`], for a column that the statement reads.
    #[inline(always)]
    pub(crate) fn read_column(&self, column: &ScopeColumn<'m>) -> Var<'m> {
        if let Some(permission) = column.permission {
            note_column(self.mcx, &permission.selected, column.attno);
        }
        self.plain_var(column)
    }

    /// Notes that whole rows of an entry are read, which for a join are those of its tables.
    fn read_whole_row(&self, rel: RtIndex) {
        if let Some(join) = self.joins.iter().find(|join| join.rel.get() == Some(rel)) {
            for side in [join.left.get(), join.right.get()] {
                let input = match side.kind() {
                    JoinNodeKind::RangeTblRef(leaf) => Some(leaf.rel.get()),
                    JoinNodeKind::JoinExpr(join) => join.rel.get(),
                    JoinNodeKind::FromExpr(_) => None,
                };
                guard(|| input.map(|input| self.read_whole_row(input)));
            }
        } else if let Some(index) = self.query.rte(rel).permission_index.get().checked_sub(1)
            && let Some(permission) = self.query.permissions.nth(index as usize)
        {
            note_column(self.mcx, &permission.selected, 0);
        }
    }

    /// Whether an item of this level's scope can be seen from where the analysis is.
    #[inline]
    fn sees(&self, item: &ScopeItem<'m, D>) -> bool {
        item.reach.get() == Reach::Everywhere || self.lateral_active.get()
    }
}

/// Refuses two items that go by one name, unless they are different tables that their schemas tell apart.
#[inline(always)]
#[doc(alias = "checkNameSpaceConflicts")]
pub(crate) fn check_name_conflicts<'m, D: Design>(
    earlier: impl Iterator<Item = &'m ScopeItem<'m, D>>,
    later: &ScopeItems<'m, D>,
) -> Result<()> {
    let unaliased_table = |item: &ScopeItem<'m, D>| item.entry.relation().filter(|_| !item.entry.aliased);
    for old in earlier.filter(|old| old.name_visible.get()) {
        for new in later.iter().filter(|new| new.names.name == old.names.name && new.name_visible.get()) {
            if unaliased_table(old).zip(unaliased_table(new)).is_none_or(|(old, new)| old == new) {
                bail!(DUPLICATE_ALIAS, "table name \"{}\" specified more than once", old.names.name);
            }
        }
    }
    Ok(())
}
