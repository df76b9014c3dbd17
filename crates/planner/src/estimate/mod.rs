//! Estimates of rows. Being written: only the signatures are settled.

use pgloop_nodes::expr::{Expr, Exprs};
use pgloop_nodes::prelude::*;

use crate::state::Root;

/// The number of distinct values of `exprs` among `rows` rows.
pub(crate) fn estimate_groups<'m, D: Design>(_root: Root<'m, D>, _exprs: Exprs<'m, D>, rows: f64) -> f64 {
    rows.min(200.0)
}

/// The share of rows for which all of `conditions` hold.
pub(crate) fn conditions_selectivity<'m, D: Design>(_root: Root<'m, D>, _conditions: Exprs<'m, D>) -> f64 {
    0.5
}

/// The rows that a call of a set-returning function or operator gives; 1 for anything else.
pub(crate) fn set_rows<'m, D: Design>(_root: Root<'m, D>, _call: Expr<'m, D>) -> f64 {
    1.0
}
