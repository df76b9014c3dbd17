"""Writes the built-in catalog, crates/catalog/data/*.tsv, from a running PostgreSQL server.

Each file is named after the Rust struct that its rows become, and each header cell reads `field:kind` or
`field:kind=default`; an empty cell takes the default. crates/catalog/build.rs describes the kinds.
"""

import argparse
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import psycopg

Connection = psycopg.Connection[tuple[Any, ...]]
# A header cell, and the SQL expression that fills its column (None: always the default).
Field = tuple[str, str | None]

ROOT = Path(__file__).resolve().parent.parent
SCHEMAS = "('pg_catalog'::regnamespace, 'information_schema'::regnamespace)"


def variant(expression: str, **variants: str) -> str:
    """SQL that turns the server's code into the name of a Rust variant."""
    arms = " ".join(f"WHEN '{code}' THEN '{name}'" for name, code in variants.items())
    return f"CASE ({expression})::text {arms} END"


def volatility(function: str) -> str:
    code = f"SELECT provolatile FROM pg_proc v WHERE v.oid = {function}"
    return variant(code, Immutable="i", Stable="s", Volatile="v")


def estimator(function: str, suffix: str) -> str:
    names = {
        "Equal": "eq", "NotEqual": "neq", "Less": "scalarlt", "LessOrEqual": "scalarle", "Greater": "scalargt",
        "GreaterOrEqual": "scalarge", "Like": "like", "NotLike": "nlike", "ILike": "iclike", "NotILike": "icnlike",
        "Regex": "regexeq", "NotRegex": "regexne", "IRegex": "icregexeq", "NotIRegex": "icregexne",
        "Prefix": "prefix", "Area": "area", "Position": "position", "Containment": "cont", "Matching": "matching",
        "ArrayContainment": "arraycont", "Range": "range", "Multirange": "multirange", "Network": "network",
        "TextSearch": "tsmatch",
    }  # fmt: skip
    known = variant(function, **{name: stem + suffix for name, stem in names.items()})
    return f"CASE WHEN {function} = 0 THEN 'None' ELSE coalesce({known}, 'Other') END"


def range_field(column: str) -> str:
    return f"(SELECT {column}::oid FROM pg_range WHERE rngtypid = t.oid)"


TYPE: list[Field] = [
    ("oid:oid", "t.oid"),
    ("name:text", "typname"),
    ("namespace:oid=11", "typnamespace"),
    (
        "kind:TypeKind=Base",
        variant("typtype", Base="b", Composite="c", Domain="d", Pseudo="p", Range="r", Multirange="m"),
    ),
    ("category:byte=U", "typcategory"),
    ("preferred:bool", "typispreferred"),
    ("length:number=-1", "typlen"),
    ("by_value:bool", "typbyval"),
    ("alignment:number=4", "CASE typalign WHEN 'c' THEN 1 WHEN 's' THEN 2 WHEN 'i' THEN 4 ELSE 8 END"),
    ("element:oid", "typelem"),
    ("array:oid", "typarray"),
    (
        "subscripting:Subscripting=None",
        variant(
            "typsubscript",
            Array="array_subscript_handler",
            FixedArray="raw_array_subscript_handler",
            Jsonb="jsonb_subscript_handler",
        ),
    ),
    ("collation:oid", "typcollation"),
    ("relation:oid", "typrelid"),
    ("base_type:oid", "typbasetype"),
    ("base_typmod:number=-1", "typtypmod"),
    ("not_null:bool", "typnotnull"),
    ("checks:rows(DomainCheck)", None),
    ("default:sql?", "pg_get_expr(typdefaultbin, 0)"),
    ("range_subtype:oid", range_field("rngsubtype")),
    ("range_collation:oid", range_field("rngcollation")),
    ("multirange:oid", range_field("rngmultitypid")),
    ("range:oid", "(SELECT rngtypid FROM pg_range WHERE rngmultitypid = t.oid)"),
    ("enum_labels:texts", None),
    ("takes_typmod:bool", "typmodin <> 0"),
    ("input_volatility:Volatility=Immutable", volatility("typinput")),
    ("output_volatility:Volatility=Immutable", volatility("typoutput")),
    ("opaque:bool", None),
    ("has_range_class:bool", None),
]

