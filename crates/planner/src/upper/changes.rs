//! Completes the target list with what changing or locking rows needs.

use pgloop_catalog::{Column, Generated, Relation, RelationKind, oids, system_column};
use pgloop_nodes::expr::{CoerceToDomain, CoercionForm, Const, Expr, FullType, Var};
use pgloop_nodes::plan::PlanRowMark;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, Command, RtIndex, RteSource, TargetEntry, TargetList};
use pgloop_nodes::tree::Walk;

use super::columns::columns_in;
use crate::prep::has_set_call;
use crate::state::Root;

/// Sets `root.target_list`.
#[doc(alias = "preprocess_targetlist")]
pub(super) fn complete_target_list<D: Design>(root: Root<'_, D>) -> Result<()> {
    let (mcx, query) = (root.mcx, root.query);
    root.target_list.set(query.target_list.get());
    let Some(result) = query.result_relation.get() else {
        root.row_marks.iter().for_each(|mark| add_row_mark_columns(root, mark));
        return Ok(());
    };
    let entry = query.rte(result);
    let Some(table) = entry.relation().map(|oid| root.catalog.relation(oid)) else {
        bail!(INTERNAL_ERROR, "the result relation is not a table or a view");
    };
    match query.command.get() {
        Command::Insert => root.target_list.set(all_columns(root, table, query.target_list.get())),
        // A set-returning call in an action's VALUES passes analysis. A server refuses it when it starts the plan.
        Command::Merge if has_set_call(&query.merge_actions) => {
            bail!(FEATURE_NOT_SUPPORTED, "set-valued function called in context that cannot accept a set")
        }
        Command::Update => root.upper.update_columns.set(renumber_assignments(mcx, query.target_list.get())),
        _ => {}
    }
    if query.command.get() != Command::Insert {
        add_row_identity(root, result, table, entry.inherits.get() && !table.children.is_empty());
    }
    for action in query.merge_actions.get() {
        if action.command == Some(Command::Insert) {
            action.target_list.set(all_columns(root, table, action.target_list.get()));
        }
        add_other_columns(root, result, action);
    }
    add_other_columns(root, result, &query.merge_join_condition);
    root.row_marks.iter().for_each(|mark| add_row_mark_columns(root, mark));
    if query.range_table.len() > 1 {
        add_other_columns(root, result, &query.returning);
    }
    Ok(())
}

/// Numbers the entries of a SET list by their places, and returns the columns that they assign.
#[doc(alias = "extract_update_targetlist_colnos")]
pub(crate) fn renumber_assignments<'m, D: Design>(mcx: Mcx<'m, D>, set: TargetList<'m, D>) -> List<'m, AttrNumber, D> {
    let mut columns = OwnedList::new();
    for (entry, place) in set.iter().zip(1..) {
        let column = entry.resno.replace(place);
        if !entry.junk.get() {
            columns.lappend(mcx, column);
        }
    }
    columns.share()
}

/// An INSERT's values in the table's order, with a null for each column that has neither a value nor a default.
#[doc(alias = "expand_insert_targetlist")]
fn all_columns<'m, D: Design>(root: Root<'m, D>, table: &Relation, given: TargetList<'m, D>) -> TargetList<'m, D> {
    let mcx = root.mcx;
    let (mut complete, mut given) = (OwnedList::new(), given.iter().peekable());
    for column in table.columns.iter() {
        let entry =
            given.next_if(|entry| !entry.junk.get() && entry.resno.get() == column.number).unwrap_or_else(|| {
                mcx.node(TargetEntry::new(
                    null_for(root, column),
                    column.number,
                    Some(mcx.name(column.name.as_name())),
                    false,
                ))
            });
        complete.lappend(mcx, entry);
    }
    for junk in given {
        junk.resno.set(complete.len() as AttrNumber + 1);
        complete.lappend(mcx, junk);
    }
    complete.share()
}

fn null_for<'m, D: Design>(root: Root<'m, D>, column: &Column) -> Expr<'m, D> {
    if column.dropped {
        return Expr::new(root.mcx, Const::null(FullType::plain(oids::INT4)));
    }
    let (oid, typmod) = root.catalog.base_type_and_typmod(column.type_oid, column.typmod);
    let arg = Expr::new(root.mcx, Const::null(FullType { oid, typmod, collation: column.collation }));
    // A null for a domain must pass its constraints, except in a generated column, which is computed later.
    if oid == column.type_oid || column.generated != Generated::None {
        return arg;
    }
    let (collation, form, location) = (Cell::new(column.collation), CoercionForm::ImplicitCast, Location::NONE);
    Expr::new(root.mcx, CoerceToDomain { arg, result_type: column.type_oid, typmod: -1, collation, form, location })
}

/// A view's row is identified by a column that the rewriter has added.
#[doc(alias = "add_row_identity_columns")]
fn add_row_identity<D: Design>(root: Root<'_, D>, rel: RtIndex, table: &Relation, has_children: bool) {
    if has_children {
        add_junk(root, Var::new(rel, system_column::TABLEOID, FullType::plain(oids::OID)), name!("tableoid"));
    }
    match table.kind {
        RelationKind::View => {}
        RelationKind::ForeignTable => {
            add_junk(root, Var::new(rel, 0, FullType::plain(table.row_type)), name!("wholerow"))
        }
        _ => add_junk(root, Var::new(rel, system_column::CTID, FullType::plain(oids::TID)), name!("ctid")),
    }
}

fn add_row_mark_columns<D: Design>(root: Root<'_, D>, mark: &PlanRowMark) {
    let (rel, id) = (mark.rel.get(), mark.id);
    let add = |attno, type_oid, name: &str| {
        add_junk(root, Var::new(rel, attno, FullType::plain(type_oid)), root.mcx.format(format_args!("{name}{id}")));
    };
    if mark.copies_row {
        let table = match root.query.rte(rel).source.get() {
            RteSource::Relation { oid, .. } | RteSource::Subquery { view: Some(oid), .. } => {
                Some(root.catalog.relation(oid))
            }
            _ => None,
        };
        add(0, table.map_or(oids::RECORD, |table| table.row_type), "wholerow");
    } else {
        add(system_column::CTID, oids::TID, "ctid");
    }
    if mark.is_parent.get() {
        add(system_column::TABLEOID, oids::OID, "tableoid");
    }
}

fn add_junk<'m, D: Design>(root: Root<'m, D>, var: Var<'m>, name: Str<'m>) {
    push_junk(root, Expr::new(root.mcx, var), Some(name));
}

fn push_junk<'m, D: Design>(root: Root<'m, D>, value: Expr<'m, D>, name: Option<Str<'m>>) {
    let place = root.target_list.len() as AttrNumber + 1;
    root.target_list.lappend(root.mcx, root.mcx.node(TargetEntry::new(value, place, name, true)));
}

/// Carries up what `tree` reads of relations other than the one being changed, whose row is at hand.
fn add_other_columns<'m, D: Design>(root: Root<'m, D>, result: RtIndex, tree: &impl Walk<'m, D>) {
    let columns = columns_in(root.mcx, tree);
    for column in &columns {
        let is_own = column.get::<Var>().is_some_and(|var| var.rel == result);
        if !is_own && !root.target_list.iter().any(|entry| entry.expr.get().equal(&column)) {
            push_junk(root, column, None);
        }
    }
    columns.free(root.mcx);
}
