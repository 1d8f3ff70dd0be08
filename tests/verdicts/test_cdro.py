import numpy as np
import pandas as pd

from optatlas.studies.cdro import verdicts
from optatlas.training.cdro import methods
from optatlas.training.cdro.builtin import Builtin
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.scoring import unrelated_loss
from optatlas.training.cdro.settings import Problem
from optatlas.training.cdro.shortcuts import SHORTCUTS
from tests.verdicts.breaking import breaks

COLUMNS = ["problem", "method", "seed", "metric", "value"]


@breaks("less_shortcut", "beats_full", "beats_lora", "selection_matters", "near_largest")
def test_a_rate_of_zero(benchmark, monkeypatch):
    cdro = methods.cdro
    monkeypatch.setattr(
        methods, "cdro", lambda policy, groups, lr, *rest: cdro(policy, groups, 0, *rest)
    )
    monkeypatch.setattr("optatlas.training.cdro.preparing.BIASED", 200)
    monkeypatch.setattr("optatlas.training.cdro.preparing.TEST_SIZE", 40)
    training = {"steps": 20, "batch": 6, "rates": [0.01], "share": 0.1}
    problem = {"bias_steps": 40, "triples": 32, "validation": 4, "training": training}
    names = ["cdro", "lora", "full", "originals", "random", "largest"]
    return benchmark("cdro", methods=names, turns=0, problems={"shortcut": problem})


@breaks("fewer_confident_errors", "keeps_accuracy", "time")
def test_a_slow_cdro_that_is_always_sure_of_one_answer():
    found = {"confident_wrong": [0.5, 0.5, 0.4], "accuracy": [0.5, 0.95, 0.95]}
    rows = [
        ("p", method, seed, metric, value)
        for metric, values in found.items()
        for method, value in zip(("cdro", "originals", "untouched"), values, strict=True)
        for seed in range(2)
    ]
    metrics = pd.DataFrame(rows, columns=COLUMNS)
    slow = verdicts.time_claim(np.array([2.0, 2.2]), np.array([1.0, 1.1]))
    return [slow, *verdicts.claims(metrics, "p", {"p": Problem(task="destinations")})]


@breaks("keeps_knowledge")
def test_a_cdro_that_scrambles_the_weights():
    rows = []
    for seed in range(2):
        backbone = Builtin.for_texts(["the of a is to in and"], seed=seed)
        policy = Policy(backbone, SHORTCUTS["destinations"].task)
        for method in ("full", "cdro"):
            rows.append(("p", method, seed, "unrelated_loss", unrelated_loss(policy, 2)))
            backbone.head.weight.data *= -1000
    metrics = pd.DataFrame(rows, columns=COLUMNS)
    assert np.isfinite(metrics["value"]).all()
    return verdicts.claims(metrics, "p", {})
