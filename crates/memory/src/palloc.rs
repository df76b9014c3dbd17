//! The three ways for a caller to reach its allocator.

use std::marker::PhantomData;
use std::ptr::NonNull;

use crate::header::{Chunk, Header};

/// The part of a design that this crate needs: how palloc is called.
pub trait Calling: Copy + 'static {
    /// The form of the call.
    type Call: Palloc;
}

/// A form of palloc: [`Function`], [`Macro`] or [`Inline`].
pub trait Palloc: Calling<Call = Self> + sealed::Call {
    /// The value of `--palloc`.
    const NAME: &'static str;
}

/// palloc since 9.3: a function that finds the current context and jumps to its allocator.
#[derive(Clone, Copy, Debug)]
pub struct Function;

/// palloc before 9.3: each caller loads the current context, and passes it to a function.
#[derive(Clone, Copy, Debug)]
pub struct Macro;

/// A bump allocation in the caller's own code. Under other allocators it always takes its slow path, a call.
#[derive(Clone, Copy, Debug)]
pub struct Inline;

macro_rules! name_forms {
    ($($form:ident $name:literal),*) => {$(
        impl Palloc for $form {
            const NAME: &'static str = $name;
        }

        impl Calling for $form {
            type Call = $form;
        }
    )*};
}
name_forms!(Function "function", Macro "macro", Inline "inline");

/// The form of palloc of the design `D`, with `D` as its caller.
#[derive(Clone, Copy)]
pub struct PallocOf<D>(PhantomData<D>);

impl<D: Calling> Palloc for PallocOf<D> {
    const NAME: &'static str = D::Call::NAME;
}

impl<D: Calling> Calling for PallocOf<D> {
    type Call = Self;
}

impl<D: Calling> sealed::Call for PallocOf<D> {
    #[inline(always)]
    unsafe fn palloc<const LIST: bool, Caller>(context: NonNull<()>, size: usize) -> Chunk {
        // SAFETY: the caller's contract is the callee's.
        unsafe { D::Call::palloc::<LIST, D>(context, size) }
    }
}

pub(crate) mod sealed {
    use std::ptr::NonNull;

    pub trait Call {
        /// Each `Caller` gets its own copy of the function, so that no design calls one that another crate compiled.
        ///
        /// # Safety
        /// `context` is the header of a live context, which no other thread uses.
        unsafe fn palloc<const LIST: bool, Caller>(context: NonNull<()>, size: usize) -> NonNull<u8>;
    }
}

impl sealed::Call for Function {
    #[inline(always)]
    unsafe fn palloc<const LIST: bool, Caller>(context: NonNull<()>, size: usize) -> Chunk {
        // SAFETY: the caller's contract is the callee's.
        unsafe { palloc::<LIST, Caller>(context.as_ptr().cast(), size) }
    }
}

impl sealed::Call for Macro {
    #[inline(always)]
    unsafe fn palloc<const LIST: bool, Caller>(context: NonNull<()>, size: usize) -> Chunk {
        // SAFETY: the header is live, and `current` points to it.
        unsafe { memory_context_alloc::<LIST, Caller>((*context.as_ptr().cast::<Header>()).current, size) }
    }
}

impl sealed::Call for Inline {
    #[inline(always)]
    unsafe fn palloc<const LIST: bool, Caller>(context: NonNull<()>, size: usize) -> Chunk {
        let header = context.as_ptr().cast::<Header>();
        // SAFETY: the header is live, and no reference to it outlasts a call of this crate.
        unsafe {
            match (*header).window.take(size) {
                Some(chunk) => chunk,
                None => window_is_full::<LIST>(header, size),
            }
        }
    }
}

#[inline(never)]
#[expect(clippy::extra_unused_type_parameters, reason = "a copy for each caller")]
unsafe fn palloc<const LIST: bool, Caller>(header: *mut Header, size: usize) -> Chunk {
    // SAFETY: the header is live, and `current` points to it.
    // The read is volatile, or the optimizer moves it into the callers, and so turns the function into the macro.
    unsafe { dispatch::<LIST>((&raw const (*header).current).read_volatile(), size) }
}

#[inline(never)]
#[expect(clippy::extra_unused_type_parameters, reason = "a copy for each caller")]
unsafe fn memory_context_alloc<const LIST: bool, Caller>(header: *mut Header, size: usize) -> Chunk {
    // SAFETY: the header is live.
    unsafe { dispatch::<LIST>(header, size) }
}

#[cold]
#[inline(never)]
unsafe fn window_is_full<const LIST: bool>(header: *mut Header, size: usize) -> Chunk {
    // SAFETY: the header is live.
    unsafe { dispatch::<LIST>(header, size) }
}

#[inline(always)]
unsafe fn dispatch<const LIST: bool>(header: *mut Header, size: usize) -> Chunk {
    // SAFETY: the header is live, and these are its own methods.
    unsafe { (*header).allocs[usize::from(LIST)](header, size) }
}
