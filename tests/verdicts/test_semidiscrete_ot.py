from optatlas.transport.semidiscrete import Problem
from tests.verdicts.breaking import breaks


@breaks("map_rate", "map_rate_unbounded", "dimension", "potential_rate", "projection")
def test_a_box_too_small_for_the_answer(benchmark, monkeypatch):
    monkeypatch.setattr(Problem, "projection_radius", lambda problem: 1e-6)
    sources = {
        "line": {"dimension": 1, "sites": 5},
        "many": {"source": "gaussian", "dimension": 10, "sites": 5, "planted_samples": 2**16},
    }
    rates = {"exponents": [9, 11, 13]}
    return benchmark(
        "semidiscrete_ot", methods=["newton"], seeds=[0], rate_problems=sources, rates=rates
    )
