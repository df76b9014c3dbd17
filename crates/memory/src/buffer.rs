//! A growable array in a context.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::slice;

use crate::mcx::Brand;
use crate::{Calling, Mcx};

/// An array that doubles with repalloc: for what a server keeps in arrays and string buffers, and never for its lists.
pub struct Buffer<'m, T> {
    items: NonNull<T>,
    len: usize,
    capacity: usize,
    borrows: PhantomData<(&'m mut [T], Brand<'m>)>,
}

impl<'m, T> Buffer<'m, T> {
    /// An empty buffer: no palloc.
    #[inline]
    pub const fn new() -> Self {
        Buffer { items: NonNull::dangling(), len: 0, capacity: 0, borrows: PhantomData }
    }

    /// An empty buffer with room for `capacity` items.
    #[inline]
    pub fn with_capacity<D: Calling>(mcx: Mcx<'m, D>, capacity: usize) -> Self {
        let items = if capacity == 0 { NonNull::dangling() } else { mcx.room_for(capacity) };
        Buffer { items, capacity, ..Buffer::new() }
    }

    /// A buffer of `len` copies of `item`.
    #[inline]
    pub fn filled<D: Calling>(mcx: Mcx<'m, D>, len: usize, item: T) -> Self
    where
        T: Copy,
    {
        let buffer = Buffer::<T>::with_capacity(mcx, len);
        // SAFETY: there is room for `len` items.
        (0..len).for_each(|at| unsafe { buffer.items.add(at).write(item) });
        Buffer { len, ..buffer }
    }

    #[inline]
    pub fn push<D: Calling>(&mut self, mcx: Mcx<'m, D>, item: T) {
        self.reserve(mcx, 1);
        // SAFETY: there is room for one more.
        unsafe { self.items.add(self.len).write(item) };
        self.len += 1;
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        // SAFETY: the item was initialized, and is now outside the length.
        Some(unsafe { self.items.add(self.len).read() })
    }

    #[inline]
    pub fn extend_from_slice<D: Calling>(&mut self, mcx: Mcx<'m, D>, items: &[T])
    where
        T: Copy,
    {
        self.reserve(mcx, items.len());
        // SAFETY: there is room for them, and `&mut self` rules out an overlap.
        unsafe { self.items.add(self.len).as_ptr().copy_from_nonoverlapping(items.as_ptr(), items.len()) };
        self.len += items.len();
    }

    /// Keeps at most `len` items, and all the room.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Gives up the right to grow or free it.
    #[inline]
    pub fn into_slice(self) -> &'m mut [T] {
        // SAFETY: `len` items are initialized, and this was their only handle.
        unsafe { slice::from_raw_parts_mut(self.items.as_ptr(), self.len) }
    }

    /// pfree.
    #[inline]
    pub fn free<D: Calling>(self, mcx: Mcx<'m, D>) {
        if self.capacity > 0 {
            // SAFETY: `'m` says that the chunk is from this context, and this was its only handle.
            unsafe { mcx.pfree(self.items.cast()) }
        }
    }

    /// The whole chunk and the number of items in it.
    pub(crate) fn into_raw(self) -> (NonNull<T>, usize) {
        (self.items, self.len)
    }

    #[inline]
    fn reserve<D: Calling>(&mut self, mcx: Mcx<'m, D>, more: usize) {
        if more > self.capacity - self.len {
            self.grow(mcx, more);
        }
    }

    #[cold]
    fn grow<D: Calling>(&mut self, mcx: Mcx<'m, D>, more: usize) {
        let capacity = self.len.saturating_add(more).max(self.capacity.saturating_mul(2)).max(8);
        // An observer may panic after the chunk has moved, which must leave an empty buffer, not a stale one.
        let old = std::mem::take(self);
        let items = if old.capacity == 0 {
            mcx.room_for(capacity)
        } else {
            let size = size_of::<T>();
            // SAFETY: the chunk is from this context and holds `len` items, and this was its only handle.
            unsafe { mcx.repalloc(old.items.cast(), old.len * size, capacity.saturating_mul(size)).cast() }
        };
        *self = Buffer { items, capacity, ..old };
    }
}

impl<T> Default for Buffer<'_, T> {
    fn default() -> Self {
        Buffer::new()
    }
}

impl<T> Deref for Buffer<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: `len` items are initialized.
        unsafe { slice::from_raw_parts(self.items.as_ptr(), self.len) }
    }
}

impl<T> DerefMut for Buffer<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: `len` items are initialized, and this is their only handle.
        unsafe { slice::from_raw_parts_mut(self.items.as_ptr(), self.len) }
    }
}
