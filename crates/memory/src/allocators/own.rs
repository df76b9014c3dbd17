//! An allocator from another crate.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ptr::NonNull;

use super::BlockSizes;
use super::source::{Libc, Source};
use crate::header::{Chunk, Header, State, check_size, context_is_full, round_up};

/// A way for one memory context to hand out chunks. Dropping it deletes the context.
///
/// # Safety
/// A chunk is aligned to 8, and has the bytes asked for, which may be none. They stay valid and apart from every other
/// chunk's until it is freed or resized, or the allocator is reset or dropped. No method calls back into pgloop. The
/// conformance suite tests what it can of this.
#[expect(clippy::missing_safety_doc, reason = "each takes a live chunk of this allocator")]
pub unsafe trait Allocate: Sized + 'static {
    /// The value of `--alloc`.
    const NAME: &'static str;
    /// One line on the design.
    const SUMMARY: &'static str;
    /// Whether a freed chunk's memory is used again before a reset. If not, contexts that are never reset stay on `aset`.
    const REUSES_CHUNKS: bool;

    /// An empty context.
    fn new(sizes: BlockSizes) -> Self;

    /// `None` if it would then hold more than [`BlockSizes::most_held`], or the system has no more.
    fn alloc(&mut self, size: usize) -> Option<NonNull<u8>>;

    /// Takes a chunk back.
    unsafe fn free(&mut self, chunk: NonNull<u8>);

    /// Takes all chunks back.
    fn reset(&mut self);

    /// The bytes that it has from the system now.
    fn held(&self) -> usize;

    /// Resizes a chunk to `size` bytes, and keeps the first `keep`. With `None`, the chunk is as it was.
    unsafe fn realloc(&mut self, chunk: NonNull<u8>, keep: usize, size: usize) -> Option<NonNull<u8>> {
        let moved = self.alloc(size)?;
        // SAFETY: `chunk` is live and holds `keep` bytes; `moved` is another chunk, of `size` bytes.
        unsafe {
            moved.copy_from_nonoverlapping(chunk, keep.min(size));
            self.free(chunk);
        }
        Some(moved)
    }

    /// What a chunk takes, with its header and rounding. `None` if it has no header to tell that: it then counts as the
    /// request rounded up to 8, until the reset.
    unsafe fn space(&self, _chunk: NonNull<u8>) -> Option<usize> {
        None
    }
}

/// An [`Allocate`] as a value. Two are the same if their names are.
#[derive(Clone, Copy)]
pub struct OwnAllocator {
    pub(super) name: &'static str,
    pub(super) summary: &'static str,
    pub(super) reuses_chunks: bool,
    pub(super) create: fn(BlockSizes) -> NonNull<Header>,
}

#[repr(C)]
pub(super) struct Own<A> {
    header: Header,
    allocator: A,
}

impl<A: Allocate> Own<A> {
    pub(super) const VALUE: &'static OwnAllocator =
        &OwnAllocator { name: A::NAME, summary: A::SUMMARY, reuses_chunks: A::REUSES_CHUNKS, create: Self::create };

    fn create(sizes: BlockSizes) -> NonNull<Header> {
        const { assert!(align_of::<A>() <= 16, "a context comes from malloc") };
        let (allocator, this) = (A::new(sizes), Libc::take(size_of::<Self>()).cast::<Self>());
        // SAFETY: the allocation is new, and fits the context.
        unsafe { this.write(Own { header: Header::new(Self::METHODS, this.cast().as_ptr(), 0), allocator }) };
        this.cast()
    }
}

#[cold]
fn refused(size: usize) -> ! {
    check_size(size);
    context_is_full()
}

// SAFETY: the header is first, and the rest is the contract of `Allocate`.
unsafe impl<A: Allocate> State for Own<A> {
    #[inline(always)]
    fn alloc(&mut self, size: usize) -> Chunk {
        self.allocator.alloc(size).unwrap_or_else(|| refused(size))
    }

    #[inline(always)]
    unsafe fn free(&mut self, chunk: Chunk) {
        // SAFETY: the caller's contract.
        unsafe { self.allocator.free(chunk) }
    }

    unsafe fn realloc(&mut self, chunk: Chunk, keep: usize, size: usize) -> Chunk {
        // SAFETY: the caller's contract.
        unsafe { self.allocator.realloc(chunk, keep, size) }.unwrap_or_else(|| refused(size))
    }

    unsafe fn space(&self, chunk: Chunk, requested: usize) -> usize {
        // SAFETY: the caller's contract.
        unsafe { self.allocator.space(chunk) }.unwrap_or(round_up(requested))
    }

    /// It keeps no peak, which would cost a timed loop a call.
    fn usage(&self) -> [usize; 2] {
        [self.allocator.held(); 2]
    }

    unsafe fn reset(&mut self) {
        self.allocator.reset();
    }

    unsafe fn delete(this: *mut Self) {
        // SAFETY: the caller is done with the context, which is an allocation of its own.
        unsafe {
            this.drop_in_place();
            Libc::give_back(this.cast());
        }
    }
}

impl PartialEq for OwnAllocator {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for OwnAllocator {}

impl Hash for OwnAllocator {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for OwnAllocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
