//! One client's session: the stages, the context that they work in, and the plan cache.

use std::hint::black_box;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use pgloop_base::abort;
use pgloop_catalog::Catalog;
use pgloop_explain::{ExplainOptions, Explained};
use pgloop_memory::{Context, Family, Kept, Sizes};
use pgloop_nodes::plan::{PlannedStmt, Shortcuts};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Query;
use pgloop_nodes::raw::StmtKind;
use pgloop_nodes::tree::Inspect;
use pgloop_workload::QueryMode;

use crate::engine::{in_phase, new_context};
use crate::stages::{Made, Stages};
use crate::{
    DescribedColumn, Description, Examined, Phase, Probe, SearchPath, Session, Setup, Show, Shown, ShownPlan, Stage,
};

pub(crate) struct Pipeline<D: Design> {
    stages: Stages<D>,
    message: Context,
    mode: QueryMode,
    /// Under `prepared`, by statement. Under `extended`, the unnamed statement alone.
    plan_cache: Vec<Option<CachedPlan<D>>>,
}

struct CachedPlan<D: Design> {
    plans: Kept<Plans<D>>,
    uses_triggers: bool,
}

struct Plans<D>(PhantomData<D>);

impl<D: Design> Family for Plans<D> {
    type Of<'m> = List<'m, &'m PlannedStmt<'m, D>, D>;
}

impl<D: Design> Pipeline<D> {
    pub(crate) fn open(
        catalog: Arc<Catalog>,
        setup: Setup,
        mode: QueryMode,
        probe: Option<Rc<dyn Probe>>,
    ) -> Box<dyn Session> {
        let message = new_context(setup.allocator, Sizes::Default, &probe);
        Box::new(Pipeline::<D> {
            stages: Stages::new(catalog, setup.stage, probe),
            message,
            mode,
            plan_cache: Vec::new(),
        })
    }

    /// Prepares `text` unless `slot` has its plans, and fetches them as an executor would.
    fn execute_cached(&mut self, slot: usize, text: &str) -> Result<bool> {
        if self.plan_cache.len() <= slot {
            self.plan_cache.resize_with(slot + 1, || None);
        }
        let cached = match &mut self.plan_cache[slot] {
            Some(cached) => cached,
            empty => empty.insert(prepare(&self.stages, &mut self.message, text)?),
        };
        cached.plans.read(|plans| plans.iter().for_each(|plan| _ = black_box(plan.plan)));
        Ok(cached.uses_triggers)
    }
}

/// Plans in the message context, and copies the result to a context of its own, as a server's plan cache does.
fn prepare<D: Design>(stages: &Stages<D>, message: &mut Context, text: &str) -> Result<CachedPlan<D>> {
    let own_context = message.sibling(Sizes::StartSmall);
    message.scope(stages, |mcx, stages| {
        let mut plans = OwnedList::new();
        let mut collect = |made| {
            if let Made::Planned(more) = made {
                in_phase(&stages.probe, Phase::PlanCache, || plans.extend(mcx, more));
            }
            Ok(())
        };
        let uses_triggers = stages.run(mcx, text, Some(&mut collect))?;
        let plans = plans.share();
        let keep = || Kept::new(own_context, |own: Mcx<'_, D>| Ok::<_, Error>(plans.copy_to(own)));
        Ok(CachedPlan { plans: in_phase(&stages.probe, Phase::PlanCache, keep)?, uses_triggers })
    })
}

impl<D: Design> Session for Pipeline<D> {
    fn run(&mut self, index: usize, text: &str) -> Result<bool> {
        abort::catch(|| match self.mode {
            QueryMode::Simple => self.message.scope(&self.stages, |mcx, stages| stages.run(mcx, text, None)),
            QueryMode::Extended => {
                self.plan_cache.clear();
                self.execute_cached(0, text)
            }
            QueryMode::Prepared => self.execute_cached(index, text),
        })
    }

    fn use_search_path(&mut self, path: Option<Rc<SearchPath>>) {
        self.stages.search_path = path;
    }

    fn verify_plans(&mut self) {
        self.stages.verifies = true;
    }

    fn examine(&mut self, text: &str, mut show: Option<Show<'_>>) -> Result<Examined> {
        let last = self.stages.last;
        let mut show =
            |stage, shown: Shown<'_>| show.as_mut().filter(|_| stage == last).map_or(Ok(()), |show| show(shown));
        let (mut utility, mut has_others, mut description) = (None, false, None);
        let mut shortcuts = Shortcuts::default();
        abort::catch(|| {
            self.message.scope(&self.stages, |mcx, stages| {
                let mut receive = |made: Made<'_, D>| match made {
                    Made::Raw(raw) => match raw.stmt.kind() {
                        StmtKind::Utility(statement) => {
                            Ok(_ = utility.get_or_insert_with(|| statement.tag.to_string()))
                        }
                        _ => {
                            has_others = true;
                            show(Stage::Parse, Shown::Tree(Stage::Parse, &raw.stmt))
                        }
                    },
                    Made::Analyzed(analyzed) => {
                        description = Some(Description {
                            columns: columns(analyzed.query),
                            params: analyzed.params.into(),
                            ..Description::default()
                        });
                        show(Stage::Analyze, Shown::Tree(Stage::Analyze, analyzed.query))
                    }
                    Made::Rewritten(query) => show(Stage::Rewrite, Shown::Tree(Stage::Rewrite, query)),
                    Made::Planned(plans) => plans.iter().try_for_each(|plan| {
                        shortcuts = shortcuts.union(plan.shortcuts);
                        show(Stage::Plan, Shown::Plan(&LentPlan { catalog: &stages.catalog, plan }))
                    }),
                };
                stages.run(mcx, text, Some(&mut receive))
            })
        })?;
        Ok(match (utility, description) {
            (Some(tag), _) if !has_others => Examined::Skipped(tag),
            (_, None) if last == Stage::Parse => Examined::Parsed,
            (_, description) => Examined::Described(Description { shortcuts, ..description.unwrap_or_default() }),
        })
    }
}

struct LentPlan<'c, 'm, D: Design> {
    catalog: &'c Catalog,
    plan: &'m PlannedStmt<'m, D>,
}

impl<D: Design> ShownPlan for LentPlan<'_, '_, D> {
    fn explain(&self, options: ExplainOptions) -> Explained {
        pgloop_explain::explain(self.catalog, self.plan, options)
    }

    fn tree(&self) -> &dyn Inspect {
        self.plan
    }
}

fn columns<D: Design>(query: &Query<'_, D>) -> Vec<DescribedColumn> {
    let columns = query.output().map(|entry| DescribedColumn {
        name: entry.name.get().map_or("?column?", Str::as_str).to_owned(),
        type_oid: entry.expr.get().type_oid(),
    });
    columns.collect()
}
