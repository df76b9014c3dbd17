//! Our own layout.

pub use pgloop_family_slim::Slim;

pgloop_driver::timed_copy!(Slim, if any(feature = "copy", not(feature = "only-if-named")));
