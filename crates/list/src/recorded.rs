//! A layout that notes what is done to its lists, for `profile`. It is never timed.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ptr::NonNull;

use pgloop_memory::{ListMemory, Palloc, Word};

use crate::{Handle, Layout, Plain};

/// [`Plain`], with each call noted for [`Record::take`]. Its headers never move, so a handle names a list for life.
pub struct Recorded;

/// What a caller does to a list. Appending to the empty list is `Create`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operation {
    Create,
    Append,
    Prepend,
    /// In the middle.
    Insert,
    Copy,
    Concat,
    Nth,
    /// One element, or the tail in a truncation.
    Delete,
    Free,
}

impl Operation {
    pub const ALL: [Operation; 9] = {
        use Operation::*;
        [Create, Append, Prepend, Insert, Copy, Concat, Nth, Delete, Free]
    };

    pub const fn name(self) -> &'static str {
        ["create", "append", "prepend", "insert", "copy", "concat", "nth", "delete", "free"][self as usize]
    }
}

/// What this thread did with [`Recorded`] lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// The lists that were made and not freed, counted by their last length.
    pub lengths: BTreeMap<usize, u64>,
    /// Calls, indexed by [`Operation`].
    pub operations: [u64; Operation::ALL.len()],
}

#[derive(Default)]
struct Notes {
    lengths: HashMap<Handle, usize>,
    operations: [u64; Operation::ALL.len()],
}

thread_local! {
    static NOTES: RefCell<Notes> = RefCell::default();
}

impl Record {
    /// What was done since the last call.
    pub fn take() -> Record {
        let Notes { lengths: lists, operations } = NOTES.take();
        let mut lengths = BTreeMap::new();
        lists.into_values().for_each(|length| *lengths.entry(length).or_default() += 1);
        Record { lengths, operations }
    }
}

fn note(operation: Operation, calls: usize) {
    NOTES.with_borrow_mut(|notes| notes.operations[operation as usize] += calls as u64);
}

fn born(operation: Operation, list: Handle, length: usize) -> Handle {
    note(operation, 1);
    NOTES.with_borrow_mut(|notes| notes.lengths.insert(list, length));
    list
}

/// Notes a list's new length, or with `None` its end.
unsafe fn changed(before: Handle, after: Option<Handle>) {
    NOTES.with_borrow_mut(|notes| match (after, notes.lengths.get_mut(&before)) {
        // SAFETY: the caller passes a live list.
        (Some(list), Some(length)) => *length = unsafe { Plain::len(list) },
        _ => _ = notes.lengths.remove(&before),
    });
}

unsafe fn edited(operation: Operation, list: Handle) -> Handle {
    note(operation, 1);
    // SAFETY: the caller passes a live list.
    unsafe { changed(list, Some(list)) };
    list
}

// SAFETY: every method is `Plain`'s, with its contract.
unsafe impl Layout for Recorded {
    const NAME: &'static str = "recorded";
    const SUMMARY: &'static str = "a plain array, with each call noted";

    fn one<C: Palloc>(memory: ListMemory<'_, C>, cell: Word) -> Handle {
        Self::make(memory, cell, &[])
    }

    fn make<C: Palloc>(memory: ListMemory<'_, C>, first: Word, rest: &[Word]) -> Handle {
        born(Operation::Create, Plain::make(memory, first, rest), 1 + rest.len())
    }

    #[inline]
    unsafe fn len(list: Handle) -> usize {
        // SAFETY: the same contract.
        unsafe { Plain::len(list) }
    }

    #[inline]
    unsafe fn step(list: Handle, index: usize, place: &mut Word) -> Word {
        // SAFETY: the same contract.
        unsafe { Plain::step(list, index, place) }
    }

    unsafe fn nth(list: Handle, index: usize) -> Word {
        note(Operation::Nth, 1);
        // SAFETY: the same contract.
        unsafe { Plain::nth(list, index) }
    }

    unsafe fn append<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, cell: Word) -> Handle {
        // SAFETY: the same contract.
        unsafe { edited(Operation::Append, Plain::append(memory, list, cell)) }
    }

    unsafe fn insert<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize, cell: Word) -> Handle {
        let operation = if index == 0 { Operation::Prepend } else { Operation::Insert };
        // SAFETY: the same contract.
        unsafe { edited(operation, Plain::insert(memory, list, index, cell)) }
    }

    unsafe fn copy<C: Palloc>(memory: ListMemory<'_, C>, source: Handle, start: usize, count: usize) -> Handle {
        // SAFETY: the same contract.
        born(Operation::Copy, unsafe { Plain::copy(memory, source, start, count) }, count)
    }

    unsafe fn extend<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, source: Handle) -> Handle {
        // SAFETY: the same contract.
        unsafe { edited(Operation::Concat, Plain::extend(memory, list, source)) }
    }

    unsafe fn concat_copy<C: Palloc>(memory: ListMemory<'_, C>, first: Handle, second: Handle) -> Handle {
        // SAFETY: the same contract.
        unsafe {
            born(Operation::Concat, Plain::concat_copy(memory, first, second), Plain::len(first) + Plain::len(second))
        }
    }

    unsafe fn concat<C: Palloc>(memory: ListMemory<'_, C>, first: Option<Handle>, second: Handle) -> Handle {
        // SAFETY: the same contract.
        unsafe {
            // As in a server, the second list is copied even when the first is empty.
            match first {
                Some(first) => Self::extend(memory, first, second),
                None => born(Operation::Concat, Plain::copy(memory, second, 0, Plain::len(second)), Plain::len(second)),
            }
        }
    }

    unsafe fn retain<C: Palloc>(
        memory: ListMemory<'_, C>,
        list: Handle,
        keep: impl FnMut(Word) -> bool,
    ) -> Option<Handle> {
        // SAFETY: the same contract.
        unsafe {
            let before = Plain::len(list);
            let left = Plain::retain(memory, list, keep);
            note(Operation::Delete, before - left.map_or(0, |left| Plain::len(left)));
            changed(list, left);
            left
        }
    }

    unsafe fn truncate<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, len: usize) -> Handle {
        // SAFETY: the same contract.
        unsafe { edited(Operation::Delete, Plain::truncate(memory, list, len)) }
    }

    unsafe fn update<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, change: impl FnMut(Word) -> Word) -> Handle {
        // SAFETY: the same contract.
        unsafe { Plain::update(memory, list, change) }
    }

    unsafe fn free<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) {
        note(Operation::Free, 1);
        // SAFETY: the same contract.
        unsafe {
            changed(list, None);
            Plain::free(memory, list);
        }
    }

    unsafe fn contiguous(list: Handle) -> Option<NonNull<[Word]>> {
        // SAFETY: the same contract.
        unsafe { Plain::contiguous(list) }
    }
}
