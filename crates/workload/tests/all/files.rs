//! Telling formats apart, and files as editors save them.

use pgloop_workload::{Input, InputFormat, Options, ScriptError, Workload};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{options, read, sample, texts, utf16};

fn read_as(format: InputFormat, name: &str, text: &str) -> Option<Workload> {
    let input = Input::Bytes { name: name.into(), bytes: text.into(), weight: 1 };
    Workload::load(&[input], &Options { format: Some(format), ..options(&[]) }).ok()
}

#[test]
fn editors_change_nothing() {
    let text = "\\set a 1\nSELECT 'é', :a;\n\nSELECT 2";
    for bytes in [
        format!("\u{FEFF}{text}").into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        utf16(text),
    ] {
        assert_eq!(texts(&read("q", bytes).unwrap()), ["SELECT 'é', 1", "SELECT 2"]);
    }
    let error = read("q.sql", b"SELECT 1;\nSELECT '\xE9'").unwrap_err();
    assert_eq!(error.to_string(), "q.sql:2: not valid UTF-8 text; save the file as UTF-8");
}

#[test]
fn sql_that_mentions_other_formats_is_still_sql() {
    for text in [
        "SELECT\nqueryid, query, calls\nFROM pg_stat_statements;\nINSERT INTO t VALUES (1, 2, 3, 4)",
        "SELECT userid, query, calls, rows FROM pg_stat_statements",
        "-- LOG:  statement: SELECT 1\n/*\n query | calls\n-------+------\n*/\nSELECT 'ERROR:  no'",
        "-- ERROR:  seen in the log\nVACUUM; SELECT 1",
        "\tSELECT 1",
        "TABLE ship",
    ] {
        for name in ["<stdin>", "q.txt", "q.sql"] {
            assert_eq!(read(name, text).unwrap().coverage(), None, "{text}");
        }
    }
}

#[test]
fn the_format_can_be_overridden() {
    assert_eq!(texts(&read_as(InputFormat::Sql, "q.log", "SELECT 1").unwrap()), ["SELECT 1"]);
    assert_eq!(texts(&read_as(InputFormat::Export, "q.sql", "query\nSELECT 1").unwrap()), ["SELECT 1"]);
    for format in InputFormat::ALL {
        assert_eq!(format.to_string().parse(), Ok(format));
    }
    assert!(
        "xlsx"
            .parse::<InputFormat>()
            .unwrap_err()
            .to_string()
            .ends_with("use sql, pg_stat_statements, stderr, csvlog, jsonlog")
    );
}

#[test]
fn other_formats_are_refused_by_name() {
    let aligned = sample("aligned.txt");
    let cases: [(&[u8], &str); 11] = [
        (b"\x1F\x8B\x08\x00", "gzip files"),
        (b"PK\x03\x04", "zip archives or workbooks"),
        (b"PGDMP\x01", "pg_dump archives"),
        (b"S\0E\0L\0", "binary files, or UTF-16 without a byte-order mark"),
        (b"Jan  2 03:04:05 db postgres[77]: [5-1] LOG:  statement: SELECT a\n", "syslog's format"),
        (b"# Time: 2030-01-02\n# Query_time: 0.1\nSELECT 1;", "MySQL's logs"),
        (aligned.as_bytes(), "psql's aligned or expanded tables"),
        (b"-[ RECORD 1 ]---\ncalls | 1", "psql's aligned or expanded tables"),
        (b"[{\"query\": \"SELECT 1\", \"calls\": 1}]", "JSON other than PostgreSQL's jsonlog"),
        (b"<TABLE border=\"1\">", "HTML or XML"),
        (b"LOG:  statement: a\rLOG:  statement: b\r", "logs whose lines end in a bare carriage return"),
    ];
    for (bytes, name) in cases {
        let message = read("f", bytes).unwrap_err().to_string();
        assert!(message.starts_with(&format!("f: pgloop does not read {name}")), "{message}");
    }
    assert_eq!(read("e.csv", " \n").unwrap_err().to_string(), "e.csv: the file holds no statements");
}

/// Pieces of every format, so that random mixtures of them get past the first check of each reader.
const PIECES: [&str; 44] = [
    "\n",
    "\n",
    "\r",
    "\t",
    " ",
    ",",
    ";",
    "\"",
    "'",
    "(",
    ")",
    ".",
    "-",
    "é",
    "1",
    "1.000",
    "$1",
    ":a",
    "\\",
    "\\:",
    "/*",
    "--",
    "\n\\set a ",
    "\n\\if ",
    "\n\\else\n",
    "\n\\endif\n",
    "random(",
    "case when ",
    " is null",
    "SELECT ",
    "date ",
    "extract(",
    " from ",
    "with time zone ",
    "calls,query\n",
    "calls\tquery\n",
    "\n1,",
    "\nLOG:  ",
    "statement: ",
    "duration: 1 ms  ",
    "execute ",
    "postgres[1]: [",
    ",,,,,,,,,,,LOG,,",
    "{\"error_severity\":\"LOG\",\"message\":\"",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_statements_or_an_error(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..24)) {
        let text = pieces.concat();
        let in_export = format!("calls,query\n1,\"SELECT {}\"", text.replace('"', "\"\""));
        let forced = InputFormat::ALL.map(|format| read_as(format, "f", &text));
        for workload in forced.into_iter().chain([read("f", &text).ok(), read("f", in_export).ok()]).flatten() {
            prop_assert!(texts(&workload).iter().all(|text| !text.is_empty()));
            for mut client in workload.clients().unwrap_or_default() {
                let first = client.transaction(|index, _| {
                    assert!(index < workload.statements().len());
                    Ok::<_, ScriptError>(())
                });
                prop_assert!(first.is_ok(), "loading has already run the first transaction");
            }
        }
    }
}
