"""Recording runs, and reading back those of a case."""

import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json
from optatlas.firstorder.meter import Unsuitable
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step

OUTCOME, ARTEFACTS, MAX_POINTS = "outcome/outcome.json", "artefacts", 60
log = logging.getLogger("optatlas")


def trace(
    step: Step, metric: str, values: Any, against: Mapping[str, Any], problem: str | None = None
) -> None:
    """Add a curve against each named axis, thinned evenly on the first one's log scale."""
    first = np.log1p(next(iter(against.values())))
    kept = np.searchsorted(first, np.linspace(first[0], first[-1], MAX_POINTS))
    kept = np.union1d(kept.clip(max=len(first) - 1), [len(first) - 1])
    for name, x in against.items():
        y, x = np.asarray(values)[kept], np.asarray(x)[kept]
        step.trace(metric, y, x_name=name, x=x, timed=name == "seconds", problem=problem)


def write_columns(path: Path, columns: Mapping[str, np.ndarray]) -> None:
    write_table(path, list(columns), zip(*(c.tolist() for c in columns.values()), strict=True))


@contextmanager
def skipping(step: Step, problem: str = "") -> Iterator[None]:
    """Note why the job's method does not suit a problem, and go on."""
    try:
        yield
    except Unsuitable as reason:
        path = step / "outcome/skipped.json"
        write_json(path, (read_json(path) if path.exists() else {}) | {problem: str(reason)})


def skips(step: Step) -> list[str]:
    """A sentence for each method that was left out somewhere."""
    sentences = []
    for job in step.finished:
        if (job / "outcome/skipped.json").exists():
            reasons = read_json(job / "outcome/skipped.json")
            for reason in dict.fromkeys(reasons.values()):
                where = ", ".join(name for name, why in reasons.items() if name and why == reason)
                label = step.labels[job.method]
                sentences.append(f"{label} was skipped{where and ' on ' + where}: {reason}.")
    return list(dict.fromkeys(sentences))


def outcomes(step: Step, name: str) -> dict[str, dict[str, Any]]:
    """What each candidate of a case left in its ``outcome.json``, by method."""
    jobs = [job for job in step.inputs(name) if (job / OUTCOME).exists()]
    if not jobs:
        raise InputError(" ".join(skips(step)))
    return {job.method: read_json(job / OUTCOME) for job in jobs}


def hand_over(step: Step, name: str, method: str, warnings: list[str]) -> None:
    """Publish one candidate's artefacts, and show the warnings on the terminal."""
    shutil.copytree(step.input(name, method=method) / ARTEFACTS, step.public, dirs_exist_ok=True)
    for warning in warnings:
        log.warning("%s", warning)
