//! The three ways for a caller to reach its allocator.

use std::marker::PhantomData;

use crate::header::{Chunk, Header};

/// The part of a design that this crate needs: how palloc is called.
pub trait Calling: Copy + 'static {
    /// The form of the call.
    type Call: Palloc;
}

/// A form of palloc: [`Function`], [`Macro`] or [`Inline`].
pub trait Palloc: Calling<Call = Self> + sealed::Formed {
    /// The value of `--palloc`.
    const NAME: &'static str = match Self::FORM {
        Form::Function => "function",
        Form::Macro => "macro",
        Form::Inline => "inline",
    };
}

/// palloc since 9.3: a function that finds the current context and jumps to its allocator.
#[derive(Clone, Copy, Debug)]
pub struct Function;

/// palloc before 9.3: each caller loads the current context, and passes it to a function.
#[derive(Clone, Copy, Debug)]
pub struct Macro;

/// A bump allocation in the caller's own code, which does not zero a node before it fills it. Under other allocators
/// it always takes its slow path, a call.
#[derive(Clone, Copy, Debug)]
pub struct Inline;

mod sealed {
    #[derive(Clone, Copy)]
    pub enum Form {
        Function,
        Macro,
        Inline,
    }

    pub trait Formed {
        const FORM: Form;
    }
}
use sealed::{Form, Formed};

macro_rules! forms {
    ($($form:ident),*) => {$(
        impl Formed for $form {
            const FORM: Form = Form::$form;
        }

        impl Palloc for $form {}

        impl Calling for $form {
            type Call = $form;
        }
    )*};
}
forms!(Function, Macro, Inline);

/// The form of palloc of the design `D`, with `D` as its caller.
#[derive(Clone, Copy)]
pub struct PallocOf<D>(PhantomData<D>);

impl<D: Calling> Formed for PallocOf<D> {
    const FORM: Form = D::Call::FORM;
}

impl<D: Calling> Palloc for PallocOf<D> {}

impl<D: Calling> Calling for PallocOf<D> {
    type Call = Self;
}

/// The calls that `D` makes. Each `D` gets its own copies, so that no design calls one that another crate compiled.
///
/// Each takes the header of a live context, which no other thread uses, and has the contract of its method.
pub(crate) struct Calls<D>(PhantomData<D>);

impl<D: Calling> Calls<D> {
    #[inline(always)]
    pub(crate) unsafe fn palloc<const LIST: bool>(header: *mut Header, size: usize) -> Chunk {
        // SAFETY: the header is live, `current` points to it, and no reference to it outlasts a call of this crate.
        unsafe {
            match D::Call::FORM {
                Form::Function => Self::palloc_in_current::<LIST>(header, size),
                Form::Macro => Self::palloc_in::<LIST>((*header).current, size),
                Form::Inline => {
                    (*header).window.take(size).unwrap_or_else(|| Self::window_is_full::<LIST>(header, size))
                }
            }
        }
    }

    /// Room for a node, which a server gets from palloc0. The caller then writes all of it.
    #[inline(always)]
    pub(crate) unsafe fn make_node(header: *mut Header, size: usize) -> Chunk {
        // SAFETY: as above.
        unsafe {
            match D::Call::FORM {
                Form::Inline => Self::palloc::<false>(header, size),
                Form::Function | Form::Macro => Self::palloc0(header, size),
            }
        }
    }

    #[inline(always)]
    pub(crate) unsafe fn palloc0(header: *mut Header, size: usize) -> Chunk {
        // SAFETY: as above; a new chunk has `size` bytes.
        unsafe {
            match D::Call::FORM {
                Form::Function => Self::palloc0_in_current(header, size),
                Form::Macro => Self::palloc0_in((*header).current, size),
                Form::Inline => zeroed(Self::palloc::<false>(header, size), size),
            }
        }
    }

    #[inline(never)]
    pub(crate) unsafe fn pfree(header: *mut Header, chunk: Chunk) {
        // SAFETY: the caller's contract.
        unsafe { ((*header).methods.free)(header, chunk) }
    }

    #[inline(never)]
    pub(crate) unsafe fn repalloc(header: *mut Header, chunk: Chunk, keep: usize, size: usize) -> Chunk {
        // SAFETY: the caller's contract.
        unsafe { ((*header).methods.realloc)(header, chunk, keep, size) }
    }

    #[inline(never)]
    unsafe fn palloc_in_current<const LIST: bool>(header: *mut Header, size: usize) -> Chunk {
        // SAFETY: the caller's contract.
        unsafe { dispatch::<LIST>(current(header), size) }
    }

    #[inline(never)]
    unsafe fn palloc_in<const LIST: bool>(header: *mut Header, size: usize) -> Chunk {
        // SAFETY: the caller's contract.
        unsafe { dispatch::<LIST>(header, size) }
    }

    #[inline(never)]
    unsafe fn palloc0_in_current(header: *mut Header, size: usize) -> Chunk {
        // SAFETY: the caller's contract.
        unsafe {
            let header = current(header);
            zeroed(((*header).methods.alloc)(header, size), size)
        }
    }

    #[inline(never)]
    unsafe fn palloc0_in(header: *mut Header, size: usize) -> Chunk {
        // SAFETY: the caller's contract.
        unsafe { zeroed(((*header).methods.alloc)(header, size), size) }
    }

    #[cold]
    #[inline(never)]
    unsafe fn window_is_full<const LIST: bool>(header: *mut Header, size: usize) -> Chunk {
        // SAFETY: the caller's contract.
        unsafe { dispatch::<LIST>(header, size) }
    }
}

/// The read is volatile, or the optimizer moves it into the callers, and so turns the function into the macro.
#[inline(always)]
unsafe fn current(header: *mut Header) -> *mut Header {
    // SAFETY: the caller passes a live header.
    unsafe { (&raw const (*header).current).read_volatile() }
}

#[inline(always)]
unsafe fn dispatch<const LIST: bool>(header: *mut Header, size: usize) -> Chunk {
    // SAFETY: the header is live, and these are its own methods.
    unsafe { (*header).pallocs[usize::from(LIST)](header, size) }
}

#[inline(always)]
unsafe fn zeroed(chunk: Chunk, size: usize) -> Chunk {
    // SAFETY: the caller passes a chunk of `size` bytes.
    unsafe { chunk.write_bytes(0, size) };
    chunk
}
