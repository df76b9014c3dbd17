//! Clauses, and the outer, semi and anti joins that limit where they go.

use pgloop_nodes::expr::{Expr, Exprs};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinType, RtIndex};

use super::{Class, Member, QualCost, Relids};

pub(crate) type Clause<'m, D> = &'m RestrictInfo<'m, D>;
pub(crate) type Clauses<'m, D> = List<'m, Clause<'m, D>, D>;

/// One conjunct of a WHERE or ON, with what the planner has learned about it.
#[derive(Clone)]
pub(crate) struct RestrictInfo<'m, D: Design> {
    pub(crate) expr: Expr<'m, D>,
    /// False only for a condition of an outer join, at that join. See [`is_filter_at`](Self::is_filter_at).
    pub(crate) pushed_down: bool,
    /// It has no column of this level and nothing volatile, so it is tested once, above the node that holds it.
    pub(crate) pseudoconstant: bool,
    /// It is a binary operator whose sides read different relations.
    pub(crate) can_join: bool,
    pub(crate) volatile: bool,
    /// Clauses of a lower level are tested first, unless this one is leakproof.
    pub(crate) security_level: u32,
    /// Only worked out above security level 0.
    pub(crate) leakproof: bool,
    /// The same for all the forms of one condition: commuted, or translated for a child.
    pub(crate) serial: u32,

    /// The relations that must be joined for its columns to have their values.
    pub(crate) relids: Cell<Relids<'m>>,
    /// The relations that must be joined before it is tested.
    pub(crate) required: Cell<Relids<'m>>,
    /// The relations that it may not be moved into: an outer join's preserved side, and those it sees nulled.
    pub(crate) barred: Relids<'m>,
    pub(crate) left_relids: Cell<Relids<'m>>,
    pub(crate) right_relids: Cell<Relids<'m>>,
    /// The arms of an OR, or the conjuncts of an arm that is an AND.
    pub(crate) parts: Clauses<'m, D>,

    /// The class that it was derived from. Two clauses from one class are redundant at one place.
    pub(crate) parent_class: Cell<Option<Class<'m, D>>>,
    /// The B-tree families in which its operator is equality, if it can drive a merge join.
    pub(crate) merge_families: Cell<List<'m, Oid, D>>,
    pub(crate) left_class: Cell<Option<Class<'m, D>>>,
    pub(crate) right_class: Cell<Option<Class<'m, D>>>,
    pub(crate) members: Cell<Option<(Member<'m, D>, Member<'m, D>)>>,
    pub(crate) hashable: Cell<bool>,

    pub(crate) cost: Cell<Option<QualCost>>,
    /// Its selectivity in an inner join or a scan, and in an outer join.
    pub(crate) selectivity: [CachedShare; 2],
    /// The share of a hash table in one bucket, when it holds the left or the right side.
    pub(crate) bucket_share: [CachedShare; 2],
}

impl<'m, D: Design> RestrictInfo<'m, D> {
    /// At an outer join that forms `join`: whether it filters the join's result, as against deciding what matches.
    #[inline]
    pub(crate) fn is_filter_at(&self, join: Relids<'m>) -> bool {
        self.pushed_down || !self.required.get().is_subset(join)
    }

    /// For a merge or hash clause: whether its left operand comes from `outer`.
    #[inline]
    pub(crate) fn left_is_from(&self, outer: Relids<'m>) -> bool {
        self.left_relids.get().is_subset(outer)
    }
}

/// An outer, semi or anti join, which cannot be reordered freely. A right join has become a left one.
pub(crate) struct SpecialJoinInfo<'m, D: Design> {
    pub(crate) join_type: JoinType,
    /// Its range table index, which is how it appears in a Var's `nulling_rels`.
    pub(crate) rel: Option<RtIndex>,
    /// The relations on each side as written.
    pub(crate) syntactic_left: Cell<Relids<'m>>,
    pub(crate) syntactic_right: Cell<Relids<'m>>,
    /// The relations that each side must have when the join is made.
    pub(crate) min_left: Cell<Relids<'m>>,
    pub(crate) min_right: Cell<Relids<'m>>,
    /// Once these are joined, the columns that it nulls have their final values, however joins were reordered.
    pub(crate) completed_by: Cell<Relids<'m>>,
    /// Whether its condition fails when some relation on the left is all null.
    pub(crate) left_strict: bool,
    /// For a semijoin that can become an inner join: what to make its right side unique on, and with which operators.
    pub(crate) semi_exprs: Exprs<'m, D>,
    pub(crate) semi_operators: List<'m, Oid, D>,
    pub(crate) semi_can_sort: bool,
    pub(crate) semi_can_hash: bool,
}

/// A foreign key between two relations of a query level.
pub(crate) struct ForeignKeyInfo<'m, D: Design> {
    pub(crate) referencing: RtIndex,
    pub(crate) referenced: RtIndex,
    pub(crate) columns: &'m [ForeignKeyColumn<'m, D>],
}

pub(crate) struct ForeignKeyColumn<'m, D: Design> {
    /// The class that equates the two, with the referencing column's member; or else the clauses that do.
    pub(crate) class: Option<(Class<'m, D>, Member<'m, D>)>,
    pub(crate) clauses: Clauses<'m, D>,
}

/// A fraction that is estimated on first use. It is half the size of an `Option<f64>`, which keeps a clause small.
#[derive(Clone)]
pub(crate) struct CachedShare(Cell<f64>);

impl CachedShare {
    #[inline]
    pub(crate) fn unknown() -> Self {
        CachedShare(Cell::new(-1.0))
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<f64> {
        Some(self.0.get()).filter(|&share| share >= 0.0)
    }

    #[inline]
    pub(crate) fn set(&self, share: f64) {
        self.0.set(share);
    }
}
