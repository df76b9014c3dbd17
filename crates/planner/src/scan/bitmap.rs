//! Bitmap scans: indexes that are ORed to serve an OR, and ANDed where that pays.

use std::cmp::Ordering;

use pgloop_nodes::expr::{BoolExprType, Expr};
use pgloop_nodes::prelude::*;

use super::index_clauses::IndexColumn;
use super::index_paths::{ColumnClauses, IndexPlanner, PathList, loop_count};
use super::param::Scan;
use crate::clauses::Prover;
use crate::cost::{CPU_OPERATOR_COST, bitmap_heap_cost, clamp_rows};
use crate::state::{Clause, Clauses, Cost, Path, PathKind, PathRef, Paths, Rel, Relids, RestrictInfo, Root};

/// The cost of combining two bitmaps.
const COMBINING_COST: f64 = 100.0 * CPU_OPERATOR_COST;
/// Comparing conditions takes the square of their number, so a path with more than this is taken to share none.
const MAX_COMPARED_CONDITIONS: usize = 100;

/// Offers the best bitmap scan without parameters, and the best for each set of them that some candidate has.
pub(super) fn add_bitmap_paths<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    mut plain: PathList<'m, D>,
    mut parameterized: PathList<'m, D>,
) {
    let (mcx, planner, restrictions) = (root.mcx, BitmapPlanner { root, rel }, rel.base().restrictions.get());
    plain.concat(mcx, planner.or_paths(restrictions, List::NIL));
    let join_ors = rel.join_clauses.iter().filter(|clause| clause.arms().is_some() && clause.can_move_to(rel));
    parameterized.concat(mcx, planner.or_paths(List::collect(mcx, join_ors), restrictions));

    let add_best = |candidates: &PathList<'m, D>| {
        if let Some(bitmap) = planner.choose(candidates) {
            rel.add_path(mcx, heap_path(root, rel, bitmap, bitmap.required_outer()));
        }
    };
    add_best(&plain);
    let mut tried = OwnedList::new();
    for outer in parameterized.iter().map(Path::required_outer) {
        if !tried.contains(outer) {
            tried.lappend(mcx, outer);
            let usable = parameterized.iter().filter(|path| path.required_outer().is_subset(outer));
            add_best(&OwnedList::collect(mcx, usable.chain(&plain)));
        }
    }
}

/// The scan of the rows that `bitmap` points to. It tests all clauses again, since a bitmap can lose precision.
#[doc(alias = "create_bitmap_heap_path")]
pub(super) fn heap_path<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    bitmap: PathRef<'m, D>,
    outer: Relids<'m>,
) -> Path<'m, D> {
    let (base, scan, (making, selectivity)) = (rel.base(), Scan::new(root, rel, outer), bitmap_cost(bitmap));
    let fetched = clamp_rows(selectivity * base.tuples.get());
    let reading = bitmap_heap_cost(fetched, base.pages.get(), loop_count(root, rel, outer));
    scan.path(
        PathKind::BitmapHeap { bitmap },
        scan.work(root, fetched).after(Cost { startup: making, total: making + reading }),
    )
}

/// The cost of making a bitmap, and the share of the rows that it has.
fn bitmap_cost<D: Design>(bitmap: &Path<'_, D>) -> (f64, f64) {
    match bitmap.kind {
        // The small charge for each row makes a plain index scan win where one row is fetched.
        PathKind::Index(scan) => (scan.index_cost + 0.1 * CPU_OPERATOR_COST * bitmap.rows, scan.selectivity),
        PathKind::BitmapAnd { selectivity, .. } | PathKind::BitmapOr { selectivity, .. } => {
            (bitmap.total_cost(), selectivity)
        }
        _ => (bitmap.total_cost(), 1.0),
    }
}

#[derive(Clone, Copy)]
struct BitmapPlanner<'m, D: Design> {
    root: Root<'m, D>,
    rel: Rel<'m, D>,
}

/// A bitmap, with the conditions that it stands for.
struct Candidate<'m, D: Design> {
    path: PathRef<'m, D>,
    quals: OwnedList<'m, Expr<'m, D>, D>,
    predicates: OwnedList<'m, Expr<'m, D>, D>,
    /// Its conditions, as positions in a list that all candidates share.
    conditions: Bitset<'m>,
}

