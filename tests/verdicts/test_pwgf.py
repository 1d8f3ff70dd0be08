from optatlas.transport.flows import perturbed
from tests.verdicts.breaking import breaks

FEW = {"runs": 1, "rate_runs": 1, "tolerances": [0.05, 0.02]}


@breaks(
    "certified",
    "certified_everywhere",
    "global_optimum.matrix",
    "global_limit",
    "escape",
    "complexity",
    "final_loss",
    "work",
    "counter_examples",
)
def test_no_noise_and_no_eigenvector(benchmark, monkeypatch):
    monkeypatch.setattr(perturbed, "hessian_noise", lambda walk: 0 * walk.at.x)
    monkeypatch.setattr(perturbed, "leave_saddle", lambda walk: False)
    return benchmark("pwgf", methods=["pwgf", "isotropic"], probes=FEW)


@breaks("plain_stops")
def test_a_plain_flow_with_noise(benchmark, monkeypatch):
    monkeypatch.setattr(perturbed, "plain", perturbed.isotropic)
    return benchmark("pwgf", methods=["plain"], seeds=[0], probes=FEW)
