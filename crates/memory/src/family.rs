//! One-word handles for a node of one of several types: the safe counterpart of `Node *`.

use std::marker::PhantomData;
use std::mem::transmute_copy;
use std::ptr::{self, NonNull};

/// A family `Self` that can hold the pointer `P`. [`node_family!`](crate::node_family) implements it.
pub trait Holds<P>: Copy {
    fn wrap(pointer: P) -> Self;
    fn unwrap(self) -> Option<P>;
}

/// A node type that the family `F` can point to.
pub trait Member<'m, F>: Sized + 'm {
    fn to_family(&'m self) -> F;
    fn from_family(family: F) -> Option<&'m Self>;
}

impl<'m, T: 'm, F: Holds<&'m T>> Member<'m, F> for T {
    #[inline(always)]
    fn to_family(&'m self) -> F {
        F::wrap(self)
    }

    #[inline(always)]
    fn from_family(family: F) -> Option<&'m Self> {
        family.unwrap()
    }
}

/// An enum of thin pointers, as its address shifted left by a byte, with the variant's number in that byte.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Packed<E>(NonNull<u8>, PhantomData<E>);

#[repr(C)]
struct Unpacked {
    variant: usize,
    pointer: *mut u8,
}

impl<E: Copy> Packed<E> {
    /// # Safety
    /// `E` is a `repr(usize)` enum of at most 256 variants, numbered from 0, each with one [`Thin`](crate::Thin) field.
    #[inline(always)]
    pub unsafe fn new(kind: E) -> Self {
        // SAFETY: such an enum is laid out as `Unpacked`; its address is not null, and loses no bit in the shift.
        unsafe {
            let Unpacked { variant, pointer } = transmute_copy(&kind);
            debug_assert_eq!(pointer.addr() >> 56, 0);
            let word = pointer.expose_provenance() << 8 | variant;
            Packed(NonNull::new_unchecked(ptr::without_provenance_mut(word)), PhantomData)
        }
    }

    #[inline(always)]
    pub fn get(self) -> E {
        // As an integer, since the optimizer cannot see through `map_addr` that the pointer is not null.
        let word = self.0.addr().get();
        // SAFETY: this undoes `new`, which was given an address that is not null, and exposed its provenance.
        unsafe {
            std::hint::assert_unchecked(word > 0xff);
            transmute_copy(&Unpacked { variant: word & 0xff, pointer: ptr::with_exposed_provenance_mut(word >> 8) })
        }
    }

    #[inline(always)]
    pub fn is_same(self, other: Self) -> bool {
        self.0 == other.0
    }
}

