//! The chain of blocks that AllocSet, Generation and Bump all carve their chunks from.

use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use super::BlockSizes;
use super::source::Source;
use crate::header::{Header, Window};

/// The start of a block's header; a design may keep more after it.
#[repr(C)]
pub(super) struct Block {
    previous: *mut Block,
    next: *mut Block,
    pub(super) unused: Window,
}

impl Block {
    /// Bytes from the block's header to its end.
    pub(super) unsafe fn size(block: *mut Block) -> usize {
        // SAFETY: the caller passes a live block.
        unsafe { (*block).unused.end.addr() - block.addr() }
    }
}

/// A block as a server's designs have it, so that a chunk leads to its context.
#[repr(C)]
pub(super) struct OwnedBlock {
    pub(super) block: Block,
    pub(super) owner: *mut Header,
}

/// What a design's blocks are like.
pub(super) trait Kind {
    type Source: Source;
    /// If it has room for an [`OwnedBlock`], that is what it starts with.
    const BLOCK_HEADER: usize;
}

/// A context's blocks.
///
/// The keeper shares its allocation with the context and survives resets. The others are in a doubly linked chain.
pub(super) struct Blocks<K> {
    pub(super) keeper: *mut Block,
    others: *mut Block,
    first_size: u32,
    next_size: u32,
    pub(super) largest_size: u32,
    kind: PhantomData<K>,
}

impl<K: Kind> Blocks<K> {
    /// Makes the first allocation: `context_bytes` for the caller to fill, and then the keeper.
    pub(super) fn with_keeper(sizes: BlockSizes, context_bytes: usize) -> (NonNull<u8>, Self) {
        let start = K::Source::take(sizes.first);
        // SAFETY: the smallest first block has room for any context and a block's header.
        let keeper =
            unsafe { Self::format(start.add(context_bytes), sizes.first - context_bytes, start.cast().as_ptr()) };
        let [first_size, largest_size] = [sizes.first, sizes.largest].map(|size| size as u32);
        let (others, kind) = (ptr::null_mut(), PhantomData);
        (start, Blocks { keeper, others, first_size, next_size: first_size, largest_size, kind })
    }

    /// Adds the next block of the doubling sequence, doubled again until `needed` bytes fit.
    pub(super) fn add_next(&mut self, header: &mut Header, needed: usize) -> *mut Block {
        let mut size = self.next_size as usize;
        self.next_size = (size * 2).min(self.largest_size as usize) as u32;
        while size < needed + K::BLOCK_HEADER {
            size *= 2;
        }
        self.add(header, size)
    }

    /// Adds a block that is filled by one chunk of `needed` bytes, a multiple of 8. Returns where the chunk starts.
    pub(super) fn add_dedicated(&mut self, header: &mut Header, needed: usize) -> NonNull<u8> {
        let block = self.add(header, needed + K::BLOCK_HEADER);
        // SAFETY: the block is new.
        unsafe { Self::fill(block) }
    }

    /// Resizes a dedicated block for a chunk of `needed` bytes. Returns where the chunk now starts.
    pub(super) unsafe fn resize_dedicated(
        &mut self,
        header: &mut Header,
        block: *mut Block,
        needed: usize,
    ) -> NonNull<u8> {
        let size = needed + K::BLOCK_HEADER;
        // SAFETY: the caller passes a block of this chain, whose neighbours are then pointed at its new place.
        unsafe {
            let old_size = Block::size(block);
            header.hold(size.saturating_sub(old_size));
            let block = K::Source::resize(block.cast(), size).cast::<Block>().as_ptr();
            header.held -= old_size.saturating_sub(size);
            (*block).unused.end = block.cast::<u8>().add(size);
            self.link(block);
            Self::fill(block)
        }
    }

    /// Gives back a block other than the keeper.
    pub(super) unsafe fn remove(&mut self, header: &mut Header, block: *mut Block) {
        // SAFETY: the caller passes a block of this chain, and is done with it.
        unsafe {
            let Block { previous, next, .. } = *block;
            *previous.as_mut().map_or(&mut self.others, |previous| &mut previous.next) = next;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            header.held -= Block::size(block);
            K::Source::give_back(block.cast());
        }
    }

    /// Gives back all but the keeper, empties that, and restarts the sequence of sizes.
    #[inline]
    pub(super) unsafe fn reset(&mut self, header: &mut Header) {
        // SAFETY: the caller is done with every chunk.
        unsafe {
            let mut block = std::mem::replace(&mut self.others, ptr::null_mut());
            while !block.is_null() {
                let next = (*block).next;
                K::Source::give_back(block.cast());
                block = next;
            }
            Self::rewind(self.keeper);
        }
        self.next_size = self.first_size;
        header.held = self.first_size as usize;
    }

    /// Makes all of a block unused again.
    #[inline]
    pub(super) unsafe fn rewind(block: *mut Block) {
        // SAFETY: the caller passes a live block, and is done with its chunks.
        unsafe { (*block).unused.next = block.cast::<u8>().add(K::BLOCK_HEADER) }
    }

    fn add(&mut self, header: &mut Header, size: usize) -> *mut Block {
        header.hold(size);
        // SAFETY: the allocation is new and has `size` bytes; it goes at the front of the chain.
        unsafe {
            let block = Self::format(K::Source::take(size), size, header.current);
            (*block).next = self.others;
            self.link(block);
            block
        }
    }

    /// Points a block's neighbours at it.
    unsafe fn link(&mut self, block: *mut Block) {
        // SAFETY: the caller passes a live block whose neighbours are live.
        unsafe {
            *(*block).previous.as_mut().map_or(&mut self.others, |previous| &mut previous.next) = block;
            if let Some(next) = (*block).next.as_mut() {
                next.previous = block;
            }
        }
    }

    unsafe fn format(start: NonNull<u8>, size: usize, owner: *mut Header) -> *mut Block {
        const { assert!(K::BLOCK_HEADER >= size_of::<Block>()) };
        let block = start.cast::<Block>().as_ptr();
        // SAFETY: the caller passes `size` bytes, more than a header's. Zeros are null links and empty counts.
        unsafe {
            start.write_bytes(0, K::BLOCK_HEADER);
            (*block).unused = Window { next: start.add(K::BLOCK_HEADER).as_ptr(), end: start.add(size).as_ptr() };
            if K::BLOCK_HEADER >= size_of::<OwnedBlock>() {
                (*block.cast::<OwnedBlock>()).owner = owner;
            }
        }
        block
    }

    unsafe fn fill(block: *mut Block) -> NonNull<u8> {
        // SAFETY: the caller passes a live block.
        unsafe {
            (*block).unused.next = (*block).unused.end;
            NonNull::new_unchecked(block.cast::<u8>().add(K::BLOCK_HEADER))
        }
    }
}
