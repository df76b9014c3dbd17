-- The tables that the plan tests read. All are empty, and none has been analyzed.
CREATE TABLE author (id integer PRIMARY KEY, name text NOT NULL, country text, born date);
CREATE TABLE book (
    id integer PRIMARY KEY,
    author_id integer NOT NULL REFERENCES author,
    title text NOT NULL,
    isbn text UNIQUE,
    pages integer,
    price numeric,
    tags text[]
);
CREATE INDEX book_author ON book (author_id, pages);
CREATE TABLE review (book_id integer, reader text, stars integer, stamp xid);
CREATE TABLE stock (book_id integer, shop text, copies integer NOT NULL DEFAULT 0, closed boolean);
CREATE UNIQUE INDEX stock_open ON stock (book_id, lower(shop)) WHERE NOT closed;
CREATE TABLE booking (during int4range, CONSTRAINT no_overlap EXCLUDE USING gist (during WITH &&));

CREATE TABLE sale (day integer NOT NULL, book_id integer, amount integer) PARTITION BY RANGE (day);
CREATE TABLE sale_early PARTITION OF sale FOR VALUES FROM (0) TO (100);
CREATE TABLE sale_late (amount integer, book_id integer, day integer NOT NULL);
ALTER TABLE sale ATTACH PARTITION sale_late FOR VALUES FROM (100) TO (200);

CREATE VIEW short_book AS SELECT id, author_id, title, pages FROM book WHERE pages < 100 WITH CHECK OPTION;
CREATE VIEW reader_total AS SELECT reader, count(*) AS reviews FROM review GROUP BY reader;