FUNCTION: list[Field] = [
    ("oid:oid", "p.oid"),
    ("name:text", "proname"),
    ("namespace:oid=11", "pronamespace"),
    ("kind:FunctionKind=Function", variant("prokind", Function="f", Aggregate="a", Window="w", Procedure="p")),
    ("arg_types:oids", "proargtypes::text"),
    ("result:oid", "prorettype"),
    ("returns_set:bool", "proretset"),
    ("strict:bool=t", "proisstrict"),
    ("volatility:Volatility=Immutable", volatility("p.oid")),
    ("leakproof:bool", "proleakproof"),
    ("cost:float=1", "procost::float8::text"),
    ("rows:float=0", "prorows::float8::text"),
    ("support:oid", "prosupport::oid"),
    ("variadic_element:oid", "provariadic"),
    ("language:Language=Internal", variant("lanname", Internal="internal", C="c", Sql="sql")),
    ("security_definer:bool", "prosecdef"),
    ("has_settings:bool", "proconfig IS NOT NULL"),
    ("arguments:rows(Argument)", None),
    (
        "defaults:sqls",
        (
            "ARRAY(SELECT d FROM generate_series(1, coalesce(cardinality(proallargtypes), pronargs)) n,"
            " pg_get_function_arg_default(p.oid, n) d WHERE d IS NOT NULL ORDER BY n)"
        ),
    ),
    (
        "body:sql?",
        (
            "CASE WHEN lanname = 'sql' THEN regexp_replace(regexp_replace(coalesce(pg_get_function_sqlbody(p.oid), prosrc),"
            r" '^RETURN', 'SELECT'), '^BEGIN ATOMIC\s*(.*);\s*END$', '\1') END"
        ),
    ),
]

ARGUMENT: list[Field] = [
    ("_parent:oid", "p.oid"),
    ("name:text", "a.name"),
    ("type_oid:oid", "a.type"),
    ("mode:ArgumentMode=In", variant("a.mode", In="i", Out="o", InOut="b", Variadic="v", Table="t")),
]

AGGREGATE: list[Field] = [
    ("function:oid", "aggfnoid::oid"),
    ("kind:AggregateKind=Normal", variant("aggkind", Normal="n", OrderedSet="o", Hypothetical="h")),
    ("direct_args:number=0", "aggnumdirectargs"),
    ("transition_function:oid", "aggtransfn::oid"),
    ("transition_type:oid", "aggtranstype"),
    ("transition_space:number=0", "aggtransspace"),
    ("final_function:oid", "aggfinalfn::oid"),
    ("combine_function:oid", "aggcombinefn::oid"),
    ("sort_operator:oid", "aggsortop"),
]

OPERATOR: list[Field] = [
    ("oid:oid", "oid"),
    ("name:text", "oprname"),
    ("namespace:oid=11", "oprnamespace"),
    ("left:oid", "oprleft"),
    ("right:oid", "oprright"),
    ("result:oid", "oprresult"),
    ("function:oid", "oprcode::oid"),
    ("commutator:oid", "oprcom"),
    ("negator:oid", "oprnegate"),
    ("can_merge:bool", "oprcanmerge"),
    ("can_hash:bool", "oprcanhash"),
    ("restriction:Estimator=None", estimator("oprrest", "sel")),
    ("join:Estimator=None", estimator("oprjoin", "joinsel")),
]

CAST: list[Field] = [
    ("source:oid", "castsource"),
    ("target:oid", "casttarget"),
    ("context:CastContext=Explicit", variant("castcontext", Implicit="i", Assignment="a", Explicit="e")),
    ("method:CastMethod=Function", variant("castmethod", Function="f", Binary="b", InOut="i")),
    ("function:oid", "castfunc"),
]

COLLATION: list[Field] = [
    ("oid:oid", "oid"),
    ("name:text", "collname"),
    ("namespace:oid=11", "collnamespace"),
    ("deterministic:bool=t", "collisdeterministic"),
]

