//! The loop inside a real PostgreSQL server. An [`Installation`] and a schema go in, and a [`Cluster`] comes out, whose
//! [`Backend`]s count a statement's allocations, and which [`timing`] runs as an engine. The C is in `extension/`.
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - Only clusters made here are ever connected to. No `PG*` variable reaches a child, and no server listens on TCP.
//! - Nothing is written into an installation.
//! - A cluster's processes and files go when it is dropped, and when this process ends in any other way.
//! - Users' SQL reaches psql only inside string literals, so psql never interprets it.
//! - A workload's statements are never executed. A schema's are, in the throwaway cluster.
#![forbid(unsafe_code)]

mod account;
mod allocations;
mod backend;
mod cluster;
mod engine;
mod error;
pub mod extension;
mod installation;
mod pin;
mod psql;
mod schema;
mod scratch;
pub mod timing;

pub use allocations::{Allocations, Traffic};
pub use backend::Backend;
pub use cluster::Cluster;
pub use error::{Error, Refusal};
pub use installation::{Difference, Installation};
pub use pin::stay_on_this_cpu;
