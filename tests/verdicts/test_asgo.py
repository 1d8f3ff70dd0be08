import time

from optatlas.training import convex
from optatlas.training.optim.asgo import ASGO
from tests.verdicts.breaking import breaks


@breaks(
    "convex_bound",
    "low_rank",
    "convex_shampoo",
    "block_diagonal",
    "released_beats_adamw",
    "released_near_muon",
    "beats_adamw",
    "near_muon",
    "beats_muon",
    "beats_shampoo",
    "beats_adamw_in_equal_time",
    "step_cost",
)
def test_a_slow_asgo_that_climbs(benchmark, monkeypatch):
    direction = ASGO.direction

    def uphill(*arguments):
        end = time.thread_time() + 1e-3
        while time.thread_time() < end:
            pass
        return -direction(*arguments)

    monkeypatch.setattr(ASGO, "direction", uphill)
    monkeypatch.setitem(convex.RULES, "ASGO, left", lambda g, left, right, squares: 0 * g)
    methods = ["asgo", "asgo_released", "adamw", "muon", "shampoo"]
    given = {"turns": 2, "equal_time": ["asgo", "adamw"], "tuning": {"trials": 1}}
    return benchmark("asgo", methods=methods, convex_steps=20, **given)
