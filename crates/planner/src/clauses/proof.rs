//! Proves that conditions imply or rule out another: for partial indexes and CHECK constraints.
//!
//! A proof may fail though the claim is true, but never succeeds for one that is false. What is to be proved must be
//! immutable.

use std::cmp::Ordering;

use pgloop_catalog::{Catalog, strategy};
use pgloop_nodes::expr::{BoolExprType, Datum, Expr, ExprKind, Exprs, NullTest, NullTestType};
use pgloop_nodes::prelude::*;
use pgloop_values::{Typed, compare};

use super::binary_operands;
use crate::prep::typed_constant;
use crate::state::Root;

/// Longer arrays are not taken apart, since a proof compares all pairs.
pub(crate) const MAX_EXPANDED_ARRAY: usize = 100;

#[derive(Clone, Copy)]
pub(crate) struct Prover<'c> {
    pub(crate) catalog: &'c Catalog,
}

/// A condition, or one element's share of `= ANY` or `= ALL`.
#[derive(Clone, Copy)]
enum Term<'m, D: Design> {
    Whole(Expr<'m, D>),
    Element(Comparison<'m, D>),
}

/// `operand operator value`.
#[derive(Clone, Copy)]
struct Comparison<'m, D: Design> {
    operand: Expr<'m, D>,
    operator: Oid,
    collation: Oid,
    value: Typed<'m>,
}

/// What a proof is to show of its second term, where the first is true.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    True,
    /// False or null.
    NotTrue,
    False,
}

/// How the truth of a term follows from that of its parts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    And,
    Or,
    /// It has no parts.
    Atom,
}

/// Whether `facts` imply each of `claims`.
pub(crate) fn is_implied<'m, D: Design>(root: Root<'m, D>, claims: Exprs<'m, D>, facts: Exprs<'m, D>) -> bool {
    claims.iter().all(|claim| Prover { catalog: root.catalog }.implies(&|| facts.iter(), claim))
}

