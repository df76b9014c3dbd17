//! The steps above the joins, in the order in which SQL applies them. Each makes a relation from the one before.
//!
//! | File | Job |
//! | --- | --- |
//! | `changes` | the target list of INSERT, UPDATE, DELETE and MERGE, and the junk columns that identify rows |
//! | `orders` | the sort orders that the steps can use |
//! | `targets`, `sets` | what each step computes, and where set-returning calls are expanded |
//! | `aggregates`, `extremes` | the level's aggregates; MIN and MAX from an index |
//! | `grouping`, `rollups` | GROUP BY; grouping sets |
//! | `windows`, `distinct`, `limit` | those clauses |
//! | `set_operations` | UNION, INTERSECT, EXCEPT and recursion |
//! | `keys`, `columns` | helpers for sort and group keys; for building targets |
//! | `steps` | the paths that all of these are made of, and their costs |

mod aggregates;
mod changes;
mod columns;
mod distinct;
mod extremes;
mod grouping;
mod keys;
mod limit;
mod orders;
mod rollups;
mod set_operations;
mod sets;
mod steps;
mod targets;
mod windows;

use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, conjuncts};

pub(crate) use changes::renumber_assignments;
pub(crate) use columns::ungrouped;
pub(crate) use distinct::first_row;
pub(crate) use steps::{can_project, same_exprs};

use self::aggregates::Aggregates;
use self::grouping::Grouping;
use self::limit::Limit;
use self::orders::Orders;
use self::sets::Stages;
use crate::params::new_signal;
use crate::scan_join::plan_scan_join;
use crate::state::{Goal, GroupingSets, Path, PathKeys, PathRef, Rel, Root, Target, UpperKind, UpperStep};

/// Finds the paths for all of a prepared level, and returns the relation that has them.
#[doc(alias = "grouping_planner")]
pub(crate) fn plan_upper<'m, D: Design>(
    root: Root<'m, D>,
    goal: Goal<'m, D>,
    has_having: bool,
    grouping_sets: GroupingSets<'m, D>,
) -> Result<Rel<'m, D>> {
    // `VALUES (1) ORDER BY rank() OVER ()` passes analysis, as in a server, but its window is never defined.
    if root.query.has_window_funcs.get() && root.query.windows.get().is_empty() {
        return Err(Error::unsupported("a window function in the ORDER BY of VALUES"));
    }
    let limit = Limit::of(root.query);
    root.tuple_fraction.set(limit.tuple_fraction(goal.tuple_fraction));
    let unsorted = match root.query.set_operations.get() {
        Some(operation) => set_operations::plan_set_operations(root, operation)?,
        None => plan_select(root, goal, &limit, has_having, grouping_sets)?,
    };
    let mut rel = unsorted.rel;
    if !root.query.sort_clause.get().is_empty() {
        rel = sort(root, &unsorted, limit.rows().filter(|_| !unsorted.expands_after_sort));
        unsorted.after_sort.expand(root, rel);
    }
    Ok(finish(root, rel, &limit))
}

/// A level's rows before ORDER BY.
struct Unsorted<'m, D: Design> {
    rel: Rel<'m, D>,
    sort_pathkeys: PathKeys<'m, D>,
    /// What is computed once they are sorted.
    after_sort: Stages<'m, D>,
    /// Whether that expands sets, so that a limit does not bound the sort.
    expands_after_sort: bool,
}

