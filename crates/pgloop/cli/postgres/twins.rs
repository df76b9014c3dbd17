//! pgloop's own designs, compared in turns with the servers, so that both see the same machine.

use std::ffi::OsString;
use std::time::Instant;

use pgloop_driver::{Failure, Job};
use pgloop_measure::{Lineup, Processes, ServerReport, Trial};
use pgloop_postgres::{Timed, findings};
use pgloop_workload::Workload;

use super::study::{Ready, caution};
use crate::cli::compare::Subject;
use crate::cli::input_args::InputArgs;
use crate::cli::inputs::{Loaded, ReadSchema};
use crate::cli::job::refuse_slab;
use crate::cli::{Exit, Outcome};

/// pgloop's processes start far sooner than servers do, so they need less of the time.
const PART_OF_THE_TIME: f64 = 0.2;

pub(super) struct Twins<'t> {
    pub(super) inputs: &'t InputArgs,
    pub(super) lineup: &'t Lineup,
    pub(super) schema: ReadSchema,
    /// The command's, after the program's name.
    pub(super) arguments: Vec<OsString>,
}

impl Twins<'_> {
    /// `time_servers` is given what to do after each of its samples. The comparison goes into `report`.
    pub(super) fn time(
        mut self,
        ready: &Ready,
        report: &mut ServerReport,
        time_servers: impl FnOnce(&mut dyn FnMut() -> Result<(), Failure>) -> Result<Timed, Failure>,
    ) -> Outcome<Timed> {
        let (job, lineup) = (&self.job(ready)?, self.lineup);
        let mut model = report.pgloop.take().map_or_else(|| findings::model(job, lineup.baseline(), true, None), Ok)?;
        let ServerReport { margin_percent, seed, workload, command, machine, .. } = report.clone();
        let trial =
            Trial { job, lineup, time: None, precision: None, margin_percent, seed, workload, command, machine };
        let mut processes = Processes::new(self.arguments, Subject::new(job, self.schema), None)?;
        let (mut trial, start) = (trial.begin()?, Instant::now());
        let timed = time_servers(&mut || trial.catch_up(&mut processes, start.elapsed().mul_f64(PART_OF_THE_TIME)))?;
        let comparison = trial.finish(&processes, start.elapsed());
        comparison.warnings.iter().for_each(|warning| caution(report, warning.clone()));
        model.comparison = Some(Box::new(comparison));
        report.pgloop = Some(model);
        Ok(timed)
    }

    /// The statements that the servers run.
    fn job(&mut self, ready: &Ready) -> Outcome<Job> {
        let (inputs, variants) = (self.inputs, self.lineup.variants());
        if let Some(name) = inputs.memory_workload() {
            return inputs.memory_job(name, &variants);
        }
        variants.iter().copied().try_for_each(refuse_slab)?;
        Ok(Job::Sql(match ready {
            Ready::Loop(sql) => sql.clone(),
            Ready::Transactions(transactions) => {
                let workload =
                    Workload::restore(transactions.workload.snapshot(), &inputs.options(1)).map_err(Exit::usage)?;
                inputs.runnable(Loaded { catalog: inputs.load_catalog(&mut self.schema)?, workload }, variants[0])?
            }
        }))
    }
}
