//! Works out, from the bottom up, the order that each node's rows are in, and checks it against what its reader needs.
//!
//! Which values are equal or constant is taken from the level's equivalence classes, whose conditions `clauses` checks.
//! That ordered partitions are appended in the order of their bounds is taken on trust.

use std::collections::HashSet;

use pgloop_catalog::{RelationKind, strategy};
use pgloop_nodes::expr::{Expr, OpExpr, Var};
use pgloop_nodes::plan::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, JoinType, RtIndex};

use super::values::{Equalities, Values};
use super::walk::{PlanRef, fault, subquery_of};
use crate::state::Root;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Direction {
    descending: bool,
    nulls_first: bool,
}

/// The order of some rows, in terms of the numbers that `Values` gives to expressions.
#[derive(Clone, Default)]
struct Order {
    /// Each key may be known under several numbers.
    keys: Vec<(Vec<usize>, Direction)>,
    /// Values that are constant in these rows, besides those that the level's equivalence classes make constant.
    fixed: Vec<usize>,
}

/// A key that a node needs. Without a direction, equal values need only be adjacent.
type Need = (usize, Option<Direction>);

pub(super) fn check_level<'m, D: Design>(root: Root<'m, D>, plan: PlanRef<'m, D>) -> Result<()> {
    let mut checker = Checker::new(root, plan, true);
    let order = checker.order_of(plan)?;
    let written = root.query.sort_clause.get().iter().filter_map(|clause| {
        let entry = plan.targets.get().iter().find(|entry| entry.sort_group_ref.get() == clause.target_ref)?;
        Some((entry.expr.get(), Direction { descending: clause.descending, nulls_first: clause.nulls_first }))
    });
    let needs: Vec<_> = written.map(|(value, direction)| (checker.key(value), Some(direction))).collect();
    let checked = checker.require(&order, &needs, "ORDER BY");
    // A set operation may sort its operand's finished rows again, within the operand's level.
    let is_operand = root.upper.set_operation_pathkeys.get().is_some();
    match (plan.kind.get(), plan.outer.get()) {
        (PlanKind::Sort { .. }, Some(finished)) if is_operand && checked.is_err() => {
            let order = checker.order_of(finished)?;
            checker.require(&order, &needs, "ORDER BY")
        }
        _ => checked,
    }
}

struct Checker<'m, D: Design> {
    root: Root<'m, D>,
    values: Values<'m, D>,
    equal: Equalities,
    constants: HashSet<usize>,
    /// False if only the order of the result is wanted, which saves looking below a sort.
    checks_inputs: bool,
}

impl<'m, D: Design> Checker<'m, D> {
    fn new(root: Root<'m, D>, plan: PlanRef<'m, D>, checks_inputs: bool) -> Self {
        let (values, equal, constants) = (Values::of_level(root, plan), Equalities::default(), HashSet::new());
        let mut checker = Checker { root, values, equal, constants, checks_inputs };
        for class in &root.classes {
            let numbers: Vec<_> = class.members.iter().map(|member| checker.values.number(member.expr)).collect();
            numbers.windows(2).for_each(|pair| checker.equal.join(pair[0], pair[1]));
            for members in class.child_members.get() {
                let varying = members.iter().filter(|member| member.expr.strip_relabels().constant().is_none());
                let numbers: Vec<_> = varying.map(|member| checker.values.number(member.expr)).collect();
                numbers.windows(2).for_each(|pair| checker.equal.join(pair[0], pair[1]));
            }
        }
        for class in root.classes.iter().filter(|class| class.has_const.get()) {
            let numbers: Vec<_> = class
                .members
                .iter()
                .chain(class.child_members.get().iter().flatten())
                .map(|it| checker.key(it.expr))
                .collect();
            checker.constants.extend(numbers);
        }
        checker
    }

    fn key(&mut self, value: Expr<'m, D>) -> usize {
        let number = self.values.number(value);
        if value.strip_relabels().constant().is_some() {
            self.constants.insert(self.equal.leader(number));
        }
        self.equal.leader(number)
    }

