//! The list that changes after its node is shared.

use std::cell::Cell;
use std::marker::PhantomData;

use pgloop_memory::{Item, Mcx, Word};

use crate::{Design, Handle, Layout, List, OwnedList, VarIter, calls};

/// Set in the state while others may hold the list. The bits above it count the changes.
const SHARED: u64 = 1;

/// A variable that holds a list, and changes it through `&self`. No use of it panics.
///
/// It changes the list in place until [`get`](Self::get) shares it; the next change then works on a copy. So read it
/// with [`iter`](Self::iter), and call `get` to hand the list on.
pub struct ListVar<'m, T, D> {
    handle: Cell<Option<Handle>>,
    state: Cell<u64>,
    items: PhantomData<Cell<List<'m, T, D>>>,
}

impl<'m, T: Item, D: Design> ListVar<'m, T, D> {
    #[inline(always)]
    pub const fn new() -> Self {
        ListVar { handle: Cell::new(None), state: Cell::new(0), items: PhantomData }
    }

    /// The items, including those appended on the way.
    #[inline(always)]
    pub fn iter(&self) -> VarIter<'_, 'm, T, D> {
        VarIter::new(self)
    }

    /// The list as it is now; later changes do not show in it.
    #[inline]
    pub fn get(&self) -> List<'m, T, D> {
        self.state.set(self.state.get() | SHARED);
        // SAFETY: a shared list is never changed or freed.
        unsafe { List::from_handle(self.handle()) }
    }

    /// Replaces the list with a shared one.
    #[inline]
    pub fn set(&self, list: List<'m, T, D>) {
        self.replace(list.handle(), SHARED);
    }

    /// Replaces the list with one that can go on changing in place.
    #[inline]
    pub fn put(&self, list: OwnedList<'m, T, D>) {
        self.replace(list.handle(), 0);
    }

    /// Moves the list out, or a copy if it is shared, and leaves the variable empty.
    #[inline]
    pub fn take(&self, mcx: Mcx<'m, D>) -> OwnedList<'m, T, D> {
        let handle = match self.handle() {
            // SAFETY: the list is live.
            Some(shared) if self.is_shared() => Some(unsafe { copy_of::<D>(mcx, shared) }),
            own => own,
        };
        // SAFETY: this is the only handle, since the variable's is given up below.
        let list = unsafe { OwnedList::from_handle(handle) };
        self.replace(None, 0);
        list
    }

    /// Applies any method of [`OwnedList`]. While `change` runs, the variable is empty.
    #[inline]
    pub fn edit<R>(&self, mcx: Mcx<'m, D>, change: impl FnOnce(&mut OwnedList<'m, T, D>) -> R) -> R {
        let mut list = self.take(mcx);
        let result = change(&mut list);
        self.put(list);
        result
    }

    /// Puts `item` at the end. Iterators go on in constant time.
    #[inline]
    pub fn lappend(&self, mcx: Mcx<'m, D>, item: T) {
        // The handle is out meanwhile, so that an abort leaves an empty list, not a stale one.
        let mut list = self.handle.take();
        if self.is_shared() {
            self.replace(None, 0);
            if let Some(shared) = list {
                std::hint::cold_path();
                // SAFETY: the list is live.
                list = Some(unsafe { copy_of::<D>(mcx, shared) });
            }
        }
        // SAFETY: the list is not shared, so this is its only handle, and `'m` says that this is its context.
        self.handle.set(Some(unsafe { calls::append::<D::Layout, _>(mcx.list_memory(), list, item.into_word()) }));
    }

    /// Puts `item` at the front.
    #[inline]
    pub fn lcons(&self, mcx: Mcx<'m, D>, item: T) {
        self.edit(mcx, |list| list.lcons(mcx, item));
    }

    /// Appends `other`, whose cells a layout may splice in.
    #[inline]
    pub fn concat(&self, mcx: Mcx<'m, D>, other: OwnedList<'m, T, D>) {
        if !other.is_empty() {
            self.edit(mcx, |list| list.concat(mcx, other));
        }
    }

    /// Appends copies of the cells of `other`.
    #[inline]
    pub fn extend(&self, mcx: Mcx<'m, D>, other: List<'m, T, D>) {
        if !other.is_empty() {
            self.edit(mcx, |list| list.extend(mcx, other));
        }
    }

    /// Deletes the items that `keep` refuses. While `keep` runs, the variable is empty.
    #[inline]
    pub fn retain(&self, mcx: Mcx<'m, D>, keep: impl FnMut(T) -> bool) {
        self.edit(mcx, |list| list.retain(mcx, keep));
    }

    reading_methods!();

    #[inline(always)]
    pub(crate) fn handle(&self) -> Option<Handle> {
        self.handle.get()
    }

    /// Changes whenever the list does, except by an append; and also when it is first shared.
    #[inline(always)]
    pub(crate) fn version(&self) -> u64 {
        self.state.get()
    }

    #[inline(always)]
    fn is_shared(&self) -> bool {
        self.state.get() & SHARED != 0
    }

    #[inline(always)]
    fn replace(&self, handle: Option<Handle>, shared: u64) {
        self.handle.set(handle);
        self.state.set((self.state.get() | SHARED) + 1 + shared);
    }
}

/// # Safety
/// `list` is a live list of this layout.
#[inline(never)]
unsafe fn copy_of<D: Design>(mcx: Mcx<'_, D>, list: Handle) -> Handle {
    // SAFETY: the caller's contract.
    unsafe { D::Layout::copy(mcx.list_memory(), list, 0, D::Layout::len(list)) }
}

impl<T: Item, D: Design> Default for ListVar<'_, T, D> {
    #[inline(always)]
    fn default() -> Self {
        ListVar::new()
    }
}

/// Both variables then share the list.
impl<T: Item, D: Design> Clone for ListVar<'_, T, D> {
    #[inline]
    fn clone(&self) -> Self {
        self.get().into()
    }
}

impl<'m, T: Item, D: Design> From<List<'m, T, D>> for ListVar<'m, T, D> {
    #[inline(always)]
    fn from(list: List<'m, T, D>) -> Self {
        ListVar { handle: Cell::new(list.handle()), state: Cell::new(SHARED), items: PhantomData }
    }
}

impl<'m, T: Item, D: Design> From<OwnedList<'m, T, D>> for ListVar<'m, T, D> {
    #[inline(always)]
    fn from(list: OwnedList<'m, T, D>) -> Self {
        ListVar { handle: Cell::new(list.handle()), state: Cell::new(0), items: PhantomData }
    }
}

impl<'a, 'm, T: Item, D: Design> IntoIterator for &'a ListVar<'m, T, D> {
    type Item = T;
    type IntoIter = VarIter<'a, 'm, T, D>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
