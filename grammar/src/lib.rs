//! Internal to pgloop: the pest grammars.

pub mod pgbench;
