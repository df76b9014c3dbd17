//! `pgloop compare`.

mod arms;
pub(super) mod text;
mod worker;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use pgloop_driver::Job;
use pgloop_measure::{
    ArmResult, BATCH_TIME, Comparison, Judge, Machine, Pace, Remedy, Replicate, Saved, SavedResult, Verdict,
    count_transaction, placement_noise,
};
use serde_json::json;

use self::arms::Arms;
use self::worker::{Shared, Workers};
use super::design_args::DesignArgs;
use super::input_args::InputArgs;
use super::inputs::add_omissions;
use super::output::{Output, warn};
use super::profile::parse_percent;
use super::run::parse_seconds;
use super::{Exit, Outcome};
use crate::designs::Designs;

const DEFAULT_TIME: Duration = Duration::from_secs(5);
const TIME_FOR_PRECISION: Duration = Duration::from_secs(60);
/// Processes differ more than the rounds within one, so many short ones tell the most.
const PROCESS_TIME: Duration = Duration::from_millis(50);
/// Fewer give no useful interval, so these run however long they take.
const MIN_PROCESSES: usize = 3;
/// A short run is cut into this many. With fewer, an interval may be narrow by luck, so `--precision` waits for them.
const WANTED_PROCESSES: usize = 16;

#[derive(Args)]
#[command(after_help = "Each design flag takes a comma list, whose first value is the baseline. Several lists give
every combination. With no list, the compiled layouts are compared.

Examples:
  pgloop compare --list cons,array
  pgloop compare --extra-pallocs 0,4,20 --margin 0.5 --precision 0.2
  pgloop compare --schema dump.sql -f export.csv --alloc aset,bump --save bump.json
  pgloop compare sort --work-mem 64MB --alloc aset-15,generation-15 -T 20")]
pub(super) struct Compare {
    /// Measure for at most this many seconds [default: 5, or 60 with --precision]
    #[arg(short = 'T', long, value_name = "SECS", value_parser = parse_seconds)]
    time: Option<Duration>,

    /// Stop when every 95% interval is within this many percent either way
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    precision: Option<f64>,

    /// A change that is surely within this many percent is `equivalent`
    #[arg(long, value_name = "PERCENT", default_value = "1", value_parser = parse_percent)]
    margin: f64,

    /// Save the result, for `pgloop report`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// Before each process, run `PROGRAM SEED`, which prints the path of a newly linked pgloop; see `just relink`
    #[arg(long, value_name = "PROGRAM")]
    relink: Option<PathBuf>,

    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    design: DesignArgs,
}

impl Compare {
    pub(super) fn execute(self, designs: &Designs, out: &mut Output) -> Outcome {
        if worker::is_child() {
            return worker::serve(&self.inputs, &self.arms(designs)?, out);
        }
        self.save.as_deref().map_or(Ok(()), check_destination)?;
        let (job, comparison) = self.measure(designs, &std::env::args_os().skip(1).collect::<Vec<_>>())?;
        warn_if_unoptimized();
        let saved = Saved::new(SavedResult::Compare(Box::new(comparison.clone())));
        let stored = self.save.as_deref().map_or(Ok(()), |path| saved.write(path).map_err(Exit::usage));
        let mut report = json!(saved);
        if let Job::Sql(sql) = &job {
            add_omissions(&mut report, &sql.workload);
        }
        if out.is_json() { out.line(report) } else { write!(out, "{}", text::render(&comparison)) }.and(stored)
    }

    /// `arguments` are those that were parsed into `self`, after the program's name.
    pub(super) fn measure(&self, designs: &Designs, arguments: &[OsString]) -> Outcome<(Job, Comparison)> {
        let arms = self.arms(designs)?;
        arms.left_out.iter().for_each(|cause| warn(format_args!("left out {cause}")));
        let (job, shared) = Shared::load(&self.inputs, arms.all[0].variant)?;
        let start = Instant::now();
        let samples = self.sample(&arms, &Workers { arguments, relink: self.relink.as_deref(), shared })?;
        let comparison = self.judge(&arms, &job, &samples, start.elapsed().as_secs_f64(), command_line(arguments))?;
        Ok((job, comparison))
    }

    fn arms(&self, designs: &Designs) -> Outcome<Arms> {
        Arms::new(&self.design, designs, self.inputs.memory_workload().is_none())
    }

    fn rules(&self, arms: &Arms) -> Judge {
        Judge { margin_percent: self.margin, arms: arms.judged }
    }

    /// Runs one process after another, until the time is up or the intervals are narrow enough.
    fn sample(&self, arms: &Arms, workers: &Workers<'_>) -> Outcome<Vec<Replicate>> {
        let limit = self.time.unwrap_or(if self.precision.is_some() { TIME_FOR_PRECISION } else { DEFAULT_TIME });
        let bar = ProgressBar::new(limit.as_millis() as u64).with_finish(indicatif::ProgressFinish::AndClear);
        bar.set_style(ProgressStyle::with_template("{wide_bar} {percent:>3}%").expect("a valid template"));
        let (start, mut samples, mut overhead, mut next_look) =
            (Instant::now(), Vec::new(), Duration::ZERO, WANTED_PROCESSES);
        loop {
            let (began, budget) = (start.elapsed(), PROCESS_TIME.max(overhead).min(limit / WANTED_PROCESSES as u32));
            if samples.len() >= MIN_PROCESSES && began + budget + overhead > limit {
                break;
            }
            let seed = self.inputs.random_seed.0.wrapping_mul(1_000_003).wrapping_add(samples.len() as u64);
            samples.push(workers.sample(Pace { batch: BATCH_TIME, budget, seed })?);
            overhead = (start.elapsed() - began).saturating_sub(budget);
            bar.set_position(start.elapsed().as_millis() as u64);
            if let Some(precision) = self.precision.filter(|_| samples.len() >= next_look) {
                if (1..=arms.judged).all(|arm| self.rules(arms).change(&samples, arm, 0, 0.0).precision() <= precision)
                {
                    return Ok(samples);
                }
                next_look += next_look / 4;
            }
        }
        bar.finish_and_clear();
        if samples.len() < WANTED_PROCESSES / 2 {
            let enough = round_up(start.elapsed().as_secs_f64() * WANTED_PROCESSES as f64 / samples.len() as f64);
            warn(format_args!("only {} processes ran; -T {enough} would allow {WANTED_PROCESSES}", samples.len()));
        }
        self.precision.iter().for_each(|precision| warn(format_args!("-T ran out before --precision {precision}")));
        Ok(samples)
    }

