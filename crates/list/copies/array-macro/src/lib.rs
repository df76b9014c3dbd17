//! The front end for `--list array --palloc macro`.

pgloop_driver::timed_copy!(pgloop_list_array::Array, pgloop_memory::Macro, if all());
