//! The stated limits, in a debug build. `just limits` also tries the sizes that are too slow for one.

use crate::support::on_sql;

fn numbered(count: usize, separator: &str, item: fn(usize) -> String) -> String {
    (1..=count).map(item).collect::<Vec<_>>().join(separator)
}

fn nested(opening: &str, core: &str, closing: &str, depth: usize) -> String {
    format!("SELECT {}{core}{} FROM pgbench_accounts", opening.repeat(depth), closing.repeat(depth))
}

#[track_caller]
fn sqlstate(sql: &str) -> String {
    let line = on_sql("check --stage plan --format json", sql).json_lines().remove(0);
    line["error"]["sqlstate"].as_str().unwrap_or("ok").to_owned()
}

#[test]
fn deep_trees_pass_every_stage_and_printer() {
    let shapes =
        [("", "aid", " + 1"), ("abs(", "aid", ")"), ("", "aid", "::bigint::int"), ("7 UNION ALL SELECT ", "7", "")];
    for (opening, core, closing) in shapes {
        let deep = nested(opening, core, closing, 5_000);
        for command in [
            "show parse",
            "show parse --format json",
            "show query --format json",
            "show plan -v --format json",
            "run -t 1 -M extended",
        ] {
            let ran = on_sql(command, &deep);
            assert_eq!(ran.status, 0, "{command} of {opening}{core}{closing}: {:.300}", ran.stderr);
        }
        assert_eq!(sqlstate(&nested(opening, core, closing, 25_000)), "54001");
    }
}

#[test]
fn a_nest_of_subplans_takes_pallocs_in_proportion_to_its_depth() {
    for (opening, closing) in [("(SELECT ", ")"), ("* FROM (SELECT ", " OFFSET 1) s")] {
        let pallocs = |depth| {
            let sql = format!("SELECT {}1{}", opening.repeat(depth), closing.repeat(depth));
            on_sql("run -t 1 --format json", &sql).json_lines()[0]["stages"]["plan"]["pallocs"].as_f64().unwrap()
        };
        assert!(pallocs(600) < 2.2 * pallocs(300), "{opening}");
    }
}

#[test]
fn counts_are_limited_where_a_server_limits_them() {
    let integers = |count| numbered(count, ",", |at| at.to_string());
    assert_eq!([1_664, 1_665].map(|count| sqlstate(&format!("SELECT {}", integers(count)))), ["ok", "54011"]);
    assert_eq!([100, 101].map(|count| sqlstate(&format!("SELECT concat({})", integers(count)))), ["ok", "54023"]);
    let parameters = |count| sqlstate(&format!("SELECT ARRAY[{}]", numbered(count, ",", |at| format!("${at}::int"))));
    assert_eq!([65_535, 65_536].map(|count| parameters(count) == "ok"), [true, false]);
}

#[test]
fn joins_and_ctes_stop_at_a_thousand() {
    let ctes = |count| format!("WITH {} TABLE c1", numbered(count, ",", |at| format!("c{at} AS (SELECT 1)")));
    assert_eq!([1_000, 1_001].map(|count| sqlstate(&ctes(count))), ["ok", "54000"]);
    let tables = |count| format!("SELECT 1 FROM {}", numbered(count, ",", |at| format!("pgbench_tellers t{at}")));
    assert_eq!([1_000, 1_001].map(|count| sqlstate(&tables(count))), ["ok", "54000"]);
}

#[test]
fn long_lists_are_not_deep() {
    let filter = |terms: String| sqlstate(&format!("SELECT 1 FROM pgbench_accounts WHERE {terms}"));
    assert_eq!(filter(numbered(25_000, " OR ", |at| format!("aid = {at}"))), "ok");
    assert_eq!(filter(numbered(25_000, " AND ", |at| format!("bid <> {at}"))), "ok");
    assert_eq!(filter(numbered(25_000, " AND ", |at| format!("aid + {at} = bid - {at}"))), "ok");
    assert_eq!(filter(format!("aid IN ({})", numbered(50_000, ",", |at| at.to_string()))), "ok");
}

#[test]
fn a_threshold_that_changes_the_planners_work_is_reported() {
    let tables = |count| numbered(count, ", ", |at| format!("pgbench_branches t{at}"));
    let linked = |count| numbered(count, " AND ", |at| format!("t{at}.bid = t1.bid"));
    let terms = |count| numbered(count, " AND ", |at| format!("aid + {at} > bid"));
    let union = "(SELECT aid, bid FROM pgbench_accounts UNION ALL SELECT tid, bid FROM pgbench_tellers) u";
    let cases = [
        ("greedy-join", format!("SELECT 1 FROM {}", tables(12))),
        ("index-partners", format!("SELECT 1 FROM {} WHERE {}", tables(18), linked(18))),
        ("many-restrictions", format!("SELECT 1 FROM {union} WHERE {}", terms(33))),
        ("many-equalities", format!("SELECT 1 FROM pgbench_accounts WHERE {}", terms(2_001).replace('>', "="))),
        ("large-or", format!("SELECT 1 FROM pgbench_accounts WHERE {0} OR {0}", terms(800))),
        ("moved-trees", format!("SELECT 1 FROM {}", numbered(101, ", ", |at| format!("(SELECT {at}) s{at}")))),
        ("deep-subquery", nested("(SELECT ", "1", ")", 33)),
    ];
    let manual = std::fs::read_to_string("docs/limits.md").unwrap();
    for (name, sql) in cases {
        assert!(manual.contains(&format!("| `{name}` |")), "{name}");
        for command in ["check --stage plan", "run -t 1"] {
            on_sql(command, &sql).fails(0, &format!("({name} in docs/limits.md)"));
        }
    }
    for command in ["run -t 1", "profile --by stage", "compare --xact lazy,eager -T 0.01"] {
        let result = on_sql(&format!("{command} --format json"), &format!("SELECT 1 FROM {}", tables(12))).json();
        assert!(result["thresholds"][0].as_str().unwrap().contains("greedy-join"), "{command}: {result}");
    }
    assert_eq!(on_sql("check --stage plan", &format!("SELECT 1 FROM {}", tables(4))).stderr, "");
}
