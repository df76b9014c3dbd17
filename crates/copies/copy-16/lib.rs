//! One compiled copy of the front end; see `pgloop-copies`.

pgloop_designs::compile!(CHOSEN[16]);
