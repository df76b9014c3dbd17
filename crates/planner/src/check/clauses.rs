//! Checks a level's plan against its join tree.
//!
//! A condition inside the nullable side of an outer join, or in its ON, does not drop the rows of the other side: they get
//! nulls instead. So each condition has a *reach*, the relations whose rows it can drop, and the plan must test it with
//! the same reach, as far as reordered joins allow.
//!
//! Some conditions are taken on trust: those that were handed to a subquery, where they are part of that level's WHERE,
//! and those between a UNION ALL and a relation whose columns it returns, where a member's form of the condition does not
//! show which value came from which. Conditions inside a part of the join tree that has no rows need no test, but those
//! above it do, even if they name its relations.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use pgloop_catalog::strategy;
use pgloop_nodes::expr::*;
use pgloop_nodes::plan::{Join, JoinMethod, PlanKind, ScanMethod};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinNode, JoinNodeKind, JoinType, RtIndex, RteSource, conjuncts};
use pgloop_nodes::tree::{Step, replace, visit};

use super::gaps::Gaps;
use super::values::{Equalities, Values};
use super::walk::{PlanRef, Rels, fault, leaves_of, nodes_of_level};
use crate::clauses::{as_alternatives, holds_no_nulls, is_implied};
use crate::state::{Rel, Root, live_children};

/// A condition, and its reach; `None` is the whole level.
#[derive(Clone)]
struct Test<'m, D: Design> {
    condition: Expr<'m, D>,
    reach: Option<Rels>,
}

/// Where a condition was written.
#[derive(Clone, Default)]
struct Place {
    reach: Option<Rels>,
    /// The other side of the outer join that limits its reach.
    preserved: Rels,
}

impl Place {
    fn is_served_by(&self, reach: &Option<Rels>) -> bool {
        match (&self.reach, reach) {
            (Some(own), Some(reach)) => !own.is_disjoint(reach) && self.preserved.is_disjoint(reach),
            (own, reach) => own.is_none() && reach.is_none(),
        }
    }
}

pub(super) fn check_level<'m, D: Design>(root: Root<'m, D>, plan: PlanRef<'m, D>) -> Result<()> {
    let mut checker =
        Checker { root, values: Values::of_level(root, plan), scanned: scanned_by(plan), tests: Vec::new() };
    checker.check_scans(plan)?;
    checker.collect(plan, &None)?;
    let query = root.query;
    if query.set_operations.get().is_some() || root.upper.needs_no_rows.get() {
        return Ok(());
    }
    let (top, gaps) = (Place::default(), checker.gaps());
    if gaps.is_empty(JoinNode::from(&query.join_tree)) {
        return gaps.check_cause(JoinNode::from(&query.join_tree), None);
    }
    if !reads_rows(plan) {
        return Ok(());
    }
    query.join_tree.items.iter().try_for_each(|item| checker.check_tree(item, &top))?;
    checker.check_all(conjuncts(root.mcx, query.join_tree.quals.get()), &top)?;
    let grouped =
        nodes_of_level(plan).filter(|node| matches!(node.kind.get(), PlanKind::Agg(_) | PlanKind::Group { .. }));
    checker.tests =
        grouped.flat_map(|node| node.quals.get()).map(|condition| Test { condition, reach: None }).collect();
    checker.check_all(conjuncts(root.mcx, query.having.get()), &top)
}

/// False if there is only the one row of an empty FROM.
fn reads_rows<D: Design>(plan: PlanRef<'_, D>) -> bool {
    nodes_of_level(plan).any(|node| matches!(node.kind.get(), PlanKind::Scan { .. }))
}

/// The relations that a node gives rows of. An Append gives those of its parents.
fn scanned_by<D: Design>(plan: PlanRef<'_, D>) -> Rels {
    let mut rels = BTreeSet::new();
    for node in nodes_of_level(plan) {
        match node.kind.get() {
            PlanKind::Scan { rel, .. } => rels.extend([rel.get()]),
            PlanKind::Append { parents, .. } | PlanKind::MergeAppend { parents, .. } => rels.extend(parents),
            _ => {}
        }
    }
    Rc::new(rels)
}

