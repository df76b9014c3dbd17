#!/usr/bin/env python3
"""Say how far pgloop's allocations are from a server's: the error of the median statement, and the 90th percentile.

All other arguments go to `pgloop postgres`: `--server PATH --schema dump.sql -f queries.sql`.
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


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    cli.add_argument("--binary", type=Path, default=BINARY)
    arguments, flags = cli.parse_known_args()
    command = [arguments.binary, "postgres", "--counts-only", "--format", "json", *flags]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        return done.returncode
    result = json.loads(done.stdout)
    if "statements" not in result.get("pgloop", {}):
        sys.exit("error: only the front end's loop counts each statement: leave out --execute and --servers-only")
    for server in result["servers"]:
        pairs = list(zip(server["statements"], result["pgloop"]["statements"], strict=True))
        print(f"{len(pairs)} statements, --list {result['pgloop']['list']} against PostgreSQL {server['version']}")
        print(f"{'':30}{'median':>8}{'90th':>8}{'worst':>8}")
        for name, measure in MEASURES.items():
            errors = [error(real, ours, *measure) for real, ours in pairs]
            print(f"{name:30}{percentile(errors, 50):7.0f}%{percentile(errors, 90):7.0f}%{max(errors, key=abs):+7.0f}%")
    return 0


if __name__ == "__main__":
    sys.exit(main())
