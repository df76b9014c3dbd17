//! The analyzed statement, which the rewriter and the planner then change in place.

mod clauses;
mod column_names;
mod from;
mod grouping_sets;
mod join_aliases;
mod modify;
mod quals;
mod range_table;
mod renumber;
mod search;
mod substitute;

pub use clauses::*;
pub use column_names::*;
pub use from::*;
pub use grouping_sets::*;
pub use join_aliases::*;
pub use modify::*;
pub use quals::*;
pub use range_table::*;
pub use renumber::*;
pub use search::*;
pub use substitute::*;

use crate::expr::Expr;
use crate::prelude::*;

/// A column's number, from 1.
pub type AttrNumber = i16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Tree)]
pub enum Command {
    #[default]
    Select,
    Insert,
    Update,
    Delete,
    Merge,
    /// Transaction control, which has nothing to analyze or plan.
    Utility,
}

/// One level of a statement. `Query::default()` is an empty SELECT.
#[derive(Clone, Default, Tree, Walk)]
#[tree(query, recursive)]
pub struct Query<'m, D: Design> {
    pub command: Cell<Command>,
    /// False for a query that a rule added, and whose result the client does not see.
    pub can_set_tag: Cell<bool>,
    /// The table that it changes.
    pub result_relation: Cell<Option<RtIndex>>,

    pub has_aggs: Cell<bool>,
    pub has_window_funcs: Cell<bool>,
    pub has_target_srfs: Cell<bool>,
    pub has_sublinks: Cell<bool>,
    pub has_distinct_on: Cell<bool>,
    pub has_recursive: Cell<bool>,
    pub has_modifying_cte: Cell<bool>,
    pub has_for_update: Cell<bool>,
    /// Whether the planner has changed it without taking a copy, so that it cannot be planned again.
    #[tree(hidden, no_equal)]
    pub is_used_up: Cell<bool>,

    pub target_list: ListVar<'m, &'m TargetEntry<'m, D>, D>,
    /// FROM and WHERE.
    pub join_tree: FromExpr<'m, D>,
    pub group_clause: Cell<SortGroupClauses<'m, D>>,
    pub group_distinct: Cell<bool>,
    pub grouping_sets: Cell<List<'m, &'m GroupingSet<'m, D>, D>>,
    pub having: Cell<Option<Expr<'m, D>>>,
    pub windows: Cell<List<'m, &'m WindowClause<'m, D>, D>>,
    /// Tests whose failure ends a window's partition, which the planner adds. One operand of each is a `Var` whose
    /// number is that of the output that has the window function.
    #[tree(no_walk)]
    pub run_conditions: ListVar<'m, Expr<'m, D>, D>,
    pub distinct_clause: Cell<SortGroupClauses<'m, D>>,
    pub sort_clause: Cell<SortGroupClauses<'m, D>>,
    pub limit_offset: Cell<Option<Expr<'m, D>>>,
    pub limit_count: Cell<Option<Expr<'m, D>>>,
    pub limit_with_ties: Cell<bool>,
    pub row_marks: ListVar<'m, &'m RowMarkClause, D>,
    /// Set if this level is a UNION, INTERSECT or EXCEPT, whose leaves are subqueries in the range table.
    pub set_operations: Cell<Option<&'m SetOperation<'m, D>>>,

    pub overriding: Cell<Overriding>,
    pub on_conflict: Cell<Option<&'m OnConflictExpr<'m, D>>>,
    pub merge_actions: Cell<List<'m, &'m MergeAction<'m, D>, D>>,
    /// The relation that MERGE reads: the result relation, or the view that was expanded for it.
    pub merge_target: Cell<Option<RtIndex>>,
    pub merge_join_condition: Cell<Option<Expr<'m, D>>>,
    pub returning: Cell<TargetList<'m, D>>,
    pub check_options: ListVar<'m, &'m WithCheckOption<'m, D>, D>,

    pub ctes: ListVar<'m, &'m CommonTableExpr<'m, D>, D>,
    pub range_table: RangeTable<'m, D>,
    pub permissions: ListVar<'m, &'m RtePermissionInfo<'m>, D>,
}

impl<'m, D: Design> Query<'m, D> {
    /// The range table entry at `index`. Under the linked layouts this walks, as it did in a server.
    #[inline]
    pub fn rte(&self, index: RtIndex) -> &'m RangeTblEntry<'m, D> {
        self.range_table.nth(index.get() - 1).expect("a range table index is within its query's range table")
    }

    /// Appends a range table entry.
    #[inline]
    pub fn add_rte(&self, mcx: Mcx<'m, D>, entry: &'m RangeTblEntry<'m, D>) -> RtIndex {
        self.range_table.lappend(mcx, entry);
        RtIndex::new(self.range_table.len())
    }

    /// The entries that the statement returns: a SELECT's target list, or else RETURNING.
    pub fn output(&self) -> impl Iterator<Item = &'m TargetEntry<'m, D>> {
        let selects = self.command.get() == Command::Select;
        let targets = self.target_list.iter().take_while(move |_| selects);
        targets.chain(self.returning.get()).filter(|entry| !entry.junk.get())
    }

    /// Copies of the names of its [output](Self::output), for an entry that reads it.
    pub fn output_names(&self, mcx: Mcx<'m, D>) -> impl Iterator<Item = Str<'m>> {
        self.output().map(move |entry| entry.name.get().map_or(name!("?column?"), |name| name.copy_to(mcx)))
    }

    /// The target entry that a sort, group or distinct clause refers to.
    pub fn sort_group_entry(&self, reference: u32) -> &'m TargetEntry<'m, D> {
        let mut entries = self.target_list.iter();
        entries.find(|entry| entry.sort_group_ref.get() == reference).expect("a clause refers to a target entry")
    }
}
