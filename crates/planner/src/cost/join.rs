//! The costs of joins. Each has a cheap lower bound, which rules out most paths before they are made.

use super::{
    CPU_OPERATOR_COST, CPU_TUPLE_COST, HASH_BYTES, PAGE_BYTES, SEQ_PAGE_COST, WORK_BYTES, aligned, clamp_rows,
    round_to_even, stored_bytes,
};
use crate::state::{Cost, QualCost};

/// One side of a join.
#[derive(Clone, Copy)]
pub(crate) struct JoinInput {
    pub(crate) cost: Cost,
    pub(crate) rows: f64,
    pub(crate) width: i32,
}

/// For a join that goes on to the next outer row at the first match.
#[derive(Clone, Copy)]
pub(crate) struct FirstMatch {
    /// The share of outer rows that have a match.
    pub(crate) matched_share: f64,
    /// How many matches each of those has.
    pub(crate) matches: f64,
}

impl FirstMatch {
    /// The outer rows that match, and the share of the inner side that each reads, allowing for an uneven spread.
    #[inline]
    fn matched_and_scanned(self, outer_rows: f64) -> (f64, f64) {
        (round_to_even(outer_rows * self.matched_share), 2.0 / (self.matches + 1.0))
    }
}

impl Cost {
    /// With the cost of testing `quals` on `tested` rows, and of passing each on.
    #[inline]
    fn testing(self, quals: QualCost, tested: f64) -> Cost {
        self.evaluating(QualCost { per_tuple: CPU_TUPLE_COST + quals.per_tuple, ..quals }, tested)
    }

    /// With the cost of evaluating something for `rows` rows.
    #[inline]
    pub(crate) fn evaluating(self, cost: QualCost, rows: f64) -> Cost {
        Cost { startup: self.startup + cost.startup, total: self.total + cost.startup + cost.per_tuple * rows }
    }

    #[inline]
    fn plus_run(self, run: f64) -> Cost {
        Cost { total: self.total + run, ..self }
    }
}

pub(crate) struct NestLoopCost {
    pub(crate) outer: JoinInput,
    pub(crate) inner: JoinInput,
    pub(crate) rescan: Cost,
    pub(crate) first_match: Option<FirstMatch>,
}

impl NestLoopCost {
    #[inline]
    pub(crate) fn lower_bound(&self) -> Cost {
        let (outer, inner, rescans) = (self.outer, self.inner, (self.outer.rows - 1.0).max(0.0));
        let scans = if self.first_match.is_some() { 0.0 } else { inner.cost.run() + rescans * self.rescan.run() };
        Cost::up_front(outer.cost.startup + inner.cost.startup)
            .plus_run(outer.cost.run() + rescans * self.rescan.startup + scans)
    }

    /// If an index enforces all the join's conditions, a row without a match costs next to nothing.
    #[inline(always)]
    pub(crate) fn finish(&self, quals: QualCost, is_indexed: bool) -> Cost {
        let (outer_rows, inner_rows) = (self.outer.rows.max(1.0), self.inner.rows.max(1.0));
        let Some(first_match) = self.first_match else {
            return self.lower_bound().testing(quals, outer_rows * inner_rows);
        };
        let (matched, scanned) = first_match.matched_and_scanned(outer_rows);
        let (unmatched, first, again) = (outer_rows - matched, self.inner.cost.run(), self.rescan.run());
        let (scans, tested) = if is_indexed {
            ((first + (matched - 1.0).max(0.0) * again) * scanned + unmatched * again / inner_rows, matched * scanned)
        } else {
            // The first scan is charged in full, to a row without a match if there is one.
            let later =
                if unmatched >= 1.0 { matched * scanned + unmatched - 1.0 } else { (matched - 1.0).max(0.0) * scanned };
            (first + later * again, matched * scanned + unmatched)
        };
        self.lower_bound().plus_run(scans).testing(quals, tested * inner_rows)
    }
}

/// The cost of asking a cache for the rows of one of `distinct` keys, on average over `calls`.
#[doc(alias = "cost_memoize_rescan")]
pub(crate) fn memoized_rescan_cost(input: JoinInput, key_bytes: f64, calls: f64, distinct: f64) -> Cost {
    const ENTRY_BYTES: f64 = 48.0;
    const ROW_LINK_BYTES: f64 = 16.0;
    let entry_bytes = stored_bytes(input.rows, input.width) + ENTRY_BYTES + ROW_LINK_BYTES * input.rows + key_bytes;
    let cached_share = ((HASH_BYTES / entry_bytes).floor() / distinct).min(1.0);
    let misses = 1.0 - (calls - distinct) / calls * cached_share;
    let evicting = (1.0 - cached_share) * (CPU_TUPLE_COST + CPU_OPERATOR_COST / 10.0 * input.rows);
    let storing = CPU_TUPLE_COST + CPU_OPERATOR_COST * input.rows;
    Cost {
        startup: input.cost.startup * misses + CPU_TUPLE_COST,
        total: input.cost.total * misses + CPU_OPERATOR_COST + evicting + storing,
    }
}

