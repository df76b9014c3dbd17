//! Equivalence classes, the equalities that they imply, and the sort orders that are described with them.

mod classes;
mod implied;
mod merging;
mod pathkeys;
mod useful;

pub(crate) use classes::*;
pub(crate) use implied::*;
pub(crate) use merging::*;
pub(crate) use pathkeys::*;
pub(crate) use useful::*;
