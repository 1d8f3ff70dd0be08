"""Starting the Snakefile for ``optatlas run``."""

import argparse
import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from optatlas.core.errors import InputError
from optatlas.core.files import write_text
from optatlas.pipeline.config import load_config
from optatlas.pipeline.hashes import digest
from optatlas.pipeline.layout import HASH_CACHE, RESULTS, WORK, WORKFLOW
from optatlas.pipeline.plan import Plan
from optatlas.pipeline.reserve import with_room
from optatlas.pipeline.session import CARRY_ON, Busy, Session, noting_signals, take_folder
from optatlas.pipeline.values import Places
from optatlas.pipeline.warm import serving

_TAIL_LINES = 15


def drive(config: dict[str, Any], folder: Path, extra: Sequence[str] = ()) -> int:
    """Run the workflow in ``folder`` and return its exit status.

    The config's paths must be absolute. Snakemake's own messages are shown only if it was
    given ``extra`` arguments.
    """
    folder = folder.resolve()
    check_writable(folder)
    plan = Plan(load_config(config, Places(root=folder)), folder / HASH_CACHE)
    plan.hashes.save()
    # Named by content, so that a later command cannot change it under a queued job.
    file = folder / WORK / "configs" / f"{digest(config)}.json"
    with_room(folder, lambda: write_text(file, json.dumps(config, indent=1)))
    arguments = ["--snakefile", str(WORKFLOW / "Snakefile"), "--directory", str(folder)]
    arguments += ["--configfile", str(file), "--keep-going"]
    try:
        if extra:
            return _snakemake([*arguments, *_with_shipped_profiles(extra)], folder)
        take_folder(folder).release()
        outdated = plan.outdated(folder)
        if count := len(outdated):
            more = ", and those that follow," * (count < len(plan.jobs))
            print(f"Running {count} of {len(plan.jobs)} jobs{more} in {folder}", flush=True)
        # Snakemake would take seconds to find that all is current.
        if count or plan.config.upstream:
            jobs = (job for path, job in plan.jobs.items() if path in outdated)
            # The jobs' libraries load on another core while Snakemake starts.
            with serving(dict.fromkeys(name for job in jobs for name in job.spec.preload)):
                if (code := _quietly(arguments, folder)) is not None:
                    return code
        print("Nothing to be done: every result is current.", flush=True)
        (session := Session(plan, folder)).open()
        session.finish()
    except SystemExit as stop:  # the Snakefile's last words
        if not isinstance(stop.code, str):
            raise
        print(stop.code, file=sys.stderr, flush=True)
        return 1
    return 0


def check_writable(folder: Path) -> None:
    """Refuse a working folder that cannot be written, before anything is put in it."""
    for path in (folder / WORK, folder / RESULTS, folder / ".snakemake"):
        nearest = next(place for place in (path, *path.parents) if place.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(
                f"{nearest} is {'read-only' if nearest.is_dir() else 'no folder'}; "
                "choose another working folder with --dir"
            )


def _with_shipped_profiles(extra: Sequence[str]) -> list[str]:
    """Let ``--profile slurm`` find the shipped profile from any folder."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", action="append", default=[])
    own, others = parser.parse_known_args(extra)
    for name in reversed(own.profile):
        shipped = WORKFLOW / "profiles" / name.removeprefix("profiles/")
        found = shipped if shipped.is_dir() and not Path(name).exists() else name
        others.insert(0, f"--profile={found}")
    return others


def _snakemake(arguments: list[str], folder: Path, *, own: bool = False) -> int:
    """Run Snakemake in this process, so that killing the command kills the scheduler too.
    ``own`` says that the user added no argument."""
    from snakemake.cli import args_to_api, parse_args
    from snakemake.exceptions import print_exception
    from snakemake.utils import available_cpu_count

    with noting_signals() as signals:
        try:
            parser, args = parse_args(arguments)
            if args.cores is None and args.executor in (None, "local"):
                args.cores = available_cpu_count()
            if own and args.executor in (None, "local"):  # this limit's timer delays the exit
                args.max_jobs_per_timespan = None
            if not args.dryrun:  # jobs that outlived a killed run must end before the DAG is built
                with contextlib.suppress(Busy):
                    take_folder(folder).release()
            succeeded = args_to_api(args, parser)
        except Exception as error:
            print_exception(error)
            succeeded = False
    if signals:  # before any job had started
        raise SystemExit(128 + signals[0])
    return 0 if succeeded else 1


def _quietly(arguments: list[str], folder: Path) -> int | None:
    """Likewise, with its messages shown only if it fails; None if it had nothing to do."""
    with tempfile.TemporaryFile() as messages:
        try:
            with _stderr_to(messages):
                code = _snakemake(arguments, folder, own=True)
        except SystemExit as stop:
            if isinstance(stop.code, int) and stop.code > 128:
                print(CARRY_ON, file=sys.stderr)
            raise
        messages.seek(0)
        said = messages.read().decode(errors="replace").splitlines()
    if code:
        print(*said[-_TAIL_LINES:], sep="\n", file=sys.stderr)
    return None if any(line.startswith("Nothing to be done") for line in said) else code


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
