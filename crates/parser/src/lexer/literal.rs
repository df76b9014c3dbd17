//! The values of strings and quoted names.

use pgloop_base::{Error, Location, Result, error};

pub(crate) use super::number::integer_value;
use super::quoted::{Quoting, continuation, segment};

const BAD_PAIR: &str = "invalid Unicode surrogate pair";
const BAD_VALUE: &str = "invalid Unicode escape value";

/// A well-formed string, bit string or quoted name.
#[derive(Clone, Copy)]
pub(crate) struct Literal<'t> {
    pub(super) text: &'t str,
    pub(super) start: usize,
    /// What starts an escape in a `U&` token.
    pub(super) escape: u8,
}

impl Literal<'_> {
    /// Writes the value to `buffer`, which is at least as long as the token. A bit string keeps its `b` or `x`.
    pub(crate) fn decode(self, buffer: &mut [u8]) -> Result<&str> {
        let mut out = Output { buffer, length: 0 };
        let bytes = self.text.as_bytes();
        match bytes[0].to_ascii_lowercase() {
            b'$' => {
                let tag = bytes[1..].iter().take_while(|&&byte| byte != b'$').count() + 2;
                out.extend(&bytes[tag..bytes.len() - tag]);
            }
            prefix @ (b'b' | b'x') => {
                out.push(prefix);
                segments(bytes, 2, Quoting::Nothing).for_each(|range| out.extend(&bytes[range]));
            }
            b'e' => {
                for range in segments(bytes, 2, Quoting::DoublingOrBackslash) {
                    self.backslash_escapes(range.start, range.end, &mut out)?;
                }
            }
            b'u' => {
                unquote(&bytes[2..], &mut out);
                self.unicode_escapes(&mut out)?;
            }
            _ => unquote(bytes, &mut out),
        }
        checked_text(&out.buffer[..out.length])
    }

    /// As in a server, a `U&` escape's offset is counted after quotes are undoubled, so it may be inside a character.
    fn location(self, at: usize) -> Location {
        Location::new(self.start + self.text.floor_char_boundary(at))
    }

    /// Decodes one segment of `E'...'`.
    fn backslash_escapes(self, mut at: usize, end: usize, out: &mut Output<'_>) -> Result<()> {
        let bytes = &self.text.as_bytes()[..end];
        while at < end {
            let (byte, length) = match bytes[at..] {
                [b'\\', b'u' | b'U', ..] => {
                    at = self.backslash_unicode(at, out)?;
                    continue;
                }
                [b'\\', b'0'..=b'7', ..] => leading_number(&bytes[at..], 1, 3, 8),
                [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => leading_number(&bytes[at..], 2, 2, 16),
                [b'\\', b'b', ..] => (8, 2),
                [b'\\', b'f', ..] => (12, 2),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b'r', ..] => (b'\r', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', b'v', ..] => (11, 2),
                [b'\\' | b'\'', other, ..] => (other, 2),
                _ => (bytes[at], 1),
            };
            out.push(byte);
            at += length;
        }
        Ok(())
    }

    /// Decodes `\uXXXX`, `\UXXXXXXXX` or a surrogate pair of them, and gives the offset after it.
    fn backslash_unicode(self, at: usize, out: &mut Output<'_>) -> Result<usize> {
        let near = |problem: &str, from: usize, to: usize| {
            let text = &self.text[from..self.text.ceil_char_boundary(to)];
            error!(SYNTAX_ERROR, at self.location(from), "{problem} at or near \"{text}\"")
        };
        let escape_at = |at: usize| {
            let digits = match self.text.as_bytes()[at..] {
                [b'\\', b'u', ..] => 4,
                [b'\\', b'U', ..] => 8,
                _ => return Err(near(BAD_PAIR, at, at + 1)),
            };
            let code = hexadecimal(&self.text.as_bytes()[at + 2..], digits).ok_or_else(|| {
                error!(INVALID_ESCAPE_SEQUENCE, at self.location(at), "invalid Unicode escape")
                    .with_hint("Unicode escapes must be \\uXXXX or \\UXXXXXXXX.")
            })?;
            Ok((code, at + 2 + digits))
        };
        let (character, end) = match escape_at(at)? {
            (first @ 0xD800..=0xDBFF, second_at) => {
                let (second, end) = escape_at(second_at)?;
                (surrogate_pair(first, second).ok_or_else(|| near(BAD_PAIR, second_at, end))?, end)
            }
            (0xDC00..=0xDFFF, end) => return Err(near(BAD_PAIR, at, end)),
            (code, end) => (char::from_u32(code).filter(|&c| c != '\0').ok_or_else(|| near(BAD_VALUE, at, end))?, end),
        };
        out.push_char(character);
        Ok(end)
    }

    /// Decodes the escapes of a `U&` token in place: none is shorter than its character.
    fn unicode_escapes(self, out: &mut Output<'_>) -> Result<()> {
        let end = std::mem::take(&mut out.length);
        let fault = |at: usize, problem: &str| error!(SYNTAX_ERROR, at self.location("U&'".len() + at), "{problem}");
        let (mut at, mut first_half) = (0, None);
        while at < end {
            let rest = &out.buffer[at..end];
            let byte = rest[0];
            if byte != self.escape || rest.get(1) == Some(&byte) {
                if first_half.is_some() {
                    break;
                }
                out.push(byte);
                at += if byte == self.escape { 2 } else { 1 };
                continue;
            }
            let (skipped, digits) = if rest.get(1) == Some(&b'+') { (2, 6) } else { (1, 4) };
            let code = hexadecimal(&rest[skipped..], digits).ok_or_else(|| {
                fault(at, "invalid Unicode escape").with_hint("Unicode escapes must be \\XXXX or \\+XXXXXX.")
            })?;
            match (first_half.take(), code) {
                (_, 0 | 0x11_0000..) => return Err(fault(at, BAD_VALUE)),
                (None, 0xD800..=0xDBFF) => first_half = Some(code),
                (None, _) => out.push_char(char::from_u32(code).ok_or_else(|| fault(at, BAD_PAIR))?),
                (Some(first), _) => out.push_char(surrogate_pair(first, code).ok_or_else(|| fault(at, BAD_PAIR))?),
            }
            at += skipped + digits;
        }
        if first_half.is_some() { Err(fault(at, BAD_PAIR)) } else { Ok(()) }
    }
}

