#!/usr/bin/env python3
"""Check `pgloop postgres` on this machine: dead code gets no verdict, built or installed, and a real patch does."""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from check_method import Json, report

SPLIT_CELLS = Path(__file__).parent.parent / "benches/patches/split-cells.patch"
# Files in the order in which they are linked, each with the statements of the function that is added to it.
DEAD_CODE = [
    ("access/brin/brin.c", 400),
    ("access/heap/heapam.c", 3),
    ("commands/vacuum.c", 5000),
    ("nodes/list.c", 20),
    ("parser/parse_expr.c", 1500),
    ("storage/lmgr/lock.c", 90),
    ("utils/mmgr/aset.c", 10),
]


def write_patch(folder: Path, file: str, statements: int) -> Path:
    body = [f"\t*p += {number};" for number in range(statements)]
    lines = ["void never_called(volatile int *p);", "void never_called(volatile int *p) {", *body, "}"]
    head = f"--- a/src/backend/{file}\n+++ b/src/backend/{file}\n@@ -0,0 +1,{len(lines)} @@\n"
    path = folder / f"{Path(file).stem}-{statements}.patch"
    path.write_text(head + "".join(f"+{line}\n" for line in lines))
    return path


@dataclass
class Checks:
    binary: str
    source: Path
    cache: Path
    folder: Path
    runs: int
    seconds: float

    def postgres(self, *flags: object) -> Json:
        command = [self.binary, "postgres", "--execute", "--format", "json", *map(str, flags)]
        ended = subprocess.run(
            command, check=False, capture_output=True, text=True, env=os.environ | {"PGLOOP_CACHE": str(self.cache)}
        )
        if ended.returncode != 0:
            sys.exit(ended.stderr)
        return dict(json.loads(ended.stdout))

    def install(self, name: str, *flags: object) -> Path:
        """A copy of the arm that was built or used last, as it was first linked."""
        self.postgres("--source", self.source, "--times-only", "-T", 0.01, *flags)
        newest = max((self.cache / "postgres-builds/arms").iterdir(), key=lambda arm: arm.stat().st_mtime_ns)
        return Path(shutil.copytree(newest / "root/usr/local/pgsql", self.folder / name, symlinks=True))

    def compare_all(self, arms: list[list[object]], seconds: float) -> list[Json]:
        results = []
        for run in range(self.runs):
            flags = arms[run % len(arms)]
            result = self.postgres(*flags, "--times-only", "-T", seconds, "--random-seed", run)["results"][0]
            low, high = result["interval"]
            print(f"       {result['name']}: {result['change_percent']:+.2f}% ({low:+.2f} to {high:+.2f})", flush=True)
            results.append(result)
        return results

    def has_few_verdicts(self, what: str, results: list[Json]) -> bool:
        found = Counter(result["verdict"] for result in results)
        return report(found["faster"] + found["slower"] <= max(1, self.runs // 20), f"dead code, {what}: {dict(found)}")

    def patches(self) -> list[Path]:
        return [write_patch(self.folder, file, statements) for file, statements in DEAD_CODE]

    def built(self) -> bool:
        results = self.compare_all([["--source", self.source, "--patch", it] for it in self.patches()], self.seconds)
        widest = max((result["interval"][1] - result["interval"][0]) / 2 for result in results)
        passed = [self.has_few_verdicts("relinked", results), report(widest <= 1, f"the widest is ±{widest:.2f}%")]
        return all(passed)

    def installed(self) -> bool:
        baseline = self.install("baseline")
        others = [self.install(patch.stem, "--patch", patch) for patch in self.patches()]
        results = self.compare_all([["--server", baseline, "--server", other] for other in others], self.seconds / 9)
        spread = math.sqrt(sum(result["change_percent"] ** 2 for result in results) / len(results))
        return self.has_few_verdicts(f"installed, with an SD of {spread:.2f}%", results)

    def real(self) -> bool:
        found = self.postgres("--source", self.source, "--patch", SPLIT_CELLS, "-T", 2 * self.seconds)
        result, caller = found["results"][0], next(iter(found["differences"][0]["callers"]))
        passed = result["verdict"] == "slower" and caller in ("new_list", "lappend")
        return report(passed, f"split-cells is {result['verdict']}, {result['change_percent']:+.2f}%, by {caller}")


def main() -> None:
    names = ["built", "installed", "real"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a source tree of PostgreSQL 18")
    parser.add_argument("--binary", default="target/release/pgloop")
    parser.add_argument("--cache", type=Path, default=Path("target/check-servers"))
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=90, help="for each comparison of relinked servers")
    parser.add_argument("--only", choices=names, action="append")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # Under root, the servers run as another user.
        Path(folder).chmod(0o755)
        checks = Checks(given.binary, given.source, given.cache, Path(folder), given.runs, given.seconds)
        passed = [getattr(checks, name)() for name in given.only or names]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
