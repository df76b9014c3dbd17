//! A comparison of designs, from its arms to its result.

use std::time::{Duration, Instant};

use pgloop_driver::{Failure, Job, Phase, Variant};
use pgloop_workload::Seed;

use super::causes::causes;
use super::schedule::WANTED_SAMPLES;
use super::verdict::{placement_noise, round_up, unexplained};
use super::{Figure, Judge, Lineup, Pace, Sample, Samples, Schedule, Verdict};
use crate::design::shared_flags;
use crate::{ArmResult, Comparison, Machine, PhaseCounts, Scope, TimedArm, count_transaction};

const DEFAULT_TIME: Duration = Duration::from_secs(5);
const TIME_FOR_PRECISION: Duration = Duration::from_secs(60);
/// Arms that run the same code warm it for each other, so they can take shorter turns.
const ONE_COPY_BATCH: Duration = Duration::from_micros(100);

/// The standard deviation of the change between two allocators that are reached by one jump; see [`Lineup`].
const SHARED_JUMP_NOISE: f64 = 0.1;

/// How a job is stratified.
#[derive(Clone, Copy)]
pub struct Mix<'m> {
    /// Each statement's, by which the strata are made.
    pub costs: &'m [f32],
    /// Each stratum's part of the transactions.
    pub shares: &'m [f64],
}

/// Where samples come from.
pub trait Sampler {
    fn sample(&mut self, lineup: &Lineup, mix: Mix<'_>, pace: Pace) -> Result<Sample, Failure>;

    /// Whether each arm runs in the process that the lineup wants for it.
    fn keeps_allocators_apart(&self) -> bool {
        false
    }

    /// `None` if each sample so far had its code in another order.
    fn why_placement_is_fixed(&self) -> Option<String>;
}

/// Takes every sample in this process, with new engines.
pub struct InProcess<'j>(pub &'j Job);

impl Sampler for InProcess<'_> {
    fn sample(&mut self, lineup: &Lineup, mix: Mix<'_>, pace: Pace) -> Result<Sample, Failure> {
        lineup.sample(&self.0.with_seed(Seed(pace.seed))?.stratified(mix.costs), pace)
    }

    fn why_placement_is_fixed(&self) -> Option<String> {
        Some("all samples are from one process".into())
    }
}

/// All that a comparison needs, but for its [`Sampler`].
pub struct Trial<'t> {
    pub job: &'t Job,
    pub lineup: &'t Lineup,
    /// Bounds the measuring. The default is 5 s, or a minute with a precision.
    pub time: Option<Duration>,
    /// It stops when every interval is within this many percent either way, allowances aside.
    pub precision: Option<f64>,
    pub margin_percent: f64,
    pub seed: u64,
    /// These three only go into the result.
    pub workload: String,
    pub command: String,
    pub machine: Machine,
}

/// A trial whose samples are taken between others'.
pub struct BegunTrial<'t> {
    trial: Trial<'t>,
    counts: Vec<PhaseCounts>,
    costs: Vec<f32>,
    schedule: Schedule,
    samples: Samples,
    spent: Duration,
}

impl BegunTrial<'_> {
    /// Takes one sample, and more until it has spent `time` in all.
    pub fn catch_up(&mut self, sampler: &mut dyn Sampler, time: Duration) -> Result<(), Failure> {
        loop {
            let start = Instant::now();
            self.samples.push(self.take(sampler, self.schedule.pace(self.samples.count(), self.schedule.sample))?);
            self.spent += start.elapsed();
            if self.spent >= time {
                return Ok(());
            }
        }
    }

    /// `whole` is the time that `-T` stood for, with the others' samples. Advice on `-T` is in proportion to that.
    pub fn finish(self, sampler: &dyn Sampler, whole: Duration) -> Comparison {
        self.trial.judge(self.samples, &self.counts, sampler, [self.spent, whole].map(|time| time.as_secs_f64()))
    }

    fn take(&self, sampler: &mut dyn Sampler, pace: Pace) -> Result<Sample, Failure> {
        match sampler.sample(self.trial.lineup, Mix { costs: &self.costs, shares: self.samples.shares() }, pace)? {
            sample if sample.has_shape(self.samples.shares().len(), self.trial.lineup.arms.len()) => Ok(sample),
            _ => Err(Failure::External("a measuring process timed other arms or statements".into())),
        }
    }
}

