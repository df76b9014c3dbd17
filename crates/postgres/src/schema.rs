//! Applies a schema's statements to a cluster, one by one, and leaves its tables empty.

use std::io;

use pgloop_base::SourceFile;
use pgloop_parser::split::{PieceKind, Token, tokens};
use pgloop_schema::{Warning, forward_pieces};

use crate::Refusal;
use crate::psql::{Psql, Reply};

const UNDEFINED_OBJECT: &str = "42704";

/// What is done with a statement.
#[derive(Debug, PartialEq, Eq)]
enum Treatment {
    Apply,
    Skip,
    /// Each statement is a transaction of its own, so `SET LOCAL` is applied as `SET`. The rest starts here.
    Set(usize),
}

/// As in pgloop's own catalog, a statement that fails costs a warning and no other statement.
pub(crate) fn load(psql: &mut Psql, files: &[SourceFile]) -> io::Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for file in files {
        let mut lines = file.lines();
        for (kind, range) in forward_pieces(&file.text) {
            let text = &file.text[range.clone()];
            let outcome = match kind {
                PieceKind::Statement(_) => apply(psql, text)?,
                _ if matches!(text.split_whitespace().next(), Some("\\c" | "\\connect")) => start_afresh(psql)?,
                _ => Ok(()),
            };
            if let Err(refusal) = outcome {
                warnings.push(Warning { origin: lines.origin(range.start), message: refusal.message });
            }
        }
        start_afresh(psql)?.map_err(io::Error::other)?;
    }
    Ok(warnings)
}

fn start_afresh(psql: &mut Psql) -> Reply<()> {
    psql.execute("DISCARD ALL")
}

fn apply(psql: &mut Psql, statement: &str) -> Reply<()> {
    match treatment(statement) {
        Treatment::Skip => Ok(Ok(())),
        Treatment::Apply => execute_making_roles(psql, statement),
        Treatment::Set(rest) => Ok(match execute_making_roles(psql, &format!("SET {}", &statement[rest..]))? {
            // A dump sets parameters that older servers do not have.
            Err(refusal) if refusal.sqlstate == UNDEFINED_OBJECT => Ok(()),
            outcome => outcome,
        }),
    }
}

/// A dump names the roles of its own cluster without creating them.
fn execute_making_roles(psql: &mut Psql, statement: &str) -> Reply<()> {
    loop {
        let outcome = psql.execute(statement)?;
        let Some(role) = outcome.as_ref().err().and_then(missing_role) else { return Ok(outcome) };
        if psql.execute(&format!("CREATE ROLE \"{}\" SUPERUSER", role.replace('"', "\"\"")))?.is_err() {
            return Ok(outcome);
        }
    }
}

fn missing_role(refusal: &Refusal) -> Option<&str> {
    refusal.message.strip_prefix("role \"")?.strip_suffix("\" does not exist")
}

fn treatment(statement: &str) -> Treatment {
    let first: Vec<_> = tokens(statement).filter(|(token, _)| *token != Token::Comment).take(3).collect();
    let words: Vec<_> = first.iter().map(|(_, range)| statement[range.clone()].to_ascii_lowercase()).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        // Rows and statistics would change the plans.
        ["copy" | "insert" | "merge" | "analyze" | "analyse" | "vacuum" | "refresh", ..] => Treatment::Skip,
        ["select", "*", "from"] if statement.contains("pg_catalog.pg_restore_") => Treatment::Skip,
        // In a transaction, one failure would undo its neighbours.
        ["begin" | "start" | "commit" | "end" | "rollback" | "abort" | "savepoint" | "release" | "lock", ..] => {
            Treatment::Skip
        }
        // These reach outside the one database, or change how the server runs.
        ["create" | "alter" | "drop", "database" | "tablespace" | "subscription" | "system", ..]
        | ["create" | "alter" | "drop", "role" | "user" | "group", ..]
        | ["comment" | "security", "on" | "label", ..] => Treatment::Skip,
        // The file has been decoded already, and tablespaces are skipped.
        ["set", "client_encoding" | "names" | "default_tablespace", ..]
        | ["set", "local" | "session", "client_encoding" | "names" | "default_tablespace"] => Treatment::Skip,
        ["set", "local", ..] => Treatment::Set(first[1].1.end),
        ["set", ..] => Treatment::Set(first[0].1.end),
        _ => Treatment::Apply,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_applied_and_what_reaches_further_is_not() {
        for statement in ["CREATE TABLE system (a int)", "DO $$ BEGIN END $$", "SELECT set_config('a.b', '', false)"] {
            assert_eq!(treatment(statement), Treatment::Apply, "{statement}");
        }
        for statement in [
            "copy t FROM stdin",
            "ALTER /* all */ SYSTEM SET port = 1",
            "CREATE SUBSCRIPTION s CONNECTION '' PUBLICATION p",
            "SELECT * FROM pg_catalog.pg_restore_relation_stats('relname', 't')",
            "SET client_encoding='LATIN1'",
            "BEGIN",
        ] {
            assert_eq!(treatment(statement), Treatment::Skip, "{statement}");
        }
        assert_eq!(treatment("SET LOCAL search_path = port"), Treatment::Set("SET LOCAL".len()));
    }
}
