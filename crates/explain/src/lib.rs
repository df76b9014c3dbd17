//! Describes a finished plan as a server's EXPLAIN does. Start at [`explain`].
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! | File | Job |
//! | --- | --- |
//! | `nodes` | what to say of each kind of plan node |
//! | `scope` | what a column or a parameter stands for, and the names of relations |
//! | `deparse` | expressions as SQL |
//! | `spelling` | constants, names and frames as SQL |
//! | `output` | the result, as text and as JSON |
//!
//! # Invariants
//! - It reads only the plan and the catalog, and knows nothing of the planner.
//! - It is never timed, so it uses the heap, and its result outlives the plan's context.
#![forbid(unsafe_code)]

mod deparse;
mod nodes;
mod output;
mod scope;
mod spelling;

use pgloop_catalog::Catalog;
use pgloop_nodes::plan::PlannedStmt;
use pgloop_nodes::prelude::*;

pub use output::Explained;

/// EXPLAIN's options. The default is the server's: costs, and not verbose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExplainOptions {
    pub costs: bool,
    /// Adds each node's output, and qualifies names.
    pub verbose: bool,
}

impl Default for ExplainOptions {
    fn default() -> Self {
        ExplainOptions { costs: true, verbose: false }
    }
}

/// Describes a plan as a server's EXPLAIN does.
#[doc(alias = "ExplainPrintPlan")]
pub fn explain<'m, D: Design>(
    catalog: &Catalog,
    statement: &'m PlannedStmt<'m, D>,
    options: ExplainOptions,
) -> Explained {
    nodes::describe(&scope::Statement::new(catalog, statement, options))
}
