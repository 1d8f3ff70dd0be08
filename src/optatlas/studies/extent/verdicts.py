"""The benchmark's claims."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from optatlas.core.intervals import Estimate, exact, log_slope, mean_interval, ratio_interval
from optatlas.report.claims import Claim, Source, judge, untested

GROUPS, FEWEST_SEEDS = ("unseen", "thin", "moved", "files"), 3
USELESS = 0.25
"""About the error of a random subset."""


class Errors:
    """One problem's width errors, a sample being a seed's mean or, with few seeds, a cloud."""

    def __init__(self, curves: pd.DataFrame, problem: str) -> None:
        self.rows, self.problem = curves[curves["problem"] == problem], problem
        self.by_seed = self.rows["seed"].nunique() >= FEWEST_SEEDS

    def of(self, method: str, group: str | float = "usual") -> np.ndarray:
        named = (
            "metric == @group" if isinstance(group, str) else "x_name == 'points' and x == @group"
        )
        rows = self.rows.query(f"method == @method and {named}")
        return (rows.groupby("seed")["value"].mean() if self.by_seed else rows["value"]).to_numpy()

    def ratio(self, top: np.ndarray, bottom: np.ndarray) -> Estimate:
        if len(top) != len(bottom):  # unpaired: the baseline has more clouds, and is taken as known
            return mean_interval(top / bottom.mean()) if len(bottom) else exact(np.nan)
        return ratio_interval(top, bottom)

    def growth(self, method: str, group: str | float, usual: str | float = "usual") -> Estimate:
        """A network that has learnt nothing errs alike everywhere, which is no generalisation."""
        base = self.of(method, usual)
        if len(base) and base.mean() > USELESS:
            return exact(np.inf)
        return self.ratio(self.of(method, group), base)

    def judge(self, id: str, text: str, source: Source, found: Estimate, most: float) -> Claim:
        id, text = f"{id}.{self.problem}", f"On {self.problem}, {text}."
        if np.isnan(found.value):
            return untested(id, text, source, "Run every method, as at standard size.")
        return judge(
            id, text, source, found, at_most=most, samples="seeds" if self.by_seed else "clouds"
        )


def kernel_claims(errors: Errors, metrics: pd.DataFrame, settings: dict) -> Iterator[Claim]:
    shares = metrics.query("metric == 'share_of_bound'")["value"]
    text = "the construction stays within its bound on every cloud"
    yield errors.judge("bound", text, "paper", exact(shares.max()), 1 + 1e-9)
    curve = errors.rows.query("method == 'construction' and x_name == 'size'")
    slopes = [log_slope(r["x"], r["value"] + 1e-12).value for _, r in curve.groupby("seed")]
    found = (
        log_slope(curve["x"], curve["value"] + 1e-12) if len(slopes) == 1 else mean_interval(slopes)
    )
    text = f"On {errors.problem}, the construction's error falls at least as 1/√k."
    samples = "sizes" if len(slopes) == 1 else "seeds"
    yield judge(f"falls.{errors.problem}", text, "paper", found, at_most=-0.5, samples=samples)

    trained, tests = settings["trained_points"], settings["tests"]
    n = max([tests["points"], *tests["more_points"]])
    text = f"trained at n = {trained}, the network has at most 1.5 times that error at {n:,}"
    yield errors.judge("any_n", text, "paper", errors.growth("relaxed", n, trained), 1.5)
    text = "unseen families at most double the error of the network as published"
    yield errors.judge("unseen.published", text, "paper", errors.growth("published", "unseen"), 2)
    text = "with whitening, no unseen, thin, moved or real clouds double its error"
    growths = [errors.growth("relaxed", group) for group in GROUPS]
    worst = max(growths, key=lambda found: -np.inf if np.isnan(found.value) else found.high)
    yield errors.judge("unseen.relaxed", text, "ours", worst, 2)

    duels = [
        ("beats_nearest", "nearest", "unseen", 0.8, "nearest-point kernel's on unseen families"),
        ("beats_greedy", "greedy", "unseen", 1.0, "greedy kernel's on unseen families"),
        ("training_helps", "matched", "usual", 0.97, "same matching's with no network"),
    ]
    if len(errors.of("network", "files")):
        duels += [("scans", "nearest", "files", 0.8, "nearest-point kernel's on the given files")]
    for id, rival, group, most, whose in duels:
        text = f"the error of the network on extreme points is at most {most:g} times the {whose}"
        found = errors.ratio(errors.of("network", group), errors.of(rival, group))
        yield errors.judge(id, text, "ours", found, most)
