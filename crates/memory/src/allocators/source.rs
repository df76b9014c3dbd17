//! Where blocks come from.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Once;

use crate::header::system_is_full;

/// A general allocator with C's interface.
pub(crate) trait Source: 'static {
    const MALLOC: unsafe extern "C" fn(usize) -> *mut c_void;
    const REALLOC: unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void;
    const FREE: unsafe extern "C" fn(*mut c_void);

    /// `size` bytes, which is more than 0, or an aborted statement.
    #[inline]
    fn take(size: usize) -> NonNull<u8> {
        // SAFETY: malloc takes any size.
        NonNull::new(unsafe { Self::MALLOC(size) }.cast()).unwrap_or_else(|| system_is_full(size))
    }

    /// # Safety
    /// `memory` is null, or live and from this source. It is not used again, unless the statement is aborted.
    #[inline]
    unsafe fn resize(memory: *mut u8, size: usize) -> NonNull<u8> {
        // SAFETY: the caller's contract.
        NonNull::new(unsafe { Self::REALLOC(memory.cast(), size) }.cast()).unwrap_or_else(|| system_is_full(size))
    }

    /// # Safety
    /// `memory` is null, or live and from this source. It is not used again.
    #[inline]
    unsafe fn give_back(memory: *mut u8) {
        // SAFETY: the caller's contract.
        unsafe { Self::FREE(memory.cast()) }
    }
}

/// The C library, as in a server.
pub(crate) struct Libc;

impl Source for Libc {
    const MALLOC: unsafe extern "C" fn(usize) -> *mut c_void = libc::malloc;
    const REALLOC: unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void = libc::realloc;
    const FREE: unsafe extern "C" fn(*mut c_void) = libc::free;
}

/// Leaves the C library as it is in a backend that has once freed a block of 8 MB. Call it before timing anything.
///
/// Until then glibc gives a free top of 128 kB back to the kernel. Whether a large statement's blocks are at the top is
/// an accident, which can double its time.
pub fn settle_heap() {
    static SETTLED: Once = Once::new();
    // SAFETY: the block is new, and is never used.
    SETTLED.call_once(|| unsafe { Libc::give_back(std::hint::black_box(Libc::take(8 << 20)).as_ptr()) });
}

/// Miri cannot call it.
#[cfg(all(feature = "mimalloc", miri))]
pub(crate) type Mimalloc = Libc;

#[cfg(all(feature = "mimalloc", not(miri)))]
pub(crate) struct Mimalloc;

#[cfg(all(feature = "mimalloc", not(miri)))]
impl Source for Mimalloc {
    const MALLOC: unsafe extern "C" fn(usize) -> *mut c_void = libmimalloc_sys::mi_malloc;
    const REALLOC: unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void = libmimalloc_sys::mi_realloc;
    const FREE: unsafe extern "C" fn(*mut c_void) = libmimalloc_sys::mi_free;
}
