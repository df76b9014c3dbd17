//! The range table: everything that a query level reads rows from.

use pgloop_memory::newtype_item;

use super::{AttrNumber, ColumnNames, JoinType, Query};
use crate::expr::{Expr, Exprs, FullType};
use crate::leaves;
use crate::prelude::*;

pub type RangeTable<'m, D> = ListVar<'m, &'m RangeTblEntry<'m, D>, D>;

/// A place in the range table, from 1. In a finished plan it may instead name one of a node's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Tree)]
pub struct RtIndex(pub u32);
newtype_item!(RtIndex(u32));

impl RtIndex {
    pub const INNER: RtIndex = RtIndex(u32::MAX);
    pub const OUTER: RtIndex = RtIndex(u32::MAX - 1);
    pub const INDEX: RtIndex = RtIndex(u32::MAX - 2);

    #[inline(always)]
    pub const fn new(index: usize) -> Self {
        RtIndex(index as u32)
    }

    /// As a member of a set of relations, or an index into an array of them.
    #[inline(always)]
    pub const fn get(self) -> usize {
        self.0 as usize
    }

    /// Whether it names a plan node's input.
    #[inline(always)]
    pub const fn is_special(self) -> bool {
        self.0 >= Self::INDEX.0
    }
}

#[derive(Clone, Tree, Walk)]
pub struct RangeTblEntry<'m, D: Design> {
    /// The name that it goes by, and all its columns' names. A dropped column's is empty.
    pub names: Cell<&'m Alias<'m, D>>,
    /// Whether the statement gave it an alias.
    pub aliased: bool,
    pub source: Cell<RteSource<'m, D>>,
    /// Whether it stands for its children too: a table without ONLY, or a flattened UNION ALL.
    pub inherits: Cell<bool>,
    pub lateral: Cell<bool>,
    pub in_from_clause: bool,
    /// Its place in the query's `permissions`, from 1, or 0.
    pub permission_index: Cell<u32>,
    /// The conditions of security-barrier views, innermost first.
    pub security_quals: Cell<Exprs<'m, D>>,
}

impl<'m, D: Design> RangeTblEntry<'m, D> {
    /// An entry in FROM with no alias, and nothing else special.
    #[inline]
    pub fn new(names: &'m Alias<'m, D>, source: RteSource<'m, D>) -> Self {
        RangeTblEntry {
            names: Cell::new(names),
            aliased: false,
            source: Cell::new(source),
            inherits: Cell::new(false),
            lateral: Cell::new(false),
            in_from_clause: true,
            permission_index: Cell::new(0),
            security_quals: Cell::default(),
        }
    }

    /// The table or unexpanded view, if it is one.
    #[inline]
    pub fn relation(&self) -> Option<Oid> {
        if let RteSource::Relation { oid, .. } = self.source.get() { Some(oid) } else { None }
    }

    /// The subquery or expanded view, if it is one.
    #[inline]
    pub fn subquery(&self) -> Option<&'m Query<'m, D>> {
        if let RteSource::Subquery { query, .. } = self.source.get() { Some(query) } else { None }
    }
}

#[derive(Clone, Tree)]
pub struct Alias<'m, D: Design> {
    pub name: Str<'m>,
    pub columns: ColumnNames<'m, D>,
}

/// Where an entry's rows come from.
#[derive(Clone, Copy, Tree, Walk)]
pub enum RteSource<'m, D: Design> {
    Relation {
        oid: Oid,
        sample: Option<&'m TableSampleClause<'m, D>>,
    },
    Subquery {
        query: &'m Query<'m, D>,
        /// The view that it was expanded from.
        view: Option<Oid>,
        security_barrier: bool,
    },
    Join(&'m JoinColumns<'m, D>),
    Function {
        functions: List<'m, &'m RangeTblFunction<'m, D>, D>,
        ordinality: bool,
    },
    TableFunc(&'m TableFunc<'m, D>),
    Values {
        rows: List<'m, Exprs<'m, D>, D>,
        columns: ColumnTypes<'m, D>,
    },
    Cte {
        name: Str<'m>,
        /// How many query levels up its WITH is.
        levels_up: u32,
        /// Whether this is the recursive reference inside the CTE itself.
        self_reference: bool,
        columns: ColumnTypes<'m, D>,
    },
    /// The grouping step: its columns are the GROUP BY expressions, as the clauses above it see them.
    Group(Exprs<'m, D>),
    /// One row with no columns, which the planner gives to an empty FROM.
    Result,
    /// Only the names are left: the planner has pulled the source up, or planned it elsewhere.
    Spent,
}

