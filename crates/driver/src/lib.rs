//! Internal to pgloop: the loop.
