//! Flags, exit statuses and output streams.

use std::process::Stdio;

use crate::support::{command, listed, on_sql, words};

#[test]
fn a_combination_that_cannot_work_says_why() {
    let cases = [
        ("run --palloc inline", "--palloc inline needs --alloc bump"),
        ("run --alloc aset,bump", "--alloc takes one value here"),
        ("run --alloc slob", "no allocator is named \"slob\"; there are aset, aset-15"),
        ("run --list rope", "no list is named \"rope\""),
        ("run --list cons --palloc macro", "only for the lists array and slim"),
        ("run -t 1 -T 1", "cannot be used with"),
        ("run -t 0", "invalid value '0'"),
        ("run -T nan", "a positive number of seconds"),
        ("run --work-mem 64MB", "--work-mem is for the sort workload"),
        ("run sort -M prepared", "-M does not go with sort"),
        ("check queue", "the queue workload has no statements"),
        ("show plan --stage parse", "stops before that tree is made"),
        ("run nothing", "no built-in workload is named \"nothing\""),
        ("run nothing", "sort, queue, real-select-only, real-tpcb-like"),
        ("run real", "it may be real-select-only, real-tpcb-like"),
        ("run -b real-select-only@2", "real-select-only runs no SQL, so it cannot be part of a mix"),
        ("run README.md", "pass it with -f"),
        ("run -f missing.sql", "missing.sql"),
        ("check --schema missing.sql", "missing.sql"),
    ];
    for (arguments, message) in cases {
        let ran = words(arguments);
        ran.fails(2, message);
        assert_eq!(ran.stdout, "", "{arguments}");
    }
}

#[test]
fn an_absent_layout_names_its_feature() {
    let (present, absent) = (listed("lists"), listed("absent_lists"));
    assert_eq!(present.len() + absent.len(), 14);
    for name in absent {
        words(&format!("run --list {name}")).fails(2, &format!("--features list-{name}"));
    }
}

#[test]
fn bad_sql_gets_the_form_that_psql_gives_it() {
    let ran = on_sql("check", "SELECT 1;\n\nSELECT é,\n       FROM t;\n");
    ran.fails(1, "1 of 2 statements failed");
    let expected = "ERROR:  42601: syntax error at or near \"FROM\"\nLINE 4:        FROM t\n               ^\n";
    assert!(ran.stderr.contains(expected), "{}", ran.stderr);
}

#[test]
fn run_checks_before_it_times() {
    let ran = on_sql("run --stage parse -T 1000", "SELECT 1; SELEC 2;");
    ran.fails(1, "1 statement failed, so nothing was run");
    assert_eq!(ran.stdout, "");
}

#[test]
fn each_statement_has_a_line_whatever_becomes_of_it() {
    let ran = on_sql("show parse --format json", "VACUUM; /* é */ SELECT 'é' 1; BEGIN");
    let lines = ran.json_lines();
    assert_eq!(lines[0].to_string(), r#"{"skipped":"VACUUM"}"#);
    assert_eq!((&lines[1]["error"]["sqlstate"], &lines[1]["error"]["position"]), (&"42601".into(), &12.into()));
    assert_eq!(lines[2]["TransactionStmt"]["kind"], "TRANS_STMT_BEGIN");
    ran.fails(1, "skipped 1 utility statement");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command(&["show", "parse", "long-in-list"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    for arguments in [&["list"][..], &["--help"], &["show", "parse", "long-in-list"]] {
        let output = command(arguments).stdout(std::fs::File::create("/dev/full").unwrap()).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).starts_with("error: cannot write the results"));
    }
}

#[test]
fn a_prefix_names_any_built_in_workload() {
    for (prefix, name) in [("sor --rows 9", "sort"), ("real-sel", "real-select-only"), ("se", "select-only")] {
        assert_eq!(words(&format!("run {prefix} -t 1 --format json")).json()["workload"], name);
    }
}
