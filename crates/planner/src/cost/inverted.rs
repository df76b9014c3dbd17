//! How many keys a condition looks up in a GIN index. A server asks the operator class to take the constant apart.

use arrayvec::ArrayVec;
use pgloop_base::Oid;
use pgloop_catalog::{Catalog, oids};
use pgloop_nodes::expr::Datum;
use pgloop_values::{Cursor, Typed};

use crate::estimate::Pattern;

/// Past so many different trigrams, repeats are counted too. No index is worth that many lookups on an empty table.
const MAX_REMEMBERED_TRIGRAMS: usize = 32;

#[derive(Clone, Copy)]
pub(super) enum Lookup {
    /// Some of the `keys` may be `prefixes`.
    Keys { keys: usize, prefixes: usize },
    /// There is no key that a matching row must have.
    WholeIndex,
    /// No row can match.
    Nothing,
}

impl Lookup {
    fn keys_or(keys: usize, otherwise: Lookup) -> Lookup {
        if keys > 0 { Lookup::Keys { keys, prefixes: 0 } } else { otherwise }
    }
}

/// For `column operator constant`, in an index column of `family`.
pub(super) fn lookup(catalog: &Catalog, family: Oid, operator: Oid, constant: Typed<'_>) -> Lookup {
    let operator = catalog.operator(operator);
    let (symbol, has_only_values) = (operator.name.as_str(), family == oids::family::GIN_JSONB_PATH_OPS);
    let keys = match (constant.value, constant.type_oid) {
        (Datum::Null, _) => return Lookup::Nothing,
        (Datum::Array(elements), _) => match symbol {
            "&&" | "?|" => return Lookup::keys_or(elements.len(), Lookup::Nothing),
            // Empty arrays have a key of their own.
            "<@" => elements.len() + 1,
            "=" => elements.len().max(1),
            _ => elements.len(),
        },
        (Datum::Text(text), oids::TSQUERY) => return search_terms(&text),
        (Datum::Text(text), oids::JSONB) => json_keys(&text, has_only_values),
        // A jsonpath gives the index keys to look up only where it has `==`.
        (Datum::Text(text), oids::JSONPATH) => match text.matches("==").count() {
            values if values == 0 || has_only_values => values,
            values => values + text.matches('.').count(),
        },
        (Datum::Text(text), _) if catalog.operator_family(family).name == "gin_trgm_ops" => {
            match Pattern::of(operator.restriction) {
                Some((Pattern::Regex | Pattern::IRegex, _)) => regex_trigrams(&text),
                pattern => trigrams(&text, pattern.is_some()),
            }
        }
        // The keys and values of an hstore.
        (Datum::Text(text), _) if symbol == "@>" => 2 * text.matches("=>").count(),
        _ => 1,
    };
    Lookup::keys_or(keys, Lookup::WholeIndex)
}

/// Each scalar, and each key of an object unless the index `has_only_values`.
fn json_keys(text: &str, has_only_values: bool) -> usize {
    let (mut rest, mut count) = (Cursor(text), 0);
    let is_mark = |byte: u8| byte.is_ascii_whitespace() || b"{}[],:".contains(&byte);
    loop {
        rest.take_while(is_mark);
        if rest.is_done() {
            return count;
        }
        skip_word(&mut rest, b'"', is_mark);
        count += usize::from(!has_only_values || rest.skip_space().peek() != Some(b':'));
    }
}

/// Steps over text in quotes, or else over at least one character and on to a mark.
fn skip_word(rest: &mut Cursor<'_>, quote: u8, is_mark: impl Fn(u8) -> bool) {
    if rest.take_char() != Some(quote.into()) {
        rest.take_while(|byte| !is_mark(byte));
        return;
    }
    while let Some(letter) = rest.take_char()
        && (letter != char::from(quote) || rest.eat(quote))
    {
        if letter == '\\' {
            rest.take_char();
        }
    }
}

