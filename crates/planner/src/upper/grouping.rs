//! GROUP BY, aggregates and HAVING.

use pgloop_catalog::{Index, Relation, RelationKind};
use pgloop_nodes::expr::{Aggref, Const, Exprs, Var};
use pgloop_nodes::plan::AggStrategy;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{RtIndex, SortGroupClause, SortGroupClauses, TargetEntry};

use super::aggregates::Aggregates;
use super::keys::{
    can_hash, can_sort, count_groups, entry_of, followed_by, led_by, neither_sorts_nor_hashes, without_redundant,
};
use super::rollups::Rollups;
use super::steps::{self, AggPass, above, comparisons};
use crate::clauses::holds_no_nulls;
use crate::cost::{CPU_TUPLE_COST, expr_cost};
use crate::order::{KeyOrder, compare_pathkeys, pathkeys_contained_in, pathkeys_for_clauses};
use crate::prep;
use crate::scan::append::append_path;
use crate::state::{
    Cost, Extremes, GroupingSets, Path, PathKey, PathKeys, PathKind, PathRef, Rel, Relids, Root, Target, UpperKind,
    UpperStep,
};

pub(super) struct Grouping<'m, D: Design> {
    /// GROUP BY, in the most useful order and without the keys that add nothing.
    pub(super) clauses: SortGroupClauses<'m, D>,
    pub(super) aggregates: Aggregates<'m, D>,
    /// HAVING.
    quals: Exprs<'m, D>,
    pub(super) rollups: Option<Rollups<'m, D>>,
    /// How many grouping sets there are, or 1.
    sets: usize,
}

/// One sequence of the keys of GROUP BY.
struct KeySequence<'m, D: Design> {
    pathkeys: PathKeys<'m, D>,
    clauses: SortGroupClauses<'m, D>,
}

impl<'m, D: Design> Grouping<'m, D> {
    pub(super) fn new(
        root: Root<'m, D>,
        sets: GroupingSets<'m, D>,
        aggregates: Aggregates<'m, D>,
        quals: Exprs<'m, D>,
    ) -> Result<Self> {
        let written = root.query.group_clause.get();
        let (clauses, rollups) = match sets.is_empty() {
            true => (without_dependent(root, in_sort_order(root, written)), None),
            false => (written, Some(Rollups::new(root, sets)?)),
        };
        Ok(Grouping { clauses, aggregates, quals, rollups, sets: sets.len().max(1) })
    }

    pub(super) fn is_one_group(&self, root: Root<'m, D>) -> bool {
        root.query.group_clause.get().is_empty() && self.sets == 1
    }

    /// Sets `root.group_pathkeys`.
    pub(super) fn choose_order(&mut self, root: Root<'m, D>) {
        if let Some(rollups) = &self.rollups {
            return root.group_pathkeys.set(rollups.first_order(root));
        }
        let (clauses, mut keys) = without_redundant(root, self.clauses);
        self.clauses = clauses;
        if can_sort(clauses) && self.aggregates.any_sorts() {
            keys = serving_aggregates(root, keys, self.aggregates.calls());
        }
        root.group_pathkeys.set(keys);
    }

