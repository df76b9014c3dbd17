//! From flags to something to loop: SQL, a workload that only allocates, or a trace.

use pgloop_base::SourceFile;
use pgloop_driver::{Job, Queue, Replay, Sort, Stage, Variant};
use pgloop_memory::Allocator;
use pgloop_trace::Trace;
use pgloop_workload::{LoadError, QueryMode};

use super::input_args::InputArgs;
use super::inputs::{Loaded, ReadSchema, refuse_unused};
use super::workload_names::find_memory_workload;
use super::{Exit, Outcome};

/// The workloads that are no SQL, with a line on each.
pub(super) const MEMORY_WORKLOADS: [(&str, &str); 2] = [
    ("sort", "64-byte tuples sorted in runs of --work-mem"),
    ("queue", "changes queued, turned into text and freed, as in WAL decoding"),
];

pub(super) struct BuiltinTrace {
    pub(super) name: &'static str,
    pub(super) description: &'static str,
    /// For each of [`QueryMode::ALL`].
    files: [&'static str; 3],
}

macro_rules! traces {
    ($($workload:literal),+) => {
        &[$(BuiltinTrace {
            name: concat!("real-", $workload),
            description: concat!("what a backend of 18 allocates in ", $workload),
            files: [
                include_str!(concat!("../../../workloads/traces/", $workload, ".simple.json")),
                include_str!(concat!("../../../workloads/traces/", $workload, ".extended.json")),
                include_str!(concat!("../../../workloads/traces/", $workload, ".prepared.json")),
            ],
        }),+]
    };
}

pub(super) const TRACES: &[BuiltinTrace] = traces!("select-only", "tpcb-like");

impl InputArgs {
    /// What to loop under these designs, and the files of its schema. Every statement is tried through the first.
    pub(super) fn job(&self, variants: &[Variant], clients: usize) -> Outcome<(Job, ReadSchema)> {
        if let Some(name) = self.memory_workload() {
            return Ok((self.memory_job(name, variants)?, ReadSchema::default()));
        }
        let workload = match self.read_workload(&self.options(clients))? {
            Err(LoadError::Trace(file)) if self.files.len() == 1 && self.chosen_builtins()?.is_empty() => {
                return Ok((self.replay(&file, variants)?, ReadSchema::default()));
            }
            read => read.map_err(Exit::usage)?,
        };
        variants.iter().copied().try_for_each(refuse_slab)?;
        let mut schema = self.read_schema()?;
        let catalog = self.load_catalog(&mut schema)?;
        Ok((Job::Sql(self.runnable(Loaded { catalog, workload }, variants[0])?), schema))
    }

    /// The name of a built-in workload that has no statements.
    pub(super) fn memory_workload(&self) -> Option<&str> {
        self.workload.as_deref().and_then(find_memory_workload)
    }

    pub(super) fn memory_job(&self, name: &str, variants: &[Variant]) -> Outcome<Job> {
        let has_builtins = !self.builtins.is_empty() || self.select_only || self.skip_some_updates;
        let why = format!("does not go with {name}, which runs no SQL");
        refuse_unused(&why, [("-f", !self.files.is_empty()), ("-b", has_builtins)])?;
        if name != "sort" {
            refuse_unused(
                "is for the sort workload",
                [("--work-mem", self.work_mem.is_some()), ("--shuffled", self.shuffled)],
            )?;
        }
        if let Some(trace) = TRACES.iter().find(|trace| trace.name == name) {
            refuse_unused("is for the sort and queue workloads", [("--rows", self.rows.is_some())])?;
            let (_, text) =
                QueryMode::ALL.iter().zip(trace.files).find(|(mode, _)| **mode == self.mode).expect("each has one");
            return self.replay(&SourceFile::new(name, text), variants);
        }
        self.refuse_sql_flags(&why, variants)?;
        refuse_unused(&why, [("-M", self.mode != QueryMode::Simple)])?;
        Ok(match name {
            "sort" => {
                let (rows, work_mem) = (self.rows.unwrap_or(1_000_000), self.work_mem.unwrap_or(4 << 20));
                Job::Sort(Sort { rows, work_mem, shuffled: self.shuffled })
            }
            _ => Job::Queue(Queue { changes: self.rows.unwrap_or(4096) }),
        })
    }

    fn replay(&self, file: &SourceFile, variants: &[Variant]) -> Outcome<Job> {
        let trace = Trace::read(file).map_err(Exit::usage)?;
        if variants.iter().any(|variant| variant.front_end.list != variants[0].front_end.list) {
            let why = "its lists are the recorded server's. Give --alloc or a size a list, as in `--alloc aset,bump`";
            return Err(Exit::usage(format_args!("layouts cannot be compared on a trace: {why}")));
        }
        let why = "does not go with a trace, which is replayed whole and as it was recorded";
        self.refuse_sql_flags(why, variants)?;
        let recorded_otherwise = self.mode != QueryMode::Simple && self.mode.name() != trace.mode;
        let flags = [
            ("--stage", variants[0].setup.stage != Stage::Plan),
            ("-s", self.scale != 1),
            ("-D", !self.defines.is_empty()),
        ];
        refuse_unused(why, flags)?;
        refuse_unused(
            &format!("does not go with a trace of -M {}", trace.mode),
            [(&format!("-M {}", self.mode), recorded_otherwise)],
        )?;
        let replay = Replay::new(trace)?;
        match variants
            .iter()
            .map(|variant| variant.setup.allocator)
            .find(|allocator| replay.share_on(*allocator) == 0.0)
        {
            Some(allocator) => {
                Err(Exit::usage(format_args!("--alloc {allocator} suits none of this trace's contexts")))
            }
            None => Ok(Job::Trace(replay)),
        }
    }

    fn refuse_sql_flags(&self, why: &str, variants: &[Variant]) -> Outcome {
        let flags = [
            ("--size", self.size().is_some()),
            ("--schema", !self.schemas.is_empty()),
            ("--xact", variants.iter().any(|variant| variant.setup.xact != Default::default())),
            ("--extra-pallocs", variants.iter().any(|variant| variant.setup.extra_pallocs > 0)),
        ];
        refuse_unused(why, flags)
    }
}

pub(super) fn refuse_slab(variant: Variant) -> Outcome {
    let why = "holds chunks of one size, so it is for sort, queue and traces, not for SQL";
    refuse_unused(why, [("--alloc slab", variant.setup.allocator == Allocator::Slab)])
}
