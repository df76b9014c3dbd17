//! Comparisons and experiments, in the form that is printed as JSON and saved.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Change;
use crate::count::whole_if_it_is;

/// Some arms against a baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub baseline: String,
    /// In the order given, without the control.
    pub results: Vec<ArmResult>,
    /// Two arms that ought to be the same. Its interval has no allowance for placement.
    pub control: ArmResult,
    pub workload: String,
    /// What the nanoseconds, pallocs and bytes are for: a `statement`, a `row` or a `change`.
    pub unit: String,
    pub margin_percent: f64,
    /// The standard deviation allowed for code placement, between arms that run different compiled copies.
    pub placement_percent: f64,
    pub relinked: bool,
    pub processes: usize,
    pub seconds: f64,
    /// The command that repeats it.
    pub command: String,
    pub seed: u64,
    pub machine: Machine,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArmResult {
    pub name: String,
    #[serde(flatten)]
    pub change: Change,
    #[serde(serialize_with = "whole_if_it_is")]
    pub change_pallocs: f64,
    #[serde(serialize_with = "whole_if_it_is")]
    pub change_bytes: f64,
    /// What would settle an inconclusive verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

/// Where times were taken, and by which build.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    pub cpu: String,
    pub system: String,
    pub compiler: String,
    /// Cargo's profile, and the flags given to the compiler.
    pub build: String,
    pub version: String,
    pub commit: String,
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Machine { cpu, system, compiler, build, version, commit } = self;
        write!(f, "{cpu}, {system}; {compiler}, {build}; pgloop {version}, commit {commit}")
    }
}

/// The threads' experiments, rerun.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experiments {
    pub findings: Vec<Finding>,
    pub command: String,
    pub machine: Machine,
}

/// One claim of a thread, and what was measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub thread: String,
    pub claim: String,
    pub measured: String,
    pub agreement: Agreement,
    /// Why the two differ, or why nothing was seen. Empty if they agree.
    pub why: String,
    pub comparisons: Vec<Comparison>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Agreement {
    Agrees,
    Disagrees,
    /// The interval is too wide to tell.
    Undecided,
    /// pgloop lacks what the claim rests on.
    CannotSee,
    /// The thread only proposed it.
    NotMeasuredThere,
    /// This build lacks a layout or a form of palloc.
    LeftOut,
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Agreement::Agrees => "agrees",
            Agreement::Disagrees => "disagrees",
            Agreement::Undecided => "undecided",
            Agreement::CannotSee => "cannot be seen here",
            Agreement::NotMeasuredThere => "the thread has no figure",
            Agreement::LeftOut => "left out",
        })
    }
}
