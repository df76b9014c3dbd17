//! Files as users bring them, each from the file to the answer.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Ran, command};

const FLEET: &str = "CREATE TABLE bus (bus_id int PRIMARY KEY, plate text, bought timestamptz);
    CREATE TABLE trip (bus_id int, plate text, fare numeric);";

/// Runs `arguments` in a folder that holds `files`.
fn in_folder(files: &[(&str, &[u8])], arguments: &str) -> Ran {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let output = command(&arguments.split(' ').collect::<Vec<_>>()).current_dir(&folder).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap(), stdout, stderr }
}

fn check(schema: &str, sql: &str) -> Ran {
    in_folder(
        &[("s.sql", schema.as_bytes()), ("q.sql", sql.as_bytes())],
        "check --stage plan --schema s.sql -f q.sql --format json",
    )
}

/// For each statement, its column types and then its parameter types, or its SQLSTATE.
fn answers(ran: &Ran) -> Vec<String> {
    let answer = |line: Value| match line["columns"].as_array() {
        Some(columns) => {
            let types = columns.iter().map(|column| &column[1]).chain(line["params"].as_array().unwrap());
            types.map(|name| name.as_str().unwrap()).collect::<Vec<_>>().join(", ")
        }
        None => line["error"]["sqlstate"].as_str().or(line["skipped"].as_str()).unwrap().to_owned(),
    };
    ran.json_lines().into_iter().map(answer).collect()
}

#[test]
fn a_full_dump_loads_without_a_warning() {
    let dump = "\\restrict abc\n\\connect depot\nSELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.driver (id int, name text);
COPY public.driver (id, name) FROM stdin;\n1\tD'Arcy; senior\n2\t\\N\n\\.
CREATE SEQUENCE public.badge; ALTER TABLE public.badge OWNER TO CURRENT_USER;
CREATE TABLE public.shift (day date) PARTITION BY RANGE (day);
CREATE TABLE public.old_shift PARTITION OF public.shift FOR VALUES FROM (MINVALUE) TO ('2020-01-01');
CREATE SCHEMA yard; SET search_path = yard; CREATE TABLE bay (n smallint);\n\\unrestrict abc\n";
    let ran = check(dump, "TABLE driver; TABLE old_shift; TABLE yard.bay; TABLE bay");
    assert_eq!(answers(&ran), ["integer, text", "date", "smallint", "42P01"]);
    assert!(!ran.stderr.contains("warning"), "{ran:?}");
}

#[test]
fn extensions_and_blocks_give_their_types() {
    let schema = "CREATE EXTENSION citext;
        DO $$ BEGIN CREATE TYPE fuel AS ENUM ('diesel'); EXCEPTION WHEN duplicate_object THEN null; END $$;
        CREATE TABLE stop (name citext, uses fuel, spot geometry(Point, 4326));";
    let ran =
        check(schema, "SELECT name, upper(name), uses FROM stop WHERE name = $1; SELECT 'coal'::fuel; TABLE stop");
    assert_eq!(answers(&ran), ["citext, text, fuel, citext", "22P02", "citext, fuel, geometry"]);
    assert!(ran.stderr.contains("warning: s.sql:3:") && ran.stderr.contains("geometry"), "{ran:?}");
}

#[test]
fn migrations_apply_in_natural_order_and_never_down() {
    let files: [(&str, &[u8]); _] = [
        ("m/2_bus.sql", b"-- +goose Up\nCREATE TABLE bus (id int);\n-- +goose Down\nDROP TABLE bus;"),
        ("m/10_seats.up.sql", b"ALTER TABLE bus ADD seats smallint;"),
        ("m/10_seats.down.sql", b"ALTER TABLE bus DROP seats;"),
        ("m/11_id.sql", b"-- migrate:up\nALTER TABLE bus ALTER id TYPE bigint;\n-- migrate:down\nDROP TABLE bus;"),
        ("q.sql", b"TABLE bus"),
    ];
    assert_eq!(answers(&in_folder(&files, "check --schema m -f q.sql --format json")), ["bigint, smallint"]);
}

#[test]
fn queries_that_trip_other_tools() {
    let sql = "SELECT bus_id, max(fare) FROM bus JOIN trip USING (bus_id) GROUP BY bus_id;
        WITH n AS (SELECT bus_id, row_number() OVER (PARTITION BY plate) AS i FROM trip)
            DELETE FROM trip WHERE bus_id IN (SELECT bus_id FROM n WHERE i > 1);
        SELECT plate FROM bus WHERE bus_id = $3";
    assert_eq!(answers(&check(FLEET, sql)), ["integer, numeric", "", "42P18"]);
}

#[test]
fn a_long_union_is_accepted_and_an_endless_one_is_an_error() {
    let [long, endless] = [5_000, 1_000_000].map(|arms| vec!["SELECT 3"; arms].join(" UNION ALL "));
    assert_eq!(answers(&check("", &format!("{long};\n{endless}"))), ["integer", "54001"]);
}

