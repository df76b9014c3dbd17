//! Proves that a relation has at most one row for given values of some of its columns.

use pgloop_catalog::Catalog;
use pgloop_nodes::expr::{Expr, ExprKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Query, SortGroupClause, SortGroupClauses};

use crate::clauses::binary_operands;
use crate::state::{Clause, IndexOptInfo, Key, Rel, Relids, Root};

/// An expression over the relation, and the equality that fixes its value.
pub(super) type Fixed<'m, D> = (Expr<'m, D>, Oid);

/// Whether any proof about `rel` could succeed.
#[inline]
#[doc(alias = "rel_supports_distinctness")]
pub(super) fn may_be_unique<D: Design>(rel: Rel<'_, D>) -> bool {
    rel.base.as_ref().is_some_and(|base| match base.rte.subquery() {
        Some(query) => {
            !query.distinct_clause.get().is_empty() || is_grouped(query) || query.set_operations.get().is_some()
        }
        None => base.indexes.get().iter().any(is_reliably_unique),
    })
}

fn is_grouped<D: Design>(query: &Query<'_, D>) -> bool {
    query.has_aggs.get() || query.having.get().is_some() || !query.group_clause.get().is_empty()
}

fn is_reliably_unique<D: Design>(index: &IndexOptInfo<'_, D>) -> bool {
    index.index.unique && !index.index.deferrable && index.predicate.is_empty()
}

/// Whether `conditions` match each row of `outer` with at most one of `inner`.
#[doc(alias = "innerrel_is_unique")]
pub(super) fn is_unique_for<'m, D: Design>(
    root: Root<'m, D>,
    inner: Rel<'m, D>,
    outer: Relids<'m>,
    conditions: impl Iterator<Item = Clause<'m, D>>,
) -> bool {
    let mut conditions = conditions.peekable();
    if conditions.peek().is_none() || !may_be_unique(inner) {
        return false;
    }
    // More relations on the outer side only add conditions.
    let proved = &inner.base().unique_for;
    if proved.iter().any(|known| known.is_subset(outer)) {
        return true;
    }
    let is_unique = is_matched_once(root, inner, outer, conditions);
    if is_unique {
        proved.lappend(root.mcx, outer);
    }
    is_unique
}

/// The same, without remembering.
pub(super) fn is_matched_once<'m, D: Design>(
    root: Root<'m, D>,
    inner: Rel<'m, D>,
    outer: Relids<'m>,
    conditions: impl Iterator<Item = Clause<'m, D>>,
) -> bool {
    let is_equality =
        |clause: &Clause<'m, D>| !clause.merge_families.get().is_empty() && clause.links(outer, inner.relids);
    let equalities = OwnedList::collect(root.mcx, conditions.filter(is_equality));
    let fixed =
        |clause: Clause<'m, D>| Some((clause.operands_from(outer)?.1, binary_operands(clause.expr)?.0.operator));
    is_unique_on(root, inner, &|test| equalities.iter().filter_map(fixed).any(test))
}

/// Says whether some fixed expression passes a test.
type AnyFixed<'f, 'm, D> = &'f dyn Fn(&dyn Fn(Fixed<'m, D>) -> bool) -> bool;

/// Whether the base relation `rel` has at most one row for each value of the fixed expressions.
#[doc(alias = "rel_is_distinct_for")]
pub(super) fn is_unique_on<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, any_fixed: AnyFixed<'_, 'm, D>) -> bool {
    let (catalog, base) = (root.catalog, rel.base());
    if let Some(query) = base.rte.subquery() {
        return !base.rte.inherits.get() && is_distinct_on(catalog, query, any_fixed);
    }
    let equals_constant = |clause: Clause<'m, D>| {
        let (call, left, right) = binary_operands(clause.expr).filter(|_| !clause.merge_families.get().is_empty())?;
        let sides = [(left, clause.right_relids.get()), (right, clause.left_relids.get())];
        sides.into_iter().find(|(_, other)| other.is_empty()).map(|(side, _)| (side, call.operator))
    };
    let is_fixed = |key: Key<'m, D>| {
        let fixes = |(expr, operator): Fixed<'m, D>| {
            expr.strip_relabels().equal(&key.expr.strip_relabels())
                && catalog.membership(operator, key.family).is_some()
        };
        any_fixed(&fixes) || base.restrictions.iter().filter_map(equals_constant).any(fixes)
    };
    base.indexes.get().iter().any(|index| is_reliably_unique(index) && index.keys.iter().all(is_fixed))
}

#[doc(alias = "query_is_distinct_for")]
fn is_distinct_on<'m, D: Design>(catalog: &Catalog, query: &Query<'m, D>, any_fixed: AnyFixed<'_, 'm, D>) -> bool {
    let is_fixed = |attno, key: &SortGroupClause| {
        any_fixed(&|(expr, operator)| {
            matches!(expr.strip_relabels().kind(), ExprKind::Var(var) if var.attno == attno)
                && agree(catalog, operator, key.equality)
        })
    };
    let are_fixed = |keys: SortGroupClauses<'m, D>| {
        keys.iter().all(|key| is_fixed(query.sort_group_entry(key.target_ref).resno.get(), key))
    };
    let distinct = query.distinct_clause.get();
    // A set-returning function makes several rows of one group, and of one row that DISTINCT ON keeps.
    if query.has_target_srfs.get() {
        return !distinct.is_empty() && !query.has_distinct_on.get() && are_fixed(distinct);
    }
    let sets = query.grouping_sets.get();
    let has_one_set = sets.is_empty() || sets.single().is_some_and(|set| set.count() == 1);
    !distinct.is_empty() && are_fixed(distinct)
        || is_grouped(query) && has_one_set && are_fixed(query.group_clause.get())
        || query
            .set_operations
            .get()
            .is_some_and(|top| !top.all && (1..).zip(top.group_clauses).all(|(attno, key)| is_fixed(attno, key)))
}

/// Whether two equality operators take the same values to be equal.
fn agree(catalog: &Catalog, first: Oid, second: Oid) -> bool {
    first == second || catalog.memberships(first).any(|member| catalog.membership(second, member.family).is_some())
}
