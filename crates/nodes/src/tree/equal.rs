//! equal().

use std::ptr;

use crate::prelude::*;

/// Whether two trees mean the same. Locations are ignored, and so are fields marked `#[tree(no_equal)]`.
pub trait Equal {
    fn equal(&self, other: &Self) -> bool;
}

macro_rules! equal_by_value {
    ($($scalar:ty),*) => {$(
        impl Equal for $scalar {
            #[inline(always)]
            fn equal(&self, other: &Self) -> bool {
                self == other
            }
        }
    )*};
}
equal_by_value!(bool, char, u8, i16, u16, i32, u32, i64, u64, usize, Oid, &str, Str<'_>, Bitset<'_>);

/// A NaN equals itself, as it must for `GROUP BY 'NaN'::float8`.
impl Equal for f64 {
    #[inline(always)]
    fn equal(&self, other: &Self) -> bool {
        self.to_bits() == other.to_bits()
    }
}

impl Equal for Location {
    #[inline(always)]
    fn equal(&self, _: &Self) -> bool {
        true
    }
}

impl<T: Equal> Equal for &T {
    #[inline]
    fn equal(&self, other: &Self) -> bool {
        ptr::eq(*self, *other) || T::equal(self, other)
    }
}

impl<T: Equal> Equal for &[T] {
    fn equal(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().zip(*other).all(|(own, other)| T::equal(own, other))
    }
}

impl<T: Equal> Equal for Option<T> {
    #[inline]
    fn equal(&self, other: &Self) -> bool {
        match (self, other) {
            (Some(own), Some(other)) => T::equal(own, other),
            (own, other) => own.is_none() && other.is_none(),
        }
    }
}

impl<T: Copy + Equal> Equal for Cell<T> {
    #[inline]
    fn equal(&self, other: &Self) -> bool {
        T::equal(&self.get(), &other.get())
    }
}

impl<T: Item + Equal, D: Design> Equal for List<'_, T, D> {
    fn equal(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().zip(*other).all(|(own, other)| T::equal(&own, &other))
    }
}

impl<T: Item + Equal, D: Design> Equal for ListVar<'_, T, D> {
    fn equal(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().zip(other).all(|(own, other)| T::equal(&own, &other))
    }
}
