//! The methods that only read, which all three kinds of list have.

/// Expands inside an `impl` whose type has `T`, `D`, `handle()` and `iter()`.
macro_rules! reading_methods {
    () => {
        #[inline(always)]
        pub fn is_empty(&self) -> bool {
            self.handle().is_none()
        }

        #[inline(always)]
        pub fn len(&self) -> usize {
            let Some(list) = self.handle() else { return 0 };
            // SAFETY: the handle is a live list of this layout.
            unsafe { crate::layout::nonzero_len::<D::Layout>(list) }
        }

        /// The item at `index`. This may take linear time, so never call it in a loop over the list.
        #[inline]
        pub fn nth(&self, index: usize) -> Option<T> {
            let list = self.handle()?;
            // SAFETY: the list is live, the index is within it, and its cells hold `T`s.
            if index < self.len() { Some(unsafe { T::from_word(D::Layout::nth(list, index)) }) } else { None }
        }

        #[inline]
        pub fn first(&self) -> Option<T> {
            // SAFETY: a live list has a first cell, which holds a `T`.
            Some(unsafe { T::from_word(D::Layout::step(self.handle()?, 0, &mut { Word::ZERO })) })
        }

        /// The last item, in constant time under the built-in layouts.
        #[inline]
        pub fn last(&self) -> Option<T> {
            self.nth(self.len().wrapping_sub(1))
        }

        /// The item, if there is exactly one.
        #[inline]
        pub fn single(&self) -> Option<T> {
            // SAFETY: the list is live, and its cells hold `T`s.
            unsafe { Some(T::from_word(D::Layout::only(self.handle()?)?)) }
        }

        /// The items, if there are exactly `N`: `if let Some([left, right]) = args.exactly()`.
        #[inline]
        pub fn exactly<const N: usize>(&self) -> Option<[T; N]> {
            if self.len() != N {
                return None;
            }
            let mut rest = self.iter();
            let mut items = [rest.next()?; N];
            for item in &mut items[1..] {
                *item = rest.next()?;
            }
            Some(items)
        }

        /// A copy: `list_copy`.
        #[inline]
        pub fn copy(&self, mcx: Mcx<'m, D>) -> OwnedList<'m, T, D> {
            // SAFETY: the list is live, and the copy is a new list of `T`s in `'m`.
            unsafe { OwnedList::from_handle(crate::calls::copy::<D::Layout, _>(mcx.list_memory(), self.handle())) }
        }

        /// A copy of the part of `range` that exists: `list_copy_head` and `list_copy_tail`.
        #[inline]
        pub fn copy_range(&self, mcx: Mcx<'m, D>, range: std::ops::Range<usize>) -> OwnedList<'m, T, D> {
            let (memory, std::ops::Range { start, end }) = (mcx.list_memory(), range);
            // SAFETY: the list is live, and the copy is a new list of `T`s in `'m`.
            unsafe {
                OwnedList::from_handle(crate::calls::copy_range::<D::Layout, _>(memory, self.handle(), start, end))
            }
        }

        /// A copy, in any context, with each item then changed: `list_copy_deep`. It is made at its full length,
        /// where [`map`](Self::map) appends.
        #[inline]
        pub fn copy_with<'n, U: Item>(&self, mcx: Mcx<'n, D>, mut change: impl FnMut(T) -> U) -> OwnedList<'n, U, D> {
            let memory = mcx.list_memory();
            // SAFETY: the copy is new, and each of its cells is turned from a `T` into a `U` once.
            unsafe {
                OwnedList::from_handle(self.handle().map(|list| {
                    let copy = crate::calls::copy::<D::Layout, _>(memory, Some(list)).unwrap_unchecked();
                    D::Layout::update(memory, copy, |cell| change(T::from_word(cell)).into_word())
                }))
            }
        }

        /// A new list, made by appending what `change` makes of each item.
        #[inline]
        pub fn map<U: Item>(&self, mcx: Mcx<'m, D>, mut change: impl FnMut(T) -> U) -> List<'m, U, D> {
            let mut changed = OwnedList::new();
            for item in self.iter() {
                changed.lappend(mcx, change(item));
            }
            changed.share()
        }

        /// Like [`map`](Self::map), stopping at the first error.
        #[inline]
        pub fn try_map<U: Item, E>(
            &self,
            mcx: Mcx<'m, D>,
            mut change: impl FnMut(T) -> Result<U, E>,
        ) -> Result<List<'m, U, D>, E> {
            let mut changed = OwnedList::new();
            for item in self.iter() {
                changed.lappend(mcx, change(item)?);
            }
            Ok(changed.share())
        }

        /// Whether an item equals `wanted`.
        #[inline]
        pub fn contains(&self, wanted: T) -> bool
        where
            T: PartialEq,
        {
            self.iter().any(|item| item == wanted)
        }

        /// Whether an item is the same word as `wanted`, so the very same node: `list_member_ptr`.
        #[inline]
        pub fn contains_same(&self, wanted: T) -> bool {
            self.iter().any(|item| item.into_word() == wanted.into_word())
        }
    };
}
