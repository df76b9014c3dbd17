-- Ordinary use of the manual's chapters on types and functions.

-- Text search.
SELECT to_tsvector('english', t) @@ to_tsquery('english', $1), ts_rank_cd(tv, tq, 32), ts_headline(t, tq, 'MaxWords=5') FROM sample;
SELECT setweight(tv, 'A') || to_tsvector(coalesce(t, '')), tq && !! tq, tq <-> 'b', numnode(tq), strip(tv) FROM sample;
SELECT * FROM ts_debug('english', 'a cat'), ts_stat('SELECT tv FROM sample') s;
SELECT t @@ $1, websearch_to_tsquery($2), ts_rewrite(tq, 'a', 'b'), 'a b'::tsvector @@ 'a' FROM sample;
SELECT lexeme, positions, weights FROM sample, unnest(tv);
SELECT ts_filter(tv, '{a,b}'), ts_delete(tv, ARRAY['x']), jsonb_to_tsvector(jb, '["all"]'), tsvector_to_array(tv) FROM sample;
SELECT ts_rank(t, tq) FROM sample;

-- Geometry and networks.
SELECT pt <-> point(0, 0), bx @> pt, area(circ), @@ poly, # poly, seg ?# bx, pt[0], bx[1], (bx[0])[1], ?- seg FROM sample;
SELECT box(pt, pt) * point '(2,0)', circle(poly), polygon(12, circ), path(poly), @-@ seg, center(bx), pt ~= $1 FROM sample;
SELECT * FROM port ORDER BY place <-> $1 LIMIT 5;
SELECT ip << net, ip + 1, ip - ip, ~ip, host(ip), masklen(net), set_masklen(net, 8), inet_merge(ip, net), text(ip), trunc(mac), mac::macaddr8 FROM sample;
SELECT max(ip), min(net), ip <<= '10/8', abbrev(net), family($1) FROM sample GROUP BY ip, net;
SELECT pt = pt FROM sample;

-- Ranges.
SELECT r @> 1, r && $1, lower(r), upper(tr), isempty(mr), r * r, mr - int4multirange(r), range_merge(mr), multirange(r), r -|- '[1,2)' FROM sample;
SELECT range_agg(r), range_intersect_agg(mr), tstzrange(min(tsz), max(tsz), '[]') FROM sample;
SELECT unnest(mr), float_range(1, 2.5), float_multirange(float_range(1, 2)), tr @> now(), daterange(d, NULL) FROM sample;
SELECT r @> 1.5 FROM sample;
SELECT lower(NULL), upper($1::numrange);
SELECT r @> $1 FROM sample;

-- Bits, bytes, money, numbers.
SELECT bits & B'1010', bits || vbits, ~bits, bits << 1, bit_count(vbits), bits::int, 5::bit(8), get_bit(bits, 0), overlay(vbits PLACING B'1' FROM 2), position(B'1' IN bits) FROM sample;
SELECT by || '\x00', encode(sha256(by), 'hex'), substring(by FROM 2), get_byte(by, 0), convert_from(by, 'UTF8'), crc32(by), trim(BOTH '\x00' FROM by), i4::bytea FROM sample;
SELECT m * 2, m / m, m / 2.0, m::numeric, 1.5::money, sum(m) OVER (), cash_words(m) FROM sample;
SELECT m + 1 FROM sample;
SELECT i2 + i2, i2 * i8, f4 + f4, f4 * i4, n ^ 2, i4 ^ 2, |/ f8, @ i2, i8 % 3, i2 # i2, i8 >> 1, - f4 FROM sample;
SELECT round(n, 2), round(i4), trunc(f4), log(2, n), ln(i4), width_bucket(f8, 0, 1, 10), gcd(i2, i8), div(i4, 2), factorial(i2), random(1, 6), scale(n), power(i4, n) FROM sample;
SELECT round(f8, 2) FROM sample;
SELECT avg(i2), sum(i8), sum(f4), stddev(i4), var_pop(f4), corr(i4, n), regr_count(f8, f8), bit_or(i2), bool_and(b), avg(iv), any_value(t) FROM sample;
SELECT 2147483648, -2147483648, 9223372036854775808, 1e3, 0x1F, 1_000, .5, 'NaN'::numeric, '-Infinity'::float4;
SELECT to_char(n, '999D9'), to_number(t, '99'), to_hex(i4), pg_size_pretty(i8), lsn - lsn, lsn + 16, o::regclass, age(tx) FROM sample;
SELECT pg_size_pretty(i4) FROM sample;
SELECT '32768'::smallint;
SELECT '1e400'::float8;

