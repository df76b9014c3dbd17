//! The 2022 thread's sort: 64-byte tuples fill `work_mem`, are sorted, and go as the run is written.
//!
//! A tuple's chunk header decides how many fit, so how many runs there are, and so whether one merge pass is enough.

use std::hint::black_box;
use std::marker::PhantomData;
use std::ops::Range;
use std::rc::Rc;

use pgloop_base::abort;
use pgloop_memory::{Allocator, Context, Function, Mcx, Meter, Owned, Palloc, Sizes};

use crate::engine::{in_phase, new_context};
use crate::{Engine, Failure, Lap, Phase, Probe, Setup};

/// A minimal tuple of six bigints, with its header.
type Tuple = [u64; 8];

const SLOT_BYTES: i64 = 24;
const FIRST_SLOTS: i64 = 1024;
const TAPE_BUFFER_BYTES: i64 = 8 << 10;
const MERGE_BUFFER_BYTES: i64 = 256 << 10;

/// The `sort` workload. One transaction sorts all the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sort {
    pub rows: u64,
    /// In bytes; at least 64 kB.
    pub work_mem: u64,
    /// The thread's rows were already in order.
    pub shuffled: bool,
}

/// How a sort goes under one allocator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Runs {
    /// What a tuple takes, with its chunk header.
    pub tuple_bytes: u64,
    /// The most tuples in the first run.
    pub first_run: u64,
    /// The most in each later one, when tape buffers take their share.
    pub later_runs: u64,
    pub runs: u64,
    /// The most runs that one merge reads.
    pub merge_order: u64,
    /// 0 if the rows fit in memory.
    pub merge_passes: u32,
}

impl Sort {
    /// Works out the runs by a server's accounting. `aset-15` follows 14, and the others 15.
    pub fn runs(self, setup: Setup) -> Runs {
        let (allowed, tuple, allocator) = (self.work_mem as i64, chunk_bytes(setup) as i64, setup.allocator);
        let (order, tapes) = if allocator == Allocator::Aset15 {
            let order = ((allowed - TAPE_BUFFER_BYTES) / (MERGE_BUFFER_BYTES + TAPE_BUFFER_BYTES)).clamp(6, 500);
            (order, order + 1)
        } else {
            let order = (allowed / (MERGE_BUFFER_BYTES + 2 * TAPE_BUFFER_BYTES)).clamp(6, 500);
            (order, order)
        };
        let slots = final_slots(allowed, tuple);
        let for_tuples = allowed - slots * SLOT_BYTES - array_header(allocator);
        let tape_bytes = Some(tapes * TAPE_BUFFER_BYTES).filter(|&bytes| bytes < for_tuples).unwrap_or(0);
        // The tuple that overdraws the memory is the last of its run.
        let run_length = |memory: i64| (memory / tuple + 1).min(slots) as u64;
        let (first_run, later_runs) = (run_length(for_tuples), run_length(for_tuples - tape_bytes));
        let runs = 1 + self.rows.saturating_sub(first_run).div_ceil(later_runs);
        let merge_passes = if self.rows < first_run { 0 } else { (runs - 1).max(1).ilog(order as u64) + 1 };
        Runs { tuple_bytes: tuple as u64, first_run, later_runs, runs, merge_order: order as u64, merge_passes }
    }
}

fn is_before_16(allocator: Allocator) -> bool {
    use Allocator::{Aset15, Generation15, GenerationSearch, GenerationSearchCached};
    matches!(allocator, Aset15 | Generation15 | GenerationSearch | GenerationSearchCached)
}

/// The slot array is in an AllocSet, whatever holds the tuples.
fn array_header(allocator: Allocator) -> i64 {
    if is_before_16(allocator) { 16 } else { 8 }
}

/// The array doubles while at most half of the memory is used, and then grows once more to use it all.
fn final_slots(allowed: i64, tuple: i64) -> i64 {
    let mut slots = FIRST_SLOTS;
    loop {
        let used = slots * (SLOT_BYTES + tuple) + 8;
        if used > allowed {
            return slots;
        }
        if used > allowed - used {
            return (slots as f64 * allowed as f64 / used as f64) as i64;
        }
        slots *= 2;
    }
}

fn chunk_bytes(setup: Setup) -> usize {
    let meter = Rc::new(Meter::default());
    new_context(setup, Sizes::Default, &None).observed(meter.clone()).scope(&(), |mcx: Mcx<'_, Function>, _| {
        mcx.node(Tuple::default());
        meter.live()
    })
}

