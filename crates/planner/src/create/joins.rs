//! Joins, and the nodes that sort, store, hash or deduplicate their inputs.

use pgloop_catalog::{oids, strategy};
use pgloop_nodes::expr::{Expr, Exprs, OpExpr, PlaceHolderVar};
use pgloop_nodes::plan::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;

use super::{Builder, PlanRef, Wanted, cost_of, estimate_of, with_cost};
use crate::cost::{CPU_OPERATOR_COST, sort_cost};
use crate::estimate::partial_sort_cost;
use crate::order::common_pathkeys;
use crate::state::{Clause, Clauses, Cost, JoinPath, MergeInfo, PathKeys, PathRef, Relids, UniqueMethod};

impl<'m, D: Design> Builder<'m, D> {
    #[doc(alias = "create_nestloop_plan")]
    pub(super) fn nested_loop(self, path: PathRef<'m, D>, join: &JoinPath<'m, D>) -> Result<PlanRef<'m, D>> {
        let (outer_rels, outer_relids) = (&self.root.upper.outer_rels, join.outer.parent.relids);
        let mut outer = self.plan(join.outer, Wanted::Columns)?;
        let around = outer_rels.replace(outer_rels.get().union(self.mcx, outer_relids));
        let inner = self.plan(join.inner, Wanted::Columns)?;
        outer_rels.set(around);
        let params = self.take_params(outer_relids);
        // A parameter must be a plain column of the outer input.
        for param in params {
            if let Some(placeholder) = param.value.get().get::<PlaceHolderVar<D>>() {
                let value = PlaceHolderVar { arg: self.with_params(placeholder.arg), ..placeholder.clone() };
                let mut targets = outer.targets.get();
                self.column_for(&mut targets, Expr::new(self.mcx, value), true);
                outer = self.retarget(outer, targets);
            }
        }
        Ok(self.join(path, join, List::NIL, JoinMethod::NestLoop { params }, [outer, inner]))
    }

    #[doc(alias = "create_mergejoin_plan")]
    pub(super) fn merge_join(
        self,
        path: PathRef<'m, D>,
        join: &JoinPath<'m, D>,
        merge: &MergeInfo<'m, D>,
    ) -> Result<PlanRef<'m, D>> {
        let outer_relids = join.outer.parent.relids;
        let outer =
            self.sorted_input(join.outer, merge.outer_sort, common_pathkeys(merge.outer_sort, join.outer.pathkeys))?;
        let mut inner = self.sorted_input(join.inner, merge.inner_sort, 0)?;
        if merge.materialize_inner {
            // This Materialize keeps only the rows since the last mark, so it is costed as never spilling.
            let (Cost { startup, total }, estimate) = (cost_of(inner), inner.estimate.get());
            let estimate = with_cost(estimate, Cost { startup, total: total + CPU_OPERATOR_COST * estimate.rows });
            inner = self.mcx.node(Plan::new(PlanKind::Material, inner.targets.get(), Some(inner), estimate));
        }
        let outer_order = if merge.outer_sort.is_empty() { join.outer.pathkeys } else { merge.outer_sort };
        let mut orders = Buffer::with_capacity(self.mcx, merge.clauses.len());
        for clause in merge.clauses {
            let class = clause.classes_from(outer_relids).0;
            let key = outer_order.iter().find(|key| std::ptr::eq(class, key.class));
            let Some((key, member)) = key.and_then(|key| Some((key, key.class.members.first()?))) else {
                bail!(INTERNAL_ERROR, "the outer side of a merge join is not in the order of its clauses");
            };
            orders.push(self.mcx, self.sort_key(key, member.type_oid, 0)?);
        }
        let clauses = merge.clauses.map(self.mcx, |clause| self.outer_first(clause, outer_relids).into());
        let method = JoinMethod::Merge { clauses, orders: orders.into_slice() };
        Ok(self.join(path, join, merge.clauses, method, [outer, inner]))
    }

    fn sorted_input(self, input: PathRef<'m, D>, order: PathKeys<'m, D>, presorted: usize) -> Result<PlanRef<'m, D>> {
        if order.is_empty() {
            return self.plan(input, Wanted::Columns);
        }
        let cost = match presorted {
            0 => sort_cost(input.total_cost(), input.rows, input.width(), None),
            _ => partial_sort_cost(self.root, input, order, presorted, None),
        };
        self.sort(self.plan(input, Wanted::Narrow)?, order, presorted, with_cost(estimate_of(input), cost))
    }

    #[doc(alias = "create_hashjoin_plan")]
    pub(super) fn hash_join(
        self,
        path: PathRef<'m, D>,
        join: &JoinPath<'m, D>,
        hash_clauses: Clauses<'m, D>,
    ) -> Result<PlanRef<'m, D>> {
        let mcx = self.mcx;
        let (outer, inner) = (self.plan(join.outer, Wanted::Columns)?, self.plan(join.inner, Wanted::Narrow)?);
        let tests = hash_clauses.map(mcx, |clause| self.outer_first(clause, join.outer.parent.relids));
        let side = |place: usize| List::collect(mcx, tests.iter().filter_map(|test| test.args.nth(place)));
        let estimate = Estimate { startup_cost: inner.estimate.get().total_cost, ..inner.estimate.get() };
        let table = mcx.node(Plan::new(PlanKind::Hash { keys: side(1) }, inner.targets.get(), Some(inner), estimate));
        let method = JoinMethod::Hash {
            clauses: tests.map(mcx, Expr::from),
            operators: tests.map(mcx, |test| test.operator),
            collations: tests.map(mcx, |test| test.input_collation.get()),
            keys: side(0),
        };
        Ok(self.join(path, join, hash_clauses, method, [outer, table]))
    }

    /// A merge or hash clause, commuted if need be so that its left operand comes from `outer`.
    #[doc(alias = "get_switched_clauses")]
    fn outer_first(self, clause: Clause<'m, D>, outer: Relids<'m>) -> &'m OpExpr<'m, D> {
        let test = clause.expr.get::<OpExpr<D>>().expect("a merge or hash clause is an operator");
        match test.args.exactly() {
            Some([left, right]) if !clause.left_is_from(outer) => {
                let commuted = self.root.catalog.operator(self.root.catalog.operator(test.operator).commutator);
                let args = List::of(self.mcx, [right, left]);
                self.mcx.node(OpExpr { operator: commuted.oid, function: commuted.function, args, ..test.clone() })
            }
            _ => test,
        }
    }

    /// The node itself. The clauses that `method` tests are `enforced`.
    fn join(
        self,
        path: PathRef<'m, D>,
        join: &JoinPath<'m, D>,
        enforced: Clauses<'m, D>,
        method: JoinMethod<'m, D>,
        [outer, inner]: [PlanRef<'m, D>; 2],
    ) -> PlanRef<'m, D> {
        let clauses = self.in_testing_order(join.clauses);
        let adds_nulls = !matches!(join.join_type, JoinType::Inner | JoinType::Semi | JoinType::RightSemi);
        let is_filter = |clause: Clause<'m, D>| adds_nulls && clause.is_filter_at(path.parent.relids);
        let matching =
            self.conditions(clauses.iter().filter(|&clause| !is_filter(clause) && !enforced.contains_same(clause)));
        let (join_type, inner_unique, quals) = (join.join_type, join.inner_unique, self.parameterized(path, matching));
        let plan = self.computing(path, PlanKind::Join(Join { join_type, inner_unique, method, quals }), Some(outer));
        plan.inner.set(Some(inner));
        plan.quals.set(self.parameterized(path, self.conditions(clauses.iter().filter(|&clause| is_filter(clause)))));
        self.gated(path, plan, self.gates(join.clauses))
    }

    /// The right side of a semijoin, with one row for each value of `exprs`.
    #[doc(alias = "create_unique_plan")]
    pub(super) fn unique_input(
        self,
        path: PathRef<'m, D>,
        mut input: PlanRef<'m, D>,
        method: UniqueMethod,
        exprs: Exprs<'m, D>,
        operators: List<'m, Oid, D>,
    ) -> Result<PlanRef<'m, D>> {
        if method == UniqueMethod::Nothing {
            return Ok(input);
        }
        let own = self.targets(path);
        let mut targets = own;
        exprs.iter().for_each(|expr| _ = self.column_for(&mut targets, expr, false));
        if method == UniqueMethod::Sort || targets.len() > own.len() {
            input = self.retarget(input, targets);
        }
        let (mut keys, mut order, mut columns) = (Buffer::new(), Buffer::new(), input.targets.get());
        for (expr, operator) in exprs.iter().zip(operators) {
            let (column, collation) = (self.column_for(&mut columns, expr, false), expr.collation());
            let equality = if method == UniqueMethod::Hash {
                self.right_hand_operator(operator, oids::method::HASH, strategy::HASH_EQUAL)?
            } else {
                let less = self.right_hand_operator(operator, oids::method::BTREE, strategy::LESS)?;
                order.push(self.mcx, SortKey { column, operator: less, collation, nulls_first: false });
                self.right_hand_operator(operator, oids::method::BTREE, strategy::EQUAL)?
            };
            keys.push(self.mcx, GroupKey { column, equality, collation });
        }
        let keys = keys.into_slice();
        if method == UniqueMethod::Hash {
            let (strategy, groups) = (AggStrategy::Hashed, path.rows);
            let kind = PlanKind::Agg(Agg { strategy, keys, groups, grouping_sets: List::NIL, chain: List::NIL });
            return Ok(self.mcx.node(Plan::new(kind, own, Some(input), estimate_of(path))));
        }
        Ok(self.passing(path, PlanKind::Unique { keys }, self.plain_sort(input, order.into_slice(), None)))
    }

    /// The operator that does `strategy` for the right-hand type of `equality`, which may compare two types.
    fn right_hand_operator(self, equality: Oid, method: Oid, strategy: u16) -> Result<Oid> {
        let catalog = self.root.catalog;
        let mut members = catalog.memberships(equality).filter(|member| member.method == method);
        members
            .find_map(|member| catalog.family_member(member.family, member.right, member.right, strategy))
            .ok_or_else(|| error!(INTERNAL_ERROR, "operator {equality} has no family that can make its input unique"))
    }
}
