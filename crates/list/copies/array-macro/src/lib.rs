//! The front end for `--list array --palloc macro`.

pgloop_driver::timed_copy!(pgloop_family_arrays::Array, pgloop_memory::Macro, if all());
