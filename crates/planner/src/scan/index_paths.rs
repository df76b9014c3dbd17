//! Makes the index scans of a table: with its restrictions alone, and with each useful set of other relations.

use std::ptr;

use pgloop_nodes::expr::{Expr, ExprKind, Exprs, Var};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::JoinType;
use pgloop_nodes::tree::{Step, visit};

use super::bitmap::add_bitmap_paths;
use super::index_clauses::IndexColumn;
use super::param::Scan;
use crate::cost::{IndexScan, RANDOM_PAGE_COST, ScanWork, clamp_rows, clauses_cost, pages_touched};
use crate::estimate::estimate_groups;
use crate::order::{implied_clauses_for_column, index_pathkeys, order_can_matter, useful_pathkeys};
use crate::state::{
    Clause, Cost, IndexClause, IndexOptInfo, IndexPath, Path, PathKeys, PathKind, PathRef, Rel, Relids, Root,
};

/// Sets of outer relations that are tried for one index, for each of its join clauses.
const SETS_PER_CLAUSE: usize = 10;

pub(super) type PathList<'m, D> = OwnedList<'m, PathRef<'m, D>, D>;
type IndexClauses<'m, D> = OwnedList<'m, &'m IndexClause<'m, D>, D>;

/// The clauses that each key column can test.
pub(super) struct ColumnClauses<'m, D: Design>([IndexClauses<'m, D>; MAX_KEYS]);

/// A server's `INDEX_MAX_KEYS`.
const MAX_KEYS: usize = 32;

impl<'m, D: Design> ColumnClauses<'m, D> {
    #[inline]
    pub(super) fn new() -> Self {
        ColumnClauses([const { OwnedList::new() }; MAX_KEYS])
    }
}

#[doc(alias = "create_index_paths")]
pub(super) fn add_index_paths<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>) {
    let indexes = rel.base().indexes.get();
    if indexes.is_empty() {
        return;
    }
    let (mut plain, mut parameterized) = (OwnedList::new(), OwnedList::new());
    for index in indexes.iter().filter(|index| index.predicate.is_empty() || index.predicate_holds.get()) {
        let planner = IndexPlanner { root, rel, index };
        let mut restrictions = ColumnClauses::new();
        planner.match_clauses(index.restrictions.get(), &mut restrictions);
        planner.add_paths(&restrictions, &mut plain);
        if !rel.join_clauses.is_empty() || rel.has_class_joins.get() {
            planner.add_join_paths(&restrictions, &mut parameterized);
        }
    }
    add_bitmap_paths(root, rel, plain, parameterized);
}

#[derive(Clone, Copy)]
pub(super) struct IndexPlanner<'m, D: Design> {
    pub(super) root: Root<'m, D>,
    pub(super) rel: Rel<'m, D>,
    pub(super) index: &'m IndexOptInfo<'m, D>,
}

