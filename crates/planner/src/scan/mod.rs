//! Base relations: their sizes first, since a parameterized scan depends on those of others, and then their paths.

pub(crate) mod append;
mod bitmap;
mod exclusion;
mod index_clauses;
mod index_paths;
mod indexes;
pub(crate) mod inherit;
mod members;
pub(crate) mod param;
mod pushdown;
pub(crate) mod rels;
mod run_conditions;
pub(crate) mod simple;
mod subquery;
mod tid;

use pgloop_catalog::RelationKind;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinType, RteSource};

use crate::estimate::size_base_rel;
use crate::state::{Rel, Root};

/// Gives each base relation its size and its paths.
pub(crate) fn plan_scans<D: Design>(root: Root<'_, D>) -> Result<()> {
    // The inner side of a semi or anti join is read only to its first match.
    for special in root.special_joins.iter().filter(|it| matches!(it.join_type, JoinType::Semi | JoinType::Anti)) {
        if let Some(index) = special.syntactic_right.get().single() {
            root.rel(index).consider_param_startup.set(true);
        }
    }
    let base_rels = || root.all_base_rels.get().iter().map(|index| root.rel(index));
    base_rels().try_for_each(|rel| size_rel(root, rel))?;
    base_rels().for_each(|rel| add_paths(root, rel));
    Ok(())
}

#[doc(alias = "set_rel_size")]
fn size_rel<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> Result<()> {
    let rte = rel.base().rte;
    let is_partitioned = |table| root.catalog.relation(table).kind == RelationKind::PartitionedTable;
    if rel.is_dummy() || rel.base().restrictions.iter().any(|clause| clause.is_constant_false()) {
        append::mark_dummy(root, rel);
    } else if rte.inherits.get() {
        guard(|| members::size_append_rel(root, rel))?;
    } else if rte.relation().is_some_and(is_partitioned) {
        append::mark_dummy(root, rel);
    } else if rte.subquery().is_some() {
        subquery::plan_subquery_rel(root, rel)?;
    } else {
        simple::count_tuples(root, rel)?;
        indexes::check_predicates(root, rel);
        size_base_rel(root, rel);
    }
    Ok(())
}

#[doc(alias = "set_rel_pathlist")]
fn add_paths<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) {
    let rte = rel.base().rte;
    match rte.source.get() {
        _ if rel.is_dummy() => return,
        _ if rte.inherits.get() => guard(|| members::add_append_paths(root, rel)),
        // A subquery was planned, paths and all, when it was sized.
        RteSource::Subquery { .. } => {}
        RteSource::Relation { sample: None, .. } => {
            if !tid::add_tid_paths(root, rel) {
                rel.add_path(root.mcx, simple::scan_path(root, rel, rel.lateral.get()));
                index_paths::add_index_paths(root, rel);
            }
        }
        _ => rel.add_path(root.mcx, simple::scan_path(root, rel, rel.lateral.get())),
    }
    rel.set_cheapest(root.mcx);
}
