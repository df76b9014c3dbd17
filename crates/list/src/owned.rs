//! The list that changes.

use std::cmp::Ordering;
use std::marker::PhantomData;

use pgloop_memory::{Buffer, Item, Mcx, Word};

use crate::list::Holding;
use crate::{Design, Handle, Iter, Layout, List, calls};

/// The only handle to a list in the context `'m`. Dropping it leaves the cells to the reset.
///
/// Once shared, it cannot change:
/// ```compile_fail,E0382
/// # use pgloop_list::*;
/// # use pgloop_memory::*;
/// Context::new(Allocator::Aset).scope(&(), |mcx: Mcx<'_, Using<Plain>>, _| {
///     let mut list = OwnedList::of(mcx, [1]);
///     let shared = list.share();
///     list.lappend(mcx, 2);
/// });
/// ```
#[repr(transparent)]
pub struct OwnedList<'m, T, D> {
    handle: Option<Handle>,
    items: Holding<'m, T, D>,
}

impl<'m, T: Item, D: Design> OwnedList<'m, T, D> {
    /// The empty list: no palloc.
    #[inline(always)]
    pub const fn new() -> Self {
        OwnedList { handle: None, items: PhantomData }
    }

    /// A list made with its items: `list_make1`, `list_make2` and so on.
    #[inline]
    pub fn of<const N: usize>(mcx: Mcx<'m, D>, items: [T; N]) -> Self {
        let mut words = [Word::ZERO; N];
        for at in 0..N {
            words[at] = items[at].into_word();
        }
        if N == 0 {
            return OwnedList::new();
        }
        // SAFETY: there is a first cell.
        let handle = Some(unsafe { calls::make::<D::Layout, _, N>(mcx.list_memory(), words) });
        OwnedList { handle, items: PhantomData }
    }

    /// A list made by appending each item.
    #[inline]
    pub fn collect(mcx: Mcx<'m, D>, items: impl IntoIterator<Item = T>) -> Self {
        let mut list = OwnedList::new();
        list.append_all(mcx, items);
        list
    }

