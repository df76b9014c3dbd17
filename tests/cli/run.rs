//! `pgloop run`: its counts, which are exact. Nothing here depends on a time.

use serde_json::Value;

use crate::support::{listed, on_sql, words};

fn run(arguments: &str) -> Value {
    words(&format!("run -t 3 --format json {arguments}")).json()
}

fn total(report: &Value, key: &str) -> f64 {
    report["stages"].as_object().unwrap().values().map(|stage| stage[key].as_f64().unwrap()).sum()
}

#[test]
fn parsing_the_pgbench_statement_makes_a_servers_lists() {
    for list in listed("lists") {
        let expected = match list.as_str() {
            "cons" => 12,
            "slim" => 0,
            _ => 6,
        };
        assert_eq!(run(&format!("--list {list}"))["stages"]["parse"]["list_pallocs"], expected, "{list}");
    }
}

#[test]
fn the_report_has_the_keys_of_the_contract() {
    let report = run("--stage rewrite");
    assert_eq!((&report["format_version"], &report["transactions"]), (&1.into(), &3.into()));
    assert!(report["ns_per_transaction"].as_f64().unwrap() > 0.0);
    let stages = report["stages"].as_object().unwrap();
    assert_eq!(Vec::from_iter(stages.keys()), ["transaction", "parse", "analyze", "rewrite"]);
    assert!(stages.values().all(|stage| ["pallocs", "list_pallocs", "bytes"].iter().all(|key| stage[key].is_u64())));
    assert_eq!(report["total"]["pallocs"].as_f64(), Some(total(&report, "pallocs")));
}

#[test]
fn the_text_report_has_each_stage_and_a_subtotal() {
    let text = words("run --repeat 10 -S -n").ok();
    let labels = text
        .lines()
        .skip_while(|line| !line.starts_with("stage"))
        .take_while(|line| !line.is_empty())
        .map(|line| line.split("  ").next().unwrap());
    assert_eq!(
        Vec::from_iter(labels),
        ["stage", "transaction", "parse", "analyze", "rewrite", "through rewrite", "plan", "total"]
    );
}

#[test]
fn a_count_is_for_each_client() {
    let report = run("-c 5 -j 2");
    assert_eq!((&report["transactions"], &report["threads"]), (&15.into(), &2.into()));
    assert_eq!(report["total"], run("")["total"]);
}

#[test]
fn a_mix_is_counted_by_its_weights() {
    let [one, other, mix] = ["select-1", "four-columns", "-b select-1@3 -b four-columns@1"].map(run);
    assert_eq!(total(&mix, "pallocs"), 0.75 * total(&one, "pallocs") + 0.25 * total(&other, "pallocs"));
}

#[test]
fn utility_statements_are_skipped_and_counted() {
    let ran = on_sql("run -t 1 --format json", "BEGIN; VACUUM; SELECT 1; ANALYZE; COMMIT");
    assert!(ran.stderr.contains("skipped 2 utility statements"), "{ran:?}");
    let report = ran.json();
    assert_eq!((&report["skipped"], &report["statements_per_transaction"]), (&2.into(), &3.into()));
    on_sql("run", "VACUUM").fails(1, "nothing to run");
}

#[test]
fn a_statement_that_fails_later_stops_the_loop_with_its_line() {
    on_sql("run -t 100000000 -c 2 -j 2", "\\set n :client_id + 1\nSELECT 1 ORDER BY :n")
        .fails(1, "<stdin>:2: ERROR:  42P10");
}

#[test]
fn sort_and_queue_run_on_every_allocator() {
    for allocator in listed("allocators").into_iter().chain(listed("one_size_allocators")) {
        let sort = run(&format!("sort --rows 5000 --work-mem 64kB --shuffled --alloc {allocator}"));
        assert_eq!(sort["stages"]["sort"]["pallocs"], 5000, "{allocator}");
        assert!(sort["sort"]["runs"].as_u64().unwrap() > 6 && sort["sort"]["merge_passes"] == 2, "{sort}");
        let queue = run(&format!("queue --rows 400 --alloc {allocator}"));
        assert_eq!(
            [&queue["stages"]["queue"]["pallocs"], &queue["stages"]["queue"]["frees"]],
            [14 * 400, 2 * 400],
            "{allocator}"
        );
    }
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_large_statement_does_not_fault_its_pages_in_on_every_pass() {
    let page_faults = |transactions: &str| {
        // The field is the faults of the shell's finished children.
        let script = r#""$0" run -b many-joins -t "$1" > /dev/null && cut -d ' ' -f 11 /proc/$$/stat"#;
        let arguments = ["-c", script, env!("CARGO_BIN_EXE_pgloop"), transactions];
        let output = std::process::Command::new("sh").args(arguments).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().parse::<i64>().unwrap()
    };
    // A trimmed heap takes over 200 for each.
    let for_twenty_more = page_faults("22") - page_faults("2");
    assert!(for_twenty_more < 1000, "{for_twenty_more}");
}
