//! Single items of FROM: the stand-in for none, functions, and tables with virtual columns.

use pgloop_base::limits::MAX_FUNCTION_ARGUMENTS;
use pgloop_catalog::{Volatility, oids};
use pgloop_nodes::expr::{Expr, FullType, FuncExpr, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    Alias, ColumnNames, Query, RangeTblEntry, RangeTblFunction, RangeTblRef, RtIndex, RteSource, TargetEntry,
    change_rel, shift_levels,
};
use pgloop_nodes::tree::replace_deep;

use super::questions::{has_subplans, is_volatile};
use super::region::Region;
use super::simplify::{is_plain_sql, parameter_number, simplify_all};
use super::substitution::Substitution;
use crate::state::Root;

/// The work that inlining one function counts as, which ends a function that calls itself.
const INLINING_WORK: usize = 5_000;

/// Gives a query with no FROM a relation of one row, so that every join tree has a leaf.
#[doc(alias = "replace_empty_jointree")]
pub(crate) fn replace_empty_from<D: Design>(root: Root<'_, D>) {
    add_result_if_empty(root.mcx, root.query);
}

#[inline(always)]
pub(super) fn add_result_if_empty<'m, D: Design>(mcx: Mcx<'m, D>, query: &Query<'m, D>) {
    if query.join_tree.items.is_empty() && query.set_operations.get().is_none() {
        let names = mcx.node(Alias { name: name!("*RESULT*"), columns: ColumnNames::NONE });
        let rel = query.add_rte(mcx, mcx.node(RangeTblEntry::new(names, RteSource::Result)));
        query.join_tree.items.lappend(mcx, mcx.node(RangeTblRef { rel: Cell::new(rel) }).into());
    }
}

/// Simplifies the calls in FROM, and makes subqueries of those that can be inlined.
#[doc(alias = "preprocess_function_rtes")]
pub(crate) fn simplify_function_rtes<D: Design>(root: Root<'_, D>) -> Result<()> {
    simplify_functions_in(root, root.query)
}

#[inline(always)]
pub(super) fn simplify_functions_in<'m, D: Design>(root: Root<'m, D>, query: &Query<'m, D>) -> Result<()> {
    for entry in &query.range_table {
        let RteSource::Function { functions, ordinality } = entry.source.get() else { continue };
        let functions = simplify_all(root, &functions)?;
        let body = functions.single().filter(|_| !ordinality).and_then(|function| inlined_body(root, function));
        entry.source.set(match body {
            Some(query) => RteSource::Subquery { query, view: None, security_barrier: false },
            None => RteSource::Function { functions, ordinality },
        });
    }
    Ok(())
}

/// `FROM f(a)`, where `f` returns the rows of one SELECT, becomes that SELECT with `a` for its parameter.
///
/// Legal if `f` is neither volatile nor strict, the arguments can be repeated, and the columns need no cast.
#[doc(alias = "inline_set_returning_function")]
fn inlined_body<'m, D: Design>(root: Root<'m, D>, item: &RangeTblFunction<'m, D>) -> Option<&'m Query<'m, D>> {
    let (mcx, catalog) = (root.mcx, root.catalog);
    let call = item.call.get::<FuncExpr<D>>().filter(|call| call.returns_set)?;
    let function = catalog.function(call.function);
    if !is_plain_sql(function) || function.strict || function.volatility == Volatility::Volatile {
        return None;
    }
    if call.args.len() != function.arg_types.len() || has_subplans(&call.args) || is_volatile(catalog, &call.args) {
        return None;
    }
    let mut types = [Oid::INVALID; MAX_FUNCTION_ARGUMENTS];
    types.iter_mut().zip(call.args).for_each(|(slot, arg)| *slot = arg.type_oid());
    let body = root.glob.definitions.function_body(mcx, catalog, function, &types[..call.args.len()], None)?;
    let types = body.output().map(|entry| entry.expr.get().type_oid());
    let fits = match catalog.composite_relation(call.result_type) {
        Some(row) => types.eq(row.columns.iter().map(|column| column.type_oid)),
        None if call.result_type != oids::RECORD => types.eq([call.result_type]),
        None if item.column_names.is_empty() => types.eq(function.outputs().map(|output| output.type_oid)),
        None => types.eq(item.columns.types),
    };
    if !fits || body.has_modifying_cte.get() {
        return None;
    }
    root.glob.spend(INLINING_WORK);
    let body = pgloop_rewriter::rewrite(mcx, catalog, root.glob.definitions, body).ok()?.single()?;
    Some(replace_deep(mcx, &body, |expr, depth| {
        let arg = call.args.nth(parameter_number(expr)? as usize - 1)?;
        Some(shift_levels(mcx, &arg, depth as i32, 0))
    }))
}

/// Replaces each virtual generated column by its expression.
#[doc(alias = "expand_virtual_generated_columns")]
pub(crate) fn expand_virtual_columns<D: Design>(root: Root<'_, D>) -> Result<()> {
    let has_some = |entry: &RangeTblEntry<'_, D>| {
        entry.relation().is_some_and(|oid| root.catalog.relation(oid).columns.has_virtual())
    };
    if root.query.range_table.iter().any(has_some) { expand_virtual_columns_in(&Region::whole(root)) } else { Ok(()) }
}

pub(super) fn expand_virtual_columns_in<'m, D: Design>(region: &Region<'m, D>) -> Result<()> {
    let (root, mcx) = (region.root, region.root.mcx);
    for (entry, at) in root.query.range_table.iter().skip(region.entries.start).zip(region.entries.clone()) {
        let Some(table) = entry.relation().map(|oid| root.catalog.relation(oid)) else { continue };
        if !table.columns.has_virtual() {
            continue;
        }
        let rel = RtIndex::new(at + 1);
        let mut targets = OwnedList::new();
        for column in table.columns.iter() {
            let ty = FullType { oid: column.type_oid, typmod: column.typmod, collation: column.collation };
            let value = match column.default.as_ref().filter(|_| column.is_virtual()) {
                Some(text) => {
                    let value = root.glob.definitions.expr(mcx, text, Some(table.oid), Some((ty.oid, ty.typmod)))?;
                    change_rel(mcx, &value, RtIndex(1), rel)
                }
                None => Expr::new(mcx, Var::new(rel, column.number, ty)),
            };
            // A dropped column is junk, and so null in a whole row.
            targets.lappend(mcx, mcx.node(TargetEntry::new(value, column.number, None, column.dropped)));
        }
        Substitution::new(root, rel, entry, targets.share(), Bitset::of(mcx, rel.get())).apply(region);
    }
    Ok(())
}
