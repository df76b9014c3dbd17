//! What a backend asked of its memory contexts. A file's text goes in, and a checked [`Trace`] comes out; or the reverse.
//! `docs/traces.md` describes the format.
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! # Invariants
//! - A trace has sizes, and the names of the server's functions and contexts. It has no statement, value or path.
//! - Each transaction stands alone: it uses no chunk, and no passing context, that another made.
//! - A file of any released `format_version` must open, whole, in every later release.
#![forbid(unsafe_code)]

mod event;
mod file;

pub use event::Event;
pub use file::{MARK, TraceError};
pub use pgloop_memory::replay::Call;
use serde::{Deserialize, Serialize};

/// The parts of a transaction, in the order in which a server's counts give them.
pub const STAGES: [&str; 9] =
    ["parse", "analyze", "rewrite", "plan", "plan_cache", "portal", "execute", "transaction", "protocol"];

/// Some whole transactions of one backend, with warm caches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// Its version, such as `18.6`.
    pub server: String,
    /// The value of `-M`.
    pub mode: String,
    pub statements_per_transaction: f64,
    /// The part of the recorded transactions that it has, if `--keep` dropped some.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_percent: Option<f64>,
    /// Only the trace of an export or a log has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    pub contexts: Vec<Context>,
    pub sites: Vec<Site>,
    /// All different, the most common first.
    pub transactions: Vec<Transaction>,
}

/// How many of an export's or a log's calls the server could execute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub calls: u64,
    pub covered_calls: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Context {
    pub name: String,
    pub kind: Kind,
    pub first_block: usize,
    pub max_block: usize,
    /// Whether it outlives the transactions. If not, each that uses it creates it.
    pub lasts: bool,
}

/// A server's allocator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Aset,
    Generation,
    Slab,
    Bump,
}

/// Who made a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    /// One of [`STAGES`].
    pub stage: String,
    pub function: String,
    /// The helper that called palloc for it, or else the function again.
    pub call: String,
    pub by_list: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transaction {
    /// Its part of all. The shares add up to 1.
    pub share: f64,
    pub events: Vec<Event>,
}

impl Trace {
    /// Each palloc of a mean transaction: how often it is made, its site, its context and its size.
    pub fn pallocs(&self) -> impl Iterator<Item = (f64, &Site, usize, u32)> {
        self.transactions.iter().flat_map(move |Transaction { share, events }| {
            events.iter().filter_map(move |event| match event.call {
                Call::Palloc { context, size } | Call::Palloc0 { context, size } => {
                    Some((*share, &self.sites[event.site as usize], context as usize, size))
                }
                _ => None,
            })
        })
    }
}
