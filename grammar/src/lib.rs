//! Internal to pgloop: the pest grammars.
