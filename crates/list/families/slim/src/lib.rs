//! Our own layout. Most lists have one element, and most of a list's cost is its birth, so such a list is not
//! allocated at all: the handle is the element, with the top bit set.
//!
//! A longer list is one chunk, with a header of one word. It is exact when made or copied, and otherwise fills a power
//! of two: 7 cells, then 31, 63... It grows by repalloc, which is safe here because a changing list has only one handle.

use std::hint::select_unpredictable;
use std::ptr::{self, NonNull};

use pgloop_list::parts::slots;
use pgloop_list::{Handle, Layout};
use pgloop_memory::{ListMemory, Palloc, Word};

/// No address has this bit. An element that does, such as another list of one, goes in a chunk.
const SINGLE: usize = 1 << 63;
const FIRST_CAPACITY: usize = 7;
const SECOND_CAPACITY: usize = 31;

/// The `slim` layout.
pub struct Slim;

#[repr(C)]
struct Header {
    len: u32,
    capacity: u32,
}

#[inline(always)]
fn single(list: Handle) -> Option<Word> {
    (list.addr().get() & SINGLE != 0).then(|| Word(ptr::with_exposed_provenance_mut(list.addr().get() & !SINGLE)))
}

/// What is read in place of a single's chunk: a full one, whose cell cancels the handle's top bit.
#[repr(C)]
struct StandIn(Header, usize);

/// A chunk to read, and the bits to flip in its cells. A branch here would be in every loop, and costs 5% in all.
#[inline(always)]
fn readable(list: Handle) -> (Handle, usize) {
    let (bits, stand_in) = (list.addr().get(), const { &StandIn(Header { len: 1, capacity: 1 }, SINGLE) });
    let is_single = bits & SINGLE != 0;
    (select_unpredictable(is_single, NonNull::from(stand_in).cast(), list), select_unpredictable(is_single, bits, 0))
}

#[inline(always)]
fn header(list: Handle) -> *mut Header {
    list.cast().as_ptr()
}

#[inline(always)]
unsafe fn parts(list: Handle) -> (NonNull<Word>, usize) {
    // SAFETY: the caller passes a live chunk, whose cells follow its header.
    unsafe { (list.cast::<Word>().add(1), (*header(list)).len as usize) }
}

/// A chunk with `len` unwritten cells, and room for `capacity`.
#[inline(always)]
fn new_chunk<C: Palloc>(memory: ListMemory<'_, C>, len: usize, capacity: usize) -> (Handle, NonNull<Word>) {
    let list = memory.palloc(8 + 8 * capacity);
    // SAFETY: the chunk is new, and fits the header and the cells.
    unsafe {
        header(list).write(Header { len: len as u32, capacity: capacity as u32 });
        (list, parts(list).0)
    }
}

#[cold]
#[inline(never)]
fn one_in_chunk<C: Palloc>(memory: ListMemory<'_, C>, value: Word) -> Handle {
    Slim::make(memory, value, &[])
}

#[inline(always)]
fn capacity_for(len: usize) -> usize {
    match len {
        ..=FIRST_CAPACITY => FIRST_CAPACITY,
        _ => (len.max(SECOND_CAPACITY) + 1).next_power_of_two() - 1,
    }
}

/// Adds `more` unwritten cells at the end. Returns the list, now surely a chunk, its cells, and how many there were.
#[inline(always)]
unsafe fn lengthen<C: Palloc>(
    memory: ListMemory<'_, C>,
    mut list: Handle,
    more: usize,
) -> (Handle, NonNull<Word>, usize) {
    // SAFETY: the caller has the only handle to a live list in this context.
    unsafe {
        if let Some(value) = single(list) {
            let (list, cells) = new_chunk(memory, 1 + more, capacity_for(1 + more));
            cells.write(value);
            return (list, cells, 1);
        }
        let len = parts(list).1;
        if len + more > (*header(list)).capacity as usize {
            let capacity = capacity_for(len + more);
            list = memory.repalloc(list, 8 + 8 * len, 8 + 8 * capacity);
            (*header(list)).capacity = capacity as u32;
        }
        (*header(list)).len = (len + more) as u32;
        (list, parts(list).0, len)
    }
}

/// Apart from `append`, which is then small enough to inline.
#[inline(never)]
unsafe fn append_with_growth<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, value: Word) -> Handle {
    // SAFETY: the caller has the only handle to a live list in this context.
    let Some(first) = single(list) else { return unsafe { append_to_full(memory, list, value) } };
    let (list, cells) = new_chunk(memory, 2, FIRST_CAPACITY);
    // SAFETY: the chunk was made with room for these.
    unsafe { slots::fill(cells, first, &[value]) };
    list
}

#[inline(never)]
unsafe fn append_to_full<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, value: Word) -> Handle {
    // SAFETY: the caller has the only handle to a live list in this context; the new cell is written at once.
    unsafe {
        let (list, cells, len) = lengthen(memory, list, 1);
        cells.add(len).write(value);
        list
    }
}

/// The cells of a live list, and their number. A single's is put in `spare`, so that one loop serves both forms.
#[inline(always)]
unsafe fn parts_or(list: Handle, spare: &mut Word) -> (NonNull<Word>, usize) {
    match single(list) {
        Some(value) => {
            *spare = value;
            (NonNull::from(spare), 1)
        }
        // SAFETY: the caller's contract.
        None => unsafe { parts(list) },
    }
}

#[inline(always)]
unsafe fn shorten<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, len: usize) -> Option<Handle> {
    // SAFETY: the caller has the only handle to a live list in this context, which is no shorter than `len`.
    unsafe {
        if len == 0 {
            Slim::free(memory, list);
            return None;
        }
        if single(list).is_none() {
            (*header(list)).len = len as u32;
        }
    }
    Some(list)
}

