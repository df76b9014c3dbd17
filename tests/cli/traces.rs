//! Replaying traces, with no server.

use serde_json::{Value, json};

use crate::support::{Folder, listed, on_sql, words};

/// As the first release with traces wrote it. It is never recorded again.
const VERSION_1: &str = include_str!("../traces/version-1.json");

fn total(result: &Value, key: &str) -> f64 {
    result["stages"].as_object().unwrap().values().map(|stage| stage[key].as_f64().unwrap()).sum()
}

#[test]
fn the_built_in_traces_have_a_servers_counts() {
    let expected = [("real-select-only", [227.0, 332.0, 58.0]), ("real-tpcb-like", [1261.0, 1919.0, 357.0])];
    for (workload, counts) in expected {
        for (mode, count) in ["simple", "extended", "prepared"].into_iter().zip(counts) {
            let result = words(&format!("run {workload} -M {mode} -t 3 -c 2 --format json")).json();
            assert!((total(&result, "pallocs") / count - 1.0).abs() < 0.02, "{result}");
            assert_eq!((&result["transactions"], &result["mode"]), (&json!(6), &json!(mode)));
            assert_eq!(result["total"]["pallocs"].as_f64(), Some(total(&result, "pallocs")));
        }
    }
}

#[test]
fn every_allocator_makes_the_same_calls_and_can_go_on_for_long() {
    let calls =
        |result: &Value| ["pallocs", "list_pallocs", "bytes", "frees", "repallocs"].map(|key| total(result, key));
    let expected = calls(&words("profile real-tpcb-like -M extended --format json").json());
    for allocator in listed("allocators").into_iter().chain(listed("one_size_allocators")) {
        let result = words(&format!("run real-tpcb-like -M extended --alloc {allocator} -t 20 --format json")).json();
        assert_eq!(calls(&result), expected, "{allocator}");
        // Contexts that are never reset would grow without end under the first two, and have many sizes.
        let is_partly = matches!(allocator.as_str(), "bump" | "aset-nofree" | "slab");
        assert_eq!(result["alloc_percent"] != 100.0, is_partly, "{allocator}");
    }
}

#[test]
fn version_1_opens_whole_however_it_was_saved() {
    let compact = serde_json::from_str::<Value>(VERSION_1).unwrap().to_string();
    for text in [VERSION_1.to_owned(), format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n")), compact] {
        let profile = on_sql("profile --by site --format json", &text).json();
        let (pallocs, list_pallocs, bytes, list_bytes) = (58, 3, 41_982, 192);
        let expected = json!({
            "pallocs": pallocs, "list_pallocs": list_pallocs, "bytes": bytes, "list_bytes": list_bytes,
            "consumed_bytes": 44_608, "peak_bytes": 40_136, "repallocs": 0, "frees": 26,
        });
        assert_eq!((&profile["total"], &profile["trace_of"]), (&expected, &json!("18.6")));
        assert!(profile["sites"].as_array().unwrap().iter().any(|site| site["function"] == "btbeginscan"));
    }
}

#[test]
fn a_damaged_trace_is_refused_with_the_cause() {
    let changed = |change: fn(&mut Value)| {
        let mut trace: Value = serde_json::from_str(VERSION_1).unwrap();
        change(&mut trace);
        serde_json::to_string_pretty(&trace).unwrap()
    };
    let with_event = |event: &str| VERSION_1.replacen("\"events\": [\n", &format!("\"events\": [\n\"{event}\",\n"), 1);
    let cases = [
        (VERSION_1[..VERSION_1.len() / 2].to_owned(), "the trace is damaged: EOF while parsing"),
        (format!("// mine\n{VERSION_1}"), "the trace is damaged: expected value at line 1"),
        (changed(|trace| trace["format_version"] = json!(2)), "has format_version 2, and this pgloop reads traces"),
        (changed(|trace| trace["transactions"] = json!([])), "it has no transactions"),
        (changed(|trace| trace["transactions"][0]["share"] = json!(0.5)), "shares do not add up"),
        (changed(|trace| trace["sites"][0]["stage"] = json!("lunch")), "unknown stage"),
        (changed(|trace| trace["contexts"][0]["first_block"] = json!(0)), "checksum does not match"),
        (VERSION_1.replacen(" 27352", " 27353", 1), "checksum does not match"),
        (with_event("palloc 0 0"), "expected an event, such as \"palloc 12 0 64\" at line"),
        (with_event("pfree 0 0"), "event 1 of transaction 1: the chunk does not exist"),
        (with_event("palloc 9999 0 8"), "the site does not exist"),
        (with_event("palloc 0 9999 8"), "the context does not exist"),
        (with_event("delete 0 0"), "the context is one that lasts"),
        (with_event("create 0 0"), "exists already"),
        (with_event("palloc 0 0 4000000000"), "past the limit of 1 GiB"),
    ];
    cases.iter().for_each(|(text, cause)| on_sql("run -t 1", text).fails(2, cause));
}

#[test]
fn what_a_trace_cannot_answer_is_refused() {
    words("run real-select-only --stage parse").fails(2, "--stage does not go with a trace");
    words("compare real-select-only --extra-pallocs 0,4").fails(2, "--extra-pallocs does not go with a trace");
    words("profile real-select-only --by length").fails(2, "not their lengths");
    words("check real-select-only").fails(2, "has no statements");
    on_sql("check", VERSION_1).fails(2, "a trace has no statements");
    on_sql("run -S", VERSION_1).fails(2, "with no other workload");
    on_sql("run -M extended", VERSION_1).fails(2, "-M extended does not go with a trace of -M prepared");
    if listed("lists").len() > 1 {
        on_sql("compare", VERSION_1).fails(2, "layouts cannot be compared on a trace");
    }
}

#[test]
fn allocators_are_compared_on_a_trace_and_the_result_is_drawn() {
    let folder = Folder::new();
    folder.write("mine.trace", VERSION_1);
    let ran = folder.run("compare -f mine.trace --alloc aset,bump --first-block 8kB,64kB -T 0.2 --save r.json");
    assert!(ran.stderr.contains("of the pallocs; the others' contexts keep the server's allocator"), "{ran:?}");
    let text = ran.ok();
    assert!(text.contains("bump+64kB") && text.contains("from a trace of 18.6"), "{text}");
    folder.run("profile -f mine.trace --save p.json").ok();
    assert!(folder.run("report r.json p.json").ok().contains("btbeginscan"));
}

#[test]
fn a_small_part_of_the_pallocs_is_not_shown_as_none() {
    let command = "run real-tpcb-like --alloc slab -t 1";
    let percent = words(&format!("{command} --format json")).json()["alloc_percent"].as_f64().unwrap();
    assert!((0.1..1.0).contains(&percent), "{percent}");
    assert!(words(command).ok().contains(&format!("for 0.{}% of the pallocs", (percent * 10.0).floor())));
}