impl<'t> Trial<'t> {
    /// `progress` is told the part of the time that has passed.
    pub fn run(self, sampler: &mut dyn Sampler, progress: &mut dyn FnMut(f64)) -> Result<Comparison, Failure> {
        let (mut begun, start) = (self.begin()?, Instant::now());
        let (shares, is_enough) =
            (begun.samples.shares().to_vec(), |samples: &Samples| begun.trial.is_precise(samples));
        begun.samples =
            begun.schedule.collect_until(shares, &mut |pace| begun.take(sampler, pace), &is_enough, progress)?;
        let spent = start.elapsed();
        Ok(BegunTrial { spent, ..begun }.finish(sampler, spent))
    }

    /// Counts the arms. The caller then decides when samples are taken.
    pub fn begin(self) -> Result<BegunTrial<'t>, Failure> {
        let (job, lineup) = (self.job, self.lineup);
        let variants = lineup.variants();
        let counts = variants.iter().map(|variant| count_transaction(job, *variant)).collect::<Result<Vec<_>, _>>()?;
        let costs = job.statement_costs(&variants)?;
        let samples = Samples::new(job.clone().stratified(&costs).strata());
        let time = self.time.unwrap_or(if self.precision.is_some() { TIME_FOR_PRECISION } else { DEFAULT_TIME });
        let itemizes = matches!(job, Job::Sql(sql) if sql.mix().count() > 1);
        let schedule = Schedule { itemizes, ..self.schedule(time) };
        Ok(BegunTrial { trial: self, counts, costs, schedule, samples, spent: Duration::ZERO })
    }

    fn schedule(&self, time: Duration) -> Schedule {
        let schedule = Schedule::new(time, self.seed);
        match (1..self.lineup.arms.len()).all(|arm| self.lineup.share_code(0, arm)) {
            true => Schedule { batch: ONE_COPY_BATCH, lead_in: ONE_COPY_BATCH / 10, ..schedule },
            false => schedule,
        }
    }

    fn ns(&self, samples: &Samples, arm: usize) -> Figure {
        self.lineup.pooled(arm, |copy| samples.ns(copy))
    }

    fn rules(&self) -> Judge {
        Judge { margin_percent: self.margin_percent, arms: self.lineup.judged }
    }

    fn is_precise(&self, samples: &Samples) -> bool {
        let reached = |arm| self.rules().change(&self.ns(samples, arm), &self.ns(samples, 0), 0.0).precision();
        self.precision.is_some_and(|wanted| (1..=self.lineup.judged).all(|arm| reached(arm) <= wanted))
    }

    fn judge(
        self,
        samples: Samples,
        counts: &[PhaseCounts],
        sampler: &dyn Sampler,
        [seconds, whole]: [f64; 2],
    ) -> Comparison {
        let why_not_relinked = sampler.why_placement_is_fixed();
        let (Lineup { arms, judged, control, counts_for, .. }, rules, baseline) =
            (self.lineup, self.rules(), self.ns(&samples, 0));
        let (unit, units) = match self.job {
            Job::Sql(sql) => ("statement", sql.statements_per_transaction().max(f64::MIN_POSITIVE.sqrt())),
            Job::Trace(replay) => ("statement", replay.trace.statements_per_transaction.max(f64::MIN_POSITIVE.sqrt())),
            Job::Sort(sort) => ("row", sort.rows as f64),
            Job::Queue(queue) => ("change", queue.changes as f64),
        };
        let change = rules.change(&samples.ns(control.0), &samples.ns(control.1), 0.0).per(units);
        let (left_over, control) = (unexplained(&change), ArmResult::new(arms[control.0].name.clone(), change));
        let share_a_jump = |arm: usize| {
            !sampler.keeps_allocators_apart() && arms[arm].variant.setup.allocator != arms[0].variant.setup.allocator
        };
        let placement = |arm| match why_not_relinked {
            _ if share_a_jump(arm) => SHARED_JUMP_NOISE.max(left_over),
            Some(_) if !self.lineup.share_code(0, arm) => placement_noise(change.baseline_ns).max(left_over),
            _ => 0.0,
        };
        let result = |arm: usize| {
            let ns = self.ns(&samples, arm);
            let state = samples.state_noise(&ns.log_ratio(&baseline));
            let allowance = placement(arm).max(left_over).hypot(state);
            let mut result = ArmResult::new(arms[arm].name.clone(), rules.change(&ns, &baseline, allowance).per(units));
            let [before, after] = [0, arm].map(|arm| counts[arm].total());
            result.state_percent = 100.0 * state;
            result.change_pallocs = (after.pallocs - before.pallocs) / units;
            result.change_bytes = (after.bytes - before.bytes) / units;
            if let Some(why) = why_nothing_differs([0, arm].map(|arm| (arms[arm].variant, &counts[arm]))) {
                (result.change.verdict, result.advice, result.allocates_nothing) =
                    (Verdict::Inconclusive, Some(why), true);
                return result;
            }
            if result.change.verdict == Verdict::Inconclusive {
                result.advice = Some(rules.advice(&ns, &baseline, allowance, whole));
            }
            if let Job::Sql(sql) = self.job {
                result.statements = causes(&samples, self.lineup, sql, arm, units);
            }
            result
        };
        Comparison {
            baseline: arms[0].name.clone(),
            results: (1..=*judged).map(result).collect(),
            control,
            scope: Scope::new(self.job, arms[0].variant),
            shared_design: shared_flags(self.job, &self.lineup.variants()),
            unit: unit.into(),
            margin_percent: self.margin_percent,
            placement_percent: 100.0 * (1..=*judged).map(placement).fold(0.0, f64::max),
            control_percent: 100.0 * left_over,
            relinked: why_not_relinked.is_none(),
            why_not_relinked,
            processes: samples.count(),
            interruptions: Some(samples.interruptions()),
            warnings: self.warnings(&samples, whole),
            seconds,
            seed: self.seed,
            workload: self.workload,
            command: self.command,
            machine: self.machine,
            arms: (arms.iter().zip(counts_for))
                .map(|(arm, &counts_for)| TimedArm { name: arm.name.clone(), counts_for })
                .collect(),
            samples: Some(samples.without_items()),
        }
    }

    fn warnings(&self, samples: &Samples, seconds: f64) -> Vec<String> {
        let few = (samples.count() < WANTED_SAMPLES / 2).then(|| {
            let enough = round_up(seconds * WANTED_SAMPLES as f64 / samples.count() as f64);
            format!("only {} samples were taken; -T {enough} would allow {WANTED_SAMPLES}", samples.count())
        });
        let unmet = self.precision.filter(|_| !self.is_precise(samples));
        let unmet = unmet.map(|precision| format!("-T ran out before --precision {precision}"));
        let partly = self.lineup.arms.iter().filter_map(|arm| crate::partly_on_allocator(self.job, arm.variant));
        few.into_iter().chain(unmet).chain(indexmap::IndexSet::<_>::from_iter(partly)).collect()
    }
}

