//! Plans the FROM and WHERE of a query level, one phase after another.

use pgloop_nodes::expr::ExprKind;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinNodeKind, RtIndex, RteSource, conjuncts};
use pgloop_nodes::tree::{Step, visit};

use crate::clauses::{self, FINAL_TARGET, Placement};
use crate::cost::{CPU_TUPLE_COST, expr_cost};
use crate::scan::param::Scan;
use crate::scan::rels::{build_base_rel, build_base_rels};
use crate::state::{Cost, PathKind, Rel, Relids, RestrictInfo, Root};
use crate::{join, order, scan};

/// Finds the paths that join all of FROM and supply the columns of `root.target_list` and of HAVING.
///
/// `choose_orders` is called once path keys can be made, and sets `root.query_pathkeys` and its neighbours.
#[doc(alias = "query_planner")]
pub(crate) fn plan_scan_join<'m, D: Design>(
    root: Root<'m, D>,
    choose_orders: &mut dyn FnMut() -> Result<()>,
) -> Result<Rel<'m, D>> {
    root.index_range_table();
    if let Some(index) = lone_result(root) {
        let rel = plan_one_row(root, index);
        root.classes_are_final.set(true);
        return choose_orders().map(|()| rel);
    }
    build_base_rels(root);
    find_needed_columns(root)?;
    let items = clauses::deconstruct(root)?;
    order::finish_classes(root);
    choose_orders()?;

    clauses::need_placeholder_inputs(root);
    let items = join::remove_useless_joins(root, items);
    if root.all_base_rels.get().single().is_none() {
        join::reduce_unique_semijoins(root);
        clauses::link_lateral_rels(root);
        clauses::match_foreign_keys(root);
        clauses::extract_or_restrictions(root);
    }
    clauses::place_placeholders(root);
    scan::inherit::expand_append_rels(root)?;
    scan::plan_scans(root)?;

    let rel = join::join_all(root, items.share())?;
    if rel.cheapest().param.is_some() {
        return Err(Error::unsupported("a join whose lateral references allow no order"));
    }
    Ok(rel)
}

#[doc(alias = "build_base_rel_tlists")]
fn find_needed_columns<D: Design>(root: Root<'_, D>) -> Result<()> {
    let above_joins = Relids::of(root.mcx, FINAL_TARGET);
    clauses::need_columns(root, &root.target_list, above_joins);
    clauses::need_columns(root, &root.query.having, above_joins);
    // An outer join must know of the placeholders below it, even those that only a condition above it reads.
    if root.glob.last_placeholder_id.get() > 0 {
        visit(&root.query.join_tree, |expr| {
            if let ExprKind::PlaceHolderVar(holder) = expr.kind() {
                clauses::placeholder_info(root, holder);
            }
            Step::Descend
        });
    }
    clauses::find_lateral_references(root)
}

/// The entry that stands for an empty FROM, if that is all there is.
fn lone_result<D: Design>(root: Root<'_, D>) -> Option<RtIndex> {
    let JoinNodeKind::RangeTblRef(leaf) = root.query.join_tree.items.single()?.kind() else { return None };
    matches!(root.rte(leaf.rel.get()).source.get(), RteSource::Result).then(|| leaf.rel.get())
}

/// The short way for `SELECT 1` and `INSERT ... VALUES`: one row, for which all of WHERE is tested once.
fn plan_one_row<D: Design>(root: Root<'_, D>, index: RtIndex) -> Rel<'_, D> {
    let (mcx, rel) = (root.mcx, build_base_rel(root, index, None));
    root.all_base_rels.set(rel.relids);
    rel.rows.set(1.0);
    let conditions = conjuncts(mcx, root.query.join_tree.quals.get());
    for condition in conditions {
        let placement = Placement { pseudoconstant: true, ..Placement::default() };
        rel.base().restrictions.lappend(mcx, RestrictInfo::new(root, condition, placement));
        root.has_pseudoconstants.set(true);
    }
    let testing = expr_cost(root.catalog, &conditions);
    let startup = testing.startup + testing.per_tuple;
    rel.add_path(
        mcx,
        Scan { rel, param: None }.path(PathKind::Result, Cost { startup, total: startup + CPU_TUPLE_COST }),
    );
    rel.set_cheapest(mcx);
    rel
}
