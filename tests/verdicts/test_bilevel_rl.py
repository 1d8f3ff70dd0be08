import numpy as np

from optatlas.bilevel import lqr_learning, pl, preferences, shaping
from optatlas.bilevel.lqr import Regulator
from tests.verdicts.breaking import breaks


@breaks(
    "pl_rate",
    "lqr_rate",
    "bias",
    "design.1",
    "shaping",
    "beats_alternating.pendulum",
    "half_the_gap.pendulum",
)
def test_a_method_without_its_upper_level(benchmark, monkeypatch):
    """The reward never moves, the bracket is not divided by s, and the teacher is read wrongly."""
    gradient, penalty = Regulator.penalty_gradient, preferences.penalty

    def misled(arena, tutor):
        tutor.teacher.mistakes = 1
        return penalty(arena, tutor)

    for gradients in (pl.NoisyGradients, lqr_learning.Rollouts):
        monkeypatch.setattr(gradients, "outer", lambda self, x, y, z, s: np.zeros_like(x))
    monkeypatch.setattr(Regulator, "penalty_gradient", lambda self, p, s: s * gradient(self, p, s))
    monkeypatch.setattr(preferences, "penalty", misled)
    monkeypatch.setattr(shaping, "RATE", 0)
    return benchmark(
        "bilevel_rl",
        methods=["penalty", "alternating", "true_reward"],
        problems={"pendulum": {"steps": 30_000, "episodes": 8}},
        shaping_steps=60_000,
        theory={"lqr_accuracies": [1, 2, 3]},
    )