ACCESS_METHOD: list[Field] = [
    ("oid:oid", "oid"),
    ("name:text", "amname"),
    ("namespace:oid=11", "11"),
    ("can_order:bool", "pg_indexam_has_property(oid, 'can_order')"),
    ("can_unique:bool", "pg_indexam_has_property(oid, 'can_unique')"),
    ("can_multi_column:bool", "pg_indexam_has_property(oid, 'can_multi_col')"),
    ("can_include:bool", "pg_indexam_has_property(oid, 'can_include')"),
    # The server shows the rest only for an index, so there is one of each method on the table `probe`.
    ("can_order_by_operator:bool", "pg_index_column_has_property(probe, 1, 'distance_orderable')"),
    ("can_scan_backward:bool", "pg_index_has_property(probe, 'backward_scan')"),
    ("can_index_scan:bool", "pg_index_has_property(probe, 'index_scan')"),
    ("can_bitmap_scan:bool", "pg_index_has_property(probe, 'bitmap_scan')"),
    ("can_return:bool", "pg_index_column_has_property(probe, 1, 'returnable')"),
    ("can_search_array:bool", "pg_index_column_has_property(probe, 1, 'search_array')"),
    ("can_search_nulls:bool", "pg_index_column_has_property(probe, 1, 'search_nulls')"),
    ("optional_key:bool", "amname <> 'hash'"),
]

OPERATOR_FAMILY: list[Field] = [
    ("oid:oid", "oid"),
    ("name:text", "opfname"),
    ("namespace:oid=11", "opfnamespace"),
    ("method:oid", "opfmethod"),
]

OPERATOR_CLASS: list[Field] = [
    ("oid:oid", "oid"),
    ("name:text", "opcname"),
    ("namespace:oid=11", "opcnamespace"),
    ("method:oid", "opcmethod"),
    ("family:oid", "opcfamily"),
    ("input_type:oid", "opcintype"),
    ("is_default:bool=t", "opcdefault"),
    ("seeded_hash:oid", None),
]

FAMILY_MEMBER: list[Field] = [
    ("family:oid", "amopfamily"),
    ("method:oid", "amopmethod"),
    ("left:oid", "amoplefttype"),
    ("right:oid", "amoprighttype"),
    ("strategy:number=0", "amopstrategy"),
    ("operator:oid", "amopopr"),
    ("sort_family:oid", "amopsortfamily"),
]

IN_RANGE: list[Field] = [
    ("family:oid", "amprocfamily"),
    ("input_type:oid", "amproclefttype"),
    ("offset_type:oid", "amprocrighttype"),
    ("function:oid", "amproc::oid"),
]

RELATION: list[Field] = [
    ("oid:oid", "c.oid"),
    ("name:text", "relname"),
    ("namespace:oid=11", "relnamespace"),
    ("kind:RelationKind=Table", variant("relkind", Table="r", View="v", Index="i")),
    ("row_type:oid", "reltype"),
    ("of_type:oid", None),
    ("columns:columns(Column)", None),
    (
        "indexes:oids",
        "(SELECT string_agg(indexrelid::text, ' ' ORDER BY indexrelid) FROM pg_index WHERE indrelid = c.oid)",
    ),
    ("constraints:rows(Constraint)", None),
    ("parents:oids", None),
    ("children:oids", None),
    ("partition_key:none", None),
    ("partition_bound:none", None),
    ("view:row?(View)", None),
    ("index:row?(Index)", None),
    ("rules:rows(Rule)", None),
    ("triggers:empty", None),
    ("row_security:bool", "relrowsecurity"),
    ("forces_row_security:bool", None),
    ("policies:empty", None),
    ("owner:none", None),
]

COLUMN: list[Field] = [
    ("_parent:oid", "attrelid"),
    ("number:number=0", "attnum"),
    ("name:text", "attname"),
    ("type_oid:oid", "atttypid"),
    ("typmod:number=-1", "atttypmod"),
    ("collation:oid", "attcollation"),
    ("not_null:bool", "attnotnull"),
    ("default:sql?", None),
    ("identity:Identity=None", None),
    ("identity_sequence:oid", None),
    ("generated:Generated=None", None),
    ("dropped:bool", None),
    ("inherited:number=0", None),
    ("local:bool=t", None),
]

VIEW: list[Field] = [
    ("_parent:oid", "c.oid"),
    ("check_option:CheckOption=None", None),
    ("security_barrier:bool", "'security_barrier=true' = ANY (reloptions)"),
    ("security_invoker:bool", None),
    # Indentation is dropped; no literal in these views holds a line break.
    ("query:sql", r"btrim(regexp_replace(pg_get_viewdef(c.oid), '\n\s*', ' ', 'g'), ' ;')"),
]

