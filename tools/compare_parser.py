#!/usr/bin/env python3
"""Compare the parser with libpg_query (pip install 'pglast>=8,<9'): trees, messages and positions.

The statements are those of the parser's tests, or of the given files, and seeded mutations of the valid ones.
"""

import argparse
import json
import random
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from pglast import parser

ROOT = Path(__file__).parent.parent
TESTS = ROOT / "crates/parser/tests/testdata"
TOKEN = re.compile(r"(?:[a-zA-Z]&?)?'(?:[^']|'')*'|\"[^\"]*\"|[\w$]+(?:\.\d\w*)?|::|:=|[-+*/<>=~!@#%^&|?]+|\S")
KEYWORDS = re.findall(r'"(\w+)" [A-Z]', (ROOT / "crates/parser/src/lexer/keyword_list.rs").read_text())
# Other statements are only recognized, so their mistakes go unseen.
PARSED = re.compile(
    r"[\s(]*(select|values|table|with|insert|update|delete|merge|begin|start|commit|end|rollback|abort|"
    r"savepoint|release|prepare transaction ')",
    re.IGNORECASE,
)


def read_statements(path: Path) -> list[str]:
    """From a test file, or from JSON lines that have an `sql` key."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".jsonl":
        return [json.loads(line)["sql"] for line in text.split("\n") if line]
    return re.findall(r"^parse\n(.*?)\n----$", text, re.MULTILINE | re.DOTALL)


def mutate(rng: random.Random, statements: list[list[str]]) -> str:
    tokens = list(rng.choice(statements))
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        at = rng.randrange(len(tokens) + 1)
        donor = rng.choice(statements)
        start = rng.randrange(len(donor))
        news = [
            [],
            [rng.choice(KEYWORDS)],
            [donor[start]],
            donor[start : start + rng.randrange(2, 8)],
            tokens[at - 1 : at],
        ]
        tokens[at : at + rng.choice([0, 1, 1, 2, rng.randrange(40)])] = rng.choice(news)
    return " ".join(tokens)


def expected(sql: str) -> Any:
    try:
        return [raw["stmt"] for raw in json.loads(parser.parse_sql_json(sql))["stmts"]]
    except parser.ParseError as error:
        message, index = error.args
        return {"message": message, "position": None if index is None else index + 1}


def agree(sql: str, ours: Any, theirs: Any) -> bool:
    if isinstance(ours, dict) and re.search(r'near "\$\d', ours["message"]):
        return True  # libpg_query is patched to allow parameters in more places than a server does.
    if isinstance(ours, list) or isinstance(theirs, list):
        return bool(ours == theirs)
    # pglast gives no position at the end of the text, and a wrong one after a multibyte character.
    placed = ours["position"] == theirs["position"] or "end of input" in ours["message"] or not sql.isascii()
    return bool(ours["message"] == theirs["message"] and placed)


def difference(ours: Any, theirs: Any) -> str:
    texts = [json.dumps(reply, sort_keys=True) for reply in (ours, theirs)]
    same = next((at for at, (a, b) in enumerate(zip(*texts)) if a != b), 0) if isinstance(ours, list) else 0
    ours_shown, theirs_shown = (text[max(0, same - 60) : same + 140] for text in texts)
    return f"  ours   {ours_shown}\n  theirs {theirs_shown}"


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("files", nargs="*", type=Path, default=sorted(TESTS.iterdir()))
    cli.add_argument("--mutations", type=int, default=100_000)
    cli.add_argument("--seed", type=int, default=1)
    args = cli.parse_args()

    statements = [sql for path in args.files for sql in read_statements(path)]
    rng = random.Random(args.seed)
    tokenized = [TOKEN.findall(sql) for sql in statements if isinstance(expected(sql), list)]
    statements += [mutate(rng, tokenized) for _ in range(args.mutations)]
    statements = [sql for sql in statements if all(PARSED.match(part) for part in sql.split(";") if part)]
    command = ["cargo", "run", "--quiet", "--package", "pgloop-parser", "--example", "trees"]
    lines = "".join(json.dumps(sql) + "\n" for sql in statements)
    output = subprocess.run(command, cwd=ROOT, input=lines, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout

    valid = different = 0
    for sql, line in zip(statements, output.split("\n")[:-1], strict=True):
        ours, theirs = json.loads(line), expected(sql)
        valid += isinstance(theirs, list)
        if not agree(sql, ours, theirs):
            different += 1
            print(f"{sql}\n{difference(ours, theirs)}")
    print(f"{len(statements)} statements, {valid} of them valid: {different} differ")
    sys.exit(different > 0)


if __name__ == "__main__":
    main()
