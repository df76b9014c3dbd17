//! Internal to pgloop: the schema loader.
