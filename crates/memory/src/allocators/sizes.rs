//! How large a context's blocks and chunks get.

use super::aset::HIGHEST_CHUNK_LIMIT;
use super::label::Label;

const SMALL_FIRST: usize = 1 << 10;
const DEFAULT_FIRST: usize = 8 << 10;
const DEFAULT_LARGEST: usize = 8 << 20;

/// The size of a context's first block and of its largest, as the code that makes it gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sizes {
    /// 8 kB to 8 MB.
    Default,
    /// 1 kB to 8 kB.
    Small,
    /// 1 kB to 8 MB.
    StartSmall,
    /// The first and the largest. They are brought within [`Tuning::BLOCKS`].
    Exact(usize, usize),
}

/// The values of `--first-block`, `--max-block` and `--chunk-limit`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tuning {
    first_block: Option<u32>,
    max_block: Option<u32>,
    chunk_limit: Option<u32>,
}

/// What a new context is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockSizes {
    /// The bytes of the first block: at least 1 kB, and a multiple of 8.
    pub first: usize,
    /// Blocks double up to this many bytes.
    pub largest: usize,
    /// If `--chunk-limit` is given, a larger chunk gets a block of its own.
    pub chunk_limit: Option<usize>,
    /// The most that the context may hold.
    pub most_held: usize,
    /// A server keeps deleted AllocSets only if their first block is a preset's.
    pub(super) is_preset: bool,
}

impl Tuning {
    pub const NONE: Tuning = Tuning { first_block: None, max_block: None, chunk_limit: None };
    pub const BLOCKS: std::ops::RangeInclusive<usize> = SMALL_FIRST..=Label::LARGEST_BLOCK;

    /// Or why a server's allocator could not have these.
    pub fn new(first_block: Option<u64>, max_block: Option<u64>, chunk_limit: Option<u64>) -> Result<Tuning, String> {
        for (flag, size) in [("--first-block", first_block), ("--max-block", max_block)] {
            if size.is_some_and(|size| !Tuning::BLOCKS.contains(&(size as usize)) || size % 8 != 0) {
                return Err(format!("{flag} is a multiple of 8 bytes, from 1kB to {}MB", Tuning::BLOCKS.end() >> 20));
            }
        }
        let (first, largest) =
            (first_block.unwrap_or(DEFAULT_FIRST as u64), max_block.unwrap_or(DEFAULT_LARGEST as u64));
        if first > largest {
            return Err(format!("the first block, of {first} bytes, is larger than --max-block, which is {largest}"));
        }
        match chunk_limit {
            Some(limit) if limit > HIGHEST_CHUNK_LIMIT as u64 => {
                Err(format!("--chunk-limit is at most {}MB", HIGHEST_CHUNK_LIMIT >> 20))
            }
            Some(limit) if 4 * limit.next_power_of_two() >= largest => {
                Err(format!("four chunks of --chunk-limit {limit} must fit in --max-block, which is {largest}"))
            }
            _ => {
                let [first_block, max_block, chunk_limit] =
                    [first_block, max_block, chunk_limit].map(|size| size.map(|size| size as u32));
                Ok(Tuning { first_block, max_block, chunk_limit })
            }
        }
    }

    /// The name of each flag without its dashes, and its value if it is given.
    pub fn flags(self) -> [(&'static str, Option<u32>); 3] {
        [("first-block", self.first_block), ("max-block", self.max_block), ("chunk-limit", self.chunk_limit)]
    }

    /// As a patch to a server's default sizes would, it leaves the small presets' own alone.
    #[inline]
    pub(crate) fn apply(self, sizes: Sizes) -> BlockSizes {
        let within = |size: usize| size.clamp(*Tuning::BLOCKS.start(), *Tuning::BLOCKS.end()) & !7;
        let (first, largest) = match sizes {
            Sizes::Default => (DEFAULT_FIRST, DEFAULT_LARGEST),
            Sizes::Small => (SMALL_FIRST, DEFAULT_FIRST),
            Sizes::StartSmall => (SMALL_FIRST, DEFAULT_LARGEST),
            Sizes::Exact(first, largest) => (within(first), within(largest)),
        };
        let tuned =
            |own, default, given: Option<u32>| given.filter(|_| own == default).map_or(own, |size| size as usize);
        let is_preset = matches!(first, SMALL_FIRST | DEFAULT_FIRST);
        let first = tuned(first, DEFAULT_FIRST, self.first_block);
        BlockSizes {
            first,
            largest: tuned(largest, DEFAULT_LARGEST, self.max_block).max(first),
            chunk_limit: self.chunk_limit.map(|limit| limit as usize),
            most_held: pgloop_base::limits::MAX_CONTEXT_BYTES,
            is_preset,
        }
    }
}

impl BlockSizes {
    /// `start`, halved until `share` such chunks fit the largest block, and no higher than the flag's limit.
    #[inline]
    pub(super) fn chunk_limit(self, start: usize, share: usize, block_header: usize, chunk_header: usize) -> usize {
        let mut limit = start;
        while limit + chunk_header > (self.largest - block_header) / share {
            limit /= 2;
        }
        limit.min(self.chunk_limit.unwrap_or(limit))
    }
}
