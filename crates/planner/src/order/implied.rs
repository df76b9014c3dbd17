//! Turns classes back into clauses: just enough of them, at each scan and join, to make all members equal.

use std::ptr;

use pgloop_nodes::expr::{Const, Datum, Expr, ExprKind};
use pgloop_nodes::plan::Shortcut;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;
use pgloop_values::Folder;

use super::classes::register;
use crate::clauses::{Placement, attach_clause, attach_implied_equality, make_operation, need_columns};
use crate::prep::typed_constant;
use crate::state::{Class, Clause, Member, Rel, Relids, RestrictInfo, Root, SpecialJoinInfo};
use crate::translate::clause_for_descendant;

/// A larger class stores each derived clause with one of its members, so that finding it again stays fast.
const FEW_MEMBERS: usize = 16;
/// The most other relations that one index column is tried against, since joins try all pairs of the paths.
const MAX_PARTNERS: usize = 16;
/// A class with more members than this gets only `FEW_PARTNERS`.
const MANY_MEMBERS: usize = 64;
const FEW_PARTNERS: usize = 2;

type MemberPair<'m, D> = (Member<'m, D>, Member<'m, D>);
type ClauseList<'m, D> = OwnedList<'m, Clause<'m, D>, D>;

/// Ends the merging of classes, and makes the equalities that need no join.
#[doc(alias = "generate_base_implied_equalities")]
pub(crate) fn finish_classes<D: Design>(root: Root<'_, D>) {
    root.classes_are_final.set(true);
    for (position, class) in root.classes.iter().enumerate() {
        if class.members.len() > 1 {
            let constants = || class.members.iter().filter(|member| member.is_const());
            let literal = constants().find(|member| member.expr.constant().is_some());
            let succeeded = match literal.or_else(|| constants().last()) {
                Some(constant) => equate_with_constant(root, class, constant),
                None => equate_within_rels(root, class),
            };
            if succeeded.is_none() {
                class.broken.set(true);
                let needs_no_join = |source: &Clause<'_, D>| class.has_const.get() || source.required.get().len() < 2;
                class.sources.iter().filter(needs_no_join).for_each(|source| attach_clause(root, source));
            }
        }
        register(root, class, position);
    }
}

/// With each member equal to a constant, no join needs a clause from this class.
fn equate_with_constant<'m, D: Design>(root: Root<'m, D>, class: Class<'m, D>, constant: Member<'m, D>) -> Option<()> {
    if let (2, Some(source)) = (class.members.len(), class.sources.single()) {
        attach_clause(root, source);
        return Some(());
    }
    for member in class.members.iter().filter(|&member| !ptr::eq(member, constant)) {
        let operator = class.equality(root.catalog, member.type_oid, constant.type_oid)?;
        if !member.is_const() {
            let clause = derive(root, class, operator, (member, constant));
            class.derived.lappend(root.mcx, clause);
            attach_implied_equality(root, clause);
            continue;
        }
        let condition = match are_equal(root, operator, class.collation, [member.expr, constant.expr]) {
            Some(true) => continue,
            Some(false) => Expr::new(root.mcx, Const::bool(false)),
            None => make_operation(root, operator, class.collation, member.expr, constant.expr),
        };
        let required = Some(lowest_gate(root, constant));
        let placement = Placement { required, pseudoconstant: true, ..placement_for(class) };
        attach_implied_equality(root, RestrictInfo::new(root, condition, placement));
    }
    Some(())
}

/// What `equality` gives, if both operands are constants that it can be evaluated on.
fn are_equal<'m, D: Design>(
    root: Root<'m, D>,
    equality: Oid,
    collation: Oid,
    operands: [Expr<'m, D>; 2],
) -> Option<bool> {
    let [left, right] = operands.map(typed_constant);
    let folder = Folder { catalog: root.catalog, memory: &root.mcx };
    let value = folder.operator(root.catalog.operator(equality), &[left?, right?], collation).ok()??;
    Some(matches!(value, Datum::Bool(true)))
}

