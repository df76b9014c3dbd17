//! What the columns and parameters in a node's expressions stand for.

use std::collections::{HashMap, HashSet};

use pgloop_base::limits::MAX_NAME_BYTES;
use pgloop_catalog::Catalog;
use pgloop_nodes::expr::{Expr, SubPlan, Var};
use pgloop_nodes::plan::{Join, JoinMethod, Plan, PlanKind, PlannedStmt, ScanMethod};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, RangeTblEntry, RtIndex, RteSource, TargetList};

use super::ExplainOptions;
use super::spelling::identifier;

/// A statement, with the names that its relations go by.
pub(super) struct Statement<'c, 'm, D: Design> {
    pub catalog: &'c Catalog,
    pub planned: &'m PlannedStmt<'m, D>,
    pub options: ExplainOptions,
    /// Whether it reads enough relations for a bare column name to be unclear.
    pub qualifies: bool,
    entries: Vec<&'m RangeTblEntry<'m, D>>,
    /// Unique among the relations that the plan reads, and `None` for the others.
    names: Vec<Option<String>>,
    parents: HashMap<RtIndex, RtIndex>,
}

impl<'c, 'm, D: Design> Statement<'c, 'm, D> {
    pub(super) fn new(catalog: &'c Catalog, planned: &'m PlannedStmt<'m, D>, options: ExplainOptions) -> Self {
        let entries: Vec<_> = planned.range_table.iter().collect();
        let used = relations_used(planned);
        let wanted = entries.iter().enumerate().map(|(at, entry)| {
            let name = match entry.relation() {
                Some(oid) if !entry.aliased => catalog.relation(oid).name.as_str(),
                _ => entry.names.get().name.as_str(),
            };
            used.contains(&(at + 1)).then_some(name)
        });
        let names = unique_names(wanted.collect());
        let sources = entries.iter().filter(|entry| !matches!(entry.source.get(), RteSource::Group(_))).count();
        let parents = planned.append_relations.iter().map(|link| (link.child, link.parent)).collect();
        Statement { catalog, planned, options, qualifies: sources > 1, entries, names, parents }
    }

    pub(super) fn entry(&self, rel: RtIndex) -> &'m RangeTblEntry<'m, D> {
        self.entries[rel.get() - 1]
    }

    pub(super) fn name(&self, rel: RtIndex) -> &str {
        self.names[rel.get() - 1].as_deref().unwrap_or_else(|| self.entry(rel).names.get().name.as_str())
    }

    /// The name of a relation's column. Under an `Append` that reads `parents`, a child table goes by its parent's name.
    pub(super) fn column(&self, var: &Var<'m>, parents: &[Bitset<'m>], qualify: bool) -> String {
        let entry = self.entry(var.rel);
        let ancestors = std::iter::successors(self.parents.get(&var.rel), |rel| self.parents.get(rel));
        let shown = ancestors
            .take_while(|&&rel| self.entry(rel).relation().is_some())
            .last()
            .filter(|rel| parents.iter().any(|set| set.contains(rel.get())))
            .map_or(var.rel, |&rel| rel);
        let column = match (var.attno, entry.relation()) {
            (0, _) => return format!("{}.*", identifier(self.name(shown))),
            (..0, Some(oid)) => self.catalog.relation(oid).column(var.attno).map(|column| column.name.as_str()),
            (attno, _) => entry.names.get().columns.nth((attno as usize).wrapping_sub(1)).map(Str::as_str),
        };
        let column = identifier(column.unwrap_or("?column?"));
        if qualify && self.names[shown.get() - 1].is_some() {
            format!("{}.{column}", identifier(self.name(shown)))
        } else {
            column
        }
    }
}

fn relations_used<'m, D: Design>(planned: &PlannedStmt<'m, D>) -> HashSet<usize> {
    let (mut used, mut reached) = (HashSet::new(), HashSet::new());
    let mut pending = vec![planned.plan];
    while let Some(plan) = pending.pop() {
        let calls =
            plan.init_plans.get().iter().chain(plan.called_subplans()).filter(|call| reached.insert(call.plan_id));
        pending.extend(calls.filter_map(|call| planned.subplan(call.plan_id)).chain(plan.inputs()));
        match plan.kind.get() {
            PlanKind::Scan { rel, .. } => used.extend([rel.get()]),
            PlanKind::Append { parents, .. } | PlanKind::MergeAppend { parents, .. } => used.extend(parents),
            PlanKind::ModifyTable(modify) => {
                used.insert(modify.nominal_relation.get().get());
                used.extend(modify.result_relations.get().iter().map(RtIndex::get));
                let excluded = modify.on_conflict.as_ref().and_then(|clause| clause.excluded_targets.get().first());
                used.extend(excluded.and_then(|entry| entry.expr.get().get::<Var>()).map(|var| var.rel.get()));
            }
            _ => {}
        }
    }
    used
}

