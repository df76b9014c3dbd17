//! Tells a file's format from its first bytes and its extension, and names the formats that are not read.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use pgloop_base::{ReadError, SourceFile};
use pgloop_parser::split::{Token, tokens};

use crate::recorded::{SYSLOG, csvlog_delimiter, is_export, is_syslog_line, severity_of};
use crate::{InputFormat, LoadError};

/// How much of a file decides its format.
const HEAD_BYTES: u64 = 256 << 10;
/// A script or an export is held in memory, and several times over while its statements are made.
const MAX_TEXT_BYTES: usize = 512 << 20;
/// A title, or the stump of an entry that was cut, may stand before the line that tells the format.
const HEAD_LINES: usize = 50;

const SIGNATURES: [(&[u8], &str); 9] = [
    (b"\x1F\x8B", "gzip files; unpack it, or pipe it from zcat to -f -"),
    (b"BZh91", "bzip2 files; unpack it, or pipe it from bzcat to -f -"),
    (b"\xFD7zXZ", "xz files; unpack it, or pipe it from xzcat to -f -"),
    (b"\x28\xB5\x2F\xFD", "zstd files; unpack it, or pipe it from zstdcat to -f -"),
    (b"PK\x03\x04", "zip archives or workbooks (.xlsx, .ods); unpack it, or save the sheet as CSV"),
    (b"\xD0\xCF\x11\xE0", "Excel workbooks (.xls); save the sheet as CSV"),
    (b"PGCOPY\n", "COPY's binary format; export with CSV HEADER"),
    (b"PGDMP", "pg_dump archives; pg_restore -s -f FILE turns one into a file for --schema"),
    (b"PAR1", "Parquet files; export as CSV"),
];

/// A file of which only the start has been read.
pub(crate) struct Opened<R> {
    pub(crate) file: Arc<str>,
    head: Vec<u8>,
    rest: R,
}

impl<R: Read> Opened<R> {
    pub(crate) fn new(file: Arc<str>, mut rest: R) -> Result<Self, LoadError> {
        let mut head = Vec::new();
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(|cause| unreadable(&file, cause))?;
        match SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature)) {
            Some((_, what)) => Err(refusal(&file, what)),
            None => Ok(Opened { file, head, rest }),
        }
    }

    pub(crate) fn format(&self) -> Result<InputFormat, LoadError> {
        let extension = Path::new(&*self.file).extension().map(|extension| extension.to_ascii_lowercase());
        let extension = extension.as_ref().and_then(|extension| extension.to_str()).unwrap_or_default();
        format_of(&self.head_text(), extension).map_err(|what| refusal(&self.file, what))
    }

    pub(crate) fn is_trace(&self) -> bool {
        let (head, mark) = (self.head_text(), format!("\"{}\"", pgloop_trace::MARK));
        // After a title it is a damaged one. A log's JSON would have the quotes escaped, and a table doubled.
        let is_near_start = |at: usize| head[..at].contains("\"format_version\":") && at < 200 && !starts_as_sql(&head);
        head.find(&mark).is_some_and(|at| head.trim_start().starts_with('{') || is_near_start(at))
    }

    /// For telling formats only: it may end inside a character, so bad bytes are let through.
    pub(crate) fn head_text(&self) -> String {
        let mut bytes = Vec::new();
        // Reading from memory cannot fail.
        let _ = transcoded(&self.head[..]).read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub(crate) fn into_text(mut self) -> Result<SourceFile, LoadError> {
        let mut rest = self.rest.take((MAX_TEXT_BYTES - self.head.len()) as u64);
        rest.read_to_end(&mut self.head).map_err(|cause| unreadable(&self.file, cause))?;
        if rest.into_inner().read(&mut [0]).map_err(|cause| unreadable(&self.file, cause))? > 0 {
            let cause = format!(
                "54000: the file is longer than the limit of {} MiB for SQL or an export",
                MAX_TEXT_BYTES >> 20
            );
            return Err(LoadError::File { file: self.file, cause });
        }
        Ok(SourceFile::decode(self.file, &self.head)?)
    }

    /// The bytes, without a byte-order mark and turned from UTF-16 if it said so, but not yet checked.
    pub(crate) fn into_stream(self) -> Result<impl Read, LoadError> {
        let head = self.head_text();
        if head.matches('\r').count() > 2 * head.matches('\n').count() + 1 {
            return Err(refusal(&self.file, "logs whose lines end in a bare carriage return; save it with LF or CRLF"));
        }
        Ok(transcoded(io::Cursor::new(self.head).chain(self.rest)))
    }
}

