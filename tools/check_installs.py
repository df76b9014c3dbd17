#!/usr/bin/env python3
"""Install pgloop from a local git URL and from its packaged crates, and run each result in an empty folder."""

import json
import subprocess
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Shared by both installs, so that the dependencies are built once.
BUILD = ROOT / "target" / "install-check"


def cargo(*arguments: str | Path, cwd: Path) -> None:
    subprocess.run(["cargo", *arguments], cwd=cwd, check=True)


def install_from_git(scratch: Path) -> Path:
    prefix = scratch / "from-git"
    cargo("install", "--locked", "--git", ROOT.as_uri(), "--root", prefix, "--target-dir", BUILD, "pgloop", cwd=scratch)
    return prefix


def install_from_packages(scratch: Path) -> Path:
    """The member crates are not in a registry, so each is patched in from its unpacked package."""
    prefix, packaged, unpacked = scratch / "from-packages", scratch / "packaged", scratch / "unpacked"
    examples = ["--exclude", "own-layout", "--exclude", "own-allocator"]
    cargo("package", "--workspace", *examples, "--no-verify", "--target-dir", packaged, cwd=ROOT)
    for package in (packaged / "package").glob("*.crate"):
        with tarfile.open(package) as archive:
            archive.extractall(unpacked, filter="data")
    folders = {folder.name.rsplit("-", 1)[0]: folder for folder in unpacked.iterdir()}
    root = folders.pop("pgloop")
    patches = [f"--config=patch.crates-io.{name}.path={json.dumps(str(path))}" for name, path in folders.items()]
    cargo("install", "--path", root, "--root", prefix, "--target-dir", BUILD, *patches, cwd=scratch)
    return prefix


def run_main_job(prefix: Path) -> None:
    def pgloop(*arguments: str) -> str:
        with tempfile.TemporaryDirectory() as empty:
            return subprocess.check_output([prefix / "bin" / "pgloop", *arguments], cwd=empty, text=True)

    report = json.loads(pgloop("run", "-t", "10000", "--format", "json"))
    if (report["transactions"], report["stages"]["parse"]["list_pallocs"]) != (10000, 6):
        raise SystemExit(f"{prefix.name}: unexpected report: {report}")
    if "parser::grammar::select" not in pgloop("profile", "--by", "site"):
        raise SystemExit(f"{prefix.name}: call sites have no names")
    if not json.loads(pgloop("compare", "--list", "cons,array", "-T", "2", "--format", "json"))["relinked"]:
        raise SystemExit(f"{prefix.name}: code placement is not sampled")
    print(f"{prefix.name}: works")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for install in (install_from_git, install_from_packages):
            run_main_job(install(Path(scratch)))


if __name__ == "__main__":
    main()
