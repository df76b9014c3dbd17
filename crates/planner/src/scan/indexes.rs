//! Describes a table's indexes, and finds out which of the partial ones a query can use.

use pgloop_catalog::{Index, IndexKey, Relation, oids};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, TargetEntry, conjuncts};

use crate::clauses::Prover;
use crate::order::implied_join_clauses;
use crate::prep::is_mutable;
use crate::state::{IndexOptInfo, Keys, Rel, Root};
use crate::stored::{cached_expr, key_expr};

/// The indexes, newest first: of two that serve equally well, the newer one is used. One whose
/// expressions we cannot analyze is left out.
#[doc(alias = "get_relation_info")]
pub(super) fn load_indexes<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    table: &'m Relation,
) -> List<'m, &'m IndexOptInfo<'m, D>, D> {
    let (mut indexes, oids) = (OwnedList::new(), OwnedList::collect(root.mcx, table.indexes.iter().copied()));
    for index in oids.iter().filter_map(|oid| root.catalog.index(oid)).filter(|index| index.valid) {
        if let Ok(info) = describe_index(root, rel, table, index) {
            indexes.lcons(root.mcx, info);
        }
    }
    oids.free(root.mcx);
    indexes.share()
}

fn describe_index<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    table: &'m Relation,
    index: &'m Index,
) -> Result<&'m IndexOptInfo<'m, D>> {
    let (mcx, at) = (root.mcx, rel.base().index);
    let (method, key_count) = (root.catalog.access_method(index.method), index.keys.len());
    let column_numbers: &[_] = mcx.array(key_count + index.include.len(), |at| match index.keys.get(at) {
        Some(key) => key.column,
        None => index.include[at - key_count],
    });
    let (mut exprs, mut target_list) = (Buffer::with_capacity(mcx, column_numbers.len()), OwnedList::new());
    for (place, &number) in column_numbers.iter().enumerate() {
        let expr = key_expr(root, table, at, number, index.keys.get(place).and_then(|key| key.expression.as_ref()))?;
        exprs.push(mcx, expr);
        target_list.lappend(mcx, mcx.node(TargetEntry::new(expr, place as AttrNumber + 1, None, false)));
    }
    let predicate = match &index.predicate {
        Some(text) => conjuncts(mcx, Some(cached_expr(root, table, at, text, true)?)),
        None => List::NIL,
    };
    let keys = Keys::new(mcx, &index.keys, exprs.into_slice());
    Ok(mcx.node(IndexOptInfo {
        index,
        method,
        pages: empty_pages(index.method),
        // A partial index is sized by its pages, and those of an empty one hold nothing.
        tuples: if predicate.is_empty() { rel.base().tuples.get() } else { 0.0 },
        keys: if method.can_order { keys.with_directions(mcx, &index.keys) } else { keys },
        column_numbers,
        can_return: mcx.array(column_numbers.len(), |at| index.keys.get(at).is_none_or(|key| stores_value(index, key))),
        target_list: target_list.share(),
        predicate,
        predicate_holds: Cell::new(false),
        restrictions: Cell::default(),
    }))
}

/// Outside B-trees, most operator classes store only a summary of the value.
fn stores_value(index: &Index, key: &IndexKey) -> bool {
    match key.input_type {
        _ if index.method == oids::method::BTREE => true,
        oids::TEXT => index.method == oids::method::SPGIST,
        input => matches!(input, oids::POINT | oids::BOX | oids::INET | oids::ANYRANGE),
    }
}

fn empty_pages(method: Oid) -> f64 {
    match method {
        oids::method::GIN => 2.0,
        oids::method::BRIN | oids::method::SPGIST => 3.0,
        oids::method::HASH => 4.0,
        _ => 1.0,
    }
}

/// Marks the partial indexes whose predicates hold, and leaves out of their restrictions what those guarantee.
#[doc(alias = "check_index_predicates")]
pub(super) fn check_predicates<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) {
    let (mcx, base, prover) = (root.mcx, rel.base(), Prover { catalog: root.catalog });
    let indexes = base.indexes.get();
    indexes.iter().for_each(|index| index.restrictions.set(base.restrictions.get()));
    if indexes.iter().all(|index| index.predicate.is_empty()) {
        return;
    }
    // A row that fails a join clause is of no use either.
    let mut known = base.restrictions.copy(mcx);
    known.append_all(mcx, rel.join_clauses.iter().filter(|clause| clause.can_move_to(rel)));
    let others = root.all_base_rels.get().difference(mcx, rel.top_parent().relids);
    let implied = implied_join_clauses(root, others.union(mcx, rel.relids), others, rel);
    known.append_all(mcx, implied.iter().filter(|clause| !clause.barred.overlaps(rel.relids)));

    // A row that is changed or marked may be tested again, without the index.
    let top = rel.top_parent().base().index;
    let is_rechecked =
        root.query.result_relation.get() == Some(top) || root.row_marks.iter().any(|mark| mark.rel.get() == top);
    for index in indexes.iter().filter(|index| !index.predicate.is_empty()) {
        let facts = || known.iter().map(|clause| clause.expr);
        index.predicate_holds.set(index.predicate.iter().all(|condition| prover.implies(&facts, condition)));
        if !is_rechecked {
            let is_guaranteed =
                |expr| !is_mutable(root.catalog, &expr) && prover.implies(&|| index.predicate.iter(), expr);
            index.restrictions.set(List::collect(mcx, base.restrictions.iter().filter(|it| !is_guaranteed(it.expr))));
        }
    }
}
