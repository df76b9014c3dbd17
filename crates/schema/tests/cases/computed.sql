-- Names and bounds that are made of dates.
CREATE TABLE firing (lit timestamptz, heat int) PARTITION BY RANGE (lit);
DO $$
DECLARE first date := '2031-11-01';
BEGIN
    WHILE first < '2032-02-01' LOOP
        EXECUTE format('CREATE TABLE firing_%s PARTITION OF firing FOR VALUES FROM (%L) TO (%L)',
            to_char(first, '"y"YYYY_mm"q"Q'), first, first + interval '1 month');
        first := first + make_interval(months => 1);
    END LOOP;
END $$;
CREATE FUNCTION daily(day date) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format('CREATE TABLE %I ()', 'day_' || extract(year FROM day) || lpad(date_part('day', day + 1)::text, 2, '0'));
END $$;
SELECT daily(day) FROM (SELECT generate_series(make_date(2032, 2, 27), '2032-03-01', '2 days')::date AS day) days;
SELECT daily(date_trunc('year', '2035-06-07'::timestamp)::date);

-- Names that are made of numbers and patterns.
CREATE TABLE shelf ("topRow" int, "leftMostPot" int, depth int);
DO $$
DECLARE name text;
BEGIN
    FOR n IN 14..17 LOOP
        EXECUTE format('CREATE TABLE shelf_%s ()', lpad(to_hex(n), 2, '0'));
    END LOOP;
    FOR name IN SELECT tablename FROM pg_tables WHERE tablename ~ '^shelf_[0-9]+$' LOOP
        EXECUTE format('ALTER TABLE %I ADD %I int', name,
            chr(99) || repeat('z', 2) || translate('a-b.', '-.', '_') || greatest(1, 2) || least(3, 4) || mod(7, 4));
    END LOOP;
    FOR name IN SELECT attname FROM pg_attribute WHERE attrelid = 'shelf'::regclass AND attname ~ '[A-Z]' LOOP
        EXECUTE format('ALTER TABLE shelf RENAME %I TO %I', name, lower(regexp_replace(name, '([A-Z])', '_\1', 'g')));
    END LOOP;
END $$;

-- Pairs, as arrays of two dimensions and as rows.
CREATE TABLE glaze (made timestamp(3), tried timestamp, price numeric(10, 2), jars smallint);
CREATE TABLE clay (dug timestamp, bags int);
DO $$
DECLARE pairs text[] := ARRAY[['glaze', 'shade'], ['clay', 'grog']]; pair text[]; it record;
BEGIN
    FOREACH pair SLICE 1 IN ARRAY pairs LOOP
        EXECUTE format('ALTER TABLE %I ADD %I text', pair[1], pair[2]);
    END LOOP;
    FOR it IN SELECT generate_subscripts(pairs, 1) AS n LOOP
        IF pair @> ARRAY[pairs[it.n][1]] AND array_position(pair, 'grog') = 2 THEN
            EXECUTE format('ALTER TABLE %I ADD last_%s int', pairs[it.n][1], it.n);
        END IF;
    END LOOP;
    FOR it IN SELECT * FROM information_schema.columns WHERE (table_name, column_name) IN (('glaze', 'price'), ('glaze', 'jars'))
        ORDER BY column_name
    LOOP
        EXECUTE format('ALTER TABLE clay ADD %I numeric(%s, %s)', it.column_name, it.numeric_precision, it.numeric_scale);
    END LOOP;
END $$;

-- One statement for each group.
DO $$
DECLARE it record;
BEGIN
    FOR it IN
        SELECT table_name, string_agg(format('ALTER %I TYPE timestamptz(%s)', column_name, datetime_precision), ', ') AS changes
        FROM information_schema.columns WHERE table_name IN ('glaze', 'clay') AND udt_name = 'timestamp'
        GROUP BY 1 HAVING count(*) > 1 ORDER BY table_name
    LOOP
        EXECUTE format('ALTER TABLE %I %s', it.table_name, it.changes);
    END LOOP;
END $$;

-- Functions that return rows or have an OUT parameter, and cursors.
CREATE FUNCTION stores() RETURNS SETOF regclass LANGUAGE sql AS $$ SELECT unnest(ARRAY['glaze', 'clay'])::regclass $$;
CREATE FUNCTION marks() RETURNS TABLE (mark text, kind text) LANGUAGE plpgsql AS $$ BEGIN
    RETURN QUERY SELECT 'owner', 'uuid';
    mark := 'note';
    kind := 'text';
    RETURN NEXT;
END $$;
CREATE FUNCTION log_of(base text, OUT name text) LANGUAGE plpgsql AS $$ BEGIN name := base || '_log'; END $$;
DO $$
DECLARE
    tables CURSOR FOR SELECT store FROM stores() store;
    columns refcursor;
    one regclass;
    it record;
BEGIN
    OPEN tables;
    LOOP
        FETCH tables INTO one;
        EXIT WHEN NOT FOUND;
        EXECUTE format('CREATE TABLE %I ()', log_of(one::text));
        OPEN columns FOR SELECT * FROM marks();
        FETCH NEXT FROM columns INTO it;
        WHILE found LOOP
            EXECUTE format('ALTER TABLE %I ADD %I %s', log_of(one::text), it.mark, it.kind);
            FETCH columns INTO it;
        END LOOP;
        CLOSE columns;
    END LOOP;
    IF (SELECT setting::int FROM pg_settings WHERE name = 'server_version_num') >= 120000 THEN
        ALTER TABLE clay ADD is_new boolean;
    END IF;
END $$;
