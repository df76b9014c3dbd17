//! Which columns and placeholders each relation must give, and how far up the joins they are carried.

use pgloop_nodes::expr::{Expr, ExprKind, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::Walk;

use super::placeholder_info;
use crate::prep::{Pull, pull_vars};
use crate::state::{Relids, Root};

/// The member of a `needed` set that stands for the final target list, as 0 does in a server's `attr_needed`.
pub(crate) const FINAL_TARGET: usize = 0;

/// Makes the columns and placeholders in `tree` available until all of `needed_by` are joined.
#[inline]
#[doc(alias = "add_vars_to_targetlist")]
pub(crate) fn need_columns<'m, D: Design>(root: Root<'m, D>, tree: &impl Walk<'m, D>, needed_by: Relids<'m>) {
    let columns = pull_vars(root.mcx, tree, Pull::COLUMNS);
    columns.iter().for_each(|column| need_column(root, column, needed_by));
    columns.free(root.mcx);
}

#[inline(always)]
pub(super) fn need_column<'m, D: Design>(root: Root<'m, D>, column: Expr<'m, D>, needed_by: Relids<'m>) {
    let mcx = root.mcx;
    match column.kind() {
        ExprKind::Var(var) => {
            let rel = root.rel(var.rel.get());
            if needed_by.is_subset(rel.relids) {
                return;
            }
            let needed = rel.base().column(var.attno).needed;
            if needed.get().is_empty() {
                // A scan gives the plain column, with no `nulling_rels` and no OLD or NEW marker.
                let scanned = Var { location: var.location, ..Var::new(var.rel, var.attno, var.ty) };
                rel.target.get().exprs.lappend(mcx, Expr::new(mcx, scanned));
            }
            needed.set(needed.get().with_all(mcx, needed_by));
        }
        ExprKind::PlaceHolderVar(holder) => {
            let needed = &placeholder_info(root, holder).needed;
            needed.set(needed.get().with_all(mcx, needed_by));
        }
        _ => {}
    }
}

/// Carries what each placeholder reads up to where it is computed.
#[doc(alias = "fix_placeholder_input_needed_levels")]
pub(crate) fn need_placeholder_inputs<D: Design>(root: Root<'_, D>) {
    for info in &root.placeholders {
        need_columns(root, &info.var.arg, info.eval_at.get());
    }
}

/// Adds to each base relation's target the placeholders that it computes for the joins above it.
#[doc(alias = "add_placeholders_to_base_rels")]
pub(crate) fn place_placeholders<D: Design>(root: Root<'_, D>) {
    for info in &root.placeholders {
        if let Some(index) = info.eval_at.get().single()
            && !info.needed.get().is_subset(info.eval_at.get())
        {
            root.rel(index).target.get().exprs.lappend(root.mcx, info.var.into());
        }
    }
}
