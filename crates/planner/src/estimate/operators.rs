//! The selectivity of one operator, at a scan and at a join.

use pgloop_catalog::{Estimator as Method, Operator, oids, system_column};
use pgloop_nodes::expr::{Const, Datum, Expr, ExprKind, Exprs, FullType, ScalarArrayOpExpr, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;

use super::{Estimator, JoinSides, Operand, Pattern};
use crate::cost::{array_elements, array_length};
use crate::prep::estimated_value;

pub(super) const EQUALITY: f64 = 0.005;
pub(super) const INEQUALITY: f64 = 1.0 / 3.0;
const MATCH: f64 = 0.005;
const OVERLAP: f64 = 0.01;

impl<'m, D: Design> Estimator<'m, D> {
    /// With `join`, the operands come from the two sides of that join.
    #[doc(alias("restriction_selectivity", "join_selectivity"))]
    pub(super) fn operator(self, operator: Oid, args: Exprs<'m, D>, join: Option<JoinSides<'m>>) -> f64 {
        let operator = self.root.catalog.operator(operator);
        let Some([left, right]) = args.exactly() else { return 0.5 };
        let left = Operand::examine(self.root, left, self.only);
        let right = Operand::examine(self.root, right, self.only);
        match (join, operator.join) {
            (Some(join), Method::Equal) => equijoin(left, right, join),
            (Some(join), Method::NotEqual) if join.stops_at_first_match() => 1.0,
            (Some(join), Method::NotEqual) => 1.0 - equijoin(left, right, join),
            (Some(_), _) => default_selectivity(operator, operator.join),
            (None, _) if left.varies == right.varies => default_selectivity(operator, operator.restriction),
            (None, _) if left.varies => restriction(operator, left, estimated_value(self.root, right.expr), true),
            (None, _) => restriction(operator, right, estimated_value(self.root, left.expr), false),
        }
    }

    /// `scalar op ANY (array)`, or ALL: each element is estimated as a comparison of its own.
    #[doc(alias = "scalararraysel")]
    pub(super) fn array_comparison(self, call: &ScalarArrayOpExpr<'m, D>, join: Option<JoinSides<'m>>) -> f64 {
        let (mcx, catalog) = (self.root.mcx, self.root.catalog);
        let Some(operands) = call.args.exactly() else { return 0.5 };
        let [scalar, array] = operands.map(|operand| estimated_value(self.root, operand));
        let operator = catalog.operator(call.operator);
        let compare = |element| self.operator(call.operator, List::of(mcx, [scalar, element]), join);
        let constant = |value| compare(Expr::new(mcx, Const::new(FullType::plain(operator.right), value)));
        // Equalities with different values never hold together, so their chances add up.
        let disjoint = operator.restriction == if call.is_any { Method::Equal } else { Method::NotEqual };
        let combine = |chances: &mut dyn Iterator<Item = f64>, disjoint: bool| {
            let chances = chances.map(|chance| if call.is_any { chance } else { 1.0 - chance });
            let (none, sum) = chances.fold((1.0, 0.0), |(none, sum), chance| (none * (1.0 - chance), sum + chance));
            let some = if disjoint && sum <= 1.0 { sum } else { 1.0 - none };
            if call.is_any { some } else { 1.0 - some }
        };
        match (array.strip_relabels().kind(), array.constant()) {
            (_, Some(Datum::Null)) => 0.0,
            (_, Some(Datum::Array(elements))) => combine(&mut elements.iter().copied().map(constant), disjoint),
            (ExprKind::ArrayExpr(array), _) if !array.multidimensional => {
                combine(&mut array.elements.iter().map(compare), disjoint)
            }
            (ExprKind::Var(_), _) if disjoint && join.is_none() && scalar.constant().is_some() => {
                if call.is_any {
                    MATCH
                } else {
                    1.0 - MATCH
                }
            }
            _ => {
                let each = constant(Datum::Bool(true));
                let is_literal = array_elements(array).is_some();
                combine(&mut std::iter::repeat_n(each, array_length(array) as usize), disjoint && is_literal)
            }
        }
    }
}

/// Compares `column` with a value that is the same for the whole scan.
#[inline(always)]
fn restriction<'m, D: Design>(operator: &Operator, column: Operand<'m, D>, value: Expr<'m, D>, on_left: bool) -> f64 {
    let equality = || 1.0 / column.distinct().count;
    match (operator.restriction, value.constant()) {
        (Method::None, _) => 0.5,
        (_, Some(Datum::Null)) => 0.0,
        (Method::Equal, _) => equality(),
        (Method::NotEqual, _) => 1.0 - equality(),
        (Method::ArrayContainment, Some(_)) => {
            let elements = array_length(value);
            match (operator.name.as_str(), on_left) {
                ("&&", _) => 1.0 - (1.0 - MATCH).powf(elements),
                ("@>", true) | ("<@", false) => MATCH.powf(elements),
                _ => MATCH,
            }
        }
        (method, Some(Datum::Text(text))) if on_left && let Some((pattern, negated)) = Pattern::of(method) => {
            let prefix = pattern.prefix(&text);
            let matching = if prefix.is_exact { equality() } else { pattern.selectivity(&prefix) };
            if negated { 1.0 - matching } else { matching }
        }
        (_, Some(Datum::Text(address))) if operator.left == oids::TID => {
            by_address(operator, column, &address, on_left)
                .unwrap_or_else(|| default_selectivity(operator, operator.restriction))
        }
        (method, _) => default_selectivity(operator, method),
    }
}

