//! What a result is of: the stage, the mode, and how much of the inputs ran.

use pgloop_driver::{Job, Replay, Stage, Variant};
use pgloop_workload::{Omission, Reason, Workload};
use serde::{Deserialize, Serialize};

use crate::redact;

/// Every key is absent for `sort` and `queue`, and in a file of the first release.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// The last stage that ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// The value of `-M`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    /// For a trace, the version of its server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace_of: Option<String>,
    /// For a trace that was cut down, its part of the recorded transactions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_percent: Option<f64>,
    /// The utility statements among those left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_out: Option<Vec<LeftOut>>,
    /// Only exports, logs and their traces have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    /// The planner's thresholds that statements crossed, each as its warning.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub thresholds: Vec<String>,
}

/// Something in the inputs that did not run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub file: String,
    pub line: usize,
    pub queryid: Option<i64>,
    pub calls: Option<u64>,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub calls: u64,
    pub covered_calls: u64,
    pub percent: f64,
}

/// With less of the calls, a result is more likely to be of a mistake than of the workload.
pub const DEFAULT_MIN_COVERAGE: f64 = 50.0;

/// Why a statement of an export or a log is not executed.
pub const LACKS_VALUES: &str = "it has parameters, and --execute has no values for them";

impl Scope {
    /// Why a result would mislead, if less than `percent` of the calls is covered.
    pub fn shortfall(&self, percent: f64) -> Option<String> {
        let coverage = self.coverage.filter(|coverage| coverage.percent < percent)?;
        let largest = self.left_out.iter().flatten().max_by_key(|left_out| left_out.calls);
        let largest =
            largest.map(|LeftOut { file, line, reason, .. }| format!("; the most are lost at {file}:{line}: {reason}"));
        let (covered, largest) = (coverage.shown_percent(), largest.unwrap_or_default());
        Some(format!("only {covered} of the calls can run, which is less than {percent}%{largest}"))
    }

    /// What would do most against a [`shortfall`](Self::shortfall), as the start of a sentence.
    pub fn remedy(&self) -> &'static str {
        let (mut never_run, mut failed) = (0, 0);
        for LeftOut { reason, calls, .. } in self.left_out.iter().flatten() {
            let is_never_run = reason == LACKS_VALUES || reason.ends_with(&Reason::Utility(String::new()).to_string());
            *(if is_never_run { &mut never_run } else { &mut failed }) += calls.unwrap_or(0);
        }
        match self.stage.as_deref() {
            _ if self.trace_of.is_some() => "Record the trace from a pgbench script",
            _ if failed >= never_run => "Check that --schema and --search-path are the database's",
            Some("execute") => {
                "Each statement of an export or a log is executed alone and without values, which BEGIN, COMMIT and one \
                 with $1 cannot be. Give a pgbench script, or a log of the simple protocol"
            }
            _ => "Most of the rest are utility statements, which are never measured. Take them out of the file",
        }
    }

    pub fn new(job: &Job, variant: Variant) -> Self {
        match job {
            Job::Sql(sql) => {
                let thresholds = sql.thresholds.iter().map(|warning| redact::words(warning)).collect();
                Scope {
                    mode: Some(sql.mode.name().into()),
                    thresholds,
                    ..Scope::of(&sql.workload, Some(variant.setup.stage))
                }
            }
            Job::Trace(Replay { trace, .. }) => Scope {
                stage: Some("execute".into()),
                mode: Some(trace.mode.clone()),
                trace_of: Some(trace.server.clone()),
                kept_percent: trace.kept_percent,
                coverage: trace.coverage.map(|pgloop_trace::Coverage { calls, covered_calls }| {
                    pgloop_workload::Coverage { calls, covered_calls, ..Default::default() }.into()
                }),
                ..Scope::default()
            },
            Job::Sort(_) | Job::Queue(_) => Scope::default(),
        }
    }

    /// With no `stage`, the statements are executed.
    pub fn of(workload: &Workload, stage: Option<Stage>) -> Self {
        let is_utility = |omission: &&Omission| matches!(omission.reason, Reason::Utility(_));
        Scope {
            stage: Some(stage.map_or("execute", Stage::name).into()),
            mode: Some(workload.mode().name().into()),
            trace_of: None,
            kept_percent: None,
            skipped: Some(workload.omissions().iter().filter(is_utility).count()),
            left_out: Some(workload.omissions().iter().map(|omission| LeftOut::new(omission, workload)).collect()),
            coverage: workload.coverage().map(Coverage::from),
            thresholds: Vec::new(),
        }
    }
}

/// The flags that were given, under their JSON keys.
pub fn tuning_keys(tuning: pgloop_memory::Tuning) -> indexmap::IndexMap<String, u32> {
    tuning.flags().into_iter().filter_map(|(flag, size)| Some((flag.replace('-', "_"), size?))).collect()
}

/// Says so if some of a trace's pallocs are not on the allocator that was asked for.
pub fn partly_on_allocator(job: &Job, variant: Variant) -> Option<String> {
    let (Job::Trace(replay), allocator) = (job, variant.setup.allocator) else { return None };
    let percent = 100.0 * replay.share_on(allocator);
    (percent < 100.0).then(|| {
        let part = shown_percent(percent);
        format!("{allocator} serves {part} of the pallocs; the others' contexts keep the server's allocator")
    })
}

impl LeftOut {
    fn new(omission: &Omission, workload: &Workload) -> Self {
        let statement = omission.statement.map(|index| &workload.statements()[index]);
        LeftOut {
            file: redact::path(&omission.origin.file),
            line: omission.origin.line,
            queryid: statement.and_then(|statement| statement.queryid),
            calls: omission.calls,
            reason: redact::reason(&omission.reason, statement.map_or("", |statement| &statement.text)),
        }
    }
}

impl From<pgloop_workload::Coverage> for Coverage {
    fn from(coverage: pgloop_workload::Coverage) -> Self {
        Coverage { calls: coverage.calls, covered_calls: coverage.covered_calls, percent: coverage.percent() }
    }
}

impl Coverage {
    pub fn shown_percent(&self) -> String {
        shown_percent(self.percent)
    }
}

/// To one decimal, and rounded down, so that 100% means all. 0% means none.
pub fn shown_percent(percent: f64) -> String {
    let tenths = (percent * 10.0).floor();
    if tenths == 0.0 && percent > 0.0 { "under 0.1%".into() } else { format!("{:.1}%", tenths / 10.0) }
}

/// How a result points at a statement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StatementName {
    pub file: String,
    pub line: usize,
    pub queryid: Option<i64>,
    /// Its start, without literals and comments.
    pub text: String,
}

impl StatementName {
    pub fn new(statement: &pgloop_workload::Statement) -> Self {
        let (file, line) = (redact::path(&statement.origin.file), statement.origin.line);
        StatementName { file, line, queryid: statement.queryid, text: redact::excerpt(&statement.text) }
    }
}
