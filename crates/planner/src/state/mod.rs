//! What the planner knows while it works: the statement, its query levels, and their relations, clauses and paths.
//!
//! Everything here lives in the statement's context and is shared by reference; what changes is a `Cell` or a `ListVar`.
//! Sets of relations hold base relations only. Where a server would name an outer join in such a set, we name the
//! relations that must be joined for that outer join to be complete (see [`SpecialJoinInfo::completed_by`]).

mod clause;
mod equivalence;
mod keys;
mod level;
mod path;
mod rel;
mod upper;

pub(crate) use clause::*;
pub(crate) use equivalence::*;
pub(crate) use keys::*;
pub(crate) use level::*;
pub(crate) use path::*;
pub(crate) use rel::*;
pub(crate) use upper::*;
