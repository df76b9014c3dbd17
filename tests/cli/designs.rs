//! Every design in this build. `.ci/run` also runs this on a binary with `--all-features`.

use std::collections::BTreeMap;
use std::fmt::Write;

use pgloop::layout::{Array, Cons, Prealloc4, Slim};
use pgloop_list::Methods;
use serde_json::Value;

use crate::support::{listed, words};

const MIX: &str = "-b analytic -b views -b tpcb-like -b long-arguments";

#[test]
fn every_layout_on_every_allocator_gives_the_same_plans() {
    let expected = words(&format!("show plan -v {MIX}")).ok();
    for list in listed("lists") {
        for allocator in listed("allocators") {
            assert_eq!(
                words(&format!("show plan -v {MIX} --list {list} --alloc {allocator}")).ok(),
                expected,
                "{list} on {allocator}"
            );
        }
    }
}

/// The layout and the form of palloc of each timed copy.
fn copies() -> Vec<(String, String)> {
    let (inventory, text) = (words("list --format json").json(), |name: &Value| name.as_str().unwrap().to_owned());
    let forms = inventory["pallocs"].as_array().unwrap().iter();
    forms
        .flat_map(|form| form["lists"].as_array().unwrap().iter().map(|list| (text(list), text(&form["name"]))))
        .collect()
}

#[test]
fn every_form_of_palloc_makes_the_same_allocations() {
    for (list, form) in copies().into_iter().filter(|(_, form)| form != "function") {
        for allocator in if form == "inline" { &["bump"][..] } else { &["aset", "bump"] } {
            let profile =
                |form| words(&format!("profile {MIX} --list {list} --alloc {allocator} --palloc {form}")).ok();
            assert_eq!(profile(&*form), profile("function"), "{list} with {form} on {allocator}");
        }
    }
}

/// Stages are counted in a timed copy, and sites in the one that also shows plans.
#[test]
fn every_timed_copy_allocates_as_the_untimed_one_does() {
    for (list, form) in copies() {
        let flags = format!("-b views -b tpcb-like --list {list} --alloc bump --palloc {form}");
        let profile = words(&format!("profile {flags} --by site --format json")).json();
        for key in ["pallocs", "bytes"] {
            let sites: f64 = profile["sites"].as_array().unwrap().iter().map(|site| site[key].as_f64().unwrap()).sum();
            assert!((sites - profile["total"][key].as_f64().unwrap()).abs() < 1e-6, "{key} of {flags}");
        }
    }
}

#[test]
fn every_timed_copy_answers_alike() {
    let check = format!("check --stage plan {MIX}");
    let expected = words(&format!("{check} --verify")).ok();
    for (list, form) in copies() {
        assert_eq!(
            words(&format!("{check} --list {list} --alloc bump --palloc {form}")).ok(),
            expected,
            "{list} with {form}"
        );
    }
}

#[test]
fn sizes_reach_the_contexts_and_are_refused_where_they_would_change_nothing() {
    let consumed = |flags: &str| {
        let result = words(&format!("run analytic -t 1 {flags} --format json")).json();
        (result["total"]["consumed_bytes"].as_u64().unwrap(), result["chunk_limit"].as_u64())
    };
    // A chunk with a block of its own is rounded only to 8, as under aset-nofree.
    assert!(consumed("--chunk-limit 0").0 < consumed("").0);
    assert_eq!(consumed("--chunk-limit 0.5KB --first-block 64kb"), (consumed("--chunk-limit 512").0, Some(512)));
    words("run --first-block 64").fails(2, "--first-block is a multiple of 8 bytes, from 1kB");
    words("run --first-block 64kB --max-block 16kB").fails(2, "larger than --max-block");
    words("run --chunk-limit lots").fails(2, "unknown unit");
    words("run --alloc malloc --max-block 1MB").fails(2, "--max-block changes nothing under --alloc malloc");
    words("compare --alloc bump --chunk-limit 64,128").fails(2, "--chunk-limit changes nothing under --alloc bump");
    for command in ["run --alloc slab", "check --alloc slab", "compare --alloc aset,slab"] {
        words(command).fails(2, "--alloc slab holds chunks of one size");
    }
}

#[test]
fn a_sort_frees_its_tuples_only_as_15_does_and_only_to_write_them() {
    let frees = |flags: &str| {
        words(&format!("profile sort --work-mem 512kB {flags} --format json")).json()["total"]["frees"].clone()
    };
    assert_eq!(frees("--rows 20000 --alloc generation-15"), 20_000);
    for flags in ["--rows 3000 --alloc generation-15", "--rows 20000 --alloc generation", "--rows 20000 --alloc slab"] {
        assert_eq!(frees(flags), 0, "{flags}");
    }
}

#[test]
fn a_histogram_costs_the_sum_of_its_lists() {
    let layouts = [Methods::of::<Cons>(), Methods::of::<Array>(), Methods::of::<Slim>(), Methods::of::<Prealloc4>()];
    let costs = pgloop_measure::layout_costs(&layouts, &BTreeMap::from([(1, 10.0), (6, 0.5)]));
    let pallocs = |layout| costs.iter().find(|cost| cost.layout == layout).unwrap().pallocs;
    assert_eq!(["cons", "array", "slim", "prealloc4"].map(pallocs), [23.5, 11.0, 0.5, 11.5]);
}

#[test]
fn no_two_layouts_allocate_alike() {
    let mut seen = BTreeMap::new();
    for list in listed("lists") {
        let total = &words(&format!("profile analytic --list {list} --format json")).json()["total"];
        assert_eq!(
            seen.insert((total["bytes"].as_u64(), total["list_pallocs"].as_u64()), list.clone()),
            None,
            "{list}"
        );
    }
}

#[test]
fn slim_takes_at_most_half_of_what_array_takes() {
    if !["array", "slim"].iter().all(|wanted| listed("lists").iter().any(|list| list == wanted)) {
        return;
    }
    for workload in ["select-only", "analytic"] {
        let [array, slim] =
            ["array", "slim"].map(|list| words(&format!("profile {workload} --list {list} --format json")).json());
        for key in ["list_pallocs", "list_bytes"] {
            assert!(
                2 * slim["total"][key].as_u64().unwrap() <= array["total"][key].as_u64().unwrap(),
                "{key} of {workload}"
            );
        }
    }
}

/// Counts repeat exactly, so any change in them is a diff to review: `cargo insta review`, or `INSTA_UPDATE=always`.
#[test]
fn the_counts_of_the_built_in_workloads_are_as_committed() {
    for list in listed("lists").into_iter().filter(|list| ["cons", "array", "slim"].contains(&list.as_str())) {
        let mut table = format!(
            "{:16} {:12} {:>8} {:>8} {:>9} {:>6}\n",
            "workload", "stage", "pallocs", "by lists", "bytes", "frees"
        );
        for workload in listed("workloads").into_iter().filter(|workload| workload != "sort") {
            let profile = words(&format!("profile {workload} --list {list} --format json")).json();
            for (stage, counts) in
                profile["stages"].as_object().unwrap().iter().filter(|(stage, _)| *stage != "transaction")
            {
                let [pallocs, lists, bytes, frees] =
                    ["pallocs", "list_pallocs", "bytes", "frees"].map(|key| counts[key].as_u64().unwrap());
                writeln!(table, "{workload:16} {stage:12} {pallocs:8} {lists:8} {bytes:9} {frees:6}").unwrap();
            }
        }
        insta::assert_snapshot!(format!("counts_{list}"), table);
    }
}
