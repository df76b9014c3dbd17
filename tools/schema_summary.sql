-- A line for each fact about a database's own objects, as crates/schema/tests/schema/summary.rs prints them.
WITH space AS (
    SELECT oid, CASE WHEN nspname ~ '^pg_temp' THEN 'pg_temp' ELSE nspname END AS name FROM pg_namespace
    WHERE nspname !~ '^pg_(catalog|toast)' AND nspname <> 'information_schema'
), rel AS (
    SELECT c.*, c.oid::regclass::text AS name FROM pg_class c JOIN space s ON s.oid = relnamespace
), line(text) AS (
    SELECT 'schema ' || name FROM space WHERE name NOT IN ('public', 'pg_temp')
    UNION ALL
    SELECT concat_ws(' ', 'relation', name, relkind, format_type(reloftype, NULL), relrowsecurity,
        ARRAY(SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = r.oid ORDER BY inhseqno), relispartition,
        (SELECT concat_ws(' ', partstrat, partattrs) FROM pg_partitioned_table WHERE partrelid = r.oid),
        CASE WHEN relkind = 'v' THEN concat_ws(' ',
            coalesce((SELECT lower(option_value) FROM pg_options_to_table(reloptions) WHERE option_name = 'check_option'), 'none'),
            EXISTS (SELECT FROM pg_options_to_table(reloptions) WHERE option_name = 'security_barrier' AND option_value::bool)) END)
    FROM rel r WHERE relkind NOT IN ('i', 'I')
    UNION ALL
    SELECT concat_ws(' ', 'column', name, attnum, attname, format_type(atttypid, atttypmod), collname,
        CASE WHEN attnotnull THEN 'not-null' END, CASE WHEN atthasdef THEN 'default' END,
        'identity-' || nullif(attidentity::text, ''), 'generated-' || nullif(attgenerated::text, ''),
        'inherited-' || nullif(attinhcount, 0), CASE WHEN attislocal AND attinhcount > 0 THEN 'local' END)
    FROM rel r JOIN pg_attribute ON attrelid = r.oid LEFT JOIN pg_collation o ON o.oid = attcollation
    WHERE relkind NOT IN ('i', 'I', 'S') AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT concat_ws(' ', 'constraint', name, conname, contype,
        CASE WHEN contype = 'c' THEN ARRAY(SELECT n FROM unnest(conkey) n WHERE n > 0 ORDER BY 1) ELSE conkey END,
        nullif(confrelid, 0)::regclass, confkey, condeferrable, convalidated)
    FROM rel r JOIN pg_constraint c ON conrelid = r.oid
    WHERE contype <> 't' AND NOT EXISTS (SELECT FROM pg_constraint p WHERE p.oid = c.conparentid AND p.conrelid = c.conrelid)
    UNION ALL
    SELECT concat_ws(' ', 'index', name, indrelid::regclass, amname,
        (SELECT string_agg(concat_ws(':', indkey[n], opcname, collname, indoption[n]), ' ' ORDER BY n)
         FROM generate_series(0, indnatts - 1) n LEFT JOIN pg_opclass o ON o.oid = indclass[n] LEFT JOIN pg_collation l ON l.oid = indcollation[n]),
        indisunique, indnullsnotdistinct, indisprimary, indisexclusion, NOT indimmediate, indisvalid, indpred IS NOT NULL,
        (SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = r.oid))
    FROM rel r JOIN pg_index ON indexrelid = r.oid JOIN pg_am a ON a.oid = relam
    UNION ALL
    SELECT concat_ws(' ', 'rule', name, rulename, ev_type, is_instead, ev_qual::text <> '<>', ev_enabled IN ('O', 'A'))
    FROM rel r JOIN pg_rewrite ON ev_class = r.oid WHERE ev_type <> '1'
    UNION ALL
    SELECT concat_ws(' ', 'trigger', name, tgname, tgtype)
    FROM rel r JOIN pg_trigger ON tgrelid = r.oid WHERE NOT tgisinternal AND tgparentid = 0
    UNION ALL
    SELECT concat_ws(' ', 'type', format_type(t.oid, NULL), typtype, typcategory, typlen, typbyval, collname,
        (SELECT typname FROM pg_type a WHERE a.oid = t.typarray),
        format_type(coalesce(nullif(typbasetype, 0), (SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid), 0), typtypmod),
        typnotnull, typdefault IS NOT NULL,
        (SELECT string_agg(conname, ',' ORDER BY conname) FROM pg_constraint WHERE contypid = t.oid AND contype = 'c'),
        (SELECT string_agg(enumlabel, ',' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid))
    FROM pg_type t JOIN space s ON s.oid = typnamespace LEFT JOIN pg_collation o ON o.oid = typcollation
    WHERE typsubscript <> 'array_subscript_handler'::regproc AND typisdefined
    UNION ALL
    SELECT concat_ws(' ', 'function', s.name || '.' || proname || '(' || oidvectortypes(proargtypes) || ')', prokind,
        format_type(prorettype, NULL), proretset, proisstrict, provolatile, procost::numeric, prorows, pronargdefaults, format_type(provariadic, NULL),
        (SELECT string_agg(concat(coalesce(mode, 'i'), ':', a.name), ',' ORDER BY n)
         FROM unnest(proargmodes, proargnames) WITH ORDINALITY a(mode, name, n)),
        aggkind, aggnumdirectargs, format_type(aggtranstype, NULL))
    FROM pg_proc p JOIN space s ON s.oid = pronamespace LEFT JOIN pg_aggregate ON aggfnoid = p.oid
    WHERE 'internal'::regtype <> ALL (proargtypes::oid[] || prorettype)
    UNION ALL
    SELECT concat_ws(' ', 'operator', s.name, oprname, format_type(oprleft, NULL), format_type(oprright, NULL), format_type(oprresult, NULL),
        oprcanmerge, oprcanhash, (SELECT oprname FROM pg_operator c WHERE c.oid = o.oprcom AND c.oprcode <> 0),
        (SELECT oprname FROM pg_operator n WHERE n.oid = o.oprnegate AND n.oprcode <> 0))
    FROM pg_operator o JOIN space s ON s.oid = oprnamespace WHERE oprcode <> 0
    UNION ALL
    SELECT concat_ws(' ', 'cast', format_type(castsource, NULL), format_type(casttarget, NULL), castcontext, castmethod)
    FROM pg_cast WHERE oid >= 16384
    UNION ALL
    SELECT concat_ws(' ', 'class', opcname, amname, opfname, format_type(opcintype, NULL), opcdefault)
    FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod JOIN pg_opfamily f ON f.oid = opcfamily WHERE c.oid >= 16384
    UNION ALL
    SELECT concat_ws(' ', 'member', opfname, amname, amopstrategy, oprname, format_type(amoplefttype, NULL), format_type(amoprighttype, NULL), amopsortfamily <> 0)
    FROM pg_amop m JOIN pg_am a ON a.oid = amopmethod JOIN pg_opfamily f ON f.oid = amopfamily JOIN pg_operator o ON o.oid = amopopr
    WHERE m.oid >= 16384
    UNION ALL
    SELECT concat_ws(' ', 'collation', s.name, collname, collisdeterministic) FROM pg_collation JOIN space s ON s.oid = collnamespace
)
SELECT text FROM line ORDER BY text COLLATE "C";
