"""Jobs that several points of a sweep have in common. One runs, and the others copy it."""

from __future__ import annotations

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from optatlas.core.files import read_json
from optatlas.pipeline.hashes import digest
from optatlas.pipeline.layout import RECORD

if TYPE_CHECKING:  # every job imports this module
    from optatlas.pipeline.runs import Job


def originals(
    jobs: Iterable[Job], inputs_of: Callable[[Job], list[Job]], ended: Callable[[Job], float]
) -> dict[str, Job]:
    """For the path of each job that repeats another, that other. Two jobs are the same if their
    keys are, and so are those of all the jobs that feed them. The original is the one that
    ``ended`` first, so that no copy is older than it and looks out of date."""

    @cache
    def identity(job: Job) -> str:
        return digest([job.place, job.spec.key, sorted(map(identity, inputs_of(job)))])

    alike = defaultdict(list)
    for job in {job.path: job for job in jobs}.values():  # each run plans a shared job anew
        alike[identity(job)].append(job)
    found: dict[str, Job] = {}
    for same in alike.values():
        first = min(same, key=ended)
        found |= {job.path: first for job in same if job is not first}
    return found


def copy_job(original: Path, origin: str, folder: Path) -> dict[str, Any] | None:
    """Copy the files of the job in ``original``, and return its record. None if it is not whole,
    or was not made from the same ``origin``: the job must then run after all."""
    if not (original / RECORD).is_file():
        return None
    record = read_json(original / RECORD)
    files = {name: original / name for name in record["sizes"]}
    sizes = {name: file.stat().st_size for name, file in files.items() if file.is_file()}
    if record["origin"] != origin or sizes != record["sizes"]:
        return None
    for name, file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)
    return record
