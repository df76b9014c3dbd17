//! The operations that a server has as functions in `list.c`, where the test for the empty list is the callee's.
//!
//! Each is a call under a layout that is [`CALLED`](Layout::CALLED), and otherwise the optimizer's choice. All have the
//! contracts of the [`Layout`] methods that they use.

#![expect(clippy::missing_safety_doc, reason = "the contracts are given above")]
#![allow(unreachable_pub, reason = "one macro makes them all, and layouts need only `free`")]

use pgloop_memory::{ListMemory, Palloc, Word};

use crate::{Handle, Layout};

macro_rules! calls {
    ($(fn $name:ident $([const $count:ident])? ($memory:ident $(, $argument:ident: $type:ty)*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        pub unsafe fn $name<L: Layout, C: Palloc $(, const $count: usize)?>(
            $memory: ListMemory<'_, C> $(, $argument: $type)*
        ) -> $result {
            #[inline(never)]
            unsafe fn $name<L: Layout, C: Palloc $(, const $count: usize)?>(
                $memory: ListMemory<'_, C> $(, $argument: $type)*
            ) -> $result {
                // SAFETY: the caller's contract.
                unsafe { $body }
            }
            // SAFETY: the caller's contract.
            unsafe { if L::CALLED { $name::<L, C $(, $count)?>($memory $(, $argument)*) } else { $body } }
        }
    )*};
}

calls! {
    fn make [const N] (memory, cells: [Word; N]) -> Handle {
        match cells.split_first().unwrap_unchecked() {
            (only, []) => L::one(memory, *only),
            (first, rest) => L::make(memory, *first, rest),
        }
    }

    fn append(memory, list: Option<Handle>, cell: Word) -> Handle {
        match list {
            None => L::one(memory, cell),
            Some(list) => L::append(memory, list, cell),
        }
    }

    fn prepend(memory, list: Option<Handle>, cell: Word) -> Handle {
        match list {
            None => L::one(memory, cell),
            Some(list) => L::insert(memory, list, 0, cell),
        }
    }

    fn insert(memory, list: Option<Handle>, index: usize, cell: Word) -> Handle {
        match list {
            None => L::one(memory, cell),
            Some(list) => L::insert(memory, list, index.min(L::len(list)), cell),
        }
    }

    fn copy(memory, source: Option<Handle>) -> Option<Handle> {
        source.map(|source| L::copy(memory, source, 0, L::len(source)))
    }

    fn copy_range(memory, source: Option<Handle>, start: usize, end: usize) -> Option<Handle> {
        let source = source?;
        let count = end.min(L::len(source)).saturating_sub(start);
        if count > 0 { Some(L::copy(memory, source, start, count)) } else { None }
    }

    fn concat(memory, first: Option<Handle>, second: Option<Handle>) -> Option<Handle> {
        second.map(|second| L::concat(memory, first, second)).or(first)
    }

    fn extend(memory, list: Option<Handle>, source: Option<Handle>) -> Option<Handle> {
        match (list, source) {
            (_, None) => list,
            (None, Some(source)) => Some(L::copy(memory, source, 0, L::len(source))),
            (Some(list), Some(source)) => Some(L::extend(memory, list, source)),
        }
    }

    fn concat_copy(memory, first: Option<Handle>, second: Option<Handle>) -> Option<Handle> {
        match (first, second) {
            (Some(first), Some(second)) => Some(L::concat_copy(memory, first, second)),
            _ => first.or(second).map(|only| L::copy(memory, only, 0, L::len(only))),
        }
    }

    fn delete(memory, list: Handle, index: usize) -> Option<Handle> {
        L::delete(memory, list, index)
    }

    fn free(memory, list: Option<Handle>) -> () {
        if let Some(list) = list {
            L::free(memory, list);
        }
    }
}
