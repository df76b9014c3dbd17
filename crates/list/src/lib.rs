//! One List API over many layouts. Start at [`List`]; a new layout implements [`Layout`].
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! | Type | Is | Use it for |
//! | --- | --- | --- |
//! | [`List`] | `Copy`, immutable, never freed | a field of a finished node |
//! | [`OwnedList`] | move-only, changes in place | building a list; scratch lists |
//! | [`ListVar`] | changes through `&self` | a field that changes after its node is shared; a worklist |
//!
//! # Invariants
//! - A list is shared or mutable, never both, so no layout can show one holder the changes of another.
//! - A handle is one word, and the empty list is always null. A layout sees only lists that have elements.
//! - A list's cells are in the context `'m`, and all of them come from [`ListMemory`](pgloop_memory::ListMemory).
//! - Iterating takes constant time for each step under every layout. `nth` may take linear time.

#[macro_use]
mod reading;

mod calls;
mod design;
mod erased;
mod iter;
mod layout;
mod list;
mod owned;
pub mod parts;
mod plain;
mod recorded;
mod var;

pub use design::{Design, Using};
pub use erased::{Erased, Methods};
pub use iter::{Iter, VarIter};
pub use layout::{Handle, Layout};
pub use list::List;
pub use owned::OwnedList;
pub use plain::Plain;
pub use recorded::{Operation, Record, Recorded};
pub use var::ListVar;
