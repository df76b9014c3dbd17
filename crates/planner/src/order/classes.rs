//! Builds equivalence classes from equalities and from sort keys.

use std::ptr;

use pgloop_catalog::{Catalog, oids, strategy};
use pgloop_nodes::expr::{CoercionForm, Const, Expr, ExprKind, RelabelType, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::tree::any;

use crate::clauses::{binary_operands, relids_of};
use crate::prep::{has_set_call, is_volatile};
use crate::state::{
    Class, Clause, EquivalenceClass, EquivalenceMember, JoinDomain, Member, PlannerInfo, Rel, Relids, RestrictInfo,
    Root,
};

impl<'m, D: Design> PlannerInfo<'m, D> {
    /// The classes at some positions, in order.
    #[inline]
    pub(crate) fn classes_at<'s>(&'s self, positions: Bitset<'s>) -> impl Iterator<Item = Class<'m, D>> {
        let (mut classes, mut next) = (self.classes.iter(), 0);
        positions.iter().filter_map(move |position| classes.nth(position - std::mem::replace(&mut next, position + 1)))
    }
}

impl<'m, D: Design> EquivalenceClass<'m, D> {
    fn new(families: List<'m, Oid, D>, collation: Oid) -> Self {
        EquivalenceClass {
            families,
            collation,
            members: ListVar::new(),
            child_members: Cell::new(&[]),
            sources: ListVar::new(),
            derived: ListVar::new(),
            relids: Cell::default(),
            has_const: Cell::new(false),
            volatile: false,
            sort_ref: 0,
            broken: Cell::new(false),
            min_security: Cell::new(u32::MAX),
            max_security: Cell::new(0),
            merged_into: Cell::new(None),
        }
    }

    /// The class that it has become.
    #[inline]
    pub(crate) fn canonical(&'m self) -> Class<'m, D> {
        std::iter::successors(Some(self), |class| class.merged_into.get()).last().unwrap_or(self)
    }

    /// The operator that equates two types. Under a security barrier it must not leak.
    pub(crate) fn equality(&self, catalog: &Catalog, left: Oid, right: Oid) -> Option<Oid> {
        let is_safe = |&operator: &Oid| {
            self.max_security.get() == 0 || catalog.function(catalog.operator(operator).function).leakproof
        };
        self.families
            .iter()
            .filter_map(|family| catalog.family_member(family, left, right, strategy::EQUAL))
            .find(is_safe)
    }

    /// Its members, and those of the children among `rels`.
    #[inline]
    pub(crate) fn members_for(&self, rels: Relids<'_>) -> impl Iterator<Item = Member<'m, D>> {
        let by_child = self.child_members.get();
        let children = if by_child.is_empty() { Relids::EMPTY } else { rels };
        self.members.iter().chain(children.iter().filter_map(|index| by_child.get(index)).flatten())
    }

    #[inline(always)]
    #[doc(alias = "add_eq_member")]
    fn add_member(&self, mcx: Mcx<'m, D>, operand: Operand<'m, D>, domain: &'m JoinDomain<'m>) -> Member<'m, D> {
        let member = EquivalenceMember::new(mcx, operand, domain, None);
        self.has_const.set(self.has_const.get() || operand.relids.is_empty());
        self.relids.set(self.relids.get().with_all(mcx, operand.relids));
        self.members.lappend(mcx, member);
        member
    }

    /// Adds what `parent` is in a child of an append relation.
    #[doc(alias = "add_child_eq_member")]
    pub(crate) fn add_child_member(
        &self,
        root: Root<'m, D>,
        parent: Member<'m, D>,
        expr: Expr<'m, D>,
        child: Rel<'m, D>,
    ) {
        let (mcx, operand) = (root.mcx, Operand { expr, relids: child.relids, type_oid: parent.type_oid });
        if self.child_members.get().is_empty() {
            self.child_members.set(mcx.array(root.slot_count(), |_| ListVar::new()));
        }
        let member = EquivalenceMember::new(mcx, operand, parent.domain, Some(parent));
        self.child_members.get()[child.base().index.get()].lappend(mcx, member);
    }

    fn note_security(&self, min: u32, max: u32) {
        self.min_security.set(self.min_security.get().min(min));
        self.max_security.set(self.max_security.get().max(max));
    }

    fn absorb(&'m self, root: Root<'m, D>, other: Class<'m, D>) {
        let mcx = root.mcx;
        self.members.concat(mcx, other.members.take(mcx));
        self.sources.concat(mcx, other.sources.take(mcx));
        self.relids.set(self.relids.get().with_all(mcx, other.relids.get()));
        self.has_const.set(self.has_const.get() || other.has_const.get());
        self.note_security(other.min_security.get(), other.max_security.get());
        other.merged_into.set(Some(self));
        root.classes.retain(mcx, |class| !ptr::eq(class, other));
    }
}

impl<'m, D: Design> EquivalenceMember<'m, D> {
    fn new(
        mcx: Mcx<'m, D>,
        operand: Operand<'m, D>,
        domain: &'m JoinDomain<'m>,
        parent: Option<Member<'m, D>>,
    ) -> Member<'m, D> {
        let Operand { expr, relids, type_oid } = operand;
        mcx.node(EquivalenceMember {
            expr,
            relids: Cell::new(relids),
            type_oid,
            domain,
            parent,
            derived: ListVar::new(),
        })
    }

    /// Whether this member is `expr`. Constants match only within one join domain, since an outer join can null the
    /// rest of their class.
    #[inline(always)]
    fn is(&self, expr: Expr<'m, D>, type_oid: Oid, domain: &JoinDomain<'m>) -> bool {
        let is_same = match (self.expr.get::<Var>(), expr.get::<Var>()) {
            (Some(own), Some(var)) => (own.attno, own.rel) == (var.attno, var.rel) && own.equal(var),
            (None, None) => self.type_oid == type_oid && self.expr.equal(&expr),
            _ => false,
        };
        is_same && self.type_oid == type_oid && (!self.is_const() || ptr::eq(self.domain, domain))
    }
}

/// One side of an equality, before it becomes a member of a class.
#[derive(Clone, Copy)]
struct Operand<'m, D: Design> {
    expr: Expr<'m, D>,
    relids: Relids<'m>,
    type_oid: Oid,
}