impl<'m, D: Design> IndexPlanner<'m, D> {
    fn columns(self) -> impl Iterator<Item = IndexColumn<'m, D>> {
        IndexColumn::all(self.root, self.rel, self.index).take(MAX_KEYS)
    }

    /// The lists of this index's columns.
    fn by_column<'c>(self, clauses: &'c ColumnClauses<'m, D>) -> &'c [IndexClauses<'m, D>] {
        &clauses.0[..self.index.keys.len().min(MAX_KEYS)]
    }

    /// Adds each clause to the first column that can test it. Says whether there was one.
    #[doc(alias = "match_clauses_to_index")]
    pub(super) fn match_clauses(
        self,
        clauses: impl IntoIterator<Item = Clause<'m, D>>,
        found: &mut ColumnClauses<'m, D>,
    ) -> bool {
        let mut any = false;
        for clause in clauses.into_iter().filter(|clause| !clause.pseudoconstant && clause.can_go_first(self.rel)) {
            if let Some(matched) = self.columns().find_map(|column| column.match_clause(clause)) {
                found.0[matched.column].lappend(self.root.mcx, matched);
                any = true;
            }
        }
        any
    }

    /// Offers the scans that use `clauses`, and collects those that could make a bitmap.
    #[doc(alias = "get_index_paths")]
    fn add_paths(self, clauses: &ColumnClauses<'m, D>, bitmaps: &mut PathList<'m, D>) {
        let (mcx, method) = (self.root.mcx, self.index.method);
        let is_array = |clause: &IndexClause<'m, D>| {
            clause.quals.iter().any(|it| matches!(it.expr.kind(), ExprKind::ScalarArrayOpExpr(_)))
        };
        // Only a bitmap can merge the searches for an array's elements, unless the index does so itself.
        let needs_bitmap = |clause: &IndexClause<'m, D>| !method.can_search_array && is_array(clause);
        let (mut usable, mut leaves_some) = (OwnedList::new(), false);
        for column in self.by_column(clauses) {
            for clause in column {
                if needs_bitmap(clause) { leaves_some = true } else { usable.lappend(mcx, clause) }
            }
        }
        for path in &self.ordered_paths(usable.share()) {
            if method.can_index_scan {
                self.rel.add_shared_path(mcx, path);
            }
            let selects = matches!(path.kind, PathKind::Index(scan) if scan.selectivity < 1.0);
            if method.can_bitmap_scan && (path.pathkeys.is_empty() || selects) {
                bitmaps.lappend(mcx, path);
            }
        }
        if leaves_some {
            bitmaps.append_all(mcx, self.bitmap_path(clauses));
        }
    }

    /// A scan that is only for making a bitmap.
    pub(super) fn bitmap_path(self, clauses: &ColumnClauses<'m, D>) -> Option<PathRef<'m, D>> {
        let clauses = List::collect(self.root.mcx, self.by_column(clauses).iter().flatten());
        let path = |scan| index_path(self.root, self.rel, scan, List::NIL, self.required_outer(clauses));
        self.scan(clauses).map(|scan| self.root.mcx.node(path(scan)))
    }

    fn scan(self, clauses: List<'m, &'m IndexClause<'m, D>, D>) -> Option<IndexPath<'m, D>> {
        let can_start = self.index.method.optional_key || clauses.first().is_some_and(|first| first.column == 0);
        let (index, order_by) = (self.index, List::NIL);
        can_start.then_some(IndexPath {
            index,
            clauses,
            order_by,
            backward: false,
            index_only: false,
            index_cost: 0.0,
            selectivity: 1.0,
        })
    }

    #[inline(always)]
    fn required_outer(self, clauses: List<'m, &'m IndexClause<'m, D>, D>) -> Relids<'m> {
        let mut outer = self.rel.lateral.get().copy(self.root.mcx);
        clauses.iter().for_each(|clause| outer.insert_all(self.root.mcx, clause.clause.relids.get()));
        outer.remove_all(self.rel.relids);
        outer.share()
    }

    /// The forward scan if it is of any use, and the backward one if its order is.
    #[doc(alias = "build_index_paths")]
    fn ordered_paths(self, clauses: List<'m, &'m IndexClause<'m, D>, D>) -> PathList<'m, D> {
        let (IndexPlanner { root, rel, index }, mut paths) = (self, OwnedList::new());
        let Some(scan) = self.scan(clauses) else { return paths };
        let (outer, index_only) = (self.required_outer(clauses), self.covers_query());
        let is_ordered = index.method.can_order && order_can_matter(root, rel);
        let order = |backward| {
            if is_ordered { useful_pathkeys(root, rel, index_pathkeys(root, rel, index, backward)) } else { List::NIL }
        };
        let mut add =
            |scan, pathkeys| paths.lappend(root.mcx, root.mcx.node(index_path(root, rel, scan, pathkeys, outer)));

        let order_by = if index.method.can_order_by_operator { self.distances() } else { List::NIL };
        let forward = match order_by.len() {
            0 => order(false),
            count => root.query_pathkeys.get().copy_range(root.mcx, 0..count).share(),
        };
        if !clauses.is_empty() || !forward.is_empty() || index.predicate_holds.get() || index_only {
            add(IndexPath { order_by, index_only, ..scan }, forward);
        }
        let backward = order(true);
        if !backward.is_empty() {
            add(IndexPath { backward: true, index_only, ..scan }, backward);
        }
        paths
    }

    /// The leading keys of the query's order that are distances from a column.
    fn distances(self) -> Exprs<'m, D> {
        let keys = self.root.query_pathkeys.get().iter().take_while(|key| !key.descending && !key.nulls_first);
        let distances = keys.map_while(|key| {
            let mut members = key.class.members_for(self.rel.relids).filter(|it| it.relids.get() == self.rel.relids);
            members.find_map(|member| self.columns().find_map(|column| column.match_distance(member.expr, key.family)))
        });
        List::collect(self.root.mcx, distances)
    }

    /// Whether the index can give every column that the scan needs, so that the table need not be read.
    #[doc(alias = "check_index_only")]
    fn covers_query(self) -> bool {
        let (mcx, index, own) = (self.root.mcx, self.index, self.rel.base().index);
        if !index.method.can_return {
            return false;
        }
        // Whole rows and system columns count as column 0, which no index gives back.
        let (mut used, mut returnable) = (OwnedBitset::new(), OwnedBitset::new());
        let mut note = |expr: Expr<'m, D>| {
            if let Some(var) = expr.get::<Var>().filter(|var| var.rel == own) {
                used.insert(mcx, var.attno.max(0) as usize);
            }
            Step::Descend
        };
        visit(&self.rel.target.get().exprs, &mut note);
        index.restrictions.get().iter().for_each(|clause| _ = visit(&clause.expr, &mut note));
        let stored = index.column_numbers.iter().zip(index.can_return).filter(|&(&number, &can)| can && number > 0);
        stored.for_each(|(&number, _)| returnable.insert(mcx, number as usize));
        let covers =
            (index.method.can_order || !returnable.view().is_empty()) && used.view().is_subset(returnable.view());
        used.free(mcx);
        returnable.free(mcx);
        covers
    }

    /// Adds a scan for each set of relations that some join clauses need, and for unions of those.
    #[doc(alias = "consider_index_join_clauses")]
    fn add_join_paths(self, restrictions: &ColumnClauses<'m, D>, bitmaps: &mut PathList<'m, D>) {
        let (mcx, rel) = (self.root.mcx, self.rel);
        let mut joins = ColumnClauses::new();
        let written = self.match_clauses(rel.join_clauses.iter().filter(|clause| clause.can_move_to(rel)), &mut joins);
        if !(self.match_classes(&mut joins) || written) {
            return;
        }
        let tried = ListVar::new();
        let mut add = |relids: Relids<'m>| {
            if !tried.contains(relids) {
                self.add_paths(&self.usable_with(relids, &joins, restrictions), bitmaps);
                tried.lappend(mcx, relids);
            }
        };
        let mut clause_count = 0;
        for column in self.by_column(&joins) {
            clause_count += column.len();
            for clause in column.iter().map(|it| it.clause).filter(|clause| !tried.contains(clause.relids.get())) {
                let relids = clause.relids.get();
                for earlier in tried.iter().take(tried.len()) {
                    let has_its_class = |other: &IndexClause<'m, D>| {
                        same_class(other.clause, clause) && other.clause.relids.get().is_subset(earlier)
                    };
                    let adds_nothing =
                        relids.is_subset(earlier) || earlier.is_subset(relids) || column.iter().any(has_its_class);
                    if !adds_nothing && tried.len() < SETS_PER_CLAUSE * clause_count {
                        add(relids.union(mcx, earlier));
                    }
                }
                add(relids);
            }
        }
    }

    fn match_classes(self, found: &mut ColumnClauses<'m, D>) -> bool {
        let mut any = false;
        for column in self.columns().take_while(|_| self.rel.has_class_joins.get()) {
            let clauses = implied_clauses_for_column(self.root, self.rel, &|class, member| {
                column.is(member.expr)
                    && column.has_collation(class.collation)
                    && (!self.index.method.can_order || class.families.contains(column.key.family))
            });
            any |= self.match_clauses(&clauses, found);
        }
        any
    }

    /// The restrictions, and the join clauses that need only `relids`; one clause from a class is enough.
    #[doc(alias = "get_join_index_paths")]
    fn usable_with(
        self,
        relids: Relids<'m>,
        joins: &ColumnClauses<'m, D>,
        restrictions: &ColumnClauses<'m, D>,
    ) -> ColumnClauses<'m, D> {
        let (mcx, mut usable) = (self.root.mcx, ColumnClauses::new());
        for ((usable, joins), restrictions) in usable.0.iter_mut().zip(self.by_column(joins)).zip(&restrictions.0) {
            for join in joins.iter().filter(|join| join.clause.relids.get().is_subset(relids)) {
                if !usable.iter().any(|earlier: &IndexClause<'m, D>| same_class(earlier.clause, join.clause)) {
                    usable.lappend(mcx, join);
                }
            }
            usable.concat(mcx, restrictions.copy(mcx));
        }
        usable
    }
}

