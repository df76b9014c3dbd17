//! The 2011 thread's patch, with 32 cells inside the header.

/// The `prealloc32` layout.
pub type Prealloc32 = pgloop_family_preallocs::Prealloc<32>;

pgloop_driver::timed_copy!(Prealloc32, if feature = "copy");
