//! Replacing the columns of one range table entry by expressions.

use super::{AttrNumber, ColumnNames, Query, RangeTblEntry, RtIndex, TargetList, has_sublinks};
use crate::expr::{CoercionForm, Const, Expr, ExprKind, FullType, ReturningExpr, RowExpr, Var, VarReturning};
use crate::prelude::*;
use crate::tree::{Mutator, Walk, replace_deep};
use pgloop_catalog::oids;

/// A copy of `tree` in which each column of `rel` is what `value` makes of it, at that column's own level.
///
/// Subqueries that gain a sublink are marked so; for level 0 that is left to the caller.
#[inline]
pub fn replace_vars<'m, D: Design, T: Walk<'m, D>>(
    mcx: Mcx<'m, D>,
    tree: &T,
    rel: RtIndex,
    mut value: impl FnMut(&'m Var<'m>) -> Expr<'m, D>,
) -> T {
    tree.mutate(mcx, &mut ReplaceVars::new(mcx, Some(rel), &mut value))
}

/// `value`, an expression over the changed relation `rel`, for the OLD or NEW row of RETURNING. All of it is null if
/// there is no such row.
pub fn row_version<'m, D: Design>(
    mcx: Mcx<'m, D>,
    value: Expr<'m, D>,
    rel: RtIndex,
    returning: VarReturning,
) -> Expr<'m, D> {
    if returning == VarReturning::Default {
        return value;
    }
    let column = |expr: Expr<'m, D>, depth| expr.get::<Var>().filter(|var| var.rel == rel && var.levels_up == depth);
    let arg = replace_deep(mcx, &value, |expr, depth| {
        column(expr, depth).map(|var| Expr::new(mcx, Var { returning, ..*var }))
    });
    if column(arg, 0).is_some() {
        return arg;
    }
    Expr::new(mcx, ReturningExpr { levels_up: 0, is_old: returning == VarReturning::Old, arg })
}

/// The expression of the entry that is numbered `resno`, unless it is junk.
pub fn target_expr<'m, D: Design>(targets: TargetList<'m, D>, resno: AttrNumber) -> Option<Expr<'m, D>> {
    let in_place = targets.nth((resno as usize).wrapping_sub(1)).filter(|entry| entry.resno.get() == resno);
    let entry = in_place.or_else(|| targets.iter().find(|entry| entry.resno.get() == resno))?;
    (!entry.junk.get()).then(|| entry.expr.get())
}

/// The row that `var`, a whole row of `entry`, stands for. A field for which `column` has nothing is null.
pub fn whole_row<'m, D: Design>(
    mcx: Mcx<'m, D>,
    var: &Var<'m>,
    entry: &RangeTblEntry<'m, D>,
    mut column: impl FnMut(AttrNumber) -> Option<Expr<'m, D>>,
) -> Expr<'m, D> {
    let names = entry.names.get().columns;
    let null = || Expr::new(mcx, Const::null(FullType::plain(oids::INT4)));
    let args = List::collect(mcx, (1..=names.len()).map(|attno| column(attno as AttrNumber).unwrap_or_else(null)));
    let column_names = if var.ty.oid == oids::RECORD { names } else { ColumnNames::NONE };
    let form = CoercionForm::ImplicitCast;
    Expr::new(mcx, RowExpr { args, row_type: var.ty.oid, form, column_names, location: var.location })
}

/// The mutator behind [`replace_vars`].
pub struct ReplaceVars<'f, 'm, D: Design> {
    mcx: Mcx<'m, D>,
    /// `None` stands for every entry.
    rel: Option<RtIndex>,
    value: &'f mut dyn FnMut(&'m Var<'m>) -> Expr<'m, D>,
    depth: u32,
    /// Whether the subquery being copied has a sublink.
    has_sublinks: bool,
}

impl<'f, 'm, D: Design> ReplaceVars<'f, 'm, D> {
    #[inline]
    pub fn new(mcx: Mcx<'m, D>, rel: Option<RtIndex>, value: &'f mut dyn FnMut(&'m Var<'m>) -> Expr<'m, D>) -> Self {
        ReplaceVars { mcx, rel, value, depth: 0, has_sublinks: true }
    }
}

impl<'m, D: Design> Mutator<'m, D> for ReplaceVars<'_, 'm, D> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        match expr.kind() {
            ExprKind::Var(var) if self.rel.is_none_or(|rel| rel == var.rel) && var.levels_up == self.depth => {
                let value = (self.value)(var);
                self.has_sublinks = self.has_sublinks || has_sublinks(&value);
                value
            }
            _ => expr.mutate_children(self.mcx, self),
        }
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> &'m Query<'m, D> {
        let (mcx, rel, depth, has_sublinks) = (self.mcx, self.rel, self.depth + 1, query.has_sublinks.get());
        let mut inner = ReplaceVars { mcx, rel, value: self.value, depth, has_sublinks };
        let copy = guard(|| mcx.node(Query::mutate(query, mcx, &mut inner)));
        copy.has_sublinks.set(inner.has_sublinks);
        copy
    }
}