pub(crate) fn engine<C: Palloc>(sort: Sort, setup: Setup, probe: Option<Rc<dyn Probe>>) -> Box<dyn Engine> {
    let (tuples, runs) = (new_context(setup, Sizes::Default, &probe), sort.runs(setup));
    let frees_each = runs.merge_passes > 0 && is_before_16(setup.allocator);
    Box::new(Sorter::<C> { sort, runs, frees_each, tuples, probe, call: PhantomData })
}

struct Sorter<C> {
    sort: Sort,
    runs: Runs,
    /// Up to 15 a server frees a tuple when it writes it to a tape. Otherwise it only resets their context.
    frees_each: bool,
    tuples: Context,
    probe: Option<Rc<dyn Probe>>,
    call: PhantomData<C>,
}

/// As in a server, the first key is beside the pointer, so comparing does not touch the tuple.
struct Slot<'m> {
    tuple: Owned<'m, Tuple>,
    key: Option<u64>,
}

impl<C: Palloc> Sorter<C> {
    fn sort_all(&mut self) {
        let (mut start, mut length) = (0, self.runs.first_run);
        while start < self.sort.rows {
            let end = self.sort.rows.min(start + length);
            self.sort_run(start..end);
            (start, length) = (end, self.runs.later_runs);
        }
    }

    fn sort_run(&mut self, rows: Range<u64>) {
        let (shuffled, frees_each) = (self.sort.shuffled, self.frees_each);
        self.tuples.scope(&(), |mcx: Mcx<'_, C>, _| {
            // The array is on the global heap, since it is not what is being compared.
            let mut slots = Vec::with_capacity((rows.end - rows.start).min(1 << 24) as usize);
            for row in rows {
                let key = if shuffled { row.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) } else { row };
                slots.push(Slot { tuple: Owned::copied(mcx, [64, 0, key, row, row, row, row, row]), key: Some(key) });
            }
            slots.sort_unstable_by_key(|slot| slot.key);
            for Slot { tuple, .. } in slots {
                black_box(*tuple);
                if frees_each {
                    tuple.free(mcx);
                }
            }
        });
    }
}

impl<C: Palloc> Engine for Sorter<C> {
    fn run(&mut self, transactions: u64) -> Result<Lap, Failure> {
        let probe = self.probe.clone();
        Ok(Lap::of(|| {
            abort::catch(|| {
                (0..transactions).for_each(|_| in_phase(&probe, Phase::Sort, || self.sort_all()));
                Ok(())
            })
        })?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(rows: u64, megabytes: u64, allocator: Allocator) -> Runs {
        Sort { rows, work_mem: megabytes << 20, shuffled: false }.runs(Setup { allocator, ..Setup::default() })
    }

    #[test]
    fn postgresql_15_needs_a_second_merge_pass_at_64_mb() {
        let found = |allocator| {
            let Runs { tuple_bytes, runs, merge_order, merge_passes, .. } = runs(140_247_142, 64, allocator);
            (tuple_bytes, runs, merge_order, merge_passes)
        };
        assert_eq!(found(Allocator::Aset15), (80, 227, 248, 1));
        assert_eq!(found(Allocator::Generation15), (88, 244, 240, 2));
        assert_eq!(found(Allocator::Generation), (72, 209, 240, 1));
        assert_eq!(found(Allocator::Bump), (64, 192, 240, 1));
    }

    #[test]
    fn one_more_row_makes_a_fifth_run_as_on_a_real_server() {
        let four = runs(184_891, 4, Allocator::Bump);
        assert_eq!((four.first_run, four.later_runs, four.runs), (47_662, 45_743, 4));
        assert_eq!(runs(184_892, 4, Allocator::Bump).runs, 5);
    }

    #[test]
    fn rows_that_fit_are_not_merged() {
        let Runs { runs, merge_passes, .. } = runs(1_000, 4, Allocator::Aset);
        assert_eq!((runs, merge_passes), (1, 0));
    }

    #[test]
    fn the_smallest_work_mem_still_makes_progress() {
        for &allocator in Allocator::ALL {
            let runs = Sort { rows: 10_000, work_mem: 64 << 10, shuffled: false }
                .runs(Setup { allocator, ..Setup::default() });
            assert!((300..1024).contains(&runs.first_run) && runs.later_runs > 0, "{runs:?}");
        }
    }
}
