//! Finds the unique indexes that an ON CONFLICT clause means.

use pgloop_catalog::{Index, IndexKey, Relation};
use pgloop_nodes::expr::Var;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{InferenceElem, OnConflictExpr, RtIndex, conjuncts};

use crate::clauses::is_implied;
use crate::state::Root;
use crate::stored::cached_expr;

/// Empty if the clause names no target, and so means every index.
#[doc(alias = "infer_arbiter_indexes")]
pub(super) fn infer_arbiters<'m, D: Design>(
    root: Root<'m, D>,
    rel: RtIndex,
    clause: &OnConflictExpr<'m, D>,
) -> Result<List<'m, Oid, D>> {
    let table = root.catalog.relation(root.rte(rel).relation().unwrap_or_default());
    if let Some(name) = clause.constraint {
        return named_index(root, table, name, clause.updates).map(|index| List::of(root.mcx, [index]));
    }
    let arbiters = clause.arbiters.get();
    if arbiters.is_empty() {
        return Ok(List::NIL);
    }
    if arbiters.iter().any(|arbiter| arbiter.expr.get::<Var>().is_some_and(|var| var.attno == 0)) {
        bail!(FEATURE_NOT_SUPPORTED, "whole row unique index inference specifications are not supported");
    }
    let (inference, mut found) = (Inference { root, rel, table, clause }, OwnedList::new());
    for index in root.catalog.indexes(table).filter(|index| index.valid && index.unique && !index.exclusion) {
        if inference.fits(index)? {
            found.lappend(root.mcx, index.oid);
        }
    }
    if found.is_empty() { Err(no_match()) } else { Ok(found.share()) }
}

fn named_index<D: Design>(root: Root<'_, D>, table: &Relation, name: Str<'_>, updates: bool) -> Result<Oid> {
    let constraint = table.find_constraint(name.name());
    match constraint.and_then(|constraint| root.catalog.index(constraint.index)) {
        None => bail!(WRONG_OBJECT_TYPE, "constraint in ON CONFLICT clause has no associated index"),
        Some(index) if !index.valid => Err(no_match()),
        Some(index) if index.exclusion && updates => {
            bail!(WRONG_OBJECT_TYPE, "ON CONFLICT DO UPDATE not supported with exclusion constraints")
        }
        Some(index) => Ok(index.oid),
    }
}

#[cold]
fn no_match() -> Error {
    error!(
        INVALID_COLUMN_REFERENCE,
        "there is no unique or exclusion constraint matching the ON CONFLICT specification"
    )
}

struct Inference<'a, 'm, D: Design> {
    root: Root<'m, D>,
    rel: RtIndex,
    table: &'m Relation,
    clause: &'a OnConflictExpr<'m, D>,
}

impl<'m, D: Design> Inference<'_, 'm, D> {
    /// Whether the index has just the clause's columns and expressions, in any order, and covers the rows that it means.
    fn fits(&self, index: &'m Index) -> Result<bool> {
        let (mcx, arbiters) = (self.root.mcx, self.clause.arbiters.get());
        let mut matched = OwnedBitset::new();
        for key in index.keys.iter() {
            let computed = key
                .expression
                .as_ref()
                .map(|text| cached_expr(self.root, self.table, self.rel, text, false))
                .transpose()?;
            let is_key = |arbiter: &InferenceElem<'m, D>| match computed {
                Some(value) => value.equal(&arbiter.expr),
                None => arbiter.expr.get::<Var>().is_some_and(|var| var.attno == key.column),
            };
            if !arbiters.iter().any(is_key) {
                return Ok(false);
            }
            let agreeing =
                arbiters.iter().enumerate().filter(|(_, arbiter)| is_key(arbiter) && self.agrees(arbiter, key));
            agreeing.for_each(|(place, _)| matched.insert(mcx, place));
        }
        if matched.view().len() < arbiters.len() {
            return Ok(false);
        }
        let Some(text) = &index.predicate else { return Ok(true) };
        let predicate = conjuncts(mcx, Some(cached_expr(self.root, self.table, self.rel, text, true)?));
        Ok(is_implied(self.root, predicate, conjuncts(mcx, self.clause.arbiter_where.get())))
    }

    /// Whether the key has the collation and the operator class that the arbiter names, if it names any.
    fn agrees(&self, arbiter: &InferenceElem<'m, D>, key: &IndexKey) -> bool {
        let class = arbiter.operator_class.map(|oid| self.root.catalog.operator_class(oid));
        arbiter.collation.is_none_or(|collation| collation == key.collation)
            && class.is_none_or(|class| (class.family, class.input_type) == (key.family, key.input_type))
    }
}
