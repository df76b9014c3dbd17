//! Internal to pgloop: derives for tree nodes.
