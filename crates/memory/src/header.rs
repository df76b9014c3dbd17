//! What every context starts with, and the method table that it points to.

use std::ptr::{self, NonNull};

use pgloop_base::limits::{MAX_CONTEXT_BYTES, MAX_PALLOC_BYTES};
use pgloop_base::{abort, error};

/// The start of a chunk's payload, aligned to 8.
pub(crate) type Chunk = NonNull<u8>;

pub(crate) type Alloc = unsafe fn(*mut Header, usize) -> Chunk;

#[repr(C)]
pub(crate) struct Header {
    pub(crate) methods: &'static Methods,
    /// A copy of the methods' `pallocs`. A server's palloc makes three loads, starting from a global. Ours starts from
    /// a handle that its caller has loaded, and with these it too makes three in all.
    pub(crate) pallocs: [Alloc; 2],
    /// Stands for `CurrentMemoryContext`: the forms of palloc differ in who loads it. It points to this header.
    pub(crate) current: *mut Header,
    /// Room that a caller may bump into without a call. Empty, except in `bump`.
    pub(crate) window: Window,
    /// Bytes taken from the C library or mimalloc.
    pub(crate) held: usize,
    pub(crate) peak_held: usize,
}

impl Header {
    pub(crate) fn new(methods: &'static Methods, this: *mut Header, held: usize) -> Self {
        Header { methods, pallocs: methods.pallocs, current: this, window: Window::EMPTY, held, peak_held: held }
    }

    /// Accounts for `bytes` more, or aborts the statement with nothing changed.
    #[inline]
    pub(crate) fn hold(&mut self, bytes: usize) {
        let held = self.held + bytes;
        if held > self.peak_held {
            if held > MAX_CONTEXT_BYTES {
                context_is_full();
            }
            self.peak_held = held;
        }
        self.held = held;
    }
}

/// Unused bytes at the end of a block; their number is a multiple of 8.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Window {
    pub(crate) next: *mut u8,
    pub(crate) end: *mut u8,
}

impl Window {
    pub(crate) const EMPTY: Window = Window { next: ptr::null_mut(), end: ptr::null_mut() };

    #[inline(always)]
    pub(crate) fn room(&self) -> usize {
        self.end.addr() - self.next.addr()
    }

    /// Takes `size` bytes, rounded up to 8, if they fit.
    #[inline(always)]
    pub(crate) fn take(&mut self, size: usize) -> Option<Chunk> {
        // A size of 0 takes the slow path, so an empty window never hands out its null pointer. So does one that could
        // wrap around. For a node this is settled at compile time.
        if size.wrapping_sub(1) >= u32::MAX as usize {
            return None;
        }
        let (chunk, after) = (self.next, self.next.wrapping_add(round_up(size)));
        if after > self.end {
            return None;
        }
        self.next = after;
        // SAFETY: the window had room, so it lies in a block.
        Some(unsafe { NonNull::new_unchecked(chunk) })
    }
}

/// Each method needs the header of a live context that was made with this table, used by one caller at a time.
/// Those that take a chunk need a live one from that context.
pub(crate) struct Methods {
    /// What palloc0 calls.
    pub(crate) alloc: Alloc,
    /// What palloc jumps to. The second is for list code, and differs only under an observer.
    pub(crate) pallocs: [Alloc; 2],
    pub(crate) free: unsafe fn(*mut Header, Chunk),
    /// Takes the number of bytes to keep, then the new size.
    pub(crate) realloc: unsafe fn(*mut Header, Chunk, usize, usize) -> Chunk,
    /// What a chunk occupies, header included. An allocator without headers answers from the size given.
    pub(crate) space: unsafe fn(*mut Header, Chunk, usize) -> usize,
    /// The bytes held now, and the most that have been.
    pub(crate) usage: unsafe fn(*mut Header) -> [usize; 2],
    pub(crate) reset: unsafe fn(*mut Header),
    pub(crate) delete: unsafe fn(*mut Header),
}

/// An allocator's state. The methods have the contracts of [`Methods`].
///
/// # Safety
/// The type is `repr(C)` and starts with a [`Header`]. Chunks are aligned to 8, and do not overlap while live.
pub(crate) unsafe trait State: Sized {
    /// Until 17, palloc itself checked the size and the result, so it could not end in a jump.
    const IS_BEFORE_17: bool = false;

