//! One client's session: it sends each statement down the path of its protocol.

use std::rc::Rc;
use std::sync::Arc;

use pgloop_base::abort;
use pgloop_catalog::Catalog;
use pgloop_explain::{ExplainOptions, Explained};
use pgloop_memory::Sizes;
use pgloop_nodes::plan::{PlannedStmt, Shortcuts};
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::StmtKind;
use pgloop_workload::{Parameters, QueryMode, Sent, Statement};

use crate::extended::PreparedStatements;
use crate::plan_cache::{Costs, FIRST_CUSTOM_PLANS};
use crate::portal::Backend;
use crate::protocol::Fields;
use crate::stages::{Made, Stages};
use crate::transaction::{Need, Needs, Snapshot};
use crate::{
    Description, Examined, Inspector, Phase, Probe, SearchPath, Session, Setup, Show, Shown, Stage, search_path_of,
};

pub(crate) struct Pipeline<D: Design> {
    stages: Stages<D>,
    backend: Backend,
    mode: QueryMode,
    prepared: PreparedStatements<D>,
    /// Under `prepared` with no plans to keep: by statement, what is left to do for one that has been sent.
    needs: Vec<Option<Vec<Need>>>,
    /// Those of [`Session::use_statement`].
    parameters: Parameters,
    explain: Option<Explain<D>>,
}

/// Behind a pointer, so that only an [`Inspector`] compiles it.
type Explain<D> = Box<dyn for<'m> Fn(&Catalog, &'m PlannedStmt<'m, D>) -> Explained>;

/// Whether statements run in portals. A loop that stops before planning has nothing to put in one.
pub(crate) fn has_portals(mode: QueryMode, setup: Setup) -> bool {
    mode != QueryMode::Simple && setup.stage == Stage::Plan
}

/// After this many runs, a statement does the same in each.
pub(crate) fn runs_to_settle(statement: &Statement, mode: QueryMode, setup: Setup) -> u64 {
    // The execution after the first custom plans makes the generic one, and so settles the choice.
    let has_choice = has_portals(mode, setup) && mode == QueryMode::Prepared && !statement.parameters.is_empty();
    if has_choice { FIRST_CUSTOM_PLANS + 1 } else { 1 }
}

impl<D: Design> Pipeline<D> {
    pub(crate) fn new(catalog: Arc<Catalog>, setup: Setup, mode: QueryMode, probe: Option<Rc<dyn Probe>>) -> Self {
        let stages = Stages::new(catalog, setup, probe);
        let (backend, prepared) = (Backend::new(stages.new_context(Sizes::Default)), PreparedStatements::new());
        Pipeline {
            stages,
            backend,
            mode,
            prepared,
            needs: Vec::new(),
            parameters: Parameters::default(),
            explain: None,
        }
    }

    #[inline]
    fn run_stages(&mut self, text: &str, needs: Needs<'_>) -> Result<()> {
        let sent = (text, &self.parameters);
        self.backend.message.scope(&self.stages, |mcx, stages| stages.run(mcx, sent, needs, None))
    }

    fn run_stages_once(&mut self, sent: Sent<'_>, needs: Needs<'_>) -> Result<()> {
        if self.needs.len() <= sent.index {
            self.needs.resize(sent.index + 1, None);
        }
        if self.needs[sent.index].is_none() {
            let mut own = Vec::new();
            self.run_stages(sent.text, &mut |need| own.push(need))?;
            self.needs[sent.index] = Some(own);
        }
        self.needs[sent.index].iter().flatten().copied().for_each(needs);
        Ok(())
    }

    /// Whether a named statement that always got these values would come to use its generic plan.
    fn settles_on_generic_plan(&mut self, Statement { text, parameters, .. }: &Statement) -> Result<bool> {
        let mut costs = Costs::default();
        for parameters in [parameters, &Parameters::default()] {
            self.backend.message.scope(&self.stages, |mcx, stages| {
                let mut note = |made: Made<'_, D>| {
                    match made {
                        Made::Planned(plans) if parameters.is_empty() => costs.note_generic(plans),
                        Made::Planned(plans) => costs.note_custom(plans),
                        _ => {}
                    }
                    Ok(())
                };
                stages.run(mcx, (text, parameters), &mut |_| {}, Some(&mut note))
            })?;
        }
        Ok(!costs.is_generic_dearer())
    }
}

