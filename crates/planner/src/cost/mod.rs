//! The cost model, with the server's default settings. A cost of 1 is one page read in sequence.

mod expr;
mod index;
mod inverted;
mod join;
mod scan;
mod sort;

pub(crate) use expr::*;
pub(crate) use index::*;
pub(crate) use join::*;
pub(crate) use scan::*;
pub(crate) use sort::*;

pub(crate) const SEQ_PAGE_COST: f64 = 1.0;
pub(crate) const RANDOM_PAGE_COST: f64 = 4.0;
pub(crate) const CPU_TUPLE_COST: f64 = 0.01;
pub(crate) const CPU_INDEX_TUPLE_COST: f64 = 0.005;
pub(crate) const CPU_OPERATOR_COST: f64 = 0.0025;
pub(crate) const PAGE_BYTES: f64 = 8192.0;
/// `work_mem`.
pub(crate) const WORK_BYTES: f64 = 4.0 * 1024.0 * 1024.0;
/// `work_mem` times `hash_mem_multiplier`.
pub(crate) const HASH_BYTES: f64 = 2.0 * WORK_BYTES;

/// Makes an estimate of rows a whole number, at least 1 and far from overflow.
#[inline]
#[doc(alias = "clamp_row_est")]
pub(crate) fn clamp_rows(rows: f64) -> f64 {
    const MAX_ROWS: f64 = 1e100;
    match rows {
        ..=1.0 => 1.0,
        ..ROUNDER => (rows + ROUNDER) - ROUNDER,
        _ => rows.min(MAX_ROWS),
    }
}

/// The bytes that rows take when they are stored, with their headers.
#[inline]
pub(crate) fn stored_bytes(rows: f64, width: i32) -> f64 {
    const HEADER_BYTES: f64 = 24.0;
    rows * (aligned(width) + HEADER_BYTES)
}

#[inline]
pub(crate) fn aligned(width: i32) -> f64 {
    ((i64::from(width) + 7) & !7) as f64
}

/// `f64::ceil`, which is a call into libm on the default x86 target.
#[inline]
pub(crate) fn round_up(value: f64) -> f64 {
    let nearest = round_to_even(value);
    if nearest < value { nearest + 1.0 } else { nearest }
}

/// `f64::round_ties_even`, likewise.
#[inline]
fn round_to_even(value: f64) -> f64 {
    if (0.0..ROUNDER).contains(&value) { (value + ROUNDER) - ROUNDER } else { value.round_ties_even() }
}

/// Adding and subtracting 2^52 rounds to even without a call into libm.
const ROUNDER: f64 = (1u64 << 52) as f64;
