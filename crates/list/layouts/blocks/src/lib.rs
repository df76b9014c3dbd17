//! The 2011 thread's blocks: cons cells come eight at a time, the first eight with the header.
//!
//! No cell is freed on its own, so concat can splice. The price is that the second list's memory waits for the reset.

use std::ptr::NonNull;

use pgloop_list::parts::chain::{Cell, Chain, concat_by_splicing, free_if_empty};
use pgloop_list::{Handle, Layout, chain_methods};
use pgloop_memory::{ListMemory, Palloc, Word};

const CELLS: usize = 8;

/// The `blocks` layout.
pub struct Blocks;

pgloop_driver::timed_copy!(Blocks, if feature = "copy");

#[repr(C)]
struct Block {
    /// The block that was added before this one.
    older: Option<NonNull<Block>>,
    cells: [Cell; CELLS],
}

/// The chain's spare field counts the cells taken from the newest block.
#[repr(C)]
struct Header {
    chain: Chain,
    newest: NonNull<Block>,
    first: Block,
}

#[inline(always)]
unsafe fn take_cell<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) -> *mut Cell {
    let header = list.cast::<Header>().as_ptr();
    // SAFETY: the caller has the only handle to a live list in this context.
    unsafe {
        if (*header).chain.spare as usize == CELLS {
            let block = memory.palloc(size_of::<Block>()).cast::<Block>();
            (*block.as_ptr()).older = Some((*header).newest);
            ((*header).newest, (*header).chain.spare) = (block, 0);
        }
        (*header).chain.spare += 1;
        (&raw mut (*(*header).newest.as_ptr()).cells).cast::<Cell>().add((*header).chain.spare as usize - 1)
    }
}

// SAFETY: a chain is a sequence, and a cell is handed out once.
unsafe impl Layout for Blocks {
    const NAME: &'static str = "blocks";
    const SUMMARY: &'static str = "cons cells in blocks of eight, and a constant-time concat";

    chain_methods!();

    #[inline(always)]
    fn one<C: Palloc>(memory: ListMemory<'_, C>, value: Word) -> Handle {
        let list = memory.palloc(size_of::<Header>());
        let header = list.cast::<Header>().as_ptr();
        // SAFETY: the chunk is new, and fits a header.
        unsafe {
            (*header).chain = Chain::EMPTY;
            (*header).first.older = None;
            (*header).newest = NonNull::new_unchecked(&raw mut (*header).first);
            Self::insert(memory, list, 0, value)
        }
    }

    #[inline(always)]
    unsafe fn step(list: Handle, index: usize, place: &mut Word) -> Word {
        // SAFETY: the contract of `Layout`.
        unsafe { Chain::read(list).step(index, place) }
    }

    #[inline(always)]
    unsafe fn insert<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize, value: Word) -> Handle {
        // SAFETY: the contract of `Layout`; the cell is unused.
        unsafe {
            let cell = take_cell(memory, list);
            Chain::of(list).insert(index, cell, value);
        }
        list
    }

    #[inline(always)]
    unsafe fn concat<C: Palloc>(_: ListMemory<'_, C>, first: Option<Handle>, second: Handle) -> Handle {
        // SAFETY: the contract of `Layout`; nothing frees the second list's blocks now.
        unsafe { concat_by_splicing(first, second) }
    }

    unsafe fn retain<C: Palloc>(
        memory: ListMemory<'_, C>,
        list: Handle,
        keep: impl FnMut(Word) -> bool,
    ) -> Option<Handle> {
        // SAFETY: the contract of `Layout`.
        unsafe {
            Chain::of(list).retain(keep, |_| {});
            free_if_empty::<Self, C>(memory, list)
        }
    }

    #[inline(always)]
    unsafe fn delete<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize) -> Option<Handle> {
        // SAFETY: the contract of `Layout`.
        unsafe {
            Chain::of(list).remove(index);
            free_if_empty::<Self, C>(memory, list)
        }
    }

    #[inline(always)]
    unsafe fn free<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) {
        // SAFETY: the contract of `Layout`; each block that has an older one is a chunk.
        unsafe {
            let mut block = (*list.cast::<Header>().as_ptr()).newest;
            while let Some(older) = (*block.as_ptr()).older {
                memory.pfree(block.cast());
                block = older;
            }
            memory.pfree(list);
        }
    }
}
