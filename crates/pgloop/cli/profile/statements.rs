//! `--by statement`.

use pgloop_driver::{Phase, Stage, Variant};
use pgloop_measure::{PhaseCounts, PhaseLists, StatementCounter, StatementName, StatementRecorder};
use pgloop_report::text::{self, StatementRow};
use pgloop_workload::{QueryMode, Statement, Workload};
use serde_json::{Map, Value, json};

use crate::cli::input_args::InputArgs;
use crate::cli::inputs::Loaded;
use crate::cli::output::{Output, count_json};
use crate::cli::statements::{Passed, for_each_statement};
use crate::cli::{Exit, Outcome};

/// JSON has a line for each statement as it comes. The text is one table, which is ranked at the end.
pub(super) fn execute(inputs: &InputArgs, variant: Variant, out: &mut Output) -> Outcome {
    let Loaded { catalog, mut workload } = inputs.load_for(variant)?;
    let mut session = variant.front_end.open(catalog.clone(), variant.setup, QueryMode::Simple, None);
    let mut recorder = StatementRecorder::new(catalog.clone(), variant.setup, inputs.mode);
    let (mut counter, mut counted) = (StatementCounter::new(catalog.clone(), variant, inputs.mode), Vec::new());
    let outcome = for_each_statement(inputs, &mut workload, &mut *session, None, out, |passed, out| {
        let Passed { index, statement, .. } = passed;
        match counter.count(index, statement) {
            Ok(counts) if out.is_json() => match recorder.record(index, statement) {
                Ok(lists) => out.line(json_line(statement, &counts, &lists))?,
                Err(error) => return Ok(Err(error)),
            },
            Ok(counts) => counted.push((index, counts)),
            Err(error) => return Ok(Err(error)),
        }
        Ok(Ok(()))
    });
    if !counted.is_empty() {
        write!(out, "{}", text::statements(rows(&workload, counted)?))?;
    }
    outcome
}

fn rows(workload: &Workload, counted: Vec<(usize, PhaseCounts)>) -> Outcome<Vec<StatementRow>> {
    let frequencies =
        workload.clients().ok().map(|clients| clients[0].frequencies()).transpose().map_err(Exit::failed)?;
    let row = |(index, counts): (usize, PhaseCounts)| {
        let (statement, through) = (&workload.statements()[index], |stage| counts.through(Phase::Stage(stage)));
        StatementRow {
            name: StatementName::new(statement),
            runs: frequencies.as_ref().map_or(0.0, |frequencies| frequencies[index]),
            calls: statement.calls,
            parse: through(Stage::Parse),
            through_rewrite: through(Stage::Rewrite),
            total: counts.total(),
        }
    };
    Ok(counted.into_iter().map(row).collect())
}

fn json_line(statement: &Statement, counts: &PhaseCounts, lists: &PhaseLists) -> Value {
    let mut line = json!({});
    for (phase, counts) in counts.iter() {
        let lengths = lists.get(&phase).into_iter().flat_map(|lists| &lists.lengths);
        let lengths: Map<_, _> = lengths.map(|(length, lists)| (length.to_string(), count_json(*lists))).collect();
        line[phase.name()] = json!(counts);
        line[phase.name()]["list_lengths"] = lengths.into();
    }
    if let Some(calls) = statement.calls {
        line["calls"] = calls.into();
        line["queryid"] = statement.queryid.into();
    }
    line
}
