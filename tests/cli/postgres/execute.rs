//! `--execute`.

use serde_json::{Value, json};

use super::bench::Bench;
use super::sum;
use crate::support::words;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[test]
fn whole_transactions_are_counted_as_under_pgbench() {
    let Some(bench) = Bench::new() else { return };
    let modes = ["simple", "extended", "prepared"];
    for (workload, of_18) in [("select-only", [227.0, 332.0, 58.0]), ("tpcb-like", [1261.0, 1919.0, 357.0])] {
        for (mode, expected) in modes.into_iter().zip(of_18) {
            let report = bench.run(&format!("{workload} -M {mode} --execute --counts-only")).json();
            let server = &report["servers"][0];
            let (total, stages) = (number(&server["total"]["pallocs"]), &server["stages"]);
            let allowed = if server["version"].as_str().unwrap().starts_with("18") { 0.02 } else { 0.4 };
            assert!((total / expected - 1.0).abs() < allowed, "{workload} -M {mode}: {total}");
            let by =
                |key: &str| server[key].as_object().unwrap().values().map(|it| number(&it["pallocs"])).sum::<f64>();
            for parts in
                [by("stages"), by("contexts"), sum(&server["sites"], "pallocs"), sum(&server["stacks"], "pallocs")]
            {
                assert!((parts - total).abs() < 1e-6, "{workload} -M {mode}: {parts} of {total}");
            }
            assert_eq!(stages["parse"]["pallocs"] == 0, mode == "prepared", "{stages}");
            assert_eq!(number(&stages["plan_cache"]["pallocs"]) > 10.0, mode == "extended", "{stages}");
            assert!(number(&server["contexts"]["ExecutorState"]["peak_bytes"]) > 8192.0);
        }
    }
}

#[test]
fn the_loop_makes_most_of_the_pallocs_that_a_server_makes_outside_its_executor() {
    let Some(bench) = Bench::new() else { return };
    for workload in ["select-only", "tpcb-like", "hash-partitions", "partitions"] {
        for mode in ["extended", "prepared"] {
            let report = bench.run(&format!("{workload} -M {mode} --execute --counts-only")).json();
            let server = &report["servers"][0];
            if !server["version"].as_str().unwrap().starts_with("18") {
                return;
            }
            let theirs = number(&server["total"]["pallocs"]) - number(&server["stages"]["execute"]["pallocs"]);
            let own = words(&format!("profile {workload} -M {mode} --by stage --format json")).json();
            let ours = number(&own["total"]["pallocs"]);
            println!("{workload} -M {mode}: {ours} of {theirs}");
            assert!((ours / theirs - 1.0).abs() <= 0.25, "{workload} -M {mode}: {ours} of {theirs}");
            let [we_plan, they_plan] = [&own, server].map(|side| side["stages"]["plan"]["pallocs"] != 0);
            assert_eq!(we_plan, they_plan, "{workload} -M {mode}");
        }
    }
}

#[test]
fn a_verdict_has_stages_that_add_up_and_is_saved_and_drawn() {
    let Some(bench) = Bench::new() else { return };
    let mut command = bench.pgloop("postgres --execute -M prepared -b tpcb-like -b select-only@9 -T 2 --save r.json");
    let text = bench.finish(command.args(["--server", &bench.server].repeat(2))).ok();
    assert!(text.lines().all(|line| line.chars().count() <= 72), "{text}");
    assert!(
        ["whole transactions", "\nmachine ", "\ncommand ", "by stage:"].iter().all(|it| text.contains(it)),
        "{text}"
    );

    let saved = std::fs::read_to_string(bench.path("r.json")).unwrap();
    assert!(!saved.contains(&bench.server) && !saved.contains("different numbers of rows"));
    let report: Value = serde_json::from_str(&saved).unwrap();
    let result = &report["results"][0];
    assert!((sum(&result["stages"], "points") - number(&result["change_percent"])).abs() < 1e-6, "{result}");
    assert!((number(&report["statements_per_transaction"]) - 1.6).abs() < 1e-9);
    let page = bench.finish(&mut bench.pgloop("report r.json")).ok();
    assert!(page.contains("red where it has more") && page.contains("ExecInitNode") && page.contains("<svg"));
}

#[test]
fn a_script_reads_rows_from_every_kind_of_data_file() {
    let Some(bench) = Bench::new() else { return };
    bench.write("s.sql", "CREATE TABLE t (id int PRIMARY KEY, name text); INSERT INTO t VALUES (1, 'schema');");
    bench.write("data/rows.sql", "COPY t FROM stdin;\r\n2\tcopy\r\n\\.\r\n\\copy t from 'it''s.csv' csv header\r\n");
    bench.write("data/it's.csv", "id,name\n3,\"file, quoted\"\n");
    // It divides by zero unless the rows are all there and analyzed, and their values come back.
    bench.write(
        "q.sql",
        "SELECT sum(id) AS ids, max(name) AS name FROM t \\gset t_\n\\set twice 2 * :t_ids\n\
         SELECT 1 / (:twice = 12 AND reltuples = 3)::int FROM pg_class WHERE relname = 't';\n",
    );
    for mode in ["simple", "prepared"] {
        let report =
            bench.run(&format!("--execute -T 0.1 -M {mode} --schema s.sql --data data/rows.sql -f q.sql")).json();
        assert_eq!((&report["statements_per_transaction"], &report["warnings"]), (&json!(2), &Value::Null));
    }
    bench.run("--execute --schema s.sql -f q.sql").fails(1, "q.sql:3: ");
    bench.write("data/it's.csv", "id,name\nthree,3\n");
    let ran = bench.run("--execute --schema s.sql --data data/rows.sql -f q.sql");
    ran.fails(2, "rows.sql:4: ");
    ran.fails(2, "(COPY t, line 2");
}

