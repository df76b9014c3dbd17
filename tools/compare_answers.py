"""Compares `pgloop check` with what a server describes: columns, parameters, and every field of an error.

The server is the one that the PG* variables name; the schema goes into a scratch database, and nothing is executed.
A file has one statement on each line, or is JSON lines with an `sql` key.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg
from psycopg import pq, sql
from random_sql import generate, mutate

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "tests/sql"
SCHEMA = CASES / "schema.sql"
# Statements that pgloop is known to answer differently. The tests assert that it still does.
KNOWN_DIFFERENCES = CASES / "known_differences.sql"
ERROR_FIELDS = {
    "sqlstate": pq.DiagnosticField.SQLSTATE,
    "position": pq.DiagnosticField.STATEMENT_POSITION,
    "message": pq.DiagnosticField.MESSAGE_PRIMARY,
    "detail": pq.DiagnosticField.MESSAGE_DETAIL,
    "hint": pq.DiagnosticField.MESSAGE_HINT,
}

Answer = dict[str, Any]


class Server:
    def __init__(self, connection: psycopg.Connection[tuple[Any, ...]]) -> None:
        self.connection = connection.pgconn
        self.type_names: dict[int, str] = dict(connection.execute("SELECT oid, format_type(oid, NULL) FROM pg_type"))

    def describe(self, statement: str) -> Answer:
        result = self.connection.prepare(b"", statement.encode())
        if result.status != pq.ExecStatus.COMMAND_OK:
            found = {key: result.error_field(field) for key, field in ERROR_FIELDS.items()}
            return {"error": {key: int(it) if key == "position" else it.decode() for key, it in found.items() if it}}
        shape = self.connection.describe_prepared(b"")
        columns = [[(shape.fname(n) or b"").decode(), self.type_names[shape.ftype(n)]] for n in range(shape.nfields)]
        return {"columns": columns, "params": [self.type_names[shape.param_type(n)] for n in range(shape.nparams)]}


@contextmanager
def scratch_server(schema: Path) -> Iterator[Server]:
    name = f"pgloop_answers_{os.getpid()}"
    with psycopg.connect(autocommit=True) as admin:
        admin.execute(sql.SQL("CREATE DATABASE {} TEMPLATE template0").format(sql.Identifier(name)))
        try:
            load = ["psql", "-Xq", "--set=ON_ERROR_STOP=1", f"--dbname={name}", f"--file={schema}"]
            subprocess.run(load, check=True, stdout=subprocess.DEVNULL)
            with psycopg.connect(dbname=name, autocommit=True, options="-c search_path=public") as connection:
                yield Server(connection)
        finally:
            admin.execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(name)))


def read_statements(path: Path) -> list[str]:
    lines = [line for line in path.read_text(encoding="utf-8").split("\n") if line and not line.startswith("--")]
    return [json.loads(line)["sql"] if path.suffix == ".jsonl" else line.removesuffix(";") for line in lines]


def without_nulls(fields: Answer) -> Answer:
    return {key: value for key, value in fields.items() if value is not None}


def check(binary: Path, schema: Path, statements: list[str]) -> list[Answer]:
    command = [str(binary), "check", f"--schema={schema}", "--file=-", "--input-format=sql", "--format=json"]
    script = "".join(f"{statement}\n;\n" for statement in statements)
    done = subprocess.run(command, input=script, capture_output=True, encoding="utf-8", check=False)
    answers = [json.loads(line, object_hook=without_nulls) for line in done.stdout.split("\n") if line]
    if len(answers) != len(statements):
        last = statements[min(len(answers), len(statements) - 1)]
        sys.exit(
            f"pgloop gave {len(answers)} answers to {len(statements)} statements, ending near:\n{last}\n{done.stderr}"
        )
    return answers


def is_grammar_error(answer: Answer) -> bool:
    return bool(answer.get("error", {}).get("message", "").startswith("syntax error at"))


def report(label: str, cases: list[tuple[str, Answer]], binary: Path, schema: Path) -> bool:
    """Prints the statements that pgloop answers differently, and a summary. Says whether there were none."""
    right, total = [0, 0], [0, 0]
    for (statement, theirs), ours in zip(cases, check(binary, schema, [statement for statement, _ in cases])):
        kind = int("error" in theirs)
        total[kind] += 1
        right[kind] += ours == theirs
        if ours != theirs:
            print(f"{statement}\n  server {json.dumps(theirs)}\n  pgloop {json.dumps(ours)}")
    print(f"{label}: {right[0]} of {total[0]} valid statements and {right[1]} of {total[1]} errors agree")
    return right == total


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("files", nargs="*", type=Path, default=sorted(set(CASES.glob("*.sql")) - {SCHEMA}))
    cli.add_argument("--schema", type=Path, default=SCHEMA)
    cli.add_argument("--pgloop", type=Path, default=ROOT / "target/debug/pgloop", help="the binary")
    cli.add_argument("--record", action="store_true", help="write the server's answers beside each file")
    cli.add_argument("--mutated", type=int, default=0, metavar="N", help="also try N mutations of the statements")
    cli.add_argument("--generated", type=int, default=0, metavar="N", help="also try N random statements")
    cli.add_argument("--seed", type=int, default=1)
    args = cli.parse_args()
    if args.generated and args.schema != SCHEMA:
        cli.error("generated statements are for the default schema")

    rng, batches = random.Random(args.seed), {}
    with scratch_server(args.schema) as server:
        for path in args.files:
            cases = [(statement, server.describe(statement)) for statement in read_statements(path)]
            if args.record:
                lines = [json.dumps(answer, ensure_ascii=False, separators=(",", ":")) + "\n" for _, answer in cases]
                path.with_suffix(".answers").write_text("".join(lines), encoding="utf-8")
            if path.resolve() != KNOWN_DIFFERENCES:
                batches[path.name] = cases
        written = [statement for cases in batches.values() for statement, _ in cases]
        made = {"mutated": mutate(rng, written, args.mutated), "generated": generate(rng, args.generated)}
        for label, statements in made.items():
            answered = ((statement, server.describe(statement)) for statement in dict.fromkeys(statements))
            # tools/compare_parser.py covers the grammar.
            batches[label] = [case for case in answered if not is_grammar_error(case[1])]
    agreed = [report(label, cases, args.pgloop, args.schema) for label, cases in batches.items() if cases]
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
