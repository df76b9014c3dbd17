//! Bump: chunks side by side, with no headers.
//!
//! A server's Bump refuses pfree and repalloc, so its lists cannot live there. Here pfree does nothing, and repalloc
//! copies to a new chunk and leaves the old one until the reset.

use std::ptr::NonNull;

use super::BlockSizes;
use super::blocks::{Blocks, Kind};
use super::source::{Libc, Source};
use crate::header::{Chunk, Header, State, check_size, round_up};

const CONTEXT_BYTES: usize = 112;

/// The current block's unused part is the header's window.
#[repr(C)]
pub(super) struct Bump {
    header: Header,
    blocks: Blocks<Bump>,
    chunk_limit: usize,
}

impl Kind for Bump {
    type Source = Libc;
    const BLOCK_HEADER: usize = 32;
}

impl Bump {
    pub(super) fn create(sizes: BlockSizes) -> NonNull<Header> {
        const { assert!(size_of::<Bump>() <= CONTEXT_BYTES) };
        let (start, blocks) = Blocks::with_keeper(sizes, CONTEXT_BYTES);
        let mut header = Header::new(Self::METHODS, start.cast().as_ptr(), sizes.first);
        let chunk_limit = sizes.chunk_limit(sizes.largest, 8, Self::BLOCK_HEADER, 0);
        // SAFETY: the keeper is live, and `start` has room for the context before it.
        unsafe {
            header.window = (*blocks.keeper).unused;
            start.cast().write(Bump { header, blocks, chunk_limit });
        }
        start.cast()
    }

    #[cold]
    #[inline(never)]
    fn alloc_slowly(&mut self, size: usize) -> Chunk {
        check_size(size);
        let size = round_up(size.max(1));
        if size > self.chunk_limit {
            return self.blocks.add_dedicated(&mut self.header, size);
        }
        if size > self.header.window.room() {
            let block = self.blocks.add_next(&mut self.header, size);
            // SAFETY: the block is new.
            self.header.window = unsafe { (*block).unused };
        }
        self.alloc(size)
    }
}

// SAFETY: the header is first, and each chunk is cut from an unused window or has its own block.
unsafe impl State for Bump {
    #[inline(always)]
    fn alloc(&mut self, size: usize) -> Chunk {
        self.header.window.take(size).unwrap_or_else(|| self.alloc_slowly(size))
    }

    unsafe fn free(&mut self, _: Chunk) {}

    unsafe fn realloc(&mut self, chunk: Chunk, keep: usize, size: usize) -> Chunk {
        // SAFETY: the caller's contract.
        unsafe { self.relocate(chunk, keep, size) }
    }

    unsafe fn space(&self, _: Chunk, requested: usize) -> usize {
        round_up(requested)
    }

    unsafe fn reset(&mut self) {
        // SAFETY: the caller is done with every chunk, and the keeper stays.
        unsafe {
            self.blocks.reset(&mut self.header);
            self.header.window = (*self.blocks.keeper).unused;
        }
    }

    unsafe fn delete(this: *mut Self) {
        // SAFETY: the caller is done with the context, which starts the keeper's allocation.
        unsafe {
            (*this).reset();
            Libc::give_back(this.cast());
        }
    }
}
