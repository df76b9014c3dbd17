//! `pgloop profile`.

use serde_json::{Value, json};

use crate::support::{listed, on_sql, pgloop, pgloop_with_input, words};

fn sum(rows: &Value, key: &str, wanted: impl Fn(&Value) -> bool) -> u64 {
    rows.as_array().unwrap().iter().filter(|row| wanted(row)).map(|row| row[key].as_u64().unwrap()).sum()
}

#[test]
fn sites_add_up_to_the_stage_counts() {
    for list in listed("lists") {
        let profile =
            words(&format!("profile --by site tpcb-like -M extended --xact eager --list {list} --format json")).json();
        for (stage, counts) in profile["stages"].as_object().unwrap() {
            let in_stage = |site: &Value| site["stage"] == *stage;
            assert_eq!(sum(&profile["sites"], "pallocs", in_stage), counts["pallocs"], "{stage}");
            assert_eq!(sum(&profile["sites"], "bytes", in_stage), counts["bytes"], "{stage}");
            assert_eq!(
                sum(&profile["sites"], "pallocs", |site| in_stage(site) && site["by_list"] == true),
                counts["list_pallocs"]
            );
        }
        assert_eq!(sum(&profile["sites"], "pallocs", |site| !site["function"].as_str().unwrap().contains("::")), 0);
        assert_eq!(sum(&profile["sites"], "pallocs", |site| site["kind"] == "list"), 0);
    }
}

#[test]
fn a_site_names_the_function_that_asked() {
    let profile = on_sql("profile --by site --stage parse --format json", "SELECT 1, 2, 3, 4, 5, 6").json();
    let in_target = |site: &Value| site["function"] == "parser::grammar::select::target" && site["kind"] == "node";
    assert_eq!(sum(&profile["sites"], "pallocs", in_target), 6, "{}", profile["sites"]);
    let in_target_list =
        |site: &Value| site["function"] == "parser::grammar::select::target_list" && site["by_list"] == true;
    assert!(sum(&profile["sites"], "pallocs", in_target_list) > 0, "{}", profile["sites"]);
}

#[test]
fn folded_stacks_add_up_and_start_with_the_stage() {
    let folded = words("profile --by site --folded").ok();
    let rows: Vec<_> = folded.lines().map(|line| line.rsplit_once(' ').unwrap()).collect();
    assert!(
        rows.iter()
            .all(|(stack, _)| ["parse;", "analyze;", "rewrite;", "plan;"].iter().any(|stage| stack.starts_with(stage)))
    );
    let pallocs: u64 = rows.iter().map(|(_, pallocs)| pallocs.parse::<u64>().unwrap()).sum();
    assert_eq!(pallocs, words("profile --format json").json()["total"]["pallocs"]);
}

#[test]
fn lengths_and_operations_are_those_of_the_statement() {
    // The statements, the target list, and the three arguments.
    let sql = "SELECT coalesce(1, 2, 3)";
    let profile = on_sql("profile --by length --stage parse --format json", sql).json();
    let lengths =
        json!([{ "length": 1, "lists": 2, "through_rewrite": 2 }, { "length": 3, "lists": 1, "through_rewrite": 1 }]);
    assert_eq!(profile["lengths"], lengths);
    let spends = |list: &str| sum(&profile["layouts"], "pallocs", |layout| layout["list"] == list);
    assert_eq!(["cons", "array", "slim"].map(spends), [8, 3, 1]);

    let profile = on_sql("profile --by operation --stage parse --format json", sql).json();
    let calls = |name: &str| sum(&profile["operations"], "calls", |row| row["operation"] == name);
    assert_eq!(["create", "append", "copy"].map(calls), [3, 2, 0]);
    assert_eq!(sum(&profile["operations"], "pallocs", |_| true), profile["total"]["list_pallocs"]);
}

#[test]
fn each_statement_has_its_line_with_list_lengths() {
    let lines = on_sql("profile --by statement --format json", "SELECT 1; VACUUM; SELECT nope; SELECT 1").json_lines();
    assert_eq!(lines[0]["parse"]["list_lengths"], json!({ "1": 2 }));
    assert_eq!((&lines[1], &lines[2]["error"]["sqlstate"]), (&json!({ "skipped": "VACUUM" }), &json!("42703")));
    assert_eq!(lines[0], lines[3]);
}

#[test]
fn every_table_has_the_subtotal() {
    for by in ["stage", "statement", "site", "length", "operation"] {
        assert!(words(&format!("profile --by {by}")).ok().contains("through rewrite"), "{by}");
    }
}

