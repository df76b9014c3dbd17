//! Turns DDL, dumps and folders of migrations into a [`Catalog`]. Start at [`read_path`] and [`load`].
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - What cannot be loaded is a [`Warning`], and costs as little as it can: never another statement, and never a table
//!   or a constraint for the sake of an unknown extension, type or operator class.
//! - What may change a table, a type or a function, and cannot be followed, is an [`Obstacle`], which stops the load.
//! - Stored SQL is resolved once, when it is created, so a rename changes only what is renamed.
//! - Every change goes through the journal, and can be rolled back.
//! - The loader is not a validator. It accepts some DDL that a server would refuse.
#![forbid(unsafe_code)]

mod alter_table;
mod column;
mod constant;
mod constraint;
mod dependency;
mod drop;
mod effect;
mod extension;
mod function;
mod index;
mod inheritance;
mod journal;
mod loader;
mod naming;
mod object;
mod operator;
mod partitions;
mod policy;
mod print;
mod resolve;
mod retype;
mod role;
mod routine;
pub mod script;
mod session;
mod stored;
mod syntax;
mod table;
mod text_search;
mod types;
mod unknown;
mod view;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use pgloop_base::{Origin, ReadError};
use pgloop_catalog::{Catalog, TimeZone};

use loader::Loader;
pub use loader::load;
pub use script::{Includes, SchemaFile, read_path};

/// How a schema is loaded.
#[derive(Clone, Debug)]
pub struct Options {
    /// What each file starts with, and what the catalog ends with.
    pub search_path: Vec<String>,
    /// Whether an [`Obstacle`] is only a warning.
    pub allows_partial: bool,
    /// That of the schema's own constants, and what the catalog ends with.
    pub time_zone: TimeZone,
    /// Whose row security policies apply to statements. `None` is each table's owner.
    pub role: Option<String>,
    /// What an earlier load of the same files included. None of it is read again.
    pub includes: Includes,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            search_path: vec!["public".to_owned()],
            allows_partial: false,
            time_zone: TimeZone::UTC,
            role: None,
            includes: Includes::default(),
        }
    }
}

/// The first schema that a search path names.
pub fn default_schema(search_path: &[String]) -> &str {
    search_path.iter().find(|name| *name != "$user").map_or("public", String::as_str)
}

/// What [`load`] gives.
#[derive(Debug)]
pub struct Loaded {
    pub catalog: Result<Catalog, Obstacle>,
    /// In order, up to any obstacle.
    pub warnings: Vec<Warning>,
    pub includes: Includes,
}

/// A part of a schema without which the catalog may be wrong, and that cannot be applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error(
        "{origin}: {cause}, so the schema may be wrong; give a dump (`pg_dump --schema-only`), have `pgloop schema` \
         make one, or go on without this part with --allow-partial-schema"
    )]
    Unfollowed { origin: Origin, cause: String },
    #[error(
        "{origin}: {ROLLBACK}; give the files to apply one by one, give a dump (`pg_dump --schema-only`), \
         or go on without this part with --allow-partial-schema"
    )]
    Rollback { origin: Origin },
}

const ROLLBACK: &str = "this looks like a rollback, and follows the convention of no known migration tool";

impl From<Obstacle> for Warning {
    fn from(obstacle: Obstacle) -> Self {
        match obstacle {
            Obstacle::Unfollowed { origin, cause } => Warning { origin, message: format!("{cause}; it is skipped") },
            Obstacle::Rollback { origin } => Warning { origin, message: format!("{ROLLBACK}; it is skipped") },
        }
    }
}

/// A statement, or a part of one, that was not loaded as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub origin: Origin,
    /// The cause, and what came of it.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.message)
    }
}

/// Why a path gave no SQL at all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{0}: this is a pg_dump archive; turn it into SQL with `pg_restore --schema-only -f schema.sql {0}`")]
    Archive(PathBuf),
    #[error("{0}: this folder has no .sql file to apply")]
    NoMigrations(PathBuf),
    #[error("{file}: this is not a journal of Drizzle's: {cause}")]
    Journal { file: Arc<str>, cause: serde_json::Error },
}
