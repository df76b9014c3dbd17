//! The checks that every allocator must pass: random pallocs, pfrees, repallocs and resets, against a model of what each
//! chunk holds.

use std::rc::Rc;

use pgloop_base::{SqlState, abort};
use pgloop_memory::{Allocator, Buffer, Context, Function, Inline, Macro, Mcx, Meter, Palloc, Sizes, Tuning};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const CASES: u32 = if cfg!(miri) { 1 } else { 24 };
const MAX_OPERATIONS: usize = if cfg!(miri) { 40 } else { 200 };

/// Checks that `allocator` keeps its chunks' bytes, gives its memory back, and keeps to the limit for one context. The
/// cases are seeded, so they repeat.
///
/// # Panics
/// If it does not, with the shortest failing series of operations that was found.
pub fn check_allocator(allocator: Allocator) {
    let config = Config { cases: CASES, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let sizes = prop::sample::select(&[Sizes::Default, Sizes::Small, Sizes::StartSmall, Sizes::Exact(3000, 3000)][..]);
    let rounds = prop::array::uniform3(prop::collection::vec(operation(), 0..MAX_OPERATIONS));
    let outcome = TestRunner::new(config).run(&(sizes, tuning(), rounds), |(sizes, tuning, rounds)| {
        let mut context = Context::tuned(allocator, sizes, tuning);
        context.scope(&(), |mcx: Mcx<'_, Function>, _| replay(mcx, &rounds[0]));
        context.scope(&(), |mcx: Mcx<'_, Inline>, _| replay(mcx, &rounds[1]));
        let meter = Rc::new(Meter::default());
        let mut context = context.observed(meter.clone());
        context.lend(&(), |mcx: Mcx<'_, Macro>, _| replay(mcx, &rounds[2]));
        prop_assert!(meter.live() <= context.usage().held, "its chunks take more than it says that it holds");
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("the allocator {allocator} does not conform: {failure}");
    }
    if !cfg!(miri) {
        check_resets(allocator);
        check_limit(allocator);
    }
}

fn tuning() -> impl Strategy<Value = Tuning> {
    let one_of = |sizes: &'static [u64]| prop::option::of(prop::sample::select(sizes));
    let flags = (one_of(&[1024, 5000, 65_536]), one_of(&[8192, 1 << 20]), one_of(&[0, 100, 1024, 65_536]));
    flags.prop_map(|(first, largest, limit)| Tuning::new(first, largest, limit).unwrap_or_default())
}

#[derive(Clone, Debug)]
enum Operation {
    Palloc(usize),
    /// Chunks are picked modulo their number.
    Pfree(usize),
    PfreeOldest(usize),
    Grow(usize, usize),
}

fn operation() -> impl Strategy<Value = Operation> {
    let huge = if cfg!(miri) { 20_000 } else { 520_000_usize };
    let size =
        move || prop_oneof![20 => 1..130_usize, 8 => 1..1_100_usize, 3 => 8_000..8_300_usize, 1 => huge..huge + 10_000];
    prop_oneof![
        8 => size().prop_map(Operation::Palloc),
        3 => any::<usize>().prop_map(Operation::Pfree),
        1 => (1..30_usize).prop_map(Operation::PfreeOldest),
        2 => (any::<usize>(), size()).prop_map(|(chunk, more)| Operation::Grow(chunk, more)),
    ]
}

/// Each chunk is filled with a byte of its own, so an overlap or a lost copy shows.
fn replay<'m, C: Palloc>(mcx: Mcx<'m, C>, operations: &[Operation]) {
    let check_and_free = |(chunk, fill): (Buffer<'m, u8>, u8)| {
        assert!(chunk.as_ptr().addr().is_multiple_of(8));
        assert!(*chunk == *vec![fill; chunk.len()], "a chunk was overwritten");
        chunk.free(mcx);
    };
    mcx.node(());
    let mut chunks = Vec::new();
    for (operation, fill) in operations.iter().zip((1..=u8::MAX).cycle()) {
        match *operation {
            Operation::Palloc(size) => {
                let mut chunk = Buffer::with_capacity(mcx, size);
                chunk.extend_from_slice(mcx, &vec![fill; size]);
                chunks.push((chunk, fill));
            }
            _ if chunks.is_empty() => {}
            Operation::Pfree(at) => check_and_free(chunks.remove(at % chunks.len())),
            Operation::PfreeOldest(count) => chunks.drain(..count.min(chunks.len())).for_each(check_and_free),
            Operation::Grow(at, more) => {
                let count = chunks.len();
                let (chunk, fill) = &mut chunks[at % count];
                chunk.extend_from_slice(mcx, &vec![*fill; more]);
            }
        }
    }
    // Half are left to the reset.
    chunks.into_iter().step_by(2).for_each(check_and_free);
}

/// It may keep a block for the next round, but no more with each.
fn check_resets(allocator: Allocator) {
    let mut context = Context::new(allocator);
    let mut held_after = |rounds| {
        for _ in 0..rounds {
            context.scope(&(), |mcx: Mcx<'_, Function>, _| (0..1000).for_each(|_| _ = mcx.node([0_u64; 20])));
        }
        context.usage().held
    };
    assert!(held_after(10) >= held_after(50), "the allocator {allocator} holds more after each reset");

    let mut held_after = |pairs| {
        context.lend(&(), |mcx: Mcx<'_, Function>, _| (0..pairs).for_each(|_| palloc(mcx, 100).free(mcx)));
        context.usage().held
    };
    let reuses = held_after(10_000) >= held_after(50_000);
    assert_eq!(reuses, allocator.reuses_chunks(), "the allocator {allocator} is wrong about reusing chunks");
}

fn check_limit(allocator: Allocator) {
    let mut context = Context::new(allocator);
    for (size, count) in [(usize::MAX, 1), (1 << 29, 5)] {
        let attempt = || Ok(context.scope(&(), |mcx, _| (0..count).for_each(|_| _ = palloc(mcx, size))));
        let refusal = abort::catch(attempt).err().map(|error| error.sqlstate());
        assert_eq!(refusal, Some(SqlState::OUT_OF_MEMORY), "the allocator {allocator} goes past its limit");
    }
    assert_eq!(context.scope(&(), |mcx: Mcx<'_, Function>, _| *mcx.node(7)), 7);
}

fn palloc(mcx: Mcx<'_, Function>, size: usize) -> Buffer<'_, u8> {
    Buffer::with_capacity(mcx, size)
}
