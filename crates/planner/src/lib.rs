//! Internal to pgloop: the planner.