/// Which of a join's sides can be replaced with nulls.
fn nullable_sides(join_type: JoinType) -> [bool; 2] {
    match join_type {
        JoinType::Inner | JoinType::Semi | JoinType::RightSemi => [false, false],
        JoinType::Left | JoinType::Anti => [false, true],
        JoinType::Right | JoinType::RightAnti => [true, false],
        JoinType::Full => [true, true],
    }
}

/// The places of a join's two sides and of its own condition, inside `around`.
fn places(join_type: JoinType, sides: impl FnOnce() -> [Rels; 2], around: &Place) -> [Place; 3] {
    let nullable = nullable_sides(join_type);
    if nullable == [false, false] {
        return [around.clone(), around.clone(), around.clone()];
    }
    let sides = sides();
    let [left, right] = [0, 1].map(|side| match nullable[side] {
        true => Place { reach: Some(sides[side].clone()), preserved: sides[1 - side].clone() },
        false => around.clone(),
    });
    let own = match nullable {
        [true, true] => Place { reach: Some(Rc::new(&*sides[0] | &*sides[1])), preserved: Rels::default() },
        [true, false] => left.clone(),
        _ => right.clone(),
    };
    [left, right, own]
}

struct Checker<'m, D: Design> {
    root: Root<'m, D>,
    values: Values<'m, D>,
    scanned: Rels,
    tests: Vec<Test<'m, D>>,
}

