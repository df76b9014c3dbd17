//! The loop, for programs.

use std::fmt;
use std::time::Duration;

use pgloop_driver::{Engine, FrontEnd, Job, Phase, PhaseCounts, Setup, Variant, count_transaction};
use pgloop_list::{Layout, Using};
use pgloop_memory::{Function, Palloc, Tuning};

use crate::designs::Designs;
use crate::{Allocator, Error, Stage, Workload};

/// The names of the list layouts that are compiled in.
pub fn lists() -> Vec<&'static str> {
    Designs::compiled().layouts().map(|front_end| front_end.list).collect()
}

/// How to loop a workload. The defaults are those of `pgloop run`.
///
/// ```
/// use pgloop::{Run, Stage, Workload};
///
/// let workload = Workload::builtin("select-only")?;
/// let mut runner = Run::new().stage(Stage::Rewrite).start(&workload)?;
/// let elapsed = runner.run(100)?;
/// println!("{elapsed:?}; parsing makes {} pallocs", runner.counts(Stage::Parse).pallocs);
/// # Ok::<(), pgloop::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Run {
    front_end: Result<FrontEnd, String>,
    setup: Setup,
    /// The first block, the largest and the chunk limit.
    sizes: [Option<u64>; 3],
}

impl Run {
    /// Through `plan`, on `aset`, with `array` lists if they are compiled in.
    pub fn new() -> Self {
        Run { front_end: Ok(Designs::compiled().default_layout()), setup: Setup::default(), sizes: [None; 3] }
    }

    /// Sets the last stage.
    pub fn stage(mut self, stage: Stage) -> Self {
        self.setup.stage = stage;
        self
    }

    /// Sets the allocator.
    pub fn allocator(mut self, allocator: Allocator) -> Self {
        self.setup.allocator = allocator;
        self
    }

    /// Sets the bytes of a context's first block, as `--first-block` does.
    pub fn first_block(mut self, bytes: u64) -> Self {
        self.sizes[0] = Some(bytes);
        self
    }

    /// Sets the bytes of a context's largest block, as `--max-block` does.
    pub fn max_block(mut self, bytes: u64) -> Self {
        self.sizes[1] = Some(bytes);
        self
    }

    /// Sets the size past which a chunk gets a block of its own, as `--chunk-limit` does.
    pub fn chunk_limit(mut self, bytes: u64) -> Self {
        self.sizes[2] = Some(bytes);
        self
    }

    /// Sets the layout to one of [`lists`]. With another name, [`start`](Self::start) fails.
    pub fn list(self, name: &str) -> Self {
        Run { front_end: Designs::compiled().find(name, Function::NAME), ..self }
    }

    /// Sets the layout to `L`, and so compiles the front end for it.
    pub fn layout<L: Layout>(self) -> Self {
        Run { front_end: Ok(FrontEnd::of::<Using<L>>()), ..self }
    }

    /// Checks every statement, counts a transaction's allocations, and gets ready to loop.
    ///
    /// A statement of a script that fails is an error. One of an export or a log is [left out](Runner::left_out).
    pub fn start(&self, workload: &Workload) -> Result<Runner, Error> {
        let variant = self.variant()?;
        let sql = workload.runnable(variant)?;
        let left_out = sql.workload.omissions().iter().map(ToString::to_string).collect();
        let job = Job::Sql(sql);
        Ok(Runner {
            engine: job.engine(variant, 0, None).map_err(Error::in_loop)?,
            counts: count_transaction(&job, variant).map_err(Error::in_loop)?,
            left_out,
        })
    }

    pub(crate) fn variant(&self) -> Result<Variant, Error> {
        let [first, largest, limit] = self.sizes;
        let setup =
            Setup { tuning: Tuning::new(first, largest, limit).map_err(Error::invalid_argument)?, ..self.setup };
        Ok(Variant { front_end: self.front_end.clone().map_err(Error::invalid_argument)?, setup })
    }
}

impl Default for Run {
    fn default() -> Self {
        Run::new()
    }
}

/// One client, ready to loop.
pub struct Runner {
    engine: Box<dyn Engine>,
    counts: PhaseCounts,
    left_out: Vec<String>,
}

impl Runner {
    /// Runs the next `transactions`, and returns how long they took.
    pub fn run(&mut self, transactions: u64) -> Result<Duration, Error> {
        self.engine.run(transactions).map(|lap| lap.elapsed).map_err(Error::in_loop)
    }

    /// What `stage` allocates in one transaction; zeros if it does not run.
    pub fn counts(&self, stage: Stage) -> Counts {
        Counts::new(self.counts.get(Phase::Stage(stage)))
    }

    /// What a whole transaction allocates.
    pub fn total_counts(&self) -> Counts {
        Counts::new(self.counts.total())
    }

    /// A line for each statement that does not run, with its file, line and cause.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner").field("counts", &self.total_counts()).finish_non_exhaustive()
    }
}

/// Allocation traffic. It repeats exactly, and is whole unless it is the mean of an export or a log.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Counts {
    /// Calls of palloc. A repalloc is not one.
    pub pallocs: f64,
    /// Those that list code made.
    pub list_pallocs: f64,
    /// Bytes that the pallocs asked for.
    pub bytes: f64,
    /// Those that list code asked for.
    pub list_bytes: f64,
    /// Calls of pfree.
    pub frees: f64,
}

impl Counts {
    fn new(counts: pgloop_driver::Counts) -> Self {
        let pgloop_driver::Counts { pallocs, list_pallocs, bytes, list_bytes, frees, .. } = counts;
        Counts { pallocs, list_pallocs, bytes, list_bytes, frees }
    }
}
