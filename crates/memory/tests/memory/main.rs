//! Tests of contexts through their safe API.

mod accounting;
mod model;
mod replay;
mod soundness;
mod values;

use pgloop_memory::{Allocator, Context, Function, Mcx};
use proptest::test_runner::{Config, RngSeed};

type Memory<'m> = Mcx<'m, Function>;

fn seeded(cases: u32) -> Config {
    Config {
        cases: if cfg!(miri) { 1 } else { cases },
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn in_context<R>(work: impl for<'m> FnOnce(Memory<'m>) -> R) -> R {
    Context::new(Allocator::Malloc).scope(&(), |mcx, _| work(mcx))
}
