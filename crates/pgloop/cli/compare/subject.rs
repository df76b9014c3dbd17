//! The inputs, as the child processes get them. They never open a file, so all time the same text.

use pgloop_driver::{Job, Replay, Sql};
use pgloop_measure::Request;
use pgloop_trace::Trace;
use pgloop_workload::{Options, Seed, Snapshot, Workload};
use serde::{Deserialize, Serialize};

use super::arms::lineup;
use crate::cli::design_args::DesignArgs;
use crate::cli::input_args::InputArgs;
use crate::cli::inputs::ReadSchema;
use crate::cli::{Exit, Outcome};
use crate::designs::Designs;

#[derive(Serialize, Deserialize)]
pub(in crate::cli) enum Subject {
    Statements(Snapshot, ReadSchema),
    Trace(Trace),
    /// The flags say all.
    Named,
}

impl Subject {
    pub(in crate::cli) fn new(job: &Job, schema: ReadSchema) -> Self {
        match job {
            Job::Sql(sql) => Subject::Statements(sql.workload.snapshot(), schema),
            Job::Trace(replay) => Subject::Trace(Trace::clone(&replay.trace)),
            Job::Sort(_) | Job::Queue(_) => Subject::Named,
        }
    }

    /// In a child, which has its parent's flags, takes the sample that was asked for. `None` in any other process.
    pub(in crate::cli) fn serve(design: &DesignArgs, inputs: &InputArgs, designs: &Designs) -> Option<Outcome> {
        let received = Request::receive::<Subject>()?;
        let serve = || {
            let ((request, subject), (lineup, _)) = (received?, lineup(design, inputs, designs)?);
            let seed = Seed(request.seed());
            let job = match subject {
                Subject::Statements(statements, mut schema) => {
                    let workload =
                        Workload::restore(statements, &Options { seed, ..inputs.options(1) }).map_err(Exit::usage)?;
                    Job::Sql(Sql::new(inputs.load_catalog(&mut schema)?, workload, inputs.mode)?)
                }
                Subject::Trace(trace) => Job::Trace(Replay::new(trace)?.with_seed(seed)),
                Subject::Named => inputs.job(&lineup.variants(), 1)?.0,
            };
            Ok(request.serve(job, &lineup)?)
        };
        Some(serve())
    }
}
