-- The schema for the statements in this folder.
CREATE TYPE rig AS ENUM ('sloop', 'ketch', 'brig');
CREATE TYPE pair AS (x int, y text);
CREATE TYPE nest AS (p pair, tags text[]);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN code AS varchar(5);
CREATE DOMAIN positives AS positive[];
CREATE DOMAIN checked_pair AS pair CHECK ((VALUE).x > 0);
CREATE TYPE float_range AS RANGE (subtype = float8);
CREATE COLLATION plain (locale = 'C');

CREATE TABLE port (id int PRIMARY KEY, name text NOT NULL, country char(2), place point, UNIQUE (country, name));
CREATE TABLE ship (
    id int PRIMARY KEY, name text, port_id int REFERENCES port, built date, tons numeric(8, 2), kind rig DEFAULT 'sloop'
);
CREATE UNIQUE INDEX ship_name ON ship (lower(name)) WHERE tons > 0;
CREATE TABLE crew (id bigint, name varchar(30), ship_id int, pay money, hired timestamptz, PRIMARY KEY (id) DEFERRABLE);
CREATE TABLE legacy (gone int, id smallint, lost text, name text COLLATE "C", note text COLLATE "POSIX");
ALTER TABLE legacy DROP gone, DROP lost;
CREATE TABLE cargo (
    id int GENERATED ALWAYS AS IDENTITY, sizes int[], p pair, n nest, ps pair[], doc jsonb, amount positive, c code,
    many positives, cp checked_pair, price numeric, taxed numeric GENERATED ALWAYS AS (price * 1.2) STORED,
    half numeric GENERATED ALWAYS AS (price / 2) VIRTUAL
);
CREATE TABLE sample (
    b bool, i2 smallint, i4 int, i8 bigint, f4 real, f8 float8, n numeric, t text, v varchar(10), ch char(3), nm name,
    by bytea, bits bit(4), vbits varbit, d date, tm time, tz timetz, ts timestamp, tsz timestamptz, iv interval, u uuid,
    j json, jb jsonb, x xml, ip inet, net cidr, mac macaddr, pt point, bx box, circ circle, poly polygon, seg lseg,
    tv tsvector, tq tsquery, r int4range, mr int4multirange, tr tstzrange, lsn pg_lsn, o oid, tx xid, m money
);
CREATE TABLE nothing ();
CREATE TABLE vessel (id int PRIMARY KEY, name text);
CREATE TABLE tanker (barrels int) INHERITS (vessel);
CREATE TABLE visit (ship_id int, day date, fee numeric, PRIMARY KEY (ship_id, day)) PARTITION BY RANGE (day);
CREATE TABLE visit_old PARTITION OF visit FOR VALUES FROM (MINVALUE) TO ('2030-01-01');
CREATE INDEX visit_fee ON visit (fee);
CREATE SEQUENCE ticket;
CREATE SCHEMA yard;
CREATE TABLE yard.ship (id int, hull text);

CREATE VIEW big_ships AS SELECT id, name, tons * 2 AS twice FROM ship WHERE tons > 100 WITH CHECK OPTION;
CREATE VIEW fleet_sizes AS SELECT port_id, count(*) AS ships FROM ship GROUP BY port_id;
CREATE MATERIALIZED VIEW port_names AS SELECT id, name FROM port;

CREATE FUNCTION ship_rows() RETURNS SETOF ship LANGUAGE sql AS 'SELECT * FROM ship';
CREATE FUNCTION legacy_rows() RETURNS SETOF legacy LANGUAGE sql AS 'SELECT * FROM legacy';
CREATE FUNCTION label(ship) RETURNS text LANGUAGE sql AS 'SELECT $1.name';
CREATE FUNCTION split(whole int, OUT low int, OUT high int) LANGUAGE sql AS 'SELECT whole % 10, whole / 10';
CREATE FUNCTION twice(n int, OUT doubled int) LANGUAGE sql AS 'SELECT n * 2';
CREATE FUNCTION anything() RETURNS SETOF record LANGUAGE sql AS 'SELECT 1, 2';
CREATE FUNCTION fare(distance numeric, rate numeric DEFAULT 1.5, express bool DEFAULT false) RETURNS numeric
    LANGUAGE sql AS 'SELECT distance * rate';
