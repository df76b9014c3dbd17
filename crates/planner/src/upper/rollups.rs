//! Grouping sets. Sets that are prefixes of one order form a rollup, which one sorted pass computes; any set can instead
//! have a hash table.

use pgloop_nodes::expr::Exprs;
use pgloop_nodes::plan::AggStrategy;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{SortGroupClause, SortGroupClauses};

use super::aggregates::Aggregates;
use super::columns::ungrouped;
use super::keys::{can_hash, count_groups, entry_of, neither_sorts_nor_hashes};
use super::steps::{self, AggPass, above};
use crate::cost::{HASH_BYTES, sort_cost};
use crate::order::{pathkey_for_clause, pathkeys_contained_in};
use crate::state::{Cost, CountedSet, GroupingSets, Path, PathKeys, PathRef, Rel, Rollup, Root, UpperStep};

type RollupList<'m, D> = OwnedList<'m, &'m Rollup<'m, D>, D>;

pub(super) struct Rollups<'m, D: Design> {
    /// The first has the empty sets.
    sorted: List<'m, &'m Rollup<'m, D>, D>,
    /// One for each set with a column that can only be hashed.
    unsortable: List<'m, &'m Rollup<'m, D>, D>,
}

impl<'m, D: Design> Rollups<'m, D> {
    pub(super) fn new(root: Root<'m, D>, sets: GroupingSets<'m, D>) -> Result<Self> {
        let mcx = root.mcx;
        let (mut sortable, mut unsortable) = (Buffer::new(), OwnedList::new());
        for set in sets {
            if set.iter().all(|column| clause_of(root, column).ordering.is_some()) {
                sortable.push(mcx, set);
                continue;
            }
            let clauses = List::collect(mcx, set.iter().map(|column| clause_of(root, column)));
            if !can_hash(clauses) {
                return Err(neither_sorts_nor_hashes("GROUP BY"));
            }
            unsortable.lappend(mcx, hashed(mcx, clauses, counted(mcx, set)));
        }
        let chains = fewest_chains(root, &sortable);
        let sorted = chains.map(mcx, |chain| mcx.node(rollup_of(root, chain, chains.len() == 1)));
        Ok(Rollups { sorted, unsortable: unsortable.share() })
    }

