#!/usr/bin/env python3
"""Say how far pgloop's allocations are from a server's: the error of the median statement, and the 90th percentile.

The other arguments name the workload, as for `pgloop run`: `--schema dump.sql -f queries.sql`.
"""

import argparse
import json
import math
import subprocess
import sys
from pathlib import Path
from typing import Any

BINARY = Path(__file__).resolve().parent.parent / "target" / "debug" / "pgloop"
ALL_STAGES = ["parse", "analyze", "rewrite", "plan"]
MEASURES = {
    "lists in parse": (["parse"], "list_pallocs"),
    "lists in analyze and rewrite": (["analyze", "rewrite"], "list_pallocs"),
    "lists in plan": (["plan"], "list_pallocs"),
    "pallocs": (ALL_STAGES, "pallocs"),
    "bytes": (ALL_STAGES, "bytes"),
}


def error(real: dict[str, Any], ours: dict[str, Any], stages: list[str], field: str) -> float:
    """In percent of the server's count, and negative if pgloop's is lower."""
    wanted, got = (sum(row[stage][field] for stage in stages if stage in row) for row in (real, ours))
    return float(100 * (got - wanted) / max(1, wanted))


def percentile(errors: list[float], percent: int) -> float:
    """The smallest error, whatever its sign, that this share of the statements stay within."""
    return sorted(map(abs, errors))[math.ceil(len(errors) * percent / 100) - 1]


def output(*command: str | Path) -> str:
    """A command that fails has said why."""
    done = subprocess.run([*command, "--format", "json"], stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    cli.add_argument("--server", required=True, help="as for `pgloop postgres`")
    cli.add_argument("--list", default="array", help="`cons` suits PostgreSQL 12")
    cli.add_argument("--pgloop", type=Path, default=BINARY, help="the binary")
    arguments, workload = cli.parse_known_args()
    binary = arguments.pgloop.resolve()
    lines = output(binary, "profile", "--by", "statement", "--list", arguments.list, *workload).splitlines()
    counted = output(binary, "postgres", "--counts-only", "--servers-only", "--server", arguments.server, *workload)
    ours, [server] = [json.loads(line) for line in lines], json.loads(counted)["servers"]
    if len(ours) != len(server["statements"]) or any("parse" not in row for row in ours):
        sys.exit("error: pgloop and the server did not count the same statements; leave out those that either skips")
    print(f"{len(ours)} statements, with --list {arguments.list}, against PostgreSQL {server['version']}")
    print(f"{'':30}{'median':>8}{'90th':>8}{'worst':>8}")
    for name, measure in MEASURES.items():
        errors = [error(real, own, *measure) for real, own in zip(server["statements"], ours, strict=True)]
        print(f"{name:30}{percentile(errors, 50):7.0f}%{percentile(errors, 90):7.0f}%{max(errors, key=abs):+7.0f}%")


if __name__ == "__main__":
    main()
