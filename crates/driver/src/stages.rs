//! The four stages, each alone and all in a row.

use std::rc::Rc;
use std::sync::Arc;

use pgloop_analyzer::{Analyzed, SearchPath, analyze_under};
use pgloop_catalog::Catalog;
use pgloop_memory::{Context, Sizes};
use pgloop_nodes::expr::Datum;
use pgloop_nodes::plan::PlannedStmt;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, Query};
use pgloop_nodes::raw::{RawStmt, StmtKind, TransactionStmtKind as Control};
use pgloop_planner::Draft;
use pgloop_values::Reader;
use pgloop_workload::Parameters;

use crate::definitions::DefinitionCache;
use crate::engine::{in_phase, new_context};
use crate::plan_cache::PlanList;
use crate::transaction::{Need, Needs};
use crate::triggers::Events;
use crate::{Phase, Probe, Setup, Stage};

/// What one client's stages read.
pub(crate) struct Stages<D: Design> {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) setup: Setup,
    probe: Option<Rc<dyn Probe>>,
    /// Set if each plan is checked. It is a pointer, so that only an inspector compiles the checker.
    pub(crate) finish_checked: Option<Finish<D>>,
    /// `None` for the catalog's.
    pub(crate) search_path: Option<Rc<SearchPath>>,
    definitions: DefinitionCache<D>,
}

/// What a stage made. The next stage may change it in place.
pub(crate) enum Made<'m, D: Design> {
    Raw(&'m RawStmt<'m, D>),
    Analyzed(Analyzed<'m, D>),
    Rewritten(&'m Query<'m, D>),
    /// The plans of one statement, as a portal is given them. Rules can make several, or none.
    Planned(PlanList<'m, D>),
}

type Finish<D> = for<'m> fn(Draft<'m, D>) -> Result<&'m PlannedStmt<'m, D>>;
type Receiver<'r, 'm, D> = &'r mut dyn FnMut(Made<'m, D>) -> Result<()>;

impl<D: Design> Stages<D> {
    pub(crate) fn new(catalog: Arc<Catalog>, setup: Setup, probe: Option<Rc<dyn Probe>>) -> Self {
        Stages {
            definitions: DefinitionCache::new(Arc::clone(&catalog), setup.allocator),
            catalog,
            setup,
            probe,
            finish_checked: None,
            search_path: None,
        }
    }

