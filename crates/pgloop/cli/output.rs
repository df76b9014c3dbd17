//! Results to standard output, messages to standard error, and the exit status.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;

use clap::ValueEnum;
use pgloop_base::{Diagnostic, Error};
use pgloop_driver::Failure;
use pgloop_measure::PhaseCounts;
pub(super) use pgloop_measure::{FORMAT_VERSION, count_json};
use pgloop_workload::Statement;
use serde_json::{Map, Value, json};

use super::Outcome;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
}

/// Why a command does not end with status 0.
#[derive(Debug)]
pub(super) enum Exit {
    /// A statement or a check failed: status 1. The message is printed as it is.
    Failed(String),
    /// Bad usage, or an input that cannot be read: status 2.
    Usage(String),
    /// The status, with all said already.
    Status(u8),
    /// Standard output failed.
    Output(io::Error),
}

impl Exit {
    pub(super) fn usage(cause: impl Display) -> Exit {
        Exit::Usage(cause.to_string())
    }

    pub(super) fn failed(cause: impl Display) -> Exit {
        Exit::Failed(format!("error: {cause}"))
    }
}

impl From<Failure> for Exit {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Statement(diagnostic) => Exit::Failed(diagnostic.to_string()),
            Failure::Limit(error) => Exit::Failed(Diagnostic::new(error, "").to_string()),
            other => Exit::failed(other),
        }
    }
}

/// Prints what is left to say, and gives the status. A reader that has gone away is no failure.
pub(super) fn report(outcome: Outcome) -> ExitCode {
    let (message, status) = match outcome {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Exit::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        Err(Exit::Status(status)) => return ExitCode::from(status),
        Err(Exit::Failed(message)) => (message, 1),
        Err(Exit::Usage(cause)) => (format!("error: {cause}"), 2),
        Err(Exit::Output(error)) => (format!("error: cannot write the results: {error}"), 2),
    };
    note(message);
    ExitCode::from(status)
}

/// Prints help, the version, or what is wrong with the flags.
pub(super) fn show_usage(error: &clap::Error) -> Outcome {
    match error.print() {
        _ if error.use_stderr() => Err(Exit::Status(2)),
        printed => printed.map_err(Exit::Output),
    }
}

/// A line on standard error. If that is closed, there is nowhere to say so.
pub(super) fn note(message: impl Display) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

pub(super) fn warn(message: impl Display) {
    note(format_args!("warning: {message}"));
}

/// Standard output.
pub(super) struct Output {
    writer: BufWriter<StdoutLock<'static>>,
    pub(super) format: Format,
}

impl Output {
    pub(super) fn new(format: Format) -> Self {
        Output { writer: BufWriter::new(io::stdout().lock()), format }
    }

    pub(super) fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    pub(super) fn line(&mut self, line: impl Display) -> Outcome {
        writeln!(self.writer, "{line}").map_err(Exit::Output)
    }

    /// What `write!` calls.
    pub(super) fn write_fmt(&mut self, text: fmt::Arguments<'_>) -> Outcome {
        self.writer.write_fmt(text).map_err(Exit::Output)
    }

    /// A statement's error: its JSON line, or psql's form on standard error.
    pub(super) fn statement_error(&mut self, statement: &Statement, error: Error) -> Outcome {
        if self.is_json() {
            return self.line(json!({ "error": error_json(&error, &statement.text) }));
        }
        self.flush()?;
        note(diagnose(statement, error));
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Outcome {
        self.writer.flush().map_err(Exit::Output)
    }

    /// Flushes. Results that were not written matter more than what they said.
    pub(super) fn finish(&mut self, outcome: Outcome) -> Outcome {
        match self.flush() {
            Err(Exit::Output(error)) if error.kind() != io::ErrorKind::BrokenPipe => Err(Exit::Output(error)),
            _ => outcome,
        }
    }
}

pub(super) fn diagnose(statement: &Statement, error: Error) -> Diagnostic {
    Diagnostic::new(error, &statement.text).with_origin(statement.origin.clone())
}

fn error_json(error: &Error, statement: &str) -> Value {
    let mut fields = json!({
        "sqlstate": error.sqlstate().to_string(),
        "position": error.position(statement),
        "message": error.message(),
    });
    for (key, text) in [("detail", error.detail()), ("hint", error.hint())] {
        if let Some(text) = text {
            fields[key] = text.into();
        }
    }
    fields
}

/// An object with a key for each phase.
pub(super) fn phases_json(phases: &PhaseCounts) -> Value {
    phases.iter().map(|(phase, counts)| (phase.name().to_owned(), json!(counts))).collect::<Map<_, _>>().into()
}