-- Dates and times.
SELECT d + tm, d + tz, d - d, ts - ts, tsz + iv, tm - tm, iv * 2, d + 1, ts AT TIME ZONE 'UTC', tsz AT LOCAL, tz AT TIME ZONE iv FROM sample;
SELECT date_trunc('day', d), date_bin('1 hour', ts, '2020-01-01'), age(ts), extract(epoch FROM iv), date_part('dow', d), justify_days(iv), (d, iv) OVERLAPS (d, d), isfinite(d) FROM sample;
SELECT make_timestamptz(2020, 1, 1, 0, 0, 0), to_timestamp($1), to_timestamp($2, 'YYYY'), localtime(2), current_timestamp(0), timestamp(3) with time zone '2020-01-01', time '10:00' + $3::interval;
SELECT g::date FROM generate_series(current_date, current_date + 7, '1 day') g;
SELECT now() - $1;
SELECT d + $1 FROM sample;
SELECT date_trunc('day', $1);
SELECT ts + ts FROM sample;

-- Strings, patterns, identifiers.
SELECT ch || ch, v || 1, nm || t, upper(ch), length(ch), ch::text = v, nm < t, format('%s', i4, b), concat_ws(',', VARIADIC ARRAY[t]), casefold(t), t IS NFC NORMALIZED, normalize(t, NFKD) FROM sample;
SELECT t ~* $1, t SIMILAR TO $2 ESCAPE '#', t NOT ILIKE ALL (ARRAY['a%']), regexp_match(t, 'a'), regexp_substr(t, 'a', 1, 2), regexp_replace(t, 'a', 'b', 1, 0), substring(t SIMILAR 'a' ESCAPE '#'), t ^@ 'a' FROM sample;
SELECT * FROM regexp_split_to_table('a b', ' ') WITH ORDINALITY, regexp_matches('a', 'a', 'g') m, string_to_table('a', ',') s;
SELECT U&'\0061', E'\n', $q$a$q$, N'a', "char" 'a', 1 AS U&"\0062", 2 AS aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa;
SELECT i4 LIKE '1%' FROM sample;
SELECT u = $1, gen_random_uuid(), uuidv7(), uuid_extract_timestamp(u), u::text FROM sample;
SELECT 'nope'::uuid;
SELECT max(u) FROM sample;

-- Collations.
SELECT name < 'a' COLLATE plain, COLLATION FOR (note), name || note FROM legacy ORDER BY name COLLATE "POSIX";
SELECT name || note FROM legacy ORDER BY 1;
SELECT name COLLATE "C" < note COLLATE "POSIX" FROM legacy;
SELECT string_agg(name COLLATE "C", ',' ORDER BY note COLLATE "POSIX") FROM legacy;
SELECT DISTINCT name || note FROM legacy;
SELECT id COLLATE "C" FROM legacy;

