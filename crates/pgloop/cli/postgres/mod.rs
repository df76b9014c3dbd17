//! `pgloop postgres`.

mod arms;
mod executed;
mod looped;
mod study;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use pgloop_driver::Stage;
use pgloop_measure::{Saved, SavedResult, ServerReport};
use pgloop_postgres::{Error, Timer, extension, findings, front_end};
use pgloop_report::text;

use self::study::caution;
pub(super) use self::study::{Ready, ServerArgs, Study, Wanted};
use super::design_args::DesignArgs;
use super::input_args::InputArgs;
use super::inputs::refuse_unused;
use super::output::{Bar, Output, note};
use super::values::{CoverageFloor, FailIf, parse_percent, parse_seconds};
use super::{Exit, Outcome};
use crate::designs::Designs;

const TIME_FOR_ONE: Duration = Duration::from_secs(3);
const TIME_FOR_SEVERAL: Duration = Duration::from_secs(40);

#[derive(Args)]
#[command(after_help = "Examples:
  pgloop postgres --source ~/postgres --patch lists.patch --execute -T 180
  pgloop postgres --source ~/postgres --rev master --rev mine --execute -M prepared tpcb-like
  pgloop postgres --server pg17 --server pg18 --execute --schema dump.sql --data rows.sql -f queries.sql
  pgloop postgres --server /usr/lib/postgresql/18 --list cons many-joins")]
pub(super) struct Postgres {
    /// Measure for this many seconds [default: 3, or 40 with several servers]
    #[arg(short = 'T', long, value_name = "SECS", value_parser = parse_seconds)]
    time: Option<Duration>,

    /// Two builds are equivalent if they surely differ by less than this
    #[arg(long, value_name = "PERCENT", default_value_t = 1.0, value_parser = parse_percent)]
    margin: f64,

    /// Count, and time nothing
    #[arg(long, conflicts_with = "time")]
    counts_only: bool,

    /// Time, and count nothing
    #[arg(long, conflicts_with = "counts_only")]
    times_only: bool,

    /// Call sites to print for each stage, or for each change; JSON has them all
    #[arg(long, value_name = "N", default_value_t = 8)]
    sites: usize,

    /// Save the result, for `pgloop report`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// Only write the extension's source into this new folder, to be installed with `make install`
    #[arg(long, value_name = "FOLDER", exclusive = true)]
    write_extension: Option<PathBuf>,

    #[command(flatten)]
    fail_if: FailIf,
    #[command(flatten)]
    coverage: CoverageFloor,
    #[command(flatten)]
    servers: ServerArgs,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    design: DesignArgs,
}

impl Postgres {
    pub(super) fn execute(self, designs: &Designs, out: &mut Output) -> Outcome {
        if let Some(folder) = &self.write_extension {
            return Ok(extension::write_source(folder)?);
        }
        if self.fail_if.is_set() && (self.servers.arms.count() < 2 || self.counts_only) {
            return Err(Exit::usage("--fail-if needs a verdict: time at least two servers"));
        }
        let report = self.measure(designs, std::env::args_os().skip(1).collect())?;
        let saved = Saved::new(SavedResult::Postgres(Box::new(report.clone())));
        let stored = self.save.as_deref().map_or(Ok(()), |path| saved.write(path).map_err(Exit::usage));
        let gate = self.fail_if.check(report.results.iter().map(|arm| (arm.name.as_str(), arm.change.verdict)));
        stored.and(gate).and(out.result(&saved, || text::servers(&report, self.sites)))
    }

    /// `arguments` are those that were parsed into `self`, after the program's name.
    pub(super) fn measure(&self, designs: &Designs, arguments: Vec<OsString>) -> Outcome<ServerReport> {
        if self.servers.execute {
            refuse_unused("does not go with --execute, which runs only the servers", self.design.given())?;
        }
        let variant = self.design.variant(designs, Stage::Plan)?;
        let wanted = if self.counts_only {
            Wanted::Counts
        } else if self.times_only {
            Wanted::Times
        } else {
            Wanted::Both
        };
        let Postgres { servers, inputs, coverage, save, .. } = self;
        let study = Study {
            servers,
            inputs,
            coverage,
            variant,
            wanted,
            save: save.as_ref(),
            loaded: None,
            installations: &mut Vec::new(),
        };
        let (mut report, clusters, ready) = study.prepare(arguments)?;
        report.margin_percent = self.margin;
        if !self.counts_only {
            let time = self.time.unwrap_or(if clusters.len() > 1 { TIME_FOR_SEVERAL } else { TIME_FOR_ONE });
            note(format_args!("measuring for {} s", time.as_secs_f64()));
            let bar = Bar::new();
            let timer = Timer { time, seed: report.seed, progress: &mut move |done| bar.show(done) };
            let own = report.pgloop.as_ref().map(|_| variant);
            let timed = match &ready {
                Ready::Loop(sql) => front_end::time(&clusters, sql, variant.setup.stage, own, timer),
                Ready::Transactions(transactions) => transactions.time(timer),
            };
            findings::add_times(&mut report, &clusters, timed?);
        }
        if let Ready::Transactions(transactions) = &ready {
            transactions.divergences().into_iter().for_each(|warning| caution(&mut report, warning));
        }
        Ok(report)
    }
}

impl From<Error> for Exit {
    fn from(error: Error) -> Self {
        Exit::usage(error)
    }
}
