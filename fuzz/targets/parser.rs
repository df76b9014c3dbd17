//! The parser, and the printers of raw trees.
#![no_main]

use pgloop_driver::Stage;
use pgloop_fuzz::{CATALOGS, examine, session};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    examine(&mut *session(&CATALOGS[0], Stage::Parse), &String::from_utf8_lossy(bytes));
});
