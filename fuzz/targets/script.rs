//! SQL files and pgbench scripts, from bytes.
#![no_main]

use pgloop_workload::{Options, QueryMode};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for mode in [QueryMode::Simple, QueryMode::Prepared] {
        pgloop_fuzz::read_workload("f.sql", bytes, &Options { mode, ..Options::default() });
    }
});
