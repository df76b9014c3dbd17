//! `pgloop run`.

use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use pgloop_driver::sort::Runs;
use pgloop_driver::{Job, Length, Phase, Progress, Stage, Variant, run_clients};
use pgloop_measure::{Counts, PhaseCounts, StageTime, count_transaction, time_stages};
use serde_json::{Value, json};

use super::Outcome;
use super::design_args::DesignArgs;
use super::input_args::InputArgs;
use super::inputs::add_omissions;
use super::output::{FORMAT_VERSION, Output, count_json, note, phases_json};
use super::table::{Table, counted, figure};
use crate::designs::Designs;

const DEFAULT_TIME: Duration = Duration::from_secs(1);
const MAX_CLIENTS: i64 = 10_000;
const MAX_THREADS: i64 = 1_024;
/// Timing the stages takes a tenth as long as the run, within these bounds.
const STAGE_TIME: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(500)];

#[derive(Args)]
#[command(after_help = "Examples:
  pgloop run -t 1000000
  pgloop run analytic --list cons --stage rewrite -T 5
  pgloop run --schema dump.sql -f script.sql -M extended -c 4 -j 2
  pgloop run sort --work-mem 64MB --alloc generation-15")]
pub(super) struct Run {
    /// Transactions for each client
    #[arg(short, long, visible_alias = "repeat", value_name = "COUNT", conflicts_with = "time")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..1 << 48))]
    transactions: Option<u64>,

    /// Run for this many seconds [default: 1]
    #[arg(short = 'T', long, value_name = "SECS", value_parser = parse_seconds)]
    time: Option<Duration>,

    /// Clients, each with its own contexts, caches and variables
    #[arg(short, long = "client", value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_CLIENTS))]
    clients: u32,

    /// Threads to spread the clients over
    #[arg(short, long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_THREADS))]
    jobs: u32,

    /// Report progress on standard error at this interval
    #[arg(short = 'P', long, value_name = "SECS", value_parser = parse_seconds)]
    progress: Option<Duration>,

    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    design: DesignArgs,
}

