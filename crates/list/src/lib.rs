//! Internal to pgloop: the List API and its layouts.