/// Each word of a tsquery, if every alternative has a term that is not negated.
fn search_terms(text: &str) -> Lookup {
    let (mut rest, mut keys, mut prefixes) = (Cursor(text), 0, 0);
    let (mut depth, mut is_negated, mut has_term, mut all_have_terms) = (0, false, false, true);
    let is_mark = |byte: u8| byte.is_ascii_whitespace() || b"!&|()<:".contains(&byte);
    while let Some(next) = rest.skip_space().peek() {
        match next {
            b':' => prefixes += usize::from(rest.take_while(|byte| byte == b':' || !is_mark(byte)).contains('*')),
            b'<' => _ = (rest.take_while(|byte| byte != b'>'), rest.take_char()),
            _ if is_mark(next) => _ = rest.take_char(),
            _ => {
                skip_word(&mut rest, b'\'', is_mark);
                keys += 1;
            }
        }
        match next {
            _ if depth > 0 => {}
            b'!' => is_negated = !is_negated,
            b'&' | b'<' => is_negated = false,
            b'|' => (all_have_terms, has_term, is_negated) = (all_have_terms && has_term, false, false),
            _ => has_term |= !is_negated,
        }
        depth += i32::from(next == b'(') - i32::from(next == b')');
    }
    match keys {
        0 => Lookup::Nothing,
        _ if all_have_terms && has_term => Lookup::Keys { keys, prefixes },
        _ => Lookup::WholeIndex,
    }
}

/// Counts the different runs of three characters in words. A word has two spaces before it and one after it.
#[derive(Default)]
struct Trigrams {
    /// The last characters, which are `None` where they are not known.
    window: [Option<char>; 2],
    seen: ArrayVec<[char; 3], MAX_REMEMBERED_TRIGRAMS>,
    count: usize,
}

impl Trigrams {
    const BETWEEN_WORDS: [Option<char>; 2] = [Some(' '); 2];

    /// Takes the next character; `None` is a wildcard.
    fn push(&mut self, next: Option<char>) {
        let next = next.map(|next| if next.is_alphanumeric() { next.to_ascii_lowercase() } else { ' ' });
        if let ([Some(first), Some(second)], Some(third)) = (self.window, next)
            && [second, third] != [' '; 2]
            && !self.seen.contains(&[first, second, third])
        {
            let _ = self.seen.try_push([first, second, third]);
            self.count += 1;
        }
        self.window = if next == Some(' ') { Trigrams::BETWEEN_WORDS } else { [self.window[1], next] };
    }
}

fn trigrams(text: &str, is_like_pattern: bool) -> usize {
    let (mut found, mut letters) = (Trigrams { window: Trigrams::BETWEEN_WORDS, ..Trigrams::default() }, text.chars());
    while let Some(letter) = letters.next() {
        found.push(match letter {
            '%' | '_' if is_like_pattern => None,
            '\\' if is_like_pattern => letters.next(),
            _ => Some(letter),
        });
    }
    found.push(Some(' '));
    found.count
}

/// A rough count, from the plain words in each alternative. A server takes the expression's automaton apart.
fn regex_trigrams(pattern: &str) -> usize {
    let count = |branch: &str| {
        let window = [None, branch.starts_with('^').then_some(' ')];
        let (mut found, mut rest) =
            (Trigrams { window, ..Trigrams::default() }, Cursor(branch.trim_start_matches('^')));
        while let Some(letter) = rest.take_char() {
            match letter {
                '\\' => _ = rest.take_char(),
                '[' | '{' => _ = rest.take_while(|byte| !matches!(byte, b']' | b'}')),
                _ => {}
            }
            found.push(Some(letter).filter(|letter| letter.is_alphanumeric() || *letter == ' '));
        }
        Some(found.count).filter(|&count| count > 0)
    };
    pattern.split('|').map(count).sum::<Option<usize>>().unwrap_or(0)
}
