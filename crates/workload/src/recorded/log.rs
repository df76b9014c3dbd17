//! Server logs, read one entry at a time.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read, Take};
use std::sync::Arc;

use pgloop_base::Origin;

use super::tally::Tally;
use super::{DELIMITERS, csv_reader, line_ends};
use crate::LoadError;
use crate::detect::{Opened, unreadable};
use crate::workload::Contents;

/// Bounds the memory that a file without line ends, or with an open quote, can take.
const MAX_ENTRY_BYTES: u64 = 256 << 20;

const SEVERITIES: [&str; 15] = [
    "LOG",
    "DETAIL",
    "STATEMENT",
    "ERROR",
    "HINT",
    "CONTEXT",
    "LOCATION",
    "WARNING",
    "NOTICE",
    "INFO",
    "DEBUG",
    "FATAL",
    "PANIC",
    "QUERY",
    "BACKTRACE",
];

/// Columns of a csvlog. Versions differ only in how many follow the 22nd.
const CSVLOG_COLUMNS: usize = 22;
const SEVERITY_COLUMN: usize = 11;
const MESSAGE_COLUMN: usize = 13;
const QUERYID_COLUMN: usize = 25;

pub(crate) const SYSLOG: &str = "syslog's format; set log_destination to stderr, csvlog or jsonlog";
const NOT_AN_ENTRY: &str = "this line, and any others like it, is not a whole log entry";

/// `log_destination = stderr`: an entry is a line with a severity, and the indented lines after it.
pub(crate) fn read_stderr(log: Opened<impl Read>, contents: &mut Contents) -> Result<(), LoadError> {
    let mut tally = Tally::new(log.file.clone(), contents);
    let mut lines = Lines::new(log)?;
    // While the current entry is a statement: its line, its first line's prefix, and its SQL so far.
    let mut start = None;
    let (mut prefix, mut sql) = (Vec::new(), Vec::new());
    while let Some((number, line)) = lines.next()? {
        if let Some(more) = continuation(line, &prefix) {
            if start.is_some() {
                sql.push(b'\n');
                sql.extend(more);
            }
            continue;
        }
        if let Some(start) = start.take() {
            tally.add(&sql, start, true, None);
        }
        match severity_of(line) {
            Some((before, _, _)) if is_syslog_line(before) => {
                return Err(lines.malformed(format!("pgloop does not read {SYSLOG}")));
            }
            Some((before, severity, message)) => {
                before.clone_into(&mut prefix);
                if let Some(text) = sql_of(severity.as_bytes(), without_sqlstate(message)) {
                    text.clone_into(&mut sql);
                    start = Some(number);
                }
            }
            None => tally.omit(number, None, NOT_AN_ENTRY),
        }
        lines.start_entry();
    }
    if let Some(start) = start {
        tally.add(&sql, start, true, None);
    }
    tally.finish()
}

/// The text that `line` adds to the entry before it.
fn continuation<'l>(line: &'l [u8], entry_prefix: &[u8]) -> Option<&'l [u8]> {
    if let Some(tab) = line.iter().position(|&byte| byte == b'\t') {
        // A collector, such as Docker Compose, may put its own label before the server's tab.
        if tab == 0 || (entry_prefix.starts_with(&line[..tab]) && !entry_prefix.contains(&b'\t')) {
            return Some(&line[tab + 1..]);
        }
    }
    // Editors turn tabs into spaces, and trim them from lines that have nothing else.
    (matches!(line, [] | [b' ', ..]) && severity_of(line).is_none()).then_some(line)
}

/// A line's prefix, severity and message. The first severity counts, since a message may quote another.
pub(crate) fn severity_of(line: &[u8]) -> Option<(&[u8], &'static str, &[u8])> {
    line.windows(3).enumerate().filter(|(_, mark)| mark == b":  ").find_map(|(colon, _)| {
        let severity = SEVERITIES.into_iter().find(|word| line[..colon].ends_with(word.as_bytes()))?;
        Some((&line[..colon - severity.len()], severity, &line[colon + 3..]))
    })
}

/// syslog splits entries into numbered parts: `postgres[77]: [5-1] LOG:  ...`. A `log_line_prefix` may imitate
/// that, as pgBadger's does, but then no program name comes before the process.
pub(crate) fn is_syslog_line(line: &[u8]) -> bool {
    let Some(mark) = find(line, b"]: [") else { return false };
    let program = line[..mark].rsplitn(2, |&byte| byte == b'[').nth(1).unwrap_or_default();
    let part = line[mark + 4..].split(|&byte| byte == b']').next().unwrap_or_default();
    program.ends_with(b"postgres") && part.contains(&b'-') && part.iter().all(|byte| b"0123456789-".contains(byte))
}

/// `log_error_verbosity = verbose` puts the SQLSTATE first.
fn without_sqlstate(message: &[u8]) -> &[u8] {
    message.strip_prefix(b"00000: ").unwrap_or(message)
}

/// The SQL of an entry that records one run of a statement. Parsing, binding and fetching more rows are not runs.
fn sql_of<'m>(severity: &[u8], message: &'m [u8]) -> Option<&'m [u8]> {
    let after = |text: &'m [u8], mark: &[u8]| find(text, mark).map(|start| &text[start + mark.len()..]);
    if severity != b"LOG" {
        return None;
    }
    let message = message.strip_prefix(b"duration: ").map_or(Some(message), |timed| after(timed, b" ms  "))?;
    match message.strip_prefix(b"execute ") {
        Some(named) if named.starts_with(b"fetch from ") => None,
        // The space after the colon is gone if the SQL starts with a line end and an editor trimmed the line.
        Some(named) => after(named, b": ").or_else(|| named.ends_with(b":").then_some(&[])),
        None => message.strip_prefix(b"statement:"),
    }
}

