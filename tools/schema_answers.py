"""Loads each of crates/schema/tests/cases/*.sql into a server, and writes what its catalog then holds beside it."""

import subprocess
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
SCRATCH = "pgloop_schema_case"


def psql(file: Path) -> str:
    command = ["psql", "-XqAt", "--set=ON_ERROR_STOP=1", f"--dbname={SCRATCH}", f"--file={file}"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def main() -> None:
    for case in sorted((TOOLS.parent / "crates/schema/tests/cases").glob("*.sql")):
        subprocess.run(["createdb", "--template=template0", SCRATCH], check=True)
        try:
            psql(case)
            case.with_suffix(".expected").write_text(psql(TOOLS / "schema_summary.sql"), encoding="utf-8")
        finally:
            subprocess.run(["dropdb", SCRATCH], check=True)


if __name__ == "__main__":
    main()
