//! Joins that are given the values of other relations, and so take over some of the clauses above them.

use pgloop_nodes::prelude::*;

use super::methods::Joining;
use crate::order::{class_join_clauses, implied_join_clauses};
use crate::state::{Clause, JoinPath, ParamPathInfo, Path, PathKind, PathRef, Relids};

impl<'m, D: Design> Joining<'m, D> {
    /// Adds to `join` the clauses with `required` that neither of its inputs can test, and sizes the result.
    #[doc(alias = "get_joinrel_parampathinfo")]
    pub(super) fn parameterize(&self, join: &mut JoinPath<'m, D>, required: Relids<'m>) -> &'m ParamPathInfo<'m, D> {
        let (root, mcx, rel) = (self.root, self.root.mcx, self.rel);
        let available = rel.relids.union(mcx, required);
        let reach = |input: PathRef<'m, D>| {
            input.param.map_or(Relids::EMPTY, |it| it.required_outer.union(mcx, input.parent.relids))
        };
        let (outer_reach, inner_reach) = (reach(join.outer), reach(join.inner));
        let in_outer = |clause: Clause<'m, D>| clause.can_move_into(self.outer.relids, outer_reach);
        let in_inner = |clause: Clause<'m, D>| clause.can_move_into(self.inner.relids, inner_reach);

        let movable = rel.join_clauses.iter().filter(|clause| clause.can_move_into(rel.relids, available));
        let mut moved = OwnedList::collect(mcx, movable.filter(|clause| !in_outer(clause) && !in_inner(clause)));
        let is_due = |clause: &Clause<'m, D>| !in_outer(clause) && !clause.waits_above(rel.relids);
        for clause in implied_join_clauses(root, available, required, rel).iter().filter(is_due) {
            if !in_inner(clause) {
                moved.lappend(mcx, clause);
            } else if let Some(class) = clause.parent_class.get() {
                // The inner side tests the class's equality with the parameter, which leaves the outer side's untested.
                let with_outer =
                    class_join_clauses(root, class, required.union(mcx, self.outer.relids), required, self.outer);
                moved.append_all(mcx, with_outer.iter().filter(is_due));
            }
        }
        if !moved.is_empty() {
            moved.extend(mcx, join.clauses);
            join.clauses = moved.share();
        }
        rel.join_param_info(mcx, required, || {
            let outer_is_left = self.outer.relids == self.pair.left.relids;
            let (left, right) = if outer_is_left { (join.outer, join.inner) } else { (join.inner, join.outer) };
            self.pair.size(left.rows, right.rows).rows(root, rel.relids, join.clauses).min(rel.rows.get())
        })
    }
}

impl<'m, D: Design> Path<'m, D> {
    /// Whether its parameters let it test `clause`, in this form or another, so that the join above need not.
    pub(super) fn has_taken_over(&self, clause: Clause<'m, D>) -> bool {
        let Some(param) = self.param else { return false };
        match self.kind {
            PathKind::NestLoop(join) | PathKind::MergeJoin(join, _) | PathKind::HashJoin { join, .. } => {
                join.clauses.iter().any(|own| own.serial == clause.serial)
                    || guard(|| join.outer.has_taken_over(clause) || join.inner.has_taken_over(clause))
            }
            // An empty relation tests nothing, and an outer join above it still gives rows.
            PathKind::Append { children } if children.is_empty() => false,
            PathKind::Append { children } => guard(|| children.iter().all(|child| child.has_taken_over(clause))),
            PathKind::Material { subpath }
            | PathKind::Memoize { subpath, .. }
            | PathKind::UniqueInput { subpath, .. } => subpath.has_taken_over(clause),
            _ => param.serials.contains(clause.serial as usize),
        }
    }
}
