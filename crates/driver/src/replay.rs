//! A real backend's allocations, made again on any allocator.

use std::rc::Rc;
use std::sync::Arc;

use pgloop_base::abort;
use pgloop_memory::replay::{Player, Program};
use pgloop_memory::{Allocator, Palloc, Sizes};
use pgloop_trace::{Call, Kind, Trace};
use pgloop_workload::Seed;

use crate::engine::new_context;
use crate::{Engine, Failure, Lap, Phase, Probe, Setup};

/// Steps of this size around a circle fall more evenly than chance would.
const GOLDEN_STEP: u64 = 0x9e37_79b9_7f4a_7c15;
/// Transactions whose numbers of calls are within this factor are timed together.
const STRATUM_WIDTH: usize = 4;

/// A trace, ready to be replayed.
#[derive(Clone)]
pub struct Replay {
    pub trace: Arc<Trace>,
    programs: Arc<[Program]>,
    uses: Arc<[Use]>,
    seed: Seed,
}

/// What the transactions do in one context.
#[derive(Clone, Copy, Default)]
struct Use {
    size: Option<u32>,
    has_other_sizes: bool,
    /// Some transaction allocates there, and neither resets nor deletes it.
    needs_pfree: bool,
}

/// Some transactions, each with the sum of the shares up to its own.
type Stratum = Vec<(f64, usize)>;

impl Replay {
    /// `trace` has been read, or just recorded.
    pub fn new(trace: Trace) -> Result<Self, Failure> {
        let (programs, mut uses) =
            (trace.programs().map_err(Failure::External)?, vec![Use::default(); trace.contexts.len()]);
        for transaction in &trace.transactions {
            let (mut owners, mut emptied) = (Vec::new(), std::collections::HashSet::new());
            for event in &transaction.events {
                let (context, size) = match event.call {
                    Call::Palloc { context, size } | Call::Palloc0 { context, size } => {
                        (*owners.push_mut(context), size)
                    }
                    Call::Repalloc { chunk, size } => (owners[chunk as usize], size),
                    Call::Create { context } | Call::Reset { context } => {
                        emptied.insert(context);
                        continue;
                    }
                    Call::Delete { .. } | Call::Pfree { .. } => continue,
                };
                let used = &mut uses[context as usize];
                used.has_other_sizes |= *used.size.get_or_insert(size) != size;
            }
            owners
                .iter()
                .filter(|owner| !emptied.contains(owner))
                .for_each(|owner| uses[*owner as usize].needs_pfree = true);
        }
        Ok(Replay { trace: Arc::new(trace), programs: programs.into(), uses: uses.into(), seed: Seed(0) })
    }

    #[must_use]
    pub fn with_seed(&self, seed: Seed) -> Self {
        Replay { seed, ..self.clone() }
    }

    /// The part of the pallocs that `--alloc chosen` serves. The rest are in contexts that keep the server's allocator.
    pub fn share_on(&self, chosen: Allocator) -> f64 {
        let served = self.trace.pallocs().filter(|(_, _, context, _)| self.allocator_of(*context, chosen) == chosen);
        let [served, all]: [f64; 2] =
            [served.map(|palloc| palloc.0).sum(), self.trace.pallocs().map(|palloc| palloc.0).sum()];
        if served == all { 1.0 } else { served / all }
    }

    /// Each stratum's share of the transactions.
    pub(crate) fn shares(&self) -> Vec<f64> {
        self.strata().iter().filter_map(|stratum| Some(stratum.last()?.0)).collect()
    }

    /// Runs each transaction once under `probe`, and then gives `each` its share.
    pub fn run_parts(&self, setup: Setup, probe: Rc<dyn Probe>, mut each: impl FnMut(f64)) -> Result<(), Failure> {
        for (transaction, program) in self.trace.transactions.iter().zip(self.programs.iter()) {
            let (phases, mut running) =
                (Vec::from_iter(self.trace.sites.iter().map(|site| Phase::named(&site.stage))), None);
            let mut enter = |at: usize| {
                let phase = transaction.events.get(at).and_then(|event| phases[event.site as usize]);
                if std::mem::replace(&mut running, phase) != phase {
                    probe.leave();
                    phase.into_iter().for_each(|phase| probe.enter(phase));
                }
            };
            let create = |context| self.context(context, setup, &Some(Rc::clone(&probe)));
            abort::catch(|| {
                let mut player = Player::<pgloop_memory::Function>::default();
                player.play(program, create, &mut enter);
                enter(usize::MAX);
                Ok(())
            })?;
            each(transaction.share);
        }
        Ok(())
    }

