use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

/// Text with its hash, so that a name is hashed once, when it is lexed or enters the catalog.
#[derive(Clone, Copy, Eq)]
pub struct Name<'a> {
    text: &'a str,
    hash: u32,
}

impl<'a> Name<'a> {
    /// Hashes `text`.
    #[inline(always)]
    pub const fn new(text: &'a str) -> Self {
        Name { text, hash: hash_prefix(text.as_bytes()) }
    }

    /// Pairs `text` with the [`hash32`](Self::hash32) that was stored beside it.
    #[inline]
    pub const fn with_hash(text: &'a str, hash: u32) -> Self {
        Name { text, hash }
    }

    /// The text.
    #[inline]
    pub const fn as_str(self) -> &'a str {
        self.text
    }

    /// The hash, which is the same on every machine.
    #[inline]
    pub const fn hash32(self) -> u32 {
        self.hash
    }

    /// Whether it has this hash and these bytes.
    #[inline(always)]
    pub fn matches(self, hash: u32, bytes: &[u8]) -> bool {
        self.hash == hash && same_bytes(self.text.as_bytes(), bytes)
    }

    /// The hash spread over 64 bits, for tables that use the high bits too.
    #[inline]
    pub const fn hash64(self) -> u64 {
        (self.hash as u64) << 32 | self.hash as u64
    }
}

/// Most names are too short to repay a call of `memcmp`; two overlapping chunks cover each range of lengths.
#[inline(always)]
fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk() && left.last_chunk::<N>() == right.last_chunk()
    }
    #[inline]
    fn same_long_bytes(left: &[u8], right: &[u8]) -> bool {
        if left.len() <= 32 { same_ends::<16>(left, right) } else { left == right }
    }
    left.len() == right.len()
        && match left.len() {
            len if len > 16 => same_long_bytes(left, right),
            len if len >= 8 => same_ends::<8>(left, right),
            len if len >= 4 => same_ends::<4>(left, right),
            len if len >= 2 => same_ends::<2>(left, right),
            _ => left.first() == right.first(),
        }
}

/// Covers the length and the first 64 bytes: all of any name, and a bounded part of a long literal.
#[inline(always)]
const fn hash_prefix(bytes: &[u8]) -> u32 {
    let state = (bytes.len() as u64).wrapping_mul(0xa076_1d64_78bd_642f);
    let (first, last) = if bytes.len() > 16 {
        return hash_long(bytes, state);
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u64::from_le_bytes(*first), u64::from_le_bytes(*last))
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u32::from_le_bytes(*first) as u64, u32::from_le_bytes(*last) as u64)
    } else if let (Some(first), Some(last)) = (bytes.first(), bytes.last()) {
        ((*first as u64) << 8 | bytes[bytes.len() / 2] as u64, *last as u64)
    } else {
        (0, 0)
    };
    fold(mix(first ^ state, last))
}

/// Out of line, so that the usual name is hashed without a call or a loop.
#[inline(never)]
const fn hash_long(bytes: &[u8], mut state: u64) -> u32 {
    const fn word(bytes: &[u8], at: usize) -> u64 {
        match bytes.split_at(at).1.first_chunk() {
            Some(chunk) => u64::from_le_bytes(*chunk),
            None => 0,
        }
    }

    let end = if bytes.len() < 64 { bytes.len() } else { 64 };
    let mut at = 0;
    while end - at > 16 {
        state = mix(word(bytes, at) ^ state, word(bytes, at + 8));
        at += 16;
    }
    fold(mix(word(bytes, end - 16) ^ state, word(bytes, end - 8)))
}

#[inline(always)]
const fn mix(left: u64, right: u64) -> u64 {
    let product = (left ^ 0x9e37_79b9_7f4a_7c15) as u128 * (right ^ 0xd6e8_feb8_6659_fd93) as u128;
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
const fn fold(mixed: u64) -> u32 {
    (mixed ^ mixed >> 32) as u32
}

impl PartialEq for Name<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.matches(other.hash, other.text.as_bytes())
    }
}

impl PartialEq<&str> for Name<'_> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self.text == *other
    }
}

impl Hash for Name<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash64());
    }
}

impl Deref for Name<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.text
    }
}

impl<'a> From<&'a str> for Name<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Name::new(text)
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.text)
    }
}

impl fmt::Debug for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.text, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn names_with_one_hash_differ_in_any_byte() {
        for length in 1..=20 {
            let text = "a".repeat(length);
            let name = Name::with_hash(&text, 7);
            assert!(name.matches(7, text.clone().as_bytes()) && !name.matches(7, &text.as_bytes()[1..]));
            for at in 0..length {
                let mut other = text.clone().into_bytes();
                other[at] = b'b';
                assert!(!name.matches(7, &other), "byte {at} of {length}");
            }
        }
    }

    #[test]
    fn every_byte_of_a_name_reaches_its_hash() {
        let mut seen = HashSet::new();
        for length in 1..=64 {
            assert!(seen.insert(Name::new(&"a".repeat(length)).hash32()));
            for at in 0..length {
                let text = format!("{}b{}", "a".repeat(at), "a".repeat(length - at - 1));
                assert!(seen.insert(Name::new(&text).hash32()), "{text}");
            }
        }
    }
}
