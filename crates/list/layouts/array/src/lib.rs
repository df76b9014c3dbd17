//! PostgreSQL 13 and later.

pub use pgloop_family_arrays::Array;

pgloop_driver::timed_copy!(Array, if any(feature = "copy", not(feature = "only-if-named")));
