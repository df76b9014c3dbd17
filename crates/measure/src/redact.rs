//! Results are passed on to others, so they hold no literal of a statement, no absolute path, and nothing that a
//! terminal would obey.

use std::borrow::Cow;

pub use pgloop_base::short_path as path;
use pgloop_base::{Error, SqlState};
use pgloop_parser::split::{Token, tokens};
use pgloop_workload::Reason;

const EXCERPT_CHARACTERS: usize = 100;
/// Errors that quote only names, if they point at one.
const ABOUT_NAMES: [SqlState; 7] = [
    SqlState::UNDEFINED_TABLE,
    SqlState::UNDEFINED_COLUMN,
    SqlState::UNDEFINED_FUNCTION,
    SqlState::UNDEFINED_OBJECT,
    SqlState::INVALID_SCHEMA_NAME,
    SqlState::AMBIGUOUS_COLUMN,
    SqlState::AMBIGUOUS_FUNCTION,
];

/// One word of a command, which may be a path or end in one: `/a/b`, `--schema=/a/b` or `-f/a/b`.
pub fn argument(word: &str) -> String {
    let Some((before, _)) = word.split_once('/') else { return word.to_owned() };
    let is_flag = before.starts_with('-') && !before.contains(['=', '.']);
    match before.is_empty() || is_flag || before.ends_with(['=', '\'']) {
        true => format!("{before}{}", path(&word[before.len()..])),
        false => word.to_owned(),
    }
}

/// Text in which spaces part the [arguments](argument).
pub fn words(text: &str) -> String {
    text.split(' ').map(argument).collect::<Vec<_>>().join(" ")
}

/// With all that a terminal would obey written as in JSON, line ends and tabs aside. So JSON keeps its meaning.
pub fn printable(text: &str) -> Cow<'_, str> {
    let reorders = |character| matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_obeyed =
        |character: char| (character.is_control() && !matches!(character, '\n' | '\t')) || reorders(character);
    if !text.contains(is_obeyed) {
        return text.into();
    }
    let spell = |character: char| {
        if is_obeyed(character) { format!("\\u{:04x}", u32::from(character)) } else { character.into() }
    };
    text.chars().map(spell).collect()
}

/// The start of a statement on one line, with `?` for each literal, and without comments.
pub(crate) fn excerpt(sql: &str) -> String {
    let (mut text, mut end, mut in_literal) = (String::new(), 0, false);
    for (token, range) in tokens(sql).filter(|(token, _)| *token != Token::Comment) {
        let (word, touches) = (&sql[range.clone()], range.start == end);
        // The lexer that cuts statements takes `1.5e3`, `0xFF` and `'it''s'` for several tokens.
        let goes_on = in_literal && touches && (token == Token::Word || word == "." || is_literal(token, word));
        (end, in_literal) = (range.end, goes_on || is_literal(token, word));
        if !goes_on {
            text += if touches || text.is_empty() { "" } else { " " };
            text += if in_literal { "?" } else { word };
        }
        if let Some((cut, _)) = text.char_indices().nth(EXCERPT_CHARACTERS) {
            return format!("{}...", &text[..cut]);
        }
    }
    text
}

fn is_literal(token: Token, word: &str) -> bool {
    match token {
        Token::Quoted => !word.starts_with('"'),
        Token::Other => word.starts_with(|first: char| first.is_ascii_digit()),
        _ => token == Token::Unterminated,
    }
}

/// Why `sql` was left out. A message may quote any part of it in any form, so only those known not to are kept.
pub(crate) fn reason(reason: &Reason, sql: &str) -> String {
    let by_code = |sqlstate: &str| {
        let kind = match (sqlstate, sqlstate.get(..2).unwrap_or("")) {
            ("42601", _) => "a syntax error",
            (_, "0A") => "it is not supported",
            (_, "22") => "a value is invalid",
            (_, "42" | "3F") => "a name, a type or a clause is wrong",
            (_, "53" | "54") => "it passes a limit",
            _ => "it fails",
        };
        format!("{sqlstate}: {kind}")
    };
    match reason {
        Reason::Failed(error) if !quotes_no_literal(error, sql) => by_code(error.sqlstate().as_str()),
        Reason::Refused { server, sqlstate, .. } => format!("{} refuses it: {}", path(server), by_code(sqlstate)),
        _ => reason.to_string(),
    }
}

fn quotes_no_literal(error: &Error, sql: &str) -> bool {
    let rest = error.location().offset().and_then(|offset| sql.get(offset..));
    // A prefix and a quote, as in `E'` or `U&'`, start a literal too.
    let is_name = |rest: &str| {
        !rest.starts_with('$')
            && !excerpt(rest).trim_start_matches(['b', 'B', 'n', 'N', 'x', 'X', 'u', 'U', '&']).starts_with('?')
    };
    ABOUT_NAMES.contains(&error.sqlstate()) && rest.is_some_and(is_name)
}

#[cfg(test)]
mod tests {
    use pgloop_base::{Location, error};

    use super::*;

    #[test]
    fn an_excerpt_has_no_literal_and_no_comment() {
        let sql = "SELECT \"a1\", t2.b, 1.5e3, -0xFF, 1_000 /* 7 */ FROM t2 -- 8\nWHERE c IN ('it''s', E'\\'', $x$9$x$, $1, 'open";
        assert_eq!(excerpt(sql), "SELECT \"a1\", t2.b, ?, -?, ? FROM t2 WHERE c IN (?, ?, ?, $1, ?");
        assert_eq!(excerpt(&"é ".repeat(200)).chars().count(), EXCERPT_CHARACTERS + 3);
    }

    #[test]
    fn a_message_stays_only_if_it_is_about_a_name() {
        let at_7 = |sql| reason(&Reason::Failed(error!(UNDEFINED_TABLE, at Location::new(7), "no \"x\"")), sql);
        assert_eq!(at_7("DELETE x"), "42P01: no \"x\"");
        for sql in ["SELECT 'x'::regclass", "SELECT U&'x'::regclass", "SELECT $$x$$::regclass", "SELECT E'x'::regclass"]
        {
            assert_eq!(at_7(sql), "42P01: a name, a type or a clause is wrong");
        }
    }

    #[test]
    fn no_absolute_path_stays() {
        let here = std::env::current_dir().unwrap().join("db/q.sql");
        assert_eq!(path(here.to_str().unwrap()), "db/q.sql");
        assert_eq!(
            words("/opt/x/q.sql@2 --schema=/opt/x/db/ -Sf/opt/q.sql a/b -f./a/b --save=a/b /"),
            "q.sql@2 --schema=db -Sfq.sql a/b -f./a/b --save=a/b ."
        );
    }
}
