//! Cells side by side, which the array-like layouts share.

use std::ptr::NonNull;

use pgloop_memory::Word;

/// Puts `value` before `index` among `len` cells, which have room for one more.
#[inline(always)]
pub unsafe fn insert(cells: NonNull<Word>, len: usize, index: usize, value: Word) {
    // SAFETY: the caller's contract, with `index` at most `len`.
    unsafe {
        match len - index {
            0 => {}
            1 => cells.add(len).write(cells.add(index).read()),
            later => cells.add(index + 1).copy_from(cells.add(index), later),
        }
        cells.add(index).write(value);
    }
}

/// Copies two runs of cells, each with its length, to others that have room for both.
#[inline(always)]
pub unsafe fn join(to: NonNull<Word>, first: (NonNull<Word>, usize), second: (NonNull<Word>, usize)) {
    // SAFETY: the caller's contract.
    unsafe {
        to.copy_from_nonoverlapping(first.0, first.1);
        to.add(first.1).copy_from_nonoverlapping(second.0, second.1);
    }
}

/// Closes the gap of the cell at `index`, which is below `len`.
#[inline(always)]
pub unsafe fn remove(cells: NonNull<Word>, len: usize, index: usize) {
    // SAFETY: the caller's contract.
    unsafe { cells.add(index).copy_from(cells.add(index + 1), len - index - 1) }
}

/// Moves the cells that `keep` accepts to the front of `len` cells, and returns their number.
#[inline(always)]
pub unsafe fn retain(cells: NonNull<Word>, len: usize, mut keep: impl FnMut(Word) -> bool) -> usize {
    let mut kept = 0;
    for index in 0..len {
        // SAFETY: the caller passes `len` cells that only it can reach, and `kept` is at most `index`.
        unsafe {
            let value = cells.add(index).read();
            if keep(value) {
                cells.add(kept).write(value);
                kept += 1;
            }
        }
    }
    kept
}

#[inline(always)]
pub unsafe fn update(cells: NonNull<Word>, len: usize, mut change: impl FnMut(Word) -> Word) {
    for index in 0..len {
        // SAFETY: the caller passes `len` cells that only it can reach.
        unsafe { cells.add(index).write(change(cells.add(index).read())) };
    }
}

/// Writes `first` and then `rest` to cells that have room for them.
#[inline(always)]
pub unsafe fn fill(cells: NonNull<Word>, first: Word, rest: &[Word]) {
    // SAFETY: the caller's contract.
    unsafe {
        cells.write(first);
        cells.add(1).as_ptr().copy_from_nonoverlapping(rest.as_ptr(), rest.len());
    }
}
