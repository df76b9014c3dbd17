//! Statements one at a time, for what has a line for each.

use std::rc::Rc;
use std::sync::Arc;

use pgloop_base::Result;
use pgloop_catalog::Catalog;
use pgloop_workload::{QueryMode, Statement};

use crate::pipeline::runs_to_settle;
use crate::transaction::Snapshot;
use crate::{Probe, Session, Setup, Variant, search_path_of};

/// Serves each statement as a loop's counting pass does, but needs no workload that runs as a whole.
pub struct StatementServer {
    session: Box<dyn Session>,
    catalog: Arc<Catalog>,
    probe: Rc<dyn Probe>,
    mode: QueryMode,
    setup: Setup,
}

impl StatementServer {
    pub fn new(catalog: Arc<Catalog>, variant: Variant, mode: QueryMode, probe: Rc<dyn Probe>) -> Self {
        let session = variant.front_end.open(Arc::clone(&catalog), variant.setup, mode, Some(Rc::clone(&probe)));
        StatementServer { session, catalog, probe, mode, setup: variant.setup }
    }

    /// The probe is left with one run, with warm caches and a settled plan. `index` is the statement's in its workload.
    pub fn serve(&mut self, index: usize, statement: &Statement) -> Result<()> {
        self.session.use_search_path(search_path_of(statement, &self.catalog));
        let mut serve = || self.session.serve(statement.sample(index), Snapshot::default(), &mut |_| {});
        self.probe.warming_up();
        (0..runs_to_settle(statement, self.mode, self.setup)).try_for_each(|_| serve())?;
        self.probe.warmed_up();
        serve()
    }
}
