//! The conformance suite, on every allocator and on a wrong one; and Slab, which it does not suit.

use std::ptr::NonNull;

use pgloop_base::{SqlState, abort};
use pgloop_conformance::check_allocator;
use pgloop_memory::{Allocate, Allocator, BlockSizes, Context, Owned};
use proptest::prelude::*;

use crate::Memory;

#[test]
fn every_allocator_conforms() {
    Allocator::ALL.iter().for_each(|allocator| check_allocator(*allocator));
}

#[test]
#[cfg_attr(miri, ignore = "the suite leaves that check out")]
fn an_allocator_that_never_gives_back_fails_the_suite() {
    struct Leaky(usize, usize, Vec<Vec<u64>>);
    // SAFETY: each chunk is an allocation of its own, which lasts as long as the context.
    unsafe impl Allocate for Leaky {
        const NAME: &'static str = "leaky";
        const SUMMARY: &'static str = "";
        const REUSES_CHUNKS: bool = false;

        fn new(sizes: BlockSizes) -> Self {
            Leaky(0, sizes.most_held, Vec::new())
        }
        fn alloc(&mut self, size: usize) -> Option<NonNull<u8>> {
            self.0 = self.0.checked_add(size)?.checked_add(8).filter(|held| *held <= self.1)?;
            self.2.push(vec![0; size.div_ceil(8)]);
            NonNull::new(self.2.last_mut()?.as_mut_ptr().cast())
        }
        unsafe fn free(&mut self, _: NonNull<u8>) {}
        fn reset(&mut self) {}
        fn held(&self) -> usize {
            self.0
        }
    }
    let failure = std::panic::catch_unwind(|| check_allocator(Allocator::of::<Leaky>())).unwrap_err();
    assert_eq!(failure.downcast_ref::<String>().unwrap(), "the allocator leaky holds more after each reset");
}

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn a_slabs_chunks_keep_their_bytes(frees in prop::collection::vec(prop::option::weighted(0.4, any::<usize>()), 0..600)) {
        Context::new(Allocator::Slab).scope(&(), |mcx: Memory<'_>, _| {
            let mut chunks = Vec::new();
            for (step, free) in frees.iter().enumerate() {
                match free.filter(|_| !chunks.is_empty()) {
                    None => chunks.push((Owned::new(mcx, [step; 100]), step)),
                    Some(at) => {
                        let (chunk, fill) = chunks.swap_remove(at % chunks.len());
                        assert_eq!(*chunk, [fill; 100]);
                        chunk.free(mcx);
                    }
                }
            }
            assert!(chunks.iter().all(|(chunk, fill)| **chunk == [*fill; 100]));
        });
    }
}

#[test]
fn a_slab_keeps_ten_empty_blocks_and_refuses_another_size() {
    let mut slab = Context::new(Allocator::Slab);
    let empty = slab.usage().held;
    slab.lend(&(), |mcx: Memory<'_>, _| {
        // A block has room for 92 chunks of 88.
        let chunks = Vec::from_iter((0..92 * 15).map(|_| Owned::new(mcx, [0_u64; 10])));
        chunks.into_iter().for_each(|chunk| chunk.free(mcx));
    });
    assert_eq!([slab.usage().peak_held, slab.usage().held], [15, 10].map(|blocks| empty + blocks * 8192));
    let refused = abort::catch(|| Ok(slab.scope(&(), |mcx: Memory<'_>, _| *mcx.node(1_u64))));
    assert_eq!(refused.unwrap_err().sqlstate(), SqlState::FEATURE_NOT_SUPPORTED);
}