#[test]
fn sql_reads_the_same_however_an_editor_saved_it() {
    let sql = "SELECT 'ü', gone;\nSELECT 1\n  + 1";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{sql}").encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let saved = [
        sql.into(),
        format!("\u{feff}{sql}").into(),
        sql.replace('\n', "\r\n").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        let ran = in_folder(&[("q.sql", &bytes)], "check -f q.sql --format json");
        assert_eq!(
            (answers(&ran), &ran.json_lines()[0]["error"]["position"]),
            (vec!["42703".into(), "integer".into()], &json!(13))
        );
    }
    in_folder(&[("q.sql", b"SELECT 1;\nSELECT '\xfc'")], "check -f q.sql").fails(2, "q.sql:2");
}

const EXPORT: &str = "queryid,calls,query
1,40,SELECT plate FROM bus WHERE bought < now() - interval $1
2,20,SELECT extract($1 FROM bought) FROM bus
3,10,SELECT plate FROM bus WHERE bought < date $1
4,5,SET statement_timeout=$1
-5,10,\"SELECT plate FROM bus WHERE bus_id IN ($1 /*, ... */)\"
6,5,SELECT CASE WHEN fare > $1 THEN $2 ELSE $3 END * no_such_function($4) FROM trip
7,5,VACUUM bus
,5,<insufficient privilege>
";

fn on_export(arguments: &str) -> Ran {
    in_folder(
        &[("s.sql", FLEET.as_bytes()), ("e.csv", EXPORT.as_bytes())],
        &format!("{arguments} --schema s.sql -f e.csv"),
    )
}

#[test]
fn an_export_says_what_it_leaves_out() {
    for arguments in ["run -t 5", "profile"] {
        let ran = on_export(&format!("{arguments} --format json"));
        for message in
            ["covering 80.0% of 100 calls", "3 statements repaired", "1 list of unknown length", "e.csv:7: 42883"]
        {
            assert!(ran.stderr.contains(message), "{message}: {ran:?}");
        }
        let report = ran.json();
        assert_eq!(
            (&report["coverage"]["covered_calls"], report["left_out"].as_array().unwrap().len()),
            (&json!(80), 4)
        );
        on_export(&format!("{arguments} --strict")).fails(1, "--strict: 4 statements left out");
    }
    let lines = on_export("profile --by statement --format json").json_lines();
    assert_eq!((&lines[4]["queryid"], &lines[4]["calls"]), (&json!(-5), &json!(10)));
}

#[test]
fn a_comparison_says_what_share_of_an_export_it_covers() {
    on_export("compare --alloc aset,bump --strict").fails(1, "covering 80.0% of 100 calls");
}

#[test]
fn utility_statements_do_not_crowd_out_a_failure() {
    let export = format!("calls,query\n{}1,SELECT gone\n9,SELECT $1\n", "3,SET a = $1\n".repeat(30));
    let ran = in_folder(&[("e.csv", export.as_bytes())], "run -t 1 -f e.csv");
    let expected = [
        "warning: left out e.csv:32: 42703: column \"gone\" does not exist (1 call)",
        "warning: left out e.csv:2: SET is a utility statement (3 calls)",
        "warning: left out 29 more; `pgloop check` lists every statement",
        "skipped 30 utility statements",
        "covering 9.0% of 100 calls; generic plans for 1 statement with parameters",
    ];
    assert_eq!(ran.stderr.lines().take(5).collect::<Vec<_>>(), expected);
}

#[test]
fn a_logged_statement_goes_on_over_lines() {
    let log = "2031-05-06 07:08:09.000 UTC [5] LOG:  execute <unnamed>: SELECT plate\n\t  FROM bus WHERE bus_id = $1
2031-05-06 07:08:09.000 UTC [5] DETAIL:  parameters: $1 = '2'
2031-05-06 07:08:10.000 UTC [5] LOG:  statement: SET x = 1; SELECT 1.5\n";
    let files = [("s.sql", FLEET.as_bytes()), ("pg.log", log.as_bytes())];
    let answers = answers(&in_folder(&files, "check --schema s.sql -f pg.log --format json"));
    assert_eq!((answers[0].as_str(), answers.last().unwrap().as_str()), ("text, integer", "numeric"));
}

#[test]
fn a_scripts_mistakes_have_their_file_and_line() {
    let run = |script: &str| in_folder(&[("b.sql", script.as_bytes())], "run -t 1 -f b.sql");
    run("\\setrandom k 1 9\nSELECT :k").fails(2, "\\set k random(1, 9)");
    run("SELECT 1;\n\\set k random_zipfian(1, 9, 0.5)\nSELECT :k").fails(2, "b.sql:2");
    run("\\shell touch ran\nSELECT 1").fails(2, "\\shell");
}
