//! MIN and MAX from an index.
//!
//! `SELECT max(x) FROM t WHERE c` is `SELECT (SELECT x FROM t WHERE x IS NOT NULL AND c ORDER BY x DESC LIMIT 1)`. That is
//! tried when the level reads one table, has no groups, and every aggregate is of this kind.

use pgloop_catalog::{oids, strategy};
use pgloop_nodes::expr::{Aggref, Expr, NullTest, NullTestType};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinNodeKind, Query, SortGroupClause, TargetEntry, conjunction, conjuncts};

use super::columns::target_of;
use super::grouping::Grouping;
use super::steps;
use crate::order::{pathkeys_contained_in, pathkeys_for_clauses};
use crate::params::{new_param, param_expr};
use crate::prep;
use crate::scan_join::plan_scan_join;
use crate::state::{AppendRelInfo, Extreme, Extremes, PlannerInfo, Root};
use crate::subplan_calls::charge_init_plans;

/// A scan for each of the level's aggregates, if each has one that needs no sort.
#[doc(alias = "preprocess_minmax_aggregates")]
pub(super) fn plan_extremes<'m, D: Design>(
    root: Root<'m, D>,
    grouping: &Grouping<'m, D>,
) -> Result<Option<Extremes<'m, D>>> {
    let calls = || grouping.aggregates.calls();
    let is_candidate = calls().next().is_some()
        && grouping.is_one_group(root)
        && !root.query.has_window_funcs.get()
        && root.query.ctes.is_empty()
        && reads_one_table(root.query)
        && calls().all(|call| ordering_of(root, call).is_some());
    if !is_candidate {
        return Ok(None);
    }
    let mut extremes = OwnedList::new();
    for call in calls() {
        let Some((arg, clause)) = ordering_of(root, call) else { return Ok(None) };
        // Nulls are filtered out, so an index may have them at either end.
        let extreme = match plan_first_row(root, call, arg, clause)? {
            None => plan_first_row(root, call, arg, SortGroupClause { nulls_first: !clause.nulls_first, ..clause })?,
            found => found,
        };
        let Some(extreme) = extreme else { return Ok(None) };
        extremes.lappend(root.mcx, root.mcx.node(extreme));
    }
    Ok(Some(extremes.share()))
}

/// Whether FROM is one table, or one flattened UNION ALL.
fn reads_one_table<D: Design>(query: &Query<'_, D>) -> bool {
    let mut from = &query.join_tree;
    loop {
        match from.items.single().map(|item| item.kind()) {
            Some(JoinNodeKind::FromExpr(inner)) => from = inner,
            Some(JoinNodeKind::RangeTblRef(leaf)) => {
                let entry = query.rte(leaf.rel.get());
                return entry.relation().is_some() || entry.inherits.get();
            }
            _ => return false,
        }
    }
}

/// The argument of a MIN or MAX, and the order that brings its result first.
fn ordering_of<'m, D: Design>(root: Root<'m, D>, call: &Aggref<'m, D>) -> Option<(Expr<'m, D>, SortGroupClause)> {
    let catalog = root.catalog;
    let ordering = catalog.aggregate(call.function)?.sort_operator.valid()?;
    let arg = call.args.single().filter(|_| call.order_by.is_empty() && call.filter.is_none())?.expr.get();
    // IS NOT NULL would test each field of a row.
    let is_row = arg.type_oid() == oids::RECORD || catalog.composite_relation(arg.type_oid()).is_some();
    let member = catalog.ordering_membership(ordering).filter(|_| !is_row && !prep::is_mutable(catalog, &arg))?;
    let equality = catalog.family_member(member.family, member.left, member.right, strategy::EQUAL)?;
    let descending = member.strategy == strategy::GREATER;
    let ordering = Some(ordering);
    Some((
        arg,
        SortGroupClause { target_ref: 1, equality, ordering, descending, nulls_first: descending, hashable: false },
    ))
}

#[doc(alias = "build_minmax_path")]
fn plan_first_row<'m, D: Design>(
    root: Root<'m, D>,
    call: &Aggref<'m, D>,
    arg: Expr<'m, D>,
    clause: SortGroupClause,
) -> Result<Option<Extreme<'m, D>>> {
    let mcx = root.mcx;
    let subroot = first_row_level(root, arg);
    let clauses = List::of(mcx, [mcx.node(clause)]);
    subroot.query.sort_clause.set(clauses);
    let rel = plan_scan_join(subroot, &mut || {
        subroot.query_pathkeys.set(pathkeys_for_clauses(subroot, clauses, &subroot.target_list));
        Ok(())
    })?;
    charge_init_plans(subroot, rel);
    let share = 1.0 / rel.rows.get().max(1.0);
    let in_order = rel
        .paths
        .iter()
        .filter(|path| path.param.is_none() && pathkeys_contained_in(subroot.query_pathkeys.get(), path.pathkeys));
    let Some(best) = in_order.min_by(|a, b| a.cost.get().compare_fraction(b.cost.get(), share)) else {
        return Ok(None);
    };
    let path = steps::project(subroot, rel, best, target_of(subroot, &subroot.target_list));
    let cost = path.startup_cost() + share * (path.total_cost() - path.startup_cost());
    let ty = pgloop_nodes::expr::FullType { typmod: -1, ..arg.full_type() };
    let param = param_expr(mcx, new_param(root, ty.oid), ty);
    Ok(Some(Extreme { function: call.function, arg, root: subroot, path, cost, param }))
}

/// A level below `root` with the same FROM and WHERE, that selects `arg` where it is not null.
fn first_row_level<'m, D: Design>(root: Root<'m, D>, arg: Expr<'m, D>) -> Root<'m, D> {
    let mcx = root.mcx;
    let query = prep::moved_down(mcx, mcx.node(root.query.copy_to(mcx)), 1);
    let entry = mcx.node(TargetEntry::new(arg, 1, Some(name!("agg_target")), false));
    entry.sort_group_ref.set(1);
    query.target_list.set(List::of(mcx, [entry]));
    query.having.set(None);
    query.has_aggs.set(false);
    query.has_target_srfs.set(false);
    query.distinct_clause.set(List::NIL);
    query.grouping_sets.set(List::NIL);

    let test = NullTest { arg, test: NullTestType::IsNotNull, arg_is_row: false, location: Location::NONE };
    let (not_null, mut quals) = (Expr::new(mcx, test), conjuncts(mcx, query.join_tree.quals.get()).copy(mcx));
    if !quals.iter().any(|qual| qual.equal(&not_null)) {
        quals.lcons(mcx, not_null);
    }
    query.join_tree.quals.set(conjunction(mcx, quals.share()));

    let subroot = PlannerInfo::new(root.glob, query, Some(root));
    subroot.target_list.set(query.target_list.get());
    subroot.tuple_fraction.set(1.0);
    subroot.limit_tuples.set(Some(1.0));
    subroot.security_level.set(root.security_level.get());
    subroot.has_lateral_references.set(root.has_lateral_references.get());
    subroot.append_rels.put(root.append_rels.copy_with(mcx, |append| {
        let (parent, child, translated_vars) =
            (append.parent.clone(), append.child.clone(), append.translated_vars.clone());
        mcx.node(AppendRelInfo { parent, child, translated_vars, ..*append })
    }));
    subroot
}
