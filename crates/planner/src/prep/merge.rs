//! The join that MERGE reads.

use pgloop_catalog::oids;
use pgloop_nodes::expr::{Expr, FullType, NullTest, NullTestType, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    Alias, ColumnNames, FromExpr, JoinColumns, JoinExpr, JoinNode, JoinNodeKind, JoinType, MergeMatchKind, Query,
    RangeTblEntry, RangeTblRef, RtIndex, RteSource, add_nulling_rels, and_also,
};

use super::questions::{JoinRels, join_tree_rels};
use crate::state::Root;

/// Joins the target of a MERGE to its source. A side's unmatched rows are kept only if an action wants them.
///
/// Afterwards `merge_join_condition` tells matched rows from those that the source lacks, and is absent if no action
/// needs that. Does nothing to other statements.
#[doc(alias = "transform_MERGE_to_join")]
pub(crate) fn merge_to_join<D: Design>(root: Root<'_, D>) {
    let (mcx, query) = (root.mcx, root.query);
    let (Some(target), Some(source)) = (query.merge_target.get(), query.join_tree.items.first()) else { return };
    let wants = |kind| query.merge_actions.get().iter().any(|own| own.match_kind == kind && own.command.is_some());
    let (keeps_target, keeps_source) =
        (wants(MergeMatchKind::NotMatchedBySource), wants(MergeMatchKind::NotMatchedByTarget));
    let join_type = match (keeps_target, keeps_source) {
        (true, true) => JoinType::Full,
        (true, false) => JoinType::Left,
        (false, true) => JoinType::Right,
        (false, false) => JoinType::Inner,
    };
    let rel = add_join_entry(mcx, query, join_type);
    // MERGE has no WHERE of its own. One here came from a view that the target stands for, so it filters the target.
    let leaf = mcx.node(RangeTblRef { rel: Cell::new(target) }).into();
    let left = FromExpr { items: OwnedList::of(mcx, [leaf]).into(), quals: Cell::new(query.join_tree.quals.take()) };
    let condition = query.merge_join_condition.take();
    let join = JoinExpr {
        join_type: Cell::new(join_type),
        left: Cell::new(JoinNode::new(mcx, left)),
        right: Cell::new(source),
        quals: Cell::new(condition),
        rel: Cell::new(Some(rel)),
    };
    query.join_tree.items.put(OwnedList::of(mcx, [JoinNode::new(mcx, join)]));
    if keeps_source && !query.target_list.is_empty() {
        let (nulled, join) = (Bitset::of(mcx, target.get()), Bitset::of(mcx, rel.get()));
        query.target_list.set(add_nulling_rels(mcx, &query.target_list.get(), Some(nulled), join));
    }
    if keeps_target {
        null_source(root, source, rel, condition);
    }
}

fn add_join_entry<'m, D: Design>(mcx: Mcx<'m, D>, query: &Query<'m, D>, join_type: JoinType) -> RtIndex {
    let columns =
        JoinColumns { join_type, merged: 0, alias_vars: List::NIL, left_columns: List::NIL, right_columns: List::NIL };
    let names = mcx.node(Alias { name: name!("*MERGE*"), columns: ColumnNames::NONE });
    query.add_rte(mcx, mcx.node(RangeTblEntry::new(names, RteSource::Join(mcx.node(columns)))))
}

/// Marks the source's columns as nullable by the join `rel` wherever they are read above it.
fn null_source<'m, D: Design>(
    root: Root<'m, D>,
    source: JoinNode<'m, D>,
    rel: RtIndex,
    condition: Option<Expr<'m, D>>,
) {
    let (mcx, query) = (root.mcx, root.query);
    let (nulled, join) = (Some(join_tree_rels(mcx, source, JoinRels::All)), Bitset::of(mcx, rel.get()));
    query.merge_actions.set(add_nulling_rels(mcx, &query.merge_actions.get(), nulled, join));
    query.returning.set(add_nulling_rels(mcx, &query.returning.get(), nulled, join));
    let source_rel = match source.kind() {
        JoinNodeKind::RangeTblRef(leaf) => Some(leaf.rel.get()),
        JoinNodeKind::JoinExpr(join) => join.rel.get(),
        JoinNodeKind::FromExpr(_) => None,
    };
    // The join condition might hold for the nulls of a missing source row, so that row must also be present.
    let is_present = source_rel.map(|source_rel| {
        let row_type = query.rte(source_rel).relation().map_or(oids::RECORD, |oid| root.catalog.relation(oid).row_type);
        let arg = Expr::new(mcx, Var::new(source_rel, 0, FullType::plain(row_type)));
        Expr::new(mcx, NullTest { arg, test: NullTestType::IsNotNull, arg_is_row: false, location: Location::NONE })
    });
    query.merge_join_condition.set(add_nulling_rels(mcx, &and_also(mcx, is_present, condition), nulled, join));
}
