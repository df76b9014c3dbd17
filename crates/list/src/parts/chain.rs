//! Singly linked cells, which all the cons-like layouts share. They differ in where a cell comes from.

use std::ptr::{self, NonNull};

use pgloop_memory::{ListMemory, Palloc, Word};

use crate::Handle;

#[repr(C)]
pub struct Cell {
    pub value: Word,
    pub next: *mut Cell,
}

impl Cell {
    /// An uninitialized cell in a chunk of its own.
    #[inline(always)]
    pub fn palloc<C: Palloc>(memory: ListMemory<'_, C>) -> *mut Cell {
        memory.palloc(size_of::<Cell>()).cast().as_ptr()
    }

    /// Frees a cell from [`palloc`](Self::palloc).
    #[inline(always)]
    pub unsafe fn pfree<C: Palloc>(memory: ListMemory<'_, C>, cell: *mut Cell) {
        // SAFETY: the caller passes a chunk of this context, and is done with it.
        unsafe { memory.pfree(NonNull::new_unchecked(cell.cast())) }
    }
}

/// PostgreSQL 12's list header. Its `len` cells are live and linked from `head` to `tail`, whose `next` is null.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Chain {
    /// Where a server has the node tag; a layout may keep a count here.
    pub spare: u32,
    len: u32,
    pub head: *mut Cell,
    pub tail: *mut Cell,
}

impl Chain {
    pub const EMPTY: Chain = Chain { spare: 0, len: 0, head: ptr::null_mut(), tail: ptr::null_mut() };

    /// The chain at the start of a list's header.
    #[inline(always)]
    pub unsafe fn of<'a>(list: Handle) -> &'a mut Chain {
        // SAFETY: the caller passes a live header, and holds no other reference to its chain.
        unsafe { list.cast().as_mut() }
    }

