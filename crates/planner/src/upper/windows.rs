//! Window functions: one WindowAgg for each window, in a sequence that needs few sorts.

use std::cmp::Ordering;

use pgloop_nodes::expr::{Datum, Expr, ExprKind, WindowFunc};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{SortGroupClause, WindowClause};
use pgloop_nodes::raw::frame;
use pgloop_nodes::tree::{Step, replace, visit};

use super::columns::TargetBuilder;
use super::keys::{can_sort, count_groups, followed_by, without_redundant};
use super::steps::{self, above, comparisons};
use crate::cost::{CPU_TUPLE_COST, clamp_rows, expr_cost, function_cost};
use crate::order::{common_pathkeys, pathkeys_for_clauses};
use crate::prep::is_ranking;
use crate::state::{ActiveWindow, Cost, Path, PathKeys, PathRef, QualCost, Rel, Root, Target, UpperKind, UpperStep};

pub(super) type Windows<'m, D> = List<'m, &'m ActiveWindow<'m, D>, D>;

/// The frame that needs no row after the current one.
const RUNNING_FRAME: u32 = frame::NONDEFAULT | frame::ROWS | frame::START_UNBOUNDED_PRECEDING | frame::END_CURRENT_ROW;

/// The windows that the target list uses, in the sequence in which they are computed.
#[inline]
#[doc(alias = "select_active_windows")]
pub(super) fn active_windows<'m, D: Design>(root: Root<'m, D>) -> Windows<'m, D> {
    if !root.query.has_window_funcs.get() {
        return List::NIL;
    }
    let mcx = root.mcx;
    let mut windows = find_windows(root);
    // Windows that differed only in a frame that their functions ignore are now the same.
    let twin_of = |window_ref: u32| {
        let own = windows.iter().find(|window| window.clause.window_ref == window_ref)?;
        windows
            .iter()
            .find(|other| is_same(own, other))
            .map(|first| first.clause.window_ref)
            .filter(|&it| it != window_ref)
    };
    if windows.iter().any(|window| twin_of(window.clause.window_ref).is_some()) {
        let to_twin = |expr: Expr<'m, D>| {
            let call = expr.get::<WindowFunc<D>>()?;
            Some(Expr::new(mcx, WindowFunc { window_ref: twin_of(call.window_ref)?, ..call.clone() }))
        };
        root.target_list.set(replace(mcx, &root.target_list.get(), to_twin));
        windows = find_windows(root);
    }
    windows.sort_by(mcx, |a, b| sequence(a.clause, b.clause));
    let is_taken = |name: Str<'_>| windows.iter().any(|window| window.clause.name.is_some_and(|own| own == name));
    let mut names = (1..).map(|number| mcx.format(format_args!("w{number}"))).filter(|&name| !is_taken(name));
    windows.iter().for_each(|window| window.name.set(window.clause.name.or_else(|| names.next())));
    windows.share()
}

fn find_windows<D: Design>(root: Root<'_, D>) -> OwnedList<'_, &ActiveWindow<'_, D>, D> {
    let (mcx, clauses) = (root.mcx, root.query.windows.get());
    let calls = mcx.array(clauses.len(), |_| OwnedList::<&WindowFunc<D>, D>::new());
    visit(&root.target_list, |expr| {
        let ExprKind::WindowFunc(call) = expr.kind() else { return Step::Descend };
        if let Some(place) = clauses.iter().position(|clause| clause.window_ref == call.window_ref)
            && !calls[place].iter().any(|known| WindowFunc::equal(known, call))
        {
            calls[place].lappend(mcx, call);
        }
        Step::Skip
    });
    let used = clauses.iter().zip(calls).filter(|(_, calls)| !calls.is_empty()).map(|(clause, calls)| {
        let frame_options =
            if calls.iter().all(|call| is_ranking(call.function)) { RUNNING_FRAME } else { clause.frame_options };
        let (name, partition_by) = (Cell::new(None), Cell::new(clause.partition_by));
        mcx.node(ActiveWindow { clause, name, frame_options, partition_by, functions: calls.take().share() })
    });
    OwnedList::collect(mcx, used)
}

fn is_same<'m, D: Design>(first: &ActiveWindow<'m, D>, second: &ActiveWindow<'m, D>) -> bool {
    let (a, b) = (first.clause, second.clause);
    first.frame_options == second.frame_options
        && a.partition_by.equal(&b.partition_by)
        && a.order_by.equal(&b.order_by)
        && a.start_offset.equal(&b.start_offset)
        && a.end_offset.equal(&b.end_offset)
}

/// Windows with a common prefix of keys come together, the longest first. Keys with low references come last, since those
/// are the keys of ORDER BY.
fn sequence<'m, D: Design>(first: &WindowClause<'m, D>, second: &WindowClause<'m, D>) -> Ordering {
    let keys = |window: &WindowClause<'m, D>| {
        let (partition_by, rank) =
            (window.partition_by, |it: &SortGroupClause| (it.target_ref, it.ordering, it.nulls_first));
        partition_by.iter().chain(window.order_by.iter().filter(move |key| !partition_by.contains(key))).map(rank)
    };
    keys(second).cmp(keys(first)).then(first.window_ref.cmp(&second.window_ref))
}

