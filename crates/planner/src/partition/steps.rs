//! Turns conditions on a partitioned table into steps that select the partitions whose rows can pass them.

use pgloop_catalog::{PartitionStrategy, Volatility, oids, strategy};
use pgloop_nodes::expr::*;
use pgloop_nodes::plan::{KeyTest, PruneStep};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::any;

use super::ancestors;
use crate::clauses::{bare_operand, binary_operands, make_operation};
use crate::prep::{has_vars, is_volatile};
use crate::state::{Rel, Root, Scheme};

type Step<'m, D> = &'m PruneStep<'m, D>;
type Steps<'m, D> = OwnedList<'m, Step<'m, D>, D>;
type Comparisons<'m, D> = OwnedList<'m, &'m Comparison<'m, D>, D>;

/// When steps are run, which decides the values that they can use.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Moment {
    /// Constants, under immutable operators.
    #[default]
    Planning,
    /// Also `$n`, and stable calls.
    Start,
    /// Also the values that one plan node passes to another.
    Execution,
}

/// Which partitions some conditions allow.
#[derive(Clone, Copy)]
pub(super) enum Found<'m, D: Design> {
    None,
    Some(Step<'m, D>),
    All,
}

/// `key test value`.
struct Comparison<'m, D: Design> {
    test: KeyTest,
    value: Expr<'m, D>,
}

/// What a condition says of one key.
enum Fact<'m, D: Design> {
    Compared(KeyTest, Expr<'m, D>),
    IsNull(bool),
    /// As much as these simpler conditions do.
    Implies(Exprs<'m, D>),
    Impossible,
}

/// What conditions that all hold say of one key.
#[derive(Default)]
struct KeyFacts<'m, D: Design> {
    comparisons: Comparisons<'m, D>,
    is_null: Option<bool>,
}

pub(super) struct StepFinder<'m, D: Design> {
    root: Root<'m, D>,
    scheme: Scheme<'m, D>,
    moment: Moment,
    /// The relation, if the bounds of the table's own ancestors can rule out its default partition.
    enclosed: Option<Rel<'m, D>>,
    /// Whether a comparison was seen that can prune only at executor start, or only during execution.
    pub(super) waits_for_start: Cell<bool>,
    pub(super) waits_for_execution: Cell<bool>,
}

impl<'m, D: Design> StepFinder<'m, D> {
    pub(super) fn new(root: Root<'m, D>, rel: Rel<'m, D>, scheme: Scheme<'m, D>, moment: Moment) -> Self {
        let has_both = scheme.key.partitions.default.is_some() && scheme.table.partition_bound.is_some();
        let enclosed = Some(rel).filter(|_| has_both && moment == Moment::Planning);
        StepFinder {
            root,
            scheme,
            moment,
            enclosed,
            waits_for_start: Cell::new(false),
            waits_for_execution: Cell::new(false),
        }
    }

