//! The one parameter that trees and stages are generic over.

use std::marker::PhantomData;

use pgloop_memory::{Calling, Function, Palloc};

use crate::Layout;

/// What is fixed at compile time: a list layout, and a form of palloc. [`Using`] makes one.
pub trait Design: Calling + Default {
    type Layout: Layout;
}

/// The design with the layout `L` and the form of palloc `C`. With another `COPY`, it shares no compiled code.
pub struct Using<L, C = Function, const COPY: u8 = 0>(PhantomData<fn() -> (L, C)>);

impl<L: Layout, C: Palloc, const COPY: u8> Calling for Using<L, C, COPY> {
    type Call = C;
}

impl<L: Layout, C: Palloc, const COPY: u8> Design for Using<L, C, COPY> {
    type Layout = L;
}

impl<L, C, const COPY: u8> Clone for Using<L, C, COPY> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L, C, const COPY: u8> Copy for Using<L, C, COPY> {}

impl<L, C, const COPY: u8> Default for Using<L, C, COPY> {
    fn default() -> Self {
        Using(PhantomData)
    }
}
