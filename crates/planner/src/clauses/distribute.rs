//! Decides where each condition is tested: at a scan, at a join, or by way of an equivalence class.

use pgloop_catalog::{Constraint, ConstraintKind, Relation};
use pgloop_nodes::expr::{Const, Expr, ExprKind, Exprs, NullTest, NullTestType};
use pgloop_nodes::plan::Shortcut;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, JoinType};

use super::join_tree::TreeNode;
use super::reads::Reads;
use super::{Placement, binary_operands, make_operation, need_columns};
use crate::order::{absorb_equality, assign_merge_classes};
use crate::prep::forced_null_var;
use crate::state::{Clause, Rel, Relids, RestrictInfo, Root, SpecialJoinInfo};

/// Past this many in one level, equalities stay out of the equivalence classes, since each searches them all.
const MAX_CLASSED_EQUALITIES: usize = 2_000;

pub(super) struct Distributor<'m, D: Design> {
    root: Root<'m, D>,
    /// Equalities between the two sides of a left or anti join, held back until the classes are known.
    held: OwnedList<'m, &'m HeldEquality<'m, D>, D>,
    equalities: usize,
}

struct HeldEquality<'m, D: Design> {
    clause: Clause<'m, D>,
    node: &'m TreeNode<'m, D>,
    preserved: Relids<'m>,
}

impl<'m, D: Design> Distributor<'m, D> {
    pub(super) fn new(root: Root<'m, D>) -> Self {
        Distributor { root, held: OwnedList::new(), equalities: 0 }
    }

    /// Hands out the conditions of `node`, which is the join `special` if that is given.
    pub(super) fn distribute(
        &mut self,
        node: &'m TreeNode<'m, D>,
        conditions: Exprs<'m, D>,
        special: Option<&'m SpecialJoinInfo<'m, D>>,
        security_level: u32,
    ) {
        // The conditions of a semijoin go where those of an inner join would.
        let outer = special.filter(|special| special.join_type != JoinType::Semi);
        let join_scope = outer.map(|outer| outer.min_left.get().union(self.root.mcx, outer.min_right.get()));
        let preserved = outer.map_or(Relids::EMPTY, |outer| match outer.join_type {
            JoinType::Full => node.scope.get(),
            _ => outer.syntactic_left.get(),
        });
        for condition in conditions {
            // One that reads a relation outside the node, laterally, waits for the node that has them all.
            let reads = Reads::of(self.root, condition).within(self.root.mcx, join_scope);
            if let Some(above) = wider_node(node, reads.rels) {
                above.postponed.lappend(self.root.mcx, condition);
                continue;
            }
            let placement = Placement { join_scope, security_level, ..Placement::default() };
            self.distribute_one(node, RestrictInfo::describe(self.root, condition, placement), join_scope, preserved);
        }
    }

    #[doc(alias = "distribute_qual_to_rels")]
    fn distribute_one(
        &mut self,
        node: &'m TreeNode<'m, D>,
        mut clause: RestrictInfo<'m, D>,
        join_scope: Option<Relids<'m>>,
        preserved: Relids<'m>,
    ) {
        let (root, mcx, relids) = (self.root, self.root.mcx, clause.relids.get());
        let required = match join_scope {
            Some(scope) if relids.is_empty() || relids.overlaps(preserved) => {
                clause.pushed_down = false;
                clause.barred = clause.barred.with_all(mcx, preserved);
                scope
            }
            _ if self.is_implied_by_anti_join(clause.expr) => return,
            _ if !relids.is_empty() => relids,
            // A qual on a leaf of the join tree is from row security or a barrier view, and must stay at that table.
            _ if clause.volatile || node.is_leaf() => node.scope.get(),
            _ => {
                clause.pseudoconstant = true;
                root.has_pseudoconstants.set(true);
                let is_top = std::ptr::eq(node.domain.get(), root.top_domain());
                if is_top { root.all_base_rels.get() } else { node.scope.get() }
            }
        };
        clause.required.set(required);
        let clause = mcx.node(clause);
        if required.single().is_none() {
            need_columns(root, &clause.expr, required);
        }
        if !root.glob.takes(Shortcut::ManyEqualities, self.equalities >= MAX_CLASSED_EQUALITIES) {
            clause.find_merge_families(root);
        }
        if !clause.merge_families.get().is_empty() {
            if let Some(test) = as_null_test(root, clause) {
                let placement = Placement { join_scope, ..clause.derived_placement() };
                return self.distribute_one(node, RestrictInfo::describe(root, test, placement), join_scope, preserved);
            }
            self.equalities += 1;
            if clause.pushed_down && absorb_equality(root, clause, node.domain.get()) {
                return;
            }
            assign_merge_classes(root, clause);
            if !clause.pushed_down && clause.links(preserved, node.domain.get().relids.get()) {
                return self.held.lappend(mcx, mcx.node(HeldEquality { clause, node, preserved }));
            }
        }
        attach_clause(root, clause);
    }

