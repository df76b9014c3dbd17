//! A statement as a row of tokens, for the few forms that this crate must recognize.

use std::ops::Range;

use pgloop_parser::split::{Token, tokens};

/// The first words of the statements that go through the planner.
const QUERY_VERBS: [&str; 9] = ["(", "select", "with", "insert", "update", "delete", "merge", "values", "table"];

/// The tokens of a text, without its comments.
pub(crate) struct Words<'t> {
    pub(crate) text: &'t str,
    pub(crate) all: Vec<(Token, Range<usize>)>,
}

/// The first token, which rules out most statements before the others are found.
pub fn verb(text: &str) -> &str {
    tokens(text).find(|(token, _)| *token != Token::Comment).map_or("", |(_, range)| &text[range])
}

pub(crate) fn is_one_of(word: &str, choices: &[&str]) -> bool {
    choices.iter().any(|choice| word.eq_ignore_ascii_case(choice))
}

/// Whether a statement goes through the planner, by its first word.
pub fn is_query(text: &str) -> bool {
    is_one_of(verb(text), &QUERY_VERBS)
}

/// `text` with each `$n` replaced by what `replace` gives for its number and offset.
pub fn replace_parameters(text: &str, mut replace: impl FnMut(u32, usize) -> Option<String>) -> String {
    let (mut replaced, mut end) = (String::with_capacity(text.len()), 0);
    for (number, range) in parameters(text) {
        if let Some(replacement) = replace(number, range.start) {
            replaced.extend([&text[end..range.start], &replacement]);
            end = range.end;
        }
    }
    replaced + &text[end..]
}

/// `text` with its parameters numbered from 1 without gaps, since one that is not mentioned can get no type.
pub fn renumber_parameters(text: &str) -> String {
    let mut numbers: Vec<u32> = parameters(text).map(|(number, _)| number).filter(|&number| number > 0).collect();
    numbers.sort_unstable();
    numbers.dedup();
    replace_parameters(text, |number, _| Some(format!("${}", numbers.binary_search(&number).ok()? + 1)))
}

pub(crate) fn parameters(text: &str) -> impl Iterator<Item = (u32, Range<usize>)> {
    let found = tokens(text).filter(|(token, _)| *token == Token::Parameter);
    found.filter_map(|(_, range)| Some((text[range.start + 1..range.end].parse().ok()?, range)))
}

impl<'t> Words<'t> {
    pub(crate) fn new(text: &'t str) -> Self {
        let mut all: Vec<(Token, Range<usize>)> = Vec::new();
        for (token, range) in tokens(text).filter(|(token, _)| *token != Token::Comment) {
            match all.last_mut() {
                // A doubled quote makes two tokens.
                Some((Token::Quoted, last))
                    if token == Token::Quoted
                        && last.end == range.start
                        && text.as_bytes()[last.start] == text.as_bytes()[range.start] =>
                {
                    last.end = range.end;
                }
                _ => all.push((token, range)),
            }
        }
        Words { text, all }
    }

    pub(crate) fn kind(&self, position: usize) -> Option<Token> {
        self.all.get(position).map(|(token, _)| *token)
    }

    pub(crate) fn text(&self, position: usize) -> &'t str {
        self.all.get(position).map_or("", |(_, range)| &self.text[range.clone()])
    }

    pub(crate) fn is(&self, position: usize, word: &str) -> bool {
        self.text(position).eq_ignore_ascii_case(word)
    }

    /// The position of `words`, if they come just before `end`.
    pub(crate) fn before(&self, end: usize, words: &[&str]) -> Option<usize> {
        let start = end.checked_sub(words.len())?;
        (start..).zip(words).all(|(position, word)| self.is(position, word)).then_some(start)
    }

    /// The bytes of these tokens, if there are any.
    pub(crate) fn bytes(&self, positions: Range<usize>) -> Option<Range<usize>> {
        let tokens = self.all.get(positions)?;
        Some(tokens.first()?.1.start..tokens.last()?.1.end)
    }

    /// The first `word` from `start` on that is in no parentheses opened since.
    pub(crate) fn find(&self, start: usize, word: &str) -> Option<usize> {
        let mut depth = 0_usize;
        (start..self.all.len()).find(|&position| {
            let is_found = depth == 0 && self.is(position, word);
            match self.kind(position) {
                Some(Token::Open) => depth += 1,
                Some(Token::Close) => depth = depth.saturating_sub(1),
                _ => {}
            }
            is_found
        })
    }

    /// The items of the list whose parenthesis is at `open`.
    pub(crate) fn list(&self, open: usize) -> Vec<Range<usize>> {
        let (mut items, mut start, mut depth) = (Vec::new(), open + 1, 0_usize);
        for position in open + 1..self.all.len() {
            match self.text(position) {
                "," | ")" if depth == 0 => items.push(std::mem::replace(&mut start, position + 1)..position),
                "(" => depth += 1,
                _ => {}
            }
            match self.text(position) {
                ")" if depth == 0 => break,
                ")" => depth -= 1,
                _ => {}
            }
        }
        items
    }

    /// What a name or a plain string stands for.
    pub(crate) fn value(&self, position: usize) -> Option<String> {
        let text = self.text(position);
        let unquote = |text: &str, quote: &str| text[1..text.len() - 1].replace(&quote.repeat(2), quote);
        match (self.kind(position)?, text.as_bytes()[0]) {
            (Token::Word, _) => Some(text.to_ascii_lowercase()),
            (Token::Quoted, b'"' | b'\'') => Some(unquote(text, &text[..1])),
            (Token::Quoted, b'E' | b'e') if !text.contains('\\') => Some(unquote(&text[1..], "'")),
            _ => None,
        }
    }
}
