"""The rates on f = (x1 + x2 - 1)² / 2 with noisy gradients: exactly, and by sampling."""

import itertools

import numpy as np

from optatlas.firstorder.inverse.kernels import exact_moments
from optatlas.firstorder.inverse.schedule import Schedule, check
from optatlas.pipeline.step import Step
from optatlas.studies.reg_sgd.two_variables import SCHEDULES, path, sample
from optatlas.studies.shared.firstorder.runs import trace

EIGENVALUES, SOLUTION, START = np.array([[2, 0], [0.5**0.5, 0], [1, 1]])


def exponent(steps: np.ndarray, values: np.ndarray) -> float:
    """r in values ~ k^-r, over the last tenfold of the steps."""
    late = steps >= steps[-1] / 10
    return -float(np.polyfit(np.log(steps[late]), np.log(values[late]), 1)[0])


def main(step: Step) -> None:
    horizon, count = step.setting("horizon", int), step.setting("grid", int)
    marks = np.unique(np.geomspace(1, horizon, 101).round().astype(int))

    def exactly(schedule: Schedule) -> list[np.ndarray]:
        return [
            m[marks - 1] for m in exact_moments(schedule, EIGENVALUES, SOLUTION, START, 1, horizon)
        ]

    for name, schedule in SCHEDULES.items():
        found, promised = exactly(schedule), check(schedule)
        figures = {"squared_distance": found[0][-1]}
        sampled = sample(schedule, horizon) if promised.converges else None
        for kind, values in zip(("distance", "objective"), found, strict=True):
            figures[f"{kind}_exponent"] = exponent(marks, values)
            if (least := getattr(promised, kind)) is not None and sampled:
                figures[f"{kind}_sampled"] = exponent(sampled["calls"], sampled[kind])
                figures[f"{kind}_guaranteed"] = least
        for metric, value in figures.items():
            step.measure(metric, value, problem=name, method="reg_sgd")
        trace(step, "squared_distance", found[0], {"steps": marks}, name)

    rows = []
    for p, q in itertools.product(np.arange(1, count + 1) / (count + 1), repeat=2):
        promised = check(schedule := Schedule(0.5, 1, p, q))
        found_rate = exponent(marks, exactly(schedule)[0])
        rows.append([p, q, found_rate, promised.distance or np.nan, promised.converges])
    paths = [path(SCHEDULES[name]) for name in ("p = 1/3, q = 2/3", "no penalty, q = 2/3")]
    np.savez(step / "probe.npz", grid=rows, reg_sgd=paths[0], sgd=paths[1])
