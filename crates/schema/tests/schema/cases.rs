//! `cases/*.sql` against what a server made of them; `just schema-answers` writes the `.expected` files.

use pgloop_catalog::{Catalog, Reference};
use pgloop_parser::split::{PieceKind, split};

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
const PROCEDURES: (&str, &str) = case!("procedures");
const COMPUTED: (&str, &str) = case!("computed");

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
    let id = relation(&catalog, "ship").find_column("id".into()).unwrap().default.as_ref().unwrap();
    assert_eq!(id.references(), [Reference::Relation(relation(&catalog, "ship_id_seq").oid)]);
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
fn computed_names() {
    check(COMPUTED);
}

#[test]
fn changes() {
    check(CHANGES);
}

#[test]
fn procedures() {
    check(PROCEDURES);
}

#[test]
fn extensions() {
    check(case!("extensions"));
}

#[test]
fn stored_sql_follows_changes() {
    check(FOLLOWING);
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
    check((&PROCEDURES.0.replace('\n', "\r\n"), PROCEDURES.1));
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

/// The same for the words of routines, which are read only when they run.
#[test]
fn damaged_routines_cost_only_warnings() {
    let words: Vec<_> = PROCEDURES.0.split(' ').collect();
    for start in 0..12 {
        let is_kept = |&(at, word): &(usize, &&str)| at % 12 != start || word.contains(['\'', '"', '$', '\n']);
        let damaged: Vec<_> = words.iter().enumerate().filter(is_kept).map(|(_, word)| *word).collect();
        assert!(!load(&damaged.join(" ")).1.is_empty());
    }
}
