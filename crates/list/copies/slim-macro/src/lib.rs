//! The front end for `--list slim --palloc macro`.

pgloop_driver::timed_copy!(pgloop_family_slim::Slim, pgloop_memory::Macro, if all());