    #[doc(alias = "create_grouping_paths")]
    pub(super) fn plan(
        &self,
        root: Root<'m, D>,
        input: Rel<'m, D>,
        target: Target<'m, D>,
        extremes: Option<Extremes<'m, D>>,
    ) -> Result<Rel<'m, D>> {
        let rel = root.new_upper_rel(UpperKind::Grouped);
        rel.target.set(target);
        if let Some(extremes) = extremes {
            rel.add_path(root.mcx, self.one_row(root, rel, extremes));
        }
        if !root.query.has_aggs.get() && root.query.group_clause.get().is_empty() {
            self.add_inputless(root, rel);
        } else if let Some(rollups) = &self.rollups {
            rollups.add_paths(root, rel, input, &self.aggregates, self.quals);
        } else {
            self.add_paths(root, rel, input);
        }
        if rel.paths.is_empty() {
            return Err(neither_sorts_nor_hashes("GROUP BY"));
        }
        rel.set_cheapest(root.mcx);
        Ok(rel)
    }

    /// With no keys and no aggregates, each grouping set gives one row whatever the input has.
    #[doc(alias = "create_degenerate_grouping_paths")]
    fn add_inputless(&self, root: Root<'m, D>, rel: Rel<'m, D>) {
        let row = || self.one_row(root, rel, List::NIL);
        if self.sets == 1 {
            return rel.add_path(root.mcx, row());
        }
        let rows = List::collect(root.mcx, (0..self.sets).map(|_| root.mcx.node(row())));
        rel.add_path(root.mcx, append_path(root, rel, rows, List::NIL, Relids::EMPTY));
    }

    fn one_row(&self, root: Root<'m, D>, rel: Rel<'m, D>, extremes: Extremes<'m, D>) -> Path<'m, D> {
        let (target, test) = (rel.target.get(), expr_cost(root.catalog, &self.quals));
        let startup = extremes.iter().map(|extreme| extreme.cost).sum::<f64>() + test.startup + test.per_tuple;
        let path = Path {
            kind: PathKind::GroupResult { quals: self.quals, extremes },
            parent: rel,
            target: Cell::new(target),
            param: None,
            rows: 1.0,
            cost: Cell::new(Cost { startup, total: startup + CPU_TUPLE_COST }),
            pathkeys: List::NIL,
        };
        path.computing(target)
    }

    #[doc(alias = "add_paths_to_grouping_rel")]
    fn add_paths(&self, root: Root<'m, D>, rel: Rel<'m, D>, input: Rel<'m, D>) {
        let (mcx, cheapest) = (root.mcx, input.cheapest());
        let has_keys = !root.query.group_clause.get().is_empty();
        let groups = if has_keys { count_groups(root, self.clauses, cheapest.rows) } else { 1.0 };
        let strategy = if has_keys { AggStrategy::Sorted } else { AggStrategy::Plain };
        for path in input.paths.iter().filter(|_| can_sort(self.clauses)) {
            for ordering in &self.orderings(root, path) {
                if let Some(sorted) = steps::ordered(root, rel, path, cheapest, ordering.pathkeys, None) {
                    rel.add_path(mcx, self.group(root, rel, sorted, strategy, ordering.clauses, groups));
                }
            }
        }
        if has_keys && !self.aggregates.any_sorts() && can_hash(self.clauses) {
            rel.add_path(mcx, self.group(root, rel, cheapest, AggStrategy::Hashed, self.clauses, groups));
        }
    }

    /// GROUP BY's keys can be sorted in any sequence, so one that `path` is already partly sorted by is tried too.
    #[doc(alias = "get_useful_group_keys_orderings")]
    fn orderings(&self, root: Root<'m, D>, path: PathRef<'m, D>) -> OwnedList<'m, &'m KeySequence<'m, D>, D> {
        let (mcx, wanted) = (root.mcx, root.group_pathkeys.get());
        let is_partly_sorted = !path.pathkeys.is_empty() && !pathkeys_contained_in(path.pathkeys, wanted);
        let other = is_partly_sorted.then(|| led_by(mcx, wanted, self.clauses.len(), path.pathkeys)).flatten();
        let sequence = |pathkeys| mcx.node(KeySequence { pathkeys, clauses: self.clauses_in(root, pathkeys) });
        OwnedList::collect(mcx, [wanted].into_iter().chain(other).map(sequence))
    }

    /// The clauses in the sequence of `order`, which has the keys of `root.group_pathkeys`.
    fn clauses_in(&self, root: Root<'m, D>, order: PathKeys<'m, D>) -> SortGroupClauses<'m, D> {
        let pairs = || root.group_pathkeys.get().iter().zip(self.clauses);
        if order.iter().zip(pairs()).all(|(key, (own, _))| std::ptr::eq(key, own)) {
            return self.clauses;
        }
        let clause_of =
            |key: &'m PathKey<'m, D>| pairs().find(|&(own, _)| std::ptr::eq(own, key)).map(|(_, clause)| clause);
        List::collect(root.mcx, order.iter().filter_map(clause_of))
    }

    fn group(
        &self,
        root: Root<'m, D>,
        rel: Rel<'m, D>,
        input: PathRef<'m, D>,
        strategy: AggStrategy,
        clauses: SortGroupClauses<'m, D>,
        groups: f64,
    ) -> Path<'m, D> {
        let (quals, keys) = (self.quals, clauses.len());
        let path = if strategy == AggStrategy::Sorted && !root.query.has_aggs.get() {
            above(rel, input, UpperStep::Group { clauses, quals }).charged(0.0, comparisons(input.rows, keys))
        } else {
            let pass = AggPass { strategy, keys, groups, rows: input.rows, width: input.width() };
            // Keys that were added only for an ordered aggregate mean nothing above the Agg.
            let pathkeys = match strategy {
                AggStrategy::Sorted if input.pathkeys.len() <= keys => input.pathkeys,
                AggStrategy::Sorted => input.pathkeys.copy_range(root.mcx, 0..keys).share(),
                _ => List::NIL,
            };
            let cost = Cell::new(pass.cost(input.cost.get(), &self.aggregates.costs));
            Path { cost, pathkeys, ..above(rel, input, UpperStep::Agg { strategy, clauses, quals, groups }) }
        };
        Path { rows: groups, ..path }.filtered(root, quals).computing(rel.target.get())
    }
}

