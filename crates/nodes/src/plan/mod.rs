//! The finished plan: a tree of [`Plan`] nodes, its subplans, and one range table for the whole statement.
//!
//! In a finished plan only scans name relations. Above them a `Var` names a column of the node's
//! [outer](crate::query::RtIndex::OUTER) or [inner](crate::query::RtIndex::INNER) input by its place.

mod describe;
mod joins;
mod modify;
mod pruning;
mod scans;
mod shortcuts;
mod upper;

pub use joins::*;
pub use modify::*;
pub use pruning::*;
pub use scans::*;
pub use shortcuts::*;
pub use upper::*;

use crate::expr::{Expr, Exprs, SubPlan};
use crate::leaves;
use crate::prelude::*;
use crate::query::{Command, RangeTblEntry, RtIndex, RtePermissionInfo, TargetList};

pub type Plans<'m, D> = List<'m, &'m Plan<'m, D>, D>;

/// All that an executor would need to run a statement.
#[derive(Clone, Tree)]
pub struct PlannedStmt<'m, D: Design> {
    pub command: Command,
    pub can_set_tag: bool,
    pub has_returning: bool,
    pub has_modifying_cte: bool,
    pub plan: &'m Plan<'m, D>,
    /// Subplan `n` is at `n - 1`. One that nothing came to use is `None`.
    pub subplans: List<'m, Option<&'m Plan<'m, D>>, D>,
    /// The entries of every query level, without their expressions.
    pub range_table: List<'m, &'m RangeTblEntry<'m, D>, D>,
    pub permissions: List<'m, &'m RtePermissionInfo<'m>, D>,
    pub result_relations: List<'m, RtIndex, D>,
    pub append_relations: List<'m, &'m AppendRelation, D>,
    pub row_marks: List<'m, &'m PlanRowMark, D>,
    /// The relations whose change would make the plan stale.
    pub relations: List<'m, Oid, D>,
    /// The same for functions that are not built in.
    pub functions: List<'m, Oid, D>,
    /// The type of each `Exec` parameter; invalid for one that only signals a change.
    pub param_types: List<'m, Oid, D>,
    pub shortcuts: Shortcuts,
}

/// A child table, or a branch of a flattened UNION ALL.
#[derive(Clone, Tree)]
pub struct AppendRelation {
    pub parent: RtIndex,
    pub child: RtIndex,
}

/// One step of a plan. Walking it shows its own expressions, and not those of its inputs.
#[derive(Clone, Tree, Walk)]
#[tree(recursive)]
pub struct Plan<'m, D: Design> {
    /// What it returns.
    pub targets: Cell<TargetList<'m, D>>,
    pub kind: Cell<PlanKind<'m, D>>,
    /// What each row must pass, last of all.
    pub quals: Cell<Exprs<'m, D>>,
    pub estimate: Cell<Estimate>,
    #[tree(no_walk)]
    pub outer: Cell<Option<&'m Plan<'m, D>>>,
    #[tree(no_walk)]
    pub inner: Cell<Option<&'m Plan<'m, D>>>,
    /// The subplans that run at most once for each scan of this node.
    #[tree(no_walk)]
    pub init_plans: Cell<List<'m, &'m SubPlan<'m, D>, D>>,
    /// The parameters from outside whose change alters its result.
    pub outside_params: Cell<Bitset<'m>>,
}

#[derive(Clone, Copy, Debug, Default, Tree)]
pub struct Estimate {
    pub startup_cost: f64,
    pub total_cost: f64,
    pub rows: f64,
    /// The mean size of a row, in bytes.
    pub width: i32,
}