    /// Whether it is the IS NULL that made an anti join of a left join.
    fn is_implied_by_anti_join(&self, condition: Expr<'m, D>) -> bool {
        let Some(var) = forced_null_var(condition) else { return false };
        self.root.special_joins.iter().any(|special| {
            special.join_type == JoinType::Anti && special.rel.is_some_and(|rel| var.nulling_rels.contains(rel.get()))
        })
    }

    /// Places the equalities that were held back.
    #[doc(alias = "reconsider_outer_join_clauses")]
    pub(super) fn finish(mut self) {
        let root = self.root;
        let mut progress = !self.held.is_empty();
        while progress {
            let before = self.held.len();
            self.held.retain(root.mcx, |held| !held.pass_constant_down(root));
            progress = self.held.len() < before;
        }
        self.held.iter().for_each(|held| attach_clause(root, held.clause));
    }
}

/// `x = x` only says that `x IS NOT NULL`, which is cheaper to test and easier to estimate.
#[inline]
fn as_null_test<'m, D: Design>(root: Root<'m, D>, clause: Clause<'m, D>) -> Option<Expr<'m, D>> {
    let (call, arg, other) = binary_operands(clause.expr)?;
    let is_same = clause.pushed_down && clause.left_relids.get() == clause.right_relids.get() && arg.equal(&other);
    let test = NullTest { arg, test: NullTestType::IsNotNull, arg_is_row: false, location: Location::NONE };
    (is_same && root.catalog.function(call.function).strict).then(|| Expr::new(root.mcx, test))
}

/// The lowest node above `node` that has all of `relids`, if `node` itself does not.
fn wider_node<'m, D: Design>(node: &'m TreeNode<'m, D>, relids: Relids<'m>) -> Option<&'m TreeNode<'m, D>> {
    let mut nodes = std::iter::successors(Some(node), |node| node.parent);
    nodes.find(|node| relids.is_subset(node.scope.get())).filter(|&wider| !std::ptr::eq(wider, node))
}

impl<'m, D: Design> HeldEquality<'m, D> {
    /// `a LEFT JOIN b ON a.x = b.y WHERE a.x = 1` becomes `a LEFT JOIN b ON b.y = 1 WHERE a.x = 1`.
    fn pass_constant_down(&self, root: Root<'m, D>) -> bool {
        let (clause, catalog) = (self.clause, root.catalog);
        let (Some((call, ..)), Some((_, inner))) = (binary_operands(clause.expr), clause.operands_from(self.preserved))
        else {
            return false;
        };
        let class = clause.classes_from(self.preserved).0;
        let Some(constant) = class.members.iter().find(|member| member.is_const()) else { return false };
        let operator = catalog.operator(call.operator);
        let inner_type = if clause.left_is_from(self.preserved) { operator.right } else { operator.left };
        let Some(equality) = class.equality(catalog, inner_type, constant.type_oid) else { return false };

        let condition = make_operation(root, equality, class.collation, inner, constant.expr);
        let placement = Placement { security_level: class.min_security.get(), ..Placement::default() };
        let restriction = RestrictInfo::new(root, condition, placement);
        restriction.find_merge_families(root);
        if restriction.merge_families.get().is_empty() || !absorb_equality(root, restriction, self.node.domain.get()) {
            return false;
        }
        // TRUE takes the place of the equality, so that the search still sees a reason to join the two sides.
        let placement = Placement { required: Some(clause.required.get()), preserved: self.preserved, ..placement };
        attach_clause(root, RestrictInfo::new(root, Expr::new(root.mcx, Const::bool(true)), placement));
        true
    }
}

