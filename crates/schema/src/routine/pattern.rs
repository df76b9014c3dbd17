//! LIKE, and the regular expressions that mean the same to a server and to `regex-lite`.

use regex_lite::{Regex, RegexBuilder};

use super::value::MAX_SIZE;

/// LIKE, `~` and their kin.
pub(super) fn matches(operator: &str, text: &str, pattern: &str) -> Option<bool> {
    let (kind, ignores_case) = (operator.trim_start_matches('!').trim_end_matches('*'), operator.ends_with('*'));
    let fold = |text: &str| if ignores_case { text.to_lowercase() } else { text.to_owned() };
    let found = match kind {
        "~~" if text.len() * pattern.len() <= MAX_SIZE => like(&fold(text), &fold(pattern)),
        "~" => compile(text, pattern, ignores_case)?.is_match(text),
        _ => return None,
    };
    Some(found != operator.starts_with('!'))
}

/// `regexp_replace`
pub(super) fn replace(text: &str, pattern: &str, replacement: &str, flags: &str) -> Option<String> {
    // A server takes the longest match, which is also the first only without these.
    let may_differ = ["|", ")?", ")*", ")+", "){"].iter().any(|form| pattern.contains(form));
    if may_differ || flags.contains(|flag| !"gi".contains(flag)) || text.len() * replacement.len() > MAX_SIZE {
        return None;
    }
    let regex = compile(text, pattern, flags.contains('i'))?;
    // The two also go on differently after an empty match.
    if flags.contains('g') && regex.is_match("") {
        return None;
    }
    let (mut template, mut letters) = (String::new(), replacement.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '$' => template += "$$",
            '\\' => template += &format!("${{{}}}", letters.next().filter(|group| ('1'..='9').contains(group))?),
            _ => template.push(letter),
        }
    }
    Some(regex.replacen(text, usize::from(!flags.contains('g')), template).into_owned())
}

/// `None` for options, lazy quantifiers, escapes of letters other than `\d`, `\s` and `\w`, and text beyond ASCII.
fn compile(text: &str, pattern: &str, ignores_case: bool) -> Option<Regex> {
    let is_foreign = |escape: &str| escape.starts_with(|it: char| !"dswDSW.$^()[]{}*+?|-".contains(it));
    let has_own_forms =
        ["(?", "*?", "+?", "??", "}?", "***", "[.", "[=", "[:<", "[:>"].iter().any(|it| pattern.contains(it));
    let is_plain = text.is_ascii() && pattern.is_ascii() && text.len() * pattern.len() <= MAX_SIZE;
    (is_plain && !has_own_forms && !pattern.split('\\').skip(1).any(is_foreign)).then_some(())?;
    RegexBuilder::new(pattern)
        .case_insensitive(ignores_case)
        .dot_matches_new_line(true)
        .size_limit(1 << 16)
        .build()
        .ok()
}

fn like(text: &str, pattern: &str) -> bool {
    let (text, mut pattern) = (Vec::from_iter(text.chars()), pattern.chars());
    // By length, whether the pattern so far matches that much of the text.
    let mut reached = Vec::from_iter((0..=text.len()).map(|length| length == 0));
    while let Some(symbol) = pattern.next() {
        if symbol == '%' {
            (1..reached.len()).for_each(|length| reached[length] |= reached[length - 1]);
            continue;
        }
        let wanted = if symbol == '\\' { pattern.next() } else { Some(symbol).filter(|&it| it != '_') };
        for length in (0..reached.len()).rev() {
            reached[length] = length > 0 && reached[length - 1] && wanted.is_none_or(|it| it == text[length - 1]);
        }
    }
    reached[text.len()]
}
