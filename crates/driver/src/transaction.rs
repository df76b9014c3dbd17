//! The allocations that a server made at the start of every transaction until 9.5.

use std::hint::black_box;
use std::rc::Rc;

use pgloop_memory::{Context, Function, Mcx, Sizes};

use crate::engine::{in_phase, new_context};
use crate::{Phase, Probe, Setup, Xact};

// Sizes in 4-byte words. With no executor nothing reads these, so only their sizes are modelled.
const INVALIDATION_INFO: usize = 56 / 4;
const TRIGGER_STATE: usize = 112 / 4;
const SET_CONSTRAINTS_STATE: usize = 76 / 4;
const TRIGGER_QUERY_STACK: usize = 192 / 4;

/// A client's transaction context.
pub(crate) struct Transaction {
    context: Context,
    probe: Option<Rc<dyn Probe>>,
    xact: Xact,
    extra_pallocs: u32,
    has_trigger_state: bool,
    /// As in a server, a context that was not used is not reset.
    is_used: bool,
}

impl Transaction {
    pub(crate) fn new(setup: Setup, probe: Option<Rc<dyn Probe>>) -> Self {
        Transaction {
            context: new_context(setup, Sizes::Default, &probe),
            probe,
            xact: setup.xact,
            extra_pallocs: setup.extra_pallocs,
            has_trigger_state: false,
            is_used: false,
        }
    }

    #[inline]
    pub(crate) fn begin(&mut self) {
        if self.xact == Xact::Eager {
            // Only DDL and SET CONSTRAINTS use these two, so under `lazy` they are never made.
            self.allocate(|mcx| {
                zeroed::<INVALIDATION_INFO>(mcx);
                zeroed::<SET_CONSTRAINTS_STATE>(mcx);
            });
            self.use_triggers();
        }
        let extra = self.extra_pallocs;
        if extra > 0 {
            self.allocate(|mcx| (0..extra).for_each(|_| zeroed::<8>(mcx)));
        }
    }

    /// A statement would queue a trigger's event.
    #[inline]
    pub(crate) fn use_triggers(&mut self) {
        if !std::mem::replace(&mut self.has_trigger_state, true) {
            self.allocate(|mcx| {
                zeroed::<TRIGGER_STATE>(mcx);
                zeroed::<TRIGGER_QUERY_STACK>(mcx);
            });
        }
    }

    #[inline]
    pub(crate) fn commit(&mut self) {
        if self.is_used {
            self.context.reset();
            (self.is_used, self.has_trigger_state) = (false, false);
        }
    }

    #[inline]
    fn allocate(&mut self, work: impl FnOnce(Mcx<'_, Function>)) {
        self.is_used = true;
        in_phase(&self.probe, Phase::Transaction, || self.context.lend(&(), |mcx, _| work(mcx)));
    }
}

#[inline]
fn zeroed<const WORDS: usize>(mcx: Mcx<'_, Function>) {
    black_box(mcx.node([0_u32; WORDS]));
}
