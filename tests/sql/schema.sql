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