    fn allocator_of(&self, context: usize, chosen: Allocator) -> Allocator {
        use Allocator::Aset;
        let recorded = match self.trace.contexts[context].kind {
            Kind::Aset => Aset,
            Kind::Generation => Allocator::Generation,
            Kind::Slab => Allocator::Slab,
            Kind::Bump => Allocator::Bump,
        };
        let Use { has_other_sizes, needs_pfree, .. } = self.uses[context];
        let suits = |allocator: &Allocator| match allocator {
            Allocator::Slab => !has_other_sizes,
            other => other.reuses_chunks() || !needs_pfree,
        };
        // A change to AllocSet would leave the other kinds alone.
        let is_wanted = recorded == Aset || !chosen.is_an_aset();
        is_wanted.then_some(chosen).into_iter().chain([recorded]).find(suits).unwrap_or(Aset)
    }

    fn context(&self, number: usize, setup: Setup, probe: &Option<Rc<dyn Probe>>) -> pgloop_memory::Context {
        let (setup, sizes) = self.recipe(number, setup);
        new_context(setup, sizes, probe)
    }

    fn recipe(&self, number: usize, setup: Setup) -> (Setup, Sizes) {
        let (context, allocator) = (&self.trace.contexts[number], self.allocator_of(number, setup.allocator));
        let tuning = if allocator == setup.allocator { setup.tuning } else { Default::default() };
        (Setup { allocator, tuning, ..setup }, Sizes::Exact(context.first_block, context.max_block))
    }

    fn stratum(&self, members: impl Iterator<Item = usize>) -> Stratum {
        let mut sum = 0.0;
        let add = |at: usize| {
            sum += self.trace.transactions[at].share;
            (sum, at)
        };
        members.map(add).collect()
    }

    fn strata(&self) -> Vec<Stratum> {
        let order = |at: &usize| self.trace.transactions[*at].events.len().max(1).ilog(STRATUM_WIDTH);
        let mut all = Vec::from_iter(0..self.programs.len());
        all.sort_by_key(order);
        all.chunk_by(|one, two| order(one) == order(two)).map(|members| self.stratum(members.iter().copied())).collect()
    }
}

pub(crate) fn engine<C: Palloc>(replay: &Replay, setup: Setup, client: usize) -> Box<dyn Engine> {
    Box::new(Replayer::<C> {
        player: Player::default(),
        programs: Arc::clone(&replay.programs),
        recipes: (0..replay.uses.len()).map(|context| replay.recipe(context, setup)).collect(),
        drawn_from: replay.stratum(0..replay.programs.len()),
        strata: replay.strata(),
        place: replay.seed.0.wrapping_add(client as u64).wrapping_mul(GOLDEN_STEP).rotate_left(32),
    })
}

struct Replayer<C> {
    player: Player<C>,
    programs: Arc<[Program]>,
    recipes: Vec<(Setup, Sizes)>,
    drawn_from: Stratum,
    strata: Vec<Stratum>,
    place: u64,
}

impl<C: Palloc> Replayer<C> {
    fn transaction(&mut self) {
        self.place = self.place.wrapping_add(GOLDEN_STEP);
        let (last, others) = self.drawn_from.split_last().expect("a stratum has a transaction");
        let point = (self.place >> 11) as f64 / (1_u64 << 53) as f64 * last.0;
        let (_, drawn) = self.drawn_from[others.partition_point(|(sum, _)| *sum <= point)];
        let create = |context: usize| new_context(self.recipes[context].0, self.recipes[context].1, &None);
        self.player.play(&self.programs[drawn], create, |_| {});
    }
}

impl<C: Palloc> Engine for Replayer<C> {
    fn run(&mut self, transactions: u64) -> Result<Lap, Failure> {
        Ok(Lap::of(|| {
            abort::catch(|| {
                (0..transactions).for_each(|_| self.transaction());
                Ok(())
            })
        })?)
    }

    fn keep_to(&mut self, stratum: usize) {
        self.drawn_from.clone_from(&self.strata[stratum]);
    }
}
