//! Our own layout. Most lists have one element, and most of a list's cost is its birth, so such a list is not
//! allocated at all: the handle holds the element. Its top byte is the length, so reading that touches no memory.
//!
//! A longer list is one chunk, with a header of one word. It is exact when made or copied, and otherwise fills a power
//! of two: 7 cells, then 15, 31... It grows by repalloc, which is safe here because a changing list has only one handle.

use std::ptr::NonNull;

use pgloop_memory::{ListMemory, Palloc, Word};

use super::slots;
use crate::{Handle, Layout};

/// Addresses fit in this many bits. An element that does not, such as another list, always goes in a chunk.
const PAYLOAD_BITS: u32 = 56;
/// In the top byte: a chunk whose length is only in its header.
const SEE_HEADER: usize = 0xff;
const FIRST_CAPACITY: usize = 7;

/// The `slim` layout.
pub struct Slim;

#[repr(C)]
struct Header {
    len: u32,
    capacity: u32,
}

type Chunk = NonNull<Header>;

#[inline(always)]
fn top_byte(pointer: *mut u8) -> usize {
    pointer.addr() >> PAYLOAD_BITS
}

#[inline(always)]
fn payload(list: Handle) -> *mut u8 {
    list.as_ptr().map_addr(|bits| bits & ((1 << PAYLOAD_BITS) - 1))
}

#[inline(always)]
unsafe fn handle(top_byte: usize, payload: *mut u8) -> Handle {
    // SAFETY: the caller passes a byte that is not zero.
    unsafe { NonNull::new_unchecked(payload.map_addr(|bits| bits | top_byte << PAYLOAD_BITS)) }
}

#[inline(always)]
fn single(list: Handle) -> Option<Word> {
    (top_byte(list.as_ptr()) == 1).then(|| Word(payload(list)))
}

#[inline(always)]
unsafe fn chunk(list: Handle) -> Chunk {
    // SAFETY: the caller passes a list that is a chunk, so its payload is an address.
    unsafe { NonNull::new_unchecked(payload(list).cast()) }
}

#[inline(always)]
unsafe fn cells(chunk: Chunk) -> NonNull<Word> {
    // SAFETY: the caller passes a live chunk, whose cells follow its header.
    unsafe { chunk.add(1).cast() }
}

/// Gives a live chunk its length, and returns its handle.
#[inline(always)]
unsafe fn seal(chunk: Chunk, len: usize) -> Handle {
    // SAFETY: the caller's contract, and neither byte is zero.
    unsafe {
        (*chunk.as_ptr()).len = len as u32;
        handle(if (2..SEE_HEADER).contains(&len) { len } else { SEE_HEADER }, chunk.as_ptr().cast())
    }
}

/// Makes a chunk of new memory that has room for `capacity` cells.
#[inline(always)]
unsafe fn adopt(memory: NonNull<u8>, capacity: usize) -> Chunk {
    assert!(top_byte(memory.as_ptr()) == 0, "slim needs addresses that fit in 56 bits");
    // SAFETY: the caller's contract.
    unsafe { (*memory.cast::<Header>().as_ptr()).capacity = capacity as u32 };
    memory.cast()
}

#[inline(always)]
fn new_chunk<C: Palloc>(memory: ListMemory<'_, C>, capacity: usize) -> Chunk {
    // SAFETY: the memory is new, and fits the header and the cells.
    unsafe { adopt(memory.palloc(8 + 8 * capacity), capacity) }
}

#[cold]
#[inline(never)]
fn one_in_chunk<C: Palloc>(memory: ListMemory<'_, C>, value: Word) -> Handle {
    Slim::make(memory, value, &[])
}

#[inline(always)]
fn capacity_for(len: usize) -> usize {
    (len.max(FIRST_CAPACITY) + 1).next_power_of_two() - 1
}

