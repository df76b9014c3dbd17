//! A plain run of the loop, with its counts and its stages' times.

use std::time::Duration;

use indexmap::IndexMap;
use pgloop_driver::sort::Runs;
use pgloop_driver::{Failure, Job, Length, Phase, Progress, Stage, Variant, run_clients};
use serde::Serialize;

use crate::{Counts, Engines, FORMAT_VERSION, Samples, Schedule, Scope, StageTime, StageTimes};
use crate::{count_transaction, stage_engines, take_sample};
use pgloop_driver::whole_if_it_is;

/// The stages are timed for a tenth as long as the loop has run, in samples of this length.
const STAGE_SAMPLE: Duration = Duration::from_millis(5);
const LOOP_TIME_FOR_A_SAMPLE: u32 = 10;
/// After this many, samples get rarer, so that a long run is not held up and they still cover all of it.
const STAGE_SAMPLES_AT_FULL_RATE: usize = 100;
/// Even a short run takes so many for an interval, if one sample is this quick.
const FEWEST_STAGE_SAMPLES: usize = 3;
const QUICK_STAGE_SAMPLE: Duration = Duration::from_millis(200);
/// The stages' total agrees with the loop's time if they are this close.
const AGREEMENT_PERCENT: f64 = 5.0;

/// What `pgloop run` finds, in the form of its JSON.
#[derive(Clone, Debug, Serialize)]
pub struct RunResult {
    pub format_version: u32,
    pub transactions: u64,
    pub ns_per_transaction: f64,
    pub stages: IndexMap<&'static str, Row>,
    pub total: Counts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_time: Option<StageTime>,
    /// Why `total_time` is not `ns_per_transaction`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub why_total_differs: Vec<String>,
    pub seconds: f64,
    pub workload: String,
    pub list: &'static str,
    pub alloc: &'static str,
    pub palloc: &'static str,
    /// The values of `--first-block`, `--max-block` and `--chunk-limit` that were given.
    #[serde(flatten)]
    pub tuning: IndexMap<String, u32>,
    pub clients: usize,
    pub threads: usize,
    #[serde(flatten)]
    pub details: Details,
}

/// A transaction's traffic in some stages, and its time if that was taken.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub counts: Counts,
    #[serde(flatten)]
    pub time: Option<StageTime>,
}

/// What only one kind of job has.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Details {
    Sort {
        rows: u64,
        work_mem: u64,
        tuple_bytes: u64,
        tuples_in_first_run: u64,
        tuples_per_run: u64,
        runs: u64,
        merge_order: u64,
        merge_passes: u32,
    },
    Queue {
        changes: u64,
    },
    #[serde(untagged)]
    Sql(Box<SqlDetails>),
    #[serde(untagged)]
    Trace {
        #[serde(serialize_with = "whole_if_it_is")]
        statements_per_transaction: f64,
        /// The part of the pallocs that `alloc` serves.
        alloc_percent: f64,
        #[serde(flatten)]
        scope: Scope,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct SqlDetails {
    pub xact: &'static str,
    pub extra_pallocs: u32,
    pub seed: u64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub statements_per_transaction: f64,
    pub through_rewrite: Counts,
    pub through_rewrite_time: Option<StageTime>,
    #[serde(flatten)]
    pub scope: Scope,
}

/// What to run.
pub struct Looping<'j> {
    pub job: &'j Job,
    pub variant: Variant,
    pub length: Length,
    pub clients: usize,
    pub threads: usize,
    pub seed: u64,
    /// What the result calls the job.
    pub workload: String,
}

impl Looping<'_> {
    /// `report` is called between batches.
    pub fn run(self, report: &mut dyn FnMut(Progress)) -> Result<RunResult, Failure> {
        let (job, variant, threads) = (self.job, self.variant, self.threads.min(self.clients));
        let mut timer = matches!(job, Job::Sql(_)).then(|| StageTimer::new(&self)).transpose()?;
        let mut failure = None;
        let total = run_clients(job, variant, self.length, (self.clients, threads), &mut |now| {
            report(now);
            // In the loop's pauses, the stages see the same machine as it does. Other threads would not pause.
            if let Some(timer) = timer.as_mut().filter(|_| threads == 1 && failure.is_none()) {
                failure = timer.catch_up(now.time.elapsed, 0).err();
            }
        })?;
        failure.map_or(Ok(()), Err)?;
        timer.iter_mut().try_for_each(|timer| timer.catch_up(total.time.elapsed, FEWEST_STAGE_SAMPLES))?;
        let times = timer.as_ref().map(|timer| StageTimes::new(&timer.samples, 0, variant.setup.stage));

        let counts = count_transaction(job, variant)?;
        let through = |counts, stage| Row { counts, time: times.as_ref().map(|times| times.through(stage)) };
        let row = |(phase, counts): (Phase, &Counts)| {
            let time = if let (Phase::Stage(stage), Some(times)) = (phase, &times) { times.of(stage) } else { None };
            (phase.name(), Row { counts: *counts, time })
        };
        let whole = through(counts.total(), Stage::Plan);
        let strata = timer.map_or(1, |timer| timer.samples.shares().len());
        Ok(RunResult {
            format_version: FORMAT_VERSION,
            transactions: total.transactions,
            ns_per_transaction: total.ns_per_transaction(),
            stages: counts.iter().map(row).collect(),
            total: whole.counts,
            total_time: whole.time,
            why_total_differs: whole
                .time
                .map_or_else(Vec::new, |time| why_differs(time, total, (self.clients, threads), strata)),
            seconds: total.time.elapsed.as_secs_f64(),
            list: variant.front_end.list,
            alloc: variant.setup.allocator.name(),
            palloc: variant.front_end.palloc,
            tuning: crate::tuning_keys(variant.setup.tuning),
            clients: self.clients,
            threads,
            details: self.details(through(counts.through(Phase::Stage(Stage::Rewrite)), Stage::Rewrite)),
            workload: self.workload,
        })
    }

    fn details(&self, through_rewrite: Row) -> Details {
        let setup = self.variant.setup;
        match self.job {
            Job::Sql(sql) => Details::Sql(Box::new(SqlDetails {
                xact: setup.xact.name(),
                extra_pallocs: setup.extra_pallocs,
                seed: self.seed,
                statements_per_transaction: sql.statements_per_transaction(),
                through_rewrite: through_rewrite.counts,
                through_rewrite_time: through_rewrite.time,
                scope: Scope::new(self.job, self.variant),
            })),
            Job::Sort(sort) => {
                let Runs { tuple_bytes, first_run, later_runs, runs, merge_order, merge_passes } = sort.runs(setup);
                let (rows, work_mem, tuples_in_first_run, tuples_per_run) =
                    (sort.rows, sort.work_mem, first_run, later_runs);
                Details::Sort {
                    rows,
                    work_mem,
                    tuple_bytes,
                    tuples_in_first_run,
                    tuples_per_run,
                    runs,
                    merge_order,
                    merge_passes,
                }
            }
            Job::Queue(queue) => Details::Queue { changes: queue.changes },
            Job::Trace(replay) => Details::Trace {
                statements_per_transaction: replay.trace.statements_per_transaction,
                alloc_percent: 100.0 * replay.share_on(setup.allocator),
                scope: Scope::new(self.job, self.variant),
            },
        }
    }
}

