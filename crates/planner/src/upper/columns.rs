//! Builds a `PathTarget`, and finds the columns that an expression needs from the step below it.

use pgloop_nodes::expr::{Expr, ExprKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{RteSource, TargetEntry, remove_nulling_rels};
use pgloop_nodes::tree::{Step, Walk, visit};

use crate::state::{PathTarget, Root, Target};

/// The target that computes a target list.
#[doc(alias = "make_pathtarget_from_tlist")]
pub(super) fn target_of<'m, D: Design>(
    root: Root<'m, D>,
    entries: impl IntoIterator<Item = &'m TargetEntry<'m, D>> + Copy,
) -> Target<'m, D> {
    let exprs = OwnedList::collect(root.mcx, entries.into_iter().map(|entry| entry.expr.get()));
    let mut refs = entries.into_iter().map(|entry| entry.sort_group_ref.get());
    let refs = root.mcx.array(exprs.len(), |_| refs.next().unwrap_or(0));
    finish(root, exprs, refs)
}

fn finish<'m, D: Design>(root: Root<'m, D>, exprs: OwnedList<'m, Expr<'m, D>, D>, refs: &'m [u32]) -> Target<'m, D> {
    let target =
        root.mcx.node(PathTarget { exprs: exprs.into(), sort_group_refs: Cell::new(refs), ..Default::default() });
    target.set_cost_and_width(root);
    target
}

impl<'m, D: Design> PathTarget<'m, D> {
    /// Each expression, with its sort-group reference or 0.
    #[inline]
    pub(crate) fn columns(&self) -> impl Iterator<Item = (Expr<'m, D>, u32)> {
        self.exprs.iter().zip(self.sort_group_refs.get().iter().copied().chain(std::iter::repeat(0)))
    }
}

/// Builds a target column by column.
pub(super) struct TargetBuilder<'m, D: Design> {
    root: Root<'m, D>,
    exprs: OwnedList<'m, Expr<'m, D>, D>,
    refs: Buffer<'m, u32>,
}

impl<'m, D: Design> TargetBuilder<'m, D> {
    pub(super) fn new(root: Root<'m, D>) -> Self {
        TargetBuilder { root, exprs: OwnedList::new(), refs: Buffer::new() }
    }

    pub(super) fn push(&mut self, expr: Expr<'m, D>, reference: u32) {
        self.exprs.lappend(self.root.mcx, expr);
        self.refs.push(self.root.mcx, reference);
    }

    /// Adds `expr` unless it is there.
    pub(super) fn include(&mut self, expr: Expr<'m, D>, reference: u32) {
        match self.exprs.iter().position(|known| known.equal(&expr)) {
            Some(place) if reference == 0 || self.refs[place] == reference => {}
            Some(place) if self.refs[place] == 0 => self.refs[place] = reference,
            _ => self.push(expr, reference),
        }
    }

    pub(super) fn finish(self) -> Target<'m, D> {
        finish(self.root, self.exprs, self.refs.into_slice())
    }
}

/// The columns and placeholders that `tree` reads, inside aggregates and window functions too.
pub(super) fn columns_in<'m, D: Design>(mcx: Mcx<'m, D>, tree: &impl Walk<'m, D>) -> OwnedList<'m, Expr<'m, D>, D> {
    inputs_of(mcx, tree, Inputs::Columns)
}

/// What a step's input supplies. Each kind includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Inputs {
    Columns,
    Aggregates,
    WindowFunctions,
}

impl Inputs {
    pub(super) fn supply<D: Design>(self, expr: Expr<'_, D>) -> bool {
        match expr.kind() {
            ExprKind::Var(_) | ExprKind::PlaceHolderVar(_) => true,
            ExprKind::Aggref(_) | ExprKind::GroupingFunc(_) => self >= Inputs::Aggregates,
            ExprKind::WindowFunc(_) => self >= Inputs::WindowFunctions,
            _ => false,
        }
    }
}

pub(super) fn inputs_of<'m, D: Design>(
    mcx: Mcx<'m, D>,
    tree: &impl Walk<'m, D>,
    inputs: Inputs,
) -> OwnedList<'m, Expr<'m, D>, D> {
    let mut found = OwnedList::new();
    visit(tree, |expr| {
        if inputs.supply(expr) {
            found.lappend(mcx, expr);
            return Step::Skip;
        }
        // GROUPING does not evaluate its arguments.
        if matches!(expr.kind(), ExprKind::GroupingFunc(_)) { Step::Skip } else { Step::Descend }
    });
    found
}

/// `expr` as it is before grouping sets can null it.
pub(crate) fn ungrouped<'m, D: Design>(root: Root<'m, D>, expr: Expr<'m, D>) -> Expr<'m, D> {
    let group = root.query.range_table.iter().position(|entry| matches!(entry.source.get(), RteSource::Group(_)));
    group.map_or(expr, |place| remove_nulling_rels(root.mcx, &expr, Bitset::of(root.mcx, place + 1), Bitset::EMPTY))
}
