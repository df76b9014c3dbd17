//! The front end for `--list array --palloc inline`.

pgloop_driver::timed_copy!(pgloop_family_arrays::Array, pgloop_memory::Inline, if all());