/// Declares a one-word, `Copy` handle for a node of one of several types, and the enum that it is matched through.
///
/// Each variant holds a `&'m Node` or a [`Str`](crate::Str), and no type may appear twice. Both the handle and its
/// `Option` fit a list's cell. The generics are `<'m>` or `<'m, D: Bound>`.
///
/// ```
/// # use pgloop_memory::*;
/// pub struct Circle(u32);
/// pub struct Square(u32);
/// node_family! {
///     /// Any shape.
///     pub struct Shape<'m>;
///     pub enum ShapeKind { Circle(&'m Circle), Square(&'m Square) }
/// }
/// Context::new(Allocator::Aset).scope(&(), |mcx: Mcx<'_, Function>, _| {
///     let shape = Shape::new(mcx, Square(2));
///     assert!(matches!(shape.kind(), ShapeKind::Square(Square(2))));
///     assert!(shape.is::<Square>() && shape.get::<Circle>().is_none());
///     assert!(shape.is_same(Shape::from(shape.get::<Square>().unwrap())));
/// });
/// ```
#[macro_export]
macro_rules! node_family {
    (
        $(#[$handle_meta:meta])* $vis:vis struct $handle:ident<$m:lifetime $(, $design:ident: $bound:path)?>;
        $(#[$kind_meta:meta])* $kind_vis:vis enum $kind:ident { $($variants:tt)* }
    ) => {
        $crate::node_family! {
            @declare [$(#[$handle_meta])*] $vis $handle [$(#[$kind_meta])*] $kind_vis $kind
            $m [$m $(, $design: $bound)?] ($handle<$m $(, $design)?>) ($kind<$m $(, $design)?>) { $($variants)* }
        }
    };
    (
        @declare [$($handle_meta:tt)*] $vis:vis $handle:ident [$($kind_meta:tt)*] $kind_vis:vis $kind:ident
        $m:lifetime $generics:tt ($handle_type:ty) ($kind_type:ty)
        { $($(#[$variant_meta:meta])* $variant:ident($pointer:ty)),+ $(,)? }
    ) => {
        $crate::node_family! {
            @types [$($handle_meta)*] $vis $handle [$($kind_meta)*] $kind_vis $kind
            $m $generics ($handle_type) ($kind_type) { $($(#[$variant_meta])* $variant($pointer)),+ }
        }
        $($crate::node_family! { @member $generics ($handle_type) $kind $variant($pointer) })+
    };
    (
        @types [$($handle_meta:tt)*] $vis:vis $handle:ident [$($kind_meta:tt)*] $kind_vis:vis $kind:ident
        $m:lifetime [$($generics:tt)*] ($handle_type:ty) ($kind_type:ty)
        { $($(#[$variant_meta:meta])* $variant:ident($pointer:ty)),+ }
    ) => {
        #[doc = concat!("What a [`", stringify!($handle), "`] points to.")]
        $($kind_meta)*
        #[derive(Clone, Copy)]
        #[repr(usize)]
        $kind_vis enum $kind<$($generics)*> {
            $($(#[$variant_meta])* $variant($pointer)),+
        }

        $($handle_meta)*
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        $vis struct $handle<$($generics)*>($crate::Packed<$kind_type>);

        const _: () = assert!([$(stringify!($variant)),+].len() <= 256);

        impl<$($generics)*> $handle_type {
            /// Moves `node` into the context: one palloc.
            #[inline(always)]
            pub fn new<C: $crate::Calling, N: $crate::Member<$m, Self>>(mcx: $crate::Mcx<$m, C>, node: N) -> Self {
                mcx.node(node).to_family()
            }

            /// The node, to match on.
            #[inline(always)]
            pub fn kind(self) -> $kind_type {
                self.0.get()
            }

            /// The node, if it is an `N`.
            #[inline(always)]
            pub fn get<N: $crate::Member<$m, Self>>(self) -> Option<&$m N> {
                N::from_family(self)
            }

            /// Whether the node is an `N`.
            #[inline(always)]
            pub fn is<N: $crate::Member<$m, Self>>(self) -> bool {
                N::from_family(self).is_some()
            }

            /// Whether both handles point to the very same node.
            #[inline(always)]
            pub fn is_same(self, other: Self) -> bool {
                self.0.is_same(other.0)
            }
        }

        impl<$($generics)*> From<$kind_type> for $handle_type {
            #[inline(always)]
            fn from(kind: $kind_type) -> Self {
                fn must_be_thin<P: $crate::Thin>() {}
                $(must_be_thin::<$pointer>();)+
                // SAFETY: the enum is declared above as `Packed` requires, and its fields were just checked.
                $handle(unsafe { $crate::Packed::new(kind) })
            }
        }

        // SAFETY: the handle is a transparent wrapper of a `NonNull`.
        unsafe impl<$($generics)*> $crate::Item for $handle_type {}
        // SAFETY: as above.
        unsafe impl<$($generics)*> $crate::NonZeroItem for $handle_type {}
    };
    (@member [$($generics:tt)*] ($handle_type:ty) $kind:ident $variant:ident($pointer:ty)) => {
        impl<$($generics)*> $crate::Holds<$pointer> for $handle_type {
            #[inline(always)]
            fn wrap(pointer: $pointer) -> Self {
                Self::from($kind::$variant(pointer))
            }

            #[inline(always)]
            fn unwrap(self) -> Option<$pointer> {
                if let $kind::$variant(pointer) = self.kind() { Some(pointer) } else { None }
            }
        }

        impl<$($generics)*> From<$pointer> for $handle_type {
            #[inline(always)]
            fn from(pointer: $pointer) -> Self {
                Self::from($kind::$variant(pointer))
            }
        }
    };
}
