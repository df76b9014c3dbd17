//! `pgloop compare`. Only counts and forms are asserted, never times.

use serde_json::Value;

use crate::support::{listed, on_sql, words};

fn names(report: &Value) -> Vec<&str> {
    report["results"].as_array().unwrap().iter().map(|arm| arm["name"].as_str().unwrap()).collect()
}

#[test]
fn arms_come_in_the_order_given_with_exact_counts() {
    let report = words("compare --stage parse --extra-pallocs 4,24,4 -T 0.01 --format json").json();
    assert_eq!((&report["format_version"], &report["baseline"]), (&1.into(), &"4".into()));
    assert_eq!(names(&report), ["24", "4"]);
    let arm = &report["results"][0];
    assert_eq!((&arm["change_pallocs"], &arm["change_bytes"]), (&20.into(), &640.into()));
    assert!(
        [&arm["interval"][0], &arm["change_percent"], &arm["interval"][1]].map(|x| x.as_f64().unwrap()).is_sorted()
    );
    assert_eq!(report["placement_percent"], 0.0);
}

#[test]
fn several_lists_give_every_combination() {
    let report = words("compare --stage parse --alloc aset,bump --xact lazy,eager -T 0.01 --format json").json();
    assert_eq!(report["baseline"], "aset+lazy");
    assert_eq!(names(&report), ["aset+eager", "bump+lazy", "bump+eager"]);
}

#[test]
fn only_different_code_gets_the_allowance_and_the_second_copy() {
    let lists = listed("lists");
    let (first, last) = (&lists[0], &lists[lists.len() - 1]);
    for other in [first, last] {
        let report = words(&format!("compare --stage parse --list {first},{other} -T 0.01 --format json")).json();
        assert_eq!(report["placement_percent"].as_f64().unwrap() > 0.0, other != first);
        assert_eq!(report["control"]["name"].as_str().unwrap().ends_with("compiled twice"), other != first);
    }
}

#[test]
fn standard_input_reaches_the_children() {
    let report = on_sql("compare --stage parse --xact lazy,eager -T 0.01 --format json", "SELECT 1; VACUUM; SELECT 2");
    assert_eq!(report.json()["results"][0]["change_pallocs"], 2);
}

#[test]
fn the_text_fits_72_columns() {
    let flags = "--alloc aset,generation-search-cached --extra-pallocs 0,1000 --xact lazy,eager";
    for flags in [flags, "sort --rows 100 --alloc aset,bump", "queue --rows 10 --alloc aset,bump"] {
        let text = words(&format!("compare --stage parse -T 0.01 {flags}")).ok();
        assert!(text.lines().all(|line| line.chars().count() <= 72) && text.contains("rustc"), "{text}");
    }
}

#[test]
fn what_cannot_work_is_refused_before_measuring() {
    words(&format!("compare --list {}", listed("lists")[0])).fails(2, "nothing to compare");
    words(&format!("compare --list {},nonesuch", listed("lists")[0])).fails(2, "no list is named");
    words("compare sort --list cons,array").fails(2, "make no lists");
    words("compare --alloc aset,bump -T 600 --save no/such/folder.json").fails(2, "its folder does not exist");
    on_sql("compare --alloc aset,bump -T 600", "SELEC 1").fails(1, "syntax error");
}

#[test]
fn experiments_give_each_claim_a_measurement_or_the_features_to_build() {
    let report = words("experiments --thread 003,004 -T 0.01 --format json").json();
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(findings.len(), 4);
    for finding in findings {
        let is_left_out = finding["agreement"] == "left_out";
        assert_eq!(finding["comparisons"].as_array().unwrap().is_empty(), is_left_out);
        assert_eq!(finding["why"].as_str().unwrap().contains("--features"), is_left_out);
    }
}
