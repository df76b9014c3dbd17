//! What a backend asked of its memory contexts, by stage, context and site.

use std::collections::BTreeMap;

use pgloop_measure::Counts;
pub(crate) use pgloop_trace::STAGES;

/// A place in [`STAGES`].
pub(crate) type StageIndex = usize;

/// What a statement, or a mean transaction, allocates with warm caches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Allocations {
    pub(crate) stages: BTreeMap<StageIndex, Counts>,
    pub(crate) sites: BTreeMap<(StageIndex, String), Counts>,
    pub(crate) contexts: BTreeMap<String, Counts>,
    /// The most bytes that the contexts of each name held from malloc at once.
    pub(crate) held: BTreeMap<String, u64>,
    pub(crate) held_in_all: u64,
    /// Pallocs by the function that made the call itself, plumbing included.
    pub(crate) callers: BTreeMap<String, f64>,
    /// Pallocs by their frames, from the stage down.
    pub(crate) stacks: BTreeMap<String, f64>,
    pub(crate) lengths: BTreeMap<(StageIndex, u32), f64>,
}

impl Allocations {
    /// Adds `times` occurrences of `other`. Of peaks, the larger stays.
    pub(crate) fn add(&mut self, other: &Allocations, times: f64) {
        let add_counts = |sum: &mut Counts, part: &Counts| sum.add(part, times);
        merge(&mut self.stages, &other.stages, add_counts);
        merge(&mut self.sites, &other.sites, add_counts);
        merge(&mut self.contexts, &other.contexts, add_counts);
        merge(&mut self.held, &other.held, |most, held| *most = (*most).max(*held));
        let add_number = |sum: &mut f64, part: &f64| *sum += times * part;
        merge(&mut self.callers, &other.callers, add_number);
        merge(&mut self.stacks, &other.stacks, add_number);
        merge(&mut self.lengths, &other.lengths, add_number);
        self.held_in_all = self.held_in_all.max(other.held_in_all);
    }

    /// The sum over the first `count` stages.
    pub(crate) fn of_first(&self, count: usize) -> Counts {
        let mut sum = Counts::default();
        self.stages.range(..count).for_each(|(_, counts)| sum.add(counts, 1.0));
        sum
    }
}

fn merge<K: Clone + Ord, V: Default>(sums: &mut BTreeMap<K, V>, parts: &BTreeMap<K, V>, add: impl Fn(&mut V, &V)) {
    parts.iter().for_each(|(key, part)| add(sums.entry(key.clone()).or_default(), part));
}
