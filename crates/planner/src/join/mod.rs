//! The join search: which relations to join, in which order, and by which method.

mod greedy;
mod hash;
mod legality;
mod merge;
mod methods;
mod nest_loop;
mod param;
mod rel;
mod removal;
mod search;
mod unique_input;
mod uniqueness;

pub(crate) use removal::{reduce_unique_semijoins, remove_useless_joins};
pub(crate) use search::join_all;
