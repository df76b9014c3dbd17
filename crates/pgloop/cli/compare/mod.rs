//! `pgloop compare`.

mod arms;
mod subject;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use pgloop_measure::{Comparison, Processes, Saved, SavedResult, Scope, Trial};
use pgloop_report::text;

pub(super) use self::arms::{arms, lineup};
pub(super) use self::subject::Subject;
use super::design_args::DesignArgs;
use super::destination::check_destination;
use super::input_args::InputArgs;
use super::output::{Bar, Output, warn, warn_if_unoptimized};
use super::values::{CoverageFloor, FailIf, parse_percent, parse_seconds};
use super::{Exit, Outcome};
use crate::designs::Designs;
use crate::machine::{command_line, machine};

#[derive(Args)]
#[command(after_help = "Each design flag takes a comma list, whose first value is the baseline. Several lists give
every combination. With no list, the compiled layouts are compared.

Examples:
  pgloop compare --list cons,array
  pgloop compare --extra-pallocs 0,4,20 --margin 0.5 --precision 0.2
  pgloop compare --schema dump.sql -f export.csv --alloc aset,bump --save bump.json
  pgloop compare --list array,slim --fail-if slower
  pgloop compare real-tpcb-like --first-block 8kB,64kB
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

    /// Where pgloop cannot shuffle its own code: `PROGRAM SEED` prints the path of a newly linked pgloop
    #[arg(long, value_name = "PROGRAM")]
    relink: Option<PathBuf>,

    #[command(flatten)]
    fail_if: FailIf,
    #[command(flatten)]
    coverage: CoverageFloor,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    design: DesignArgs,
}

impl Compare {
    pub(super) fn execute(self, designs: &Designs, out: &mut Output) -> Outcome {
        if let Some(served) = Subject::serve(&self.design, &self.inputs, designs) {
            return served;
        }
        let comparison = self.measure(designs, std::env::args_os().skip(1).collect())?;
        warn_if_unoptimized();
        let saved = Saved::new(SavedResult::Compare(Box::new(comparison.clone())));
        let stored = self.save.as_deref().map_or(Ok(()), |path| saved.write(path).map_err(Exit::usage));
        let gate = self.fail_if.check(comparison.results.iter().map(|arm| (arm.name.as_str(), arm.change.verdict)));
        let printed = out.result(&saved, || text::comparison(&comparison));
        // A reader that has gone away is no failure, so that must not hide one.
        stored.and(gate).and(printed)
    }

    /// `arguments` are those that were parsed into `self`, after the program's name.
    pub(super) fn measure(&self, designs: &Designs, arguments: Vec<OsString>) -> Outcome<Comparison> {
        let (lineup, left_out) = lineup(&self.design, &self.inputs, designs)?;
        left_out.iter().for_each(|cause| warn(format_args!("left out {cause}")));
        let (job, schema) = self.inputs.job(&lineup.variants(), 1)?;
        let inputs = [self.inputs.paths(&schema), self.relink.iter().cloned().collect()].concat();
        self.save.iter().try_for_each(|path| check_destination(path, &inputs))?;
        self.coverage.check(&Scope::new(&job, lineup.baseline()))?;
        let trial = Trial {
            job: &job,
            lineup: &lineup,
            time: self.time,
            precision: self.precision,
            margin_percent: self.margin,
            seed: self.inputs.random_seed.0,
            workload: self.inputs.title(),
            command: command_line(["pgloop".into()].into_iter().chain(arguments.clone())),
            machine: machine(),
        };
        let mut processes = Processes::new(arguments, Subject::new(&job, schema), self.relink.as_deref())?;
        let bar = Bar::new();
        let comparison = trial.run(&mut processes, &mut move |done| bar.show(done))?;
        comparison.warnings.iter().for_each(warn);
        Ok(comparison)
    }
}
