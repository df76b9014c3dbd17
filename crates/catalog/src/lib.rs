//! Internal to pgloop: the catalog.
