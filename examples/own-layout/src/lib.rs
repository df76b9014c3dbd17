//! A list layout of one's own: one chunk with a length and room for 1, 2, 4, 8... cells.

use pgloop::layout::{Handle, Layout, ListMemory, Palloc, Word};

/// The capacity is not stored: it is at least the length, rounded up to a power of two.
pub struct Doubling;

fn bytes(cells: usize) -> usize {
    size_of::<usize>() + cells * size_of::<Word>()
}

/// Where the cell at `index` is. Finding it is safe; using it is not.
fn cell(list: Handle, index: usize) -> *mut Word {
    list.as_ptr().wrapping_add(bytes(index)).cast()
}

// SAFETY: each list is a chunk of its own, whose first `len` cells hold the words put in, in order.
unsafe impl Layout for Doubling {
    const NAME: &'static str = "doubling";
    const SUMMARY: &'static str = "one chunk that doubles with repalloc, from a single cell";

    fn one<C: Palloc>(memory: ListMemory<'_, C>, value: Word) -> Handle {
        let list = memory.palloc(bytes(1));
        // SAFETY: the chunk is new, and has room for the length and one cell.
        unsafe {
            list.cast::<usize>().write(1);
            cell(list, 0).write(value);
        }
        list
    }

    unsafe fn len(list: Handle) -> usize {
        // SAFETY: a live list starts with its length.
        unsafe { list.cast().read() }
    }

    unsafe fn step(list: Handle, index: usize, _place: &mut Word) -> Word {
        // SAFETY: the index is below the length.
        unsafe { cell(list, index).read() }
    }

    unsafe fn nth(list: Handle, index: usize) -> Word {
        // SAFETY: the index is below the length.
        unsafe { cell(list, index).read() }
    }

    unsafe fn insert<C: Palloc>(memory: ListMemory<'_, C>, mut list: Handle, index: usize, value: Word) -> Handle {
        // SAFETY: this is the list's only handle, so it may move. It is full only when its length is a power of two.
        unsafe {
            let len = Self::len(list);
            if len.is_power_of_two() {
                list = memory.repalloc(list, bytes(len), bytes(2 * len));
            }
            cell(list, index + 1).copy_from(cell(list, index), len - index);
            cell(list, index).write(value);
            list.cast().write(len + 1);
        }
        list
    }

    unsafe fn retain<C: Palloc>(
        memory: ListMemory<'_, C>,
        list: Handle,
        mut keep: impl FnMut(Word) -> bool,
    ) -> Option<Handle> {
        // SAFETY: this is the list's only handle, and `kept` never passes the cell being read.
        unsafe {
            let mut kept = 0;
            for value in (0..Self::len(list)).map(|index| cell(list, index).read()).filter(|&value| keep(value)) {
                cell(list, kept).write(value);
                kept += 1;
            }
            if kept == 0 {
                Self::free(memory, list);
                return None;
            }
            list.cast().write(kept);
        }
        Some(list)
    }

    unsafe fn update<C: Palloc>(_: ListMemory<'_, C>, list: Handle, mut change: impl FnMut(Word) -> Word) -> Handle {
        // SAFETY: this is the list's only handle, and the indexes are below the length.
        unsafe { (0..Self::len(list)).for_each(|index| cell(list, index).write(change(cell(list, index).read()))) };
        list
    }

    unsafe fn free<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) {
        // SAFETY: the list is one chunk of this context, and this was its only handle.
        unsafe { memory.pfree(list) }
    }
}
