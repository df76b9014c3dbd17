//! The 2011 thread's patch, with 4 cells inside the header.

/// The `prealloc4` layout.
pub type Prealloc4 = pgloop_family_preallocs::Prealloc<4>;

pgloop_driver::timed_copy!(Prealloc4, if feature = "copy");
