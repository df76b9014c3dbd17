//! The hashes of lookup keys. The build script includes this file, so that both sides agree.

/// Folds an OID or a number into a hash.
#[inline]
pub(crate) const fn mix(hash: u32, value: u32) -> u32 {
    let product = (hash.rotate_left(13) ^ value) as u64 * 0x9e37_79b1;
    product as u32 ^ (product >> 32) as u32
}

/// The hash of a key whose parts are OIDs, numbers and the hashes of names.
#[inline]
pub(crate) fn hash_of(parts: &[u32]) -> u32 {
    mix(0, parts.iter().fold(0, |sum: u32, &part| sum.wrapping_mul(0x0100_0193).wrapping_add(part)))
}
