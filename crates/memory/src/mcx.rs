//! The handle through which a stage allocates.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::needs_drop;
use std::ptr::NonNull;
use std::slice;

use crate::header::{Chunk, Header};
use crate::palloc::{Calls, PallocOf};
use crate::{Calling, Function, Palloc};

/// Ties a type to exactly one context: `'m` can neither shrink nor grow.
pub(crate) type Brand<'m> = PhantomData<Cell<&'m ()>>;

/// A context, for as long as nothing resets it. One word; pass it by value.
///
/// A value with a destructor cannot go in, since a reset would not run it:
/// ```compile_fail,E0080
/// # use pgloop_memory::*;
/// Context::new(Allocator::Aset).scope(&(), |mcx: Mcx<'_, Function>, _| mcx.node(String::new()).len());
/// ```
#[derive(Clone, Copy)]
pub struct Mcx<'m, D> {
    header: NonNull<Header>,
    brand: Brand<'m>,
    design: PhantomData<fn(D) -> D>,
}

impl<'m, D: Calling> Mcx<'m, D> {
    /// # Safety
    /// The context is not reset or deleted during `'m`, and no other context has handles with this `'m`.
    pub(crate) unsafe fn new(header: NonNull<Header>) -> Self {
        Mcx { header, brand: PhantomData, design: PhantomData }
    }

    /// Moves `value` into the context: one palloc0, as in `makeNode`.
    #[doc(alias = "makeNode")]
    #[inline(always)]
    pub fn node<T: 'm>(self, value: T) -> &'m T {
        self.node_mut(value)
    }

    /// Like [`node`](Self::node), for a value that is filled in before it is shared.
    #[inline(always)]
    pub fn node_mut<T: 'm>(self, value: T) -> &'m mut T {
        let mut place = self.room_for_node::<T>();
        // SAFETY: the chunk is new, fits a `T`, and lasts for `'m`.
        unsafe {
            place.write(value);
            place.as_mut()
        }
    }

    /// Like [`node`](Self::node), but allocates first, so that the value need not be kept across the call.
    #[inline(always)]
    pub fn node_with<T: 'm>(self, make: impl FnOnce() -> T) -> &'m T {
        let place = self.room_for_node::<T>();
        // SAFETY: the chunk is new, fits a `T`, and lasts for `'m`.
        unsafe {
            place.write(make());
            place.as_ref()
        }
    }

    /// An array of `len` items, each made from its index: one palloc, or none if it is empty.
    #[inline]
    pub fn array<T: 'm>(self, len: usize, mut item: impl FnMut(usize) -> T) -> &'m mut [T] {
        if len == 0 {
            return &mut [];
        }
        let items = self.room_for::<T>(len);
        for index in 0..len {
            // SAFETY: the chunk has room for `len` items.
            unsafe { items.add(index).write(item(index)) };
        }
        // SAFETY: all `len` items are written, and the chunk is new and lasts for `'m`.
        unsafe { slice::from_raw_parts_mut(items.as_ptr(), len) }
    }

    /// A copy of `items`: one palloc, or none if it is empty.
    #[inline]
    pub fn slice<T: Copy + 'm>(self, items: &[T]) -> &'m mut [T] {
        self.array(items.len(), |index| items[index])
    }

    /// The raw interface that list layouts use.
    #[inline(always)]
    pub fn list_memory(self) -> ListMemory<'m, PallocOf<D>> {
        ListMemory(Mcx { header: self.header, brand: PhantomData, design: PhantomData })
    }

    #[inline(always)]
    pub(crate) fn room_for_node<T>(self) -> NonNull<T> {
        // SAFETY: the context is live for `'m`, and `Mcx` is not `Send`.
        unsafe { Calls::<D>::make_node(self.header.as_ptr(), size_of_storable::<T>()).cast() }
    }

    #[inline(always)]
    pub(crate) fn room_for<T>(self, count: usize) -> NonNull<T> {
        self.palloc(size_of_storable::<T>().saturating_mul(count)).cast()
    }

    #[inline(always)]
    pub(crate) fn palloc(self, size: usize) -> Chunk {
        // SAFETY: the context is live for `'m`, and `Mcx` is not `Send`.
        unsafe { Calls::<D>::palloc::<false>(self.header.as_ptr(), size) }
    }

    /// # Safety
    /// `chunk` is live, is from this context, and is not used again.
    #[inline(always)]
    pub(crate) unsafe fn pfree(self, chunk: Chunk) {
        // SAFETY: the context is live for `'m`; the rest is the caller's contract.
        unsafe { Calls::<D>::pfree(self.header.as_ptr(), chunk) }
    }

    /// # Safety
    /// As for `pfree`, even if this unwinds; and `chunk` holds at least `keep` bytes.
    #[inline(always)]
    pub(crate) unsafe fn repalloc(self, chunk: Chunk, keep: usize, size: usize) -> Chunk {
        // SAFETY: the context is live for `'m`; the rest is the caller's contract.
        unsafe { Calls::<D>::repalloc(self.header.as_ptr(), chunk, keep, size) }
    }
}

#[inline(always)]
const fn size_of_storable<T>() -> usize {
    const { assert!(!needs_drop::<T>(), "a context never runs destructors") };
    const { assert!(align_of::<T>() <= 8, "chunks are aligned to 8") };
    size_of::<T>()
}

/// Raw chunks of one context, for list layouts. What is allocated here is counted as list pallocs.
#[derive(Clone, Copy)]
pub struct ListMemory<'m, C>(Mcx<'m, C>);

impl<'m, C: Palloc> ListMemory<'m, C> {
    /// The same context, reached by today's form of palloc.
    #[doc(hidden)]
    #[inline]
    pub fn by_function(self) -> ListMemory<'m, Function> {
        ListMemory(Mcx { header: self.0.header, brand: PhantomData, design: PhantomData })
    }

    /// `size` uninitialized bytes, aligned to 8, that last until they are freed or the context is reset.
    #[inline(always)]
    pub fn palloc(self, size: usize) -> NonNull<u8> {
        // SAFETY: the context is live for `'m`, and `Mcx` is not `Send`.
        unsafe { Calls::<C>::palloc::<true>(self.0.header.as_ptr(), size) }
    }

    /// Gives a chunk back. Under `bump` it stays taken until the reset.
    ///
    /// # Safety
    /// `chunk` is live, is from this context, and is not used again.
    #[inline]
    pub unsafe fn pfree(self, chunk: NonNull<u8>) {
        // SAFETY: the caller's contract.
        unsafe { self.0.pfree(chunk) }
    }

    /// Resizes a chunk to `size` bytes and keeps its first `keep`. It may move.
    ///
    /// # Safety
    /// As for [`pfree`](Self::pfree), and `chunk` holds at least `keep` bytes.
    #[inline]
    pub unsafe fn repalloc(self, chunk: NonNull<u8>, keep: usize, size: usize) -> NonNull<u8> {
        // SAFETY: the caller's contract.
        unsafe { self.0.repalloc(chunk, keep, size) }
    }
}