/// The costs of the inputs include their sorts.
pub(crate) struct MergeCost {
    pub(crate) outer: JoinInput,
    pub(crate) inner: JoinInput,
}

/// What the full cost of a merge join depends on.
pub(crate) struct MergeWork {
    pub(crate) merge_quals: QualCost,
    pub(crate) other_quals: QualCost,
    /// The pairs that pass the merge clauses.
    pub(crate) pairs: f64,
    /// Whether it never needs to restore a mark on the inner side.
    pub(crate) never_rewinds: bool,
    pub(crate) outer_is_unique: bool,
    pub(crate) inner_is_sorted_here: bool,
    pub(crate) inner_can_rewind: bool,
}

impl MergeCost {
    #[inline]
    pub(crate) fn lower_bound(&self) -> Cost {
        let (outer, inner) = (self.outer.cost, self.inner.cost);
        Cost { startup: outer.startup + inner.startup, total: outer.total + inner.total }
    }

    /// The cost, and whether to materialize the inner side.
    #[inline]
    pub(crate) fn finish(&self, work: &MergeWork) -> (Cost, bool) {
        let (outer_rows, inner_rows) = (self.outer.rows.max(1.0), self.inner.rows.max(1.0));
        let inner_reads =
            if work.never_rewinds || work.outer_is_unique { inner_rows } else { work.pairs.max(inner_rows) };
        let bare = self.inner.cost.run() * (inner_reads / inner_rows - 1.0);
        let stored = CPU_OPERATOR_COST * inner_reads;
        let must_store = match work.inner_is_sorted_here {
            true => stored_bytes(inner_rows, self.inner.width) > WORK_BYTES,
            false => !work.inner_can_rewind,
        };
        let materialize = !work.never_rewinds && (stored < bare || must_store);
        let merging = self.lower_bound().plus_run(if materialize { stored } else { bare });
        (
            merging.evaluating(work.merge_quals, outer_rows + inner_reads).testing(work.other_quals, work.pairs),
            materialize,
        )
    }
}

pub(crate) struct HashCost {
    pub(crate) outer: JoinInput,
    pub(crate) inner: JoinInput,
    pub(crate) keys: f64,
}

/// What the full cost of a hash join depends on.
pub(crate) struct HashWork {
    pub(crate) hash_quals: QualCost,
    pub(crate) other_quals: QualCost,
    /// The share of the inner rows that one probe meets.
    pub(crate) bucket_share: f64,
    pub(crate) matching: Matching,
}

pub(crate) enum Matching {
    /// This many pairs pass the hash clauses.
    All(f64),
    First {
        first_match: FirstMatch,
        is_anti: bool,
    },
}

impl HashCost {
    /// The buckets of all batches together, and whether there are several batches.
    #[inline]
    pub(crate) fn table(inner: JoinInput) -> (f64, bool) {
        const ROW_OVERHEAD: f64 = 32.0;
        const POINTER_BYTES: f64 = 8.0;
        let buckets = match inner.rows {
            ..=1024.0 => 1024.0,
            rows => (rows.min(1e18) as u64).next_power_of_two() as f64,
        };
        (buckets, inner.rows * (ROW_OVERHEAD + aligned(inner.width)) + buckets * POINTER_BYTES > HASH_BYTES)
    }

    #[inline]
    pub(crate) fn lower_bound(&self) -> Cost {
        let (outer, inner, hashing) = (self.outer, self.inner, CPU_OPERATOR_COST * self.keys);
        let mut startup = outer.cost.startup + inner.cost.total + (hashing + CPU_TUPLE_COST) * inner.rows;
        let mut run = outer.cost.run() + hashing * outer.rows;
        if Self::table(inner).1 {
            let writing = |side: JoinInput| SEQ_PAGE_COST * (stored_bytes(side.rows, side.width) / PAGE_BYTES).ceil();
            startup += writing(inner);
            run += writing(inner) + 2.0 * writing(outer);
        }
        Cost::up_front(startup).plus_run(run)
    }

    /// Comparing hash values spares about half of the tests in a bucket, and nearly all where nothing matches.
    #[inline]
    pub(crate) fn finish(&self, work: &HashWork) -> Cost {
        let (outer_rows, in_bucket) = (self.outer.rows, self.inner.rows * work.bucket_share);
        let (tests, passed) = match work.matching {
            Matching::All(pairs) => (outer_rows * clamp_rows(in_bucket) * 0.5, pairs),
            Matching::First { first_match, is_anti } => {
                let (matched, scanned) = first_match.matched_and_scanned(outer_rows);
                let in_vain = (outer_rows - matched) * clamp_rows(self.inner.rows / Self::table(self.inner).0) * 0.05;
                (
                    matched * clamp_rows(in_bucket * scanned) * 0.5 + in_vain,
                    if is_anti { outer_rows - matched } else { matched },
                )
            }
        };
        self.lower_bound().evaluating(work.hash_quals, tests).testing(work.other_quals, passed)
    }
}
