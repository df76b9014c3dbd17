//! An array inside the header, and then a chain: what `first-cell` and `sized` share.

use std::marker::PhantomData;
use std::ptr::NonNull;

use pgloop_memory::{ListMemory, Palloc, Word};

use super::chain::{Cell, Chain, free_if_empty};
use super::slots;
use crate::layout::cells;
use crate::{Handle, Layout};

/// How many of the cells known at a list's birth go inside its header.
pub trait Prefix: 'static {
    const NAME: &'static str;
    const SUMMARY: &'static str;
    const MAX_CELLS: usize;
}

/// The chain's spare field is the length of the array, which follows it and never grows.
pub struct Prefixed<P>(PhantomData<P>);

#[inline(always)]
unsafe fn prefix(list: Handle) -> (NonNull<Word>, usize) {
    // SAFETY: the caller passes a live list.
    unsafe { (list.add(size_of::<Chain>()).cast(), Chain::read(list).spare as usize) }
}

impl<P: Prefix> Prefixed<P> {
    /// A list of `values`, which are exactly `count`.
    #[inline(always)]
    fn build<C: Palloc>(memory: ListMemory<'_, C>, count: usize, mut values: impl Iterator<Item = Word>) -> Handle {
        let inline = count.min(P::MAX_CELLS);
        let list = memory.palloc(size_of::<Chain>() + 8 * inline);
        // SAFETY: the chunk is new, and fits the chain and `inline` cells.
        unsafe {
            list.cast().write(Chain::EMPTY);
            Chain::of(list).spare = inline as u32;
            values.by_ref().take(inline).enumerate().for_each(|(at, value)| prefix(list).0.add(at).write(value));
            values.for_each(|value| Chain::of(list).push(Cell::palloc(memory), value));
        }
        list
    }
}

// SAFETY: the array and then the chain are a sequence, and each list has its own.
unsafe impl<P: Prefix> Layout for Prefixed<P> {
    const NAME: &'static str = P::NAME;
    const SUMMARY: &'static str = P::SUMMARY;

    #[inline(always)]
    fn one<C: Palloc>(memory: ListMemory<'_, C>, value: Word) -> Handle {
        Self::make(memory, value, &[])
    }

    #[inline(always)]
    fn make<C: Palloc>(memory: ListMemory<'_, C>, first: Word, rest: &[Word]) -> Handle {
        Self::build(memory, 1 + rest.len(), std::iter::once(first).chain(rest.iter().copied()))
    }

    #[inline(always)]
    unsafe fn copy<C: Palloc>(memory: ListMemory<'_, C>, source: Handle, start: usize, count: usize) -> Handle {
        // SAFETY: the contract of `Layout`.
        Self::build(memory, count, unsafe { cells::<Self>(source) }.skip(start).take(count))
    }

    #[inline(always)]
    unsafe fn len(list: Handle) -> usize {
        // SAFETY: the contract of `Layout`.
        unsafe { prefix(list).1 + Chain::read(list).len() }
    }

    #[inline(always)]
    unsafe fn step(list: Handle, index: usize, place: &mut Word) -> Word {
        // SAFETY: the contract of `Layout`; the chain too is stepped in order from 0.
        unsafe {
            let (array, inline) = prefix(list);
            if index < inline { array.add(index).read() } else { Chain::read(list).step(index - inline, place) }
        }
    }

    #[inline]
    unsafe fn nth(list: Handle, index: usize) -> Word {
        // SAFETY: the contract of `Layout`.
        unsafe {
            let (array, inline) = prefix(list);
            if index < inline { array.add(index).read() } else { (*Chain::read(list).cell_at(index - inline)).value }
        }
    }

    #[inline(always)]
    unsafe fn append<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, value: Word) -> Handle {
        // SAFETY: the contract of `Layout`; the cell is new.
        unsafe { Chain::of(list).push(Cell::palloc(memory), value) };
        list
    }

    #[inline(always)]
    unsafe fn insert<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize, value: Word) -> Handle {
        let cell = Cell::palloc(memory);
        // SAFETY: the contract of `Layout`. To make room in the array, its last value moves to the chain's front.
        unsafe {
            let (array, inline) = prefix(list);
            if index < inline {
                Chain::of(list).insert(0, cell, array.add(inline - 1).read());
                slots::insert(array, inline - 1, index, value);
            } else {
                Chain::of(list).insert(index - inline, cell, value);
            }
        }
        list
    }

    /// Copies the second list's array into cells, splices its chain, and frees its header.
    #[inline(always)]
    unsafe fn concat<C: Palloc>(memory: ListMemory<'_, C>, first: Option<Handle>, second: Handle) -> Handle {
        let Some(first) = first else { return second };
        // SAFETY: the contract of `Layout`.
        unsafe {
            let (array, inline) = prefix(second);
            (0..inline).for_each(|at| Chain::of(first).push(Cell::palloc(memory), array.add(at).read()));
            Chain::of(first).splice(Chain::read(second));
            memory.pfree(second);
        }
        first
    }

    unsafe fn retain<C: Palloc>(
        memory: ListMemory<'_, C>,
        list: Handle,
        mut keep: impl FnMut(Word) -> bool,
    ) -> Option<Handle> {
        // SAFETY: the contract of `Layout`; each cell of the chain is a chunk.
        unsafe {
            let (array, inline) = prefix(list);
            Chain::of(list).spare = slots::retain(array, inline, &mut keep) as u32;
            Chain::of(list).retain(keep, |cell| Cell::pfree(memory, cell));
            free_if_empty::<Self, C>(memory, list)
        }
    }

    #[inline(always)]
    unsafe fn delete<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize) -> Option<Handle> {
        // SAFETY: the contract of `Layout`; each cell of the chain is a chunk.
        unsafe {
            let (array, inline) = prefix(list);
            if index < inline {
                slots::remove(array, inline, index);
                Chain::of(list).spare -= 1;
            } else {
                Cell::pfree(memory, Chain::of(list).remove(index - inline));
            }
            free_if_empty::<Self, C>(memory, list)
        }
    }

    #[inline]
    unsafe fn update<C: Palloc>(_: ListMemory<'_, C>, list: Handle, mut change: impl FnMut(Word) -> Word) -> Handle {
        // SAFETY: the contract of `Layout`.
        unsafe {
            slots::update(prefix(list).0, prefix(list).1, &mut change);
            Chain::read(list).update(change);
        }
        list
    }

    unsafe fn truncate<C: Palloc>(_: ListMemory<'_, C>, list: Handle, len: usize) -> Handle {
        // SAFETY: the contract of `Layout`.
        unsafe {
            let inline = prefix(list).1.min(len);
            Chain::of(list).spare = inline as u32;
            Chain::of(list).truncate(len - inline);
        }
        list
    }

    #[inline(always)]
    unsafe fn free<C: Palloc>(memory: ListMemory<'_, C>, list: Handle) {
        // SAFETY: the contract of `Layout`; each cell of the chain is a chunk.
        unsafe {
            Chain::read(list).for_each(|cell| Cell::pfree(memory, cell));
            memory.pfree(list);
        }
    }
}