    /// A copy of the chain at the start of a header that may be shared.
    #[inline(always)]
    pub unsafe fn read(list: Handle) -> Chain {
        // SAFETY: the caller passes a live header.
        unsafe { list.cast().read() }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// `place` is the cell before.
    #[inline(always)]
    pub unsafe fn step(&self, index: usize, place: &mut Word) -> Word {
        // SAFETY: steps come in order and stay below the length, and cells never move.
        unsafe {
            let cell = if index == 0 { self.head } else { (*place.0.cast::<Cell>()).next };
            *place = Word(cell.cast());
            (*cell).value
        }
    }

    /// Walks, except to the last cell.
    #[inline]
    pub unsafe fn cell_at(&self, index: usize) -> *mut Cell {
        if index + 1 == self.len() {
            return self.tail;
        }
        // SAFETY: the caller passes an index below the length.
        (0..index).fold(self.head, |cell, _| unsafe { (*cell).next })
    }

    /// Links the unused `cell` at the end.
    #[inline(always)]
    pub unsafe fn push(&mut self, cell: *mut Cell, value: Word) {
        // SAFETY: the caller passes room for a cell, and the tail is null or live.
        unsafe {
            cell.write(Cell { value, next: ptr::null_mut() });
            *self.link_after(self.tail) = cell;
        }
        self.tail = cell;
        self.len += 1;
    }

    /// Links the unused `cell` before `index`, which is at most the length.
    #[inline]
    pub unsafe fn insert(&mut self, index: usize, cell: *mut Cell, value: Word) {
        // SAFETY: the caller's contract.
        unsafe {
            if index == self.len() {
                return self.push(cell, value);
            }
            let link = self.link_after(self.cell_before(index));
            cell.write(Cell { value, next: *link });
            *link = cell;
        }
        self.len += 1;
    }

    /// Unlinks and returns the cell at `index`, which is below the length.
    #[inline]
    pub unsafe fn remove(&mut self, index: usize) -> *mut Cell {
        // SAFETY: the caller's contract.
        unsafe { self.unlink_after(self.cell_before(index)) }
    }

    /// Unlinks the cells that `keep` refuses, and passes each to `release`.
    #[inline]
    pub unsafe fn retain(&mut self, mut keep: impl FnMut(Word) -> bool, mut release: impl FnMut(*mut Cell)) {
        let (mut previous, mut cell) = (ptr::null_mut(), self.head);
        while !cell.is_null() {
            // SAFETY: `cell` is live, and follows `previous`.
            unsafe {
                let Cell { value, next } = cell.read();
                if keep(value) {
                    previous = cell;
                } else {
                    release(self.unlink_after(previous));
                }
                cell = next;
            }
        }
    }

    /// Passes each cell to `visit`, which may free it.
    #[inline]
    pub unsafe fn for_each(self, mut visit: impl FnMut(*mut Cell)) {
        let mut cell = self.head;
        while !cell.is_null() {
            // SAFETY: the cell is live until it has been visited.
            let next = unsafe { (*cell).next };
            visit(cell);
            cell = next;
        }
    }

    #[inline]
    pub unsafe fn update(self, mut change: impl FnMut(Word) -> Word) {
        // SAFETY: the caller has the only handle to these live cells.
        unsafe { self.for_each(|cell| (*cell).value = change((*cell).value)) }
    }

    /// Keeps the first `len` cells, at most the length, and abandons the rest.
    #[inline]
    pub unsafe fn truncate(&mut self, len: usize) {
        // SAFETY: the caller's contract.
        unsafe {
            self.tail = self.cell_before(len);
            *self.link_after(self.tail) = ptr::null_mut();
        }
        self.len = len as u32;
    }

    /// Takes over the cells of `other`, in constant time.
    #[inline]
    pub unsafe fn splice(&mut self, other: Chain) {
        if other.len > 0 {
            // SAFETY: the tail is null or live.
            unsafe { *self.link_after(self.tail) = other.head };
            self.tail = other.tail;
            self.len += other.len;
        }
    }

    #[inline(always)]
    unsafe fn cell_before(&self, index: usize) -> *mut Cell {
        // SAFETY: the caller passes an index that is at most the length.
        index.checked_sub(1).map_or(ptr::null_mut(), |before| unsafe { self.cell_at(before) })
    }

    /// The link out of `previous`; null stands for the header.
    #[inline(always)]
    unsafe fn link_after(&mut self, previous: *mut Cell) -> &mut *mut Cell {
        // SAFETY: the caller passes null or a cell of this chain.
        unsafe { previous.as_mut() }.map_or(&mut self.head, |previous| &mut previous.next)
    }

    #[inline(always)]
    unsafe fn unlink_after(&mut self, previous: *mut Cell) -> *mut Cell {
        // SAFETY: the caller passes null or a cell of this chain, and a cell follows it.
        let cell = unsafe {
            let link = self.link_after(previous);
            std::mem::replace(link, (**link).next)
        };
        if cell == self.tail {
            self.tail = previous;
        }
        self.len -= 1;
        cell
    }
}

/// The methods of `Layout` that need only the chain at the start of the header.
#[macro_export]
macro_rules! chain_methods {
    () => {
        #[inline(always)]
        unsafe fn len(list: Handle) -> usize {
            // SAFETY: a live list starts with its chain.
            unsafe { Chain::read(list).len() }
        }

        #[inline]
        unsafe fn nth(list: Handle, index: usize) -> Word {
            // SAFETY: the contract of `Layout`.
            unsafe { (*Chain::read(list).cell_at(index)).value }
        }

        #[inline]
        unsafe fn update<C: Palloc>(_: ListMemory<'_, C>, list: Handle, change: impl FnMut(Word) -> Word) -> Handle {
            // SAFETY: the contract of `Layout`.
            unsafe { Chain::read(list).update(change) };
            list
        }

        unsafe fn truncate<C: Palloc>(_: ListMemory<'_, C>, list: Handle, len: usize) -> Handle {
            // SAFETY: the contract of `Layout`.
            unsafe { Chain::of(list).truncate(len) };
            list
        }
    };
}

/// Links the cells of `second` onto `first`. Its header is not freed, since a layout may keep cells there.
#[inline(always)]
pub unsafe fn concat_by_splicing(first: Option<Handle>, second: Handle) -> Handle {
    let Some(first) = first else { return second };
    // SAFETY: the caller keeps the contract of `Layout::concat`, and both headers start with a chain.
    unsafe { Chain::of(first).splice(Chain::read(second)) };
    first
}

/// `list`, or `None` with the list freed if its chain is empty.
#[inline]
pub unsafe fn free_if_empty<L: crate::Layout, C: Palloc>(memory: ListMemory<'_, C>, list: Handle) -> Option<Handle> {
    // SAFETY: the caller has the only handle, and these layouts can free a list with no cells.
    unsafe {
        if L::len(list) > 0 {
            return Some(list);
        }
        L::free(memory, list);
    }
    None
}
