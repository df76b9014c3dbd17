//! Random pallocs, pfrees, repallocs and resets under every allocator, against a model of what each chunk holds.

use std::rc::Rc;

use pgloop_memory::{Allocator, Buffer, Context, Function, Inline, Macro, Mcx, Meter, Palloc, Sizes};
use proptest::prelude::*;

#[derive(Clone, Debug)]
enum Operation {
    Palloc(usize),
    /// Chunks are picked modulo their number.
    Pfree(usize),
    PfreeOldest(usize),
    Grow(usize, usize),
}

fn operation() -> impl Strategy<Value = Operation> {
    let size =
        || prop_oneof![20 => 1..130_usize, 8 => 1..1_100_usize, 3 => 8_000..8_300_usize, 1 => 520_000..530_000_usize];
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
    let mut chunks = Vec::new();
    for (operation, fill) in operations.iter().zip(1..) {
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

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn chunks_keep_their_bytes_and_a_reset_gives_all_back(
        sizes in prop::sample::select(&[Sizes::Default, Sizes::Small, Sizes::StartSmall][..]),
        rounds in prop::array::uniform3(prop::collection::vec(operation(), 0..200)),
    ) {
        for &allocator in Allocator::ALL {
            let mut context = Context::with_sizes(allocator, sizes);
            let empty = context.usage().held;
            context.scope(&(), |mcx: Mcx<'_, Function>, _| replay(mcx, &rounds[0]));
            context.scope(&(), |mcx: Mcx<'_, Inline>, _| replay(mcx, &rounds[1]));
            let meter = Rc::new(Meter::default());
            let mut context = context.observed(meter.clone());
            context.scope(&(), |mcx: Mcx<'_, Macro>, _| replay(mcx, &rounds[2]));
            prop_assert_eq!((context.usage().held, meter.live()), (empty, 0), "{}", allocator);
            prop_assert!(meter.take_peak() <= context.usage().peak_held, "{}", allocator);
        }
    }
}
