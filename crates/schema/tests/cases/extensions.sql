-- Extensions with types, casts, aggregates, operator classes, an index method, a view and a prerequisite.
CREATE SCHEMA extras;
CREATE EXTENSION citext;
CREATE EXTENSION IF NOT EXISTS citext;
CREATE EXTENSION pg_trgm WITH SCHEMA extras;
CREATE EXTENSION earthdistance CASCADE;
CREATE EXTENSION bloom;
CREATE EXTENSION pg_buffercache;
CREATE TABLE crew (id int, mail citext UNIQUE, name text, home earth);
CREATE INDEX ON crew USING gin (name extras.gin_trgm_ops);
CREATE INDEX ON crew USING gist (home);
CREATE INDEX ON crew USING bloom (id, name);
