//! What finishing does to each kind of node.

use pgloop_nodes::expr::{Expr, ExprKind, Var};
use pgloop_nodes::plan::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{RtIndex, TargetEntry};

use super::resolve::Input;
use super::{Level, PlanRef};
use crate::create::add_cost;
use crate::subplan_calls::init_plan_cost;

/// A node's conditions are taken to be tested on this many rows for each that passes.
const TESTS_PER_ROW: f64 = 2.0;

impl<'m, D: Design> Level<'_, 'm, D> {
    /// Resolves a node and all below it. Returns the node that takes its place.
    #[doc(alias = "set_plan_refs")]
    pub(super) fn finish(self, plan: PlanRef<'m, D>) -> PlanRef<'m, D> {
        guard_by_calling!(self.finish(plan));
        match plan.kind.get() {
            PlanKind::Scan { rel, method: ScanMethod::Subquery { plan: subplan } } => {
                self.subquery_scan(plan, rel, subplan)
            }
            PlanKind::Append { members, .. } | PlanKind::MergeAppend { members, .. } => self.append(plan, members),
            _ => {
                self.resolve(plan);
                plan.outer.update(|input| input.map(|input| self.finish(input)));
                plan.inner.update(|input| input.map(|input| self.finish(input)));
                plan
            }
        }
    }

    fn input(self, side: RtIndex, input: &Cell<Option<PlanRef<'m, D>>>) -> Input<'m, D> {
        Input::new(self.root.mcx, side, input.get().map_or(List::NIL, |input| input.targets.get()))
    }

    fn resolve(self, plan: PlanRef<'m, D>) {
        let kind = plan.kind.get();
        match kind {
            PlanKind::Scan { rel, method } => self.scan(plan, rel, method),
            PlanKind::Join(join) => self.join(plan, join),
            PlanKind::ModifyTable(modify) => self.modify_table(plan, modify),
            PlanKind::BitmapAnd { members } | PlanKind::BitmapOr { members } => {
                members.iter().for_each(|member| _ = self.finish(member));
            }
            PlanKind::Result { .. } if plan.outer.get().is_none() => {
                self.expressions(plan, &[]);
                self.resolver(&[], 1.0).update(&plan.kind);
            }
            PlanKind::Result { .. }
            | PlanKind::ProjectSet
            | PlanKind::Group { .. }
            | PlanKind::Agg(_)
            | PlanKind::WindowAgg(_) => {
                if matches!(kind, PlanKind::Agg(agg) if !agg.grouping_sets.is_empty()) {
                    plan.targets.update(|targets| self.before_grouping(targets));
                    plan.quals.update(|quals| self.before_grouping(quals));
                }
                let inputs = [self.input(RtIndex::OUTER, &plan.outer)];
                self.expressions(plan, &inputs);
                // A Result's one-time filter is tested before any row is read, so it cannot refer to the input.
                let per_row = if matches!(kind, PlanKind::Result { .. }) { &[][..] } else { &inputs };
                self.resolver(per_row, 1.0).update(&plan.kind);
            }
            PlanKind::Hash { .. } => {
                self.resolver(&[self.input(RtIndex::OUTER, &plan.outer)], rows(plan)).update(&plan.kind);
                self.pass_through(plan);
            }
            PlanKind::Limit { .. } | PlanKind::Memoize { .. } => {
                self.resolver(&[], 1.0).update(&plan.kind);
                self.pass_through(plan);
            }
            _ => self.pass_through(plan),
        }
    }

    /// The targets and conditions of a node that computes them.
    fn expressions(self, plan: PlanRef<'m, D>, inputs: &[Input<'m, D>]) {
        let mut resolver = self.resolver(inputs, rows(plan));
        match inputs {
            [_] => plan.targets.update(|targets| resolver.targets(targets)),
            _ => resolver.update(&plan.targets),
        }
        self.resolver(inputs, TESTS_PER_ROW * rows(plan)).update(&plan.quals);
    }

    /// The targets of a node that returns its input's rows as they are. Constants stay, for EXPLAIN to show.
    #[doc(alias = "set_dummy_tlist_references")]
    fn pass_through(self, plan: PlanRef<'m, D>) {
        let mcx = self.root.mcx;
        let column = |entry: &'m TargetEntry<'m, D>| {
            let (value, place) = (entry.expr.get(), entry.resno.get());
            let var = match value.kind() {
                ExprKind::Const(_) => return entry,
                ExprKind::Var(var) => {
                    Var { rel: RtIndex::OUTER, attno: place, syntactic_rel: self.flat(var.syntactic_rel), ..*var }
                }
                _ => Var { syntactic_rel: RtIndex(0), ..Var::new(RtIndex::OUTER, place, value.full_type()) },
            };
            mcx.node(TargetEntry { expr: Cell::new(Expr::new(mcx, var)), ..entry.clone() })
        };
        plan.targets.update(|targets| targets.map(mcx, column));
    }

    fn scan(self, plan: PlanRef<'m, D>, rel: RtIndex, method: ScanMethod<'m, D>) {
        let mcx = self.root.mcx;
        if let ScanMethod::IndexOnly { columns, .. } = method {
            // A junk column is one that the index cannot give back.
            let returnable = List::collect(mcx, columns.iter().filter(|column| !column.junk.get()));
            self.expressions(plan, &[Input::new(mcx, RtIndex::INDEX, returnable)]);
        } else {
            self.expressions(plan, &[]);
        }
        plan.kind.set(PlanKind::Scan { rel: self.flat(rel), method: self.resolver(&[], 1.0).apply(method) });
    }

    /// A scan that only repeats its subquery's columns is dropped.
    #[doc(alias = "set_subqueryscan_references")]
    fn subquery_scan(self, plan: PlanRef<'m, D>, rel: RtIndex, subplan: PlanRef<'m, D>) -> PlanRef<'m, D> {
        let subroot = self.root.rel(rel.get()).base().subroot.get().expect("a scanned subquery has been planned");
        let subplan = self.statement.add_level(subroot, subplan);
        let (own, below) = (plan.targets.get(), subplan.targets.get());
        let repeats = |(own, below): (&TargetEntry<'m, D>, &TargetEntry<'m, D>)| {
            own.junk == below.junk
                && match own.expr.get().kind() {
                    ExprKind::Var(var) => var.attno == below.resno.get(),
                    ExprKind::Const(_) => own.expr.equal(&below.expr),
                    _ => false,
                }
        };
        if plan.quals.get().is_empty() && own.len() == below.len() && own.iter().zip(below).all(repeats) {
            return self.replace_with_input(plan, subplan);
        }
        self.scan(plan, rel, ScanMethod::Subquery { plan: subplan });
        plan
    }

    /// An Append or MergeAppend with a single member is dropped.
    #[doc(alias = "set_append_references")]
    fn append(self, plan: PlanRef<'m, D>, members: Plans<'m, D>) -> PlanRef<'m, D> {
        let mcx = self.root.mcx;
        if let Some(only) = members.single() {
            return self.replace_with_input(plan, self.finish(only));
        }
        let mut kind = plan.kind.get();
        if let PlanKind::Append { members, parents, pruning }
        | PlanKind::MergeAppend { members, parents, pruning, .. } = &mut kind
        {
            *pruning = self.resolver(&[], 1.0).apply(*pruning);
            *members = members.map(mcx, |member| self.finish(member));
            *parents = Bitset::collect(mcx, parents.iter().map(|parent| parent + self.offset as usize));
        }
        plan.kind.set(kind);
        self.pass_through(plan);
        plan
    }

    /// The input takes over the node's init plans and the names of its columns.
    fn replace_with_input(self, plan: PlanRef<'m, D>, input: PlanRef<'m, D>) -> PlanRef<'m, D> {
        let init_plans = plan.init_plans.get();
        if !init_plans.is_empty() {
            add_cost(input, init_plan_cost(init_plans));
            input.init_plans.update(|own| init_plans.concat_copy(self.root.mcx, own).share());
        }
        for (entry, upper) in input.targets.get().iter().zip(plan.targets.get()) {
            entry.name.set(upper.name.get());
            entry.sort_group_ref.set(upper.sort_group_ref.get());
            entry.junk.set(upper.junk.get());
        }
        input
    }

    #[doc(alias = "set_join_references")]
    fn join(self, plan: PlanRef<'m, D>, mut join: Join<'m, D>) {
        let inputs = [self.input(RtIndex::OUTER, &plan.outer), self.input(RtIndex::INNER, &plan.inner)];
        let mut both = self.resolver(&inputs, TESTS_PER_ROW * rows(plan));
        let mut outer = self.resolver(&inputs[..1], TESTS_PER_ROW * rows(plan));
        join.quals = both.apply(join.quals);
        match &mut join.method {
            JoinMethod::NestLoop { params } => params.iter().for_each(|param| outer.update(&param.value)),
            JoinMethod::Merge { clauses, .. } => *clauses = both.apply(*clauses),
            JoinMethod::Hash { clauses, keys, .. } => (*clauses, *keys) = (both.apply(*clauses), outer.apply(*keys)),
        }
        plan.kind.set(PlanKind::Join(join));
        // Above an outer join, an expression of nulled columns is not the one that was computed below it.
        self.expressions(plan, &inputs.map(Input::only_columns));
    }

    fn modify_table(self, plan: PlanRef<'m, D>, modify: &'m ModifyTable<'m, D>) {
        let (mcx, tables, calls) = (self.root.mcx, modify.result_relations.get(), rows(plan));
        self.resolver(&[], 1.0).update(&modify.check_options);
        if !modify.returning.get().is_empty() || !modify.merge_actions.is_empty() {
            let input = [self.input(RtIndex::OUTER, &plan.outer).only_columns()];
            let resolver = |table| self.resolver(&input, calls).owning(table);
            let returning = modify.returning.get().iter().zip(tables).map(|(list, table)| resolver(table).apply(list));
            modify.returning.set(List::collect(mcx, returning));
            plan.targets.set(modify.returning.get().first().unwrap_or_default());
            let conditions = modify.merge_join_conditions.get().iter().zip(tables);
            modify
                .merge_join_conditions
                .set(List::collect(mcx, conditions.map(|(it, table)| resolver(table).apply(it))));
            for (steps, table) in modify.merge_actions.iter().zip(tables) {
                for step in steps {
                    resolver(table).update(&step.targets);
                    resolver(table).update(&step.quals);
                }
            }
        }
        if let Some(clause) = modify.on_conflict.as_ref().filter(|clause| clause.updates) {
            let excluded = [Input::new(mcx, RtIndex::INNER, clause.excluded_targets.get()).only_columns()];
            let mut resolver = self.resolver(&excluded, calls).owning(modify.nominal_relation.get());
            resolver.update(&clause.set);
            resolver.update(&clause.quals);
            self.resolver(&[], 1.0).update(&clause.excluded_targets);
        }
        modify.nominal_relation.update(|rel| self.flat(rel));
        if self.offset > 0 {
            modify.result_relations.set(tables.map(mcx, |table| self.flat(table)));
        }
        self.statement.result_relations.extend(mcx, modify.result_relations.get());
    }
}

fn rows<D: Design>(plan: &Plan<'_, D>) -> f64 {
    plan.estimate.get().rows
}
