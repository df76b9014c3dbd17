//! `pgloop profile`.

mod statements;

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use pgloop_driver::{Job, Stage, Variant};
use pgloop_measure::{Gate, Saved, SavedResult, Scope, record_lists, trace_sites};
use pgloop_report::text;
use serde::Serialize;

use super::design_args::DesignArgs;
use super::destination::{check_destination, is_same_file};
use super::input_args::InputArgs;
use super::output::{Output, note, warn};
use super::values::{CoverageFloor, parse_percent};
use super::{Exit, Outcome};
use crate::designs::Designs;
use crate::layout::LAYOUTS;

#[derive(Args)]
#[command(after_help = "Examples:
  pgloop profile --by site --list cons
  pgloop profile --by length --schema dump.sql -f export.csv
  pgloop profile --by site --folded analytic > stacks.txt
  pgloop profile --save base.json
  pgloop profile --against base.json --max-increase 2")]
pub(super) struct Profile {
    /// What to group the allocations by
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    by: Grouping,

    /// For sites: print folded stacks, as flame graph tools read them
    #[arg(long)]
    folded: bool,

    /// For sites: the most rows under another; 0 shows all, however small
    #[arg(long, value_name = "N", default_value_t = 8)]
    top: usize,

    /// Save the whole profile, for `--against` and `pgloop report`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// Fail if pallocs or bytes grew since this saved profile, or if its stage, mode or coverage was another
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,

    /// The growth that `--against` allows [default: 0]
    #[arg(long, value_name = "PERCENT", requires = "against", value_parser = parse_percent)]
    max_increase: Option<f64>,

    #[command(flatten)]
    coverage: CoverageFloor,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    design: DesignArgs,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Grouping {
    #[default]
    Stage,
    /// A line for each statement
    Statement,
    /// The tree of callers
    Site,
    /// The lengths of lists, and what each layout would spend on them
    Length,
    /// What is done to lists
    Operation,
}

/// What is printed as JSON.
#[derive(Serialize)]
struct Printed<'p> {
    #[serde(flatten)]
    saved: &'p Saved,
    #[serde(skip_serializing_if = "Option::is_none")]
    against: Option<&'p Gate>,
}

impl Profile {
    pub(super) fn execute(mut self, designs: &Designs, out: &mut Output) -> Outcome {
        if self.folded && self.by == Grouping::Stage {
            self.by = Grouping::Site;
        }
        if self.folded && self.by != Grouping::Site {
            return Err(Exit::usage("--folded goes with --by site"));
        }
        let variant = self.design.for_workload(&self.inputs).variant(designs, Stage::Plan)?;
        if self.by == Grouping::Statement {
            if self.save.is_some() || self.against.is_some() {
                return Err(Exit::usage("--save and --against take the whole workload; leave out --by statement"));
            }
            return statements::execute(&self.inputs, variant, out);
        }
        let baseline = self.against.as_deref().map(read_baseline).transpose()?;
        let (job, schema) = self.inputs.job(&[variant], 1)?;
        self.save.iter().try_for_each(|path| check_destination(path, &self.inputs.paths(&schema)))?;
        self.coverage.check(&Scope::new(&job, variant))?;
        let profile = self.measure(&job, variant)?;
        let gate = baseline.as_ref().map(|baseline| Gate::new(baseline, &profile, self.max_increase.unwrap_or(0.0)));

        let saved = Saved::new(SavedResult::Profile(Box::new(profile.clone())));
        self.store(&saved, gate.as_ref())?;
        let printed = out.result(&Printed { saved: &saved, against: gate.as_ref() }, || self.text(&profile));
        let Some((gate, baseline)) = gate.zip(baseline) else { return printed };
        let flags = |profile: &pgloop_measure::Profile| format!("{} with {}", profile.workload, profile.design());
        if flags(&baseline) != flags(&profile) {
            warn(format_args!("the saved profile is of {}, and this one of {}", flags(&baseline), flags(&profile)));
        }
        note(text::gate(&gate).trim_end());
        // A reader that has gone away is no failure, so that must not hide one.
        gate.failure().map_or(printed, |why| Err(Exit::failed(why)))
    }

    fn store(&self, saved: &Saved, gate: Option<&Gate>) -> Outcome {
        let Some(path) = &self.save else { return Ok(()) };
        if gate.is_some_and(|gate| !gate.passed) && self.against.iter().any(|baseline| is_same_file(path, baseline)) {
            note(format_args!("{}: not replaced, since the gate fails", path.display()));
            return Ok(());
        }
        saved.write(path).map_err(Exit::usage)
    }

    fn text(&self, profile: &pgloop_measure::Profile) -> String {
        let by = match self.by {
            _ if self.folded => return text::folded(profile),
            Grouping::Stage | Grouping::Statement => text::Grouping::Stage,
            Grouping::Site => text::Grouping::Site(self.top),
            Grouping::Length => text::Grouping::Length,
            Grouping::Operation => text::Grouping::Operation,
        };
        text::profile(profile, by)
    }

    /// Takes only the passes that the flags need.
    fn measure(&self, job: &Job, variant: Variant) -> Outcome<pgloop_measure::Profile> {
        let wants = |grouping| self.by == grouping || self.save.is_some();
        let mut profile = pgloop_measure::Profile::count(self.inputs.title(), job, variant)?;
        if wants(Grouping::Site) || wants(Grouping::Operation) || self.against.is_some() {
            profile.set_sites(trace_sites(job, variant, self.folded || self.save.is_some())?);
        }
        match job {
            Job::Sql(sql) if wants(Grouping::Length) || wants(Grouping::Operation) => {
                let lists = record_lists(sql, variant.setup)?;
                if wants(Grouping::Length) {
                    profile.set_lengths(&lists, LAYOUTS);
                }
                if wants(Grouping::Operation) {
                    profile.set_operations(&lists);
                }
            }
            Job::Sort(_) | Job::Queue(_) if matches!(self.by, Grouping::Length | Grouping::Operation) => {
                return Err(Exit::usage(format_args!("the {} workload makes no lists", self.inputs.title())));
            }
            Job::Trace(_) if matches!(self.by, Grouping::Length | Grouping::Operation) => {
                return Err(Exit::usage("a trace has its lists' pallocs, but not their lengths or operations"));
            }
            _ => {}
        }
        Ok(profile)
    }
}

fn read_baseline(path: &Path) -> Outcome<Box<pgloop_measure::Profile>> {
    match Saved::read(path).map_err(Exit::usage)?.result {
        SavedResult::Profile(baseline) => Ok(baseline),
        _ => Err(Exit::usage(format_args!("{}: not a profile; make one with `profile --save`", path.display()))),
    }
}
