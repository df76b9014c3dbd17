//! What a Parse message leaves of a statement, and the choice between its custom plans and a generic one.

use std::marker::PhantomData;

use arrayvec::ArrayString;
use pgloop_base::limits::MAX_NAME_BYTES;
use pgloop_memory::{Context, Keepable, Kept, Sizes};
use pgloop_nodes::expr::{Datum, Expr};
use pgloop_nodes::plan::PlannedStmt;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Command, Query, RteSource};
use pgloop_nodes::raw::RawStmt;
use pgloop_nodes::tree::{Flow, Visitor, Walk};

use crate::Phase;
use crate::stages::Stages;
use crate::transaction::Needs;

/// A generic plan is considered only after this many custom ones.
pub(crate) const FIRST_CUSTOM_PLANS: u64 = 5;
/// What a server charges for planning, for each range table entry and once more: 1000 times `cpu_operator_cost`.
const PLANNING_COST: f64 = 2.5;

pub(crate) type PlanList<'m, D> = List<'m, &'m PlannedStmt<'m, D>, D>;
type QueryList<'m, D> = List<'m, &'m Query<'m, D>, D>;

/// The statement as it was sent, and what it takes and returns.
#[derive(Clone, Copy)]
pub(crate) struct Source<'m, D: Design> {
    pub(crate) text: &'m [u8],
    #[expect(dead_code, reason = "a server analyzes it again when the catalog changes, and ours never does")]
    raw: Option<&'m RawStmt<'m, D>>,
    pub(crate) param_types: &'m [Oid],
    pub(crate) columns: &'m [ResultColumn],
}

pub(crate) struct ResultColumn {
    pub(crate) name: ArrayString<MAX_NAME_BYTES>,
    pub(crate) type_oid: Oid,
    pub(crate) typmod: i32,
}

/// The rewritten queries, and what they depend on.
#[derive(Clone, Copy)]
pub(crate) struct Queries<'m, D: Design> {
    list: QueryList<'m, D>,
    pub(crate) relations: List<'m, Oid, D>,
    /// Whether any changes rows.
    pub(crate) writes: bool,
    search_path: List<'m, Oid, D>,
}

macro_rules! families {
    ($($family:ident = $tree:ident;)+) => {$(
        pub(crate) struct $family<D>(PhantomData<D>);

        impl<D: Design> Keepable for $family<D> {
            type Of<'m> = $tree<'m, D>;
        }
    )+};
}
families! {
    KeptSource = Source;
    KeptQueries = Queries;
    KeptPlans = PlanList;
}

/// Takes `text` through rewrite in `mcx`, and copies its source to a context of its own.
///
/// A text of several statements, which only a log has and a server would refuse, counts as one with all their queries.
pub(crate) fn prepare<'m, D: Design>(
    mcx: Mcx<'m, D>,
    stages: &'m Stages<D>,
    text: &str,
    needs: Needs<'_>,
) -> Result<(Kept<KeptSource<D>>, QueryList<'m, D>)> {
    let (raws, mut queries, mut param_types) = (stages.parse(mcx, text)?, List::NIL, &[][..]);
    for raw in raws {
        stages.announce(raw, needs);
        let analyzed = stages.analyze(mcx, raw)?;
        let rewritten = match analyzed.query.command.get() {
            Command::Utility => stages.within(Phase::PlanCache, || List::of(mcx, [analyzed.query])),
            _ => stages.rewrite(mcx, analyzed.query, needs)?,
        };
        queries = match queries.is_empty() {
            true => rewritten,
            false => stages.within(Phase::PlanCache, || queries.concat_copy(mcx, rewritten).share()),
        };
        param_types = analyzed.params;
    }
    let source = stages.within(Phase::PlanCache, || {
        Kept::new(stages.new_context(Sizes::StartSmall), |own: Mcx<'_, D>| {
            Ok::<_, Error>(Source {
                text: own.slice(text.as_bytes()),
                raw: raws.iter().fold(None, |_, raw| Some(own.node(raw.copy_to(own)))),
                param_types: own.slice(param_types),
                columns: queries.iter().find(|query| query.can_set_tag.get()).map_or(&[], |it| columns(own, it)),
            })
        })
    })?;
    Ok((source, queries))
}

fn columns<'m, D: Design>(mcx: Mcx<'m, D>, query: &Query<'_, D>) -> &'m [ResultColumn] {
    let mut entries = query.output();
    mcx.array(query.output().count(), |_| {
        let entry = entries.next().expect("they were counted");
        let (name, ty) = (entry.name.get().map_or("", Str::as_str), entry.expr.get().full_type());
        ResultColumn { name: ArrayString::from(name).unwrap_or_default(), type_oid: ty.oid, typmod: ty.typmod }
    })
}

impl<'m, D: Design> Queries<'m, D> {
    /// The unnamed statement's queries stay in the context that they were made in.
    pub(crate) fn new(mcx: Mcx<'m, D>, list: QueryList<'m, D>, search_path: &[Oid]) -> Self {
        let mut found = Dependencies { mcx, relations: OwnedList::new(), writes: false };
        list.iter().for_each(|query| _ = found.query(query));
        let is_planned = list.iter().any(|query| query.command.get() != Command::Utility);
        let search_path = List::collect(mcx, search_path.iter().copied().filter(|_| is_planned));
        Queries { list, relations: found.relations.share(), writes: found.writes, search_path }
    }

