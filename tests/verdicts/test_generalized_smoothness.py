import numpy as np

from optatlas.firstorder.decrease import descent, escapes, problems
from optatlas.firstorder.decrease.landscape import Landscape
from optatlas.numerics import certificate
from tests.verdicts.breaking import breaks

STUDY = "generalized_smoothness"


@breaks(
    "promises",
    "random_promises",
    "driver_bound",
    "perturbed_gd_escapes",
    "restarted_sgd_escapes",
    "shrinking_step",
    "no_false_certificate",
)
def test_no_steps_no_kicks_and_a_blunt_certificate(benchmark, monkeypatch):
    step, diverges, certify = descent._step, problems.powers_diverge, certificate.certify_products

    def standing(task, w, size):
        return descent.Move(w + 1e-12, step(task, w, size).promised)

    def of_unit_length(power, starts, *rest):
        return diverges(power, starts / np.linalg.norm(starts, axis=-1, keepdims=True), *rest)

    monkeypatch.setattr(descent, "_step", standing)
    monkeypatch.setattr(escapes, "on_sphere", lambda size, *_: np.zeros(size))
    monkeypatch.setattr(problems, "powers_diverge", of_unit_length)
    monkeypatch.setattr(
        certificate, "certify_products", lambda *a, **k: certify(*a, **k | {"gamma": 0.1})
    )
    given = {
        "orthogonal": {"calls": 3000, "only": ["adaptive_gd"]},
        "saddle": {"eps": 0.1, "calls": 3000, "only": ["perturbed_gd", "restarted_sgd"]},
    }
    return benchmark(
        STUDY, methods=["adaptive_gd", "perturbed_gd", "restarted_sgd"], problems=given
    )


@breaks("gd_stays", "polylogarithmic", "self_bounding")
def test_kicks_for_all_a_long_wait_and_a_constant_rho(benchmark, monkeypatch):
    monkeypatch.setattr(descent, "level_gd", escapes.perturbed_gd)
    monkeypatch.setattr(escapes, "_chi", lambda size: 4 + size**0.5)
    monkeypatch.setattr(Landscape, "curvature", lambda self, height: 64.0)
    given = {
        "orthogonal": None,
        "saddle": {"size": 2, "eps": 0.01},
        "large": {"size": 2000, "eps": 0.01, "only": ["perturbed_gd"]},
    }
    return benchmark(STUDY, methods=["level_gd", "perturbed_gd"], problems=given)
