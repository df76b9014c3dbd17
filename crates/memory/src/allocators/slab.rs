//! Slab: every chunk has one size, and blocks have a fixed number of them.
//!
//! New chunks come from the fullest blocks, so that the others can empty and go. A server is told the size when it
//! makes the context; here the first palloc after a reset sets it.

use std::ptr::{self, NonNull};

use pgloop_base::{abort, error};

use super::BlockSizes;
use super::label::Label;
use super::source::{Libc, Source};
use crate::header::{Chunk, Header, State, check_size, round_up};

const BLOCK_HEADER: usize = 56;
const CHUNK_HEADER: usize = 8;
const EMPTY_BLOCKS_KEPT: usize = 10;

/// The chains that a block can be in.
const FULL: usize = 0;
const FULLER: usize = 1;
const EMPTIER: usize = 2;
const EMPTY: usize = 3;

#[repr(C)]
struct Block {
    owner: *mut Header,
    previous: *mut Block,
    next: *mut Block,
    /// A freed chunk's first word points to the next.
    freed: *mut u8,
    /// Where the chunks start that were never handed out.
    untouched: *mut u8,
    vacancies: usize,
}

#[repr(C)]
pub(super) struct Slab {
    header: Header,
    chains: [*mut Block; 4],
    empty_blocks: usize,
    smallest_block: usize,
    /// As requested. None is set if it is `usize::MAX`.
    chunk_size: usize,
    chunk_space: usize,
    block_size: usize,
    chunks_in_block: usize,
}

impl Slab {
    pub(super) fn create(sizes: BlockSizes) -> NonNull<Header> {
        const { assert!(size_of::<Block>() <= BLOCK_HEADER) };
        let this = Libc::take(size_of::<Slab>()).cast::<Slab>();
        let header = Header::new(Self::METHODS, this.cast().as_ptr(), size_of::<Slab>());
        let (chains, smallest_block, chunk_size) = ([ptr::null_mut(); 4], sizes.first, usize::MAX);
        let (empty_blocks, chunk_space, block_size, chunks_in_block) = Default::default();
        let slab =
            Slab { header, chains, empty_blocks, smallest_block, chunk_size, chunk_space, block_size, chunks_in_block };
        // SAFETY: the allocation is new, and fits the context.
        unsafe { this.write(slab) };
        this.cast()
    }

    #[cold]
    #[inline(never)]
    fn set_chunk_size(&mut self, size: usize) {
        if self.chunk_size != usize::MAX {
            let own = self.chunk_size;
            abort::raise(error!(FEATURE_NOT_SUPPORTED, "a slab of chunks of {own} bytes cannot hold one of {size}"));
        }
        check_size(size);
        (self.chunk_size, self.chunk_space) = (size, round_up(size.max(1)) + CHUNK_HEADER);
        self.block_size = self.smallest_block.max(BLOCK_HEADER + self.chunk_space);
        self.chunks_in_block = (self.block_size - BLOCK_HEADER) / self.chunk_space;
    }

    #[inline(always)]
    fn chain_for(&self, vacancies: usize) -> usize {
        match vacancies {
            0 => FULL,
            _ if vacancies == self.chunks_in_block => EMPTY,
            _ if 2 * vacancies <= self.chunks_in_block => FULLER,
            _ => EMPTIER,
        }
    }

