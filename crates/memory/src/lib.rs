//! Memory contexts: palloc, pfree, repalloc and reset. Start at [`Context::scope`], which lends an [`Mcx`].
//!
//! Internal to `pgloop`; nothing here is a stable interface unless that crate re-exports it.
//!
//! Besides the contexts, it has the few types that must be built on raw chunks: [`Str`], [`Bitset`], [`Buffer`],
//! [`Owned`], and the one-word handles of [`node_family!`].
//!
//! # Invariants
//! - `'m` is invariant in [`Mcx`], so it names exactly one context, and ends before that context is reset.
//! - Nothing in a context has a destructor or needs more than 8-byte alignment; both are refused at compile time.
//! - The allocator is chosen at run time through a method table. Only the form of the call, [`Palloc`], is a type.
//! - Allocating never touches the global heap. Past a limit it [aborts](pgloop_base::abort) the statement.
//! - Allocators keep no statistics. Counts come from an [`Observer`] that wraps a context for an untimed pass.

#[cfg(not(target_pointer_width = "64"))]
compile_error!("pgloop models 64-bit servers, and packs tags into 64-bit pointers");

mod allocators;
mod bitset;
mod buffer;
mod context;
mod family;
mod header;
mod kept;
mod mcx;
mod observer;
mod owned;
mod palloc;
pub mod replay;
mod string;
mod word;

pub use allocators::{Allocate, Allocator, BlockSizes, OwnAllocator, Sizes, Tuning, settle_heap};
pub use bitset::{Bitset, Members, OwnedBitset};
pub use buffer::Buffer;
pub use context::{Context, Usage};
#[doc(hidden)]
pub use family::Packed;
pub use family::{Holds, Member};
pub use kept::{Keepable, Kept};
pub use mcx::{ListMemory, Mcx};
pub use observer::{Event, Meter, Observer, Traffic};
pub use owned::Owned;
pub use palloc::{Calling, Function, Inline, Macro, Palloc};
#[doc(hidden)]
pub use string::StaticStr;
pub use string::{Str, StrBuf};
pub use word::{Item, NonZeroItem, Thin, Word};
