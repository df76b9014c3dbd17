//! The loop over a workload's statements.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use pgloop_base::{Diagnostic, Error};
use pgloop_catalog::Catalog;
use pgloop_workload::{Client, QueryMode, Reason, Sent, Statement, Stratum, Workload};

use crate::pipeline::{has_portals, runs_to_settle};
use crate::transaction::{Needs, Snapshot, Transaction, Transactions};
use crate::triggers::AfterTriggers;
use crate::{
    Engine, Examined, Failure, Items, Lap, Probe, SearchPath, Session, TakenShortcuts, Variant, search_path_of,
};

/// A workload that is ready to run, with its catalog.
#[derive(Clone)]
pub struct Sql {
    pub catalog: Arc<Catalog>,
    pub workload: Arc<Workload>,
    pub mode: QueryMode,
    /// A warning for each of the planner's thresholds that its statements cross.
    pub thresholds: Arc<[String]>,
    clients: Arc<[Client]>,
    frequencies: Arc<[f64]>,
    strata: Arc<[Stratum]>,
    triggers: Arc<AfterTriggers>,
}

impl Sql {
    /// `workload` was loaded for `mode`, and what should not run has been left out of it.
    pub fn new(catalog: Arc<Catalog>, workload: Workload, mode: QueryMode) -> Result<Self, Failure> {
        let clients: Arc<[Client]> = workload.clients()?.into();
        let frequencies = clients[0].frequencies()?.into();
        let strata = [clients[0].whole()].into();
        let triggers = Arc::new(AfterTriggers::new(&catalog));
        let (workload, thresholds) = (Arc::new(workload), Arc::default());
        Ok(Sql { catalog, workload, mode, thresholds, clients, frequencies, strata, triggers })
    }

    /// With what [`leave_out_what_cannot_run`] found.
    #[must_use]
    pub fn having_crossed(self, shortcuts: &TakenShortcuts) -> Self {
        Sql { thresholds: shortcuts.warnings().collect(), ..self }
    }

    /// With its transactions in strata by their cost, so that rare, slow ones can be timed apart and then weighted.
    ///
    /// `costs` is from [`statement_costs`](Self::statement_costs). They only draw the borders, and any borders are right.
    #[must_use]
    pub fn stratified(self, costs: &[f32]) -> Self {
        if costs.is_empty() { self } else { Sql { strata: self.clients[0].strata(costs).into(), ..self } }
    }

    /// Roughly each statement's nanoseconds, by index, under the slowest of `variants`; none if there is no mix to divide.
    pub fn statement_costs(&self, variants: &[Variant]) -> Result<Vec<f32>, Failure> {
        if self.clients[0].has_one_kind() {
            return Ok(Vec::new());
        }
        let mut costs = vec![1.0_f32; self.frequencies.len()];
        for variant in variants {
            let mut engine = self.engine(*variant, 0, None)?;
            for (index, statement, _) in self.mix() {
                let lap = Lap::of(|| engine.server.serve_sample(statement.sample(index), &mut |_| {}))?;
                costs[index] = costs[index].max(lap.worked().as_nanos() as f32);
            }
        }
        Ok(costs)
    }

    pub fn strata(&self) -> &[Stratum] {
        &self.strata
    }

    /// The statements that can run, each with its index and its runs in a mean transaction.
    pub fn mix(&self) -> impl Iterator<Item = (usize, &Statement, f64)> {
        let statements = self.workload.statements().iter().zip(self.frequencies.iter()).enumerate();
        statements.map(|(index, (statement, runs))| (index, statement, *runs)).filter(|(_, _, runs)| *runs > 0.0)
    }

    /// The statements in a mean transaction.
    pub fn statements_per_transaction(&self) -> f64 {
        self.frequencies.iter().sum()
    }

    /// Runs what a mean transaction is made of, under `probe`, and tells `tally` after each part how often it occurs.
    ///
    /// So a mix of statements is counted exactly, where running transactions would only sample it. The parts are each
    /// statement of the [`mix`](Self::mix), and then each script's transactions and Sync messages without the statements.
    pub fn run_parts(&self, variant: Variant, probe: Rc<dyn Probe>, mut tally: impl FnMut(f64)) -> Result<(), Failure> {
        let SqlEngine { mut server, mut transactions, mut client, .. } = self.engine(variant, 0, Some(probe))?;
        let mut needs = vec![Vec::new(); self.frequencies.len()];
        for (index, statement, runs) in self.mix() {
            server.serve_sample(statement.sample(index), &mut |need| needs[index].push(need))?;
            tally(runs);
        }
        for kind in client.kinds() {
            client.keep_to(&kind);
            for _ in 0..kind.passes_to_sample() {
                transactions.pass(|transaction| {
                    client.send(|sent| {
                        needs[sent.index].iter().for_each(|need| transaction.meet(*need));
                        server.end_message(sent, transaction);
                        Ok::<_, Failure>(())
                    })
                })?;
            }
            tally(kind.share / kind.passes_to_sample() as f64);
        }
        Ok(())
    }

    fn search_paths(&self) -> Vec<Option<Rc<SearchPath>>> {
        let (statements, mut known) = (self.workload.statements(), HashMap::new());
        let is_needed = statements.iter().any(|statement| statement.search_path.is_some());
        let mut paths = Vec::new();
        for statement in statements.iter().filter(|_| is_needed) {
            let path = known.entry(&statement.search_path).or_insert_with(|| search_path_of(statement, &self.catalog));
            paths.push(path.clone());
        }
        paths
    }

