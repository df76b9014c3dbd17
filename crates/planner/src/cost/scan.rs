//! The costs of scans other than through an index, and of appending them.

use super::{CPU_OPERATOR_COST, CPU_TUPLE_COST, RANDOM_PAGE_COST, SEQ_PAGE_COST, round_up};
use crate::state::{Cost, QualCost};

/// The share of a row's usual handling that Append and Merge Append need, since they only pass it on.
const APPEND_SHARE: f64 = 0.5;

/// What every scan does with the rows that it fetches: test them, and compute its target for those that pass.
#[derive(Clone, Copy)]
pub(crate) struct ScanWork {
    pub(crate) fetched: f64,
    pub(crate) quals: QualCost,
    pub(crate) rows: f64,
    pub(crate) target: QualCost,
}

impl ScanWork {
    /// The cost of the scan, given that of fetching.
    #[inline]
    pub(crate) fn after(self, fetching: Cost) -> Cost {
        let startup = self.quals.startup + self.target.startup;
        let run = (CPU_TUPLE_COST + self.quals.per_tuple) * self.fetched + self.target.per_tuple * self.rows;
        Cost { startup: fetching.startup + startup, total: fetching.total + startup + run }
    }
}

impl Cost {
    /// Work that is spread over the rows.
    #[inline]
    pub(crate) fn running(total: f64) -> Cost {
        Cost { startup: 0.0, total }
    }

    /// Work that is all done before the first row.
    #[inline]
    pub(crate) fn up_front(total: f64) -> Cost {
        Cost { startup: total, total }
    }

    #[inline]
    pub(crate) fn run(self) -> f64 {
        self.total - self.startup
    }
}

/// The distinct pages that `fetches` fetches at random touch, if the cache holds them all (Mackert and Lohman).
#[inline]
#[doc(alias = "index_pages_fetched")]
pub(crate) fn pages_touched(fetches: f64, pages: f64) -> f64 {
    let pages = pages.max(1.0);
    round_up(2.0 * pages * fetches / (2.0 * pages + fetches)).min(pages)
}

/// The cost of reading, in page order, the pages that hold `fetched` rows. Repeated scans share what they cache.
#[inline]
#[doc(alias = "cost_bitmap_heap_scan")]
pub(crate) fn bitmap_heap_cost(fetched: f64, pages: f64, loops: f64) -> f64 {
    let touched = round_up(pages_touched(fetched * loops, pages) / loops);
    let saving =
        if touched >= 2.0 { (RANDOM_PAGE_COST - SEQ_PAGE_COST) * (touched / pages.max(1.0)).sqrt() } else { 0.0 };
    touched * (RANDOM_PAGE_COST - saving)
}

/// Adds the work of an Append to the summed costs of its children.
#[doc(alias = "cost_append")]
pub(crate) fn append_cost(children: Cost, rows: f64) -> Cost {
    Cost { total: children.total + APPEND_SHARE * CPU_TUPLE_COST * rows, ..children }
}

/// The same for a Merge Append of `count` children.
#[doc(alias = "cost_merge_append")]
pub(crate) fn merge_append_cost(children: Cost, rows: f64, count: usize) -> Cost {
    let count = count.max(2) as f64;
    let sift = 2.0 * CPU_OPERATOR_COST * count.log2();
    append_cost(Cost { startup: children.startup + sift * count, total: children.total + sift * (count + rows) }, rows)
}
