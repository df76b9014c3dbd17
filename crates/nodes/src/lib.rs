//! Internal to pgloop: raw, query and plan trees.