CREATE FUNCTION first_of(VARIADIC anycompatiblearray) RETURNS anycompatible LANGUAGE sql AS 'SELECT $1[1]';
CREATE FUNCTION ends(anyrange) RETURNS TABLE (low anyelement, high anyelement) LANGUAGE sql AS 'SELECT lower($1), upper($1)';
CREATE FUNCTION farther(pair, pair) RETURNS bool LANGUAGE sql AS 'SELECT $1.x > $2.x';
CREATE OPERATOR >>> (leftarg = pair, rightarg = pair, function = farther);
CREATE AGGREGATE gather (anycompatiblearray) (sfunc = array_cat, stype = anycompatiblearray);
CREATE EXTENSION tsm_system_rows;

-- For operators.sql, calls.sql, casts.sql, literals.sql and sql_json_xml.sql.
CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
CREATE TYPE duo AS (a int, b text);
CREATE TYPE trio AS (p duo, ps duo[], n numeric(5,2));
CREATE TYPE floatrange AS RANGE (subtype = float8);
CREATE DOMAIN posint AS int CHECK (VALUE > 0);
CREATE DOMAIN ctext AS text COLLATE "C";
CREATE DOMAIN ints AS int[];
CREATE DOMAIN duo_domain AS duo;
CREATE DOMAIN dmood AS mood;
CREATE DOMAIN drange AS int4range;
CREATE SCHEMA other;
CREATE EXTENSION hstore;
CREATE TABLE wide (
    i int PRIMARY KEY, s smallint, l bigint, n numeric(10,2), r real, f float8, b bool, x text, v varchar(10), c char(3),
    nm name, d date, ts timestamp, tz timestamptz, tm time, iv interval, u uuid, j json, jb jsonb, by bytea, bt bit(4),
    ia int[], xa text[], m mood, p duo, ne trio, pi posint, cd code, di ints, dp duo_domain, dm dmood, ir int4range,
    im int4multirange, dr drange, pt point, ip inet, tv tsvector, xm xml, mo money, h hstore, o oid
);
CREATE TABLE collated (a text COLLATE "C", b text COLLATE "POSIX", c text, d ctext, i int);
CREATE TABLE parent (a int, b text);
CREATE TABLE child (c int) INHERITS (parent);
CREATE TABLE typed OF duo;
CREATE TABLE gap (a int, gone int, b text);
ALTER TABLE gap DROP COLUMN gone;
CREATE SEQUENCE counter;
CREATE FUNCTION same(anyelement, anyelement) RETURNS anyelement LANGUAGE sql AS 'SELECT $1';
CREATE FUNCTION wrap(anynonarray) RETURNS anyarray LANGUAGE sql AS 'SELECT ARRAY[$1]';
CREATE FUNCTION head(anyarray) RETURNS anyelement LANGUAGE sql AS 'SELECT $1[1]';
CREATE FUNCTION scalar_head(anyarray) RETURNS anynonarray LANGUAGE sql AS 'SELECT $1[1]';
CREATE FUNCTION enum_head(anyarray) RETURNS anyenum LANGUAGE sql AS 'SELECT $1[1]';
CREATE FUNCTION span(anyelement, anyrange) RETURNS anymultirange LANGUAGE sql AS 'SELECT multirange($2)';
CREATE FUNCTION mix(anycompatible, anycompatible) RETURNS anycompatiblearray LANGUAGE sql AS 'SELECT ARRAY[$1, $2]';
CREATE FUNCTION mix_scalar(anycompatiblenonarray, anycompatible) RETURNS anycompatible LANGUAGE sql AS 'SELECT $2';
CREATE FUNCTION mix_range(anycompatiblerange, anycompatible) RETURNS anycompatiblerange LANGUAGE sql AS 'SELECT $1';
CREATE FUNCTION mix_multi(anycompatiblemultirange, anycompatiblerange) RETURNS anycompatible LANGUAGE sql AS 'SELECT lower($2)';
CREATE FUNCTION families(a anyelement, b anyarray, c anycompatible, d anycompatible, OUT x anyarray, OUT y anycompatiblearray) LANGUAGE sql AS 'SELECT b, ARRAY[c, d]';
CREATE FUNCTION smallest(VARIADIC anyarray) RETURNS anyelement LANGUAGE sql AS 'SELECT $1[1]';
CREATE FUNCTION largest(VARIADIC anycompatiblearray) RETURNS anycompatible LANGUAGE sql AS 'SELECT $1[1]';
CREATE FUNCTION total(label text, VARIADIC amounts numeric[] DEFAULT '{}') RETURNS numeric LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION spread(VARIADIC int[]) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION spread(int) RETURNS text LANGUAGE sql AS 'SELECT ''a''';
CREATE FUNCTION spread(int, VARIADIC int[]) RETURNS bool LANGUAGE sql AS 'SELECT true';
CREATE FUNCTION opt(a int, b int DEFAULT 1, c text DEFAULT 'x') RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION twin(a int DEFAULT 1) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION twin(a int DEFAULT 1, b int DEFAULT 2) RETURNS text LANGUAGE sql AS 'SELECT ''a''';
CREATE FUNCTION fallback(a anyelement DEFAULT 1.5, b anyelement DEFAULT 2.5) RETURNS anyelement LANGUAGE sql AS 'SELECT a';
CREATE FUNCTION outs(a int, OUT int, OUT name text, INOUT z date) LANGUAGE sql AS 'SELECT 1, ''a'', z';
CREATE FUNCTION anon() RETURNS record LANGUAGE sql AS 'SELECT 1, 2';
CREATE FUNCTION doubled(parent) RETURNS int LANGUAGE sql AS 'SELECT $1.a * 2';
CREATE FUNCTION lead_of(duo) RETURNS int LANGUAGE sql AS 'SELECT $1.a';
CREATE FUNCTION other.hidden(int) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION abs(text) RETURNS text LANGUAGE sql AS 'SELECT $1';
CREATE PROCEDURE act(int) LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION many(int, int) RETURNS SETOF bool LANGUAGE sql AS 'SELECT true';
CREATE OPERATOR <<>> (leftarg = int, rightarg = int, function = many);
CREATE FUNCTION mood_gap(mood, int) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE OPERATOR = (leftarg = mood, rightarg = int, function = mood_gap);
CREATE FUNCTION mood_many(mood, bool) RETURNS SETOF bool LANGUAGE sql AS 'SELECT true';
CREATE OPERATOR = (leftarg = mood, rightarg = bool, function = mood_many);
CREATE OPERATOR other.=== (leftarg = int, rightarg = int, function = int4eq);
CREATE FUNCTION mood_rank(mood) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE CAST (mood AS int) WITH FUNCTION mood_rank(mood) AS ASSIGNMENT;
CREATE AGGREGATE collect(anycompatible) (sfunc = array_append, stype = anycompatiblearray, initcond = '{}');

-- For regconfig and regdictionary.
CREATE TEXT SEARCH CONFIGURATION draft (COPY = english);
ALTER TEXT SEARCH CONFIGURATION draft RENAME TO house_style;
CREATE TEXT SEARCH DICTIONARY plain_words (TEMPLATE = simple);
CREATE TEXT SEARCH DICTIONARY old_words (TEMPLATE = simple);
DROP TEXT SEARCH DICTIONARY old_words;
CREATE TYPE byte_range AS RANGE (subtype = text, collation = "C");
CREATE FUNCTION falling(int, int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT btint4cmp($2, $1)';
CREATE OPERATOR CLASS falling_ops FOR TYPE int USING btree AS OPERATOR 1 >, OPERATOR 2 >=, OPERATOR 3 =, OPERATOR 4 <=, OPERATOR 5 <, FUNCTION 1 falling(int, int);
CREATE TYPE falling_range AS RANGE (subtype = int, subtype_opclass = falling_ops);
