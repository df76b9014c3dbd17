//! Paired batches inside one process. Its result is one sample: the interval is taken across many processes.

use std::time::{Duration, Instant};

use pgloop_driver::{Engine, Failure};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

/// Short enough that the machine's speed is the same for all arms of a round, and that few batches are interrupted.
pub const BATCH_TIME: Duration = Duration::from_micros(200);
/// The part of the budget that warms the engines, and finds how many transactions make a batch.
const WARM_UP_SHARE: f64 = 0.1;
/// A transaction as long as this many batches warms the caches by itself.
const SELF_WARMING_BATCHES: f64 = 10.0;

/// How to run one replicate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pace {
    /// About how long an arm runs before the next has its turn.
    pub batch: Duration,
    /// The time for all arms together. One round warms up and one is timed, however long they take.
    pub budget: Duration,
    /// For the order of the arms in each round.
    pub seed: u64,
}

/// The batches of one process. In a round every arm ran the same transactions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replicate {
    /// The transactions in a batch.
    batch: u64,
    /// For each round, each arm's nanoseconds.
    rounds: Vec<Vec<u64>>,
}

/// Gives each engine a batch in each round, in random order.
pub fn replicate(engines: &mut [Box<dyn Engine>], pace: Pace) -> Result<Replicate, Failure> {
    let start = Instant::now();
    let mut turns = Turns { order: (0..engines.len()).collect(), random: Xoshiro256PlusPlus::seed_from_u64(pace.seed) };
    let batch_ns = pace.batch.as_nanos() as f64;
    let (mut batch, mut warm_transactions, mut warm_ns) = (1, 0, 0);
    let transaction_ns = loop {
        warm_ns += quickest(&turns.round(engines, 0, batch)?);
        warm_transactions += batch;
        let transaction_ns = warm_ns as f64 / warm_transactions as f64;
        batch = ((batch_ns / transaction_ns).round() as u64).clamp(1, 8 * batch);
        if start.elapsed() >= pace.budget.mul_f64(WARM_UP_SHARE) {
            break transaction_ns;
        }
    };
    // An untimed lead-in takes the cost of following another arm, which depends on what the two share.
    let lead_in = if transaction_ns < SELF_WARMING_BATCHES * batch_ns { batch.div_ceil(4) } else { 0 };
    let mut rounds = Vec::new();
    loop {
        let began = start.elapsed();
        rounds.push(turns.round(engines, lead_in, batch)?);
        let ended = start.elapsed();
        if ended + (ended - began) > pace.budget {
            return Ok(Replicate { batch, rounds });
        }
    }
}

/// The numbers below `count`, in a random order. Engines made in such an order have no place in memory of their own.
pub fn shuffled(count: usize, seed: u64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(!seed));
    order
}

struct Turns {
    order: Vec<usize>,
    random: Xoshiro256PlusPlus,
}

impl Turns {
    fn round(&mut self, engines: &mut [Box<dyn Engine>], lead_in: u64, batch: u64) -> Result<Vec<u64>, Failure> {
        let mut times = vec![0; engines.len()];
        self.order.shuffle(&mut self.random);
        for &arm in &self.order {
            if lead_in > 0 {
                engines[arm].run(lead_in)?;
            }
            times[arm] = (engines[arm].run(batch)?.as_nanos() as u64).max(1);
        }
        Ok(times)
    }
}

/// An interruption only adds time, so this is the best guide to how much work a round was.
fn quickest(round: &[u64]) -> u64 {
    round.iter().copied().min().unwrap_or(1)
}

impl Replicate {
    /// The logarithm of `arm`'s time over that of `against`. Swapping the two only flips its sign.
    ///
    /// A round weighs as much as its work, so that a mix's rare, slow statements count for the time that they take.
    pub fn change(&self, arm: usize, against: usize) -> f64 {
        let ratio =
            |round: &Vec<u64>| ((round[arm] as f64).ln() - (round[against] as f64).ln(), quickest(round) as f64);
        interquartile_mean(self.rounds.iter().map(ratio).collect())
    }

