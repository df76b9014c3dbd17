//! Paired batches inside one process. Their result is one sample: the interval is taken across many.

use std::time::{Duration, Instant};

use pgloop_driver::{Engine, Failure, Lap};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::samples::{Sample, Tally};
use super::state::probe;

/// The part of the budget that warms the engines, and finds how many transactions make a batch.
const WARM_UP_SHARE: f64 = 0.05;
/// Where statements are timed apart, one round in this many is for that alone.
const ITEMIZED_ONE_IN: u64 = 6;
/// Refilling the caches is less than a hundredth of a longer transaction.
const LONGEST_LED_IN_NS: f64 = 20e6;
/// Bounds the batch of a script that seldom sends a statement.
const LARGEST_BATCH: u64 = 1 << 20;

/// One for each arm.
pub type Engines = Vec<Box<dyn Engine>>;

/// How to take one sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pace {
    /// About how long an arm runs before the next has its turn.
    pub batch: Duration,
    /// About how long it runs untimed before that. This takes the cost of following another arm.
    pub lead_in: Duration,
    /// The time for all arms together. Each stratum is warmed and timed once, however long that takes.
    pub budget: Duration,
    /// For the order of the arms, the sizes of the batches and the statements drawn.
    pub seed: u64,
    /// Whether some rounds time each statement.
    pub itemizes: bool,
}

/// Makes the arms' engines in a random order, so that none has a place in memory of its own.
pub fn in_random_order<T>(
    arms: usize,
    seed: u64,
    mut make: impl FnMut(usize) -> Result<T, Failure>,
) -> Result<Vec<T>, Failure> {
    let mut order: Vec<usize> = (0..arms).collect();
    order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(!seed));
    let mut made = order.into_iter().map(|arm| Ok((arm, make(arm)?))).collect::<Result<Vec<_>, Failure>>()?;
    made.sort_by_key(|(arm, _)| *arm);
    Ok(made.into_iter().map(|(_, engine)| engine).collect())
}

/// In each round, every engine runs the same transactions of one stratum. `shares` has each stratum's part of the mix.
pub fn take_sample(engines: &mut [Box<dyn Engine>], shares: &[f64], pace: Pace) -> Result<Sample, Failure> {
    let start = Instant::now();
    sample_by(&|| start.elapsed(), &probe, engines, shares, pace)
}

/// With any clock for the budget and any probe, so that a machine can be simulated.
pub(super) fn sample_by(
    clock: &dyn Fn() -> Duration,
    probe: &dyn Fn() -> f64,
    engines: &mut [Box<dyn Engine>],
    shares: &[f64],
    pace: Pace,
) -> Result<Sample, Failure> {
    let (start, sample) = (clock(), Sample::new(shares.len(), engines.len()));
    let (order, random) = ((0..engines.len()).collect(), Xoshiro256PlusPlus::seed_from_u64(pace.seed));
    let mut turns = Turns { engines, order, random, pace, sample, probe, probes: (0.0, 0.0) };
    let mut strata = Vec::new();
    for (index, &share) in shares.iter().enumerate() {
        let warm_until = start + pace.budget.mul_f64(WARM_UP_SHARE * (index + 1) as f64 / shares.len() as f64);
        strata.push(turns.warm_up(index, share, || clock() >= warm_until)?);
    }
    let fewest_rounds = 1 + u64::from(pace.itemizes);
    loop {
        // Each stratum is timed for as long as it runs in the mix.
        let lag = |stratum: &Stratum| {
            (stratum.rounds >= fewest_rounds, stratum.spent.as_secs_f64() / (stratum.share * stratum.ns))
        };
        let next = strata.iter_mut().reduce(|left, right| if lag(right) < lag(left) { right } else { left });
        let Some(next) = next.filter(|next| next.rounds < fewest_rounds || clock() - start + next.last <= pace.budget)
        else {
            return Ok(Sample { probe_ns: (turns.probes.0 / turns.probes.1).exp(), ..turns.sample });
        };
        let began = clock();
        turns.round(next)?;
        next.last = clock() - began;
        (next.spent, next.rounds) = (next.spent + next.last, next.rounds + 1);
    }
}

