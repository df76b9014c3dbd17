//! The node that changes a table, and the marks of the rows that it or a LockRows finds again.

use pgloop_catalog::oids;
use pgloop_nodes::expr::{Expr, FullType, Var};
use pgloop_nodes::plan::{MergeStep, ModifyTable, OnConflict, Plan, PlanKind, PlanRowMark};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, Command, MergeAction, OnConflictExpr, RtIndex, conjuncts};
use pgloop_nodes::tree::Walk;

use super::arbiters::infer_arbiters;
use super::{Builder, PlanRef, Wanted, estimate_of, name_output};
use crate::state::{PathRef, Rel};
use crate::translate::to_descendant;
use crate::upper::renumber_assignments;

/// One of the tables that hold the rows to change.
#[derive(Clone, Copy)]
struct Leaf<'m, D: Design> {
    builder: Builder<'m, D>,
    named: RtIndex,
    own: RtIndex,
}

impl<'m, D: Design> Builder<'m, D> {
    #[doc(alias = "create_modifytable_plan")]
    pub(super) fn modify_table(
        self,
        path: PathRef<'m, D>,
        subpath: PathRef<'m, D>,
        recheck_param: u32,
    ) -> Result<PlanRef<'m, D>> {
        let (mcx, query) = (self.mcx, self.root.query);
        let input = self.plan(subpath, Wanted::Exact)?;
        name_output(self.root, input);
        let (command, named) =
            (query.command.get(), query.result_relation.get().expect("a change has a result relation"));
        let result_relations = self.result_relations(named);
        let leaves = |present: bool| {
            result_relations.iter().take_while(move |_| present).map(|own| Leaf { builder: self, named, own })
        };
        let (assigned, options, returning) =
            (self.root.upper.update_columns.get(), query.check_options.get(), query.returning.get());
        let steps = |leaf: Leaf<'m, D>| query.merge_actions.get().map(mcx, |action| mcx.node(leaf.merge_step(action)));
        let join_conditions =
            leaves(command == Command::Merge).map(|leaf| leaf.translate(query.merge_join_condition.get()));
        let modify = mcx.node(ModifyTable {
            command,
            can_set_tag: query.can_set_tag.get(),
            nominal_relation: Cell::new(named),
            result_relations: Cell::new(result_relations),
            update_columns: List::collect(mcx, leaves(command == Command::Update).map(|leaf| leaf.columns(assigned))),
            check_options: Cell::new(List::collect(
                mcx,
                leaves(!options.is_empty()).map(|leaf| leaf.translate(options)),
            )),
            returning: Cell::new(List::collect(
                mcx,
                leaves(!returning.is_empty()).map(|leaf| leaf.translate(returning)),
            )),
            merge_actions: List::collect(mcx, leaves(command == Command::Merge).map(steps)),
            merge_join_conditions: Cell::new(List::collect(mcx, join_conditions)),
            on_conflict: query.on_conflict.get().map(|clause| self.on_conflict(named, clause)).transpose()?,
            // With FOR UPDATE, the LockRows below finds the rows again.
            row_marks: if query.row_marks.is_empty() { self.row_marks() } else { List::NIL },
            recheck_param,
        });
        Ok(mcx.node(Plan::new(PlanKind::ModifyTable(modify), List::NIL, Some(input), estimate_of(path))))
    }

    /// The tables that can hold the rows. If there are none, the named one stands in, since its triggers still fire.
    fn result_relations(self, named: RtIndex) -> List<'m, RtIndex, D> {
        let leaves =
            List::collect(self.mcx, self.descendants(named).filter(|rel| holds_rows(rel)).map(|rel| rel.base().index));
        if leaves.is_empty() { List::of(self.mcx, [named]) } else { leaves }
    }

    fn descendants(self, ancestor: RtIndex) -> impl Iterator<Item = Rel<'m, D>> {
        let parent_of = |rel: &Rel<'m, D>| rel.base().parent;
        self.root
            .rels()
            .filter(move |rel| std::iter::successors(parent_of(rel), parent_of).any(|it| it.base().index == ancestor))
    }

    /// The level's marks, with one for each child of a marked table.
    pub(super) fn row_marks(self) -> List<'m, &'m PlanRowMark, D> {
        let marks = &self.root.row_marks;
        for mark in marks.get().iter().filter(|mark| mark.is_parent.get()) {
            for child in self.descendants(mark.rel.get()).filter(|rel| holds_rows(rel)) {
                let (rel, is_parent) = (Cell::new(child.base().index), Cell::new(false));
                marks.lappend(self.mcx, self.mcx.node(PlanRowMark { rel, is_parent, ..mark.clone() }));
            }
        }
        marks.get()
    }

    fn on_conflict(self, rel: RtIndex, clause: &OnConflictExpr<'m, D>) -> Result<OnConflict<'m, D>> {
        Ok(OnConflict {
            updates: clause.updates,
            arbiter_indexes: infer_arbiters(self.root, rel, clause)?,
            update_columns: renumber_assignments(self.mcx, clause.set.get()),
            set: clause.set.clone(),
            quals: Cell::new(conjuncts(self.mcx, clause.quals.get())),
            excluded_targets: clause.excluded_targets.clone(),
        })
    }
}

fn holds_rows<D: Design>(rel: Rel<'_, D>) -> bool {
    !rel.base().rte.inherits.get() && !rel.paths.is_empty() && !rel.is_dummy()
}

impl<'m, D: Design> Leaf<'m, D> {
    fn translate<T: Walk<'m, D>>(self, tree: T) -> T {
        let root = self.builder.root;
        if self.own == self.named {
            tree
        } else {
            to_descendant(root, tree, root.rel(self.named.get()), root.rel(self.own.get()))
        }
    }

    /// This table's numbers for some columns of the named one.
    fn columns(self, columns: List<'m, AttrNumber, D>) -> List<'m, AttrNumber, D> {
        let mcx = self.builder.mcx;
        if self.own == self.named {
            return columns;
        }
        columns.map(mcx, |number| {
            let column = Expr::new(mcx, Var::new(self.named, number, FullType::plain(oids::UNKNOWN)));
            self.translate(column).get::<Var>().map_or(number, |own| own.attno)
        })
    }

    /// An INSERT keeps the named table's column numbers, since its rows are routed from there.
    fn merge_step(self, action: &MergeAction<'m, D>) -> MergeStep<'m, D> {
        let mcx = self.builder.mcx;
        let targets = self.translate(action.target_list.get().copy_to(mcx));
        let assigned =
            if action.command == Some(Command::Update) { renumber_assignments(mcx, targets) } else { List::NIL };
        MergeStep {
            match_kind: action.match_kind,
            command: action.command,
            quals: Cell::new(conjuncts(mcx, self.translate(action.quals.get()))),
            targets: Cell::new(targets),
            update_columns: self.columns(assigned),
        }
    }
}
