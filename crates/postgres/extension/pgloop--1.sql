-- `through` is the last stage to run: parse, analyze, rewrite or plan. Nothing is executed.
-- No function sets a search path, because the statements' names are looked up in the caller's.

-- The nanoseconds that it takes to go through all of the statements `passes` times.
CREATE FUNCTION pgloop.loop(statements text[], through text DEFAULT 'plan', passes bigint DEFAULT 1)
RETURNS bigint
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'pgloop_loop';

-- The nanoseconds of this session's last loop in which its process did not run.
CREATE FUNCTION pgloop.interrupted()
RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'pgloop_interrupted';

-- The mean nanoseconds for one statement, with warm caches.
CREATE FUNCTION pgloop.time(statement text, through text DEFAULT 'plan', passes bigint DEFAULT 10000)
RETURNS double precision
LANGUAGE sql STRICT AS $$
    SELECT pgloop.loop(ARRAY[$1], $2, 1);
    SELECT pgloop.loop(ARRAY[$1], $2, $3)::double precision / $3;
$$;

-- What the pgloop command counts and times with. These may change in any release.
CREATE TYPE pgloop.stack AS (stage text, site text, via text, pallocs bigint, list_pallocs bigint, bytes bigint,
                             list_lengths integer[], callers text[], id integer, asker text);
CREATE FUNCTION pgloop.trace_to(path text, most_bytes bigint) RETURNS void
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'pgloop_trace_to';
CREATE FUNCTION pgloop.record_statement(statement text, through text) RETURNS SETOF pgloop.stack
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'pgloop_record_statement';
CREATE FUNCTION pgloop.record_all() RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'pgloop_record_all';
CREATE FUNCTION pgloop.recorded() RETURNS SETOF pgloop.stack
LANGUAGE c AS 'MODULE_PATHNAME', 'pgloop_recorded';
CREATE FUNCTION pgloop.is_stripped() RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'pgloop_is_stripped';
CREATE FUNCTION pgloop.sample_stages() RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'pgloop_sample_stages';
CREATE FUNCTION pgloop.sampled_stages() RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'pgloop_sampled_stages';

-- A row for each stage and call stack. `callers` starts with the innermost function.
CREATE FUNCTION pgloop.stacks(statement text, through text DEFAULT 'plan')
RETURNS TABLE (stage text, site text, via text, pallocs bigint, list_pallocs bigint, bytes bigint,
               list_lengths integer[], callers text[])
LANGUAGE sql STRICT AS $$
    SELECT stage, site, via, pallocs, list_pallocs, bytes, list_lengths, callers
    FROM pgloop.record_statement($1, $2)
    WHERE pallocs > 0
$$;

CREATE FUNCTION pgloop.counts(statement text, through text DEFAULT 'plan')
RETURNS TABLE (stage text, pallocs bigint, list_pallocs bigint, bytes bigint)
LANGUAGE sql STRICT AS $$
    SELECT stage, sum(pallocs)::bigint, sum(list_pallocs)::bigint, sum(bytes)::bigint
    FROM pgloop.stacks($1, $2)
    GROUP BY stage
    ORDER BY array_position('{parse,analyze,rewrite,plan}', stage)
$$;

CREATE FUNCTION pgloop.sites(statement text, through text DEFAULT 'plan')
RETURNS TABLE (stage text, site text, via text, pallocs bigint, list_pallocs bigint, bytes bigint)
LANGUAGE sql STRICT AS $$
    SELECT stage, site, via, sum(pallocs)::bigint, sum(list_pallocs)::bigint, sum(bytes)::bigint
    FROM pgloop.stacks($1, $2)
    GROUP BY stage, site, via
    ORDER BY array_position('{parse,analyze,rewrite,plan}', stage), 4 DESC, site, via
$$;

-- The lists that each stage made and did not free, by their length at its end.
CREATE FUNCTION pgloop.lengths(statement text, through text DEFAULT 'plan')
RETURNS TABLE (stage text, length integer, lists bigint)
LANGUAGE sql STRICT AS $$
    SELECT stage, length, count(*)
    FROM pgloop.stacks($1, $2), unnest(list_lengths) AS length
    GROUP BY stage, length
    ORDER BY array_position('{parse,analyze,rewrite,plan}', stage), length
$$;

-- Planning locks tables and evaluates functions before any privilege is checked.
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA pgloop FROM PUBLIC;
