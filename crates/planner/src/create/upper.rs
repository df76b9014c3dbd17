//! The nodes above the joins.

use pgloop_nodes::expr::{Expr, Exprs, Param, SubLinkType, Var, WindowFunc};
use pgloop_nodes::plan::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{SortGroupClauses, target_expr};
use pgloop_nodes::tree::{any, replace};

use super::{Builder, PlanRef, Wanted, create_plan, estimate_of, same_values};
use crate::cost::expr_cost;
use crate::state::{ActiveWindow, Extreme, PathRef, Rollup, UpperStep};
use crate::subplan_calls::{add_init_plan, new_call};
use crate::upper::{can_project, first_row};

impl<'m, D: Design> Builder<'m, D> {
    pub(super) fn upper(
        self,
        path: PathRef<'m, D>,
        subpath: PathRef<'m, D>,
        step: UpperStep<'m, D>,
        wanted: Wanted,
    ) -> Result<PlanRef<'m, D>> {
        // What a node that passes its input's columns on needs of them, together with what is asked of it.
        let input = |own: Wanted| self.plan(subpath, own.max(wanted));
        let labelled = || self.plan(subpath, Wanted::Labelled);
        Ok(match step {
            UpperStep::Project => self.project(path, subpath, wanted)?,
            UpperStep::ProjectSet => {
                self.computing(path, PlanKind::ProjectSet, Some(self.plan(subpath, Wanted::Columns)?))
            }
            UpperStep::Sort { presorted } => {
                self.sort(input(Wanted::Narrow)?, path.pathkeys, presorted, estimate_of(path))?
            }
            UpperStep::Unique { keys } => {
                let input = input(Wanted::Labelled)?;
                self.passing(path, PlanKind::Unique { keys: self.unique_keys(input, path.pathkeys, keys)? }, input)
            }
            UpperStep::Group { clauses, quals } => {
                let input = labelled()?;
                self.grouping(path, PlanKind::Group { keys: self.group_keys(input, clauses)? }, input, quals)
            }
            UpperStep::Agg { strategy, clauses, quals, groups } => {
                let input = labelled()?;
                let keys = self.group_keys(input, clauses)?;
                let agg = Agg { strategy, keys, groups, grouping_sets: List::NIL, chain: List::NIL };
                self.grouping(path, PlanKind::Agg(agg), input, quals)
            }
            UpperStep::GroupingSets { strategy, rollups, quals } => {
                let input = labelled()?;
                self.grouping(path, PlanKind::Agg(self.grouping_sets(input, strategy, rollups)?), input, quals)
            }
            UpperStep::Window { window, is_last } => {
                self.window(path, self.plan(subpath, Wanted::Narrow)?, window, is_last)?
            }
            UpperStep::SetOp { right, op, all, hashed, clauses } => {
                self.set_operation(path, [subpath, right], clauses, |keys| {
                    PlanKind::SetOp(SetOp { op, all, hashed, keys })
                })?
            }
            UpperStep::RecursiveUnion { right, clauses } => {
                let work_table_param =
                    self.root.upper.work_table_param.get().expect("a recursive union has a work table");
                self.set_operation(path, [subpath, right], clauses, |keys| PlanKind::RecursiveUnion {
                    work_table_param,
                    keys,
                })?
            }
            UpperStep::LockRows { recheck_param } => self.passing(
                path,
                PlanKind::LockRows { marks: self.row_marks(), recheck_param },
                input(Wanted::Columns)?,
            ),
            UpperStep::Limit { offset, count, with_ties } => {
                let input = input(if with_ties { Wanted::Labelled } else { Wanted::Columns })?;
                let ties =
                    self.group_keys(input, if with_ties { self.root.query.sort_clause.get() } else { List::NIL })?;
                self.passing(path, PlanKind::Limit { offset, count, ties }, input)
            }
            UpperStep::ModifyTable { recheck_param } => self.modify_table(path, subpath, recheck_param)?,
        })
    }

    #[doc(alias = "create_projection_plan")]
    fn project(self, path: PathRef<'m, D>, subpath: PathRef<'m, D>, wanted: Wanted) -> Result<PlanRef<'m, D>> {
        let (input, targets) = if wanted > Wanted::Nothing && self.can_return_stored(path, wanted) {
            let input = self.plan(subpath, Wanted::Columns)?;
            self.label(input.targets.get(), path);
            (input, input.targets.get())
        } else if can_project(subpath) {
            (self.plan(subpath, Wanted::Nothing)?, self.targets(path))
        } else {
            let (input, targets) = (self.plan(subpath, Wanted::Columns)?, self.targets(path));
            if !same_values(targets, input.targets.get()) {
                let kind = PlanKind::Result { one_time_quals: List::NIL };
                return Ok(self.mcx.node(Plan::new(kind, targets, Some(input), estimate_of(path))));
            }
            (input, targets)
        };
        input.targets.set(targets);
        input.estimate.set(estimate_of(path));
        Ok(input)
    }

    fn cheapest_first(self, quals: Exprs<'m, D>) -> Exprs<'m, D> {
        self.sorted_by_rank(quals, |qual| (0, expr_cost(self.root.catalog, &qual).per_tuple))
    }

    fn grouping(
        self,
        path: PathRef<'m, D>,
        kind: PlanKind<'m, D>,
        input: PlanRef<'m, D>,
        quals: Exprs<'m, D>,
    ) -> PlanRef<'m, D> {
        let plan = self.computing(path, kind, Some(input));
        plan.quals.set(self.cheapest_first(quals));
        plan
    }

    /// The node computes the first rollup, and has a chain of nodes that describe the others.
    #[doc(alias = "create_groupingsets_plan")]
    fn grouping_sets(
        self,
        input: PlanRef<'m, D>,
        strategy: AggStrategy,
        rollups: List<'m, &'m Rollup<'m, D>, D>,
    ) -> Result<Agg<'m, D>> {
        let mcx = self.mcx;
        let pass = |rollup: &Rollup<'m, D>, strategy| {
            let grouping_sets = rollup.sets.map(mcx, |set| List::collect(mcx, 0..set.columns as u32));
            let keys = self.group_keys(input, rollup.clauses)?;
            Ok::<_, Error>(Agg { strategy, keys, groups: rollup.groups(), grouping_sets, chain: List::NIL })
        };
        let first = rollups.first().expect("grouping sets have a rollup");
        // The first sorted pass has the input's own order.
        let (mut has_sorted, mut chain) = (!first.hashed, OwnedList::new());
        for rollup in rollups.iter().skip(1) {
            let agg = match rollup {
                Rollup { hashed: true, .. } => pass(rollup, AggStrategy::Hashed)?,
                _ if rollup.clauses.is_empty() => pass(rollup, AggStrategy::Plain)?,
                _ => pass(rollup, AggStrategy::Sorted)?,
            };
            let sort = (!rollup.hashed && std::mem::replace(&mut has_sorted, true)).then(|| {
                let mut keys = Buffer::with_capacity(mcx, agg.keys.len());
                for (&GroupKey { column, collation, .. }, clause) in agg.keys.iter().zip(rollup.clauses) {
                    let operator = clause.ordering.unwrap_or_default();
                    keys.push(mcx, SortKey { column, operator, collation, nulls_first: clause.nulls_first });
                }
                let kind = PlanKind::Sort { keys: keys.into_slice(), presorted: 0 };
                mcx.node(Plan::new(kind, List::NIL, None, Estimate::default()))
            });
            chain.lappend(mcx, mcx.node(Plan::new(PlanKind::Agg(agg), List::NIL, sort, Estimate::default())));
        }
        Ok(Agg { chain: chain.share(), ..pass(first, strategy)? })
    }

    #[doc(alias = "create_windowagg_plan")]
    fn window(
        self,
        path: PathRef<'m, D>,
        input: PlanRef<'m, D>,
        window: &ActiveWindow<'m, D>,
        is_last: bool,
    ) -> Result<PlanRef<'m, D>> {
        let (clause, partition_by) = (window.clause, window.partition_by.get());
        let conditions = |own: bool| {
            let is_own = |expr: Expr<'m, D>| {
                expr.get::<WindowFunc<D>>().is_some_and(|call| call.window_ref == clause.window_ref)
            };
            let output = |expr: Expr<'m, D>| target_expr(self.root.target_list.get(), expr.get::<Var>()?.attno);
            let tests = self.root.query.run_conditions.iter().map(|test| replace(self.mcx, &test, output));
            List::collect(self.mcx, tests.filter(|test| any(test, is_own) == own))
        };
        let node = WindowAgg {
            name: window.name.get(),
            window_ref: clause.window_ref,
            frame_options: window.frame_options,
            keys: self.group_keys(input, partition_by.iter().chain(clause.order_by))?,
            partition_keys: partition_by.len() as u16,
            start_offset: clause.start_offset.get(),
            end_offset: clause.end_offset.get(),
            run_conditions: conditions(true),
        };
        let plan = self.computing(path, PlanKind::WindowAgg(node), Some(input));
        // Upper windows need every row, so only the topmost WindowAgg filters by the run conditions.
        plan.quals.set(if is_last { conditions(false) } else { List::NIL });
        Ok(plan)
    }

    fn set_operation(
        self,
        path: PathRef<'m, D>,
        [left, right]: [PathRef<'m, D>; 2],
        clauses: SortGroupClauses<'m, D>,
        kind: impl FnOnce(&'m [GroupKey]) -> PlanKind<'m, D>,
    ) -> Result<PlanRef<'m, D>> {
        let (left, right) = (self.plan(left, Wanted::Exact)?, self.plan(right, Wanted::Exact)?);
        let plan = self.computing(path, kind(self.group_keys(left, clauses)?), Some(left));
        plan.inner.set(Some(right));
        Ok(plan)
    }

    /// One row. Each MIN and MAX in it becomes an init plan, whose parameter `refs` puts in the aggregate's place.
    pub(super) fn group_result(
        self,
        path: PathRef<'m, D>,
        quals: Exprs<'m, D>,
        extremes: List<'m, &'m Extreme<'m, D>, D>,
    ) -> Result<PlanRef<'m, D>> {
        let mcx = self.mcx;
        for extreme in extremes {
            let plan = create_plan(extreme.root, mcx.node(first_row(mcx, extreme.path.parent, extreme.path)))?;
            let mut call = new_call(SubLinkType::Expr, extreme.param.full_type());
            call.set_params = List::collect(mcx, extreme.param.get::<Param>().map(|param| param.id));
            add_init_plan(self.root, extreme.root, plan, call);
        }
        self.root.upper.extremes.set(extremes);
        self.root.upper.needs_no_rows.set(true);
        Ok(self.computing(path, PlanKind::Result { one_time_quals: self.cheapest_first(quals) }, None))
    }
}
