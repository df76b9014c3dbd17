//! Sort orders.

mod pathkeys;

pub(crate) use pathkeys::*;
