//! Where the loop's transactions start, and what they allocate.

use crate::support::{Folder, on_sql, words};

/// The pallocs of the `transaction` row.
fn pallocs(flags: &str, sql: &str) -> f64 {
    let report = on_sql(&format!("run -t 2 --format json {flags}"), sql).json();
    assert_eq!(report["transactions"], 2);
    report["stages"]["transaction"]["pallocs"].as_f64().unwrap()
}

fn starts(flags: &str, sql: &str) -> f64 {
    pallocs(&format!("{flags} --extra-pallocs 1"), sql) - pallocs(flags, sql)
}

#[test]
fn each_statement_outside_a_block_is_a_transaction() {
    for flags in ["-M simple", "-M extended", "-M prepared", "-M prepared --stage parse"] {
        for (sql, expected) in [
            ("SELECT 1; SELECT 2; SELECT 3", 3.0),
            ("BEGIN; SELECT 1; SAVEPOINT s; ROLLBACK TO s; SELECT 2; END", 1.0),
            ("SELECT 1; START TRANSACTION; SELECT 2; ROLLBACK; SELECT 3", 3.0),
            ("BEGIN; COMMIT AND CHAIN; SELECT 1; SELECT 2; COMMIT", 2.0),
        ] {
            assert_eq!(starts(flags, sql), expected, "{flags}: {sql}");
        }
    }
}

#[test]
fn statements_that_are_sent_together_share_one() {
    assert_eq!(starts("", r"SELECT 1 \; SELECT 2; SELECT 3"), 2.0);
    let piped = "\\startpipeline\nSELECT 1; SELECT 2;\n\\syncpipeline\nSELECT 3; SELECT 4;\n\\endpipeline\nSELECT 5";
    assert_eq!(starts("-M prepared", piped), 3.0);
}

#[test]
fn a_branch_counts_as_often_as_it_is_taken() {
    let script = "\\set n :n + 1\n\\if :n % 4 = 0\nBEGIN;\n\\endif\nSELECT 1; SELECT 2; COMMIT";
    assert!((starts("-D n=0", script) - (0.25 + 0.75 * 3.0)).abs() < 1e-9);
}

#[test]
fn eager_transactions_cost_four_pallocs_more() {
    assert_eq!(["", "--xact eager", "--extra-pallocs 7"].map(|flags| pallocs(flags, "SELECT 1")), [0.0, 4.0, 7.0]);
    let eager = words("run -t 1 --xact eager --format json").json();
    assert_eq!(eager["stages"]["transaction"]["bytes"], 56 + 112 + 76 + 192);
}

#[test]
fn a_lazy_transaction_allocates_for_its_first_trigger() {
    let folder = Folder::new();
    folder.write(
        "s.sql",
        "CREATE TABLE kiln (id int PRIMARY KEY) PARTITION BY LIST (id);
         CREATE TABLE kiln_1 PARTITION OF kiln DEFAULT;
         CREATE TABLE firing (kiln int REFERENCES kiln);
         CREATE TABLE shelf (n int) PARTITION BY LIST (n);
         CREATE TABLE shelf_1 PARTITION OF shelf DEFAULT;
         CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN END';
         CREATE TRIGGER t AFTER DELETE ON shelf_1 FOR EACH ROW EXECUTE FUNCTION f();",
    );
    for (sql, expected) in [
        ("TABLE firing; DELETE FROM firing; INSERT INTO kiln VALUES (1); UPDATE shelf SET n = 1", 0),
        ("INSERT INTO firing VALUES (1); DELETE FROM kiln; UPDATE kiln_1 SET id = 1; DELETE FROM shelf", 4),
        ("INSERT INTO kiln VALUES (1) ON CONFLICT (id) DO UPDATE SET id = 1", 1),
        ("WITH gone AS (DELETE FROM kiln) SELECT 1", 1),
        ("BEGIN; DELETE FROM kiln; DELETE FROM shelf; END", 1),
    ] {
        folder.write("q.sql", sql);
        let report = folder.run("profile --by stage --schema s.sql -f q.sql --format json").json();
        assert_eq!(report["stages"]["transaction"]["pallocs"], expected, "{sql}");
    }
}

#[test]
fn a_transaction_locks_each_table_once() {
    let twice = "TABLE pgbench_tellers; TABLE pgbench_tellers";
    let (owner, lock) = (1.0, 1.0);
    assert_eq!(pallocs("-M prepared", twice), 2.0 * (owner + lock));
    assert_eq!(pallocs("-M prepared", &format!("BEGIN; {twice}; END")), owner + lock);
    assert_eq!(
        pallocs("-M prepared", &format!("BEGIN; {twice}; DELETE FROM pgbench_tellers; END")),
        owner + 2.0 * lock
    );
}
