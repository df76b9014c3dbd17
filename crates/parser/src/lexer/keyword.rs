//! Finds keywords in a hash table built at compile time, and says where each token may stand as a name.

use super::keyword_list::with_keywords;
use super::{Scanner, Token};

/// A set of the roles that a token can have.
#[derive(Clone, Copy)]
pub struct Class(u8);

impl Class {
    /// `IDENT`: a name that is no keyword.
    pub const IDENT: Class = Class(1);
    /// `ColId`: the name of a column, a table or an alias.
    pub const COL_ID: Class = Class(2);
    /// `type_function_name`
    pub const TYPE_OR_FUNCTION: Class = Class(4);
    /// `ColLabel`: any name or keyword.
    pub const LABEL: Class = Class(8);
    /// `BareColLabel`: a column alias that needs no `AS`.
    pub(crate) const BARE_LABEL: Class = Class(16);
    /// What it means depends on the next token.
    pub(super) const LOOKS_AHEAD: Class = Class(32);
}

const RESERVED: u8 = Class::LABEL.0;
const COLUMN_NAME: u8 = RESERVED | Class::COL_ID.0;
const TYPE_FUNCTION_NAME: u8 = RESERVED | Class::TYPE_OR_FUNCTION.0;
const UNRESERVED: u8 = COLUMN_NAME | TYPE_FUNCTION_NAME;
const BARE_LABEL: u8 = Class::BARE_LABEL.0;
const NEEDS_AS: u8 = 0;

struct Keyword {
    token: Token,
    spelling: &'static str,
    class: u8,
}

macro_rules! define_keywords {
    ($($token:ident $spelling:literal $category:ident $label:ident,)+) => {
        const KEYWORDS: &[Keyword] =
            &[$(Keyword { token: Token::$token, spelling: $spelling, class: $category | $label }),+];
    };
}

with_keywords!(define_keywords);

impl Token {
    #[inline]
    pub fn is(self, class: Class) -> bool {
        CLASSES[self as usize] & class.0 != 0
    }

    /// Whether this is an identifier or an unreserved keyword, which can name anything.
    #[inline]
    pub(crate) fn is_unreserved(self) -> bool {
        CLASSES[self as usize] & UNRESERVED == UNRESERVED
    }

    /// A keyword in lower case; empty for other tokens.
    #[inline]
    pub(crate) const fn spelling(self) -> &'static str {
        if (self as usize) < KEYWORDS.len() { KEYWORDS[self as usize].spelling } else { "" }
    }
}

static CLASSES: [u8; Token::COUNT] = {
    let mut classes = [0; Token::COUNT];
    let mut at = 0;
    while at < KEYWORDS.len() {
        classes[at] = KEYWORDS[at].class;
        at += 1;
    }
    let mut names: &[Token] = &[Token::Ident, Token::MixedIdent, Token::QuotedIdent, Token::EncodedIdent];
    while let [name, rest @ ..] = names {
        classes[*name as usize] = UNRESERVED | BARE_LABEL | Class::IDENT.0;
        names = rest;
    }
    let mut unsettled: &[Token] = &[
        Token::Format,
        Token::Not,
        Token::Nulls,
        Token::With,
        Token::Without,
        Token::UnicodeIdent,
        Token::UnicodeString,
    ];
    while let [token, rest @ ..] = unsettled {
        classes[*token as usize] |= Class::LOOKS_AHEAD.0;
        unsettled = rest;
    }
    classes
};

/// A word shorter than this is its own key.
pub(super) const KEY_BYTES: usize = 16;
/// Setting this bit folds letters, and merges no two bytes that a word can hold.
const FOLD: u8 = 0x20;
/// With eight slots for each keyword, most other words meet an empty slot at once.
const SLOT_BITS: u32 = 12;
const EMPTY: Token = Token::Eof;

struct Table {
    slots: [Token; 1 << SLOT_BITS],
    keys: [u128; Token::COUNT],
    /// For each length, the bits of that many bytes.
    masks: [u128; KEY_BYTES],
}

