//! A connection, through the installation's own psql.

use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::process::{Child, Command, Stdio};

use serde::de::DeserializeOwned;

use crate::Refusal;

/// Bare output, errors with their SQLSTATE, no psqlrc, and never a prompt for a password.
const OPTIONS: &[&str] =
    &["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--no-password", "--set=VERBOSITY=verbose"];

/// The line that psql is told to print after each reply.
const END: &str = "pgloop-end-of-reply-5f0c1e7a";

/// The outer error is a lost connection.
pub(crate) type Reply<T> = io::Result<Result<T, Refusal>>;

pub(crate) struct Psql {
    child: Child,
    /// Its output and its errors, in the order in which it wrote them.
    replies: BufReader<PipeReader>,
}

impl Psql {
    /// Sets a psql `command` up for [`Psql::new`], and returns the pipe for the replies.
    pub(crate) fn prepare(command: &mut Command) -> io::Result<PipeReader> {
        let (reader, writer) = io::pipe()?;
        command.args(OPTIONS).env("PGCLIENTENCODING", "UTF8");
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        Ok(reader)
    }

    pub(crate) fn new(child: Child, replies: PipeReader) -> Self {
        Psql { child, replies: BufReader::new(replies) }
    }

    /// The value of an SQL expression of ours, in which users' text appears only through [`literal`].
    pub(crate) fn value<T: DeserializeOwned>(&mut self, expression: &str) -> Reply<T> {
        Ok(match self.request(&format!("SELECT pg_catalog.to_jsonb(({expression}));"))? {
            Ok(last_line) => Ok(serde_json::from_str(&last_line)?),
            Err(refusal) => Err(refusal),
        })
    }

    /// Has the server execute any SQL, and discards its rows. psql passes what `\gexec` is given on unread.
    pub(crate) fn execute(&mut self, sql: &str) -> Reply<()> {
        Ok(self.request(&format!("\\o /dev/null\nSELECT {} \\gexec\n\\o", literal(sql)))?.map(drop))
    }

    /// The first error that `script` causes, or else the last line that it prints.
    fn request(&mut self, script: &str) -> Reply<String> {
        let input = self.child.stdin.as_mut().expect("psql's input is piped");
        input.write_all(format!("{script}\n\\echo {END}\n").as_bytes())?;
        let mut reply = Ok(String::new());
        for line in self.replies.by_ref().split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned();
            if line == END {
                return Ok(reply);
            }
            reply = reply.and_then(|_| refusal(&line).map_or(Ok(line), Err));
        }
        Err(io::Error::other(reply.unwrap_or_else(|refusal| refusal.to_string())))
    }
}

fn refusal(line: &str) -> Option<Refusal> {
    let (sqlstate, message) = line.strip_prefix("ERROR:  ")?.split_once(": ")?;
    Some(Refusal { sqlstate: sqlstate.to_owned(), message: message.to_owned() })
}

impl Drop for Psql {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// `text` as a string literal on one line, whatever `standard_conforming_strings` is.
pub(crate) fn literal(text: &str) -> String {
    let mut literal = String::with_capacity(text.len() + 3);
    literal.push_str("E'");
    for character in text.chars() {
        match character {
            '\'' => literal.push_str("''"),
            '\\' => literal.push_str(r"\\"),
            '\n' => literal.push_str(r"\n"),
            '\r' => literal.push_str(r"\r"),
            '\0' => literal.push_str(r"\000"),
            _ => literal.push(character),
        }
    }
    literal.push('\'');
    literal
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_in_a_literal_can_end_it_or_its_line() {
        assert_eq!(super::literal("é\\'\r\n\\! ls\0"), r"E'é\\''\r\n\\! ls\000'");
    }
}
