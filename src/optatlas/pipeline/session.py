"""One Snakemake run's hold on a working folder, and recovery from the run before it."""

import atexit
import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

from optatlas.core.errors import InputError, explain_os_error
from optatlas.pipeline import status
from optatlas.pipeline.gpus import count_gpus
from optatlas.pipeline.layout import ERROR_MARK, LOG, RECORD, RESULTS, WORK
from optatlas.pipeline.locks import JOBS_LOCK, RUN_LOCK, Lock
from optatlas.pipeline.plan import Plan
from optatlas.pipeline.publishing import is_published, read_summary, recover
from optatlas.pipeline.reserve import hold_reserve, with_room
from optatlas.pipeline.warm import ADDRESS, serving
from optatlas.report.wording import headline

CARRY_ON = "Interrupted; the same command carries on from here."
_POLL_SECONDS = 3
_NAME_BYTES = 300


class Busy(InputError):
    """Another run is working in the folder."""


@contextlib.contextmanager
def one_line_errors() -> Iterator[None]:
    """End Snakemake with one line, where it would show a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        raise SystemExit(ERROR_MARK + explain_os_error(error)) from error


@contextlib.contextmanager
def noting_signals() -> Iterator[list[int]]:
    """Yield a list that gets the number of each SIGINT and SIGTERM, which Snakemake takes for a
    failure. The signals keep their effect."""
    noted: list[int] = []
    before = {
        n: old for n in (signal.SIGINT, signal.SIGTERM) if callable(old := signal.getsignal(n))
    }

    def note(number: int, frame: FrameType | None) -> None:
        noted.append(number)
        before[signal.Signals(number)](number, frame)

    for number in before:
        signal.signal(number, note)
    try:
        yield noted
    finally:
        for number, old in before.items():
            signal.signal(number, old)


def take_folder(root: Path) -> Lock:
    """Lock the folder, or refuse if a live run has it, and wait for the jobs of a dead one."""
    lock = Lock(root / WORK / RUN_LOCK)
    taken = lock.take()
    holder = os.pread(lock.descriptor, _NAME_BYTES, 0).decode(errors="replace").strip()
    if not taken:
        lock.release()
        raise Busy(
            f"another run ({holder or 'just starting'}) is working in {root.resolve()}; "
            "wait for it, stop it, or use another folder"
        )
    if not (jobs := Lock(root / WORK / JOBS_LOCK)).take():
        print("Waiting for jobs of an interrupted run that are still running.", flush=True)
        jobs.take(wait=True)
    jobs.release()
    if holder and (queued := " ".join(slurm_jobs(root))):  # only a killed run leaves its name
        print(
            f"Waiting for Slurm jobs of an interrupted run (scancel {queued} ends them).",
            flush=True,
        )
        while slurm_jobs(root):
            time.sleep(_POLL_SECONDS)
    return lock


class Session:
    """Lives from the first job of a run to its last."""

    def __init__(self, plan: Plan, root: Path) -> None:
        self.plan, self.root = plan, root
        self._held, self._opened = contextlib.ExitStack(), False

    def open(self, *, share_imports: bool = False) -> None:
        """Take the folder, and clear what a dead run left."""
        with one_line_errors():
            lock = take_folder(self.root)
            atexit.register(self.close)
            self._held.callback(lock.release)
            self._held.callback(os.ftruncate, lock.descriptor, 0)
            name = f"process {os.getpid()} on {socket.gethostname()}".ljust(_NAME_BYTES).encode()
            with_room(self.root, lambda: os.pwrite(lock.descriptor, name, 0))
            for folder in self.plan.publishers:
                recover(self.root / RESULTS / folder)
            for job in self.plan.jobs:  # an old failure must not pass for one of this run
                if not (self.root / WORK / job / RECORD).exists():
                    (self.root / WORK / job / LOG).unlink(missing_ok=True)
            self._index(ended=False)
            self._held.callback(self._index, ended=True)
            hold_reserve(self.root)
        self._opened, self._signals = True, self._held.enter_context(noting_signals())
        for run in self.plan.runs:
            if self.plan.config.device == "auto" and run.device == "cpu" and count_gpus():
                print(f"{run.folder} calls your function, so it uses no GPU unless device is cuda.")
        if share_imports:
            self._held.enter_context(serving())
        else:
            os.environ[ADDRESS] = "off"  # a cluster's job must stay inside its allocation

    def close(self) -> None:
        """Build the index and give the folder up."""
        with one_line_errors():
            self._held.close()
        self.plan.hashes.save()

    def finish(self) -> None:
        """Close, show the results, and end with the failures if there are any."""
        self.close()
        if self._signals:
            print(CARRY_ON, file=sys.stderr)
            raise SystemExit(128 + self._signals[0])
        points = {run.folder for runs in self.plan.sweeps for run in runs}
        for name, job in self.plan.publishers.items():
            folder = (self.root / RESULTS / name).resolve()
            if name not in points and is_published(folder, job.spec.key, self.plan.hashes):
                print(f"\n{headline(read_summary(folder) or {})}\n  {folder}\n")
        print(f"Report: {(self.root / RESULTS / status.INDEX).resolve()}", flush=True)
        if failures := status.failures(self.root, self.plan.jobs):
            raise SystemExit("\n".join(ERROR_MARK + failure.message for failure in failures))

    def index_at_exit(self) -> None:
        """Snakemake calls no handler of a module. There, build the index if a job has run."""
        since = time.time()

        def index() -> None:
            logs = (self.root / WORK / job / LOG for job in self.plan.jobs)
            if not self._opened and any(f.exists() and f.stat().st_mtime > since for f in logs):
                self._index(ended=True)

        atexit.register(index)

    def _index(self, *, ended: bool) -> None:
        with_room(self.root, lambda: status.refresh(self.root, self.plan, ended=ended))


def slurm_jobs(root: Path = Path()) -> list[str]:
    """This user's queued and running jobs whose logs go to this folder."""
    logs = (root / ".snakemake/slurm_logs").resolve()
    if not logs.is_dir() or not shutil.which("squeue"):
        return []
    command = ["squeue", "--me", "--noheader", "--Format=JobID:32,STDOUT:4096"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False)
    if listed.returncode:
        raise InputError(
            "an interrupted run may have left Slurm jobs, and squeue cannot tell: "
            + " ".join(listed.stderr.split())
        )
    return [line.split()[0] for line in listed.stdout.splitlines() if f" {logs}/" in line]