-- JSON and SQL/JSON.
SELECT j -> 'a' ->> 0, j #>> '{a}', json_typeof(j), json_strip_nulls(j), to_json(s), json_build_object('a', i4), json_object(ARRAY['a', 'b']) FROM sample s;
SELECT * FROM json_populate_record(NULL::ship, $1), json_to_recordset($2) AS r(a int, b text[]), json_array_elements_text($3) e;
SELECT * FROM json_populate_record(NULL::record, '{}') AS (a int);
SELECT json_agg(s ORDER BY id), json_object_agg_unique(id, name), jsonb_agg_strict(tons) FROM ship s;
SELECT jb @? '$.a', jb @@ $1, jsonb_path_query(jb, '$.a', silent => true), jsonb_path_query_first(jb, $2, $3), jb['a'][i4] FROM sample;
SELECT JSON_OBJECT('a': i4, t VALUE jb ABSENT ON NULL RETURNING jsonb), JSON_ARRAY(1, t RETURNING text), JSON_ARRAY(SELECT id FROM ship), JSON(t), JSON_SCALAR(d), JSON_SERIALIZE(j RETURNING bytea), t IS JSON OBJECT WITH UNIQUE KEYS FROM sample;
SELECT JSON_OBJECTAGG(name: id), JSON_ARRAYAGG(tons ORDER BY id RETURNING jsonb) FILTER (WHERE id > 0), JSON_ARRAYAGG(count(*)) OVER () FROM ship;
SELECT JSON_VALUE(jb, '$.a' RETURNING date DEFAULT '2020-01-01' ON ERROR), JSON_QUERY(j, $1 PASSING i4 AS n WITH WRAPPER), JSON_EXISTS(t, '$' UNKNOWN ON ERROR), JSON_QUERY(jb, '$' RETURNING int[] OMIT QUOTES) FROM sample;
SELECT JSON_VALUE(jb, '$' DEFAULT i4 ON EMPTY) FROM sample;
SELECT i4 IS JSON FROM sample;
SELECT JSON_SERIALIZE(j RETURNING int) FROM sample;
SELECT j = j FROM sample;
SELECT to_json('a');

-- XML.
SELECT xmlelement(NAME a, xmlattributes(i4, t AS b), x, d), xmlforest(i4, t AS c), xmlconcat(x, $1), xmlpi(NAME p, t), xmlroot(x, VERSION '1.0', STANDALONE YES), x IS DOCUMENT FROM sample;
SELECT xmlparse(DOCUMENT t), xmlserialize(CONTENT x AS varchar(9) INDENT), xpath('/a', x), xmlexists('/a' PASSING x), xmlcomment(t), xmltext(t) FROM sample;
SELECT xmlagg(x ORDER BY i4), table_to_xml('ship', true, false, '') FROM sample;
SELECT xmlforest(1);
SELECT xmlconcat(1, 2);

-- Rows, and functions of a schema.
SELECT (p).x, (n).p.y, (n).tags[1], p = ROW(1, 'a'), p >>> (1, 'a'), p IS NULL, p::text, (1, 'a')::pair, ps[1:2], p *= p, y(p) FROM cargo;
SELECT (id, name) IN (SELECT id, name FROM port), (id, name) <= (1, $1), (id, tons) IS DISTINCT FROM (1, NULL), t::vessel FROM ship, (SELECT t FROM tanker t) u;
SELECT p.x FROM cargo;
SELECT (1, 2) = (1, 2, 3);
SELECT (1, 2, 3)::pair;
SELECT fare(1), fare(1, express => true), fare(rate := $1, distance := $2), first_of(1, 2.5), first_of('a', 'b'), first_of(VARIADIC sizes), (ends(int8range(1, 2))).low FROM cargo;
SELECT gather(sizes), gather(ARRAY[price]) FROM cargo;
SELECT fare(rate => 1);
SELECT fare(distance => 1, 2);
SELECT first_of(1, now());
SELECT ends('[1,2)');
SELECT text(1), int4('1'), float8(id), name(name), pair(NULL), date(now()) FROM ship;
SELECT enum_range(kind), enum_first(NULL::rig), kind > 'ketch', kind::text, ARRAY['brig']::rig[] FROM ship;
SELECT nextval('ticket'), setval('ticket', $1), currval(pg_get_serial_sequence('cargo', 'id'));

-- Sets in the target list.
SELECT generate_series(1, generate_series(1, 3)), unnest(sizes) u FROM cargo GROUP BY u ORDER BY generate_series(1, 2);
SELECT CASE WHEN true THEN generate_series(1, 2) END;
SELECT coalesce(generate_series(1, 2), 0);
SELECT 1 WHERE generate_series(1, 2) > 1;
SELECT lag(generate_series(1, 2)) OVER ();

