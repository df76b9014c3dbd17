//! The chunk header of 16 and later: one word, with the distance back to the block and a value of the design's choice.

use crate::header::Chunk;

const VALUE_SHIFT: u32 = 4;
const DISTANCE_SHIFT: u32 = 35;
/// A server keeps the kind of context in the lowest bits, and pfree picks the method by it.
const KIND: usize = 3;

/// Values are below 2 GiB, and distances below 512 MiB.
pub(super) struct Label;

impl Label {
    pub(super) const LARGEST_BLOCK: usize = 1 << (usize::BITS - DISTANCE_SHIFT);

    /// `chunk` lies in `block`, after room for a word.
    #[inline(always)]
    pub(super) unsafe fn write<B>(chunk: Chunk, block: *mut B, value: usize) {
        let distance = chunk.addr().get() - 8 - block.addr();
        // SAFETY: the caller's contract.
        unsafe { chunk.cast::<usize>().sub(1).write(distance << DISTANCE_SHIFT | value << VALUE_SHIFT | KIND) }
    }

    #[inline(always)]
    pub(super) unsafe fn value(chunk: Chunk) -> usize {
        // SAFETY: the caller passes a chunk that has a label.
        let word = unsafe { chunk.cast::<usize>().sub(1).read() };
        (word & ((1 << DISTANCE_SHIFT) - 1)) >> VALUE_SHIFT
    }

    #[inline(always)]
    pub(super) unsafe fn block<B>(chunk: Chunk) -> *mut B {
        // SAFETY: the caller passes a chunk that has a label, so its block starts that far before.
        unsafe {
            let label = chunk.cast::<usize>().sub(1);
            label.byte_sub(label.read() >> DISTANCE_SHIFT).cast().as_ptr()
        }
    }
}
