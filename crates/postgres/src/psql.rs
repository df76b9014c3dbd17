//! A connection, through the installation's own psql. Each request gets exactly one line of JSON in reply.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout};

use serde::de::DeserializeOwned;

use crate::Refusal;

/// Quiet and bare output, no psqlrc, and never a prompt for a password.
pub(crate) const OPTIONS: &[&str] = &["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--no-password"];

const REPORT_ERROR: &str = "SELECT pg_catalog.jsonb_build_object('Err', \
    pg_catalog.jsonb_build_object('sqlstate', :'SQLSTATE', 'message', :'LAST_ERROR_MESSAGE'));";

/// The outer error is a lost connection.
pub(crate) type Reply<T> = io::Result<Result<T, Refusal>>;

pub(crate) struct Psql {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Psql {
    /// `child` was started with [`OPTIONS`], and with pipes for its standard input and output.
    pub(crate) fn new(mut child: Child) -> Self {
        let replies = BufReader::new(child.stdout.take().expect("psql's output is piped"));
        Psql { child, replies }
    }

    /// The value of an SQL expression of ours, in which users' text appears only through [`literal`].
    pub(crate) fn value<T: DeserializeOwned>(&mut self, expression: &str) -> Reply<T> {
        self.request(&format!(
            "SELECT pg_catalog.jsonb_build_object('Ok', ({expression}));\n\\if :ERROR\n{REPORT_ERROR}\n\\endif\n"
        ))
    }

    /// Has the server execute any SQL, and discards its rows. psql passes what `\gexec` is given on unread.
    pub(crate) fn execute(&mut self, sql: &str) -> Reply<()> {
        self.request(&format!(
            "\\o /dev/null\nSELECT {} \\gexec\n\\o\n\
             \\if :ERROR\n{REPORT_ERROR}\n\\else\n\\echo '{{\"Ok\": null}}'\n\\endif\n",
            literal(sql)
        ))
    }

    fn request<T: DeserializeOwned>(&mut self, script: &str) -> Reply<T> {
        self.child.stdin.as_mut().expect("psql's input is piped").write_all(script.as_bytes())?;
        let mut line = String::new();
        if self.replies.read_line(&mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(serde_json::from_str(&line)?)
    }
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
