//! A shortcut for the tokens that most SQL is made of: words, plain quoted names, short numbers and punctuation.
//!
//! logos spends more on moving between its states than on such a token's bytes. Its rules stay complete, and a
//! property test holds this file to them.

use wide::u8x16;

use super::keyword::{self, KEY_BYTES};
use super::operator::is_operator;
use super::{Class, Lexer, Token, quoted};

/// What a token's first byte says.
#[derive(Clone, Copy)]
#[repr(u8)]
enum Start {
    Space,
    Digit,
    Quote,
    Dollar,
    Colon,
    /// This token, unless the next byte has one of these flags.
    Mark(Token, u8),
    Other,
}

const WORD: u8 = 1;
const DIGIT: u8 = 2;
const OPERATOR: u8 = 4;
const DOT: u8 = 8;
/// After a word or a number, this may make a longer token, as in `E'`, `U&"` or `a$`.
const EXTENDS: u8 = 16;
/// It can start a word.
const LETTER: u8 = 32;

struct Tables {
    starts: [Start; 256],
    flags: [u8; 256],
}

static BYTES: Tables = {
    let mut tables = Tables { starts: [Start::Other; 256], flags: [0; 256] };
    let mut at = 0;
    while at < 256 {
        tables.starts[at] = start(at as u8);
        tables.flags[at] = flags(at as u8);
        at += 1;
    }
    tables
};

const fn start(byte: u8) -> Start {
    match byte {
        b' ' | b'\t'..=b'\r' => Start::Space,
        b'0'..=b'9' => Start::Digit,
        b'"' => Start::Quote,
        b'$' => Start::Dollar,
        b':' => Start::Colon,
        b',' => Start::Mark(Token::Comma, 0),
        b'(' => Start::Mark(Token::Open, 0),
        b')' => Start::Mark(Token::Shut, 0),
        b'[' => Start::Mark(Token::OpenBracket, 0),
        b']' => Start::Mark(Token::ShutBracket, 0),
        b';' => Start::Mark(Token::Semicolon, 0),
        b'.' => Start::Mark(Token::Dot, DIGIT | DOT),
        b'=' => Start::Mark(Token::Equals, OPERATOR),
        b'<' => Start::Mark(Token::Less, OPERATOR),
        b'>' => Start::Mark(Token::Greater, OPERATOR),
        b'+' => Start::Mark(Token::Plus, OPERATOR),
        b'-' => Start::Mark(Token::Minus, OPERATOR),
        b'*' => Start::Mark(Token::Star, OPERATOR),
        b'/' => Start::Mark(Token::Slash, OPERATOR),
        _ => Start::Other,
    }
}

const fn flags(byte: u8) -> u8 {
    let kind = match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'_' => WORD | LETTER,
        b'0'..=b'9' => WORD | DIGIT,
        b'.' => DOT,
        b'\'' | b'&' | b'$' | 0x80.. => EXTENDS,
        _ => 0,
    };
    if is_operator(byte) { kind | OPERATOR } else { kind }
}

#[inline(always)]
fn has(byte: u8, flags: u8) -> bool {
    BYTES.flags[usize::from(byte)] & flags != 0
}

/// How many of the first bytes are ASCII letters, digits or underscores.
#[inline(always)]
fn word_length(window: &[u8; KEY_BYTES]) -> usize {
    let within = |bytes: u8x16, first: u8, last: u8| {
        let offsets = bytes - u8x16::splat(first);
        offsets.min(u8x16::splat(last - first)).simd_eq(offsets)
    };
    let bytes = u8x16::from_array(*window);
    let letters = within(bytes | u8x16::splat(0x20), b'a', b'z');
    (letters | within(bytes, b'0', b'9') | bytes.simd_eq(u8x16::splat(b'_'))).to_bitmask().trailing_ones() as usize
}

/// The spaces that start `line`, as far as whole chunks reach.
#[inline(always)]
fn indentation(line: &[u8]) -> usize {
    let mut spaces = 0;
    for chunk in line.as_chunks().0 {
        match u64::from_le_bytes(*chunk) ^ u64::from_le_bytes([b' '; 8]) {
            0 => spaces += 8,
            others => return spaces + others.trailing_zeros() as usize / 8,
        }
    }
    spaces
}

