//! Checks that a plan gives the right rows, whatever it costs. It is never timed, so it uses the heap.
//!
//! | File | Checks | On |
//! | --- | --- | --- |
//! | `clauses` | each relation is scanned once; no condition is lost, or crosses an outer join | a draft |
//! | `gaps` | a part of the join tree is left out only for a cause | a draft |
//! | `orders` | each node that needs sorted rows gets them | a draft |
//! | `columns` | each column and parameter is produced below or around where it is used | a finished plan |
//!
//! A draft still names columns by their relations, and so can be compared with the query.

mod clauses;
mod columns;
mod gaps;
mod orders;
mod values;
mod walk;

use pgloop_nodes::prelude::*;

pub use columns::check_plan;

use self::walk::{PlanRef, nodes_of_level, subquery_of};
use crate::state::Root;

/// Checks the conditions and the orders of every level of a statement.
pub(crate) fn check_draft<'m, D: Design>(root: Root<'m, D>, plan: PlanRef<'m, D>) -> Result<()> {
    let subplans = &root.glob.subplans;
    let mut levels: Vec<_> = subplans.roots.iter().zip(&subplans.plans).chain([(root, plan)]).collect();
    while let Some((root, plan)) = levels.pop() {
        clauses::check_level(root, plan)?;
        orders::check_level(root, plan)?;
        levels.extend(nodes_of_level(plan).filter_map(|node| subquery_of(root, node)));
    }
    Ok(())
}
