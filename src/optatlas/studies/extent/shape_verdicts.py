"""The claims about predicted shapes."""

from collections.abc import Iterator

import pandas as pd

from optatlas.core.intervals import mean_interval, ratio_interval
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, judge, untested
from optatlas.report.wording import number

SMOKE_TEST_STEPS = 300


def shape_claims(step: Step) -> Iterator[Claim]:
    metrics = step.metrics()
    steps = max((j.spec.settings["shapes"]["steps"] for j in step.inputs("shapes")), default=0)
    caveat = f"Each model had {steps:,} steps{', a smoke test' * (steps <= SMOKE_TEST_STEPS)}."

    def of(problem: str, method: str, metric: str) -> pd.Series:
        return metrics.query("problem == @problem and method == @method and metric == @metric")[
            "value"
        ]

    for kind in ("ball", "ellipsoid", "shell"):
        text = f"Encode-process-decode gives the {kind}'s radii to 5%."
        if not len(radius := of(kind, "frozen", "radius_error")):
            yield untested(
                f"radius.{kind}", text, "paper", "Add it to shapes.kinds, as at standard."
            )
            continue
        note = f"{number(of(kind, 'frozen', 'outside').mean())}% of points lie outside. {caveat}"
        yield judge(f"radius.{kind}", text, "paper", mean_interval(radius), at_most=5, note=note)
        metric = "width_error" if kind == "shell" else "radius_error"
        own, direct = of(kind, "frozen", metric), of(kind, "direct", metric)
        if kind == "shell":
            text = "Encode-process-decode gives the shell's width to 10%."
            yield judge("shell_width", text, "paper", mean_interval(own), at_most=10, note=caveat)
        text = f"For the {kind}, it errs less than the direct model at an equal budget."
        found = ratio_interval(own, direct)
        yield judge(f"beats_direct.{kind}", text, "paper", found, at_most=1, note=caveat)
        text = f"Solving the network's kernel alone gives the {kind} to 1%, once repaired."
        found = mean_interval(of(f"{kind}, kernel then solve", "arg_max", "first_pass_gap"))
        yield judge(f"first_pass.{kind}", text, "ours", found, at_most=1)