/// The relations at which to test an equality of two constants: its join domain, less the right sides of the left joins
/// in it, which may yet be reordered out of the domain.
fn lowest_gate<'m, D: Design>(root: Root<'m, D>, constant: Member<'m, D>) -> Relids<'m> {
    let domain = constant.domain.relids.get();
    if ptr::eq(constant.domain, root.top_domain()) {
        return domain;
    }
    let is_inside = |join: &&SpecialJoinInfo<'m, D>| {
        join.join_type == JoinType::Left && join.syntactic_left.get().is_subset(domain)
    };
    root.special_joins
        .iter()
        .filter(is_inside)
        .fold(domain, |rels, join| rels.difference(root.mcx, join.syntactic_right.get()))
}

/// Chains the members that come from one relation, and keeps all members available for the joins.
fn equate_within_rels<'m, D: Design>(root: Root<'m, D>, class: Class<'m, D>) -> Option<()> {
    for member in &class.members {
        need_columns(root, &member.expr, class.relids.get());
        let relids = member.relids.get();
        let earlier = class.members.iter().take_while(|&other| !ptr::eq(other, member));
        if relids.single().is_some()
            && let Some(previous) = earlier.filter(|other| other.relids.get() == relids).last()
        {
            let operator = class.equality(root.catalog, previous.type_oid, member.type_oid)?;
            attach_implied_equality(root, derive(root, class, operator, (previous, member)));
        }
    }
    Some(())
}

fn placement_for<'m, D: Design>(class: Class<'m, D>) -> Placement<'m> {
    Placement { security_level: class.min_security.get(), ..Placement::default() }
}

#[doc(alias = "build_implied_join_equality")]
fn derive<'m, D: Design>(
    root: Root<'m, D>,
    class: Class<'m, D>,
    operator: Oid,
    (left, right): MemberPair<'m, D>,
) -> Clause<'m, D> {
    let condition = make_operation(root, operator, class.collation, left.expr, right.expr);
    let mut clause = RestrictInfo::describe(root, condition, placement_for(class));
    if left.parent.is_some() || right.parent.is_some() {
        // A child's clause shares its parent's serial. Its relids come from the members, since a child's member can be
        // a constant and still belong to that child.
        let parents = (left.parent.unwrap_or(left), right.parent.unwrap_or(right));
        clause.serial = guard(|| join_clause(root, class, operator, parents, true)).serial;
        clause.relids.set(left.relids.get().union(root.mcx, right.relids.get()));
        clause.required.set(clause.relids.get());
    }
    clause.find_merge_families(root);
    clause.find_hashable(root.catalog);
    clause.left_class.set(Some(class));
    clause.right_class.set(Some(class));
    clause.members.set(Some((left, right)));
    root.mcx.node(clause)
}

/// The clause that equates two members, in either order; it is made only once. It is `redundant` if any other such
/// clause of the class would do in its place.
#[doc(alias = "create_join_clause")]
fn join_clause<'m, D: Design>(
    root: Root<'m, D>,
    class: Class<'m, D>,
    operator: Oid,
    (left, right): MemberPair<'m, D>,
    redundant: bool,
) -> Clause<'m, D> {
    let keeper = if left.relids.get().first() > right.relids.get().first() { left } else { right };
    let few = class.members.len() <= FEW_MEMBERS && keeper.parent.is_none();
    let derived = if few { &class.derived } else { &keeper.derived };
    let equates = |clause: &Clause<'m, D>| {
        clause.members.get().is_some_and(|(first, second)| {
            ptr::eq(first, left) && ptr::eq(second, right) || ptr::eq(first, right) && ptr::eq(second, left)
        }) && clause.parent_class.get().is_some() == redundant
    };
    derived.iter().find(equates).unwrap_or_else(|| {
        let clause = derive(root, class, operator, (left, right));
        clause.parent_class.set(redundant.then_some(class));
        derived.lappend(root.mcx, clause);
        clause
    })
}