    /// Whether their names would still mean the same.
    pub(crate) fn hold_under(&self, search_path: &[Oid]) -> bool {
        self.search_path.is_empty() || self.search_path.iter().eq(search_path.iter().copied())
    }
}

/// A named statement's queries are copied to a context of their own.
pub(crate) fn keep_queries<D: Design>(stages: &Stages<D>, list: QueryList<'_, D>) -> Result<Kept<KeptQueries<D>>> {
    stages.within(Phase::PlanCache, || {
        Kept::new(stages.new_context(Sizes::StartSmall), |own: Mcx<'_, D>| {
            Ok(Queries::new(own, list.copy_to(own), stages.namespaces()))
        })
    })
}

struct Dependencies<'m, D: Design> {
    mcx: Mcx<'m, D>,
    relations: OwnedList<'m, Oid, D>,
    writes: bool,
}

impl<'m, D: Design> Visitor<'m, D> for Dependencies<'m, D> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Flow {
        guard(|| expr.walk_children(self))
    }

    fn query(&mut self, query: &'m Query<'m, D>) -> Flow {
        self.writes |= query.result_relation.get().is_some();
        for entry in query.range_table.iter() {
            if let RteSource::Relation { oid, .. } | RteSource::Subquery { view: Some(oid), .. } = entry.source.get() {
                self.relations.lappend(self.mcx, oid);
            }
        }
        guard(|| Query::walk(query, self))
    }
}

/// A statement's generic plan, and what its plans have cost so far.
pub(crate) struct Plans<D: Design> {
    generic: Option<Kept<KeptPlans<D>>>,
    costs: Costs,
}

impl<D: Design> Plans<D> {
    pub(crate) fn new() -> Self {
        Plans { generic: None, costs: Costs::default() }
    }

    /// A custom plan for `values`, or `None` for the [generic](Self::generic) one. Planning takes place in `message`.
    pub(crate) fn choose(
        &mut self,
        message: &mut Context,
        stages: &Stages<D>,
        queries: Queries<'_, D>,
        values: &[Datum<'_>],
    ) -> Result<Option<Kept<KeptPlans<D>>>> {
        let prefers_custom = |costs: &Costs| !values.is_empty() && costs.prefer_custom();
        if !prefers_custom(&self.costs) && self.generic.is_none() {
            let generic = self.generic.insert(build(message, stages, queries, &[])?);
            generic.read(|plans| self.costs.note_generic(plans));
        }
        // A generic plan that has just turned out dearer is kept for its cost, and not used.
        if !prefers_custom(&self.costs) {
            return Ok(None);
        }
        let custom = build(message, stages, queries, values)?;
        custom.read(|plans| self.costs.note_custom(plans));
        Ok(Some(custom))
    }

    pub(crate) fn generic(&self) -> &Kept<KeptPlans<D>> {
        self.generic.as_ref().expect("it was chosen")
    }
}

/// The planner changes its input, so it gets a copy. Its result is copied out of all that it leaves behind.
fn build<D: Design>(
    message: &mut Context,
    stages: &Stages<D>,
    queries: Queries<'_, D>,
    values: &[Datum<'_>],
) -> Result<Kept<KeptPlans<D>>> {
    message.lend(&(stages, values), |mcx: Mcx<'_, D>, &(stages, values)| {
        let plans = stages.plan_all(mcx, stages.within(Phase::PlanCache, || queries.list.copy_to(mcx)), values)?;
        let keep = || Kept::new(stages.new_context(Sizes::StartSmall), |own: Mcx<'_, D>| Ok(plans.copy_to(own)));
        stages.within(Phase::PlanCache, keep)
    })
}

/// The planner's estimates for a statement's plans.
#[derive(Default)]
pub(crate) struct Costs {
    generic: Option<f64>,
    /// With the cost of planning.
    custom_sum: f64,
    custom_count: u64,
}

impl Costs {
    pub(crate) fn note_generic<D: Design>(&mut self, plans: PlanList<'_, D>) {
        self.generic = Some(plans.iter().map(|planned| planned.plan.estimate.get().total_cost).sum());
    }

    pub(crate) fn note_custom<D: Design>(&mut self, plans: PlanList<'_, D>) {
        for planned in plans {
            let planning = PLANNING_COST * (planned.range_table.len() + 1) as f64;
            self.custom_sum += planned.plan.estimate.get().total_cost + planning;
        }
        self.custom_count += 1;
    }

    /// Whether a generic plan has been made, and costs no less than the mean custom one.
    pub(crate) fn is_generic_dearer(&self) -> bool {
        self.generic.is_some_and(|generic| generic >= self.custom_sum / self.custom_count as f64)
    }

    fn prefer_custom(&self) -> bool {
        self.custom_count < FIRST_CUSTOM_PLANS || self.is_generic_dearer()
    }
}
