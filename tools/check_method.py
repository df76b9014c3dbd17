#!/usr/bin/env python3
"""Check `pgloop compare` on this machine: no false verdicts, no missed ones, and no bias from the order of the arms."""

import argparse
import json
import math
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

RELINK = str(Path(__file__).with_name("relink.py"))


def results(*command: str) -> list[dict[str, Any]]:
    printed = subprocess.run([*command, "--format", "json"], check=True, stdout=subprocess.PIPE).stdout
    return list(json.loads(printed)["results"])


def verdicts(binary: str, flags: str, runs: int) -> tuple[Counter[str], float]:
    """The verdicts of `runs` runs with different seeds, and the seconds of the longest."""
    found: Counter[str] = Counter()
    longest = 0.0
    for seed in range(runs):
        start = time.monotonic()
        found[results(binary, "compare", *flags.split(), "--random-seed", str(seed))[0]["verdict"]] += 1
        longest = max(longest, time.monotonic() - start)
    return found, longest


def report(passed: bool, text: str) -> bool:
    print("ok    " if passed else "FAILED", text, flush=True)
    return passed


def same(binary: str, runs: int, machine: str = "idle") -> bool:
    found, longest = verdicts(binary, "--list array,array -T 3", runs)
    passed = found["faster"] + found["slower"] <= runs // 40 and longest <= 4
    return report(passed, f"array,array, {machine}: {dict(found)}; the longest run took {longest:.2f} s")


def busy(binary: str, runs: int) -> bool:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            return same(binary, runs, "beside a busy loop")
        finally:
            spinner.kill()


def found_in(binary: str, flags: str, verdict: str, runs: int, misses: int = 0) -> bool:
    found, _ = verdicts(binary, flags, runs)
    return report(found[verdict] >= runs - misses, f"{flags} is {verdict}: {dict(found)}")


def large(binary: str, runs: int) -> bool:
    return all(
        [
            found_in(binary, "--alloc malloc,bump -T 3", "faster", runs),
            found_in(binary, "--extra-pallocs 0,20 -T 3", "slower", runs),
        ]
    )


def small(binary: str, runs: int) -> bool:
    """Finds the number of extra pallocs that costs 1%, from a first guess and a second look near it."""
    count = 100
    for _ in range(2):
        percent = results(binary, "compare", "--extra-pallocs", f"0,{count}", "-T", "5")[0]["change_percent"]
        count = min(1000, max(1, round(count / max(percent, 0.1))))
    return found_in(binary, f"--extra-pallocs 0,{count} --margin 0.5 -T 10", "slower", runs, runs // 10)


def relinked() -> bool:
    there, back = (results(RELINK, "--list", lists, "-T", "60")[0] for lists in ["cons,array", "array,cons"])
    halves = [(arm["interval"][1] - arm["interval"][0]) / 2 for arm in (there, back)]
    round_trip = 100 * ((1 + there["change_percent"] / 100) * (1 + back["change_percent"] / 100) - 1)
    text = (
        f"relinked: cons to array {there['change_percent']:+.2f} ± {halves[0]:.2f}%, "
        f"and back {back['change_percent']:+.2f} ± {halves[1]:.2f}%"
    )
    return report(max(halves) <= 1 and abs(round_trip) <= math.hypot(*halves), text)


def main() -> int:
    names = ["same", "busy", "large", "small", "relinked"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", help="a release build with array [default: build one]; relinking builds its own")
    parser.add_argument("--runs", type=int, default=40, help="for identical arms; the others take a quarter as many")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if options.binary is None:
        command = ["cargo", "build", "--release", "-p", "pgloop", "--message-format", "json-render-diagnostics"]
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
        options.binary = next(path for line in lines if (path := json.loads(line).get("executable")))
    binary, runs, fewer = options.binary, options.runs, max(1, options.runs // 4)
    checks = [
        lambda: same(binary, runs),
        lambda: busy(binary, runs),
        lambda: large(binary, fewer),
        lambda: small(binary, fewer),
        relinked,
    ]
    passed = [check() for name, check in zip(names, checks) if name in options.only]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
