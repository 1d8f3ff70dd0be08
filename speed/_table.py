"""The speed benchmark: one table of the ``rows()`` of every ``speed/<name>.py``."""

import argparse
import importlib
import multiprocessing
import os
import platform
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from optatlas.core.errors import InputError, suggest
from optatlas.core.files import write_text
from optatlas.core.startup import keep_freed_memory
from optatlas.formats.tables import write_table

COLUMNS = ["study", "work", "ours", "peer", "peer's", "ours / peer's", "target", "met"]
SKIPPED = "further rows skipped"


def measure(name: str) -> list[list[str]]:
    keep_freed_memory()  # as in a job, and for the peers alike
    rows = []
    try:
        for row in importlib.import_module(f"speed.{name}").rows():
            rows.append([name, *row.cells()])
            print(" | ".join(rows[-1]), flush=True)
    except InputError as error:  # as when an optional peer is missing
        rows.append([name, f"{SKIPPED}: {error}", *[""] * (len(COLUMNS) - 2)])
    return rows


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}"


def main() -> None:
    known = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(known)}")
    parser.add_argument("--out", type=Path, default=Path("results/speed.md"))
    args = parser.parse_args()
    for name in set(args.names) - set(known):
        sys.exit(f"error: nothing measures '{name}'; {suggest(name, known)}")
    for variable in ("OMP", "MKL", "OPENBLAS", "NUMBA"):
        os.environ[f"{variable}_NUM_THREADS"] = "1"
    rows = []
    for name in args.names or known:  # a fresh process each, so that none warms another
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows += pool.submit(measure, name).result()
    machine = hardware()
    lines = ["| " + " | ".join(row) + " |" for row in [COLUMNS, ["---"] * len(COLUMNS), *rows]]
    write_text(
        args.out,
        f"{machine}; one thread unless a row says otherwise.\n\n" + "\n".join(lines) + "\n",
    )
    write_table(args.out.with_suffix(".csv"), [*COLUMNS, "hardware"], [[*r, machine] for r in rows])
    print(f"Table: {args.out.resolve()}")
    if gaps := [f"{name}: {work}" for name, work, *_ in rows if work.startswith(SKIPPED)]:
        sys.exit(f"error: the table is incomplete; {'; '.join(gaps)}")
