//! The one guard that all recursion goes through.

use std::cell::Cell;

use crate::limits::MAX_STACK_BYTES;
use crate::{abort, error};

/// Room for the frames between two guards, which are large in debug builds.
const RED_ZONE_BYTES: usize = 256 << 10;
const SEGMENT_BYTES: usize = 8 << 20;

thread_local! {
    /// Below this address the stack is nearly used up. It starts above all, so the first guard works it out.
    static FLOOR: Cell<usize> = const { Cell::new(usize::MAX) };
    static ADDED_BYTES: Cell<usize> = const { Cell::new(0) };
}

/// Runs one level of a recursion, on a new stack segment if this one is nearly full.
///
/// So depth does not depend on the thread or the build profile. Past [`MAX_STACK_BYTES`] the statement is
/// [aborted](abort) with 54001.
#[inline(always)]
pub fn guard<R>(level: impl FnOnce() -> R) -> R {
    if stack_is_low() { near_floor(level) } else { level() }
}

/// Does for the rest of a function what [`guard`] does for a closure, and costs less. It is given a call of that function.
#[macro_export]
macro_rules! guard_by_calling {
    ($again:expr) => {
        if $crate::stack_is_low() {
            return $crate::near_floor(move || $again);
        }
    };
}

#[doc(hidden)]
#[inline(always)]
pub fn stack_is_low() -> bool {
    stack_address() <= FLOOR.get()
}

#[inline(always)]
fn stack_address() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}

#[doc(hidden)]
#[cold]
#[inline(never)]
pub fn near_floor<R>(level: impl FnOnce() -> R) -> R {
    let mut level = Some(level);
    let mut result = None;
    with_room(&mut || result = level.take().map(|level| level()));
    result.expect("with_room runs its argument")
}

fn with_room(level: &mut dyn FnMut()) {
    if find_floor() {
        return level();
    }
    let added = ADDED_BYTES.get();
    if added >= MAX_STACK_BYTES {
        abort::raise(
            error!(STATEMENT_TOO_COMPLEX, "stack depth limit exceeded")
                .with_detail(format!("A statement may use {} MiB of stack.", MAX_STACK_BYTES >> 20)),
        );
    }
    let _restore = Restore { floor: FLOOR.get(), added };
    ADDED_BYTES.set(added + SEGMENT_BYTES);
    stacker::grow(SEGMENT_BYTES, || {
        find_floor();
        level();
    });
}

/// Records the floor of the current segment, and says whether there is room above it.
fn find_floor() -> bool {
    let room = stacker::remaining_stack().unwrap_or(0).saturating_sub(RED_ZONE_BYTES);
    // With no room this address is inside the red zone, and a floor set here would creep down with each call.
    if room > 0 {
        FLOOR.set(stack_address().saturating_sub(room));
    }
    room > 0
}

struct Restore {
    floor: usize,
    added: usize,
}

impl Drop for Restore {
    fn drop(&mut self) {
        FLOOR.set(self.floor);
        ADDED_BYTES.set(self.added);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SqlState;
    use std::hint::black_box;

    fn descend(levels: usize) -> usize {
        let frame = black_box([0u8; 4096]);
        if levels == 0 { 0 } else { guard(|| descend(levels - 1)) + 1 + usize::from(black_box(&frame)[0]) }
    }

    #[test]
    fn a_small_thread_recurses_deeply() {
        let thread = std::thread::Builder::new().stack_size(64 << 10).spawn(|| guard(|| descend(10_000)));
        assert_eq!(thread.unwrap().join().unwrap(), 10_000);
    }

    #[test]
    fn a_function_can_guard_itself() {
        fn descend(levels: usize) -> usize {
            guard_by_calling!(descend(levels));
            if levels == 0 { 0 } else { black_box(descend(levels - 1)) + 1 }
        }
        let thread = std::thread::Builder::new().stack_size(64 << 10).spawn(|| descend(500_000));
        assert_eq!(thread.unwrap().join().unwrap(), 500_000);
    }

    #[test]
    fn a_leaf_at_every_level_does_not_lower_the_floor() {
        fn comb(levels: usize) -> usize {
            if levels == 0 { 0 } else { guard(|| black_box(1)) + guard(|| comb(levels - 1)) }
        }
        let thread = std::thread::Builder::new().stack_size(512 << 10).spawn(|| comb(50_000));
        assert_eq!(thread.unwrap().join().unwrap(), 50_000);
    }

    #[test]
    fn endless_recursion_is_an_error_and_the_thread_goes_on() {
        ADDED_BYTES.set(MAX_STACK_BYTES - SEGMENT_BYTES);
        let error = abort::catch(|| Ok(descend(usize::MAX))).unwrap_err();
        assert_eq!(error.sqlstate(), SqlState::STATEMENT_TOO_COMPLEX);
        assert_eq!(descend(500), 500);
    }
}
