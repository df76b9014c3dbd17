//! How many transactions of one kind are counted. The first of them says little of what the others cost.

/// What the file of events can hold.
pub(crate) const MOST_EVENTS: u64 = 5_000_000;
/// The rest of the file is for a larger transaction than any so far, and for a server that makes more calls.
const EVENTS_PLANNED: u64 = MOST_EVENTS / 2;
const MOST_TRANSACTIONS: usize = 200;
/// Fewer can all be alike by chance, so that their spread says nothing.
const FEWEST_TRANSACTIONS: usize = 12;
/// Uneven transactions may take this many times their budget.
const OVERDRAFT: u64 = 10;
/// A mean is good enough if it is within this part of itself, at 95%.
const TOLERANCE: f64 = 0.05;
const DEVIATIONS_FOR_95: f64 = 1.96;

/// Some transactions take the branches that have not been taken yet, and then at least as many count.
pub(crate) struct Sampling {
    budget: u64,
    /// Each transaction's events.
    sizes: Vec<u64>,
    /// How many do not count, once the counting has begun.
    before: Option<usize>,
}

/// A mean number of events.
#[derive(Clone, Copy, Default)]
pub(crate) struct Estimate {
    mean: f64,
    variance: f64,
}

impl Sampling {
    /// Even transactions will make about `budget` events in all.
    pub(crate) fn new(budget: u64) -> Self {
        Sampling { budget, sizes: Vec::new(), before: None }
    }

    /// Notes a transaction, and says whether another is to run.
    pub(crate) fn goes_on_after(&mut self, events: u64) -> bool {
        self.sizes.push(events);
        let (used, largest) = (self.sizes.iter().sum::<u64>(), self.sizes.iter().copied().fold(0, u64::max));
        if used + largest > EVENTS_PLANNED {
            return false;
        }
        let Some(before) = self.before else {
            self.before = Some(self.sizes.len()).filter(|count| used >= self.budget / 2 || *count > MOST_TRANSACTIONS);
            return true;
        };
        let is_wanted = self.counted() < before || self.estimate().doubt().is_some();
        self.is_too_small() || is_wanted && self.counted() < MOST_TRANSACTIONS && used < OVERDRAFT * self.budget
    }

    /// Whether too few have run to tell how much they differ.
    pub(crate) fn is_too_small(&self) -> bool {
        self.sizes.len() < FEWEST_TRANSACTIONS
    }

    /// How many have run.
    pub(crate) fn transactions(&self) -> usize {
        self.sizes.len()
    }

    /// How many of the last ones count. All do if they left no room for more.
    pub(crate) fn counted(&self) -> usize {
        self.sizes.len() - self.before.unwrap_or(0)
    }

    /// The spread is of all, since those that count may have missed a rare, large one.
    pub(crate) fn estimate(&self) -> Estimate {
        let mean_of = |sizes: &[u64]| sizes.iter().sum::<u64>() as f64 / sizes.len() as f64;
        let (all, counted) = (mean_of(&self.sizes), &self.sizes[self.before.unwrap_or(0)..]);
        let squares: f64 = self.sizes.iter().map(|size| (*size as f64 - all).powi(2)).sum();
        let spread = squares / (self.sizes.len() - 1).max(1) as f64;
        Estimate { mean: mean_of(counted), variance: spread / counted.len() as f64 }
    }
}

impl Estimate {
    /// Adds a kind that has this `share` of the transactions.
    pub(crate) fn add(&mut self, kind: Estimate, share: f64) {
        self.mean += share * kind.mean;
        self.variance += share * share * kind.variance;
    }

    /// The part of itself that the mean may be off by, if that is too much to pass over.
    pub(crate) fn doubt(self) -> Option<f64> {
        Some(DEVIATIONS_FOR_95 * self.variance.sqrt() / self.mean).filter(|part| *part > TOLERANCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(size_of: impl Fn(usize) -> u64) -> Sampling {
        let mut sampling = Sampling::new(200_000);
        while sampling.goes_on_after(size_of(sampling.transactions())) {}
        assert!(sampling.sizes.iter().sum::<u64>() < MOST_EVENTS);
        sampling
    }

    #[test]
    fn even_transactions_keep_to_the_budget() {
        for (size, counted) in [(100, 200), (10_000, 10), (150_000, 11), (500_000, 4), (4_000_000, 1)] {
            let sampling = sample(|_| size);
            assert_eq!((sampling.counted(), sampling.estimate().doubt()), (counted, None), "{size}");
            assert_eq!(sampling.is_too_small(), size >= 500_000, "{size}");
        }
    }

    #[test]
    fn two_large_transactions_in_a_row_do_not_settle_the_mean() {
        let estimate = sample(|number| if number % 4 < 2 { 150_000 } else { 100 }).estimate();
        assert!((estimate.mean / 75_050.0 - 1.0).abs() < 0.1 && estimate.doubt().is_some(), "{}", estimate.mean);
    }

    #[test]
    fn the_first_transaction_does_not_decide() {
        for large in [0, 7] {
            let estimate = sample(|number| if number % 10 == large { 200_000 } else { 100 }).estimate();
            assert!((estimate.mean / 20_090.0 - 1.0).abs() < 0.01 && estimate.doubt().is_some(), "{large}");
        }
    }
}
