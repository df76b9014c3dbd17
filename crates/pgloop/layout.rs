//! What it takes to write a list layout, and the built-in ones. `docs/own-layout.md` walks through an example.

#[cfg(feature = "conformance")]
pub use pgloop_conformance::check_layout;
use pgloop_driver::FrontEnd;
use pgloop_list::Methods;
pub use pgloop_list::{Handle, Layout};
pub use pgloop_memory::{ListMemory, Palloc, Word};

macro_rules! built_in {
    ($($krate:ident::$layout:ident,)+) => {
        $(pub use $krate::$layout;)+

        /// Every built-in layout, with a timed copy or not.
        pub(crate) const LAYOUTS: &[&Methods] = &[$(Methods::of::<$layout>()),+];

        /// The timed copies that the `list-*` features ask for.
        pub(crate) fn compiled() -> impl Iterator<Item = FrontEnd> {
            [$($krate::front_end()),+].into_iter().flatten()
        }
    };
}

built_in! {
    pgloop_list_cons::Cons,
    pgloop_list_array::Array,
    pgloop_list_slim::Slim,
    pgloop_list_array_split::ArraySplit,
    pgloop_list_array_small::ArraySmall,
    pgloop_list_first_cell::FirstCell,
    pgloop_list_sized::SizedList,
    pgloop_list_blocks::Blocks,
    pgloop_list_prealloc4::Prealloc4,
    pgloop_list_prealloc8::Prealloc8,
    pgloop_list_prealloc16::Prealloc16,
    pgloop_list_prealloc32::Prealloc32,
    pgloop_list_prealloc8_slowcopy::Prealloc8SlowCopy,
    pgloop_list_prealloc8_grow::Prealloc8Grow,
}
