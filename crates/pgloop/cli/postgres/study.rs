//! From flags to clusters that have run the workload and been counted. `postgres` and `sweep` then time them.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use pgloop_driver::{Sql, Variant};
use pgloop_measure::{Scope, ServerReport};
use pgloop_postgres::transactions::Transactions;
use pgloop_postgres::{Cluster, Contents, Installation, Recording, findings};
use pgloop_report::counted;
use pgloop_schema::SchemaFile;

use super::arms::Arms;
use crate::cli::Outcome;
use crate::cli::destination::check_destination;
use crate::cli::input_args::InputArgs;
use crate::cli::inputs::{ReadSchema, refuse_unused};
use crate::cli::output::{note, warn};
use crate::cli::values::CoverageFloor;
use crate::machine::{command_line, machine};

#[derive(Args)]
#[command(next_help_heading = "Servers")]
pub(in crate::cli) struct ServerArgs {
    #[command(flatten)]
    pub(in crate::cli) arms: Arms,

    /// Execute whole transactions on real rows, where the default only loops the front end
    #[arg(long)]
    pub(in crate::cli) execute: bool,

    /// SQL that fills the tables, such as `pg_dump --data-only` writes [default: pgbench's rows for -s]
    #[arg(long, value_name = "FILE")]
    pub(in crate::cli) data: Vec<PathBuf>,

    /// Leave pgloop's own front end out, and so allow statements that it does not handle
    #[arg(long)]
    pub(in crate::cli) servers_only: bool,
}

/// What is to be found out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::cli) enum Wanted {
    Counts,
    Times,
    Both,
}

pub(in crate::cli) struct Study<'s> {
    pub(in crate::cli) servers: &'s ServerArgs,
    pub(in crate::cli) inputs: &'s InputArgs,
    pub(in crate::cli) coverage: &'s CoverageFloor,
    pub(in crate::cli) variant: Variant,
    pub(in crate::cli) wanted: Wanted,
    /// Neither may be an input.
    pub(in crate::cli) save: Option<&'s PathBuf>,
    pub(in crate::cli) record: Option<&'s PathBuf>,
    /// What the front end's loop is to run, if the caller has already loaded it.
    pub(in crate::cli) loaded: Option<(Sql, ReadSchema)>,
    /// They are found or built when they are first needed, which is after the inputs have been read.
    pub(in crate::cli) installations: &'s mut Vec<Installation>,
}

pub(in crate::cli) struct Prepared {
    pub(in crate::cli) clusters: Vec<Cluster>,
    pub(in crate::cli) ready: Ready,
    pub(super) schema: ReadSchema,
    /// If a trace is to be written.
    pub(super) recording: Option<Recording>,
}

/// What the clusters can be timed on.
pub(in crate::cli) enum Ready {
    Loop(Sql),
    Transactions(Box<Transactions>),
}

impl Study<'_> {
    /// `arguments` are the command's, after the program's name.
    pub(in crate::cli) fn prepare(mut self, arguments: Vec<OsString>) -> Outcome<(ServerReport, Prepared)> {
        refuse_unused("needs --execute", [("--data", !self.servers.data.is_empty() && !self.servers.execute)])?;
        self.servers.arms.check(self.inputs.workload.as_deref())?;
        let mut report = ServerReport {
            workload: self.inputs.title(),
            scope: Scope::default(),
            executes: self.servers.execute,
            statements_per_transaction: 0.0,
            servers: Vec::new(),
            pgloop: None,
            baseline: None,
            results: Vec::new(),
            differences: Vec::new(),
            margin_percent: 0.0,
            relinked: false,
            placement_percent: 0.0,
            server_starts: 0,
            seconds: 0.0,
            interruptions: None,
            warnings: Vec::new(),
            command: command_line(["pgloop".into()].into_iter().chain(arguments)),
            seed: self.inputs.random_seed.0,
            machine: machine(),
            samples: None,
        };
        let prepared = match self.servers.execute {
            true => self.prepare_transactions(&mut report)?,
            false => self.prepare_loop(&mut report)?,
        };
        Ok((report, prepared))
    }

    /// Gives each server a cluster.
    pub(super) fn start(
        &mut self,
        report: &mut ServerReport,
        schema: &ReadSchema,
        rows: Option<&[SchemaFile]>,
        spare_rows: &[SchemaFile],
        settings: &[String],
    ) -> Outcome<Vec<Cluster>> {
        let (Study { servers, inputs, .. }, all_rows) = (&*self, rows.unwrap_or_default());
        let row_files = all_rows.iter().map(|file| PathBuf::from(file.name()));
        let read = Vec::from_iter(inputs.paths(schema).into_iter().chain(row_files).chain(servers.arms.paths()));
        self.save.iter().chain(&self.record).try_for_each(|path| check_destination(path, &read))?;

        let search_path = inputs.search_path.as_deref().unwrap_or("public");
        let zone = Some(&inputs.time_zone.0).filter(|zone| *zone != "UTC").map(|zone| format!("timezone={zone}"));
        let (settings, role) = ([settings, zone.as_slice()].concat(), inputs.role.as_deref());
        let contents = Contents { schema: &schema.files, rows, spare_rows, search_path, role, settings: &settings };
        if self.installations.is_empty() {
            let decoder = (inputs.memory_workload() == Some("queue")).then(|| super::executed::DECODER.to_owned());
            let extensions =
                schema.files.iter().chain(all_rows).flat_map(SchemaFile::extensions).chain(decoder).collect();
            let are_timed = self.wanted != Wanted::Counts;
            *self.installations =
                servers.arms.installations(extensions, are_timed, &mut |text| caution(report, text))?;
        }
        let mut clusters = Vec::new();
        for installation in self.installations.iter() {
            let build = &installation.build;
            note(format_args!("starting a throwaway cluster of {} ({})", build.name, build.version));
            let (cluster, warnings) = Cluster::create(installation.clone(), contents)?;
            // They may quote the schema, so the result has only their number.
            warnings.iter().for_each(warn);
            let count = counted(warnings.len() as u64, "warning");
            report.warnings.extend(warnings.first().map(|_| format!("{} loaded the schema with {count}", build.name)));
            report.servers.push(findings::server(&cluster));
            clusters.push(cluster);
        }
        Ok(clusters)
    }
}

/// A warning that the result keeps.
pub(super) fn caution(report: &mut ServerReport, warning: String) {
    warn(&warning);
    report.warnings.push(warning);
}

pub(super) fn caution_if_stripped(report: &mut ServerReport, clusters: &[Cluster]) -> Outcome {
    for cluster in clusters {
        if cluster.is_stripped()? {
            let name = cluster.name();
            caution(report, format!("{name} is stripped, so its static functions' pallocs appear under their callers"));
        }
    }
    Ok(())
}
