//! Internal to pgloop: the lexer and parser.

pub mod split;
