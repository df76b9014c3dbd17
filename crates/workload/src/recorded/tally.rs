//! Counts the statements of a log in bounded memory. Those that differ only in their constants are one statement,
//! with the text and the place of the first.

use std::collections::HashMap;
use std::sync::Arc;

use pgloop_base::Origin;
use pgloop_parser::split::{Token, tokens};

use super::{NO_STATEMENT, statements_of};
use crate::workload::Contents;
use crate::{LoadError, Omission, Reason, Statement};

/// The most that is kept of one log.
const MAX_STATEMENTS: usize = 100_000;
const MAX_TEXT_BYTES: usize = 64 << 20;
const FULL: &str = "only the first 100,000 different statements, or 64 MiB of them, are kept from a log";

pub(super) struct Tally<'a> {
    file: Arc<str>,
    contents: &'a mut Contents,
    /// Indexes of statements and of omissions.
    by_shape: HashMap<String, usize>,
    by_cause: HashMap<&'static str, usize>,
    shape: String,
    text_bytes: usize,
}

impl<'a> Tally<'a> {
    pub(super) fn new(file: Arc<str>, contents: &'a mut Contents) -> Self {
        let (by_shape, by_cause, shape, text_bytes) = Default::default();
        Tally { file, contents, by_shape, by_cause, shape, text_bytes }
    }

    /// Counts the SQL that starts on `line`. `spans_lines` says whether its line ends are the file's too.
    pub(super) fn add(&mut self, sql: &[u8], line: usize, spans_lines: bool, queryid: Option<i64>) {
        let Ok(sql) = str::from_utf8(sql) else { return self.omit(line, Some(1), "its text is not valid UTF-8") };
        let mut statements = statements_of(sql).peekable();
        if statements.peek().is_none() {
            return self.omit(line, Some(1), NO_STATEMENT);
        }
        while let Some((lines, text)) = statements.next() {
            // A message of several statements is logged with the identifier of its last, and 0 means none.
            let queryid = queryid.filter(|&id| id != 0 && statements.peek().is_none());
            self.count(text, if spans_lines { line + lines } else { line }, queryid);
        }
    }

    /// One omission stands for all that have the same cause.
    pub(super) fn omit(&mut self, line: usize, calls: Option<u64>, cause: &'static str) {
        let omissions = &mut self.contents.omissions;
        if let Some(&index) = self.by_cause.get(cause) {
            omissions[index].calls = omissions[index].calls.zip(calls).map(|(before, more)| before + more);
            return;
        }
        self.by_cause.insert(cause, omissions.len());
        let origin = Origin { file: self.file.clone(), line };
        omissions.push(Omission { origin, statement: None, calls, reason: Reason::Unreadable(cause.into()) });
    }

    pub(super) fn finish(self) -> Result<(), LoadError> {
        if !self.by_shape.is_empty() {
            return Ok(());
        }
        let omitted = self.by_cause.values().min().map(|&first| format!(" ({})", self.contents.omissions[first]));
        let cause = format!(
            "the log holds no statements{}; set log_statement = all or log_min_duration_statement = 0, with \
             lc_messages = 'C' so that the entries are in English",
            omitted.unwrap_or_default()
        );
        Err(LoadError::File { file: self.file, cause })
    }

    fn count(&mut self, text: &str, line: usize, queryid: Option<i64>) {
        write_shape(text, &mut self.shape);
        let statements = &mut self.contents.statements;
        if let Some(&index) = self.by_shape.get(&self.shape) {
            let known = &mut statements[index];
            known.calls = known.calls.map(|calls| calls + 1);
            known.queryid = known.queryid.or(queryid);
        } else if self.by_shape.len() == MAX_STATEMENTS || self.text_bytes + text.len() > MAX_TEXT_BYTES {
            self.omit(line, Some(1), FULL);
        } else {
            self.text_bytes += text.len();
            self.by_shape.insert(self.shape.clone(), statements.len());
            let origin = Origin { file: self.file.clone(), line };
            statements.push(Statement { origin, text: text.into(), queryid, calls: Some(1) });
        }
    }
}

/// The tokens, with `0` for each run of digits and `'` for each string. Lists keep their lengths.
fn write_shape(text: &str, shape: &mut String) {
    shape.clear();
    for (token, range) in tokens(text) {
        let word = &text[range];
        match token {
            Token::Comment => continue,
            // A doubled quote makes two tokens.
            Token::Quoted if !word.starts_with('"') && shape.ends_with("' ") => continue,
            Token::Quoted if !word.starts_with('"') => shape.push('\''),
            Token::Other if word.as_bytes()[0].is_ascii_digit() => {
                // After an operator, a comma or a parenthesis, a minus is part of the constant.
                if let Some(before) = shape.strip_suffix(" - ")
                    && before.ends_with(['(', '[', ',', '=', '<', '>', '+', '-', '*', '/', '%'])
                {
                    shape.truncate(before.len() + 1);
                }
                shape.push('0');
            }
            _ => shape.push_str(word),
        }
        shape.push(' ');
    }
}
