//! AllocSet: sizes round up to a power of two, and a freed chunk waits on its size's free list.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::thread::LocalKey;

use super::BlockSizes;
use super::blocks::{Block, Blocks, Kind, OwnedBlock};
use super::label::Label;
use super::source::{Libc, Source};
use super::spares::Spares;
use crate::header::{Chunk, Header, State, check_size, round_up};

/// A server's classes are of 8, 16, ... 8192 bytes.
const USUAL_CLASSES: usize = 11;
/// With a higher chunk limit they go on to 1 MB.
const MOST_CLASSES: usize = 18;
pub(super) const HIGHEST_CHUNK_LIMIT: usize = class_size(MOST_CLASSES - 1);
const BLOCK_HEADER: usize = 40;
/// In place of a label's value: the chunk has a block of its own.
const DEDICATED: usize = 1 << 30;

pub(super) trait Flavor: 'static {
    type Source: Source;
    /// Its chunks' headers are two words, the size and the context. Later ones are a [`Label`].
    const IS_15: bool = false;
    /// Without them sizes round only to 8, and a label has the size in place of its class.
    const HAS_FREE_LISTS: bool = true;

    fn spares() -> &'static LocalKey<RefCell<Spares<Self::Source>>>;
}

macro_rules! flavors {
    ($($flavor:ident on $source:ty { $($constants:tt)* })*) => {$(
        pub(super) struct $flavor;

        impl Flavor for $flavor {
            type Source = $source;
            $($constants)*

            #[inline]
            fn spares() -> &'static LocalKey<RefCell<Spares<$source>>> {
                thread_local!(static SPARES: RefCell<Spares<$source>> = const { RefCell::new(Spares::new()) });
                &SPARES
            }
        }
    )*};
}
flavors! {
    Current on Libc {}
    Version15 on Libc { const IS_15: bool = true; }
    NoFreeLists on Libc { const HAS_FREE_LISTS: bool = false; }
}

#[cfg(feature = "mimalloc")]
flavors! { OnMimalloc on super::source::Mimalloc {} }

pub(super) fn create<F: Flavor>(sizes: BlockSizes) -> NonNull<Header> {
    match sizes.chunk_limit.is_some_and(|limit| limit > class_size(USUAL_CLASSES - 1)) {
        true => Aset::<F, MOST_CLASSES>::create(sizes),
        false => Aset::<F, USUAL_CLASSES>::create(sizes),
    }
}

#[repr(C)]
struct Aset<F: Flavor, const CLASSES: usize> {
    header: Header,
    /// The block that chunks are carved from.
    current: *mut Block,
    /// A free chunk's first word points to the next.
    free_lists: [*mut u8; CLASSES],
    blocks: Blocks<BlocksOf<F>>,
    chunk_limit: u32,
    /// As in a server, every palloc notes that there is something to reset. Only deleting looks: a reset that is asked
    /// for is made, so that an arm with no pallocs pays for it as the others do.
    is_reset: bool,
    is_recycled: bool,
}

struct BlocksOf<F>(PhantomData<F>);

impl<F: Flavor> Kind for BlocksOf<F> {
    type Source = F::Source;
    const BLOCK_HEADER: usize = BLOCK_HEADER;
}

#[inline(always)]
const fn class_of(size: usize) -> usize {
    if size > 8 { (size as u32 - 1).ilog2() as usize - 2 } else { 0 }
}

#[inline(always)]
const fn class_size(class: usize) -> usize {
    8 << class
}

impl<F: Flavor, const CLASSES: usize> Aset<F, CLASSES> {
    const CHUNK_HEADER: usize = if F::IS_15 { 16 } else { 8 };
    const CONTEXT_BYTES: usize = 8 * CLASSES + if F::IS_15 { 136 } else { 112 };

