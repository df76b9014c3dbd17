//! The front end's loop, in the servers and in pgloop.

use std::collections::BTreeMap;
use std::sync::Arc;

use pgloop_catalog::Catalog;
use pgloop_driver::{Job, Setup, Sql, Stage, Variant};
use pgloop_measure::{Scope, ServerReport};
use pgloop_postgres::{Allocations, Cluster, Refusal, findings, front_end};
use pgloop_report::counted;
use pgloop_workload::{QueryMode, Reason, Workload};

use super::study::{Prepared, Ready, Study, Wanted, caution, caution_if_stripped};
use crate::cli::inputs::{Loaded, ReadSchema};
use crate::cli::output::note;
use crate::cli::{Exit, Outcome};

/// More of a server's complaints than this are summed up.
const SHOWN_AT_MOST: usize = 20;
const WITHOUT_A_CATALOG: &str = "--servers-only loads no catalog, so a statement that has lost its parameters' types is \
    not repaired, and logged statements that differ only in their literals count as one";

impl Study<'_> {
    pub(super) fn prepare_loop(&mut self, report: &mut ServerReport) -> Outcome<Prepared> {
        let variant = self.variant;
        let ((sql, schema), through) = (self.load(variant)?, variant.setup.stage);
        let scope = Scope::new(&Job::Sql(sql.clone()), variant);
        self.coverage.check(&scope)?;
        if self.servers.servers_only && scope.coverage.is_some() {
            caution(report, WITHOUT_A_CATALOG.into());
        }
        let clusters = self.start(report, &schema, None, &[], &[])?;

        let mut workload = Workload::clone(&sql.workload);
        let counted = clusters.iter().map(|cluster| self.count(cluster, &sql, through, &mut workload));
        let counted = counted.collect::<Outcome<Vec<_>>>()?;
        if workload.omissions().len() > sql.workload.omissions().len() {
            note("without the statements that a server refuses:");
            self.inputs.account_for(&workload)?;
        }
        report.scope = Scope { thresholds: scope.thresholds, ..Scope::of(&workload, Some(through)) };
        self.coverage.check(&report.scope)?;
        let sql = Sql::new(Arc::clone(&sql.catalog), workload, sql.mode)?;
        report.statements_per_transaction = sql.statements_per_transaction();

        let servers = report.servers.iter_mut().zip(&counted).filter(|_| self.wanted != Wanted::Times);
        let means = Vec::from_iter(servers.map(|(server, it)| findings::add_statements(server, &sql, through, it)));
        let model = |variant| findings::model(&Job::Sql(sql.clone()), variant, false, means.first());
        report.pgloop = (!self.servers.servers_only).then_some(variant).map(model).transpose()?;
        if self.wanted != Wanted::Times {
            findings::add_counts(report, &means, Some(through));
            caution_if_stripped(report, &clusters)?;
            findings::misfits(report).into_iter().for_each(|warning| caution(report, warning));
        }
        Ok(Prepared { clusters, ready: Ready::Loop(sql), schema, recording: None })
    }

    fn load(&mut self, variant: Variant) -> Outcome<(Sql, ReadSchema)> {
        if self.inputs.mode != QueryMode::Simple {
            let why = "the front end's loop has no plan cache";
            return Err(Exit::usage(format_args!("-M {} needs --execute, since {why}", self.inputs.mode)));
        }
        if let Some(loaded) = self.loaded.take() {
            return Ok(loaded);
        }
        let (workload, mut schema) = (self.inputs.load_workload(1)?, self.inputs.read_schema()?);
        let (stage, catalog) = match self.servers.servers_only {
            // Parsing is enough to find the utility statements, and needs no tables.
            true => (Stage::Parse, Arc::new(Catalog::new())),
            false => (variant.setup.stage, self.inputs.load_catalog(&mut schema)?),
        };
        let variant = Variant { setup: Setup { stage, ..variant.setup }, ..variant };
        Ok((self.inputs.runnable(Loaded { catalog, workload }, variant)?, schema))
    }

    /// As in `run`, a refused statement of an export or a log is left out of `kept`, and a script's ends the command.
    fn count(
        &self,
        cluster: &Cluster,
        sql: &Sql,
        through: Stage,
        kept: &mut Workload,
    ) -> Outcome<BTreeMap<usize, Allocations>> {
        let (mut counts, mut failures) = (BTreeMap::new(), 0);
        for (index, outcome) in front_end::try_statements(cluster, sql, through, self.wanted != Wanted::Times)? {
            let statement = &sql.workload.statements()[index];
            match outcome {
                Ok(allocations) => counts.extend(allocations.map(|allocations| (index, allocations))),
                Err(Refusal { sqlstate, message, .. }) if statement.calls.is_some() => {
                    kept.leave_out(index, Reason::Refused { server: cluster.name().into(), sqlstate, message });
                }
                Err(refusal) => {
                    failures += 1;
                    if failures <= SHOWN_AT_MOST {
                        note(format_args!("{}: ERROR:  {refusal}", statement.origin));
                    }
                }
            }
        }
        if failures > 0 {
            let failures = counted(failures as u64, "statement");
            return Err(Exit::failed(format_args!("{} refuses {failures}, so nothing was run", cluster.name())));
        }
        Ok(counts)
    }
}