    /// The mean nanoseconds of one of `arm`'s transactions, without interruptions.
    pub fn ns(&self, arm: usize) -> f64 {
        let work = self.rounds.iter().map(|round| quickest(round) as f64);
        let excess = self.rounds.iter().zip(work.clone()).map(|(round, work)| (round[arm] as f64 / work, work));
        interquartile_mean(excess.collect()) * work.sum::<f64>() / (self.rounds.len() as u64 * self.batch) as f64
    }

    pub fn rounds(&self) -> usize {
        self.rounds.len()
    }

    #[cfg(test)]
    pub(crate) fn of(batch: u64, rounds: Vec<Vec<u64>>) -> Self {
        Replicate { batch, rounds }
    }
}

/// The mean of the values that hold the middle half of the weight.
fn interquartile_mean(mut weighted: Vec<(f64, f64)>) -> f64 {
    weighted.sort_by(|left, right| left.0.total_cmp(&right.0));
    let total: f64 = weighted.iter().map(|(_, weight)| weight).sum();
    let inside = |weight: f64| weight.clamp(0.25 * total, 0.75 * total);
    let (mut below, mut sum) = (0.0, 0.0);
    for (value, weight) in weighted {
        sum += value * (inside(below + weight) - inside(below));
        below += weight;
    }
    sum / (0.5 * total)
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::rc::Rc;

    use super::*;

    /// Takes no time, claims `ns` for each transaction, and logs its turns.
    struct Fixed {
        arm: usize,
        ns: u64,
        log: Rc<RefCell<Vec<(usize, u64)>>>,
    }

    impl Engine for Fixed {
        fn run(&mut self, transactions: u64) -> Result<Duration, Failure> {
            self.log.borrow_mut().push((self.arm, transactions));
            Ok(Duration::from_nanos(self.ns * transactions))
        }
    }

    fn run_fixed(costs: &[u64], budget: Duration, seed: u64) -> (Replicate, Vec<(usize, u64)>) {
        let log = Rc::default();
        let engine = |(arm, &ns)| Box::new(Fixed { arm, ns, log: Rc::clone(&log) }) as Box<dyn Engine>;
        let mut engines: Vec<_> = costs.iter().enumerate().map(engine).collect();
        (replicate(&mut engines, Pace { batch: BATCH_TIME, budget, seed }).unwrap(), log.take())
    }

    #[test]
    fn all_arms_run_the_same_transactions() {
        let (sample, log) = run_fixed(&[1000, 1100, 2000], Duration::from_millis(5), 1);
        let turns = |arm| log.iter().filter(|turn| turn.0 == arm).map(|turn| turn.1).collect::<Vec<_>>();
        assert!(turns(0) == turns(1) && turns(1) == turns(2));
        assert!((sample.change(1, 0) - 1.1_f64.ln()).abs() < 1e-9);
        assert!((sample.ns(2) - 2000.0).abs() < 1e-6);
    }

    #[test]
    fn each_arm_is_as_likely_to_go_last() {
        let mut last = [0; 3];
        for seed in 0..600 {
            last[run_fixed(&[1000; 3], Duration::ZERO, seed).1.last().unwrap().0] += 1;
        }
        assert!(last.iter().all(|times| (160..240).contains(times)), "{last:?}");
    }

    #[test]
    fn a_rare_slow_statement_counts_for_its_time() {
        let mut rounds = vec![vec![1_000, 1_000]; 95];
        rounds.extend(vec![vec![200_000, 100_000]; 5]);
        let sample = Replicate::of(1, rounds);
        assert!((sample.change(1, 0) - 0.5_f64.ln()).abs() < 1e-9);
        assert!((sample.ns(0) / 10_950.0 - 1.0).abs() < 0.1, "{}", sample.ns(0));
    }

    #[test]
    fn an_interruption_does_not_count() {
        let mut rounds = vec![vec![1_000, 1_010]; 90];
        rounds.extend(vec![vec![1_000, 4_000_000]; 10]);
        assert!((Replicate::of(1, rounds).change(1, 0) - 1.01_f64.ln()).abs() < 1e-9);
    }
}
