//! Work that a server does for each statement, and work that it keeps. `designs` has the counts of whole workloads.

use crate::support::Folder;

/// The pallocs of planning `sql`.
fn plan_pallocs(schema: &str, sql: &str) -> u64 {
    let folder = Folder::new();
    folder.write("s.sql", format!("CREATE TABLE t (x integer);\n{schema}"));
    folder.write("q.sql", sql);
    folder.run("profile --schema s.sql -f q.sql --format json").json()["stages"]["plan"]["pallocs"].as_u64().unwrap()
}

/// Both are `n + 1`, but a reader has more to do for the second.
const BODIES: [&str; 2] = ["SELECT n + 1", "SELECT pg_catalog.int4(n) OPERATOR(pg_catalog.+) 1::integer"];

fn function(body: &str) -> String {
    format!("CREATE FUNCTION next(n integer) RETURNS integer LANGUAGE sql IMMUTABLE AS '{body}';\n")
}

#[test]
fn a_function_in_sql_is_parsed_for_each_call_that_is_inlined() {
    let costs = |sql| BODIES.map(|body| plan_pallocs(&function(body), sql));
    let ([short, long], [two_short, two_long]) =
        (costs("SELECT next(x) FROM t"), costs("SELECT next(x), next(x) FROM t"));
    assert!(long > short);
    assert_eq!(two_long - two_short, 2 * (long - short));
}

#[test]
fn the_expressions_of_an_index_are_simplified_only_once() {
    let index = "CREATE INDEX ON t (next(x)) WHERE next(x) > 0;";
    let [short, long] = BODIES.map(|body| plan_pallocs(&(function(body) + index), "SELECT * FROM t"));
    assert_eq!(short, long);
}