    fn judge(
        &self,
        arms: &Arms,
        job: &Job,
        samples: &[Replicate],
        seconds: f64,
        command: String,
    ) -> Outcome<Comparison> {
        let (unit, units) = match job {
            Job::Sql(sql) => ("statement", sql.statements_per_transaction().max(f64::MIN_POSITIVE.sqrt())),
            Job::Sort(sort) => ("row", sort.rows as f64),
            Job::Queue(queue) => ("change", queue.changes as f64),
        };
        let rules = self.rules(arms);
        let change = rules.change(samples, arms.control.0, arms.control.1, 0.0).per(units);
        let is_unsampled = |arm| self.relink.is_none() && !arms.share_code(0, arm);
        let noise =
            if (1..=arms.judged).any(is_unsampled) { placement_noise(change.baseline_ns, &change) } else { 0.0 };
        if noise == 0.0 && change.verdict.is_a_difference() {
            warn("the control differs from its twin, so trust no change that is not larger than the control's");
        }
        let name = arms.all[arms.control.0].name.clone();
        let control = ArmResult { name, change, change_pallocs: 0.0, change_bytes: 0.0, advice: None };
        let before = count_transaction(job, arms.all[0].variant)?.total();
        let result = |arm: usize| {
            let placement = if is_unsampled(arm) { noise } else { 0.0 };
            let change = rules.change(samples, arm, 0, placement).per(units);
            let after = count_transaction(job, arms.all[arm].variant)?.total();
            let is_open = change.verdict == Verdict::Inconclusive;
            Ok(ArmResult {
                name: arms.all[arm].name.clone(),
                change,
                change_pallocs: (after.pallocs - before.pallocs) / units,
                change_bytes: (after.bytes - before.bytes) / units,
                advice: is_open.then(|| advice(rules.remedy(samples, arm, 0, placement), seconds)),
            })
        };
        Ok(Comparison {
            baseline: arms.all[0].name.clone(),
            results: (1..=arms.judged).map(result).collect::<Outcome<_>>()?,
            control,
            workload: self.inputs.title(),
            unit: unit.into(),
            margin_percent: self.margin,
            placement_percent: 100.0 * noise,
            relinked: self.relink.is_some(),
            processes: samples.len(),
            seconds,
            command,
            seed: self.inputs.random_seed.0,
            machine: machine(),
        })
    }
}

fn advice(remedy: Remedy, seconds: f64) -> String {
    match remedy {
        Remedy::Relink => "code placement could explain this, and more time cannot help; in a checkout, give the \
                           same flags to `just relink`"
            .into(),
        Remedy::Longer(factor) if factor * seconds <= 3600.0 => {
            format!("about -T {} would settle it", round_up(factor.max(1.5) * seconds))
        }
        Remedy::Longer(_) => "settling it would take over an hour; use a quieter machine or a wider --margin".into(),
    }
}

/// To one significant digit, and at least a second.
fn round_up(seconds: f64) -> f64 {
    let step = 10_f64.powf(seconds.max(1.0).log10().floor());
    (seconds / step).ceil() * step
}

/// So that a mistyped folder does not cost the whole run.
pub(super) fn check_destination(path: &Path) -> Outcome {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let cause = match (path.is_dir(), folder.is_dir()) {
        (true, _) => "it is a folder",
        (_, false) => "its folder does not exist",
        _ => return Ok(()),
    };
    Err(Exit::usage(format_args!("{}: cannot be written: {cause}", path.display())))
}

pub(super) fn warn_if_unoptimized() {
    if cfg!(debug_assertions) {
        warn("this is a debug build, so its times say little; build with --release");
    }
}

/// As a shell would take it.
pub(super) fn command_line(arguments: &[OsString]) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./,=@:+".contains(c));
    arguments.iter().map(|word| word.to_string_lossy()).fold("pgloop".to_owned(), |line, word| match is_plain(&word) {
        true => format!("{line} {word}"),
        false => format!("{line} '{}'", word.replace('\'', r"'\''")),
    })
}

pub(super) fn machine() -> Machine {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    Machine {
        cpu: format!("{} ({cores} CPUs)", cpu_name().unwrap_or_else(|| "unknown CPU".into())),
        system: format!("{} {}", std::env::consts::ARCH, std::env::consts::OS),
        compiler: env!("PGLOOP_COMPILER").into(),
        build: env!("PGLOOP_BUILD").into(),
        version: env!("CARGO_PKG_VERSION").into(),
        commit: env!("PGLOOP_COMMIT").into(),
    }
}

fn cpu_name() -> Option<String> {
    if cfg!(target_os = "macos") {
        let output = std::process::Command::new("sysctl").args(["-n", "machdep.cpu.brand_string"]).output().ok()?;
        return Some(String::from_utf8_lossy(&output.stdout).trim().to_owned());
    }
    let info = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    Some(info.lines().find(|line| line.starts_with("model name"))?.split_once(':')?.1.trim().to_owned())
}
