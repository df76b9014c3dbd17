//! A chunk that can be freed on its own.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::mcx::Brand;
use crate::{Calling, Mcx};

/// The only handle to a value in a context. Dropping it leaves the chunk to the reset.
pub struct Owned<'m, T> {
    value: NonNull<T>,
    borrows: PhantomData<(&'m mut T, Brand<'m>)>,
}

impl<'m, T> Owned<'m, T> {
    /// Moves a node into the context: one palloc0.
    #[inline]
    pub fn new<D: Calling>(mcx: Mcx<'m, D>, value: T) -> Self {
        let place = mcx.room_for_node::<T>();
        // SAFETY: the chunk is new, and fits a `T`.
        unsafe { place.write(value) };
        Owned { value: place, borrows: PhantomData }
    }

    /// The same for what a server does not zero first, such as a tuple that it copies: one palloc.
    #[inline]
    pub fn copied<D: Calling>(mcx: Mcx<'m, D>, value: T) -> Self {
        let place = mcx.room_for::<T>(1);
        // SAFETY: the chunk is new, and fits a `T`.
        unsafe { place.write(value) };
        Owned { value: place, borrows: PhantomData }
    }

    /// Gives up the right to free it.
    #[inline]
    pub fn share(self) -> &'m T {
        // SAFETY: the chunk lasts for `'m`, now that nothing can free or change it.
        unsafe { self.value.as_ref() }
    }

    /// pfree.
    #[inline]
    pub fn free<D: Calling>(self, mcx: Mcx<'m, D>) {
        // SAFETY: `'m` says that the chunk is from this context, and this was its only handle.
        unsafe { mcx.pfree(self.value.cast()) }
    }
}

impl<T> Deref for Owned<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the chunk is live while its only handle is.
        unsafe { self.value.as_ref() }
    }
}

impl<T> DerefMut for Owned<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the chunk is live while its only handle is.
        unsafe { self.value.as_mut() }
    }
}
