//! The hashes of lookup keys. The build script includes this file, so that both sides agree.

/// The hash of a key whose parts are OIDs, numbers and the hashes of names.
#[inline]
pub(crate) fn hash_of(parts: &[u32]) -> u32 {
    let sum = parts.iter().fold(0, |sum: u32, &part| sum.wrapping_mul(0x0100_0193).wrapping_add(part));
    let product = u64::from(sum) * 0x9e37_79b1;
    product as u32 ^ (product >> 32) as u32
}
