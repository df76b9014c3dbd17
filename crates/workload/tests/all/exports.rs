use pgloop_base::Error;
use pgloop_workload::{Coverage, Input, Options, QueryMode, Reason, Workload};

use crate::{counted, first_client, lines, omissions, options, read, sample, script, sent, texts, utf16, warnings};

fn repaired(query: &str) -> String {
    let workload = read("e.csv", format!("calls,query\n1,\"{}\"", query.replace('"', "\"\""))).unwrap();
    texts(&workload).concat()
}

#[test]
fn every_way_of_exporting_gives_the_same_statements() {
    let expected = [
        "3 SELECT name FROM ship WHERE built > now() - $1::interval",
        "2 SELECT name FROM ship WHERE ship_id IN ($1 /*, ... */)",
        "1 SELECT CASE WHEN fee > $1 THEN $2 ELSE $3 END + $4 FROM berth",
        "1 SELECT pg_catalog.extract($1, built) FROM ship",
        "1 SELECT name AS \"é; \\n\",\n\tname || name FROM berth",
        "1 SELECT name FROM ship WHERE built > $1::date",
        "1 SET work_mem=$1",
        "1 VACUUM ship",
    ];
    for name in ["export.csv", "export.tsv", "export-all.csv"] {
        let text = sample(name);
        for workload in [read(name, &text), read("<stdin>", text.replace('\n', "\r\n")), read("e.txt", utf16(&text))] {
            let workload = workload.unwrap();
            assert_eq!(counted(&workload), expected, "{name}");
            assert_eq!(lines(&workload)[..5], [2, 3, 6, 7, 8], "{name}");
            assert_eq!(workload.statements()[0].queryid, Some(-9075978768012032386));
            assert_eq!(workload.warnings(), []);
        }
    }
}

#[test]
fn what_is_left_out_is_counted_in_calls() {
    let mut workload = read("export.csv", sample("export.csv")).unwrap();
    workload.leave_out(2, Reason::Failed(Error::unsupported("this")));
    workload.leave_out(6, Reason::Utility("SET".into()));
    workload.leave_out(7, Reason::Utility("VACUUM".into()));
    let expected = [
        "export.csv:4: <insufficient privilege>: export as a member of pg_read_all_stats (1 call)",
        "export.csv:5: <insufficient privilege>: export as a member of pg_read_all_stats (1 call)",
        "export.csv:6: 0A000: pgloop does not support this (1 call)",
        "export.csv:11: SET is a utility statement (1 call)",
        "export.csv:12: VACUUM is a utility statement (1 call)",
    ];
    assert_eq!(omissions(&workload), expected);
    let coverage = Coverage {
        calls: 13,
        covered_calls: 8,
        repaired_statements: 3,
        folded_lists: 1,
        sampled_statements: 0,
        generic_statements: 4,
    };
    assert_eq!(workload.coverage(), Some(coverage));
    assert_eq!(coverage.percent(), 800.0 / 13.0);
    assert_eq!(
        first_client(&workload).frequencies().unwrap(),
        [3.0, 2.0, 0.0, 1.0, 1.0, 1.0, 0.0, 0.0].map(|n| n / 8.0)
    );
}

#[test]
fn a_file_is_picked_by_weight_and_then_a_row_by_calls() {
    let bytes = "query,calls\nSELECT a[1:scale],9000\nnever,0\nrare,1000".into();
    let inputs = [Input::Bytes { name: "e.csv".into(), bytes, weight: 1 }, script("other", 1)];
    let workload = Workload::load(&inputs, &Options { mode: QueryMode::Prepared, ..options(&[]) }).unwrap();
    let all = sent(&mut first_client(&workload), 10_000);
    for (text, expected) in [("SELECT a[1:scale]", 4_500), ("rare", 500), ("other", 5_000)] {
        assert!(all.iter().filter(|sent| *sent == text).count().abs_diff(expected) < 150, "{text}");
    }
    assert!(!all.contains(&"never".into()));
}

