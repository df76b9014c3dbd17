//! Applies the statements of a schema, or of a file of rows, to a cluster, one by one.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use pgloop_base::Origin;
use pgloop_parser::split::{Token, tokens};
use pgloop_schema::script::{Client, Rows, Script};
use pgloop_schema::{Obstacle, SchemaFile, Warning, default_schema};

use crate::Refusal;
use crate::connection::{Connection, Reply};

/// More of a server's complaints than this are summed up.
const SHOWN_AT_MOST: usize = 20;
const UNDEFINED_OBJECT: &str = "42704";
const NO_SCHEMA_SELECTED: &str = "no schema has been selected to create in";
/// What cannot be done in a transaction, or only after it: a migration that does so tells its tool to open none.
const NEEDS_COMMIT: [&str; 3] = ["25001", "2D000", "55P04"];

/// What a schema is applied for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Tables are left empty and unanalyzed, as pgloop's own planner takes them to be.
    Plans,
    /// Rows are inserted, since a later migration may depend on them.
    Dump,
    /// Rows are inserted for transactions to work on.
    Transactions,
    /// The same for files that are there for their rows. Nothing more is tried after a failure.
    Data,
}

/// What became of the statements that were not applied.
#[derive(Default)]
pub(crate) struct Loaded {
    pub(crate) refused: Vec<Warning>,
    /// Those that would have given the tables rows or statistics.
    left_out: Vec<Origin>,
}

/// What is done with a statement.
#[derive(Debug, PartialEq, Eq)]
enum Treatment {
    Apply,
    Skip,
    Rows,
    /// `COPY ... FROM`, and where it names its source.
    Copy(Range<usize>),
    Statistics,
    Begin,
    End,
    /// It is about savepoints, or chains a transaction to the last.
    Control,
    /// `SET`, and where the rest starts after `LOCAL`.
    Set(Option<usize>),
}

/// Who opened the transaction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Transaction {
    None,
    Tool,
    File,
}

struct Applier<'a> {
    connection: &'a mut Connection,
    purpose: Purpose,
    search_path: &'a str,
    default_schema: &'a str,
    transaction: Transaction,
    /// A `COPY ... FROM stdin` that waits for its rows.
    copy: Option<(String, Origin)>,
    loaded: Loaded,
}

/// As in pgloop's own catalog, a statement that fails costs a warning and no other statement.
pub(crate) fn load(
    connection: &mut Connection,
    files: &[SchemaFile],
    search_path: &str,
    purpose: Purpose,
) -> io::Result<Loaded> {
    let schemas = pgloop_base::split_search_path(search_path);
    let (default_schema, transaction, loaded) = (default_schema(&schemas), Transaction::None, Loaded::default());
    let mut applier = Applier { connection, purpose, search_path, default_schema, transaction, copy: None, loaded };
    let mut script = Script::new(default_schema);
    applier.reset()?;
    files.iter().try_for_each(|file| script.apply(file, &mut applier))?;
    Ok(applier.loaded)
}

impl Loaded {
    /// As warnings about the server called `name`.
    pub(crate) fn describe(&self, name: &str) -> Vec<String> {
        let shown = self.refused.iter().take(SHOWN_AT_MOST);
        let shown =
            shown.map(|Warning { origin, message }| format!("{origin}: {name} refuses the statement: {message}"));
        let more = self.refused.len().checked_sub(SHOWN_AT_MOST).filter(|more| *more > 0);
        let more = more.map(|more| format!("{name} refuses {more} more of the schema's statements"));
        let left_out = self.left_out.first().map(|first| {
            format!(
                "{first}: the schema's rows and statistics are left out, here and in {} more of its statements, so all \
                 tables are planned as empty and unanalyzed; --execute loads and analyzes the rows",
                self.left_out.len() - 1
            )
        });
        shown.chain(more).chain(left_out).collect()
    }
}

