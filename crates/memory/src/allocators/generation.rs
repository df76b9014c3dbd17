//! Generation: sizes round only to 8, a freed chunk is never reused, and a block is freed when all its chunks are.
//!
//! The flavors differ in what a chunk's header holds, and so in how pfree finds the block.

use std::ptr::{self, NonNull};
use std::slice;

use super::BlockSizes;
use super::blocks::{Block, Blocks, Kind, OwnedBlock};
use super::label::Label;
use super::source::{Libc, Source};
use crate::header::{Chunk, Header, State, check_size, round_up};

#[repr(C)]
struct CountedBlock {
    block: OwnedBlock,
    made: u32,
    freed: u32,
}

pub(super) trait Flavor: Default + 'static {
    const CHUNK_HEADER: usize;
    /// 15 tries an empty keeper again when a block fills, and does not rewind the current block.
    const IS_15: bool;

    /// Fills the header before `chunk`.
    unsafe fn label(chunk: Chunk, size: usize, block: *mut Block, context: *mut Header);
    unsafe fn block_of(&mut self, chunk: Chunk) -> *mut Block;

    /// 15's headers start with the context, and end with the size.
    #[inline(always)]
    unsafe fn context_of(chunk: Chunk) -> *mut Header {
        // SAFETY: the caller passes a live chunk.
        unsafe { word::<*mut Header>(chunk, Self::CHUNK_HEADER / 8).read() }
    }

    #[inline(always)]
    unsafe fn size_of(chunk: Chunk) -> usize {
        // SAFETY: the caller passes a live chunk.
        unsafe { word::<usize>(chunk, 1).read() }
    }

    fn block_added(&mut self, _: *mut Block) {}
    fn block_removed(&mut self, _: *mut Block) {}
    fn only_block_left(&mut self, _: *mut Block) {}
}

/// The header's word that is `back` words before the chunk.
#[inline(always)]
fn word<T>(chunk: Chunk, back: usize) -> *mut T {
    chunk.as_ptr().wrapping_sub(8 * back).cast()
}

/// One word: the size, and the distance back to the block.
#[derive(Default)]
pub(super) struct Current;

impl Flavor for Current {
    const CHUNK_HEADER: usize = 8;
    const IS_15: bool = false;

    #[inline(always)]
    unsafe fn label(chunk: Chunk, size: usize, block: *mut Block, _: *mut Header) {
        // SAFETY: the caller passes a chunk with room for its header.
        unsafe { Label::write(chunk, block, size) }
    }

    #[inline(always)]
    unsafe fn block_of(&mut self, chunk: Chunk) -> *mut Block {
        // SAFETY: the caller passes a live chunk.
        unsafe { Label::block(chunk) }
    }

    #[inline(always)]
    unsafe fn context_of(chunk: Chunk) -> *mut Header {
        // SAFETY: the caller passes a live chunk, whose block knows its owner.
        unsafe { (*Label::block::<OwnedBlock>(chunk)).owner }
    }

    #[inline(always)]
    unsafe fn size_of(chunk: Chunk) -> usize {
        // SAFETY: the caller passes a live chunk.
        unsafe { Label::value(chunk) }
    }
}

/// Three words: the context, the block and the size.
#[derive(Default)]
pub(super) struct Version15;

impl Flavor for Version15 {
    const CHUNK_HEADER: usize = 24;
    const IS_15: bool = true;

    #[inline(always)]
    unsafe fn label(chunk: Chunk, size: usize, block: *mut Block, context: *mut Header) {
        // SAFETY: the caller passes a chunk with room for its header.
        unsafe {
            word::<*mut Header>(chunk, 3).write(context);
            word::<*mut Block>(chunk, 2).write(block);
            word::<usize>(chunk, 1).write(size);
        }
    }

    #[inline(always)]
    unsafe fn block_of(&mut self, chunk: Chunk) -> *mut Block {
        // SAFETY: the caller passes a live chunk.
        unsafe { word::<*mut Block>(chunk, 2).read() }
    }
}

/// Two words: the context and the size. The block is found in an array of all blocks, sorted by address.
pub(super) struct Search<const CACHED: bool> {
    sorted: *mut *mut Block,
    len: usize,
    capacity: usize,
    last_found: *mut Block,
}

impl<const CACHED: bool> Default for Search<CACHED> {
    fn default() -> Self {
        // Room for a full context of 8 MB blocks. An array that grew would lie above the blocks in the C library's heap, and
        // keep them from going back to the kernel, which would spare this design alone its page faults.
        let capacity = 320;
        Search { sorted: Libc::take(8 * capacity).cast().as_ptr(), len: 0, capacity, last_found: ptr::null_mut() }
    }
}

