"""The benchmark's claims."""

import math

import pandas as pd

from optatlas.core.intervals import Estimate, exact, geometric_interval, log_slope, mean_interval
from optatlas.report.claims import Claim, judge, untested
from optatlas.report.wording import number
from optatlas.studies.shared.firstorder.results import Results

VARIANTS = ("universal", "convex", "tight", "restart", "strong", "strong_paper", "growing")
COUNT = "gradients_to_target"


def ratio(counts: pd.DataFrame, top: tuple[str, ...], bottom: str) -> Estimate:
    """The best of ``top`` over ``bottom``: the geometric mean where ``bottom`` reached the target.

    If ``top`` missed it there even once, the ratio is infinite.
    """
    ratios = counts.reindex(columns=top).min(axis=1) / counts.get(bottom, math.nan)
    ratios = ratios[ratios > 0]
    return exact(math.inf) if (ratios == math.inf).any() else geometric_interval(ratios)


def verdicts(results: Results, counts: pd.DataFrame) -> list[Claim]:
    problems = results.settings("solve")
    flat = [n for n, p in problems.items() if p["loss"] == "quadratic" and not p["kappa"]][:1]
    kinked = [n for n, p in problems.items() if p["loss"] == "absolute"][:1]

    def claim(id: str, statement: str, found: Estimate, limit: float, note: str = "") -> Claim:
        if math.isnan(found.value):
            return untested(id, statement, "paper", "Run the methods that it names, at quick size.")
        return judge(id, statement, "paper", found, at_most=limit, samples="runs", note=note)

    def single(metric: str, method: str, names: list[str]) -> Estimate:
        return exact(next(iter(results.values(metric, method, names)), math.nan))

    gd = single("slope", "gd", flat).value
    against_gd = "" if math.isnan(gd) else f"Gradient descent's is {number(gd)}."
    tie = ratio(counts, ("universal",), "jrgs").value
    against_jrgs = "" if math.isnan(tie) else f"Against JRGS the ratio is {number(tie)}."
    active = single("distance_to_nag", "convex", ["an active ball"]).value
    return [
        claim(
            "acceleration",
            "With plain online descent the gap falls like 1/T²: its slope is at most -1.85.",
            single("slope", "convex", flat),
            -1.85,
            note=against_gd,
        ),
        claim(
            "bound",
            "The gap never exceeds |x0 - x*|² / (2 eta A_T).",
            single("share_of_bound", "convex", ["checks"]),
            1,
        ),
        kappa_claim(results),
        claim(
            "universal_smooth",
            "With no L, the slope on a smooth problem is at most -1.85.",
            single("slope", "universal", flat),
            -1.85,
        ),
        claim(
            "universal_kinked",
            "With the same settings, the slope on an absolute loss is at most -0.5.",
            mean_interval(results.values("slope", "universal", kinked)),
            -0.5,
        ),
        claim(
            "one_gradient",
            "A round of the universal form takes one gradient.",
            single("gradients_a_round", "universal", ["checks"]),
            1,
        ),
        claim(
            "half_of_unixgrad",
            "The universal form needs at most half of UniXGrad's gradients.",
            ratio(counts, ("universal",), "unixgrad"),
            0.5,
            note=against_jrgs,
        ),
        claim(
            "equals_nag",
            "Unconstrained, its iterates are NAG's to 1e-10 over 500 rounds.",
            single("distance_to_nag", "convex", ["no constraint"]),
            1e-10,
            note=f"With an active projection they differ by {number(active)}.",
        ),
    ]


def kappa_claim(results: Results) -> Claim:
    id, statement = "root_kappa", "Under strong convexity, gradients grow like the root of kappa."
    kappas = {n: p["kappa"] for n, p in results.settings("solve").items() if p["kappa"]}
    counts = results.table(COUNT, kappas).groupby("problem").first()
    if "strong_paper" not in counts or len(own := counts["strong_paper"].dropna()) < 3:
        return untested(id, statement, "paper", "Run strong_paper on three kappas, at quick size.")
    if (own == math.inf).any():
        note = "It missed the target within its budget of gradients."
        return judge(id, statement, "paper", exact(math.inf), at_most=0.6, note=note)
    slope = log_slope([kappas[name] for name in own.index], own)
    slower = (own / counts.get("strong", math.nan)).mean()
    note = (
        ""
        if math.isnan(slower)
        else f"The paper's constants need {number(slower)} times the tight ones' gradients."
    )
    return judge(
        id, statement, "paper", slope, at_least=0.4, at_most=0.6, samples="kappas", note=note
    )
