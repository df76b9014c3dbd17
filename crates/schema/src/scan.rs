//! Finds the names in stored SQL without parsing it, and edits them.

use std::ops::Range;

use pgloop_parser::split::{Token, tokens};

use crate::syntax::{name_value, string_value};

/// The tokens of a text. A position past either end holds nothing.
pub(crate) struct Scan<'t> {
    text: &'t str,
    tokens: Vec<(Lexeme, Range<usize>)>,
}

enum Lexeme {
    Name(String),
    String(String),
    Other,
}

/// A replacement for some bytes of the text.
pub(crate) type Edit = (Range<usize>, String);

/// A place where a query names a relation. The numbers are positions of tokens.
pub(crate) struct TableReference {
    /// The whole name, from its schema on.
    pub(crate) name: Range<usize>,
    pub(crate) alias: Option<usize>,
    /// The alias's column names.
    pub(crate) columns: Vec<usize>,
    /// Just past the alias and its columns.
    pub(crate) end: usize,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// An item of FROM, which takes an alias with columns.
    Source,
    /// What a statement changes, which takes a plain alias.
    Target,
    /// `TABLE name`, which takes none.
    Whole,
}

/// Words that end a FROM clause.
const CLAUSES: &[&str] = &[
    "where",
    "group",
    "having",
    "window",
    "order",
    "limit",
    "offset",
    "fetch",
    "for",
    "union",
    "intersect",
    "except",
    "select",
    "values",
    "returning",
    "set",
    "with",
    "when",
];
/// Other words that follow a table's name and are not its alias.
const NOT_ALIASES: &[&str] = &[
    "on",
    "using",
    "join",
    "inner",
    "left",
    "right",
    "full",
    "cross",
    "natural",
    "tablesample",
    "default",
    "overriding",
];

impl<'t> Scan<'t> {
    pub(crate) fn new(text: &'t str) -> Self {
        let mut spans: Vec<(Token, Range<usize>)> = Vec::new();
        for (token, range) in tokens(text).filter(|(token, _)| *token != Token::Comment) {
            match spans.last_mut() {
                // A doubled quote.
                Some((Token::Quoted, last))
                    if last.end == range.start && text.as_bytes()[range.start] == text.as_bytes()[range.start - 1] =>
                {
                    last.end = range.end;
                }
                _ => spans.push((token, range)),
            }
        }
        let lexeme = |token, source: &str| match token {
            Token::Word => Lexeme::Name(name_value(source)),
            Token::Quoted if source.starts_with('"') => Lexeme::Name(name_value(source)),
            Token::Quoted => Lexeme::String(string_value(source)),
            _ => Lexeme::Other,
        };
        let tokens = spans.into_iter().map(|(token, range)| (lexeme(token, &text[range.clone()]), range)).collect();
        Scan { text, tokens }
    }

    pub(crate) fn len(&self) -> usize {
        self.tokens.len()
    }

    /// Whether the token is this keyword or punctuation.
    pub(crate) fn is(&self, at: usize, word: &str) -> bool {
        self.tokens.get(at).is_some_and(|(_, range)| self.text[range.clone()].eq_ignore_ascii_case(word))
    }

