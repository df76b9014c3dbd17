//! Preparing a query level: the changes to its tree that come before any relation or path is built.
//!
//! Each phase changes `root.query` in place, and keeps its meaning. Expressions never change, so a phase that alters
//! one stores a new tree in the clause that held it.

mod canonical;
mod questions;
mod simplify;
mod strictness;

pub(crate) use canonical::{canonicalize_qual, negate};
pub(crate) use questions::*;
pub(crate) use simplify::{simplify, simplify_all};
pub(crate) use strictness::{forced_null_var, nonnullable_rels, refuses_null};
