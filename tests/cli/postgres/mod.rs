//! `pgloop postgres`. The tests that need a server run when `PGLOOP_TEST_POSTGRES` names an installation.

mod bench;
mod execute;
mod isolation;
mod record;
mod source;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;

use self::bench::{Bench, wait_until};
use crate::support::{command, pgloop, words};

fn sum(rows: &Value, key: &str) -> f64 {
    rows.as_array().unwrap().iter().map(|row| row[key].as_f64().unwrap()).sum()
}

#[test]
fn a_missing_server_is_a_usage_error_that_says_what_to_install() {
    words("postgres --server no/such/folder").fails(2, "no/such/folder: no pg_config here");
    let output = command(&["postgres"]).env("PATH", "/no/such/folder").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("apt install postgresql"), "{output:?}");
    words("postgres some/bin/pg_config").fails(2, "name a server with --server");
}

#[test]
fn the_extension_is_written_whole_and_over_nothing() {
    let folder = TempDir::new().unwrap();
    let target = folder.path().join("extension");
    let arguments = ["postgres", "--write-extension", target.to_str().unwrap()];
    pgloop(&arguments).ok();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/postgres/extension");
    let is_source =
        |path: &PathBuf| path.extension().is_some_and(|kind| ["c", "h", "sql"].iter().any(|own| kind == *own));
    for path in fs::read_dir(source).unwrap().map(|entry| entry.unwrap().path()).filter(is_source) {
        assert_eq!(fs::read(target.join(path.file_name().unwrap())).unwrap(), fs::read(path).unwrap());
    }
    pgloop(&arguments).fails(2, "cannot write the extension");
}

#[test]
fn a_missing_compiler_is_named() {
    let Some(bench) = Bench::new() else { return };
    let ran = bench.finish(bench.command("--servers-only").env("CC", "no-such-cc"));
    ran.fails(2, "cannot run the C compiler \"no-such-cc\"");
}

