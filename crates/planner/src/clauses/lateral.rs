//! Lateral references: a relation that reads another can only be the inner side of a nested loop over it.

use pgloop_nodes::expr::{Expr, ExprKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{RtIndex, RteSource, shift_levels};
use pgloop_nodes::tree::{Step, visit_deep};

use super::needed::need_column;
use super::placeholder_info;
use crate::level::preprocess_expr;
use crate::state::{Relids, Root};

/// Finds what each LATERAL relation reads, and makes it available there.
pub(crate) fn find_lateral_references<D: Design>(root: Root<'_, D>) -> Result<()> {
    for rel in root.rels() {
        let mut references = OwnedList::new();
        collect_references(root, rel.base().index, &mut references);
        // A placeholder inside a subquery was not preprocessed with the rest of this level.
        let references = references.try_map(root.mcx, |reference| match reference.kind() {
            ExprKind::PlaceHolderVar(_) if rel.base().rte.subquery().is_some() => preprocess_expr(root, reference),
            _ => Ok(reference),
        })?;
        for reference in references {
            need_column(root, reference, rel.relids);
            root.has_lateral_references.set(true);
        }
        rel.base().lateral_vars.set(references);
    }
    Ok(())
}

/// A flattened UNION ALL reads whatever its arms do.
fn collect_references<'m, D: Design>(root: Root<'m, D>, index: RtIndex, found: &mut OwnedList<'m, Expr<'m, D>, D>) {
    let rte = root.rte(index);
    let mut collect = |expr: Expr<'m, D>, depth: u32| {
        let is_outside = match expr.kind() {
            ExprKind::Var(var) if var.levels_up == depth => root.find_rel(var.rel.get()).is_some() && var.rel != index,
            ExprKind::PlaceHolderVar(holder) if holder.levels_up == depth => {
                holder.rels.overlaps(root.all_base_rels.get())
            }
            _ => return Step::Descend,
        };
        if is_outside {
            found.lappend(root.mcx, shift_levels(root.mcx, &expr, -(depth as i32), 0));
        }
        Step::Skip
    };
    let source = rte.source.get();
    if !rte.inherits.get() || matches!(source, RteSource::Relation { .. }) {
        if rte.lateral.get() {
            visit_deep(&source, &mut collect);
        }
        return;
    }
    let arms = || root.append_rels.iter().filter(|append| append.parent.get() == index);
    for arm in arms() {
        visit_deep(&arm.translated_vars, &mut collect);
    }
    arms().for_each(|arm| guard(|| collect_references(root, arm.child.get(), found)));
}

/// Works out, for each base relation, those that it reads laterally and those that read it.
#[doc(alias = "create_lateral_join_info")]
pub(crate) fn link_lateral_rels<D: Design>(root: Root<'_, D>) {
    let mcx = root.mcx;
    let mut any = root.has_lateral_references.get();
    for rel in root.rels().filter(|rel| !rel.base().lateral_vars.get().is_empty()) {
        let read = rel.base().lateral_vars.get().iter().fold(Relids::EMPTY, |read, column| match column.kind() {
            ExprKind::Var(var) => read.with(mcx, var.rel.get()),
            ExprKind::PlaceHolderVar(holder) => read.with_all(mcx, placeholder_info(root, holder).eval_at.get()),
            _ => read,
        });
        rel.direct_lateral.set(read);
        rel.lateral.set(read);
    }
    for info in root.placeholders.iter().filter(|info| !info.lateral.get().is_empty()) {
        any = true;
        for rel in info.eval_at.get().iter().map(|index| root.rel(index)) {
            // For a placeholder computed at a join, the reference is direct for that join and not for its base
            // relations.
            if info.eval_at.get() == rel.relids {
                rel.direct_lateral.set(rel.direct_lateral.get().with_all(mcx, info.lateral.get()));
            }
            rel.lateral.set(rel.lateral.get().with_all(mcx, info.lateral.get()));
        }
    }
    root.has_lateral_references.set(any);
    if any {
        close_transitively(root);
    }
}

fn close_transitively<D: Design>(root: Root<'_, D>) {
    let readers = || root.rels().filter(|rel| !rel.lateral.get().is_empty());
    for via in readers() {
        for rel in readers().filter(|rel| rel.lateral.get().overlaps(via.relids)) {
            rel.lateral.set(rel.lateral.get().with_all(root.mcx, via.lateral.get()));
        }
    }
    for reader in readers() {
        for read in reader.lateral.get() {
            let referencers = &root.rel(read).base().lateral_referencers;
            referencers.set(referencers.get().with_all(root.mcx, reader.relids));
        }
    }
}
