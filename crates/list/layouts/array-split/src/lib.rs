//! A patch to `array`: the cells are in a second palloc.

/// The `array-split` layout.
pub type ArraySplit = pgloop_family_arrays::Arrays<8, true>;

pgloop_driver::timed_copy!(ArraySplit, if feature = "copy");
