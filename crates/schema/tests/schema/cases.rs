//! `cases/*.sql` against what a server made of them; `just schema-answers` writes the `.expected` files.

use pgloop_catalog::{Catalog, Relation};
use pgloop_parser::split::{PieceKind, split};
use pgloop_schema::Describe;

use crate::describe::Analyzer;
use crate::summary::summary;
use crate::{load, load_cleanly, relation};

macro_rules! case {
    ($name:literal) => {
        (include_str!(concat!("../cases/", $name, ".sql")), include_str!(concat!("../cases/", $name, ".expected")))
    };
}

const TABLES: (&str, &str) = case!("tables");
const ROUTINES: (&str, &str) = case!("routines");
const CHANGES: (&str, &str) = case!("changes");
const FOLLOWING: (&str, &str) = case!("following");

fn check((sql, expected): (&str, &str)) -> Catalog {
    let catalog = load_cleanly(sql);
    let (ours, theirs): (_, Vec<_>) = (summary(&catalog), expected.lines().map(str::to_owned).collect());
    let only_in = |one: &[String], other: &[String]| one.iter().filter(|line| !other.contains(line)).cloned().collect();
    let differences: (Vec<_>, Vec<_>) = (only_in(&ours, &theirs), only_in(&theirs, &ours));
    assert!(ours == theirs, "only ours, and only the server's: {differences:#?}");
    catalog
}

#[test]
fn tables() {
    let catalog = check(TABLES);
    let default = |name: &str| {
        relation(&catalog, "ship").find_column(name.into()).unwrap().default.as_ref().unwrap().text.as_str()
    };
    assert_eq!(default("id"), "nextval('public.ship_id_seq'::regclass)");
    assert_eq!(default("Name \"x\""), "'n/a, or not null'");
    assert_eq!(default("built"), "now() - interval '1 day'");
    assert_eq!(default("draft"), "case when true then null else 1 end");
}

#[test]
fn routines() {
    let catalog = check(ROUTINES);
    let body = |name: &str| {
        let function = catalog.functions_named(catalog.search_path(), name.into()).next().unwrap();
        function.body.as_ref().unwrap().text.as_str()
    };
    assert_eq!([body("to_rig"), body("plain")], ["SELECT 'sloop'::rig", "SELECT 1;SELECT 2"]);
    let actions = relation(&catalog, "boat").rules[0].actions.iter().map(|action| action.text.as_str());
    assert_eq!(actions.collect::<Vec<_>>(), ["SELECT 1, 2", "DELETE FROM boat WHERE id = old.id"]);
}

#[test]
fn changes() {
    check(CHANGES);
}

#[test]
fn extensions() {
    check(case!("extensions"));
}

#[test]
fn stored_sql_follows_changes() {
    let catalog = check(FOLLOWING);
    for (_, view) in catalog.user_objects::<Relation>() {
        let Some(query) = view.view.as_ref().map(|view| &view.query.text) else { continue };
        let columns = Analyzer.columns(&catalog, query).unwrap_or_else(|error| panic!("{query}: {error}"));
        assert!(
            columns.iter().map(|column| column.type_oid).eq(view.columns.iter().map(|column| column.type_oid)),
            "{query}"
        );
    }
    // A view of one table must stay one, or it could no longer be updated.
    let query = &relation(&catalog, "everything").view.as_ref().unwrap().query;
    assert_eq!(query.text, "SELECT berth.id, berth.fee FROM harbour.berth AS berth (id, fee)");

    let vessel = relation(&catalog, "vessel");
    let defaults = vessel.live_columns().flat_map(|column| &column.default);
    let checks = vessel.constraints.iter().flat_map(|constraint| &constraint.check);
    let index = catalog.indexes(vessel).next_back().unwrap();
    let keys = index.keys.iter().flat_map(|key| &key.expression).chain(&index.predicate);
    let rule = vessel.rules[0].condition.iter().chain(&*vessel.rules[0].actions);
    assert_eq!(
        defaults.chain(checks).chain(keys).chain(rule).map(|sql| sql.text.as_str()).collect::<Vec<_>>(),
        [
            "nextval('public.vessel_id_seq'::regclass)",
            "'yawl'",
            "weight > 0",
            "lower(\"Title\")",
            "public.speed(weight)",
            "rig = 'yawl'",
            "new.\"Title\" <> old.\"Title\"",
            "INSERT INTO public.journal AS log (id, remark) VALUES (new.id, new.\"Title\")",
        ]
    );
}

#[test]
fn a_rename_reaches_the_views_of_any_schema_that_mean_that_table() {
    let catalog = load_cleanly(
        "CREATE SCHEMA a; CREATE TABLE a.t (n int); CREATE TABLE t (n int);
         CREATE VIEW own AS SELECT n FROM t; CREATE VIEW named AS SELECT n FROM a.t;
         SET search_path = a; CREATE VIEW public.by_path AS SELECT n FROM t;
         ALTER TABLE t RENAME TO u; ALTER SCHEMA a RENAME TO b; ALTER TABLE b.u RENAME TO w",
    );
    let texts =
        ["own", "named", "by_path"].map(|view| relation(&catalog, view).view.as_ref().unwrap().query.text.as_str());
    assert_eq!(texts, ["SELECT n FROM t", "SELECT n FROM b.w AS t", "SELECT n FROM b.w AS t"]);
}

#[test]
fn every_known_extension_loads() {
    let names = include_str!("../../data/extensions.sql").lines().filter_map(|line| line.strip_prefix("-- extension "));
    let create = |names: &str| format!("CREATE EXTENSION IF NOT EXISTS \"{}\";", names.split(' ').next().unwrap());
    let catalog = load_cleanly(&names.map(create).collect::<String>());
    assert!(
        ["vector", "hstore", "ltree"]
            .iter()
            .all(|&name| catalog.find_type(catalog.search_path(), name.into()).is_some())
    );
    assert!(relation(&catalog, "pg_stat_statements").find_column("queryid".into()).is_some());
}

#[test]
fn a_case_reads_the_same_with_windows_line_ends() {
    check((&TABLES.0.replace('\n', "\r\n"), TABLES.1));
    check((&ROUTINES.0.replace('\n', "\r\n"), ROUTINES.1));
}

/// Each statement follows copies of itself that lack one word, so the loader meets both bad syntax and bad order.
#[test]
fn damaged_statements_cost_only_warnings() {
    for (sql, _) in [TABLES, ROUTINES, CHANGES, FOLLOWING] {
        let statements = split(sql).filter(|piece| matches!(piece.kind, PieceKind::Statement(_)));
        let mut damaged = String::new();
        for statement in statements.map(|piece| &sql[piece.range]).filter(|statement| statement.len() < 200) {
            let words: Vec<_> = statement.split(' ').collect();
            for at in (0..words.len()).filter(|&at| !words[at].contains(['\'', '"', '$', '-'])) {
                damaged += &format!("{} {};\n", words[..at].join(" "), words[at + 1..].join(" "));
            }
            damaged += &format!("{statement};\n");
        }
        let (catalog, warnings) = load(&format!("{damaged}CREATE TABLE public.survivor ();"));
        assert!(!warnings.is_empty());
        relation(&catalog, "survivor");
    }
}