-- System catalogs and views.
SELECT n.nspname, c.relname, c.relkind, pg_get_userbyid(c.relowner), pg_total_relation_size(c.oid), obj_description(c.oid, 'pg_class') FROM pg_class c LEFT JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p', '') AND n.nspname !~ '^pg_' AND pg_table_is_visible(c.oid) ORDER BY 1, 2;
SELECT a.attname, format_type(a.atttypid, a.atttypmod), pg_get_expr(d.adbin, d.adrelid), a.attnum = ANY (i.indkey), i.indkey[0], i.indclass::oid[] FROM pg_attribute a LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum) JOIN pg_index i ON indrelid = attrelid WHERE attrelid = 'ship'::regclass;
SELECT pid, state, now() - xact_start, wait_event, pg_blocking_pids(pid), backend_xmin FROM pg_stat_activity WHERE datname = current_database() AND usename <> current_user;
SELECT * FROM pg_locks l JOIN pg_stat_database d ON d.datid = l.database WHERE NOT granted;
SELECT relname, n_dead_tup::float / nullif(n_live_tup, 0), greatest(last_vacuum, last_autovacuum) FROM pg_stat_user_tables;
SELECT most_common_vals, null_frac FROM pg_stats WHERE tablename = $1;
SELECT table_name, column_name, ordinal_position, is_nullable = 'YES', character_maximum_length FROM information_schema.columns WHERE table_schema = $1;
SELECT * FROM information_schema.table_constraints JOIN information_schema.key_column_usage USING (constraint_schema, constraint_name);
SELECT (aclexplode(relacl)).*, has_table_privilege(oid, 'SELECT'), reloptions FROM pg_class;
SELECT p.oid::regprocedure, prorettype::regtype, proargtypes[0], unnest(proargnames), 'abs(int)'::regprocedure, 'int'::regtype, pg_typeof(1) FROM pg_proc p;
SELECT name, setting::int, pg_wal_lsn_diff(pg_current_wal_lsn(), replay_lsn) FROM pg_settings, pg_stat_replication;

-- Reports in the manner of decision-support benchmarks.
SELECT country, kind, sum(tons) total, GROUPING(country) + GROUPING(kind) AS level, rank() OVER (PARTITION BY GROUPING(country) + GROUPING(kind), CASE WHEN GROUPING(kind) = 0 THEN country END ORDER BY sum(tons) DESC) FROM ship, port WHERE port_id = port.id GROUP BY ROLLUP (country, kind) ORDER BY level DESC, CASE WHEN GROUPING(country) + GROUPING(kind) = 0 THEN country END LIMIT 100;
SELECT GROUPING(kind) AS level FROM ship GROUP BY ROLLUP (kind) ORDER BY CASE WHEN level = 0 THEN kind END;
SELECT ship_id, sum(fee) * 100 / sum(sum(fee)) OVER (PARTITION BY ship_id) AS ratio FROM visit WHERE day BETWEEN CAST('2001-01-12' AS date) AND CAST('2001-01-12' AS date) + interval '30' day GROUP BY ship_id, day;
WITH yearly AS (SELECT ship_id, extract(year FROM day) y, sum(fee) total, 'v' source FROM visit GROUP BY 1, 2 UNION ALL SELECT id, 2000, 0, 's' FROM ship) SELECT a.ship_id FROM yearly a, yearly b WHERE a.source = 'v' AND CASE WHEN a.total > 0 THEN b.total / a.total ELSE NULL END > 1.2;
SELECT count(*) FROM ((SELECT DISTINCT name, built FROM ship) EXCEPT (SELECT DISTINCT name, hired FROM crew) EXCEPT (SELECT country, NULL FROM port)) cool;
SELECT substr(name, 1, 20), coalesce(kind, 'brig'), CAST(avg(CAST(id AS decimal(12, 2))) AS decimal(7, 2)), stddev_samp(id) / avg(id) FROM ship GROUP BY substr(name, 1, 20), kind HAVING avg(tons) > 0.9 * (SELECT avg(tons) FROM ship WHERE port_id IS NULL);
SELECT CASE WHEN (SELECT count(*) FROM visit WHERE fee BETWEEN 1 AND 20) > 74129 THEN (SELECT avg(fee) FROM visit) ELSE (SELECT max(id) FROM ship) END bucket1, 'a' || ',' || 'b' AS carriers FROM port WHERE id = 1;
