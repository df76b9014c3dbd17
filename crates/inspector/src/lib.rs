//! The one copy of the front end that is never timed. A layout's [`FrontEnd`] goes in, and one comes out that can also
//! explain and verify plans, and whose inlined functions have names.
//!
//! Internal to `pgloop`.
//!
//! # Invariants
//! - It makes the very calls of palloc that the timed copy makes: it runs the same layout, through [`Erased`].
//! - Only this crate is built with debug information, and no other compiles EXPLAIN or the plan checker.
#![forbid(unsafe_code)]

use std::sync::Arc;

use pgloop_catalog::Catalog;
use pgloop_driver::{FrontEnd, Inspector, Setup, Variant};
use pgloop_list::{Erased, Using};
use pgloop_workload::QueryMode;

/// The front end whose lists [record](pgloop_list::Record) their use.
// Not inlined, so that the copy is compiled here.
#[inline(never)]
pub fn recording() -> FrontEnd {
    FrontEnd::of::<Using<Erased>>()
}

/// Lends `work` a variant that allocates as `timed` does, and whose stacks can be named.
pub fn with_names<R: Send>(timed: Variant, work: impl FnOnce(Variant) -> R + Send) -> R {
    timed.front_end.layout.stand_in(|| work(Variant { front_end: recording(), ..timed }))
}

/// Lends `work` a session with the layout and the setup of `timed`.
pub fn inspect<R: Send>(
    timed: Variant,
    catalog: Arc<Catalog>,
    mode: QueryMode,
    work: impl FnOnce(&mut dyn Inspector) -> R + Send,
) -> R {
    timed.front_end.layout.stand_in(|| work(&mut *open(catalog, timed.setup, mode)))
}

#[inline(never)]
fn open(catalog: Arc<Catalog>, setup: Setup, mode: QueryMode) -> Box<dyn Inspector> {
    pgloop_driver::inspector::<Using<Erased>>(catalog, setup, mode)
}
