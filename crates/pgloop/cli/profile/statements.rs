//! `--by statement`.

use pgloop_driver::{Examined, Phase, Stage, Variant};
use pgloop_measure::{PhaseCounts, PhaseLists, StatementCounter, StatementRecorder};
use pgloop_workload::{QueryMode, Statement};
use serde_json::{Map, Value, json};

use crate::cli::Outcome;
use crate::cli::input_args::InputArgs;
use crate::cli::inputs::{Line, for_each_statement};
use crate::cli::output::{Output, count_json};
use crate::cli::table::{Table, figure};
use crate::designs::Designs;

const EXCERPT_CHARACTERS: usize = 40;

pub(super) fn execute(inputs: &InputArgs, variant: Variant, out: &mut Output) -> Outcome {
    let loaded = inputs.load(variant.front_end, 1)?;
    let catalog = loaded.catalog;
    let mut session = variant.front_end.open(catalog.clone(), variant.setup, QueryMode::Simple, None);
    let mut recorder = StatementRecorder::new(catalog.clone(), Designs::recorded(), variant.setup);
    let mut counter = StatementCounter::new(catalog, variant);
    let is_recorded = loaded.workload.coverage().is_some();
    let mut table = Table::new(2);
    let header = ["statement", "", "parse", "through rewrite", "pallocs", "by lists", "bytes", "calls", "queryid"];
    table.row(header.into_iter().take(if is_recorded { 9 } else { 7 }));

    let outcome = for_each_statement(inputs, loaded.workload, out, |statement, out| {
        let counts = match session.examine(&statement.text, None) {
            Ok(Examined::Skipped(tag)) => return Ok(Ok(Line::Skipped(tag))),
            examined => examined.and_then(|_| counter.count(&statement.text)),
        };
        match counts {
            Ok(counts) if out.is_json() => match recorder.record(&statement.text) {
                Ok(lists) => out.line(json_line(statement, &counts, &lists))?,
                Err(error) => return Ok(Err(error)),
            },
            Ok(counts) => table.row(text_row(statement, &counts)),
            Err(error) => return Ok(Err(error)),
        }
        Ok(Ok(Line::Written))
    });
    if !out.is_json() {
        write!(out, "{table}")?;
    }
    outcome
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

fn text_row(statement: &Statement, counts: &PhaseCounts) -> Vec<String> {
    let through = |stage| counts.through(Phase::Stage(stage)).pallocs;
    let total = counts.total();
    let figures = [through(Stage::Parse), through(Stage::Rewrite), total.pallocs, total.list_pallocs, total.bytes];
    let figures = figures.into_iter().chain(statement.calls.map(|calls| calls as f64)).map(figure);
    let labels = [statement.origin.to_string(), excerpt(&statement.text)];
    labels.into_iter().chain(figures).chain(statement.queryid.map(|queryid| queryid.to_string())).collect()
}

/// The start of a statement on one line, with nothing that a terminal would obey.
fn excerpt(sql: &str) -> String {
    let words = sql.split(|character: char| character.is_whitespace() || character.is_control());
    let mut characters =
        words.filter(|word| !word.is_empty()).flat_map(|word| [" ", word]).flat_map(str::chars).skip(1);
    let start: String = characters.by_ref().take(EXCERPT_CHARACTERS).collect();
    if characters.next().is_some() { start + "..." } else { start }
}
