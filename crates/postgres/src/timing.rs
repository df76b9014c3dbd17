//! Servers under `pgloop-measure`'s methods. Both functions restart the clusters, and leave the caller pinned to a CPU.

use std::time::Duration;

use pgloop_driver::{Engine, Failure, Job, Sql, Stage, Variant};
use pgloop_measure::{StageEngines, StageRounds, interleave_stages, stage_engines};

use crate::Cluster;
use crate::engine::ServerEngine;
use crate::pin::stay_on_this_cpu;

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
