//! Turning UNION ALL into an append relation, which is planned as a table with children is.
//!
//! `(a UNION ALL b) s` becomes the parent `s` with the members `a` and `b`, so that conditions and orders reach each.
//! Legal if every operation is UNION ALL, no arm needs a cast, and the union has no ordering, limit, lock or WITH.

use pgloop_nodes::expr::{Expr, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    ColumnTypes, Query, RangeTblEntry, RangeTblRef, RtIndex, RteSource, SetOperand, SetOperandKind, SetOperator,
};

use super::region::{absorb_range_table, copies_trees, query_to_merge};
use super::subqueries::Holder;
use crate::state::{AppendRelInfo, Root};

/// Flattens a level that is itself such a union. The caller knows that it is not a recursive one.
///
/// Its target list names the first arm's columns. So that entry becomes the parent, and a copy of it the first member.
#[doc(alias = "flatten_simple_union_all")]
pub(crate) fn flatten_union_all<D: Design>(root: Root<'_, D>) -> Result<()> {
    let (mcx, query) = (root.mcx, root.query);
    let Some(union) = query.set_operations.get().filter(|_| only_appends(query)) else { return Ok(()) };
    let arms = arms(mcx, union.into());
    let Some(&parent) = arms.first() else { return Ok(()) };
    let entry = query.rte(parent);
    let first_member =
        query.add_rte(mcx, mcx.node(if copies_trees(root) { entry.copy_to(mcx) } else { entry.clone() }));
    entry.inherits.set(true);
    query.set_operations.set(None);
    query.join_tree.items.lappend(mcx, mcx.node(RangeTblRef { rel: Cell::new(parent) }).into());
    let members = arms.iter().map(|&arm| if arm == parent { first_member } else { arm });
    add_members(&Holder::top(root), parent, members)
}

#[doc(alias = "is_simple_union_all")]
pub(super) fn is_plain<D: Design>(query: &Query<'_, D>) -> bool {
    query.sort_clause.get().is_empty()
        && query.limit_offset.get().is_none()
        && query.limit_count.get().is_none()
        && query.row_marks.is_empty()
        && query.ctes.is_empty()
        && only_appends(query)
}

/// Makes `entry`, whose subquery is `union`, the parent of the union's arms.
#[doc(alias = "pull_up_simple_union_all")]
pub(super) fn pull_up<'m, D: Design>(
    holder: &Holder<'m, D>,
    parent: RtIndex,
    entry: &RangeTblEntry<'m, D>,
    union: &Query<'m, D>,
    is_closed: bool,
) -> Result<()> {
    let union = query_to_merge(holder.root, union);
    let (mcx, Some(operation)) = (holder.root.mcx, union.set_operations.get()) else { return Ok(()) };
    let renumbering = absorb_range_table(mcx, holder.root.query, union, entry.lateral.get(), is_closed);
    entry.inherits.set(true);
    add_members(holder, parent, arms(mcx, operation.into()).iter().map(|&arm| renumbering.rel(arm)))
}

#[doc(alias = "pull_up_union_leaf_queries")]
fn add_members<'m, D: Design>(
    holder: &Holder<'m, D>,
    parent: RtIndex,
    members: impl Iterator<Item = RtIndex>,
) -> Result<()> {
    let (root, mcx) = (holder.root, holder.root.mcx);
    for child in members {
        let entry = root.query.rte(child);
        let columns = entry.subquery().into_iter().flat_map(Query::output);
        let vars =
            columns.map(|own| Some(Expr::new(mcx, Var::new(child, own.resno.get(), own.expr.get().full_type()))));
        let append = mcx.node(AppendRelInfo {
            parent: Cell::new(parent),
            child: Cell::new(child),
            parent_type: Oid::INVALID,
            child_type: Oid::INVALID,
            translated_vars: Cell::new(List::collect(mcx, vars)),
        });
        root.append_rels.lappend(mcx, append);
        holder.pull_up_member(append, entry)?;
    }
    Ok(())
}

fn only_appends<D: Design>(query: &Query<'_, D>) -> bool {
    query.set_operations.get().is_some_and(|union| appends_as(query, union.into(), union.columns))
}

fn appends_as<'m, D: Design>(query: &Query<'m, D>, operand: SetOperand<'m, D>, columns: ColumnTypes<'m, D>) -> bool {
    guard(|| match operand.kind() {
        SetOperandKind::SetOperation(operation) => {
            operation.op == SetOperator::Union
                && operation.all
                && appends_as(query, operation.right, columns)
                && appends_as(query, operation.left, columns)
        }
        SetOperandKind::RangeTblRef(leaf) => match query.rte(leaf.rel.get()).source.get() {
            RteSource::Subquery { query: arm, .. } => {
                arm.output().map(|own| own.expr.get().type_oid()).eq(columns.types)
            }
            _ => false,
        },
    })
}

/// The leaves, from left to right.
fn arms<'m, D: Design>(mcx: Mcx<'m, D>, union: SetOperand<'m, D>) -> Buffer<'m, RtIndex> {
    fn add<'m, D: Design>(mcx: Mcx<'m, D>, operand: SetOperand<'m, D>, found: &mut Buffer<'m, RtIndex>) {
        match operand.kind() {
            SetOperandKind::RangeTblRef(leaf) => found.push(mcx, leaf.rel.get()),
            SetOperandKind::SetOperation(operation) => guard(|| {
                add(mcx, operation.left, found);
                add(mcx, operation.right, found);
            }),
        }
    }
    let mut found = Buffer::new();
    add(mcx, union, &mut found);
    found
}
