"""What the benchmark's and a case's sweeps of the step share."""

from typing import Any

import numpy as np

from optatlas.firstorder.feedback.schemes import Scheme
from optatlas.firstorder.feedback.simulation import Descent, best_run
from optatlas.formats.functions import guarded, split_target
from optatlas.pipeline.step import Step

PATIENCE, CURVE_POINTS = 4, 80


def scheme_of(step: Step) -> Scheme:
    """A sweep goes on to steps that diverge, so a user's scheme may return infinity."""
    if split_target(step.spec.target)[0]:
        return guarded(step.spec.target, Scheme, finite=False)
    return step.method(Scheme)


def record(step: Step, runs: list[Descent], certified: float, problem: str) -> Descent:
    best, labels = best_run(runs), dict[str, Any](problem=problem)
    step.measure("tuned_multiple", best.step / certified, **labels)
    step.measure("tuned_rounds", best.rounds, **labels)
    step.measure("tuned_bytes", best.rounds * best.payload, "bytes a worker", **labels)
    step.measure("final_gap", best.gap, **labels)
    step.measure("measured_eps", float(np.mean(best.errors or [np.nan])), **labels)
    rounds, gaps = np.array(best.curve[1:]).T
    shown = np.unique(np.geomspace(1, len(gaps), CURVE_POINTS).round().astype(int)) - 1
    step.trace("gap", gaps[shown], x_name="bytes", x=rounds[shown] * best.payload, **labels)
    multiples = [run.step / certified for run in runs]
    step.trace("rounds", [run.rounds for run in runs], x_name="multiple", x=multiples, **labels)
    return best
