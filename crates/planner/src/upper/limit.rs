//! LIMIT and OFFSET, and what they say of how many rows will be fetched.

use pgloop_nodes::expr::{Datum, Expr};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;

use crate::cost::clamp_rows;
use crate::state::{Cost, Path};

/// The share of the rows that a count or an offset is taken to be when it is not a constant.
const GUESSED_SHARE: f64 = 0.1;

#[derive(Clone, Copy, PartialEq)]
enum Amount {
    /// Not written, null, or an offset of 0.
    Absent,
    Unknown,
    Rows(f64),
}

pub(super) struct Limit {
    count: Amount,
    offset: Amount,
}

impl Limit {
    pub(super) const ONE_ROW: Limit = Limit { count: Amount::Rows(1.0), offset: Amount::Absent };

    #[doc(alias = "preprocess_limit")]
    pub(super) fn of<D: Design>(query: &Query<'_, D>) -> Limit {
        let amount = |expr: Option<Expr<'_, D>>, least: i64| match expr.map(Expr::constant) {
            None | Some(Some(Datum::Null)) => Amount::Absent,
            Some(Some(Datum::Int(0))) if least == 0 => Amount::Absent,
            Some(Some(Datum::Int(rows))) => Amount::Rows(rows.max(least) as f64),
            Some(_) => Amount::Unknown,
        };
        Limit { count: amount(query.limit_count.get(), 1), offset: amount(query.limit_offset.get(), 0) }
    }

    #[doc(alias = "limit_needed")]
    pub(super) fn is_needed(&self) -> bool {
        self.count != Amount::Absent || self.offset != Amount::Absent
    }

    /// The most rows that it reads, if that is known.
    pub(super) fn rows(&self) -> Option<f64> {
        match (self.count, self.offset) {
            (Amount::Rows(count), Amount::Rows(offset)) => Some(count + offset),
            (Amount::Rows(count), Amount::Absent) => Some(count),
            _ => None,
        }
    }

    /// The tuple fraction below it, given the one that its reader `wants`.
    pub(super) fn tuple_fraction(&self, wants: f64) -> f64 {
        let is_count = |fraction: f64| fraction >= 1.0;
        if self.count != Amount::Absent {
            let own = self.rows().unwrap_or(GUESSED_SHARE);
            // If one is a row count and the other a fraction, the count is assumed to be the smaller.
            return match (is_count(wants), is_count(own)) {
                _ if wants <= 0.0 => own,
                (true, false) => wants,
                (false, true) => own,
                _ => wants.min(own),
            };
        }
        let skipped = match self.offset {
            Amount::Rows(rows) if wants > 0.0 => rows,
            Amount::Unknown if wants > 0.0 => GUESSED_SHARE,
            _ => return wants,
        };
        match (is_count(wants), is_count(skipped)) {
            (true, true) => wants + skipped,
            (true, false) => skipped,
            (false, true) => wants,
            (false, false) => Some(wants + skipped).filter(|&share| share < 1.0).unwrap_or(0.0),
        }
    }

    /// Cuts the rows and costs of a path that so far has its input's.
    #[doc(alias = "adjust_limit_rows_costs")]
    pub(super) fn apply<'m, D: Design>(&self, path: Path<'m, D>) -> Path<'m, D> {
        let (input, input_rows) = (path.cost.get(), path.rows);
        let cost_of =
            |rows: f64| if input_rows > 0.0 { (input.total - input.startup) * rows / input_rows } else { 0.0 };
        let resolve = |amount: Amount| match amount {
            Amount::Absent => None,
            Amount::Unknown => Some(clamp_rows(input_rows * GUESSED_SHARE)),
            Amount::Rows(rows) => Some(rows),
        };
        let (mut cost, mut rows): (Cost, f64) = (input, input_rows);
        if let Some(skipped) = resolve(self.offset) {
            cost.startup += cost_of(skipped.min(rows));
            rows = (rows - skipped).max(1.0);
        }
        if let Some(count) = resolve(self.count) {
            cost.total = cost.startup + cost_of(count.min(rows));
            rows = count.min(rows).max(1.0);
        }
        Path { rows, cost: Cell::new(cost), ..path }
    }
}