pub(super) fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok().filter(|seconds| (1e-6..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a positive number of seconds")
}

/// Everything that `run` found, for both forms of the report.
struct Report {
    job: Job,
    variant: Variant,
    total: Progress,
    counts: PhaseCounts,
    times: Vec<StageTime>,
}

impl Run {
    pub(super) fn execute(self, designs: &Designs, out: &mut Output) -> Outcome {
        let variant = self.design.variant(designs, Stage::Plan)?;
        let job = self.inputs.job(variant, self.clients as usize)?;
        let total = self.run_with_progress(&job, variant)?;
        let counts = count_transaction(&job, variant)?;
        let times = match job {
            Job::Sql(_) => {
                let transaction = Duration::from_nanos((total.ns_per_transaction() * f64::from(self.threads())) as u64);
                time_stages(&job, variant, transaction, (total.elapsed / 10).clamp(STAGE_TIME[0], STAGE_TIME[1]))?
            }
            Job::Sort(_) | Job::Queue(_) => Vec::new(),
        };
        let report = Report { job, variant, total, counts, times };
        if out.is_json() { out.line(self.json(&report)) } else { self.write_text(&report, out) }
    }

    fn threads(&self) -> u32 {
        self.jobs.min(self.clients)
    }

    fn run_with_progress(&self, job: &Job, variant: Variant) -> Outcome<Progress> {
        let length = match (self.transactions, self.time, job) {
            (Some(count), ..) => Length::Transactions(count),
            (None, None, Job::Sort(_)) => Length::Transactions(1),
            (None, time, _) => Length::Time(time.unwrap_or(DEFAULT_TIME)),
        };
        let share_done = |progress: Progress| match length {
            Length::Transactions(count) => progress.transactions as f64 / (count as f64 * f64::from(self.clients)),
            Length::Time(time) => progress.elapsed.div_duration_f64(time),
        };
        // The bar draws itself only on a terminal.
        let bar = if self.progress.is_some() { ProgressBar::hidden() } else { ProgressBar::new(1000) };
        bar.set_style(ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left").expect("a valid template"));
        let mut last = Progress { transactions: 0, elapsed: Duration::ZERO };
        let mut reports = 0;
        let total = run_clients(job, variant, length, (self.clients as usize, self.jobs as usize), &mut |now| {
            bar.set_position((share_done(now) * 1000.0) as u64);
            let due = self.progress.map_or(0, |interval| now.elapsed.div_duration_f64(interval) as u64);
            if due > reports {
                let since = Progress {
                    transactions: now.transactions - last.transactions,
                    elapsed: now.elapsed - last.elapsed,
                };
                let ns = since.ns_per_transaction();
                note(format_args!(
                    "progress: {:.1} s, {:.1} tps, {} ns each",
                    now.elapsed.as_secs_f64(),
                    1e9 / ns,
                    figure(ns)
                ));
                (last, reports) = (now, due);
            }
        });
        bar.finish_and_clear();
        Ok(total?)
    }

    fn json(&self, Report { job, variant, total, counts, times }: &Report) -> Value {
        let mut stages = phases_json(counts);
        for time in times {
            stages[time.stage.name()]["ns"] = time.ns.into();
            stages[time.stage.name()]["ns_interval"] = json!(time.interval);
        }
        let mut report = json!({
            "format_version": FORMAT_VERSION,
            "transactions": total.transactions,
            "ns_per_transaction": total.ns_per_transaction(),
            "stages": stages,
            "total": json!(counts.total()),
            "seconds": total.elapsed.as_secs_f64(),
            "workload": self.inputs.title(),
            "list": variant.front_end.list,
            "alloc": variant.setup.allocator.name(),
            "palloc": variant.front_end.palloc,
            "clients": self.clients,
            "threads": self.threads(),
        });
        match job {
            Job::Sql(sql) => {
                report["stage"] = variant.setup.stage.name().into();
                report["xact"] = variant.setup.xact.name().into();
                report["extra_pallocs"] = variant.setup.extra_pallocs.into();
                report["mode"] = sql.mode.name().into();
                report["seed"] = self.inputs.random_seed.0.into();
                report["statements_per_transaction"] = count_json(sql.statements_per_transaction());
                report["through_rewrite"] = json!(counts.through(Phase::Stage(Stage::Rewrite)));
                add_omissions(&mut report, &sql.workload);
            }
            Job::Sort(sort) => {
                let Runs { tuple_bytes, first_run, later_runs, runs, merge_order, merge_passes } =
                    sort.runs(variant.setup.allocator);
                report["sort"] = json!({
                    "rows": sort.rows,
                    "work_mem": sort.work_mem,
                    "tuple_bytes": tuple_bytes,
                    "tuples_in_first_run": first_run,
                    "tuples_per_run": later_runs,
                    "runs": runs,
                    "merge_order": merge_order,
                    "merge_passes": merge_passes,
                });
            }
            Job::Queue(queue) => report["queue"] = json!({ "changes": queue.changes }),
        }
        report
    }

    fn write_text(&self, report: &Report, out: &mut Output) -> Outcome {
        let Report { job, variant: Variant { front_end, setup }, total, .. } = report;
        let (ns, seconds) = (total.ns_per_transaction(), total.elapsed.as_secs_f64());
        let mut design = format!("--alloc {} --palloc {}", setup.allocator, front_end.palloc);
        let mut facts = Table::new(2);
        match job {
            Job::Sql(sql) => {
                let statements = sql.statements_per_transaction();
                let noun = if figure(statements) == "1" { "statement" } else { "statements" };
                facts.row([
                    "workload",
                    &format!("{}, {} {noun} in a transaction", self.inputs.title(), figure(statements)),
                ]);
                design = format!("--list {} {design} --xact {} -M {}", front_end.list, setup.xact, sql.mode);
            }
            Job::Sort(sort) => {
                let runs = sort.runs(setup.allocator);
                facts.row([
                    "workload",
                    &format!("sort, {} in {} kB", counted(sort.rows, "row"), figure((sort.work_mem >> 10) as f64)),
                ]);
                facts.row([
                    "tuples",
                    &format!(
                        "{} bytes each; {} in the first run, then {}",
                        runs.tuple_bytes,
                        figure(runs.first_run as f64),
                        figure(runs.later_runs as f64)
                    ),
                ]);
                facts.row(["runs", &format!("{}, at a merge order of {}", figure(runs.runs as f64), runs.merge_order)]);
                facts.row(["merge passes", &runs.merge_passes.to_string()]);
            }
            Job::Queue(queue) => {
                facts.row(["workload", &format!("queue, {} in a transaction", counted(queue.changes, "change"))])
            }
        }
        facts.row(["design", &design]);
        let (clients, threads) = (counted(self.clients.into(), "client"), counted(self.threads().into(), "thread"));
        facts.row([
            "ran",
            &format!("{} in {seconds:.2} s, {clients} on {threads}", counted(total.transactions, "transaction")),
        ]);
        facts.row(["time", &format!("{} ns for each transaction", figure(ns))]);
        write!(out, "{facts}\n{}", stage_table(report))
    }
}

/// A transaction's counts and times, with the subtotal that leaves out the least exact stage.
fn stage_table(Report { counts, times, .. }: &Report) -> Table {
    let mut table = Table::new(1);
    let timed = if times.is_empty() { 4 } else { 6 };
    table.row(["stage", "pallocs", "list pallocs", "bytes", "ns", "95% interval"].into_iter().take(timed));
    let mut add = |label: &str, counts: &Counts, ns: Option<f64>, interval: Option<[f64; 2]>| {
        let counts = [counts.pallocs, counts.list_pallocs, counts.bytes].map(figure);
        let interval = interval.map(|[low, high]| format!("{} to {}", figure(low.round()), figure(high.round())));
        table.row([label.to_owned()].into_iter().chain(counts).chain(ns.map(|ns| figure(ns.round()))).chain(interval));
    };
    let ns_through =
        |last| (!times.is_empty()).then(|| times.iter().filter(|time| time.stage <= last).map(|time| time.ns).sum());
    for (phase, own) in counts.iter() {
        let time = times.iter().find(|time| Phase::Stage(time.stage) == phase);
        add(phase.name(), own, time.map(|time| time.ns), time.and_then(|time| time.interval));
        if phase == Phase::Stage(Stage::Rewrite) {
            add("through rewrite", &counts.through(phase), ns_through(Stage::Rewrite), None);
        }
    }
    if counts.iter().count() > 1 {
        add("total", &counts.total(), ns_through(Stage::Plan), None);
    }
    table
}