    fn column(&mut self, node: PlanRef<'m, D>, column: AttrNumber) -> usize {
        node.targets.get().nth((column as usize).wrapping_sub(1)).map_or(usize::MAX, |entry| self.key(entry.expr.get()))
    }

    fn direction(&self, key: &SortKey) -> Direction {
        let member = self.root.catalog.ordering_membership(key.operator);
        Direction {
            descending: member.is_some_and(|it| it.strategy == strategy::GREATER),
            nulls_first: key.nulls_first,
        }
    }

    fn sort_needs(&mut self, node: PlanRef<'m, D>, keys: &[SortKey]) -> Vec<Need> {
        keys.iter().map(|key| (self.column(node, key.column), Some(self.direction(key)))).collect()
    }

    fn sorted_by(&mut self, node: PlanRef<'m, D>, keys: &[SortKey]) -> Order {
        let keys = keys.iter().map(|key| (vec![self.column(node, key.column)], self.direction(key)));
        Order { keys: keys.collect(), fixed: Vec::new() }
    }

    fn require(&self, order: &Order, needs: &[Need], reader: &str) -> Result<()> {
        let is_fixed = |value: &usize| self.constants.contains(value) || order.fixed.contains(value);
        let mut keys = order.keys.iter().filter(|(values, _)| !values.iter().any(is_fixed)).peekable();
        let mut settled: HashSet<usize> = HashSet::new();
        for (place, &(value, direction)) in needs.iter().enumerate() {
            while keys.next_if(|(values, _)| values.iter().any(|value| settled.contains(value))).is_some() {}
            if is_fixed(&value) || settled.contains(&value) {
                continue;
            }
            match keys.next() {
                Some((values, own)) if values.contains(&value) && direction.is_none_or(|it| it == *own) => {
                    settled.extend(values)
                }
                _ => return Err(fault(format!("the rows for {reader} are not sorted by its key {}", place + 1))),
            }
        }
        Ok(())
    }

    /// The order of `input`, which must have the rows of each group together.
    fn grouped(&mut self, reader: PlanRef<'m, D>, input: PlanRef<'m, D>, keys: &[GroupKey]) -> Result<Order> {
        let order = self.order_of(input)?;
        let needs: Vec<_> = keys.iter().map(|key| (self.column(input, key.column), None)).collect();
        self.require(&order, &needs, reader.kind.get().node_type()).map(|()| order)
    }

    fn order_of(&mut self, node: PlanRef<'m, D>) -> Result<Order> {
        guard(|| match (node.kind.get(), node.outer.get(), node.inner.get()) {
            (PlanKind::Scan { rel, method }, ..) => self.scan(node, rel, method),
            (PlanKind::Join(join), Some(outer), Some(inner)) => self.join(&join, outer, inner),
            (PlanKind::Sort { keys, presorted }, Some(input), _) => {
                if self.checks_inputs {
                    let (order, needs) = (self.order_of(input)?, self.sort_needs(input, &keys[..presorted]));
                    self.require(&order, &needs, "Incremental Sort")?;
                }
                Ok(self.sorted_by(node, keys))
            }
            (PlanKind::MergeAppend { members, keys, .. }, ..) => {
                for member in members {
                    let (order, needs) = (self.order_of(member)?, self.sort_needs(member, keys));
                    self.require(&order, &needs, "Merge Append")?;
                }
                Ok(self.sorted_by(node, keys))
            }
            (PlanKind::Append { members, parents, .. }, ..) => self.append(node, members, parents),
            (PlanKind::Group { keys } | PlanKind::Unique { keys }, Some(input), _) => self.grouped(node, input, keys),
            (PlanKind::WindowAgg(window), Some(input), _) => self.grouped(node, input, window.keys),
            (PlanKind::Agg(agg), Some(input), _) => self.aggregate(node, &agg, input),
            (PlanKind::SetOp(SetOp { hashed: false, keys, .. }), Some(left), Some(right)) => {
                self.grouped(node, right, keys)?;
                let order = self.grouped(node, left, keys)?;
                Ok(self.renamed(&order, left, node))
            }
            (PlanKind::SetOp(_) | PlanKind::RecursiveUnion { .. } | PlanKind::ModifyTable(_), ..) => {
                self.unordered(node)
            }
            // A Result with no input gives at most one row.
            (PlanKind::Result { .. }, None, _) => Ok(Order {
                keys: Vec::new(),
                fixed: node.targets.get().iter().map(|it| self.key(it.expr.get())).collect(),
            }),
            (_, Some(input), _) => self.order_of(input),
            _ => self.unordered(node),
        })
    }