#[test]
fn spreadsheets_change_nothing() {
    for text in [
        "queryid,calls,query\n7,1200,\"SELECT a, \"\"b\"\"\"\n8,3,SELECT 2",
        "\u{FEFF}sep=;\r\nQuery;CALLS;Query ID;;\r\n\"SELECT a, \"\"b\"\"\";1.200;7;;\r\n;;;;\r\nSELECT 2;3,00;8;;\r\n",
        "Select statements, by calls,\n\n,,\n, calls , query , queryid\n,\"1,200\",\"SELECT a, \"\"b\"\"\",'7\n\n,3.0, SELECT 2; ,8",
        "queryid\tcalls\tquery\r7\t1\u{A0}200\t\"SELECT a, \"\"b\"\"\"\r8\t3\tSELECT 2\rTotal\t1203\t\r",
        "queryid,calls,query\n7,1.2E+03,\"/* app */ SELECT a, \"\"b\"\"\"\nqueryid,calls,query\n8,3,SELECT 2",
    ] {
        for name in ["e.csv", "<stdin>"] {
            let workload = read(name, text).unwrap();
            assert_eq!(counted(&workload), ["1200 SELECT a, \"b\"", "3 SELECT 2"], "{text}");
            assert_eq!(workload.statements()[0].queryid, Some(7), "{text}");
            assert_eq!((workload.warnings(), workload.omissions()), (&[][..], &[][..]), "{text}");
        }
    }
}