/// Why two designs cannot differ in this loop: it never reaches what they do differently.
fn why_nothing_differs([(left, before), (right, after)]: [(Variant, &PhaseCounts); 2]) -> Option<String> {
    let pallocs = |counts: &PhaseCounts| counts.total().pallocs;
    // A transaction's own allocations use no list, and always today's palloc.
    let in_copy = |counts: &PhaseCounts| pallocs(counts) - counts.get(Phase::Transaction).pallocs;
    let (allocates, copy_allocates) = (pallocs(before) + pallocs(after) > 0.0, in_copy(before) + in_copy(after) > 0.0);
    let flags = [
        (
            "--list",
            left.front_end.list != right.front_end.list,
            before.total().list_pallocs + after.total().list_pallocs > 0.0,
        ),
        ("--palloc", left.front_end.palloc != right.front_end.palloc, copy_allocates),
        ("--alloc", left.setup.allocator != right.setup.allocator, allocates),
    ];
    let compared = flags.iter().filter(|(_, differs, _)| *differs);
    let same_otherwise = left.setup == pgloop_driver::Setup { allocator: left.setup.allocator, ..right.setup };
    let names: Vec<_> = compared.clone().map(|(flag, ..)| *flag).collect();
    (same_otherwise && !names.is_empty() && compared.clone().all(|(.., is_reached)| !is_reached)).then(|| {
        format!(
            "this loop allocates nothing under {}, so its time says nothing of that; a generic plan is only fetched, \
             since nothing is executed",
            names.join(" or ")
        )
    })
}
