//! AllocSet: sizes round up to a power of two, and a freed chunk waits on its size's free list.

use std::cell::RefCell;
use std::ptr::{self, NonNull};
use std::thread::LocalKey;

use super::Sizes;
use super::blocks::{Block, Blocks};
use super::source::{Libc, Mimalloc, Source};
use crate::header::{Allocate, Chunk, Header, Window, check_size, round_up};

/// Classes of 8, 16, ... 8192 bytes.
const CLASSES: usize = 11;
/// In place of a class: the chunk has a block of its own.
const DEDICATED: usize = 0xff;
/// No context's limit for small chunks is below this.
const SURELY_SMALL: usize = 1024;
const BLOCK_HEADER: usize = 40;
const MAX_SPARE_CONTEXTS: usize = 100;

pub(super) trait Flavor: 'static {
    type Source: Source;
    const CHUNK_HEADER: usize;
    const CONTEXT_BYTES: usize;

    fn spare_contexts() -> &'static LocalKey<RefCell<SpareContexts>>;
}

macro_rules! flavors {
    ($($flavor:ident: $source:ty, $chunk_header:literal, $context_bytes:literal;)*) => {$(
        pub(super) struct $flavor;

        impl Flavor for $flavor {
            type Source = $source;
            const CHUNK_HEADER: usize = $chunk_header;
            const CONTEXT_BYTES: usize = $context_bytes;

            fn spare_contexts() -> &'static LocalKey<RefCell<SpareContexts>> {
                thread_local!(static SPARE: RefCell<SpareContexts> = const { RefCell::new(SpareContexts::of::<$source>()) });
                &SPARE
            }
        }
    )*};
}
flavors! {
    Current: Libc, 8, 200;
    Version15: Libc, 16, 224;
    OnMimalloc: Mimalloc, 8, 200;
}

/// The word before a chunk holds its class. A 16-byte header has the owner before that.
#[repr(C)]
pub(super) struct Aset<F: Flavor> {
    header: Header,
    /// What is left of the newest block.
    unused: Window,
    chunk_limit: usize,
    /// A free chunk's first word points to the next.
    free_lists: [*mut u8; CLASSES],
    blocks: Blocks<F::Source, BLOCK_HEADER>,
}

/// For each small size, its class and what a chunk of that takes. Looking up costs less than working out.
const fn small_sizes(chunk_header: usize) -> [[u16; 2]; SURELY_SMALL + 1] {
    let (mut table, mut size) = ([[0; 2]; SURELY_SMALL + 1], 0);
    while size <= SURELY_SMALL {
        table[size] = [class_of(size) as u16, (class_size(class_of(size)) + chunk_header) as u16];
        size += 1;
    }
    table
}

#[inline(always)]
const fn class_of(size: usize) -> usize {
    (size.saturating_sub(1) | 7).ilog2() as usize - 2
}

#[inline(always)]
const fn class_size(class: usize) -> usize {
    8 << class
}

#[inline(always)]
unsafe fn stored_class(chunk: Chunk) -> usize {
    // SAFETY: the caller passes a live chunk.
    unsafe { chunk.cast::<usize>().sub(1).read() }
}

impl<F: Flavor> Aset<F> {
    pub(super) fn create(sizes: Sizes) -> NonNull<Header> {
        const { assert!(size_of::<Self>() <= F::CONTEXT_BYTES) };
        let chunk_limit = sizes.chunk_limit(class_size(CLASSES - 1), 4, BLOCK_HEADER, F::CHUNK_HEADER);
        debug_assert!(chunk_limit >= SURELY_SMALL);
        if let Ok(Some(spare)) = F::spare_contexts().try_with(|spare| spare.borrow_mut().take(sizes)) {
            // SAFETY: this flavor's spare contexts are reset, unowned, and have a first block of the right size.
            let context = unsafe { spare.cast::<Self>().as_mut() };
            (context.chunk_limit, context.blocks.sizes) = (chunk_limit, sizes);
            context.header.peak_held = context.header.held;
            return spare;
        }
        let (start, blocks) = Blocks::with_keeper(sizes, F::CONTEXT_BYTES);
        let header = Header::new(Self::METHODS, start.cast().as_ptr(), sizes.first_block());
        let free_lists = [ptr::null_mut(); CLASSES];
        // SAFETY: `start` has room for the context, and the keeper is live.
        unsafe {
            start.cast().write(Self { header, unused: (*blocks.keeper).unused, chunk_limit, free_lists, blocks })
        };
        start.cast()
    }

