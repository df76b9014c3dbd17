//! The command line: flags and glue. Each command has a file, and the logic is in the crates below.

mod check;
mod compare;
mod design_args;
mod destination;
mod experiments;
mod input_args;
mod inputs;
mod job;
mod list;
mod manual;
mod output;
mod postgres;
mod profile;
mod report;
mod run;
mod schema;
mod show;
mod statements;
mod sweep;
mod values;
mod workload_names;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use pgloop_list::Layout;
use pgloop_memory::{Allocate, Allocator};

use self::output::{Exit, Format, Output};
use crate::designs::Designs;

/// The `pgloop` command, for a `main` of your own. It is how another crate puts its layout or allocator beside the built-in ones.
#[derive(Clone, Debug)]
pub struct CommandLine {
    designs: Designs,
}

impl CommandLine {
    /// The command with the layouts that the `list-*` features chose.
    pub fn new() -> Self {
        CommandLine { designs: Designs::compiled() }
    }

    /// Compiles the front end for `L`, and lets `--list` name it.
    #[must_use]
    pub fn with_layout<L: Layout>(mut self) -> Self {
        self.designs.add::<L>();
        self
    }

    /// Lets `--alloc` name `A`.
    #[must_use]
    pub fn with_allocator<A: Allocate>(mut self) -> Self {
        self.designs.add_allocator(Allocator::of::<A>());
        self
    }

    /// Runs the process's arguments. The status is 0, 1 if a statement or a check failed, or 2 for bad usage or input.
    pub fn run(self) -> ExitCode {
        self.run_with(std::env::args_os().collect())
    }

    fn run_with(self, arguments: Vec<OsString>) -> ExitCode {
        let arguments = match Arguments::try_parse_from(arguments) {
            Ok(arguments) => arguments,
            Err(error) => return output::report(output::show_usage(&error)),
        };
        let (designs, out) = (&self.designs, &mut Output::new(arguments.format));
        let outcome = match arguments.command {
            Command::Run(run) => run.execute(designs, out),
            Command::Check(check) => check.execute(designs, out),
            Command::Show(show) => show.execute(designs, out),
            Command::Profile(profile) => profile.execute(designs, out),
            Command::Compare(compare) => compare.execute(designs, out),
            Command::Sweep(sweep) => sweep.execute(designs, out),
            Command::Experiments(experiments) => experiments.execute(designs, out),
            Command::Report(report) => report.execute(out),
            Command::Completions { shell } => manual::completions(shell, Arguments::command(), out),
            Command::Man => manual::man(Arguments::command(), out),
            Command::Postgres(postgres) => postgres.execute(designs, out),
            Command::Schema(schema) => schema.execute(out),
            Command::List => list::execute(designs, out),
        };
        output::report(out.finish(outcome))
    }
}

impl Default for CommandLine {
    fn default() -> Self {
        CommandLine::new()
    }
}

const EXAMPLES: &str = "Examples:
  pgloop run -t 1000000                           loop pgbench's SELECT
  pgloop run --list cons --alloc bump -T 5        another list and allocator
  pgloop check --schema dump.sql -f queries.sql   what each statement returns
  pgloop show plan many-joins                     a built-in workload's plan
  pgloop profile --schema dump.sql -f export.csv  where the pallocs come from";

/// A PostgreSQL front end in a loop: what do lists and allocators cost?
#[derive(Parser)]
#[command(name = "pgloop", version, after_help = EXAMPLES, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// The form of the results on standard output
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Subcommand)]
enum Command {
    /// Loop a workload, and report each stage's allocations and time
    Run(run::Run),
    /// Say what each statement returns, or why it fails
    Check(check::Check),
    /// Print each statement's raw tree, query or plan
    Show(show::Show),
    /// Say where the allocations come from
    Profile(profile::Profile),
    /// Say whether one design is faster than another
    Compare(compare::Compare),
    /// Say how pallocs, bytes and time grow with a workload's size
    Sweep(sweep::Sweep),
    /// Rerun the experiments of five pgsql-hackers threads
    Experiments(experiments::Experiments),
    /// Turn saved results into one HTML page
    Report(report::Report),
    /// Count and time real servers: a patch, two builds, or one beside pgloop
    Postgres(postgres::Postgres),
    /// Apply a schema on a throwaway server, and print its dump
    Schema(schema::Schema),
    /// List the layouts, allocators and workloads in this build
    List,
    /// Print a shell's completion script
    #[command(after_help = "Examples:\n  pgloop completions bash > ~/.local/share/bash-completion/completions/pgloop")]
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    #[command(after_help = "Examples:\n  pgloop man | man -l -")]
    Man,
}

/// What a command ends with.
type Outcome<T = ()> = Result<T, Exit>;
