//! One execution of a prepared statement: Bind, Describe and Execute, up to the call of the executor.

use std::hint::black_box;
use std::ptr;

use pgloop_memory::{Context, Owned, Sizes};
use pgloop_nodes::expr::Datum;
use pgloop_nodes::prelude::*;
use pgloop_workload::Parameters;

use crate::Phase;
use crate::plan_cache::{PlanList, Plans, Queries, ResultColumn, Source};
use crate::protocol::{Fields, Replies};
use crate::resources::{Lasting, ResourceOwner};
use crate::stages::Stages;
use crate::transaction::{LockTag, Need, Needs, Snapshot};

/// What all of a client's portals use.
pub(crate) struct Backend {
    /// Reset after each message.
    pub(crate) message: Context,
    pub(crate) replies: Replies,
    lasting: Lasting,
}

/// A statement in the plan cache.
pub(crate) struct Prepared<'a, 's, 'q, D: Design> {
    pub(crate) name: &'a str,
    pub(crate) source: Source<'s, D>,
    pub(crate) queries: Queries<'q, D>,
    pub(crate) plans: &'a mut Plans<D>,
    /// What it asks of its transaction, locks aside.
    pub(crate) needs: &'a [Need],
}

/// It has copies of the statement's text and name, which may be dropped before it.
struct Portal<'p> {
    text: &'p [u8],
    name: &'p [u8],
    values: &'p [Datum<'p>],
    /// For each column.
    formats: &'p [u16],
}

/// Where an executor would send its rows.
#[expect(dead_code, reason = "only an executor reads it")]
struct Receiver {
    columns: *const [ResultColumn],
    formats: *const [u16],
    row_limit: u32,
}

/// An entry of the stack of snapshots. An executor pushes others for the functions that it calls.
#[expect(dead_code, reason = "only an executor reads it")]
struct ActiveSnapshot(*const Snapshot);

/// All that an executor would be given for one plan.
#[expect(dead_code, reason = "only an executor reads it")]
struct ExecutorCall<'p> {
    plan: *const (),
    text: &'p [u8],
    values: &'p [Datum<'p>],
    snapshot: *const ActiveSnapshot,
    receiver: *const Receiver,
    /// The statement's text and name, for the log. A commit may drop the portal before that is written.
    logged: [*const [u8]; 2],
}

impl Backend {
    pub(crate) fn new(message: Context) -> Self {
        Backend { lasting: Lasting::beside(&message), message, replies: Replies::default() }
    }

    /// Makes a portal for `statement`, runs it and drops it.
    pub(crate) fn execute<D: Design>(
        &mut self,
        stages: &Stages<D>,
        statement: Prepared<'_, '_, '_, D>,
        parameters: &Parameters,
        snapshot: Snapshot,
        needs: Needs<'_>,
    ) -> Result<()> {
        let Backend { message, replies, lasting } = self;
        let Prepared { name, source, queries, plans, needs: own_needs } = statement;
        let mut lock = |relations: &mut dyn Iterator<Item = Oid>| {
            relations.for_each(|relation| needs(Need::Lock(LockTag { relation, writes: queries.writes })));
        };
        stages.new_context(Sizes::Small).lend(stages, |own: Mcx<'_, D>, stages| {
            lasting.lend(&own, |lasting: Mcx<'_, D>, &own| {
                let portal = message.lend(&(), |mcx: Mcx<'_, D>, _| {
                    let count = source.param_types.len();
                    let bind = stages.within(Phase::Protocol, || Fields::bind(mcx, name, count, parameters));
                    Portal::bind(mcx, own, stages, source, bind)
                })?;
                // The nulls that stand for values that the script does not give must not be folded.
                let values = if parameters.is_empty() { &[] } else { portal.values };
                lock(&mut queries.relations.iter());
                let custom = plans.choose(message, stages, queries, values)?;
                replies.bind_complete();
                message.reset();

                let (portal, mut owner) =
                    stages.within(Phase::Portal, || (Owned::new(lasting, portal), ResourceOwner::new(lasting)));
                message.scope(&(), |mcx: Mcx<'_, D>, _| {
                    let mut describe = stages.within(Phase::Protocol, || Fields::describe(mcx));
                    black_box((describe.byte(), describe.string()));
                    replies.describe(source.columns, portal.formats);
                });
                custom.as_ref().unwrap_or_else(|| plans.generic()).read(|plans| {
                    plans.iter().for_each(|planned| lock(&mut planned.relations.iter()));
                    message.scope(&(), |mcx: Mcx<'_, D>, _| {
                        let call = stages.within(Phase::Protocol, || portal.read_execute(mcx, source.columns));
                        stages.within(Phase::Portal, || run(own, lasting, &mut owner, call, plans, snapshot));
                    });
                });
                replies.command_complete();
                stages.within(Phase::Portal, || {
                    ResourceOwner::release(owner, lasting, |_| {});
                    portal.free(lasting);
                });
                Ok::<_, Error>(())
            })
        })?;
        own_needs.iter().copied().for_each(needs);
        Ok(())
    }
}

impl<'p> Portal<'p> {
    /// Reads a Bind message in `mcx`. Each value goes through its type's input function.
    fn bind<D: Design>(
        mcx: Mcx<'_, D>,
        own: Mcx<'p, D>,
        stages: &Stages<D>,
        source: Source<'_, D>,
        mut bind: Fields<'_>,
    ) -> Result<Self> {
        let (_portal, name, _count) = (bind.string(), bind.string(), bind.int16());
        let values = stages.within(Phase::Portal, || stages.read_values(own, source.param_types, || bind.value()))?;
        let wanted = stages.within(Phase::Protocol, || &*mcx.array(bind.int16().into(), |_| bind.int16()));
        Ok(stages.within(Phase::Portal, || Portal {
            text: own.slice(source.text),
            name: own.slice(name.as_bytes()),
            values,
            formats: own.array(source.columns.len(), |_| wanted[0]),
        }))
    }

    /// Receives an Execute message in `mcx`, and gives what is the same in the calls for all plans.
    fn read_execute<D: Design>(&self, mcx: Mcx<'_, D>, columns: &[ResultColumn]) -> ExecutorCall<'p> {
        let mut execute = Fields::execute(mcx);
        let (_portal, row_limit) = (execute.string(), execute.int32());
        ExecutorCall {
            plan: ptr::null(),
            text: self.text,
            values: self.values,
            snapshot: ptr::null(),
            receiver: mcx.node(Receiver { columns, formats: self.formats, row_limit }),
            logged: [self.text, self.name].map(|text| &raw const *mcx.slice(text)),
        }
    }
}

/// Each plan runs under a snapshot of its own.
fn run<'p, 'l, D: Design>(
    own: Mcx<'p, D>,
    lasting: Mcx<'l, D>,
    owner: &mut ResourceOwner<'l, Snapshot>,
    call: ExecutorCall<'p>,
    plans: PlanList<'_, D>,
    snapshot: Snapshot,
) {
    for planned in plans {
        let active = Owned::new(lasting, ActiveSnapshot(owner.hold(lasting, snapshot)));
        let call =
            Owned::new(own, ExecutorCall { plan: ptr::from_ref(planned).cast(), snapshot: &raw const *active, ..call });
        black_box(&*call);
        call.free(own);
        active.free(lasting);
    }
    black_box(call);
}
