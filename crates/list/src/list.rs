//! The shared list.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use pgloop_memory::{Item, Mcx, Word};

use crate::{Design, Handle, Iter, Layout, OwnedList, calls};

/// An immutable list in the context `'m`. One word; pass it by value.
///
/// It cannot outlive its context:
/// ```compile_fail
/// # use pgloop_list::*;
/// # use pgloop_memory::*;
/// let list = Context::new(Allocator::Aset).scope(&(), |mcx: Mcx<'_, Using<Plain>>, _| List::of(mcx, [1, 2]));
/// ```
/// Nor can it grow in another, which would be reset first:
/// ```compile_fail,E0521
/// # use pgloop_list::*;
/// # use pgloop_memory::*;
/// Context::new(Allocator::Aset).scope(&(), |outer: Mcx<'_, Using<Plain>>, _| {
///     let mut list = OwnedList::of(outer, [1, 2]);
///     Context::new(Allocator::Aset).scope(&(), |inner, _| list.lappend(inner, 3));
/// });
/// ```
/// The same with one context compiles:
/// ```
/// # use pgloop_list::*;
/// # use pgloop_memory::*;
/// Context::new(Allocator::Aset).scope(&(), |mcx: Mcx<'_, Using<Plain>>, _| {
///     let mut list = OwnedList::of(mcx, [1, 2]);
///     list.lappend(mcx, 3);
///     assert_eq!(list.share().exactly(), Some([1, 2, 3]));
/// });
/// ```
#[repr(transparent)]
pub struct List<'m, T, D> {
    handle: Option<Handle>,
    items: Holding<'m, T, D>,
}

/// Invariant in `D`, since a design and its subtype may have different layouts:
/// ```compile_fail,E0308
/// # use pgloop_list::List;
/// #[derive(Clone, Copy)]
/// struct Tagged<T>(std::marker::PhantomData<T>);
/// fn recast<'m>(list: List<'m, u64, Tagged<fn(&u8)>>) -> List<'m, u64, Tagged<fn(&'static u8)>> { list }
/// ```
pub(crate) type Holding<'m, T, D> = PhantomData<(Cell<&'m ()>, T, fn(D) -> D)>;

impl<'m, T: Item, D: Design> List<'m, T, D> {
    /// The empty list.
    pub const NIL: Self = List { handle: None, items: PhantomData };

    /// A list made with its items: `list_make1`, `list_make2` and so on.
    #[inline]
    pub fn of<const N: usize>(mcx: Mcx<'m, D>, items: [T; N]) -> Self {
        OwnedList::of(mcx, items).share()
    }

    /// A list made by appending each item.
    #[inline]
    pub fn collect(mcx: Mcx<'m, D>, items: impl IntoIterator<Item = T>) -> Self {
        OwnedList::collect(mcx, items).share()
    }

    #[inline(always)]
    pub fn iter(self) -> Iter<'m, T, D> {
        // SAFETY: a shared list is live and unchanged for `'m`.
        unsafe { Iter::new(self.handle) }
    }

    /// A copy with `item` appended.
    #[inline]
    pub fn appended(self, mcx: Mcx<'m, D>, item: T) -> Self {
        let mut copy = self.copy(mcx);
        copy.lappend(mcx, item);
        copy.share()
    }

    /// A new list with the items of both: `list_concat_copy`.
    #[inline]
    pub fn concat_copy(self, mcx: Mcx<'m, D>, other: Self) -> OwnedList<'m, T, D> {
        // SAFETY: shared lists are live, and the result is a new list of `T`s in `'m`.
        unsafe {
            OwnedList::from_handle(calls::concat_copy::<D::Layout, _>(mcx.list_memory(), self.handle, other.handle))
        }
    }

    /// Whether both are one handle, and so surely equal. Equal lists may or may not be, depending on the layout, so
    /// this is only for shortcuts that change no result.
    #[inline(always)]
    pub fn is_same(self, other: Self) -> bool {
        self.handle == other.handle
    }

    /// How many leading items of both are the same words, so the very same nodes.
    #[inline(always)]
    pub fn common_prefix(self, other: Self) -> usize {
        match (self.first(), other.first()) {
            (Some(own), Some(other_item)) if own.into_word() == other_item.into_word() => self.count_common(other),
            _ => 0,
        }
    }

    #[inline]
    fn count_common(self, other: Self) -> usize {
        if self.len() == 1 || other.len() == 1 {
            return 1;
        }
        let (mut own, mut others) = (self.iter(), other.iter());
        let (most, mut count) = (own.len().min(others.len()), 0);
        while count < most && own.next().map(T::into_word) == others.next().map(T::into_word) {
            count += 1;
        }
        count
    }

    reading_methods!();

    /// # Safety
    /// `handle` is a list of `T`s in this layout, which stays live and unchanged for `'m`.
    #[inline(always)]
    pub(crate) unsafe fn from_handle(handle: Option<Handle>) -> Self {
        List { handle, items: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn handle(&self) -> Option<Handle> {
        self.handle
    }
}

impl<T, D> Clone for List<'_, T, D> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, D> Copy for List<'_, T, D> {}

impl<T: Item, D: Design> Default for List<'_, T, D> {
    #[inline(always)]
    fn default() -> Self {
        List::NIL
    }
}

impl<'m, T: Item, D: Design> IntoIterator for List<'m, T, D> {
    type Item = T;
    type IntoIter = Iter<'m, T, D>;

    #[inline(always)]
    fn into_iter(self) -> Iter<'m, T, D> {
        self.iter()
    }
}

impl<T: Item + PartialEq, D: Design> PartialEq for List<'_, T, D> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let mut others = other.iter();
        self.is_same(*other) || self.len() == other.len() && self.iter().all(|item| Some(item) == others.next())
    }
}

impl<T: Item + fmt::Debug, D: Design> fmt::Debug for List<'_, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

// SAFETY: a transparent wrapper of an optional `NonNull`.
unsafe impl<T, D> Item for List<'_, T, D> {}
