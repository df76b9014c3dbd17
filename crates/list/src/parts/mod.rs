//! What several built-in layouts are made of. The layouts themselves are the crates in `crates/list/layouts`.
#![expect(clippy::missing_safety_doc, reason = "each has the contract of the `Layout` method that it serves")]
#![expect(clippy::len_without_is_empty, reason = "a list that has a handle is never empty")]

pub mod chain;
pub mod prefixed;
pub mod slots;

pub use crate::calls::free;
pub use crate::layout::cells;
