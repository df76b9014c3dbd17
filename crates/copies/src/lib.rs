//! The designs that `pgloop-designs` chose go in, and their timed copies of the front end come out.
//!
//! Internal to `pgloop`.
//!
//! # Invariants
//! - Each copy is alone in a crate, and those crates differ only in an index. In one crate the compiler would merge what
//!   two copies have in common, and inline by how many of them call a function. Apart, they also compile in parallel.
//! - So the control has the very instructions of the first copy, at other addresses.
#![forbid(unsafe_code)]

pub use pgloop_copy_control::front_end as control;
use pgloop_designs::{FrontEnd, MAX_COPIES};

/// Those that the features ask for.
pub fn compiled() -> Vec<FrontEnd> {
    let copies: [_; MAX_COPIES] = [
        pgloop_copy_0::front_end(),
        pgloop_copy_1::front_end(),
        pgloop_copy_2::front_end(),
        pgloop_copy_3::front_end(),
        pgloop_copy_4::front_end(),
        pgloop_copy_5::front_end(),
        pgloop_copy_6::front_end(),
        pgloop_copy_7::front_end(),
        pgloop_copy_8::front_end(),
        pgloop_copy_9::front_end(),
        pgloop_copy_10::front_end(),
        pgloop_copy_11::front_end(),
        pgloop_copy_12::front_end(),
        pgloop_copy_13::front_end(),
        pgloop_copy_14::front_end(),
        pgloop_copy_15::front_end(),
        pgloop_copy_16::front_end(),
        pgloop_copy_17::front_end(),
    ];
    copies.into_iter().flatten().collect()
}