impl Prover<'_> {
    /// Whether `claim` is true wherever all of `facts` are.
    #[doc(alias = "predicate_implied_by")]
    pub(crate) fn implies<'m, D: Design>(self, facts: &dyn Facts<'m, D>, claim: Expr<'m, D>) -> bool {
        self.prove_from_all(facts, Term::Whole(claim), Goal::True)
    }

    /// Whether `claim` is false wherever all of `facts` are true, so that not even a CHECK would pass.
    #[doc(alias = "predicate_refuted_by")]
    pub(crate) fn refutes<'m, D: Design>(self, facts: &dyn Facts<'m, D>, claim: Expr<'m, D>) -> bool {
        self.prove_from_all(facts, Term::Whole(claim), Goal::False)
    }

    /// Whether `claim` is false or null wherever all of `facts` are true.
    pub(crate) fn excludes<'m, D: Design>(self, facts: &dyn Facts<'m, D>, claim: Expr<'m, D>) -> bool {
        self.prove_from_all(facts, Term::Whole(claim), Goal::NotTrue)
    }

    fn prove_from_all<'m, D: Design>(self, facts: &dyn Facts<'m, D>, claim: Term<'m, D>, goal: Goal) -> bool {
        let by_parts = &mut |part| self.prove_from_all(facts, part, goal);
        match self.shape_for(claim, goal) {
            Shape::And => self.all_parts(claim, by_parts),
            shape => {
                shape == Shape::Or && self.any_part(claim, by_parts)
                    || facts.any(&mut |fact| self.prove(Term::Whole(fact), claim, goal))
            }
        }
    }

    fn prove<'m, D: Design>(self, fact: Term<'m, D>, claim: Term<'m, D>, goal: Goal) -> bool {
        let by_fact_parts = &mut |part| self.prove(part, claim, goal);
        let by_claim_parts = &mut |part| self.prove(fact, part, goal);
        match (self.shape(fact), self.shape_for(claim, goal)) {
            // As in a server, each arm of the fact must imply a single arm of the claim.
            (Shape::Or, Shape::Or) if goal == Goal::True => {
                self.all_parts(fact, &mut |arm| self.any_part(claim, &mut |part| self.prove(arm, part, goal)))
            }
            (Shape::Or, _) => self.all_parts(fact, by_fact_parts),
            (_, Shape::And) => self.all_parts(claim, by_claim_parts),
            (Shape::Atom, Shape::Atom) => self.prove_simple(fact, claim, goal),
            (fact_shape, claim_shape) => {
                claim_shape == Shape::Or && self.any_part(claim, by_claim_parts)
                    || fact_shape == Shape::And && self.any_part(fact, by_fact_parts)
            }
        }
    }

    /// `And` if the goal must be shown for all parts of `claim`, and `Or` if one will do. To refute it, they swap.
    fn shape_for<D: Design>(self, claim: Term<'_, D>, goal: Goal) -> Shape {
        match (self.shape(claim), goal) {
            (Shape::And, Goal::NotTrue | Goal::False) => Shape::Or,
            (Shape::Or, Goal::NotTrue | Goal::False) => Shape::And,
            (shape, _) => shape,
        }
    }

    #[inline(always)]
    #[doc(alias = "predicate_classify")]
    fn shape<D: Design>(self, term: Term<'_, D>) -> Shape {
        let Term::Whole(expr) = term else { return Shape::Atom };
        match expr.kind() {
            ExprKind::BoolExpr(logical) if logical.op == BoolExprType::And => Shape::And,
            ExprKind::BoolExpr(logical) if logical.op == BoolExprType::Or => Shape::Or,
            ExprKind::ScalarArrayOpExpr(call) if call.args.last().is_some_and(is_short_constant_array) => {
                if call.is_any { Shape::Or } else { Shape::And }
            }
            _ => Shape::Atom,
        }
    }

    fn all_parts<'m, D: Design>(self, term: Term<'m, D>, test: &mut dyn FnMut(Term<'m, D>) -> bool) -> bool {
        !self.any_part(term, &mut |part| !test(part))
    }

    fn any_part<'m, D: Design>(self, term: Term<'m, D>, test: &mut dyn FnMut(Term<'m, D>) -> bool) -> bool {
        let Term::Whole(expr) = term else { return false };
        guard(|| match expr.kind() {
            ExprKind::BoolExpr(logical) => logical.args.iter().any(|arg| test(Term::Whole(arg))),
            ExprKind::ScalarArrayOpExpr(call) => {
                let Some([operand, array]) = call.args.exactly() else { return false };
                let (operator, collation) = (call.operator, call.input_collation.get());
                let type_oid = self.catalog.ty(self.catalog.base_type(array.type_oid())).element;
                let test = |value| {
                    test(Term::Element(Comparison { operand, operator, collation, value: Typed { value, type_oid } }))
                };
                match (array.kind(), array.constant()) {
                    (ExprKind::ArrayExpr(array), _) => array.elements.iter().filter_map(Expr::constant).any(test),
                    (_, Some(Datum::Array(elements))) => elements.iter().copied().any(test),
                    _ => false,
                }
            }
            _ => false,
        })
    }

    fn prove_simple<'m, D: Design>(self, fact: Term<'m, D>, claim: Term<'m, D>, goal: Goal) -> bool {
        if let (Term::Whole(fact), Term::Whole(claim)) = (fact, claim)
            && if goal == Goal::True { fact.equal(&claim) } else { self.are_opposites(fact, claim) }
        {
            return true;
        }
        if let Some((operand, is_null)) = null_test(claim) {
            return match null_test(fact) {
                Some((tested, known)) => tested.equal(&operand) && (known == is_null) == (goal == Goal::True),
                None => is_null != (goal == Goal::True) && self.fails_for_null(fact, operand),
            };
        }
        if let Some((operand, true)) = null_test(fact) {
            return goal == Goal::NotTrue && self.fails_for_null(claim, operand);
        }
        let wanted = goal == Goal::True;
        let proved = match (self.comparison(fact), self.comparison(claim), fact, claim) {
            // A fact that is always null is never true, so it proves any claim.
            (Some(fact), ..) if self.is_always_null(fact) => Some(true),
            (_, Some(claim), ..) if self.is_always_null(claim) => Some(goal == Goal::NotTrue),
            (Some(fact), Some(claim), ..) => self.prove_comparison(fact, claim, wanted),
            (None, None, Term::Whole(fact), Term::Whole(claim)) => self.prove_by_operators(fact, claim, wanted),
            _ => None,
        };
        proved.unwrap_or(false)
    }

    fn is_always_null<D: Design>(self, comparison: Comparison<'_, D>) -> bool {
        matches!(comparison.value.value, Datum::Null)
            && self.catalog.function(self.catalog.operator(comparison.operator).function).strict
    }

    /// Two operators on the same operands, in either order.
    fn prove_by_operators<'m, D: Design>(self, fact: Expr<'m, D>, claim: Expr<'m, D>, wanted: bool) -> Option<bool> {
        let ((fact, left, right), (claim, first, second)) = (binary_operands(fact)?, binary_operands(claim)?);
        let operator = if fact.input_collation != claim.input_collation {
            return None;
        } else if left.equal(&first) && right.equal(&second) {
            fact.operator
        } else if left.equal(&second) && right.equal(&first) {
            self.catalog.operator(fact.operator).commutator.valid()?
        } else {
            return None;
        };
        if claim.operator == if wanted { operator } else { self.catalog.operator(operator).negator } {
            return Some(true);
        }
        let (family, known) = self.outcomes(operator, None)?;
        Some(settles(known, self.outcomes(claim.operator, Some(family))?.1, wanted))
    }

    fn are_opposites<'m, D: Design>(self, first: Expr<'m, D>, second: Expr<'m, D>) -> bool {
        let negates = |not: Expr<'m, D>, other| {
            not.operands_of(BoolExprType::Not).and_then(|args| args.first()).is_some_and(|arg| arg.equal(other))
        };
        if let (ExprKind::OpExpr(first), ExprKind::OpExpr(second)) = (first.kind(), second.kind()) {
            return self.catalog.operator(first.operator).negator == second.operator
                && first.input_collation == second.input_collation
                && first.args.equal(&second.args);
        }
        negates(first, &second) || negates(second, &first)
    }

    /// Whether `term` is null or false where `operand` is null.
    fn fails_for_null<'m, D: Design>(self, term: Term<'m, D>, operand: Expr<'m, D>) -> bool {
        match term {
            Term::Element(element) => {
                self.catalog.function(self.catalog.operator(element.operator).function).strict
                    && self.is_null_with(element.operand, operand)
            }
            Term::Whole(expr) => match expr.kind() {
                ExprKind::ScalarArrayOpExpr(call) if call.is_any && self.catalog.function(call.function).strict => {
                    call.args.iter().any(|arg| self.is_null_with(arg, operand))
                }
                _ => self.is_null_with(expr, operand),
            },
        }
    }

    /// Whether `expr` is null where `operand` is.
    fn is_null_with<'m, D: Design>(self, expr: Expr<'m, D>, operand: Expr<'m, D>) -> bool {
        let expr = expr.strip_relabels();
        let args = match expr.kind() {
            _ if expr.equal(&operand.strip_relabels()) => return true,
            ExprKind::OpExpr(call) if self.catalog.function(call.function).strict => call.args,
            ExprKind::FuncExpr(call) if self.catalog.function(call.function).strict => call.args,
            ExprKind::BoolExpr(logical) if logical.op == BoolExprType::Not => logical.args,
            _ => return false,
        };
        guard(|| args.iter().any(|arg| self.is_null_with(arg, operand)))
    }

    fn comparison<'m, D: Design>(self, term: Term<'m, D>) -> Option<Comparison<'m, D>> {
        let (call, left, right) = match term {
            Term::Element(element) => return Some(element),
            Term::Whole(expr) => binary_operands(expr)?,
        };
        let (operand, operator, value) = match (typed_constant(left), typed_constant(right)) {
            (_, Some(value)) => (left, call.operator, value),
            (Some(value), _) => (right, self.catalog.operator(call.operator).commutator.valid()?, value),
            _ => return None,
        };
        Some(Comparison { operand, operator, collation: call.input_collation.get(), value })
    }

    /// Two comparisons of one operand with constants, by operators of one B-tree family.
    #[doc(alias = "operator_predicate_proof")]
    fn prove_comparison<'m, D: Design>(
        self,
        fact: Comparison<'m, D>,
        claim: Comparison<'m, D>,
        wanted: bool,
    ) -> Option<bool> {
        if fact.collation != claim.collation || !fact.operand.strip_relabels().equal(&claim.operand.strip_relabels()) {
            return None;
        }
        let (family, known) = self.outcomes(fact.operator, None)?;
        let (_, claimed) = self.outcomes(claim.operator, Some(family))?;
        let order = compare(self.catalog, fact.value, claim.value, fact.collation)?.order();
        // A user's family has an order of its own, in which only the same value is sure to be equal.
        if family >= Catalog::FIRST_USER_OID && !fact.value.value.equal(&claim.value.value) {
            return None;
        }
        // How the operand can compare with the claim's constant, given how it compares with the fact's.
        let possible = match order {
            Some(Ordering::Equal) => known,
            Some(Ordering::Less) if known & GREATER == 0 => LESS,
            Some(Ordering::Greater) if known & LESS == 0 => GREATER,
            None if known == EQUAL => LESS | GREATER,
            _ => return None,
        };
        Some(settles(possible, claimed, wanted))
    }

    /// The results of a B-tree comparison for which `operator` is true.
    fn outcomes(self, operator: Oid, family: Option<Oid>) -> Option<(Oid, u8)> {
        let find = |operator| self.catalog.btree_memberships(operator).find(|it| family.is_none_or(|f| f == it.family));
        let Some(member) = find(operator) else {
            let negator = find(self.catalog.operator(operator).negator)?;
            return (negator.strategy == strategy::EQUAL).then_some((negator.family, LESS | GREATER));
        };
        let outcomes = match member.strategy {
            strategy::LESS => LESS,
            strategy::LESS_OR_EQUAL => LESS | EQUAL,
            strategy::EQUAL => EQUAL,
            strategy::GREATER_OR_EQUAL => EQUAL | GREATER,
            _ => GREATER,
        };
        Some((member.family, outcomes))
    }
}

