//! Replacing the columns of joins and of the grouping step by what they are made of.

use pgloop_nodes::expr::{CoercionForm, Expr, ExprKind, Exprs, PlaceHolderVar, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    JoinColumns, Query, ReplaceVars, RtIndex, RteSource, add_nulling_rels, replace_vars, shift_levels, whole_row,
};
use pgloop_nodes::tree::{Mutator, Walk};

use super::questions::{rels_of, rels_under_join};
use super::region::{Region, Update};
use super::substitution::placeholder;
use crate::state::Root;

/// A copy of `tree` with no column of a join. A merged column of `a FULL JOIN b USING (x)` becomes
/// `COALESCE(a.x, b.x)`, and a join's whole row becomes a row constructor.
///
/// A reference to a `Query` counts as a subquery, as a LATERAL one is.
#[inline]
#[doc(alias = "flatten_join_alias_vars")]
pub(crate) fn flatten_join_aliases<'m, D: Design, T: Walk<'m, D>>(root: Root<'m, D>, tree: &T) -> T {
    tree.mutate(root.mcx, &mut JoinAliases { root })
}

/// Flattens the whole level, after which its joins' columns need not be kept up to date.
pub(super) fn forget_join_aliases<D: Design>(root: Root<'_, D>) {
    Region::whole(root).update(&mut JoinAliases { root });
    drop_join_aliases(root);
}

/// Empties the lists of the joins' columns, to which nothing refers once the level is flattened.
pub(super) fn drop_join_aliases<D: Design>(root: Root<'_, D>) {
    for entry in &root.query.range_table {
        if let RteSource::Join(columns) = entry.source.get()
            && !columns.alias_vars.is_empty()
        {
            entry.source.set(RteSource::Join(root.mcx.node(JoinColumns { alias_vars: List::NIL, ..*columns })));
        }
    }
}

/// A copy of `tree`, a target list or HAVING, with the GROUP BY expressions in place of the grouping step's columns.
#[inline]
#[doc(alias = "flatten_group_exprs")]
pub(crate) fn flatten_group_vars<'m, D: Design, T: Walk<'m, D>>(root: Root<'m, D>, tree: &T) -> T {
    // No entry has the index 0.
    let (rel, keys) = grouping_step(root.query).unwrap_or((RtIndex(0), List::NIL));
    replace_vars(root.mcx, tree, rel, |var| column(root.mcx, keys, var.attno, var.levels_up))
}

fn grouping_step<'m, D: Design>(query: &Query<'m, D>) -> Option<(RtIndex, Exprs<'m, D>)> {
    query.range_table.iter().zip(1..).find_map(|(entry, index)| match entry.source.get() {
        RteSource::Group(keys) => Some((RtIndex(index), keys)),
        _ => None,
    })
}

fn column<'m, D: Design>(mcx: Mcx<'m, D>, columns: Exprs<'m, D>, attno: i16, levels_up: u32) -> Expr<'m, D> {
    let value = columns.nth(attno as usize - 1).expect("a Var names a column of its entry");
    shift_levels(mcx, &value, levels_up as i32, 0)
}

struct JoinAliases<'m, D: Design> {
    root: Root<'m, D>,
}

impl<'m, D: Design> JoinAliases<'m, D> {
    fn value(&mut self, var: &'m Var<'m>) -> Expr<'m, D> {
        let (root, mcx) = (self.root, self.root.mcx);
        let entry = root.rte(var.rel);
        let RteSource::Join(columns) = entry.source.get() else { return Expr::new(mcx, *var) };
        let mut own = columns.alias_vars.iter();
        let value = match var.attno {
            0 => whole_row(mcx, var, entry, |_| own.next()),
            attno => column(mcx, columns.alias_vars, attno, 0),
        };
        let mut value = guard(|| self.expr(value));
        if !var.nulling_rels.is_empty() {
            value = if is_null_with_its_columns(value) {
                add_nulling_rels(mcx, &value, None, var.nulling_rels)
            } else {
                let rels = Some(rels_of(root, &value)).filter(|rels| !rels.is_empty());
                let rels = rels.unwrap_or_else(|| rels_under_join(root, var.rel));
                Expr::new(mcx, PlaceHolderVar { nulling_rels: var.nulling_rels, ..*placeholder(root, value, rels) })
            };
        }
        if var.levels_up == 0 { value } else { shift_levels(mcx, &value, var.levels_up as i32, 0) }
    }
}

/// Whether `value` has only the forms that USING makes, which are null if all their columns are.
fn is_null_with_its_columns<D: Design>(value: Expr<'_, D>) -> bool {
    guard(|| match value.kind() {
        ExprKind::Var(var) => var.levels_up == 0,
        ExprKind::PlaceHolderVar(holder) => holder.levels_up == 0,
        ExprKind::CoalesceExpr(coalesce) => coalesce.args.iter().all(is_null_with_its_columns),
        ExprKind::FuncExpr(call) if call.form == CoercionForm::ImplicitCast => {
            call.args.first().is_some_and(is_null_with_its_columns)
        }
        ExprKind::RelabelType(cast) => is_null_with_its_columns(cast.arg),
        ExprKind::CoerceViaIo(cast) => is_null_with_its_columns(cast.arg),
        ExprKind::ArrayCoerceExpr(cast) => is_null_with_its_columns(cast.arg),
        _ => false,
    })
}

impl<'m, D: Design> Mutator<'m, D> for JoinAliases<'m, D> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Expr<'m, D> {
        ReplaceVars::new(self.root.mcx, None, &mut |var| self.value(var)).expr(expr)
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> &'m Query<'m, D> {
        ReplaceVars::new(self.root.mcx, None, &mut |var| self.value(var)).query(query)
    }
}

impl<'m, D: Design> Update<'m, D> for JoinAliases<'m, D> {}
