//! Internal to pgloop: the analyzer.
