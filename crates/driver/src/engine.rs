//! What the measuring code sees of a loop.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use pgloop_base::{Diagnostic, Error};
use pgloop_memory::{Context, Observer, Sizes};
use pgloop_workload::{NothingToRun, ScriptError, Seed, Workload};

use crate::{FrontEnd, Lap, Queue, Replay, Setup, Sort, Sql, Stage};

/// Something that runs transactions and times them: one of our clients, or a real server.
pub trait Engine {
    /// Runs the next `transactions`, and returns how long they took.
    ///
    /// Two engines of one job that are given the same counts run the same statements.
    fn run(&mut self, transactions: u64) -> Result<Lap, Failure>;

    /// Runs the next `transactions` untimed, right before the next batch.
    fn lead_in(&mut self, transactions: u64) -> Result<(), Failure> {
        self.run(transactions).map(drop)
    }

    /// From now on its transactions are of this one of [the job's strata](Job::strata). At first they are of all.
    fn keep_to(&mut self, _stratum: usize) {}

    /// Like [`run`](Self::run), but reads the clock after each statement.
    fn itemize(&mut self, transactions: u64, _each: Items<'_>) -> Result<Lap, Failure> {
        self.run(transactions)
    }
}

/// Is given a statement's index and its time. `None` stands for what comes between two passes.
pub type Items<'i> = &'i mut dyn FnMut(Option<usize>, Duration);

/// What to loop.
#[derive(Clone)]
pub enum Job {
    Sql(Sql),
    Sort(Sort),
    Queue(Queue),
    Trace(Replay),
}

/// How to loop it: one value for each design flag.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub front_end: FrontEnd,
    pub setup: Setup,
}

impl Job {
    /// The same job with other statements and values drawn, and not yet stratified.
    pub fn with_seed(&self, seed: Seed) -> Result<Job, Failure> {
        let sql = match self {
            Job::Sql(sql) => sql,
            Job::Trace(replay) => return Ok(Job::Trace(replay.with_seed(seed))),
            Job::Sort(_) | Job::Queue(_) => return Ok(self.clone()),
        };
        let workload = Workload::clone(&sql.workload).with_seed(seed);
        Sql::new(Arc::clone(&sql.catalog), workload, sql.mode).map(Job::Sql)
    }

    /// See [`Sql::statement_costs`].
    pub fn statement_costs(&self, variants: &[Variant]) -> Result<Vec<f32>, Failure> {
        if let Job::Sql(sql) = self { sql.statement_costs(variants) } else { Ok(Vec::new()) }
    }

    /// See [`Sql::stratified`].
    #[must_use]
    pub fn stratified(self, costs: &[f32]) -> Job {
        if let Job::Sql(sql) = self { Job::Sql(sql.stratified(costs)) } else { self }
    }

    /// Each stratum's share of the transactions. Only a [stratified](Sql::stratified) mix or a trace has several.
    pub fn strata(&self) -> Vec<f64> {
        match self {
            Job::Sql(sql) => sql.strata().iter().map(|stratum| stratum.share).collect(),
            Job::Trace(replay) => replay.shares(),
            Job::Sort(_) | Job::Queue(_) => vec![1.0],
        }
    }

    /// The engine of the client numbered `client`, from 0, with warm caches. With a `probe` it is for counting,
    /// which for a trace [`Replay::run_parts`] does.
    pub fn engine(
        &self,
        variant: Variant,
        client: usize,
        probe: Option<Rc<dyn Probe>>,
    ) -> Result<Box<dyn Engine>, Failure> {
        pgloop_memory::settle_heap();
        Ok(match self {
            Job::Sql(sql) => Box::new(sql.engine(variant, client, probe)?),
            Job::Sort(sort) => (variant.front_end.sort)(*sort, variant.setup, probe),
            Job::Queue(queue) => (variant.front_end.queue)(*queue, variant.setup, probe),
            Job::Trace(replay) => (variant.front_end.replay)(replay, variant.setup, client),
        })
    }
}

/// The part of a transaction that an allocation is counted under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Phase {
    /// Starting a transaction, and `--extra-pallocs`.
    Transaction,
    Stage(Stage),
    /// Copying a plan into the plan cache.
    PlanCache,
    Portal,
    /// Only a trace has this.
    Execute,
    Protocol,
    Sort,
    Queue,
}

impl Phase {
    /// Those of a server's transaction.
    pub fn of_a_server() -> impl Iterator<Item = Phase> {
        let others = [Phase::Transaction, Phase::PlanCache, Phase::Portal, Phase::Execute, Phase::Protocol];
        Stage::ALL.iter().copied().map(Phase::Stage).chain(others)
    }

    pub fn named(name: &str) -> Option<Phase> {
        Phase::of_a_server().find(|phase| phase.name() == name)
    }

    /// Its key among `stages`.
    pub const fn name(self) -> &'static str {
        match self {
            Phase::Transaction => "transaction",
            Phase::Stage(stage) => stage.name(),
            Phase::PlanCache => "plan_cache",
            Phase::Portal => "portal",
            Phase::Execute => "execute",
            Phase::Protocol => "protocol",
            Phase::Sort => "sort",
            Phase::Queue => "queue",
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Observes an engine's contexts, and is told which phase the calls that follow belong to.
pub trait Probe: Observer {
    fn enter(&self, phase: Phase);

    /// The phase is over. What it allocated is still there, and lists have their final lengths.
    fn leave(&self) {}

    /// What follows, up to [`warmed_up`](Self::warmed_up), need not be observed.
    fn warming_up(&self) {}

    /// What came before only warmed the engine's caches, and does not count.
    fn warmed_up(&self);
}

/// A new context that reports to `probe`, if there is one.
#[inline]
pub(crate) fn new_context(setup: Setup, sizes: Sizes, probe: &Option<Rc<dyn Probe>>) -> Context {
    let context = Context::tuned(setup.allocator, sizes, setup.tuning);
    match probe {
        Some(probe) => context.observed(Rc::clone(probe) as Rc<dyn Observer>),
        None => context,
    }
}

/// Runs `work` as `phase`.
#[inline(always)]
pub(crate) fn in_phase<R>(probe: &Option<Rc<dyn Probe>>, phase: Phase, work: impl FnOnce() -> R) -> R {
    if let Some(probe) = probe {
        probe.enter(phase);
    }
    let result = work();
    if let Some(probe) = probe {
        probe.leave();
    }
    result
}

/// Why a loop stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// A statement or a script's command failed.
    #[error(transparent)]
    Statement(Box<Diagnostic>),
    #[error(transparent)]
    NothingToRun(#[from] NothingToRun),
    /// A limit was reached outside any statement.
    #[error(transparent)]
    Limit(#[from] Error),
    /// Something outside pgloop failed: a thread, a process or a server.
    #[error("{0}")]
    External(String),
}

impl From<ScriptError> for Failure {
    #[cold]
    fn from(error: ScriptError) -> Self {
        Failure::Statement(Box::new(error.diagnostic().clone()))
    }
}
