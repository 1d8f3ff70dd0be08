"""Check the closed forms by semidefinite programs and by running the worst cases."""

import itertools
import math
from typing import Any

import numpy as np

from optatlas.core.progress import track
from optatlas.firstorder.feedback.rates import Setting
from optatlas.firstorder.feedback.search import search, stated_rate
from optatlas.firstorder.feedback.simulation import worst_values
from optatlas.pipeline.step import Step

SCHEMES, AROUND = ("ef", "ef21", "cgd"), (0.9, 1.0, 1.03)


def main(step: Step) -> None:
    theory = step.setting("theory", dict[str, Any])
    grid = list(itertools.product(theory["kappas"], theory["epsilons"]))
    searched = np.linspace(0, len(grid), theory["searches"] + 2)[1:-1].astype(int)
    for index, (kappa, eps) in enumerate(track(grid, "grid points")):
        for scheme in SCHEMES:
            setting = Setting(scheme, 1 / kappa, 1, eps)
            worst = worst_values(setting, 8)
            found = {
                "formula": setting.best_rate,
                "sdp": stated_rate(setting),
                "worst_case_error": np.abs(worst[1:] / worst[:-1] - setting.best_rate).max(),
            }
            if index in searched:
                sizes = np.multiply(AROUND, setting.best_step)
                rates = [search(setting, size).rate for size in sizes]
                # A rate below one that a parabola attains is the solver's error, and no proof.
                proved = np.maximum(rates, setting.rate(sizes))
                found |= {"search": rates[AROUND.index(1.0)], "least_search": proved.min()}
            if scheme == "cgd":
                other = Setting("ef", 1 / kappa, 1, eps).best_rate
                found["log_ratio"] = math.log(setting.best_rate) / math.log(other)
                found["share_of_lead"] = (found["log_ratio"] - 1) * kappa
            for metric, value in found.items():
                labels: dict[str, Any] = {"problem": f"kappa {kappa:g}", "method": scheme}
                step.trace(metric, [value], x_name="eps", x=[eps], **labels)
    rng = np.random.default_rng(0)
    for scheme, cell in track(list(itertools.product(SCHEMES, range(theory["cells"]))), "cells"):
        setting = Setting(scheme, 1 / rng.choice(theory["kappas"]), 1, rng.uniform(0.01, 0.99))
        size = rng.uniform(0.05, 1.1) * setting.stability_limit
        error = search(setting, size).rate - min(1, float(setting.rate(size)))
        step.trace("map_error", [error], x_name="cell", x=[cell], problem="maps", method=scheme)
