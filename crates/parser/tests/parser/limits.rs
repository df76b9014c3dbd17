//! Large and deep statements.

use pgloop_base::SqlState;
use pgloop_base::limits::MAX_DEPTH;

use crate::in_context;

/// A prefix, what opens a level, the middle, and what closes a level.
const DEEP: [[&str; 4]; 19] = [
    ["SELECT ", "(", "1", ")"],
    ["SELECT ", "", "1", " + 1"],
    ["SELECT ", "", "1", "::t"],
    ["SELECT ", "", "a", " IS NOT JSON"],
    ["SELECT ", "NOT ", "a", ""],
    ["SELECT ", "-+", "a", ""],
    ["SELECT ", "a OR b AND (", "c", ")"],
    ["SELECT ", "f(", "1", ")"],
    ["SELECT ", "a[", "1", "]"],
    ["SELECT ARRAY", "[", "1", "]"],
    ["SELECT ", "a IN (SELECT ", "1", ")"],
    ["SELECT GROUP BY ", "GROUPING SETS (", "a", ")"],
    ["", "(", "SELECT", ")"],
    ["", "", "SELECT", " UNION SELECT"],
    ["", "WITH a AS (", "DELETE FROM t", ") DELETE FROM t"],
    ["SELECT FROM ", "(SELECT FROM ", "t", ")"],
    ["SELECT FROM ", "", "t", " CROSS JOIN t"],
    ["SELECT FROM ", "t JOIN ", "t", " ON a"],
    ["SELECT FROM ", "(", "t CROSS JOIN t", ")"],
];

fn outcome(sql: &str) -> Result<(), SqlState> {
    in_context(|mcx| pgloop_parser::parse(mcx, sql).map(drop).map_err(|error| error.sqlstate()))
}

#[test]
fn every_kind_of_depth_works_to_5000_levels_and_is_refused_past_the_limit() {
    for [prefix, open, middle, close] in DEEP {
        let at = |levels| format!("{prefix}{}{middle}{}", open.repeat(levels), close.repeat(levels));
        assert_eq!(outcome(&at(5_000)), Ok(()), "{}", at(2));
        assert_eq!(outcome(&at(MAX_DEPTH + 1)), Err(SqlState::STATEMENT_TOO_COMPLEX), "{}", at(2));
    }
}

#[test]
fn chains_add_up_when_one_is_the_left_end_of_another_and_not_side_by_side() {
    let links = " + 1".repeat(MAX_DEPTH * 2 / 3);
    assert_eq!(outcome(&format!("SELECT f(1{links}){links}")), Err(SqlState::STATEMENT_TOO_COMPLEX));
    assert_eq!(outcome(&format!("SELECT 1{links} + f(1{links}), 1{links}")), Ok(()));
}

#[test]
fn long_lists_have_no_depth() {
    for (first, next) in [("SELECT a", " AND a"), ("SELECT a", " OR a AND a"), ("VALUES (1)", ", (1)")] {
        assert_eq!(outcome(&format!("{first}{}", next.repeat(2 * MAX_DEPTH))), Ok(()));
    }
}

#[test]
fn a_deep_tree_is_written_as_json() {
    let trees = crate::trees(pgloop_parser::parse, &format!("SELECT 1{}", " + 1".repeat(MAX_DEPTH - 5))).unwrap();
    assert_eq!(trees[0].matches("A_Expr").count(), MAX_DEPTH - 5);
}
