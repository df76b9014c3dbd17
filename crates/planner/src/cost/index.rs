//! The cost of reading an index of a table that has never been analyzed, and so is a few pages at most.

use pgloop_catalog::{oids, strategy};
use pgloop_nodes::expr::{ExprKind, NullTestType};
use pgloop_nodes::prelude::*;

use super::inverted::{Lookup, lookup};
use super::{
    CPU_INDEX_TUPLE_COST, CPU_OPERATOR_COST, RANDOM_PAGE_COST, array_length, expr_cost, pages_touched, round_up,
};
use crate::clauses::{Prover, binary_operands};
use crate::estimate::{Condition, Estimator};
use crate::prep::typed_constant;
use crate::state::{Clause, Cost, IndexClause, IndexOptInfo, Rel, Root};

/// The processing of one page on the way down a tree.
const PAGE_CPU_COST: f64 = 50.0 * CPU_OPERATOR_COST;
/// What a server supposes of a GIN index that has no statistics: its keys, and the pages that hold them.
const INVERTED_KEYS: f64 = 900.0;
const INVERTED_KEY_PAGES: f64 = 9.0;

/// One scan of an index.
#[derive(Clone, Copy)]
pub(crate) struct IndexScan<'m, D: Design> {
    pub(crate) root: Root<'m, D>,
    pub(crate) rel: Rel<'m, D>,
    pub(crate) index: &'m IndexOptInfo<'m, D>,
    pub(crate) clauses: List<'m, &'m IndexClause<'m, D>, D>,
    pub(crate) order_by_count: usize,
    /// How often a nested loop will repeat it.
    pub(crate) loops: f64,
}

type Quals<'m, D> = OwnedList<'m, Clause<'m, D>, D>;

impl<'m, D: Design> IndexScan<'m, D> {
    /// The cost of the index alone, and the share of the table's rows that it points to.
    #[doc(alias = "genericcostestimate")]
    pub(crate) fn estimate(self) -> (Cost, f64) {
        let (index, table_tuples) = (self.index, self.rel.base().tuples.get());
        let quals = OwnedList::collect(self.root.mcx, self.clauses.iter().flat_map(|clause| clause.quals));
        let selectivity = self.selectivity(&quals);
        let is_btree = index.method.oid == oids::method::BTREE;
        // A B-tree of one page finds all of an array's elements in one descent.
        let descents: f64 = if is_btree { 1.0 } else { quals.iter().map(searches).product() };
        let bounded = if is_btree { super::round_to_even(self.btree_tuples()) } else { 0.0 };
        let visited = if bounded > 0.0 { bounded } else { super::round_to_even(selectivity * table_tuples / descents) };
        let reading = Reading {
            pages: index.pages,
            tuples: index.tuples,
            visited: visited.min(index.tuples).max(1.0),
            descents,
            loops: self.loops,
            operators: (quals.len() + self.order_by_count) as f64,
            arguments: quals.iter().map(|qual| self.argument_cost(qual)).sum(),
        };
        match index.method.oid {
            oids::method::BTREE => (reading.of_tree(log2_rounded_up), selectivity),
            oids::method::GIST | oids::method::SPGIST => (reading.of_tree(|tuples| round_up(tuples.ln())), selectivity),
            oids::method::GIN => (self.inverted_cost(&reading), selectivity),
            // With no known correlation, every block range may match.
            oids::method::BRIN => (Cost::running(index.pages * RANDOM_PAGE_COST + 0.03), 1.0),
            _ => (reading.of_leaves(), selectivity),
        }
    }

    /// A partial index also filters by as much of its predicate as `quals` do not already imply.
    fn selectivity(self, quals: &Quals<'m, D>) -> f64 {
        let estimator = Estimator::of_rel(self.root, self.rel);
        if self.index.predicate.is_empty() {
            return estimator.clauses(quals);
        }
        let (prover, facts) = (Prover { catalog: self.root.catalog }, || quals.iter().map(|qual| qual.expr));
        let predicate = self.index.predicate.iter().filter(|&condition| !prover.implies(&facts, condition));
        estimator.conjunction(predicate.map(Condition::Bare).chain(quals.iter().map(Condition::Clause)))
    }

    /// The entries that a B-tree scan passes: only equalities on leading columns, and what follows them, bound it.
    #[doc(alias = "btcostestimate")]
    fn btree_tuples(self) -> f64 {
        let mut bounds = OwnedList::new();
        let (mut column, mut is_fixed, mut is_single) = (0, false, true);
        for clause in self.clauses {
            if clause.column > column {
                if !is_fixed || clause.column > column + 1 {
                    is_single = false;
                    break;
                }
                (column, is_fixed) = (clause.column, false);
            }
            for qual in clause.quals {
                let is_equality = |operator| {
                    let member = self.root.catalog.membership(operator, self.index.keys.at(column).family);
                    member.is_some_and(|member| member.strategy == strategy::EQUAL)
                };
                let (fixes, finds_one) = match qual.expr.kind() {
                    ExprKind::OpExpr(call) => (is_equality(call.operator), true),
                    ExprKind::ScalarArrayOpExpr(call) => (is_equality(call.operator), false),
                    ExprKind::NullTest(test) if test.test == NullTestType::IsNull => (true, false),
                    _ => (false, true),
                };
                (is_fixed, is_single) = (is_fixed || fixes, is_single && finds_one);
                bounds.lappend(self.root.mcx, qual);
            }
        }
        if self.index.index.unique && is_single && is_fixed && column + 1 == self.index.keys.len() {
            return 1.0;
        }
        self.selectivity(&bounds) * self.rel.base().tuples.get()
    }

