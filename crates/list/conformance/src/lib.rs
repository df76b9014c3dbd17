//! The suites that every layout and every allocator must pass. A failure is a panic, with the shortest case that was found.
//!
//! Internal to `pgloop`. It is a crate, not a feature, so that tests and benchmarks build the others as a release does.

mod allocator;
mod layout;

pub use allocator::check_allocator;
pub use layout::check_layout;