/// Adds `more` unwritten cells at the end. Returns the list, now surely a chunk, its cells, and how many there were.
#[inline(always)]
unsafe fn lengthen<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, more: usize) -> (Handle, NonNull<Word>, usize) {
    // SAFETY: the caller has the only handle to a live list in this context.
    unsafe {
        if let Some(value) = single(list) {
            let chunk = new_chunk(memory, capacity_for(1 + more));
            cells(chunk).write(value);
            return (seal(chunk, 1 + more), cells(chunk), 1);
        }
        let (mut chunk, len) = (chunk(list), Slim::len(list));
        if len + more > chunk.as_ref().capacity as usize {
            chunk = enlarge(memory, chunk, len + more);
        }
        (seal(chunk, len + more), cells(chunk), len)
    }
}

/// Apart from `append`, which then needs no stack frame.
#[inline(never)]
unsafe fn append_with_growth<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, value: Word) -> Handle {
    // SAFETY: the caller has the only handle to a live list in this context; the new cell is written at once.
    unsafe {
        let (list, cells, len) = lengthen(memory, list, 1);
        cells.add(len).write(value);
        list
    }
}

#[cold]
#[inline(never)]
unsafe fn enlarge<C: Palloc>(memory: ListMemory<'_, C>, chunk: Chunk, needed: usize) -> Chunk {
    let capacity = capacity_for(needed);
    // SAFETY: the caller has the only handle to a chunk of this context.
    unsafe { adopt(memory.repalloc(chunk.cast(), 8 + 8 * chunk.as_ref().len as usize, 8 + 8 * capacity), capacity) }
}

#[inline(always)]
unsafe fn shorten<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, len: usize) -> Option<Handle> {
    // SAFETY: the caller has the only handle to a live list in this context, which is no shorter than `len`.
    unsafe {
        if len == 0 {
            Slim::free(memory, list);
            return None;
        }
        Some(if single(list).is_some() { list } else { seal(chunk(list), len) })
    }
}

/// The cells of a live list. That of a single is put in `spare`, so that one loop serves both forms.
#[inline(always)]
unsafe fn cells_or(list: Handle, spare: &mut Word) -> NonNull<Word> {
    *spare = Word(payload(list));
    // SAFETY: the caller's contract.
    if single(list).is_some() { NonNull::from(spare) } else { unsafe { cells(chunk(list)) } }
}

#[inline(never)]
unsafe fn copy_cells<C: Palloc>(memory: ListMemory<'_, C>, source: Handle, start: usize, count: usize) -> Handle {
    let copy = new_chunk(memory, count);
    // SAFETY: the caller passes a chunk that has these cells, and the new one has room for them.
    unsafe {
        cells(copy).copy_from_nonoverlapping(cells(chunk(source)).add(start), count);
        seal(copy, count)
    }
}

// SAFETY: a handle is its one element, or the address of a chunk of its own whose first `len` cells are written.
unsafe impl Layout for Slim {
    const NAME: &'static str = "slim";
    const SUMMARY: &'static str = "ours: one element in the handle itself, and exact short arrays";

    #[inline(always)]
    fn one<C: Palloc>(memory: ListMemory<'_, C>, value: Word) -> Handle {
        if top_byte(value.0) != 0 {
            return one_in_chunk(memory, value);
        }
        // SAFETY: the byte is not zero.
        unsafe { handle(1, value.0) }
    }

    #[inline]
    fn make<C: Palloc>(memory: ListMemory<'_, C>, first: Word, rest: &[Word]) -> Handle {
        let chunk = new_chunk(memory, 1 + rest.len());
        // SAFETY: the chunk was made with room for these.
        unsafe {
            slots::fill(cells(chunk), first, rest);
            seal(chunk, 1 + rest.len())
        }
    }

    #[inline(always)]
    unsafe fn len(list: Handle) -> usize {
        // SAFETY: the contract of `Layout`; no list is empty.
        unsafe {
            let mut len = top_byte(list.as_ptr());
            if len == SEE_HEADER {
                std::hint::cold_path();
                len = chunk(list).as_ref().len as usize;
            }
            std::hint::assert_unchecked(len != 0);
            len
        }
    }

