//! Makes and compares path keys.

use std::ptr;

use pgloop_catalog::{oids, strategy};
use pgloop_nodes::expr::{BoolExprType, Expr, ExprKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, SortGroupClause, SortGroupClauses, TargetEntry};

use super::SortExpr;
use crate::clauses::equality_families;
use crate::state::{Class, Clause, IndexOptInfo, Key, Keys, PathKey, PathKeys, PathRef, Rel, Root};

/// How two orders compare.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyOrder {
    Equal,
    FirstIsLonger,
    SecondIsLonger,
    Different,
}

#[inline]
pub(crate) fn compare_pathkeys<'m, D: Design>(first: PathKeys<'m, D>, second: PathKeys<'m, D>) -> KeyOrder {
    if first.is_same(second) {
        return KeyOrder::Equal;
    }
    let (mut first, mut second) = (first.iter(), second.iter());
    loop {
        return match (first.next(), second.next()) {
            (Some(own), Some(other)) if ptr::eq(own, other) => continue,
            (Some(_), Some(_)) => KeyOrder::Different,
            (Some(_), None) => KeyOrder::FirstIsLonger,
            (None, Some(_)) => KeyOrder::SecondIsLonger,
            (None, None) => KeyOrder::Equal,
        };
    }
}

/// Whether rows in the order `have` are also in the order `wanted`.
#[inline]
pub(crate) fn pathkeys_contained_in<'m, D: Design>(wanted: PathKeys<'m, D>, have: PathKeys<'m, D>) -> bool {
    wanted.is_empty() || common_pathkeys(wanted, have) == wanted.len()
}

/// How many leading keys two orders share.
#[inline]
pub(crate) fn common_pathkeys<'m, D: Design>(first: PathKeys<'m, D>, second: PathKeys<'m, D>) -> usize {
    first.common_prefix(second)
}

impl<'m, D: Design> PathKey<'m, D> {
    /// Whether it adds nothing after `earlier`: its value is constant, or is one of theirs.
    #[inline]
    pub(crate) fn is_redundant(&self, earlier: impl IntoIterator<Item = &'m PathKey<'m, D>>) -> bool {
        self.class.has_const.get() || earlier.into_iter().any(|key| ptr::eq(key.class, self.class))
    }
}

/// The canonical copy of `key`, so that pathkeys can be compared by address.
#[inline(always)]
#[doc(alias = "make_canonical_pathkey")]
pub(crate) fn canonical_pathkey<'m, D: Design>(root: Root<'m, D>, key: PathKey<'m, D>) -> &'m PathKey<'m, D> {
    let known = root.canonical_pathkeys.iter().find(|known| {
        ptr::eq(known.class, key.class)
            && (known.family, known.descending, known.nulls_first) == (key.family, key.descending, key.nulls_first)
    });
    known.unwrap_or_else(|| {
        let key = root.mcx.node(key);
        root.canonical_pathkeys.lappend(root.mcx, key);
        key
    })
}

/// `expr` as the B-tree `family` compares it.
#[inline(always)]
fn sort_expr<'m, D: Design>(
    root: Root<'m, D>,
    expr: Expr<'m, D>,
    (family, type_oid): (Oid, Oid),
    collation: Oid,
) -> Option<SortExpr<'m, D>> {
    let equality = root.catalog.family_member(family, type_oid, type_oid, strategy::EQUAL)?;
    Some(SortExpr { expr, families: equality_families(root, equality), type_oid, collation, sort_ref: 0 })
}

/// The key that sorts `expr` as `clause` says; `None` if the clause can only hash.
pub(crate) fn pathkey_for_clause<'m, D: Design>(
    root: Root<'m, D>,
    clause: &SortGroupClause,
    expr: Expr<'m, D>,
) -> Option<&'m PathKey<'m, D>> {
    let ordering = root.catalog.ordering_membership(clause.ordering?)?;
    let sorted = sort_expr(root, expr, (ordering.family, ordering.left), expr.collation())?;
    let class = SortExpr { sort_ref: clause.target_ref, ..sorted }.class(root);
    let (descending, nulls_first) = (clause.descending, clause.nulls_first);
    Some(canonical_pathkey(root, PathKey { class, family: ordering.family, descending, nulls_first }))
}

/// The order of a scan of a B-tree, as far as the query has classes for its columns.
#[doc(alias = "build_index_pathkeys")]
pub(crate) fn index_pathkeys<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    index: &IndexOptInfo<'m, D>,
    backward: bool,
) -> PathKeys<'m, D> {
    key_order(root, rel, &index.keys, backward).0
}