fn same_class<'m, D: Design>(first: Clause<'m, D>, second: Clause<'m, D>) -> bool {
    first.parent_class.get().zip(second.parent_class.get()).is_some_and(|(first, second)| ptr::eq(first, second))
}

impl<'m, D: Design> IndexPath<'m, D> {
    /// Whether the index makes sure of `clause`, so that the scan need not test it.
    pub(crate) fn enforces(&self, clause: Clause<'m, D>) -> bool {
        self.clauses.iter().any(|own| !own.lossy && (ptr::eq(own.clause, clause) || same_class(own.clause, clause)))
    }
}

/// The path of `scan`, with its costs filled in.
#[doc(alias("create_index_path", "cost_index"))]
pub(super) fn index_path<'m, D: Design>(
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    scan: IndexPath<'m, D>,
    pathkeys: PathKeys<'m, D>,
    required_outer: Relids<'m>,
) -> Path<'m, D> {
    let (base, table, loops) =
        (rel.base(), Scan::new(root, rel, required_outer), loop_count(root, rel, required_outer));
    let reading =
        IndexScan { root, rel, index: scan.index, clauses: scan.clauses, order_by_count: scan.order_by.len(), loops };
    let (index_cost, selectivity) = reading.estimate();
    let fetched = clamp_rows(selectivity * base.tuples.get());
    // No page is known to be all visible, so an index-only scan reads the table too.
    let heap = RANDOM_PAGE_COST * pages_touched(fetched * loops, base.pages.get()) / loops;
    let clauses = scan.index.restrictions.get().iter().chain(table.join_clauses());
    let filters =
        OwnedList::collect(root.mcx, clauses.filter(|clause| !clause.pseudoconstant && !scan.enforces(clause)));
    let work = ScanWork {
        fetched,
        quals: clauses_cost(root.catalog, &filters),
        rows: table.rows(),
        target: rel.target.get().cost.get(),
    };
    let cost = work.after(Cost { total: index_cost.total + heap, ..index_cost });
    Path {
        pathkeys,
        ..table.path(PathKind::Index(IndexPath { index_cost: index_cost.total, selectivity, ..scan }), cost)
    }
}

/// How often a scan with parameters will run, at a guess: once for each row of the smallest relation that it needs.
#[inline(always)]
#[doc(alias = "get_loop_count")]
pub(super) fn loop_count<'m, D: Design>(root: Root<'m, D>, rel: Rel<'m, D>, required_outer: Relids<'m>) -> f64 {
    if required_outer.is_empty() {
        return 1.0;
    }
    let rows_of = |outer: Rel<'m, D>| {
        // The right side of a semijoin can only drive the loop once it is made unique.
        let semijoins = root.special_joins.iter().filter(|join| {
            join.join_type == JoinType::Semi
                && join.syntactic_left.get().overlaps(rel.relids)
                && join.syntactic_right.get().overlaps(outer.relids)
        });
        semijoins.fold(outer.rows.get(), |rows, join| {
            let all = join.syntactic_right.get().iter().map(|index| root.rel(index).rows.get().max(1.0)).product();
            rows.min(estimate_groups(root, join.semi_exprs, all))
        })
    };
    let outers = required_outer.iter().map(|index| root.rel(index)).filter(|outer| !outer.is_dummy());
    outers.map(rows_of).reduce(f64::min).unwrap_or(1.0).max(1.0)
}
