//! The nodes that sort, group and compare rows.

use super::Plans;
use crate::expr::{Expr, Exprs};
use crate::leaves;
use crate::prelude::*;
use crate::query::{AttrNumber, SetOperator};

/// A column of a node's input, and the order that it is put in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub struct SortKey {
    pub column: AttrNumber,
    /// A "less than", or a "greater than" to descend.
    pub operator: Oid,
    pub collation: Oid,
    pub nulls_first: bool,
}

/// A column of a node's input, and what makes two of its values the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub struct GroupKey {
    pub column: AttrNumber,
    pub equality: Oid,
    pub collation: Oid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum AggStrategy {
    /// All rows are one group.
    Plain,
    Sorted,
    Hashed,
    /// Some grouping sets are sorted and some hashed.
    Mixed,
}

#[derive(Clone, Copy, Tree, Walk)]
pub struct Agg<'m, D: Design> {
    pub strategy: AggStrategy,
    pub keys: &'m [GroupKey],
    pub groups: f64,
    /// Each set as places in `keys`, from 0.
    pub grouping_sets: List<'m, List<'m, u32, D>, D>,
    /// Further `Agg` nodes, for the grouping sets that need another order or another hash table. The only input that
    /// one may have is a `Sort` that says what order it needs.
    #[tree(no_walk)]
    pub chain: Plans<'m, D>,
}

#[derive(Clone, Copy, Tree, Walk)]
pub struct WindowAgg<'m, D: Design> {
    pub name: Option<Str<'m>>,
    pub window_ref: u32,
    pub frame_options: u32,
    /// The keys of PARTITION BY, and then those of ORDER BY.
    pub keys: &'m [GroupKey],
    pub partition_keys: u16,
    pub start_offset: Option<Expr<'m, D>>,
    pub end_offset: Option<Expr<'m, D>>,
    /// Once one of these fails, the rest of the partition is not needed.
    pub run_conditions: Exprs<'m, D>,
}

/// INTERSECT or EXCEPT of its two inputs.
#[derive(Clone, Copy, Tree, Walk)]
pub struct SetOp<'m> {
    pub op: SetOperator,
    pub all: bool,
    pub hashed: bool,
    pub keys: &'m [GroupKey],
}

leaves!(SortKey, GroupKey);
