//! Scans that are given the values of other relations, and so can test join clauses.

use pgloop_nodes::prelude::*;

use crate::cost::{ScanWork, clamp_rows, clauses_cost};
use crate::estimate::Estimator;
use crate::order::implied_join_clauses;
use crate::state::{Clauses, Cost, ParamPathInfo, Path, PathKind, Rel, Relids, Root};

/// A scan of a relation, with the parameters that it has.
#[derive(Clone, Copy)]
pub(crate) struct Scan<'m, D: Design> {
    pub(crate) rel: Rel<'m, D>,
    pub(crate) param: Option<&'m ParamPathInfo<'m, D>>,
}

impl<'m, D: Design> Scan<'m, D> {
    #[inline(always)]
    pub(crate) fn new(root: Root<'m, D>, rel: Rel<'m, D>, required_outer: Relids<'m>) -> Self {
        let param = if required_outer.is_empty() { None } else { Some(param_info(root, rel, required_outer)) };
        Scan { rel, param }
    }

    #[inline]
    pub(crate) fn rows(self) -> f64 {
        self.param.map_or(self.rel.rows.get(), |param| param.rows)
    }

    /// The join clauses that it tests.
    #[inline]
    pub(crate) fn join_clauses(self) -> Clauses<'m, D> {
        self.param.map_or(List::NIL, |param| param.clauses)
    }

    /// The work of testing all its clauses on `fetched` rows.
    #[inline(always)]
    pub(crate) fn work(self, root: Root<'m, D>, fetched: f64) -> ScanWork {
        let quals = self.rel.base().restriction_cost.get() + clauses_cost(root.catalog, self.join_clauses());
        ScanWork { fetched, quals, rows: self.rows(), target: self.rel.target.get().cost.get() }
    }

    /// Its path, in no order.
    #[inline]
    pub(crate) fn path(self, kind: PathKind<'m, D>, cost: Cost) -> Path<'m, D> {
        let Scan { rel, param } = self;
        Path {
            kind,
            parent: rel,
            target: rel.target.clone(),
            param,
            rows: self.rows(),
            cost: Cell::new(cost),
            pathkeys: List::NIL,
        }
    }
}

/// Every scan with the same parameters tests all the clauses that it can, so they all give the same rows.
#[inline(never)]
#[doc(alias = "get_baserel_parampathinfo")]
fn param_info<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    required_outer: Relids<'m>,
) -> &'m ParamPathInfo<'m, D> {
    if let Some(known) = rel.find_param_info(required_outer) {
        return known;
    }
    let (mcx, base) = (root.mcx, rel.base());
    let available = rel.relids.union(mcx, required_outer);
    let mut clauses =
        OwnedList::collect(mcx, rel.join_clauses.iter().filter(|it| it.can_move_into(rel.relids, available)));
    let mut implied = implied_join_clauses(root, available, required_outer, rel);
    implied.retain(mcx, |clause| !clause.waits_above(rel.relids));
    clauses.concat(mcx, implied);
    let selectivity = Estimator::of_rel(root, rel).clauses(clauses.iter().chain(&base.restrictions));
    let param = mcx.node(ParamPathInfo {
        required_outer,
        rows: clamp_rows(base.tuples.get() * selectivity).min(rel.rows.get()),
        serials: Bitset::collect(mcx, clauses.iter().map(|clause| clause.serial as usize)),
        clauses: clauses.share(),
    });
    rel.param_infos.lappend(mcx, param);
    param
}
