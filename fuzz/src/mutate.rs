//! Edits SQL by whole tokens, and tries again until it parses, so that most inputs reach the later stages.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use pgloop_catalog::Catalog;
use pgloop_driver::{Session, Stage};
use pgloop_parser::split::{Token, tokens};

const ATTEMPTS: usize = 20;

/// What a run of tokens, `@`, may be wrapped in.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "(SELECT @)", "(@)", "NOT @", "@ IS NULL", "coalesce(@, @)", "ARRAY[@]", "ROW(@, 1)", "max(@)", "@ OR @", "@ AND @",
    "count(@) OVER (ORDER BY @)", "CASE WHEN true THEN @ END", "EXISTS (@)", "EXISTS (SELECT WHERE @)", "@ IN (SELECT @)",
    "SELECT * FROM (@) s", "(SELECT * FROM @) s", "(@) UNION ALL (@)", "(@) INTERSECT (@)", "WITH w AS (@) TABLE w",
    "@ LEFT JOIN LATERAL (SELECT 1 AS id) l ON true", "@ FULL JOIN (VALUES (1)) v (id) USING (id)", "@ ORDER BY 1",
    "@ LIMIT 1", "@ GROUP BY ROLLUP (1)", "@ FOR UPDATE", "@ RETURNING old, new.*", "DISTINCT @", "$1", "NULL", "false",
];

thread_local! {
    static PARSER: RefCell<Box<dyn Session>> = RefCell::new(crate::session(&Arc::new(Catalog::new()), Stage::Parse));
}

/// Changes the first `size` bytes of `data`, and returns their new number.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let sql = String::from_utf8_lossy(&data[..size]).into_owned();
    // Some byte edits are still needed, for the insides of literals and for the dictionary.
    let edited = if rng.u8(..4) == 0 { None } else { splice(&sql, &sql, max_size, &mut rng) };
    match edited {
        Some(edited) => store(&edited, data),
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

/// Writes `first`, with a part of `second` in it, to `out`, and returns its length.
pub fn cross(first: &[u8], second: &[u8], out: &mut [u8], seed: u32) -> usize {
    let [first, second] = [first, second].map(String::from_utf8_lossy);
    splice(&first, &second, out.len(), &mut Rng::with_seed(seed.into())).map_or(0, |edited| store(&edited, out))
}

/// Writes `first`, with a statement of `second` between two of its own, to `out`, and returns its length.
pub fn cross_statements(first: &[u8], second: &[u8], out: &mut [u8], seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let [first, second] = [first, second].map(String::from_utf8_lossy);
    let [mut lines, donor] = [&first, &second].map(|text| text.split(";\n").collect::<Vec<_>>());
    lines.insert(rng.usize(..=lines.len()), donor[rng.usize(..donor.len())]);
    Some(lines.join(";\n")).filter(|mixed| mixed.len() <= out.len()).map_or(0, |mixed| store(&mixed, out))
}

fn store(sql: &str, out: &mut [u8]) -> usize {
    out[..sql.len()].copy_from_slice(sql.as_bytes());
    sql.len()
}

fn splice(sql: &str, donor: &str, max_size: usize, rng: &mut Rng) -> Option<String> {
    let [own_tokens, donor_tokens] = [sql, donor].map(|text| tokens(text).collect::<Vec<_>>());
    let (own_names, donor_names) = (names(sql, &own_tokens), names(donor, &donor_tokens));
    (0..ATTEMPTS).find_map(|_| {
        let edit = rng.u8(..10);
        let (hole, part) = match edit {
            8.. => (rng.choice(&own_names)?.clone(), &donor[rng.choice(&donor_names)?.clone()]),
            _ => (run(&own_tokens, rng)?, &donor[run(&donor_tokens, rng)?]),
        };
        let old = &sql[hole.clone()];
        let new = match edit {
            0 => String::new(),
            1 | 2 => format!("{old} {part}"),
            3 => rng.choice(WRAPPERS)?.replace('@', old),
            _ => part.to_owned(),
        };
        let edited = [sql[..hole.start].trim_end_matches(' '), &new, sql[hole.end..].trim_start_matches(' ')].join(" ");
        (edited.len() <= max_size && PARSER.with_borrow_mut(|parser| parser.run(&edited).is_ok())).then_some(edited)
    })
}

/// The seeds have their keywords in upper case.
fn names(text: &str, tokens: &[(Token, Range<usize>)]) -> Vec<Range<usize>> {
    let starts = tokens.iter().filter(|(_, range)| text.as_bytes()[range.start].is_ascii_lowercase());
    starts.map(|(_, range)| range.clone()).collect()
}

/// The bytes of some neighbouring tokens, with any parentheses that they open closed.
fn run(tokens: &[(Token, Range<usize>)], rng: &mut Rng) -> Option<Range<usize>> {
    let mut wanted = rng.choice([1, 1, 1, 2, 3, 3, 4, 5, 6, 8, 12, usize::MAX])?;
    let first = rng.choice(0..tokens.len()).map(|first| if wanted == usize::MAX && rng.bool() { 0 } else { first })?;
    let mut span = tokens[first].1.clone();
    let mut depth = 0;
    for (token, range) in &tokens[first..] {
        depth += i32::from(*token == Token::Open) - i32::from(*token == Token::Close);
        if depth < 0 || wanted == 0 || *token == Token::Semicolon {
            break;
        }
        span.end = range.end;
        wanted -= usize::from(depth == 0);
    }
    Some(span)
}
