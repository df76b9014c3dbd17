//! Paths: the ways of making a relation's rows, each with its cost and its order.

use std::ops::{Add, AddAssign};

use pgloop_nodes::expr::Exprs;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;

use super::{Clause, Clauses, IndexOptInfo, PathKeys, PlannedCte, Rel, Relids, Target};

pub(crate) type PathRef<'m, D> = &'m Path<'m, D>;
pub(crate) type Paths<'m, D> = List<'m, PathRef<'m, D>, D>;

/// The cost of the first row, and of all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Cost {
    pub(crate) startup: f64,
    pub(crate) total: f64,
}

/// The cost of evaluating expressions: once, and for each row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct QualCost {
    pub(crate) startup: f64,
    pub(crate) per_tuple: f64,
}

impl Add for QualCost {
    type Output = QualCost;

    #[inline]
    fn add(self, other: QualCost) -> QualCost {
        QualCost { startup: self.startup + other.startup, per_tuple: self.per_tuple + other.per_tuple }
    }
}

impl AddAssign for QualCost {
    #[inline]
    fn add_assign(&mut self, other: QualCost) {
        *self = *self + other;
    }
}

#[derive(Clone)]
pub(crate) struct Path<'m, D: Design> {
    pub(crate) kind: PathKind<'m, D>,
    pub(crate) parent: Rel<'m, D>,
    pub(crate) target: Cell<Target<'m, D>>,
    /// Set if it needs values from other relations, which a nested loop above it must supply.
    pub(crate) param: Option<&'m ParamPathInfo<'m, D>>,
    pub(crate) rows: f64,
    pub(crate) cost: Cell<Cost>,
    pub(crate) pathkeys: PathKeys<'m, D>,
}

impl<'m, D: Design> Path<'m, D> {
    #[inline]
    pub(crate) fn startup_cost(&self) -> f64 {
        self.cost.get().startup
    }

    #[inline]
    pub(crate) fn total_cost(&self) -> f64 {
        self.cost.get().total
    }

    #[inline]
    pub(crate) fn width(&self) -> i32 {
        self.target.get().width.get()
    }

    /// The relations that it needs values from.
    #[inline]
    pub(crate) fn required_outer(&self) -> Relids<'m> {
        self.param.map_or(Relids::EMPTY, |param| param.required_outer)
    }

    /// Whether it needs values from any of `rels`.
    #[inline]
    pub(crate) fn needs(&self, rels: Relids<'_>) -> bool {
        self.param.is_some_and(|param| param.required_outer.overlaps(rels))
    }
}

