//! Exports of `pg_stat_statements`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| pgloop_fuzz::read_workload("f.csv", bytes, &Default::default()));