impl<'m, D: Design> Checker<'m, D> {
    fn name(&self, rel: usize) -> Str<'m> {
        self.root.rte(RtIndex::new(rel)).names.get().name
    }

    fn gaps(&self) -> Gaps<'m, D> {
        Gaps { root: self.root, scanned: self.scanned.clone() }
    }

    fn check_scans(&self, plan: PlanRef<'m, D>) -> Result<()> {
        let (mut seen, mut has_result) = (HashSet::new(), false);
        for node in nodes_of_level(plan) {
            match node.kind.get() {
                PlanKind::Scan { method: ScanMethod::BitmapIndex(_), .. } => {}
                PlanKind::Scan { rel, .. } if !seen.insert(rel) => {
                    return Err(fault(format!("{} is scanned twice", self.name(rel.get()))));
                }
                PlanKind::Result { .. } => has_result |= node.outer.get().is_none(),
                _ => {}
            }
        }
        // Empty relations are replaced by a Result and have no scan. `gaps` checks that they are empty.
        let is_needed = |rel: &Rel<'m, D>| !has_result && !rel.paths.is_empty() && !rel.is_dummy();
        let is_leaf = |rel: &Rel<'m, D>| !rel.base().rte.inherits.get() && !is_inside_empty(rel);
        match self.root.rels().filter(is_needed).filter(is_leaf).find(|rel| !seen.contains(&rel.base().index)) {
            Some(rel) => Err(fault(format!("{} is never scanned", self.name(rel.base().index.get())))),
            None => Ok(()),
        }
    }

    fn add(&mut self, conditions: impl IntoIterator<Item = Expr<'m, D>>, reach: &Option<Rels>) {
        self.tests.extend(conditions.into_iter().map(|condition| Test { condition, reach: reach.clone() }));
    }

    /// Gathers what a node and those below it test.
    fn collect(&mut self, node: PlanRef<'m, D>, reach: &Option<Rels>) -> Result<()> {
        self.add(node.quals.get(), reach);
        match node.kind.get() {
            PlanKind::Join(join) => return self.collect_join(node, &join, reach),
            PlanKind::Append { members, parents, .. } | PlanKind::MergeAppend { members, parents, .. }
                if let Some(parent) = parents.single().and_then(|parent| self.root.find_rel(parent)) =>
            {
                return self.collect_append(parent, members, reach);
            }
            PlanKind::Result { one_time_quals } => self.add(one_time_quals, reach),
            PlanKind::Scan { rel, method } => {
                self.collect_scan(rel, method, reach);
                if matches!(method, ScanMethod::Subquery { .. } | ScanMethod::BitmapHeap { .. }) {
                    return Ok(());
                }
            }
            _ => {}
        }
        node.inputs().try_for_each(|input| guard(|| self.collect(input, reach)))
    }

    fn collect_scan(&mut self, rel: RtIndex, method: ScanMethod<'m, D>, reach: &Option<Rels>) {
        match method {
            ScanMethod::Index(search) | ScanMethod::IndexOnly { search, .. } => {
                self.add(search.recheck, reach);
                let root = self.root;
                self.add(search.recheck.iter().filter_map(|condition| as_alternatives(root, condition)), reach);
                let index =
                    self.root.rel(rel.get()).base().indexes.get().iter().find(|it| it.index.oid == search.index);
                self.add(index.map_or(List::NIL, |index| index.predicate), reach);
            }
            ScanMethod::BitmapHeap { recheck: conditions } | ScanMethod::TidRange { conditions } => {
                self.add(conditions, reach)
            }
            ScanMethod::Tid { conditions } if conditions.len() == 1 => self.add(conditions, reach),
            _ => {}
        }
    }

    fn collect_join(&mut self, node: PlanRef<'m, D>, join: &Join<'m, D>, reach: &Option<Rels>) -> Result<()> {
        let (Some(outer), Some(inner)) = (node.outer.get(), node.inner.get()) else {
            return Err(fault("a join lacks an input".to_owned()));
        };
        let around = Place { reach: reach.clone(), ..Place::default() };
        let [left, right, own] = places(join.join_type, || [outer, inner].map(scanned_by), &around);
        self.add(join.quals, &own.reach);
        if let JoinMethod::Merge { clauses, .. } | JoinMethod::Hash { clauses, .. } = join.method {
            self.add(clauses, &own.reach);
        }
        guard(|| self.collect(outer, &left.reach).and_then(|()| self.collect(inner, &right.reach)))
    }

    /// Each member must test its own restrictions, which then count as the parent's.
    fn collect_append(
        &mut self,
        parent: Rel<'m, D>,
        members: List<'m, PlanRef<'m, D>, D>,
        reach: &Option<Rels>,
    ) -> Result<()> {
        let (root, mut all) = (self.root, std::mem::take(&mut self.tests));
        let place = Place::default();
        for member in members {
            guard(|| self.collect(member, &None))?;
            let own = scanned_by(member);
            // A nested Append has already checked its own members, so only the topmost ones are checked here.
            let is_topmost = |rel: &Rel<'m, D>| {
                let mut above = std::iter::successors(rel.base().parent, |parent| parent.base().parent);
                rel.base().parent.is_some() && !above.any(|parent| own.contains(&parent.base().index.get()))
            };
            for child in own.iter().filter_map(|&rel| root.find_rel(rel)).filter(is_topmost) {
                self.check_all(child.base().restrictions.map(root.mcx, |clause| clause.expr), &place)?;
                for test in self.tests.clone() {
                    all.push(Test { condition: self.in_terms_of(parent, child, test.condition), reach: reach.clone() });
                }
            }
            // A member with no FROM has no scan node, so it is found through the parent's children.
            let is_one_row = |rel: &Rel<'m, D>| matches!(rel.base().rte.source.get(), RteSource::Result);
            for child in live_children(parent).filter(|_| own.is_empty()).filter(is_one_row) {
                for test in self.tests.clone() {
                    all.push(Test { condition: self.in_terms_of(parent, child, test.condition), reach: reach.clone() });
                }
            }
            self.tests.clear();
        }
        self.tests = all;
        self.add(parent.base().restrictions.iter().map(|clause| clause.expr), reach);
        Ok(())
    }

    /// Undoes the translation of an expression for a descendant of `ancestor`.
    fn in_terms_of(&mut self, ancestor: Rel<'m, D>, mut rel: Rel<'m, D>, mut expr: Expr<'m, D>) -> Expr<'m, D> {
        let mcx = self.root.mcx;
        while let Some((parent, append)) = rel.base().parent.zip(self.root.append_info(rel.base().index))
            && !std::ptr::eq(rel, ancestor)
        {
            let columns =
                append.translated_vars.get().iter().zip(1..).filter_map(|(value, attno)| Some((value?, attno)));
            let columns: HashMap<_, _> = columns.map(|(value, attno)| (self.values.number(value), attno)).collect();
            expr = replace(mcx, &expr, |part| {
                let system = part.get::<Var>().filter(|var| var.rel == rel.base().index && var.attno < 0);
                let attno = system.map(|var| var.attno).or_else(|| columns.get(&self.values.number(part)).copied())?;
                Some(Expr::new(mcx, Var::new(parent.base().index, attno, part.full_type())))
            });
            rel = parent;
        }
        expr
    }

    fn check_tree(&mut self, node: JoinNode<'m, D>, place: &Place) -> Result<()> {
        let mcx = self.root.mcx;
        guard(|| match node.kind() {
            JoinNodeKind::RangeTblRef(leaf) => {
                let entry = self.root.rte(leaf.rel.get());
                // A subquery's security quals are pushed into it, even those that read none of its columns.
                let mut barriers = entry.security_quals.get().iter().filter(|_| entry.subquery().is_none());
                barriers.try_for_each(|barrier| self.check_all(conjuncts(mcx, Some(barrier)), place))
            }
            JoinNodeKind::FromExpr(from) => {
                from.items.iter().try_for_each(|item| self.check_tree(item, place))?;
                self.check_all(conjuncts(mcx, from.quals.get()), place)
            }
            JoinNodeKind::JoinExpr(join) => {
                let sides = || [join.left.get(), join.right.get()].map(leaves_of);
                let [left, right, own] = places(join.join_type.get(), sides, place);
                let (gaps, mut has_both) = (self.gaps(), true);
                for (side, place) in [(join.left.get(), left), (join.right.get(), right)] {
                    if gaps.is_empty(side) {
                        gaps.check_cause(side, join.quals.get())?;
                        has_both = false;
                    } else {
                        self.check_tree(side, &place)?;
                    }
                }
                if has_both { self.check_all(conjuncts(mcx, join.quals.get()), &own) } else { Ok(()) }
            }
        })
    }

    fn check_all(&mut self, conditions: Exprs<'m, D>, place: &Place) -> Result<()> {
        if conditions.is_empty() || place.reach.as_ref().is_some_and(|reach| reach.is_disjoint(&self.scanned)) {
            return Ok(());
        }
        let mut known = self.known_at(place);
        for condition in conditions {
            if !self.is_trusted(condition) && !self.follows(condition, &mut known) {
                let number = self.values.number(condition);
                let is_elsewhere = self.tests.clone().iter().any(|test| self.values.number(test.condition) == number);
                let rels: Vec<_> = rels_in(condition).into_iter().map(|rel| self.name(rel).as_str()).collect();
                let what =
                    if is_elsewhere { "is tested on the wrong side of an outer join" } else { "is never tested" };
                return Err(fault(format!("a condition on ({}) {what}", rels.join(", "))));
            }
        }
        Ok(())
    }

    fn known_at(&mut self, place: &Place) -> Known<'m, D> {
        let mut known =
            Known { facts: Vec::new(), numbers: HashSet::new(), equal: Equalities::default(), equated: HashSet::new() };
        for test in self.tests.clone() {
            let is_here = place.is_served_by(&test.reach);
            let sides = self.equality(test.condition);
            // An equality tested outside an outer join counts too, since it can replace one in the ON clause.
            if let Some([left, right]) = sides.filter(|_| is_here || place.reach.is_some()) {
                known.equal.join(left, right);
            }
            if is_here {
                known.facts.push(self.values.plain(test.condition));
                known.numbers.insert(self.values.number(test.condition));
                known.equated.extend(sides.into_iter().flatten());
            }
        }
        // `column = constant` is pushed into a subquery, so this level's plan does not show it.
        for class in self.root.classes.iter().filter(|class| class.has_const.get()) {
            let Some(constant) = class.members.iter().find(|member| member.is_const()) else { continue };
            for member in class.members.iter().filter(|member| self.is_trusted(member.expr)).collect::<Vec<_>>() {
                let [own, constant] = [member, constant].map(|member| self.values.number(member.expr));
                known.equal.join(own, constant);
                known.equated.insert(own);
            }
        }
        known
    }

    /// The value numbers of the two sides of an equality.
    fn equality(&mut self, condition: Expr<'m, D>) -> Option<[usize; 2]> {
        let call = condition.get::<OpExpr<D>>()?;
        let is_equality = self.root.catalog.btree_memberships(call.operator).any(|it| it.strategy == strategy::EQUAL);
        Some(call.args.exactly().filter(|_| is_equality)?.map(|side| self.values.number(side)))
    }

    fn is_trusted(&self, condition: Expr<'m, D>) -> bool {
        let rels = rels_in(condition);
        let is_subquery = |rel: usize| self.root.rte(RtIndex::new(rel)).subquery().is_some();
        (rels.len() == 1 && rels.iter().all(|&rel| is_subquery(rel))) || self.has_union_returning_another(&rels)
    }

    fn has_union_returning_another(&self, rels: &BTreeSet<usize>) -> bool {
        let members = self.root.append_rels.iter().filter(|member| rels.contains(&member.parent.get().get()));
        let mut values = members.flat_map(|member| member.translated_vars.get()).flatten();
        values.any(|value| !rels_in(value).is_disjoint(rels))
    }

    fn follows(&mut self, condition: Expr<'m, D>, known: &mut Known<'m, D>) -> bool {
        if known.numbers.contains(&self.values.number(condition)) || self.always_holds(condition) {
            return true;
        }
        if let Some([left, right]) = self.equality(condition) {
            let is_tested_here = known.equated.contains(&left) || known.equated.contains(&right);
            // `x = x` is tested as `x IS NOT NULL`.
            if left == right || (is_tested_here && known.equal.leader(left) == known.equal.leader(right)) {
                return true;
            }
        }
        let mcx = self.root.mcx;
        is_implied(
            self.root,
            List::of(mcx, [self.values.plain(condition)]),
            List::collect(mcx, known.facts.iter().copied()),
        )
    }

    fn always_holds(&self, condition: Expr<'m, D>) -> bool {
        match condition.kind() {
            ExprKind::Const(constant) => matches!(constant.value, Datum::Bool(true)),
            ExprKind::BoolExpr(BoolExpr { op: BoolExprType::Or, args, .. }) => {
                args.iter().any(|arm| self.always_holds(arm))
            }
            ExprKind::NullTest(NullTest { arg, test: NullTestType::IsNotNull, arg_is_row: false, .. }) => {
                let var = arg.get::<Var>().filter(|var| var.nulling_rels.is_empty());
                let table =
                    |var: &Var<'m>| self.root.rte(var.rel).relation().map(|oid| self.root.catalog.relation(oid));
                var.is_some_and(|var| table(var).is_some_and(|table| holds_no_nulls(table, var.attno)))
            }
            // An anti join gives only rows whose other side is null.
            ExprKind::NullTest(NullTest { arg, test: NullTestType::IsNull, .. }) => {
                let nulling = arg.get::<Var>().map_or(Bitset::EMPTY, |var| var.nulling_rels);
                let mut anti_joins = self.root.special_joins.iter().filter(|join| join.join_type == JoinType::Anti);
                anti_joins.any(|join| join.rel.is_some_and(|rel| nulling.contains(rel.get())))
            }
            _ => false,
        }
    }
}

/// What the plan tests with the reach of one place.
struct Known<'m, D: Design> {
    facts: Vec<Expr<'m, D>>,
    numbers: HashSet<usize>,
    equal: Equalities,
    /// The sides of the equalities among the facts.
    equated: HashSet<usize>,
}

fn is_inside_empty<D: Design>(rel: Rel<'_, D>) -> bool {
    std::iter::successors(rel.base().parent, |parent| parent.base().parent).any(|parent| parent.is_dummy())
}

fn rels_in<D: Design>(expr: Expr<'_, D>) -> BTreeSet<usize> {
    let mut rels = BTreeSet::new();
    visit(&expr, |expr| {
        rels.extend(expr.get::<Var>().map(|var| var.rel.get()));
        Step::Descend
    });
    rels
}
