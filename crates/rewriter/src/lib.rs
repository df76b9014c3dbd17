//! Internal to pgloop: the rewriter.
