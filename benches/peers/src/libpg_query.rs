//! libpg_query's raw parser, without the step that writes its tree out. The pg_query crate links the library.

use std::ffi::{CStr, c_char, c_int, c_void};

#[repr(C)]
struct Parsed {
    tree: *mut c_void,
    stderr: *mut c_char,
    error: *mut c_void,
}

unsafe extern "C" {
    fn pg_query_enter_memory_context() -> *mut c_void;
    fn pg_query_exit_memory_context(context: *mut c_void);
    fn pg_query_raw_parse(sql: *const c_char, options: c_int) -> Parsed;
    fn pg_query_free_error(error: *mut c_void);
    fn free(pointer: *mut c_void);
}

/// Builds the tree and frees it, and says whether `sql` was accepted.
pub fn raw_parse(sql: &CStr) -> bool {
    // SAFETY: the parser runs inside a context, as it requires. It gives the caller its two results from malloc.
    unsafe {
        let context = pg_query_enter_memory_context();
        let Parsed { stderr, error, .. } = pg_query_raw_parse(sql.as_ptr(), 0);
        pg_query_exit_memory_context(context);
        free(stderr.cast());
        if !error.is_null() {
            pg_query_free_error(error);
        }
        error.is_null()
    }
}
