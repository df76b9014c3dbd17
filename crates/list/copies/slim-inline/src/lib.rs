//! The front end for `--list slim --palloc inline`.

pgloop_driver::timed_copy!(pgloop_family_slim::Slim, pgloop_memory::Inline, if all());
