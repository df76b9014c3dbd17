//! Runs `compare`, `profile` and `postgres` with flags as a user would type them, each only once.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use clap::{Args, Command, FromArgMatches};
use pgloop_driver::{Job, Stage};
use pgloop_measure::{Comparison, Profile, ServerReport, record_lists, trace_sites};
use pgloop_postgres::Installation;

use crate::cli::compare::Compare;
use crate::cli::design_args::DesignArgs;
use crate::cli::input_args::InputArgs;
use crate::cli::postgres::Postgres;
use crate::cli::{Exit, Outcome};
use crate::designs::Designs;
use crate::layout::LAYOUTS;

pub(super) struct Lab<'l> {
    designs: &'l Designs,
    time: Duration,
    relink: Option<&'l Path>,
    /// Each with its major version.
    servers: Vec<(u32, &'l Path)>,
    comparisons: HashMap<&'static str, Comparison>,
    reports: HashMap<&'static str, ServerReport>,
    profiles: HashMap<&'static str, Profile>,
}

#[derive(Args)]
struct Subject {
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    design: DesignArgs,
}

impl<'l> Lab<'l> {
    pub(super) fn new(
        designs: &'l Designs,
        time: Duration,
        relink: Option<&'l Path>,
        servers: &'l [PathBuf],
    ) -> Outcome<Self> {
        let servers = servers.iter().map(|path| Ok((Installation::find(path)?.major, path.as_path())));
        let (comparisons, reports, profiles) = Default::default();
        Ok(Lab { designs, time, relink, servers: servers.collect::<Outcome<_>>()?, comparisons, reports, profiles })
    }

    pub(super) fn server(&self, major: u32) -> Option<&'l Path> {
        self.servers.iter().find(|(own, _)| *own == major).map(|(_, path)| *path)
    }

    /// Whole transactions on the servers of these major versions, which it has.
    pub(super) fn execute(&mut self, flags: &'static str, versions: &[u32]) -> Outcome<&ServerReport> {
        if !self.reports.contains_key(flags) {
            let mut arguments =
                split(&format!("postgres {flags} --execute --times-only -T {}", self.time.as_secs_f64()));
            let servers = versions.iter().filter_map(|version| self.server(*version));
            arguments.extend(servers.flat_map(|path| ["--server".into(), path.into()]));
            let (postgres, designs) = (parse::<Postgres>(&arguments)?, self.designs);
            // It pins its thread to one CPU, which must not last into the other experiments.
            let ended = thread::scope(|scope| scope.spawn(|| postgres.measure(designs, arguments)).join());
            self.reports.insert(flags, ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(&self.reports[flags])
    }

    /// The features that `flags` need, if this build lacks one. Naming any layout's drops the default ones, so all are named.
    pub(super) fn missing_features(&self, flags: &str) -> Option<String> {
        let values = |flag| flags.split(' ').skip_while(move |word| *word != flag).nth(1).map(|list| list.split(','));
        let (lists, forms) = (values("--list")?, values("--palloc"));
        let is_missing =
            |list| forms.clone().unwrap_or("function".split(',')).any(|form| self.designs.find(list, form).is_err());
        let features =
            lists.clone().map(|list| format!("list-{list}")).chain(forms.is_some().then(|| "palloc-forms".into()));
        lists.clone().any(is_missing).then(|| features.collect::<Vec<_>>().join(","))
    }

    pub(super) fn compare(&mut self, flags: &'static str) -> Outcome<&Comparison> {
        if !self.comparisons.contains_key(flags) {
            let mut arguments = split(&format!("compare {flags} -T {}", self.time.as_secs_f64()));
            arguments.extend(self.relink.into_iter().flat_map(|program| ["--relink".into(), program.into()]));
            self.comparisons.insert(flags, parse::<Compare>(&arguments)?.measure(self.designs, arguments)?);
        }
        Ok(&self.comparisons[flags])
    }

    /// With sites and lengths.
    pub(super) fn profile(&mut self, flags: &'static str) -> Outcome<&Profile> {
        if !self.profiles.contains_key(flags) {
            let Subject { inputs, design } = parse(&split(&format!("profile {flags}")))?;
            let variant = design.variant(self.designs, Stage::Plan)?;
            let (job, _) = inputs.job(&[variant], 1)?;
            let mut profile = Profile::count(inputs.title(), &job, variant)?;
            profile.set_sites(trace_sites(&job, variant, false)?);
            if let Job::Sql(sql) = &job {
                profile.set_lengths(&record_lists(sql, variant.setup)?, LAYOUTS);
            }
            self.profiles.insert(flags, profile);
        }
        Ok(&self.profiles[flags])
    }
}

fn split(command: &str) -> Vec<OsString> {
    command.split(' ').map(OsString::from).collect()
}

fn parse<A: Args + FromArgMatches>(arguments: &[OsString]) -> Outcome<A> {
    let matches = A::augment_args(Command::new("pgloop")).try_get_matches_from(arguments);
    matches.and_then(|matches| A::from_arg_matches(&matches)).map_err(Exit::usage)
}
