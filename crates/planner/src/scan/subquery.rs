//! Plans a subquery in FROM that could not be pulled up.

use pgloop_nodes::prelude::*;

use super::append::mark_dummy;
use super::pushdown::{drop_unused_outputs, push_restrictions};
use super::simple::subquery_scan_path;
use crate::estimate::size_subquery;
use crate::level::{plan_subquery, query_to_plan};
use crate::order::convert_subquery_pathkeys;
use crate::state::{Rel, Root};

/// Gives `rel` its size, and a path for each of the subquery's own.
#[doc(alias = "set_subquery_pathlist")]
pub(super) fn plan_subquery_rel<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> Result<()> {
    let (mcx, base) = (root.mcx, rel.base());
    let Some(written) = base.rte.subquery() else { return Ok(()) };
    let subquery = query_to_plan(root, written)?;
    push_restrictions(root, rel, subquery);
    drop_unused_outputs(root, rel, subquery);

    let subroot = plan_subquery(root, subquery, if needs_all_rows(root) { 0.0 } else { root.tuple_fraction.get() })?;
    base.subroot.set(Some(subroot));
    base.subplan_params.set(root.plan_params.take(mcx).share());
    if subroot.final_rel().is_dummy() {
        mark_dummy(root, rel);
        return Ok(());
    }
    size_subquery(root, rel);
    for subpath in &subroot.final_rel().paths {
        let pathkeys = convert_subquery_pathkeys(root, rel, subpath);
        rel.add_path(mcx, subquery_scan_path(root, rel, subpath, pathkeys, rel.lateral.get()));
    }
    Ok(())
}

/// Whether something between the subquery and this level's output may read all of it before giving a row.
fn needs_all_rows<D: Design>(root: Root<'_, D>) -> bool {
    let query = root.query;
    let orders = [&query.group_clause, &query.distinct_clause, &query.sort_clause];
    query.has_aggs.get()
        || query.having.get().is_some()
        || !query.grouping_sets.get().is_empty()
        || orders.iter().any(|keys| !keys.get().is_empty())
        || root.all_base_rels.get().len() > 1
}