/// The equalities to test when `outer` and `inner` are joined into `join`. `inner` may be a child.
#[doc(alias = "generate_join_implied_equalities")]
pub(crate) fn implied_join_clauses<'m, D: Design>(
    root: Root<'m, D>,
    join: Relids<'_>,
    outer: Relids<'m>,
    inner: Rel<'m, D>,
) -> ClauseList<'m, D> {
    let mut clauses = OwnedList::new();
    if !inner.has_class_joins.get() {
        return clauses;
    }
    for class in root.classes_at(common_classes(root, inner.top_parent().relids, outer).view()) {
        if !class.has_const.get() && class.members.len() > 1 {
            clauses.concat(root.mcx, class_join_clauses(root, class, join, outer, inner));
        }
    }
    clauses
}

pub(crate) fn class_join_clauses<'m, D: Design>(
    root: Root<'m, D>,
    class: Class<'m, D>,
    join: Relids<'_>,
    outer: Relids<'m>,
    inner: Rel<'m, D>,
) -> ClauseList<'m, D> {
    if !class.broken.get() {
        if let Some(clauses) = link_members(root, class, join, outer, inner.relids) {
            return clauses;
        }
        class.broken.set(true);
    }
    let top = inner.top_parent().relids;
    let spans = |source: &Clause<'m, D>| {
        let required = source.required.get();
        required.iter().all(|rel| outer.contains(rel) || top.contains(rel))
            && required.overlaps(outer)
            && required.overlaps(top)
    };
    let sources = class.sources.iter().filter(spans);
    OwnedList::collect(root.mcx, sources.map(|source| clause_for_descendant(root, source, inner)))
}

/// The join clauses of one class. Members within each side are equal already, so one clause links the sides, and each
/// member that reads both sides adds one. `None` if an operator is missing.
#[doc(alias = "generate_join_implied_equalities_normal")]
fn link_members<'m, D: Design>(
    root: Root<'m, D>,
    class: Class<'m, D>,
    join: Relids<'_>,
    outer: Relids<'m>,
    inner: Relids<'m>,
) -> Option<ClauseList<'m, D>> {
    let mcx = root.mcx;
    root.glob.spend(class.members.len() / 64);
    let (mut from_outer, mut from_inner, mut from_both) = (OwnedList::new(), OwnedList::new(), OwnedList::new());
    for member in class.members_for(inner) {
        match member.relids.get() {
            relids if relids.is_subset(outer) => from_outer.lappend(mcx, member),
            relids if relids.is_subset(inner) => from_inner.lappend(mcx, member),
            relids if relids.is_subset(join) => from_both.lappend(mcx, member),
            _ => {}
        }
    }
    let mut clauses = OwnedList::new();
    if !from_outer.is_empty() && !from_inner.is_empty() {
        let (operator, pair) = best_pair(root, class, &from_outer, &from_inner)?;
        clauses.lappend(mcx, join_clause(root, class, operator, pair, true));
    }
    let chain = || from_both.iter().chain(from_outer.first().or(from_inner.first()));
    for (left, right) in chain().zip(chain().skip(1)) {
        let operator = class.equality(root.catalog, left.type_oid, right.type_oid)?;
        clauses.lappend(mcx, join_clause(root, class, operator, (left, right), false));
    }
    Some(clauses)
}

/// Prefers plain columns, which indexes can use, and operators that hash.
fn best_pair<'m, D: Design>(
    root: Root<'m, D>,
    class: Class<'m, D>,
    lefts: &OwnedList<'m, Member<'m, D>, D>,
    rights: &OwnedList<'m, Member<'m, D>, D>,
) -> Option<(Oid, MemberPair<'m, D>)> {
    const PERFECT: u8 = 3;
    let is_column = |member: Member<'m, D>| u8::from(matches!(member.expr.strip_relabels().kind(), ExprKind::Var(_)));
    let mut best = None;
    for (left, right) in lefts.iter().flat_map(|left| rights.iter().map(move |right| (left, right))) {
        let Some(operator) = class.equality(root.catalog, left.type_oid, right.type_oid) else { continue };
        let score = is_column(left) + is_column(right) + u8::from(root.catalog.operator(operator).can_hash);
        if best.is_none_or(|(best, _)| score > best) {
            best = Some((score, (operator, (left, right))));
        }
        if score == PERFECT {
            break;
        }
    }
    best.map(|(_, choice)| choice)
}