pub(crate) fn unreadable(file: &Arc<str>, cause: io::Error) -> LoadError {
    ReadError::Io { file: file.clone(), cause }.into()
}

fn transcoded(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

fn refusal(file: &Arc<str>, what: &str) -> LoadError {
    LoadError::File { file: file.clone(), cause: format!("pgloop does not read {what}") }
}

fn format_of(head: &str, extension: &str) -> Result<InputFormat, &'static str> {
    let lines = || head.lines().filter(|line| !line.trim().is_empty()).take(HEAD_LINES);
    let first = lines().next().unwrap_or_default();
    if first.contains('\0') {
        return Err("binary files, or UTF-16 without a byte-order mark; save the file as UTF-8");
    }
    // SQL may quote any of the other formats in its strings and comments.
    if first.is_empty()
        || matches!(extension, "sql" | "pgbench" | "psql")
        || (starts_as_sql(head) && extension.is_empty())
    {
        return Ok(InputFormat::Sql);
    }
    if head.lines().any(is_json_entry) && !starts_as_sql(head) && !is_export(head) {
        return Ok(InputFormat::Jsonlog);
    }
    if csvlog_delimiter(head).is_some() {
        return Ok(InputFormat::Csvlog);
    }
    if let Some(what) = foreign_format(first, &lines().collect::<Vec<_>>()).filter(|_| !starts_as_sql(head)) {
        return Err(what);
    }
    Ok(match extension {
        _ if is_export(head) => InputFormat::Export,
        "log" => InputFormat::Stderr,
        _ if starts_as_sql(head) && !matches!(extension, "csv" | "tsv") => InputFormat::Sql,
        _ if head.lines().any(|line| severity_of(line.as_bytes()).is_some()) => InputFormat::Stderr,
        "csv" | "tsv" => InputFormat::Export,
        _ => InputFormat::Sql,
    })
}

/// A line of jsonlog or of CloudNativePG's log, after any label. A message that quotes one is not.
fn is_json_entry(line: &str) -> bool {
    let Some((label, object)) = line.split_once('{') else { return false };
    let has = |key: &str| object.contains(&format!("\"{key}\":"));
    let is_label = !label.contains(['"', '\'', '\t']) && severity_of(label.as_bytes()).is_none();
    is_label && (has("error_severity") || has("logging_pod"))
}

/// Whether the first token begins a common statement or a command. A log that was cut inside an entry starts
/// with a tab, and a title such as "Select statements by calls" is followed by a header.
fn starts_as_sql(head: &str) -> bool {
    const VERBS: &str = "select with insert update delete merge values table begin start set create alter drop \
        truncate explain analyze vacuum prepare do call";
    let first = tokens(head).find(|(token, _)| !matches!(token, Token::Comment | Token::Open));
    let is_sql = first.is_some_and(|(token, range)| {
        token == Token::Backslash || VERBS.split(' ').any(|verb| head[range.clone()].eq_ignore_ascii_case(verb))
    });
    is_sql && !(head.starts_with('\t') && head.contains("LOG:  ")) && !is_export(head)
}

fn foreign_format(first: &str, lines: &[&str]) -> Option<&'static str> {
    let is_rule = |line: &&str| line.len() > 4 && line.chars().all(|c| "-+=|: ─┼┬┌┐├┤".contains(c));
    let is_table = lines.windows(2).any(|pair| pair[0].contains("query") && is_rule(&pair[1]));
    let start = first.trim_start();
    Some(if lines.iter().any(|line| is_syslog_line(line.as_bytes())) {
        SYSLOG
    } else if lines.iter().any(|line| line.starts_with("# Query_time:") || line.contains("Id Command")) {
        "MySQL's logs"
    } else if is_table || start.starts_with("-[ RECORD") {
        "psql's aligned or expanded tables; export again with psql --csv"
    } else if matches!(start.trim_end(), "{" | "[") || start.starts_with("{\"") || start.starts_with("[{") {
        "JSON other than PostgreSQL's jsonlog, which has an object with \"error_severity\" on each line"
    } else if ["<?xml", "<!doctype", "<html", "<table"].iter().any(|tag| start.to_ascii_lowercase().starts_with(tag)) {
        "HTML or XML; export as CSV"
    } else {
        return None;
    })
}
