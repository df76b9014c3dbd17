//! Servers under `pgloop-measure`'s methods. Both functions restart the clusters, and leave the caller pinned to a CPU.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use pgloop_driver::{Engine, Failure, Job, Sql, Stage, Variant};
use pgloop_measure::{
    Pace, Replicate, StageEngines, StageRounds, interleave_stages, replicate, shuffled, stage_engines,
};

use crate::Cluster;
use crate::engine::ServerEngine;
use crate::pin::stay_on_this_cpu;

/// Several times as long as the trip to a backend and back.
const PAIRED_BATCH: Duration = Duration::from_millis(2);
/// A start of the servers is measured for this part of the budget, and for no longer than [`LONGEST_REPLICATE`].
const REPLICATE_SHARE: u32 = 40;
const LONGEST_REPLICATE: Duration = Duration::from_millis(500);
/// With fewer, an interval says next to nothing.
const FEWEST_REPLICATES: usize = 6;
/// A backend wakes with cold CPU caches, which must not show even in a batch that only parses.
const STAGE_BATCH: Duration = Duration::from_millis(20);
/// How long the loop runs to find the size of a batch.
const TRIAL: Duration = Duration::from_millis(5);
/// Bounds the trial of a script that seldom sends a statement.
const LARGEST_BATCH: u64 = 1 << 16;

/// Times every stage up to `through` in each cluster, and then in `own` if it is given, for about `budget`.
pub fn time_stages(
    clusters: &[Cluster],
    sql: &Sql,
    through: Stage,
    own: Option<Variant>,
    budget: Duration,
) -> Result<Vec<StageRounds>, Failure> {
    stay_on_this_cpu();
    clusters.iter().try_for_each(Cluster::restart)?;
    let batch = batch_lasting(STAGE_BATCH, &clusters[0], sql, through)?;
    let engines = |cluster| through.and_earlier().map(|stage| engine(cluster, sql, stage)).collect();
    let mut sides: Vec<StageEngines> = clusters.iter().map(engines).collect::<Result<_, _>>()?;
    if let Some(variant) = own {
        sides.push(stage_engines(&Job::Sql(sql.clone()), variant)?);
    }
    interleave_stages(&mut sides, batch, budget)
}

/// Runs the clusters as the arms of a comparison for about `budget`. Each sample has servers of its own.
pub fn compare(
    clusters: &[Cluster],
    sql: &Sql,
    through: Stage,
    budget: Duration,
    seed: u64,
) -> Result<Vec<Replicate>, Failure> {
    stay_on_this_cpu();
    let (start, mut samples, mut longest) = (Instant::now(), Vec::new(), Duration::ZERO);
    while samples.len() < FEWEST_REPLICATES || start.elapsed() + longest < budget {
        let began = Instant::now();
        let seed = seed.wrapping_add(samples.len() as u64);
        let pace = Pace { batch: PAIRED_BATCH, budget: LONGEST_REPLICATE.min(budget / REPLICATE_SHARE), seed };
        samples.push(replicate(&mut fresh_engines(clusters, sql, through, seed)?, pace)?);
        longest = longest.max(began.elapsed());
    }
    Ok(samples)
}

/// The servers start in a random order, so that none always has the first pick of memory.
fn fresh_engines(clusters: &[Cluster], sql: &Sql, through: Stage, seed: u64) -> Result<Vec<Box<dyn Engine>>, Failure> {
    let mut engines = BTreeMap::new();
    for arm in shuffled(clusters.len(), seed) {
        clusters[arm].restart()?;
        engines.insert(arm, engine(&clusters[arm], sql, through)?);
    }
    Ok(engines.into_values().collect())
}

fn engine(cluster: &Cluster, sql: &Sql, through: Stage) -> Result<Box<dyn Engine>, Failure> {
    Ok(Box::new(ServerEngine::new(cluster.connect()?, sql, through)?))
}

/// The number of transactions that take about `time`. The engine is one of its own, so that the others stay in step.
fn batch_lasting(time: Duration, cluster: &Cluster, sql: &Sql, through: Stage) -> Result<u64, Failure> {
    let (mut engine, mut batch) = (engine(cluster, sql, through)?, 1);
    loop {
        let elapsed = engine.run(batch)?;
        if elapsed >= TRIAL || batch >= LARGEST_BATCH {
            return Ok(((batch as f64 * time.div_duration_f64(elapsed)) as u64).clamp(1, LARGEST_BATCH));
        }
        batch *= 2;
    }
}