    #[inline(always)]
    unsafe fn step(list: Handle, index: usize, _: &mut Word) -> Word {
        // SAFETY: the contract of `Layout`.
        unsafe { Self::nth(list, index) }
    }

    #[inline(always)]
    unsafe fn nth(list: Handle, index: usize) -> Word {
        // SAFETY: the contract of `Layout`.
        single(list).unwrap_or_else(|| unsafe { cells(chunk(list)).add(index).read() })
    }

    #[inline(never)]
    unsafe fn append<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, value: Word) -> Handle {
        let len = top_byte(list.as_ptr());
        // SAFETY: the contract of `Layout`; a list of several cells is a chunk, and this one has room.
        unsafe {
            if !(2..SEE_HEADER - 1).contains(&len) || chunk(list).as_ref().capacity as usize == len {
                return append_with_growth(memory, list, value);
            }
            cells(chunk(list)).add(len).write(value);
            seal(chunk(list), len + 1)
        }
    }

    unsafe fn insert<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize, value: Word) -> Handle {
        // SAFETY: the contract of `Layout`; the new cell is written at once.
        unsafe {
            let (list, cells, len) = lengthen(memory, list, 1);
            slots::insert(cells, len, index, value);
            list
        }
    }

    #[inline]
    unsafe fn copy<C: Palloc>(memory: ListMemory<'_, C>, source: Handle, start: usize, count: usize) -> Handle {
        // SAFETY: the contract of `Layout`; a list of several cells is a chunk.
        unsafe {
            if count == 1 {
                Self::one(memory, Self::nth(source, start))
            } else {
                copy_cells(memory, source, start, count)
            }
        }
    }

    unsafe fn extend<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, source: Handle) -> Handle {
        // SAFETY: the contract of `Layout`; the new cells are written at once.
        unsafe {
            if let Some(value) = single(source) {
                return Self::append(memory, list, value);
            }
            let (added, count) = (cells(chunk(source)), Self::len(source));
            let (list, cells, len) = lengthen(memory, list, count);
            cells.add(len).copy_from_nonoverlapping(added, count);
            list
        }
    }

    #[inline]
    unsafe fn retain<C: Palloc>(
        memory: ListMemory<'_, C>,
        list: Handle,
        keep: impl FnMut(Word) -> bool,
    ) -> Option<Handle> {
        let mut spare = Word::ZERO;
        // SAFETY: the contract of `Layout`.
        unsafe { shorten(memory, list, slots::retain(cells_or(list, &mut spare), Self::len(list), keep)) }
    }

    unsafe fn delete<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize) -> Option<Handle> {
        // SAFETY: the contract of `Layout`; a list of several cells is a chunk.
        unsafe {
            let len = Self::len(list);
            if len > 1 {
                slots::remove(cells(chunk(list)), len, index);
            }
            shorten(memory, list, len - 1)
        }
    }

    #[inline]
    unsafe fn update<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, change: impl FnMut(Word) -> Word) -> Handle {
        let mut spare = Word::ZERO;
        // SAFETY: the contract of `Layout`.
        unsafe { slots::update(cells_or(list, &mut spare), Self::len(list), change) };
        if single(list).is_some() { Self::one(memory, spare) } else { list }
    }

    #[inline]
    unsafe fn truncate<C: Palloc>(_: ListMemory<'_, C>, list: Handle, len: usize) -> Handle {
        // SAFETY: the contract of `Layout`; a list of several cells is a chunk.
        unsafe { seal(chunk(list), len) }
    }

    #[inline]
    unsafe fn free<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) {
        if single(list).is_none() {
            // SAFETY: the contract of `Layout`; the list is a chunk.
            unsafe { memory.pfree(chunk(list).cast()) }
        }
    }

    #[inline]
    unsafe fn contiguous(list: Handle) -> Option<NonNull<[Word]>> {
        // SAFETY: the contract of `Layout`; the list is a chunk.
        single(list).is_none().then(|| unsafe { NonNull::slice_from_raw_parts(cells(chunk(list)), Self::len(list)) })
    }
}
