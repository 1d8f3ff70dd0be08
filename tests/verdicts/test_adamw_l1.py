from dataclasses import replace

import numpy as np
import pandas as pd

from optatlas.studies.adamw_l1 import verdicts
from optatlas.training.l1 import recipes
from optatlas.training.l1.optimizer import AnalysedAdamW
from tests.verdicts.breaking import breaks


@breaks("bound", "rate_in_k", "rate_in_d", "noise_floor", "large_decay", "gaussian")
def test_a_rate_of_zero(benchmark, monkeypatch):
    theorem, norms = recipes.theorem, verdicts.gaussian_norms
    monkeypatch.setattr(recipes, "theorem", lambda *given: [replace(theorem(*given)[0], lr=0.0)])
    monkeypatch.setattr(AnalysedAdamW, "step", lambda self: None)
    monkeypatch.setattr(verdicts, "gaussian_norms", lambda d: norms(d)[::-1])
    return benchmark("adamw_l1", methods=["theorem"])


def test_a_bound_above_the_first_gradient_is_no_evidence():
    runs = {"metric": ["l1", "first_l1", "bound"], "value": [15.5, 15.5, 16.0], "x": 16384}
    curves = pd.DataFrame(runs).assign(method="theorem", problem="noise 4", x_name="K")
    assert next(verdicts.bounds(curves, curves)).verdict == "inconclusive"


@breaks("real_slope", "real_density")
def test_gradients_with_ten_entries_at_any_size():
    rows = []
    for seed, d in np.ndindex(2, 4):
        g, size = np.random.default_rng([seed, d]).standard_normal(10), 10 ** (d + 3)
        ratio = np.abs(g).sum() / np.linalg.norm(g)
        found = {"parameters": size, "ratio": ratio, "least_density": ratio / size**0.5}
        rows += [(f"width {d}", seed, *pair) for pair in found.items()]
    return verdicts.densities(pd.DataFrame(rows, columns=["problem", "seed", "metric", "value"]))
