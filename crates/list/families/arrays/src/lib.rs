//! PostgreSQL 13 and later: an array that starts inside the header, and moves out when it is full.

use std::ptr::NonNull;

use pgloop_list::parts::{free, slots};
use pgloop_list::{Handle, Layout};
use pgloop_memory::{ListMemory, Palloc, Word};

const HEADER_WORDS: usize = 3;

/// A new list's header and cells together are a power of two, of at least `WORDS` words. If `SPLIT`, they are two chunks.
pub struct Arrays<const WORDS: usize, const SPLIT: bool>;

/// The `array` layout.
pub type Array = Arrays<8, false>;

#[repr(C)]
struct Header {
    /// Where a server has the node tag.
    _tag: u32,
    len: u32,
    capacity: u32,
    cells: NonNull<Word>,
}

#[inline(always)]
fn header(list: Handle) -> *mut Header {
    list.cast().as_ptr()
}

#[inline(always)]
unsafe fn parts(list: Handle) -> (NonNull<Word>, usize) {
    // SAFETY: the caller passes a live list.
    unsafe { ((*header(list)).cells, (*header(list)).len as usize) }
}

#[inline(always)]
unsafe fn inline_cells(list: Handle) -> NonNull<Word> {
    // SAFETY: the caller passes a header's chunk, which goes on past it.
    unsafe { list.cast::<Word>().add(HEADER_WORDS) }
}

impl<const WORDS: usize, const SPLIT: bool> Arrays<WORDS, SPLIT> {
    /// A list of `len` unwritten cells, with room for 1, 5, 13, 29...
    #[inline(always)]
    fn new_list<C: Palloc>(memory: ListMemory<'_, C>, len: usize) -> (Handle, NonNull<Word>) {
        const { assert!(size_of::<Header>() == 8 * HEADER_WORDS) };
        let capacity = (len + HEADER_WORDS).max(WORDS).next_power_of_two() - HEADER_WORDS;
        let list = memory.palloc(8 * (HEADER_WORDS + if SPLIT { 0 } else { capacity }));
        // SAFETY: the chunk is new, and fits the header and any cells that follow it.
        unsafe {
            let cells = if SPLIT { memory.palloc(8 * capacity).cast() } else { inline_cells(list) };
            header(list).write(Header { _tag: 0, len: len as u32, capacity: capacity as u32, cells });
            (list, cells)
        }
    }

    /// Adds `more` unwritten cells at the end. Returns the cells, and how many there were.
    #[inline(always)]
    unsafe fn lengthen<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, more: usize) -> (NonNull<Word>, usize) {
        // SAFETY: the caller has the only handle to a live list in this context.
        unsafe {
            let len = (*header(list)).len as usize;
            if len + more > (*header(list)).capacity as usize {
                Self::enlarge(memory, list, len + more);
            }
            (*header(list)).len = (len + more) as u32;
            ((*header(list)).cells, len)
        }
    }

    /// The first growth leaves the inline cells as dead space, so that the header never moves.
    #[inline(never)]
    unsafe fn enlarge<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, needed: usize) {
        let capacity = needed.max(16).next_power_of_two();
        // SAFETY: the caller has the only handle; cells outside the header are a chunk of this context.
        unsafe {
            let (old, len) = parts(list);
            (*header(list)).cells = if Self::is_inline(list) {
                let cells = memory.palloc(8 * capacity).cast();
                cells.copy_from_nonoverlapping(old, len);
                cells
            } else {
                memory.repalloc(old.cast(), 8 * len, 8 * capacity).cast()
            };
            (*header(list)).capacity = capacity as u32;
        }
    }

    #[inline(always)]
    unsafe fn is_inline(list: Handle) -> bool {
        // SAFETY: the caller passes a live list.
        unsafe { !SPLIT && (*header(list)).cells == inline_cells(list) }
    }

    #[inline(always)]
    unsafe fn shorten<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, len: usize) -> Option<Handle> {
        // SAFETY: the caller has the only handle to a live list in this context.
        unsafe {
            if len == 0 {
                free::<Self, C>(memory, Some(list));
                return None;
            }
            (*header(list)).len = len as u32;
        }
        Some(list)
    }
}

