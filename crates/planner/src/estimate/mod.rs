//! Estimates of rows, as a server makes them for tables without statistics: from defaults, unique indexes and
//! foreign keys.

mod distinct;
mod groups;
mod operators;
mod patterns;
mod selectivity;
mod size;

pub(crate) use distinct::Operand;
pub(crate) use groups::*;
pub(crate) use patterns::Pattern;
pub(crate) use selectivity::*;
pub(crate) use size::*;
