#!/usr/bin/env python3
"""Time real patches and their twins in pgloop in the same rounds, and score the predictions."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import twin_patches
from twin_patches import Twin

Json = dict[str, Any]

WIDEST_INTERVAL = 0.5
SMALLEST_SCORED = 1.0
MOST_MEDIAN_ERROR = 0.25
MOST_FACTOR = 2.0


@dataclass
class Row:
    twin: Twin
    workload: str
    result: Json

    @property
    def real(self) -> Json:
        return dict(self.result["results"][0])

    @property
    def predicted(self) -> Json:
        return dict(self.result["pgloop"]["results"][0])

    @property
    def half_width(self) -> float:
        low, high = self.real["interval"]
        return float(high - low) / 2

    @property
    def is_scored(self) -> bool:
        return bool(abs(self.real["change_percent"]) >= SMALLEST_SCORED)

    @property
    def ratio(self) -> float:
        return float(self.predicted["change_ns"] / self.real["change_ns"])

    @property
    def is_miss(self) -> bool:
        return self.is_scored and not 1 / MOST_FACTOR <= self.ratio <= MOST_FACTOR

    def __str__(self) -> str:
        score = f"{self.ratio:.2f}" if self.is_scored else ""
        cells = [
            self.twin.name,
            f"`{self.workload}`",
            f"{self.real['change_percent']:+.1f}% ±{self.half_width:.1f}",
            f"{self.real['change_ns']:+,.0f}",
            f"{self.predicted['change_percent']:+.1f}%",
            f"{self.predicted['change_ns']:+,.0f}",
            f"**{score}**" if self.is_miss else score,
        ]
        return f"| {' | '.join(cells)} |"


def measure(arguments: argparse.Namespace, twin: Twin, workload: str) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        patch = twin.write(arguments.source, Path(folder))
        command = [arguments.binary, "postgres", workload, "--source", arguments.source, "--patch", patch]
        command += [twin.flag, f"{twin.baseline},{twin.value}", "--times-only", "--format", "json"]
        # The rest of the widest interval is left to the allowance for the machine's state.
        command += ["-T", arguments.time, "--precision", 0.8 * WIDEST_INTERVAL]
        if arguments.save:
            command += ["--save", arguments.save / f"{patch.stem}.{workload}.json"]
        ended = subprocess.run(list(map(str, command)), check=False, capture_output=True, text=True)
    if ended.returncode != 0:
        sys.exit(ended.stderr)
    return Row(twin, workload, json.loads(ended.stdout))


def summarize(rows: list[Row]) -> bool:
    scored = [row for row in rows if row.is_scored]
    if not scored:
        print(f"\nNo real effect is of {SMALLEST_SCORED:g}% or more.")
        return False
    error = statistics.median(abs(row.ratio - 1) for row in scored)
    signs = sum(row.ratio > 0 for row in scored)
    misses = sum(row.is_miss for row in scored)
    wide = sum(row.half_width > WIDEST_INTERVAL for row in rows)
    print(f"\nOf {len(scored)} real effects of {SMALLEST_SCORED:g}% or more, {signs} are predicted with their sign,")
    print(f"and {len(scored) - misses} within a factor of {MOST_FACTOR:g}. The median error is {error:.0%}.")
    print(f"{wide} of the {len(rows)} intervals are wider than ±{WIDEST_INTERVAL}.")
    return error <= MOST_MEDIAN_ERROR and misses == wide == 0


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("source", type=Path, help="a tree of PostgreSQL 18")
    cli.add_argument("--binary", default="target/release/pgloop", help="a pgloop that has the three array layouts")
    cli.add_argument("-T", "--time", type=float, default=240, help="the most seconds for one row (default: 240)")
    cli.add_argument("--workloads", nargs="+", default=["select-only", "analytic", "many-joins"])
    cli.add_argument("--extra-pallocs", type=int, nargs="*", default=[64], metavar="N")
    cli.add_argument("--chunk-limit", type=int, nargs="*", default=[0, 128], metavar="BYTES", help="at most 8192")
    cli.add_argument("--first-block", type=int, nargs="*", default=[65536], metavar="BYTES")
    cli.add_argument("--max-block", type=int, nargs="*", default=[], metavar="BYTES")
    cli.add_argument("--only", default="", metavar="TEXT", help="only the patches whose name has this")
    cli.add_argument("--save", type=Path, metavar="FOLDER", help="keep each result there, for `pgloop report`")
    arguments = cli.parse_args()
    if any(size > 8192 for size in arguments.chunk_limit):
        cli.error("the patch only lowers the chunk limit")
    twins = [
        *map(twin_patches.extra_pallocs, arguments.extra_pallocs),
        *map(twin_patches.chunk_limit, arguments.chunk_limit),
        *map(twin_patches.first_block, arguments.first_block),
        *map(twin_patches.max_block, arguments.max_block),
        twin_patches.split_cells(),
        twin_patches.small_list(),
        twin_patches.no_free_lists(),
    ]
    print("| Patch | Workload | Server | ns | pgloop | ns | Predicted over real |")
    print("| --- | --- | --: | --: | --: | --: | --: |")
    rows = []
    for twin in (twin for twin in twins if arguments.only in twin.name):
        for workload in arguments.workloads:
            rows.append(measure(arguments, twin, workload))
            print(rows[-1], flush=True)
    return 0 if summarize(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
