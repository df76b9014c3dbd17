//! Internal to pgloop: the pest grammars.

pub mod ddl;
pub mod pgbench;