impl Lexer<'_> {
    /// [`next`](Self::next), compiled beside each `Caller`, since a call into another crate is an indirect one.
    #[inline(never)]
    pub(crate) fn next_for<Caller>(&mut self) -> Token {
        let rest = self.text.as_bytes().get(self.end..).unwrap_or_default();
        let Some(ahead) = rest.first_chunk::<{ KEY_BYTES + 1 }>() else { return self.next() };
        let (at, window) = match ahead {
            [b' ', window @ ..] => (self.end + 1, window),
            [window @ .., _] => (self.end, window),
        };
        self.start = at;
        if has(window[0], LETTER) {
            return self.word_in(window);
        }
        if let Start::Mark(token, unless) = BYTES.starts[usize::from(window[0])]
            && !has(window[1], unless)
        {
            self.end = at + 1;
            return token;
        }
        self.end = at;
        self.next()
    }

    /// Moves to the next token.
    #[inline(never)]
    pub(crate) fn next(&mut self) -> Token {
        let bytes = self.text.as_bytes();
        let mut at = self.end;
        while let Some(&byte) = bytes.get(at) {
            if byte == b' ' {
                at += 1;
                continue;
            }
            self.start = at;
            if has(byte, LETTER) {
                return self.word(&bytes[at..]);
            }
            let start = &BYTES.starts[usize::from(byte)];
            if let Start::Mark(token, unless) = *start {
                if bytes.get(at + 1).is_some_and(|&next| has(next, unless)) {
                    return self.by_rules();
                }
                self.end = at + 1;
                return token;
            }
            match start {
                Start::Space => at += 1 + indentation(&bytes[at + 1..]),
                Start::Digit => return self.digits(at, Token::Iconst),
                Start::Dollar => return self.digits(at + 1, Token::Param),
                Start::Quote => return self.quoted_name(&bytes[at + 1..]),
                Start::Colon if bytes.get(at + 1) == Some(&b':') => {
                    self.end = at + 2;
                    return Token::DoubleColon;
                }
                _ => return self.by_rules(),
            }
        }
        (self.start, self.end) = (at, at);
        Token::Eof
    }

    #[inline(always)]
    fn word(&mut self, rest: &[u8]) -> Token {
        match rest.first_chunk() {
            Some(window) => self.word_in(window),
            None => self.last_word(rest),
        }
    }

    /// A word too near the end of the text for a whole window.
    #[inline(never)]
    fn last_word(&mut self, rest: &[u8]) -> Token {
        let window = match self.text.as_bytes().last_chunk() {
            Some(last) => u128::from_le_bytes(*last) >> (8 * (KEY_BYTES - rest.len())),
            None => rest.iter().rfold(0, |window, &byte| window << 8 | u128::from(byte)),
        };
        self.word_in(&window.to_le_bytes())
    }

    #[inline(always)]
    fn word_in(&mut self, window: &[u8; KEY_BYTES]) -> Token {
        let length = word_length(window);
        let Some(&after) = window.get(length) else { return self.long_word() };
        if has(after, EXTENDS) {
            return self.by_rules();
        }
        self.end = self.start + length;
        match keyword::short_word(window, length) {
            token if token.is(Class::LOOKS_AHEAD) => self.refine(token),
            token => token,
        }
    }

    /// A word that fills its window.
    #[inline(never)]
    fn long_word(&mut self) -> Token {
        let rest = &self.text.as_bytes()[self.start + KEY_BYTES..];
        let more = rest.iter().position(|&byte| !has(byte, WORD)).unwrap_or(rest.len());
        if rest.get(more).is_some_and(|&next| has(next, EXTENDS)) {
            return self.by_rules();
        }
        self.end = self.start + KEY_BYTES + more;
        keyword::word(self.bytes())
    }

    #[inline(never)]
    fn quoted_name(&mut self, rest: &[u8]) -> Token {
        match quoted::find(b'"', rest) {
            Some(length @ 1..) if rest.get(length + 1) != Some(&b'"') => {
                self.end = self.start + length + 2;
                Token::QuotedIdent
            }
            _ => self.by_rules(),
        }
    }

    /// A token that ends with the digits from `first` on.
    #[inline(never)]
    fn digits(&mut self, first: usize, token: Token) -> Token {
        let rest = &self.text.as_bytes()[first..];
        let length = rest.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(rest.len());
        if !(1..=9).contains(&length) || rest.get(length).is_some_and(|&next| has(next, WORD | DOT | EXTENDS)) {
            return self.by_rules();
        }
        self.end = first + length;
        token
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const PIECES: &[&str] = &[
        " ",
        "     ",
        "\n",
        "\x0B",
        "a",
        "Z",
        "_",
        "e",
        "N",
        "u&",
        "é",
        "$",
        "select",
        "NoT",
        "in",
        "abcdefg",
        "characteristics",
        "0",
        "1234",
        "0x",
        ".",
        ",",
        "(",
        "]",
        ";",
        ":",
        "=",
        "<",
        ">",
        "+",
        "-",
        "*",
        "/",
        "@",
        "'",
        "\"",
        "\0",
    ];

    proptest! {
        #![proptest_config(Config {
            cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
        })]

        #[test]
        fn the_shortcut_agrees_with_the_rules(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..24)) {
            let text = pieces.concat();
            let (mut quick, mut slow) = (Lexer::new(&text), Lexer::new(&text));
            loop {
                slow.start = slow.end;
                let token = slow.by_rules();
                prop_assert_eq!((quick.next_for::<()>(), quick.start, quick.end), (token, slow.start, slow.end), "{:?}", text);
                if token == Token::Eof {
                    break;
                }
            }
        }
    }
}