impl Client for Applier<'_> {
    type Error = io::Error;

    fn start_file(&mut self, is_wrapped: bool) -> io::Result<()> {
        if is_wrapped && self.transaction == Transaction::None {
            self.transaction = Transaction::Tool;
            self.connection.execute("BEGIN")?.map_err(io::Error::other)?;
        }
        Ok(())
    }

    fn end_session(&mut self, origin: Origin) -> io::Result<()> {
        self.copy_data("")?;
        let outcome = self.commit()?;
        self.note(outcome, origin);
        self.reset()
    }

    fn run(&mut self, sql: &str, origin: Origin, certain: bool) -> io::Result<()> {
        self.copy_data("")?;
        let outcome = match certain {
            _ if self.purpose == Purpose::Data && !self.loaded.refused.is_empty() => Ok(()),
            true => self.apply(sql, &origin)?,
            false => Err(Refusal::new("", "its \\if has no known value")),
        };
        self.note(outcome, origin);
        Ok(())
    }

    fn copy_data(&mut self, rows: &str) -> io::Result<()> {
        if let Some((sql, origin)) = self.copy.take() {
            let rows = rows.trim_end_matches(['\r', '\n']).strip_suffix("\\.").unwrap_or(rows);
            let outcome = self.attempt(|connection| connection.copy(&sql, &mut rows.as_bytes()))?;
            self.note(outcome, origin);
        }
        Ok(())
    }

    fn query(&mut self, sql: &str, origin: Origin) -> io::Result<Option<Rows>> {
        let outcome = self.attempt(|connection| connection.rows(sql))?;
        Ok(self.note(outcome, origin))
    }

    fn warn(&mut self, warning: Warning) {
        // For plans, pgloop's own loader gives these.
        self.loaded.refused.extend((self.purpose != Purpose::Plans).then_some(warning));
    }

    fn obstacle(&mut self, obstacle: Obstacle) -> io::Result<()> {
        self.loaded.refused.push(obstacle.into());
        Ok(())
    }
}

