"""The benchmark's claims."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from optatlas.core.intervals import Estimate, exact, log_slope, mean_interval, ratio_interval
from optatlas.report.claims import Claim, Source, judge, untested

GROUPS = {
    "unseen": "unseen families",
    "thin": "50:1 thin clouds",
    "moved": "clouds scaled by 10 and shifted",
    "files": "the given files",
}
GOALS, FEWEST_SEEDS = {2: 0.05, 3: 0.08}, 3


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

    def judge(self, id: str, text: str, source: Source, found: Estimate, most: float) -> Claim:
        id, text = f"{id}.{self.problem}", f"On {self.problem}, {text}."
        if np.isnan(found.value):
            return untested(id, text, source, "Run every method, and add files of this dimension.")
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
    text = f"On {errors.problem}, the construction's error falls as a power of k."
    samples = "sizes" if len(slopes) == 1 else "seeds"
    yield judge(f"falls.{errors.problem}", text, "paper", found, at_most=0, samples=samples)

    trained, tests = settings["trained_points"], settings["tests"]
    for n in sorted({tests["points"], *tests["more_points"]} - {trained}):
        text = f"trained at n = {trained}, the network has at most 1.5 times that error at {n:,}"
        found = errors.ratio(errors.of("relaxed", n), errors.of("relaxed", trained))
        yield errors.judge(f"any_n.{n}", text, "paper", found, 1.5)
    for group, name in GROUPS.items():
        for method, how in (("relaxed", "with"), ("published", "without")):
            text = f"{how} normalisation, {name} at most double the network's error"
            found = errors.ratio(errors.of(method, group), errors.of(method))
            yield errors.judge(f"{group}.{method}", text, "paper", found, 2)

    if goal := GOALS.get(settings["dimension"]):
        means = [mean_interval(errors.of("network", group)) for group in ("usual", *GROUPS)]
        worst = max(means, key=lambda estimate: np.nan_to_num(estimate.value))
        text = f"the tuned network's error is at most {goal} on its worst group of clouds"
        yield errors.judge("accuracy", text, "ours", worst, goal)
    for rival in ("nearest", "greedy"):
        found = errors.ratio(errors.of("network"), errors.of(rival))
        text = f"the tuned network's error is below the {rival} kernel's"
        yield errors.judge(f"beats_{rival}", text, "ours", found, 1)
    times = metrics.query("metric == 'time'").pivot(index="seed", columns="method", values="value")
    found = (
        ratio_interval(times["network"], times["grid"])
        if {"network", "grid"} <= set(times)
        else exact(np.nan)
    )
    text = f"On {errors.problem}, the tuned network is faster than the grid kernel."
    yield judge(f"faster.{errors.problem}", text, "ours", found, at_most=1)
