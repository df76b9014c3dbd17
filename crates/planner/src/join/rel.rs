//! Makes the relation of a join, once for each set of relations, and adds the paths of each pair that forms it.

use pgloop_nodes::expr::{Expr, ExprKind, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;

use super::legality::{Pair, legal_pair};
use super::methods::{Joining, MadeUnique};
use super::unique_input::unique_input;
use crate::clauses::placeholder_info;
use crate::cost::{expr_cost, expr_width};
use crate::estimate::{JoinSides, JoinSize};
use crate::order::{has_class_joins, implied_join_clauses};
use crate::scan::append::mark_dummy;
use crate::state::{Clause, Clauses, Rel, RelOptInfo, Relids, Root};

pub(super) type Rels<'m, D> = OwnedList<'m, Rel<'m, D>, D>;

/// Up to this many joins are found by going through their list.
const MAX_LISTED: usize = 32;
/// The units of work that joining one pair counts towards the statement's limit.
const WORK_PER_PAIR: usize = 16;

/// The joins that one search has made.
pub(super) struct JoinRels<'m, D: Design> {
    root: Root<'m, D>,
    all: OwnedList<'m, Rel<'m, D>, D>,
    /// An open-addressed table of the same, at most half full; empty while the list is short.
    table: &'m mut [Option<Rel<'m, D>>],
}

impl<'m, D: Design> JoinRels<'m, D> {
    pub(super) fn new(root: Root<'m, D>) -> Self {
        JoinRels { root, all: OwnedList::new(), table: &mut [] }
    }

    /// The join of two relations, and whether it is new; `None` if they may not be joined.
    #[doc(alias = "make_join_rel")]
    pub(super) fn join(&mut self, first: Rel<'m, D>, second: Rel<'m, D>) -> Result<Option<(Rel<'m, D>, bool)>> {
        let (root, mcx) = (self.root, self.root.mcx);
        root.glob.spend(1 + root.special_joins.len() / 16);
        let mut relids = first.relids.copy(mcx);
        relids.insert_all(mcx, second.relids);
        let Some(pair) = legal_pair(root, first, second, relids.view()) else {
            relids.free(mcx);
            return Ok(None);
        };
        root.glob.spend(WORK_PER_PAIR);
        let clauses = pair.clauses(root, relids.view());
        let known = self.find(relids.view());
        let rel = match known {
            Some(rel) => {
                relids.free(mcx);
                rel
            }
            None => pair.build_rel(root, relids.share(), clauses),
        };
        pair.add_paths(root, rel, clauses)?;
        // Lateral references can leave a legal pair without any way to join it.
        if rel.paths.is_empty() {
            return Ok(None);
        }
        if known.is_none() {
            self.remember(rel);
        }
        Ok(Some((rel, known.is_none())))
    }

    #[doc(alias = "find_join_rel")]
    fn find(&self, relids: Relids<'_>) -> Option<Rel<'m, D>> {
        if self.table.is_empty() {
            self.all.iter().find(|rel| rel.relids == relids)
        } else {
            self.table[slot(self.table, relids)]
        }
    }

    fn remember(&mut self, rel: Rel<'m, D>) {
        self.all.lappend(self.root.mcx, rel);
        if self.all.len() <= MAX_LISTED {
            return;
        }
        if self.all.len() * 2 > self.table.len() {
            self.table = self.root.mcx.array((self.all.len() * 4).next_power_of_two(), |_| None);
            self.all.iter().for_each(|rel| self.table[slot(self.table, rel.relids)] = Some(rel));
        }
        self.table[slot(self.table, rel.relids)] = Some(rel);
    }
}

/// Where the join of `relids` is in `table`, or would go.
fn slot<D: Design>(table: &[Option<Rel<'_, D>>], relids: Relids<'_>) -> usize {
    let mut at = relids.hash() as usize;
    loop {
        at &= table.len() - 1;
        if table[at].is_none_or(|rel| rel.relids == relids) {
            return at;
        }
        at += 1;
    }
}

impl<'m, D: Design> Pair<'m, D> {
    pub(super) fn join_type(self) -> JoinType {
        self.special.map_or(JoinType::Inner, |special| special.join_type)
    }

    /// What the estimates need, for inputs of these sizes.
    pub(super) fn size(self, left_rows: f64, right_rows: f64) -> JoinSize<'m> {
        let sides = JoinSides { join_type: self.join_type(), right: self.right.relids, right_rows };
        JoinSize { left: self.left.relids, left_rows, sides }
    }

    /// The clauses of either input, each once.
    fn pending_clauses(self) -> impl Iterator<Item = Clause<'m, D>> {
        let only_right = move |clause: &Clause<'m, D>| !clause.required.get().overlaps(self.left.relids);
        self.left.join_clauses.iter().chain(self.right.join_clauses.iter().filter(only_right))
    }

