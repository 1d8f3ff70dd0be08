import pytest

from optatlas.bayesopt import rules
from tests.verdicts.breaking import breaks

PATHS = {"side": 16, "steps": 1000, "refine": True}


@pytest.fixture
def played(benchmark, monkeypatch):
    def play(rule, **problems):
        monkeypatch.setattr(rules, "gp_ucb", rule)
        settings = {"methods": ["gp_ucb", "mvr"], "searches": {"branin": None}, "seeds_per_job": 6}
        return benchmark("gp_ucb", problems={"matern-2.5": None} | problems, **settings)

    return play


@breaks("matern_regret", "se_regret", "inputs_concentrate", "concentration_grows")
def test_a_rule_that_drops_the_mean(played):
    return played(
        lambda belief: belief.sd * belief.rng.uniform(1, 2, len(belief.sd)),
        matern=PATHS,
        se=PATHS | {"nu": None},
    )


@breaks("regret_bound")
def test_a_rule_that_minimises(played):
    return played(lambda belief: -belief.mean, matern={"side": 16, "steps": 1000})
