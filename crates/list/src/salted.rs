//! A second compiled copy of a layout: the control that shows what code placement alone does.

use std::marker::PhantomData;
use std::ptr::NonNull;

use pgloop_memory::{ListMemory, Palloc, Word};

use crate::{Handle, Layout};

/// `L` in every way, but with code that the compiler cannot merge with `L`'s.
pub struct Salted<L>(PhantomData<L>);

#[inline(always)]
fn salt() {
    #[cfg(all(not(miri), any(target_arch = "x86_64", target_arch = "aarch64")))]
    // SAFETY: a comment is no instruction.
    unsafe {
        std::arch::asm!("/* salt */", options(nomem, nostack, preserves_flags));
    }
}

macro_rules! forward {
    ($(fn $name:ident $(<$call:ident>)? ($($argument:ident: $kind:ty),*) -> $result:ty;)+) => {$(
        #[inline(always)]
        unsafe fn $name $(<$call: Palloc>)? ($($argument: $kind),*) -> $result {
            salt();
            // SAFETY: the same contract.
            unsafe { L::$name($($argument),*) }
        }
    )+};
}

// SAFETY: every method is `L`'s, with its contract.
unsafe impl<L: Layout> Layout for Salted<L> {
    const NAME: &'static str = L::NAME;
    const SUMMARY: &'static str = L::SUMMARY;

    #[inline(always)]
    fn one<C: Palloc>(memory: ListMemory<'_, C>, cell: Word) -> Handle {
        salt();
        L::one(memory, cell)
    }

    #[inline(always)]
    fn make<C: Palloc>(memory: ListMemory<'_, C>, first: Word, rest: &[Word]) -> Handle {
        salt();
        L::make(memory, first, rest)
    }

    /// Not salted, as that would change how loops are compiled.
    #[inline(always)]
    unsafe fn step(list: Handle, index: usize, place: &mut Word) -> Word {
        // SAFETY: the same contract.
        unsafe { L::step(list, index, place) }
    }

    forward! {
        fn len(list: Handle) -> usize;
        fn nth(list: Handle, index: usize) -> Word;
        fn only(list: Handle) -> Option<Word>;
        fn contiguous(list: Handle) -> Option<NonNull<[Word]>>;
        fn append<C>(memory: ListMemory<'_, C>, list: Handle, cell: Word) -> Handle;
        fn insert<C>(memory: ListMemory<'_, C>, list: Handle, index: usize, cell: Word) -> Handle;
        fn copy<C>(memory: ListMemory<'_, C>, source: Handle, start: usize, count: usize) -> Handle;
        fn extend<C>(memory: ListMemory<'_, C>, list: Handle, source: Handle) -> Handle;
        fn concat<C>(memory: ListMemory<'_, C>, first: Option<Handle>, second: Handle) -> Handle;
        fn retain<C>(memory: ListMemory<'_, C>, list: Handle, keep: impl FnMut(Word) -> bool) -> Option<Handle>;
        fn update<C>(memory: ListMemory<'_, C>, list: Handle, change: impl FnMut(Word) -> Word) -> Handle;
        fn truncate<C>(memory: ListMemory<'_, C>, list: Handle, len: usize) -> Handle;
        fn delete<C>(memory: ListMemory<'_, C>, list: Handle, index: usize) -> Option<Handle>;
        fn free<C>(memory: ListMemory<'_, C>, list: Handle) -> ();
    }
}