    /// The order that the first rollup needs of the input.
    pub(super) fn first_order(&self, root: Root<'m, D>) -> PathKeys<'m, D> {
        let mut keys = OwnedList::new();
        for clause in self.sorted.first().map_or(List::NIL, |first| first.clauses) {
            let key = pathkey_for_clause(root, clause, ungrouped(root, entry_of(root, clause).expr.get()));
            let key = key.filter(|key| !key.is_redundant(&keys));
            keys.append_all(root.mcx, key);
        }
        keys.share()
    }

    #[doc(alias = "consider_groupingsets_paths")]
    pub(super) fn add_paths(
        &self,
        root: Root<'m, D>,
        rel: Rel<'m, D>,
        input: Rel<'m, D>,
        aggregates: &Aggregates<'m, D>,
        quals: Exprs<'m, D>,
    ) {
        let (mcx, cheapest) = (root.mcx, input.cheapest());
        for rollup in self.sorted.iter().chain(self.unsortable) {
            for set in rollup.sets {
                let clauses = rollup.clauses.copy_range(mcx, 0..set.columns).share();
                set.groups.set(if clauses.is_empty() { 1.0 } else { count_groups(root, clauses, cheapest.rows) });
            }
        }
        let is_hashable = |rollup: &Rollup<'m, D>| !rollup.clauses.is_empty() && can_hash(rollup.clauses);
        let can_hash = !aggregates.any_sorts() && self.sorted.iter().chain(self.unsortable).any(is_hashable);
        let maker = Maker { root, rel, aggregates, quals };
        for path in input.paths.iter().filter(|_| !self.sorted.is_empty()) {
            let Some(sorted) = steps::ordered(root, rel, path, cheapest, root.group_pathkeys.get(), None) else {
                continue;
            };
            if can_hash {
                self.add_mixed(&maker, sorted);
            }
            if self.unsortable.is_empty() {
                maker.add(sorted, OwnedList::new(), self.sorted);
            }
        }
        if can_hash {
            self.add_hashed(&maker, cheapest);
        }
    }

    /// Sorts for the first rollup, and hashes as many of the others as fit in memory, the smallest first.
    fn add_mixed(&self, maker: &Maker<'_, 'm, D>, input: PathRef<'m, D>) {
        let mcx = maker.root.mcx;
        let bytes = |rollup: &Rollup<'m, D>| maker.table_bytes(rollup, input);
        let mut room = HASH_BYTES - self.unsortable.iter().map(bytes).sum::<f64>();
        let mut chosen = OwnedList::collect(mcx, self.sorted.iter().skip(1).filter(|rollup| can_hash(rollup.clauses)));
        chosen.sort_by(mcx, |a, b| bytes(a).total_cmp(&bytes(b)));
        chosen.retain(mcx, |rollup| {
            room -= bytes(rollup);
            room >= 0.0
        });
        let (mut hashes, mut sorts) = (self.unsortable.copy(mcx), OwnedList::new());
        for rollup in self.sorted {
            if chosen.contains_same(rollup) { hash_sets(mcx, rollup, &mut hashes) } else { sorts.lappend(mcx, rollup) }
        }
        if !hashes.is_empty() {
            maker.add(input, hashes, sorts.share());
        }
    }

    /// Hashes every set but the empty ones, and those of a rollup that the input happens to be sorted for.
    fn add_hashed(&self, maker: &Maker<'_, 'm, D>, input: PathRef<'m, D>) {
        let mcx = maker.root.mcx;
        let first = self.sorted.first();
        let free = first.filter(|_| pathkeys_contained_in(maker.root.group_pathkeys.get(), input.pathkeys));
        let others = || self.sorted.iter().skip(usize::from(free.is_some()));
        let bytes: f64 = others().chain(self.unsortable).map(|rollup| maker.table_bytes(rollup, input)).sum();
        if (bytes > HASH_BYTES && first.is_some()) || !others().all(|rollup| can_hash(rollup.clauses)) {
            return;
        }
        let mut hashes = self.unsortable.copy(mcx);
        others().for_each(|rollup| hash_sets(mcx, rollup, &mut hashes));
        let unhashed = free.or_else(|| {
            let sets = List::collect(mcx, first?.sets.iter().filter(|set| set.columns == 0));
            (!sets.is_empty()).then(|| mcx.node(Rollup { clauses: List::NIL, sets, hashed: false }))
        });
        if !hashes.is_empty() {
            maker.add(input, hashes, List::collect(mcx, unhashed));
        }
    }
}

fn clause_of<D: Design>(root: Root<'_, D>, reference: usize) -> &SortGroupClause {
    let mut clauses = root.query.group_clause.get().iter();
    clauses.find(|clause| clause.target_ref as usize == reference).expect("a grouping set's column is in GROUP BY")
}

fn counted<'m, D: Design>(mcx: Mcx<'m, D>, set: Bitset<'m>) -> &'m CountedSet {
    mcx.node(CountedSet { columns: set.len(), groups: Cell::new(0.0) })
}

fn hashed<'m, D: Design>(mcx: Mcx<'m, D>, clauses: SortGroupClauses<'m, D>, set: &'m CountedSet) -> &'m Rollup<'m, D> {
    mcx.node(Rollup { clauses, sets: List::of(mcx, [set]), hashed: true })
}

/// Adds a hash table for each set of `rollup` that is not empty.
fn hash_sets<'m, D: Design>(mcx: Mcx<'m, D>, rollup: &Rollup<'m, D>, hashes: &mut RollupList<'m, D>) {
    for set in rollup.sets.iter().filter(|set| set.columns > 0) {
        hashes.lappend(mcx, hashed(mcx, rollup.clauses.copy_range(mcx, 0..set.columns).share(), set));
    }
}

/// Orders the columns of a chain so that each set is a prefix. If it is the only chain, it follows ORDER BY where it
/// can.
fn rollup_of<'m, D: Design>(root: Root<'m, D>, chain: GroupingSets<'m, D>, is_only: bool) -> Rollup<'m, D> {
    let mcx = root.mcx;
    let mut wished = root.query.sort_clause.get().iter().map(|clause| clause.target_ref as usize).peekable();
    let (mut follows, mut columns, mut sets) = (is_only, OwnedList::new(), OwnedList::new());
    for set in chain {
        while let Some(column) = wished.next_if(|&column| follows && set.contains(column) && !columns.contains(column))
        {
            columns.lappend(mcx, column);
        }
        for column in set {
            if !columns.contains(column) {
                follows = false;
                columns.lappend(mcx, column);
            }
        }
        sets.lcons(mcx, counted(mcx, set));
    }
    Rollup { clauses: columns.map(mcx, |column| clause_of(root, column)), sets: sets.share(), hashed: false }
}