impl<const CACHED: bool> Search<CACHED> {
    /// The number of blocks that start below `address`.
    #[inline]
    fn rank(&self, address: usize) -> usize {
        // SAFETY: the array's first `len` entries are written.
        unsafe { slice::from_raw_parts(self.sorted, self.len) }.partition_point(|block| block.addr() < address)
    }
}

impl<const CACHED: bool> Drop for Search<CACHED> {
    fn drop(&mut self) {
        // SAFETY: the array is this value's own.
        unsafe { Libc::give_back(self.sorted.cast()) }
    }
}

impl<const CACHED: bool> Flavor for Search<CACHED> {
    const CHUNK_HEADER: usize = 16;
    const IS_15: bool = true;

    #[inline(always)]
    unsafe fn label(chunk: Chunk, size: usize, _: *mut Block, context: *mut Header) {
        // SAFETY: the caller passes a chunk with room for its header.
        unsafe {
            word::<*mut Header>(chunk, 2).write(context);
            word::<usize>(chunk, 1).write(size);
        }
    }

    #[inline]
    unsafe fn block_of(&mut self, chunk: Chunk) -> *mut Block {
        let (address, last) = (chunk.addr().get(), self.last_found);
        // SAFETY: `last_found` is null or live. The chunk is in a listed block, so some block starts below it.
        unsafe {
            if CACHED && !last.is_null() && (last.addr()..(*last).unused.end.addr()).contains(&address) {
                return last;
            }
            let block = self.sorted.add(self.rank(address) - 1).read();
            if CACHED {
                self.last_found = block;
            }
            block
        }
    }

    fn block_added(&mut self, block: *mut Block) {
        let at = self.rank(block.addr());
        // SAFETY: the array is this value's own, and has room for one more after it is grown.
        unsafe {
            if self.len == self.capacity {
                self.sorted = Libc::resize(self.sorted.cast(), 16 * self.capacity).cast().as_ptr();
                self.capacity *= 2;
            }
            self.sorted.add(at + 1).copy_from(self.sorted.add(at), self.len - at);
            self.sorted.add(at).write(block);
        }
        self.len += 1;
    }

    fn block_removed(&mut self, block: *mut Block) {
        let at = self.rank(block.addr());
        self.len -= 1;
        // SAFETY: the block was listed, so `at` was below the old length.
        unsafe { self.sorted.add(at).copy_from(self.sorted.add(at + 1), self.len - at) };
        self.last_found = ptr::null_mut();
    }

    fn only_block_left(&mut self, block: *mut Block) {
        (self.len, self.last_found) = (0, ptr::null_mut());
        self.block_added(block);
    }
}

#[repr(C)]
pub(super) struct Generation<F> {
    header: Header,
    current: *mut Block,
    /// An emptied block, kept for when the current one fills.
    spare: *mut Block,
    chunk_limit: usize,
    blocks: Blocks<Generation<F>>,
    flavor: F,
}

impl<F: Flavor> Kind for Generation<F> {
    type Source = Libc;
    const BLOCK_HEADER: usize = if F::IS_15 { 48 } else { 56 };
}

impl<F: Flavor> Generation<F> {
    pub(super) fn create(sizes: BlockSizes) -> NonNull<Header> {
        let (start, blocks) = Blocks::with_keeper(sizes, size_of::<Self>());
        let header = Header::new(Self::METHODS, start.cast().as_ptr(), sizes.first);
        let chunk_limit = sizes.chunk_limit(sizes.largest, 8, Self::BLOCK_HEADER, F::CHUNK_HEADER);
        let (current, spare, mut flavor) = (blocks.keeper, ptr::null_mut(), F::default());
        flavor.only_block_left(current);
        // SAFETY: `start` has room for the context.
        unsafe { start.cast().write(Generation { header, current, spare, chunk_limit, blocks, flavor }) };
        start.cast()
    }

    /// Labels and counts the chunk whose header is at `start`, in `block`.
    #[inline(always)]
    unsafe fn finish_chunk(&mut self, block: *mut Block, start: NonNull<u8>, size: usize) -> Chunk {
        // SAFETY: the caller passes a live block, and room in it for a header and `size` bytes.
        unsafe {
            let chunk = start.add(F::CHUNK_HEADER);
            F::label(chunk, size, block, self.header.current);
            (*block.cast::<CountedBlock>()).made += 1;
            chunk
        }
    }