    /// Gives up the right to change or free it.
    #[inline(always)]
    pub fn share(self) -> List<'m, T, D> {
        // SAFETY: this was the only handle, so nothing can change the list now.
        unsafe { List::from_handle(self.handle) }
    }

    /// Moves the list out, and leaves this one empty.
    #[inline(always)]
    pub fn take(&mut self) -> Self {
        OwnedList { handle: self.handle.take(), items: PhantomData }
    }

    #[inline(always)]
    pub fn iter(&self) -> Iter<'_, T, D> {
        // SAFETY: the list cannot change while it is borrowed.
        unsafe { Iter::new(self.handle) }
    }

    reading_methods!();

    // Each method below takes the handle out first, so that an abort in the middle leaves an empty list, not a stale one.

    /// Puts `item` at the end.
    #[inline]
    pub fn lappend(&mut self, mcx: Mcx<'m, D>, item: T) {
        // SAFETY: this is the list's only handle, and `'m` says that this is its context.
        self.handle =
            Some(unsafe { calls::append::<D::Layout, _>(mcx.list_memory(), self.handle.take(), item.into_word()) });
    }

    /// Appends each item.
    #[inline]
    pub fn append_all(&mut self, mcx: Mcx<'m, D>, items: impl IntoIterator<Item = T>) {
        items.into_iter().for_each(|item| self.lappend(mcx, item));
    }

    /// Puts `item` at the front.
    #[inline]
    pub fn lcons(&mut self, mcx: Mcx<'m, D>, item: T) {
        // SAFETY: this is the list's only handle, and `'m` says that this is its context.
        self.handle =
            Some(unsafe { calls::prepend::<D::Layout, _>(mcx.list_memory(), self.handle.take(), item.into_word()) });
    }

    /// Puts `item` before `index`, or at the end if there is no such item.
    #[inline]
    pub fn insert(&mut self, mcx: Mcx<'m, D>, index: usize, item: T) {
        let (memory, list) = (mcx.list_memory(), self.handle.take());
        // SAFETY: this is the list's only handle, and `'m` says that this is its context.
        self.handle = Some(unsafe { calls::insert::<D::Layout, _>(memory, list, index, item.into_word()) });
    }

    /// Appends `other`, whose cells a layout may splice in: `list_concat`.
    #[inline]
    pub fn concat(&mut self, mcx: Mcx<'m, D>, other: Self) {
        // SAFETY: these are the only handles of two lists in this context.
        self.handle = unsafe { calls::concat::<D::Layout, _>(mcx.list_memory(), self.handle.take(), other.handle) };
    }

    /// Appends copies of the cells of `other`: `list_concat` of a list that is still needed.
    #[inline]
    pub fn extend(&mut self, mcx: Mcx<'m, D>, other: List<'m, T, D>) {
        // SAFETY: this is the list's only handle and its context; a shared list is live, and is not this one.
        self.handle = unsafe { calls::extend::<D::Layout, _>(mcx.list_memory(), self.handle.take(), other.handle()) };
    }

    /// Keeps at most `len` items. As in a server, the rest are not freed.
    #[inline]
    pub fn truncate(&mut self, mcx: Mcx<'m, D>, len: usize) {
        if len < self.len() {
            let list = self.handle.take().filter(|_| len > 0);
            // SAFETY: this is the list's only handle and its context, and `len` is between 0 and the length.
            self.handle = list.map(|list| unsafe { D::Layout::truncate(mcx.list_memory(), list, len) });
        }
    }

    /// Deletes the items that `keep` refuses: `foreach_delete_current`.
    #[inline]
    pub fn retain(&mut self, mcx: Mcx<'m, D>, mut keep: impl FnMut(T) -> bool) {
        // SAFETY: this is the list's only handle and its context, and its cells hold `T`s.
        self.handle = self
            .handle
            .take()
            .and_then(|list| unsafe { D::Layout::retain(mcx.list_memory(), list, |cell| keep(T::from_word(cell))) });
    }

    /// Deletes and returns the item at `index`.
    #[inline]
    pub fn remove(&mut self, mcx: Mcx<'m, D>, index: usize) -> Option<T> {
        let item = self.nth(index)?;
        // SAFETY: this is the list's only handle and its context, and `nth` found the index within it.
        self.handle = self
            .handle
            .take()
            .and_then(|list| unsafe { calls::delete::<D::Layout, _>(mcx.list_memory(), list, index) });
        Some(item)
    }

    /// Deletes and returns the last item. This takes linear time under the linked layouts.
    #[inline]
    pub fn pop(&mut self, mcx: Mcx<'m, D>) -> Option<T> {
        self.remove(mcx, self.len().wrapping_sub(1))
    }

    /// Replaces each item, in its cell, with what `change` makes of it.
    #[inline]
    pub fn update(&mut self, mcx: Mcx<'m, D>, mut change: impl FnMut(T) -> T) {
        // SAFETY: this is the list's only handle and its context, and its cells hold `T`s.
        self.handle = self.handle.take().map(|list| unsafe {
            D::Layout::update(mcx.list_memory(), list, |cell| change(T::from_word(cell)).into_word())
        });
    }

    /// Sorts the items. Equal ones may change places, in the same way under every layout.
    pub fn sort_by(&mut self, mcx: Mcx<'m, D>, mut compare: impl FnMut(T, T) -> Ordering) {
        let Some(list) = self.handle.filter(|_| self.len() > 1) else { return };
        // SAFETY: the cells hold `T`s.
        let mut compare = |left: &Word, right: &Word| unsafe { compare(T::from_word(*left), T::from_word(*right)) };
        // SAFETY: the list is live, and this is its only handle.
        if let Some(cells) = unsafe { D::Layout::contiguous(list).map(|mut cells| cells.as_mut()) } {
            return sort_cells(cells, &mut compare);
        }
        let mut cells = Buffer::with_capacity(mcx, self.len());
        self.iter().for_each(|item| cells.push(mcx, item.into_word()));
        sort_cells(&mut cells, &mut compare);
        let mut sorted = cells.iter();
        // SAFETY: the words are this list's own `T`s.
        self.update(mcx, |item| sorted.next().map_or(item, |&cell| unsafe { T::from_word(cell) }));
        cells.free(mcx);
    }

    /// Gives back the list's memory, but not that of its items: `list_free`.
    #[inline]
    pub fn free(self, mcx: Mcx<'m, D>) {
        // SAFETY: this is the list's only handle and its context.
        unsafe { calls::free::<D::Layout, _>(mcx.list_memory(), self.handle) }
    }

    /// # Safety
    /// `handle` is the only handle to a list of `T`s in this layout and in the context `'m`.
    #[inline(always)]
    pub(crate) unsafe fn from_handle(handle: Option<Handle>) -> Self {
        OwnedList { handle, items: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn handle(&self) -> Option<Handle> {
        self.handle
    }
}

/// Not generic, so that the sort is compiled once, like `qsort`.
fn sort_cells(cells: &mut [Word], compare: &mut dyn FnMut(&Word, &Word) -> Ordering) {
    cells.sort_unstable_by(compare);
}

impl<T: Item, D: Design> Default for OwnedList<'_, T, D> {
    #[inline(always)]
    fn default() -> Self {
        OwnedList::new()
    }
}

impl<'a, T: Item, D: Design> IntoIterator for &'a OwnedList<'_, T, D> {
    type Item = T;
    type IntoIter = Iter<'a, T, D>;

    #[inline(always)]
    fn into_iter(self) -> Iter<'a, T, D> {
        self.iter()
    }
}
