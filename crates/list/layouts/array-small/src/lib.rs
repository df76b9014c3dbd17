//! A patch to `array`: a new list has room for one cell.

/// The `array-small` layout.
pub type ArraySmall = pgloop_family_arrays::Arrays<4, false>;

pgloop_driver::timed_copy!(ArraySmall, if feature = "copy");
