//! The allocators, one file for each design.

mod aset;
mod blocks;
mod bump;
mod direct;
mod generation;
mod source;

use std::fmt;
use std::ptr::NonNull;

use self::aset::Aset;
use self::bump::Bump;
use self::direct::Direct;
use self::generation::Generation;
pub use self::source::settle_heap;
use self::source::{Libc, Mimalloc};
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
    Mimalloc,
    /// AllocSet with its blocks from mimalloc.
    AsetMimalloc,
    /// PostgreSQL 18's Generation.
    Generation,
    /// Generation with 15's 24-byte chunk headers.
    Generation15,
    /// Generation with 16-byte headers, and a binary search for the block on each pfree.
    GenerationSearch,
    /// The same, with the last block found remembered.
    GenerationSearchCached,
}

impl Allocator {
    /// Every allocator, the default first.
    pub const ALL: &'static [Allocator] = &[
        Allocator::Aset,
        Allocator::Aset15,
        Allocator::Bump,
        Allocator::Malloc,
        Allocator::Mimalloc,
        Allocator::AsetMimalloc,
        Allocator::Generation,
        Allocator::Generation15,
        Allocator::GenerationSearch,
        Allocator::GenerationSearchCached,
    ];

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
            Allocator::Mimalloc => ("mimalloc", "mimalloc for each chunk"),
            Allocator::AsetMimalloc => ("aset-mimalloc", "AllocSet with its blocks from mimalloc"),
            Allocator::Generation => ("generation", "PostgreSQL 18's Generation: blocks are freed whole"),
            Allocator::Generation15 => ("generation-15", "Generation with the 24-byte chunk headers of 15"),
            Allocator::GenerationSearch => ("generation-search", "16-byte headers; pfree searches for the block"),
            Allocator::GenerationSearchCached => ("generation-search-cached", "the same, remembering the last block"),
        }
    }

    pub(crate) fn create(self, sizes: Sizes) -> NonNull<Header> {
        match self {
            Allocator::Aset => Aset::<aset::Current>::create(sizes),
            Allocator::Aset15 => Aset::<aset::Version15>::create(sizes),
            Allocator::AsetMimalloc => Aset::<aset::OnMimalloc>::create(sizes),
            Allocator::Bump => Bump::create(sizes),
            Allocator::Malloc => Direct::<Libc>::create(),
            Allocator::Mimalloc => Direct::<Mimalloc>::create(),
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

/// A server's presets for the size of the first block and of the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sizes {
    /// 8 kB to 8 MB.
    Default,
    /// 1 kB to 8 kB.
    Small,
    /// 1 kB to 8 MB.
    StartSmall,
}

impl Sizes {
    const fn first_block(self) -> usize {
        if matches!(self, Sizes::Default) { 8 << 10 } else { 1 << 10 }
    }

    const fn largest_block(self) -> usize {
        if matches!(self, Sizes::Small) { 8 << 10 } else { 8 << 20 }
    }

    /// `start`, halved until `share` such chunks fit the largest block. A larger chunk gets a block of its own.
    const fn chunk_limit(self, start: usize, share: usize, block_header: usize, chunk_header: usize) -> usize {
        let mut limit = start;
        while limit + chunk_header > (self.largest_block() - block_header) / share {
            limit /= 2;
        }
        limit
    }
}
