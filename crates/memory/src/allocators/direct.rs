//! A call of a general allocator for each chunk. Chunks are chained, so that a reset can find them.

use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use super::source::Source;
use crate::header::{Chunk, Header, State, check_size};

#[repr(C)]
#[derive(Clone, Copy)]
struct Link {
    previous: *mut Link,
    next: *mut Link,
    /// Bytes asked of the source.
    size: usize,
}

#[repr(C)]
pub(super) struct Direct<S> {
    header: Header,
    newest: *mut Link,
    source: PhantomData<S>,
}

impl<S: Source> Direct<S> {
    pub(super) fn create() -> NonNull<Header> {
        let this = S::take(size_of::<Self>()).cast::<Self>();
        let header = Header::new(Self::METHODS, this.cast().as_ptr(), size_of::<Self>());
        // SAFETY: the allocation is new, and fits the context.
        unsafe { this.write(Direct { header, newest: ptr::null_mut(), source: PhantomData }) };
        this.cast()
    }

    /// Makes `previous` and `next` neighbours; null stands for an end of the chain.
    #[inline]
    unsafe fn join(&mut self, previous: *mut Link, next: *mut Link) {
        // SAFETY: the caller passes live links or nulls.
        unsafe {
            *previous.as_mut().map_or(&mut self.newest, |previous| &mut previous.next) = next;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
        }
    }

    /// Puts new memory between two links, and returns its chunk.
    #[inline]
    unsafe fn insert(&mut self, memory: NonNull<u8>, link: Link) -> Chunk {
        let (place, Link { previous, next, .. }) = (memory.cast::<Link>(), link);
        // SAFETY: the caller passes memory with room for a link, and live neighbours.
        unsafe {
            place.write(link);
            self.join(previous, place.as_ptr());
            self.join(place.as_ptr(), next);
            place.add(1).cast()
        }
    }
}

fn link_of(chunk: Chunk) -> *mut Link {
    chunk.as_ptr().cast::<Link>().wrapping_sub(1)
}

// SAFETY: the header is first, and each chunk is an allocation of its own.
unsafe impl<S: Source> State for Direct<S> {
    #[inline]
    fn alloc(&mut self, size: usize) -> Chunk {
        check_size(size);
        let size = size + size_of::<Link>();
        self.header.hold(size);
        // SAFETY: the memory is new, and goes at the front of the chain.
        unsafe { self.insert(S::take(size), Link { previous: ptr::null_mut(), next: self.newest, size }) }
    }

    unsafe fn free(&mut self, chunk: Chunk) {
        // SAFETY: a live chunk follows its link, whose neighbours are live.
        unsafe {
            let Link { previous, next, size } = link_of(chunk).read();
            self.join(previous, next);
            self.header.held -= size;
            S::give_back(link_of(chunk).cast());
        }
    }

    unsafe fn realloc(&mut self, chunk: Chunk, _: usize, size: usize) -> Chunk {
        check_size(size);
        let size = size + size_of::<Link>();
        // SAFETY: a live chunk follows its link, whose neighbours are then pointed at its new place.
        unsafe {
            let old = link_of(chunk).read();
            self.header.hold(size.saturating_sub(old.size));
            let memory = S::resize(link_of(chunk).cast(), size);
            self.header.held -= old.size.saturating_sub(size);
            self.insert(memory, Link { size, ..old })
        }
    }

    unsafe fn space(&self, chunk: Chunk, _: usize) -> usize {
        // SAFETY: a live chunk follows its link.
        unsafe { (*link_of(chunk)).size }
    }

    unsafe fn reset(&mut self) {
        while !self.newest.is_null() {
            let link = self.newest;
            // SAFETY: the chain holds live links, and the caller is done with their chunks.
            unsafe {
                self.newest = (*link).next;
                S::give_back(link.cast());
            }
        }
        self.header.held = size_of::<Self>();
    }

    unsafe fn delete(this: *mut Self) {
        // SAFETY: the caller is done with the context, which is an allocation of its own.
        unsafe {
            (*this).reset();
            S::give_back(this.cast());
        }
    }
}
