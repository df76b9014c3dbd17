//! The walk of the commands that have a line for each statement.

use pgloop_base::Result;
use pgloop_driver::{Examined, Session, Shown, TakenShortcuts};
use pgloop_report::counted;
use pgloop_workload::{Reason, Statement, Workload};
use serde_json::json;

use super::input_args::InputArgs;
use super::output::{Output, warn};
use super::{Exit, Outcome};

/// A statement that went through the stages.
pub(super) struct Passed<'s> {
    pub(super) index: usize,
    pub(super) statement: &'s Statement,
    pub(super) examined: Examined,
    /// The last stage's trees, if they were to be rendered. A rule can make several of one statement, or none.
    pub(super) trees: Vec<String>,
}

/// Examines every statement in `session`, writes the lines of those that are skipped or fail, and gives `each` the others.
///
/// The outer result of `each` is the command's, and the inner the statement's.
pub(super) fn for_each_statement(
    inputs: &InputArgs,
    workload: &mut Workload,
    session: &mut dyn Session,
    render: Option<&dyn Fn(Shown<'_>) -> String>,
    out: &mut Output,
    mut each: impl FnMut(Passed<'_>, &mut Output) -> Outcome<Result<()>>,
) -> Outcome {
    workload.omissions().iter().for_each(|omission| warn(format_args!("left out {omission}")));
    let (total, mut failed) = (workload.statements().len(), 0);
    for index in 0..total {
        let (statement, mut trees) = (&workload.statements()[index], Vec::new());
        let mut collect = |shown: Shown<'_>| {
            trees.extend(render.map(|render| render(shown)));
            Ok(())
        };
        session.use_statement(statement);
        let outcome = match session.examine(&statement.text, Some(&mut collect)) {
            Ok(Examined::Skipped(tag)) => {
                out.result(&json!({ "skipped": tag }), || format!("{}: skipped {tag}\n", statement.origin))?;
                workload.leave_out(index, Reason::Utility(tag));
                continue;
            }
            Ok(examined) => {
                let mut taken = TakenShortcuts::default();
                taken.note(&statement.origin, &examined);
                taken.warnings().for_each(warn);
                each(Passed { index, statement, examined, trees }, out)?
            }
            Err(error) => Err(error),
        };
        if let Err(error) = outcome {
            failed += 1;
            out.statement_error(statement, error.clone())?;
            workload.leave_out(index, Reason::Failed(error));
        }
    }
    out.flush()?;
    if total == 0 {
        warn("the workload has no statements");
    }
    inputs.sum_up_omissions(workload)?;
    match failed {
        0 => Ok(()),
        _ => Err(Exit::failed(format_args!("{failed} of {} failed", counted(total as u64, "statement")))),
    }
}
