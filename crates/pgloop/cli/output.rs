//! Results to standard output, messages to standard error, and the exit status. All text passes here, and so none
//! reaches a terminal with a control character in it.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::process::ExitCode;

use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pgloop_base::{Diagnostic, Error};
use pgloop_driver::Failure;
use pgloop_measure::redact::printable;
pub(super) use pgloop_measure::{FORMAT_VERSION, count_json};
use pgloop_workload::Statement;
use serde::Serialize;
use serde_json::{Value, json};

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
    if !error.use_stderr() {
        return error.print().map_err(Exit::Output);
    }
    note(error.render().to_string().trim_end());
    Err(Exit::Status(2))
}

/// A line on standard error. If that is closed, there is nowhere to say so.
pub(super) fn note(message: impl Display) {
    let _ = io::stderr().write_all(printable(&format!("{message}\n")).as_bytes());
}

pub(super) fn warn(message: impl Display) {
    note(format_args!("warning: {message}"));
}

pub(super) fn warn_if_unoptimized() {
    if cfg!(debug_assertions) {
        warn("this is a debug build, so its times say little; build with --release");
    }
}

/// Draws itself only on a terminal.
pub(super) struct Bar(ProgressBar);

impl Bar {
    const STEPS: u64 = 1000;

    pub(super) fn new() -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left").expect("a valid template");
        Bar(ProgressBar::new(Bar::STEPS).with_style(style).with_finish(ProgressFinish::AndClear))
    }

    /// `done` is from 0 to 1.
    pub(super) fn show(&self, done: f64) {
        self.0.set_position((done * Bar::STEPS as f64) as u64);
    }
}

/// For work of no known length. It too draws itself only on a terminal.
pub(super) struct Counter(ProgressBar);

impl Counter {
    pub(super) fn new(what: &'static str) -> Self {
        let style = ProgressStyle::with_template("{human_pos} {msg} in {elapsed}").expect("a valid template");
        Counter(ProgressBar::no_length().with_style(style).with_message(what).with_finish(ProgressFinish::AndClear))
    }

    pub(super) fn show(&self, count: u64) {
        self.0.set_position(count);
    }
}

/// Standard output.
pub(super) struct Output {
    writer: BufWriter<Stdout>,
    pub(super) format: Format,
}

impl Output {
    pub(super) fn new(format: Format) -> Self {
        Output { writer: BufWriter::new(io::stdout()), format }
    }

    pub(super) fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    /// A result, as a line of JSON or as its `text`.
    pub(super) fn result(&mut self, result: &impl Serialize, text: impl FnOnce() -> String) -> Outcome {
        match self.format {
            Format::Json => self.line(serde_json::to_string(result).expect("a result has only string keys")),
            Format::Text => write!(self, "{}", text()),
        }
    }

    pub(super) fn line(&mut self, line: impl Display) -> Outcome {
        writeln!(self, "{line}")
    }

    /// Text that must reach a file or a program as it is. Only a terminal gets it escaped.
    pub(super) fn file(&mut self, content: &str) -> Outcome {
        match self.writer.get_ref().is_terminal() {
            true => write!(self, "{content}"),
            false => self.writer.write_all(content.as_bytes()).map_err(Exit::Output),
        }
    }

    /// What `write!` calls.
    pub(super) fn write_fmt(&mut self, text: fmt::Arguments<'_>) -> Outcome {
        self.writer.write_all(printable(&text.to_string()).as_bytes()).map_err(Exit::Output)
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
