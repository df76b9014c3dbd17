//! Sizes and plans each member of an append relation: the partitions or children of a table, or the arms of a UNION ALL.

use pgloop_nodes::prelude::*;

use super::append::{combine_members, mark_dummy};
use super::{add_paths, size_rel};
use crate::order::order_can_matter;
use crate::state::{AppendRelInfo, Rel, Root, live_children};
use crate::translate::{clause_for_child, to_child};

#[doc(alias = "set_append_rel_size")]
pub(super) fn size_append_rel<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> Result<()> {
    for child in live_children(rel) {
        if let Some(append) = root.append_info(child.base().index) {
            inherit_joins(root, rel, child, append);
        }
        size_rel(root, child)?;
    }
    let sum = |each: &dyn Fn(Rel<'m, D>) -> f64| live_children(rel).map(each).sum::<f64>();
    let rows = sum(&|child| child.rows.get());
    if rows == 0.0 {
        mark_dummy(root, rel);
        return Ok(());
    }
    rel.rows.set(rows);
    rel.base().tuples.set(sum(&|child| child.base().tuples.get()));
    rel.target.get().width.set((sum(&|child| f64::from(child.width()) * child.rows.get()) / rows).round() as i32);
    Ok(())
}

/// Gives a child its parent's target, join clauses and places in classes.
fn inherit_joins<'m, D: Design>(
    root: Root<'m, D>,
    parent: Rel<'m, D>,
    child: Rel<'m, D>,
    append: &AppendRelInfo<'m, D>,
) {
    let mcx = root.mcx;
    child.target.get().exprs.put(to_child(root, &parent.target.get().exprs, append).take(mcx));
    for clause in parent.join_clauses.iter().filter(|clause| !clause.barred.overlaps(parent.relids)) {
        child.join_clauses.lappend(mcx, clause_for_child(root, clause, append));
    }
    child.consider_param_startup.set(parent.consider_param_startup.get());
    child.has_class_joins.set(parent.has_class_joins.get());
    child.class_positions.set(parent.class_positions.get());
    if !order_can_matter(root, parent) {
        return;
    }
    for class in root.classes_at(parent.class_positions.get()).filter(|class| !class.volatile) {
        for member in class.members_for(parent.relids).filter(|member| member.relids.get() == parent.relids) {
            class.add_child_member(root, member, to_child(root, &member.expr, append), child);
        }
    }
}

pub(super) fn add_append_paths<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) {
    live_children(rel).for_each(|child| add_paths(root, child));
    combine_members(root, rel);
}
