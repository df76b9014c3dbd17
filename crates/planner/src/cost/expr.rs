//! The cost of evaluating expressions, and the width of their values.

use pgloop_catalog::{Catalog, oids};
use pgloop_nodes::expr::{Datum, Expr, ExprKind, ScalarArrayOpExpr};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::{Step, Walk, visit};

use super::CPU_OPERATOR_COST;
use crate::state::{Clause, PathTarget, QualCost, RestrictInfo, Root};

/// From this many constants on, `= ANY` looks them up in a hash table.
const MIN_HASHED_ARRAY: f64 = 9.0;

/// The cost of evaluating every expression in `tree`. Aggregates and window functions are paid for by their nodes.
#[doc(alias = "cost_qual_eval")]
pub(crate) fn expr_cost<'m, D: Design>(catalog: &Catalog, tree: &impl Walk<'m, D>) -> QualCost {
    let mut cost = QualCost::default();
    visit(tree, |expr| add_node_cost(catalog, expr, &mut cost));
    cost
}

fn add_node_cost<D: Design>(catalog: &Catalog, expr: Expr<'_, D>, cost: &mut QualCost) -> Step {
    cost.per_tuple += match expr.kind() {
        ExprKind::Var(_) | ExprKind::Const(_) | ExprKind::Param(_) => return Step::Skip,
        ExprKind::Aggref(_) | ExprKind::WindowFunc(_) | ExprKind::PlaceHolderVar(_) => return Step::Skip,
        ExprKind::OpExpr(call) => function_cost(catalog, call.function),
        ExprKind::FuncExpr(call) => function_cost(catalog, call.function),
        ExprKind::DistinctExpr(call) => function_cost(catalog, call.equality.function),
        ExprKind::NullIfExpr(call) => function_cost(catalog, call.equality.function),
        ExprKind::ScalarArrayOpExpr(call) => {
            *cost += array_comparison_cost(catalog, call);
            0.0
        }
        ExprKind::RowCompareExpr(row) => {
            row.operators.iter().map(|operator| function_cost(catalog, catalog.operator(operator).function)).sum()
        }
        ExprKind::CoerceViaIo(_) => 2.0 * CPU_OPERATOR_COST,
        ExprKind::ArrayCoerceExpr(cast) => expr_cost(catalog, &cast.element_cast).per_tuple * array_length(cast.arg),
        ExprKind::MinMaxExpr(_)
        | ExprKind::SqlValueFunction(_)
        | ExprKind::XmlExpr(_)
        | ExprKind::CoerceToDomain(_)
        | ExprKind::NextValueExpr(_)
        | ExprKind::JsonExpr(_) => CPU_OPERATOR_COST,
        ExprKind::GroupingFunc(_) => {
            cost.per_tuple += CPU_OPERATOR_COST;
            return Step::Skip;
        }
        ExprKind::SubPlan(plan) => {
            *cost += QualCost { startup: plan.startup_cost, per_tuple: plan.cost_per_call };
            return Step::Skip;
        }
        _ => 0.0,
    };
    Step::Descend
}

fn array_comparison_cost<D: Design>(catalog: &Catalog, call: &ScalarArrayOpExpr<'_, D>) -> QualCost {
    let Some([scalar, array]) = call.args.exactly() else { return QualCost::default() };
    let (comparison, length) = (function_cost(catalog, call.function), array_length(array));
    let equality = if call.is_any { call.operator } else { catalog.operator(call.operator).negator };
    if length >= MIN_HASHED_ARRAY
        && matches!(array.kind(), ExprKind::Const(_))
        && array_elements(array).is_some()
        && catalog.can_hash_join(equality, scalar.type_oid())
    {
        return QualCost { startup: length * CPU_OPERATOR_COST, per_tuple: CPU_OPERATOR_COST + comparison };
    }
    QualCost { startup: 0.0, per_tuple: comparison * length * 0.5 }
}

/// The cost of one call.
#[inline]
pub(crate) fn function_cost(catalog: &Catalog, function: Oid) -> f64 {
    f64::from(catalog.function(function).cost) * CPU_OPERATOR_COST
}

/// The number of elements of an array, or a guess.
#[doc(alias = "estimate_array_length")]
pub(crate) fn array_length<D: Design>(array: Expr<'_, D>) -> f64 {
    array_elements(array).map_or(10.0, |count| count as f64)
}

