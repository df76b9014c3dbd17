//! A client's prepared statements: the unnamed one of `-M extended`, or the named ones of `-M prepared`.

use pgloop_memory::{Context, Kept, Sizes};
use pgloop_nodes::prelude::*;
use pgloop_workload::Sent;

use crate::Phase;
use crate::plan_cache::{KeptQueries, KeptSource, Plans, Queries, keep_queries, prepare};
use crate::portal::{Backend, Prepared};
use crate::protocol::Fields;
use crate::stages::Stages;
use crate::transaction::{Need, Needs, Snapshot};

pub(crate) struct PreparedStatements<D: Design> {
    /// Its contexts last until the next Parse message.
    unnamed: Option<(Context, Kept<KeptSource<D>>, Plans<D>)>,
    unnamed_needs: Vec<Need>,
    /// By the workload's index.
    named: Vec<Option<Named<D>>>,
}

struct Named<D: Design> {
    name: String,
    source: Kept<KeptSource<D>>,
    queries: Kept<KeptQueries<D>>,
    plans: Plans<D>,
    needs: Vec<Need>,
}

impl<D: Design> PreparedStatements<D> {
    pub(crate) fn new() -> Self {
        PreparedStatements { unnamed: None, unnamed_needs: Vec::new(), named: Vec::new() }
    }

    /// Replaces the unnamed statement, and executes it.
    pub(crate) fn execute_unnamed(
        &mut self,
        backend: &mut Backend,
        stages: &Stages<D>,
        sent: Sent<'_>,
        snapshot: Snapshot,
        needs: Needs<'_>,
    ) -> Result<()> {
        self.unnamed = None;
        let own_needs = &mut self.unnamed_needs;
        own_needs.clear();
        let (mut context, mut plans) = (stages.new_context(Sizes::Default), Plans::new());
        let source = context.lend(stages, |own: Mcx<'_, D>, stages| {
            let (source, list) = backend.message.scope(&(), |mcx: Mcx<'_, D>, _| {
                prepare(own, stages, receive_parse(mcx, stages, "", sent.text), &mut |need| own_needs.push(need))
            })?;
            let queries = stages.within(Phase::PlanCache, || Queries::new(own, list, stages.namespaces()));
            backend.replies.parse_complete();
            source.read(|source| {
                let statement = Prepared { name: "", source, queries, plans: &mut plans, needs: own_needs };
                backend.execute(stages, statement, sent.parameters, snapshot, needs)
            })?;
            Ok::<_, Error>(source)
        })?;
        self.unnamed = Some((context, source, plans));
        Ok(())
    }

    /// Executes a named statement, which is prepared when it is first sent.
    pub(crate) fn execute_named(
        &mut self,
        backend: &mut Backend,
        stages: &Stages<D>,
        sent: Sent<'_>,
        snapshot: Snapshot,
        needs: Needs<'_>,
    ) -> Result<()> {
        if self.named.len() <= sent.index {
            self.named.resize_with(sent.index + 1, || None);
        }
        let slot = &mut self.named[sent.index];
        let is_valid = |named: &Named<D>| named.queries.read(|queries| queries.hold_under(stages.namespaces()));
        let Named { name, source, queries, plans, needs: own_needs } = match slot {
            Some(named) if stages.within(Phase::PlanCache, || is_valid(named)) => named,
            _ => slot.insert(Named::new(backend, stages, sent)?),
        };
        source.read(|source| {
            queries.read(|queries| {
                let statement = Prepared { name, source, queries, plans, needs: own_needs };
                backend.execute(stages, statement, sent.parameters, snapshot, needs)
            })
        })
    }
}

impl<D: Design> Named<D> {
    #[cold]
    fn new(backend: &mut Backend, stages: &Stages<D>, sent: Sent<'_>) -> Result<Self> {
        let (name, mut needs) = (format!("P_{}", sent.index), Vec::new());
        backend.replies.parse_complete();
        backend.message.scope(stages, |mcx: Mcx<'_, D>, stages| {
            let text = receive_parse(mcx, stages, &name, sent.text);
            let (source, list) = prepare(mcx, stages, text, &mut |need| needs.push(need))?;
            Ok(Named { name, source, queries: keep_queries(stages, list)?, plans: Plans::new(), needs })
        })
    }
}

/// The text of a Parse message.
fn receive_parse<'m, D: Design>(mcx: Mcx<'m, D>, stages: &Stages<D>, name: &str, text: &str) -> &'m str {
    let mut parse = stages.within(Phase::Protocol, || Fields::parse(mcx, name, text));
    let (_name, text) = (parse.string(), parse.statement());
    text
}
