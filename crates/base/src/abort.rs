//! Ends a statement from code that has no `Result` to return: palloc, tree copies and walkers.
//!
//! A server does this with `longjmp`; here it is an unwind that skips the panic hook. It is only for limits that
//! almost no statement reaches. A program built with `panic = "abort"` ends at such a limit.

use std::panic::{self, AssertUnwindSafe};

use crate::{Error, Result};

/// Unwinds to the nearest [`catch`].
#[cold]
#[inline(never)]
pub fn raise(error: Error) -> ! {
    panic::resume_unwind(Box::new(error))
}

/// Runs `work`, and turns a [`raise`] inside it into its error. Panics pass through.
#[inline]
pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // What `work` leaves half done is in a context, and the caller resets that.
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| match payload.downcast::<Error>() {
        Ok(error) => Err(*error),
        Err(other) => panic::resume_unwind(other),
    })
}