    #[inline]
    fn create(sizes: BlockSizes) -> NonNull<Header> {
        const { assert!(size_of::<Self>() <= Self::CONTEXT_BYTES) };
        let chunk_limit = sizes.chunk_limit(class_size(CLASSES - 1), 4, BLOCK_HEADER, Self::CHUNK_HEADER) as u32;
        let is_recycled = sizes.is_preset;
        let take = |spares: &RefCell<Spares<_>>| spares.borrow_mut().take((sizes.first as u32, CLASSES));
        if is_recycled && let Ok(Some(spare)) = F::spares().try_with(take) {
            // SAFETY: this flavor's spare contexts of this shape have this type, and are reset and unowned.
            let context = unsafe { spare.cast::<Self>().as_mut() };
            (context.chunk_limit, context.blocks.largest_size) = (chunk_limit, sizes.largest as u32);
            context.header.peak_held = context.header.held;
            return spare;
        }
        let (start, blocks) = Blocks::with_keeper(sizes, Self::CONTEXT_BYTES);
        let header = Header::new(Self::METHODS, start.cast().as_ptr(), sizes.first);
        let (current, free_lists) = (blocks.keeper, [ptr::null_mut(); CLASSES]);
        // SAFETY: `start` has room for the context.
        unsafe {
            start.cast().write(Self { header, current, free_lists, blocks, chunk_limit, is_reset: true, is_recycled })
        };
        start.cast()
    }

    /// Writes the header of a chunk of `size` bytes and this `class` at `start`, in `block`.
    #[inline(always)]
    unsafe fn label(&self, start: *mut u8, block: *mut Block, size: usize, class: usize) -> Chunk {
        // SAFETY: the caller passes room for a header and the chunk.
        unsafe {
            let chunk = NonNull::new_unchecked(start.add(Self::CHUNK_HEADER));
            if F::IS_15 {
                start.cast::<usize>().write(size);
                start.cast::<*mut Header>().add(1).write(self.header.current);
            } else {
                Label::write(chunk, block, if F::HAS_FREE_LISTS { class } else { size });
            }
            chunk
        }
    }

    /// The size and the class of a chunk, unless it has a block of its own.
    #[inline(always)]
    unsafe fn read_label(chunk: Chunk) -> Option<(usize, usize)> {
        // SAFETY: the caller passes a live chunk.
        let value = unsafe { if F::IS_15 { chunk.cast::<usize>().sub(2).read() } else { Label::value(chunk) } };
        match value {
            DEDICATED => None,
            size if F::IS_15 || !F::HAS_FREE_LISTS => Some((size, class_of(size))),
            class => Some((class_size(class), class)),
        }
    }

    #[inline(always)]
    fn carve(&mut self, size: usize, class: usize) -> Option<Chunk> {
        // SAFETY: the current block is live; the bytes taken were unused, and have room for a header.
        unsafe {
            let (block, space) = (self.current, size + Self::CHUNK_HEADER);
            let start = (*block).unused.next;
            if (*block).unused.room() < space {
                return None;
            }
            (*block).unused.next = start.add(space);
            Some(self.label(start, block, size, class))
        }
    }

    #[inline(always)]
    unsafe fn push_free(&mut self, chunk: Chunk, class: usize) {
        // SAFETY: the caller passes an unused chunk of this class, which has at least one word.
        unsafe {
            let list = self.free_lists.get_unchecked_mut(class);
            chunk.cast().write(*list);
            *list = chunk.as_ptr();
        }
    }

    #[cold]
    #[inline(never)]
    fn alloc_in_new_block(&mut self, size: usize, class: usize) -> Chunk {
        // The old block's tail is too short for this class, but not for smaller ones.
        for smaller in (0..class).rev().filter(|_| F::HAS_FREE_LISTS) {
            while let Some(chunk) = self.carve(class_size(smaller), smaller) {
                // SAFETY: the chunk is new.
                unsafe { self.push_free(chunk, smaller) };
            }
        }
        self.current = self.blocks.add_next(&mut self.header, size + Self::CHUNK_HEADER);
        self.carve(size, class).expect("the new block fits the chunk")
    }

    #[inline(never)]
    fn alloc_dedicated(&mut self, size: usize) -> Chunk {
        check_size(size);
        let start = self.blocks.add_dedicated(&mut self.header, round_up(size) + Self::CHUNK_HEADER).as_ptr();
        // SAFETY: the block has room for the header.
        unsafe { self.label(start, start.sub(BLOCK_HEADER).cast(), DEDICATED, DEDICATED) }
    }

