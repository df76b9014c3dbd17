//! PostgreSQL 8.0 to 12: a 24-byte header, and a 16-byte chunk for each cell.

use pgloop_list::parts::chain::{Cell, Chain, concat_by_splicing, free_if_empty};
use pgloop_list::{Handle, Layout, chain_methods};
use pgloop_memory::{ListMemory, Palloc, Word};

/// The `cons` layout.
pub struct Cons;

pgloop_driver::timed_copy!(Cons, if any(feature = "copy", not(feature = "only-if-named")));

// SAFETY: a chain is a sequence, and each list has its own cells.
unsafe impl Layout for Cons {
    const NAME: &'static str = "cons";
    const SUMMARY: &'static str = "PostgreSQL 12: a header, and a palloc for each cell";

    chain_methods!();

    #[inline(always)]
    fn one<C: Palloc>(memory: ListMemory<'_, C>, value: Word) -> Handle {
        let cell = Cell::palloc(memory);
        let list = memory.palloc(size_of::<Chain>());
        // SAFETY: both chunks are new.
        unsafe {
            list.cast().write(Chain::EMPTY);
            Chain::of(list).push(cell, value);
        }
        list
    }

    #[inline(always)]
    unsafe fn step(list: Handle, index: usize, place: &mut Word) -> Word {
        // SAFETY: the contract of `Layout`.
        unsafe { Chain::read(list).step(index, place) }
    }

    #[inline(always)]
    unsafe fn append<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, value: Word) -> Handle {
        // SAFETY: the contract of `Layout`; the cell is new.
        unsafe { Chain::of(list).push(Cell::palloc(memory), value) };
        list
    }

    #[inline(always)]
    unsafe fn insert<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize, value: Word) -> Handle {
        // SAFETY: the contract of `Layout`; the cell is new.
        unsafe { Chain::of(list).insert(index, Cell::palloc(memory), value) };
        list
    }

    /// A server copies the second list and splices the copy in, header and all.
    #[inline(always)]
    unsafe fn extend<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, source: Handle) -> Handle {
        // SAFETY: the contract of `Layout`; the copy is new.
        unsafe { Self::concat(memory, Some(list), Self::copy(memory, source, 0, Self::len(source))) }
    }

    #[inline(always)]
    unsafe fn concat<C: Palloc>(_: ListMemory<'_, C>, first: Option<Handle>, second: Handle) -> Handle {
        // SAFETY: the contract of `Layout`; the second header is abandoned.
        unsafe { concat_by_splicing(first, second) }
    }

    unsafe fn retain<C: Palloc>(
        memory: ListMemory<'_, C>,
        list: Handle,
        keep: impl FnMut(Word) -> bool,
    ) -> Option<Handle> {
        // SAFETY: the contract of `Layout`; each cell is a chunk.
        unsafe {
            Chain::of(list).retain(keep, |cell| Cell::pfree(memory, cell));
            free_if_empty::<Self, C>(memory, list)
        }
    }

    #[inline(always)]
    unsafe fn delete<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize) -> Option<Handle> {
        // SAFETY: the contract of `Layout`; each cell is a chunk.
        unsafe {
            Cell::pfree(memory, Chain::of(list).remove(index));
            free_if_empty::<Self, C>(memory, list)
        }
    }

    #[inline(always)]
    unsafe fn free<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) {
        // SAFETY: the contract of `Layout`; each cell is a chunk.
        unsafe {
            Chain::read(list).for_each(|cell| Cell::pfree(memory, cell));
            memory.pfree(list);
        }
    }
}