    #[inline(always)]
    fn space_of(class: usize) -> usize {
        class_size(class) + F::CHUNK_HEADER
    }

    /// Writes a chunk's header at `start`.
    #[inline(always)]
    unsafe fn label(&self, start: NonNull<u8>, class: usize) -> Chunk {
        // SAFETY: the caller passes room for a header.
        unsafe {
            if F::CHUNK_HEADER == 16 {
                start.cast().write(self.header.current);
            }
            let chunk = start.add(F::CHUNK_HEADER);
            chunk.cast::<usize>().sub(1).write(class);
            chunk
        }
    }

    #[inline(always)]
    fn carve(&mut self, class: usize, space: usize) -> Option<Chunk> {
        let start = self.unused.next;
        let next = start.wrapping_add(space);
        if next > self.unused.end {
            return None;
        }
        self.unused.next = next;
        // SAFETY: these bytes of a live block were unused, and have room for a header.
        Some(unsafe { self.label(NonNull::new_unchecked(start), class) })
    }

    /// `space` is [`Self::space_of`] the class.
    #[inline(always)]
    fn alloc_small(&mut self, class: usize, space: usize) -> Chunk {
        // SAFETY: the class is that of a small size, and a free chunk's first word is its link.
        unsafe {
            let list = self.free_lists.get_unchecked_mut(class);
            if let Some(chunk) = NonNull::new(*list) {
                std::hint::cold_path();
                *list = chunk.cast().read();
                return chunk;
            }
        }
        self.carve(class, space).unwrap_or_else(|| self.alloc_in_new_block(class))
    }

    #[cold]
    #[inline(never)]
    fn alloc_unusual(&mut self, size: usize) -> Chunk {
        if size > self.chunk_limit {
            return self.alloc_dedicated(size);
        }
        self.alloc_small(class_of(size), Self::space_of(class_of(size)))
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
    fn alloc_in_new_block(&mut self, class: usize) -> Chunk {
        // The old block's tail is too short for this class, but not for smaller ones.
        for smaller in (0..class).rev() {
            while let Some(chunk) = self.carve(smaller, Self::space_of(smaller)) {
                // SAFETY: the chunk is new.
                unsafe { self.push_free(chunk, smaller) };
            }
        }
        let block = self.blocks.add_next(&mut self.header, Self::space_of(class));
        // SAFETY: the block is new.
        self.unused = unsafe { (*block).unused };
        self.carve(class, Self::space_of(class)).expect("the new block fits the chunk")
    }

    fn alloc_dedicated(&mut self, size: usize) -> Chunk {
        check_size(size);
        let start = self.blocks.add_dedicated(&mut self.header, round_up(size) + F::CHUNK_HEADER);
        // SAFETY: the block has room for the header.
        unsafe { self.label(start, DEDICATED) }
    }

    fn dedicated_block(chunk: Chunk) -> *mut Block {
        chunk.as_ptr().wrapping_sub(F::CHUNK_HEADER + BLOCK_HEADER).cast()
    }
}

// SAFETY: the header is first, and a chunk is new, or taken off the free list that it was put on once.
unsafe impl<F: Flavor> Allocate for Aset<F> {
    #[inline(always)]
    fn alloc(&mut self, size: usize) -> Chunk {
        match const { &small_sizes(F::CHUNK_HEADER) }.get(size) {
            Some([class, space]) => self.alloc_small((*class).into(), (*space).into()),
            None => self.alloc_unusual(size),
        }
    }