/// The order of the keys of an index or a partitioned table, and whether the query has classes for all of them.
#[inline(always)]
pub(crate) fn key_order<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    columns: &Keys<'m, D>,
    backward: bool,
) -> (PathKeys<'m, D>, bool) {
    let mut keys = OwnedList::new();
    for column @ Key { expr, .. } in columns.iter() {
        let sorted = sort_expr(root, expr, (column.family, column.input_type), column.collation);
        let Some(class) = sorted.and_then(|sorted| sorted.find_class(root, rel.relids)) else {
            // `WHERE flag` and `WHERE NOT flag` fix a column without making a class.
            let fixes = |clause: Clause<'m, D>| {
                let negated = clause.expr.operands_of(BoolExprType::Not).and_then(|args| args.first());
                negated.unwrap_or(clause.expr).equal(&expr)
            };
            if column.input_type == oids::BOOL && rel.base().restrictions.iter().any(fixes) {
                continue;
            }
            return (keys.share(), false);
        };
        let (descending, nulls_first) = (column.descending != backward, column.nulls_first != backward);
        let key = canonical_pathkey(root, PathKey { class, family: column.family, descending, nulls_first });
        if !key.is_redundant(&keys) {
            keys.lappend(root.mcx, key);
        }
    }
    (keys.share(), true)
}

/// The ascending order of a `bigint` column, such as WITH ORDINALITY's, if the query has a class for it.
pub(crate) fn ordinal_pathkeys<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    column: Expr<'m, D>,
) -> PathKeys<'m, D> {
    let family = oids::family::BTREE_INTEGER_OPS;
    let sorted = sort_expr(root, column, (family, oids::INT8), Oid::INVALID);
    let class = sorted.and_then(|sorted| sorted.find_class(root, rel.relids)).filter(|class| !class.has_const.get());
    let key =
        class.map(|class| canonical_pathkey(root, PathKey { class, family, descending: false, nulls_first: false }));
    List::collect(root.mcx, key)
}

/// The order that `clauses` ask for, without redundant keys. Clauses that can only hash are left out.
#[doc(alias = "make_pathkeys_for_sortclauses")]
pub(crate) fn pathkeys_for_clauses<'m, D: Design>(
    root: Root<'m, D>,
    clauses: SortGroupClauses<'m, D>,
    targets: impl IntoIterator<Item = &'m TargetEntry<'m, D>> + Copy,
) -> PathKeys<'m, D> {
    let mut keys = OwnedList::new();
    for clause in clauses {
        let entry = targets.into_iter().find(|entry| entry.sort_group_ref.get() == clause.target_ref);
        if let Some(key) = entry.and_then(|entry| pathkey_for_clause(root, clause, entry.expr.get()))
            && !key.is_redundant(&keys)
        {
            keys.lappend(root.mcx, key);
        }
    }
    keys.share()
}

/// The order of `subpath`, a path of a subquery or a CTE, in terms of the relation that scans it.
pub(crate) fn convert_subquery_pathkeys<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    subpath: PathRef<'m, D>,
) -> PathKeys<'m, D> {
    let mut keys = OwnedList::new();
    for inner in subpath.pathkeys {
        let wanted = root.query_pathkeys.get().nth(keys.len());
        let score = |key: &&'m PathKey<'m, D>| {
            key.class.members.len() + usize::from(wanted.is_some_and(|it| ptr::eq(it, *key)))
        };
        let forms = (1..).zip(&subpath.target.get().exprs).filter_map(|(attno, output)| {
            let class = outer_class(root, rel, inner.class, attno, output)?;
            Some(canonical_pathkey(root, PathKey { class, ..*inner }))
        });
        let Some(key) = forms.reduce(|best, key| if score(&key) > score(&best) { key } else { best }) else { break };
        if !key.is_redundant(&keys) {
            keys.lappend(root.mcx, key);
        }
    }
    keys.share()
}

/// The order of `subpath`, an operand of a set operation, in terms of `columns`, which has a key for each of its columns.
pub(crate) fn operand_pathkeys<'m, D: Design>(
    root: Root<'m, D>,
    subpath: PathRef<'m, D>,
    columns: PathKeys<'m, D>,
) -> PathKeys<'m, D> {
    let keys = subpath.pathkeys.iter().map_while(|key| {
        let (_, column) = subpath.target.get().exprs.iter().zip(columns).find(|(output, column)| {
            (key.family, key.class.collation) == (column.family, column.class.collation)
                && member_type(key.class, *output).is_some()
        })?;
        Some(canonical_pathkey(root, PathKey { class: column.class, ..*key }))
    });
    List::collect(root.mcx, keys)
}

/// The type under which `class` has the value of `output`, if it has.
fn member_type<'m, D: Design>(class: Class<'m, D>, output: Expr<'m, D>) -> Option<Oid> {
    let bare = output.strip_relabels();
    let member = class.members.iter().find(|member| !class.volatile && member.expr.strip_relabels().equal(&bare))?;
    Some(member.type_oid)
}

/// The class of column `attno` of `rel`, if what the subquery computes for it, `output`, is in the class `inner`.
fn outer_class<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    inner: Class<'m, D>,
    attno: AttrNumber,
    output: Expr<'m, D>,
) -> Option<Class<'m, D>> {
    let (base, type_oid) = (rel.base(), member_type(inner, output)?);
    let is_column =
        |expr: &Expr<'m, D>| matches!(expr.kind(), ExprKind::Var(var) if (var.rel, var.attno) == (base.index, attno));
    let expr = rel.target.get().exprs.iter().find(is_column)?;
    let (families, collation) = (inner.families, inner.collation);
    SortExpr { expr, families, type_oid, collation, sort_ref: 0 }.find_class(root, rel.relids)
}