    pub(crate) fn is_any(&self, at: usize, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(at, word))
    }

    /// Whether one of `words` stands just before `at`.
    pub(crate) fn follows(&self, at: usize, words: &[&str]) -> bool {
        self.is_any(at.wrapping_sub(1), words)
    }

    pub(crate) fn name(&self, at: usize) -> Option<&str> {
        if let (Lexeme::Name(name), _) = self.tokens.get(at)? { Some(name) } else { None }
    }

    pub(crate) fn string(&self, at: usize) -> Option<&str> {
        if let (Lexeme::String(value), _) = self.tokens.get(at)? { Some(value) } else { None }
    }

    /// The positions where this name stands.
    pub(crate) fn occurrences(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(move |&at| self.name(at) == Some(name))
    }

    /// The name that qualifies the token at `at`.
    pub(crate) fn qualifier(&self, at: usize) -> Option<&str> {
        self.name(at.wrapping_sub(2)).filter(|_| self.follows(at, &["."]))
    }

    /// Where the name that ends at `at` starts, with its qualifier.
    pub(crate) fn name_start(&self, at: usize) -> usize {
        if self.qualifier(at).is_some() { at - 2 } else { at }
    }

    /// The bytes of some tokens. No tokens give the place after the one before.
    pub(crate) fn bytes(&self, tokens: Range<usize>) -> Range<usize> {
        let end = self.tokens[tokens.end - 1].1.end;
        if tokens.is_empty() { end..end } else { self.tokens[tokens.start].1.start..end }
    }

    pub(crate) fn source(&self, tokens: Range<usize>) -> &'t str {
        &self.text[self.bytes(tokens)]
    }

    /// Whether the name at `at` stands where a type's does.
    pub(crate) fn is_type(&self, at: usize) -> bool {
        let start = self.name_start(at);
        let is_cast = self.follows(start, &["as"]) && self.is_any(at + 1, &[")", "["]);
        !self.is(at + 1, ".") && (self.follows(start, &["::"]) || is_cast || self.string(at + 1).is_some())
    }

    /// Whether the name at `at` could be a column, in an expression over one table.
    pub(crate) fn is_column(&self, at: usize) -> bool {
        let is_field = self.follows(at, &["("]) && self.is(at.wrapping_sub(2), "extract");
        let is_selected_field = self.follows(at, &["."]) && self.qualifier(at).is_none();
        let is_zone =
            self.is(at, "time") && self.is(at + 1, "zone") || self.is(at, "zone") && self.follows(at, &["time"]);
        let is_object = self.is_any(at + 1, &["(", "."]) || self.follows(self.name_start(at), &["collate"]);
        !(is_object || self.is_type(at) || is_field || is_selected_field || is_zone)
    }

    /// The names that could be columns, in an expression over one table.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).filter_map(|at| self.name(at).filter(|_| self.is_column(at)))
    }

    /// The name of the relation in a string that is read as a `regclass`, as the parts of a qualified name.
    pub(crate) fn relation_literal(&self, at: usize) -> Option<Vec<String>> {
        let is_cast = self.is(at + 1, "::") && self.is(at + 2, "regclass");
        let is_sequence =
            self.follows(at, &["("]) && self.is_any(at.wrapping_sub(2), &["nextval", "currval", "setval"]);
        let inner = Scan::new(self.string(at).filter(|_| is_cast || is_sequence)?);
        Some((0..inner.len()).filter_map(|at| inner.name(at).map(str::to_owned)).collect())
    }

    /// Whether the token is a `*` that stands for columns.
    pub(crate) fn is_star(&self, at: usize) -> bool {
        self.is(at, "*") && self.follows(at, &[".", ",", "select", "distinct", "all", "returning"])
    }

    pub(crate) fn ends_from_clause(&self, at: usize) -> bool {
        at >= self.len() || self.is(at, ")") || self.is_any(at, CLAUSES)
    }

    /// Whether a WITH clause defines this name.
    pub(crate) fn defines_cte(&self, name: &str) -> bool {
        self.occurrences(name).any(|at| {
            let after = self.name_list(at + 1).last().map_or(at + 1, |last| last + 2);
            self.follows(at, &["with", "recursive", ","])
                && self.is(after, "as")
                && self.is_any(after + 1, &["(", "not", "materialized"])
        })
    }

    /// The names in the parentheses that open at `at`, if they hold only names.
    fn name_list(&self, at: usize) -> Vec<usize> {
        let is_item = |&item: &usize| {
            self.name(item).is_some() && self.follows(item, if item == at + 1 { &["("] } else { &[","] })
        };
        let names: Vec<_> = (at + 1..).step_by(2).take_while(is_item).collect();
        if names.last().is_some_and(|last| self.is(last + 1, ")")) { names } else { Vec::new() }
    }

    /// Every place that names a relation or a CTE.
    pub(crate) fn table_references(&self) -> Vec<TableReference> {
        let mut references = Vec::new();
        // For each open parenthesis: whether it holds a statement, and whether that is in its FROM clause.
        let (mut levels, mut is_statement, mut in_from) = (Vec::new(), false, false);
        let mut expected = None;
        for at in 0..self.len() {
            let role = expected.take();
            if self.follows(at, &[".", "as"]) && self.name(at).is_some() {
                continue;
            } else if self.is_any(at, &["(", "[", "case"]) {
                levels.push((is_statement, in_from));
                expected = role.filter(|&role| role == Role::Source);
                (is_statement, in_from) = (false, expected.is_some());
            } else if self.is_any(at, &[")", "]", "end"]) {
                (is_statement, in_from) = levels.pop().unwrap_or_default();
            } else if self.is_any(at, &["only", "lateral"]) {
                expected = role;
            } else if self.is_any(at, CLAUSES) && !self.is(at + 1, "ordinality") || self.is(at, ";") {
                is_statement |= self.is_any(at, &["select", "set"]);
                in_from = false;
            } else if self.precedes_target(at) {
                (expected, is_statement) = (Some(Role::Target), true);
            } else if self.is(at, "table") {
                expected = Some(Role::Whole);
            } else if self.starts_from_item(at, is_statement, in_from) {
                (expected, in_from) = (Some(Role::Source), true);
            } else if let Some(role) = role {
                references.extend(self.table_reference(at, role));
            }
        }
        references
    }

    fn precedes_target(&self, at: usize) -> bool {
        self.is(at, "into")
            || self.is(at, "update") && !self.follows(at, &["for", "key", "do", "then"])
            || self.is(at, "from") && self.follows(at, &["delete"])
    }

    fn starts_from_item(&self, at: usize, is_statement: bool, in_from: bool) -> bool {
        let compares = self.follows(at, &["distinct"]) && self.is_any(at.wrapping_sub(2), &["is", "not"]);
        let starts_clause =
            self.is(at, "from") && !compares || self.is(at, "using") && !in_from && !self.is(at + 1, "(");
        is_statement && starts_clause || in_from && self.is_any(at, &[",", "join"])
    }

    fn table_reference(&self, start: usize, role: Role) -> Option<TableReference> {
        self.name(start)?;
        let mut end = start + 1;
        while self.is(end, ".") && self.name(end + 1).is_some() {
            end += 2;
        }
        if role == Role::Source && self.is(end, "(") {
            return None;
        }
        let name = start..end;
        end += usize::from(self.is(end, "*"));
        let alias = match self.name(end) {
            Some(_) if self.is(end, "as") => self.name(end + 1).map(|_| end + 1),
            Some(_) if !self.is_any(end, CLAUSES) && !self.is_any(end, NOT_ALIASES) => Some(end),
            _ => None,
        };
        let columns = alias.filter(|_| role == Role::Source).map_or(Vec::new(), |alias| self.name_list(alias + 1));
        let end = columns.last().map(|last| last + 2).or(alias.map(|alias| alias + 1)).unwrap_or(end);
        Some(TableReference { name, alias, columns, end, role })
    }

    /// The text with `edits` made; one that overlaps an earlier one is left out.
    pub(crate) fn edited(&self, mut edits: Vec<Edit>) -> String {
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut text, mut done) = (String::new(), 0);
        for (range, replacement) in edits {
            if range.start >= done {
                text += &self.text[done..range.start];
                text += &replacement;
                done = range.end;
            }
        }
        text + &self.text[done..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relations_are_told_from_columns_and_functions() {
        for (query, expected) in [
            (
                "SELECT a, b FROM s.t x (p, q), ONLY u JOIN v AS w USING (a, b), f(c, d) ORDER BY a, b",
                "s.t x (p, q)|u|v AS w",
            ),
            ("SELECT extract(day FROM a), a IS DISTINCT FROM b FROM (t CROSS JOIN (SELECT c, d FROM u) s)", "t|u"),
            ("SELECT 1 FROM t JOIN u ON CASE WHEN a THEN ARRAY[b, c] END = d, v FOR UPDATE OF t", "t|u|v"),
            ("INSERT INTO t (a) TABLE u; UPDATE v SET a = 1, b = c FROM w; DELETE FROM x USING y, z", "t|u|v|w|x|y|z"),
        ] {
            let scan = Scan::new(query);
            let found: Vec<_> = scan.table_references().iter().map(|at| scan.source(at.name.start..at.end)).collect();
            assert_eq!(found.join("|"), expected);
        }
    }

    #[test]
    fn columns_are_told_from_types_functions_and_fields() {
        let scan = Scan::new("day(t.a) + extract(year FROM \"B\"\"\")::date + (c).d COLLATE e + date '1'");
        assert_eq!(scan.columns().collect::<Vec<_>>(), ["a", "from", "B\"", "c", "collate"]);
    }
}