struct Stratum {
    index: usize,
    share: f64,
    /// What one of its transactions takes, roughly.
    ns: f64,
    rounds: u64,
    spent: Duration,
    last: Duration,
}

struct Turns<'e> {
    engines: &'e mut [Box<dyn Engine>],
    order: Vec<usize>,
    random: Xoshiro256PlusPlus,
    pace: Pace,
    sample: Sample,
    probe: &'e dyn Fn() -> f64,
    /// Their sum and their number.
    probes: (f64, f64),
}

impl Turns<'_> {
    fn warm_up(&mut self, index: usize, share: f64, is_warm: impl Fn() -> bool) -> Result<Stratum, Failure> {
        let (mut batch, mut transactions, mut worked) = (1, 0, Duration::ZERO);
        loop {
            self.order.shuffle(&mut self.random);
            for &arm in &self.order {
                self.engines[arm].keep_to(index);
                worked += self.engines[arm].run(batch)?.worked();
                transactions += batch;
            }
            let ns = (worked.as_nanos() as f64 / transactions as f64).max(1.0);
            if is_warm() {
                return Ok(Stratum { index, share, ns, rounds: 0, spent: Duration::ZERO, last: Duration::ZERO });
            }
            batch = self.transactions_in(self.pace.batch, ns).clamp(1, 8 * batch);
        }
    }

    /// Rounded at random. So work that recurs falls into a lead-in no more often than other work, and the method does
    /// not change abruptly with the machine's speed.
    fn transactions_in(&mut self, time: Duration, ns: f64) -> u64 {
        let exact = time.as_nanos() as f64 / ns * self.random.random_range(0.75..1.25);
        ((exact + self.random.random::<f64>()) as u64).min(LARGEST_BATCH)
    }

    fn round(&mut self, stratum: &Stratum) -> Result<(), Failure> {
        let [batch, lead_in] = [self.pace.batch, self.pace.lead_in].map(|time| self.transactions_in(time, stratum.ns));
        // A slow transaction fits in no lead-in, but would pay to refill the caches after another arm or stratum.
        let (batch, lead_in) = match stratum.ns < LONGEST_LED_IN_NS {
            true => (batch.max(self.random.random_range(1..=3)), lead_in.max(1)),
            false => (batch.max(1), lead_in),
        };
        let itemizes = self.pace.itemizes && stratum.rounds % ITEMIZED_ONE_IN == 1;
        let Sample { strata, items, interruptions, .. } = &mut self.sample;
        self.order.shuffle(&mut self.random);
        for &arm in &self.order {
            let engine = &mut self.engines[arm];
            self.probes = (self.probes.0 + (self.probe)(), self.probes.1 + 1.0);
            engine.keep_to(stratum.index);
            if lead_in > 0 {
                engine.lead_in(lead_in)?;
            }
            if itemizes {
                let mut times = Vec::with_capacity(1024);
                let lap = engine.itemize(batch, &mut |statement, time| times.push((statement, time)))?;
                items[stratum.index].add(arm, self.order.len(), without_interruption(times, lap));
            } else {
                let lap = engine.run(batch)?;
                strata[stratum.index].ns[arm] += lap.worked().as_nanos() as u64;
                interruptions.add(lap);
            }
        }
        let Tally { transactions, .. } = &mut strata[stratum.index];
        *if itemizes { &mut items[stratum.index].transactions } else { transactions } += batch;
        Ok(())
    }
}

/// The clock does not say which statement was interrupted, but it is nearly always the one that seems longest.
fn without_interruption(mut times: Vec<(Option<usize>, Duration)>, lap: Lap) -> Vec<(Option<usize>, Duration)> {
    if let Some((_, longest)) = times.iter_mut().max_by_key(|(_, time)| *time) {
        *longest = longest.saturating_sub(lap.interrupted);
    }
    times
}
