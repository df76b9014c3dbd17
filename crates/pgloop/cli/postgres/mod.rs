//! `pgloop postgres`.

mod arms;
mod executed;
mod looped;
mod study;
mod twins;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use pgloop_driver::{Failure, Stage};
use pgloop_measure::{Saved, SavedResult, ServerReport, shown_percent, write_atomically};
use pgloop_postgres::{Error, Recording, Timer, extension, findings, front_end};
use pgloop_report::{counted, text};

use self::study::caution;
pub(super) use self::study::{Prepared, Ready, ServerArgs, Study, Wanted};
use super::compare::{Subject, lineup};
use super::design_args::DesignArgs;
use super::destination::is_same_file;
use super::input_args::InputArgs;
use super::inputs::refuse_unused;
use super::output::{Bar, Output, note, warn};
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
  pgloop postgres --server /usr/lib/postgresql/18 --list cons many-joins
  pgloop postgres --source ~/postgres --patch blocks.patch --first-block 8kB,64kB
  pgloop postgres --server pg18 --record mine.trace --schema dump.sql --data rows.sql -f script.sql")]
pub(super) struct Postgres {
    /// Measure for this many seconds [default: 3, or 40 with several servers]
    #[arg(short = 'T', long, value_name = "SECS", value_parser = parse_seconds)]
    time: Option<Duration>,

    /// Stop sooner when every server's change is known within this many percent either way
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, conflicts_with = "counts_only")]
    precision: Option<f64>,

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

    /// Execute, and write a trace of the backend's allocations, which `-f` replays; time only if -T is given
    #[arg(long, value_name = "FILE", conflicts_with = "times_only")]
    record: Option<PathBuf>,

    /// Keep only this many different transactions in the trace, the most common ones
    #[arg(long, value_name = "N", requires = "record", value_parser = clap::value_parser!(u32).range(1..))]
    keep: Option<u32>,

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
    pub(super) fn execute(mut self, designs: &Designs, out: &mut Output) -> Outcome {
        if let Some(served) = Subject::serve(&self.design, &self.inputs, designs) {
            return served;
        }
        if let Some(path) = &self.record {
            refuse_unused("takes one server", [("--record", self.servers.arms.count() > 1)])?;
            refuse_unused(
                "and --save name the same file",
                [("--record", self.save.iter().any(|it| it == path || is_same_file(it, path)))],
            )?;
            (self.servers.execute, self.counts_only) = (true, self.time.is_none());
        }
        if let Some(folder) = &self.write_extension {
            return Ok(extension::write_source(folder)?);
        }
        if self.fail_if.is_set() && (self.servers.arms.count() < 2 || self.counts_only) {
            return Err(Exit::usage("--fail-if needs a verdict: time at least two servers"));
        }
        refuse_unused(
            "needs at least two servers",
            [("--precision", self.precision.is_some() && self.servers.arms.count() < 2)],
        )?;
        let report = self.measure(designs, std::env::args_os().skip(1).collect())?;
        let saved = Saved::new(SavedResult::Postgres(Box::new(report.clone())));
        let stored = self.save.as_deref().map_or(Ok(()), |path| saved.write(path).map_err(Exit::usage));
        let gate = self.fail_if.check(report.results.iter().map(|arm| (arm.name.as_str(), arm.change.verdict)));
        stored.and(gate).and(out.result(&saved, || text::servers(&report, self.sites)))
    }

    /// `arguments` are those that were parsed into `self`, after the program's name.
    pub(super) fn measure(&self, designs: &Designs, arguments: Vec<OsString>) -> Outcome<ServerReport> {
        let (lineup, left_out) = match self.design.counts().iter().find(|(_, values)| *values > 1) {
            Some((flag, _)) => {
                let why = format!("does not go with a list for {flag}, whose arms are timed");
                refuse_unused(
                    &why,
                    [("--counts-only", self.counts_only), ("--servers-only", self.servers.servers_only)],
                )?;
                lineup(&self.design, &self.inputs, designs).map(|(lineup, left_out)| (Some(lineup), left_out))?
            }
            None => (None, Vec::new()),
        };
        left_out.iter().for_each(|cause| warn(format_args!("left out {cause}")));
        if self.servers.execute {
            let is_idle = |flag| lineup.is_none() || flag == "--stage";
            let given = self.design.counts().map(|(flag, values)| (flag, values > 0 && is_idle(flag)));
            refuse_unused("does not go with --execute, which runs pgloop only to compare a list of designs", given)?;
        }
        let variant = lineup
            .as_ref()
            .map_or_else(|| self.design.variant(designs, Stage::Plan), |lineup| Ok(lineup.baseline()))?;
        let wanted = if self.counts_only {
            Wanted::Counts
        } else if self.times_only {
            Wanted::Times
        } else {
            Wanted::Both
        };
        let (Postgres { servers, inputs, coverage, .. }, save, record) =
            (self, self.save.as_ref(), self.record.as_ref());
        let study = Study {
            servers,
            inputs,
            coverage,
            variant,
            wanted,
            save,
            record,
            loaded: None,
            installations: &mut Vec::new(),
        };
        let (mut report, Prepared { clusters, ready, schema, recording }) = study.prepare(arguments.clone())?;
        report.margin_percent = self.margin;
        record.zip(recording).map_or(Ok(()), |(path, recording)| self.write_trace(path, recording))?;
        if !self.counts_only {
            let has_verdicts = clusters.len() > 1 || lineup.is_some();
            let (time, seed) =
                (self.time.unwrap_or(if has_verdicts { TIME_FOR_SEVERAL } else { TIME_FOR_ONE }), report.seed);
            let own = report.pgloop.as_ref().map(|_| variant);
            let time_servers = |between: &mut dyn FnMut() -> Result<(), Failure>| {
                note(format_args!("measuring for {} s", time.as_secs_f64()));
                let bar = Bar::new();
                let timer =
                    Timer { time, precision: self.precision, seed, progress: &mut move |done| bar.show(done), between };
                match &ready {
                    Ready::Loop(sql) => front_end::time(&clusters, sql, variant.setup.stage, own, timer),
                    Ready::Transactions(transactions) => transactions.time(timer),
                }
            };
            let timed = match &lineup {
                Some(lineup) => {
                    twins::Twins { inputs, lineup, schema, arguments }.time(&ready, &mut report, time_servers)?
                }
                None => time_servers(&mut || Ok(()))?,
            };
            findings::add_times(&mut report, &clusters, timed);
            let is_unmet = |wanted: &f64| report.results.iter().any(|result| result.change.precision() > *wanted);
            if let Some(wanted) = self.precision.filter(is_unmet) {
                caution(&mut report, format!("-T ran out before --precision {wanted}"));
            }
        }
        if let Ready::Transactions(transactions) = &ready {
            transactions.divergences().into_iter().for_each(|warning| caution(&mut report, warning));
        }
        Ok(report)
    }

    fn write_trace(&self, path: &Path, recording: Recording) -> Outcome {
        let trace = recording.into_trace(self.keep.map_or(usize::MAX, |count| count as usize));
        trace.programs().map_err(|cause| Exit::failed(format_args!("the trace could not be replayed: {cause}")))?;
        write_atomically(path, trace.to_json().as_bytes()).map_err(Exit::usage)?;
        let mut content = counted(trace.transactions.len() as u64, "different transaction");
        content.extend(trace.kept_percent.map(|percent| format!(", {} of those that ran", shown_percent(percent))));
        note(format_args!("{}: {content}", path.display()));
        Ok(())
    }
}

impl From<Error> for Exit {
    fn from(error: Error) -> Self {
        Exit::usage(error)
    }
}
