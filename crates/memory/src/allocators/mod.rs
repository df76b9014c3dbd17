//! The allocators, one file for each design.

mod aset;
mod blocks;
mod bump;
mod direct;
mod generation;
mod label;
mod own;
mod sizes;
mod slab;
mod source;
mod spares;

use std::fmt;
use std::ptr::NonNull;

use self::bump::Bump;
use self::direct::Direct;
use self::generation::Generation;
use self::own::Own;
pub use self::own::{Allocate, OwnAllocator};
pub use self::sizes::{BlockSizes, Sizes, Tuning};
use self::slab::Slab;
use self::source::Libc;
pub use self::source::settle_heap;
use crate::header::Header;

/// How a context hands out its memory: the values of `--alloc`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Allocator {
    /// PostgreSQL 18's AllocSet.
    #[default]
    Aset,
    /// AllocSet with the 16-byte chunk headers of 15 and earlier.
    Aset15,
    /// PostgreSQL 17's Bump.
    Bump,
    /// The C library's malloc, for each chunk.
    Malloc,
    /// mimalloc, for each chunk.
    #[cfg(feature = "mimalloc")]
    Mimalloc,
    /// AllocSet with its blocks from mimalloc.
    #[cfg(feature = "mimalloc")]
    AsetMimalloc,
    /// PostgreSQL 18's Generation.
    Generation,
    /// Generation with 15's 24-byte chunk headers.
    Generation15,
    /// Generation with 16-byte headers, and a binary search for the block on each pfree.
    GenerationSearch,
    /// The same, with the last block found remembered.
    GenerationSearchCached,
    /// AllocSet without free lists: sizes round only to 8, and pfree does nothing.
    AsetNofree,
    /// PostgreSQL's Slab. All chunks of a context have one size, so SQL cannot run on it.
    Slab,
    /// One from another crate; see [`Allocator::of`].
    Own(&'static OwnAllocator),
}

impl Allocator {
    /// Every built-in allocator that takes chunks of any size, the default first.
    pub const ALL: &'static [Allocator] = &[
        Allocator::Aset,
        Allocator::Aset15,
        Allocator::Bump,
        Allocator::Malloc,
        #[cfg(feature = "mimalloc")]
        Allocator::Mimalloc,
        #[cfg(feature = "mimalloc")]
        Allocator::AsetMimalloc,
        Allocator::Generation,
        Allocator::Generation15,
        Allocator::GenerationSearch,
        Allocator::GenerationSearchCached,
        Allocator::AsetNofree,
    ];

    /// The allocator whose contexts are `A`s.
    pub const fn of<A: Allocate>() -> Self {
        Allocator::Own(Own::<A>::VALUE)
    }

    /// The value of `--alloc`.
    pub const fn name(self) -> &'static str {
        self.name_and_summary().0
    }

    /// One line on the design.
    pub const fn summary(self) -> &'static str {
        self.name_and_summary().1
    }

    const fn name_and_summary(self) -> (&'static str, &'static str) {
        match self {
            Allocator::Aset => ("aset", "PostgreSQL 18's AllocSet: size classes and free lists"),
            Allocator::Aset15 => ("aset-15", "AllocSet with the 16-byte chunk headers of 15"),
            Allocator::Bump => ("bump", "no chunk headers; only a reset frees"),
            Allocator::Malloc => ("malloc", "the C library's malloc for each chunk"),
            #[cfg(feature = "mimalloc")]
            Allocator::Mimalloc => ("mimalloc", "mimalloc for each chunk"),
            #[cfg(feature = "mimalloc")]
            Allocator::AsetMimalloc => ("aset-mimalloc", "AllocSet with its blocks from mimalloc"),
            Allocator::Generation => ("generation", "PostgreSQL 18's Generation: blocks are freed whole"),
            Allocator::Generation15 => ("generation-15", "Generation with the 24-byte chunk headers of 15"),
            Allocator::GenerationSearch => ("generation-search", "16-byte headers; pfree searches for the block"),
            Allocator::GenerationSearchCached => ("generation-search-cached", "the same, remembering the last block"),
            Allocator::AsetNofree => ("aset-nofree", "AllocSet without free lists: sizes round to 8"),
            Allocator::Slab => ("slab", "PostgreSQL's Slab: chunks of one size, so not for SQL"),
            Allocator::Own(own) => (own.name, own.summary),
        }
    }

    /// Whether a freed chunk's memory is used again before a reset.
    pub const fn reuses_chunks(self) -> bool {
        match self {
            Allocator::Bump | Allocator::AsetNofree => false,
            Allocator::Own(own) => own.reuses_chunks,
            _ => true,
        }
    }

    /// Whether it is AllocSet or a change to it.
    #[doc(hidden)]
    pub const fn is_an_aset(self) -> bool {
        match self {
            Allocator::Aset | Allocator::Aset15 | Allocator::AsetNofree => true,
            #[cfg(feature = "mimalloc")]
            Allocator::AsetMimalloc => true,
            _ => false,
        }
    }

    /// For each of [`Tuning::flags`], whether it changes this allocator.
    #[doc(hidden)]
    pub const fn takes_tuning(self) -> [bool; 3] {
        match self {
            Allocator::Malloc => [false; 3],
            #[cfg(feature = "mimalloc")]
            Allocator::Mimalloc => [false; 3],
            Allocator::Slab => [true, false, false],
            // A palloc that fits the current block is never compared with a limit.
            Allocator::Bump => [true, true, false],
            _ => [true; 3],
        }
    }

    pub(crate) fn create(self, sizes: BlockSizes) -> NonNull<Header> {
        match self {
            Allocator::Aset => aset::create::<aset::Current>(sizes),
            Allocator::Aset15 => aset::create::<aset::Version15>(sizes),
            #[cfg(feature = "mimalloc")]
            Allocator::AsetMimalloc => aset::create::<aset::OnMimalloc>(sizes),
            Allocator::AsetNofree => aset::create::<aset::NoFreeLists>(sizes),
            Allocator::Slab => Slab::create(sizes),
            Allocator::Own(own) => (own.create)(sizes),
            Allocator::Bump => Bump::create(sizes),
            Allocator::Malloc => Direct::<Libc>::create(),
            #[cfg(feature = "mimalloc")]
            Allocator::Mimalloc => Direct::<source::Mimalloc>::create(),
            Allocator::Generation => Generation::<generation::Current>::create(sizes),
            Allocator::Generation15 => Generation::<generation::Version15>::create(sizes),
            Allocator::GenerationSearch => Generation::<generation::Search<false>>::create(sizes),
            Allocator::GenerationSearchCached => Generation::<generation::Search<true>>::create(sizes),
        }
    }
}

impl fmt::Display for Allocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