/// GROUP BY with its keys in the sequence of ORDER BY, as far as they match, so that one sort serves both.
#[doc(alias = "preprocess_groupclause")]
fn in_sort_order<'m, D: Design>(root: Root<'m, D>, clauses: SortGroupClauses<'m, D>) -> SortGroupClauses<'m, D> {
    let matching = root.query.sort_clause.get().iter().map_while(|sort| clauses.iter().find(|group| *group == sort));
    let mut ordered = OwnedList::collect(root.mcx, matching);
    if ordered.is_empty() || !can_sort(clauses) {
        return clauses;
    }
    for clause in clauses {
        if !ordered.contains_same(clause) {
            ordered.lappend(root.mcx, clause);
        }
    }
    ordered.share()
}

/// GROUP BY without the columns that a unique key of their table, also grouped on, determines.
#[doc(alias = "remove_useless_groupby_columns")]
fn without_dependent<'m, D: Design>(root: Root<'m, D>, clauses: SortGroupClauses<'m, D>) -> SortGroupClauses<'m, D> {
    if clauses.len() < 2 {
        return clauses;
    }
    let column_of = |clause: &SortGroupClause| entry_of(root, clause).expr.get().get::<Var>();
    let columns = List::collect(root.mcx, clauses.iter().filter_map(column_of));
    let mut kept = clauses.copy(root.mcx);
    kept.retain(root.mcx, |clause| {
        let Some(column) = column_of(clause) else { return true };
        smallest_key(root, column.rel, columns).is_none_or(|key| key.keys.iter().any(|key| key.column == column.attno))
    });
    kept.share()
}

/// The narrowest index that makes the rows of `rel` distinct in some of `columns`.
fn smallest_key<'m, D: Design>(
    root: Root<'m, D>,
    rel: RtIndex,
    columns: List<'m, &'m Var<'m>, D>,
) -> Option<&'m Index> {
    let entry = root.query.rte(rel);
    let table: &Relation = root.catalog.relation(entry.relation()?);
    // An index does not cover a table's children, unless they are partitions.
    if entry.inherits.get() && !table.children.is_empty() && table.kind != RelationKind::PartitionedTable {
        return None;
    }
    let is_key = |index: &&Index| {
        let is_grouped = |number| columns.iter().any(|var| var.rel == rel && var.attno == number);
        let is_distinct = |number| index.nulls_not_distinct || holds_no_nulls(table, number);
        index.unique
            && index.valid
            && !index.deferrable
            && !index.exclusion
            && index.predicate.is_none()
            && index.keys.iter().all(|key| is_distinct(key.column) && is_grouped(key.column))
    };
    root.catalog.indexes(table).rev().filter(is_key).min_by_key(|index| index.keys.len())
}

/// The order of the groups, refined so that as many aggregates as possible need not sort their own input.
#[doc(alias = "adjust_group_pathkeys_for_groupagg")]
fn serving_aggregates<'m, D: Design>(
    root: Root<'m, D>,
    groups: PathKeys<'m, D>,
    calls: impl Iterator<Item = &'m Aggref<'m, D>>,
) -> PathKeys<'m, D> {
    let wanted = calls.filter_map(|call| {
        let clauses = if call.distinct.is_empty() { call.order_by } else { call.distinct };
        // Presorting computes the arguments even for rows that FILTER rejects, which is safe only for Vars and Consts.
        let is_plain = |arg: &TargetEntry<'m, D>| {
            let value = arg.expr.get().strip_relabels();
            value.is::<Var>() || value.is::<Const>()
        };
        let can_presort =
            !clauses.is_empty() && !call.within_group && (call.filter.is_none() || call.args.iter().all(is_plain));
        (can_presort && !prep::is_volatile(root.catalog, &call.args))
            .then(|| followed_by(root.mcx, groups, pathkeys_for_clauses(root, clauses, call.args)))
    });
    let mut unserved: OwnedList<PathKeys<'m, D>, D> = OwnedList::collect(root.mcx, wanted);
    let (mut best, mut best_served) = (groups, 0);
    while let Some(mut order) = unserved.first().filter(|_| unserved.len() > best_served) {
        let before = unserved.len();
        unserved.retain(root.mcx, |other| {
            let comparison = compare_pathkeys(order, other);
            if comparison == KeyOrder::SecondIsLonger {
                order = other;
            }
            comparison == KeyOrder::Different
        });
        if before - unserved.len() > best_served {
            (best, best_served) = (order, before - unserved.len());
        }
    }
    best
}