    /// A column whose conditions give no key at all makes the scan read every key.
    #[doc(alias = "gincostestimate")]
    fn inverted_cost(self, reading: &Reading) -> Cost {
        let (mut keys, mut prefixes, mut keyed_columns, mut keyless_columns) = (0.0, 0.0, 0_u64, 0_u64);
        for clause in self.clauses {
            let (family, column) = (self.index.keys.at(clause.column).family, 1 << (clause.column % 64));
            for qual in clause.quals {
                let found = binary_operands(qual.expr).and_then(|(call, _, argument)| {
                    Some(lookup(self.root.catalog, family, call.operator, typed_constant(argument)?))
                });
                match found {
                    Some(Lookup::Nothing) => return Cost::running(0.0),
                    Some(Lookup::WholeIndex) => {
                        keyless_columns |= column;
                        continue;
                    }
                    Some(Lookup::Keys { keys: all, prefixes: some }) => {
                        (keys, prefixes) = (keys + all as f64, prefixes + some as f64);
                    }
                    None => keys += searches(qual),
                }
                keyed_columns |= column;
            }
        }
        match keyed_columns == 0 || keyless_columns & !keyed_columns != 0 {
            true => reading.of_inverted(INVERTED_KEYS, 0.0),
            false => reading.of_inverted(keys, prefixes),
        }
    }

    /// The cost of computing what the index column is compared with.
    fn argument_cost(self, qual: Clause<'m, D>) -> f64 {
        let argument = match qual.expr.kind() {
            ExprKind::OpExpr(call) => call.args.last(),
            ExprKind::ScalarArrayOpExpr(call) => call.args.last(),
            _ => None,
        };
        let cost = expr_cost(self.root.catalog, &argument);
        cost.startup + cost.per_tuple
    }
}

/// How many searches a condition takes.
fn searches<D: Design>(qual: Clause<'_, D>) -> f64 {
    let ExprKind::ScalarArrayOpExpr(call) = qual.expr.kind() else { return 1.0 };
    call.args.last().map_or(1.0, array_length).max(1.0)
}

/// For a number above 1.
#[inline]
fn log2_rounded_up(number: f64) -> f64 {
    f64::from(u64::BITS - (round_up(number) as u64 - 1).leading_zeros())
}

struct Reading {
    pages: f64,
    tuples: f64,
    /// The entries that one descent passes.
    visited: f64,
    descents: f64,
    loops: f64,
    operators: f64,
    arguments: f64,
}

impl Reading {
    fn of_leaves(&self) -> Cost {
        let pages =
            if self.pages > 1.0 && self.tuples > 1.0 { round_up(self.visited * self.pages / self.tuples) } else { 1.0 };
        let entries = self.visited * self.descents * (CPU_INDEX_TUPLE_COST + CPU_OPERATOR_COST * self.operators);
        Cost { startup: self.arguments, total: self.page_cost(pages, self.descents) + self.arguments + entries }
    }

    /// The cost for a tree-shaped index. `depth` gives the comparisons in one descent, from the number of entries.
    #[inline(always)]
    fn of_tree(&self, depth: fn(f64) -> f64) -> Cost {
        let comparisons = if self.tuples > 1.0 { depth(self.tuples) } else { 0.0 };
        let (leaves, descent) = (self.of_leaves(), comparisons * CPU_OPERATOR_COST + PAGE_CPU_COST);
        Cost { startup: leaves.startup + descent, total: leaves.total + descent * self.descents }
    }

    /// The cost for a GIN index: the root page, one page for each key, and one more for each prefix search.
    fn of_inverted(&self, keys: f64, prefixes: f64) -> Cost {
        let comparisons = 2.0 * log2_rounded_up(INVERTED_KEYS) + self.operators;
        let per_key = 3.0 * PAGE_CPU_COST + comparisons * CPU_OPERATOR_COST;
        let shared_pages = 1.0 + round_up(prefixes / INVERTED_KEY_PAGES);
        let pages =
            self.page_cost(shared_pages + keys + prefixes, 1.0) + (shared_pages + 2.0 * prefixes) * PAGE_CPU_COST;
        Cost::running(pages + keys * per_key + self.arguments + self.visited * CPU_INDEX_TUPLE_COST)
    }

    fn page_cost(&self, pages: f64, descents: f64) -> f64 {
        let scans = descents * self.loops;
        RANDOM_PAGE_COST * if scans > 1.0 { pages_touched(pages * scans, self.pages) / self.loops } else { pages }
    }
}
