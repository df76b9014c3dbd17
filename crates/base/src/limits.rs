//! The stated limits. `docs/limits.md` describes them for users.

/// Levels of nesting, or links in a chain of operators or set operations (54001).
pub const MAX_DEPTH: usize = 20_000;
/// Stack that [`guard`](crate::guard) may add to a thread's own (54001).
pub const MAX_STACK_BYTES: usize = 1 << 30;
/// Tables in one join (54000).
pub const MAX_JOINED_TABLES: usize = 1_000;
/// Joins of up to this many tables are searched exhaustively, and larger ones greedily.
pub const MAX_EXHAUSTIVE_JOIN: usize = 11;
/// CTEs in one statement (54000).
pub const MAX_CTES: usize = 1_000;
/// Entries in a target list (54011), as in a server.
pub const MAX_TARGET_ENTRIES: usize = 1_664;
/// Arguments of a function (54023), as in a server.
pub const MAX_FUNCTION_ARGUMENTS: usize = 100;
/// The highest `$n`, as in the wire protocol.
pub const MAX_PARAMETERS: usize = 65_535;
/// Bytes in a name; longer ones are cut, as in a server.
pub const MAX_NAME_BYTES: usize = 63;
/// Bytes of text in one statement (54000), as in a server.
pub const MAX_STATEMENT_BYTES: usize = (1 << 30) - 1;
/// Bytes in one palloc (53200), as in a server.
pub const MAX_PALLOC_BYTES: usize = (1 << 30) - 1;
/// Bytes that one context may hold (53200).
pub const MAX_CONTEXT_BYTES: usize = 2 << 30;
