//! Changing and locking rows.

use crate::expr::{Expr, Exprs};
use crate::leaves;
use crate::prelude::*;
use crate::query::{
    AttrNumber, Command, LockClauseStrength, LockWaitPolicy, MergeMatchKind, RtIndex, TargetList, WithCheckOption,
};

/// INSERT, UPDATE, DELETE or MERGE. Each list of lists has one member for each of `result_relations`, or none at all.
#[derive(Clone, Tree, Walk)]
pub struct ModifyTable<'m, D: Design> {
    pub command: Command,
    pub can_set_tag: bool,
    /// The table that the statement names.
    pub nominal_relation: Cell<RtIndex>,
    /// The tables that hold the rows: that one, its descendants, or both.
    pub result_relations: Cell<List<'m, RtIndex, D>>,
    /// The columns that the input's leading values are assigned to.
    pub update_columns: List<'m, List<'m, AttrNumber, D>, D>,
    pub check_options: Cell<List<'m, List<'m, &'m WithCheckOption<'m, D>, D>, D>>,
    pub returning: Cell<List<'m, TargetList<'m, D>, D>>,
    pub merge_actions: List<'m, List<'m, &'m MergeStep<'m, D>, D>, D>,
    pub merge_join_conditions: Cell<List<'m, Option<Expr<'m, D>>, D>>,
    pub on_conflict: Option<OnConflict<'m, D>>,
    pub row_marks: List<'m, &'m PlanRowMark, D>,
    /// Signals a recheck of a row that changed meanwhile.
    pub recheck_param: u32,
}

/// One WHEN of a MERGE, for one table.
#[derive(Clone, Tree, Walk)]
pub struct MergeStep<'m, D: Design> {
    pub match_kind: MergeMatchKind,
    /// `None` is DO NOTHING.
    pub command: Option<Command>,
    pub quals: Cell<Exprs<'m, D>>,
    pub targets: Cell<TargetList<'m, D>>,
    pub update_columns: List<'m, AttrNumber, D>,
}

#[derive(Clone, Tree, Walk)]
pub struct OnConflict<'m, D: Design> {
    /// DO UPDATE, as against DO NOTHING.
    pub updates: bool,
    /// The indexes in which a conflict counts; with none, it counts in all.
    pub arbiter_indexes: List<'m, Oid, D>,
    pub set: Cell<TargetList<'m, D>>,
    pub update_columns: List<'m, AttrNumber, D>,
    pub quals: Cell<Exprs<'m, D>>,
    /// The columns of EXCLUDED, which the expressions see as their inner input.
    pub excluded_targets: Cell<TargetList<'m, D>>,
}

/// How a relation's row is found again, to lock it or to recheck a change.
#[derive(Clone, Tree)]
pub struct PlanRowMark {
    pub rel: Cell<RtIndex>,
    /// The relation that the statement names: `rel`, or an ancestor of it.
    pub parent: Cell<RtIndex>,
    /// Numbers the junk columns that carry the row's identity. Children have their parent's.
    pub id: u32,
    /// `None` if the row is only fetched again.
    pub strength: Option<LockClauseStrength>,
    pub wait_policy: LockWaitPolicy,
    /// Whether the whole row is carried, since it has no `ctid`.
    pub copies_row: bool,
    /// Whether its children hold the rows.
    pub is_parent: Cell<bool>,
}

leaves!(PlanRowMark);
