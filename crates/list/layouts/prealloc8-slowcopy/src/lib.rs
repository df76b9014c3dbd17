//! `prealloc8`, with copies that use only the first inline cell.

/// The `prealloc8-slowcopy` layout.
pub type Prealloc8SlowCopy = pgloop_family_preallocs::Prealloc<8, true>;

pgloop_driver::timed_copy!(Prealloc8SlowCopy, if feature = "copy");