impl<D: Design> Session for Pipeline<D> {
    fn serve(&mut self, sent: Sent<'_>, snapshot: Snapshot, needs: Needs<'_>) -> Result<()> {
        abort::catch(|| match (self.mode, has_portals(self.mode, self.stages.setup)) {
            (QueryMode::Simple, _) | (QueryMode::Extended, false) => self.run_stages(sent.text, needs),
            (QueryMode::Prepared, false) => self.run_stages_once(sent, needs),
            (QueryMode::Extended, true) => {
                self.prepared.execute_unnamed(&mut self.backend, &self.stages, sent, snapshot, needs)
            }
            (QueryMode::Prepared, true) => {
                self.prepared.execute_named(&mut self.backend, &self.stages, sent, snapshot, needs)
            }
        })
    }

    fn sync(&mut self, is_in_block: bool) {
        let Backend { message, replies, .. } = &mut self.backend;
        message.scope(&(), |mcx: Mcx<'_, D>, _| {
            self.stages.within(Phase::Protocol, || {
                Fields::sync(mcx);
                replies.ready(mcx, is_in_block);
            });
        });
    }

    fn run(&mut self, text: &str) -> Result<()> {
        abort::catch(|| self.run_stages(text, &mut |_| {}))
    }

    fn use_statement(&mut self, statement: &Statement) {
        self.stages.search_path = search_path_of(statement, &self.stages.catalog);
        let may_settle = self.mode == QueryMode::Prepared && !statement.parameters.is_empty();
        // A statement that fails here keeps its values, and so fails again for the caller.
        let is_generic = may_settle && abort::catch(|| self.settles_on_generic_plan(statement)).unwrap_or(false);
        self.parameters = if is_generic { Parameters::default() } else { statement.parameters.clone() };
    }

    fn use_search_path(&mut self, path: Option<Rc<SearchPath>>) {
        self.stages.search_path = path;
    }

    fn examine(&mut self, text: &str, mut show: Option<Show<'_>>) -> Result<Examined> {
        let last = self.stages.setup.stage;
        let mut show =
            |stage, shown: Shown<'_>| show.as_mut().filter(|_| stage == last).map_or(Ok(()), |show| show(shown));
        let (mut utility, mut has_others, mut description) = (None, false, None);
        let mut shortcuts = Shortcuts::default();
        abort::catch(|| {
            self.backend.message.scope(&self.stages, |mcx, stages| {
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
                        description = Some(Description::of(analyzed));
                        show(Stage::Analyze, Shown::Tree(Stage::Analyze, analyzed.query))
                    }
                    Made::Rewritten(query) => show(Stage::Rewrite, Shown::Tree(Stage::Rewrite, query)),
                    Made::Planned(plans) => plans.iter().try_for_each(|plan| {
                        shortcuts = shortcuts.union(plan.shortcuts);
                        let explained = self.explain.as_ref().map(|explain| explain(&stages.catalog, plan));
                        show(Stage::Plan, explained.map_or(Shown::Tree(Stage::Plan, plan), Shown::Explained))
                    }),
                };
                stages.run(mcx, (text, &self.parameters), &mut |_| {}, Some(&mut receive))
            })
        })?;
        Ok(match (utility, description) {
            (Some(tag), _) if !has_others => Examined::Skipped(tag),
            (_, None) if last == Stage::Parse => Examined::Parsed,
            (_, description) => Examined::Described(Description { shortcuts, ..description.unwrap_or_default() }),
        })
    }
}

impl<D: Design> Inspector for Pipeline<D> {
    fn verify_plans(&mut self) {
        self.stages.finish_checked = Some(|draft| draft.finish_checked());
    }

    fn explain_plans(&mut self, options: ExplainOptions) {
        self.explain = Some(Box::new(move |catalog, plan| pgloop_explain::explain(catalog, plan, options)));
    }
}
