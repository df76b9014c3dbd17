//! What the planner asks of an expression before it moves, repeats or drops it.

use pgloop_catalog::oids::func;
use pgloop_catalog::{Catalog, Subscripting, Volatility, oids};
use pgloop_nodes::expr::{BoolExprType, Const, Expr, ExprKind as Kind, OpExpr, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinNode, JoinNodeKind, JoinType, RtIndex, has_vars_of_level};
use pgloop_nodes::tree::{Step, Walk, any, visit, visit_deep};
use pgloop_values::Typed;

use crate::state::Root;

/// Whether two evaluations of `tree` may differ within one scan. Subqueries count, and subplans do not.
#[inline]
#[doc(alias = "contain_volatile_functions")]
pub(crate) fn is_volatile<'m, D: Design>(catalog: &Catalog, tree: &impl Walk<'m, D>) -> bool {
    visit_deep(tree, |expr, _| stop_at(catalog, expr, Volatility::Volatile))
}

/// Whether the value of `tree` may differ between statements, for the same columns and parameters.
#[inline]
#[doc(alias = "contain_mutable_functions")]
pub(crate) fn is_mutable<'m, D: Design>(catalog: &Catalog, tree: &impl Walk<'m, D>) -> bool {
    visit_deep(tree, |expr, _| stop_at(catalog, expr, Volatility::Stable))
}

#[inline(always)]
fn stop_at<D: Design>(catalog: &Catalog, expr: Expr<'_, D>, least: Volatility) -> Step {
    let volatility = match expr.kind() {
        Kind::Var(_) | Kind::Const(_) | Kind::Param(_) => return Step::Skip,
        Kind::NextValueExpr(_) => Volatility::Volatile,
        Kind::SqlValueFunction(_) | Kind::JsonConstructorExpr(_) => Volatility::Stable,
        Kind::CoerceViaIo(cast) => {
            catalog.ty(cast.arg.type_oid()).output_volatility.max(catalog.ty(cast.result_type).input_volatility)
        }
        _ => called_function(expr).map_or(Volatility::Immutable, |function| catalog.function(function).volatility),
    };
    if volatility >= least { Step::Stop } else { Step::Descend }
}

/// The function that the node itself calls.
#[inline]
fn called_function<D: Design>(expr: Expr<'_, D>) -> Option<Oid> {
    match expr.kind() {
        Kind::OpExpr(&OpExpr { function, .. }) => Some(function),
        Kind::FuncExpr(call) => Some(call.function),
        Kind::ScalarArrayOpExpr(call) => Some(call.function),
        Kind::DistinctExpr(call) => Some(call.equality.function),
        Kind::NullIfExpr(call) => Some(call.equality.function),
        Kind::Aggref(call) => Some(call.function),
        Kind::WindowFunc(call) => Some(call.function),
        _ => None,
    }
}

/// Whether `tree` might not be null when one of its columns is.
#[inline]
#[doc(alias = "contain_nonstrict_functions")]
pub(crate) fn is_nonstrict<'m, D: Design>(catalog: &Catalog, tree: &impl Walk<'m, D>) -> bool {
    any(tree, |expr| !passes_nulls_on(catalog, expr))
}

fn passes_nulls_on<D: Design>(catalog: &Catalog, expr: Expr<'_, D>) -> bool {
    match expr.kind() {
        Kind::OpExpr(call) => catalog.function(call.function).strict,
        Kind::FuncExpr(call) => catalog.function(call.function).strict,
        Kind::BoolExpr(logic) => logic.op == BoolExprType::Not,
        Kind::SubscriptingRef(subscripts) => subscripts.assigned.is_none(),
        Kind::Var(_)
        | Kind::Const(_)
        | Kind::Param(_)
        | Kind::CaseTestExpr(_)
        | Kind::SqlValueFunction(_)
        | Kind::NamedArgExpr(_)
        | Kind::RelabelType(_)
        | Kind::CoerceViaIo(_)
        | Kind::ArrayCoerceExpr(_)
        | Kind::ConvertRowtypeExpr(_)
        | Kind::CoerceToDomain(_)
        | Kind::CollateExpr(_)
        | Kind::FieldSelect(_)
        | Kind::PlaceHolderVar(_) => true,
        _ => false,
    }
}

/// Whether `tree` gives a column to something that might reveal it, in an error for instance.
#[inline]
#[doc(alias = "contain_leaked_vars")]
pub(crate) fn is_leaky<'m, D: Design>(catalog: &Catalog, tree: &impl Walk<'m, D>) -> bool {
    any(tree, |expr| may_reveal_inputs(catalog, expr) && has_vars(&expr))
}