#[test]
fn pipelines_run_and_what_cannot_is_named() {
    let Some(bench) = Bench::new() else { return };
    let run = |flags: &str, script: &str| {
        bench.write("q.sql", script);
        bench.run(&format!("--execute --counts-only -f q.sql {flags}"))
    };
    run("-M extended", "\\startpipeline\nSELECT 1;\n\\syncpipeline\nSELECT 2;\nSELECT 1/0;\n\\endpipeline")
        .fails(1, "q.sql:5: ");
    run("", "SELECT 1 \\; SELECT FROM pgbench_tellers \\gset").fails(1, "expected one row, got 10");
    run("", "BEGIN; SELECT 1;").fails(1, "ends inside a transaction");
    run("", "COPY pgbench_history FROM STDIN").fails(1, "cannot COPY FROM STDIN");
    let ran = run("", "SET work_mem = '1MB'; TABLE pgbench_history");
    assert_eq!(ran.json()["warnings"], json!(["there are no rows in pgbench_history; --data loads some"]));
}

#[test]
fn an_export_runs_without_what_cannot_be_repeated() {
    let Some(bench) = Bench::new() else { return };
    let rows =
        "SELECT 1,6\nBEGIN,1\nDROP TABLE pgbench_tellers,1\nINSERT INTO pgbench_branches VALUES (7),1\nSELECT $1,1\n";
    bench.write("export.csv", &format!("query,calls\n{rows}"));
    let report = bench.run("--execute -T 0.1 -f export.csv").json();
    assert_eq!((&report["coverage"]["covered_calls"], &report["statements_per_transaction"]), (&json!(6), &json!(1)));
    bench.run("--execute -f export.csv --min-coverage 61").fails(1, "only 60.0% of the calls");
}

#[test]
fn times_need_no_extension() {
    let Some(bench) = Bench::new() else { return };
    let ran = bench.finish(bench.command("--execute -T 0.1").env("CC", "false"));
    assert!(ran.stderr.contains("false cannot build the extension"), "{ran:?}");
    let total = &ran.json()["servers"][0]["total"];
    assert!(total["pallocs"].is_null() && number(&total["ns"]) > 0.0, "{total}");
    bench.finish(bench.command("--execute --counts-only").env("CC", "false")).fails(2, "cannot build the extension");
}

#[test]
fn a_sort_takes_its_work_mem() {
    let Some(bench) = Bench::new() else { return };
    let peak = |work_mem| {
        let report = bench.run(&format!("sort --rows 20000 --work-mem {work_mem} --execute --counts-only")).json();
        number(&report["servers"][0]["total"]["peak_bytes"])
    };
    assert!(peak("256kB") < 600e3 && peak("8MB") > 20_000.0 * 64.0);
}

#[test]
fn an_experiment_on_releases_names_the_one_that_is_missing() {
    let Some(bench) = Bench::new() else { return };
    let text =
        bench.finish(bench.pgloop("experiments --thread 001 -T 0.01 --execute --server").arg(&bench.server)).ok();
    assert!(text.contains("Name a server of version 1"), "{text}");
}

#[test]
fn a_modules_static_function_does_not_make_a_server_stripped() {
    let Some(bench) = Bench::new() else { return };
    let reports =
        ["select-1", "queue --rows 50"].map(|name| bench.run(&format!("{name} --execute --counts-only")).json());
    let stacks = reports[0]["servers"][0]["stacks"].to_string();
    for report in &reports {
        assert_eq!(report["warnings"].to_string().contains("is stripped"), !stacks.contains("exec_simple_query"));
    }
}

#[test]
fn a_schema_may_share_a_name_with_pgbenchs() {
    let Some(bench) = Bench::new() else { return };
    bench.write("s.sql", "CREATE TABLE pgbench_accounts (aid int PRIMARY KEY)");
    bench.write("q.sql", "TABLE pgbench_accounts");
    let report = bench.run("--execute --counts-only --schema s.sql -f q.sql").json();
    assert!(report["warnings"].to_string().contains("there are no rows in pgbench_accounts"), "{report}");
}

#[test]
fn a_cheap_first_transaction_does_not_size_the_sample() {
    let Some(bench) = Bench::new() else { return };
    // After the rehearsals and the first that are watched, every second is large.
    bench.write("s.sql", "CREATE SEQUENCE s");
    bench.write(
        "q.sql",
        "SELECT sum(x::numeric) FROM nextval('s') n, generate_series(1, CASE WHEN n > 9 AND n % 2 = 0 THEN 6000 ELSE 1 END) x",
    );
    let report = bench.run("--execute --counts-only --schema s.sql -f q.sql").json();
    let pallocs = number(&report["servers"][0]["total"]["pallocs"]);
    assert!(report["warnings"].to_string().contains("the transactions are uneven"), "{}", report["warnings"]);
    bench.write("q.sql", "SELECT sum(x::numeric) FROM generate_series(1, 3000) x");
    let even = bench.run("--execute --counts-only -f q.sql").json();
    assert!((pallocs / number(&even["servers"][0]["total"]["pallocs"]) - 1.0).abs() < 0.1, "{pallocs}");
    assert!(!even["warnings"].to_string().contains("uneven"));
}

#[test]
fn the_schema_is_not_blamed_for_what_is_never_executed() {
    let Some(bench) = Bench::new() else { return };
    bench.write("export.csv", "query,calls\nSELECT $1,4\nBEGIN,3\nTABLE missing,2\nSELECT 1,1\n");
    let ran = bench.run("--execute -f export.csv");
    ran.fails(1, "export.csv:2: it has parameters, and --execute has no values for them\nEach statement");
    assert!(!ran.stderr.contains("--schema"), "{ran:?}");
}