/// The order that a window needs. Also drops its redundant partition keys.
#[doc(alias = "make_pathkeys_for_window")]
pub(super) fn window_pathkeys<'m, D: Design>(root: Root<'m, D>, window: &ActiveWindow<'m, D>) -> PathKeys<'m, D> {
    let (clauses, partition) = without_redundant(root, window.partition_by.get());
    window.partition_by.set(clauses);
    followed_by(root.mcx, partition, pathkeys_for_clauses(root, window.clause.order_by, &root.target_list))
}

#[doc(alias = "create_window_paths")]
pub(super) fn plan_windows<'m, D: Design>(
    root: Root<'m, D>,
    input: Rel<'m, D>,
    input_target: Target<'m, D>,
    output: Target<'m, D>,
    windows: Windows<'m, D>,
    first_order: PathKeys<'m, D>,
) -> Result<Rel<'m, D>> {
    if !windows.iter().all(|window| can_sort(window.clause.partition_by)) {
        let error = error!(FEATURE_NOT_SUPPORTED, "could not implement window PARTITION BY");
        return Err(error.with_detail("Window partitioning columns must be of sortable datatypes."));
    }
    let rel = root.new_upper_rel(UpperKind::Window);
    let is_promising = |path: &PathRef<'m, D>| {
        std::ptr::eq(*path, input.cheapest())
            || first_order.is_empty()
            || common_pathkeys(first_order, path.pathkeys) > 0
    };
    for mut path in input.paths.iter().filter(is_promising) {
        let mut target = input_target;
        for (place, window) in windows.iter().enumerate() {
            let sorted = steps::ordered(root, rel, path, path, window_pathkeys(root, window), None).unwrap_or(path);
            let is_last = place + 1 == windows.len();
            target = if is_last { output } else { with_results(root, target, window) };
            path = root.mcx.node(window_path(root, rel, sorted, window, is_last).computing(target));
        }
        rel.add_shared_path(root.mcx, path);
    }
    rel.set_cheapest(root.mcx);
    Ok(rel)
}

fn with_results<'m, D: Design>(root: Root<'m, D>, input: Target<'m, D>, window: &ActiveWindow<'m, D>) -> Target<'m, D> {
    let mut target = TargetBuilder::new(root);
    input.columns().for_each(|(expr, reference)| target.push(expr, reference));
    window.functions.iter().for_each(|call| target.push(call.into(), 0));
    target.finish()
}

fn window_path<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    input: PathRef<'m, D>,
    window: &'m ActiveWindow<'m, D>,
    is_last: bool,
) -> Path<'m, D> {
    let (catalog, rows) = (root.catalog, input.rows);
    let mut calls = QualCost { startup: 0.0, per_tuple: CPU_TUPLE_COST };
    for call in window.functions {
        calls += expr_cost(catalog, &call.args) + expr_cost(catalog, &call.filter);
        calls.per_tuple += function_cost(catalog, call.function);
    }
    let keys = window.partition_by.get().len() + window.clause.order_by.len();
    let path = above(rel, input, UpperStep::Window { window, is_last });
    let path = path.charged(calls.startup, calls.per_tuple * rows + comparisons(rows, keys));
    let Cost { startup, total } = path.cost.get();
    let waiting = (total - startup) / rows.max(1.0) * (rows_before_first(root, window, rows) - 1.0);
    path.cost.set(Cost { startup: startup + waiting, total });
    path
}

/// How many rows it reads before it can return the first: up to the end of that row's frame.
fn rows_before_first<'m, D: Design>(root: Root<'m, D>, window: &ActiveWindow<'m, D>, rows: f64) -> f64 {
    let (partition_by, order_by) = (window.partition_by.get(), window.clause.order_by);
    let partition = if partition_by.is_empty() { rows } else { rows / count_groups(root, partition_by, rows) };
    let peers = if order_by.is_empty() { 1.0 } else { partition / count_groups(root, order_by, partition) };
    let has = |bit: u32| window.frame_options & bit != 0;
    let step = if has(frame::ROWS) { 1.0 } else { peers };
    let needed = if has(frame::END_UNBOUNDED_FOLLOWING) {
        partition
    } else if has(frame::END_CURRENT_ROW) {
        if has(frame::ROWS) || !order_by.is_empty() { step } else { partition }
    } else if has(frame::END_OFFSET_FOLLOWING) {
        let offset = match window.clause.end_offset.get().and_then(Expr::constant) {
            Some(Datum::Int(offset)) => offset as f64,
            Some(Datum::Null) => 1.0,
            _ => partition / peers / 3.0,
        };
        step * (offset + 1.0)
    } else {
        1.0
    };
    // With keys, it takes one more row to see that the frame has ended.
    let lookahead = if partition_by.is_empty() && order_by.is_empty() { 0.0 } else { 1.0 };
    clamp_rows((needed + lookahead).min(partition))
}
