//! What was found on real servers, in the form that is printed as JSON and saved. Figures are for a mean transaction.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Change, Comparison, Counts, Interruptions, Machine, Samples, Scope, Settings, Stack};
use pgloop_driver::whole_if_it_is;

/// Some servers, the later ones against the first, and perhaps pgloop beside them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerReport {
    pub workload: String,
    #[serde(flatten)]
    pub scope: Scope,
    /// Whether whole transactions ran, or only the front end's loop.
    pub executes: bool,
    #[serde(serialize_with = "whole_if_it_is")]
    pub statements_per_transaction: f64,
    pub servers: Vec<Server>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pgloop: Option<Model>,
    /// With several servers that were timed, the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    /// For each of the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<BuildResult>,
    /// How the counts of each server but the first differ from the first's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<CountChanges>,
    pub margin_percent: f64,
    /// Whether the servers were linked anew for each sample.
    pub relinked: bool,
    /// The standard deviation allowed for code placement, if they were not.
    pub placement_percent: f64,
    /// The number of samples. With none, nothing was timed.
    pub server_starts: usize,
    pub seconds: f64,
    /// Whole transactions have none, since they are timed by the backend's CPU clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interruptions: Option<Interruptions>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    pub command: String,
    pub seed: u64,
    pub machine: Machine,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples: Option<Samples>,
}

/// A build of the server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    /// That of its patch, its revision or its folder.
    pub name: String,
    /// Such as `18.6` or `19devel`.
    pub version: String,
    pub compiler: String,
    /// The flags that can change the code: no warnings and no paths.
    pub flags: BTreeSet<String>,
    pub has_assertions: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Server {
    #[serde(flatten)]
    pub build: Build,
    #[serde(flatten)]
    pub side: Side,
    /// By their names.
    #[serde(default)]
    pub contexts: IndexMap<String, Usage>,
    #[serde(default)]
    pub sites: Vec<ServerSite>,
    #[serde(default)]
    pub stacks: Vec<Stack>,
    /// Only the front end's loop has these.
    #[serde(default)]
    pub statements: Vec<StatementCounts>,
}

/// pgloop's own front end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub list: String,
    pub alloc: String,
    pub palloc: String,
    #[serde(flatten)]
    pub settings: Settings,
    #[serde(flatten)]
    pub side: Side,
    pub sites: Vec<ModelSite>,
    /// Its pallocs beside the first server's. Only the front end's loop has these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counterparts: Vec<Counterpart>,
    /// How many times as fast as the first server it is through each stage.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub speed_through: IndexMap<String, Speed>,
    /// If a design flag had a list: its arms, which took turns with the servers. The other figures are the first's.
    #[serde(flatten)]
    pub comparison: Option<Box<Comparison>>,
}

/// What a server and pgloop have in common.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Side {
    pub stages: IndexMap<String, Usage>,
    pub through_rewrite: Usage,
    pub total: Usage,
}

/// The memory and the time of a part of a transaction, as far as they were measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    #[serde(flatten)]
    pub counts: Option<Counts>,
    /// The most that the contexts in use held from malloc at once. 12 keeps no count of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ns: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ns_interval: Option<[f64; 2]>,
    /// The number of lists, by their length.
    #[serde(default, skip_serializing_if = "serde_json::Map::is_empty")]
    pub list_lengths: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerSite {
    pub stage: String,
    pub function: String,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelSite {
    pub stage: String,
    pub function: String,
    #[serde(serialize_with = "whole_if_it_is")]
    pub pallocs: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub list_pallocs: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub bytes: f64,
}

/// The pallocs in and below a server's function, and in pgloop's counterparts, less those of other such pairs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counterpart {
    pub stage: String,
    pub function: String,
    pub own_functions: Vec<String>,
    #[serde(serialize_with = "whole_if_it_is")]
    pub server_pallocs: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub pallocs: f64,
}

/// For one run of the statement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StatementCounts {
    pub file: String,
    pub line: usize,
    /// In a mean transaction.
    #[serde(serialize_with = "whole_if_it_is")]
    pub runs: f64,
    #[serde(flatten)]
    pub stages: IndexMap<String, Usage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Speed {
    pub ratio: f64,
    pub interval: Option<[f64; 2]>,
}

/// A server's time against the baseline's. Nanoseconds are for one statement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuildResult {
    pub name: String,
    #[serde(flatten)]
    pub change: Change,
    /// The standard deviation allowed in the interval, because the change varies with the machine's state.
    pub state_percent: f64,
    /// What would settle an inconclusive verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// Their points add up to the change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<StageChange>,
}

/// One stage's part in a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageChange {
    pub stage: String,
    /// Its share of the baseline's time.
    pub time_percent: f64,
    /// Its part of `change_percent`.
    pub points: f64,
    /// The 95% interval of `points`, for this stage alone and with its part of the allowances.
    pub interval: Option<[f64; 2]>,
}

/// What a server allocates more than the baseline. Each list has the largest change first, and nothing that is the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CountChanges {
    pub name: String,
    pub sites: Vec<ServerSite>,
    /// Pallocs by the function that called palloc itself, such as `new_list`.
    pub callers: IndexMap<String, f64>,
}