/// The character that the string after `UESCAPE` names, if it can start an escape.
pub(super) fn escape_character(text: &str) -> Option<u8> {
    let mut buffer = [0; 256];
    let buffer = buffer.get_mut(..text.len())?;
    match *(Literal { text, start: 0, escape: 0 }).decode(buffer).ok()?.as_bytes() {
        [b'+' | b'\'' | b'"' | b' ' | b'\t'..=b'\r'] => None,
        [byte] if !byte.is_ascii_hexdigit() => Some(byte),
        _ => None,
    }
}

struct Output<'b> {
    buffer: &'b mut [u8],
    length: usize,
}

impl Output<'_> {
    fn push(&mut self, byte: u8) {
        self.buffer[self.length] = byte;
        self.length += 1;
    }

    fn push_char(&mut self, character: char) {
        self.length += character.encode_utf8(&mut self.buffer[self.length..]).len();
    }

    fn extend(&mut self, bytes: &[u8]) {
        self.buffer[self.length..][..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len();
    }
}

/// The ranges between the quotes of a string that may go on over several lines.
fn segments(token: &[u8], start: usize, quoting: Quoting) -> impl Iterator<Item = std::ops::Range<usize>> {
    let mut next = Some(start);
    std::iter::from_fn(move || {
        let start = next?;
        let end = start + segment(&token[start..], quoting)?;
        next = continuation(&token[end + 1..]).map(|gap| end + 1 + gap);
        Some(start..end)
    })
}

/// Copies what stands between quotes of either kind, with doubled quotes made single.
fn unquote(token: &[u8], out: &mut Output<'_>) {
    let quote = token[0];
    let mut rest = &token[1..];
    while let Some(length) = memchr::memchr(quote, rest) {
        let doubled = rest.get(length + 1) == Some(&quote);
        out.extend(&rest[..length + usize::from(doubled)]);
        rest = &rest[length + 1..];
        match continuation(rest) {
            _ if doubled => rest = &rest[1..],
            Some(gap) if quote == b'\'' => rest = &rest[gap..],
            _ => break,
        }
    }
}

/// The low byte of up to `most` digits that follow `skipped` bytes, and the length of it all.
fn leading_number(text: &[u8], skipped: usize, most: usize, radix: u32) -> (u8, usize) {
    let digits = text[skipped..].iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    let (value, length) = digits.fold((0, skipped), |(value, length), digit| (value * radix + digit, length + 1));
    (value as u8, length)
}

fn hexadecimal(text: &[u8], digits: usize) -> Option<u32> {
    text.get(..digits)?.iter().try_fold(0, |value, &byte| Some(value << 4 | char::from(byte).to_digit(16)?))
}

fn surrogate_pair(first: u32, second: u32) -> Option<char> {
    char::decode_utf16([u16::try_from(first).ok()?, u16::try_from(second).ok()?]).next()?.ok()
}

/// Escapes can make any bytes, but text is UTF-8 without NUL.
fn checked_text(bytes: &[u8]) -> Result<&str> {
    let nul = memchr::memchr(0, bytes);
    match (str::from_utf8(&bytes[..nul.unwrap_or(bytes.len())]), nul) {
        (Ok(text), None) => Ok(text),
        (Ok(text), Some(_)) => Err(invalid_bytes(&bytes[text.len()..])),
        (Err(error), _) => Err(invalid_bytes(&bytes[error.valid_up_to()..])),
    }
}

#[cold]
fn invalid_bytes(bytes: &[u8]) -> Error {
    let claimed = match bytes[0].leading_ones() {
        length @ 2..=4 => length as usize,
        _ => 1,
    };
    let shown: Vec<String> = bytes.iter().take(claimed).map(|byte| format!("0x{byte:02x}")).collect();
    error!(CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"UTF8\": {}", shown.join(" "))
}
