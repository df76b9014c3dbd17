//! What fits in a list's cell.

use std::mem::transmute_copy;
use std::ptr;

use pgloop_base::Oid;

/// The content of a cell: 8 initialized bytes, which may be a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Word(pub *mut u8);

impl Word {
    /// All bits clear.
    pub const ZERO: Word = Word(ptr::null_mut());

    /// A number that is no pointer.
    #[inline(always)]
    pub const fn from_bits(bits: usize) -> Word {
        Word(ptr::without_provenance_mut(bits))
    }

    /// The bits, as a number.
    #[inline(always)]
    pub fn bits(self) -> usize {
        self.0.addr()
    }
}

/// A value that a list can hold.
///
/// # Safety
/// `from_word` gives back the value that `into_word` was given. The default methods need a type of exactly 8 bytes
/// with no padding.
pub unsafe trait Item: Copy {
    #[inline(always)]
    fn into_word(self) -> Word {
        const { assert!(size_of::<Self>() == 8) };
        // SAFETY: the sizes match, and the implementation promises that there is no padding.
        unsafe { transmute_copy(&self) }
    }

    /// # Safety
    /// `word` came from `into_word` on a value of this type that is still valid.
    #[inline(always)]
    unsafe fn from_word(word: Word) -> Self {
        // SAFETY: the caller's contract.
        unsafe { transmute_copy(&word) }
    }
}

/// An item that is never all zeros, so that its `Option` is an item too.
///
/// # Safety
/// The type is a reference or a `NonNull`, or a transparent wrapper of one.
pub unsafe trait NonZeroItem: Item {}

/// An item that is a plain address, so that a [`node_family!`](crate::node_family) can put a tag beside it.
///
/// # Safety
/// The word's top byte is clear, as in any address that a 64-bit process gets without asking for more.
pub unsafe trait Thin: NonZeroItem {}

// SAFETY: a reference to a sized type is one non-null address.
unsafe impl<T> Item for &T {}
// SAFETY: as above.
unsafe impl<T> NonZeroItem for &T {}
// SAFETY: as above.
unsafe impl<T> Thin for &T {}
// SAFETY: `None` takes the null value, so the option is still 8 initialized bytes.
unsafe impl<T: NonZeroItem> Item for Option<T> {}

macro_rules! integer_items {
    ($($integer:ty as $unsigned:ty),*) => {$(
        // SAFETY: widening and then narrowing an integer gives it back.
        unsafe impl Item for $integer {
            #[inline(always)]
            fn into_word(self) -> Word {
                Word::from_bits(self as $unsigned as usize)
            }

            #[inline(always)]
            unsafe fn from_word(word: Word) -> Self {
                word.bits() as $integer
            }
        }
    )*};
}
integer_items!(i16 as u16, u16 as u16, i32 as u32, u32 as u32, i64 as u64, u64 as u64, usize as usize);

// SAFETY: 0 and 1 are told apart.
unsafe impl Item for bool {
    #[inline(always)]
    fn into_word(self) -> Word {
        Word::from_bits(self.into())
    }

    #[inline(always)]
    unsafe fn from_word(word: Word) -> Self {
        word.bits() != 0
    }
}

// SAFETY: as for `u32`.
unsafe impl Item for Oid {
    #[inline(always)]
    fn into_word(self) -> Word {
        self.0.into_word()
    }

    #[inline(always)]
    unsafe fn from_word(word: Word) -> Self {
        Oid(word.bits() as u32)
    }
}

/// Lets lists hold a newtype of an item: `newtype_item!(RtIndex(u32));`.
#[macro_export]
macro_rules! newtype_item {
    ($name:ident($inner:ty)) => {
        // SAFETY: it wraps and unwraps another item.
        unsafe impl $crate::Item for $name {
            #[inline(always)]
            fn into_word(self) -> $crate::Word {
                let $name(inner) = self;
                <$inner as $crate::Item>::into_word(inner)
            }

            #[inline(always)]
            unsafe fn from_word(word: $crate::Word) -> Self {
                // SAFETY: the caller's contract.
                $name(unsafe { <$inner as $crate::Item>::from_word(word) })
            }
        }
    };
}
