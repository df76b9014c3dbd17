//! The paths that the steps above the joins are made of, and their costs.

use pgloop_nodes::expr::Exprs;
use pgloop_nodes::plan::AggStrategy;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::SortGroupClauses;

use super::aggregates::AggregateCosts;
use crate::cost::*;
use crate::estimate::{conditions_selectivity, partial_sort_cost, set_rows};
use crate::order::common_pathkeys;
use crate::state::{Cost, Path, PathKeys, PathKind, PathRef, Rel, Root, Target, UpperStep};

/// A step that so far has its input's target, rows, cost and order.
#[inline]
pub(super) fn above<'m, D: Design>(rel: Rel<'m, D>, subpath: PathRef<'m, D>, step: UpperStep<'m, D>) -> Path<'m, D> {
    Path { kind: PathKind::Upper { subpath, step }, parent: rel, param: None, ..subpath.clone() }
}

impl<'m, D: Design> Path<'m, D> {
    /// Adds work that is done before the first row, and work that is spread over all of them.
    #[inline]
    pub(super) fn charged(self, startup: f64, run: f64) -> Self {
        self.cost.set(Cost { startup: self.startup_cost() + startup, total: self.total_cost() + startup + run });
        self
    }

    /// Makes it compute `target` for each of its rows.
    #[inline]
    pub(super) fn computing(self, target: Target<'m, D>) -> Self {
        let (cost, rows) = (target.cost.get(), self.rows);
        self.target.set(target);
        self.charged(cost.startup, cost.per_tuple * rows)
    }

    /// Makes it test each of its rows.
    pub(super) fn filtered(self, root: Root<'m, D>, quals: Exprs<'m, D>) -> Self {
        if quals.is_empty() {
            return self;
        }
        let (cost, tested) = (expr_cost(root.catalog, &quals), self.rows);
        let rows = clamp_rows(tested * conditions_selectivity(root, quals));
        Path { rows, ..self }.charged(cost.startup, cost.per_tuple * tested)
    }
}

/// Whether the path's node can compute any target.
pub(crate) fn can_project<D: Design>(path: &Path<'_, D>) -> bool {
    use UpperStep::{Agg, Group, GroupingSets, Project, Window};
    match path.kind {
        PathKind::Append { children } => children.is_empty(),
        PathKind::MergeAppend { .. } | PathKind::Material { .. } | PathKind::Memoize { .. } => false,
        PathKind::UniqueInput { .. } => false,
        PathKind::Upper { step, .. } => {
            matches!(step, Project | Group { .. } | Agg { .. } | GroupingSets { .. } | Window { .. })
        }
        _ => true,
    }
}

pub(crate) fn same_exprs<'m, D: Design>(first: Target<'m, D>, second: Target<'m, D>) -> bool {
    std::ptr::eq(first, second) || first.exprs.equal(&second.exprs)
}

/// The path with `target` in place of its own.
#[doc(alias = "create_projection_path")]
pub(super) fn project<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    path: PathRef<'m, D>,
    target: Target<'m, D>,
) -> PathRef<'m, D> {
    let subpath = match path.kind {
        PathKind::Upper { subpath, step: UpperStep::Project } => subpath,
        _ => path,
    };
    let (replaced, rows) = (subpath.target.get(), subpath.rows);
    let path = above(rel, subpath, UpperStep::Project).computing(target);
    root.mcx.node(if can_project(subpath) || same_exprs(replaced, target) {
        path.charged(-replaced.cost.get().startup, -replaced.cost.get().per_tuple * rows)
    } else {
        path.charged(0.0, CPU_TUPLE_COST * rows)
    })
}

/// Expands the set-returning calls at the top of `target`.
#[doc(alias = "create_set_projection_path")]
pub(super) fn project_set<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    subpath: PathRef<'m, D>,
    target: Target<'m, D>,
) -> PathRef<'m, D> {
    let longest = target.exprs.iter().map(|expr| set_rows(root, expr)).fold(1.0, f64::max);
    let (read, rows) = (subpath.rows, subpath.rows * longest);
    let path = above(rel, subpath, UpperStep::ProjectSet).computing(target);
    root.mcx.node(Path { rows, ..path }.charged(0.0, CPU_TUPLE_COST * (read + (rows - read) / 2.0)))
}

/// A full sort. With a `limit`, only that many rows are kept.
#[doc(alias = "create_sort_path")]
pub(super) fn sort<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    subpath: PathRef<'m, D>,
    pathkeys: PathKeys<'m, D>,
    limit: Option<f64>,
) -> PathRef<'m, D> {
    let cost = Cell::new(sort_cost(subpath.total_cost(), subpath.rows, subpath.width(), limit));
    root.mcx.node(Path { pathkeys, cost, ..above(rel, subpath, UpperStep::Sort { presorted: 0 }) })
}

