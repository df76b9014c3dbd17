//! The query of an EXISTS, of which only the presence of a row matters.

use pgloop_nodes::expr::{Datum, Expr, OpExpr, Param, ParamKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    Command, Query, RteSource, TargetEntry, conjunction, conjuncts, has_aggs_of_level, has_vars_of_level, shift_levels,
};

use super::canonical::canonicalize_qual;
use super::questions::{has_subplans, has_vars, is_volatile};
use super::simplify::simplify;
use crate::state::Root;

/// Drops the outputs, grouping, ordering and limit of `query`, and says whether it could.
///
/// Legal if none of them can make a row appear or all rows vanish, as aggregates, HAVING, OFFSET and `LIMIT 0` can.
#[doc(alias = "simplify_EXISTS_query")]
pub(crate) fn simplify_exists<'m, D: Design>(root: Root<'m, D>, query: &Query<'m, D>) -> Result<bool> {
    let changes_presence = query.command.get() != Command::Select
        || query.set_operations.get().is_some()
        || query.has_aggs.get()
        || query.has_window_funcs.get()
        || query.has_target_srfs.get()
        || query.has_modifying_cte.get()
        || !query.grouping_sets.get().is_empty()
        || query.having.get().is_some()
        || query.limit_offset.get().is_some()
        || !query.row_marks.is_empty();
    if changes_presence {
        return Ok(false);
    }
    if let Some(limit) = query.limit_count.get()
        && !matches!(simplify(root, limit)?.constant(), Some(Datum::Null | Datum::Int(1..)))
    {
        return Ok(false);
    }
    if !query.group_clause.take().is_empty() {
        query.range_table.retain(root.mcx, |entry| !matches!(entry.source.get(), RteSource::Group(_)));
    }
    query.limit_count.set(None);
    query.limit_with_ties.set(false);
    query.target_list.set(List::NIL);
    query.windows.set(List::NIL);
    query.distinct_clause.set(List::NIL);
    query.has_distinct_on.set(false);
    query.sort_clause.set(List::NIL);
    Ok(true)
}

/// Whether nothing but its WHERE reads the query one level up.
pub(super) fn only_where_is_correlated<D: Design>(query: &Query<'_, D>) -> bool {
    let quals = query.join_tree.quals.take();
    let is_correlated = has_vars_of_level(query, 1);
    query.join_tree.quals.set(quals);
    !is_correlated
}

/// `EXISTS (SELECT FROM b WHERE a.x = b.y AND p(b))` becomes `a.x IN (SELECT b.y FROM b WHERE p(b))`, which can be
/// hashed. Changes `query`, which [`simplify_exists`] has accepted, and returns the test.
///
/// Legal if hashable equalities are all that read the outer query, and the caller takes null for false.
#[doc(alias = "convert_EXISTS_to_ANY")]
pub(crate) fn exists_to_any<'m, D: Design>(root: Root<'m, D>, query: &Query<'m, D>) -> Result<Option<Expr<'m, D>>> {
    let (mcx, Some(quals)) = (root.mcx, query.join_tree.quals.get()) else { return Ok(None) };
    if !only_where_is_correlated(query) || is_volatile(root.catalog, &quals) {
        return Ok(None);
    }
    let (mut tests, mut targets, mut rest) = (OwnedList::new(), OwnedList::new(), OwnedList::new());
    for term in conjuncts(mcx, Some(canonicalize_qual(root, simplify(root, quals)?, false))) {
        if !reads_outer_query(term) {
            rest.lappend(mcx, term);
            continue;
        }
        let Some((equality, [outer, inner])) = outer_equality(root, term) else { return Ok(None) };
        let (ty, id) = (inner.full_type(), targets.len() as u32 + 1);
        let (type_oid, typmod, collation) = (ty.oid, ty.typmod, Cell::new(ty.collation));
        let column = Param { kind: ParamKind::Sublink, id, type_oid, typmod, collation, location: Location::NONE };
        let args = List::of(mcx, [shift_levels(mcx, &outer, -1, 1), Expr::new(mcx, column)]);
        tests.lappend(mcx, Expr::new(mcx, OpExpr { args, ..equality }));
        targets.lappend(mcx, mcx.node(TargetEntry::new(inner, id as i16, None, false)));
    }
    if !tests.is_empty() {
        query.join_tree.quals.set(conjunction(mcx, rest.share()));
        query.target_list.put(targets);
    }
    Ok(conjunction(mcx, tests.share()))
}

fn reads_outer_query<D: Design>(expr: Expr<'_, D>) -> bool {
    has_vars_of_level(&expr, 1) || has_aggs_of_level(&expr, 1)
}

/// `term` as a hashable equality, with its operand from the outer query first and that from the subquery second.
fn outer_equality<'m, D: Design>(root: Root<'m, D>, term: Expr<'m, D>) -> Option<(OpExpr<'m, D>, [Expr<'m, D>; 2])> {
    let (catalog, call) = (root.catalog, term.get::<OpExpr<D>>()?);
    let [left, right] = call.args.exactly()?;
    let (operator, [outer, inner]) = if reads_outer_query(left) {
        (call.operator, [left, right])
    } else {
        (catalog.operator(call.operator).commutator.valid()?, [right, left])
    };
    let function = catalog.operator(operator).function;
    let is_hashable = catalog.can_hash_join(operator, outer.type_oid()) && catalog.function(function).strict;
    (is_hashable && !reads_outer_query(inner) && !has_vars(&outer) && !has_subplans(&outer))
        .then(|| (OpExpr { operator, function, ..call.clone() }, [outer, inner]))
}
