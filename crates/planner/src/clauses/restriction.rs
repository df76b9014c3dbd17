//! Makes a clause from a condition, and says where a clause may move.

use pgloop_catalog::{Catalog, oids};
use pgloop_nodes::expr::{ArrayExpr, BoolExprType, Datum, Expr, ExprKind, OpExpr, ScalarArrayOpExpr};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::{any, replace};

use super::reads::Reads;
use crate::prep::{is_leaky, is_volatile};
use crate::state::{CachedShare, Clause, Rel, Relids, RestrictInfo, Root};

/// Where a new clause stands. The default is an ordinary filter that goes as low as its columns allow.
#[derive(Clone, Copy, Default)]
pub(crate) struct Placement<'m> {
    pub(crate) required: Option<Relids<'m>>,
    /// For a condition of an outer join: what that join needs, whether or not the joins below it are made first.
    pub(crate) join_scope: Option<Relids<'m>>,
    /// For a condition that decides what an outer join matches: the side whose rows are all kept.
    pub(crate) preserved: Relids<'m>,
    pub(crate) pseudoconstant: bool,
    pub(crate) security_level: u32,
}

impl<'m, D: Design> RestrictInfo<'m, D> {
    #[inline]
    pub(crate) fn new(root: Root<'m, D>, expr: Expr<'m, D>, placement: Placement<'m>) -> Clause<'m, D> {
        root.mcx.node(Self::describe(root, expr, placement))
    }

    /// A clause that is not yet in the context, so that the caller can fill in more.
    #[doc(alias = "make_restrictinfo")]
    pub(crate) fn describe(root: Root<'m, D>, expr: Expr<'m, D>, placement: Placement<'m>) -> Self {
        let mcx = root.mcx;
        let scope = placement.join_scope;
        let (left, right) = match binary_operands(expr) {
            Some((_, left, right)) => {
                (Reads::of(root, left).within(mcx, scope), Reads::of(root, right).within(mcx, scope))
            }
            None => (Reads::of(root, expr).within(mcx, scope), Reads::default()),
        };
        let relids = left.rels.union(mcx, right.rels);
        let is_binary = binary_operands(expr).is_some();
        let part = |arm| guard(|| RestrictInfo::new(root, arm, Placement { required: None, ..placement }));
        let parts = match expr.kind() {
            ExprKind::BoolExpr(logical) if logical.op != BoolExprType::Not => logical.args.map(mcx, part),
            _ => List::NIL,
        };
        root.last_clause_serial.set(root.last_clause_serial.get() + 1);
        RestrictInfo {
            expr,
            pushed_down: placement.preserved.is_empty(),
            pseudoconstant: placement.pseudoconstant,
            can_join: !left.rels.is_empty() && !right.rels.is_empty() && !left.rels.overlaps(right.rels),
            volatile: is_volatile(root.catalog, &expr),
            security_level: placement.security_level,
            leakproof: placement.security_level > 0 && !is_leaky(root.catalog, &expr),
            serial: root.last_clause_serial.get(),
            relids: Cell::new(relids),
            required: Cell::new(placement.required.unwrap_or(relids)),
            barred: placement.preserved.with_all(mcx, left.nulled).with_all(mcx, right.nulled),
            left_relids: Cell::new(if is_binary { left.rels } else { Relids::EMPTY }),
            right_relids: Cell::new(right.rels),
            parts,
            parent_class: Cell::new(None),
            merge_families: Cell::default(),
            left_class: Cell::new(None),
            right_class: Cell::new(None),
            members: Cell::new(None),
            hashable: Cell::new(false),
            cost: Cell::new(None),
            selectivity: [CachedShare::unknown(), CachedShare::unknown()],
            bucket_share: [CachedShare::unknown(), CachedShare::unknown()],
        }
    }

    /// The placement for a clause that stands in for this one, or for a part of it.
    pub(crate) fn derived_placement(&self) -> Placement<'m> {
        Placement { security_level: self.security_level, ..Placement::default() }
    }