    /// For the conditions on the relation. A parent that it was expanded from has been pruned by them already.
    #[doc(alias = "gen_partprune_steps")]
    pub(super) fn find(&self, conditions: Exprs<'m, D>) -> Found<'m, D> {
        let parent = self.enclosed.and_then(|rel| rel.base().parent);
        let is_checked = parent.is_some_and(|parent| parent.base().partitioning.get().is_some());
        if is_checked { self.conjunction(conditions) } else { self.within_ancestors(conditions) }
    }

    fn within_ancestors(&self, conditions: Exprs<'m, D>) -> Found<'m, D> {
        match self.enclosed {
            Some(rel) if self.is_outside(rel, conditions) => Found::None,
            _ => guard(|| self.conjunction(conditions)),
        }
    }

    /// Whether the rows that pass `conditions` belong to some ancestor's other partitions.
    fn is_outside(&self, rel: Rel<'m, D>, conditions: Exprs<'m, D>) -> bool {
        let root = self.root;
        ancestors::of(root, rel, self.scheme.table).any(|(child, scheme)| {
            let found = StepFinder { enclosed: None, ..StepFinder::new(root, rel, scheme, self.moment) }
                .conjunction(conditions);
            !matches!(found, Found::All) && {
                let places = scheme.select(root, found);
                let is_selected = places.view().iter().any(|place| scheme.key.partitions.oids[place] == child.oid);
                places.free(root.mcx);
                !is_selected
            }
        })
    }

    #[doc(alias = "gen_partprune_steps_internal")]
    fn conjunction(&self, conditions: Exprs<'m, D>) -> Found<'m, D> {
        let mcx = self.root.mcx;
        if conditions.is_empty() {
            return Found::All;
        }
        let (mut steps, keys) = (OwnedList::new(), mcx.array(self.scheme.keys.exprs.len(), |_| KeyFacts::default()));
        for condition in conditions {
            let found = match condition.kind() {
                ExprKind::Const(Const { value: Datum::Null | Datum::Bool(false), .. }) => Found::None,
                ExprKind::BoolExpr(BoolExpr { op: BoolExprType::Or, args, .. }) => self.disjunction(*args),
                ExprKind::BoolExpr(BoolExpr { op: BoolExprType::And, args, .. }) => self.within_ancestors(*args),
                _ => self.note(condition, keys),
            };
            match found {
                Found::None => return Found::None,
                Found::Some(step) => steps.lappend(mcx, step),
                Found::All => {}
            }
        }
        self.add_key_steps(keys, &mut steps);
        self.combined(steps, PruneStep::Intersection).map_or(Found::All, Found::Some)
    }

    fn disjunction(&self, arms: Exprs<'m, D>) -> Found<'m, D> {
        let (mcx, mut steps) = (self.root.mcx, OwnedList::new());
        for arm in arms {
            match self.within_ancestors(List::of(mcx, [arm])) {
                Found::None => {}
                Found::Some(step) => steps.lappend(mcx, step),
                Found::All => return Found::All,
            }
        }
        self.combined(steps, PruneStep::Union).map_or(Found::None, Found::Some)
    }

    fn combined(
        &self,
        steps: Steps<'m, D>,
        kind: fn(List<'m, Step<'m, D>, D>) -> PruneStep<'m, D>,
    ) -> Option<Step<'m, D>> {
        if steps.len() > 1 { Some(self.root.mcx.node(kind(steps.share()))) } else { steps.first() }
    }

    /// Adds to `keys` what a simple condition says of the first key that it suits.
    fn note(&self, condition: Expr<'m, D>, keys: &mut [KeyFacts<'m, D>]) -> Found<'m, D> {
        let mcx = self.root.mcx;
        let Some((fact, key)) =
            keys.iter_mut().enumerate().find_map(|(at, key)| Some((self.fact(condition, at)?, key)))
        else {
            return Found::All;
        };
        match fact {
            Fact::Compared(test, value) => key.comparisons.lappend(mcx, mcx.node(Comparison { test, value })),
            Fact::IsNull(is_null) if key.is_null.replace(is_null) == Some(!is_null) => return Found::None,
            Fact::IsNull(_) => {}
            Fact::Implies(conditions) => return self.within_ancestors(conditions),
            Fact::Impossible => return Found::None,
        }
        if key.is_null == Some(true) && !key.comparisons.is_empty() { Found::None } else { Found::All }
    }

    fn is_key(&self, expr: Expr<'m, D>, at: usize) -> bool {
        bare_operand(self.root, expr).equal(&self.scheme.keys.exprs[at].strip_relabels())
    }

    #[doc(alias = "match_clause_to_partition_key")]
    fn fact(&self, condition: Expr<'m, D>, at: usize) -> Option<Fact<'m, D>> {
        let family = self.scheme.keys.at(at).family;
        if matches!(family, oids::family::BTREE_BOOL_OPS | oids::family::HASH_BOOL_OPS)
            && let Some(fact) = self.boolean_fact(condition, at)
        {
            return Some(fact);
        }
        match condition.kind() {
            ExprKind::OpExpr(_) => {
                let (call, left, right) = binary_operands(condition)?;
                let (operator, value) = match self.is_key(left, at) {
                    true => (call.operator, right),
                    false if self.is_key(right, at) => {
                        (self.root.catalog.operator(call.operator).commutator.valid()?, left)
                    }
                    false => return None,
                };
                Some(Fact::Compared(self.usable_test(operator, call.input_collation.get(), value, at)?, value))
            }
            ExprKind::ScalarArrayOpExpr(call) => self.array_fact(call, at),
            ExprKind::NullTest(NullTest { arg, test, arg_is_row: false, .. }) if self.is_key(*arg, at) => {
                Some(Fact::IsNull(*test == NullTestType::IsNull))
            }
            _ => None,
        }
    }

    fn boolean_fact(&self, condition: Expr<'m, D>, at: usize) -> Option<Fact<'m, D>> {
        let (mcx, location) = (self.root.mcx, Location::NONE);
        let equals = |value| Fact::Compared(KeyTest::Equal, Expr::new(mcx, Const::bool(value)));
        let negated = |expr: Expr<'m, D>| expr.operands_of(BoolExprType::Not).and_then(|args| args.first());
        if let Some(&BooleanTest { arg, test, .. }) =
            condition.get::<BooleanTest<D>>().filter(|it| self.is_key(it.arg, at))
        {
            let or_null = |test| {
                let is_null = NullTest { arg, test: NullTestType::IsNull, arg_is_row: false, location };
                let arms = [Expr::new(mcx, BooleanTest { arg, test, location }), Expr::new(mcx, is_null)];
                Fact::Implies(List::of(mcx, [Expr::logical(mcx, BoolExprType::Or, List::of(mcx, arms))]))
            };
            return Some(match test {
                BoolTestType::IsTrue => equals(true),
                BoolTestType::IsFalse => equals(false),
                BoolTestType::IsNotTrue => or_null(BoolTestType::IsFalse),
                BoolTestType::IsNotFalse => or_null(BoolTestType::IsTrue),
                BoolTestType::IsUnknown => Fact::IsNull(true),
                BoolTestType::IsNotUnknown => Fact::IsNull(false),
            });
        }
        let is_opposite = negated(condition).is_some_and(|arg| self.is_key(arg, at))
            || negated(self.scheme.keys.exprs[at]).is_some_and(|arg| arg.equal(&condition));
        (is_opposite || self.is_key(condition, at)).then(|| equals(!is_opposite))
    }

    /// `key = ANY (array)` is an OR of its elements' comparisons, and `= ALL` an AND.
    fn array_fact(&self, call: &ScalarArrayOpExpr<'m, D>, at: usize) -> Option<Fact<'m, D>> {
        let (root, mcx, collation) = (self.root, self.root.mcx, call.input_collation.get());
        let [key, array] = call.args.exactly().filter(|&[key, _]| self.is_key(key, at))?;
        self.usable_test(call.operator, collation, array, at)?;
        let compared = |value| make_operation(root, call.operator, collation, key, value);
        let parts = match (array.kind(), array.constant()) {
            (_, Some(Datum::Null)) => return Some(Fact::Impossible),
            (_, Some(Datum::Array(elements))) => {
                let values = elements.iter().copied().filter(|value| !matches!(value, Datum::Null));
                if !call.is_any && values.clone().count() < elements.len() {
                    return Some(Fact::Impossible);
                }
                let oid = root.catalog.ty(root.catalog.base_type(array.type_oid())).element;
                let ty = FullType { oid, typmod: -1, collation: array.collation() };
                List::collect(mcx, values.map(|value| compared(Expr::new(mcx, Const::new(ty, value)))))
            }
            (ExprKind::ArrayExpr(array), _) if !array.multidimensional => array.elements.map(mcx, compared),
            _ => return None,
        };
        let is_or = call.is_any && parts.len() > 1;
        Some(Fact::Implies(if is_or { List::of(mcx, [Expr::logical(mcx, BoolExprType::Or, parts)]) } else { parts }))
    }

    /// What `key operator value` means to the bounds, if that can be known at this moment.
    fn usable_test(&self, operator: Oid, collation: Oid, value: Expr<'m, D>, at: usize) -> Option<KeyTest> {
        let (catalog, key, kind) = (self.root.catalog, self.scheme.keys.at(at), self.scheme.key.strategy);
        let function = catalog.function(catalog.operator(operator).function);
        if key.collation.is_valid() && key.collation != collation || !function.strict {
            return None;
        }
        let strategy_of = |operator| catalog.membership(operator, key.family).map(|member| member.strategy);
        let test = match strategy_of(operator) {
            Some(_) if kind == PartitionStrategy::Hash => KeyTest::Equal,
            Some(strategy::LESS) => KeyTest::Less,
            Some(strategy::LESS_OR_EQUAL) => KeyTest::LessOrEqual,
            Some(strategy::EQUAL) => KeyTest::Equal,
            Some(strategy::GREATER_OR_EQUAL) => KeyTest::GreaterOrEqual,
            Some(_) => KeyTest::Greater,
            None if kind != PartitionStrategy::List => return None,
            None => {
                (strategy_of(catalog.operator(operator).negator)? == strategy::EQUAL).then_some(KeyTest::Unequal)?
            }
        };
        let is_passed = |expr: Expr<'m, D>| expr.get::<Param>().is_some_and(|param| param.kind == ParamKind::Exec);
        let soonest = match value.constant() {
            Some(_) if function.volatility == Volatility::Immutable => return Some(test),
            Some(_) => Moment::Start,
            None if self.moment == Moment::Planning || has_vars(&value) || is_volatile(catalog, &value) => return None,
            None if any(&value, is_passed) => Moment::Execution,
            None => Moment::Start,
        };
        if soonest == Moment::Start { &self.waits_for_start } else { &self.waits_for_execution }.set(true);
        (soonest <= self.moment).then_some(test)
    }

    #[doc(alias = "gen_prune_steps_from_opexps")]
    fn add_key_steps(&self, keys: &[KeyFacts<'m, D>], steps: &mut Steps<'m, D>) {
        let mcx = self.root.mcx;
        let null_keys = Bitset::collect(mcx, (0..keys.len()).filter(|&at| keys[at].is_null == Some(true)));
        let mut add = |test, values| steps.lappend(mcx, mcx.node(PruneStep::Compare { test, values, null_keys }));
        if self.scheme.key.strategy == PartitionStrategy::Hash {
            // It takes every key to make a hash.
            if keys.iter().all(|key| key.is_null == Some(true) || !key.comparisons.is_empty()) {
                self.each_choice(keys, &|_| true, List::NIL, &mut |values| add(KeyTest::Equal, values));
            }
        } else if !null_keys.is_empty() {
            add(KeyTest::Equal, List::NIL);
        } else if keys.iter().any(|key| !key.comparisons.is_empty()) {
            for (at, key) in keys.iter().enumerate().take_while(|(_, key)| !key.comparisons.is_empty()) {
                for last in &key.comparisons {
                    let can_lead = |earlier: KeyTest| can_lead(earlier, last.test);
                    let mut finish = |values: Exprs<'m, D>| add(last.test, values.appended(mcx, last.value));
                    self.each_choice(&keys[..at], &can_lead, List::NIL, &mut finish);
                }
                if key.comparisons.iter().any(|it| matches!(it.test, KeyTest::Less | KeyTest::Greater)) {
                    break;
                }
            }
        } else if keys.iter().all(|key| key.is_null == Some(false)) {
            steps.lappend(mcx, mcx.node(PruneStep::NotNull));
        }
    }

    /// Calls `each` for every way to add to `chosen` a value for each key that is not null.
    #[doc(alias = "get_steps_using_prefix")]
    fn each_choice(
        &self,
        keys: &[KeyFacts<'m, D>],
        suits: &dyn Fn(KeyTest) -> bool,
        chosen: Exprs<'m, D>,
        each: &mut dyn FnMut(Exprs<'m, D>),
    ) {
        self.root.glob.spend(1);
        match keys.split_first() {
            None => each(chosen),
            Some((key, later)) if key.is_null == Some(true) => self.each_choice(later, suits, chosen, each),
            Some((key, later)) => {
                self.root.glob.spend(key.comparisons.len() / 16);
                for comparison in key.comparisons.iter().filter(|it| suits(it.test)) {
                    self.each_choice(later, suits, chosen.appended(self.root.mcx, comparison.value), each);
                }
            }
        }
    }
}

/// Whether `a earlier x AND b last y` implies `(a, b) last (x, y)`.
fn can_lead(earlier: KeyTest, last: KeyTest) -> bool {
    match earlier {
        KeyTest::Equal => true,
        KeyTest::LessOrEqual => matches!(last, KeyTest::Less | KeyTest::LessOrEqual),
        KeyTest::GreaterOrEqual => matches!(last, KeyTest::Greater | KeyTest::GreaterOrEqual),
        _ => false,
    }
}
