//! The flags that say what to run.

use std::path::PathBuf;

use clap::Args;
use pgloop_workload::{Define, Input, InputFormat, QueryMode, Seed};

use super::design_args::one_of;
use super::workload_names::find_weighted_script;
use crate::builtin::Builtin;

const MAX_SIZE: i64 = 1_000_000;
const MIN_WORK_MEM: u64 = 64 << 10;
const MAX_WORK_MEM: u64 = 1 << 41;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Workload")]
pub(super) struct InputArgs {
    /// A built-in workload; `pgloop list` shows them [default: select-only]
    #[arg(value_name = "WORKLOAD")]
    pub(super) workload: Option<String>,

    /// SQL, a pgbench script, a pg_stat_statements export, a server log or a trace; - is standard input
    #[arg(short, long = "file", value_name = "FILE[@WEIGHT]")]
    pub(super) files: Vec<Input>,

    /// Add a built-in workload to the mix
    #[arg(short, long = "builtin", value_name = "NAME[@WEIGHT]", value_parser = find_weighted_script)]
    pub(super) builtins: Vec<(&'static Builtin, u32)>,

    /// The same as `-b select-only`
    #[arg(short = 'S', long)]
    pub(super) select_only: bool,

    /// The same as `-b simple-update`
    #[arg(short = 'N', long)]
    pub(super) skip_some_updates: bool,

    /// DDL, a dump or a folder of migrations [default: pgbench's tables]
    #[arg(long = "schema", value_name = "PATH")]
    pub(super) schemas: Vec<PathBuf>,

    /// Only warn of DDL that cannot be followed without a server
    #[arg(long)]
    pub(super) allow_partial_schema: bool,

    /// The schemas that unqualified names are made and looked up in [default: public]
    #[arg(long, value_name = "SCHEMA,...")]
    pub(super) search_path: Option<String>,

    /// The zone of times that are written without one, such as Europe/Rome
    #[arg(long, value_name = "ZONE", default_value = "UTC", value_parser = parse_time_zone)]
    pub(super) time_zone: (String, pgloop_catalog::TimeZone),

    /// The role whose row security policies apply [default: each table's owner]
    #[arg(long, value_name = "NAME")]
    pub(super) role: Option<String>,

    /// Read every file as this, whatever its content and extension say
    #[arg(long, value_name = "FORMAT")]
    pub(super) input_format: Option<InputFormat>,

    /// Fail if anything in an export or a log is left out
    #[arg(long)]
    pub(super) strict: bool,

    /// Paste variables into the text, send them as parameters, or also keep the plans
    #[arg(short = 'M', long = "protocol", value_name = "MODE", default_value = "simple", ignore_case = true)]
    #[arg(value_parser = one_of(&QueryMode::ALL, QueryMode::name))]
    pub(super) mode: QueryMode,

    /// Set a script variable
    #[arg(short = 'D', long = "define", value_name = "NAME=VALUE")]
    pub(super) defines: Vec<Define>,

    /// The value of :scale
    #[arg(short, long, default_value_t = 1, value_parser = clap::value_parser!(i64).range(1..=i32::MAX.into()))]
    pub(super) scale: i64,

    /// A built-in workload's partitions, tables, keys or columns, and the value of :size; `sweep` takes a list
    #[arg(long = "size", value_name = "N", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_SIZE))]
    pub(super) sizes: Vec<u32>,

    /// A number, time or rand
    #[arg(long, value_name = "SEED", default_value = "0")]
    pub(super) random_seed: Seed,

    /// Accepted and ignored, since there is nothing to vacuum
    #[arg(short = 'n', long)]
    pub(super) no_vacuum: bool,

    /// For sort, the rows [default: 1000000]; for queue, the changes in a transaction [default: 4096]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..1 << 48))]
    pub(super) rows: Option<u64>,

    /// For sort: the memory for one run, in kB or with a unit, as in 64MB [default: 4MB]
    #[arg(long, value_name = "SIZE", value_parser = parse_work_mem)]
    pub(super) work_mem: Option<u64>,

    /// For sort: rows in random order, where the default is already sorted
    #[arg(long)]
    pub(super) shuffled: bool,
}

fn parse_time_zone(name: &str) -> Result<(String, pgloop_catalog::TimeZone), &'static str> {
    let zone =
        pgloop_values::find_time_zone(name).ok_or("expected a name such as Europe/Rome, or one such as UTC+3")?;
    Ok((name.to_owned(), zone))
}

/// As a server reads `work_mem`, in any letter case.
fn parse_work_mem(text: &str) -> Result<u64, String> {
    let bytes = super::values::parse_bytes(text, 1 << 10)?;
    (MIN_WORK_MEM..=MAX_WORK_MEM).contains(&bytes).then_some(bytes).ok_or_else(|| "work_mem is from 64kB to 2TB".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_mem_reads_as_in_a_server() {
        for text in ["64MB", "64 mb", "65536", "65536kB", "0.0625GB"] {
            assert_eq!(parse_work_mem(text), Ok(64 << 20), "{text}");
        }
        for text in ["", "MB", "63kB", "-1", "3TB", "64 megs"] {
            assert!(parse_work_mem(text).is_err(), "{text}");
        }
    }
}
