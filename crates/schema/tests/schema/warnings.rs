//! What cannot be loaded is reported, and costs nothing else.

use pgloop_base::SourceFile;
use pgloop_schema::{Obstacle, Options};

use crate::{load, load_cleanly, outline, relation};

#[test]
fn unknown_things_cost_a_warning_each_and_never_a_table_or_a_constraint() {
    let (catalog, warnings) = load(
        "CREATE EXTENSION postgis;\n\
         CREATE TABLE site (\n  id int,\n  place geometry(Point, 4326) UNIQUE,\n  more geometry[],\n  name text COLLATE \"xx_XX\",\n\
           EXCLUDE USING gist (id WITH =));\n\
         CREATE UNIQUE INDEX ON site (name fancy_ops);\n\
         CREATE INDEX ON site USING rum (name);",
    );
    assert_eq!(
        warnings,
        [
            "s.sql:1: extension \"postgis\" is not known; its types are opaque and its functions missing",
            "s.sql:4: type \"geometry\" is not known; it is treated as opaque",
            "s.sql:6: collation \"xx_XX\" is not known; it is taken to exist",
            "s.sql:7: type integer has no default operator class for \"gist\"; plans do not use this key",
            "s.sql:8: operator class \"fancy_ops\" is not known; plans do not use this key",
            "s.sql:9: access method \"rum\" is not known; plans do not use its indexes",
        ]
    );
    assert_eq!(outline(&catalog), ["site(id integer, place geometry, more geometry[], name text)"]);
    let site = relation(&catalog, "site");
    assert_eq!((site.constraints.len(), site.indexes.len()), (2, 4));
}

#[test]
fn a_bad_statement_is_reported_on_the_line_of_its_fault_and_leaves_nothing_behind() {
    let (catalog, warnings) = load(
        "CREATE TABLE a (\n  id int,\n  n int AUTO_INCREMENT);\n\
         CREATE TABLE b (id serial, id int);\n\
         CREATE TABLE b (id serial REFERENCES missing);\n\
         CREATE VIEW v AS\n  SELECT nope FROM b;\n\
         ALTER TABLE b ADD x int, DROP y;\n\
         ALTER TABLE pg_class ADD x int;\n\
         DO $$ BEGIN\n  IF random() > 0.5 THEN DROP TABLE b; END IF;\n  EXECUTE 'DROP TABLE ' || md5('b');\nEND $$;\n\
         \\i more.sql\n\
         CREATE TABLE c (note text DEFAULT 'open);",
    );
    assert_eq!(
        warnings,
        [
            "s.sql:3: syntax error at or near \"AUTO_INCREMENT\"; the statement is skipped",
            "s.sql:4: column \"id\" of relation \"b\" already exists; the statement is skipped",
            "s.sql:5: relation \"missing\" does not exist; the constraint is skipped",
            "s.sql:7: column \"nope\" does not exist; the statement is skipped",
            "s.sql:8: column \"y\" of relation \"b\" does not exist; the change is skipped",
            "s.sql:9: built-in objects cannot be changed; the change is skipped",
            "s.sql:11: only a server can tell whether `DROP TABLE b` runs; it is skipped",
            "s.sql:12: only a server can tell the whole text of `DROP TABLE ?`; it is skipped",
            "s.sql:14: cannot include more.sql: only a file may include another; it is skipped",
            "s.sql:15: unterminated quote or comment; the statement is skipped",
        ]
    );
    assert_eq!(outline(&catalog), ["b(id integer, x integer)"]);
    relation(&catalog, "b_id_seq");
}

#[test]
fn nothing_can_be_made_a_part_of_itself() {
    for (text, cause) in [
        ("CREATE DOMAIN d AS d", "member of itself"),
        ("CREATE DOMAIN a AS b[]; CREATE DOMAIN b AS a", "member of itself"),
        ("CREATE TYPE r AS RANGE (subtype = r)", "member of itself"),
        ("CREATE TABLE a (); CREATE TABLE b (a a[]); ALTER TABLE a ADD b b", "member of itself"),
        ("CREATE TABLE a (); CREATE TABLE b () INHERITS (a); ALTER TABLE a INHERIT b", "circular inheritance"),
        ("CREATE TABLE a () INHERITS (a)", "circular inheritance"),
    ] {
        let (_, warnings) = load(text);
        assert!(warnings.last().is_some_and(|warning| warning.contains(cause)), "{text}: {warnings:?}");
    }
}

