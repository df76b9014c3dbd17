//! The costs of sorting and of storing rows.

use super::{CPU_OPERATOR_COST, CPU_TUPLE_COST, PAGE_BYTES, RANDOM_PAGE_COST, SEQ_PAGE_COST, WORK_BYTES, stored_bytes};
use crate::state::Cost;

/// How many runs one pass of an external sort merges in `work_mem`.
const MERGE_ORDER: f64 = 15.0;

/// The cost of a sort, with that of its input. With a `limit`, only that many rows are kept.
#[inline]
#[doc(alias = "cost_sort")]
pub(crate) fn sort_cost(input_total: f64, rows: f64, width: i32, limit: Option<f64>) -> Cost {
    sorted_output_cost(sorting_cost(rows, width, limit) + input_total, rows)
}

/// The cost of a sort that has its first row after `startup`.
#[inline]
pub(crate) fn sorted_output_cost(startup: f64, rows: f64) -> Cost {
    Cost { startup, total: startup + CPU_OPERATOR_COST * rows.max(2.0) }
}

/// The cost of putting rows in order.
#[inline]
pub(crate) fn sorting_cost(rows: f64, width: i32, limit: Option<f64>) -> f64 {
    let input_bytes = stored_bytes(rows, width);
    let rows = rows.max(2.0);
    let kept = limit.filter(|&limit| limit > 0.0 && limit < rows);
    let kept_bytes = kept.map_or(input_bytes, |kept| stored_bytes(kept, width));
    let comparisons = 2.0 * CPU_OPERATOR_COST * rows;
    if kept_bytes > WORK_BYTES {
        let passes = (input_bytes / WORK_BYTES).log(MERGE_ORDER).ceil().max(1.0);
        let page_accesses = 2.0 * (input_bytes / PAGE_BYTES).ceil() * passes;
        comparisons * rows.log2() + page_accesses * (0.75 * SEQ_PAGE_COST + 0.25 * RANDOM_PAGE_COST)
    } else {
        let heap = kept.filter(|kept| rows > 2.0 * kept || input_bytes > WORK_BYTES);
        comparisons * heap.map_or(rows, |kept| 2.0 * kept).log2()
    }
}

/// The cost of sorting each of `groups` runs of an input that is in order by its leading keys.
pub(crate) fn incremental_sort_cost(input: Cost, rows: f64, width: i32, groups: f64, limit: Option<f64>) -> Cost {
    let rows = rows.max(2.0);
    let group = sort_cost(0.0, rows / groups, width, limit);
    let (group_run, group_input) = (group.total - group.startup, (input.total - input.startup) / groups);
    let startup = group.startup + input.startup + group_input;
    let other_groups = (group.total + group_input) * (groups - 1.0);
    Cost { startup, total: startup + group_run + other_groups + CPU_TUPLE_COST * (rows + 2.0 * groups) }
}

/// The cost of the first pass over a Materialize node, with that of its input.
#[doc(alias = "cost_material")]
pub(crate) fn material_cost(input: Cost, rows: f64, width: i32) -> Cost {
    Cost { startup: input.startup, total: input.total + 2.0 * CPU_OPERATOR_COST * rows + spill_cost(rows, width) }
}

/// The cost of writing or reading stored rows once, if they do not fit in memory.
#[inline]
pub(crate) fn spill_cost(rows: f64, width: i32) -> f64 {
    let bytes = stored_bytes(rows, width);
    if bytes > WORK_BYTES { SEQ_PAGE_COST * (bytes / PAGE_BYTES).ceil() } else { 0.0 }
}
