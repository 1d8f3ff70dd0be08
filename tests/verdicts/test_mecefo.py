import pandas as pd
import torch

from optatlas.studies.mecefo import verdicts
from optatlas.studies.mecefo.throughput import MODELLED, REAL
from optatlas.training.mecefo import costs, policies, rate, units
from tests.verdicts.breaking import breaks


def wasteful(block, x, bases, savings):
    """A block that saves nothing, works three times, and gets a large gradient of the wrong sign."""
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
    "rate",
    "exact_takeover",
)
def test_a_degraded_block_that_is_dear_and_wrong(benchmark, monkeypatch):
    for module in (costs, units, rate):
        monkeypatch.setattr(module, "degraded_forward", wasteful)
    monkeypatch.setattr(rate, "STEP", 0.01)  # or the wrong gradient would end in NaN
    monkeypatch.setattr(policies, "exact", policies.mecefo)
    monkeypatch.setattr("optatlas.studies.mecefo.throughput.MOMENTS", 20)
    quality = {"training": {"lr": 0.03}, "schedules": ["high"]}
    methods = ["mecefo", "mecefo_balanced", "exact", "no_failure"]
    return benchmark("mecefo", methods=methods, quality=quality)


@breaks("survives", "recovery", "faster_than_restart")
def test_a_takeover_that_is_a_restart():
    fault = {"kind": "kill", "seconds": 4.0, "steps_lost": 3, "survivors_kept": False}
    waits = {"method": ["mecefo", "restart"], "seed": 0, "metric": "recovery", "value": 4.0}
    return [*verdicts.survival(["kill"], [fault]), *verdicts.takeover(pd.DataFrame(waits))]


@breaks("model_fits")
def test_a_model_that_forgets_the_neighbours_work():
    curves = {"problem": [REAL, MODELLED], "method": "mecefo", "metric": "drop", "x": 8}
    labels = dict.fromkeys(verdicts.SOURCES, "")
    return verdicts.throughput(pd.DataFrame(curves | {"value": [20, 0]}), {}, labels)