    const METHODS: &'static Methods = &Methods {
        alloc: alloc::<Self>,
        pallocs: [if Self::IS_BEFORE_17 { checked_alloc::<Self> } else { alloc::<Self> }; 2],
        // SAFETY: the caller passes a context of this type and one of its chunks.
        free: |this, chunk| unsafe { (*Self::owner(this.cast(), chunk)).free(chunk) },
        // SAFETY: as above.
        realloc: |this, chunk, keep, size| unsafe { (*Self::owner(this.cast(), chunk)).realloc(chunk, keep, size) },
        // SAFETY: as above.
        space: |this, chunk, requested| unsafe { (*this.cast::<Self>()).space(chunk, requested) },
        // SAFETY: the caller passes a context of this type.
        usage: |this| unsafe { (*this.cast::<Self>()).usage() },
        // SAFETY: the caller passes a context of this type, and is done with its chunks.
        reset: |this| unsafe { (*this.cast::<Self>()).reset() },
        // SAFETY: as above, and it is done with the context.
        delete: |this| unsafe { Self::delete(this.cast()) },
    };

    fn alloc(&mut self, size: usize) -> Chunk;
    unsafe fn free(&mut self, chunk: Chunk);
    unsafe fn realloc(&mut self, chunk: Chunk, keep: usize, size: usize) -> Chunk;
    unsafe fn space(&self, chunk: Chunk, requested: usize) -> usize;
    unsafe fn reset(&mut self);
    unsafe fn delete(this: *mut Self);

    /// `this` again. A server's pfree is given only the chunk, so its designs find their context from that.
    #[inline(always)]
    unsafe fn owner(this: *mut Self, _: Chunk) -> *mut Self {
        this
    }

    fn usage(&self) -> [usize; 2] {
        // SAFETY: the type starts with its header.
        let header = unsafe { &*ptr::from_ref(self).cast::<Header>() };
        [header.held, header.peak_held]
    }

    /// The repalloc of last resort: allocate, copy, free.
    unsafe fn relocate(&mut self, chunk: Chunk, keep: usize, size: usize) -> Chunk {
        let moved = self.alloc(size);
        // SAFETY: `chunk` is live and holds `keep` bytes; `moved` is another chunk, of `size` bytes.
        unsafe {
            moved.copy_from_nonoverlapping(chunk, keep.min(size));
            self.free(chunk);
        }
        moved
    }
}

#[inline(never)]
unsafe fn alloc<A: State>(this: *mut Header, size: usize) -> Chunk {
    // SAFETY: the caller passes a context of this type, which nothing else is using.
    unsafe { (*this.cast::<A>()).alloc(size) }
}

unsafe fn checked_alloc<A: State>(this: *mut Header, size: usize) -> Chunk {
    check_size(size);
    // SAFETY: the caller's contract is the callee's.
    let chunk = unsafe { alloc::<A>(this, size) };
    // The optimizer knows that it is not null, and would drop the test and jump.
    NonNull::new(std::hint::black_box(chunk.as_ptr())).unwrap_or_else(|| system_is_full(size))
}

#[inline(always)]
pub(crate) const fn round_up(size: usize) -> usize {
    (size + 7) & !7
}

/// Aborts the statement if no chunk may be this large.
#[inline]
pub(crate) fn check_size(size: usize) {
    if size > MAX_PALLOC_BYTES {
        chunk_is_too_large(size);
    }
}

#[cold]
fn chunk_is_too_large(size: usize) -> ! {
    let detail = format!("A request of {size} bytes is past the limit of 1 GiB for one allocation.");
    abort::raise(error!(OUT_OF_MEMORY, "out of memory").with_detail(detail))
}

#[cold]
pub(crate) fn context_is_full() -> ! {
    let limit = MAX_CONTEXT_BYTES >> 30;
    abort::raise(error!(OUT_OF_MEMORY, "out of memory: the limit for one statement is {limit} GiB"))
}

#[cold]
pub(crate) fn system_is_full(size: usize) -> ! {
    let detail = format!("The system refused a request of {size} bytes.");
    abort::raise(error!(OUT_OF_MEMORY, "out of memory").with_detail(detail))
}
