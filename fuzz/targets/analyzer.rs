//! The analyzer, and the printer of queries.
#![no_main]

use libfuzzer_sys::{fuzz_crossover, fuzz_mutator, fuzz_target};
use pgloop_driver::Stage;
use pgloop_fuzz::{CATALOGS, examine, mutate, session};

fuzz_target!(|bytes: &[u8]| {
    let sql = String::from_utf8_lossy(bytes);
    CATALOGS.iter().for_each(|catalog| examine(&mut *session(catalog, Stage::Analyze), &sql));
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate::mutate(data, size, max_size, seed)
});

fuzz_crossover!(|first: &[u8], second: &[u8], out: &mut [u8], seed: u32| { mutate::cross(first, second, out, seed) });
