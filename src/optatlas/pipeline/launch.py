"""Runs one job: all that step scripts share, from logging to the record of success."""

import argparse
import contextlib
import importlib
import logging
import os
import re
import shutil
import sys
import time
import traceback
from pathlib import Path

from optatlas.core.errors import OUT_OF_MEMORY, InputError, is_out_of_memory
from optatlas.core.files import write_json
from optatlas.core.progress import duration
from optatlas.core.startup import collect_less, keep_freed_memory
from optatlas.pipeline.fingerprints import Fingerprints
from optatlas.pipeline.hashes import HashCache
from optatlas.pipeline.layout import DONE_MARK, ERROR_MARK, HASH_CACHE, LOG, WORK
from optatlas.pipeline.locks import JOBS_LOCK, Lock
from optatlas.pipeline.reserve import is_full, with_room
from optatlas.pipeline.ticket import Ticket

CHECKPOINTS = "checkpoints"
CHECKPOINT_SECONDS = "OPTATLAS_CHECKPOINT_SECONDS"
log = logging.getLogger("optatlas")


class _Terminal(logging.Handler):
    """Shows progress and warnings on a descriptor that the rule keeps out of the log."""

    def __init__(self, descriptor: int, title: str) -> None:
        super().__init__(logging.INFO)
        self.descriptor, self.title = descriptor, title

    def emit(self, record: logging.LogRecord) -> None:
        kind = "warning: " if record.levelno >= logging.WARNING else ""
        line = f"  {self.title} - {kind}{record.getMessage()}\n"
        with contextlib.suppress(OSError):  # the terminal may be gone
            os.write(self.descriptor, line.encode(errors="replace"))


def main() -> int:
    """Run the job on the command line; the last line of output says why it failed."""
    collect_less()
    keep_freed_memory()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticket", type=Ticket.from_json, required=True, help="the job, as JSON")
    parser.add_argument("--record", type=Path, required=True, help="the job.json to write")
    parser.add_argument("--inputs", type=Path, nargs="*", default=[], help="records it needs")
    parser.add_argument("--terminal", type=int, help="a descriptor for progress lines")
    args = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", stream=sys.stderr)
    log.setLevel(logging.INFO)
    if args.terminal is not None:
        log.addHandler(_Terminal(args.terminal, args.ticket.title))
    root = _root(args.record)
    try:
        run_job(args.ticket, args.record, args.inputs, root)
    except Exception as error:
        if is_full(error):
            _clear(args.record.parent)
        if is_out_of_memory(error):
            error = InputError(f"{args.ticket.title}: {OUT_OF_MEMORY}")
        known = isinstance(error, InputError)
        message = str(error) if known else f"{args.ticket.title}: {type(error).__name__}: {error}"
        trace = traceback.format_exc() if not known or error.__cause__ else ""
        text = f"{trace}\n{ERROR_MARK}{' '.join(message.splitlines())}\n"
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        with_room(root, lambda: os.write(2, text.encode(errors="replace")))
        return 1
    return 0


def _clear(folder: Path) -> None:
    """Remove what an attempt at a job wrote, but for its log and checkpoints."""
    for leftover in folder.iterdir():
        if leftover.name not in (LOG, CHECKPOINTS):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()


def _root(record: Path) -> Path:
    """The folder that holds ``work/``: the current one, or a Snakemake module's prefix."""
    found = re.fullmatch(rf"(.*?){WORK}/(benchmarks|cases|shared)(/[^/]+){{5,6}}", str(record))
    return Path(found[1]) if found else Path()


def run_job(ticket: Ticket, record: Path, inputs: list[Path], root: Path) -> None:
    """Run a job's script in the folder of ``record``, and write that last."""
    started, folder = time.monotonic(), record.parent
    # Both locks come before any slow import, so that a restart sees this job at once.
    Lock(root / WORK / JOBS_LOCK).take(shared=True, wait=True)
    if not Lock(folder.parent / "lock").take():
        raise InputError(f"{ticket.title}: another copy of this job is running; wait for it")
    print(f"{ticket.title}, on {os.uname().nodename}", flush=True)
    _check_unchanged(ticket)
    _clear(folder)

    from optatlas.core.checkpoints import checkpointing
    from optatlas.core.seeds import seed_everything
    from optatlas.pipeline.step import Step

    script = importlib.import_module(ticket.script)
    step = Step(ticket, folder, inputs, root)
    seed_everything(0)
    with checkpointing(folder / CHECKPOINTS, float(os.environ.get(CHECKPOINT_SECONDS, "30"))):
        script.main(step)
    step.close()
    try:
        _check_unchanged(ticket)
    except InputError:
        shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)  # they may hold the edit
        raise
    seconds = time.monotonic() - started
    device = vars(step).get("device", "cpu")  # set only if the script asked for it
    write_json(record, {"ticket": vars(ticket), "device": device, "seconds": seconds})
    # Earlier versions of this job are dropped only now that there is a new one.
    earlier = [other for other in folder.parent.iterdir() if other != folder and other.is_dir()]
    for obsolete in (folder / CHECKPOINTS, *earlier):
        shutil.rmtree(obsolete, ignore_errors=True)
    log.info("%s%s", DONE_MARK, duration(seconds))


def _check_unchanged(ticket: Ticket) -> None:
    """Refuse to put a result under a key that no longer describes the code and files."""
    hashes = HashCache(HASH_CACHE)
    fingerprints = Fingerprints(hashes)
    changed = [name for name, old in ticket.code.items() if fingerprints.of(name).hash != old]
    changed += [name for name, old in ticket.files.items() if hashes.content(Path(name)) != old]
    if changed:
        raise InputError(f"{changed[0]} changed while {ticket.title} was under way; run again")
