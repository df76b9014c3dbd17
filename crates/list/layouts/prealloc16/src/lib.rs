//! The 2011 thread's patch, with 16 cells inside the header.

/// The `prealloc16` layout.
pub type Prealloc16 = pgloop_family_preallocs::Prealloc<16>;

pgloop_driver::timed_copy!(Prealloc16, if feature = "copy");
