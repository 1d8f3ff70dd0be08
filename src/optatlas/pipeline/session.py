"""One Snakemake run's hold on a working folder, and recovery from the run before it."""

import atexit
import base64
import contextlib
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.pipeline import status
from optatlas.pipeline.layout import LOG, RECORD, RESULTS, WORK
from optatlas.pipeline.locks import JOBS_LOCK, RUN_LOCK, Lock
from optatlas.pipeline.plan import Plan
from optatlas.pipeline.publishing import is_published, recover
from optatlas.pipeline.reserve import hold_reserve, with_room

_POLL_SECONDS = 3
_NAME_BYTES = 300


class Session:
    """Lives from the loading of the Snakefile to the end of the run."""

    def __init__(self, plan: Plan, root: Path) -> None:
        self.plan, self.root = plan, root
        self._lock: Lock | None = None

    def forget_unpublished(self) -> None:
        """Have a result published again if the user deleted some of it."""
        for folder, job in self.plan.publishers.items():
            record = self.root / WORK / job.path / RECORD
            if record.exists() and not is_published(self.root / RESULTS / folder, job.ticket.key):
                record.unlink()

    def open(self) -> None:
        """Take the folder, or refuse if a live run has it; clear what a dead one left."""
        lock = Lock(self.root / WORK / RUN_LOCK)
        taken = lock.take()
        holder = os.pread(lock.descriptor, _NAME_BYTES, 0).decode(errors="replace").strip()
        if not taken:
            raise InputError(
                f"another run ({holder or 'just starting'}) is working in {self.root.resolve()}; "
                "wait for it, stop it, or use another folder"
            )
        self._lock = lock
        self._await_local_jobs()
        if holder:  # only a killed run leaves its name
            self._await_slurm_jobs()
        if holder and lock.enforced:
            _clear_snakemake_marks(self.root)
        name = f"process {os.getpid()} on {socket.gethostname()}".ljust(_NAME_BYTES).encode()
        with_room(self.root, lambda: os.pwrite(lock.descriptor, name, 0))
        atexit.register(self.close)  # no handler runs after Ctrl-C, or in a Snakemake module
        for folder in self.plan.publishers:
            recover(self.root / RESULTS / folder)
        for job in self.plan.jobs:  # an old failure must not pass for one of this run
            if not (self.root / WORK / job / RECORD).exists():
                (self.root / WORK / job / LOG).unlink(missing_ok=True)
        with_room(self.root, lambda: status.refresh(self.root, self.plan, ended=False))
        hold_reserve(self.root)

    def close(self) -> None:
        """Build the index and give the folder up."""
        if self._lock is None:
            return
        lock, self._lock = self._lock, None
        try:
            with_room(self.root, lambda: status.refresh(self.root, self.plan, ended=True))
        finally:
            os.ftruncate(lock.descriptor, 0)
            lock.release()

    def _await_local_jobs(self) -> None:
        jobs = Lock(self.root / WORK / JOBS_LOCK)
        if not jobs.take():
            print("Waiting for jobs of an interrupted run that are still running.", flush=True)
            jobs.take(wait=True)
        jobs.release()

    def _await_slurm_jobs(self) -> None:
        told = False
        while jobs := slurm_jobs():
            if not told:
                print(
                    f"Waiting for Slurm jobs of an interrupted run (scancel {' '.join(jobs)} "
                    "ends them).",
                    flush=True,
                )
                told = True
            time.sleep(_POLL_SECONDS)


def _clear_snakemake_marks(root: Path) -> None:
    """Drop a dead Snakemake's locks on this workflow's files, and its marks that they are
    incomplete: a record is whole or absent, so a job that outlived it need not run again."""
    ours = f"{root / WORK}/"
    for lock in Path(".snakemake/locks").glob("*.lock"):
        names = lock.read_text(errors="replace")
        if ours in names or not names.strip():
            lock.unlink()
    marks = Path(".snakemake/incomplete")
    for mark in [path for path in marks.rglob("*") if path.is_file()]:
        # A mark is named by its output's path in base64, cut into folders where that is long.
        name = "".join(part.removeprefix("@") for part in mark.relative_to(marks).parts)
        with contextlib.suppress(ValueError):
            if base64.urlsafe_b64decode(name).startswith(ours.encode()):
                mark.unlink()


def slurm_jobs() -> list[str]:
    """This user's queued and running jobs whose logs go to the current folder."""
    logs = Path(".snakemake/slurm_logs").resolve()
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
