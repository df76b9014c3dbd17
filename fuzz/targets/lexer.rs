//! The lexer, and the splitter, which may drop nothing but separators.
#![no_main]

use pgloop_parser::split::{split, split_script};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = &*String::from_utf8_lossy(bytes);
    assert!(pgloop_parser::count_tokens(text) <= text.len());
    assert!(text.is_char_boundary(pgloop_parser::first_token_len(text)));
    for splitter in [split(text), split_script(text)] {
        let mut end = 0;
        for range in splitter.map(|piece| piece.range).chain(std::iter::once(text.len()..text.len())) {
            assert!(text[end..range.start].replace("\\;", "").chars().all(|c| " \t\r\n\x0B\x0C;".contains(c)));
            end = range.end;
        }
    }
});
