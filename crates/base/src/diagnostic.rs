//! Errors as psql shows them: message, line and caret.

use std::fmt;
use std::sync::Arc;

use unicode_width::UnicodeWidthChar;

use crate::Error;

/// Characters of a long line that are shown before the caret, and in all.
const SHOWN_BEFORE: usize = 50;
const SHOWN: usize = 70;

/// Where a statement starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The file as the user named it.
    pub file: Arc<str>,
    /// The 1-based line of the statement's first token.
    pub line: usize,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// An [`Error`] with the statement that it points into, ready to print.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    error: Error,
    origin: Option<Origin>,
    excerpt: Option<Excerpt>,
}

#[derive(Clone, Debug)]
struct Excerpt {
    line: usize,
    text: String,
    caret_column: usize,
}

impl Diagnostic {
    /// `statement` starts at its first token.
    pub fn new(error: Error, statement: &str) -> Self {
        let excerpt = error.location().offset().map(|offset| Excerpt::new(statement, offset));
        Diagnostic { error, origin: None, excerpt }
    }

    /// Names the statement's file. Lines are then the file's, not the statement's.
    #[must_use]
    pub fn with_origin(self, origin: Origin) -> Self {
        Diagnostic { origin: Some(origin), ..self }
    }

    /// The error itself.
    pub fn error(&self) -> &Error {
        &self.error
    }
}

impl Excerpt {
    fn new(statement: &str, offset: usize) -> Self {
        let (before, after) = statement.split_at(statement.floor_char_boundary(offset));
        let left: Vec<char> = before.chars().rev().take_while(|&c| c != '\n').take(SHOWN + 1).collect();
        let right: Vec<char> = after.chars().take_while(|&c| c != '\n' && c != '\r').take(SHOWN + 1).collect();
        let shown_left = left.len().min(SHOWN_BEFORE.max(SHOWN.saturating_sub(right.len())));
        let shown_right = right.len().min(SHOWN - shown_left);

        // A tab or an escape sequence would move the terminal's cursor away from the caret.
        let printable = |&c: &char| if c.is_control() { ' ' } else { c };
        let mut text = String::from(if shown_left < left.len() { "..." } else { "" });
        text.extend(left[..shown_left].iter().rev().map(printable));
        let caret_column = text.chars().filter_map(UnicodeWidthChar::width).sum();
        text.extend(right[..shown_right].iter().map(printable));
        if shown_right < right.len() {
            text.push_str("...");
        }
        Excerpt { line: before.split('\n').count(), text, caret_column }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first_line = self.origin.as_ref().map_or(1, |origin| origin.line);
        let line = first_line + self.excerpt.as_ref().map_or(0, |excerpt| excerpt.line - 1);
        if let Some(origin) = &self.origin {
            write!(f, "{}:{line}: ", origin.file)?;
        }
        write!(f, "ERROR:  {}: {}", self.error.sqlstate(), self.error.message())?;
        if let Some(Excerpt { text, caret_column, .. }) = &self.excerpt {
            let label = format!("LINE {line}: ");
            write!(f, "\n{label}{text}\n{:1$}^", "", label.len() + caret_column)?;
        }
        if let Some(detail) = self.error.detail() {
            write!(f, "\nDETAIL:  {detail}")?;
        }
        if let Some(hint) = self.error.hint() {
            write!(f, "\nHINT:  {hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Location, error};

    fn at_nope(statement: &str) -> Diagnostic {
        let location = Location::new(statement.find("nope").unwrap());
        Diagnostic::new(error!(UNDEFINED_COLUMN, at location, "no such column"), statement)
    }

    #[test]
    fn the_caret_counts_terminal_columns_and_the_line_is_the_files() {
        let diagnostic =
            at_nope("SELECT\r\n\t'船', nope\r\nFROM t").with_origin(Origin { file: "q.sql".into(), line: 9 });
        let expected = "q.sql:10: ERROR:  42703: no such column\nLINE 10:  '船', nope\n                ^";
        assert_eq!(diagnostic.to_string(), expected);
    }

    #[test]
    fn a_long_line_is_cut_around_the_caret() {
        let shown = at_nope(&format!("SELECT {0}nope, {0}1", "1, ".repeat(500))).to_string();
        let lines: Vec<&str> = shown.lines().collect();
        assert_eq!(lines[1].len(), "LINE 1: ......".len() + SHOWN);
        assert_eq!(lines[1].find("nope"), lines[2].find('^'));
    }

    #[test]
    fn a_position_counts_characters() {
        let statement = "SELECT 'é', nope";
        assert_eq!(at_nope(statement).error().position(statement), Some(13));
    }
}
