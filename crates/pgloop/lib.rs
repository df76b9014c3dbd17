//! PostgreSQL 18's parser and analyzer in Rust, with no server and no C; and a loop that says what their lists and
//! allocators cost.
//!
//! | To | Use |
//! | --- | --- |
//! | parse SQL and walk its trees | [`parse`] |
//! | load a schema, and type a statement's columns and parameters | [`Catalog`] |
//! | loop a workload, and count its allocations | [`Workload`], [`Run`] |
//! | say whether one design is faster than another | `Compare`, `Processes` |
//! | try a list layout or an allocator of your own | [`layout`], [`allocator`] |
//!
//! ```
//! let catalog = pgloop::Catalog::from_ddl("CREATE TABLE users (id bigint PRIMARY KEY, name text)");
//! let description = catalog.describe("SELECT upper(name) FROM users WHERE id = $1")?;
//! assert_eq!(description.columns[0].name, "upper");
//! assert_eq!(description.params, ["bigint"]);
//!
//! let sql = "SELECT nmae FROM users";
//! let error = catalog.describe(sql).unwrap_err();
//! assert_eq!(error.sqlstate(), "42703");
//! assert_eq!(&sql[error.span().unwrap()], "nmae");
//! # Ok::<(), pgloop::Error>(())
//! ```
//!
//! # Features
//! | Feature | Gives |
//! | --- | --- |
//! | `cli` (default) | the binary and `CommandLine`. Turn it off to leave out their dependencies |
//! | `compare` | `Compare` and `Processes`. `cli` turns it on |
//! | `mimalloc` | the allocators `Mimalloc` and `AsetMimalloc`, which are C. `compare` turns it on |
//! | `list-NAME` | a copy of the front end for that layout. With none named: `cons`, `array` and `slim` |
//! | `palloc-forms` | `--palloc macro` and `--palloc inline` |
//! | `conformance` | the test suites for layouts and allocators |
//!
//! A program that only parses and describes builds fastest with `default-features = false, features = ["list-slim"]`.
//! The library never sets a global allocator. Limits are enforced by unwinding, so under `panic = "abort"` a statement
//! that passes one ends the process.
//!
//! Only this crate's items are a stable interface. The `pgloop-*` crates under it are internal.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod builtin;
mod catalog;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "compare")]
mod compare;
mod designs;
mod error;
pub mod layout;
#[cfg(feature = "compare")]
mod machine;
mod run;
mod script;
mod sized;
mod workload;

pub use catalog::{Catalog, CatalogBuilder, Column, Description};
#[cfg(feature = "cli")]
pub use cli::CommandLine;
#[cfg(feature = "compare")]
pub use compare::{Change, Compare, Comparison, Processes};
pub use error::Error;
pub use pgloop_driver::Stage;
#[cfg(feature = "compare")]
pub use pgloop_measure::Verdict;
pub use pgloop_memory::Allocator;
pub use run::{Counts, Run, Runner, lists};
pub use script::{Node, Script, Value, parse};
pub use workload::Workload;

/// What it takes to write an allocator. `docs/own-allocator.md` walks through an example.
pub mod allocator {
    #[cfg(feature = "conformance")]
    pub use pgloop_conformance::check_allocator;
    pub use pgloop_memory::{Allocate, BlockSizes};
}
