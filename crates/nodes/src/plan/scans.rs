//! The ways to read one range table entry.

use super::Plan;
use crate::expr::Exprs;
use crate::prelude::*;
use crate::query::{RangeTblFunction, TableFunc, TableSampleClause, TargetList};

#[derive(Clone, Copy, Tree, Walk)]
pub enum ScanMethod<'m, D: Design> {
    Seq,
    Foreign,
    Sample(&'m TableSampleClause<'m, D>),
    Index(IndexSearch<'m, D>),
    IndexOnly {
        search: IndexSearch<'m, D>,
        /// What the index's columns hold, in terms of the table.
        columns: TargetList<'m, D>,
    },
    /// Gives a bitmap of places, and no rows.
    BitmapIndex(IndexSearch<'m, D>),
    /// Fetches the rows that its outer input's bitmap names.
    BitmapHeap {
        recheck: Exprs<'m, D>,
    },
    /// Fetches the rows whose `ctid` passes any of the conditions.
    Tid {
        conditions: Exprs<'m, D>,
    },
    /// Fetches the rows whose `ctid` passes all of the conditions.
    TidRange {
        conditions: Exprs<'m, D>,
    },
    Subquery {
        #[tree(no_walk)]
        plan: &'m Plan<'m, D>,
    },
    Function {
        functions: List<'m, &'m RangeTblFunction<'m, D>, D>,
        ordinality: bool,
    },
    TableFunc(&'m TableFunc<'m, D>),
    Values {
        rows: List<'m, Exprs<'m, D>, D>,
    },
    Cte {
        plan_id: u32,
        /// Through this the CTE's readers share its rows.
        param: u32,
    },
    WorkTable {
        param: u32,
    },
}

/// What an index is asked for.
#[derive(Clone, Copy, Tree, Walk)]
pub struct IndexSearch<'m, D: Design> {
    pub index: Oid,
    pub backward: bool,
    /// Each has a column of the [index](crate::query::RtIndex::INDEX) on its left.
    pub conditions: Exprs<'m, D>,
    /// The same conditions as they would be tested on a row.
    pub recheck: Exprs<'m, D>,
    /// The distances that it returns rows in order of, as they would be computed on a row.
    pub order_by: Exprs<'m, D>,
}