impl Applier<'_> {
    fn note<T>(&mut self, outcome: Result<T, Refusal>, origin: Origin) -> Option<T> {
        outcome.map_err(|refusal| self.loaded.refused.push(Warning { origin, message: refusal.explained() })).ok()
    }

    fn reset(&mut self) -> io::Result<()> {
        self.connection.execute("DISCARD ALL")?.map_err(io::Error::other)?;
        self.connection.set("search_path", self.search_path)?.map_err(io::Error::other)
    }

    fn commit(&mut self) -> Reply<()> {
        self.transaction = Transaction::None;
        self.connection.execute("COMMIT")
    }

    fn apply(&mut self, statement: &str, origin: &Origin) -> Reply<()> {
        match treatment(statement) {
            Treatment::Rows | Treatment::Copy(_) | Treatment::Statistics if self.purpose == Purpose::Plans => {
                self.loaded.left_out.push(origin.clone());
                Ok(Ok(()))
            }
            // Tables that have rows are analyzed at the end.
            Treatment::Skip | Treatment::Statistics => Ok(Ok(())),
            Treatment::Apply | Treatment::Rows => self.execute(statement),
            Treatment::Copy(source) => self.copy_from(statement, source, origin),
            Treatment::Begin if self.transaction == Transaction::File => Ok(Ok(())),
            Treatment::Begin => {
                let committed = self.commit()?;
                self.transaction = Transaction::File;
                Ok(committed.and(self.connection.execute(statement)?))
            }
            Treatment::End => {
                self.transaction = Transaction::None;
                self.connection.execute(statement)
            }
            Treatment::Control => self.guarded(Guard::KeptOnSuccess, |connection| connection.execute(statement)),
            Treatment::Set(local) => {
                // Outside a transaction, pgloop lets SET LOCAL last as SET does.
                let lasting = local.filter(|_| self.transaction == Transaction::None);
                let outcome =
                    self.execute(&lasting.map_or(statement.to_owned(), |rest| format!("SET {}", &statement[rest..])))?;
                // A dump sets parameters that older servers do not have.
                Ok(outcome.or_else(|refusal| if refusal.sqlstate == UNDEFINED_OBJECT { Ok(()) } else { Err(refusal) }))
            }
        }
    }

    /// A file is read here, as by `\copy`, since the server's user and folder are not the user's.
    fn copy_from(&mut self, statement: &str, source: Range<usize>, origin: &Origin) -> Reply<()> {
        let from_stdin = format!("{} STDIN {}", &statement[..source.start], &statement[source.end..]);
        let written = &statement[source];
        if written.eq_ignore_ascii_case("stdin") {
            self.copy = Some((from_stdin, origin.clone()));
            return Ok(Ok(()));
        } else if written.eq_ignore_ascii_case("program") {
            return Ok(Err(Refusal::new("", "COPY FROM PROGRAM is not run; save the rows in a file")));
        }
        let name = written.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(written);
        let name = name.replace("''", "'");
        let beside = Path::new(&*origin.file).with_file_name(&name);
        let path = if Path::new(&name).exists() || !beside.exists() { Path::new(&name) } else { &beside };
        self.attempt(|connection| match File::open(path) {
            Ok(mut file) => connection.copy(&from_stdin, &mut file as &mut dyn Read),
            Err(cause) => Ok(Err(Refusal::new("", format!("{name}: {cause}")))),
        })
    }

    fn execute(&mut self, statement: &str) -> Reply<()> {
        self.attempt(|connection| connection.execute(statement))
    }

    /// Runs `work`, and again after mending what its real surroundings would have had.
    fn attempt<T>(&mut self, mut work: impl FnMut(&mut Connection) -> Reply<T>) -> Reply<T> {
        loop {
            let refusal = match self.guarded(Guard::Released, &mut work)? {
                Ok(value) => return Ok(Ok(value)),
                Err(refusal) => refusal,
            };
            let quoted = postgres_protocol::escape::escape_identifier;
            let mend = if let Some(role) = missing_role(&refusal) {
                format!("CREATE ROLE {} SUPERUSER", quoted(role))
            } else if refusal.message == NO_SCHEMA_SELECTED {
                format!("CREATE SCHEMA {}", quoted(self.default_schema))
            } else if self.transaction == Transaction::Tool && NEEDS_COMMIT.contains(&&*refusal.sqlstate) {
                match self.commit()? {
                    Ok(()) => continue,
                    Err(_) => return Ok(Err(refusal)),
                }
            } else {
                return Ok(Err(refusal));
            };
            if self.guarded(Guard::Released, |connection| connection.execute(&mend))?.is_err() {
                return Ok(Err(refusal));
            }
        }
    }

    /// In a transaction, a failure of `work` undoes only `work`.
    fn guarded<T>(&mut self, guard: Guard, work: impl FnOnce(&mut Connection) -> Reply<T>) -> Reply<T> {
        if !self.connection.is_in_transaction {
            return work(self.connection);
        }
        self.connection.execute("SAVEPOINT pgloop_guard")?.map_err(io::Error::other)?;
        let outcome = work(self.connection)?;
        if self.connection.is_in_transaction && (outcome.is_err() || guard == Guard::Released) {
            let undo = if outcome.is_err() { "ROLLBACK TO pgloop_guard; " } else { "" };
            self.connection.execute(&format!("{undo}RELEASE pgloop_guard"))?.map_err(io::Error::other)?;
        }
        Ok(outcome)
    }
}

/// What becomes of the savepoint around a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Guard {
    Released,
    /// After transaction control, to release it would release the file's own savepoint, or find it gone.
    KeptOnSuccess,
}

/// A dump names the roles of its own cluster without creating them.
fn missing_role(refusal: &Refusal) -> Option<&str> {
    refusal.message.strip_prefix("role \"")?.strip_suffix("\" does not exist")
}

