"""What a case's jobs share: a run's budget, and the order of the candidates."""

from collections.abc import Callable, Mapping
from typing import Any

from optatlas.firstorder.inverse.settings import Tuning
from optatlas.firstorder.inverse.system import System
from optatlas.firstorder.meter import CONVERGED, DIVERGED, EXHAUSTED
from optatlas.firstorder.starts import read_start
from optatlas.studies.reg_sgd.keys import InverseCase

ENTRIES, FEWEST_STEPS, MOST_STEPS = 5e8, 2000, 200_000
SECONDS, ENTRIES_A_SECOND = 60, 1e7


def shape_of(system: System) -> tuple[int, ...]:
    return (system.geometry.size,) * 2 if system.geometry else system.matrix.shape[1:]


def options(case: InverseCase, system: System) -> dict[str, Any]:
    """The keywords of ``solve``."""
    steps = int(ENTRIES * len(system.blocks()) / system.entries)
    return {
        "steps": case.steps or min(max(steps, FEWEST_STEPS), MOST_STEPS),
        "start": read_start(case.start, shape_of(system)) if case.start else None,
        "tuning": case.part(Tuning),
        "seconds": case.seconds or max(SECONDS, system.entries / ENTRIES_A_SECOND),
    }


def score(runs: Mapping[str, Mapping[str, Any]]) -> str:
    """The figure that the candidates are judged by."""
    held = all("held_out_residual" in run for run in runs.values())
    return "held_out_residual" if held else "relative_residual"


def ranking(runs: Mapping[str, Mapping[str, Any]]) -> Callable[[str], tuple[bool, int, float]]:
    """A key that sorts the best first. A small residual alone does not show convergence."""
    key = score(runs)

    def rank(name: str) -> tuple[bool, int, float]:
        status, held = runs[name]["status"], key == "held_out_residual"
        unsure = 0 if held or status == CONVERGED else 1 + (status == EXHAUSTED)
        return status == DIVERGED, unsure, runs[name][key]

    return rank
