//! Booleans, enums and uuid.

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
