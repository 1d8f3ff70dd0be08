import numpy as np

from optatlas.bayesopt import equivalents, formulas, methods  # noqa: F401  (before one_hot breaks)
from optatlas.bayesopt.baselines import random_search
from optatlas.studies.heat_kernels import verdicts
from tests.verdicts.breaking import breaks


@breaks("equivalence", "gram_invariance", "heat_relocation", "bodi_relocation")
def test_kernels_that_trade_places(benchmark, monkeypatch):
    def ordered(points, levels):
        return np.hstack([points[:, [i]] >= np.arange(n) for i, n in enumerate(levels)]) * 1.0

    heat, bodi = methods.heat, methods.bodi
    monkeypatch.setattr(methods, "heat", bodi)
    monkeypatch.setattr(methods, "bodi", heat)
    monkeypatch.setattr(formulas, "one_hot", ordered)
    settings = {"problems": {"reaction": None}, "seeds_per_job": 2}
    return benchmark("heat_kernels", methods=["heat", "bodi", "random"], **settings)


@breaks("matches_the_best", "reaction_table")
def test_a_search_that_ignores_its_model(benchmark, monkeypatch):
    monkeypatch.setattr(methods, "heat", random_search)
    monkeypatch.setattr(verdicts, "PAPER_EVALUATIONS", 40)
    problems = {t: {"task": t, "relocate": "only", "evaluations": 40} for t in verdicts.TASKS}
    run = ["heat", "hill_climbing", "random"]
    return benchmark("heat_kernels", methods=run, problems=problems, seeds_per_job=2)
