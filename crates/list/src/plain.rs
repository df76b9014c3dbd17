//! The layout of code that is never timed, such as the schema loader. It keeps such code from depending on one that is.

use std::ptr::NonNull;

use pgloop_memory::{ListMemory, Palloc, Word};

use crate::parts::slots;
use crate::{Handle, Layout};

/// A header that never moves, and cells in a second chunk.
pub struct Plain;

struct Header {
    cells: NonNull<Word>,
    len: usize,
    capacity: usize,
}

#[inline]
fn header(list: Handle) -> *mut Header {
    list.cast().as_ptr()
}

// SAFETY: each list has its own array, of which the first `len` cells are written.
unsafe impl Layout for Plain {
    const NAME: &'static str = "plain";
    const SUMMARY: &'static str = "an array that doubles";

    fn one<C: Palloc>(memory: ListMemory<'_, C>, cell: Word) -> Handle {
        let (list, cells) = (memory.palloc(size_of::<Header>()), memory.palloc(size_of::<Word>()).cast());
        // SAFETY: both chunks are new, and of these sizes.
        unsafe {
            cells.write(cell);
            header(list).write(Header { cells, len: 1, capacity: 1 });
        }
        list
    }

    #[inline]
    unsafe fn len(list: Handle) -> usize {
        // SAFETY: the contract of `Layout`.
        unsafe { (*header(list)).len }
    }

    #[inline]
    unsafe fn step(list: Handle, index: usize, _: &mut Word) -> Word {
        // SAFETY: the contract of `Layout`.
        unsafe { Self::nth(list, index) }
    }

    #[inline]
    unsafe fn nth(list: Handle, index: usize) -> Word {
        // SAFETY: the contract of `Layout`.
        unsafe { (*header(list)).cells.add(index).read() }
    }

    unsafe fn insert<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize, cell: Word) -> Handle {
        // SAFETY: the contract of `Layout`; the cells are a chunk, which has room for one more after the growth.
        unsafe {
            let Header { mut cells, len, mut capacity } = header(list).read();
            if len == capacity {
                capacity *= 2;
                cells = memory.repalloc(cells.cast(), len * size_of::<Word>(), capacity * size_of::<Word>()).cast();
            }
            slots::insert(cells, len, index, cell);
            header(list).write(Header { cells, len: len + 1, capacity });
        }
        list
    }

    unsafe fn retain<C: Palloc>(
        memory: ListMemory<'_, C>,
        list: Handle,
        keep: impl FnMut(Word) -> bool,
    ) -> Option<Handle> {
        // SAFETY: the contract of `Layout`.
        unsafe {
            (*header(list)).len = slots::retain((*header(list)).cells, Self::len(list), keep);
            if Self::len(list) == 0 {
                Self::free(memory, list);
                return None;
            }
        }
        Some(list)
    }

    unsafe fn update<C: Palloc>(_: ListMemory<'_, C>, list: Handle, change: impl FnMut(Word) -> Word) -> Handle {
        // SAFETY: the contract of `Layout`.
        unsafe { slots::update((*header(list)).cells, Self::len(list), change) };
        list
    }

    unsafe fn truncate<C: Palloc>(_: ListMemory<'_, C>, list: Handle, len: usize) -> Handle {
        // SAFETY: the contract of `Layout`.
        unsafe { (*header(list)).len = len };
        list
    }

    unsafe fn free<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) {
        // SAFETY: the contract of `Layout`; the cells are a chunk.
        unsafe {
            memory.pfree((*header(list)).cells.cast());
            memory.pfree(list);
        }
    }

    unsafe fn contiguous(list: Handle) -> Option<NonNull<[Word]>> {
        // SAFETY: the contract of `Layout`.
        unsafe { Some(NonNull::slice_from_raw_parts((*header(list)).cells, Self::len(list))) }
    }
}
