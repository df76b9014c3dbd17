//! `pgloop compare`. Only counts and forms are asserted, never times.

use serde_json::{Value, json};

use crate::support::{Folder, listed, on_sql, words};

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
    assert_eq!(
        (&report["placement_percent"], &report["stage"], &report["mode"]),
        (&0.0.into(), &"parse".into(), &"simple".into())
    );
}

#[test]
fn several_lists_give_every_combination() {
    let report = words("compare --stage parse --alloc aset,bump --xact lazy,eager -T 0.01 --format json").json();
    assert_eq!(report["baseline"], "aset+lazy");
    assert_eq!(names(&report), ["aset+eager", "bump+lazy", "bump+eager"]);
}

#[test]
fn only_different_code_gets_the_second_copy_as_its_control() {
    let lists = listed("lists");
    let (first, last) = (&lists[0], &lists[lists.len() - 1]);
    for other in [first, last] {
        let report = words(&format!("compare --stage parse --list {first},{other} -T 0.01 --format json")).json();
        assert_eq!(report["control"]["name"].as_str().unwrap().ends_with("compiled twice"), other != first);
    }
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn placement_is_sampled_or_else_allowed_for() {
    let lists = listed("lists");
    let (first, last) = (&lists[0], &lists[lists.len() - 1]);
    let flags = format!("compare analytic --list {first},{last} -T 0.01 --format json");
    let report = words(&flags).json();
    assert_eq!((&report["relinked"], &report["placement_percent"]), (&true.into(), &0.0.into()), "{report}");

    // A shuffled copy has no relocations left, so it is a program that cannot shuffle itself.
    let (folder, program) = (Folder::new(), pgloop_shuffle::Program::read(env!("CARGO_BIN_EXE_pgloop").as_ref()));
    let copy = folder.write_program("copy", program.unwrap().shuffle(7));
    let report = folder.run_program(&copy, &flags).json();
    assert_eq!(report["relinked"], false);
    assert!(report["why_not_relinked"].as_str().unwrap().contains("--emit-relocs"), "{report}");
    assert_eq!(report["placement_percent"].as_f64().unwrap() >= 2.5, first != last);
    assert!(folder.run_program(&copy, &flags.replace("json", "text")).ok().contains("not sampled"));

    // palloc ends a statement at its limit by unwinding, which a copy must still do.
    folder.run_program(&copy, "run sort --rows 100000000 --work-mem 16GB --alloc bump").fails(1, "53200");
    assert_eq!(folder.run_program(&copy, "show plan many-joins").ok(), words("show plan many-joins").ok());
}

#[test]
fn a_result_keeps_each_sample_and_counts_the_interruptions() {
    let report =
        words("compare --stage parse -b select-1@1000 -b long-in-list --alloc aset,bump -T 0.01 --format json").json();
    let (samples, shares) =
        (report["samples"]["taken"].as_array().unwrap(), report["samples"]["shares"].as_array().unwrap());
    assert_eq!(report["processes"], samples.len());
    assert_eq!(report["arms"][2], json!({ "name": "aset again", "counts_for": 0 }));
    let sum =
        |field: &dyn Fn(&Value) -> &Value| samples.iter().map(|sample| field(sample).as_f64().unwrap()).sum::<f64>();
    let ns = |arm: usize| {
        let mean = |at: usize| {
            sum(&|sample| &sample["strata"][at]["ns"][arm]) / sum(&|sample| &sample["strata"][at]["transactions"])
        };
        shares.iter().enumerate().map(|(at, share)| share.as_f64().unwrap() * mean(at)).sum::<f64>()
    };
    assert!(
        (100.0 * (2.0 * ns(1) / (ns(0) + ns(2)) - 1.0) - report["results"][0]["change_percent"].as_f64().unwrap())
            .abs()
            < 1e-6
    );
    assert_eq!(report["interruptions"]["batches"].as_f64(), Some(sum(&|sample| &sample["interruptions"]["batches"])));

    let statements = report["results"][0]["statements"].as_array().unwrap();
    let mut files: Vec<_> = statements.iter().map(|cause| cause["statement"]["file"].as_str()).collect();
    files.sort();
    // The rare statement is sure to be drawn only from a stratum of its own, which a busy machine may not give it.
    if shares.len() == 2 {
        assert_eq!(files, [None, Some("<builtin: long-in-list>"), Some("<builtin: select-1>")]);
    }
    assert!(files.contains(&None) && files.contains(&Some("<builtin: select-1>")), "{files:?}");
    assert!((statements.iter().map(|cause| cause["time_percent"].as_f64().unwrap()).sum::<f64>() - 100.0).abs() < 1e-6);
}

#[test]
fn a_loop_that_allocates_nothing_gets_an_explanation() {
    let arm = |flags| {
        words(&format!("compare -M prepared --stage rewrite {flags} --margin 1000 -T 0.01 --format json")).json()["results"][0].clone()
    };
    let idle = arm("--alloc aset,bump");
    assert_eq!(idle["verdict"], "inconclusive");
    assert!(idle["advice"].as_str().unwrap().contains("allocates nothing under --alloc"), "{idle}");
    assert!(arm("--alloc aset,bump --xact eager")["allocates_nothing"].is_null());
    words("compare -M prepared --stage rewrite --alloc aset,bump -T 0.01 --fail-if slower").ok();
    let gated = words("compare -M prepared --stage rewrite --alloc aset,bump -T 0.01 --fail-if slower,inconclusive");
    gated.fails(1, "--fail-if: bump is inconclusive");
    assert!(gated.stdout.contains("allocates nothing"), "{gated:?}");
}

#[test]
fn standard_input_reaches_the_children() {
    let report = on_sql("compare --stage parse --xact lazy,eager -T 0.01 --format json", "SELECT 1; VACUUM; SELECT 2");
    assert_eq!(report.json()["results"][0]["change_pallocs"], 4);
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
        assert_eq!(finding["checks"].is_null(), is_left_out);
    }
    let lazy = &findings[0];
    assert_eq!(lazy["thread"], "Deferring a transaction's first allocations (2014)");
    assert_eq!(lazy["checks"][0]["claimed"], json!({ "value": -3.5, "range": [-4.375, -2.625] }));
    assert_eq!(lazy["checks"][0]["interval"], lazy["comparisons"][0]["results"][0]["interval"]);
}
