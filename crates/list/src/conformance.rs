//! The checks that every layout must pass.