/// Gives an equality that a class implies to the relations that test it.
pub(crate) fn attach_implied_equality<'m, D: Design>(root: Root<'m, D>, clause: Clause<'m, D>) {
    if clause.required.get().single().is_none() {
        need_columns(root, &clause.expr, clause.required.get());
    }
    root.has_pseudoconstants.set(root.has_pseudoconstants.get() || clause.pseudoconstant);
    attach_clause(root, clause);
}

/// Gives a clause to each relation that it requires.
#[doc(alias = "distribute_restrictinfo_to_rels")]
pub(crate) fn attach_clause<'m, D: Design>(root: Root<'m, D>, clause: Clause<'m, D>) {
    let required = clause.required.get();
    if let Some(index) = required.single() {
        return restrict(root, root.rel(index), clause);
    }
    let Some(clause) = settle(root, clause) else { return };
    clause.find_hashable(root.catalog);
    required.iter().for_each(|index| root.rel(index).join_clauses.lappend(root.mcx, clause));
}

/// Adds a restriction to a base relation.
#[doc(alias = "add_base_clause_to_rel")]
pub(crate) fn restrict<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, clause: Clause<'m, D>) {
    let Some(clause) = settle(root, clause) else { return };
    let base = rel.base();
    base.restrictions.lappend(root.mcx, clause);
    base.min_security.set(base.min_security.get().min(clause.security_level));
}

/// Drops a clause that NOT NULL constraints make true, and replaces one that they make false.
#[inline(always)]
fn settle<'m, D: Design>(root: Root<'m, D>, clause: Clause<'m, D>) -> Option<Clause<'m, D>> {
    match truth_by_constraints(root, clause) {
        Some(true) => None,
        Some(false) => Some(root.mcx.node(RestrictInfo {
            expr: Expr::new(root.mcx, Const::bool(false)),
            parts: List::NIL,
            ..clause.clone()
        })),
        None => Some(clause),
    }
}

#[doc(alias("restriction_is_always_true", "restriction_is_always_false"))]
fn truth_by_constraints<'m, D: Design>(root: Root<'m, D>, clause: Clause<'m, D>) -> Option<bool> {
    if let ExprKind::NullTest(NullTest { arg, test, arg_is_row: false, .. }) = clause.expr.kind() {
        return is_never_null(root, *arg).then_some(*test == NullTestType::IsNotNull);
    }
    let mut all_false = true;
    for arm in clause.arms()? {
        match guard(|| truth_by_constraints(root, arm)) {
            Some(true) => return Some(true),
            truth => all_false &= truth.is_some(),
        }
    }
    all_false.then_some(false)
}

fn is_never_null<'m, D: Design>(root: Root<'m, D>, expr: Expr<'m, D>) -> bool {
    let ExprKind::Var(var) = expr.kind() else { return false };
    let Some(base) = root.find_rel(var.rel.get()).map(|rel| rel.base()) else { return false };
    var.nulling_rels.is_empty() && (var.attno < 0 || base.not_null.contains(var.attno as usize))
}

/// Whether a column is NOT NULL, by a constraint that the rows were checked against.
pub(crate) fn holds_no_nulls(table: &Relation, column: AttrNumber) -> bool {
    let is_unchecked = |it: &Constraint| !it.validated && it.kind == ConstraintKind::NotNull && *it.columns == [column];
    table.column(column).is_some_and(|column| column.not_null) && !table.constraints.iter().any(is_unchecked)
}