    fn dedicated_block(chunk: Chunk) -> *mut Block {
        chunk.as_ptr().wrapping_sub(Self::CHUNK_HEADER + BLOCK_HEADER).cast()
    }
}

// SAFETY: the header is first, and a chunk is new, or taken off the free list that it was put on once.
unsafe impl<F: Flavor, const CLASSES: usize> State for Aset<F, CLASSES> {
    const IS_BEFORE_17: bool = F::IS_15;

    #[inline(always)]
    fn alloc(&mut self, size: usize) -> Chunk {
        self.is_reset = false;
        if size > self.chunk_limit as usize {
            return self.alloc_dedicated(size);
        }
        let (size, class) = if F::HAS_FREE_LISTS {
            let class = class_of(size);
            // SAFETY: the chunk limit is within the classes, and a free chunk's first word is its link.
            unsafe {
                let list = self.free_lists.get_unchecked_mut(class);
                if let Some(chunk) = NonNull::new(*list) {
                    *list = chunk.cast().read();
                    return chunk;
                }
            }
            (class_size(class), class)
        } else {
            (round_up(size), 0)
        };
        self.carve(size, class).unwrap_or_else(|| self.alloc_in_new_block(size, class))
    }

    #[inline(always)]
    unsafe fn owner(_: *mut Self, chunk: Chunk) -> *mut Self {
        // SAFETY: the caller passes a live chunk, whose header or block has its context.
        unsafe {
            if F::IS_15 {
                chunk.cast::<*mut Self>().sub(1).read()
            } else {
                (*Label::block::<OwnedBlock>(chunk)).owner.cast()
            }
        }
    }

    #[inline]
    unsafe fn free(&mut self, chunk: Chunk) {
        // SAFETY: the caller passes a live chunk of this context, and is done with it.
        unsafe {
            match Self::read_label(chunk) {
                None => self.blocks.remove(&mut self.header, Self::dedicated_block(chunk)),
                Some((_, class)) if F::HAS_FREE_LISTS => self.push_free(chunk, class),
                Some(_) => {}
            }
        }
    }

    unsafe fn realloc(&mut self, chunk: Chunk, _: usize, size: usize) -> Chunk {
        // SAFETY: the caller passes a live chunk of this context; a resized block keeps the chunk's header.
        unsafe {
            match Self::read_label(chunk) {
                None => {
                    check_size(size);
                    let (block, needed) = (Self::dedicated_block(chunk), round_up(size) + Self::CHUNK_HEADER);
                    self.blocks.resize_dedicated(&mut self.header, block, needed).add(Self::CHUNK_HEADER)
                }
                Some((room, _)) if size <= room => chunk,
                // A server is not told how much is in use, so it copies it all.
                Some((room, _)) => self.relocate(chunk, room, size),
            }
        }
    }

    unsafe fn space(&self, chunk: Chunk, requested: usize) -> usize {
        // SAFETY: the caller passes a live chunk.
        unsafe {
            match Self::read_label(chunk) {
                None => Block::size(Self::dedicated_block(chunk)) - BLOCK_HEADER,
                Some(_) if requested == 0 && !F::HAS_FREE_LISTS => 0,
                Some((size, _)) => size + Self::CHUNK_HEADER,
            }
        }
    }

    #[inline]
    unsafe fn reset(&mut self) {
        self.free_lists = [ptr::null_mut(); CLASSES];
        // SAFETY: the caller is done with every chunk.
        unsafe { self.blocks.reset(&mut self.header) };
        (self.current, self.is_reset) = (self.blocks.keeper, true);
    }

    unsafe fn delete(this: *mut Self) {
        // SAFETY: the caller is done with the context, which starts the keeper's allocation.
        unsafe {
            if !(*this).is_reset {
                (*this).reset();
            }
            let (context, shape) = (NonNull::new_unchecked(this.cast()), ((*this).header.held as u32, CLASSES));
            if !(*this).is_recycled || F::spares().try_with(|spares| spares.borrow_mut().put(context, shape)).is_err() {
                F::Source::give_back(this.cast());
            }
        }
    }
}
