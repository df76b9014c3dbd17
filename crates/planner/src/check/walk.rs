//! What the checks share: walks over a plan and a join tree, and the error for a fault.

use std::collections::BTreeSet;
use std::rc::Rc;

use pgloop_nodes::plan::{Plan, PlanKind, ScanMethod};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{JoinNode, JoinNodeKind};

use crate::state::Root;

pub(super) type PlanRef<'m, D> = &'m Plan<'m, D>;

pub(super) type Rels = Rc<BTreeSet<usize>>;

/// The nodes of one level, parents first.
pub(super) fn nodes_of_level<D: Design>(plan: PlanRef<'_, D>) -> impl Iterator<Item = PlanRef<'_, D>> {
    let mut pending = vec![plan];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        if !matches!(node.kind.get(), PlanKind::Scan { method: ScanMethod::Subquery { .. }, .. }) {
            pending.extend(node.inputs());
        }
        Some(node)
    })
}

/// The level that a node scans, and its plan.
pub(super) fn subquery_of<'m, D: Design>(
    root: Root<'m, D>,
    node: PlanRef<'m, D>,
) -> Option<(Root<'m, D>, PlanRef<'m, D>)> {
    let PlanKind::Scan { rel, method: ScanMethod::Subquery { plan } } = node.kind.get() else { return None };
    Some((root.find_rel(rel.get())?.base().subroot.get()?, plan))
}

pub(super) fn leaves_of<D: Design>(node: JoinNode<'_, D>) -> Rels {
    let (mut rels, mut pending) = (BTreeSet::new(), vec![node]);
    while let Some(node) = pending.pop() {
        match node.kind() {
            JoinNodeKind::RangeTblRef(leaf) => rels.extend([leaf.rel.get().get()]),
            JoinNodeKind::FromExpr(from) => pending.extend(&from.items),
            JoinNodeKind::JoinExpr(join) => pending.extend([join.left.get(), join.right.get()]),
        }
    }
    Rc::new(rels)
}

#[cold]
pub(super) fn fault(what: String) -> Error {
    Error::new(pgloop_base::SqlState::INTERNAL_ERROR, format!("invalid plan: {what}"))
}
