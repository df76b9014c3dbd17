//! The 2011 thread's patch: cons cells inside the header, and a bitmap of those in use.

use pgloop_list::parts::cells;
use pgloop_list::parts::chain::{Cell, Chain, free_if_empty};
use pgloop_list::{Handle, Layout, chain_methods};
use pgloop_memory::{ListMemory, Palloc, Word};

/// The patch's header without its cells: with eight, it has the 168 bytes that the thread reports.
pub const HEADER_BYTES: usize = 40;

/// `CELLS` inline cells, and a palloc for each further one. With `SLOW_COPY`, a copy uses only the first of them.
pub struct Prealloc<const CELLS: usize, const SLOW_COPY: bool = false>;

impl<const CELLS: usize, const SLOW_COPY: bool> Prealloc<CELLS, SLOW_COPY> {
    #[inline(always)]
    fn in_use(list: Handle) -> *mut u64 {
        list.as_ptr().wrapping_add(size_of::<Chain>()).cast()
    }

    #[inline(always)]
    fn inline_cells(list: Handle) -> *mut Cell {
        list.as_ptr().wrapping_add(HEADER_BYTES).cast()
    }

    #[inline(always)]
    unsafe fn take_cell<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) -> *mut Cell {
        // SAFETY: the caller has the only handle to a live header, which has `CELLS` slots.
        unsafe {
            let slot = Self::in_use(list).read().trailing_ones() as usize;
            if slot >= CELLS {
                return Cell::palloc(memory);
            }
            *Self::in_use(list) |= 1 << slot;
            Self::inline_cells(list).add(slot)
        }
    }

    #[inline(always)]
    unsafe fn release_cell<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, cell: *mut Cell) {
        let slot = cell.addr().wrapping_sub(Self::inline_cells(list).addr()) / size_of::<Cell>();
        // SAFETY: the caller passes a cell of this list that it is done with; outside the header it is a chunk.
        unsafe { if slot < CELLS { *Self::in_use(list) &= !(1 << slot) } else { Cell::pfree(memory, cell) } }
    }
}

// SAFETY: a chain is a sequence, and each list has its own cells.
unsafe impl<const CELLS: usize, const SLOW_COPY: bool> Layout for Prealloc<CELLS, SLOW_COPY> {
    const NAME: &'static str = match (CELLS, SLOW_COPY) {
        (4, false) => "prealloc4",
        (8, false) => "prealloc8",
        (16, false) => "prealloc16",
        (32, false) => "prealloc32",
        (8, true) => "prealloc8-slowcopy",
        _ => "prealloc",
    };
    const SUMMARY: &'static str = match (CELLS, SLOW_COPY) {
        (_, true) => "prealloc8, but a copy allocates cell by cell",
        (8, _) => "eight cons cells inside the header, and a palloc for each further cell",
        _ => "prealloc8 with another number of cells",
    };

    chain_methods!();

    #[inline(always)]
    fn one<C: Palloc>(memory: ListMemory<'_, C>, value: Word) -> Handle {
        const { assert!(CELLS >= 1 && CELLS <= 64, "the bitmap is one word") };
        let list = memory.palloc(HEADER_BYTES + CELLS * size_of::<Cell>());
        // SAFETY: the chunk is new, and has room for the header and the first cell.
        unsafe {
            list.cast().write(Chain::EMPTY);
            Self::in_use(list).write(1);
            Chain::of(list).push(Self::inline_cells(list), value);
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
        // SAFETY: the contract of `Layout`; the cell is unused.
        unsafe { Chain::of(list).push(Self::take_cell(memory, list), value) };
        list
    }

    #[inline(always)]
    unsafe fn insert<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize, value: Word) -> Handle {
        // SAFETY: the contract of `Layout`; the cell is unused.
        unsafe { Chain::of(list).insert(index, Self::take_cell(memory, list), value) };
        list
    }

    #[inline(always)]
    unsafe fn copy<C: Palloc>(memory: ListMemory<'_, C>, source: Handle, start: usize, count: usize) -> Handle {
        // SAFETY: the contract of `Layout`; the list and its cells are new.
        unsafe {
            let mut values = cells::<Self>(source).skip(start).take(count);
            let list = Self::one(memory, values.next().unwrap_unchecked());
            for value in values {
                let cell = if SLOW_COPY { Cell::palloc(memory) } else { Self::take_cell(memory, list) };
                Chain::of(list).push(cell, value);
            }
            list
        }
    }

    #[inline(always)]
    unsafe fn concat<C: Palloc>(memory: ListMemory<'_, C>, first: Option<Handle>, second: Handle) -> Handle {
        // SAFETY: the contract of `Layout`.
        unsafe { concat_by_copying::<Self, C>(memory, first, second) }
    }

    unsafe fn retain<C: Palloc>(
        memory: ListMemory<'_, C>,
        list: Handle,
        keep: impl FnMut(Word) -> bool,
    ) -> Option<Handle> {
        // SAFETY: the contract of `Layout`.
        unsafe {
            Chain::of(list).retain(keep, |cell| Self::release_cell(memory, list, cell));
            free_if_empty::<Self, C>(memory, list)
        }
    }

    #[inline(always)]
    unsafe fn delete<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize) -> Option<Handle> {
        // SAFETY: the contract of `Layout`.
        unsafe {
            Self::release_cell(memory, list, Chain::of(list).remove(index));
            free_if_empty::<Self, C>(memory, list)
        }
    }

    #[inline(always)]
    unsafe fn free<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) {
        // SAFETY: the contract of `Layout`.
        unsafe {
            Chain::read(list).for_each(|cell| Self::release_cell(memory, list, cell));
            memory.pfree(list);
        }
    }
}

/// Cells inside a header cannot change lists, so this copies them and frees the second list.
#[inline]
#[expect(clippy::missing_safety_doc, reason = "it has the contract of `Layout::concat`")]
pub unsafe fn concat_by_copying<L: Layout, C: Palloc>(
    memory: ListMemory<'_, C>,
    first: Option<Handle>,
    second: Handle,
) -> Handle {
    let Some(first) = first else { return second };
    // SAFETY: the caller keeps the contract of `Layout::concat`.
    unsafe {
        let list = L::extend(memory, first, second);
        L::free(memory, second);
        list
    }
}
