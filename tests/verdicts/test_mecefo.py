import pandas as pd
import torch

from optatlas.studies.mecefo import verdicts
from optatlas.studies.mecefo.throughput import MODELLED, REAL
from optatlas.training.mecefo import costs, rate, units
from tests.verdicts.breaking import breaks


def wasteful(block, x, bases, savings):
    """A block that saves nothing, works three times, and has a large, flipped gradient."""
    if not savings.skip:
        return block(x)
    y = torch.stack([block(x) for _ in range(3)]).mean(0)
    return y.detach() - 20 * (y - y.detach())


@breaks(
    "memory",
    "compute",
    "throughput",
    "balanced_throughput",
    "resilience",
    "quality",
    "balanced_quality",
    "gradient_error",
)
def test_a_degraded_block_that_is_dear_and_wrong(benchmark, monkeypatch):
    for module in (costs, units):
        monkeypatch.setattr(module, "degraded_forward", wasteful)
    monkeypatch.setattr("optatlas.studies.mecefo.throughput.MOMENTS", 20)
    quality = {"training": {"lr": 0.03, "steps": 10}, "schedules": ["high"]}
    quality |= {"methods": ["mecefo", "mecefo_balanced"]}
    methods = ["mecefo", "mecefo_balanced", "drop"]
    return benchmark(
        "mecefo", methods=methods, quality=quality, training={"steps": 2}, rate_steps=[1, 2]
    )


@breaks("rate")
def test_a_step_of_zero(monkeypatch):
    monkeypatch.setattr(rate, "STEP", 0.0)
    runs = [(seed, n, steps) for seed in range(2) for n, steps in ((2, 6), (8, 36))]
    rows = [(seed, n * t, rate.mean_square_gradient(n, t, seed)) for seed, n, t in runs]
    curves = pd.DataFrame(rows, columns=["seed", "x", "value"])
    return verdicts.theory(curves.assign(metric="square_gradient", method=""))


@breaks("survives", "recovery", "faster_than_restart", "exact_takeover")
def test_a_takeover_that_is_a_restart_and_loses_data():
    fault = {"kind": "kill", "seconds": 4.0, "steps_lost": 3, "survivors_kept": False}
    rows = [("mecefo", "recovery", 4.0), ("restart", "recovery", 4.0)]
    rows += [("exact", "validation_loss", 2.49), ("no_failure", "validation_loss", 2.33)]
    metrics = pd.DataFrame(rows, columns=["method", "metric", "value"]).assign(seed=0)
    return [*verdicts.survival(["kill"], [fault]), *verdicts.takeover(metrics)]


@breaks("model_fits")
def test_a_model_that_forgets_the_neighbours_work():
    curves = {"problem": [REAL, MODELLED], "method": "mecefo", "metric": "drop", "x": 8}
    labels = dict.fromkeys(verdicts.SOURCES, "")
    return verdicts.throughput(pd.DataFrame(curves | {"value": [20, 0]}), {}, labels)