fn treatment(statement: &str) -> Treatment {
    let first: Vec<_> = tokens(statement).filter(|(token, _)| *token != Token::Comment).take(3).collect();
    let words: Vec<_> = first.iter().map(|(_, range)| statement[range.clone()].to_ascii_lowercase()).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["insert" | "merge" | "refresh", ..] => Treatment::Rows,
        ["copy", ..] => copy_source(statement).map_or(Treatment::Skip, Treatment::Copy),
        ["analyze" | "analyse", ..] | ["vacuum", "analyze" | "analyse" | "(", ..] => Treatment::Statistics,
        ["select", "*", "from"] if statement.contains("pg_catalog.pg_restore_") => Treatment::Statistics,
        ["vacuum" | "lock", ..] => Treatment::Skip,
        ["begin" | "start", ..] => Treatment::Begin,
        ["savepoint" | "release", ..] | ["rollback", "to", ..] | ["rollback", _, "to"] => Treatment::Control,
        ["commit" | "end" | "rollback" | "abort", "and", "chain"] => Treatment::Control,
        ["commit" | "end" | "rollback" | "abort", ..] => Treatment::End,
        // These reach outside the one database, or change how the server runs.
        ["create" | "alter" | "drop", "database" | "tablespace" | "subscription" | "system", ..]
        | ["create" | "alter" | "drop", "role" | "user" | "group", ..]
        | ["comment" | "security", "on" | "label", ..] => Treatment::Skip,
        // The file has been decoded already, and tablespaces are skipped.
        ["set", "client_encoding" | "names" | "default_tablespace", ..]
        | ["set", "local" | "session", "client_encoding" | "names" | "default_tablespace"] => Treatment::Skip,
        ["set", "local", ..] => Treatment::Set(Some(first[1].1.end)),
        ["set", ..] => Treatment::Set(None),
        _ => Treatment::Apply,
    }
}

/// The word or the quoted name after `FROM`. `COPY ... TO` has none, outside its parentheses.
fn copy_source(statement: &str) -> Option<Range<usize>> {
    let (mut words, mut depth) = (tokens(statement).filter(|(token, _)| *token != Token::Comment), 0);
    words.find(|(_, range)| {
        let word = &statement[range.clone()];
        depth += i32::from(word == "(") - i32::from(word == ")");
        depth == 0 && word.eq_ignore_ascii_case("from")
    })?;
    let (_, mut source) = words.next()?;
    // psql takes a name without quotes, and a quote inside a name is doubled.
    for (_, range) in words {
        if range.start > source.end || matches!(&statement[range.clone()], "(" | ";") {
            break;
        }
        source.end = range.end;
    }
    Some(source)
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
            "copy (SELECT a FROM t) TO stdout",
            "ALTER /* all */ SYSTEM SET port = 1",
            "CREATE SUBSCRIPTION s CONNECTION '' PUBLICATION p",
            "SET client_encoding='LATIN1'",
        ] {
            assert_eq!(treatment(statement), Treatment::Skip, "{statement}");
        }
        assert_eq!(treatment("SET LOCAL search_path = port"), Treatment::Set(Some("SET LOCAL".len())));
        assert_eq!(["ROLLBACK", "ROLLBACK TO s"].map(treatment), [Treatment::End, Treatment::Control]);
        assert_eq!(
            treatment("SELECT * FROM pg_catalog.pg_restore_relation_stats('relname', 't')"),
            Treatment::Statistics
        );
    }

    #[test]
    fn a_copy_names_its_source_in_any_of_psqls_ways() {
        for (statement, source) in [
            ("COPY t (\"from\", b) FROM stdin", "stdin"),
            ("COPY t FROM 'it''s here.csv'(FORMAT csv)", "'it''s here.csv'"),
            ("COPY t from rows/t-1.csv csv header", "rows/t-1.csv"),
        ] {
            assert_eq!(&statement[copy_source(statement).unwrap()], source);
        }
    }
}
