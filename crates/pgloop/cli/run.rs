//! `pgloop run`.

use std::time::Duration;

use clap::Args;
use pgloop_driver::{Job, Lap, Length, Progress, Stage};
use pgloop_measure::Looping;
use pgloop_report::{figure, text};

use super::Outcome;
use super::design_args::DesignArgs;
use super::input_args::InputArgs;
use super::output::{Bar, Output, note};
use super::values::parse_seconds;
use crate::designs::Designs;

const DEFAULT_TIME: Duration = Duration::from_secs(1);
const MAX_CLIENTS: i64 = 10_000;
const MAX_THREADS: i64 = 1_024;

#[derive(Args)]
#[command(after_help = "Examples:
  pgloop run -t 1000000
  pgloop run analytic --list cons --stage rewrite -T 5
  pgloop run --schema dump.sql -f script.sql -M extended -c 4 -j 2
  pgloop run real-select-only -M prepared --first-block 16kB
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

impl Run {
    pub(super) fn execute(self, designs: &Designs, out: &mut Output) -> Outcome {
        let variant = self.design.for_workload(&self.inputs).variant(designs, Stage::Plan)?;
        let (clients, threads) = (self.clients as usize, self.jobs as usize);
        let job = &self.inputs.job(&[variant], clients)?.0;
        let length = match (self.transactions, self.time, job) {
            (Some(count), ..) => Length::Transactions(count),
            (None, None, Job::Sort(_)) => Length::Transactions(1),
            (None, time, _) => Length::Time(time.unwrap_or(DEFAULT_TIME)),
        };
        let (seed, workload) = (self.inputs.random_seed.0, self.inputs.title());
        let result =
            Looping { job, variant, length, clients, threads, seed, workload }.run(&mut self.reporter(length))?;
        out.result(&result, || text::run(&result))
    }

    /// A bar, or else the lines of `-P`.
    fn reporter(&self, length: Length) -> impl FnMut(Progress) {
        let (bar, mut last, mut reports) = (self.progress.is_none().then(Bar::new), Progress::default(), 0);
        move |now| {
            let elapsed = now.time.elapsed;
            let done = match length {
                Length::Transactions(count) => now.transactions as f64 / (count as f64 * f64::from(self.clients)),
                Length::Time(time) => elapsed.div_duration_f64(time),
            };
            bar.iter().for_each(|bar| bar.show(done));
            let due = self.progress.map_or(0, |interval| elapsed.div_duration_f64(interval) as u64);
            if due > reports {
                let time = Lap { elapsed: elapsed - last.time.elapsed, ..Lap::default() };
                let ns = Progress { transactions: now.transactions - last.transactions, time }.ns_per_transaction();
                note(format_args!(
                    "progress: {:.1} s, {:.1} tps, {} ns each",
                    elapsed.as_secs_f64(),
                    1e9 / ns,
                    figure(ns)
                ));
                (last, reports) = (now, due);
            }
        }
    }
}
