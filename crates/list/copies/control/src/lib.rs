//! The front end for `array` a second time, as the control of a comparison. Only the compiler and the linker set it apart.
//!
//! It is compiled where `array` is, along with other code to compare it with.

pgloop_driver::timed_copy!(
    pgloop_family_arrays::Array,
    if any(not(feature = "only-if-named"), all(feature = "array", feature = "rival"))
);
