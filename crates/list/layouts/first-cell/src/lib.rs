//! The 2011 thread's smallest change: the first cell is inside the header, and the rest are cons cells.

use pgloop_list::parts::prefixed::{Prefix, Prefixed};

/// The `first-cell` layout.
pub type FirstCell = Prefixed<OneCell>;

pgloop_driver::timed_copy!(FirstCell, if feature = "copy");

pub struct OneCell;

impl Prefix for OneCell {
    const NAME: &'static str = "first-cell";
    const SUMMARY: &'static str = "the first cell inside the header, and cons cells after it";
    const MAX_CELLS: usize = 1;
}
