//! The 2011 thread's last idea: all the cons cells are inside the header, which grows by eight with repalloc.

use std::ptr;

use pgloop_family_preallocs::{HEADER_BYTES, concat_by_copying};
use pgloop_list::parts::chain::{Cell, Chain, free_if_empty};
use pgloop_list::{Handle, Layout, chain_methods};
use pgloop_memory::{ListMemory, Palloc, Word};

const GROWTH: usize = 8;

/// The `prealloc8-grow` layout.
pub struct Prealloc8Grow;

pgloop_driver::timed_copy!(Prealloc8Grow, if feature = "copy");

/// Follows the chain in the header. A bitmap would not grow, so deleted cells are kept on a free list.
#[repr(C)]
struct Pool {
    deleted: *mut Cell,
    /// Slots that have ever been handed out.
    used: u32,
    capacity: u32,
}

#[inline(always)]
unsafe fn pool<'a>(list: Handle) -> &'a mut Pool {
    const { assert!(size_of::<Chain>() + size_of::<Pool>() == HEADER_BYTES) };
    // SAFETY: the caller has the only handle to a live header.
    unsafe { list.add(size_of::<Chain>()).cast().as_mut() }
}

#[inline(always)]
fn slot(list: Handle, index: usize) -> *mut Cell {
    list.as_ptr().wrapping_add(bytes(index)).cast()
}

#[inline(always)]
fn bytes(cells: usize) -> usize {
    HEADER_BYTES + cells * size_of::<Cell>()
}

/// An unused cell, and the list, which may have moved to make room.
#[inline(always)]
unsafe fn take_cell<C: Palloc>(memory: ListMemory<'_, C>, mut list: Handle) -> (Handle, *mut Cell) {
    // SAFETY: the caller has the only handle to a live list in this context.
    unsafe {
        let Pool { deleted, used, capacity } = *pool(list);
        if !deleted.is_null() {
            pool(list).deleted = (*deleted).next;
            return (list, deleted);
        }
        if used == capacity {
            list = grow(memory, list);
        }
        pool(list).used += 1;
        (list, slot(list, used as usize))
    }
}

/// Enlarges a full list, and repoints its links if it moved.
#[cold]
unsafe fn grow<C: Palloc>(memory: ListMemory<'_, C>, old: Handle) -> Handle {
    // SAFETY: the caller has the only handle. Every slot is written, and every link is null or inside the header.
    unsafe {
        let capacity = pool(old).capacity as usize;
        let list = memory.repalloc(old, bytes(capacity), bytes(capacity + GROWTH));
        pool(list).capacity += GROWTH as u32;
        if list != old {
            let repoint = |link: &mut *mut Cell| {
                if !link.is_null() {
                    *link = list.add(link.addr() - old.addr().get()).cast().as_ptr();
                }
            };
            repoint(&mut Chain::of(list).head);
            repoint(&mut Chain::of(list).tail);
            (0..capacity).for_each(|index| repoint(&mut (*slot(list, index)).next));
        }
        list
    }
}

#[inline(always)]
unsafe fn release_cell(list: Handle, cell: *mut Cell) {
    // SAFETY: the caller passes a cell of this list that it is done with.
    unsafe { (*cell).next = std::mem::replace(&mut pool(list).deleted, cell) }
}

// SAFETY: a chain is a sequence, and each list has its own cells.
unsafe impl Layout for Prealloc8Grow {
    const NAME: &'static str = "prealloc8-grow";
    const SUMMARY: &'static str = "cons cells inside the header, which grows by eight with repalloc";

    chain_methods!();

    #[inline(always)]
    fn one<C: Palloc>(memory: ListMemory<'_, C>, value: Word) -> Handle {
        let list = memory.palloc(bytes(GROWTH));
        // SAFETY: the chunk is new, and has room for the header and the first cell.
        unsafe {
            list.cast().write(Chain::EMPTY);
            list.add(size_of::<Chain>()).cast().write(Pool {
                deleted: ptr::null_mut(),
                used: 1,
                capacity: GROWTH as u32,
            });
            Chain::of(list).push(slot(list, 0), value);
        }
        list
    }

    /// `place` is the offset of the cell before, which an append does not change.
    #[inline(always)]
    unsafe fn step(list: Handle, index: usize, place: &mut Word) -> Word {
        let mut previous = Word(list.as_ptr().wrapping_add(place.bits()));
        // SAFETY: the contract of `Layout`.
        let value = unsafe { Chain::read(list).step(index, &mut previous) };
        *place = Word::from_bits(previous.bits() - list.addr().get());
        value
    }

    #[inline(always)]
    unsafe fn insert<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize, value: Word) -> Handle {
        // SAFETY: the contract of `Layout`; the cell is unused.
        unsafe {
            let (list, cell) = take_cell(memory, list);
            Chain::of(list).insert(index, cell, value);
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
            Chain::of(list).retain(keep, |cell| release_cell(list, cell));
            free_if_empty::<Self, C>(memory, list)
        }
    }

    #[inline(always)]
    unsafe fn delete<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize) -> Option<Handle> {
        // SAFETY: the contract of `Layout`.
        unsafe {
            release_cell(list, Chain::of(list).remove(index));
            free_if_empty::<Self, C>(memory, list)
        }
    }

    #[inline(always)]
    unsafe fn free<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) {
        // SAFETY: the contract of `Layout`; the list is one chunk.
        unsafe { memory.pfree(list) }
    }
}
