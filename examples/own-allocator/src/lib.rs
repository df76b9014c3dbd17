//! An allocator for pgloop from outside it: each memory context is one of the `bumpalo` crate's arenas.

use std::alloc::Layout;
use std::ptr::NonNull;

use pgloop::allocator::{Allocate, BlockSizes};

/// `--alloc bumpalo`. Its blocks come from the global allocator, and a reset keeps the newest, which is the largest.
pub struct Bumpalo(bumpalo::Bump<8>);

// SAFETY: an arena's allocations are aligned as asked, do not overlap, and last until it is reset or dropped.
unsafe impl Allocate for Bumpalo {
    const NAME: &'static str = "bumpalo";
    const SUMMARY: &'static str = "the bumpalo crate's arena";
    const REUSES_CHUNKS: bool = false;

    fn new(sizes: BlockSizes) -> Self {
        let arena = bumpalo::Bump::with_min_align_and_capacity(sizes.first);
        arena.set_allocation_limit(Some(sizes.most_held));
        Bumpalo(arena)
    }

    #[inline]
    fn alloc(&mut self, size: usize) -> Option<NonNull<u8>> {
        self.0.try_alloc_layout(Layout::from_size_align(size, 8).ok()?).ok()
    }

    #[inline]
    unsafe fn free(&mut self, _: NonNull<u8>) {}

    fn reset(&mut self) {
        self.0.reset();
    }

    fn held(&self) -> usize {
        self.0.allocated_bytes()
    }
}
