//! The trees: [`raw`] from the parser, [`query`] and [`expr`] from the analyzer, and [`plan`] from the planner.
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - A node is a plain `&'m T` in the context `'m`. Where several types may stand, the field is a one-word family.
//! - Every list is a [`List`](prelude::List) or a [`ListVar`](prelude::ListVar). Catalog objects are named by OID.
//! - A field that a later stage changes in place is a `Cell` or a `ListVar`; all others never change.
//! - A tree crosses contexts only by [`CopyTo`](tree::CopyTo).
//!
//! # Adding a node
//! Declare it with `#[derive(Clone, Tree)]`, and `Walk` too if it is part of an analyzed tree. Add it to its
//! [`family!`]. The compiler then points at each `match` that needs an arm. If it can hold itself other than through a
//! family, mark it `#[tree(recursive)]`.
#![forbid(unsafe_code)]

// The derives name this crate by its outside path.
extern crate self as pgloop_nodes;

pub mod definitions;
pub mod expr;
pub mod plan;
pub mod query;
pub mod raw;
pub mod tree;

/// What nearly every file of a stage needs.
pub mod prelude {
    pub use std::cell::Cell;

    pub use pgloop_base::{Error, Location, Name, Oid, Result, bail, error, guard, guard_by_calling};
    pub use pgloop_derive::{Tree, Walk};
    pub use pgloop_list::{Design, List, ListVar, OwnedList};
    pub use pgloop_memory::{Bitset, Buffer, Item, Mcx, OwnedBitset, Str, StrBuf, name};

    pub use crate::family;
    pub use crate::tree::{CopyTo, Equal, Inspect};
}

#[doc(hidden)]
pub use pgloop_memory::node_family;