/// A scan tests its relation's restrictions and its [`ParamPathInfo::clauses`], but for those that an index enforces.
#[derive(Clone, Copy)]
pub(crate) enum PathKind<'m, D: Design> {
    SeqScan,
    SampleScan,
    FunctionScan,
    TableFuncScan,
    ValuesScan,
    CteScan(&'m PlannedCte<'m, D>),
    WorkTableScan,
    /// The one row of a `Result` range table entry, if its restrictions hold.
    Result,
    /// The conditions are alternatives (`ctid = x`, `ctid = ANY`, CURRENT OF), or for a range all hold.
    TidScan {
        quals: Clauses<'m, D>,
        is_range: bool,
    },
    /// An index scan, or under a bitmap path a bitmap index scan.
    Index(IndexPath<'m, D>),
    BitmapHeap {
        bitmap: PathRef<'m, D>,
    },
    BitmapAnd {
        inputs: Paths<'m, D>,
        selectivity: f64,
    },
    BitmapOr {
        inputs: Paths<'m, D>,
        selectivity: f64,
    },
    /// `subpath` belongs to the relation's `subroot`.
    SubqueryScan {
        subpath: PathRef<'m, D>,
    },
    /// With no children, a relation that is known to be empty. Children that lack the path's order must be sorted.
    Append {
        children: Paths<'m, D>,
    },
    /// Children that lack the path's order must be sorted.
    MergeAppend {
        children: Paths<'m, D>,
    },
    Material {
        subpath: PathRef<'m, D>,
    },
    /// A cache of the rows for each value of `keys`, which are expressions over the outer side.
    Memoize {
        subpath: PathRef<'m, D>,
        keys: Exprs<'m, D>,
        operators: List<'m, Oid, D>,
        binary: bool,
        calls: f64,
    },
    /// The right side of a semijoin, made unique on `exprs`. `operators` are the join's, and may be cross-type.
    UniqueInput {
        subpath: PathRef<'m, D>,
        method: UniqueMethod,
        exprs: Exprs<'m, D>,
        operators: List<'m, Oid, D>,
    },
    NestLoop(JoinPath<'m, D>),
    MergeJoin(JoinPath<'m, D>, MergeInfo<'m, D>),
    /// `hash_clauses` are among the join's clauses, and may have the inner operand on either side.
    HashJoin {
        join: JoinPath<'m, D>,
        hash_clauses: Clauses<'m, D>,
    },
    /// A step above the joins.
    Upper {
        subpath: PathRef<'m, D>,
        step: super::UpperStep<'m, D>,
    },
    /// One row, if `quals` hold: a grouping that needs no input. Its aggregates, if any, are `extremes`.
    GroupResult {
        quals: Exprs<'m, D>,
        extremes: List<'m, &'m super::Extreme<'m, D>, D>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UniqueMethod {
    /// It is unique already.
    Nothing,
    Hash,
    Sort,
}

#[derive(Clone, Copy)]
pub(crate) struct IndexPath<'m, D: Design> {
    pub(crate) index: &'m IndexOptInfo<'m, D>,
    /// In order of index column.
    pub(crate) clauses: List<'m, &'m IndexClause<'m, D>, D>,
    /// For an index that orders by distance: an operator for each path key, with the index column on its left.
    pub(crate) order_by: Exprs<'m, D>,
    pub(crate) backward: bool,
    pub(crate) index_only: bool,
    /// The cost of reading the index alone, and the share of the table that it selects.
    pub(crate) index_cost: f64,
    pub(crate) selectivity: f64,
}

/// How an index uses a clause.
pub(crate) struct IndexClause<'m, D: Design> {
    pub(crate) clause: Clause<'m, D>,
    /// What the index tests, with its column on the left: the clause, or conditions derived from it.
    pub(crate) quals: Clauses<'m, D>,
    /// Whether `quals` let through more than `clause`, which must then be tested too.
    pub(crate) lossy: bool,
    /// From 0. For a row comparison, the first column.
    pub(crate) column: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct JoinPath<'m, D: Design> {
    pub(crate) join_type: JoinType,
    /// Whether an outer row matches at most one inner row.
    pub(crate) inner_unique: bool,
    pub(crate) outer: PathRef<'m, D>,
    pub(crate) inner: PathRef<'m, D>,
    /// All that the join tests.
    pub(crate) clauses: Clauses<'m, D>,
}

#[derive(Clone, Copy)]
pub(crate) struct MergeInfo<'m, D: Design> {
    /// Among the join's clauses, in the order of the outer side's keys. The inner operand may be on either side.
    pub(crate) clauses: Clauses<'m, D>,
    /// What to sort each side by; empty if it is in order already.
    pub(crate) outer_sort: PathKeys<'m, D>,
    pub(crate) inner_sort: PathKeys<'m, D>,
    pub(crate) materialize_inner: bool,
}

/// What all the paths of a relation have in common that need the same other relations.
pub(crate) struct ParamPathInfo<'m, D: Design> {
    pub(crate) required_outer: Relids<'m>,
    pub(crate) rows: f64,
    /// For a scan: the join clauses that have moved into it, and their serials.
    pub(crate) clauses: Clauses<'m, D>,
    pub(crate) serials: Bitset<'m>,
}