fn is_short_constant_array<D: Design>(array: Expr<'_, D>) -> bool {
    let count = match (array.kind(), array.constant()) {
        (ExprKind::ArrayExpr(array), _) if array.elements.iter().all(|it| it.constant().is_some()) => {
            array.elements.len()
        }
        (_, Some(Datum::Array(elements))) => elements.len(),
        _ => 0,
    };
    (1..=MAX_EXPANDED_ARRAY).contains(&count)
}

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;

/// Whether a claim that holds for the outcomes `claimed` is `wanted` for every one that is `possible`.
fn settles(possible: u8, claimed: u8, wanted: bool) -> bool {
    possible & if wanted { !claimed } else { claimed } == 0
}

/// Conditions that are all true.
pub(crate) trait Facts<'m, D: Design> {
    fn any(&self, test: &mut dyn FnMut(Expr<'m, D>) -> bool) -> bool;
}

/// A function that gives the conditions afresh each time.
impl<'m, D: Design, I: Iterator<Item = Expr<'m, D>>, F: Fn() -> I> Facts<'m, D> for F {
    fn any(&self, test: &mut dyn FnMut(Expr<'m, D>) -> bool) -> bool {
        self().any(test)
    }
}

/// The operand, and whether the test is IS NULL.
fn null_test<D: Design>(term: Term<'_, D>) -> Option<(Expr<'_, D>, bool)> {
    let Term::Whole(expr) = term else { return None };
    let ExprKind::NullTest(NullTest { arg, test, arg_is_row: false, .. }) = expr.kind() else { return None };
    Some((*arg, *test == NullTestType::IsNull))
}
