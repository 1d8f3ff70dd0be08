"""The benchmark's claims."""

import math
from collections.abc import Iterator

import numpy as np

from optatlas.core.intervals import Estimate, median_quartiles
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.studies.auctions.comparison import about, ranking, revenue_ratio

VARIANTS: dict[str, tuple[str, Source]] = {
    "bundleflow": ("released", "paper"),
    "bundleflow_warm": ("warm", "ours"),
}
PAPERS = ("grand_bundle", "big_bundles", "small_bundles", "rochetnet")
SIMPLE = ("size_pricing", "random_bundles")


def problems(step: Step, items: range, *methods: str) -> list[str]:
    """The problems with so many items on which all these methods ran."""
    names = (job.problem for job in step.inputs("generate"))
    return [
        p
        for p in names
        if about(step, p)["items"] in items and set(methods) <= set(ranking(step, p))
    ]


def ratio_claim(
    step: Step,
    id: str,
    statement: str,
    source: Source,
    method: str,
    baselines: tuple[str, ...],
    least: float,
    *,
    items: range = range(50, 151),
    anywhere: bool = False,
) -> Claim:
    """Judge the ratio to the best of ``baselines`` on the worst problem, or else the best."""
    ratios: dict[str, Estimate] = {}
    for problem in problems(step, items, method, *baselines):
        best = next(name for name in ranking(step, problem) if name in baselines)
        ratios[f"{problem}, against {step.labels[best]}"] = revenue_ratio(
            step, problem, method, best
        )
    if not ratios:
        need = f"{items[0]} to {items[-1]} items and the methods {', '.join((method, *baselines))}"
        return untested(id, statement, source, f"It needs a problem of {need}, as at paper size.")
    where = (max if anywhere else min)(ratios, key=lambda place: ratios[place].value)
    note = f"This is on {where}."
    return judge(
        id, statement, source, ratios[where], at_least=least, samples="test buyers", note=note
    )


def revenue_claims(step: Step, method: str) -> Iterator[Claim]:
    (tag, source), name = VARIANTS[method], f"{step.labels[method]},"
    text = f"{name} earns at least 1.11 times the best of the paper's baselines on 50 to 150 items."
    yield ratio_claim(step, f"{tag}_revenue", text, source, method, PAPERS, 1.11)
    text = f"{name} reaches 2.23 times the best of those baselines somewhere."
    yield ratio_claim(step, f"{tag}_peak", text, source, method, PAPERS, 2.23, anywhere=True)
    text = f"{name} earns at least as much as size pricing and random bundles."
    yield ratio_claim(step, f"{tag}_simple", text, "ours", method, SIMPLE, 1)
    text = f"{name} trains on 500 items and earns more than the grand bundle."
    yield ratio_claim(
        step, f"{tag}_scale", text, source, method, PAPERS[:1], 1, items=range(500, 2001)
    )


def speed_claims(step: Step, method: str) -> Iterator[Claim]:
    (tag, source), curves = VARIANTS[method], step.curves()
    found = problems(step, range(50, 101), method, "rochetnet")
    for x_name, most in (("step", 1 / 3.6), ("seconds", 0.25)):
        id, what = f"{tag}_{x_name}", "steps" if x_name == "step" else "time"
        statement = (
            f"{step.labels[method]}, reaches 99% of Bundle-RochetNet's final revenue in at most "
            f"{most:.0%} of the {what} that Bundle-RochetNet takes to."
        )
        if not found:
            yield untested(
                id, statement, source, "It needs rochetnet on 50 to 100 items, as at quick size."
            )
            continue
        shares = []
        for _, runs in curves[
            (curves["problem"] == found[0]) & (curves["x_name"] == x_name)
        ].groupby("seed"):
            own, other = (runs[runs["method"] == name] for name in (method, "rochetnet"))
            goal = 0.99 * other["value"].iloc[-1]
            first = [
                np.min(r.loc[r["value"] >= goal, "x"].to_numpy(), initial=math.inf)
                for r in (own, other)
            ]
            shares.append(first[0] / first[1])
        note = f"Median and quartiles on {found[0]}; ∞ means that it never got there."
        yield judge(id, statement, source, median_quartiles(shares), at_most=most, note=note)
