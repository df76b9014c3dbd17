//! Makes the relation of a range table entry.

use pgloop_catalog::{ConstraintKind, Relation, RelationKind, system_column};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinNode, JoinNodeKind, RtIndex};

use super::indexes::load_indexes;
use crate::estimate::row_width;
use crate::state::{BaseRel, Rel, RelOptInfo, Relids, Root};

/// A table that has never been vacuumed is taken to have this many pages, since it may be about to fill.
const UNVACUUMED_PAGES: f64 = 10.0;

/// Makes a relation for each leaf of the join tree.
#[doc(alias = "add_base_rels_to_query")]
pub(crate) fn build_base_rels<D: Design>(root: Root<'_, D>) {
    root.query.join_tree.items.iter().for_each(|item| build_leaves(root, item))
}

fn build_leaves<'m, D: Design>(root: Root<'m, D>, node: JoinNode<'m, D>) {
    guard_by_calling!(build_leaves(root, node));
    match node.kind() {
        JoinNodeKind::RangeTblRef(leaf) => {
            let rel = build_base_rel(root, leaf.rel.get(), None);
            root.all_base_rels.set(root.all_base_rels.get().union(root.mcx, rel.relids));
        }
        JoinNodeKind::JoinExpr(join) => {
            build_leaves(root, join.left.get());
            build_leaves(root, join.right.get());
        }
        JoinNodeKind::FromExpr(from) => from.items.iter().for_each(|item| build_leaves(root, item)),
    }
}

/// Makes and registers the relation of one entry, which may be a member of the append relation `parent`.
#[doc(alias = "build_simple_rel")]
pub(crate) fn build_base_rel<'m, D: Design>(
    root: Root<'m, D>,
    index: RtIndex,
    parent: Option<Rel<'m, D>>,
) -> Rel<'m, D> {
    let (mcx, rte) = (root.mcx, root.rte(index));
    root.glob.spend(1);
    let table = rte.relation().map(|oid| root.catalog.relation(oid));
    let (first_column, last_column) = match table {
        Some(table) => (system_column::TABLEOID, table.columns.len()),
        None => (0, rte.names.get().columns.len()),
    };
    let column_count = last_column + 1 + usize::from(first_column.unsigned_abs());
    let base = BaseRel {
        index,
        rte,
        parent,
        children: ListVar::new(),
        partitioning: Cell::new(None),
        pages: Cell::new(0.0),
        tuples: Cell::new(0.0),
        needed: mcx.array(column_count, |_| Cell::default()),
        widths: mcx.array(column_count, |_| Cell::new(0)),
        first_column,
        not_null: table.map_or(Bitset::EMPTY, |table| not_null_columns(mcx, table, rte.inherits.get())),
        indexes: Cell::default(),
        restrictions: ListVar::new(),
        restriction_cost: Cell::default(),
        min_security: Cell::new(u32::MAX),
        nulled_by: Cell::default(),
        lateral_vars: Cell::default(),
        lateral_referencers: Cell::default(),
        unique_for: ListVar::new(),
        subroot: Cell::new(None),
        subplan_params: Cell::default(),
    };
    let rel = RelOptInfo::new(root, Relids::of(mcx, index.get()), Some(base));
    root.set_rel(index, Some(rel));
    root.security_level.set(root.security_level.get().max(rte.security_quals.get().len() as u32));
    if let Some(table) = table {
        describe_table(root, rel, table);
    }
    rel
}

/// The children of a table need not share its constraints, unless they are partitions.
fn not_null_columns<'m, D: Design>(mcx: Mcx<'m, D>, table: &Relation, with_children: bool) -> Bitset<'m> {
    if with_children && !table.children.is_empty() && table.kind != RelationKind::PartitionedTable {
        return Bitset::EMPTY;
    }
    let declared = table.live_columns().filter(|column| column.not_null).map(|column| column.number as usize);
    let mut columns = OwnedBitset::new();
    declared.for_each(|number| columns.insert(mcx, number));
    for unchecked in table.constraints.iter().filter(|it| !it.validated && it.kind == ConstraintKind::NotNull) {
        unchecked.columns.iter().for_each(|&number| columns.remove(number as usize));
    }
    columns.share()
}

#[doc(alias = "estimate_rel_size")]
fn describe_table<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, table: &'m Relation) {
    const PAGE_ROOM: i32 = 8168;
    const ROW_OVERHEAD: i32 = 28;
    let base = rel.base();
    if table.kind == RelationKind::Sequence {
        base.pages.set(1.0);
        base.tuples.set(1.0);
    } else if table.children.is_empty() {
        // A table with children gets no such pages, since a parent usually has no rows of its own.
        base.pages.set(UNVACUUMED_PAGES);
        base.tuples
            .set(UNVACUUMED_PAGES * f64::from((PAGE_ROOM / (row_width(root.catalog, table) + ROW_OVERHEAD)).max(1)));
    }
    base.rte.inherits.set(base.rte.inherits.get() && !table.children.is_empty());
    // A parent's unique index says nothing of its children, unless they are partitions.
    if !base.rte.inherits.get() || table.kind == RelationKind::PartitionedTable {
        base.indexes.set(load_indexes(root, rel, table));
    }
}