    fn unordered(&mut self, node: PlanRef<'m, D>) -> Result<Order> {
        if self.checks_inputs {
            node.inputs().try_for_each(|input| self.order_of(input).map(drop))?;
        }
        Ok(Order::default())
    }

    fn aggregate(&mut self, node: PlanRef<'m, D>, agg: &Agg<'m, D>, input: PlanRef<'m, D>) -> Result<Order> {
        // Of grouping sets, the first pass that is not hashed reads the input as it comes.
        let chain = agg
            .chain
            .iter()
            .filter_map(|pass| if let PlanKind::Agg(pass) = pass.kind.get() { Some(pass) } else { None });
        match [*agg].into_iter().chain(chain).find(|pass| pass.strategy == AggStrategy::Sorted) {
            Some(pass) if agg.strategy == AggStrategy::Sorted && agg.chain.is_empty() => {
                self.grouped(node, input, pass.keys)
            }
            Some(pass) => self.grouped(node, input, pass.keys).map(|_| Order::default()),
            None => self.unordered(node),
        }
    }

    fn join(&mut self, join: &Join<'m, D>, outer: PlanRef<'m, D>, inner: PlanRef<'m, D>) -> Result<Order> {
        let sides = [self.order_of(outer)?, self.order_of(inner)?];
        if let JoinMethod::Merge { clauses, orders } = join.method {
            for (side, order) in sides.iter().enumerate() {
                let operands = clauses.iter().filter_map(|clause| clause.get::<OpExpr<D>>()?.args.nth(side));
                let needs: Vec<_> =
                    operands.zip(orders).map(|(value, key)| (self.key(value), Some(self.direction(key)))).collect();
                self.require(order, &needs, "Merge Join")?;
            }
        }
        let adds_rows = matches!(join.join_type, JoinType::Right | JoinType::RightAnti | JoinType::Full);
        let [order, _] = sides;
        Ok(if adds_rows || matches!(join.method, JoinMethod::Hash { .. }) { Order::default() } else { order })
    }

    fn append(&mut self, node: PlanRef<'m, D>, members: Plans<'m, D>, parents: Bitset<'m>) -> Result<Order> {
        let orders = members.iter().map(|member| self.order_of(member)).collect::<Result<Vec<_>>>()?;
        let table = parents.single().and_then(|parent| self.root.rte(RtIndex::new(parent)).relation());
        let is_partitioned =
            table.is_some_and(|oid| self.root.catalog.relation(oid).kind == RelationKind::PartitionedTable);
        Ok(match members.first().zip(orders.first()) {
            Some((first, order)) if is_partitioned || members.len() == 1 => self.renamed(order, first, node),
            _ => Order::default(),
        })
    }

    /// The order of `from`, for a node that has the same columns in the same places.
    fn renamed(&mut self, order: &Order, from: PlanRef<'m, D>, to: PlanRef<'m, D>) -> Order {
        let pairs = from.targets.get().iter().zip(to.targets.get());
        let names: Vec<_> = pairs.map(|(from, to)| (self.key(from.expr.get()), self.key(to.expr.get()))).collect();
        translate(order, &self.constants, &names)
    }

