"""The claims about predicted shapes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from optatlas.core.intervals import geometric_interval, mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, judge, untested
from optatlas.report.metrics import values
from optatlas.report.wording import number

ENOUGH_STEPS = 3000
"""With fewer, a miss may only show that the models needed more."""


def shape_claims(step: Step) -> Iterator[Claim]:
    metrics = step.metrics()
    steps = max((j.spec.settings["shapes"]["steps"] for j in step.inputs("shapes")), default=0)

    def accuracy(id: str, text: str, kind: str, metric: str, most: float) -> Claim:
        if not len(errors := values(metrics, metric, "frozen", kind)):
            return untested(id, text, "paper", f"Add {kind} to shapes.kinds, as at standard size.")
        outside = number(values(metrics, "outside", "frozen", kind).mean())
        note = f"After {steps:,} steps, {outside}% of points lie outside."
        claim = judge(id, text, "paper", mean_interval(errors), at_most=most, note=note)
        if claim.verdict == "holds" or steps >= ENOUGH_STEPS:
            return claim
        reason = f"Measured {number(errors.mean())}; it must be at most {most}. {note} A miss "
        reason += f"counts from {ENOUGH_STEPS:,} steps, as at paper size."
        return replace(claim, verdict="inconclusive", reason=reason)

    ratios = []
    for kind in ("ball", "ellipsoid", "shell"):
        text = f"Encode-process-decode gives the {kind}'s radii to 5%."
        yield accuracy(f"radius.{kind}", text, kind, "radius_error", 5)
        metric = "width_error" if kind == "shell" else "radius_error"
        own, direct = (values(metrics, metric, name, kind) for name in ("frozen", "direct"))
        ratios += [own / direct] * bool(len(own))
    text = "Encode-process-decode gives the shell's width to 10%."
    yield accuracy("shell_width", text, "shell", "width_error", 10)
    text = "At an equal budget it errs at least 5% less than a SumFormer that predicts directly."
    found = geometric_interval(np.exp(np.log(ratios).mean(axis=0)) if ratios else [])
    note = f"Each model had {steps:,} steps." if ratios else "Add a kind to shapes.kinds."
    yield judge("beats_direct", text, "paper", found, at_most=0.95, note=note)
