//! `select.pest` against the main parser, on generated statements.

use pgloop_base::SqlState;
use pgloop_parser::parse;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::trees;

/// A grammar of its own for the subset. In an alternative, a letter after `#` stands for that rule.
/// The first alternative of each rule ends the recursion.
const RULES: [(char, &[&str]); 8] = [
    (
        'Q',
        &[
            "#S",
            "#S UNION #S ORDER BY #E DESC, #A",
            "#S union all #S LIMIT #A OFFSET #A",
            "#S ORDER BY #A ASC LIMIT 1;",
        ],
    ),
    (
        'S',
        &[
            "SELECT *",
            "select #E, #A AS from FROM #T, #T WHERE #E",
            "SELECT DISTINCT #E x FROM #J GROUP BY #A, #A HAVING #E",
        ],
    ),
    ('T', &["t", "s.t u", "\"T\" AS value", "(#S) v"]),
    (
        'J',
        &["#T", "#J JOIN #T ON #E", "#J LEFT OUTER JOIN #T ON #E", "#J full join #T on #E", "#J RIGHT JOIN #T ON #P"],
    ),
    ('E', &["#P", "#E AND #E", "#E or #E", "NOT #E", "(#E) AND #P", "#P IS NULL", "#P IS NOT NULL"]),
    (
        'P',
        &[
            "#A",
            "#A = #A",
            "#A <> #A",
            "#A<=#A",
            "#A IN (#E, #A)",
            "#A NOT IN (#S)",
            "#A NOT LIKE #A",
            "#A BETWEEN #A AND #A",
        ],
    ),
    (
        'A',
        &[
            "#L",
            "#L",
            "#A + #A",
            "#A - #A",
            "#A * #A",
            "#A % #A",
            "#A || #A",
            "#L::text",
            "(#E)",
            "(#S)",
            "f(#E, #A)",
            "Sum(DISTINCT #A)",
            "EXISTS (#S)",
            "EXTRACT(YEAR FROM #E)",
            "CASE WHEN #E THEN #A ELSE #A END",
            " -- é\n#A",
        ],
    ),
    (
        'L',
        &[
            "a",
            "T.b",
            "\"c D\"",
            "name",
            "1",
            "2.50",
            "3000000000",
            "'é'",
            "''",
            "$1",
            "NULL",
            "true",
            "count(*)",
            "now()",
            "date '2000-01-01'",
            "INTERVAL '1' DAY",
        ],
    ),
];

/// Expands `text`, with a choice for each rule until they run out.
fn expand(text: &str, choices: &mut impl Iterator<Item = Index>) -> String {
    let mut pieces = text.split('#');
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |out, piece| {
        let (_, alternatives) = RULES.iter().find(|(name, _)| piece.starts_with(*name)).unwrap();
        let chosen = alternatives[choices.next().map_or(0, |choice| choice.index(alternatives.len()))];
        out + &expand(chosen, choices) + &piece[1..]
    })
}

fn statement() -> impl Strategy<Value = String> {
    prop::collection::vec(any::<Index>(), 0..60).prop_map(|choices| expand("#Q", &mut choices.into_iter()))
}

proptest! {
    #![proptest_config(Config {
        cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn both_parsers_build_the_same_tree(sql in statement()) {
        prop_assert_eq!(trees(pgloop_peg::parse, &sql).unwrap(), trees(parse, &sql).unwrap());
    }

    #[test]
    fn pest_accepts_no_changed_statement_that_it_reads_differently(
        sql in statement(),
        at in any::<Index>(),
        word in select(&["", "not", "year", "all", "int", "user", "cube", "is", "-", "=", "(", "'x'", "e", "1"][..]),
    ) {
        let mut words: Vec<&str> = sql.split(' ').collect();
        *at.get_mut(&mut words) = word;
        let sql = words.join(" ");
        if let Ok(tree) = trees(pgloop_peg::parse, &sql) {
            prop_assert_eq!(Ok(tree), trees(parse, &sql), "{}", sql);
        }
    }
}

#[test]
fn pest_refuses_what_would_overflow_its_stack() {
    let nested =
        |levels| trees(pgloop_peg::parse, &format!("SELECT {}1{}", "(SELECT ".repeat(levels), ")".repeat(levels)));
    assert!(nested(32).is_ok());
    assert_eq!(nested(100_000).unwrap_err().sqlstate(), SqlState::STATEMENT_TOO_COMPLEX);
}
