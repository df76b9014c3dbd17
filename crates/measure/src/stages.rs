//! A stage's time: the difference between loops that stop after it and before it.

use std::time::{Duration, Instant};

use pgloop_driver::{Engine, Failure, Job, Setup, Stage, Variant};

const BATCH_TIME: Duration = Duration::from_micros(200);
/// With fewer rounds, even the smallest and the largest do not bound the median with 95% confidence.
const ROUNDS_FOR_AN_INTERVAL: usize = 6;

/// One stage's time for a transaction. The first stage's includes the driver's own work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StageTime {
    pub stage: Stage,
    pub ns: f64,
    /// The 95% interval within this process, unless there was no time for enough rounds.
    pub interval: Option<[f64; 2]>,
}

/// The engines of one front end, in order: the first stops after parsing, and each later one a stage further on.
pub type StageEngines = Vec<Box<dyn Engine>>;

/// For each of a front end's [`StageEngines`], a transaction's nanoseconds in each round.
#[derive(Clone, Debug, PartialEq)]
pub struct StageRounds(Vec<Vec<f64>>);

/// Times each stage of `variant` for about `budget`. `transaction` is roughly how long one takes.
pub fn time_stages(
    job: &Job,
    variant: Variant,
    transaction: Duration,
    budget: Duration,
) -> Result<Vec<StageTime>, Failure> {
    let batch = (BATCH_TIME.as_nanos() / transaction.as_nanos().max(1)).max(1) as u64;
    Ok(interleave_stages(&mut [stage_engines(job, variant)?], batch, budget)?[0].stage_times())
}

/// An engine for each stage of `variant`.
pub fn stage_engines(job: &Job, variant: Variant) -> Result<StageEngines, Failure> {
    let stopping_at = |stage| job.engine(Variant { setup: Setup { stage, ..variant.setup }, ..variant }, 0, None);
    variant.setup.stage.and_earlier().map(stopping_at).collect()
}

/// Gives every engine of every side `batch` transactions in turn, for about `budget`, so that all see the same drift.
pub fn interleave_stages(
    sides: &mut [StageEngines],
    batch: u64,
    budget: Duration,
) -> Result<Vec<StageRounds>, Failure> {
    let mut rounds: Vec<_> = sides.iter().map(|engines| StageRounds(vec![Vec::new(); engines.len()])).collect();
    let mut arms: Vec<_> = sides.iter_mut().flatten().zip(rounds.iter_mut().flat_map(|side| &mut side.0)).collect();
    let start = Instant::now();
    while !arms.is_empty() {
        for (engine, times) in &mut arms {
            times.push(engine.run(batch)?.as_nanos() as f64 / batch as f64);
        }
        if start.elapsed() >= budget {
            break;
        }
        arms.rotate_left(1);
    }
    Ok(rounds)
}

impl StageRounds {
    /// Each stage's own time.
    pub fn stage_times(&self) -> Vec<StageTime> {
        let own_time = |(at, (&stage, times)): (usize, (&Stage, &Vec<f64>))| {
            let before = |round: usize| at.checked_sub(1).map_or(0.0, |earlier| self.0[earlier][round]);
            let (ns, interval) = median(times.iter().enumerate().map(|(round, ns)| ns - before(round)).collect());
            StageTime { stage, ns, interval }
        };
        Stage::ALL.iter().zip(&self.0).enumerate().map(own_time).collect()
    }

    /// How many times as fast as `baseline` this side is through `stage`, with the 95% interval within this process.
    pub fn speed(&self, baseline: &StageRounds, stage: Stage) -> (f64, Option<[f64; 2]>) {
        let at = stage.and_earlier().count() - 1;
        median(baseline.0[at].iter().zip(&self.0[at]).map(|(theirs, ours)| theirs / ours).collect())
    }
}

/// The median, and its interval by the sign test, which assumes nothing of the distribution.
fn median(mut samples: Vec<f64>) -> (f64, Option<[f64; 2]>) {
    samples.sort_by(f64::total_cmp);
    let count = samples.len();
    let outside = ((count as f64 - 1.96 * (count as f64).sqrt()) / 2.0 - 0.5).max(0.0) as usize;
    let interval = (count >= ROUNDS_FOR_AN_INTERVAL).then(|| [samples[outside], samples[count - 1 - outside]]);
    ((samples[(count - 1) / 2] + samples[count / 2]) / 2.0, interval)
}
