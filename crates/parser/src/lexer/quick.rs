//! A shortcut for the tokens that most SQL is made of: words, plain quoted names, short numbers and punctuation.
//!
//! logos spends more on moving between its states than on such a token's bytes. Its rules stay complete, and a
//! property test holds this file to them.

use wide::u8x16;

use super::keyword::{self, KEY_BYTES};
use super::operator::is_operator;
use super::{Class, Lexer, Token, quoted};

const WORD: u8 = 1;
const DIGIT: u8 = 2;
const OPERATOR: u8 = 4;
const DOT: u8 = 8;
/// After a word or a number, this may make a longer token, as in `E'`, `U&"` or `a$`.
const EXTENDS: u8 = 16;
/// It can start a word.
const LETTER: u8 = 32;
const MARK: u8 = 64;
const SPACE: u8 = 128;

struct Tables {
    flags: [u8; 256],
    marks: [(Token, u8); 256],
}

static BYTES: Tables = {
    let mut tables = Tables { flags: [0; 256], marks: [(Token::Eof, 0); 256] };
    let mut at = 0;
    while at < 256 {
        tables.flags[at] = flags(at as u8);
        if let Some(mark) = mark(at as u8) {
            tables.flags[at] |= MARK;
            tables.marks[at] = mark;
        }
        at += 1;
    }
    tables
};

/// The token that this byte is, unless the next byte has one of these flags.
const fn mark(byte: u8) -> Option<(Token, u8)> {
    Some(match byte {
        b',' => (Token::Comma, 0),
        b'(' => (Token::Open, 0),
        b')' => (Token::Shut, 0),
        b'[' => (Token::OpenBracket, 0),
        b']' => (Token::ShutBracket, 0),
        b';' => (Token::Semicolon, 0),
        b'.' => (Token::Dot, DIGIT | DOT),
        b'=' => (Token::Equals, OPERATOR),
        b'<' => (Token::Less, OPERATOR),
        b'>' => (Token::Greater, OPERATOR),
        b'+' => (Token::Plus, OPERATOR),
        b'-' => (Token::Minus, OPERATOR),
        b'*' => (Token::Star, OPERATOR),
        b'/' => (Token::Slash, OPERATOR),
        _ => return None,
    })
}

const fn flags(byte: u8) -> u8 {
    let kind = match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'_' => WORD | LETTER,
        b'0'..=b'9' => WORD | DIGIT,
        b' ' | b'\t'..=b'\r' => SPACE,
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

#[inline(always)]
fn within(bytes: u8x16, first: u8, last: u8) -> u8x16 {
    let offsets = bytes - u8x16::splat(first);
    offsets.min(u8x16::splat(last - first)).simd_eq(offsets)
}

/// The spaces that start `line`, as far as one window reaches.
#[inline(always)]
fn indentation(line: &[u8]) -> usize {
    let Some(&window) = line.first_chunk() else { return 0 };
    u8x16::from_array(window).simd_eq(u8x16::splat(b' ')).to_bitmask().trailing_ones() as usize
}

impl Lexer<'_> {
    /// Moves to the next token.
    #[expect(clippy::should_implement_trait, reason = "the end of the text is a token too")]
    pub fn next(&mut self) -> Token {
        self.next_for::<()>()
    }

    /// [`next`](Self::next), compiled beside each `Caller`, where the call can be a direct one.
    #[inline(never)]
    pub(crate) fn next_for<Caller>(&mut self) -> Token {
        let bytes = self.text.as_bytes();
        let mut at = self.end;
        while let Some(&byte) = bytes.get(at) {
            if byte == b' ' {
                at += 1;
                continue;
            }
            self.start = at;
            // Tests in order of frequency cost less than a jump table.
            if has(byte, LETTER) {
                return match bytes[at..].first_chunk() {
                    Some(window) => self.word_for::<Caller>(window),
                    None => self.last_word(&bytes[at..]),
                };
            }
            if has(byte, MARK) {
                let (token, unless) = BYTES.marks[usize::from(byte)];
                if bytes.get(at + 1).is_some_and(|&next| has(next, unless)) {
                    return self.by_rules();
                }
                self.end = at + 1;
                return token;
            }
            if has(byte, SPACE) {
                at += 1 + indentation(&bytes[at + 1..]);
            } else if has(byte, DIGIT) {
                return self.digits(at, Token::Iconst);
            } else if byte == b'"' {
                return self.quoted_name(&bytes[at + 1..]);
            } else {
                return self.other(byte);
            }
        }
        (self.start, self.end) = (at, at);
        Token::Eof
    }

    #[inline(always)]
    fn other(&mut self, first: u8) -> Token {
        match first {
            b'$' => self.digits(self.start + 1, Token::Param),
            b':' if self.text.as_bytes().get(self.start + 1) == Some(&b':') => {
                self.end = self.start + 2;
                Token::DoubleColon
            }
            _ => self.by_rules(),
        }
    }

    /// Apart from [`next_for`](Self::next_for), which then saves no registers.
    #[inline(never)]
    #[expect(clippy::extra_unused_type_parameters, reason = "a copy for each caller")]
    fn word_for<Caller>(&mut self, window: &[u8; KEY_BYTES]) -> Token {
        self.word_in(window)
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
        let bytes = u8x16::from_array(*window);
        let letters = within(bytes | u8x16::splat(0x20), b'a', b'z');
        let others = within(bytes, b'0', b'9') | bytes.simd_eq(u8x16::splat(b'_'));
        let length = (letters | others).to_bitmask().trailing_ones() as usize;
        let Some(&after) = window.get(length) else { return self.long_word() };
        if has(after, EXTENDS) {
            return self.by_rules();
        }
        self.end = self.start + length;
        match keyword::short_keyword(window, length) {
            Some(token) if token.is(Class::LOOKS_AHEAD) => self.refine(token),
            Some(token) => token,
            None if within(bytes, b'A', b'Z').to_bitmask().trailing_zeros() as usize >= length => Token::Ident,
            None => Token::MixedIdent,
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
                prop_assert_eq!((quick.next(), quick.start, quick.end), (token, slow.start, slow.end), "{:?}", text);
                if token == Token::Eof {
                    break;
                }
            }
        }
    }
}
