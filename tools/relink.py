#!/usr/bin/env python3
"""Run `pgloop compare` or `pgloop experiments` with newly shuffled code in each process.

The binary is built once, keeping its object files, and a script is written that repeats its link with lld.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(profile: str, features: str, recorded: Path) -> list[str]:
    """The link command, which rustc writes to `recorded` only when it does link."""
    if not recorded.exists():
        (ROOT / "crates/pgloop/main.rs").touch()
    output(
        "cargo",
        "rustc",
        "--profile",
        profile,
        "--features",
        features,
        "-p",
        "pgloop",
        "--bin",
        "pgloop",
        "--",
        "-C",
        "save-temps",
        "--print",
        f"link-args={recorded}",
    )
    return shlex.split(recorded.read_text(encoding="utf-8"))


def write_script(link: list[str], script: Path) -> None:
    binary = str(script.with_name("pgloop"))
    link = [binary if before == "-o" else word for before, word in zip(["", *link], link)]
    if "-fuse-ld=lld" not in link:
        lld = Path(output("rustc", "--print", "target-libdir").strip()).parent / "bin/gcc-ld"
        link += [f"-B{lld}", "-fuse-ld=lld"]
    if re.match(r"\w+=", link[0]):
        link.insert(0, "env")
    script.write_text(
        f"""#!/bin/sh
set -e
cd {shlex.quote(str(ROOT))}
{shlex.join(link)} -Wl,--strip-all "-Wl,--shuffle-sections=.text*=$1"
echo {shlex.quote(binary)}
""",
        encoding="utf-8",
    )
    script.chmod(0o755)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False, epilog="Other flags go to pgloop.")
    parser.add_argument("--features", default="", help="as for cargo")
    parser.add_argument("--profile", default="release", help="as for cargo")
    parser.add_argument("--command", default="compare", choices=["compare", "experiments"])
    options, flags = parser.parse_known_args()
    if sys.platform != "linux":
        sys.exit("error: relinking needs lld's --shuffle-sections, so it works only on Linux")

    target = Path(json.loads(output("cargo", "metadata", "--no-deps", "--format-version", "1"))["target_directory"])
    folder = target / "relink" / hashlib.sha256(f"{options.profile} {options.features}".encode()).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    link = build(options.profile, options.features, folder / "link-args")
    write_script(link, folder / "link")
    binary = link[link.index("-o") + 1]
    os.execv(binary, [binary, options.command, "--relink", os.path.relpath(folder / "link"), *flags])


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)
    except KeyboardInterrupt:
        sys.exit(130)
