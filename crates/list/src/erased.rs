//! A layout that stands for any other, so that one untimed copy of the front end serves them all.

use std::cell::Cell;
use std::ptr::NonNull;

use pgloop_memory::{Function, ListMemory, Palloc, Word};

use crate::{Handle, Layout, Recorded};

/// [`Recorded`], except in [`Methods::stand_in`].
pub struct Erased;

thread_local! {
    /// Set only before a new thread runs anything else. Lists are not `Send`, so each meets just one layout.
    static METHODS: Cell<&'static Methods> = const { Cell::new(Methods::of::<Recorded>()) };
}

type Memory<'m> = ListMemory<'m, Function>;
type Keep<'k> = &'k mut dyn FnMut(Word) -> bool;
type Change<'c> = &'c mut dyn FnMut(Word) -> Word;

/// Keeps a method from ending in a jump. Its frame tells `profile` what was done to the list.
#[inline(always)]
fn on_the_stack<R>(result: R) -> R {
    std::hint::black_box(());
    result
}

macro_rules! methods {
    (
        reading { $($read:ident($($read_argument:ident: $read_type:ty),*) -> $found:ty;)* }
        changing { $($change:ident($($argument:ident: $type:ty),*) -> $changed:ty;)* }
    ) => {
        /// A layout as a value.
        pub struct Methods {
            /// The value of `--list`.
            pub name: &'static str,
            /// One line on the design.
            pub summary: &'static str,
            one: fn(Memory<'_>, Word) -> Handle,
            make: fn(Memory<'_>, Word, &[Word]) -> Handle,
            retain: unsafe fn(Memory<'_>, Handle, Keep<'_>) -> Option<Handle>,
            update: unsafe fn(Memory<'_>, Handle, Change<'_>) -> Handle,
            $($read: unsafe fn($($read_type),*) -> $found,)*
            $($change: unsafe fn(Memory<'_>, $($type),*) -> $changed,)*
        }

        impl Methods {
            pub const fn of<L: Layout>() -> &'static Methods {
                const {
                    &Methods {
                        name: L::NAME,
                        summary: L::SUMMARY,
                        one: L::one,
                        make: L::make,
                        // SAFETY: the field is an unsafe function with the same contract.
                        retain: |memory, list, keep| unsafe { L::retain(memory, list, keep) },
                        // SAFETY: as above.
                        update: |memory, list, change| unsafe { L::update(memory, list, change) },
                        $($read: L::$read,)*
                        $($change: L::$change,)*
                    }
                }
            }
        }

        // SAFETY: every method is that of the thread's one layout, with its contract.
        unsafe impl Layout for Erased {
            const NAME: &'static str = "erased";
            const SUMMARY: &'static str = "any other layout, through a table of methods";

            fn one<C: Palloc>(memory: ListMemory<'_, C>, cell: Word) -> Handle {
                on_the_stack((METHODS.get().one)(memory.by_function(), cell))
            }

            fn make<C: Palloc>(memory: ListMemory<'_, C>, first: Word, rest: &[Word]) -> Handle {
                on_the_stack((METHODS.get().make)(memory.by_function(), first, rest))
            }

            unsafe fn retain<C: Palloc>(
                memory: ListMemory<'_, C>,
                list: Handle,
                mut keep: impl FnMut(Word) -> bool,
            ) -> Option<Handle> {
                // SAFETY: the same contract.
                unsafe { on_the_stack((METHODS.get().retain)(memory.by_function(), list, &mut keep)) }
            }

            unsafe fn update<C: Palloc>(
                memory: ListMemory<'_, C>,
                list: Handle,
                mut change: impl FnMut(Word) -> Word,
            ) -> Handle {
                // SAFETY: the same contract.
                unsafe { on_the_stack((METHODS.get().update)(memory.by_function(), list, &mut change)) }
            }

            $(unsafe fn $read($($read_argument: $read_type),*) -> $found {
                // SAFETY: the same contract.
                unsafe { (METHODS.get().$read)($($read_argument),*) }
            })*

            $(unsafe fn $change<C: Palloc>(memory: ListMemory<'_, C>, $($argument: $type),*) -> $changed {
                // SAFETY: the same contract.
                unsafe { on_the_stack((METHODS.get().$change)(memory.by_function(), $($argument),*)) }
            })*
        }
    };
}

methods! {
    reading {
        len(list: Handle) -> usize;
        step(list: Handle, index: usize, place: &mut Word) -> Word;
        nth(list: Handle, index: usize) -> Word;
        only(list: Handle) -> Option<Word>;
        contiguous(list: Handle) -> Option<NonNull<[Word]>>;
    }
    changing {
        append(list: Handle, cell: Word) -> Handle;
        insert(list: Handle, index: usize, cell: Word) -> Handle;
        copy(source: Handle, start: usize, count: usize) -> Handle;
        extend(list: Handle, source: Handle) -> Handle;
        concat_copy(first: Handle, second: Handle) -> Handle;
        concat(first: Option<Handle>, second: Handle) -> Handle;
        truncate(list: Handle, len: usize) -> Handle;
        delete(list: Handle, index: usize) -> Option<Handle>;
        free(list: Handle) -> ();
    }
}

impl Methods {
    /// Does `work` on a new thread, where [`Erased`] is this layout.
    pub fn stand_in<R: Send>(&'static self, work: impl FnOnce() -> R + Send) -> R {
        let on_thread = || {
            METHODS.set(self);
            work()
        };
        std::thread::scope(|scope| scope.spawn(on_thread).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
