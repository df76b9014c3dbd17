//! A comparison, in the form that is printed as JSON and saved.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Change, Interruptions, Samples, Scope, StatementName};
use pgloop_driver::whole_if_it_is;

/// Some arms against a baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub baseline: String,
    /// In the order given, without the control.
    pub results: Vec<ArmResult>,
    /// Two arms that ought to be the same. Its interval has no allowance.
    pub control: ArmResult,
    pub workload: String,
    #[serde(flatten)]
    pub scope: Scope,
    /// The design flags that all arms have alike.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub shared_design: String,
    /// What the nanoseconds, pallocs and bytes are for: a `statement`, a `row` or a `change`.
    pub unit: String,
    pub margin_percent: f64,
    /// The standard deviation allowed for code placement, between arms that run different code.
    pub placement_percent: f64,
    /// The standard deviation allowed in every interval, because chance does not explain the control's change.
    #[serde(default)]
    pub control_percent: f64,
    /// Whether code placement was sampled.
    pub relinked: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why_not_relinked: Option<String>,
    /// The number of samples.
    pub processes: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interruptions: Option<Interruptions>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    pub seconds: f64,
    /// The command that repeats it.
    pub command: String,
    pub seed: u64,
    pub machine: Machine,
    /// All that ran, in the order of the samples' times.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arms: Vec<TimedArm>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples: Option<Samples>,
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
    /// The standard deviation allowed in the interval, because the change varies with the machine's state.
    #[serde(default)]
    pub state_percent: f64,
    /// Why a verdict is inconclusive, or what would settle it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// Whether the loop never reaches what this arm does differently. It is then inconclusive, whatever its time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allocates_nothing: bool,
    /// Where there are several statements, those that the change comes from, the largest part first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<Cause>,
}

impl ArmResult {
    pub(crate) fn new(name: String, change: Change) -> Self {
        let (change_pallocs, change_bytes, state_percent, advice, allocates_nothing, statements) = Default::default();
        ArmResult { name, change, change_pallocs, change_bytes, state_percent, advice, allocates_nothing, statements }
    }
}

/// An arm that ran, whether or not it gets a verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimedArm {
    pub name: String,
    /// The place of the arm whose time is the mean of this one's and any others' that name it.
    pub counts_for: usize,
}

/// One statement's part in an arm's change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    /// `None` stands for starting and ending transactions.
    pub statement: Option<StatementName>,
    /// Its share of the baseline's time.
    pub time_percent: f64,
    /// Its part of `change_percent`.
    pub points: f64,
    /// The 95% interval of `points`, for this statement alone and with no allowance.
    pub interval: Option<[f64; 2]>,
    /// Its part of `change_ns`.
    pub change_ns: f64,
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
