//! Booleans, enums, uuid, bit strings and bytea.

use pgloop_base::{Result, bail};
use pgloop_catalog::{Catalog, Type};

use super::{Canonical, Literal, invalid_syntax, trimmed};

/// Any unambiguous prefix of a word will do.
pub(super) fn boolean(text: &str) -> Result<bool> {
    const WORDS: [(&str, bool); 8] = [
        ("true", true),
        ("false", false),
        ("yes", true),
        ("no", false),
        ("on", true),
        ("off", false),
        ("1", true),
        ("0", false),
    ];
    let written = trimmed(text);
    let mut matches = WORDS
        .iter()
        .filter(|(word, _)| word.get(..written.len()).is_some_and(|start| start.eq_ignore_ascii_case(written)));
    match (matches.next(), matches.next()) {
        (Some(&(_, value)), None) => Ok(value),
        _ => Err(invalid_syntax("boolean", text)),
    }
}

pub(super) fn label(catalog: &Catalog, ty: &Type, text: &str) -> Result<()> {
    if !ty.enum_labels.iter().any(|label| *label == text) {
        bail!(INVALID_TEXT_REPRESENTATION, "invalid input value for enum {}: \"{text}\"", catalog.format_type(ty.oid));
    }
    Ok(())
}

/// 32 digits, perhaps in braces, with a hyphen allowed after any group of four but the last.
pub(super) fn uuid(text: &str) -> Result<Literal<'_>> {
    let inner = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(text);
    let (mut rest, mut bits) = (inner.as_bytes(), 0);
    for group in 0..8 {
        if group > 0 {
            rest = rest.strip_prefix(b"-").unwrap_or(rest);
        }
        let (digits, after) = rest.split_first_chunk::<4>().ok_or_else(|| invalid_syntax("uuid", text))?;
        for &digit in digits {
            bits = bits << 4 | u128::from(char::from(digit).to_digit(16).ok_or_else(|| invalid_syntax("uuid", text))?);
        }
        rest = after;
    }
    if !rest.is_empty() {
        return Err(invalid_syntax("uuid", text));
    }
    let is_canonical = text.len() == 36
        && [8, 13, 18, 23].iter().all(|&at| text.as_bytes()[at] == b'-')
        && !text.bytes().any(|byte| byte.is_ascii_uppercase());
    Ok(if is_canonical { Literal::AsWritten } else { Literal::Respelled(Canonical::Uuid(bits)) })
}

/// Binary digits, or after an `x` hexadecimal ones.
pub(super) fn bits(text: &str) -> Result<()> {
    let (digits, radix, name) = match text.strip_prefix(['x', 'X']) {
        Some(digits) => (digits, 16, "hexadecimal"),
        None => (text.strip_prefix(['b', 'B']).unwrap_or(text), 2, "binary"),
    };
    match digits.chars().find(|digit| !digit.is_digit(radix)) {
        Some(other) => bail!(INVALID_TEXT_REPRESENTATION, "\"{other}\" is not a valid {name} digit"),
        None => Ok(()),
    }
}

pub(super) fn bytes(text: &str) -> Result<()> {
    if let Some(pairs) = text.strip_prefix("\\x") {
        return hexadecimal_pairs(pairs);
    }
    let mut rest = text;
    while let Some((_, escape)) = rest.split_once('\\') {
        rest = match escape.as_bytes() {
            [b'\\', ..] => &escape[1..],
            [b'0'..=b'3', b'0'..=b'7', b'0'..=b'7', ..] => &escape[3..],
            _ => bail!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type bytea"),
        };
    }
    Ok(())
}

fn hexadecimal_pairs(text: &str) -> Result<()> {
    let mut is_within_pair = false;
    for character in text.chars() {
        match character {
            _ if character.is_ascii_hexdigit() => is_within_pair = !is_within_pair,
            ' ' | '\t' | '\n' | '\r' if !is_within_pair => {}
            _ => bail!(INVALID_PARAMETER_VALUE, "invalid hexadecimal digit: \"{character}\""),
        }
    }
    if is_within_pair {
        bail!(INVALID_PARAMETER_VALUE, "invalid hexadecimal data: odd number of digits");
    }
    Ok(())
}
