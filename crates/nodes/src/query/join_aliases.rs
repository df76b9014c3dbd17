//! Replacing the columns of joins by those of the tables under them.

use super::{Query, RteSource, add_nulling_rels, shift_levels};
use crate::expr::{CoercionForm, Expr, RowExpr, Var};
use crate::prelude::*;
use crate::tree::{Walk, replace_deep};

/// A copy of `tree`, a part of `query`, in which no Var is of a join: each is what the join computes for it.
pub fn flatten_join_aliases<'m, D: Design, T: Walk<'m, D>>(mcx: Mcx<'m, D>, query: &Query<'m, D>, tree: &T) -> T {
    replace_deep(mcx, tree, |expr, depth| {
        let var = expr.get::<Var>().filter(|var| var.levels_up == depth)?;
        let entry = query.rte(var.rel);
        let RteSource::Join(join) = entry.source.get() else { return None };
        let (form, location) = (CoercionForm::ImplicitCast, var.location);
        let placed =
            |column: Expr<'m, D>| column.get::<Var>().map_or(column, |&own| Expr::new(mcx, Var { location, ..own }));
        let value = join.alias_vars.nth((var.attno as usize).wrapping_sub(1)).unwrap_or_else(|| {
            let (args, column_names) = (join.alias_vars.map(mcx, placed), entry.names.get().columns);
            Expr::new(mcx, RowExpr { args, row_type: var.ty.oid, form, column_names, location })
        });
        let mut value = guard(|| flatten_join_aliases(mcx, query, &value));
        if !var.nulling_rels.is_empty() {
            value = add_nulling_rels(mcx, &value, None, var.nulling_rels);
        }
        Some(if depth > 0 { shift_levels(mcx, &value, depth as i32, 0) } else { value })
    })
}
