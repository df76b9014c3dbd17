//! Samples from servers that are started anew for each, and linked anew where they can be.

use std::time::{Duration, Instant};

use pgloop_driver::Failure;
use pgloop_measure::{Engines, Judge, Samples, Schedule, Split, in_random_order, take_sample};

use crate::Cluster;
use crate::pin::stay_on_this_cpu;

/// Several times as long as the trip to a backend and back.
const BATCH: Duration = Duration::from_millis(1);
/// Starts differ more than the rounds within one, so many short samples tell the most.
const SAMPLE_TIME: Duration = Duration::from_millis(200);
/// With fewer starts, an interval says next to nothing.
const FEWEST_STARTS: usize = 6;

/// How to time. It leaves the caller pinned to a CPU.
pub struct Timer<'t> {
    pub time: Duration,
    /// It stops sooner when every server's change is known within this many percent either way, allowances aside.
    pub precision: Option<f64>,
    pub seed: u64,
    /// Is told the part of the time that has passed.
    pub progress: &'t mut dyn FnMut(f64),
    /// Runs after each sample, on the servers' CPU, and within the time.
    pub between: &'t mut dyn FnMut() -> Result<(), Failure>,
}

/// What was timed.
pub struct Timed {
    pub(crate) samples: Samples,
    pub(crate) seconds: f64,
    /// Each cluster's, and then pgloop's if it ran.
    pub(crate) sides: Vec<Split>,
}

/// For a caller that times the clusters' engines itself: pins it to a CPU, and starts the servers anew there.
pub fn share_one_cpu(clusters: &[Cluster]) -> Result<(), Failure> {
    stay_on_this_cpu();
    Ok(clusters.iter().try_for_each(|cluster| cluster.restart(0))?)
}

impl Timer<'_> {
    /// For a sample's seed, `engines` gives those of the cluster with that number, or else any others. Each cluster has
    /// `loops` of them, and the last does all the work.
    pub(crate) fn collect(
        self,
        (clusters, loops): (&[Cluster], usize),
        shares: &[f64],
        itemizes: bool,
        engines: &dyn Fn(u64, Option<usize>) -> Result<Engines, Failure>,
    ) -> Result<(Samples, f64), Failure> {
        stay_on_this_cpu();
        let schedule = Schedule::new(self.time, self.seed).with_batch(BATCH);
        let schedule = Schedule { sample: SAMPLE_TIME, fewest: FEWEST_STARTS, itemizes, ..schedule };
        let mut take = |pace: pgloop_measure::Pace| {
            let of_clusters = in_random_order(clusters.len(), pace.seed, |arm| {
                clusters[arm].restart(pace.seed)?;
                engines(pace.seed, Some(arm))
            })?;
            let mut all: Engines = of_clusters.into_iter().flatten().chain(engines(pace.seed, None)?).collect();
            let sample = take_sample(&mut all, shares, pace)?;
            (self.between)().map(|()| sample)
        };
        let (judge, start) = (Judge { margin_percent: 0.0, arms: clusters.len() - 1 }, Instant::now());
        let is_precise = |samples: &Samples| {
            let ns = |cluster: usize| samples.ns((cluster + 1) * loops - 1);
            let reached = (1..clusters.len()).map(|cluster| judge.change(&ns(cluster), &ns(0), 0.0).precision());
            self.precision.zip(reached.reduce(f64::max)).is_some_and(|(wanted, reached)| reached <= wanted)
        };
        let samples = schedule.collect_until(shares.to_vec(), &mut take, &is_precise, self.progress)?;
        Ok((samples, start.elapsed().as_secs_f64()))
    }
}
