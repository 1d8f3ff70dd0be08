from optatlas.firstorder.inverse import baselines, methods, total_variation
from optatlas.firstorder.inverse.schedule import Schedule
from tests.verdicts.breaking import breaks

CT = {"size": 16, "angles": 6, "steps": 4000}


@breaks(
    "ct_quarter",
    "ct_falling",
    "ode_quarter",
    "ode_falling",
    "stable",
    "always_helps",
    "rates_exponent",
    "rates_sampled",
    "falls_inside",
    "theory_is_best",
)
def test_a_penalty_of_the_wrong_sign(benchmark, monkeypatch):
    at = Schedule.at
    monkeypatch.setattr(Schedule, "at", lambda self, k: (at(self, k)[0], -at(self, k)[1]))
    problems = {
        "ct": CT,
        "ode": {"kind": "ode", "steps": 4000},
        "zero": CT | {"start": "zero"},
        "shaken": CT | {"start": "zero", "gradient_noise": 1},
    }
    return benchmark("reg_sgd", methods=["reg_sgd", "sgd"], problems=problems)


@breaks("stalls_outside", "beats_lsqr_on_noise", "total_variation")
def test_ignored_exponents_no_steps_and_no_variation(benchmark, monkeypatch):
    at = Schedule.at
    monkeypatch.setattr(Schedule, "at", lambda self, k: at(Schedule(self.step, self.strength), k))
    monkeypatch.setattr(methods, "advance", lambda *arguments: None)
    monkeypatch.setattr(total_variation, "total_variation", baselines.lsqr)
    noisy = {"size": 64, "angles": 60, "iterations": 40, "start": "zero", "data_noise": 0.05}
    return benchmark(
        "reg_sgd", methods=["reg_sgd", "lsqr", "total_variation"], problems={"ct": noisy}
    )
