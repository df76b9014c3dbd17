//! The three kinds of server log, told apart by their content.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| pgloop_fuzz::read_workload("f.log", bytes, &Default::default()));
