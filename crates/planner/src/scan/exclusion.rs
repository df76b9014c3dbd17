//! Leaves out the members of an append relation that constants in the restrictions rule out.

use pgloop_catalog::ConstraintKind;
use pgloop_nodes::expr::{Expr, ScalarArrayOpExpr};
use pgloop_nodes::plan::Shortcut;
use pgloop_nodes::prelude::*;

use crate::clauses::Prover;
use crate::prep::is_mutable;
use crate::state::{Rel, Root};
use crate::stored::check_conditions;

/// Restrictions are tested against each other only in lists up to this long, since that takes all pairs.
const MAX_PAIRED_RESTRICTIONS: usize = 32;

/// Whether the restrictions of a member contradict each other or its CHECK constraints.
#[doc(alias = "relation_excluded_by_constraints")]
pub(super) fn is_excluded<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) -> bool {
    let (base, prover) = (rel.base(), Prover { catalog: root.catalog });
    let facts = || base.restrictions.iter().map(|clause| clause.expr);
    let is_refutable = |claim: &Expr<'m, D>| !is_mutable(root.catalog, claim);
    let claims = OwnedList::collect(root.mcx, facts().filter(is_refutable));
    if base.restrictions.iter().any(|clause| clause.is_constant_false())
        || (base.restrictions.len() > 1 || facts().any(|fact| fact.is::<ScalarArrayOpExpr<D>>()))
            && !root.glob.takes(Shortcut::PairedRestrictions, base.restrictions.len() > MAX_PAIRED_RESTRICTIONS)
            && claims.iter().any(|claim| prover.excludes(&facts, claim))
    {
        return true;
    }
    let Some(table) = base.rte.relation().filter(|_| !base.restrictions.is_empty()) else { return false };
    let table = root.catalog.relation(table);
    let checks = table.constraints.iter().filter(|it| it.kind == ConstraintKind::Check && it.validated);
    let texts = checks.filter_map(|constraint| constraint.check.as_ref());
    // A constraint that we cannot analyze rules nothing out.
    let claims = texts.filter_map(|text| check_conditions(root, table, base.index, text).ok()).flatten();
    claims.filter(is_refutable).any(|claim| prover.refutes(&facts, claim))
}
