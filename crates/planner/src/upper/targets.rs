//! What each step computes. An expression is computed as late as it can be, and a key by the step before the one that
//! sorts or groups on it.

use pgloop_nodes::expr::{Expr, ExprKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::SortGroupClauses;
use pgloop_nodes::tree::any;

use super::columns::{Inputs, TargetBuilder, inputs_of, target_of, ungrouped};
use super::grouping::Grouping;
use super::sets::Stages;
use super::windows::Windows;
use crate::cost::{CPU_OPERATOR_COST, expr_cost};
use crate::prep;
use crate::state::{Root, Target};

/// From this cost on, an expression waits until after the sort if only some rows will be fetched.
const EXPENSIVE: f64 = 10.0 * CPU_OPERATOR_COST;

/// The output of each step. A step that the level lacks has that of the next.
pub(super) struct Targets<'m, D: Design> {
    pub(super) scan_join: Stages<'m, D>,
    pub(super) grouped: Stages<'m, D>,
    pub(super) sort_input: Stages<'m, D>,
    pub(super) output: Stages<'m, D>,
    pub(super) postpones_sets: bool,
}

impl<'m, D: Design> Targets<'m, D> {
    pub(super) fn new(
        root: Root<'m, D>,
        grouping: Option<&Grouping<'m, D>>,
        windows: Windows<'m, D>,
        has_limit: bool,
    ) -> Self {
        let output = target_of(root, &root.target_list);
        let (sort_input, postpones_sets) = match root.query.sort_clause.get().is_empty() {
            true => (output, false),
            false => sort_input(root, output, has_limit),
        };
        let grouped = if windows.is_empty() { sort_input } else { window_input(root, output, grouping, windows) };
        // The same values have two forms: as the grouping gives them, and before any grouping set has nulled them.
        let given = grouping.map_or(grouped, |grouping| group_input(root, output, grouping));
        let has_rollups = grouping.is_some_and(|grouping| grouping.rollups.is_some());
        let scan_join = if has_rollups { ungrouped_target(root, given) } else { given };
        Targets {
            scan_join: Stages::split(root, scan_join, None),
            grouped: Stages::split(root, grouped, Some(given)),
            sort_input: Stages::split(root, sort_input, Some(grouped)),
            output: Stages::split(root, output, Some(sort_input)),
            postpones_sets,
        }
    }
}

/// The columns of `output` that `is_early` picks, and what the rest of them and `also` are computed from.
fn before<'m, D: Design>(
    root: Root<'m, D>,
    output: Target<'m, D>,
    also: Option<Expr<'m, D>>,
    inputs: Inputs,
    is_early: &mut dyn FnMut(Expr<'m, D>, u32) -> bool,
) -> Target<'m, D> {
    let mcx = root.mcx;
    let (mut target, mut later) = (TargetBuilder::new(root), OwnedList::new());
    for (expr, reference) in output.columns() {
        if is_early(expr, reference) { target.push(expr, reference) } else { later.lappend(mcx, expr) }
    }
    later.append_all(mcx, also);
    let needed = inputs_of(mcx, &later.share(), inputs);
    needed.iter().for_each(|input| target.include(input, 0));
    needed.free(mcx);
    target.finish()
}

fn names<D: Design>(clauses: SortGroupClauses<'_, D>, reference: u32) -> bool {
    clauses.iter().any(|clause| clause.target_ref == reference)
}

#[doc(alias = "make_group_input_target")]
fn group_input<'m, D: Design>(root: Root<'m, D>, output: Target<'m, D>, grouping: &Grouping<'m, D>) -> Target<'m, D> {
    let having = root.query.having.get();
    before(root, output, having, Inputs::Columns, &mut |_, reference| names(grouping.clauses, reference))
}

fn ungrouped_target<'m, D: Design>(root: Root<'m, D>, target: Target<'m, D>) -> Target<'m, D> {
    let mut builder = TargetBuilder::new(root);
    target.columns().for_each(|(expr, reference)| builder.include(ungrouped(root, expr), reference));
    builder.finish()
}

#[doc(alias = "make_window_input_target")]
fn window_input<'m, D: Design>(
    root: Root<'m, D>,
    output: Target<'m, D>,
    grouping: Option<&Grouping<'m, D>>,
    windows: Windows<'m, D>,
) -> Target<'m, D> {
    before(root, output, None, Inputs::Aggregates, &mut |_, reference| {
        grouping.is_some_and(|grouping| names(grouping.clauses, reference))
            || windows.iter().any(|it| names(it.clause.partition_by, reference) || names(it.clause.order_by, reference))
    })
}

/// Volatile and set-returning expressions wait for the sort, so that they run in the order of the output. So do expensive
/// ones, if not all rows will be fetched. Also says whether a set-returning one waits.
#[doc(alias = "make_sort_input_target")]
fn sort_input<'m, D: Design>(root: Root<'m, D>, output: Target<'m, D>, has_limit: bool) -> (Target<'m, D>, bool) {
    let catalog = root.catalog;
    let has_set = |expr: Expr<'m, D>| root.query.has_target_srfs.get() && any(&expr, Expr::is_set_call);
    // Sets are expanded together, so if one is a key none can wait.
    let sets_can_wait = !output.columns().any(|(expr, reference)| reference != 0 && has_set(expr));
    let (mut sets, mut volatile, mut expensive) = (false, false, false);
    let mut waits = |expr: Expr<'m, D>, reference: u32| {
        if reference != 0 || matches!(expr.kind(), ExprKind::Var(_)) {
            false
        } else if has_set(expr) {
            sets |= sets_can_wait;
            sets_can_wait
        } else if prep::is_volatile(catalog, &expr) {
            volatile = true;
            true
        } else {
            let is_expensive = expr_cost(catalog, &expr).per_tuple > EXPENSIVE;
            expensive |= is_expensive;
            is_expensive
        }
    };
    let late = output.columns().enumerate().filter(|&(_, (expr, reference))| waits(expr, reference));
    let late = Bitset::collect(root.mcx, late.map(|(place, _)| place));
    let fetches_part = has_limit || (root.tuple_fraction.get() > 0.0 && root.tuple_fraction.get() < 1.0);
    if !(sets || volatile || (expensive && fetches_part)) {
        return (output, false);
    }
    let mut places = 0..;
    let mut is_early = |_, _| places.next().is_some_and(|place| !late.contains(place));
    (before(root, output, None, Inputs::WindowFunctions, &mut is_early), sets)
}