/// Puts the two sides of an equality in one class, which then stands in for the clause. False if it cannot.
#[doc(alias = "process_equivalence")]
pub(crate) fn absorb_equality<'m, D: Design>(
    root: Root<'m, D>,
    clause: Clause<'m, D>,
    domain: &'m JoinDomain<'m>,
) -> bool {
    let Some((call, left, right)) = binary_operands(clause.expr) else { return false };
    let (mcx, collation, families) = (root.mcx, call.input_collation.get(), clause.merge_families.get());
    let operator = root.catalog.operator(call.operator);
    let operand = |expr, type_oid, relids| Operand { expr: expose(root, expr, type_oid, collation), relids, type_oid };
    let left = operand(left, operator.left, clause.left_relids.get());
    let right = operand(right, operator.right, clause.right_relids.get());
    // `x = x` says that x is not null, which a class of one member would forget.
    if clause.security_level > 0 && !clause.leakproof || left.expr.equal(&right.expr) {
        return false;
    }

    let find = |operand: Operand<'m, D>| {
        root.glob.spend(root.classes.len() / 16);
        let mut classes = root.classes.iter().filter(|class| !class.volatile && class.collation == collation);
        classes.find_map(|class| {
            let is_possible = operand.relids.is_subset(class.relids.get()) && class.families == families;
            let mut members = class.members.iter().take_while(|_| is_possible);
            members.find(|member| member.is(operand.expr, operand.type_oid, domain)).map(|member| (class, member))
        })
    };
    let (found_left, found_right) = if root.classes.is_empty() { (None, None) } else { (find(left), find(right)) };
    let class = match (found_left, found_right) {
        (Some((class, _)), Some((other, _))) if !ptr::eq(class, other) => {
            class.absorb(root, other);
            class
        }
        (Some((class, _)), _) | (_, Some((class, _))) => class,
        (None, None) => {
            let class = mcx.node(EquivalenceClass::new(families, collation));
            root.classes.lappend(mcx, class);
            class
        }
    };
    let member = |found: Option<(_, Member<'m, D>)>, operand| {
        found.map_or_else(|| class.add_member(mcx, operand, domain), |(_, member)| member)
    };
    clause.members.set(Some((member(found_left, left), member(found_right, right))));
    clause.left_class.set(Some(class));
    clause.right_class.set(Some(class));
    class.sources.lappend(mcx, clause);
    class.note_security(clause.security_level, clause.security_level);
    true
}

/// `expr` with just the relabelling that gives it an operator's input type and a collation.
#[inline(always)]
#[doc(alias = "canonicalize_ec_expression")]
fn expose<'m, D: Design>(root: Root<'m, D>, expr: Expr<'m, D>, type_oid: Oid, collation: Oid) -> Expr<'m, D> {
    let is_plain = expr.get::<Var>().is_some_and(|var| (var.ty.oid, var.ty.collation) == (type_oid, collation));
    if is_plain { expr } else { expose_any(root, expr, type_oid, collation) }
}

#[inline(never)]
fn expose_any<'m, D: Design>(root: Root<'m, D>, expr: Expr<'m, D>, type_oid: Oid, collation: Oid) -> Expr<'m, D> {
    let own_type = expr.type_oid();
    let is_generic = || type_oid == oids::RECORD || root.catalog.ty(type_oid).is_polymorphic();
    let type_oid = if own_type == type_oid || is_generic() { own_type } else { type_oid };
    let fits = |expr: Expr<'m, D>| expr.type_oid() == type_oid && expr.collation() == collation;
    if fits(expr) {
        return expr;
    }
    let typmod = if own_type == type_oid { expr.typmod() } else { -1 };
    let (arg, collation) = (expr.strip_relabels(), Cell::new(collation));
    match arg.kind() {
        ExprKind::Const(constant) => Expr::new(root.mcx, Const { type_oid, typmod, collation, ..*constant }),
        _ if fits(arg) && arg.typmod() == typmod => arg,
        _ => {
            let (form, location) = (CoercionForm::ImplicitCast, Location::NONE);
            Expr::new(root.mcx, RelabelType { arg, result_type: type_oid, typmod, collation, form, location })
        }
    }
}

