from optatlas.firstorder.inverse import baselines, total_variation
from optatlas.firstorder.inverse.schedule import Schedule
from tests.verdicts.breaking import breaks

CT = {"size": 16, "angles": 6, "steps": 4000, "iterations": 30}


@breaks(
    "ct_quarter",
    "ct_falling",
    "ode_quarter",
    "ode_falling",
    "stable",
    "always_helps",
    "beats_lsqr_on_noise",
    "total_variation",
    "rates_exponent",
    "rates_sampled",
    "falls_inside",
    "theory_is_best",
)
def test_a_penalty_of_the_wrong_sign(benchmark, monkeypatch):
    at = Schedule.at
    monkeypatch.setattr(Schedule, "at", lambda self, k: (at(self, k)[0], -at(self, k)[1]))
    monkeypatch.setattr(total_variation, "total_variation", baselines.lsqr)
    both = {"only": ["reg_sgd", "sgd"]}
    problems = {
        "ct": CT | both,
        "ode": {"kind": "ode", "steps": 4000} | both,
        "zero": CT | both | {"start": "zero"},
        "shaken": CT | both | {"start": "zero", "gradient_noise": 1},
        "noisy": CT | {"start": "zero", "data_noise": 0.05},
    }
    methods = ["reg_sgd", "sgd", "lsqr", "total_variation"]
    return benchmark("reg_sgd", methods=methods, problems=problems)


@breaks("stalls_outside")
def test_a_schedule_that_ignores_its_exponents(benchmark, monkeypatch):
    at = Schedule.at
    monkeypatch.setattr(Schedule, "at", lambda self, k: at(Schedule(self.step, self.strength), k))
    return benchmark("reg_sgd", seeds=[0], methods=["lsqr"])