static TABLE: Table = {
    let mut table = Table { slots: [EMPTY; _], keys: [0; _], masks: [0; _] };
    let mut length = 1;
    while length < KEY_BYTES {
        table.masks[length] = u128::MAX >> (8 * (KEY_BYTES - length));
        length += 1;
    }
    let mut keywords = KEYWORDS;
    while let [Keyword { token, spelling, .. }, rest @ ..] = keywords {
        keywords = rest;
        if spelling.len() >= KEY_BYTES {
            assert!(matches!(token, Token::CurrentTimestamp), "`word` knows of one long keyword");
            continue;
        }
        let key = key_of(spelling.as_bytes());
        let mut slot = first_slot(key);
        while !matches!(table.slots[slot], EMPTY) {
            slot = (slot + 1) % table.slots.len();
        }
        table.slots[slot] = *token;
        table.keys[*token as usize] = key;
    }
    table
};

const fn key_of(mut word: &[u8]) -> u128 {
    let mut key = 0;
    while let [rest @ .., last] = word {
        key = key << 8 | (*last | FOLD) as u128;
        word = rest;
    }
    key
}

#[inline(always)]
const fn first_slot(key: u128) -> usize {
    ((key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize
}

#[inline(always)]
fn find(key: u128) -> Option<Token> {
    let mut slot = first_slot(key);
    loop {
        match TABLE.slots[slot] {
            EMPTY => return None,
            token if differences(TABLE.keys[token as usize], key) == 0 => return Some(token),
            _ => slot = (slot + 1) % TABLE.slots.len(),
        }
    }
}

/// In whole words, since a trip through the vector registers makes each lookup wait twice as long.
#[inline(always)]
fn differences(first: u128, second: u128) -> u64 {
    (first ^ second) as u64 | ((first ^ second) >> 64) as u64
}

/// The token for any word.
#[inline]
pub(super) fn word(word: &[u8]) -> Token {
    let long = Token::CurrentTimestamp;
    let keyword = match word.len() {
        ..KEY_BYTES => find(key_of(word)),
        _ => word.eq_ignore_ascii_case(long.spelling().as_bytes()).then_some(long),
    };
    keyword.unwrap_or_else(|| if has_capital(word) { Token::MixedIdent } else { Token::Ident })
}

/// Whole chunks, the last of which may overlap, become a few vector instructions.
#[inline(always)]
fn has_capital(word: &[u8]) -> bool {
    let in_chunk = |chunk: &[u8; KEY_BYTES]| chunk.iter().fold(false, |found, byte| found | byte.is_ascii_uppercase());
    match word.last_chunk() {
        Some(last) => word.as_chunks().0.iter().any(in_chunk) || in_chunk(last),
        None => word.iter().any(u8::is_ascii_uppercase),
    }
}

/// The keyword in the first `length` bytes of `window`, which are ASCII letters, digits or underscores.
#[inline(always)]
pub(super) fn short_keyword(window: &[u8; KEY_BYTES], length: usize) -> Option<Token> {
    find((u128::from_le_bytes(*window) | u128::from_le_bytes([FOLD; KEY_BYTES])) & TABLE.masks[length])
}

/// The `N` of `N'text'` stands for the type `NCHAR`.
pub(super) fn letter_n(scanner: &mut Scanner<'_>) -> Token {
    if scanner.remainder().starts_with('\'') { Token::Nchar } else { word(scanner.slice().as_bytes()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lexer::Lexer;

    #[test]
    fn every_keyword_is_found_in_any_case_and_at_the_end_of_the_text() {
        for &Keyword { token, spelling, .. } in KEYWORDS {
            assert_eq!(token.spelling(), spelling);
            for text in [spelling.to_owned(), spelling.to_uppercase(), format!("{spelling}{:20}", "")] {
                assert_eq!(Lexer::new(&text).next(), token);
            }
            assert_eq!(Lexer::new(&format!("{spelling}_")).next(), Token::Ident);
        }
    }

    #[test]
    fn only_ascii_letters_are_folded() {
        assert_eq!(Lexer::new("\u{17f}elect").next(), Token::Ident);
        assert_eq!(Lexer::new("li\u{212a}e").next(), Token::Ident);
    }
}
