//! What the user names with `-f` and `-b`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use pgloop_base::SourceFile;

use crate::UsageError;

/// One source of statements. Its weight is its share of the transactions.
#[derive(Clone, Debug)]
pub enum Input {
    /// A file in any [`InputFormat`].
    File {
        /// `-` is standard input.
        path: PathBuf,
        /// 1 unless the user gave one.
        weight: u32,
    },
    /// The bytes of a file in any [`InputFormat`].
    Bytes {
        /// What messages call it. Its extension counts as a file's does.
        name: Arc<str>,
        /// All of it.
        bytes: Vec<u8>,
        /// 1 unless the user gave one.
        weight: u32,
    },
    /// SQL or a pgbench script that is already in memory, such as a built-in.
    Script {
        /// Its name and text.
        source: SourceFile,
        /// 1 unless the user gave one.
        weight: u32,
    },
}

impl FromStr for Input {
    type Err = UsageError;

    /// `FILE[@WEIGHT]`, where the name of a file that exists may hold an `@` of its own.
    fn from_str(text: &str) -> Result<Self, UsageError> {
        let (path, weight) = if Path::new(text).exists() { (text, 1) } else { split_weight(text)? };
        Ok(Input::File { path: path.into(), weight })
    }
}

/// Splits `NAME[@WEIGHT]`.
pub fn split_weight(text: &str) -> Result<(&str, u32), UsageError> {
    match text.rsplit_once('@') {
        Some((name, weight)) if !weight.contains(std::path::is_separator) => match weight.parse() {
            Ok(weight) => Ok((name, weight)),
            Err(_) => Err(UsageError(format!("invalid weight \"{weight}\"; use an integer from 0 to {}", u32::MAX))),
        },
        _ => Ok((text, 1)),
    }
}

/// The kinds of file that hold a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputFormat {
    /// SQL, with or without pgbench's commands and variables.
    Sql,
    /// Rows of `pg_stat_statements`, under a header.
    Export,
    /// A server log written with `log_destination = stderr`.
    Stderr,
    /// A server log written with `log_destination = csvlog`.
    Csvlog,
    /// A server log written with `log_destination = jsonlog`.
    Jsonlog,
}

impl InputFormat {
    /// Every format.
    pub const ALL: [InputFormat; 5] = [Self::Sql, Self::Export, Self::Stderr, Self::Csvlog, Self::Jsonlog];

    /// The value of `--input-format`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Sql => "sql",
            Self::Export => "pg_stat_statements",
            Self::Stderr => "stderr",
            Self::Csvlog => "csvlog",
            Self::Jsonlog => "jsonlog",
        }
    }
}

impl FromStr for InputFormat {
    type Err = UsageError;

    fn from_str(text: &str) -> Result<Self, UsageError> {
        match text.to_ascii_lowercase().replace('-', "_").as_str() {
            "pgbench" => Ok(Self::Sql),
            "export" => Ok(Self::Export),
            name => Self::ALL.into_iter().find(|format| format.name() == name).ok_or_else(|| {
                UsageError(format!("unknown input format \"{text}\"; use {}", Self::ALL.map(Self::name).join(", ")))
            }),
        }
    }
}

impl fmt::Display for InputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
