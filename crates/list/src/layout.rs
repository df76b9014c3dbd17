//! What a layout implements.

use std::ptr::NonNull;

use pgloop_memory::{ListMemory, Palloc, Word};

/// A list that has elements, in whatever form its layout likes: usually a pointer to a header.
pub type Handle = NonNull<u8>;

/// A way to keep a sequence of 8-byte cells in a context.
///
/// The first seven methods are enough. The others are written on them, and a layout overrides those that it does
/// differently.
///
/// Each `unsafe` method is called with a live list of this layout. One that takes `memory` and changes the list gets
/// the list's only handle and its own context, and returns the handle that replaces it, so a header may move. A
/// `source` is only read, and may be in another context.
///
/// # Safety
/// Lists behave as sequences: they give back exactly the words put in, provenance included, and changing one leaves
/// all others as they were. The conformance suite tests this.
#[expect(clippy::missing_safety_doc, reason = "the methods share the contract above")]
pub unsafe trait Layout: 'static {
    /// The value of `--list`.
    const NAME: &'static str;
    /// One line on the design.
    const SUMMARY: &'static str;
    /// Whether making, growing, copying and freeing a list are calls, as in a server. If not, they may be inlined.
    const CALLED: bool = true;

    /// The list that appending `cell` to the empty list makes.
    fn one<C: Palloc>(memory: ListMemory<'_, C>, cell: Word) -> Handle;

    /// The number of cells.
    unsafe fn len(list: Handle) -> usize;

    /// The cell at `index`, in constant time. Steps come in order from 0, and `index` is below the length.
    ///
    /// `place` is the layout's own note, left as the step before left it. Cells may have been appended since.
    unsafe fn step(list: Handle, index: usize, place: &mut Word) -> Word;

    /// Puts `cell` before `index`, which is at most the length.
    unsafe fn insert<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize, cell: Word) -> Handle;

    /// Deletes the cells that `keep` refuses, asking once for each, in order. A list left empty is freed.
    unsafe fn retain<C: Palloc>(
        memory: ListMemory<'_, C>,
        list: Handle,
        keep: impl FnMut(Word) -> bool,
    ) -> Option<Handle>;

    /// Replaces each cell, in order, with what `change` makes of it.
    unsafe fn update<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, change: impl FnMut(Word) -> Word) -> Handle;

    /// Gives back the list's memory.
    unsafe fn free<C: Palloc>(memory: ListMemory<'_, C>, list: Handle);

    /// Puts `cell` at the end.
    #[inline(always)]
    unsafe fn append<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, cell: Word) -> Handle {
        // SAFETY: the length is a valid index to insert at.
        unsafe { Self::insert(memory, list, Self::len(list), cell) }
    }

    /// The list of `first` and then `rest`: `list_make2` and its kin.
    #[inline(always)]
    fn make<C: Palloc>(memory: ListMemory<'_, C>, first: Word, rest: &[Word]) -> Handle {
        // SAFETY: the list is new, so each handle is its only one.
        rest.iter().fold(Self::one(memory, first), |list, &cell| unsafe { Self::append(memory, list, cell) })
    }

    /// The cell at `index`, which is below the length.
    unsafe fn nth(list: Handle, index: usize) -> Word {
        let mut place = Word::ZERO;
        // SAFETY: the steps come in order, and stay below the length.
        (0..=index).fold(Word::ZERO, |_, at| unsafe { Self::step(list, at, &mut place) })
    }

    /// The cell, if there is just one.
    #[inline(always)]
    unsafe fn only(list: Handle) -> Option<Word> {
        // SAFETY: the caller's contract, and a list has a first cell.
        unsafe { if Self::len(list) == 1 { Some(Self::step(list, 0, &mut { Word::ZERO })) } else { None } }
    }

    /// A new list of `count` cells of `source`, from `start`. They are at least one, and within the length.
    #[inline(always)]
    unsafe fn copy<C: Palloc>(memory: ListMemory<'_, C>, source: Handle, start: usize, count: usize) -> Handle {
        // SAFETY: the caller's contract; the new list's handles are its only ones.
        unsafe {
            let mut cells = cells::<Self>(source).skip(start).take(count);
            let first = Self::one(memory, cells.next().unwrap_unchecked());
            cells.fold(first, |list, cell| Self::append(memory, list, cell))
        }
    }

    /// Appends copies of the cells of `source`, which is another list.
    #[inline(always)]
    unsafe fn extend<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, source: Handle) -> Handle {
        // SAFETY: the caller's contract.
        unsafe { cells::<Self>(source).fold(list, |list, cell| Self::append(memory, list, cell)) }
    }

    /// A new list with the cells of both, which are only read: `list_concat_copy`.
    #[inline(always)]
    unsafe fn concat_copy<C: Palloc>(memory: ListMemory<'_, C>, first: Handle, second: Handle) -> Handle {
        // SAFETY: the caller's contract; the copy is new.
        unsafe { Self::extend(memory, Self::copy(memory, first, 0, Self::len(first)), second) }
    }

    /// Appends `second` and takes it over, so its cells may be spliced in.
    #[inline(always)]
    unsafe fn concat<C: Palloc>(memory: ListMemory<'_, C>, first: Option<Handle>, second: Handle) -> Handle {
        // SAFETY: the caller's contract.
        first.map_or(second, |first| unsafe { Self::extend(memory, first, second) })
    }

    /// Keeps the first `len` cells, which are at least one and fewer than there are.
    unsafe fn truncate<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, len: usize) -> Handle {
        let mut kept = 0..len;
        // SAFETY: the caller's contract; the first cell is kept, so a list is left.
        unsafe { Self::retain(memory, list, |_| kept.next().is_some()).unwrap_unchecked() }
    }

    /// Deletes the cell at `index`, which is below the length. A list left empty is freed.
    #[inline(always)]
    unsafe fn delete<C: Palloc>(memory: ListMemory<'_, C>, list: Handle, index: usize) -> Option<Handle> {
        let mut indexes = 0..;
        // SAFETY: the caller's contract.
        unsafe { Self::retain(memory, list, |_| indexes.next() != Some(index)) }
    }

    /// All the cells, if they are side by side, so that they can be sorted where they are.
    unsafe fn contiguous(_list: Handle) -> Option<NonNull<[Word]>> {
        None
    }
}

/// The length of a list, which the optimizer then knows is not zero.
///
/// # Safety
/// `list` is a live list of the layout `L`.
#[inline(always)]
pub(crate) unsafe fn nonzero_len<L: Layout>(list: Handle) -> usize {
    // SAFETY: the caller's contract, and a handle is a list that has elements.
    unsafe {
        let len = L::len(list);
        std::hint::assert_unchecked(len != 0);
        len
    }
}

/// The cells of a list, in order.
///
/// # Safety
/// `list` is a live list of the layout `L`, and stays unchanged while the iterator is used.
#[inline]
pub unsafe fn cells<L: Layout + ?Sized>(list: Handle) -> impl Iterator<Item = Word> {
    let mut place = Word::ZERO;
    // SAFETY: the caller's contract; the steps come in order, and stay below the length.
    unsafe { (0..L::len(list)).map(move |index| L::step(list, index, &mut place)) }
}
