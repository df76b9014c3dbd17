//! The one parameter that trees and stages are generic over.

use std::marker::PhantomData;

use pgloop_memory::{Calling, Function, Palloc};

use crate::Layout;

/// What is fixed at compile time: a list layout, and a form of palloc. [`Using`] makes one.
pub trait Design: Calling + Default {
    type Layout: Layout;
}

/// The design with the layout `L` and the form of palloc `C`.
pub struct Using<L, C = Function>(PhantomData<fn() -> (L, C)>);

impl<L: Layout, C: Palloc> Calling for Using<L, C> {
    type Call = C;
}

impl<L: Layout, C: Palloc> Design for Using<L, C> {
    type Layout = L;
}

impl<L, C> Clone for Using<L, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L, C> Copy for Using<L, C> {}

impl<L, C> Default for Using<L, C> {
    fn default() -> Self {
        Using(PhantomData)
    }
}