impl<'m, D: Design> BitmapPlanner<'m, D> {
    /// A bitmap for each OR among `clauses` whose arms all have an index. The `context` clauses hold too.
    #[doc(alias = "generate_bitmap_or_paths")]
    fn or_paths(self, clauses: Clauses<'m, D>, context: Clauses<'m, D>) -> PathList<'m, D> {
        let mcx = self.root.mcx;
        let context = clauses.concat_copy(mcx, context).share();
        let for_arm = |arm: Clause<'m, D>| {
            let conjuncts = List::collect(mcx, arm.conjuncts());
            let mut candidates = self.arm_paths(conjuncts, context);
            if conjuncts.iter().any(|conjunct| conjunct.arms().is_some()) {
                candidates.concat(mcx, guard(|| self.or_paths(conjuncts, context)));
            }
            self.choose(&candidates).ok_or(())
        };
        let for_clause = |clause: Clause<'m, D>| {
            Some(self.combine(self.grouped(clause, clause.arms()?).try_map(mcx, for_arm).ok()?, false))
        };
        OwnedList::collect(mcx, clauses.iter().filter_map(for_clause))
    }

    /// `a = 1 OR b = 2 OR a = 3` as `(a = 1 OR a = 3) OR b = 2`, so that an index can search for an array.
    #[doc(alias = "group_similar_or_args")]
    fn grouped(self, clause: Clause<'m, D>, arms: Clauses<'m, D>) -> Clauses<'m, D> {
        let (BitmapPlanner { root, rel }, mcx) = (self, self.root.mcx);
        if arms.len() < 3 {
            return arms;
        }
        let mut groups = Buffer::<(_, OwnedList<'m, Clause<'m, D>, D>)>::with_capacity(mcx, arms.len());
        // The groups that later arms can join. There is at most one for each index column and operator.
        let mut open = Buffer::<usize>::new();
        for arm in arms {
            let indexes = rel.base().indexes.get().iter().filter(|index| index.method.can_bitmap_scan);
            let mut columns = indexes.flat_map(|index| IndexColumn::all(root, rel, index)).enumerate();
            let form = columns.find_map(|(at, column)| Some((at, column.comparison(arm)?.0)));
            match open.iter().find(|&&at| groups[at].0 == form) {
                Some(&at) => groups[at].1.lappend(mcx, arm),
                None => {
                    form.iter().for_each(|_| open.push(mcx, groups.len()));
                    groups.push(mcx, (form, OwnedList::of(mcx, [arm])));
                }
            }
        }
        if groups.len() == 1 || groups.len() == arms.len() {
            return arms;
        }
        let joined = groups.iter().map(|(_, alike)| {
            alike.single().unwrap_or_else(|| {
                let either = Expr::logical(mcx, BoolExprType::Or, List::collect(mcx, alike.iter().map(|arm| arm.expr)));
                RestrictInfo::new(root, either, clause.derived_placement())
            })
        });
        List::collect(mcx, joined)
    }

    /// The scans that use one of `conjuncts`, or a predicate that holds only thanks to them.
    #[doc(alias = "build_paths_for_OR")]
    fn arm_paths(self, conjuncts: Clauses<'m, D>, context: Clauses<'m, D>) -> PathList<'m, D> {
        let (BitmapPlanner { root, rel }, mut paths) = (self, OwnedList::new());
        root.glob.spend(1 + context.len());
        for index in rel.base().indexes.get().iter().filter(|index| index.method.can_bitmap_scan) {
            let follows_from = |own: Clauses<'m, D>| {
                let facts = || own.iter().chain(context).map(|clause| clause.expr);
                index.predicate.iter().all(|condition| Prover { catalog: root.catalog }.implies(&facts, condition))
            };
            let needs_proof = !index.predicate.is_empty() && !index.predicate_holds.get();
            if needs_proof && !follows_from(conjuncts) {
                continue;
            }
            let (planner, mut clauses) = (IndexPlanner { root, rel, index }, ColumnClauses::new());
            if planner.match_clauses(conjuncts, &mut clauses) || needs_proof && !follows_from(List::NIL) {
                planner.match_clauses(context.iter().filter(|clause| clause.arms().is_none()), &mut clauses);
                paths.append_all(root.mcx, planner.bitmap_path(&clauses));
            }
        }
        paths
    }

    fn combine(self, inputs: Paths<'m, D>, is_and: bool) -> PathRef<'m, D> {
        let mcx = self.root.mcx;
        let shares = inputs.iter().map(|input| bitmap_cost(input).1);
        let kind = match is_and {
            true => PathKind::BitmapAnd { inputs, selectivity: shares.product() },
            false => PathKind::BitmapOr { inputs, selectivity: shares.sum::<f64>().min(1.0) },
        };
        // An index scan can add straight to the bitmap of an OR.
        let combined =
            inputs.iter().skip(1).filter(|input| is_and || !matches!(input.kind, PathKind::Index(_))).count();
        let cost = inputs.iter().map(|input| bitmap_cost(input).0).sum::<f64>() + COMBINING_COST * combined as f64;
        let outer = inputs.iter().fold(Relids::EMPTY, |outer, input| outer.with_all(mcx, input.required_outer()));
        mcx.node(Scan::new(self.root, self.rel, outer).path(kind, Cost::up_front(cost)))
    }

    /// The best of `paths`, or the best AND of them. Each is tried as the first, adding costlier ones that lower the
    /// total.
    #[doc(alias = "choose_bitmap_and")]
    fn choose(self, paths: &PathList<'m, D>) -> Option<PathRef<'m, D>> {
        if paths.len() < 2 {
            return paths.first();
        }
        let candidates = self.distinct_candidates(paths);
        let groups = (0..candidates.len()).map(|leader| self.grow_group(candidates[leader], &candidates[leader + 1..]));
        groups.min_by(|first, second| first.1.total_cmp(&second.1)).map(|(path, _)| path)
    }

    /// Cheapest first, and of those that stand for the same conditions only the cheapest.
    fn distinct_candidates(self, paths: &PathList<'m, D>) -> Buffer<'m, &'m Candidate<'m, D>> {
        let mcx = self.root.mcx;
        let by_cost = |first: &Candidate<'m, D>, second: &Candidate<'m, D>| {
            bitmap_cost(first.path).partial_cmp(&bitmap_cost(second.path)).unwrap_or(Ordering::Equal)
        };
        let (mut seen, mut kept) = (OwnedList::new(), Buffer::<&Candidate<'m, D>>::with_capacity(mcx, paths.len()));
        for path in paths {
            let new = self.describe(path, &mut seen);
            match kept.iter_mut().find(|old| !new.conditions.is_empty() && old.conditions == new.conditions) {
                Some(old) if bitmap_cost(path).0 < bitmap_cost(old.path).0 => *old = new,
                Some(_) => {}
                None => kept.push(mcx, new),
            }
        }
        kept.sort_unstable_by(|first, second| by_cost(first, second));
        kept
    }

    #[doc(alias = "classify_index_clause_usage")]
    fn describe(self, path: PathRef<'m, D>, seen: &mut OwnedList<'m, Expr<'m, D>, D>) -> &'m Candidate<'m, D> {
        let mcx = self.root.mcx;
        let mut candidate =
            Candidate { path, quals: OwnedList::new(), predicates: OwnedList::new(), conditions: Bitset::EMPTY };
        candidate.gather(mcx, path);
        if candidate.quals.len() + candidate.predicates.len() > MAX_COMPARED_CONDITIONS {
            return mcx.node(candidate);
        }
        let mut place = |condition: Expr<'m, D>| {
            self.root.glob.spend(seen.len() / 16);
            let known = seen.iter().position(|known| known.equal(&condition));
            known.unwrap_or_else(|| {
                seen.lappend(mcx, condition);
                seen.len() - 1
            })
        };
        candidate.conditions =
            Bitset::collect(mcx, candidate.quals.iter().chain(&candidate.predicates).map(&mut place));
        mcx.node(candidate)
    }

    fn grow_group(self, leader: &Candidate<'m, D>, others: &[&Candidate<'m, D>]) -> (PathRef<'m, D>, f64) {
        let (mcx, prover) = (self.root.mcx, Prover { catalog: self.root.catalog });
        let scan_cost =
            |bitmap: PathRef<'m, D>| heap_path(self.root, self.rel, bitmap, bitmap.required_outer()).total_cost();
        let (mut members, mut best) = (List::of(mcx, [leader.path]), (leader.path, scan_cost(leader.path)));
        let (mut used, mut known) = (leader.conditions, leader.quals.copy(mcx));
        known.append_all(mcx, &leader.predicates);
        for other in others {
            // A condition that is used twice would seem to filter twice.
            if other.conditions.overlaps(used) || other.predicates.iter().any(|it| prover.implies(&|| known.iter(), it))
            {
                continue;
            }
            let grown = members.appended(mcx, other.path);
            let path = self.combine(grown, true);
            let cost = scan_cost(path);
            if cost < best.1 {
                (members, best, used) = (grown, (path, cost), used.union(mcx, other.conditions));
                known.append_all(mcx, other.quals.iter().chain(&other.predicates));
            }
        }
        best
    }
}

impl<'m, D: Design> Candidate<'m, D> {
    fn gather(&mut self, mcx: Mcx<'m, D>, path: PathRef<'m, D>) {
        match path.kind {
            PathKind::Index(scan) => {
                self.quals.append_all(mcx, scan.clauses.iter().map(|clause| clause.clause.expr));
                self.predicates.extend(mcx, scan.index.predicate);
            }
            PathKind::BitmapAnd { inputs, .. } | PathKind::BitmapOr { inputs, .. } => {
                inputs.iter().for_each(|input| guard(|| self.gather(mcx, input)));
            }
            _ => {}
        }
    }
}
