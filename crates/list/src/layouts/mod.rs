//! The built-in layouts, one file for each design. `docs/lists.md` has a diagram of each.

mod array;
mod blocks;
mod chain;
mod cons;
mod first_cell;
mod prealloc;
mod prealloc_grow;
mod prefixed;
mod sized;
mod slim;
mod slots;

pub use array::{Array, ArraySmall, ArraySplit, Arrays};
pub use blocks::Blocks;
pub use cons::Cons;
pub use first_cell::FirstCell;
pub use prealloc::{Prealloc, Prealloc4, Prealloc8, Prealloc8SlowCopy, Prealloc16, Prealloc32};
pub use prealloc_grow::Prealloc8Grow;
pub use sized::SizedList;
pub use slim::Slim;