fn find(text: &[u8], mark: &[u8]) -> Option<usize> {
    text.windows(mark.len()).position(|window| window == mark)
}

/// What separates the fields of a csvlog, if `head` is the start of one. A spreadsheet may have changed it.
pub(crate) fn csvlog_delimiter(head: &str) -> Option<u8> {
    let occurs_enough = |delimiter: &u8| head.bytes().filter(|byte| byte == delimiter).nth(SEVERITY_COLUMN).is_some();
    DELIMITERS.into_iter().filter(occurs_enough).find(|&delimiter| {
        let mut rows = csv_reader(delimiter).from_reader(head.as_bytes()).into_records().flatten().take(50);
        rows.any(|row| row.len() > MESSAGE_COLUMN && SEVERITIES.contains(&row[SEVERITY_COLUMN].trim()))
    })
}

/// `log_destination = csvlog`
pub(crate) fn read_csvlog(log: Opened<impl Read>, contents: &mut Contents) -> Result<(), LoadError> {
    let file = log.file.clone();
    let mut tally = Tally::new(file.clone(), contents);
    let mut builder = csv_reader(csvlog_delimiter(&log.head_text()).unwrap_or(b','));
    // With one terminator, the reader's line count is right at the end of every row.
    let mut reader =
        builder.terminator(csv::Terminator::Any(b'\n')).from_reader(log.into_stream()?.take(MAX_ENTRY_BYTES));
    let mut row = csv::ByteRecord::new();
    while reader.read_byte_record(&mut row).map_err(|error| unreadable(&file, error.into()))? {
        let earliest = row.position().map_or(1, csv::Position::line) as usize;
        let line = earliest.max((reader.position().line() as usize).saturating_sub(1 + line_ends(row.as_slice())));
        check_length(reader.get_ref(), &file, line)?;
        reader.get_mut().set_limit(MAX_ENTRY_BYTES);
        if row.len() < CSVLOG_COLUMNS {
            if !row.as_slice().trim_ascii().is_empty() {
                tally.omit(line, None, NOT_AN_ENTRY);
            }
        } else if let Some(sql) = sql_of(row[SEVERITY_COLUMN].trim_ascii(), row[MESSAGE_COLUMN].trim_ascii_start()) {
            let queryid = row.get(QUERYID_COLUMN).and_then(|id| str::from_utf8(id).ok()?.trim().parse().ok());
            tally.add(sql, line, true, queryid);
        }
    }
    tally.finish()
}

#[derive(serde::Deserialize)]
struct JsonEntry<'l> {
    #[serde(borrow)]
    error_severity: Cow<'l, str>,
    #[serde(borrow, default)]
    message: Cow<'l, str>,
    query_id: Option<i64>,
}

/// `log_destination = jsonlog`
pub(crate) fn read_jsonlog(log: Opened<impl Read>, contents: &mut Contents) -> Result<(), LoadError> {
    let mut tally = Tally::new(log.file.clone(), contents);
    let mut lines = Lines::new(log)?;
    while let Some((number, line)) = lines.next()? {
        match serde_json::from_slice::<JsonEntry>(line) {
            Ok(entry) => {
                if let Some(sql) = sql_of(entry.error_severity.as_bytes(), entry.message.as_bytes()) {
                    tally.add(sql, number, false, entry.query_id);
                }
            }
            Err(_) if line.trim_ascii().is_empty() => {}
            Err(_) if str::from_utf8(line).is_err() => tally.omit(number, None, "the entry is not valid UTF-8"),
            Err(_) => tally.omit(number, None, NOT_AN_ENTRY),
        }
        lines.start_entry();
    }
    tally.finish()
}

struct Lines<'r> {
    file: Arc<str>,
    reader: Take<Box<dyn BufRead + 'r>>,
    line: Vec<u8>,
    number: usize,
}

impl<'r> Lines<'r> {
    fn new(log: Opened<impl Read + 'r>) -> Result<Self, LoadError> {
        let file = log.file.clone();
        let reader: Box<dyn BufRead> = Box::new(BufReader::with_capacity(64 << 10, log.into_stream()?));
        Ok(Lines { file, reader: reader.take(MAX_ENTRY_BYTES), line: Vec::new(), number: 0 })
    }

    /// The next line and its number, without its line end.
    fn next(&mut self) -> Result<Option<(usize, &[u8])>, LoadError> {
        self.line.clear();
        self.number += 1;
        let length = self.reader.read_until(b'\n', &mut self.line).map_err(|cause| unreadable(&self.file, cause))?;
        check_length(&self.reader, &self.file, self.number)?;
        let line = self.line.strip_suffix(b"\n").unwrap_or(&self.line);
        Ok((length > 0).then_some((self.number, line.strip_suffix(b"\r").unwrap_or(line))))
    }

    fn start_entry(&mut self) {
        self.reader.set_limit(MAX_ENTRY_BYTES);
    }

    fn malformed(&self, cause: String) -> LoadError {
        LoadError::Line { origin: Origin { file: self.file.clone(), line: self.number }, cause }
    }
}

fn check_length<R>(reader: &Take<R>, file: &Arc<str>, line: usize) -> Result<(), LoadError> {
    if reader.limit() > 0 {
        return Ok(());
    }
    let cause = format!("the log entry is longer than the limit of {} MiB", MAX_ENTRY_BYTES >> 20);
    Err(LoadError::Line { origin: Origin { file: file.clone(), line }, cause })
}
