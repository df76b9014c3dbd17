//! Finishes the plan: one range table for all levels, columns named by their places in a node's inputs, and no node that
//! does nothing.
//!
//! A node is resolved before its inputs, while their target lists still say what each column holds.

mod nodes;
mod params;
mod resolve;

use pgloop_nodes::plan::{AppendRelation, Plan, PlanRowMark, PlannedStmt};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{ColumnTypes, Query, RangeTblEntry, RtIndex, RtePermissionInfo, RteSource};

use crate::state::Root;

type PlanRef<'m, D> = &'m Plan<'m, D>;

/// Finishes `plan`, which is that of the top level, and every subplan.
pub(crate) fn finish_statement<'m, D: Design>(root: Root<'m, D>, plan: PlanRef<'m, D>) -> &'m PlannedStmt<'m, D> {
    let (mcx, query, glob) = (root.mcx, root.query, root.glob);
    let statement = Statement::default();
    let plan = statement.add_level(root, plan);
    let mut subplans = OwnedList::new();
    for (subplan, subroot) in glob.subplans.plans.iter().zip(&glob.subplans.roots) {
        subplans.lappend(mcx, Some(statement.add_level(subroot, subplan)));
    }
    let (rejected, mut plan_id) = (statement.rejected.get().difference(mcx, statement.chosen.get()), 0);
    subplans.update(mcx, |subplan| {
        plan_id += 1;
        subplan.filter(|_| !rejected.contains(plan_id))
    });
    let planned = mcx.node(PlannedStmt {
        command: query.command.get(),
        can_set_tag: query.can_set_tag.get(),
        has_returning: !query.returning.get().is_empty(),
        has_modifying_cte: query.has_modifying_cte.get(),
        plan,
        subplans: subplans.share(),
        range_table: statement.range_table.get(),
        permissions: statement.permissions.get(),
        result_relations: statement.result_relations.get(),
        append_relations: statement.append_relations.get(),
        row_marks: statement.row_marks.get(),
        relations: statement.relations.get(),
        functions: statement.functions.get(),
        param_types: glob.exec_param_types.get(),
        shortcuts: glob.shortcuts.get(),
    });
    if !planned.param_types.is_empty() {
        params::find_outside_params(mcx, planned);
    }
    planned
}

/// What is gathered from all levels for the `PlannedStmt`.
#[derive(Default)]
struct Statement<'m, D: Design> {
    range_table: ListVar<'m, &'m RangeTblEntry<'m, D>, D>,
    permissions: ListVar<'m, &'m RtePermissionInfo<'m>, D>,
    result_relations: ListVar<'m, RtIndex, D>,
    append_relations: ListVar<'m, &'m AppendRelation, D>,
    row_marks: ListVar<'m, &'m PlanRowMark, D>,
    relations: ListVar<'m, Oid, D>,
    functions: ListVar<'m, Oid, D>,
    /// Of the subplans that are alternatives: those that lost somewhere, and those that won somewhere.
    rejected: Cell<Bitset<'m>>,
    chosen: Cell<Bitset<'m>>,
}

/// One level of the statement.
#[derive(Clone, Copy)]
struct Level<'a, 'm, D: Design> {
    statement: &'a Statement<'m, D>,
    root: Root<'m, D>,
    /// The entries that come before its own in the flat range table.
    offset: u32,
}

impl<D: Design> Level<'_, '_, D> {
    #[inline]
    fn flat(self, rel: RtIndex) -> RtIndex {
        if rel.is_special() { rel } else { RtIndex(rel.0 + self.offset) }
    }
}

impl<'m, D: Design> Statement<'m, D> {
    #[doc(alias = "set_plan_references")]
    fn add_level(&self, root: Root<'m, D>, plan: PlanRef<'m, D>) -> PlanRef<'m, D> {
        let mcx = root.mcx;
        let level = Level { statement: self, root, offset: self.range_table.len() as u32 };
        self.add_entries(mcx, root.query, false);
        for (entry, index) in root.query.range_table.iter().zip(1..) {
            // A subquery that is known to be empty has no plan, but its tables' permissions are still checked.
            if let Some(query) = entry.subquery().filter(|_| !entry.inherits.get())
                && root.find_rel(index).is_none_or(|rel| rel.is_dummy())
            {
                self.add_unplanned(mcx, query);
            }
        }
        for mark in &root.row_marks {
            mark.rel.update(|rel| level.flat(rel));
            mark.parent.update(|rel| level.flat(rel));
            self.row_marks.lappend(mcx, mark);
        }
        for append in &root.append_rels {
            let (parent, child) = (level.flat(append.parent.get()), level.flat(append.child.get()));
            self.append_relations.lappend(mcx, mcx.node(AppendRelation { parent, child }));
        }
        level.finish(plan)
    }

    fn add_unplanned(&self, mcx: Mcx<'m, D>, query: &Query<'m, D>) {
        self.add_entries(mcx, query, true);
        for subquery in query.range_table.iter().filter_map(RangeTblEntry::subquery) {
            guard(|| self.add_unplanned(mcx, subquery));
        }
    }

    /// Adds copies of entries without their expressions, which are now in the plan.
    #[doc(alias = "add_rte_to_flat_rtable")]
    fn add_entries(&self, mcx: Mcx<'m, D>, query: &Query<'m, D>, only_checked: bool) {
        let permission_offset = self.permissions.len() as u32;
        query.permissions.iter().for_each(|info| self.permissions.lappend(mcx, mcx.node(info.clone())));
        for entry in query.range_table.iter().filter(|entry| !only_checked || entry.permission_index.get() != 0) {
            let source = match entry.source.get() {
                RteSource::Relation { oid, .. } => {
                    self.relations.lappend(mcx, oid);
                    RteSource::Relation { oid, sample: None }
                }
                RteSource::Subquery { view, .. } => {
                    view.into_iter().for_each(|oid| self.relations.lappend(mcx, oid));
                    RteSource::Spent
                }
                RteSource::Cte { name, levels_up, self_reference, .. } => {
                    RteSource::Cte { name, levels_up, self_reference, columns: ColumnTypes::default() }
                }
                RteSource::Group(_) => RteSource::Group(List::NIL),
                RteSource::Result => RteSource::Result,
                _ => RteSource::Spent,
            };
            let flat = RangeTblEntry { source: Cell::new(source), security_quals: Cell::default(), ..entry.clone() };
            flat.permission_index.update(|index| if index == 0 { 0 } else { index + permission_offset });
            self.range_table.lappend(mcx, mcx.node(flat));
        }
    }
}
