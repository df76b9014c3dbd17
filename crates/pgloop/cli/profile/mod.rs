//! `pgloop profile`.

mod gate;
mod statements;
mod text;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use pgloop_driver::{Job, Stage, Variant};
use pgloop_measure::{Saved, SavedResult, count_transaction, record_lists, trace_sites};
use serde_json::json;

use self::gate::Gate;
use super::design_args::DesignArgs;
use super::input_args::InputArgs;
use super::inputs::add_omissions;
use super::output::Output;
use super::{Exit, Outcome};
use crate::designs::Designs;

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

    /// For sites: the functions to show under each call; 0 shows all
    #[arg(long, value_name = "N", default_value_t = 8)]
    top: usize,

    /// Save the whole profile, for `--against` and `pgloop report`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// Fail if pallocs or bytes grew since this saved profile, and name the sites that grew
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,

    /// The growth that `--against` allows [default: 0]
    #[arg(long, value_name = "PERCENT", requires = "against", value_parser = parse_percent)]
    max_increase: Option<f64>,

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

pub(super) fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent.filter(|percent| (0.0..=1e9).contains(percent)).ok_or("expected a percentage that is not negative")
}

impl Profile {
    pub(super) fn execute(mut self, designs: &Designs, out: &mut Output) -> Outcome {
        if self.folded && self.by == Grouping::Stage {
            self.by = Grouping::Site;
        }
        if self.folded && self.by != Grouping::Site {
            return Err(Exit::usage("--folded goes with --by site"));
        }
        let variant = self.design.variant(designs, Stage::Plan)?;
        if self.by == Grouping::Statement {
            if self.save.is_some() || self.against.is_some() {
                return Err(Exit::usage("--save and --against take the whole workload; leave out --by statement"));
            }
            return statements::execute(&self.inputs, variant, out);
        }
        let gate =
            self.against.as_deref().map(|path| Gate::open(path, self.max_increase.unwrap_or(0.0))).transpose()?;
        let job = self.inputs.job(variant, 1)?;
        let profile = self.measure(&job, variant)?;
        let saved = Saved::new(SavedResult::Profile(Box::new(profile.clone())));
        if let Some(path) = &self.save {
            saved.write(path).map_err(Exit::usage)?;
        }
        if out.is_json() {
            let mut report = json!(saved);
            if let Job::Sql(sql) = &job {
                add_omissions(&mut report, &sql.workload);
            }
            gate.iter().for_each(|gate| report["against"] = gate.json(&profile));
            out.line(report)?;
        } else if self.folded {
            text::write_folded(&profile, out)?;
        } else {
            text::write(&profile, self.by, self.top, out)?;
        }
        gate.map_or(Ok(()), |gate| gate.check(&profile))
    }

    /// Takes only the passes that the flags need.
    fn measure(&self, job: &Job, variant: Variant) -> Outcome<pgloop_measure::Profile> {
        let wants = |grouping| self.by == grouping || self.save.is_some();
        let mut profile = pgloop_measure::Profile::new(self.inputs.title(), variant, &count_transaction(job, variant)?);
        if wants(Grouping::Site) || wants(Grouping::Operation) || self.against.is_some() {
            profile.set_sites(trace_sites(job, variant, self.folded || self.save.is_some())?);
        }
        match job {
            Job::Sql(sql) if wants(Grouping::Length) || wants(Grouping::Operation) => {
                let lists = record_lists(sql, Designs::recorded(), variant.setup)?;
                if wants(Grouping::Length) {
                    profile.set_lengths(&lists);
                }
                if wants(Grouping::Operation) {
                    profile.set_operations(&lists);
                }
            }
            Job::Sort(_) | Job::Queue(_) if matches!(self.by, Grouping::Length | Grouping::Operation) => {
                return Err(Exit::usage(format_args!("the {} workload makes no lists", self.inputs.title())));
            }
            _ => {}
        }
        Ok(profile)
    }
}