/// The path in the order `pathkeys`, unless that is not worth trying: only the `cheapest` is sorted from scratch.
pub(super) fn ordered<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    path: PathRef<'m, D>,
    cheapest: PathRef<'m, D>,
    pathkeys: PathKeys<'m, D>,
    limit: Option<f64>,
) -> Option<PathRef<'m, D>> {
    match common_pathkeys(pathkeys, path.pathkeys) {
        presorted if presorted == pathkeys.len() => Some(path),
        0 => std::ptr::eq(path, cheapest).then(|| sort(root, rel, path, pathkeys, limit)),
        presorted => {
            let cost = Cell::new(partial_sort_cost(root, path, pathkeys, presorted, limit));
            Some(root.mcx.node(Path { pathkeys, cost, ..above(rel, path, UpperStep::Sort { presorted }) }))
        }
    }
}

/// Keeps one row of each of `groups` runs that agree in `keys` keys.
#[doc(alias = "create_upper_unique_path")]
pub(super) fn unique<'m, D: Design>(rel: Rel<'m, D>, subpath: PathRef<'m, D>, keys: usize, groups: f64) -> Path<'m, D> {
    let path = Path { rows: groups, ..above(rel, subpath, UpperStep::Unique { keys }) };
    path.charged(0.0, comparisons(subpath.rows, keys))
}

/// Locking may skip rows or return newer versions of them, so no order survives it.
pub(super) fn lock_rows<'m, D: Design>(rel: Rel<'m, D>, subpath: PathRef<'m, D>, recheck_param: u32) -> Path<'m, D> {
    let path = Path { pathkeys: List::NIL, ..above(rel, subpath, UpperStep::LockRows { recheck_param }) };
    path.charged(0.0, CPU_TUPLE_COST * subpath.rows)
}

/// Removes duplicates with a hash table.
pub(super) fn hashed_distinct<'m, D: Design>(
    rel: Rel<'m, D>,
    subpath: PathRef<'m, D>,
    clauses: SortGroupClauses<'m, D>,
    groups: f64,
) -> Path<'m, D> {
    let strategy = AggStrategy::Hashed;
    let pass = AggPass { strategy, keys: clauses.len(), groups, rows: subpath.rows, width: subpath.width() };
    let cost = Cell::new(pass.cost(subpath.cost.get(), &AggregateCosts::default()));
    let step = UpperStep::Agg { strategy, clauses, quals: List::NIL, groups };
    Path { rows: groups, cost, pathkeys: List::NIL, ..above(rel, subpath, step) }.computing(subpath.target.get())
}

#[inline]
pub(super) fn comparisons(rows: f64, keys: usize) -> f64 {
    CPU_OPERATOR_COST * rows * keys as f64
}

/// One pass of grouping over `rows` rows of `width` bytes.
#[derive(Clone, Copy)]
pub(super) struct AggPass {
    pub(super) strategy: AggStrategy,
    pub(super) keys: usize,
    pub(super) groups: f64,
    pub(super) rows: f64,
    pub(super) width: i32,
}

impl AggPass {
    /// Its cost, with that of its input.
    pub(super) fn cost(self, input: Cost, aggregates: &AggregateCosts) -> Cost {
        let (advance, finish) = (aggregates.advance, aggregates.finish);
        let reading =
            advance.startup + advance.per_tuple * self.rows + comparisons(self.rows, self.keys) + finish.startup;
        let total = input.total + reading + (finish.per_tuple + CPU_TUPLE_COST) * self.groups;
        let startup = match self.strategy {
            AggStrategy::Plain => total - CPU_TUPLE_COST,
            AggStrategy::Sorted | AggStrategy::Mixed => input.startup,
            AggStrategy::Hashed => input.total + reading,
        };
        let hashes = matches!(self.strategy, AggStrategy::Hashed | AggStrategy::Mixed);
        let spill = if hashes { self.spill_cost(aggregates.entry_bytes(self.width)) } else { Cost::default() };
        Cost { startup: startup + spill.startup, total: total + spill.total }
    }

    /// Groups that do not fit in memory are written to partitions and read back, as often as it takes.
    fn spill_cost(self, entry_bytes: f64) -> Cost {
        let batches = self.groups * entry_bytes / HASH_BYTES;
        if batches <= 1.0 {
            return Cost::default();
        }
        // Each partition takes a page of buffer, and the buffers may take a quarter of the memory.
        let most = HASH_BYTES / 4.0 / PAGE_BYTES - 1.0;
        let partitions = ((1.0 + 1.5 * batches).clamp(4.0, most) as u32).next_power_of_two();
        let passes = batches.ceil().log(partitions.into()).ceil();
        let pages = 2.0 * passes * stored_bytes(self.rows, self.width) / PAGE_BYTES;
        let writing = pages * RANDOM_PAGE_COST + 2.0 * passes * self.rows * CPU_TUPLE_COST;
        Cost { startup: writing, total: writing + pages * SEQ_PAGE_COST }
    }
}
