#!/usr/bin/env python3
"""Run fuzz targets, seeded from this repository's tests and workloads. Needs `cargo install --locked cargo-fuzz`.

An input that fails is saved in fuzz/saved. Commit it with the fix, and `--replay` runs it from then on.
"""

import argparse
import hashlib
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "fuzz" / "target" / "inputs"
SAVED = ROOT / "fuzz" / "saved"
DATA = "crates/workload/tests/data"
# A statement may use 2 GiB and a stack of 1 GiB before it is refused.
MEMORY_LIMIT = "-rss_limit_mb=4096"
# The longest input of each target.
TARGETS = {
    "script": 1024,
    "export": 2048,
    "log": 4096,
    "saved": 16384,
    "schema": 1024,
    "lexer": 256,
    "parser": 512,
    "analyzer": 1024,
    "planner": 1024,
}
COMMANDS = r"""\set \if \elif \else \endif \gset \aset \sleep \; :scale random( random_zipfian( random_gaussian(
    random_exponential( permute( hash( 9223372036854775807 2147483648 1e308 /* */ -- $$ $1 U&' E' :: => \."""


def files(*patterns: str) -> Iterator[str]:
    for pattern in patterns:
        paths = sorted(ROOT.glob(pattern))
        if not paths:
            raise SystemExit(f"no seeds match {pattern}")
        yield from (path.read_text() for path in paths)


def statements() -> Iterator[str]:
    for text in files("tests/sql/*.sql", "workloads/*.sql"):
        yield from re.sub(r"(?m)^(--|\\).*\n", "", text).split(";\n")
    for text in files("tests/plans/cases/*", "crates/parser/tests/testdata/*"):
        yield from re.findall(r"(?m)^[a-z].*\n((?:.+\n)+?)----$", text)


def paragraphs(text: str, lines: int) -> Iterator[str]:
    """Overlapping parts of a long file, since its statements depend on those just before them."""
    all_lines = text.splitlines(keepends=True)
    return ("".join(all_lines[start : start + lines]) for start in range(0, len(all_lines), lines // 2))


def seeds(target: str) -> Iterator[str]:
    match target:
        case "script":
            yield from files("workloads/*.sql", f"{DATA}/*.psql")
            yield from re.findall(r"(?s)```sql\n(.*?)```", "".join(files("docs/workloads.md")))
        case "export":
            yield from files(f"{DATA}/export*", f"{DATA}/aligned.txt")
        case "log":
            for text in files(f"{DATA}/*.log", f"{DATA}/statement.*", f"{DATA}/duration.*"):
                yield from paragraphs(text, 6)
        case "saved":
            yield from (re.sub(r"\n *", "", text) for text in files("tests/saved/**/*.json"))
        case "schema":
            for text in files("crates/schema/tests/cases/*.sql", "tests/*/schema.sql", "workloads/*.schema.sql"):
                yield from paragraphs(text, 10)
        case _:
            yield from statements()


def dictionary() -> str:
    """Keywords, and the words of the DDL grammar."""
    source = "".join(files("crates/parser/src/lexer/keyword_list.rs", "grammar/ddl.pest"))
    words = [f" {word.upper()} " for word in sorted(set(re.findall(r'"([a-z_]+)"', source)))] + COMMANDS.split()
    return "".join('"' + word.replace("\\", "\\\\") + '"\n' for word in words)


def seeded_corpus(target: str) -> Path:
    """The seeds, beside what earlier runs added."""
    corpus = WORK / target
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in seeds(target):
        (corpus / hashlib.sha1(seed.encode()).hexdigest()).write_text(seed)
    return corpus


def replay(targets: list[str]) -> None:
    """Run each input once. With no coverage to gather, this needs neither cargo-fuzz nor an optimized build."""
    build = ["cargo", "build", "--locked", "--manifest-path", "fuzz/Cargo.toml", "--target-dir", "target/fuzz-replay"]
    build += ["--config", "profile.dev.opt-level=0", "--config", "profile.dev.package.pgloop-grammar.opt-level=0"]
    subprocess.run(build, cwd=ROOT, check=True)
    for target in targets:
        inputs = [*seeded_corpus(target).iterdir(), *SAVED.glob(f"{target}-*")]
        program = ROOT / "target" / "fuzz-replay" / "debug" / target
        names = [os.path.relpath(path, WORK) for path in inputs]
        for start in range(0, len(names), 1000):
            batch = ["-timeout=120", MEMORY_LIMIT, *names[start : start + 1000]]
            ended = subprocess.run([program, *batch], cwd=WORK, check=False, capture_output=True, errors="replace")
            if ended.returncode:
                raise SystemExit(ended.stderr[max(0, ended.stderr.rfind("Running: ")) :])
        print(f"{target}: {len(inputs)} inputs")


def fuzz(target: str, seconds: int) -> None:
    corpus = seeded_corpus(target)
    SAVED.mkdir(exist_ok=True)
    (WORK / "words").write_text(dictionary())
    flags = [f"-max_total_time={seconds}", f"-max_len={TARGETS[target]}", f"-dict={WORK / 'words'}", "-timeout=20"]
    flags += [f"-artifact_prefix={SAVED}/{target}-"]
    flags += [MEMORY_LIMIT, "-print_final_stats=1"]
    # With this many features, the entropic schedule takes most of the time.
    flags += ["-entropic=0"]
    build = ["--dev", "--sanitizer", "none", "--no-trace-compares", "--codegen-units", "16"]
    status = subprocess.run(["cargo", "fuzz", "run", *build, target, corpus, "--", *flags], cwd=ROOT, check=False)
    if status.returncode:
        raise SystemExit(status.returncode)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", choices=TARGETS, help="the default is each in turn")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--replay", action="store_true", help="only run the seeds and the saved inputs, once each")
    args = parser.parse_args()
    targets = [args.target] if args.target else list(TARGETS)
    if args.replay:
        replay(targets)
    else:
        for target in targets:
            fuzz(target, args.seconds)


if __name__ == "__main__":
    main()
