//! Decides how each relation's current row can be found again.
//!
//! When a row to be changed or locked has been updated meanwhile, the query is run again on its new version and on the
//! same rows of the other relations. So those relations are marked too.

use pgloop_catalog::RelationKind;
use pgloop_nodes::plan::PlanRowMark;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    Command, JoinNode, JoinNodeKind, LockClauseStrength, LockWaitPolicy, Query, RtIndex, RteSource,
};

use crate::state::Root;

#[doc(alias = "preprocess_rowmarks")]
pub(super) fn mark_rows<D: Design>(root: Root<'_, D>) -> Result<()> {
    let (mcx, query) = (root.mcx, root.query);
    match query.row_marks.first() {
        Some(clause) => check_lockable(query, clause.strength.get())?,
        None if matches!(query.command.get(), Command::Update | Command::Delete | Command::Merge) => {}
        None => return Ok(()),
    }
    let mut others = OwnedBitset::new();
    query.join_tree.items.iter().for_each(|item| collect_leaves(mcx, item, &mut others));
    query.result_relation.get().into_iter().for_each(|rel| others.remove(rel.get()));
    for clause in &query.row_marks {
        // A subquery's own tables have been marked at its level.
        if query.rte(clause.rel.get()).relation().is_some() {
            others.remove(clause.rel.get().get());
            add_mark(root, clause.rel.get(), Some(clause.strength.get()), clause.wait_policy.get());
        }
    }
    // The one row of an empty FROM is always the same.
    let others =
        others.view().iter().map(RtIndex::new).filter(|&rel| !matches!(query.rte(rel).source.get(), RteSource::Result));
    others.for_each(|rel| add_mark(root, rel, None, LockWaitPolicy::Block));
    Ok(())
}

fn collect_leaves<'m, D: Design>(mcx: Mcx<'m, D>, node: JoinNode<'m, D>, leaves: &mut OwnedBitset<'m>) {
    guard(|| match node.kind() {
        JoinNodeKind::RangeTblRef(leaf) => leaves.insert(mcx, leaf.rel.get().get()),
        JoinNodeKind::FromExpr(from) => from.items.iter().for_each(|item| collect_leaves(mcx, item, leaves)),
        JoinNodeKind::JoinExpr(join) => {
            [&join.left, &join.right].iter().for_each(|it| collect_leaves(mcx, it.get(), leaves))
        }
    });
}

fn add_mark<D: Design>(
    root: Root<'_, D>,
    rel: RtIndex,
    strength: Option<LockClauseStrength>,
    wait_policy: LockWaitPolicy,
) {
    let entry = root.query.rte(rel);
    let table = entry.relation().map(|oid| root.catalog.relation(oid));
    let last_id = &root.glob.subplans.last_row_mark_id;
    last_id.set(last_id.get() + 1);
    let mark = PlanRowMark {
        rel: Cell::new(rel),
        parent: Cell::new(rel),
        id: last_id.get(),
        strength,
        wait_policy,
        copies_row: table.is_none_or(|table| table.kind == RelationKind::ForeignTable),
        is_parent: Cell::new(entry.inherits.get() && table.is_some_and(|table| !table.children.is_empty())),
    };
    root.row_marks.lappend(root.mcx, root.mcx.node(mark));
}

/// The analyzer has checked what was written; this is for a lock that reached a view's query.
fn check_lockable<D: Design>(query: &Query<'_, D>, strength: LockClauseStrength) -> Result<()> {
    let obstacles = [
        (query.set_operations.get().is_some(), "UNION/INTERSECT/EXCEPT"),
        (!query.distinct_clause.get().is_empty(), "DISTINCT clause"),
        (!query.group_clause.get().is_empty() || !query.grouping_sets.get().is_empty(), "GROUP BY clause"),
        (query.having.get().is_some(), "HAVING clause"),
        (query.has_aggs.get(), "aggregate functions"),
        (query.has_window_funcs.get(), "window functions"),
        (query.has_target_srfs.get(), "set-returning functions in the target list"),
    ];
    let Some((_, obstacle)) = obstacles.into_iter().find(|(present, _)| *present) else { return Ok(()) };
    let clause = strength.keywords();
    bail!(FEATURE_NOT_SUPPORTED, "{clause} is not allowed with {obstacle}")
}
