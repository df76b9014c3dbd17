//! Where an operator ends.

use pgloop_base::limits::MAX_NAME_BYTES;

use super::{Scanner, Token, malformed};

#[inline(always)]
pub(super) const fn is_operator(byte: u8) -> bool {
    matches!(byte, b'+' | b'-' | b'*' | b'/' | b'<' | b'>' | b'=') || is_nonstandard(byte)
}

/// Characters that no operator of the SQL standard has.
#[inline(always)]
const fn is_nonstandard(byte: u8) -> bool {
    matches!(byte, b'~' | b'!' | b'@' | b'#' | b'^' | b'&' | b'|' | b'`' | b'?' | b'%')
}

/// Finishes an operator whose first character, standing alone, is `single`.
#[inline(never)]
pub(super) fn finish(scanner: &mut Scanner<'_>, single: Token) -> Token {
    let start = scanner.span().start;
    if start < scanner.extras.signs_end {
        return single;
    }
    let rest = &scanner.source().as_bytes()[start..];
    let mut length = 1;
    while matches!(rest[length..], [next, ..] if is_operator(next))
        && !matches!(rest[length..], [b'-', b'-', ..] | [b'/', b'*', ..])
    {
        length += 1;
    }
    // So that `a<-1` compares with minus one.
    if matches!(rest[length - 1], b'+' | b'-') && !rest[..length].iter().copied().any(is_nonstandard) {
        scanner.extras.signs_end = start + length;
        length = rest[..length].iter().rposition(|byte| !matches!(byte, b'+' | b'-')).map_or(1, |last| last + 1);
    }
    scanner.bump(length - 1);
    match &rest[..length] {
        [_] => single,
        b"<=" => Token::LessEquals,
        b">=" => Token::GreaterEquals,
        b"<>" | b"!=" => Token::NotEquals,
        b"=>" => Token::Arrow,
        _ if length > MAX_NAME_BYTES => malformed(scanner, "operator too long"),
        _ => Token::Op,
    }
}
