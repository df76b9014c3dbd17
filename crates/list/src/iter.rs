//! foreach.

use std::marker::PhantomData;
use std::ptr::NonNull;

use pgloop_memory::{Item, Word};

use crate::layout::nonzero_len;
use crate::{Design, Handle, Layout, ListVar};

/// Plain loops in place of the defaults, whose layers of closures are slow to compile for every layout.
macro_rules! searching_methods {
    () => {
        #[inline]
        fn for_each<F: FnMut(T)>(self, mut each: F) {
            for item in self {
                each(item);
            }
        }

        #[inline]
        fn fold<B, F: FnMut(B, T) -> B>(self, mut folded: B, mut each: F) -> B {
            for item in self {
                folded = each(folded, item);
            }
            folded
        }

        #[inline]
        fn any<F: FnMut(T) -> bool>(&mut self, mut test: F) -> bool {
            for item in self {
                if test(item) {
                    return true;
                }
            }
            false
        }

        #[inline]
        fn all<F: FnMut(T) -> bool>(&mut self, mut test: F) -> bool {
            for item in self {
                if !test(item) {
                    return false;
                }
            }
            true
        }

        #[inline]
        fn find<F: FnMut(&T) -> bool>(&mut self, mut test: F) -> Option<T> {
            loop {
                let item = self.next()?;
                if test(&item) {
                    return Some(item);
                }
            }
        }

        #[inline]
        fn find_map<U, F: FnMut(T) -> Option<U>>(&mut self, mut test: F) -> Option<U> {
            loop {
                if let found @ Some(_) = test(self.next()?) {
                    return found;
                }
            }
        }
    };
}

/// The items of a list that cannot change during `'a`.
#[derive(Clone)]
pub struct Iter<'a, T, D> {
    list: Handle,
    index: usize,
    len: usize,
    place: Word,
    items: PhantomData<(&'a (), T, D)>,
}

impl<T: Item, D: Design> Iter<'_, T, D> {
    /// # Safety
    /// `list` is a list of `T`s in this layout, which stays live and unchanged for the iterator's lifetime.
    #[inline(always)]
    pub(crate) unsafe fn new(list: Option<Handle>) -> Self {
        let (list, len) = match list {
            // SAFETY: the caller's contract.
            Some(list) => (list, unsafe { nonzero_len::<D::Layout>(list) }),
            None => (NonNull::dangling(), 0),
        };
        Iter { list, index: 0, len, place: Word::ZERO, items: PhantomData }
    }
}

impl<T: Item, D: Design> Iterator for Iter<'_, T, D> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        if self.index == self.len {
            return None;
        }
        // SAFETY: the list is live, the steps come in order, and the index is below the length.
        let item = unsafe { T::from_word(D::Layout::step(self.list, self.index, &mut self.place)) };
        self.index += 1;
        Some(item)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len - self.index, Some(self.len - self.index))
    }

    searching_methods!();
}

impl<T: Item, D: Design> ExactSizeIterator for Iter<'_, T, D> {}

/// The items of a [`ListVar`], by position, as a server's `foreach` sees them: appended items are visited too.
///
/// After any other change the next step finds its position again, which takes linear time.
#[derive(Clone)]
pub struct VarIter<'a, 'm, T, D> {
    var: &'a ListVar<'m, T, D>,
    version: u64,
    index: usize,
    place: Word,
}

impl<'a, 'm, T: Item, D: Design> VarIter<'a, 'm, T, D> {
    #[inline(always)]
    pub(crate) fn new(var: &'a ListVar<'m, T, D>) -> Self {
        VarIter { var, version: var.version(), index: 0, place: Word::ZERO }
    }
}

impl<T: Item, D: Design> Iterator for VarIter<'_, '_, T, D> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        let list = self.var.handle()?;
        // SAFETY: the list is live and the index is within it. While the version stays, only appends came since the
        // last step; otherwise the steps start again.
        unsafe {
            if self.index >= nonzero_len::<D::Layout>(list) {
                return None;
            }
            if self.version != self.var.version() {
                (self.version, self.place) = (self.var.version(), place_before::<D::Layout>(list, self.index));
            }
            let item = T::from_word(D::Layout::step(list, self.index, &mut self.place));
            self.index += 1;
            Some(item)
        }
    }

    searching_methods!();
}

#[cold]
unsafe fn place_before<L: Layout>(list: Handle, index: usize) -> Word {
    let mut place = Word::ZERO;
    for at in 0..index {
        // SAFETY: the caller passes a live list and an index within it.
        unsafe { L::step(list, at, &mut place) };
    }
    place
}