#[derive(Clone, Copy, Tree, Walk)]
pub enum PlanKind<'m, D: Design> {
    /// One row, or its input's rows, if the conditions hold. They are tested once.
    Result {
        one_time_quals: Exprs<'m, D>,
    },
    /// Expands the set-returning calls at the top of its targets.
    ProjectSet,
    ModifyTable(&'m ModifyTable<'m, D>),
    Append {
        #[tree(no_walk)]
        members: Plans<'m, D>,
        /// The parents whose children it reads.
        parents: Bitset<'m>,
        pruning: Prunings<'m, D>,
    },
    MergeAppend {
        #[tree(no_walk)]
        members: Plans<'m, D>,
        parents: Bitset<'m>,
        pruning: Prunings<'m, D>,
        keys: &'m [SortKey],
    },
    RecursiveUnion {
        work_table_param: u32,
        /// Empty for UNION ALL.
        keys: &'m [GroupKey],
    },
    BitmapAnd {
        #[tree(no_walk)]
        members: Plans<'m, D>,
    },
    BitmapOr {
        #[tree(no_walk)]
        members: Plans<'m, D>,
    },
    Scan {
        rel: RtIndex,
        method: ScanMethod<'m, D>,
    },
    Join(Join<'m, D>),
    /// The table that a hash join probes.
    Hash {
        keys: Exprs<'m, D>,
    },
    Material,
    /// Keeps its input's rows for each value of `keys`.
    Memoize {
        keys: Exprs<'m, D>,
        /// The equality of each key.
        operators: List<'m, Oid, D>,
        /// Whether keys are compared bit by bit.
        binary: bool,
    },
    Sort {
        keys: &'m [SortKey],
        /// How many leading keys the input is already sorted by; above 0 this is an incremental sort.
        presorted: usize,
    },
    Group {
        keys: &'m [GroupKey],
    },
    Agg(Agg<'m, D>),
    WindowAgg(WindowAgg<'m, D>),
    Unique {
        keys: &'m [GroupKey],
    },
    SetOp(SetOp<'m>),
    LockRows {
        marks: List<'m, &'m PlanRowMark, D>,
        /// Signals a recheck of a row that changed meanwhile.
        recheck_param: u32,
    },
    Limit {
        offset: Option<Expr<'m, D>>,
        count: Option<Expr<'m, D>>,
        /// What WITH TIES compares.
        ties: &'m [GroupKey],
    },
}

impl<'m, D: Design> Plan<'m, D> {
    /// A node with no conditions, inner input or init plans.
    #[inline]
    pub fn new(kind: PlanKind<'m, D>, targets: TargetList<'m, D>, outer: Option<&'m Self>, estimate: Estimate) -> Self {
        Plan {
            targets: Cell::new(targets),
            kind: Cell::new(kind),
            quals: Cell::default(),
            estimate: Cell::new(estimate),
            outer: Cell::new(outer),
            inner: Cell::new(None),
            init_plans: Cell::default(),
            outside_params: Cell::default(),
        }
    }

    /// The nodes that it reads rows or bitmaps from, in the order in which EXPLAIN lists them.
    pub fn inputs(&self) -> impl Iterator<Item = &'m Self> + use<'m, D> {
        let (members, subquery) = match self.kind.get() {
            PlanKind::Append { members, .. }
            | PlanKind::MergeAppend { members, .. }
            | PlanKind::BitmapAnd { members }
            | PlanKind::BitmapOr { members } => (members, None),
            PlanKind::Scan { method: ScanMethod::Subquery { plan }, .. } => (List::NIL, Some(plan)),
            _ => (List::NIL, None),
        };
        self.outer.get().into_iter().chain(self.inner.get()).chain(subquery).chain(members)
    }

    /// Whether it computes its targets. The other nodes pass their input's rows on as they are.
    pub fn can_project(&self) -> bool {
        matches!(
            self.kind.get(),
            PlanKind::Result { .. }
                | PlanKind::Scan { .. }
                | PlanKind::Join(_)
                | PlanKind::Group { .. }
                | PlanKind::Agg(_)
                | PlanKind::WindowAgg(_)
        )
    }
}

impl<'m, D: Design> PlannedStmt<'m, D> {
    /// The plan that a [`SubPlan`] runs.
    pub fn subplan(&self, plan_id: u32) -> Option<&'m Plan<'m, D>> {
        self.subplans.nth((plan_id as usize).wrapping_sub(1)).flatten()
    }
}

leaves!(Estimate);
