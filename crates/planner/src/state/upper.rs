//! What the steps above the joins, and the making of the plan, add to a level's state and to its paths.

use pgloop_nodes::expr::{Expr, Exprs, SubPlan, WindowFunc};
use pgloop_nodes::plan::{AggStrategy, NestLoopParam, Plan};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, SetOperator, SortGroupClauses, WindowClause};

use super::{PathKeys, PathRef, Rel, RelOptInfo, Relids, Root};

/// The subplans of a statement. Subplan `n` is at `n - 1` in both lists.
#[derive(Default)]
pub(crate) struct Subplans<'m, D: Design> {
    pub(crate) plans: ListVar<'m, &'m Plan<'m, D>, D>,
    pub(crate) roots: ListVar<'m, Root<'m, D>, D>,
    pub(crate) last_row_mark_id: Cell<u32>,
}

#[derive(Default)]
pub(crate) struct UpperState<'m, D: Design> {
    /// By [`UpperKind`]. Only set operations can have several.
    rels: [ListVar<'m, Rel<'m, D>, D>; UpperKind::Final as usize + 1],
    /// The subplans that run once, before the level's own plan.
    pub(crate) init_plans: ListVar<'m, &'m SubPlan<'m, D>, D>,
    /// For each multi-column assignment: its sublink's id, and the parameters that carry its columns.
    pub(crate) assignments: ListVar<'m, &'m (u32, Exprs<'m, D>), D>,
    /// The columns that an UPDATE's leading targets are assigned to.
    pub(crate) update_columns: Cell<List<'m, AttrNumber, D>>,
    /// In a recursive union, the parameter that holds the work table.
    pub(crate) work_table_param: Cell<Option<u32>>,
    /// In an input of a set operation, the order that suits that operation.
    pub(crate) set_operation_pathkeys: Cell<Option<PathKeys<'m, D>>>,
    /// Set once the plan takes its MIN and MAX from init plans.
    pub(crate) extremes: Cell<List<'m, &'m Extreme<'m, D>, D>>,
    /// Set once the plan has a grouping that reads no rows, or takes them from init plans.
    pub(crate) needs_no_rows: Cell<bool>,
    /// While the inner side of a nested loop is made into a plan: the relations outside it, and what it reads of them.
    pub(crate) outer_rels: Cell<Relids<'m>>,
    pub(crate) outer_params: ListVar<'m, &'m NestLoopParam<'m, D>, D>,
}

/// The steps above the joins that have relations of their own.
#[derive(Clone, Copy)]
pub(crate) enum UpperKind {
    SetOperation,
    Grouped,
    Window,
    Distinct,
    Ordered,
    Final,
}

/// A node above the joins, with one input or two.
#[derive(Clone, Copy)]
pub(crate) enum UpperStep<'m, D: Design> {
    /// Computes the path's target, in its input's node if that can.
    Project,
    ProjectSet,
    /// Sorts into the path's order, of which the input has `presorted` keys.
    Sort {
        presorted: usize,
    },
    Group {
        clauses: SortGroupClauses<'m, D>,
        quals: Exprs<'m, D>,
    },
    /// Keeps the first of each run of rows that agree in the leading `keys` of the path's order.
    Unique {
        keys: usize,
    },
    Agg {
        strategy: AggStrategy,
        clauses: SortGroupClauses<'m, D>,
        quals: Exprs<'m, D>,
        groups: f64,
    },
    GroupingSets {
        strategy: AggStrategy,
        rollups: List<'m, &'m Rollup<'m, D>, D>,
        quals: Exprs<'m, D>,
    },
    Window {
        window: &'m ActiveWindow<'m, D>,
        is_last: bool,
    },
    SetOp {
        right: PathRef<'m, D>,
        op: SetOperator,
        all: bool,
        hashed: bool,
        clauses: SortGroupClauses<'m, D>,
    },
    RecursiveUnion {
        right: PathRef<'m, D>,
        clauses: SortGroupClauses<'m, D>,
    },
    LockRows {
        recheck_param: u32,
    },
    /// With no expressions of the query's, it keeps one row.
    Limit {
        offset: Option<Expr<'m, D>>,
        count: Option<Expr<'m, D>>,
        with_ties: bool,
    },
    ModifyTable {
        recheck_param: u32,
    },
}

/// A MIN or MAX that is the first row of an ordered scan.
pub(crate) struct Extreme<'m, D: Design> {
    pub(crate) function: Oid,
    pub(crate) arg: Expr<'m, D>,
    pub(crate) root: Root<'m, D>,
    pub(crate) path: PathRef<'m, D>,
    /// The cost of that row.
    pub(crate) cost: f64,
    /// The parameter that holds it.
    pub(crate) param: Expr<'m, D>,
}

/// Grouping sets that one pass computes: a chain in which each set is a prefix of the one before, or one hashed set.
#[derive(Clone, Copy)]
pub(crate) struct Rollup<'m, D: Design> {
    /// The columns of its largest set.
    pub(crate) clauses: SortGroupClauses<'m, D>,
    /// Largest first.
    pub(crate) sets: List<'m, &'m CountedSet, D>,
    pub(crate) hashed: bool,
}

/// A set of a [`Rollup`].
#[derive(Clone)]
pub(crate) struct CountedSet {
    /// How many of the rollup's leading clauses it has.
    pub(crate) columns: usize,
    pub(crate) groups: Cell<f64>,
}

/// A window that some function uses.
pub(crate) struct ActiveWindow<'m, D: Design> {
    pub(crate) clause: &'m WindowClause<'m, D>,
    pub(crate) name: Cell<Option<Str<'m>>>,
    /// The clause's frame, or a cheaper one that gives these functions the same results.
    pub(crate) frame_options: u32,
    /// The clause's keys, without those that add nothing.
    pub(crate) partition_by: Cell<SortGroupClauses<'m, D>>,
    pub(crate) functions: List<'m, &'m WindowFunc<'m, D>, D>,
}

impl<'m, D: Design> super::PlannerInfo<'m, D> {
    /// A new relation for a step above the joins.
    #[doc(alias = "fetch_upper_rel")]
    pub(crate) fn new_upper_rel(&'m self, kind: UpperKind) -> Rel<'m, D> {
        let rel = RelOptInfo::new(self, Relids::EMPTY, None);
        self.upper.rels[kind as usize].lappend(self.mcx, rel);
        rel
    }

    /// The relation whose paths give the level's result.
    pub(crate) fn final_rel(&self) -> Rel<'m, D> {
        self.upper.rels[UpperKind::Final as usize].first().expect("a level is planned before its result is used")
    }
}

/// Sets of sort-group references, smallest first.
pub(crate) type GroupingSets<'m, D> = List<'m, Bitset<'m>, D>;

pub(crate) type Extremes<'m, D> = List<'m, &'m Extreme<'m, D>, D>;