    /// Takes each statement of `text` through the stages. With `parameters`, its plans are custom ones.
    pub(crate) fn run<'m>(
        &'m self,
        mcx: Mcx<'m, D>,
        (text, parameters): (&str, &Parameters),
        needs: Needs<'_>,
        mut receiver: Option<Receiver<'_, 'm, D>>,
    ) -> Result<()> {
        let mut pass_on = |made| receiver.as_mut().map_or(Ok(()), |receive| receive(made));
        let last = self.setup.stage;
        for raw in self.parse(mcx, text)? {
            self.announce(raw, needs);
            pass_on(Made::Raw(raw))?;
            if last < Stage::Analyze {
                continue;
            }
            let analyzed = self.analyze(mcx, raw)?;
            pass_on(Made::Analyzed(analyzed))?;
            if last < Stage::Rewrite || analyzed.query.command.get() == Command::Utility {
                continue;
            }
            let queries = self.rewrite(mcx, analyzed.query, needs)?;
            queries.iter().try_for_each(|query| pass_on(Made::Rewritten(query)))?;
            if last == Stage::Plan {
                let (types, mut texts) = (if parameters.is_empty() { &[] } else { analyzed.params }, parameters.iter());
                pass_on(Made::Planned(self.plan_all(mcx, queries, self.read_values(mcx, types, || texts.next())?)?))?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn parse<'m>(&self, mcx: Mcx<'m, D>, text: &str) -> Result<List<'m, &'m RawStmt<'m, D>, D>> {
        self.within(Phase::Stage(Stage::Parse), || pgloop_parser::parse(mcx, text))
    }

    /// Tells the transaction that a statement starts, and what it does if it is transaction control.
    #[inline]
    pub(crate) fn announce(&self, raw: &RawStmt<'_, D>, needs: Needs<'_>) {
        needs(Need::Statement);
        let StmtKind::Transaction(control) = raw.stmt.kind() else { return };
        if matches!(control.kind, Control::Commit | Control::Rollback | Control::Prepare) {
            needs(Need::End);
        }
        if matches!(control.kind, Control::Begin | Control::Start)
            || control.chain && control.kind != Control::RollbackTo
        {
            needs(Need::Begin);
        }
    }

    #[inline]
    pub(crate) fn analyze<'m>(&'m self, mcx: Mcx<'m, D>, raw: &'m RawStmt<'m, D>) -> Result<Analyzed<'m, D>> {
        self.within(Phase::Stage(Stage::Analyze), || {
            analyze_under(mcx, &self.catalog, self.search_path.as_deref(), raw)
        })
    }

    /// Also tells the transaction which tables the queries change.
    #[inline]
    pub(crate) fn rewrite<'m>(
        &'m self,
        mcx: Mcx<'m, D>,
        query: &'m Query<'m, D>,
        needs: Needs<'_>,
    ) -> Result<List<'m, &'m Query<'m, D>, D>> {
        let rewrite = || pgloop_rewriter::rewrite(mcx, &self.catalog, &self.definitions, query);
        let queries = self.within(Phase::Stage(Stage::Rewrite), rewrite)?;
        for query in queries.iter() {
            let ctes = query.ctes.iter().take_while(|_| query.has_modifying_cte.get()).map(|cte| cte.query.get());
            for query in std::iter::once(query).chain(ctes) {
                if let Some(table) = query.result_relation.get().and_then(|index| query.rte(index).relation()) {
                    needs(Need::Change(table, Events::of(query)));
                }
            }
        }
        Ok(queries)
    }

    /// Generic plans, unless there are `values`.
    pub(crate) fn plan_all<'m>(
        &'m self,
        mcx: Mcx<'m, D>,
        queries: List<'m, &'m Query<'m, D>, D>,
        values: &'m [Datum<'m>],
    ) -> Result<PlanList<'m, D>> {
        let mut plans = OwnedList::new();
        for query in queries.iter().filter(|query| query.command.get() != Command::Utility) {
            self.within(Phase::Stage(Stage::Plan), || {
                let draft = Draft::bound(mcx, &self.catalog, &self.definitions, query, values)?;
                plans
                    .lappend(mcx, if let Some(finish) = self.finish_checked { finish(draft)? } else { draft.finish() });
                Ok::<_, Error>(())
            })?;
        }
        Ok(plans.share())
    }

    /// A value for each of `types`, from the texts that `next` gives.
    #[inline]
    pub(crate) fn read_values<'m, 't>(
        &self,
        mcx: Mcx<'m, D>,
        types: &[Oid],
        mut next: impl FnMut() -> Option<&'t str>,
    ) -> Result<&'m [Datum<'m>]> {
        let (values, catalog) = (mcx.array(types.len(), |_| Datum::Null), &*self.catalog);
        for ((value, &ty), number) in values.iter_mut().zip(types).zip(1..) {
            if let Some(text) = next() {
                let read = Reader { catalog, memory: &mcx, names: None }.read_copy(text, catalog.base_type(ty));
                *value = read.map_err(|error| error.with_hint(format!("The script gives that value to ${number}.")))?;
            }
        }
        Ok(values)
    }

    /// Where names are looked up.
    #[inline]
    pub(crate) fn namespaces(&self) -> &[Oid] {
        self.search_path.as_ref().map_or(self.catalog.search_path(), |path| path.namespaces())
    }

    #[inline]
    pub(crate) fn new_context(&self, sizes: Sizes) -> Context {
        new_context(self.setup, sizes, &self.probe)
    }

    #[inline(always)]
    pub(crate) fn within<R>(&self, phase: Phase, work: impl FnOnce() -> R) -> R {
        in_phase(&self.probe, phase, work)
    }
}
