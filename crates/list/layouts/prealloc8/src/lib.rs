//! The 2011 thread's patch, with 8 cells inside the header.

/// The `prealloc8` layout.
pub type Prealloc8 = pgloop_family_preallocs::Prealloc<8>;

pgloop_driver::timed_copy!(Prealloc8, if feature = "copy");
