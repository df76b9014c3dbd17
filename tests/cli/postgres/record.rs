//! `--record`, and pgloop's own designs beside a server.

use serde_json::Value;

use super::bench::Bench;
use crate::support::words;

const COUNTS: [&str; 5] = ["pallocs", "list_pallocs", "bytes", "frees", "repallocs"];

fn is_18(report: &Value) -> bool {
    report["servers"][0]["version"].as_str().unwrap().starts_with("18")
}

#[test]
fn a_trace_gives_the_counts_of_the_transactions_that_it_was_recorded_from() {
    let Some(bench) = Bench::new() else { return };
    bench.write("schema.sql", "CREATE TABLE hush (id int PRIMARY KEY, word text); INSERT INTO hush VALUES (1, 'a')");
    bench.write(
        "script.sql",
        "\\set n random(1, 3)\n\\if :n = 1\nUPDATE hush SET word = 'swordfish' WHERE id = :n;\n\\endif\n\
         SELECT word, count(*) FROM hush, generate_series(1, 20 * :n) GROUP BY word ORDER BY 2;",
    );
    for mode in ["simple", "extended", "prepared"] {
        let report = bench.run(&format!("--schema schema.sql -f script.sql -M {mode} --record mine.trace")).json();
        let replayed = bench.finish(&mut bench.pgloop("run -f mine.trace -t 100 --format json")).json();
        for (stage, real) in report["servers"][0]["stages"].as_object().unwrap() {
            for key in COUNTS {
                let [real, own] = [real, &replayed["stages"][stage]].map(|counts| counts[key].as_f64().unwrap());
                assert!((real - own).abs() < 1e-6, "{key} in {stage} under {mode}: {own} for {real}");
            }
        }
        let trace = std::fs::read_to_string(bench.path("mine.trace")).unwrap();
        assert!(["hush", "swordfish", "script.sql", &bench.server].iter().all(|own| !trace.contains(own)));
    }
    bench.run("--schema schema.sql -f script.sql --record script.sql").fails(2, "script.sql");
}

#[test]
fn counting_leaves_the_servers_own_hash_tables_alone() {
    let Some(bench) = Bench::new() else { return };
    bench.write("schema.sql", "CREATE TABLE parent (id int); CREATE TABLE child () INHERITS (parent);");
    // Each reference makes a hash table, and each depth is a new stack for the extension's own to grow by.
    let nested =
        |depth| format!("SELECT {}(SELECT max(id) FROM parent){};", "(SELECT ".repeat(depth), ")".repeat(depth));
    let joined = |count| format!("SELECT {} FROM parent;", vec!["(SELECT max(id) FROM parent)"; count].join(", "));
    bench.write("q.sql", &String::from_iter((1..12).flat_map(|size| [nested(size), joined(size)])));
    let report = bench.run("--servers-only --counts-only --schema schema.sql -f q.sql").json();
    let contexts = report["servers"][0]["contexts"].as_object().unwrap();
    assert_eq!(Vec::from_iter(contexts.keys().filter(|name| name.starts_with("pgloop"))), ["pgloop statement"]);
}

#[test]
fn sort_and_queue_make_a_servers_calls() {
    let Some(bench) = Bench::new() else { return };
    let cases = [
        ("sort --rows 20000 --work-mem 512kB", "--alloc bump", &["Caller tuples"][..]),
        ("queue --rows 1000", "", &["Change", "Tuples", "text conversion context"]),
    ];
    for (workload, design, contexts) in cases {
        let report = bench.run(&format!("{workload} --execute --counts-only")).json();
        let own = words(&format!("profile {workload} {design} --format json")).json();
        // Decoding also looks the table up, once.
        for key in ["pallocs", "frees"].into_iter().filter(|_| is_18(&report)) {
            let real = contexts.iter().map(|name| report["servers"][0]["contexts"][name][key].as_f64().unwrap());
            let (real, own) = (real.sum::<f64>(), own["total"][key].as_f64().unwrap());
            assert!((own..=1.15 * own).contains(&real), "{key} of {workload}: {own} for {real}");
        }
    }
}

#[test]
fn designs_are_compared_in_the_servers_rounds() {
    let Some(bench) = Bench::new() else { return };
    for how in ["", "--execute -M extended"] {
        let report = bench.run(&format!("{how} --extra-pallocs 0,64 -T 0.5 --save r.json")).json();
        let [arm] = &report["pgloop"]["results"].as_array().unwrap()[..] else { panic!("{report}") };
        assert!(arm["name"] == "64" && arm["change_pallocs"] == 64 && arm["change_ns"].is_number(), "{arm}");
        assert!(report["pgloop"]["processes"].as_u64() >= report["server_starts"].as_u64());
        assert!(bench.finish(&mut bench.pgloop("report r.json")).ok().contains("pgloop, in the same rounds"));
    }
    bench.run("--alloc aset,bump --counts-only").fails(2, "--counts-only does not go with a list for --alloc");
}

#[test]
fn advice_on_the_time_of_designs_allows_for_the_servers_part() {
    let Some(bench) = Bench::new() else { return };
    let report = bench.run("--extra-pallocs 0,64 -T 2").json();
    let warnings = report["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str);
    for advice in warnings.filter_map(|warning| warning.split_once("samples were taken; -T ")) {
        assert!(advice.1.split(' ').next().unwrap().parse::<f64>().unwrap() >= 4.0, "{advice:?}");
    }
}

#[test]
fn a_trace_says_what_it_has_of_its_workload() {
    let Some(bench) = Bench::new() else { return };
    let replay = || bench.finish(&mut bench.pgloop("run -f k.trace -t 1 --format json")).json();
    bench.write("one.sql", "SELECT 1");
    bench.write("three.sql", "SELECT 1; SELECT 2; SELECT 3;");
    bench.run("--record k.trace --keep 1 -f one.sql@3 -f three.sql").ok();
    let result = replay();
    assert_eq!(result["statements_per_transaction"], 1);
    assert!((70.0..75.001).contains(&result["kept_percent"].as_f64().unwrap()), "{result}");

    bench.write("export.csv", "query,calls\nSELECT 1,1\nBEGIN,3\n");
    bench.run("--record k.trace -f export.csv --min-coverage 0").ok();
    let result = replay();
    assert!(result["coverage"]["percent"] == 25.0 && result["kept_percent"].is_null(), "{result}");
}