#[test]
fn a_server_counts_by_stage_site_and_length_beside_pgloop() {
    let Some(bench) = Bench::new() else { return };
    let report = bench.run("select-only -T 0.5").json();
    assert_eq!(report["format_version"], 1);

    // Two names and four lists of one, in every version. A cons list takes a palloc for its cell too.
    let server = &report["servers"][0];
    let list_pallocs = if server["version"].as_str().unwrap().starts_with("12") { 12 } else { 6 };
    assert_eq!(server["stages"]["parse"]["list_pallocs"], list_pallocs);
    assert_eq!(server["stages"]["parse"]["list_lengths"], json!({ "1": 6 }));
    assert_eq!(server["statements"][0]["plan"]["pallocs"], server["stages"]["plan"]["pallocs"]);
    assert!(server["sites"].as_array().unwrap().iter().any(|site| site["function"] == "get_relation_info"));

    let pairs = &report["pgloop"]["counterparts"];
    assert_eq!(sum(pairs, "server_pallocs"), server["total"]["pallocs"].as_f64().unwrap());
    assert_eq!(sum(pairs, "pallocs"), report["pgloop"]["total"]["pallocs"].as_f64().unwrap());
    let rewrite = pairs.as_array().unwrap().iter().find(|pair| pair["function"] == "QueryRewrite").unwrap();
    assert_eq!(rewrite["own_functions"], json!(["rewriter::rewrite"]));

    for side in [server, &report["pgloop"]] {
        assert_eq!(side["stages"]["rewrite"]["list_pallocs"], side["stages"]["rewrite"]["pallocs"]);
        assert_eq!(sum(&side["sites"], "pallocs"), side["total"]["pallocs"].as_f64().unwrap());
        assert!(side["total"]["ns"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn two_builds_get_a_verdict() {
    let Some(bench) = Bench::new() else { return };
    let ran = bench.finish(bench.command("--servers-only -T 2").args(["--server", &bench.server]));
    assert!(!ran.stderr.contains("differ"), "{ran:?}");
    let report = ran.json();
    assert_eq!(report["servers"][0]["sites"], report["servers"][1]["sites"]);
    let [result] = &report["results"].as_array().unwrap()[..] else { panic!("{report}") };
    let [low, change, high] = [&result["interval"][0], &result["change_percent"], &result["interval"][1]];
    assert!(low.as_f64() <= change.as_f64() && change.as_f64() <= high.as_f64() && low.is_number(), "{result}");
    assert!(result["verdict"].is_string());
    assert!((sum(&result["stages"], "points") - change.as_f64().unwrap()).abs() < 1e-6, "{result}");
    let stages = report["servers"].as_array().unwrap().iter().flat_map(|it| it["stages"].as_object().unwrap().values());
    assert!(stages.into_iter().all(|stage| stage["ns_interval"][0].as_f64() >= Some(0.0)), "{report}");
    assert_eq!((&report["relinked"], &report["placement_percent"]), (&json!(false), &json!(0.0)));
}

#[test]
fn migrations_load_as_in_pgloop_and_sql_stays_data() {
    let Some(bench) = Bench::new() else { return };
    bench.write("db/10_more.sql", "BEGIN; SET LOCAL search_path = port; ALTER TABLE ship ADD \"o'k\\\" int; COMMIT;");
    bench.write("db/10_more.down.sql", "DROP SCHEMA port CASCADE;");
    bench.write(
        "db/9_first.sql",
        "\\! touch touched\nSET no_such_setting = 0;\nSET standard_conforming_strings = off;\n\
         CREATE SCHEMA port AUTHORIZATION harbour;\nCREATE TABLE port.lost (a no_such_type);\n\
         CREATE TABLE port.ship (id int PRIMARY KEY, name text);\n\
         COPY port.ship FROM stdin;\n1\tO'Hara\n\\.\n-- +goose Down\nDROP TABLE port.ship;",
    );
    bench.write("q.sql", "SELECT \"o'k\\\", E'\\'); \\\\q\n' FROM ship WHERE id = $1;\nVACUUM;\nCOMMIT;");
    let ran = bench.run("--servers-only --counts-only --schema db --search-path port -f q.sql");
    let refusals: Vec<_> = ran.stderr.lines().filter(|line| line.contains("refuses")).collect();
    assert!(
        matches!(refusals[..], [only] if only.contains("9_first.sql:5") && only.contains("no_such_type")),
        "{ran:?}"
    );
    let report = ran.json();
    assert_eq!((sum(&report["servers"][0]["statements"], "runs"), &report["skipped"]), (2.0, &json!(1)));
}

#[test]
fn a_refused_statement_fails_a_script_and_is_left_out_of_an_export() {
    let Some(bench) = Bench::new() else { return };
    bench.write("q.sql", "SELECT 1;\nSELECT nope;");
    bench.run("--servers-only -f q.sql").fails(1, "q.sql:2: ERROR:  42703: column \"nope\" does not exist");

    bench.write("export.csv", "query,calls\nSELECT 1,3\nSELECT nope,1\n");
    let report = bench.run("--servers-only --counts-only -f export.csv").json();
    assert_eq!(report["coverage"]["covered_calls"], 3);
    assert!(report["left_out"][0]["reason"].as_str().unwrap().contains("42703"));
    assert!(report["warnings"][0].as_str().unwrap().contains("is not repaired"), "{report}");
}

#[test]
fn no_signal_leaves_a_server_or_a_file() {
    let Some(bench) = Bench::new() else { return };
    for (signal, flag) in [(("TERM", 15), "--servers-only"), (("INT", 2), "--execute"), (("KILL", 9), "--execute")] {
        let child = bench.command(&format!("{flag} -T 600")).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the server runs", || bench.has_socket());
        bench.interrupt(child, signal);
    }
}

#[test]
fn the_scratch_contexts_of_geqo_are_counted() {
    let Some(bench) = Bench::new() else { return };
    let join = |tables: usize| {
        let from: String = (1..tables).map(|at| format!(", pgbench_tellers t{at}")).collect();
        let conditions: String = (1..tables).map(|at| format!(" AND t{at}.tid = t{}.bid", at - 1)).collect();
        format!("SELECT FROM pgbench_tellers t0{from} WHERE true{conditions};\n")
    };
    bench.write("q.sql", &(join(11) + &join(12)));
    let report = bench.run("--counts-only --servers-only -f q.sql").json();
    let server = &report["servers"][0];
    let [exhaustive, genetic] = [0, 1].map(|at| server["statements"][at]["plan"]["pallocs"].as_f64().unwrap());
    assert!(genetic > exhaustive && server["contexts"]["GEQO"]["pallocs"].as_f64() > Some(genetic / 2.0), "{genetic}");
}

#[test]
fn a_sweep_has_the_servers_at_each_size() {
    let Some(bench) = Bench::new() else { return };
    for (flags, stage) in [("partitions-scan", "plan"), ("hash-partitions-join --execute --servers-only", "execute")] {
        let mut command = bench.pgloop(&format!("sweep {flags} --size 4,16 -T 0.1 --format json --server"));
        let report = bench.finish(command.arg(&bench.server)).json();
        let [small, large] =
            [0, 1].map(|at| report["points"][at]["servers"][0]["stages"][stage]["pallocs"].as_f64().unwrap());
        assert!(large > 2.0 * small && report["warnings"].is_null(), "{report}");
        assert_eq!(report["points"][0]["stages"].is_null(), flags.contains("--servers-only"));
    }
}

#[test]
fn a_server_follows_the_workloads_role_and_search_path() {
    let Some(bench) = Bench::new() else { return };
    let schema = "CREATE SCHEMA s; CREATE TABLE s.t (a int); ALTER TABLE s.t ENABLE ROW LEVEL SECURITY;\n\
                  CREATE POLICY p ON s.t USING (a IN (1, 2, 3));\n";
    bench.write("plain.sql", schema);
    bench.write("forced.sql", &format!("{schema}ALTER TABLE s.t FORCE ROW LEVEL SECURITY;"));
    bench.write("q.sql", "SET search_path = s; TABLE t");
    let rewritten = |flags: &str| {
        let report = bench.run(&format!("-T 0.1 -f q.sql --schema {flags}")).json();
        report["servers"][0]["stages"]["rewrite"]["pallocs"].as_f64().unwrap()
    };
    let [plain, as_role, forced] = ["plain.sql", "plain.sql --role clerk", "forced.sql"].map(rewritten);
    assert!(as_role > plain + 5.0 && forced == as_role, "{plain}, {as_role}, {forced}");
}

#[test]
fn the_loop_says_what_it_leaves_out() {
    let Some(bench) = Bench::new() else { return };
    bench.write("s.sql", "CREATE TABLE t (a int);\nINSERT INTO t VALUES (1);\nANALYZE t;");
    bench.write("q.sql", "DELETE FROM t WHERE 1 / (a - 1) = 0");
    let ran = bench.finish(bench.pgloop("postgres --counts-only --schema s.sql -f q.sql --server").arg(&bench.server));
    assert!(
        ran.stderr.contains("s.sql:2: the schema's rows and statistics are left out, here and in 1 more"),
        "{ran:?}"
    );
    assert!(ran.ok().contains("locks"));
    bench.run("-M prepared").fails(2, "-M prepared needs --execute");
}

#[test]
fn the_schema_command_prints_the_dump_of_what_only_a_server_can_follow() {
    let Some(bench) = Bench::new() else { return };
    bench.write(
        "db/1.sql",
        "CREATE TEMP TABLE names ON COMMIT DROP AS SELECT 't' || length(md5('')) AS name;\n\\ir parts/make",
    );
    bench.write("db/parts/make", "SELECT format('CREATE TABLE %I (a int)', name) FROM names \\gexec");
    bench.write("db/2.sql", "BEGIN; ALTER TABLE t32 ADD b int; ROLLBACK;\nCREATE INDEX CONCURRENTLY ON t32 (a);");
    bench.write("db/3.sql", "CREATE INDEX CONCURRENTLY ON t32 (a);");
    let mut command = command(&["schema", "--schema", "db", "--search-path", "works", "--server", &bench.server]);
    command.current_dir(bench.folder.path()).env("TMPDIR", bench.temporary());
    let dump = bench.finish(&mut command).ok();
    assert_eq!(dump.matches("CREATE INDEX").count(), 2, "{dump}");
    assert_eq!(pgloop::Catalog::from_ddl(&dump).describe("TABLE works.t32").unwrap().columns.len(), 1);
    bench.write("db/4.sql", "DROP TABLE missing");
    bench.finish(&mut command).fails(1, "4.sql:1: table \"missing\" does not exist");
}