/// Numbers the names that repeat: `t`, `t_1`, `t_2`.
fn unique_names(wanted: Vec<Option<&str>>) -> Vec<Option<String>> {
    let mut repeats: HashMap<String, u32> = HashMap::new();
    let mut make_unique = |name: &str| {
        let mut unique = name.to_owned();
        while repeats.contains_key(&unique) {
            let count = repeats.entry(name.to_owned()).or_default();
            *count += 1;
            let suffix = format!("_{count}");
            unique = format!("{}{suffix}", &name[..name.floor_char_boundary(MAX_NAME_BYTES - suffix.len())]);
        }
        repeats.insert(unique.clone(), 0);
        unique
    };
    wanted.into_iter().map(|name| name.map(&mut make_unique)).collect()
}

/// A node, and the way down to it.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a, 'm, D: Design> {
    pub plan: &'m Plan<'m, D>,
    pub parent: Option<&'a Scope<'a, 'm, D>>,
    /// The call that runs it, if it is the top of a subplan.
    pub call: Option<&'m SubPlan<'m, D>>,
}

/// Where an `Exec` parameter gets its value.
pub(super) enum Source<'a, 'm, D: Design> {
    /// An expression of a node above.
    Passed(Expr<'m, D>, &'a Scope<'a, 'm, D>),
    /// A column, from 1, of a subplan's result.
    Result(&'m SubPlan<'m, D>, usize),
}

impl<'a, 'm, D: Design> Scope<'a, 'm, D> {
    pub(super) fn below(&'a self, plan: &'m Plan<'m, D>) -> Self {
        Scope { plan, parent: Some(self), call: None }
    }

    /// What a column of one of the node's inputs holds, and the node that computes it.
    pub(super) fn input_column(&self, rel: RtIndex, column: AttrNumber) -> Option<(Expr<'m, D>, &'m Plan<'m, D>)> {
        let of_input = |input: &'m Plan<'m, D>| (input.targets.get(), input);
        let (targets, owner): (TargetList<'m, D>, _) = match (rel, self.plan.kind.get()) {
            (RtIndex::INDEX, PlanKind::Scan { method: ScanMethod::IndexOnly { columns, .. }, .. }) => {
                (columns, self.plan)
            }
            (RtIndex::INNER, PlanKind::ModifyTable(modify)) => match &modify.on_conflict {
                Some(clause) => (clause.excluded_targets.get(), self.plan),
                None => of_input(self.plan.outer.get()?),
            },
            (RtIndex::INNER, _) => of_input(self.plan.inner.get()?),
            _ => of_input(self.plan.inputs().next()?),
        };
        Some((targets.iter().find(|entry| entry.resno.get() == column)?.expr.get(), owner))
    }

    pub(super) fn param_source(&'a self, param: u32) -> Option<Source<'a, 'm, D>> {
        let place_in = |params: List<'m, u32, D>| params.iter().position(|id| id == param);
        std::iter::successors(Some(self), |scope| scope.parent).find_map(|scope| {
            let mut setters = scope.plan.init_plans.get().iter().chain(scope.plan.called_subplans());
            if let Some(source) = setters.find_map(|it| Some(Source::Result(it, place_in(it.set_params)? + 1))) {
                return Some(source);
            }
            let parent = scope.parent?;
            let value = match (scope.call, parent.plan.kind.get()) {
                (Some(call), _) => call.args.nth(place_in(call.passed_params)?),
                (None, PlanKind::Join(Join { method: JoinMethod::NestLoop { params }, .. })) => {
                    params.iter().find(|passed| passed.param == param).map(|passed| passed.value.get())
                }
                _ => None,
            };
            Some(Source::Passed(value?, parent))
        })
    }
}

/// `InitPlan 1`, `SubPlan 2` or `CTE name`.
pub(super) fn subplan_name<D: Design>(subplan: &SubPlan<'_, D>) -> String {
    match subplan.cte_name {
        Some(name) => format!("CTE {name}"),
        None => format!("{} {}", if subplan.is_init_plan { "InitPlan" } else { "SubPlan" }, subplan.plan_id),
    }
}