// SAFETY: each list has its own array, of which the first `len` cells are written.
unsafe impl<const WORDS: usize, const SPLIT: bool> Layout for Arrays<WORDS, SPLIT> {
    const NAME: &'static str = match (WORDS, SPLIT) {
        (_, true) => "array-split",
        (4, _) => "array-small",
        _ => "array",
    };
    const SUMMARY: &'static str = match (WORDS, SPLIT) {
        (_, true) => "array, with the cells in a second palloc",
        (4, _) => "array, with room for one cell at first",
        _ => "PostgreSQL 13 and later: an array, at first inside the header",
    };

    #[inline(always)]
    fn one<C: Palloc>(memory: ListMemory<'_, C>, value: Word) -> Handle {
        Self::make(memory, value, &[])
    }

    #[inline(always)]
    fn make<C: Palloc>(memory: ListMemory<'_, C>, first: Word, rest: &[Word]) -> Handle {
        let (list, cells) = Self::new_list(memory, 1 + rest.len());
        // SAFETY: the list was made with room for these.
        unsafe { slots::fill(cells, first, rest) };
        list
    }

    #[inline(always)]
    unsafe fn len(list: Handle) -> usize {
        // SAFETY: the contract of `Layout`.
        unsafe { parts(list).1 }
    }

    #[inline(always)]
    unsafe fn step(list: Handle, index: usize, _: &mut Word) -> Word {
        // SAFETY: the contract of `Layout`.
        unsafe { Self::nth(list, index) }
    }

    #[inline(always)]
    unsafe fn nth(list: Handle, index: usize) -> Word {
        // SAFETY: the contract of `Layout`.
        unsafe { parts(list).0.add(index).read() }
    }

    #[inline(always)]
    unsafe fn append<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, value: Word) -> Handle {
        // SAFETY: the contract of `Layout`; the new cell is written at once.
        unsafe {
            let (cells, len) = Self::lengthen(memory, list, 1);
            cells.add(len).write(value);
        }
        list
    }

    #[inline(always)]
    unsafe fn insert<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize, value: Word) -> Handle {
        // SAFETY: the contract of `Layout`; the new cell is written at once.
        unsafe {
            let (cells, len) = Self::lengthen(memory, list, 1);
            slots::insert(cells, len, index, value);
        }
        list
    }

    #[inline(always)]
    unsafe fn copy<C: Palloc>(memory: ListMemory<'_, C>, source: Handle, start: usize, count: usize) -> Handle {
        let (list, cells) = Self::new_list(memory, count);
        // SAFETY: the contract of `Layout`; the list was made with room for these.
        unsafe { cells.copy_from_nonoverlapping(parts(source).0.add(start), count) };
        list
    }

    #[inline(always)]
    unsafe fn extend<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, source: Handle) -> Handle {
        // SAFETY: the contract of `Layout`; the new cells are written at once.
        unsafe {
            let (added, count) = parts(source);
            let (cells, len) = Self::lengthen(memory, list, count);
            cells.add(len).copy_from_nonoverlapping(added, count);
        }
        list
    }

    #[inline(always)]
    unsafe fn concat_copy<C: Palloc>(memory: ListMemory<'_, C>, first: Handle, second: Handle) -> Handle {
        // SAFETY: the contract of `Layout`; the list was made with room for both.
        unsafe {
            let (list, cells) = Self::new_list(memory, Self::len(first) + Self::len(second));
            slots::join(cells, parts(first), parts(second));
            list
        }
    }

    /// A server cannot know that the second list is spare, so it copies it even when the first is empty.
    #[inline(always)]
    unsafe fn concat<C: Palloc>(memory: ListMemory<'_, C>, first: Option<Handle>, second: Handle) -> Handle {
        // SAFETY: the contract of `Layout`.
        unsafe {
            match first {
                Some(first) => Self::extend(memory, first, second),
                None => Self::copy(memory, second, 0, Self::len(second)),
            }
        }
    }

    #[inline]
    unsafe fn retain<C: Palloc>(
        memory: ListMemory<'_, C>,
        list: Handle,
        keep: impl FnMut(Word) -> bool,
    ) -> Option<Handle> {
        // SAFETY: the contract of `Layout`.
        unsafe {
            let (cells, len) = parts(list);
            Self::shorten(memory, list, slots::retain(cells, len, keep))
        }
    }

    #[inline(always)]
    unsafe fn delete<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize) -> Option<Handle> {
        // SAFETY: the contract of `Layout`.
        unsafe {
            let (cells, len) = parts(list);
            slots::remove(cells, len, index);
            Self::shorten(memory, list, len - 1)
        }
    }

    #[inline]
    unsafe fn update<C: Palloc>(_: ListMemory<'_, C>, list: Handle, change: impl FnMut(Word) -> Word) -> Handle {
        // SAFETY: the contract of `Layout`.
        unsafe { slots::update(parts(list).0, Self::len(list), change) };
        list
    }

    #[inline]
    unsafe fn truncate<C: Palloc>(_: ListMemory<'_, C>, list: Handle, len: usize) -> Handle {
        // SAFETY: the contract of `Layout`.
        unsafe { (*header(list)).len = len as u32 };
        list
    }

    #[inline(always)]
    unsafe fn free<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) {
        // SAFETY: the contract of `Layout`; cells outside the header are a chunk.
        unsafe {
            if !Self::is_inline(list) {
                memory.pfree(parts(list).0.cast());
            }
            memory.pfree(list);
        }
    }

    #[inline]
    unsafe fn contiguous(list: Handle) -> Option<NonNull<[Word]>> {
        // SAFETY: the contract of `Layout`.
        let (cells, len) = unsafe { parts(list) };
        Some(NonNull::slice_from_raw_parts(cells, len))
    }
}
