//! Plans one query level: prepares its tree, and then finds paths for it.

mod expressions;
mod grouped;
mod row_marks;

use pgloop_nodes::plan::Shortcut;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinType, Query, RtIndex, RteSource};

pub(crate) use expressions::preprocess_expr;

use crate::params::new_signal;
use crate::state::{Goal, GroupingSets, PlannerGlobal, PlannerInfo, Root};
use crate::subplan_calls::charge_init_plans;
use crate::{prep, subplan, upper};

/// The units of work that each level counts towards the statement's limit. This stops views and CTEs that double at
/// each level.
const LEVEL_WORK: usize = 200;
const COPYING_LEVELS: u32 = 32;

/// A subquery of `parent` that planning may change. It is a copy, as in a server, except in deep nesting, where a copy
/// at each level would take quadratic time. There the original is consumed, since it is already part of a copy.
pub(crate) fn query_to_plan<'m, D: Design>(parent: Root<'m, D>, query: &Query<'m, D>) -> Result<&'m Query<'m, D>> {
    if parent.copies_subqueries() {
        return Ok(parent.mcx.node(query.copy_to(parent.mcx)));
    }
    let own = parent.mcx.node(query.clone());
    if query.is_used_up.replace(true) {
        bail!(STATEMENT_TOO_COMPLEX, "a subquery that is planned twice is past the limit of {COPYING_LEVELS} levels");
    }
    Ok(own)
}

impl<D: Design> PlannerInfo<'_, D> {
    /// Whether a subquery is still as it was written once it has been planned.
    pub(crate) fn copies_subqueries(&self) -> bool {
        !self.glob.takes(Shortcut::DeepSubquery, self.level >= COPYING_LEVELS)
    }
}

/// Plans a subquery of `parent`, and changes `query` in doing so.
pub(crate) fn plan_subquery<'m, D: Design>(
    parent: Root<'m, D>,
    query: &'m Query<'m, D>,
    tuple_fraction: f64,
) -> Result<Root<'m, D>> {
    plan_level(parent.glob, query, Some(parent), Goal { tuple_fraction, ..Goal::default() })
}

/// Leaves the level's paths in its [final relation](PlannerInfo::final_rel).
#[doc(alias = "subquery_planner")]
pub(crate) fn plan_level<'m, D: Design>(
    glob: &'m PlannerGlobal<'m, D>,
    query: &'m Query<'m, D>,
    parent: Option<Root<'m, D>>,
    goal: Goal<'m, D>,
) -> Result<Root<'m, D>> {
    guard_by_calling!(plan_level(glob, query, parent, goal));
    glob.spend(LEVEL_WORK + query.range_table.len() + query.target_list.len());
    let root = PlannerInfo::new(glob, query, parent);
    if goal.recursive {
        root.upper.work_table_param.set(Some(new_signal(root)));
    }
    flatten(root)?;
    let has_having = query.having.get().is_some();
    let grouping_sets = simplify(root)?;
    let final_rel = upper::plan_upper(root, goal, has_having, grouping_sets)?;
    charge_init_plans(root, final_rel);
    final_rel.set_cheapest(root.mcx);
    Ok(root)
}

/// Brings into the level's join tree all that can be planned together with it.
fn flatten<D: Design>(root: Root<'_, D>) -> Result<()> {
    let query = root.query;
    if !query.ctes.is_empty() {
        subplan::plan_ctes(root)?;
    }
    prep::merge_to_join(root);
    prep::replace_empty_from(root);
    if query.has_sublinks.get() {
        prep::pull_up_sublinks(root)?;
    }
    prep::simplify_function_rtes(root)?;
    prep::expand_virtual_columns(root)?;
    prep::pull_up_subqueries(root)?;
    if query.set_operations.get().is_some() && root.upper.work_table_param.get().is_none() {
        prep::flatten_union_all(root)?;
    }
    Ok(())
}

/// Simplifies the level's expressions and then its joins. Returns its grouping sets, spelled out.
fn simplify<'m, D: Design>(root: Root<'m, D>) -> Result<GroupingSets<'m, D>> {
    let query = root.query;
    let survey = Survey::of(root);
    row_marks::mark_rows(root)?;
    expressions::preprocess_level(root, survey.joins)?;
    let grouping_sets = grouped::expand_grouping_sets(root);
    if let Some(group) = survey.group {
        grouped::substitute_keys(root, group, grouping_sets);
    }
    if query.has_target_srfs.get() {
        query.has_target_srfs.set(prep::has_set_call(&query.target_list));
    }
    if query.having.get().is_some() {
        grouped::move_having(root, survey.group, grouping_sets)?;
    }
    if survey.outer_joins {
        prep::reduce_outer_joins(root);
    }
    if survey.outer_joins || survey.results {
        prep::remove_useless_results(root);
    }
    Ok(grouping_sets)
}

/// Which kinds of entry the range table has, so that whole phases can be skipped.
#[derive(Default)]
struct Survey {
    joins: bool,
    outer_joins: bool,
    results: bool,
    group: Option<RtIndex>,
}

impl Survey {
    fn of<D: Design>(root: Root<'_, D>) -> Survey {
        let mut survey = Survey::default();
        for (entry, index) in root.query.range_table.iter().zip(1..) {
            match entry.source.get() {
                RteSource::Join(join) => {
                    survey.joins = true;
                    survey.outer_joins |= !matches!(join.join_type, JoinType::Inner | JoinType::Semi);
                }
                RteSource::Result => survey.results = true,
                RteSource::Group(_) => survey.group = Some(RtIndex(index)),
                _ => {}
            }
            root.has_lateral_references.set(root.has_lateral_references.get() | entry.lateral.get());
            root.security_level.set(root.security_level.get().max(entry.security_quals.get().len() as u32));
        }
        survey
    }
}
