//! The number of groups that some expressions make, and the rows of a set-returning call.

use std::ptr;

use pgloop_catalog::oids;
use pgloop_nodes::expr::{Datum, Expr, ExprKind, Exprs, Var};
use pgloop_nodes::prelude::*;

use super::Operand;
use super::distinct::Distinct;
use crate::cost::{array_length, clamp_rows, incremental_sort_cost, round_up};
use crate::order::known_equal;
use crate::prep::{Pull, Treat, is_volatile, pull_vars};
use crate::state::{Cost, PathKeys, PathRef, Rel, Root};

/// A column, or a unique expression, that groups depend on.
struct GroupColumn<'m, D: Design> {
    expr: Expr<'m, D>,
    rel: Rel<'m, D>,
    distinct: Distinct,
}

type GroupColumns<'m, D> = OwnedList<'m, &'m GroupColumn<'m, D>, D>;

/// The number of distinct values of `exprs` among `rows` rows.
pub(crate) fn estimate_groups<'m, D: Design>(root: Root<'m, D>, exprs: Exprs<'m, D>, rows: f64) -> f64 {
    count_groups(root, exprs, rows).count
}

/// The same, and whether it rests on a guess.
#[doc(alias = "estimate_num_groups")]
pub(crate) fn count_groups<'m, D: Design>(root: Root<'m, D>, exprs: Exprs<'m, D>, rows: f64) -> Distinct {
    let (mcx, rows) = (root.mcx, clamp_rows(rows));
    let (mut groups, mut set_factor) = (1.0, 1.0f64);
    let mut columns = OwnedList::new();
    for expr in exprs {
        set_factor = set_factor.max(set_rows(root, expr));
        if expr.type_oid() == oids::BOOL {
            groups *= 2.0;
            continue;
        }
        let whole = Operand::examine(root, expr, None);
        if whole.unique {
            add_column(root, &mut columns, whole);
            continue;
        }
        // A function of some columns is taken to have as many values as they have together.
        let vars = pull_vars(mcx, &expr, Pull { placeholders: Treat::Enter, ..Pull::COLUMNS });
        if vars.is_empty() && is_volatile(root.catalog, &expr) {
            return Distinct { count: rows, is_guess: false };
        }
        for var in &vars {
            let is_whole = matches!(whole.expr.kind(), ExprKind::Var(_));
            add_column(root, &mut columns, if is_whole { whole } else { Operand::examine(root, var, None) });
        }
    }
    let is_guess = columns.iter().any(|column| column.distinct.is_guess);
    while let Some(first) = columns.first() {
        let (mut own, mut others) = (OwnedList::new(), OwnedList::new());
        for column in &columns {
            if ptr::eq(column.rel, first.rel) { &mut own } else { &mut others }.lappend(mcx, column);
        }
        groups *= groups_in_rel(first.rel, &own);
        columns = others;
    }
    Distinct { count: round_up(groups * set_factor).clamp(1.0, rows), is_guess }
}

/// Adds a column once. Of two that are known to be equal, the one with fewer values is kept.
#[doc(alias = "add_unique_group_var")]
fn add_column<'m, D: Design>(root: Root<'m, D>, columns: &mut GroupColumns<'m, D>, operand: Operand<'m, D>) {
    let Some(rel) = operand.rel else { return };
    // A column has the same values whichever joins have nulled it.
    let expr = operand
        .expr
        .get::<Var>()
        .map_or(operand.expr, |var| Expr::new(root.mcx, Var { nulling_rels: Bitset::EMPTY, ..*var }));
    let (distinct, mut is_needed) = (operand.distinct(), true);
    columns.retain(root.mcx, |known| {
        let is_equal = known.expr.equal(&expr) || !ptr::eq(known.rel, rel) && known_equal(root, expr, known.expr);
        let is_replaced = is_equal && distinct.count < known.distinct.count;
        is_needed &= !is_equal || is_replaced;
        !is_replaced
    });
    if is_needed {
        columns.lappend(root.mcx, root.mcx.node(GroupColumn { expr, rel, distinct }));
    }
}

fn groups_in_rel<'m, D: Design>(rel: Rel<'m, D>, columns: &GroupColumns<'m, D>) -> f64 {
    let (tuples, rows) = (rel.base().tuples.get(), rel.rows.get());
    if tuples <= 0.0 {
        return 1.0;
    }
    let counts = || columns.iter().map(|column| column.distinct.count);
    // The columns of one table are likely to be correlated.
    let most = if columns.len() > 1 { counts().fold(tuples * 0.1, f64::max).min(tuples) } else { tuples };
    let groups = counts().product::<f64>().min(most);
    // A group is lost to the restrictions only if all of its rows are.
    clamp_rows(if rows < tuples { groups * (1.0 - ((tuples - rows) / tuples).powf(tuples / groups)) } else { groups })
}

/// The rows that a call of a set-returning function or operator gives; 1 for anything else.
#[doc(alias = "expression_returns_set_rows")]
pub(crate) fn set_rows<'m, D: Design>(root: Root<'m, D>, call: Expr<'m, D>) -> f64 {
    let (function, args) = match call.kind() {
        ExprKind::FuncExpr(call) if call.returns_set => (call.function, call.args),
        ExprKind::OpExpr(call) if call.returns_set => (call.function, call.args),
        _ => return 1.0,
    };
    let function = root.catalog.function(function);
    let is_series = function.support.is_valid() && function.name.as_str() == "generate_series";
    let from_args = match function.support {
        oids::func::ARRAY_UNNEST_SUPPORT => args.first().map(array_length),
        _ if is_series => series_length(args),
        _ => None,
    };
    clamp_rows(from_args.unwrap_or(function.rows.into()))
}

fn series_length<D: Design>(args: Exprs<'_, D>) -> Option<f64> {
    let mut numbers = args.iter().map(|arg| match arg.constant()? {
        Datum::Int(number) => Some(number as f64),
        Datum::Text(text) if arg.type_oid() == oids::NUMERIC => text.parse().ok(),
        Datum::Timestamp(micros) | Datum::TimestampTz(micros) if !matches!(micros, i64::MIN | i64::MAX) => {
            Some(micros as f64)
        }
        Datum::Interval(step) => Some(pgloop_values::span(step) as f64),
        _ => None,
    });
    let (start, end, step) = (numbers.next()??, numbers.next()??, numbers.next().unwrap_or(Some(1.0))?);
    Some(((end - start + step) / step).floor()).filter(|length| length.is_finite())
}

/// The cost of sorting a path that has the first `presorted` of `pathkeys`.
#[doc(alias = "cost_incremental_sort")]
pub(crate) fn partial_sort_cost<'m, D: Design>(
    root: Root<'m, D>,
    path: PathRef<'m, D>,
    pathkeys: PathKeys<'m, D>,
    presorted: usize,
    limit: Option<f64>,
) -> Cost {
    let members = pathkeys.iter().take(presorted).filter_map(|key| key.class.members.first());
    let leading = List::collect(root.mcx, members.map(|member| member.expr));
    let rows = path.rows.max(2.0);
    incremental_sort_cost(path.cost.get(), rows, path.width(), estimate_groups(root, leading, rows), limit)
}
