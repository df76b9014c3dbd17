//! The front end's loop inside servers: statements go through the stages, and none is executed.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use pgloop_driver::{Engine, Failure, Job, Lap, Sql, Stage, Variant};
use pgloop_measure::{Engines, StageTimes, stage_engines};
use pgloop_workload::{Client, SearchPath, Seed, Workload};

use crate::{Allocations, Backend, Cluster, Error, Refusal, Timed, Timer};

/// A long run is sent in parts of about this much SQL.
const BYTES_AT_ONCE: usize = 256 * 1024;

/// What became of each statement that can run, with its index.
pub type Tried = Vec<(usize, Result<Option<Allocations>, Refusal>)>;

/// Takes every statement through the stages, and counts its allocations if `counts`.
pub fn try_statements(cluster: &Cluster, sql: &Sql, through: Stage, counts: bool) -> Result<Tried, Failure> {
    let mut backend = cluster.connect()?;
    let tried = sql.mix().map(|(index, statement, _)| {
        backend.use_search_path(&statement.search_path)?;
        let outcome = match counts {
            true => backend.count(&statement.text, through).map(Some),
            false => backend.time(&[&statement.text], through).map(|_| None),
        };
        match outcome {
            Ok(allocations) => Ok((index, Ok(allocations))),
            Err(Error::Refused(refusal)) => Ok((index, Err(refusal))),
            Err(error) => Err(Failure::External(format!("{}: {error}", statement.origin))),
        }
    });
    tried.collect()
}

/// Times loops that stop after each stage up to `through`, in each cluster and then in `own`, all in the same rounds.
pub fn time(
    clusters: &[Cluster],
    sql: &Sql,
    through: Stage,
    own: Option<Variant>,
    timer: Timer<'_>,
) -> Result<Timed, Failure> {
    let costs = statement_costs(&clusters[0], sql, through)?;
    let of_sample = |seed, arm: Option<usize>| {
        let workload = Workload::clone(&sql.workload).with_seed(Seed(seed));
        let sql = Sql::new(sql.catalog.clone(), workload, sql.mode)?.stratified(&costs);
        match (arm, own) {
            (Some(arm), _) => engines(&clusters[arm], &sql, &Vec::from_iter(through.and_earlier())),
            (None, Some(variant)) => stage_engines(&Job::Sql(sql), variant),
            (None, None) => Ok(Vec::new()),
        }
    };
    let (samples, seconds) = timer.collect(
        (clusters, through.and_earlier().count()),
        &Job::Sql(sql.clone()).stratified(&costs).strata(),
        false,
        &of_sample,
    )?;
    let sides = 0..clusters.len() + usize::from(own.is_some());
    Ok(Timed { sides: sides.map(|side| StageTimes::new(&samples, side, through).split()).collect(), samples, seconds })
}

/// As [`Sql::statement_costs`], but in a server.
fn statement_costs(cluster: &Cluster, sql: &Sql, through: Stage) -> Result<Vec<f32>, Failure> {
    let (mut backend, mut costs) = (cluster.connect()?, vec![1.0; sql.workload.statements().len()]);
    for (index, statement, _) in sql.mix() {
        backend.use_search_path(&statement.search_path)?;
        costs[index] = backend.time_warm(&statement.text, through, 1)?.worked().as_nanos() as f32;
    }
    Ok(costs)
}

/// A loop through each of `stages`. They share a backend, so that a stage's time is not the difference between two processes.
pub fn engines(cluster: &Cluster, sql: &Sql, stages: &[Stage]) -> Result<Engines, Failure> {
    let (backend, client) = (Rc::new(RefCell::new(cluster.connect()?)), sql.workload.clients()?.swap_remove(0));
    let mut engines = Engines::new();
    for &through in stages {
        let engine = LoopEngine { backend: backend.clone(), client: client.clone(), sql: sql.clone(), through };
        engine.time(sql.mix().map(|(index, statement, _)| (index, statement.text.clone())).collect())?;
        engines.push(Box::new(engine));
    }
    Ok(engines)
}

/// Runs the transactions that one of pgloop's clients would, and times only the stages, inside the server.
struct LoopEngine {
    backend: Rc<RefCell<Backend>>,
    client: Client,
    sql: Sql,
    through: Stage,
}

impl LoopEngine {
    /// Each statement has its index. Those with the same search path go together.
    fn time(&self, statements: Vec<(usize, String)>) -> Result<Lap, Failure> {
        let mut by_path: BTreeMap<&SearchPath, Vec<String>> = BTreeMap::new();
        for (index, text) in statements {
            by_path.entry(&self.sql.workload.statements()[index].search_path).or_default().push(text);
        }
        let (mut backend, mut elapsed) = (self.backend.borrow_mut(), Lap::default());
        for (path, texts) in by_path {
            backend.use_search_path(path)?;
            elapsed += backend.time(&texts, self.through).map_err(|error| match error {
                Error::Refused(refusal) => Failure::External(format!("{}: {refusal}", backend.cluster().name())),
                error => error.into(),
            })?;
        }
        Ok(elapsed)
    }
}

impl Engine for LoopEngine {
    fn run(&mut self, transactions: u64) -> Result<Lap, Failure> {
        let (mut elapsed, mut statements, mut bytes) = (Lap::default(), Vec::new(), 0);
        for remaining in (0..transactions).rev() {
            self.client.transaction(|index, text| {
                bytes += text.len();
                statements.push((index, text.to_owned()));
                Ok::<_, Failure>(())
            })?;
            if remaining == 0 || bytes >= BYTES_AT_ONCE {
                elapsed += self.time(std::mem::take(&mut statements))?;
                bytes = 0;
            }
        }
        Ok(elapsed)
    }

    fn keep_to(&mut self, stratum: usize) {
        self.client.keep_to(&self.sql.strata()[stratum]);
    }
}