#[test]
fn tabs_come_with_escapes_or_without() {
    let text_of = |field| texts(&read("e.tsv", format!("calls\tquery\n1\t{field}\n")).unwrap()).concat();
    assert_eq!(text_of(r#"SELECT "a\\b",\n1"#), "SELECT \"a\\b\",\n1");
    assert_eq!(text_of(r#""SELECT ""a\\b"",\n1""#), "SELECT \"a\\b\",\n1");
    assert_eq!(text_of(r"SELECT '\d\n'"), r"SELECT '\d\n'");
    assert_eq!(text_of("\"SELECT '\\n',\n1\""), "SELECT '\\n',\n1");
}

#[test]
fn what_is_lost_is_said() {
    let workload = read("e.csv", "queryid,query\n5.41905E+18,SELECT 1\n1.2E+18,SELECT 2").unwrap();
    assert_eq!(counted(&workload), ["1 SELECT 1", "1 SELECT 2"]);
    let expected = [
        "e.csv:1: there is no \"calls\" column, so every row counts as one call",
        "e.csv:2: queryid \"5.41905E+18\" is not an integer, and is not reported; a spreadsheet rounds long numbers \
         unless their column is text",
    ];
    assert_eq!(warnings(&workload), expected);

    let workload = read("e.txt", "query|calls\nSELECT 1|4\n-- ping|2\n(2 rows)").unwrap();
    let expected =
        ["e.txt:3: its text holds no statement (2 calls)", "e.txt:4: the line is not a row: it has no calls"];
    assert_eq!(omissions(&workload), expected);
}

#[test]
fn a_malformed_export_is_refused_with_its_line() {
    for (text, expected) in [
        ("7,3,SELECT 1", "e.csv: no header row names a \"query\" column"),
        ("queryid,calls,query\n\n", "e.csv: the export has no rows under its header"),
        ("calls,query\n1,SELECT 1\r\n\r\nmany,SELECT 2", "e.csv:4: calls \"many\" is not a whole number"),
        ("calls,query\n-1,SELECT 1", "e.csv:2: calls \"-1\" is not a whole number"),
        ("calls,query\n1.5,SELECT 1", "e.csv:2: calls \"1.5\" is not a whole number"),
        ("calls,query\n12.000,SELECT 1", "e.csv:2: calls \"12.000\" may mean 12 or 12000"),
        ("calls,query\n,SELECT 1", "e.csv:2: the row has no calls"),
        ("calls,query\n1,SELECT a, b", "e.csv:2: the row has more fields than the header's 2"),
    ] {
        let message = read("e.csv", text).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn typed_constants_become_casts() {
    for name in [
        "date",
        "interval(3)",
        "timestamp(3) with time zone",
        "TIME WITHOUT TIME ZONE",
        "double precision",
        "national character varying(3)",
        "numeric(10, 2)",
        "pg_catalog.date",
        "port.path",
        "\"Rig\"",
    ] {
        assert_eq!(
            repaired(&format!("SELECT {name} $1, a > {name}  $12")),
            format!("SELECT $1::{name}, a > $12::{name}")
        );
    }
    assert_eq!(repaired("SELECT interval $1 day to second(2), N$2"), "SELECT $1::interval day to second(2), $2::nchar");
    assert_eq!(repaired("SELECT n$1, $2 - $3($1 AS integer)"), "SELECT $1::nchar, $2 - CAST($3 AS integer)");
    assert_eq!(repaired("SELECT a AT TIME ZONE interval $1"), "SELECT a AT TIME ZONE $1::interval");
    assert_eq!(
        repaired("SELECT EXTRACT($1 from date $2), normalize(a, $3)"),
        "SELECT pg_catalog.extract($1, $2::date), pg_catalog.normalize(a, $3)"
    );
}

#[test]
fn valid_text_is_not_repaired() {
    for query in [
        "SELECT DISTINCT ON (a) $1 FROM t WHERE a OPERATOR(pg_catalog.=) $2 AND NOT $3 LIMIT $4 OFFSET $5",
        "SELECT DISTINCT ON (lower(a)) $1 FROM t",
        "SELECT a AT TIME ZONE $1, trim(both $2 from a), a similar to $3 escape $4, a between $5 and $6",
        "SELECT json_object($1 VALUE $2), xmlparse(document $3), sum($4) over (rows $5 preceding) FETCH FIRST $6 ROWS ONLY",
        "SELECT CASE $1 WHEN $2 THEN $3 ELSE $4 END, 'date $5', extract(year from $6), a IS DISTINCT FROM $7 -- date $8\n, b",
        "INSERT INTO t (a) SELECT $1 RETURNING $2",
        "SET TIME ZONE $1",
        "NOTIFY ships $1",
    ] {
        assert_eq!(repaired(query), query);
    }
}

#[test]
fn transaction_control_gets_a_name_back() {
    for (recorded, expected) in [
        ("SAVEPOINT $1", "SAVEPOINT name"),
        ("ROLLBACK TO $1", "ROLLBACK TO name"),
        ("release savepoint $1", "release savepoint name"),
        ("PREPARE TRANSACTION $1", "PREPARE TRANSACTION 'name'"),
        ("ROLLBACK PREPARED $1", "ROLLBACK PREPARED 'name'"),
        ("DEALLOCATE $1", "DEALLOCATE $1"),
    ] {
        assert_eq!(repaired(recorded), expected);
    }
}

#[test]
fn rows_that_no_client_sent_are_not_calls() {
    for no in ["f", "FALSE", "0"] {
        let text = format!("toplevel,calls,query\nt,5,SELECT f()\n{no},50,SELECT 1\n{no},7,SELECT 2");
        let workload = read("e.csv", text).unwrap();
        assert_eq!(counted(&workload), ["5 SELECT f()"]);
        assert_eq!(workload.coverage().unwrap().calls, 5);
        assert_eq!(
            omissions(&workload),
            ["e.csv:3: no client sent the rows that are not top-level, of which this is the first of 2"]
        );
    }
    let error = read("e.csv", "toplevel,calls,query\nFALSCH,5,SELECT 1").unwrap_err();
    assert_eq!(error.to_string(), "e.csv:2: toplevel \"FALSCH\" is neither t nor f");
}

#[test]
fn what_an_export_mixes_is_said() {
    let workload = read("e.csv", "dbid,calls,query\n5,1,SELECT 1\n6,1,SELECT 2\n5,1,SET search_path TO $1").unwrap();
    let [databases, path] = &warnings(&workload)[..] else { panic!("{:?}", warnings(&workload)) };
    assert!(databases.starts_with("e.csv:3: the rows are of several databases"), "{databases}");
    assert!(path.starts_with("e.csv:4: an export does not say which statements ran under this search_path"), "{path}");
}