/// The share of the rows on one side of an `address`, if `column` is `ctid`. The last page is taken to be half full.
#[cold]
fn by_address<D: Design>(operator: &Operator, column: Operand<'_, D>, address: &str, on_left: bool) -> Option<f64> {
    let base =
        column.rel.filter(|_| column.expr.get::<Var>().is_some_and(|var| var.attno == system_column::CTID))?.base();
    let (pages, rows) = (base.pages.get(), base.tuples.get());
    if pages == 0.0 {
        return Some(1.0);
    }
    let (page, line) = address.trim_matches(['(', ')']).split_once(',')?;
    let (page, line, filled) = (page.parse::<f64>().ok()?, line.parse::<f64>().ok()?, pages - 0.5);
    let on_page = rows / filled * if page >= pages - 1.0 { 0.5 } else { 1.0 };
    let up_to = (page + (line / on_page).min(1.0)) / filled;
    let (wants_later, includes_it) = (operator.name.starts_with('>') == on_left, operator.name.ends_with('='));
    let earlier = if wants_later == includes_it { up_to - 1.0 / rows } else { up_to };
    Some(if wants_later { 1.0 - earlier } else { earlier }.clamp(0.0, 1.0))
}

#[doc(alias = "eqjoinsel")]
fn equijoin<'m, D: Design>(left: Operand<'m, D>, right: Operand<'m, D>, join: JoinSides<'m>) -> f64 {
    let inner_join = 1.0 / left.distinct().count.max(right.distinct().count);
    if !join.stops_at_first_match() {
        return inner_join;
    }
    let is_inner = |operand: Operand<'m, D>| operand.rel.map(|rel| rel.relids.is_subset(join.right));
    let reversed = is_inner(left) == Some(true) || is_inner(right) == Some(false);
    let (outer, inner) = if reversed { (right, left) } else { (left, right) };
    let (outer_values, mut inner_values) = (outer.distinct(), inner.distinct());
    let inner_rows = inner.rel.map_or(join.right_rows, |rel| rel.rows.get().min(join.right_rows));
    if inner_values.count >= inner_rows {
        (inner_values.count, inner_values.is_guess) = (inner_rows, false);
    }
    let is_guess = outer_values.is_guess || inner_values.is_guess;
    let matched = if is_guess { 0.5 } else { (inner_values.count / outer_values.count).min(1.0) };
    matched.min(join.right_rows * inner_join)
}

impl JoinSides<'_> {
    fn stops_at_first_match(self) -> bool {
        matches!(self.join_type, JoinType::Semi | JoinType::Anti)
    }
}

/// The selectivity of an operator when nothing is known about its operands.
#[inline]
fn default_selectivity(operator: &Operator, method: Method) -> f64 {
    let name = operator.name.as_str();
    match method {
        Method::None => 0.5,
        Method::Equal => EQUALITY,
        Method::NotEqual => 1.0 - EQUALITY,
        Method::Less | Method::LessOrEqual | Method::Greater | Method::GreaterOrEqual => INEQUALITY,
        Method::NotLike | Method::NotILike | Method::NotRegex | Method::NotIRegex => 1.0 - MATCH,
        Method::Position => 0.1,
        Method::Containment => 0.001,
        Method::Matching | Method::Other => OVERLAP,
        Method::ArrayContainment | Method::Range | Method::Multirange | Method::Network if name == "&&" => OVERLAP,
        Method::Range | Method::Multirange if !matches!(name, "@>" | "<@") => INEQUALITY,
        _ => MATCH,
    }
}

/// Whether an operator bounds its left operand from above; `None` if it is no inequality.
pub(super) fn is_upper_bound(operator: &Operator) -> Option<bool> {
    match operator.restriction {
        Method::Less | Method::LessOrEqual => Some(true),
        Method::Greater | Method::GreaterOrEqual => Some(false),
        _ => None,
    }
}
