//! Tests of the `pgloop` binary, as a user runs it.

mod support;
mod usage;
