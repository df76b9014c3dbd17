-- Types, functions, operators, views, rules and triggers.
CREATE TYPE rig AS ENUM ('sloop', E'k\x65tch', $$it's$$);
CREATE TYPE empty AS ENUM ();
CREATE DOMAIN call_sign AS varchar(7) COLLATE "C" DEFAULT 'none' NOT NULL CHECK (VALUE <> '') CHECK (VALUE <> ' ');
CREATE DOMAIN short_sign call_sign CONSTRAINT short CHECK (length(VALUE) < 4);
CREATE TYPE depthrange AS RANGE (subtype = float8, subtype_diff = float8mi);
CREATE TYPE words AS RANGE (SUBTYPE = text, COLLATION = "C");
CREATE TYPE days AS RANGE (subtype = date, multirange_type_name = seasons);
CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE COLLATION IF NOT EXISTS plain FROM "C";

CREATE TYPE knots;
CREATE FUNCTION knots_in(cstring) RETURNS knots AS 'int4in' LANGUAGE internal IMMUTABLE STRICT;
CREATE FUNCTION knots_out(knots) RETURNS cstring AS 'int4out' LANGUAGE internal IMMUTABLE STRICT;
CREATE TYPE knots (INPUT = knots_in, OUTPUT = knots_out, LIKE = int4, CATEGORY = 'N', DEFAULT = '0');
CREATE CAST (knots AS integer) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (rig AS knots) WITH INOUT AS ASSIGNMENT;
CREATE FUNCTION to_rig(integer) RETURNS rig LANGUAGE sql IMMUTABLE RETURN 'sloop'::rig;
CREATE CAST (integer AS rig) WITH FUNCTION to_rig(integer);

CREATE TABLE boat (id int PRIMARY KEY, rig rig, sign short_sign, speed knots, name text COLLATE loose, depth depthrange);
CREATE INDEX ON boat (rig, sign, speed, name);
CREATE INDEX ON boat USING gist (depth);

CREATE FUNCTION plain(double precision, timestamp with time zone, character varying(3)) RETURNS int
    LANGUAGE sql AS $body$ SELECT 1; -- one $$
    SELECT 2; $body$;
CREATE OR REPLACE FUNCTION named(a int, b IN text DEFAULT 'x, y', OUT c int, INOUT d numeric = 1 + (2), VARIADIC e int[] = '{}')
    AS 'SELECT 1, 2.0' LANGUAGE 'sql' STABLE RETURNS NULL ON NULL INPUT COST 5 SECURITY DEFINER SET search_path = a, 'b';
CREATE FUNCTION rows_of(id boat.id%TYPE) RETURNS TABLE (n int, "time" time) ROWS 3 LANGUAGE plpgsql AS $$ BEGIN RETURN; END $$;
CREATE FUNCTION one_column() RETURNS TABLE (n text) LANGUAGE sql BEGIN ATOMIC SELECT 1, 2; SELECT CASE WHEN true THEN 'a' END; END;
CREATE FUNCTION boats() RETURNS SETOF boat LANGUAGE sql AS 'TABLE boat';
CREATE OR REPLACE FUNCTION boats() RETURNS SETOF boat STABLE LANGUAGE sql AS 'TABLE boat';
CREATE PROCEDURE launch(IN a int, OUT b int) LANGUAGE sql AS 'SELECT 1';
CREATE PROCEDURE idle() LANGUAGE sql BEGIN ATOMIC END;
CREATE FUNCTION first(anyelement, anyelement) RETURNS anyelement LANGUAGE sql AS 'SELECT $1';
CREATE FUNCTION head(anyarray) RETURNS anyelement LANGUAGE sql AS 'SELECT $1[1]';

CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int, initcond = 0, combinefunc = int4pl);
CREATE AGGREGATE tally(*) (sfunc = int8inc, stype = int8, initcond = '0');
CREATE AGGREGATE old_style (basetype = 'ANY', sfunc1 = int8inc, stype1 = int8, initcond1 = '0');
CREATE AGGREGATE earliest(anyelement) (sfunc = first, stype = anyelement);
CREATE AGGREGATE leader(text) (sfunc = array_append, stype = text[], finalfunc = head);
CREATE AGGREGATE least_of(int) (sfunc = int4smaller, stype = int, sortop = <);
CREATE AGGREGATE middle(float8 ORDER BY anyelement)
    (sfunc = ordered_set_transition, stype = internal, finalfunc = percentile_disc_final, finalfunc_extra);
