//! Turns a raw statement into a typed `Query`.
#![forbid(unsafe_code)]

mod state;
