//! The front end for `--list array --palloc inline`.

pgloop_driver::timed_copy!(pgloop_list_array::Array, pgloop_memory::Inline, if all());