fn may_reveal_inputs<D: Design>(catalog: &Catalog, expr: Expr<'_, D>) -> bool {
    match expr.kind() {
        Kind::Var(_)
        | Kind::Const(_)
        | Kind::Param(_)
        | Kind::ArrayExpr(_)
        | Kind::FieldSelect(_)
        | Kind::FieldStore(_)
        | Kind::NamedArgExpr(_)
        | Kind::BoolExpr(_)
        | Kind::RelabelType(_)
        | Kind::CollateExpr(_)
        | Kind::CaseExpr(_)
        | Kind::CaseTestExpr(_)
        | Kind::RowExpr(_)
        | Kind::SqlValueFunction(_)
        | Kind::NullTest(_)
        | Kind::BooleanTest(_)
        | Kind::NextValueExpr(_)
        | Kind::ReturningExpr(_)
        | Kind::CurrentOfExpr(_) => false,
        Kind::SubscriptingRef(subscripts) => {
            subscripts.assigned.is_some() || catalog.ty(subscripts.container_type).subscripting == Subscripting::None
        }
        Kind::RowCompareExpr(rows) => {
            rows.operators.iter().any(|operator| !catalog.function(catalog.operator(operator).function).leakproof)
        }
        _ => called_function(expr).is_none_or(|function| !catalog.function(function).leakproof),
    }
}

/// Whether `tree` has a subplan, or a sublink that will become one.
#[inline]
#[doc(alias = "contain_subplans")]
pub(crate) fn has_subplans<'m, D: Design>(tree: &impl Walk<'m, D>) -> bool {
    any(tree, |expr| matches!(expr.kind(), Kind::SubPlan(_) | Kind::SubLink(_)))
}

/// Whether `tree` has a call that returns a set.
#[inline]
#[doc(alias = "expression_returns_set")]
pub(crate) fn has_set_call<'m, D: Design>(tree: &impl Walk<'m, D>) -> bool {
    any(tree, Expr::is_set_call)
}

/// Whether `tree` has a column or placeholder of its own level.
#[inline]
pub(crate) fn has_vars<'m, D: Design>(tree: &impl Walk<'m, D>) -> bool {
    has_vars_of_level(tree, 0)
}

/// Whether `expr` has one value throughout a scan.
#[doc(alias = "is_pseudo_constant_clause")]
pub(crate) fn is_pseudo_constant<D: Design>(catalog: &Catalog, expr: Expr<'_, D>) -> bool {
    !has_vars(&expr) && !is_volatile(catalog, &expr)
}

/// Whether a value of the type is a row.
pub(crate) fn is_row_type(catalog: &Catalog, type_oid: Oid) -> bool {
    type_oid == oids::RECORD || catalog.composite_relation(type_oid).is_some()
}

/// The relations whose columns `tree` reads. A placeholder counts as those where it is computed.
#[inline]
#[doc(alias = "pull_varnos")]
pub(crate) fn rels_of<'m, D: Design>(root: Root<'m, D>, tree: &impl Walk<'m, D>) -> Bitset<'m> {
    rels_of_level(root, tree, 0)
}

/// Like [`rels_of`], for the references `level` levels up, which is where `root` is.
#[inline]
pub(crate) fn rels_of_level<'m, D: Design>(root: Root<'m, D>, tree: &impl Walk<'m, D>, level: u32) -> Bitset<'m> {
    let mut rels = OwnedBitset::new();
    visit_deep(tree, |expr, depth| add_rels(root, expr, level + depth, &mut rels));
    rels.share()
}

fn add_rels<'m, D: Design>(root: Root<'m, D>, expr: Expr<'m, D>, level: u32, rels: &mut OwnedBitset<'m>) -> Step {
    match expr.kind() {
        Kind::Var(var) if var.levels_up == level => rels.insert(root.mcx, var.rel.get()),
        Kind::CurrentOfExpr(current) if level == 0 => rels.insert(root.mcx, current.rel.get()),
        Kind::PlaceHolderVar(holder) if holder.levels_up == level => {
            let known = root.placeholders.iter().find(|info| info.var.id == holder.id && info.var.rels == holder.rels);
            rels.insert_all(root.mcx, known.map_or(holder.rels, |info| info.eval_at.get()));
        }
        _ => return Step::Descend,
    }
    Step::Skip
}

/// Whether [`pull_vars`] returns a kind of node whole, or looks for columns inside it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Treat {
    Keep,
    Enter,
}

#[derive(Clone, Copy)]
pub(crate) struct Pull {
    pub(crate) aggregates: Treat,
    pub(crate) windows: Treat,
    pub(crate) placeholders: Treat,
}

