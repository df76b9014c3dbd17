//! A stage's time: the difference between loops that stop after it and before it.

use std::time::{Duration, Instant};

use pgloop_driver::{Failure, Job, Setup, Stage, Variant};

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

/// Times each stage of `variant` for about `budget`. `transaction` is roughly how long one takes.
pub fn time_stages(
    job: &Job,
    variant: Variant,
    transaction: Duration,
    budget: Duration,
) -> Result<Vec<StageTime>, Failure> {
    let stages: Vec<Stage> = variant.setup.stage.and_earlier().collect();
    let stopping_at = |&stage| job.engine(Variant { setup: Setup { stage, ..variant.setup }, ..variant }, 0, None);
    let mut engines = stages.iter().map(stopping_at).collect::<Result<Vec<_>, _>>()?;
    let batch = (BATCH_TIME.as_nanos() / transaction.as_nanos().max(1)).max(1) as u64;

    let start = Instant::now();
    let mut differences = vec![Vec::new(); stages.len()];
    for round in 0.. {
        let mut ns = vec![0.0; stages.len() + 1];
        for turn in 0..stages.len() {
            let arm = (round + turn) % stages.len();
            ns[arm + 1] = engines[arm].run(batch)?.as_nanos() as f64 / batch as f64;
        }
        differences.iter_mut().zip(ns.windows(2)).for_each(|(stage, pair)| stage.push(pair[1] - pair[0]));
        if start.elapsed() >= budget {
            break;
        }
    }
    Ok(stages.into_iter().zip(differences).map(|(stage, samples)| summarize(stage, samples)).collect())
}

/// The median, and its interval by the sign test, which assumes nothing of the distribution.
fn summarize(stage: Stage, mut samples: Vec<f64>) -> StageTime {
    samples.sort_by(f64::total_cmp);
    let count = samples.len();
    let outside = ((count as f64 - 1.96 * (count as f64).sqrt()) / 2.0 - 0.5).max(0.0) as usize;
    let interval = (count >= ROUNDS_FOR_AN_INTERVAL).then(|| [samples[outside], samples[count - 1 - outside]]);
    StageTime { stage, ns: (samples[(count - 1) / 2] + samples[count / 2]) / 2.0, interval }
}
