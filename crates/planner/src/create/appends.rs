//! Append and MergeAppend.

use pgloop_nodes::expr::{Const, Expr};
use pgloop_nodes::plan::{Plan, PlanKind, Prunings, SortKey};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{TargetEntry, TargetList};

use super::{Builder, PlanRef, Wanted, estimate_of};
use crate::order::pathkeys_contained_in;
use crate::partition::{has_partitions, prune_later};
use crate::scan::append::rows_wanted;
use crate::state::{PathRef, Paths};
use crate::translate::to_descendant;

impl<'m, D: Design> Builder<'m, D> {
    #[doc(alias("create_append_plan", "create_merge_append_plan"))]
    pub(super) fn append(
        self,
        path: PathRef<'m, D>,
        children: Paths<'m, D>,
        merges: bool,
        wanted: Wanted,
    ) -> Result<PlanRef<'m, D>> {
        let mcx = self.mcx;
        if children.is_empty() {
            let one_time_quals = List::of(mcx, [Expr::new(mcx, Const::bool(false))]);
            return Ok(self.computing(path, PlanKind::Result { one_time_quals }, None));
        }
        let own = self.targets(path);
        let mut targets = own;
        let keys = self.sort_keys(&mut targets, path.pathkeys, path.parent.relids)?;
        let members = children.try_map(mcx, |child| self.member(path, child, targets, keys))?;
        let (parents, pruning) = (path.parent.relids, self.pruning(path, children));
        let kind = if merges {
            PlanKind::MergeAppend { members, parents, pruning, keys }
        } else {
            PlanKind::Append { members, parents, pruning }
        };
        let plan = mcx.node(Plan::new(kind, targets, None, estimate_of(path)));
        Ok(if wanted >= Wanted::Narrow { self.retarget(plan, own) } else { plan })
    }

    /// What an executor can rule out, by the relation's restrictions and the join clauses that have moved into it.
    fn pruning(self, path: PathRef<'m, D>, children: Paths<'m, D>) -> Prunings<'m, D> {
        let Some(base) = path.parent.base.as_ref().filter(|_| has_partitions(path.parent)) else { return List::NIL };
        let moved = path.param.map_or(List::NIL, |param| param.clauses);
        let conditions = self.parameterized(path, self.conditions(base.restrictions.iter().chain(moved)));
        if conditions.is_empty() { List::NIL } else { prune_later(self.root, path.parent, children, conditions) }
    }

    /// One child, with the parent's `targets` in the same places, and in the parent's order.
    fn member(
        self,
        parent: PathRef<'m, D>,
        child: PathRef<'m, D>,
        targets: TargetList<'m, D>,
        keys: &'m [SortKey],
    ) -> Result<PlanRef<'m, D>> {
        let mut plan = self.plan(child, Wanted::Exact)?;
        if targets.len() > plan.targets.get().len() {
            let mut own = plan.targets.get().copy(self.mcx);
            for key in targets.iter().skip(own.len()) {
                let value = to_descendant(self.root, key.expr.get(), parent.parent, child.parent);
                own.lappend(self.mcx, self.mcx.node(TargetEntry::new(value, key.resno.get(), None, true)));
            }
            plan = self.retarget(plan, own.share());
        }
        let is_sorted = pathkeys_contained_in(parent.pathkeys, child.pathkeys);
        Ok(if is_sorted { plan } else { self.plain_sort(plan, keys, rows_wanted(self.root, parent.parent)) })
    }
}