    fn scan(&mut self, node: PlanRef<'m, D>, rel: RtIndex, method: ScanMethod<'m, D>) -> Result<Order> {
        let ascending = Direction { descending: false, nulls_first: false };
        let keys = match method {
            ScanMethod::Index(search) | ScanMethod::IndexOnly { search, .. } if search.order_by.is_empty() => {
                let index =
                    self.root.rel(rel.get()).base().indexes.get().iter().find(|it| it.index.oid == search.index);
                let Some(index) = index.filter(|index| index.method.can_order) else { return Ok(Order::default()) };
                let keys = index.keys.iter().map(|key| {
                    let (descending, nulls_first) =
                        (key.descending ^ search.backward, key.nulls_first ^ search.backward);
                    (vec![self.key(key.expr)], Direction { descending, nulls_first })
                });
                let keys = keys.collect();
                return Ok(Order { keys, fixed: self.tested_booleans(rel) });
            }
            ScanMethod::Index(search) | ScanMethod::IndexOnly { search, .. } => {
                search.order_by.iter().map(|distance| (vec![self.key(distance)], ascending)).collect()
            }
            ScanMethod::Function { ordinality: true, .. } => {
                let last = self.root.rte(rel).names.get().columns.len() as AttrNumber;
                let counters = own_columns(node, rel).filter(|var| var.attno == last);
                vec![(counters.map(|var| self.key(var.into())).collect(), ascending)]
            }
            ScanMethod::Cte { plan_id, .. } => {
                let (subplans, place) = (&self.root.glob.subplans, plan_id as usize - 1);
                return self.level_below(node, rel, subplans.roots.nth(place).zip(subplans.plans.nth(place)));
            }
            _ => return self.level_below(node, rel, subquery_of(self.root, node)),
        };
        Ok(Order { keys, fixed: Vec::new() })
    }

    /// `WHERE b` and `WHERE NOT b` fix `b`, although they make no class.
    fn tested_booleans(&mut self, rel: RtIndex) -> Vec<usize> {
        let tested = self.root.rel(rel.get()).base().restrictions.iter().map(|clause| clause.expr);
        let operands = tested.map(|test| {
            test.operands_of(pgloop_nodes::expr::BoolExprType::Not).and_then(|args| args.first()).unwrap_or(test)
        });
        operands.map(|value| self.key(value)).collect()
    }

    fn level_below(
        &mut self,
        node: PlanRef<'m, D>,
        rel: RtIndex,
        below: Option<(Root<'m, D>, PlanRef<'m, D>)>,
    ) -> Result<Order> {
        let Some((subroot, plan)) = below else { return Ok(Order::default()) };
        let mut lower = Checker::new(subroot, plan, false);
        let order = lower.order_of(plan)?;
        let mut names = Vec::new();
        for entry in plan.targets.get() {
            let (value, attno) = (entry.expr.get(), entry.resno.get());
            let own = own_columns(node, rel).find(|var| var.attno == attno).map(Expr::from);
            let own = own.unwrap_or_else(|| Expr::new(self.root.mcx, Var::new(rel, attno, value.full_type())));
            names.push((lower.key(value), self.key(own)));
        }
        Ok(translate(&order, &lower.constants, &names))
    }
}

/// The columns of `rel` among a node's targets.
fn own_columns<D: Design>(node: PlanRef<'_, D>, rel: RtIndex) -> impl Iterator<Item = &Var<'_>> {
    node.targets.get().iter().filter_map(|entry| entry.expr.get().get::<Var>()).filter(move |var| var.rel == rel)
}

/// `order` with its value numbers mapped by the (old, new) pairs in `names`. It ends at the first unmapped key.
fn translate(order: &Order, constants: &HashSet<usize>, names: &[(usize, usize)]) -> Order {
    let is_fixed = |value: &usize| constants.contains(value) || order.fixed.contains(value);
    let renamed =
        |wanted: &dyn Fn(&usize) -> bool| names.iter().filter(|(old, _)| wanted(old)).map(|(_, new)| *new).collect();
    let keys = order.keys.iter().filter(|(values, _)| !values.iter().any(is_fixed));
    let keys = keys.map(|(values, direction)| (renamed(&|old| values.contains(old)), *direction));
    Order { keys: keys.take_while(|(values, _): &(Vec<_>, _)| !values.is_empty()).collect(), fixed: renamed(&is_fixed) }
}