    /// Gives a block another number of vacancies, and so perhaps another chain.
    #[inline(always)]
    unsafe fn set_vacancies(&mut self, block: *mut Block, vacancies: usize) {
        // SAFETY: the caller passes a live block of this context.
        unsafe {
            let (from, to) = (self.chain_for((*block).vacancies), self.chain_for(vacancies));
            (*block).vacancies = vacancies;
            if from != to {
                self.rechain(block, from, to);
            }
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn rechain(&mut self, block: *mut Block, from: usize, to: usize) {
        // SAFETY: the caller passes a live block of the chain `from`, whose neighbours are live.
        unsafe {
            let Block { previous, next, .. } = *block;
            *previous.as_mut().map_or(&mut self.chains[from], |previous| &mut previous.next) = next;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            self.empty_blocks -= usize::from(from == EMPTY);
            if to == EMPTY && self.empty_blocks == EMPTY_BLOCKS_KEPT {
                self.header.held -= self.block_size;
                return Libc::give_back(block.cast());
            }
            self.chain(block, to);
        }
    }

    unsafe fn chain(&mut self, block: *mut Block, to: usize) {
        // SAFETY: the caller passes a live block that is in no chain.
        unsafe {
            ((*block).previous, (*block).next) = (ptr::null_mut(), self.chains[to]);
            if let Some(next) = (*block).next.as_mut() {
                next.previous = block;
            }
        }
        self.chains[to] = block;
        self.empty_blocks += usize::from(to == EMPTY);
    }

    #[cold]
    #[inline(never)]
    fn empty_block(&mut self) -> *mut Block {
        if self.chains[EMPTY].is_null() {
            self.header.hold(self.block_size);
            let start = Libc::take(self.block_size).as_ptr();
            let (owner, previous, next, freed) =
                (self.header.current, ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
            // SAFETY: the allocation is new, and has room for a header and the chunks.
            unsafe {
                let (untouched, vacancies) = (start.add(BLOCK_HEADER), self.chunks_in_block);
                start.cast::<Block>().write(Block { owner, previous, next, freed, untouched, vacancies });
                self.chain(start.cast(), EMPTY);
            }
        }
        self.chains[EMPTY]
    }
}

// SAFETY: the header is first, and a chunk is untouched, or taken off the list that it was put on once.
unsafe impl State for Slab {
    #[inline(always)]
    fn alloc(&mut self, size: usize) -> Chunk {
        if size != self.chunk_size || size == usize::MAX {
            self.set_chunk_size(size);
        }
        let roomy = [FULLER, EMPTIER].map(|chain| self.chains[chain]).into_iter().find(|block| !block.is_null());
        let block = roomy.unwrap_or_else(|| self.empty_block());
        // SAFETY: the block has a vacancy, which is a freed chunk or else an untouched one.
        unsafe {
            let chunk = match NonNull::new((*block).freed) {
                Some(chunk) => {
                    (*block).freed = chunk.cast().read();
                    chunk
                }
                None => {
                    let start = (*block).untouched;
                    (*block).untouched = start.add(self.chunk_space);
                    NonNull::new_unchecked(start.add(CHUNK_HEADER))
                }
            };
            Label::write(chunk, block, self.chunk_space - CHUNK_HEADER);
            self.set_vacancies(block, (*block).vacancies - 1);
            chunk
        }
    }

    #[inline(always)]
    unsafe fn owner(_: *mut Self, chunk: Chunk) -> *mut Self {
        // SAFETY: the caller passes a live chunk.
        unsafe { (*Label::block::<Block>(chunk)).owner.cast() }
    }

    #[inline]
    unsafe fn free(&mut self, chunk: Chunk) {
        // SAFETY: the caller passes a live chunk of this context, and is done with it.
        unsafe {
            let block = Label::block::<Block>(chunk);
            chunk.cast().write((*block).freed);
            (*block).freed = chunk.as_ptr();
            self.set_vacancies(block, (*block).vacancies + 1);
        }
    }

    unsafe fn realloc(&mut self, chunk: Chunk, _: usize, size: usize) -> Chunk {
        if size != self.chunk_size {
            self.set_chunk_size(size);
        }
        chunk
    }

    unsafe fn space(&self, _: Chunk, _: usize) -> usize {
        self.chunk_space
    }

    unsafe fn reset(&mut self) {
        for mut block in std::mem::replace(&mut self.chains, [ptr::null_mut(); 4]) {
            while !block.is_null() {
                // SAFETY: the chains hold live blocks, and the caller is done with their chunks.
                unsafe {
                    let next = (*block).next;
                    Libc::give_back(block.cast());
                    block = next;
                }
            }
        }
        (self.empty_blocks, self.chunk_size, self.header.held) = (0, usize::MAX, size_of::<Slab>());
    }

    unsafe fn delete(this: *mut Self) {
        // SAFETY: the caller is done with the context, which is an allocation of its own.
        unsafe {
            (*this).reset();
            Libc::give_back(this.cast());
        }
    }
}
