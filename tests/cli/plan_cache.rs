//! `-M extended` and `-M prepared`: the choice of a plan, and what each execution allocates.

use serde_json::Value;

use crate::support::{Folder, listed, on_sql, words};

const LOOKUP: &str = "SELECT abalance FROM pgbench_accounts WHERE aid = :aid";

fn profile(arguments: &str) -> Value {
    words(&format!("profile --by stage --format json {arguments}")).json()
}

fn pallocs(profile: &Value, stage: &str) -> f64 {
    profile["stages"][stage]["pallocs"].as_f64().unwrap()
}

#[test]
fn an_unnamed_statement_goes_through_every_stage_and_the_rows_add_up() {
    assert!(profile("tpcb-like")["stages"].get("plan_cache").is_none());
    let extended = words("run tpcb-like -M extended -t 3 --format json").json();
    let stages = ["transaction", "parse", "analyze", "rewrite", "plan", "plan_cache", "portal", "protocol"];
    assert_eq!(Vec::from_iter(extended["stages"].as_object().unwrap().keys()), stages);
    let rows = stages.map(|stage| pallocs(&extended, stage));
    assert!(rows.iter().all(|&pallocs| pallocs > 0.0), "{rows:?}");
    assert_eq!(extended["total"]["pallocs"], rows.iter().sum::<f64>());
}

#[test]
fn a_generic_plan_costs_only_a_portal() {
    let prepared = profile("select-only -M prepared");
    let rows = ["parse", "plan", "plan_cache", "transaction", "portal", "protocol"];
    assert_eq!(rows.map(|row| pallocs(&prepared, row)), [0.0, 0.0, 0.0, 2.0, 9.0, 9.0]);
}

#[test]
fn a_partitioned_table_gets_custom_plans_for_ever() {
    let [extended, prepared] = ["extended", "prepared"].map(|mode| profile(&format!("hash-partitions -M {mode}")));
    assert_eq!(pallocs(&prepared, "parse"), 0.0);
    assert_eq!(pallocs(&prepared, "plan"), pallocs(&extended, "plan"));
    assert!(pallocs(&prepared, "plan") > 0.0 && pallocs(&prepared, "plan_cache") < pallocs(&extended, "plan_cache"));
    assert_eq!(words("show plan hash-partitions -M prepared").ok().matches(" on samples_").count(), 2);
}

#[test]
fn the_cost_of_planning_counts_against_custom_plans() {
    let folder = Folder::new();
    folder.write("q.sql", "SELECT * FROM kiln WHERE id = :id");
    // A custom plan costs 8.17 and 7.5 for planning, and a generic one 8.17 for each partition.
    for (partitions, is_custom) in [(1, false), (2, true)] {
        let child = |at| format!("CREATE TABLE k{at} PARTITION OF kiln FOR VALUES IN ({at});");
        let children = String::from_iter((0..partitions).map(child));
        folder.write("s.sql", format!("CREATE TABLE kiln (id int PRIMARY KEY) PARTITION BY LIST (id); {children}"));
        let flags = "-M prepared -D id=0 --schema s.sql -f q.sql";
        let counted = folder.run(&format!("profile --by stage --format json {flags}")).json();
        assert_eq!(pallocs(&counted, "plan") > 0.0, is_custom, "{partitions}");
        assert_eq!(folder.run(&format!("show plan {flags}")).ok().contains("id = 0"), is_custom, "{partitions}");
    }
}

#[test]
fn a_plan_is_custom_only_if_the_script_gives_every_value() {
    let plan = |flags: &str, sql: &str| on_sql(&format!("show plan {flags}"), sql);
    assert!(plan("-M extended -D aid=7", LOOKUP).ok().contains("(aid = 7)"));
    assert!(plan("-M prepared -D aid=7", LOOKUP).ok().contains("(aid = $1)"));
    assert!(plan("-M extended -D aid=7", &format!("{LOOKUP} AND bid = $1")).ok().contains("(aid = $2)"));
    let undefined = plan("-M extended", LOOKUP);
    assert!(undefined.stderr.contains(":aid has no value, so its statements get generic plans"), "{undefined:?}");
    assert!(undefined.ok().contains("(aid = $1)"));

    // The loop must not take the missing value for a null, which would leave nothing to plan.
    let counted =
        |flags: &str| pallocs(&on_sql(&format!("profile --by stage --format json {flags}"), LOOKUP).json(), "plan");
    let generic = on_sql("profile --by stage --format json", &LOOKUP.replace(":aid", "$1")).json();
    assert_eq!(counted("-M extended"), pallocs(&generic, "plan"));
}

#[test]
fn values_go_through_their_types_input_functions() {
    for mode in ["extended", "prepared"] {
        on_sql(&format!("run -t 1 -M {mode} -D aid=seven"), LOOKUP).fails(1, "22P02");
        let late = format!("\\set aid :aid + 1\n{LOOKUP}");
        on_sql(&format!("run -t 100 -M {mode} -D aid=2147483600"), &late).fails(1, "<stdin>:2: ERROR:  22003");
    }
    let dated = on_sql(
        "show plan -M extended -D day=2030-1-2",
        "TABLE pgbench_history UNION ALL SELECT * FROM pgbench_history WHERE mtime < :day",
    );
    assert!(dated.ok().contains("'2030-01-02 00:00:00'::timestamp"));
}

#[test]
fn a_zero_byte_does_not_end_a_statement() {
    let export = "query,calls\n\"SELECT 1 /* \0 */ FROM pgbench_accounts\",1\n";
    let [simple, extended] = ["simple", "extended"].map(|mode| {
        let flags = format!("profile --by stage --format json --input-format pg_stat_statements -M {mode}");
        pallocs(&on_sql(&flags, export).json(), "plan")
    });
    assert_eq!(simple, extended);
}

#[test]
fn every_allocator_runs_the_plan_cache() {
    for allocator in listed("allocators") {
        for mode in ["extended", "prepared"] {
            words(&format!("run -b tpcb-like -b hash-partitions -b views -t 20 -M {mode} --alloc {allocator}")).ok();
        }
    }
}

#[test]
fn deep_trees_are_copied() {
    let sql = format!("SELECT aid{} FROM pgbench_accounts WHERE {}true", " + 1".repeat(5_000), "NOT ".repeat(5_000));
    on_sql("profile --by stage -M extended", &sql).ok();
}