/// The types of some columns, in three parallel lists as a server keeps them.
#[derive(Clone, Copy, Default, Tree)]
pub struct ColumnTypes<'m, D: Design> {
    pub types: List<'m, Oid, D>,
    pub typmods: List<'m, i32, D>,
    pub collations: List<'m, Oid, D>,
}

impl<'m, D: Design> ColumnTypes<'m, D> {
    pub fn collect(mcx: Mcx<'m, D>, columns: impl IntoIterator<Item = FullType>) -> Self {
        let (mut types, mut typmods, mut collations) = (OwnedList::new(), OwnedList::new(), OwnedList::new());
        for column in columns {
            types.lappend(mcx, column.oid);
            typmods.lappend(mcx, column.typmod);
            collations.lappend(mcx, column.collation);
        }
        ColumnTypes { types: types.share(), typmods: typmods.share(), collations: collations.share() }
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = FullType> {
        let columns = self.types.iter().zip(self.typmods).zip(self.collations);
        columns.map(|((oid, typmod), collation)| FullType { oid, typmod, collation })
    }
}

/// The output of a JOIN.
#[derive(Clone, Tree, Walk)]
pub struct JoinColumns<'m, D: Design> {
    pub join_type: JoinType,
    /// How many leading columns USING or NATURAL merged.
    pub merged: u32,
    /// What each column is, in terms of the join's inputs.
    pub alias_vars: Exprs<'m, D>,
    /// The input columns that the output is made of, merged ones first.
    pub left_columns: List<'m, AttrNumber, D>,
    pub right_columns: List<'m, AttrNumber, D>,
}

/// One function in FROM.
#[derive(Clone, Tree, Walk)]
pub struct RangeTblFunction<'m, D: Design> {
    pub call: Expr<'m, D>,
    pub column_count: u32,
    /// The column definition list, if one was written.
    pub column_names: List<'m, Str<'m>, D>,
    pub columns: ColumnTypes<'m, D>,
}

/// XMLTABLE or JSON_TABLE.
#[derive(Clone, Tree, Walk)]
pub struct TableFunc<'m, D: Design> {
    pub is_json: bool,
    pub document: Expr<'m, D>,
    /// The row path, namespaces and PASSING values.
    pub args: Exprs<'m, D>,
    pub columns: ColumnTypes<'m, D>,
    /// The columns' paths, defaults and value expressions.
    pub column_exprs: Exprs<'m, D>,
    pub location: Location,
}

#[derive(Clone, Tree, Walk)]
pub struct TableSampleClause<'m, D: Design> {
    pub method: Str<'m>,
    pub args: Exprs<'m, D>,
    pub repeatable: Option<Expr<'m, D>>,
}

/// The columns of a relation that a statement uses. A column's number is stored plus [`Self::COLUMN_OFFSET`].
#[derive(Clone, Tree, Walk)]
pub struct RtePermissionInfo<'m> {
    pub relation: Oid,
    pub selected: Cell<Bitset<'m>>,
    pub inserted: Cell<Bitset<'m>>,
    pub updated: Cell<Bitset<'m>>,
    /// The view or the table with a rule whose owner it is used as, if not as the current role.
    pub as_owner_of: Cell<Option<Oid>>,
}

impl RtePermissionInfo<'_> {
    /// Makes room for the system columns.
    pub const COLUMN_OFFSET: i16 = 7;
}

leaves!(RtIndex, Alias<'m, D>, ColumnTypes<'m, D>);