#[test]
fn only_a_table_is_changed_as_one() {
    for change in [
        "ALTER TABLE v ADD b int",
        "ALTER TABLE v DROP a",
        "ALTER TABLE v ALTER a TYPE text",
        "ALTER TABLE v ADD PRIMARY KEY (a)",
        "ALTER TABLE v INHERIT t",
        "CREATE TABLE c () INHERITS (v)",
    ] {
        let (catalog, warnings) = load(&format!("CREATE TABLE t (a int); CREATE VIEW v AS TABLE t; {change}"));
        assert!(warnings.len() == 1 && warnings[0].contains("\"v\" is not a table"), "{change}: {warnings:?}");
        assert_eq!(outline(&catalog), ["t(a integer)", "v(a integer)"]);
    }
}

#[test]
fn depth_takes_no_stack() {
    let (open, close) = ("(".repeat(50_000), ")".repeat(50_000));
    let (catalog, warnings) =
        load(&format!("CREATE TABLE a (n int DEFAULT {open}1{close}); CREATE TABLE b (n int CHECK {open})"));
    assert_eq!((outline(&catalog), warnings.len()), (vec!["a(n integer)".to_owned()], 2));
}

const KILN: &str = "CREATE TABLE kiln (id int PRIMARY KEY, label text);\n";

fn warnings_after_kiln(text: &str) -> Vec<String> {
    let loaded = pgloop_schema::load(&[SourceFile::new("s.sql", format!("{KILN}{text}")).into()], &Options::default());
    assert_eq!(outline(&loaded.catalog.unwrap())[0], "kiln(id integer, label text)", "{text}");
    loaded.warnings.iter().map(ToString::to_string).collect()
}

#[test]
fn what_may_change_a_table_and_cannot_be_followed_stops_the_load() {
    let adds = "CREATE FUNCTION f(c text) RETURNS int LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'ALTER TABLE kiln ADD ' || c; END $$;";
    for text in [
        "DO $$ BEGIN IF random() > 0.5 THEN RETURN; END IF; DROP TABLE kiln; END $$",
        "DO $$ BEGIN EXECUTE format('CREATE TABLE %I ()', 'log_' || to_char(now(), 'YYYY')); END $$",
        "DO $$ BEGIN EXECUTE format('CREATE TABLE %I ()', 'log_' || to_char('Today'::date, 'YYYY')); END $$",
        "DO $$ BEGIN EXECUTE format('CREATE TABLE %I ()', 'log_' || to_char('2030-01-01'::date, 'MON')); END $$",
        "DO $$ BEGIN EXECUTE format('CREATE TABLE %I ()', regexp_replace('abc', 'a|ab', '')); END $$",
        "DO $$ BEGIN IF 'a b' ~ 'a\\b' THEN DROP TABLE kiln; END IF; END $$",
        "CREATE FUNCTION s() RETURNS SETOF int LANGUAGE plpgsql AS $$ BEGIN IF random() > 0.5 THEN RETURN; END IF; RETURN NEXT 1; END $$; \
         DO $$ BEGIN IF EXISTS (SELECT FROM s()) THEN DROP TABLE kiln; END IF; END $$",
        "DO $$ DECLARE c CURSOR FOR VALUES ('a'), ('b'); t text; \
         BEGIN OPEN c; IF random() > 0.5 THEN FETCH c INTO t; END IF; FETCH c INTO t; EXECUTE 'CREATE TABLE ' || t || ' ()'; END $$",
        "DO $$ DECLARE r record; BEGIN FOR r IN SELECT * FROM pg_roles LOOP ALTER TABLE kiln ADD a int; END LOOP; END $$",
        "DO $$ DECLARE s text; BEGIN IF now() > '2030-01-01' THEN s := 'DROP TABLE kiln'; END IF; EXECUTE s; END $$",
        "DO $$ BEGIN LOOP EXIT WHEN random() > 0.5; CREATE TYPE t AS (); END LOOP; END $$",
        "COPY kiln FROM '/k'; DO $$ BEGIN IF NOT EXISTS (TABLE kiln) THEN DROP TABLE kiln; END IF; END $$",
        "DO LANGUAGE plpython3u $$ plpy.execute('create table t ()') $$",
        &format!("{adds} SELECT f(rolname) FROM pg_roles"),
        &format!("{adds} INSERT INTO kiln VALUES (1); UPDATE kiln SET id = f(label)"),
        "SELECT format('DROP TABLE %I', rolname) FROM pg_roles \\gexec",
        "CREATE TABLE :given_outside.t ()",
        "CREATE TABLE ${schema}.t ()",
        "IMPORT FOREIGN SCHEMA a FROM SERVER b INTO public",
    ] {
        let loaded =
            pgloop_schema::load(&[SourceFile::new("s.sql", format!("{KILN}{text}")).into()], &Options::default());
        assert!(
            matches!(&loaded.catalog, Err(Obstacle::Unfollowed { origin, .. }) if origin.line == 2),
            "{text}: {loaded:?}"
        );
    }
}

