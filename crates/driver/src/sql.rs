//! The loop over a workload's statements.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pgloop_base::{Diagnostic, Error};
use pgloop_catalog::Catalog;
use pgloop_workload::{Client, QueryMode, Reason, Statement, Workload};

use crate::transaction::Transaction;
use crate::{Engine, Examined, Failure, Probe, Session, Variant};

/// A workload that is ready to run, with its catalog.
#[derive(Clone)]
pub struct Sql {
    pub catalog: Arc<Catalog>,
    pub workload: Arc<Workload>,
    pub mode: QueryMode,
    clients: Arc<[Client]>,
    frequencies: Arc<[f64]>,
}

impl Sql {
    /// `workload` was loaded for `mode`, and what should not run has been left out of it.
    pub fn new(catalog: Arc<Catalog>, workload: Workload, mode: QueryMode) -> Result<Self, Failure> {
        let clients: Arc<[Client]> = workload.clients()?.into();
        let frequencies = clients[0].frequencies()?.into();
        Ok(Sql { catalog, workload: Arc::new(workload), mode, clients, frequencies })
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
    /// So a mix of statements is counted exactly, where running transactions would only sample it.
    pub fn run_parts(&self, variant: Variant, probe: Rc<dyn Probe>, mut tally: impl FnMut(f64)) -> Result<(), Failure> {
        let mut engine = self.engine(variant, 0, Some(probe))?;
        engine.transaction.begin();
        tally(1.0);
        let mut trigger_uses = 0.0;
        for (index, statement, runs) in self.mix() {
            if engine.run_statement(index, &statement.text)? {
                trigger_uses += runs;
            }
            tally(runs);
        }
        if trigger_uses > 0.0 {
            engine.transaction.use_triggers();
            tally(f64::min(trigger_uses, 1.0));
        }
        Ok(())
    }

    pub(crate) fn engine(
        &self,
        variant: Variant,
        client: usize,
        probe: Option<Rc<dyn Probe>>,
    ) -> Result<SqlEngine, Failure> {
        let mut engine = SqlEngine {
            session: variant.front_end.open(Arc::clone(&self.catalog), variant.setup, self.mode, probe.clone()),
            transaction: Transaction::new(variant.setup, probe.clone()),
            client: self.clients[client % self.clients.len()].clone(),
            workload: Arc::clone(&self.workload),
        };
        if let Some(probe) = &probe {
            probe.warming_up();
        }
        for (index, statement, _) in self.mix() {
            engine.run_statement(index, &statement.text)?;
        }
        if let Some(probe) = probe {
            probe.warmed_up();
        }
        Ok(engine)
    }
}

/// Tries every statement. Utility statements are left out, and so are those of exports and logs that fail.
///
/// Returns the failures of scripts, which the user must mend.
pub fn leave_out_what_cannot_run(workload: &mut Workload, catalog: &Arc<Catalog>, variant: Variant) -> Vec<Diagnostic> {
    let mut session = variant.front_end.open(Arc::clone(catalog), variant.setup, QueryMode::Simple, None);
    let mut failures = Vec::new();
    for index in 0..workload.statements().len() {
        let Statement { text, origin, calls, .. } = &workload.statements()[index];
        match session.examine(text, None) {
            Ok(Examined::Skipped(tag)) => workload.leave_out(index, Reason::Utility(tag)),
            Ok(_) => {}
            Err(error) if calls.is_some() => workload.leave_out(index, Reason::Failed(error)),
            Err(error) => failures.push(Diagnostic::new(error, text).with_origin(origin.clone())),
        }
    }
    failures
}

pub(crate) struct SqlEngine {
    session: Box<dyn Session>,
    transaction: Transaction,
    client: Client,
    workload: Arc<Workload>,
}

impl SqlEngine {
    fn run_statement(&mut self, index: usize, text: &str) -> Result<bool, Failure> {
        self.session.run(index, text).map_err(|error| failure(&self.workload, index, text, error))
    }
}

impl Engine for SqlEngine {
    fn run(&mut self, transactions: u64) -> Result<Duration, Failure> {
        let SqlEngine { session, transaction, client, workload } = self;
        let start = Instant::now();
        for _ in 0..transactions {
            transaction.begin();
            let outcome = client.transaction(|index, text| {
                if session.run(index, text).map_err(|error| failure(workload, index, text, error))? {
                    transaction.use_triggers();
                }
                Ok::<_, Failure>(())
            });
            transaction.commit();
            outcome?;
        }
        Ok(start.elapsed())
    }
}

#[cold]
fn failure(workload: &Workload, index: usize, text: &str, error: Error) -> Failure {
    let origin = workload.statements()[index].origin.clone();
    Failure::Statement(Box::new(Diagnostic::new(error, text).with_origin(origin)))
}