    pub(crate) fn engine(
        &self,
        variant: Variant,
        client: usize,
        probe: Option<Rc<dyn Probe>>,
    ) -> Result<SqlEngine, Failure> {
        let has_portals = has_portals(self.mode, variant.setup);
        let mut engine = SqlEngine {
            server: Server {
                session: variant.front_end.open(Arc::clone(&self.catalog), variant.setup, self.mode, probe.clone()),
                workload: Arc::clone(&self.workload),
                search_paths: self.search_paths(),
                has_portals,
            },
            transactions: Transactions::new(variant.setup, has_portals, Arc::clone(&self.triggers), probe.clone()),
            client: self.clients[client % self.clients.len()].clone(),
            strata: Arc::clone(&self.strata),
        };
        if let Some(probe) = &probe {
            probe.warming_up();
        }
        for (index, statement, _) in self.mix() {
            for _ in 0..runs_to_settle(statement, self.mode, variant.setup) {
                engine.server.serve_sample(statement.sample(index), &mut |_| {})?;
            }
        }
        if has_portals {
            engine.server.session.sync(false);
        }
        if let Some(probe) = probe {
            probe.warmed_up();
        }
        Ok(engine)
    }
}

/// Tries every statement, after [`fit`](crate::fit()). Utility statements are left out, and so are those of exports and logs that fail.
///
/// Returns the failures of scripts, which the user must mend, and the planner's shortcuts.
pub fn leave_out_what_cannot_run(
    workload: &mut Workload,
    catalog: &Arc<Catalog>,
    variant: Variant,
) -> (Vec<Diagnostic>, TakenShortcuts) {
    let mut session = variant.front_end.open(Arc::clone(catalog), variant.setup, QueryMode::Simple, None);
    let (mut failures, mut shortcuts) = (Vec::new(), TakenShortcuts::default());
    for index in 0..workload.statements().len() {
        let statement @ Statement { text, origin, calls, .. } = &workload.statements()[index];
        session.use_statement(statement);
        match session.examine(text, None) {
            Ok(Examined::Skipped(tag)) => workload.leave_out(index, Reason::Utility(tag)),
            Ok(examined) => shortcuts.note(origin, &examined),
            Err(error) if calls.is_some() => workload.leave_out(index, Reason::Failed(error)),
            Err(error) => failures.push(Diagnostic::new(error, text).with_origin(origin.clone())),
        }
    }
    (failures, shortcuts)
}

pub(crate) struct SqlEngine {
    server: Server,
    transactions: Transactions,
    client: Client,
    strata: Arc<[Stratum]>,
}

/// A session that knows the workload's statements.
struct Server {
    session: Box<dyn Session>,
    workload: Arc<Workload>,
    /// By statement; empty if all have the catalog's.
    search_paths: Vec<Option<Rc<SearchPath>>>,
    has_portals: bool,
}

impl Server {
    #[inline]
    fn serve(&mut self, sent: Sent<'_>, snapshot: Snapshot, needs: Needs<'_>) -> Result<(), Failure> {
        if let Some(path) = self.search_paths.get(sent.index) {
            self.session.use_search_path(path.clone());
        }
        self.session.serve(sent, snapshot, needs).map_err(|error| failure(&self.workload, sent, error))
    }

    /// Outside any transaction.
    fn serve_sample(&mut self, sent: Sent<'_>, needs: Needs<'_>) -> Result<(), Failure> {
        self.serve(sent, Snapshot::default(), needs)
    }

    /// Commits an implicit transaction, unless the client sends more before it waits.
    #[inline]
    fn end_message(&mut self, sent: Sent<'_>, transaction: &mut Transaction<'_, '_>) {
        if !sent.is_joined {
            let is_in_block = transaction.end_message();
            if self.has_portals {
                self.session.sync(is_in_block);
            }
        }
    }
}

impl SqlEngine {
    #[inline]
    fn run_transactions(&mut self, passes: u64, mut after_each: impl FnMut(Option<usize>)) -> Result<(), Failure> {
        let SqlEngine { server, transactions, client, .. } = self;
        for _ in 0..passes {
            transactions.pass(|transaction| {
                after_each(None);
                client.send(|sent| {
                    server.serve(sent, transaction.snapshot(), &mut |need| transaction.meet(need))?;
                    server.end_message(sent, transaction);
                    after_each(Some(sent.index));
                    Ok::<_, Failure>(())
                })
            })?;
        }
        Ok(())
    }
}

impl Engine for SqlEngine {
    fn run(&mut self, transactions: u64) -> Result<Lap, Failure> {
        Lap::of(|| self.run_transactions(transactions, |_| {}))
    }

    fn keep_to(&mut self, stratum: usize) {
        self.client.keep_to(&self.strata[stratum]);
    }

    fn itemize(&mut self, transactions: u64, each: Items<'_>) -> Result<Lap, Failure> {
        Lap::of(|| {
            let mut before = Instant::now();
            self.run_transactions(transactions, |index| {
                let now = Instant::now();
                each(index, now - std::mem::replace(&mut before, now));
            })
        })
    }
}

#[cold]
fn failure(workload: &Workload, sent: Sent<'_>, error: Error) -> Failure {
    let origin = workload.statements()[sent.index].origin.clone();
    Failure::Statement(Box::new(Diagnostic::new(error, sent.text).with_origin(origin)))
}
