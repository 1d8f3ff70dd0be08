"""What benchmarks and cases both record of a method."""

import numpy as np

from optatlas.diffusion.samples import Samples
from optatlas.diffusion.scores import Repairs
from optatlas.pipeline.step import Step


def record(
    step: Step, method: str, found: Samples, repairs: Repairs | None, bad: np.ndarray | None = None
) -> None:
    """``bad`` labels the hallucinations, where ``repairs`` counts other damage too."""
    if repairs:
        bad = repairs.after if bad is None else bad
        shares = {"hallucinated": bad.mean(), "corrected": repairs.corrected.value}
        for metric, value in (shares | {"new_failures": repairs.broken.value}).items():
            step.measure(metric, 100 * value, "%", method=method)
    for metric, calls in (("forward_calls", found.forward), ("backward_calls", found.backward)):
        if calls is not None:
            step.measure(metric, float(np.mean(calls)), method=method)
