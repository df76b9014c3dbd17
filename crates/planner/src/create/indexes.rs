//! Index scans and bitmap scans: what the index tests, and what is left to test on each row.

use pgloop_nodes::expr::*;
use pgloop_nodes::plan::{Estimate, IndexSearch, Plan, PlanKind, ScanMethod};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{AttrNumber, RtIndex, conjunction};

use super::scans::implies;
use super::{Builder, PlanRef, estimate_of, is_same_value};
use crate::clauses::{MAX_EXPANDED_ARRAY, as_alternatives, is_implied};
use crate::cost::clamp_rows;
use crate::prep;
use crate::state::{Clause, Clauses, IndexOptInfo, IndexPath, PathKind, PathRef};

/// A tree of bitmap nodes, and what it says of the rows that it finds.
struct Bitmap<'m, D: Design> {
    plan: PlanRef<'m, D>,
    /// The clauses that it serves, as written. Where a bitmap is lossy these are tested again.
    written: OwnedList<'m, Expr<'m, D>, D>,
    /// What its indexes test.
    tested: OwnedList<'m, Expr<'m, D>, D>,
    /// The clauses derived from classes that it enforces for every row.
    derived: OwnedList<'m, Clause<'m, D>, D>,
}

impl<'m, D: Design> Builder<'m, D> {
    #[doc(alias = "create_indexscan_plan")]
    pub(super) fn index_scan(
        self,
        path: PathRef<'m, D>,
        scan: &IndexPath<'m, D>,
        clauses: Clauses<'m, D>,
    ) -> (ScanMethod<'m, D>, Exprs<'m, D>) {
        let mut search = self.index_search(scan);
        let is_enforced = |clause: Clause<'m, D>| {
            scan.clauses.iter().any(|used| !used.lossy && implies(used.clause, clause))
                || self.follows(clause, search.recheck)
        };
        let others =
            List::collect(self.mcx, clauses.iter().filter(|&clause| !clause.pseudoconstant && !is_enforced(clause)));
        search.recheck = self.parameterized(path, search.recheck);
        search.order_by = self.parameterized(path, scan.order_by);
        let method = match scan.index_only {
            true => ScanMethod::IndexOnly { search, columns: scan.index.target_list },
            false => ScanMethod::Index(search),
        };
        (method, self.conditions(self.in_testing_order(others)))
    }

    /// Whether `clause` is sure to hold for the rows that pass `tested`.
    fn follows(self, clause: Clause<'m, D>, tested: Exprs<'m, D>) -> bool {
        !tested.is_empty()
            && !prep::is_mutable(self.root.catalog, &clause.expr)
            && is_implied(self.root, List::of(self.mcx, [clause.expr]), tested)
    }

    fn index_search(self, scan: &IndexPath<'m, D>) -> IndexSearch<'m, D> {
        let (mut conditions, mut recheck) = (OwnedList::new(), OwnedList::new());
        for used in scan.clauses {
            for qual in used.quals {
                recheck.lappend(self.mcx, qual.expr);
                conditions.lappend(self.mcx, self.on_index(scan.index, used.column, qual.expr));
            }
        }
        let (index, backward) = (scan.index.index.oid, scan.backward);
        IndexSearch { index, backward, conditions: conditions.share(), recheck: recheck.share(), order_by: List::NIL }
    }

    /// A condition with the index's own column in place of its left operand.
    #[doc(alias = "fix_indexqual_clause")]
    fn on_index(self, index: &IndexOptInfo<'m, D>, column: usize, condition: Expr<'m, D>) -> Expr<'m, D> {
        let mcx = self.mcx;
        let key = |column: usize, operand: Expr<'m, D>| {
            Expr::new(mcx, Var::new(RtIndex::INDEX, column as AttrNumber + 1, operand.strip_relabels().full_type()))
        };
        let operands = |args: Exprs<'m, D>| {
            let mut is_left = true;
            args.map(mcx, |arg| if std::mem::take(&mut is_left) { key(column, arg) } else { self.with_params(arg) })
        };
        match condition.kind() {
            ExprKind::OpExpr(test) => Expr::new(mcx, OpExpr { args: operands(test.args), ..test.clone() }),
            ExprKind::ScalarArrayOpExpr(test) => {
                Expr::new(mcx, ScalarArrayOpExpr { args: operands(test.args), ..test.clone() })
            }
            ExprKind::NullTest(test) => Expr::new(mcx, NullTest { arg: key(column, test.arg), ..test.clone() }),
            ExprKind::RowCompareExpr(test) => {
                let place = |operand: Expr<'m, D>| {
                    index
                        .keys
                        .exprs
                        .iter()
                        .position(|own| is_same_value(own.strip_relabels(), operand.strip_relabels()))
                };
                let left = test.left.map(mcx, |operand| key(place(operand).unwrap_or(column), operand));
                Expr::new(mcx, RowCompareExpr { left, right: self.with_params(test.right), ..test.clone() })
            }
            _ => self.with_params(condition),
        }
    }

    /// The scan, the conditions that it tests on each row, and the plan of its bitmap.
    #[doc(alias = "create_bitmap_scan_plan")]
    pub(super) fn bitmap_scan(
        self,
        path: PathRef<'m, D>,
        bitmap: PathRef<'m, D>,
        clauses: Clauses<'m, D>,
    ) -> Result<(ScanMethod<'m, D>, Exprs<'m, D>, PlanRef<'m, D>)> {
        let Bitmap { plan, mut written, tested, derived } = self.bitmap(bitmap)?;
        let (tested, spelled_out) = (tested.share(), |test| as_alternatives(self.root, test));
        let is_enforced = |clause: Clause<'m, D>| {
            tested.iter().any(|test| test.equal(&clause.expr))
                || derived.iter().any(|used| implies(used, clause))
                || self.follows(clause, tested)
                || clause.arms().is_some_and(|arms| arms.len() <= MAX_EXPANDED_ARRAY)
                    && self.follows(clause, List::collect(self.mcx, tested.iter().filter_map(spelled_out)))
        };
        let others =
            List::collect(self.mcx, clauses.iter().filter(|&clause| !clause.pseudoconstant && !is_enforced(clause)));
        let quals = self.conditions(self.in_testing_order(others));
        written.retain(self.mcx, |condition| !quals.contains_same(condition));
        Ok((ScanMethod::BitmapHeap { recheck: self.parameterized(path, written.share()) }, quals, plan))
    }

    #[doc(alias = "create_bitmap_subplan")]
    fn bitmap(self, path: PathRef<'m, D>) -> Result<Bitmap<'m, D>> {
        let mcx = self.mcx;
        let node = |kind, cost: (f64, f64), selectivity: f64| {
            let rows = clamp_rows(selectivity * path.parent.base().tuples.get());
            let plan = mcx.node(Plan::new(
                kind,
                List::NIL,
                None,
                Estimate { startup_cost: cost.0, total_cost: cost.1, rows, width: 0 },
            ));
            Bitmap { plan, written: OwnedList::new(), tested: OwnedList::new(), derived: OwnedList::new() }
        };
        let (inputs, selectivity, is_and) = match path.kind {
            PathKind::BitmapAnd { inputs, selectivity } => (inputs, selectivity, true),
            PathKind::BitmapOr { inputs, selectivity } => (inputs, selectivity, false),
            PathKind::Index(scan) => {
                let search = self.index_search(&scan);
                let method = ScanMethod::BitmapIndex(IndexSearch {
                    recheck: self.parameterized(path, search.recheck),
                    ..search
                });
                let kind = PlanKind::Scan { rel: path.parent.base().index, method };
                return Ok(self.index_bitmap(
                    node(kind, (0.0, scan.index_cost), scan.selectivity),
                    &scan,
                    search.recheck,
                ));
            }
            _ => bail!(INTERNAL_ERROR, "a path under a bitmap scan makes no bitmap"),
        };
        let mut parts = Buffer::with_capacity(mcx, inputs.len());
        for input in inputs {
            parts.push(mcx, guard(|| self.bitmap(input))?);
        }
        let (members, estimate) = (List::collect(mcx, parts.iter().map(|part| part.plan)), estimate_of(path));
        let kind = if is_and { PlanKind::BitmapAnd { members } } else { PlanKind::BitmapOr { members } };
        let mut whole = node(kind, (estimate.startup_cost, estimate.total_cost), selectivity);
        if is_and {
            for part in parts.iter_mut() {
                add_new(mcx, &mut whole.written, &part.written);
                add_new(mcx, &mut whole.tested, &part.tested);
                whole.derived.concat(mcx, part.derived.take());
            }
        } else {
            whole.written.append_all(mcx, any_of(mcx, parts.iter_mut().map(|part| part.written.take().share())));
            whole.tested.append_all(mcx, any_of(mcx, parts.iter_mut().map(|part| part.tested.take().share())));
        }
        Ok(whole)
    }

    fn index_bitmap(self, mut bitmap: Bitmap<'m, D>, scan: &IndexPath<'m, D>, tested: Exprs<'m, D>) -> Bitmap<'m, D> {
        let mcx = self.mcx;
        let written = scan.clauses.map(mcx, |used| used.clause.expr);
        bitmap.tested.extend(mcx, tested);
        bitmap.written.extend(mcx, written);
        let exact = scan.clauses.iter().filter(|used| !used.lossy).map(|used| used.clause);
        bitmap.derived.append_all(mcx, exact.filter(|clause| clause.parent_class.get().is_some()));
        // A partial index also enforces its predicate.
        for condition in scan.index.predicate {
            if !is_implied(self.root, List::of(mcx, [condition]), written) {
                bitmap.written.lappend(mcx, condition);
                bitmap.tested.lappend(mcx, condition);
            }
        }
        bitmap
    }
}

fn add_new<'m, D: Design>(
    mcx: Mcx<'m, D>,
    all: &mut OwnedList<'m, Expr<'m, D>, D>,
    more: &OwnedList<'m, Expr<'m, D>, D>,
) {
    for condition in more {
        if !all.iter().any(|known| known.equal(&condition)) {
            all.lappend(mcx, condition);
        }
    }
}

/// The OR of the AND of each arm; `None` if an arm has no conditions, and so always holds.
fn any_of<'m, D: Design>(mcx: Mcx<'m, D>, arms: impl Iterator<Item = Exprs<'m, D>>) -> Option<Expr<'m, D>> {
    let mut alternatives = OwnedList::new();
    for arm in arms {
        alternatives.lappend(mcx, conjunction(mcx, arm)?);
    }
    alternatives.single().or_else(|| Some(Expr::logical(mcx, BoolExprType::Or, alternatives.share())))
}