fn plan_select<'m, D: Design>(
    root: Root<'m, D>,
    goal: Goal<'m, D>,
    limit: &Limit,
    has_having: bool,
    grouping_sets: GroupingSets<'m, D>,
) -> Result<Unsorted<'m, D>> {
    let (mcx, query) = (root.mcx, root.query);
    changes::complete_target_list(root)?;
    let mut grouping = None;
    if has_having || query.has_aggs.get() || !query.group_clause.get().is_empty() || !grouping_sets.is_empty() {
        let quals = conjuncts(mcx, query.having.get());
        grouping = Some(Grouping::new(root, grouping_sets, Aggregates::of(root), quals)?);
    }
    let windows = windows::active_windows(root);
    let extremes = match &grouping {
        Some(grouping) => extremes::plan_extremes(root, grouping)?,
        None => None,
    };
    let keeps_rows = grouping.is_none()
        && windows.is_empty()
        && query.distinct_clause.get().is_empty()
        && !query.has_target_srfs.get();
    root.limit_tuples.set(limit.rows().filter(|_| keeps_rows));

    let mut orders = Orders::default();
    let mut rel = plan_scan_join(root, &mut || {
        orders = Orders::choose(root, grouping.as_mut(), windows, goal.set_operation);
        Ok(())
    })?;

    let targets = targets::Targets::new(root, grouping.as_ref(), windows, limit.rows().is_some());
    targets.scan_join.apply_to_scan_join(root, rel);
    if let Some(grouping) = &grouping {
        rel = grouping.plan(root, rel, targets.grouped.first(), extremes)?;
        targets.grouped.expand(root, rel);
    }
    if !windows.is_empty() {
        rel = windows::plan_windows(
            root,
            rel,
            targets.grouped.last(),
            targets.sort_input.first(),
            windows,
            orders.window,
        )?;
        targets.sort_input.expand(root, rel);
    }
    if !query.distinct_clause.get().is_empty() {
        rel = distinct::plan_distinct(root, rel, &orders, grouping.is_some())?;
    }
    let expands_after_sort = targets.postpones_sets;
    Ok(Unsorted { rel, sort_pathkeys: orders.sort, after_sort: targets.output, expands_after_sort })
}

/// ORDER BY.
#[doc(alias = "create_ordered_paths")]
fn sort<'m, D: Design>(root: Root<'m, D>, input: &Unsorted<'m, D>, limit: Option<f64>) -> Rel<'m, D> {
    let (rel, target) = (root.new_upper_rel(UpperKind::Ordered), input.after_sort.first());
    for path in &input.rel.paths {
        if let Some(sorted) = steps::ordered(root, rel, path, input.rel.cheapest(), input.sort_pathkeys, limit) {
            let is_complete = same_exprs(sorted.target.get(), target);
            rel.add_shared_path(root.mcx, if is_complete { sorted } else { steps::project(root, rel, sorted, target) });
        }
    }
    rel
}

/// Locking, LIMIT and the change of a table.
fn finish<'m, D: Design>(root: Root<'m, D>, input: Rel<'m, D>, limit: &Limit) -> Rel<'m, D> {
    let (mcx, query, rel) = (root.mcx, root.query, root.new_upper_rel(UpperKind::Final));
    for mut path in &input.paths {
        if !query.row_marks.is_empty() {
            path = mcx.node(steps::lock_rows(rel, path, new_signal(root)));
        }
        if limit.is_needed() {
            let (offset, count) = (query.limit_offset.get(), query.limit_count.get());
            let step = UpperStep::Limit { offset, count, with_ties: query.limit_with_ties.get() };
            path = mcx.node(limit.apply(steps::above(rel, path, step)));
        }
        if query.command.get() != Command::Select {
            path = mcx.node(modify_table(root, rel, path));
        }
        rel.add_shared_path(mcx, path);
    }
    rel
}

/// The change itself is given no cost, since it is the same for every path.
#[doc(alias = "create_modifytable_path")]
fn modify_table<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, subpath: PathRef<'m, D>) -> Path<'m, D> {
    let path = steps::above(rel, subpath, UpperStep::ModifyTable { recheck_param: new_signal(root) });
    let returns_rows = !root.query.returning.get().is_empty();
    let target: Target<'m, D> = rel.target.get();
    target.width.set(if returns_rows { subpath.width() } else { 0 });
    Path { target: Cell::new(target), rows: if returns_rows { subpath.rows } else { 0.0 }, pathkeys: List::NIL, ..path }
}
