from optatlas.firstorder.assignment import methods as searches
from optatlas.firstorder.dc import methods
from tests.verdicts.breaking import breaks


class Standing(methods.LineSearch):
    def jump(self, vertex, step):
        self.x = self.x.copy()

    def search(self, vertex, direction, gap):
        pass


@breaks(
    "monotone",
    "outer_bound",
    "lmo_rate",
    "gradient_rate",
    "gradient_saving",
    "subgradient_saving",
    "better_local_solutions",
    "beats_random_starts",
    "beats_frank_wolfe_starts",
)
def test_steps_of_zero(benchmark, monkeypatch):
    monkeypatch.setattr(methods, "LineSearch", Standing)
    monkeypatch.setattr(methods, "MAX_INNER", 1000)
    monkeypatch.setattr(searches, "TABU_STEPS_AN_ITEM", 0.1)  # or any start finds the optimum
    return benchmark(
        "dc_frank_wolfe",
        methods=["dcfw_tabu", "tabu", "frank_wolfe_tabu", "dcfw", "dcfw_saving", "frank_wolfe"],
        assignments={f"uniform-{n}": {"kind": "uniform", "size": n} for n in (10, 12, 14)},
        problems={"simplex": {"kind": "simplex", "calls": 500}},
    )
