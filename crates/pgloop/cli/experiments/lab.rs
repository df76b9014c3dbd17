//! What an experiment can do: `compare` and `profile`, with flags as a user would type them.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use clap::{Args, Command, FromArgMatches};
use pgloop_driver::{Failure, Job, Stage};
use pgloop_measure::{ArmResult, Comparison, Profile, count_transaction, record_lists, trace_sites};

use crate::cli::Exit;
use crate::cli::compare::Compare;
use crate::cli::design_args::DesignArgs;
use crate::cli::input_args::InputArgs;
use crate::designs::Designs;

/// Why an experiment has no result.
pub(super) enum Stop {
    /// The features that it needs.
    Lacks(String),
    Exit(Exit),
}

impl From<Exit> for Stop {
    fn from(exit: Exit) -> Self {
        Stop::Exit(exit)
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Stop::Exit(failure.into())
    }
}

pub(super) struct Lab<'l> {
    pub(super) designs: &'l Designs,
    pub(super) time: Duration,
    pub(super) relink: Option<&'l Path>,
    pub(super) comparisons: Vec<Comparison>,
}

#[derive(Args)]
struct Subject {
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    design: DesignArgs,
}

impl Lab<'_> {
    /// The results of `pgloop compare FLAGS`.
    pub(super) fn compare(&mut self, flags: &str) -> Result<Vec<ArmResult>, Stop> {
        let typed = format!("compare {flags} -T {}", self.time.as_secs_f64());
        let mut arguments: Vec<OsString> = typed.split(' ').map(OsString::from).collect();
        let command = crate::cli::compare::command_line(&arguments);
        arguments.extend(self.relink.into_iter().flat_map(|program| ["--relink".into(), program.into()]));
        let (_, comparison) = parse::<Compare>(&arguments)?.measure(self.designs, &arguments)?;
        let command = if comparison.relinked { format!("just relink {flags}") } else { command };
        self.comparisons.push(Comparison { command, ..comparison.clone() });
        Ok(comparison.results)
    }

    /// Compares layouts, if all are compiled in.
    pub(super) fn compare_lists(&mut self, flags: &str, lists: &str) -> Result<Vec<ArmResult>, Stop> {
        self.needs(lists)?;
        self.compare(&format!("{flags} --list {lists}"))
    }

    pub(super) fn compare_palloc_forms(&mut self, workload: &str) -> Result<Vec<ArmResult>, Stop> {
        self.designs.find("array", "macro").map_err(|_| Stop::Lacks("list-array,palloc-forms".into()))?;
        self.needs("array")?;
        self.compare(&format!("{workload} --list array --palloc macro,function"))
    }

    /// Naming any layout's feature drops the default ones, so all of `lists` are named.
    pub(super) fn needs(&self, lists: &str) -> Result<(), Stop> {
        match lists.split(',').all(|list| self.designs.find(list, "function").is_ok()) {
            true => Ok(()),
            false => Err(Stop::Lacks(format!("list-{}", lists.replace(',', ",list-")))),
        }
    }

    /// The counts, sites and lengths of `pgloop profile FLAGS`.
    pub(super) fn profile(&self, flags: &str) -> Result<Profile, Stop> {
        let arguments: Vec<OsString> = format!("profile {flags}").split(' ').map(OsString::from).collect();
        let Subject { inputs, design } = parse(&arguments)?;
        let variant = design.variant(self.designs, Stage::Plan)?;
        let job = inputs.job(variant, 1)?;
        let mut profile = Profile::new(inputs.title(), variant, &count_transaction(&job, variant)?);
        profile.set_sites(trace_sites(&job, variant, false)?);
        if let Job::Sql(sql) = &job {
            profile.set_lengths(&record_lists(sql, Designs::recorded(), variant.setup)?);
        }
        Ok(profile)
    }

    pub(super) fn take_comparisons(&mut self) -> Vec<Comparison> {
        std::mem::take(&mut self.comparisons)
    }
}

fn parse<A: Args + FromArgMatches>(arguments: &[OsString]) -> Result<A, Exit> {
    let matches = A::augment_args(Command::new("pgloop")).try_get_matches_from(arguments);
    matches.and_then(|matches| A::from_arg_matches(&matches)).map_err(Exit::usage)
}
