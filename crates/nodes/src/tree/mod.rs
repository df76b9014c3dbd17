//! What can be done to any tree: copy, compare, inspect and print it. `#[derive(Tree)]` implements all of it.

mod copy;
mod equal;
mod family;
mod inspect;

pub use copy::CopyTo;
pub use equal::Equal;
#[doc(hidden)]
pub use family::Pointer;
pub use inspect::{Inspect, View};
