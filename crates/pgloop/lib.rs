//! A PostgreSQL front end in a loop.