struct StageTimer {
    engines: Engines,
    schedule: Schedule,
    samples: Samples,
    /// The loop's time at which the next sample is due.
    due: Duration,
    is_quick: bool,
}

impl StageTimer {
    fn new(Looping { job, variant, seed, .. }: &Looping<'_>) -> Result<Self, Failure> {
        let job = Job::clone(job).stratified(&job.statement_costs(&[*variant])?);
        let (engines, samples) = (stage_engines(&job, *variant)?, Samples::new(job.strata()));
        let due = STAGE_SAMPLE * LOOP_TIME_FOR_A_SAMPLE / 2;
        Ok(StageTimer { engines, schedule: Schedule::new(Duration::MAX, *seed), samples, due, is_quick: true })
    }

    /// Takes the samples that are due once the loop has run for `looped`, and so many that there are `fewest`.
    fn catch_up(&mut self, looped: Duration, fewest: usize) -> Result<(), Failure> {
        while self.due <= looped || (self.is_quick && self.samples.count() < fewest) {
            let (start, pace) = (std::time::Instant::now(), self.schedule.pace(self.samples.count(), STAGE_SAMPLE));
            self.samples.push(take_sample(&mut self.engines, self.samples.shares(), pace)?);
            self.is_quick = start.elapsed() <= QUICK_STAGE_SAMPLE;
            let rarity = 1 + (self.samples.count() / STAGE_SAMPLES_AT_FULL_RATE).pow(2) as u32;
            self.due += start.elapsed().max(STAGE_SAMPLE) * LOOP_TIME_FOR_A_SAMPLE * rarity;
        }
        Ok(())
    }
}

/// Nothing if the stages' `total` agrees with the loop's own time. Otherwise what was measured of the causes.
fn why_differs(total: StageTime, run: Progress, (clients, threads): (usize, usize), strata: usize) -> Vec<String> {
    let apart = |ns: f64| 100.0 * (ns / total.ns - 1.0);
    if apart(run.ns_per_transaction()).abs() <= AGREEMENT_PERCENT {
        return Vec::new();
    }
    let mut causes = Vec::new();
    if threads > 1 {
        causes.push(format!("the total is one thread's time, and the loop's is that of {threads} together"));
    }
    let interrupted = run.time.interrupted.div_duration_f64(run.time.elapsed);
    if interrupted >= 0.01 {
        causes.push(format!(
            "{:.0}% of the loop's time was interruptions, which the stages set aside",
            100.0 * interrupted
        ));
    }
    let rest = apart(run.ns_per_transaction() * threads as f64 * (1.0 - interrupted));
    if rest.abs() > AGREEMENT_PERCENT || causes.is_empty() {
        let facts = [
            (run.time.elapsed < STAGE_SAMPLE * LOOP_TIME_FOR_A_SAMPLE, "the loop was too short to warm up"),
            (clients > 1, "the stages are timed with one client"),
            (strata > 1, "the stages time cheap and costly statements apart, where the loop draws them at random"),
            (true, "the stages are timed at other moments, in short turns"),
        ];
        let facts: Vec<_> = facts.into_iter().filter_map(|(holds, fact)| holds.then_some(fact)).collect();
        causes.push(format!("the loop's own work reads {rest:+.0}% against the total: {}", facts.join("; ")));
    }
    causes
}

#[cfg(test)]
mod tests {
    use pgloop_driver::Lap;

    use super::*;

    #[test]
    fn a_total_agrees_with_the_loop_or_says_why_not() {
        let why = |ms, interrupted_ms, threads| {
            let time = Lap { elapsed: Duration::from_millis(ms), interrupted: Duration::from_millis(interrupted_ms) };
            let run = Progress { transactions: 1_000_000, time };
            why_differs(StageTime { ns: 1000.0, interval: None }, run, (threads, threads), 1).join(". ")
        };
        assert_eq!(why(1040, 0, 1), "");
        assert_eq!(why(1250, 250, 1), "20% of the loop's time was interruptions, which the stages set aside");
        assert_eq!(why(500, 0, 2), "the total is one thread's time, and the loop's is that of 2 together");
        assert!(why(1200, 0, 1).starts_with("the loop's own work reads +20% against the total"));
    }
}
