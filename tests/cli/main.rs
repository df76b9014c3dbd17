//! Tests of the `pgloop` binary, as a user runs it.

mod postgres;
mod support;
mod usage;