/// The number of elements of an array, where it shows.
pub(crate) fn array_elements<D: Design>(mut array: Expr<'_, D>) -> Option<usize> {
    loop {
        array = match array.kind() {
            ExprKind::RelabelType(cast) => cast.arg,
            ExprKind::ArrayCoerceExpr(cast) => cast.arg,
            ExprKind::ArrayExpr(array) if !array.multidimensional => return Some(array.elements.len()),
            ExprKind::Const(constant) => {
                return match constant.value {
                    Datum::Null => Some(0),
                    Datum::Array(elements) => Some(elements.len()),
                    Datum::Text(text) => Some(literal_elements(&text)),
                    _ => None,
                };
            }
            _ => return None,
        };
    }
}

/// Counts the elements in an array's text form.
fn literal_elements(text: &str) -> usize {
    let (mut commas, mut quoted, mut escaped) = (0, false, false);
    for byte in text.bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            b',' if !quoted => commas += 1,
            _ => {}
        }
    }
    if text.bytes().all(|byte| b"{} ".contains(&byte)) { 0 } else { commas + 1 }
}

impl<D: Design> RestrictInfo<'_, D> {
    /// The cost of testing it, worked out once.
    #[inline]
    pub(crate) fn eval_cost(&self, catalog: &Catalog) -> QualCost {
        self.cost.get().unwrap_or_else(|| {
            let mut cost = expr_cost(catalog, &self.expr);
            if self.pseudoconstant {
                cost = QualCost { startup: cost.startup + cost.per_tuple, per_tuple: 0.0 };
            }
            self.cost.set(Some(cost));
            cost
        })
    }
}

#[inline]
pub(crate) fn clauses_cost<'m, D: Design>(
    catalog: &Catalog,
    clauses: impl IntoIterator<Item = Clause<'m, D>>,
) -> QualCost {
    clauses.into_iter().fold(QualCost::default(), |sum, clause| sum + clause.eval_cost(catalog))
}

impl<'m, D: Design> PathTarget<'m, D> {
    /// Works out its cost and its width from its expressions.
    #[doc(alias = "set_pathtarget_cost_width")]
    pub(crate) fn set_cost_and_width(&self, root: Root<'m, D>) {
        let (mut cost, mut width) = (QualCost::default(), 0i32);
        for expr in &self.exprs {
            width = width.saturating_add(expr_width(root, expr));
            if !matches!(expr.kind(), ExprKind::Var(_)) {
                cost += expr_cost(root.catalog, &expr);
            }
        }
        self.cost.set(cost);
        self.width.set(width);
    }
}

/// The average bytes in a value of `expr`.
#[inline(always)]
#[doc(alias = "get_expr_width")]
pub(crate) fn expr_width<'m, D: Design>(root: Root<'m, D>, expr: Expr<'m, D>) -> i32 {
    let ExprKind::Var(var) = expr.kind() else { return type_width(root.catalog, expr.type_oid(), expr.typmod()) };
    let base = root.find_rel(var.rel.get()).and_then(|rel| rel.base.as_ref());
    let known = base.and_then(|base| base.widths.get((var.attno - base.first_column) as usize));
    match known.map(Cell::get) {
        Some(width @ 1..) => width,
        _ => type_width(root.catalog, var.ty.oid, var.ty.typmod),
    }
}

/// The average bytes in a value of a type, for want of statistics.
#[inline]
#[doc(alias = "get_typavgwidth")]
pub(crate) fn type_width(catalog: &Catalog, type_oid: Oid, typmod: i32) -> i32 {
    match catalog.ty(type_oid).length {
        length @ 1.. => length.into(),
        _ => varying_width(type_oid, typmod),
    }
}

#[inline]
fn varying_width(type_oid: Oid, typmod: i32) -> i32 {
    const GUESS: i32 = 32;
    const LENGTH_WORD: i32 = 4;
    const MAX_CHARACTER_BYTES: i32 = 4;
    let most = match type_oid {
        _ if typmod < 0 => return GUESS,
        oids::BPCHAR => return (typmod - LENGTH_WORD) * MAX_CHARACTER_BYTES + LENGTH_WORD,
        oids::VARCHAR => (typmod - LENGTH_WORD) * MAX_CHARACTER_BYTES + LENGTH_WORD,
        // A header, and two bytes for each four digits, which need not start at the decimal point.
        oids::NUMERIC => 8 + 2 * ((((typmod - LENGTH_WORD) >> 16) + 6) / 4),
        oids::BIT | oids::VARBIT => (typmod + 7) / 8 + 2 * LENGTH_WORD,
        _ => return GUESS,
    };
    // Beyond the guess, half of the room is taken to be used.
    if most <= GUESS { most } else { GUESS + (most.min(1000) - GUESS) / 2 }
}