/// Equalities between the member of `rel` that `is_wanted` and the other relations of its class.
#[doc(alias = "generate_implied_equalities_for_column")]
pub(crate) fn implied_clauses_for_column<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    is_wanted: &dyn Fn(Class<'m, D>, Member<'m, D>) -> bool,
) -> ClauseList<'m, D> {
    let (own, readers) = (rel.top_parent().relids, rel.base().lateral_referencers.get());
    let mut clauses = OwnedList::new();
    for class in root.classes_at(rel.class_positions.get()) {
        if class.has_const.get() || class.members.len() < 2 {
            continue;
        }
        let mut members = class.members_for(rel.relids);
        let Some(member) = members.find(|&member| member.relids.get() == rel.relids && is_wanted(class, member)) else {
            continue;
        };
        let is_partner =
            |other: &Member<'m, D>| !other.relids.get().overlaps(own) && !other.relids.get().overlaps(readers);
        let most = if class.members.len() > MANY_MEMBERS { FEW_PARTNERS } else { MAX_PARTNERS };
        let partners = class.members.iter().filter(is_partner).enumerate();
        for (_, other) in partners.take_while(|&(tried, _)| !root.glob.takes(Shortcut::IndexPartners, tried == most)) {
            if let Some(operator) = class.equality(root.catalog, member.type_oid, other.type_oid) {
                clauses.lappend(root.mcx, join_clause(root, class, operator, (member, other), true));
            }
        }
        if !clauses.is_empty() {
            break;
        }
    }
    clauses
}

/// Whether some class has members from both relations, even if its constant leaves no clause to test.
#[doc(alias = "have_relevant_eclass_joinclause")]
pub(crate) fn share_a_class<'m, D: Design>(root: Root<'m, D>, first: Rel<'m, D>, second: Rel<'m, D>) -> bool {
    root.classes_at(common_classes(root, first.relids, second.relids).view()).any(|class| class.members.len() > 1)
}

/// The places of the classes that have members from both sets of relations.
#[doc(alias = "get_common_eclass_indexes")]
fn common_classes<'m, D: Design>(root: Root<'m, D>, first: Relids<'m>, second: Relids<'m>) -> OwnedBitset<'m> {
    let positions_of = |index| root.find_rel(index).map_or(Bitset::EMPTY, |rel| rel.class_positions.get());
    let classes_of = |rels: Relids<'m>| {
        let mut positions = OwnedBitset::new();
        root.glob.spend(rels.len() / 64);
        rels.iter().for_each(|index| positions.insert_all(root.mcx, positions_of(index)));
        positions
    };
    let mut common = classes_of(first);
    common.keep_only(second.single().map_or_else(|| classes_of(second).share(), positions_of));
    common
}

/// Whether some class links `rel` to a relation outside it.
#[doc(alias = "has_relevant_eclass_joinclause")]
pub(crate) fn has_class_joins<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> bool {
    let mut classes = root.classes_at(rel.class_positions.get());
    classes.any(|class| class.members.len() > 1 && !class.relids.get().is_subset(rel.relids))
}

/// Whether a class holds both expressions.
#[doc(alias = "exprs_known_equal")]
pub(crate) fn known_equal<'m, D: Design>(root: Root<'m, D>, first: Expr<'m, D>, second: Expr<'m, D>) -> bool {
    root.classes.iter().any(|class| {
        let has = |expr| class.members.iter().any(|member| member.expr.equal(expr));
        class.members.len() > 1 && has(&first) && has(&second)
    })
}
