"""Starting the Snakefile for ``optatlas run``, and ending with what the user needs to know."""

import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from optatlas.core.files import write_text
from optatlas.pipeline import status
from optatlas.pipeline.config import load_config
from optatlas.pipeline.dag import is_inspection
from optatlas.pipeline.hashes import digest
from optatlas.pipeline.layout import ERROR_MARK, HASH_CACHE, RECORD, RESULTS, WORK, WORKFLOW
from optatlas.pipeline.plan import Plan
from optatlas.pipeline.publishing import is_published, read_summary
from optatlas.pipeline.reserve import with_room
from optatlas.pipeline.session import Session
from optatlas.report.wording import number

_DRY = {"-n", "--dry-run", "--dryrun"}
_TAIL_LINES = 15


def drive(config: dict[str, Any], folder: Path, extra: Sequence[str] = ()) -> int:
    """Run the workflow in ``folder`` and return its exit status.

    The config's paths must be absolute. Snakemake's own messages are shown only if it was
    given ``extra`` arguments.
    """
    folder = folder.resolve()
    plan = Plan(load_config(config), folder / HASH_CACHE)
    plan.hashes.save()
    # Named by content, so that a later command cannot change it under a queued job.
    file = folder / WORK / "configs" / f"{digest(config)}.json"
    with_room(folder, lambda: write_text(file, json.dumps(config, indent=1)))
    arguments = ["--snakefile", str(WORKFLOW / "Snakefile"), "--directory", str(folder)]
    arguments += [
        "--configfile",
        str(file),
        *_default_cores(extra),
        "--keep-going",
        *_profiles(extra),
    ]
    if _DRY.intersection(extra) or is_inspection(list(extra)):
        return _snakemake(arguments)

    todo = [job for job in plan.jobs if not (folder / WORK / job / RECORD).exists()]
    keys = {name: job.ticket.key for name, job in plan.publishers.items()}
    current = not todo and all(is_published(folder / RESULTS / name, keys[name]) for name in keys)
    if current and not extra:  # Snakemake would take seconds to find the same
        with contextlib.chdir(folder):
            (session := Session(plan, Path())).open()
            session.close()
        print("Nothing to be done: every result is current.", flush=True)
        code, said = 0, list[str]()
    else:
        if todo:
            print(f"Running {len(todo)} of {len(plan.jobs)} jobs in {folder}", flush=True)
        code, said = (_snakemake(arguments), []) if extra else _quietly(arguments)
    if code and said and said[-1].startswith(ERROR_MARK) and not any(map(_is_report, said)):
        print(said[-1], file=sys.stderr)  # the Snakefile refused to start
        return code
    for name, key in keys.items():
        if is_published(folder / RESULTS / name, key):
            _print_result(folder / RESULTS / name)
    if (index := folder / RESULTS / status.INDEX).exists():
        print(f"Report: {index}", flush=True)
    if code:
        failures = status.failures(folder, plan.jobs)
        lines = [ERROR_MARK + failure.message for failure in failures] or said[-_TAIL_LINES:]
        print(*lines, sep="\n", end="\n" if lines else "", file=sys.stderr)
    return code


def _is_report(line: str) -> bool:
    return line.startswith("Report: ")


def _default_cores(extra: Sequence[str]) -> list[str]:
    """All cores, unless a profile or executor decides. A later ``--cores`` wins anyway."""
    remote = any(argument.startswith(("--profile", "--executor")) for argument in extra)
    return [] if remote else ["--cores", "all"]


def _profiles(extra: Sequence[str]) -> list[str]:
    """Let ``--profile slurm`` find the shipped profile from any folder."""
    arguments = list(extra)
    for i, argument in enumerate(arguments[:-1]):
        shipped = WORKFLOW / "profiles" / arguments[i + 1].removeprefix("profiles/")
        if argument == "--profile" and not Path(arguments[i + 1]).exists() and shipped.is_dir():
            arguments[i + 1] = str(shipped)
    return arguments


def _snakemake(arguments: list[str]) -> int:
    """Run Snakemake in this process, so that killing the command kills the scheduler too."""
    from snakemake.cli import main

    try:
        main(arguments)
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr, flush=True)
            return 1
        return stop.code or 0
    return 0


def _quietly(arguments: list[str]) -> tuple[int, list[str]]:
    """Snakemake's exit status, and the lines that it would have shown."""
    with tempfile.TemporaryFile() as messages:
        with _stderr_to(messages):
            code = _snakemake(arguments)
        messages.seek(0)
        return code, messages.read().decode(errors="replace").splitlines()


@contextlib.contextmanager
def _stderr_to(file: IO[bytes]) -> Iterator[None]:
    sys.stderr.flush()
    saved = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, 2)
        os.close(saved)


def _print_result(folder: Path) -> None:
    summary = read_summary(folder) or {}
    headline = summary["headline"]
    figure = f"{headline['label']}: {number(headline['value'])} {headline['unit']}".strip()
    print(f"\n{summary['study']} ({summary['name']}) - {figure}\n  {summary['sentence']}")
    for warning in summary["warnings"]:
        print(f"  warning: {warning}")
    print(f"  {folder}\n")
