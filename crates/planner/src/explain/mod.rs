//! EXPLAIN. It is never timed, so it uses the heap, and its result outlives the plan's context.
//!
//! | File | Job |
//! | --- | --- |
//! | `nodes` | what to say of each kind of plan node |
//! | `scope` | what a column or a parameter stands for, and the names of relations |
//! | `deparse` | expressions as SQL |
//! | `spelling` | constants, names and frames as SQL |
//! | `output` | the result, as text and as JSON |

mod deparse;
mod nodes;
mod output;
mod scope;
mod spelling;

use pgloop_catalog::Catalog;
use pgloop_nodes::plan::PlannedStmt;
use pgloop_nodes::prelude::*;

pub(crate) use nodes::node_type;
pub use output::Explained;
pub(crate) use scope::called_subplans;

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
pub fn explain<'m, D: Design>(
    catalog: &Catalog,
    statement: &'m PlannedStmt<'m, D>,
    options: ExplainOptions,
) -> Explained {
    nodes::describe(&scope::Statement::new(catalog, statement, options))
}
