//! Where strings, quoted names and comments end.

use logos::Filter;
use memchr::memmem;
use wide::u8x16;

use super::{Scanner, Token, malformed};

const UNTERMINATED_STRING: &str = "unterminated quoted string";

/// What hides a closing quote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    Nothing,
    Doubling,
    DoublingOrBackslash,
}

/// Finishes `'text'`.
#[inline(never)]
pub(super) fn string(scanner: &mut Scanner<'_>) -> Token {
    let rest = scanner.remainder().as_bytes();
    if let Some(length) = find(b'\'', rest)
        && !matches!(rest[length + 1..], [b'\'', ..])
        && continuation(&rest[length + 1..]).is_none()
    {
        scanner.bump(length + 1);
        return Token::PlainString;
    }
    finish(scanner, Quoting::Doubling, Token::EncodedString, UNTERMINATED_STRING)
}

/// Finishes `E'text'`.
#[inline(never)]
pub(super) fn escape_string(scanner: &mut Scanner<'_>) -> Token {
    finish(scanner, Quoting::DoublingOrBackslash, Token::EncodedString, UNTERMINATED_STRING)
}

/// Finishes `U&'text'`.
#[inline(never)]
pub(super) fn unicode_string(scanner: &mut Scanner<'_>) -> Token {
    finish(scanner, Quoting::Doubling, Token::UnicodeString, UNTERMINATED_STRING)
}

/// Finishes `B'01'` or `X'1F'`.
#[inline(never)]
pub(super) fn bit_string(scanner: &mut Scanner<'_>, problem: &'static str) -> Token {
    finish(scanner, Quoting::Nothing, Token::BitString, problem)
}

/// Finishes `$tag$text$tag$`.
#[inline(never)]
pub(super) fn dollar_string(scanner: &mut Scanner<'_>) -> Token {
    let tag = scanner.slice();
    match memmem::find(scanner.remainder().as_bytes(), tag.as_bytes()) {
        Some(length) => {
            scanner.bump(length + tag.len());
            Token::EncodedString
        }
        None => unterminated(scanner, "unterminated dollar-quoted string"),
    }
}

/// Finishes a quoted name, which is `encoded` if it holds a doubled quote.
#[inline(never)]
pub(super) fn identifier(scanner: &mut Scanner<'_>, plain: Token, encoded: Token) -> Token {
    let rest = scanner.remainder().as_bytes();
    let (mut token, mut end) = (plain, 0);
    while let Some(length) = find(b'"', &rest[end..]) {
        end += length + 1;
        if rest.get(end) != Some(&b'"') {
            scanner.bump(end);
            return if end == 1 { malformed(scanner, "zero-length delimited identifier") } else { token };
        }
        (token, end) = (encoded, end + 1);
    }
    unterminated(scanner, "unterminated quoted identifier")
}

/// Skips a comment, and those inside it.
#[inline(never)]
pub(super) fn comment(scanner: &mut Scanner<'_>) -> Filter<Token> {
    let rest = scanner.remainder().as_bytes();
    let (mut depth, mut at) = (1usize, 0);
    while depth > 0 {
        let Some(skipped) = memchr::memchr2(b'*', b'/', &rest[at..]) else {
            return Filter::Emit(unterminated(scanner, "unterminated /* comment"));
        };
        at += skipped;
        (depth, at) = match rest[at..] {
            [b'/', b'*', ..] => (depth + 1, at + 2),
            [b'*', b'/', ..] => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    scanner.bump(at);
    Filter::Skip
}

fn finish(scanner: &mut Scanner<'_>, quoting: Quoting, token: Token, problem: &'static str) -> Token {
    let rest = scanner.remainder().as_bytes();
    let mut end = 0;
    while let Some(length) = segment(&rest[end..], quoting) {
        end += length + 1;
        match continuation(&rest[end..]) {
            Some(gap) => end += gap,
            None => {
                scanner.bump(end);
                return token;
            }
        }
    }
    unterminated(scanner, problem)
}

#[cold]
fn unterminated(scanner: &mut Scanner<'_>, problem: &'static str) -> Token {
    scanner.bump(scanner.remainder().len());
    malformed(scanner, problem)
}

/// The length of the text before the closing quote.
pub(super) fn segment(text: &[u8], quoting: Quoting) -> Option<usize> {
    let backslash = if quoting == Quoting::DoublingOrBackslash { b'\\' } else { b'\'' };
    let mut at = 0;
    loop {
        at += memchr::memchr2(b'\'', backslash, text.get(at..)?)?;
        match text[at..] {
            [b'\\', ..] => at += 2,
            [_, b'\'', ..] if quoting != Quoting::Nothing => at += 2,
            _ => return Some(at),
        }
    }
}

/// A string goes on after white space that holds a line end. This is the length of that, with the next quote.
#[inline]
pub(super) fn continuation(text: &[u8]) -> Option<usize> {
    let (mut at, mut line_ended) = (0, false);
    loop {
        match text[at..] {
            [b' ' | b'\t' | b'\x0B' | b'\x0C', ..] => at += 1,
            [b'\n' | b'\r', ..] => (at, line_ended) = (at + 1, true),
            [b'-', b'-', ..] => at += memchr::memchr2(b'\n', b'\r', &text[at..])?,
            [b'\'', ..] if line_ended => return Some(at + 1),
            _ => return None,
        }
    }
}

/// `memchr`, without its call for the short texts that most tokens are.
#[inline(always)]
pub(super) fn find(byte: u8, text: &[u8]) -> Option<usize> {
    let Some((head, tail)) = text.split_first_chunk() else {
        return text.iter().position(|&other| other == byte);
    };
    match u8x16::from_array(*head).simd_eq(u8x16::splat(byte)).to_bitmask() {
        0 => memchr::memchr(byte, tail).map(|at| head.len() + at),
        matches => Some(matches.trailing_zeros() as usize),
    }
}
