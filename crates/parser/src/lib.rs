//! Internal to pgloop: the lexer and parser.