CREATE AGGREGATE standing(VARIADIC "any" ORDER BY VARIADIC "any")
    (sfunc = ordered_set_transition_multi, stype = internal, finalfunc = rank_final, finalfunc_extra = true, hypothetical);

CREATE OPERATOR <<< (function = int4lt, leftarg = int, rightarg = int, commutator = >>>, restrict = scalarltsel);
CREATE OPERATOR public.>>> (procedure = int4gt, leftarg = int, rightarg = int);
CREATE OPERATOR === (function = int4eq, leftarg = int, rightarg = int, commutator = OPERATOR(public.===), hashes, merges);
CREATE OPERATOR !== (function = int4ne, leftarg = int, rightarg = int, negator = ===);
CREATE OPERATOR @- (function = int4um, rightarg = int);
CREATE OPERATOR CLASS odd_ops FOR TYPE int USING btree AS OPERATOR 1 <<<, OPERATOR 3 === (int, int), FUNCTION 1 btint4cmp(int, int);
ALTER OPERATOR FAMILY odd_ops USING btree ADD OPERATOR 5 >>> (int, int), OPERATOR 1 < (int, bigint);
ALTER OPERATOR FAMILY odd_ops USING btree DROP OPERATOR 1 (int, bigint);
CREATE INDEX ON boat (id odd_ops);

CREATE VIEW sloops (number) WITH (security_barrier) AS SELECT id, sign, name FROM boat WHERE rig = 'sloop' WITH LOCAL CHECK OPTION;
CREATE VIEW checked WITH (check_option = cascaded) AS SELECT id FROM boat;
CREATE OR REPLACE VIEW checked AS SELECT id, name || 'x' AS longer FROM boat;
CREATE RECURSIVE VIEW counting (n) AS VALUES (1) UNION ALL SELECT n + 1 FROM counting;
CREATE MATERIALIZED VIEW fleet AS SELECT rig, count(*) FROM boat GROUP BY rig WITH NO DATA;
CREATE UNIQUE INDEX ON fleet (rig);

CREATE RULE b_quiet AS ON DELETE TO checked DO INSTEAD NOTHING;
CREATE RULE a_twice AS ON UPDATE TO boat WHERE new.id <> old.id DO ALSO (SELECT 1, 2; ; DELETE FROM boat WHERE id = old.id);
CREATE OR REPLACE RULE b_quiet AS ON INSERT TO checked DO INSTEAD INSERT INTO boat (id, name) VALUES (new.id, 'x');
CREATE FUNCTION noted() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER instead INSTEAD OF INSERT OR DELETE ON sloops FOR EACH ROW EXECUTE PROCEDURE noted();
CREATE TRIGGER watch BEFORE UPDATE OF id, name ON boat FOR EACH ROW WHEN (old.id > 0) EXECUTE FUNCTION public.noted('a', 1);
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON boat DEFERRABLE FOR EACH ROW EXECUTE FUNCTION noted();
CREATE TRIGGER whole AFTER UPDATE ON boat REFERENCING NEW TABLE AS fresh EXECUTE FUNCTION noted();

DO $$ BEGIN CREATE TYPE hull AS ENUM ('wood'); EXCEPTION WHEN duplicate_object THEN null; END $$;
DO $$ BEGIN CREATE TYPE hull AS ENUM ('steel'); EXCEPTION WHEN duplicate_object THEN CREATE TEMP TABLE never (); DROP TABLE never; END $$;
DO LANGUAGE plpgsql $block$
DECLARE n int; m int := 1;
BEGIN
    IF NOT EXISTS (SELECT 1 FROM pg_type WHERE typname = 'keel') THEN
        CREATE TYPE keel AS ENUM ('fin');  -- once
    END IF;
    IF EXISTS (SELECT FROM information_schema.columns WHERE column_name = 'gone') THEN ALTER TABLE boat DROP gone; END IF;
    FOR n IN 1..2 LOOP PERFORM n; END LOOP;
    BEGIN ALTER TABLE boat ADD keel keel, ADD hull hull; END;
END $block$;
