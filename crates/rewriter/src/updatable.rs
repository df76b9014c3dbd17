//! Which views, and which of their columns, can be changed with no rule or trigger.

use pgloop_catalog::{Catalog, Event, Relation, RelationKind};
use pgloop_nodes::expr::Var;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    AttrNumber, Command, Query, RangeTblRef, RtIndex, RtePermissionInfo, RteSource, TargetEntry,
};

use crate::changes::{events, keyword};

const NOT_ONE_TABLE: &str = "Views that do not select from a single table or view are not automatically updatable.";

/// The entry of the table under `view`, once it is known that `query` may change the view through it.
pub(crate) fn check<'m, D: Design>(
    catalog: &Catalog,
    query: &Query<'m, D>,
    view: &Relation,
    definition: &Query<'m, D>,
) -> Result<RtIndex> {
    let table = sole_table(catalog, definition).map_err(|reason| not_updatable(view, query, reason))?;
    if assigns(query) && !definition.output().any(|entry| table_column(entry).is_ok()) {
        return Err(not_updatable(
            view,
            query,
            "Views that have no updatable columns are not automatically updatable.",
        ));
    }
    for (entry, column) in definition.output().zip(view.columns.iter()) {
        if let Err(reason) = table_column(entry)
            && is_assigned(query, column.number)
        {
            let verb = match query.command.get() {
                Command::Insert => "insert into",
                Command::Merge => "merge into",
                _ => "update",
            };
            let error =
                error!(FEATURE_NOT_SUPPORTED, "cannot {verb} column \"{}\" of view \"{}\"", column.name, view.name);
            return Err(error.with_detail(reason));
        }
    }
    if events(query).any(|event| view.has_instead_trigger(event)) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot merge into view \"{}\"", view.name)
            .with_detail("MERGE is not supported for views with INSTEAD OF triggers for some actions but not all.")
            .with_hint(
                "To enable merging into the view, either provide a full set of INSTEAD OF triggers or drop the existing \
                 INSTEAD OF triggers.",
            ));
    }
    Ok(table)
}

/// Whether the statement may make new rows.
pub(crate) fn assigns<D: Design>(query: &Query<'_, D>) -> bool {
    events(query).any(|event| event != Event::Delete)
}

/// Whether the statement gives the column a value, or was written to give it its default.
fn is_assigned<D: Design>(query: &Query<'_, D>, column: AttrNumber) -> bool {
    let member = (column + RtePermissionInfo::COLUMN_OFFSET) as usize;
    let permission_index = query.result_relation.get().map_or(0, |target| query.rte(target).permission_index.get());
    let permissions = query.permissions.nth((permission_index as usize).wrapping_sub(1));
    permissions.is_some_and(|own| own.inserted.get().contains(member) || own.updated.get().contains(member))
        || assignments(query).any(|entry| entry.resno.get() == column)
}

/// The entries of all the statement's lists of assignments.
pub(crate) fn assignments<'m, D: Design>(query: &Query<'m, D>) -> impl Iterator<Item = &'m TargetEntry<'m, D>> {
    let on_conflict = query.on_conflict.get().into_iter().flat_map(|conflict| conflict.set.get());
    let merged = query.merge_actions.get().iter().flat_map(|action| action.target_list.get());
    query.target_list.iter().chain(on_conflict).chain(merged).filter(|entry| !entry.junk.get())
}

/// The base table's column behind a view's column, or the reason why it is not updatable.
pub(crate) fn table_column<D: Design>(entry: &TargetEntry<'_, D>) -> Result<AttrNumber, &'static str> {
    match entry.expr.get().get::<Var>().map(|var| var.attno) {
        None => Err("View columns that are not columns of their base relation are not updatable."),
        Some(0) => Err("View columns that return whole-row references are not updatable."),
        Some(..0) => Err("View columns that refer to system columns are not updatable."),
        Some(attno) => Ok(attno),
    }
}

/// The view's one base table, or the reason why the view is not automatically updatable.
#[doc(alias = "view_query_is_auto_updatable")]
fn sole_table<D: Design>(catalog: &Catalog, view: &Query<'_, D>) -> Result<RtIndex, &'static str> {
    let obstacles = [
        (!view.distinct_clause.get().is_empty(), "Views containing DISTINCT are not automatically updatable."),
        (
            !view.group_clause.get().is_empty() || !view.grouping_sets.get().is_empty(),
            "Views containing GROUP BY are not automatically updatable.",
        ),
        (view.having.get().is_some(), "Views containing HAVING are not automatically updatable."),
        (
            view.set_operations.get().is_some(),
            "Views containing UNION, INTERSECT, or EXCEPT are not automatically updatable.",
        ),
        (!view.ctes.is_empty(), "Views containing WITH are not automatically updatable."),
        (
            view.limit_offset.get().is_some() || view.limit_count.get().is_some(),
            "Views containing LIMIT or OFFSET are not automatically updatable.",
        ),
        (view.has_aggs.get(), "Views that return aggregate functions are not automatically updatable."),
        (view.has_window_funcs.get(), "Views that return window functions are not automatically updatable."),
        (view.has_target_srfs.get(), "Views that return set-returning functions are not automatically updatable."),
    ];
    if let Some((_, reason)) = obstacles.into_iter().find(|&(applies, _)| applies) {
        return Err(reason);
    }
    let index =
        view.join_tree.items.single().and_then(|item| item.get::<RangeTblRef>()).ok_or(NOT_ONE_TABLE)?.rel.get();
    let RteSource::Relation { oid, sample } = view.rte(index).source.get() else { return Err(NOT_ONE_TABLE) };
    match catalog.relation(oid).kind {
        RelationKind::MaterializedView | RelationKind::Sequence => Err(NOT_ONE_TABLE),
        _ if sample.is_some() => Err("Views containing TABLESAMPLE are not automatically updatable."),
        _ => Ok(index),
    }
}

/// The error for the first thing that `query` does for which `view` has no trigger.
pub(crate) fn not_updatable<D: Design>(view: &Relation, query: &Query<'_, D>, reason: &str) -> Error {
    let event = events(query).find(|&event| !view.has_instead_trigger(event)).unwrap_or(Event::Update);
    let (verb, doing) = match event {
        Event::Insert => ("insert into", "inserting into"),
        Event::Delete | Event::Truncate => ("delete from", "deleting from"),
        Event::Update => ("update", "updating"),
    };
    let event = keyword(event);
    let hint = if query.command.get() == Command::Merge {
        format!("To enable {doing} the view using MERGE, provide an INSTEAD OF {event} trigger.")
    } else {
        format!(
            "To enable {doing} the view, provide an INSTEAD OF {event} trigger or an unconditional ON {event} DO INSTEAD \
             rule."
        )
    };
    error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cannot {verb} view \"{}\"", view.name).with_detail(reason).with_hint(hint)
}