/// What to find the class of.
#[derive(Clone, Copy)]
pub(crate) struct SortExpr<'m, D: Design> {
    pub(crate) expr: Expr<'m, D>,
    pub(crate) families: List<'m, Oid, D>,
    pub(crate) type_oid: Oid,
    pub(crate) collation: Oid,
    /// The target entry that it is, or 0.
    pub(crate) sort_ref: u32,
}

impl<'m, D: Design> SortExpr<'m, D> {
    /// Its class, if it has one. It may be written in terms of the children among `rels`.
    #[inline(always)]
    pub(crate) fn find_class(self, root: Root<'m, D>, rels: Relids<'m>) -> Option<Class<'m, D>> {
        self.find_exposed(root, expose(root, self.expr, self.type_oid, self.collation), rels)
    }

    fn find_exposed(self, root: Root<'m, D>, expr: Expr<'m, D>, rels: Relids<'m>) -> Option<Class<'m, D>> {
        let domain = root.top_domain();
        root.glob.spend(root.classes.len() / 16);
        let rel = expr.get::<Var>().filter(|var| var.levels_up == 0).map(|var| var.rel.get());
        let may_have_it = |class: &Class<'m, D>| {
            rel.is_none_or(|rel| class.relids.get().contains(rel)) || !class.child_members.get().is_empty()
        };
        root.classes.iter().filter(may_have_it).find(|class| {
            class.collation == self.collation
                && (!class.volatile || self.sort_ref != 0 && class.sort_ref == self.sort_ref)
                && class.members_for(rels).any(|member| member.is(expr, self.type_oid, domain))
                && class.families == self.families
        })
    }

    /// Its class, which is made for it alone if it has none.
    #[doc(alias = "get_eclass_for_sort_expr")]
    pub(crate) fn class(self, root: Root<'m, D>) -> Class<'m, D> {
        let (mcx, expr) = (root.mcx, expose(root, self.expr, self.type_oid, self.collation));
        if let Some(class) = self.find_exposed(root, expr, Relids::EMPTY) {
            return class;
        }
        let (volatile, sort_ref) = (is_volatile(root.catalog, &expr), self.sort_ref);
        let class =
            mcx.node(EquivalenceClass { volatile, sort_ref, ..EquivalenceClass::new(self.families, self.collation) });
        let relids = relids_of(root, expr);
        class.add_member(mcx, Operand { expr, relids, type_oid: self.type_oid }, root.top_domain());
        if relids.is_empty() && (volatile || has_set_call(&expr) || any(&expr, varies_by_group)) {
            class.has_const.set(false);
        }
        if root.classes_are_final.get() {
            register(root, class, root.classes.len());
        }
        root.classes.lappend(mcx, class);
        class
    }
}

/// Whether `expr` is an aggregate, window or GROUPING call, which is no constant even if it reads no column.
fn varies_by_group<D: Design>(expr: Expr<'_, D>) -> bool {
    matches!(expr.kind(), ExprKind::Aggref(_) | ExprKind::WindowFunc(_) | ExprKind::GroupingFunc(_))
}

/// Records the class's `position` in each of its relations, and whether it gives them join clauses.
pub(super) fn register<'m, D: Design>(root: Root<'m, D>, class: Class<'m, D>, position: usize) {
    let can_join = class.members.len() > 1 && class.relids.get().single().is_none();
    for rel in class.relids.get().iter().filter_map(|index| root.find_rel(index)) {
        rel.class_positions.set(rel.class_positions.get().with(root.mcx, position));
        rel.has_class_joins.set(rel.has_class_joins.get() || can_join);
    }
}

/// Gives a class to each side of an equality that is not in one, so that a merge join can sort by it.
#[doc(alias = "initialize_mergeclause_eclasses")]
pub(crate) fn assign_merge_classes<'m, D: Design>(root: Root<'m, D>, clause: &RestrictInfo<'m, D>) {
    let Some((call, left, right)) = binary_operands(clause.expr) else { return };
    let (operator, families) = (root.catalog.operator(call.operator), clause.merge_families.get());
    let collation = call.input_collation.get();
    let class = |expr, type_oid| Some(SortExpr { expr, families, type_oid, collation, sort_ref: 0 }.class(root));
    clause.left_class.set(class(left, operator.left));
    clause.right_class.set(class(right, operator.right));
}

impl<'m, D: Design> RestrictInfo<'m, D> {
    /// For a merge clause: the class of its operand from `outer`, and then that of the other.
    #[inline]
    pub(crate) fn classes_from(&self, outer: Relids<'m>) -> (Class<'m, D>, Class<'m, D>) {
        let [left, right] = [&self.left_class, &self.right_class]
            .map(|class| class.get().expect("each side of a merge clause has a class").canonical());
        if ptr::eq(left, right) || self.left_is_from(outer) { (left, right) } else { (right, left) }
    }
}
