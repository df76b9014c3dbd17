use std::fmt;

use crate::SqlState;

/// The result of anything that can fail as a statement does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A 0-based byte offset from the statement's first token, or [`Location::NONE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(u32);

impl Location {
    /// The place of something that was not written. It sorts last, so `min` finds the leftmost known place.
    pub const NONE: Location = Location(u32::MAX);

    /// The location at `offset`, which is below [`MAX_STATEMENT_BYTES`](crate::limits::MAX_STATEMENT_BYTES).
    #[inline]
    pub const fn new(offset: usize) -> Self {
        Location(offset as u32)
    }

    /// The byte offset, if known.
    #[inline]
    pub const fn offset(self) -> Option<usize> {
        if self.0 == u32::MAX { None } else { Some(self.0 as usize) }
    }

    /// This location if it is known, else `other`.
    #[inline]
    pub fn or(self, other: Location) -> Location {
        if self == Location::NONE { other } else { self }
    }
}

impl Default for Location {
    #[inline]
    fn default() -> Self {
        Location::NONE
    }
}

/// Why a statement failed, with the fields of a server's error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Fields>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Fields {
    sqlstate: SqlState,
    message: String,
    detail: Option<String>,
    hint: Option<String>,
    location: Location,
}

impl Error {
    /// An error with no location.
    #[cold]
    pub fn new(sqlstate: SqlState, message: impl Into<String>) -> Self {
        Error(Box::new(Fields {
            sqlstate,
            message: message.into(),
            detail: None,
            hint: None,
            location: Location::NONE,
        }))
    }

    /// What [`error!`](crate::error) calls: one out-of-line copy keeps formatting out of the stages' code.
    #[cold]
    #[inline(never)]
    #[doc(hidden)]
    pub fn formatted(sqlstate: SqlState, location: Location, message: fmt::Arguments<'_>) -> Self {
        Error::new(sqlstate, fmt::format(message)).at(location)
    }

    /// Valid SQL that pgloop does not handle.
    #[cold]
    pub fn unsupported(feature: &str) -> Self {
        Error::new(SqlState::FEATURE_NOT_SUPPORTED, format!("pgloop does not support {feature}"))
    }

    /// Sets the location.
    #[cold]
    #[must_use]
    pub fn at(mut self, location: Location) -> Self {
        self.0.location = location;
        self
    }

    /// Sets the second line, which gives the facts.
    #[cold]
    #[must_use]
    pub fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = Some(detail.into());
        self
    }

    /// Sets the last line, which suggests a remedy.
    #[cold]
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// The five-character code.
    pub fn sqlstate(&self) -> SqlState {
        self.0.sqlstate
    }

    /// The primary message.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The facts behind the message.
    pub fn detail(&self) -> Option<&str> {
        self.0.detail.as_deref()
    }

    /// A suggested remedy.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// Where in the statement it is, in bytes.
    pub fn location(&self) -> Location {
        self.0.location
    }

    /// Where in `statement` it is, in 1-based characters, as a server reports it.
    pub fn position(&self, statement: &str) -> Option<usize> {
        let offset = self.0.location.offset()?;
        Some(statement[..statement.floor_char_boundary(offset)].chars().count() + 1)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`]: `error!(UNDEFINED_TABLE, at location, "relation \"{name}\" does not exist")`.
/// The location may be left out.
#[macro_export]
macro_rules! error {
    ($sqlstate:ident, at $location:expr, $($message:tt)+) => {
        $crate::Error::formatted($crate::SqlState::$sqlstate, $location, format_args!($($message)+))
    };
    ($sqlstate:ident, $($message:tt)+) => {
        $crate::error!($sqlstate, at $crate::Location::NONE, $($message)+)
    };
}

/// Returns an [`error!`].
#[macro_export]
macro_rules! bail {
    ($($arguments:tt)+) => {
        return Err($crate::error!($($arguments)+))
    };
}
