"""Runs one job: all that step scripts share, from logging to the record of success."""

import argparse
import contextlib
import importlib.util
import logging
import os
import shutil
import sys
import time
import traceback
from pathlib import Path
from types import ModuleType

from optatlas.core.errors import OUT_OF_MEMORY, InputError, is_out_of_memory
from optatlas.core.files import write_json
from optatlas.core.progress import duration
from optatlas.core.startup import collect_less, interrupt_on_signals, keep_freed_memory
from optatlas.formats.account import accounting
from optatlas.pipeline.fingerprints import Fingerprints
from optatlas.pipeline.gpus import take_gpus
from optatlas.pipeline.hashes import HashCache, digest
from optatlas.pipeline.jobspec import JobSpec
from optatlas.pipeline.layout import DONE_MARK, ERROR_MARK, HASH_CACHE, LOG, RECORD, WORK, WORKFLOW
from optatlas.pipeline.locks import JOBS_LOCK, Lock
from optatlas.pipeline.reserve import is_full, with_room
from optatlas.pipeline.sharing import copy_job

_LOCK = "job.lock"
CHECKPOINTS = "checkpoints"
_KEPT = (LOG, _LOCK, CHECKPOINTS)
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
    interrupt_on_signals()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spec", type=JobSpec.from_json, required=True, help="the job, as JSON")
    parser.add_argument("--root", type=Path, default=Path(), help="the folder that holds work/")
    parser.add_argument("--inputs", nargs="*", default=[], help="jobs that it reads, as KEY:FOLDER")
    parser.add_argument("--same-as", help="the folder of the same job at another point of a sweep")
    parser.add_argument("--outputs", type=Path, nargs="+", required=True, help="the rule's files")
    parser.add_argument("--gpus", type=int, default=0, help="how many of this machine's it takes")
    parser.add_argument("--terminal", type=int, help="a descriptor for progress lines")
    args = parser.parse_args()
    title, (record,) = args.spec.title, [path for path in args.outputs if path.name == RECORD]
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", stream=sys.stderr)
    log.setLevel(logging.INFO)
    if args.terminal is not None:
        log.addHandler(_Terminal(args.terminal, title))
    try:
        # The locks come before any slow import, so that a restart sees this job at once.
        Lock(args.root / WORK / JOBS_LOCK).take(shared=True, wait=True)
        Lock(record.with_name(_LOCK)).take(wait=True)
        take_gpus(args.root, args.gpus)
        print(f"{title}, on {os.uname().nodename}", flush=True)
        _clear(record.parent)
        for path in args.outputs:
            (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
        inputs = dict(name.split(":")[::-1] for name in args.inputs)
        run_job(args.spec, record, inputs, args.root, args.same_as)
    except KeyboardInterrupt:
        print(f"\n{ERROR_MARK}{title} was interrupted; the same command carries on", flush=True)
        return 1
    except Exception as error:
        if is_full(error):
            _clear(record.parent)
        if is_out_of_memory(error):
            error = InputError(f"{title}: {OUT_OF_MEMORY}")
        known = isinstance(error, InputError)
        message = str(error) if known else f"{title}: {type(error).__name__}: {error}"
        if known and "@" in title and title not in message:
            message += f" ({title})"  # which point of a sweep it was
        trace = traceback.format_exc() if not known or error.__cause__ else ""
        text = f"{trace}\n{ERROR_MARK}{' '.join(message.splitlines())}\n"
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        with_room(args.root, lambda: os.write(2, text.encode(errors="replace")))
        return 1
    return 0


def _clear(folder: Path, but: tuple[str, ...] = _KEPT) -> None:
    """Remove what an attempt at a job wrote."""
    for leftover in folder.glob("*"):
        if leftover.name not in but:
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()


def run_job(
    spec: JobSpec, record: Path, inputs: dict[str, str], root: Path, same_as: str | None = None
) -> None:
    """Run a job's script in the folder of ``record``, and write that last. ``inputs`` has the
    planned key of each job that it reads. The job at ``same_as`` is copied instead, if whole."""
    from optatlas.core.checkpoints import checkpointing
    from optatlas.core.seeds import seed_everything
    from optatlas.pipeline.step import Step

    started, folder = time.monotonic(), record.parent
    files = spec.files | {name: HashCache(HASH_CACHE).content(Path(name)) for name in spec.upstream}
    _check_unchanged(spec, files)
    step = Step(spec, folder, [root / WORK / path / RECORD for path in inputs], root)
    for job, key in zip(step.finished, inputs.values(), strict=True):
        if job.spec.key != key:  # as when a queued job starts after an edit
            raise InputError(f"{job.spec.title} changed after it was planned; run again")
    # A checkpoint is good only for the same settings on the same inputs, however far back.
    origin = [[files[name] for name in spec.upstream], [j.record["origin"] for j in step.finished]]
    facts: dict[str, object] = {"spec": vars(spec), "inputs": inputs, "files": files}
    facts["origin"] = made_from = digest([spec.key, origin])
    if same_as and (copied := copy_job(root / WORK / same_as, made_from, folder)):
        write_json(record, copied | facts | {"same_as": same_as})
        print(f"The same as {same_as}; {DONE_MARK}0 s", flush=True)
        return
    step.checkpoints = folder / CHECKPOINTS / digest([spec.checkpoint_key, origin])
    _clear(folder / CHECKPOINTS, but=(step.checkpoints.name,))
    script = _load(spec.script)
    seed_everything(0)
    every = float(os.environ.get(CHECKPOINT_SECONDS, "30"))
    with checkpointing(step.checkpoints, every), accounting() as account:
        script.main(step)
    try:
        _check_unchanged(spec, files)
    except InputError:
        shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)  # they may hold the edit
        raise
    seconds = time.monotonic() - started
    device = vars(step).get("device", "cpu")  # set only if the script asked for it
    facts |= {"device": device, "seconds": seconds}
    facts |= {"read": account.entries(), "warnings": account.warnings}
    write_json(record, facts | step.measured() | {"sizes": _sizes(folder)})
    shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
    log.info("%s%s", DONE_MARK, duration(seconds))


def _sizes(folder: Path) -> dict[str, int]:
    """The bytes in each file that a job wrote, by which a later run sees one that was cut."""
    files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return {str(f): (folder / f).stat().st_size for f in files if f.parts[0] not in _KEPT}


def _load(name: str) -> ModuleType:
    """Import a script by its path: another package called ``scripts`` would hide it."""
    found = importlib.util.spec_from_file_location(name, f"{WORKFLOW / name.replace('.', '/')}.py")
    assert found
    assert found.loader
    script = sys.modules[name] = importlib.util.module_from_spec(found)
    found.loader.exec_module(script)
    return script


def _check_unchanged(spec: JobSpec, files: dict[str, str]) -> None:
    """Refuse to put a result under a key that no longer describes the code and files."""
    hashes = HashCache(HASH_CACHE)
    fingerprints = Fingerprints(hashes)
    changed = [name for name, old in spec.code.items() if fingerprints.of(name).hash != old]
    changed += [name for name, old in files.items() if hashes.content(Path(name)) != old]
    if changed:
        raise InputError(f"{changed[0]} changed while {spec.title} was under way; run again")