    #[cold]
    #[inline(never)]
    fn alloc_in_another_block(&mut self, size: usize) -> Chunk {
        let (needed, keeper) = (size + F::CHUNK_HEADER, self.blocks.keeper);
        // SAFETY: the keeper is live, and so is the spare unless it is null.
        let is_empty_and_fits = |block: *mut Block| unsafe {
            !block.is_null() && (*block.cast::<CountedBlock>()).made == 0 && (*block).unused.room() >= needed
        };
        let left = self.current;
        self.current = if is_empty_and_fits(self.spare) {
            std::mem::replace(&mut self.spare, ptr::null_mut())
        } else if F::IS_15 && is_empty_and_fits(keeper) {
            keeper
        } else {
            let block = self.blocks.add_next(&mut self.header, needed);
            self.flavor.block_added(block);
            block
        };
        // SAFETY: the block just left is live. If it is empty, no pfree will come to retire it.
        unsafe {
            if (*left.cast::<CountedBlock>()).made == 0 {
                self.retire(left);
            }
        }
        self.alloc(size)
    }

    #[cold]
    #[inline(never)]
    fn alloc_dedicated(&mut self, size: usize) -> Chunk {
        check_size(size);
        let size = round_up(size.max(1));
        let start = self.blocks.add_dedicated(&mut self.header, size + F::CHUNK_HEADER);
        let block = start.as_ptr().wrapping_sub(Self::BLOCK_HEADER).cast();
        self.flavor.block_added(block);
        // SAFETY: the block is new, and was made for this chunk.
        unsafe { self.finish_chunk(block, start, size) }
    }

    /// Deals with a block whose chunks are all freed.
    #[cold]
    unsafe fn retire(&mut self, block: *mut Block) {
        // SAFETY: the caller passes a live block of this context with no live chunk.
        unsafe {
            Self::empty(block);
            if block == self.blocks.keeper || (block == self.current && !F::IS_15) {
                return;
            }
            if block == self.current {
                self.current = self.blocks.keeper;
            }
            if self.spare.is_null() {
                self.spare = block;
            } else {
                self.flavor.block_removed(block);
                self.blocks.remove(&mut self.header, block);
            }
        }
    }

    unsafe fn empty(block: *mut Block) {
        // SAFETY: the caller passes a live block, and is done with its chunks.
        unsafe {
            let counted = block.cast::<CountedBlock>();
            ((*counted).made, (*counted).freed) = (0, 0);
            Blocks::<Self>::rewind(block);
        }
    }
}

// SAFETY: the header is first, and a block is rewound or freed only when it has no live chunk.
unsafe impl<F: Flavor> State for Generation<F> {
    const IS_BEFORE_17: bool = F::IS_15;

    #[inline(always)]
    unsafe fn owner(_: *mut Self, chunk: Chunk) -> *mut Self {
        // SAFETY: the caller passes a live chunk.
        unsafe { F::context_of(chunk).cast() }
    }

    #[inline(always)]
    fn alloc(&mut self, size: usize) -> Chunk {
        if size > self.chunk_limit {
            return self.alloc_dedicated(size);
        }
        // No chunk is empty, so each starts inside its own block.
        let size = round_up(size.max(1));
        // SAFETY: the current block is live.
        unsafe {
            match (*self.current).unused.take(size + F::CHUNK_HEADER) {
                Some(start) => self.finish_chunk(self.current, start, size),
                None => self.alloc_in_another_block(size),
            }
        }
    }

    #[inline]
    unsafe fn free(&mut self, chunk: Chunk) {
        // SAFETY: the caller passes a live chunk of this context, whose block is therefore live.
        unsafe {
            let block = self.flavor.block_of(chunk);
            let counted = block.cast::<CountedBlock>();
            (*counted).freed += 1;
            if (*counted).freed == (*counted).made {
                self.retire(block);
            }
        }
    }

    unsafe fn realloc(&mut self, chunk: Chunk, keep: usize, size: usize) -> Chunk {
        // SAFETY: the caller's contract.
        unsafe { if size <= F::size_of(chunk) { chunk } else { self.relocate(chunk, keep, size) } }
    }

    unsafe fn space(&self, chunk: Chunk, _: usize) -> usize {
        // SAFETY: the caller passes a live chunk.
        unsafe { F::size_of(chunk) + F::CHUNK_HEADER }
    }

    unsafe fn reset(&mut self) {
        // SAFETY: the caller is done with every chunk, and the keeper stays.
        unsafe {
            self.blocks.reset(&mut self.header);
            Self::empty(self.blocks.keeper);
        }
        (self.current, self.spare) = (self.blocks.keeper, ptr::null_mut());
        self.flavor.only_block_left(self.current);
    }

    unsafe fn delete(this: *mut Self) {
        // SAFETY: the caller is done with the context, which starts the keeper's allocation.
        unsafe {
            (*this).reset();
            this.drop_in_place();
            Libc::give_back(this.cast());
        }
    }
}