INDEX: list[Field] = [
    ("_parent:oid", "indexrelid"),
    ("oid:oid", "indexrelid"),
    ("relation:oid", "indrelid"),
    ("method:oid=403", "relam"),
    ("keys:rows(IndexKey)", None),
    ("include:numbers", None),
    ("predicate:sql?", "pg_get_expr(indpred, indrelid)"),
    ("unique:bool", "indisunique"),
    ("nulls_not_distinct:bool", "indnullsnotdistinct"),
    ("primary:bool", "indisprimary"),
    ("exclusion:bool", "indisexclusion"),
    ("deferrable:bool", "NOT indimmediate"),
    ("valid:bool=t", "indisvalid"),
    ("parent:oid", None),
]

INDEX_KEY: list[Field] = [
    ("_parent:oid", "indexrelid"),
    ("column:number=0", "indkey[n]"),
    ("expression:sql?", None),
    ("class:oid", "o.oid"),
    ("family:oid", "opcfamily"),
    ("input_type:oid", "opcintype"),
    ("collation:oid", "indcollation[n]"),
    ("descending:bool", "indoption[n] & 1 <> 0"),
    ("nulls_first:bool", "indoption[n] & 2 <> 0"),
]

CONSTRAINT: list[Field] = [
    ("_parent:oid", "conrelid"),
    ("name:text", "conname"),
    ("kind:ConstraintKind=PrimaryKey", variant("contype", PrimaryKey="p", Unique="u")),
    ("columns:numbers", "array_to_string(conkey, ' ')"),
    ("index:oid", "conindid"),
    ("check:sql?", None),
    ("referenced_relation:oid", None),
    ("referenced_columns:numbers", None),
    ("deferrable:bool", "condeferrable"),
    ("validated:bool=t", "convalidated"),
    ("no_inherit:bool", "connoinherit"),
    ("referenced_index:oid", None),
]

RULE: list[Field] = [
    ("_parent:oid", "ev_class"),
    ("name:text", "rulename"),
    ("event:Event=Update", variant("ev_type", Update="2", Insert="3", Delete="4")),
    ("instead:bool", "is_instead"),
    ("enabled:bool=t", None),
    ("condition:sql?", r"substring(pg_get_ruledef(oid) FROM 'WHERE (.*) DO ')"),
    ("actions:sqls", r"array_remove(ARRAY[substring(pg_get_ruledef(oid) FROM ' DO (?:INSTEAD)? *(.*);')], 'NOTHING')"),
]

