//! The library's one error.

use std::fmt;
use std::ops::Range;

use pgloop_base::{Diagnostic, SqlState};
use pgloop_driver::Failure;

/// Why something failed, with the fields of a server's error.
///
/// `{}` prints the message. `{:#}` prints it as psql does, with the line and a caret.
#[derive(Clone, Debug)]
pub struct Error(Box<Fields>);

#[derive(Clone, Debug)]
struct Fields {
    diagnostic: Diagnostic,
    span: Option<Range<usize>>,
    position: Option<usize>,
}

impl Error {
    /// The five-character code. Valid SQL that pgloop does not handle is `0A000`, a file that cannot be read is
    /// `58030`, and an argument that names nothing is `22023`.
    pub fn sqlstate(&self) -> &str {
        self.0.diagnostic.error().sqlstate().as_str()
    }

    /// The primary message.
    pub fn message(&self) -> &str {
        self.0.diagnostic.error().message()
    }

    /// The facts behind the message.
    pub fn detail(&self) -> Option<&str> {
        self.0.diagnostic.error().detail()
    }

    /// A suggested remedy.
    pub fn hint(&self) -> Option<&str> {
        self.0.diagnostic.error().hint()
    }

    /// The bytes of the token at fault, in the text that was parsed or described. At the end of the text it is empty.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.clone()
    }

    /// Where the span starts, in 1-based characters, as a server reports it.
    pub fn position(&self) -> Option<usize> {
        self.0.position
    }

    /// An error that points into `sql`.
    #[cold]
    pub(crate) fn in_sql(error: pgloop_base::Error, sql: &str) -> Self {
        let span = error.location().offset().map(|offset| {
            let start = sql.floor_char_boundary(offset);
            start..sql.ceil_char_boundary(start + pgloop_parser::first_token_len(&sql[start..]))
        });
        Error(Box::new(Fields { span, position: error.position(sql), diagnostic: Diagnostic::new(error, sql) }))
    }

    pub(crate) fn unreadable(cause: impl fmt::Display) -> Self {
        Error::in_sql(pgloop_base::Error::new(SqlState::IO_ERROR, cause.to_string()), "")
    }

    pub(crate) fn invalid_argument(cause: impl fmt::Display) -> Self {
        Error::in_sql(pgloop_base::Error::new(SqlState::INVALID_PARAMETER_VALUE, cause.to_string()), "")
    }

    /// An error in a workload, which has a file and a line in place of a span.
    pub(crate) fn in_workload(diagnostic: Diagnostic) -> Self {
        Error(Box::new(Fields { diagnostic, span: None, position: None }))
    }

    pub(crate) fn in_loop(failure: Failure) -> Self {
        match failure {
            Failure::Statement(diagnostic) => Error::in_workload(*diagnostic),
            Failure::Limit(error) => Error::in_sql(error, ""),
            other => Error::invalid_argument(other),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() { write!(f, "{}", self.0.diagnostic) } else { f.write_str(self.message()) }
    }
}

impl std::error::Error for Error {}
