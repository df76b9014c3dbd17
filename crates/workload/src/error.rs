//! What can go wrong, by when it happens: in a flag, while loading, before the loop and inside it.

use std::sync::Arc;

use pgloop_base::{Diagnostic, Error, Origin, ReadError, SourceFile};

/// A flag's value is malformed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub(crate) String);

/// An input cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file cannot be read as text.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A backslash command is malformed, or fails on its first run.
    #[error(transparent)]
    Script(#[from] ScriptError),
    /// The file has no statements, but a backend's allocations. Its text is here, since a pipe cannot be read again.
    #[error("{}: a trace has no statements; `run`, `compare` and `profile` replay one, with no other workload", .0.name)]
    Trace(SourceFile),
    /// The file as a whole is not a workload.
    #[error("{file}: {cause}")]
    File {
        /// The file as the user named it.
        file: Arc<str>,
        /// What is wrong, and what to do.
        cause: String,
    },
    /// A row of an export or an entry of a log is malformed.
    #[error("{origin}: {cause}")]
    Line {
        /// Where it starts.
        origin: Origin,
        /// What is wrong, and what to do.
        cause: String,
    },
    /// No input could ever be chosen.
    #[error("the weights of the scripts add up to zero; give one a weight of at least 1")]
    ZeroWeight,
}

/// A backslash command failed. It prints with its file, its line and a caret.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct ScriptError(Box<Diagnostic>);

impl ScriptError {
    #[cold]
    pub(crate) fn new(error: Error, command: &str, origin: &Origin) -> Self {
        ScriptError(Box::new(Diagnostic::new(error, command).with_origin(origin.clone())))
    }

    /// The error, with the command that it points into.
    pub fn diagnostic(&self) -> &Diagnostic {
        &self.0
    }
}

/// Every statement that could have been chosen was left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("nothing to run: every statement of the workload was left out")]
pub struct NothingToRun;
