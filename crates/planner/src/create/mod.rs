//! Makes the plan from the chosen path. Columns are still named by their relations; `refs` changes that.
//!
//! | File | Job |
//! | --- | --- |
//! | `scans`, `indexes` | scans; index and bitmap conditions |
//! | `joins` | joins, and the nodes that prepare their inputs |
//! | `nested` | the values that a nested loop passes to its inner side |
//! | `appends` | Append and MergeAppend |
//! | `sorts` | the columns that path keys stand for |
//! | `upper` | the steps above the joins |
//! | `modify`, `arbiters` | ModifyTable; the indexes that ON CONFLICT infers |

mod appends;
mod arbiters;
mod indexes;
mod joins;
mod modify;
mod nested;
mod scans;
mod sorts;
mod upper;

use pgloop_nodes::expr::{Datum, Expr, Exprs};
use pgloop_nodes::plan::{Estimate, Plan, PlanKind};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, TargetEntry, TargetList};

use crate::cost::{CPU_OPERATOR_COST, material_cost};
use crate::state::{Clause, Cost, Path, PathKind, PathRef, Root};
use crate::subplan_calls::init_plan_cost;

type PlanRef<'m, D> = &'m Plan<'m, D>;

/// What a node asks of its input's target list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wanted {
    /// Nothing: it is about to be replaced.
    Nothing,
    /// The path's columns, among any others. A scan may then return its rows as they are stored.
    Columns,
    /// The same, with their sort-group references.
    Labelled,
    /// No more than the path's columns, since they will be stored.
    Narrow,
    /// Just the path's columns, in order.
    Exact,
}

/// The plan for a whole level.
pub(crate) fn create_plan<'m, D: Design>(root: Root<'m, D>, path: PathRef<'m, D>) -> Result<PlanRef<'m, D>> {
    let plan = Builder { root, mcx: root.mcx }.plan(path, Wanted::Exact)?;
    if !matches!(plan.kind.get(), PlanKind::ModifyTable(_)) {
        name_output(root, plan);
    }
    if !root.upper.outer_params.is_empty() {
        bail!(INTERNAL_ERROR, "a parameter has no nested loop to supply it");
    }
    if !root.upper.init_plans.is_empty() {
        plan.init_plans.set(root.upper.init_plans.get());
    }
    Ok(plan)
}

/// Gives a level's last node the names and marks of its target list.
#[doc(alias = "apply_tlist_labeling")]
fn name_output<'m, D: Design>(root: Root<'m, D>, plan: PlanRef<'m, D>) {
    for (entry, written) in plan.targets.get().iter().zip(&root.target_list) {
        entry.name.set(written.name.get());
        entry.sort_group_ref.set(written.sort_group_ref.get());
        entry.junk.set(written.junk.get());
    }
}

/// Stores a finished plan's rows, so that they can be read again.
#[doc(alias = "materialize_finished_plan")]
pub(crate) fn materialize<'m, D: Design>(mcx: Mcx<'m, D>, input: PlanRef<'m, D>) -> PlanRef<'m, D> {
    let estimate = input.estimate.get();
    let cost = material_cost(cost_of(input), estimate.rows, estimate.width);
    let plan = mcx.node(Plan::new(PlanKind::Material, input.targets.get(), Some(input), with_cost(estimate, cost)));
    plan.init_plans.set(input.init_plans.take());
    add_cost(input, -init_plan_cost(plan.init_plans.get()));
    plan
}

/// Adds to the cost of a node's first row, and so of all.
pub(crate) fn add_cost<D: Design>(plan: &Plan<'_, D>, extra: f64) {
    let Cost { startup, total } = cost_of(plan);
    plan.estimate.update(|estimate| with_cost(estimate, Cost { startup: startup + extra, total: total + extra }));
}

fn cost_of<D: Design>(plan: &Plan<'_, D>) -> Cost {
    let estimate = plan.estimate.get();
    Cost { startup: estimate.startup_cost, total: estimate.total_cost }
}

fn with_cost(estimate: Estimate, cost: Cost) -> Estimate {
    Estimate { startup_cost: cost.startup, total_cost: cost.total, ..estimate }
}

