//! Real PostgreSQL servers, counted and timed. An [`Installation`] is found, or built from a [`Source`], and gets a
//! [`Cluster`]. That runs either the [`front_end`]'s loop or whole [`transactions`], and [`findings`] makes the result.
//! The C is in `extension/`.
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - Only clusters made here are ever connected to, and they can connect to nothing. No `PG*` variable reaches a child.
//! - Nothing is written into an installation or a source tree.
//! - A cluster's or a build's processes and files go when it is dropped, and when this process ends in any other way.
//! - Only [`transactions`] executes a workload's statements, and it gives every cluster the same ones in the same order.
#![forbid(unsafe_code)]

mod account;
mod allocations;
mod backend;
mod cluster;
mod connection;
mod counterparts;
mod error;
mod events;
pub mod extension;
pub mod findings;
pub mod front_end;
mod installation;
mod isolation;
mod pin;
mod recorder;
mod recording;
mod sampling;
mod schema;
mod scratch;
mod session;
mod source;
mod tables;
mod tally;
mod timing;
pub mod transactions;

pub use allocations::Allocations;
pub use backend::Backend;
pub use cluster::{Cluster, Contents};
pub use error::{Error, Refusal};
pub use installation::{Difference, Installation};
pub use pin::stay_on_this_cpu;
pub use recording::Recording;
pub use source::{Progress, Source};
pub use timing::{Timed, Timer, share_one_cpu};
