//! Internal to pgloop: memory contexts.