impl Pull {
    /// What the scans and joins must supply.
    pub(crate) const COLUMNS: Pull =
        Pull { aggregates: Treat::Enter, windows: Treat::Enter, placeholders: Treat::Keep };
}

/// The columns in `tree`, outside subqueries, with repeats.
#[inline]
#[doc(alias = "pull_var_clause")]
pub(crate) fn pull_vars<'m, D: Design>(
    mcx: Mcx<'m, D>,
    tree: &impl Walk<'m, D>,
    pull: Pull,
) -> OwnedList<'m, Expr<'m, D>, D> {
    let mut found = OwnedList::new();
    visit(tree, |expr| {
        let treat = match expr.kind() {
            Kind::Var(_) => Treat::Keep,
            Kind::Aggref(_) | Kind::GroupingFunc(_) => pull.aggregates,
            Kind::WindowFunc(_) => pull.windows,
            Kind::PlaceHolderVar(_) => pull.placeholders,
            _ => Treat::Enter,
        };
        if treat == Treat::Enter {
            return Step::Descend;
        }
        found.lappend(mcx, expr);
        Step::Skip
    });
    found
}

/// Which joins [`join_tree_rels`] counts beside the base relations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum JoinRels {
    None,
    All,
}

/// The range table indexes in a join tree.
#[doc(alias = "get_relids_in_jointree")]
pub(crate) fn join_tree_rels<'m, D: Design>(mcx: Mcx<'m, D>, node: JoinNode<'m, D>, joins: JoinRels) -> Bitset<'m> {
    let mut rels = OwnedBitset::new();
    add_join_tree_rels(mcx, node, joins, &mut rels);
    rels.share()
}

fn add_join_tree_rels<'m, D: Design>(
    mcx: Mcx<'m, D>,
    node: JoinNode<'m, D>,
    joins: JoinRels,
    rels: &mut OwnedBitset<'m>,
) {
    guard(|| match node.kind() {
        JoinNodeKind::RangeTblRef(leaf) => rels.insert(mcx, leaf.rel.get().get()),
        JoinNodeKind::FromExpr(from) => from.items.iter().for_each(|item| add_join_tree_rels(mcx, item, joins, rels)),
        JoinNodeKind::JoinExpr(join) => {
            add_join_tree_rels(mcx, join.left.get(), joins, rels);
            add_join_tree_rels(mcx, join.right.get(), joins, rels);
            if let Some(rel) = join.rel.get().filter(|_| joins == JoinRels::All) {
                rels.insert(mcx, rel.get());
            }
        }
    });
}

/// Whether a join of this type adds rows with nulls, or keeps rows that fail its condition.
#[inline]
pub(super) fn is_outer(join_type: JoinType) -> bool {
    !matches!(join_type, JoinType::Inner | JoinType::Semi)
}

/// The column, if `expr` is one of its own level.
#[inline]
pub(super) fn local_var<'m, D: Design>(expr: Expr<'m, D>) -> Option<&'m Var<'m>> {
    expr.get::<Var>().filter(|var| var.levels_up == 0)
}

/// The base relations under the join whose range table entry is `rel`.
pub(super) fn rels_under_join<'m, D: Design>(root: Root<'m, D>, rel: RtIndex) -> Bitset<'m> {
    fn find<D: Design>(node: JoinNode<'_, D>, rel: RtIndex) -> Option<JoinNode<'_, D>> {
        guard(|| match node.kind() {
            JoinNodeKind::RangeTblRef(_) => None,
            JoinNodeKind::FromExpr(from) => from.items.iter().find_map(|item| find(item, rel)),
            JoinNodeKind::JoinExpr(join) if join.rel.get() == Some(rel) => Some(node),
            JoinNodeKind::JoinExpr(join) => find(join.left.get(), rel).or_else(|| find(join.right.get(), rel)),
        })
    }
    let join = find((&root.query.join_tree).into(), rel);
    join.map_or(Bitset::EMPTY, |join| join_tree_rels(root.mcx, join, JoinRels::None))
}

/// Whether a window function ranks rows within their partition, and so ignores its frame.
pub(crate) fn is_ranking(function: Oid) -> bool {
    [func::ROW_NUMBER, func::RANK_, func::DENSE_RANK_, func::PERCENT_RANK_, func::CUME_DIST_, func::NTILE]
        .contains(&function)
}

/// The value and type of a constant.
#[inline]
pub(crate) fn typed_constant<'m, D: Design>(expr: Expr<'m, D>) -> Option<Typed<'m>> {
    expr.get::<Const>().map(|constant| Typed { value: constant.value, type_oid: constant.type_oid })
}
