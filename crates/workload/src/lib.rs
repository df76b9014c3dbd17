//! Internal to pgloop: scripts, exports and logs.
