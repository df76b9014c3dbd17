//! The schema loader. Each relation that the DDL seems to name is then read and changed.
#![no_main]

use std::collections::BTreeSet;

use libfuzzer_sys::{fuzz_crossover, fuzz_mutator, fuzz_target};
use pgloop_driver::Stage;
use pgloop_fuzz::{examine, load_schema, mutate, session};

fuzz_target!(|bytes: &[u8]| {
    let ddl = String::from_utf8_lossy(bytes);
    let mut session = session(&load_schema(&ddl), Stage::Plan);
    let words: Vec<_> = ddl.split([' ', '(', ';']).filter(|word| !word.is_empty()).collect();
    let names = words.windows(2).filter(|pair| matches!(pair[0], "TABLE" | "VIEW" | "TO")).map(|pair| pair[1]);
    for name in names.collect::<BTreeSet<_>>() {
        for sql in ["SELECT * FROM @ ORDER BY 1", "INSERT INTO @ DEFAULT VALUES", "DELETE FROM @ RETURNING *"] {
            examine(&mut *session, &sql.replace('@', name));
        }
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate::mutate(data, size, max_size, seed)
});

fuzz_crossover!(|first: &[u8], second: &[u8], out: &mut [u8], seed: u32| {
    mutate::cross_statements(first, second, out, seed)
});