    /// Records whether it could drive a merge join, or make a class.
    #[inline(always)]
    #[doc(alias = "check_mergejoinable")]
    pub(crate) fn find_merge_families(&self, root: Root<'m, D>) {
        if let Some((call, left, _)) = self.join_operands()
            && root.catalog.operator(call.operator).can_merge
            && root.catalog.can_merge_join(call.operator, left.type_oid())
        {
            self.merge_families.set(equality_families(root, call.operator));
        }
    }

    /// Records whether it could drive a hash join.
    #[doc(alias = "check_hashjoinable")]
    pub(crate) fn find_hashable(&self, catalog: &Catalog) {
        let operands = self.join_operands();
        self.hashable
            .set(operands.is_some_and(|(call, left, _)| catalog.can_hash_join(call.operator, left.type_oid())));
    }

    fn join_operands(&self) -> Option<Operands<'m, D>> {
        binary_operands(self.expr).filter(|_| !self.pseudoconstant && !self.volatile)
    }

    /// The same clause with its operands swapped, if its operator has a commutator.
    #[doc(alias = "commute_restrictinfo")]
    pub(crate) fn commuted(&self, root: Root<'m, D>) -> Option<Clause<'m, D>> {
        let (call, left, right) = binary_operands(self.expr)?;
        let operator = root.catalog.operator(call.operator).commutator.valid()?;
        Some(root.mcx.node(RestrictInfo {
            expr: make_operation(root, operator, call.input_collation.get(), right, left),
            left_relids: self.right_relids.clone(),
            right_relids: self.left_relids.clone(),
            left_class: self.right_class.clone(),
            right_class: self.left_class.clone(),
            members: Cell::new(self.members.get().map(|(left, right)| (right, left))),
            bucket_share: [self.bucket_share[1].clone(), self.bucket_share[0].clone()],
            ..self.clone()
        }))
    }

    /// The arms, if it is an OR.
    #[inline]
    pub(crate) fn arms(&self) -> Option<List<'m, Clause<'m, D>, D>> {
        self.expr.operands_of(BoolExprType::Or).map(|_| self.parts)
    }

    /// Its conjuncts: itself, unless it is an AND.
    pub(crate) fn conjuncts(&'m self) -> impl Iterator<Item = Clause<'m, D>> {
        let is_and = self.expr.operands_of(BoolExprType::And).is_some();
        let parts = if is_and { self.parts } else { List::NIL };
        (!is_and).then_some(self).into_iter().chain(parts)
    }

    /// For a merge or hash clause: its operand from `outer`, and then the other.
    #[inline]
    pub(crate) fn operands_from(&self, outer: Relids<'m>) -> Option<(Expr<'m, D>, Expr<'m, D>)> {
        let (_, left, right) = binary_operands(self.expr)?;
        Some(if self.left_is_from(outer) { (left, right) } else { (right, left) })
    }

    /// Whether it compares something from `outer` with something from `inner`.
    #[inline(always)]
    pub(crate) fn links(&self, outer: Relids<'m>, inner: Relids<'m>) -> bool {
        let (left, right) = (self.left_relids.get(), self.right_relids.get());
        self.can_join
            && (left.is_subset(outer) && right.is_subset(inner) || left.is_subset(inner) && right.is_subset(outer))
    }

    /// Whether a scan of `rel` could test it, given the values of the other relations.
    #[doc(alias = "join_clause_is_movable_to")]
    pub(crate) fn can_move_to(&self, rel: Rel<'m, D>) -> bool {
        let relids = self.relids.get();
        relids.overlaps(rel.relids)
            && !self.barred.overlaps(rel.relids)
            && !rel.base().lateral_referencers.get().overlaps(relids)
    }

    /// Whether a path that joins `rels`, and has the values of `available` in all, can test it.
    #[inline]
    #[doc(alias = "join_clause_is_movable_into")]
    pub(crate) fn can_move_into(&self, rels: Relids<'m>, available: Relids<'_>) -> bool {
        self.relids.get().is_subset(available) && self.relids.get().overlaps(rels) && !self.barred.overlaps(rels)
    }

    /// For an equality that a class implies: whether it reads a column of `rels` that a join above them has yet to null.
    /// A parameterized path has the values of that join's other side, but must not test it.
    #[inline]
    pub(crate) fn waits_above(&self, rels: Relids<'m>) -> bool {
        self.barred.overlaps(rels) && !self.barred.is_subset(rels)
    }

    /// Whether it may be tested ahead of the other restrictions of `rel`, as an index does.
    #[inline]
    pub(crate) fn can_go_first(&self, rel: Rel<'m, D>) -> bool {
        self.security_level <= rel.base().min_security.get() || self.leakproof
    }

    /// Whether it is a constant that no row passes.
    #[inline]
    pub(crate) fn is_constant_false(&self) -> bool {
        self.expr.constant().is_some() && !self.is_constant_true()
    }

    #[inline]
    pub(crate) fn is_constant_true(&self) -> bool {
        matches!(self.expr.constant(), Some(Datum::Bool(true)))
    }
}

type Operands<'m, D> = (&'m OpExpr<'m, D>, Expr<'m, D>, Expr<'m, D>);

#[inline]
pub(crate) fn binary_operands<D: Design>(expr: Expr<'_, D>) -> Option<Operands<'_, D>> {
    let ExprKind::OpExpr(call) = expr.kind() else { return None };
    call.args.exactly().map(|[left, right]| (call, left, right))
}

/// `left operator right`, for a boolean operator.
#[doc(alias = "make_opclause")]
pub(crate) fn make_operation<'m, D: Design>(
    root: Root<'m, D>,
    operator: Oid,
    collation: Oid,
    left: Expr<'m, D>,
    right: Expr<'m, D>,
) -> Expr<'m, D> {
    let call = OpExpr {
        operator,
        function: root.catalog.operator(operator).function,
        result_type: oids::BOOL,
        returns_set: false,
        collation: Cell::new(Oid::INVALID),
        input_collation: Cell::new(collation),
        args: List::of(root.mcx, [left, right]),
        location: Location::NONE,
    };
    Expr::new(root.mcx, call)
}