#[inline]
fn estimate_of<D: Design>(path: &Path<'_, D>) -> Estimate {
    Estimate { startup_cost: path.startup_cost(), total_cost: path.total_cost(), rows: path.rows, width: path.width() }
}

/// Makes the nodes of one level.
#[derive(Clone, Copy)]
struct Builder<'m, D: Design> {
    root: Root<'m, D>,
    mcx: Mcx<'m, D>,
}

impl<'m, D: Design> Builder<'m, D> {
    #[doc(alias = "create_plan_recurse")]
    fn plan(self, path: PathRef<'m, D>, wanted: Wanted) -> Result<PlanRef<'m, D>> {
        guard_by_calling!(self.plan(path, wanted));
        match path.kind {
            PathKind::Upper { subpath, step } => self.upper(path, subpath, step, wanted),
            PathKind::GroupResult { quals, extremes } => self.group_result(path, quals, extremes),
            PathKind::NestLoop(join) => self.nested_loop(path, &join),
            PathKind::MergeJoin(join, merge) => self.merge_join(path, &join, &merge),
            PathKind::HashJoin { join, hash_clauses } => self.hash_join(path, &join, hash_clauses),
            PathKind::Append { children } => self.append(path, children, false, wanted),
            PathKind::MergeAppend { children } => self.append(path, children, true, wanted),
            PathKind::Material { subpath } => {
                Ok(self.passing(path, PlanKind::Material, self.plan(subpath, wanted.max(Wanted::Narrow))?))
            }
            PathKind::Memoize { subpath, keys, operators, binary, .. } => {
                let input = self.plan(subpath, wanted.max(Wanted::Narrow))?;
                Ok(self.passing(path, PlanKind::Memoize { keys: self.with_params(keys), operators, binary }, input))
            }
            PathKind::UniqueInput { subpath, method, exprs, operators } => {
                self.unique_input(path, self.plan(subpath, wanted.max(Wanted::Columns))?, method, exprs, operators)
            }
            _ => self.scan(path, wanted),
        }
    }

    /// A node that computes the path's target.
    #[inline]
    fn computing(self, path: PathRef<'m, D>, kind: PlanKind<'m, D>, input: Option<PlanRef<'m, D>>) -> PlanRef<'m, D> {
        self.mcx.node(Plan::new(kind, self.targets(path), input, estimate_of(path)))
    }

    /// A node that passes its input's columns on.
    #[inline]
    fn passing(self, path: PathRef<'m, D>, kind: PlanKind<'m, D>, input: PlanRef<'m, D>) -> PlanRef<'m, D> {
        self.mcx.node(Plan::new(kind, input.targets.get(), Some(input), estimate_of(path)))
    }

    #[doc(alias = "build_path_tlist")]
    fn targets(self, path: PathRef<'m, D>) -> TargetList<'m, D> {
        let entries = path.target.get().columns().zip(1..).map(|((expr, reference), place)| {
            let entry = self.mcx.node(TargetEntry::new(self.parameterized(path, expr), place, None, false));
            entry.sort_group_ref.set(reference);
            entry
        });
        List::collect(self.mcx, entries)
    }

    /// `plan` with these targets, under a Result if it cannot compute them.
    fn retarget(self, plan: PlanRef<'m, D>, targets: TargetList<'m, D>) -> PlanRef<'m, D> {
        if plan.can_project() || same_values(plan.targets.get(), targets) {
            plan.targets.set(targets);
            return plan;
        }
        self.mcx.node(Plan::new(
            PlanKind::Result { one_time_quals: List::NIL },
            targets,
            Some(plan),
            plan.estimate.get(),
        ))
    }

    /// The clauses in the order in which to test them: a security barrier's first, and otherwise the cheapest.
    #[doc(alias = "order_qual_clauses")]
    fn in_testing_order(self, clauses: List<'m, Clause<'m, D>, D>) -> List<'m, Clause<'m, D>, D> {
        self.sorted_by_rank(clauses, |clause| {
            let cost = clause.eval_cost(self.root.catalog).per_tuple;
            let is_harmless = clause.leakproof && cost < 10.0 * CPU_OPERATOR_COST;
            (if is_harmless { 0 } else { clause.security_level }, cost)
        })
    }

    /// A stable sort.
    #[inline(always)]
    fn sorted_by_rank<T: Item + 'm>(self, items: List<'m, T, D>, rank: impl Fn(T) -> (u32, f64)) -> List<'m, T, D> {
        if items.len() < 2 {
            return items;
        }
        let mut ranked = Buffer::with_capacity(self.mcx, items.len());
        for (place, item) in items.iter().enumerate() {
            // The bits of a cost, which is not negative, sort as it does.
            let (level, cost) = rank(item);
            ranked.push(self.mcx, ((level, cost.to_bits(), place), item));
        }
        ranked.sort_unstable_by_key(|(rank, _)| *rank);
        List::collect(self.mcx, ranked.iter().map(|&(_, item)| item))
    }

    /// The conditions of the clauses that are tested for each row.
    #[doc(alias = "extract_actual_clauses")]
    fn conditions(self, clauses: impl IntoIterator<Item = Clause<'m, D>>) -> Exprs<'m, D> {
        let tested = clauses.into_iter().filter(|clause| !clause.pseudoconstant && !is_true(clause.expr));
        List::collect(self.mcx, tested.map(|clause| clause.expr))
    }

    /// The conditions of the clauses that are tested once.
    #[inline(always)]
    fn gates(self, clauses: List<'m, Clause<'m, D>, D>) -> Exprs<'m, D> {
        if !self.root.has_pseudoconstants.get() {
            return List::NIL;
        }
        let gates = clauses.iter().filter(|clause| clause.pseudoconstant && !is_true(clause.expr));
        self.in_testing_order(List::collect(self.mcx, gates)).map(self.mcx, |clause| clause.expr)
    }

    /// `plan` under a Result with the one-time filters `gates`. They are assumed to pass, so the estimate stays.
    #[inline]
    #[doc(alias = "create_gating_plan")]
    fn gated(self, path: PathRef<'m, D>, plan: PlanRef<'m, D>, gates: Exprs<'m, D>) -> PlanRef<'m, D> {
        if gates.is_empty() {
            return plan;
        }
        let is_bare = matches!(plan.kind.get(), PlanKind::Result { one_time_quals } if one_time_quals.is_empty());
        let input = Some(plan).filter(|_| !is_bare || plan.outer.get().is_some());
        self.computing(path, PlanKind::Result { one_time_quals: self.parameterized(path, gates) }, input)
    }

    /// The column number of `value` among `targets`, to which it is added if need be.
    fn column_for(self, targets: &mut TargetList<'m, D>, value: Expr<'m, D>, junk: bool) -> AttrNumber {
        if let Some(entry) = targets.iter().find(|entry| is_same_value(entry.expr.get(), value)) {
            return entry.resno.get();
        }
        let place = targets.len() as AttrNumber + 1;
        *targets = targets.appended(self.mcx, self.mcx.node(TargetEntry::new(value, place, None, junk)));
        place
    }
}

fn is_true<D: Design>(expr: Expr<'_, D>) -> bool {
    matches!(expr.constant(), Some(Datum::Bool(true)))
}

fn same_values<'m, D: Design>(first: TargetList<'m, D>, second: TargetList<'m, D>) -> bool {
    first.len() == second.len() && first.iter().zip(second).all(|(first, second)| first.expr.equal(&second.expr))
}

/// Equality that ignores `nulling_rels`, since at one place in a plan a column has only one value.
#[inline]
pub(crate) fn is_same_value<'m, D: Design>(first: Expr<'m, D>, second: Expr<'m, D>) -> bool {
    use pgloop_nodes::expr::ExprKind::{PlaceHolderVar, Var};
    match (first.kind(), second.kind()) {
        (Var(first), Var(second)) => (first.rel, first.attno) == (second.rel, second.attno),
        (PlaceHolderVar(first), PlaceHolderVar(second)) => first.id == second.id,
        _ => first.equal(&second),
    }
}