    /// What must be tested when these two are joined into `join`.
    #[doc(alias = "build_joinrel_restrictlist")]
    pub(super) fn clauses(self, root: Root<'m, D>, join: Relids<'_>) -> Clauses<'m, D> {
        let is_due = |clause: &Clause<'m, D>| clause.required.get().is_subset(join) && !clause.is_constant_true();
        let mut clauses = OwnedList::collect(root.mcx, self.pending_clauses().filter(is_due));
        clauses.concat(root.mcx, implied_join_clauses(root, join, self.left.relids, self.right));
        clauses.share()
    }

    #[doc(alias = "build_join_rel")]
    fn build_rel(self, root: Root<'m, D>, relids: Relids<'m>, clauses: Clauses<'m, D>) -> Rel<'m, D> {
        let (mcx, Pair { left, right, .. }) = (root.mcx, self);
        let rel = RelOptInfo::new(root, relids, None);
        self.fill_target(root, rel);
        let outside = |first: Relids<'m>, second: Relids<'m>| first.with_all(mcx, second).difference(mcx, relids);
        rel.lateral.set(outside(left.lateral.get(), right.lateral.get()));
        rel.direct_lateral.set(outside(
            left.direct_lateral.get().with_all(mcx, rel.direct_lateral.get()),
            right.direct_lateral.get(),
        ));
        rel.join_clauses
            .put(OwnedList::collect(mcx, self.pending_clauses().filter(|it| !it.required.get().is_subset(relids))));
        rel.class_positions.set(left.class_positions.get().with_all(mcx, right.class_positions.get()));
        rel.has_class_joins.set(has_class_joins(root, rel));
        rel.rows.set(self.size(left.rows.get(), right.rows.get()).rows(root, relids, clauses));
        rel
    }

    /// The columns and placeholders that something above the join needs.
    #[doc(alias = "build_joinrel_tlist")]
    fn fill_target(self, root: Root<'m, D>, rel: Rel<'m, D>) {
        let (mcx, target, mut width) = (root.mcx, rel.target.get(), 0i32);
        let mut add = |expr, expr_width| {
            target.exprs.lappend(mcx, expr);
            width = width.saturating_add(expr_width);
        };
        let is_new = |needs: Relids<'m>| {
            needs.is_subset(rel.relids) && !needs.is_subset(self.left.relids) && !needs.is_subset(self.right.relids)
        };
        let completed = root.special_joins.iter().filter(|special| is_new(special.completed_by.get()));
        let nulling = Bitset::collect(mcx, completed.filter_map(|special| special.rel).map(|join| join.get()));
        let inputs = [self.left, self.right].map(|input| &input.target.get().exprs);
        root.glob.spend((inputs[0].len() + inputs[1].len()) / 16);
        for expr in inputs.into_iter().flatten() {
            match expr.kind() {
                ExprKind::Var(var) => {
                    let owner = root.rel(var.rel.get());
                    let base = owner.base();
                    if base.column(var.attno).needed.get().is_subset(rel.relids) {
                        continue;
                    }
                    let added = nulling.intersection(mcx, base.nulled_by.get());
                    let nulled = || Expr::new(mcx, Var { nulling_rels: added.with_all(mcx, var.nulling_rels), ..*var });
                    // The columns of a relation that was never sized take no room.
                    let is_unsized = base.column(var.attno).width.get() == 0 && owner.is_dummy();
                    add(
                        if added.is_empty() { expr } else { nulled() },
                        if is_unsized { 0 } else { expr_width(root, expr) },
                    );
                }
                ExprKind::PlaceHolderVar(holder) => {
                    let info = placeholder_info(root, holder);
                    if !info.needed.get().is_subset(rel.relids) {
                        add(expr, info.width);
                    }
                }
                _ => {}
            }
        }
        for info in root.placeholders.iter().filter(|info| is_new(info.eval_at.get())) {
            rel.direct_lateral.set(rel.direct_lateral.get().with_all(mcx, info.lateral.get()));
            if !info.needed.get().is_subset(rel.relids) {
                add(info.var.into(), info.width);
                target.cost.set(target.cost.get() + expr_cost(root.catalog, &info.var.arg));
            }
        }
        target.width.set(width);
    }

    #[doc(alias = "populate_joinrel_with_paths")]
    fn add_paths(self, root: Root<'m, D>, rel: Rel<'m, D>, clauses: Clauses<'m, D>) -> Result<()> {
        if rel.is_dummy() || self.gives_nothing(root, rel, clauses) {
            mark_dummy(root, rel);
            return Ok(());
        }
        let Pair { left, right, special } = self;
        let add = |outer, inner, join_type, unique| {
            Joining::new(root, rel, self, [outer, inner], (join_type, unique), clauses).add_paths()
        };
        let mirrored = match self.join_type() {
            JoinType::Left => JoinType::Right,
            JoinType::Semi => JoinType::RightSemi,
            JoinType::Anti => JoinType::RightAnti,
            symmetric => symmetric,
        };
        if special.is_none_or(|special| special.min_left.get().is_subset(left.relids)) {
            add(left, right, self.join_type(), MadeUnique::Neither);
            add(right, left, mirrored, MadeUnique::Neither);
        }
        if let Some(path) = special.and_then(|special| unique_input(root, right, special)) {
            add(left, right, JoinType::Inner, MadeUnique::Inner(path));
            add(right, left, JoinType::Inner, MadeUnique::Outer(path));
        }
        if self.join_type() == JoinType::Full && rel.paths.is_empty() {
            bail!(
                FEATURE_NOT_SUPPORTED,
                "FULL JOIN is only supported with merge-joinable or hash-joinable join conditions"
            );
        }
        Ok(())
    }

    /// Whether an empty input or a false clause empties the join. A false condition empties only the nullable side.
    fn gives_nothing(self, root: Root<'m, D>, rel: Rel<'m, D>, clauses: Clauses<'m, D>) -> bool {
        let mut falsehoods = clauses.iter().filter(|clause| clause.is_constant_false()).peekable();
        let (has_false, left, right) = (falsehoods.peek().is_some(), self.left.is_dummy(), self.right.is_dummy());
        let filters_all = falsehoods.any(|clause| clause.is_filter_at(rel.relids));
        match self.special {
            Some(special) if special.join_type == JoinType::Full => left && right || filters_all,
            Some(special) if special.join_type != JoinType::Semi => {
                if has_false && !filters_all && self.right.relids.is_subset(special.syntactic_right.get()) {
                    mark_dummy(root, self.right);
                }
                left || filters_all
            }
            _ => left || right || has_false,
        }
    }
}