#[inline(never)]
unsafe fn copy_cells<C: Palloc>(memory: ListMemory<'_, C>, source: Handle, start: usize, count: usize) -> Handle {
    let (list, cells) = new_chunk(memory, count, count);
    // SAFETY: the caller passes a chunk that has these cells, and the new one has room for them.
    unsafe { cells.copy_from_nonoverlapping(parts(source).0.add(start), count) };
    list
}

// SAFETY: a handle is its one element, or the address of a chunk of its own whose first `len` cells are written.
unsafe impl Layout for Slim {
    const NAME: &'static str = "slim";
    const SUMMARY: &'static str = "ours: one element in the handle itself, and exact short arrays";
    /// Most operations on a list of one are a few instructions, so they would be in a server's header file too.
    const CALLED: bool = false;

    #[inline(always)]
    fn one<C: Palloc>(memory: ListMemory<'_, C>, value: Word) -> Handle {
        if value.bits() & SINGLE != 0 {
            return one_in_chunk(memory, value);
        }
        // SAFETY: a word with a bit set is not null.
        unsafe { NonNull::new_unchecked(ptr::without_provenance_mut(value.0.expose_provenance() | SINGLE)) }
    }

    #[inline]
    fn make<C: Palloc>(memory: ListMemory<'_, C>, first: Word, rest: &[Word]) -> Handle {
        let (list, cells) = new_chunk(memory, 1 + rest.len(), 1 + rest.len());
        // SAFETY: the chunk was made with room for these.
        unsafe { slots::fill(cells, first, rest) };
        list
    }

    #[inline(always)]
    unsafe fn len(list: Handle) -> usize {
        // SAFETY: the contract of `Layout`.
        unsafe { parts(readable(list).0).1 }
    }

    #[inline(always)]
    unsafe fn step(list: Handle, index: usize, _: &mut Word) -> Word {
        // SAFETY: the contract of `Layout`.
        unsafe { Self::nth(list, index) }
    }

    #[inline(always)]
    unsafe fn nth(list: Handle, index: usize) -> Word {
        let (chunk, flipped) = readable(list);
        // SAFETY: the contract of `Layout`.
        let cell = unsafe { parts(chunk).0.add(index).read() };
        Word(ptr::with_exposed_provenance_mut(cell.0.expose_provenance() ^ flipped))
    }

    #[inline(always)]
    unsafe fn only(list: Handle) -> Option<Word> {
        // SAFETY: the contract of `Layout`; what is not a single is a chunk, which has a first cell.
        single(list).or_else(|| unsafe { (parts(list).1 == 1).then(|| parts(list).0.read()) })
    }

    #[inline]
    unsafe fn append<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, value: Word) -> Handle {
        // SAFETY: the contract of `Layout`; the cell is written only if the list has room, which a single never has.
        unsafe {
            let read = header(readable(list).0);
            if (*read).len == (*read).capacity {
                return append_with_growth(memory, list, value);
            }
            let (cells, len) = parts(list);
            cells.add(len).write(value);
            (*header(list)).len += 1;
        }
        list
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
            let (added, count) = parts(source);
            let (list, cells, len) = lengthen(memory, list, count);
            cells.add(len).copy_from_nonoverlapping(added, count);
            list
        }
    }

    unsafe fn concat_copy<C: Palloc>(memory: ListMemory<'_, C>, first: Handle, second: Handle) -> Handle {
        let [mut first_spare, mut second_spare] = [Word::ZERO; 2];
        // SAFETY: the contract of `Layout`; the chunk was made with room for both.
        unsafe {
            let (first, second) = (parts_or(first, &mut first_spare), parts_or(second, &mut second_spare));
            let (list, cells) = new_chunk(memory, first.1 + second.1, first.1 + second.1);
            slots::join(cells, first, second);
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
        unsafe {
            let (cells, len) = parts_or(list, &mut spare);
            shorten(memory, list, slots::retain(cells, len, keep))
        }
    }

    unsafe fn delete<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize) -> Option<Handle> {
        if single(list).is_some() {
            return None;
        }
        // SAFETY: the contract of `Layout`; the list is a chunk.
        unsafe {
            let (cells, len) = parts(list);
            slots::remove(cells, len, index);
            shorten(memory, list, len - 1)
        }
    }

    #[inline]
    unsafe fn update<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, change: impl FnMut(Word) -> Word) -> Handle {
        let mut spare = Word::ZERO;
        // SAFETY: the contract of `Layout`.
        unsafe {
            let (cells, len) = parts_or(list, &mut spare);
            slots::update(cells, len, change);
        }
        if single(list).is_some() { Self::one(memory, spare) } else { list }
    }

    #[inline]
    unsafe fn truncate<C: Palloc>(_: ListMemory<'_, C>, list: Handle, len: usize) -> Handle {
        // SAFETY: the contract of `Layout`; a list of several cells is a chunk.
        unsafe { (*header(list)).len = len as u32 };
        list
    }

    #[inline]
    unsafe fn free<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) {
        if single(list).is_none() {
            // SAFETY: the contract of `Layout`; the list is a chunk.
            unsafe { memory.pfree(list) }
        }
    }

    #[inline]
    unsafe fn contiguous(list: Handle) -> Option<NonNull<[Word]>> {
        // SAFETY: the contract of `Layout`; the list is a chunk.
        single(list).is_none().then(|| unsafe { NonNull::slice_from_raw_parts(parts(list).0, parts(list).1) })
    }
}
