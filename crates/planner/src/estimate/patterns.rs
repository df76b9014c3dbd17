//! What a LIKE pattern or a regular expression says about the text that it matches.

use pgloop_catalog::Estimator;

/// The chance that a given character is in a given place.
const FIXED_CHARACTER: f64 = 0.2;
const CHARACTER_RANGE: f64 = 0.25;
const ANY_CHARACTER: f64 = 0.9;
/// What a wildcard multiplies the chance by, since the rest can then match in several places.
const WILDCARD: f64 = 5.0;
const REPETITION: f64 = 2.0;
/// The share of rows that start with a given text.
const PREFIX: f64 = 0.005;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pattern {
    Like,
    ILike,
    Regex,
    IRegex,
    /// `^@`.
    StartsWith,
}

/// The text that every match starts with.
pub(crate) struct Prefix<'t> {
    /// Up to any escape, so not always all of it.
    pub(crate) text: &'t str,
    /// Whether nothing can follow it.
    pub(crate) is_exact: bool,
    rest: &'t str,
}

impl Pattern {
    /// The kind of pattern that an operator takes, and whether it is negated.
    pub(crate) fn of(estimator: Estimator) -> Option<(Pattern, bool)> {
        Some(match estimator {
            Estimator::Like | Estimator::NotLike => (Pattern::Like, estimator == Estimator::NotLike),
            Estimator::ILike | Estimator::NotILike => (Pattern::ILike, estimator == Estimator::NotILike),
            Estimator::Regex | Estimator::NotRegex => (Pattern::Regex, estimator == Estimator::NotRegex),
            Estimator::IRegex | Estimator::NotIRegex => (Pattern::IRegex, estimator == Estimator::NotIRegex),
            Estimator::Prefix => (Pattern::StartsWith, false),
            _ => return None,
        })
    }

    pub(crate) fn prefix(self, pattern: &str) -> Prefix<'_> {
        let ignores_case = matches!(self, Pattern::ILike | Pattern::IRegex);
        let split = |text, special: &str| {
            let ends = |c: char| special.contains(c) || ignores_case && (c.is_alphabetic() || !c.is_ascii());
            str::split_at(text, str::find(text, ends).unwrap_or(str::len(text)))
        };
        match self {
            Pattern::StartsWith => Prefix { text: pattern, is_exact: false, rest: "%" },
            Pattern::Like | Pattern::ILike => {
                let (text, rest) = split(pattern, "%_\\");
                Prefix { text, is_exact: rest.is_empty(), rest }
            }
            Pattern::Regex | Pattern::IRegex => {
                let Some(anchored) = pattern.strip_prefix('^').filter(|rest| !rest.contains('|')) else {
                    return Prefix { text: "", is_exact: false, rest: pattern };
                };
                let (mut text, rest) = split(anchored, ".[]()*+?{}^$\\");
                // A quantifier can make the character before it optional.
                if rest.starts_with(['*', '?', '{']) {
                    text = &text[..text.char_indices().last().map_or(0, |(at, _)| at)];
                }
                Prefix { text, is_exact: rest == "$", rest }
            }
        }
    }

    /// The share of rows that match a pattern which is not exact.
    pub(super) fn selectivity(self, prefix: &Prefix<'_>) -> f64 {
        let rest = match self {
            Pattern::Regex | Pattern::IRegex => regex_selectivity(prefix.rest),
            _ => like_selectivity(prefix.rest),
        };
        (if prefix.text.is_empty() { 1.0 } else { PREFIX } * rest.min(1.0)).clamp(0.0001, 0.9999)
    }
}

fn like_selectivity(pattern: &str) -> f64 {
    let mut bytes = pattern.trim_start_matches(['%', '_']).bytes();
    let mut selectivity = 1.0;
    while let Some(byte) = bytes.next() {
        selectivity *= match byte {
            b'%' => WILDCARD,
            b'_' => ANY_CHARACTER,
            b'\\' => bytes.next().map_or(1.0, |_| FIXED_CHARACTER),
            _ => FIXED_CHARACTER,
        };
    }
    selectivity
}

/// Parentheses are not heeded: each alternative, at any depth, adds its own chance.
fn regex_selectivity(pattern: &str) -> f64 {
    let (body, tail) = pattern.strip_suffix('$').map_or((pattern, WILDCARD), |body| (body, 1.0));
    let mut bytes = body.bytes();
    let (mut earlier, mut selectivity) = (0.0, 1.0);
    while let Some(byte) = bytes.next() {
        selectivity *= match byte {
            b'|' => {
                earlier += std::mem::replace(&mut selectivity, 1.0);
                1.0
            }
            b'(' | b')' => 1.0,
            b'[' => bytes.find(|&byte| byte == b']').map_or(1.0, |_| CHARACTER_RANGE),
            b'{' => bytes.find(|&byte| byte == b'}').map_or(1.0, |_| REPETITION),
            b'.' => ANY_CHARACTER,
            b'*' | b'?' | b'+' => REPETITION,
            b'\\' => bytes.next().map_or(1.0, |_| FIXED_CHARACTER),
            _ => FIXED_CHARACTER,
        };
    }
    (earlier + selectivity).min(1.0) * tail
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prefix(kind: Pattern, pattern: &str) -> (&str, bool) {
        let prefix = kind.prefix(pattern);
        (prefix.text, prefix.is_exact)
    }

    #[test]
    fn a_prefix_holds_for_every_match() {
        assert_eq!(prefix(Pattern::Like, "ab%c"), ("ab", false));
        assert_eq!(prefix(Pattern::Like, "abc"), ("abc", true));
        assert_eq!(prefix(Pattern::Like, "a\\%"), ("a", false));
        assert_eq!(prefix(Pattern::ILike, "12ab%"), ("12", false));
        assert_eq!(prefix(Pattern::Regex, "^abé?"), ("ab", false));
        assert_eq!(prefix(Pattern::Regex, "^ab$"), ("ab", true));
        assert_eq!(prefix(Pattern::Regex, "^ab|cd"), ("", false));
        assert_eq!(prefix(Pattern::Regex, "ab"), ("", false));
    }
}