#[test]
fn the_gate_fails_on_growth_and_names_the_sites() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("base.json");
    let saved = path.to_str().unwrap();
    let profile =
        |flags: &[&str], sql| pgloop_with_input(&[&["profile", "--stage", "parse", "-f", "-"], flags].concat(), sql);
    profile(&["--save", saved], "SELECT 1, 2").ok();
    profile(&["--against", saved], "SELECT 3, 4").ok();
    profile(&["--against", saved], "SELECT 1").ok();
    profile(&["--against", saved, "--max-increase", "200%"], "SELECT 1, 2, 3").ok();
    let grown = profile(&["--against", saved, "--max-increase", "1"], "SELECT 1, 2, 3");
    grown.fails(1, "pallocs and bytes grew by more than 1%");
    assert!(grown.stderr.contains("parse: parser::"), "{grown:?}");

    for (content, message) in
        [("{\"format_version\": 2}", "use a newer pgloop"), ("{\"format_ver", "damaged"), ("", "damaged")]
    {
        std::fs::write(&path, content).unwrap();
        pgloop(&["profile", "--against", saved]).fails(2, message);
    }
    words("profile --save no/such/folder.json").fails(2, "cannot be written");
}

#[test]
fn sites_lead_with_what_matters() {
    let text = words("profile --by site analytic").ok();
    assert!(!text.contains(" 0.0%") && text.lines().count() < 120, "{text}");
    let labels: Vec<_> = text.lines().filter_map(|line| line.split_whitespace().next()).collect();
    assert!(labels.windows(2).all(|pair| pair != ["node", "node"]), "{text}");
    assert!(words("profile --by site analytic --top 0").ok().lines().count() > 400);
}

#[test]
fn the_subtotal_of_the_sites_is_that_of_the_stages() {
    for flags in ["real-select-only", "-M extended", "-M prepared"] {
        let expected = &words(&format!("profile {flags} --format json")).json()["through_rewrite"]["pallocs"];
        let text = words(&format!("profile {flags} --by site")).ok();
        let root = text.lines().find(|line| line.starts_with("palloc ")).unwrap();
        assert_eq!(root.split_whitespace().last().unwrap(), expected.to_string(), "{flags}");
    }
    assert!(!words("profile sort --rows 10 --by site").ok().contains("through rewrite"));
}

#[test]
fn a_closures_pallocs_are_those_of_the_function_that_it_is_in() {
    let profile = words("profile -M extended --by site --format json").json();
    let of = |function: &str| sum(&profile["sites"], "pallocs", |site| site["function"] == function);
    assert_eq!(["driver::engine::in_phase", "driver::stages::within", "driver::protocol::of"].map(of), [0; 3]);
    let askers = ["plan_cache::build", "plan_cache::prepare", "portal::bind", "protocol::describe"];
    assert!(askers.iter().all(|asker| of(&format!("driver::{asker}")) > 0), "{}", profile["sites"]);
}

#[test]
fn a_statements_line_is_its_part_of_the_whole_in_every_mode() {
    for flags in ["-M simple", "-M extended", "-M prepared", "-M prepared --stage rewrite"] {
        let command = format!("profile -b select-only -b hash-partitions {flags} --format json");
        let (whole, lines) = (words(&command).json(), words(&format!("{command} --by statement")).json_lines());
        assert_eq!(lines.len(), 2);
        for (line, name) in lines.iter().zip(["<builtin: select-only>", "<builtin: hash-partitions>"]) {
            let part = whole["statements"].as_array().unwrap().iter().find(|part| part["file"] == name).unwrap();
            for key in ["pallocs", "bytes"] {
                let own: f64 = line.as_object().unwrap().values().map(|phase| phase[key].as_f64().unwrap()).sum();
                assert_eq!(part[key].as_f64(), Some(own / 2.0), "{key} of {name} with {flags}");
            }
        }
    }
}

#[test]
fn a_result_names_the_flags_that_bear_on_it() {
    let heading = |flags: &str| words(&format!("profile {flags}")).ok().lines().next().unwrap().to_owned();
    assert_eq!(heading("real-select-only"), "One transaction of real-select-only, with --alloc aset");
    assert_eq!(heading("queue --rows 10"), "One transaction of queue, with --alloc slab");
    let flags = "--first-block 65536 --chunk-limit 0 --xact eager --extra-pallocs 2";
    assert!(heading(flags).contains("with --list ") && heading(flags).ends_with(flags), "{}", heading(flags));
    assert_eq!(words(&format!("profile {flags} --format json")).json()["first_block"], 65536);
    let text = words("compare real-select-only --first-block 64kB --alloc aset,bump -T 0.1").ok();
    assert!(text.contains("\nall arms   --palloc function --first-block 65536\n"), "{text}");
}