    #[inline]
    unsafe fn free(&mut self, chunk: Chunk) {
        // SAFETY: the caller passes a live chunk of this context, and is done with it.
        unsafe {
            match stored_class(chunk) {
                DEDICATED => self.blocks.remove(&mut self.header, Self::dedicated_block(chunk)),
                class => self.push_free(chunk, class),
            }
        }
    }

    unsafe fn realloc(&mut self, chunk: Chunk, keep: usize, size: usize) -> Chunk {
        check_size(size);
        // SAFETY: the caller passes a live chunk of this context; a resized block keeps the chunk's header.
        unsafe {
            match stored_class(chunk) {
                DEDICATED => {
                    let (block, needed) = (Self::dedicated_block(chunk), round_up(size) + F::CHUNK_HEADER);
                    self.blocks.resize_dedicated(&mut self.header, block, needed).add(F::CHUNK_HEADER)
                }
                class if size <= class_size(class) => chunk,
                _ => self.relocate(chunk, keep, size),
            }
        }
    }

    unsafe fn space(chunk: Chunk, _: usize) -> usize {
        // SAFETY: the caller passes a live chunk.
        unsafe {
            match stored_class(chunk) {
                DEDICATED => Block::size(Self::dedicated_block(chunk)) - BLOCK_HEADER,
                class => Self::space_of(class),
            }
        }
    }

    unsafe fn reset(&mut self) {
        // SAFETY: the caller is done with every chunk.
        unsafe {
            self.blocks.reset(&mut self.header);
            self.unused = (*self.blocks.keeper).unused;
        }
        self.free_lists = [ptr::null_mut(); CLASSES];
    }

    unsafe fn delete(this: *mut Self) {
        // SAFETY: the caller is done with the context, which starts the keeper's allocation.
        unsafe {
            (*this).reset();
            let (context, sizes) = (NonNull::new_unchecked(this.cast()), (*this).blocks.sizes);
            if F::spare_contexts().try_with(|spare| spare.borrow_mut().put(context, sizes)).is_err() {
                F::Source::give_back(this.cast());
            }
        }
    }
}

/// A thread's deleted contexts, kept with their keepers for reuse: one stack for each size of first block.
pub(super) struct SpareContexts {
    stacks: [([*mut Header; MAX_SPARE_CONTEXTS], usize); 2],
    give_back: unsafe fn(*mut u8),
}

impl SpareContexts {
    const fn of<S: Source>() -> Self {
        SpareContexts { stacks: [([ptr::null_mut(); MAX_SPARE_CONTEXTS], 0); 2], give_back: S::give_back }
    }

    fn stack_for(sizes: Sizes) -> usize {
        usize::from(sizes != Sizes::Default)
    }

    fn take(&mut self, sizes: Sizes) -> Option<NonNull<Header>> {
        let (contexts, len) = &mut self.stacks[Self::stack_for(sizes)];
        *len = len.checked_sub(1)?;
        NonNull::new(contexts[*len])
    }

    /// # Safety
    /// `context` is reset, is from this source, and has no owner.
    unsafe fn put(&mut self, context: NonNull<Header>, sizes: Sizes) {
        if self.stacks[Self::stack_for(sizes)].1 == MAX_SPARE_CONTEXTS {
            self.free_all(sizes);
        }
        let (contexts, len) = &mut self.stacks[Self::stack_for(sizes)];
        contexts[*len] = context.as_ptr();
        *len += 1;
    }

    fn free_all(&mut self, sizes: Sizes) {
        while let Some(context) = self.take(sizes) {
            // SAFETY: a reset context is one allocation, and this stack owned it.
            unsafe { (self.give_back)(context.as_ptr().cast()) }
        }
    }
}

impl Drop for SpareContexts {
    fn drop(&mut self) {
        self.free_all(Sizes::Default);
        self.free_all(Sizes::Small);
    }
}
