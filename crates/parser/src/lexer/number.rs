//! Numbers and parameters.

use logos::Logos;

use super::{Scanner, Token, malformed};

/// Every spelling of a number, and of a mistake in one.
#[derive(Logos)]
#[logos(subpattern digits = r"[0-9](_?[0-9])*")]
#[logos(subpattern decimal = r"(?&digits)(\.(?&digits)?)?|\.(?&digits)")]
#[logos(subpattern real = r"(?&decimal)([eE][-+]?(?&digits))?")]
enum Number {
    #[regex(r"(?&digits)|0[xX](_?[0-9A-Fa-f])+|0[oO](_?[0-7])+|0[bB](_?[01])+", priority = 9)]
    Integer,
    #[regex(r"(?&digits)\.\.", priority = 8)]
    IntegerBeforeDots,
    #[regex(r"(?&real)", priority = 7)]
    Real,
    #[regex(r"0[xX]_?", priority = 6)]
    EmptyHexadecimal,
    #[regex(r"0[oO]_?", priority = 6)]
    EmptyOctal,
    #[regex(r"0[bB]_?", priority = 6)]
    EmptyBinary,
    #[regex(r"(?&decimal)[eE][-+]", priority = 5)]
    #[regex(r"(?&real)[A-Za-z_[^\x00-\x7F]][A-Za-z0-9_$[^\x00-\x7F]]*", priority = 4)]
    Junk,
}

/// Finishes a number of any kind.
#[inline(never)]
pub(super) fn finish(scanner: &mut Scanner<'_>) -> Token {
    let mut number = Number::lexer(&scanner.source()[scanner.span().start..]);
    let kind = number.next();
    let dots = if matches!(kind, Some(Ok(Number::IntegerBeforeDots))) { 2 } else { 0 };
    scanner.bump(number.span().end - dots - scanner.slice().len());
    match kind {
        Some(Ok(Number::EmptyHexadecimal)) => malformed(scanner, "invalid hexadecimal integer"),
        Some(Ok(Number::EmptyOctal)) => malformed(scanner, "invalid octal integer"),
        Some(Ok(Number::EmptyBinary)) => malformed(scanner, "invalid binary integer"),
        Some(Ok(Number::Junk)) => malformed(scanner, "trailing junk after numeric literal"),
        Some(Ok(Number::Integer | Number::IntegerBeforeDots))
            if integer_value(scanner.slice().as_bytes()).is_some() =>
        {
            Token::Iconst
        }
        _ => Token::Fconst,
    }
}

/// Checks the end and the size of `$1`.
#[inline]
pub(super) fn parameter(scanner: &mut Scanner<'_>) -> Token {
    let rest = scanner.remainder().as_bytes();
    if rest.first().is_some_and(|&next| starts_word(next)) {
        scanner.bump(rest.iter().take_while(|&&b| starts_word(b) || b.is_ascii_digit() || b == b'$').count());
        return malformed(scanner, "trailing junk after parameter");
    }
    if scanner.slice().len() > 10 && integer_value(&scanner.slice().as_bytes()[1..]).is_none() {
        return malformed(scanner, "parameter number too large");
    }
    Token::Param
}

#[inline]
fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii()
}

/// The value of a well-formed integer, if it fits.
#[inline]
pub(crate) fn integer_value(text: &[u8]) -> Option<i32> {
    // Of the bytes in a number, only letters and the underscore have this bit.
    const NOT_DIGIT: u8 = 0x40;
    let (value, bits) = text.iter().fold((0i32, 0), |(value, bits), &byte| {
        (value.wrapping_mul(10).wrapping_add(i32::from(byte & 0xF)), bits | byte)
    });
    if text.len() <= 9 && bits & NOT_DIGIT == 0 { Some(value) } else { spelled_value(text) }
}

#[cold]
fn spelled_value(text: &[u8]) -> Option<i32> {
    let (radix, digits) = match text {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'o' | b'O', digits @ ..] => (8, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        digits => (10, digits),
    };
    digits
        .iter()
        .filter_map(|&byte| char::from(byte).to_digit(radix))
        .try_fold(0i32, |value, digit| value.checked_mul(radix as i32)?.checked_add(digit as i32))
}
