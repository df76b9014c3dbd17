//! What a name on the command line means: a built-in script, or a workload that runs no SQL.

use super::job::{MEMORY_WORKLOADS, TRACES};
use crate::builtin::{BUILTINS, Builtin};

/// The workload without SQL that has this name, or alone starts with it.
pub(super) fn find_memory_workload(name: &str) -> Option<&'static str> {
    if let [only] = memory_workloads_meant(name)[..] { Some(only) } else { None }
}

pub(super) fn find_script(name: &str) -> Result<&'static Builtin, String> {
    Builtin::find(name).map_err(|cause| explain(name, cause))
}

/// `NAME[@WEIGHT]`, as `-b` takes it.
pub(super) fn find_weighted_script(text: &str) -> Result<(&'static Builtin, u32), String> {
    let (name, _) = pgloop_workload::split_weight(text).map_err(|error| error.to_string())?;
    Builtin::find_weighted(text).map_err(|cause| explain(name, cause))
}

/// `cause` knows only of the scripts.
fn explain(name: &str, cause: String) -> String {
    match memory_workloads_meant(name)[..] {
        [] if starts_a_script(name) => cause,
        [] => format!("{cause}, {}", Vec::from_iter(memory_workloads()).join(", ")),
        [only] => format!("{only} runs no SQL, so it cannot be part of a mix; name it without -b"),
        ref several => format!("\"{name}\" is ambiguous: it may be {}", several.join(", ")),
    }
}

/// A script goes first, so that a prefix means what it means to pgbench.
fn memory_workloads_meant(name: &str) -> Vec<&'static str> {
    memory_workloads().filter(|other| other.starts_with(name) && !starts_a_script(name)).collect()
}

fn starts_a_script(name: &str) -> bool {
    BUILTINS.iter().any(|builtin| builtin.name.starts_with(name))
}

fn memory_workloads() -> impl Iterator<Item = &'static str> {
    MEMORY_WORKLOADS.iter().map(|(name, _)| *name).chain(TRACES.iter().map(|trace| trace.name))
}
