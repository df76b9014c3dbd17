//! The copy of the front end whose lists record their lengths and operations.
//!
//! Internal to `pgloop`. It is a crate only so that it can be compiled with less optimization: it is never timed.
#![forbid(unsafe_code)]

use pgloop_driver::FrontEnd;
use pgloop_list::{Recorded, Using};

/// Not inlined, so that the copy is compiled here.
#[inline(never)]
pub fn front_end() -> FrontEnd {
    FrontEnd::of::<Using<Recorded>>()
}
