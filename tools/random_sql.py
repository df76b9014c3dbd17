"""Random statements for compare_answers.py: mutations of given ones, and sentences of a small grammar."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator

TOKEN = re.compile(r"(?:[a-zA-Z]&?)?'(?:[^']|'')*'|\"[^\"]*\"|[\w$]+(?:\.\d\w*)?|::|:=|[-+*/<>=~!@#%^&|?]+|\S")
QUERY = re.compile(r"[\s(]*(select|values|table|with|insert|update|delete|merge)\b", re.IGNORECASE)

# Over tests/sql/schema.sql. The first choice of each rule ends the recursion soonest; repeats add weight.
GRAMMAR = {
    "statement": "{query} | {query} | {query} | {change} | WITH w AS ({change}) {select}",
    "query": """{select} | {select} | {select} {order} {limit} | ({query}) {setop} ({query}) {order}
        | WITH w AS ({query}) {select} | {select} {lock} | VALUES ({value}, {text}), ({value}, {value}) {order}
        | WITH RECURSIVE w(id, name) AS (SELECT 1, {literal} {setop} SELECT {int}, a.name FROM w a {joined}) {search} TABLE w""",
    "select": """SELECT {targets} FROM {from} | SELECT {targets} FROM {from} WHERE {bool}
        | SELECT {distinct} {targets} FROM {from} | SELECT {grouped} FROM {from} GROUP BY {groups} {having}
        | SELECT {targets}, {windowed} OVER {window} FROM {from} WINDOW v AS {frame}""",
    "change": """DELETE FROM {table} a WHERE {bool} {returning} | UPDATE {table} a SET {set} {returning}
        | UPDATE {table} a SET {set}, {set} FROM {item} b WHERE {bool} {returning}
        | INSERT INTO {table} AS a (id, name) {rows} {conflict} {returning}
        | MERGE INTO {table} a USING {item} b ON {bool} {when} {when} {returning}""",
    "rows": "VALUES (1, DEFAULT) | VALUES ({literal}, {literal}), ({literal}, DEFAULT) | SELECT {int}, {text} FROM {from}",
    "set": "id = {int} | name = {text} | name = DEFAULT | (id, name) = ({value}, {value}) | (id, name) = (SELECT {int}, {text})",
    "conflict": " | | ON CONFLICT DO NOTHING | ON CONFLICT (id) DO UPDATE SET {set} | ON CONFLICT (id) DO UPDATE SET name = excluded.name WHERE {bool}",
    "when": """WHEN MATCHED THEN DELETE | WHEN MATCHED AND {bool} THEN UPDATE SET {set}
        | WHEN NOT MATCHED THEN INSERT (id, name) VALUES (b.id, {literal}) | WHEN NOT MATCHED BY SOURCE AND {bool} THEN DELETE""",
    "returning": " | RETURNING {targets} | RETURNING old.id, new.*, {value}",
    "from": "{table} a | {item} a {joined} | {item} a {joined} | {table} a, LATERAL ({select}) b | ({item} c {joined}) a",
    "joined": " | , {item} b | {join} {item} b ON {bool} | {join} {item} b USING (id) | NATURAL {join} {item} b | {join} {table} b USING (id, name) AS u",
    "join": "JOIN | LEFT JOIN | RIGHT JOIN | FULL JOIN",
    "item": """{table} | {table} | {table} | (SELECT {int} AS id, {text} AS name FROM {table} a) | ship_rows()
        | (SELECT {literal} AS id, {literal} AS name)""",
    "table": "ship | port | crew | big_ships | legacy",
    "targets": "{value} | {value}, {value} AS x | {int} AS id, {text} AS name | * | a.*, {value} | ({value}), (a).*",
    "grouped": "count(*) | a.id, {aggregate} | a.name, {aggregate} AS x | {value} | GROUPING(a.id), {aggregate} | a.id + 1, (SELECT {value})",
    "groups": "a.id | a.id, a.name | 1 | a.id + 1 | {value} | ROLLUP (a.id, {value}) | GROUPING SETS ((a.id), (a.id, a.name), ()) | a.id, CUBE (a.name)",
    "having": " | | HAVING {bool} | HAVING count(*) > {literal}",
    "aggregate": """count(*) | sum({int}) | max({value}) | array_agg(DISTINCT {value} ORDER BY {value}) | avg({int}) FILTER (WHERE {bool})
        | string_agg({text}, {literal}) | percentile_disc(0.5) WITHIN GROUP (ORDER BY {value}) | rank({value}) WITHIN GROUP (ORDER BY {value})""",
    "windowed": "rank() | sum({int}) | lag({value}, 1, {value}) | count(*)",
    "window": "v | (v) | (v ORDER BY {value}) | {frame}",
    "frame": "() | (PARTITION BY {value}) | (ORDER BY {value} {unit} {literal} PRECEDING) | (PARTITION BY {value} ORDER BY {value} DESC)",
    "unit": "ROWS | RANGE | GROUPS",
    "distinct": "DISTINCT | DISTINCT ON ({value}) | DISTINCT ON (1, id)",
    "order": " | ORDER BY 1 | ORDER BY id DESC | ORDER BY x, 1 | ORDER BY {value}",
    "limit": " | LIMIT {literal} | OFFSET {int} | FETCH FIRST 2 ROWS WITH TIES",
    "lock": "FOR UPDATE | FOR SHARE OF a | FOR KEY SHARE OF b SKIP LOCKED",
    "setop": "UNION | UNION ALL | UNION ALL | INTERSECT | EXCEPT ALL",
    "search": " | | SEARCH DEPTH FIRST BY id SET s | CYCLE id, name SET m USING p",
    "value": """{literal} | {int} | {int} | {text} | {text} | {bool} | a | ARRAY[{value}, {value}] | ROW({value}, {value}) | ({value})::{type}
        | coalesce({value}, {value}) | CASE WHEN {bool} THEN {value} ELSE {value} END | ({int} / 2.0) | to_jsonb({value})""",
    "int": """a.id | a.id | a.id | a.id | a.id | 1 | 7 | id | b.id | $1 | ({int} + {int}) | length({text}) | abs({int}) | greatest({int}, {int})
        | (SELECT {int} FROM {item} b) | (SELECT {aggregate} FROM {table} b) | generate_series(1, {int})""",
    "text": "a.name | a.name | a.name | a.name | 'x' | name | b.name | $2 | lower({text}) | concat({text}, {value}) | ({text} COLLATE \"C\") | nullif({text}, {text})",
    "bool": """true | ({int} = {int}) | ({int} < {int}) | ({text} LIKE {text}) | ({bool} AND {bool}) | ({value} IS NULL) | ({int} IN ({int}, {literal}))
        | EXISTS ({select}) | ({int} = ANY (SELECT {int} FROM {item} b)) | ({value} IS DISTINCT FROM {value}) | (({int}, {text}) > ({int}, {text}))""",
    "literal": "1 | 2 | '3' | 'x' | NULL | 1.5 | $1 | $2",
    "type": "text | int | numeric(5,2) | varchar(3) | bigint",
}
RULES = {name: [choice.strip() for choice in choices.split("|")] for name, choices in GRAMMAR.items()}
DEPTH = 7


def generate(rng: random.Random, count: int) -> Iterator[str]:
    def expand(rule: str, depth: int) -> str:
        choice = rng.choice(RULES[rule]) if rng.randrange(DEPTH) >= depth - 2 else RULES[rule][0]
        return re.sub(r"\{(\w+)\}", lambda part: expand(part[1], depth + 1), choice)

    return (" ".join(expand("statement", 0).split()) for _ in range(count))


def kind_of(tokens: list[str], at: int) -> str:
    """Tokens of one kind can replace each other without a syntax error, more often than not."""
    token = tokens[at]
    if token[0] in "'$" or token[0].isdigit() or token == "NULL":
        return "literal"
    if token.islower():
        before, after = tokens[at - 1], tokens[at + 1 : at + 2]
        if before == "::" or before in ("FROM", "JOIN", "INTO", "UPDATE"):
            return "type" if before == "::" else "table"
        return "function" if after == ["("] else "name"
    if token.isupper():
        return f"keyword after {tokens[at - 1]}" if tokens[at - 1].isupper() else "keyword"
    return token if token in ("(", ")", "[", "]", ",", ".", "::") else "operator"


def group_end(tokens: list[str], start: int) -> int:
    """Just past the token at `start`, and past its arguments or its closing parenthesis."""
    opening = start if tokens[start] == "(" else start + 1
    depth = 0
    for at in range(opening, len(tokens) if tokens[opening : opening + 1] == ["("] else 0):
        depth += {"(": 1, ")": -1}.get(tokens[at], 0)
        if depth == 0:
            return at + 1
    return start + 1


def mutate(rng: random.Random, statements: list[str], count: int) -> Iterator[str]:
    tokenized = [TOKEN.findall(text) for text in statements if QUERY.match(text) and "--" not in text]
    phrases = defaultdict(list)
    for tokens in tokenized:
        for at in range(len(tokens)):
            phrases[kind_of(tokens, at)].append(tokens[at : group_end(tokens, at)])
    for _ in range(count):
        tokens = list(rng.choice(tokenized))
        for _ in range(rng.choice([1, 1, 2])):
            at = rng.randrange(1, len(tokens)) if len(tokens) > 1 else 0
            alike = phrases[kind_of(tokens, at)] or phrases["name"]
            other = phrases[rng.choice(["literal", "name", "function", "("])] or alike
            misspelled = [tokens[at][:-1] or "x"] if tokens[at].isidentifier() else []
            choices = [rng.choice(alike), rng.choice(alike), rng.choice(other), [rng.choice(tokens)], misspelled]
            tokens[at : group_end(tokens, at)] = rng.choice(choices)
        if QUERY.match(text := " ".join(tokens)) and ";" not in tokens:
            yield text
