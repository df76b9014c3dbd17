//! copyObject.

use crate::prelude::*;

/// A deep copy, strings included, in the same context or another.
pub trait CopyTo<'n, D: Design> {
    /// This type in the context `'n`.
    type Copied: 'n;

    fn copy_to(&self, mcx: Mcx<'n, D>) -> Self::Copied;
}

macro_rules! copy_by_value {
    ($($scalar:ty),*) => {$(
        impl<'n, D: Design> CopyTo<'n, D> for $scalar {
            type Copied = Self;

            #[inline(always)]
            fn copy_to(&self, _: Mcx<'n, D>) -> Self {
                *self
            }
        }
    )*};
}
copy_by_value!(bool, char, u8, i16, u16, i32, u32, i64, u64, usize, f64, Oid, Location, &'static str);

impl<'n, D: Design> CopyTo<'n, D> for Str<'_> {
    type Copied = Str<'n>;

    #[inline]
    fn copy_to(&self, mcx: Mcx<'n, D>) -> Str<'n> {
        mcx.name(self.name())
    }
}

impl<'n, D: Design> CopyTo<'n, D> for Bitset<'_> {
    type Copied = Bitset<'n>;

    #[inline]
    fn copy_to(&self, mcx: Mcx<'n, D>) -> Bitset<'n> {
        self.copy(mcx).share()
    }
}

/// Method syntax finds the node's own `copy_to` first, which returns a value. To copy a reference, call
/// `mcx.node(node.copy_to(mcx))`.
impl<'n, D: Design, T: CopyTo<'n, D>> CopyTo<'n, D> for &T {
    type Copied = &'n T::Copied;

    fn copy_to(&self, mcx: Mcx<'n, D>) -> &'n T::Copied {
        mcx.node_with(|| T::copy_to(self, mcx))
    }
}

impl<'n, D: Design, T: CopyTo<'n, D>> CopyTo<'n, D> for &[T] {
    type Copied = &'n [T::Copied];

    fn copy_to(&self, mcx: Mcx<'n, D>) -> &'n [T::Copied] {
        mcx.array(self.len(), |index| self[index].copy_to(mcx))
    }
}

impl<'n, D: Design, T: CopyTo<'n, D>> CopyTo<'n, D> for Option<T> {
    type Copied = Option<T::Copied>;

    #[inline]
    fn copy_to(&self, mcx: Mcx<'n, D>) -> Self::Copied {
        self.as_ref().map(|value| T::copy_to(value, mcx))
    }
}

impl<'n, D: Design, T: Copy + CopyTo<'n, D>> CopyTo<'n, D> for Cell<T> {
    type Copied = Cell<T::Copied>;

    #[inline]
    fn copy_to(&self, mcx: Mcx<'n, D>) -> Self::Copied {
        Cell::new(T::copy_to(&self.get(), mcx))
    }
}

impl<'n, D: Design, T: Item + CopyTo<'n, D, Copied: Item>> CopyTo<'n, D> for List<'_, T, D> {
    type Copied = List<'n, T::Copied, D>;

    fn copy_to(&self, mcx: Mcx<'n, D>) -> Self::Copied {
        self.copy_with(mcx, |item| T::copy_to(&item, mcx)).share()
    }
}

impl<'n, D: Design, T: Item + CopyTo<'n, D, Copied: Item>> CopyTo<'n, D> for ListVar<'_, T, D> {
    type Copied = ListVar<'n, T::Copied, D>;

    fn copy_to(&self, mcx: Mcx<'n, D>) -> Self::Copied {
        self.copy_with(mcx, |item| T::copy_to(&item, mcx)).into()
    }
}
