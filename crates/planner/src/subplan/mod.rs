//! Queries that get plans of their own: sublinks that did not become joins, and CTEs that were not inlined.
//!
//! One that needs no value of the current row is an *init plan*: it runs once, and leaves its result in parameters.

mod sublinks;

use pgloop_catalog::oids;
use pgloop_nodes::expr::{FullType, SubLinkType};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, CommonTableExpr};

pub(crate) use sublinks::plan_sublinks;

use crate::create::create_plan;
use crate::level::plan_level;
use crate::params::new_signal;
use crate::prep;
use crate::state::{Goal, PlannedCte, Root};
use crate::subplan_calls::{add_init_plan, new_call};

/// Inlines or plans each member of the level's WITH.
#[doc(alias = "SS_process_ctes")]
pub(crate) fn plan_ctes<D: Design>(root: Root<'_, D>) -> Result<()> {
    for cte in &root.query.ctes {
        let is_unused = cte.references.get() == 0 && cte.query.get().command.get() == Command::Select;
        if !is_unused && !prep::inline_cte(root, cte) {
            plan_cte(root, cte)?;
        }
    }
    Ok(())
}

fn plan_cte<'m, D: Design>(root: Root<'m, D>, cte: &CommonTableExpr<'m, D>) -> Result<()> {
    let mcx = root.mcx;
    let query = mcx.node(cte.query.get().copy_to(mcx));
    let subroot = plan_level(root.glob, query, Some(root), Goal { recursive: cte.recursive, ..Goal::default() })?;
    let path = subroot.final_rel().cheapest();
    let plan = create_plan(subroot, path)?;
    let mut call = new_call(SubLinkType::Cte, FullType::plain(oids::VOID));
    call.cte_name = Some(cte.name);
    call.set_params = List::of(mcx, [new_signal(root)]);
    let plan_id = add_init_plan(root, subroot, plan, call);
    root.ctes.lappend(mcx, mcx.node(PlannedCte { name: cte.name, plan_id, root: subroot, path }));
    Ok(())
}
