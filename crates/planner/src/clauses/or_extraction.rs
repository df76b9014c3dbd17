//! Restrictions that are hidden in a join's OR.
//!
//! `(a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)` implies `a.x = 1 OR a.x = 3`, which can filter the scan of `a`.
//! The join clause stays. Nothing is implied if some arm says nothing about `a`.

use pgloop_nodes::expr::{BoolExprType, Expr};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::conjunction;

use super::restrict;
use crate::estimate::Estimator;
use crate::state::{Clause, Rel, RestrictInfo, Root};

/// A restriction that lets more than this share through is not worth testing twice.
const MAX_USEFUL_SELECTIVITY: f64 = 0.9;

#[doc(alias = "extract_restriction_or_clauses")]
pub(crate) fn extract_or_restrictions<D: Design>(root: Root<'_, D>) {
    for rel in root.rels() {
        for clause in rel.join_clauses.iter().filter(|clause| clause.arms().is_some() && clause.can_move_to(rel)) {
            let Some(implied) = implied_for(root.mcx, clause, rel) else { continue };
            let restriction = RestrictInfo::new(root, implied, clause.derived_placement());
            let selectivity = Estimator::of_scan(root).clause(restriction);
            if selectivity > MAX_USEFUL_SELECTIVITY {
                continue;
            }
            restrict(root, rel, restriction);
            // The join's size must not count the same filtering twice.
            if selectivity > 0.0 {
                let whole = Estimator::of_inner_join(root).clause(clause);
                clause.selectivity[0].set((whole / selectivity).min(1.0));
            }
        }
    }
}

fn implied_for<'m, D: Design>(mcx: Mcx<'m, D>, clause: Clause<'m, D>, rel: Rel<'m, D>) -> Option<Expr<'m, D>> {
    let mut alternatives = OwnedList::new();
    for arm in clause.arms()? {
        let usable = arm.conjuncts().filter_map(|part| match part.arms() {
            Some(_) => guard(|| implied_for(mcx, part, rel)),
            None => (part.relids.get() == rel.relids && !part.volatile).then_some(part.expr),
        });
        let alternative = conjunction(mcx, List::collect(mcx, usable))?;
        match alternative.operands_of(BoolExprType::Or) {
            Some(nested) => alternatives.extend(mcx, nested),
            None => alternatives.lappend(mcx, alternative),
        }
    }
    Some(Expr::logical(mcx, BoolExprType::Or, alternatives.share()))
}
