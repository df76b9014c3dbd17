//! Preparing a query level: the changes to its tree that come before any relation or path is built.
//!
//! Each phase changes `root.query` in place, and keeps its meaning. Expressions never change, so a phase that alters
//! one stores a new tree in the clause that held it. In order:
//!
//! | Phase | Before | After |
//! | --- | --- | --- |
//! | [`inline_cte`] | a CTE that is used once | a subquery |
//! | [`merge_to_join`] | MERGE's target and source | a join |
//! | [`replace_empty_from`] | no FROM | a relation of one row |
//! | [`pull_up_sublinks`] | ANY and EXISTS | semi and anti joins |
//! | [`simplify_function_rtes`] | a function in SQL, in FROM | a subquery |
//! | [`expand_virtual_columns`] | a virtual generated column | its expression |
//! | [`pull_up_subqueries`], [`flatten_union_all`] | subqueries and UNION ALL | joins and append relations |
//! | [`flatten_join_aliases`], [`flatten_group_vars`] | columns of joins and of grouping | their expressions |
//! | [`simplify`], [`canonicalize_qual`] | expressions as written | folded, and in standard form |
//! | [`reduce_outer_joins`] | outer joins | inner, left and anti joins, where they can be |
//! | [`remove_useless_results`] | joins to a relation of one row | the other side |

mod aliases;
mod canonical;
mod ctes;
mod exists;
mod from_items;
mod merge;
mod outer_joins;
mod questions;
mod region;
mod results;
mod simplify;
mod strictness;
mod sublinks;
mod subqueries;
mod substitution;
mod union_all;

pub(crate) use aliases::{flatten_group_vars, flatten_join_aliases};
pub(crate) use canonical::canonicalize_qual;
pub(crate) use ctes::inline_cte;
pub(crate) use exists::{exists_to_any, simplify_exists};
pub(crate) use from_items::{expand_virtual_columns, replace_empty_from, simplify_function_rtes};
pub(crate) use merge::merge_to_join;
pub(crate) use outer_joins::reduce_outer_joins;
pub(crate) use questions::*;
pub(crate) use region::moved_down;
pub(crate) use results::remove_useless_results;
pub(crate) use simplify::{estimated_value, simplify, simplify_all};
pub(crate) use strictness::{forced_null_var, nonnullable_rels};
pub(crate) use sublinks::pull_up_sublinks;
pub(crate) use subqueries::pull_up_subqueries;
pub(crate) use substitution::placeholder;
pub(crate) use union_all::flatten_union_all;
