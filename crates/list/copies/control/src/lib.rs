//! The front end for `array` a second time: the same instructions at other addresses, as the control of a comparison.
//!
//! It is compiled where `array` is, along with other code to compare it with.

pgloop_driver::timed_copy!(
    pgloop_family_arrays::Array,
    if any(not(feature = "only-if-named"), all(feature = "array", feature = "rival"))
);
