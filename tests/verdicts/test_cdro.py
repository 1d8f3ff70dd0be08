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


@breaks(
    "less_shortcut",
    "keeps_accuracy",
    "beats_full",
    "beats_lora",
    "selection_matters",
    "near_largest",
    "time",
)
def test_a_cdro_that_climbs_its_loss_and_chooses_five_times_over(benchmark, monkeypatch):
    optimise = methods.optimise

    def uphill(policy, weights, batches, losses, lr, choose=None, **state):
        if not choose or choose.rule != "learnt":
            return optimise(policy, weights, batches, losses, lr, choose, **state)

        def wrong(batch):
            yield -policy.cross_entropy(methods.items_of(batch))

        return optimise(policy, weights, batches, wrong, lr, lambda k: [*map(choose, [k] * 5)][-1])

    monkeypatch.setattr(methods, "optimise", uphill)
    monkeypatch.setattr("optatlas.training.cdro.preparing.BIASED", 200)
    monkeypatch.setattr("optatlas.training.cdro.preparing.TEST_SIZE", 40)
    training = {"steps": 16, "batch": 6, "rates": [0.01], "share": 0.1}
    problem = {"bias_steps": 20, "triples": 32, "validation": 4, "training": training}
    names = ["cdro", "lora", "full", "originals", "random", "largest"]
    return benchmark("cdro", methods=names, turns=2, problems={"shortcut": problem})


@breaks("fewer_confident_errors")
def test_a_cdro_that_changes_nothing():
    rows = {
        "method": ["cdro", "untouched"] * 2,
        "seed": [0, 0, 1, 1],
        "value": [0.9, 0.9, 0.8, 0.8],
    }
    metrics = pd.DataFrame(rows).assign(problem="p", metric="confident_wrong")
    return verdicts.claims(metrics, "p", {"p": Problem(task="destinations")})


@breaks("keeps_knowledge")
def test_a_cdro_that_scrambles_the_weights():
    rows = []
    for seed in range(2):
        backbone = Builtin.for_texts(["the of a is to in and"], seed=seed)
        policy = Policy(backbone, SHORTCUTS["destinations"].task)
        for method in ("full", "cdro"):
            rows.append(("p", method, seed, "unrelated_loss", unrelated_loss(policy, 2)))
            backbone.head.weight.data *= -1000
    metrics = pd.DataFrame(rows, columns=["problem", "method", "seed", "metric", "value"])
    assert np.isfinite(metrics["value"]).all()
    return verdicts.claims(metrics, "p", {})
