//! A client's transactions: where they start and end, and what a server allocates for them.

use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;

use fnv::FnvHashSet;
use pgloop_base::Oid;
use pgloop_memory::{Context, Function, Mcx, Owned, Sizes};

use crate::engine::{in_phase, new_context};
use crate::resources::{Lasting, ResourceOwner};
use crate::triggers::{AfterTriggers, Events};
use crate::{Phase, Probe, Setup, Xact};

// Sizes in 4-byte words. With no executor nothing reads these, so only their sizes are modelled.
const INVALIDATION_INFO: usize = 56 / 4;
const TRIGGER_STATE: usize = 112 / 4;
const SET_CONSTRAINTS_STATE: usize = 76 / 4;
const EAGER_QUERY_STACK: usize = 192 / 4;
const LAZY_QUERY_STACK: usize = 320 / 4;
const EXTRA_PALLOC: usize = 32 / 4;

/// What a statement asks of its transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// A statement starts, so there must be one.
    Statement,
    /// BEGIN: it outlasts the client's message.
    Begin,
    /// COMMIT, ROLLBACK or PREPARE TRANSACTION.
    End,
    Lock(LockTag),
    /// Rows of this table would change.
    Change(Oid, Events),
}

/// Is told each [`Need`], outside any phase.
pub(crate) type Needs<'n> = &'n mut dyn FnMut(Need);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LockTag {
    pub(crate) relation: Oid,
    /// Whether the statement changes rows, which takes a stronger mode.
    pub(crate) writes: bool,
}

/// What an executor would see: the work of earlier transactions, and of this one's earlier statements.
#[derive(Clone, Copy, Debug, Default)]
pub struct Snapshot {
    transaction: u64,
    command: u32,
}

/// What a client keeps from one transaction to the next.
pub(crate) struct Transactions {
    lasting: Lasting,
    shared: Shared,
}

struct Shared {
    /// Reset at the end of each.
    context: Context,
    probe: Option<Rc<dyn Probe>>,
    xact: Xact,
    extra_pallocs: u32,
    /// Only statements that run in portals take locks, and so need an owner.
    has_portals: bool,
    triggers: Arc<AfterTriggers>,
    locked: FnvHashSet<LockTag>,
    now: Snapshot,
}

/// The transactions of one pass through a script.
pub(crate) struct Transaction<'s, 'l> {
    shared: &'s mut Shared,
    lasting: Mcx<'l, Function>,
    state: State,
    has_query_stack: bool,
    owner: Option<Owned<'l, ResourceOwner<'l, LockTag>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Idle,
    /// It ends with the client's message.
    Implicit,
    Block,
}

impl Transactions {
    pub(crate) fn new(
        setup: Setup,
        has_portals: bool,
        triggers: Arc<AfterTriggers>,
        probe: Option<Rc<dyn Probe>>,
    ) -> Self {
        let context = new_context(setup, Sizes::Default, &probe);
        let (Setup { xact, extra_pallocs, .. }, (locked, now)) = (setup, Default::default());
        Transactions {
            lasting: Lasting::beside(&context),
            shared: Shared { context, probe, xact, extra_pallocs, has_portals, triggers, locked, now },
        }
    }

    /// Runs one pass, and ends the transaction that it leaves open.
    #[inline]
    pub(crate) fn pass<R>(&mut self, work: impl FnOnce(&mut Transaction<'_, '_>) -> R) -> R {
        let shared = &mut self.shared;
        self.lasting.lend(&(), |lasting, _| {
            let mut transaction =
                Transaction { shared, lasting, state: State::Idle, has_query_stack: false, owner: None };
            let result = work(&mut transaction);
            transaction.end();
            result
        })
    }
}

impl Transaction<'_, '_> {
    pub(crate) fn meet(&mut self, need: Need) {
        if self.state == State::Idle {
            self.start();
        }
        match need {
            Need::Statement => self.shared.now.command += 1,
            Need::Begin => self.state = State::Block,
            Need::End => self.end(),
            Need::Lock(tag) => self.lock(tag),
            Need::Change(table, events) => {
                if !self.has_query_stack && self.shared.triggers.fire(table, events) {
                    self.has_query_stack = true;
                    self.allocate(zeroed::<LAZY_QUERY_STACK>);
                }
            }
        }
    }

    /// The client waits for its answer. Says whether a transaction is still open.
    #[inline]
    pub(crate) fn end_message(&mut self) -> bool {
        if self.state == State::Implicit {
            self.end();
        }
        self.state == State::Block
    }

    #[inline]
    pub(crate) fn snapshot(&self) -> Snapshot {
        self.shared.now
    }

    /// Every arm enters the context, and resets it at the end, so that they differ by their pallocs alone.
    fn start(&mut self) {
        let (is_eager, extra) = (self.shared.xact == Xact::Eager, self.shared.extra_pallocs);
        (self.state, self.has_query_stack) = (State::Implicit, is_eager);
        self.allocate(|mcx| {
            if is_eager {
                zeroed::<INVALIDATION_INFO>(mcx);
                zeroed::<TRIGGER_STATE>(mcx);
                zeroed::<SET_CONSTRAINTS_STATE>(mcx);
                zeroed::<EAGER_QUERY_STACK>(mcx);
            }
            (0..extra).for_each(|_| _ = black_box(Owned::copied(mcx, [0_u32; EXTRA_PALLOC])));
        });
        if self.shared.has_portals {
            self.owner = Some(in_phase(&self.shared.probe, Phase::Transaction, || ResourceOwner::new(self.lasting)));
        }
    }

    fn lock(&mut self, tag: LockTag) {
        if let Some(owner) = &mut self.owner
            && self.shared.locked.insert(tag)
        {
            in_phase(&self.shared.probe, Phase::Transaction, || _ = owner.hold(self.lasting, tag));
        }
    }

    fn end(&mut self) {
        if std::mem::replace(&mut self.state, State::Idle) == State::Idle {
            return;
        }
        let Shared { context, probe, locked, now, .. } = &mut *self.shared;
        if let Some(owner) = self.owner.take() {
            let unlock = |tag: &LockTag| _ = locked.remove(tag);
            in_phase(probe, Phase::Transaction, || ResourceOwner::release(owner, self.lasting, unlock));
        }
        *now = Snapshot { transaction: now.transaction + 1, command: 0 };
        context.reset();
    }

    #[inline]
    fn allocate(&mut self, work: impl FnOnce(Mcx<'_, Function>)) {
        let Shared { context, probe, .. } = &mut *self.shared;
        in_phase(probe, Phase::Transaction, || context.lend(&(), |mcx, _| work(mcx)));
    }
}

#[inline]
fn zeroed<const WORDS: usize>(mcx: Mcx<'_, Function>) {
    black_box(mcx.node([0_u32; WORDS]));
}