#[test]
fn what_cannot_be_followed_and_changes_no_column_is_a_warning_at_its_line() {
    for (text, warning) in [
        ("SELECT\n  create_hypertable('kiln', 'id')", "s.sql:3: function create_hypertable is not known"),
        ("DO $$ BEGIN\n  CALL missing(1);\nEND $$", "s.sql:3: function missing is not known"),
        ("DO $$ BEGIN EXECUTE 'CREATE INDEX ON kiln (' || md5('') || ')'; END $$", "s.sql:2: only a server can tell"),
        ("DO $$ BEGIN EXECUTE 'ALTER TABLE kiln ADD CONSTRAINT c ' || md5(''); END $$", "s.sql:2: only a server can"),
        ("DO $$ BEGIN EXECUTE current_setting('a.b'); END $$", "s.sql:2: only a server can tell the whole text of `?`"),
        ("DO $$ BEGIN DROP TABLE kiln; RAISE 'stop'; END $$", "s.sql:2: an exception is raised: stop"),
        ("ALTER TABLE kiln ALTER id SET DEFAULT next_id()", "s.sql:2: function next_id() does not exist"),
        ("ALTER TABLE kiln ADD CHECK (is_valid(label))", "s.sql:2: function is_valid(text) does not exist"),
        (
            "CREATE VIEW v AS TABLE kiln; DROP TABLE kiln",
            "s.sql:2: cannot drop table kiln because view v depends on it",
        ),
        (
            "CREATE TABLE t (k int REFERENCES kiln); ALTER TABLE kiln DROP CONSTRAINT kiln_pkey",
            "s.sql:2: cannot drop index",
        ),
        ("ALTER DATABASE app SET search_path = app", "s.sql:2: the search path of later connections"),
        ("\n\\connect template1\n\\connect a\n\\c a\n\\connect b", "s.sql:6: this is another database"),
        ("BEGIN", "s.sql:2: a transaction is still open"),
    ] {
        let warnings = warnings_after_kiln(text);
        assert!(matches!(&warnings[..], [only] if only.starts_with(warning)), "{text}: {warnings:?}");
    }
}

#[test]
fn routines_that_would_never_end_are_cut_short() {
    let twice = "CREATE FUNCTION f(n int) RETURNS int LANGUAGE sql AS 'SELECT f(n + 1) + f(n + 2)'; SELECT f(0)";
    let grows = "DO $$ DECLARE s text := 'x'; BEGIN LOOP s := s || s; END LOOP; END $$";
    for text in [twice, grows] {
        assert_eq!(warnings_after_kiln(text), [""; 0]);
    }
}

#[test]
fn an_index_keeps_its_class_when_its_column_changes_type() {
    let catalog = load_cleanly(
        "CREATE EXTENSION pg_trgm; CREATE TABLE t (a varchar); CREATE INDEX i ON t USING gin (a gin_trgm_ops);
         ALTER TABLE t ALTER a TYPE text",
    );
    let class = relation(&catalog, "i").index.as_ref().unwrap().keys[0].class;
    assert_eq!(catalog.operator_class(class).name, "gin_trgm_ops");
}