# Each table's fields, and what follows FROM.
TABLES: dict[str, tuple[list[Field], str]] = {
    "Type": (TYPE, f"pg_type t WHERE typnamespace IN {SCHEMAS} ORDER BY t.oid"),
    "DomainCheck": (
        [("_parent:oid", "contypid"), ("name:text", "conname"), ("check:sql", "pg_get_expr(conbin, 0)")],
        "pg_constraint WHERE contypid <> 0 AND contype = 'c' ORDER BY oid",
    ),
    "Function": (FUNCTION, "pg_proc p JOIN pg_language l ON l.oid = prolang ORDER BY p.oid"),
    "Argument": (
        ARGUMENT,
        (
            "pg_proc p, unnest(coalesce(proallargtypes, proargtypes::oid[]), proargmodes, proargnames)"
            " WITH ORDINALITY a(type, mode, name, n) WHERE proargmodes IS NOT NULL OR proargnames IS NOT NULL ORDER BY p.oid, n"
        ),
    ),
    "Aggregate": (AGGREGATE, "pg_aggregate ORDER BY 1"),
    "Operator": (OPERATOR, "pg_operator ORDER BY 1"),
    "Cast": (CAST, "pg_cast ORDER BY 1, 2"),
    "Collation": (COLLATION, "pg_collation WHERE collencoding IN (-1, pg_char_to_encoding('UTF8')) ORDER BY 1"),
    "AccessMethod": (ACCESS_METHOD, "pg_am, to_regclass('probe_' || amname) probe WHERE amtype = 'i' ORDER BY 1"),
    "OperatorFamily": (OPERATOR_FAMILY, "pg_opfamily ORDER BY 1"),
    "OperatorClass": (OPERATOR_CLASS, "pg_opclass ORDER BY 1"),
    "FamilyMember": (FAMILY_MEMBER, "pg_amop ORDER BY 1, 3, 4, 5"),
    "InRange": (
        IN_RANGE,
        "pg_amproc JOIN pg_opfamily f ON f.oid = amprocfamily WHERE opfmethod = 403 AND amprocnum = 3 ORDER BY 1, 2, 3",
    ),
    "Relation": (RELATION, f"pg_class c WHERE relnamespace IN {SCHEMAS} ORDER BY 1"),
    "Column": (
        COLUMN,
        (
            f"pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE relnamespace IN {SCHEMAS} AND relkind <> 'i'"
            " AND attnum > 0 ORDER BY 1, 2"
        ),
    ),
    "View": (VIEW, "pg_class c WHERE relkind = 'v' ORDER BY 1"),
    "Index": (INDEX, f"pg_index JOIN pg_class c ON c.oid = indexrelid WHERE relnamespace IN {SCHEMAS} ORDER BY 1"),
    "IndexKey": (
        INDEX_KEY,
        (
            "pg_index JOIN pg_class c ON c.oid = indexrelid, generate_series(0, indnkeyatts - 1) n, pg_opclass o"
            f" WHERE o.oid = indclass[n] AND relnamespace IN {SCHEMAS} ORDER BY 1, n"
        ),
    ),
    "Constraint": (CONSTRAINT, "pg_constraint WHERE contype IN ('p', 'u') ORDER BY conrelid, oid"),
    "Rule": (RULE, "pg_rewrite WHERE ev_type <> '1' ORDER BY 1, 2"),
    "Namespace": (
        [("oid:oid", "oid"), ("name:text", "nspname")],
        "pg_namespace WHERE nspname !~ '^pg_(toast_)?temp' ORDER BY 1",
    ),
    "Keyword": ([("name:text", "word")], "pg_get_keywords() WHERE catcode <> 'U' ORDER BY word COLLATE \"C\""),
}

PROBES = """
    CREATE TEMP TABLE probe (i int, p point, a int[]);
    CREATE INDEX probe_btree ON probe USING btree (i);
    CREATE INDEX probe_hash ON probe USING hash (i);
    CREATE INDEX probe_brin ON probe USING brin (i);
    CREATE INDEX probe_gist ON probe USING gist (p);
    CREATE INDEX probe_spgist ON probe USING spgist (p);
    CREATE INDEX probe_gin ON probe USING gin (a);
"""


def escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n")


def cell(header: str, value: object) -> str:
    """The text of one cell; empty where the header's default says the same."""
    kind, _, default = header.partition(":")[2].partition("=")
    if value is None:
        return ""
    if isinstance(value, list):
        return "\\,".join(escape(item) for item in value if item is not None)
    text = ("t" if value else "f") if isinstance(value, bool) else escape(str(value))
    return "" if text == (default or {"oid": "0", "bool": "f"}.get(kind)) else text


def lines(fields: Sequence[Field], rows: Iterable[tuple[Any, ...]]) -> Iterable[str]:
    headers = [header for header, _ in fields]
    yield "\t".join(headers)
    for row in rows:
        yield "\t".join(cell(header, value) for header, value in zip(headers, row, strict=True)).rstrip("\t")


def server_version(connection: Connection) -> str:
    return re.split(r"\s", connection.execute("SHOW server_version").fetchall()[0][0])[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conninfo", nargs="?", default="", help="a database with only what initdb made (default: PG*)")
    with psycopg.connect(parser.parse_args().conninfo) as connection:
        connection.execute("SET search_path = pg_catalog")
        connection.execute(PROBES)
        notice = (
            f"# Generated by tools/generate_catalog.py from the system catalogs of PostgreSQL {server_version(connection)}.\n"
            "# Copyright (c) PostgreSQL Global Development Group, under the PostgreSQL Licence.\n"
        )
        files = {}
        for name, (fields, source) in TABLES.items():
            columns = ", ".join(expression or "NULL" for _, expression in fields)
            rows = connection.execute(f"SELECT {columns} FROM {source}".encode()).fetchall()
            files[name] = notice + "\n".join(lines(fields, rows)) + "\n"
    for name, text in files.items():
        (ROOT / "crates/catalog/data" / f"{name}.tsv").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