/// Splits `sets`, smallest first, into as few chains as possible. By Dilworth's theorem these follow from a largest
/// matching of sets to their subsets.
#[doc(alias = "extract_rollup_sets")]
fn fewest_chains<'m, D: Design>(root: Root<'m, D>, sets: &[Bitset<'m>]) -> List<'m, GroupingSets<'m, D>, D> {
    let mcx = root.mcx;
    let empty = sets.iter().take_while(|set| set.is_empty()).count();
    let mut matching =
        Matching { sets: &sets[empty..], next: mcx.array(sets.len(), |_| None), seen: mcx.array(sets.len(), |_| 0) };
    let mut starts = Buffer::new();
    for set in 0..matching.sets.len() {
        root.glob.spend(set / 16);
        if !matching.extend_a_chain(set, set + 1) {
            starts.push(mcx, set);
        }
    }
    let chain_from = |(place, &start): (usize, &usize)| {
        let members = std::iter::successors(Some(start), |&set| matching.next[set]).map(|set| matching.sets[set]);
        List::collect(mcx, sets[..if place == 0 { empty } else { 0 }].iter().copied().chain(members))
    };
    if starts.is_empty() && empty > 0 {
        return List::of(mcx, [List::collect(mcx, sets.iter().copied())]);
    }
    List::collect(mcx, starts.iter().enumerate().map(chain_from))
}

struct Matching<'a, 'm> {
    sets: &'a [Bitset<'m>],
    /// The set that follows each in its chain.
    next: &'a mut [Option<usize>],
    /// For each set, the last search that visited it.
    seen: &'a mut [usize],
}

impl Matching<'_, '_> {
    /// Finds a subset for `set` to follow, moving that subset's own follower elsewhere if need be.
    fn extend_a_chain(&mut self, set: usize, search: usize) -> bool {
        let sets = self.sets;
        let subsets = || (0..set).filter(move |&other| sets[other].is_subset(sets[set]));
        let found = subsets().find(|&other| self.next[other].is_none()).or_else(|| {
            subsets().find(|&other| {
                std::mem::replace(&mut self.seen[other], search) != search
                    && self.next[other].is_some_and(|follower| guard(|| self.extend_a_chain(follower, search)))
            })
        });
        found.inspect(|&subset| self.next[subset] = Some(set)).is_some()
    }
}

/// Makes the paths of one grouping.
struct Maker<'a, 'm, D: Design> {
    root: Root<'m, D>,
    rel: Rel<'m, D>,
    aggregates: &'a Aggregates<'m, D>,
    /// HAVING.
    quals: Exprs<'m, D>,
}

impl<'m, D: Design> Maker<'_, 'm, D> {
    fn table_bytes(&self, rollup: &Rollup<'m, D>, input: PathRef<'m, D>) -> f64 {
        rollup.groups() * self.aggregates.costs.entry_bytes(input.width())
    }

    /// The first of `sorts` takes the input as it comes, and each of the others sorts it again.
    fn add(&self, input: PathRef<'m, D>, mut hashes: RollupList<'m, D>, sorts: List<'m, &'m Rollup<'m, D>, D>) {
        let (root, quals, costs) = (self.root, self.quals, &self.aggregates.costs);
        let strategy = match (hashes.is_empty(), sorts.single()) {
            (true, Some(only)) if only.clauses.is_empty() => AggStrategy::Plain,
            (true, _) => AggStrategy::Sorted,
            (false, _) if sorts.is_empty() => AggStrategy::Hashed,
            (false, _) => AggStrategy::Mixed,
        };
        let presorted = hashes.len();
        hashes.extend(root.mcx, sorts);
        let rollups = hashes.share();
        let (mut cost, mut rows) = (Cost::default(), 0.0);
        let step = UpperStep::GroupingSets { strategy, rollups, quals };
        for (place, rollup) in rollups.iter().enumerate() {
            let (strategy, below) = match place {
                0 => (strategy, input.cost.get()),
                _ if rollup.hashed => (AggStrategy::Hashed, Cost::default()),
                _ if place == presorted => (AggStrategy::Sorted, Cost::default()),
                _ => (AggStrategy::Sorted, sort_cost(0.0, input.rows, input.width(), None)),
            };
            let (keys, groups) = (rollup.clauses.len(), rollup.groups());
            let pass = AggPass { strategy, keys, groups, rows: input.rows, width: input.width() };
            let own =
                Path { rows: groups, cost: Cell::new(pass.cost(below, costs)), ..input.clone() }.filtered(root, quals);
            cost = Cost {
                startup: if place == 0 { own.startup_cost() } else { cost.startup },
                total: cost.total + own.total_cost(),
            };
            rows += own.rows;
        }
        // These keys are of the columns as they were before the grouping, so they match only where no set nulls them.
        let is_one_pass = strategy == AggStrategy::Sorted && sorts.len() == 1;
        let pathkeys = if is_one_pass { root.group_pathkeys.get() } else { List::NIL };
        let path = Path { rows, cost: Cell::new(cost), pathkeys, ..above(self.rel, input, step) };
        self.rel.add_path(root.mcx, path.computing(self.rel.target.get()));
    }
}

impl<D: Design> Rollup<'_, D> {
    pub(crate) fn groups(&self) -> f64 {
        self.sets.iter().map(|set| set.groups.get()).sum()
    }
}
