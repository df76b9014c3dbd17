//! The 2011 thread's sized lists: one that is made with its elements, or copied, holds exactly those inside its header.
//! What is added later goes in cons cells.

use pgloop_list::parts::prefixed::{Prefix, Prefixed};

/// The `sized` layout.
pub type SizedList = Prefixed<AllKnownCells>;

pgloop_driver::timed_copy!(SizedList, if feature = "copy");

pub struct AllKnownCells;

impl Prefix for AllKnownCells {
    const NAME: &'static str = "sized";
    const SUMMARY: &'static str = "an exact array for lists made or copied whole, and cons cells after it";
    const MAX_CELLS: usize = usize::MAX;
}