/// The B-tree families in which `operator` is equality.
#[doc(alias = "get_mergejoin_opfamilies")]
pub(crate) fn equality_families<'m, D: Design>(root: Root<'m, D>, operator: Oid) -> List<'m, Oid, D> {
    let mut families = OwnedList::new();
    root.catalog.each_equality_family(operator, |family| families.lappend(root.mcx, family));
    families.share()
}

/// An operand stripped for matching against an index or partition key: no relabelling, and no placeholders that no
/// outer join nulls.
#[inline]
pub(crate) fn bare_operand<'m, D: Design>(root: Root<'m, D>, operand: Expr<'m, D>) -> Expr<'m, D> {
    if root.placeholders.is_empty() { operand } else { without_placeholders(root, operand) }.strip_relabels()
}

#[inline(never)]
fn without_placeholders<'m, D: Design>(root: Root<'m, D>, expr: Expr<'m, D>) -> Expr<'m, D> {
    let inside = |part: Expr<'m, D>| match part.kind() {
        ExprKind::PlaceHolderVar(holder) if holder.nulling_rels.is_empty() => Some(holder.arg),
        _ => None,
    };
    if !any(&expr, |part| inside(part).is_some()) {
        return expr;
    }
    replace(root.mcx, &expr, |part| inside(part).map(|arg| guard(|| without_placeholders(root, arg))))
}

/// The OR that `= ANY (ARRAY[...])` stands for. The prover takes apart only arrays of constants.
pub(crate) fn as_alternatives<'m, D: Design>(root: Root<'m, D>, condition: Expr<'m, D>) -> Option<Expr<'m, D>> {
    let test = condition.get::<ScalarArrayOpExpr<D>>().filter(|test| test.is_any)?;
    let [operand, array] = test.args.exactly()?;
    let values = array.get::<ArrayExpr<D>>().filter(|array| !array.multidimensional)?.elements;
    let arm = |value| make_operation(root, test.operator, test.input_collation.get(), operand, value);
    Some(Expr::logical(root.mcx, BoolExprType::Or, values.map(root.mcx, arm)))
}
