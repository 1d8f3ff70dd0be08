from optatlas.emulators.model import Emulator
from optatlas.emulators.theory import Linear
from optatlas.studies.emulators.theory_verdicts import theory_claims
from optatlas.studies.emulators.verdicts import ARCHITECTURES
from tests.verdicts.breaking import breaks


@breaks("theory_advection", "theory_diffusion", "theory_poisson", "theory_fit")
def test_an_ansatz_that_is_fitted_wrongly(monkeypatch):
    fit = Linear.fit
    monkeypatch.setattr(Linear, "fit", lambda *arguments: -1e3 * fit(*arguments))
    return theory_claims()


@breaks(
    "advection_first_step",
    "advection_superiority",
    "advection_against_better_solver",
    "burgers_superiority",
    "burgers_published",
    "burgers_against_better_solver",
    "state_space",
    "architectures",
    "regime_picard",
    "regime_horizon",
    "stable",
)
def test_a_stepper_that_doubles_its_state(benchmark, monkeypatch):
    forward = Emulator.forward
    monkeypatch.setattr(Emulator, "forward", lambda model, u: 2 * u + 0 * forward(model, u))
    small = {"train": 4, "test": 2, "training": {"updates": 1}}
    advection = {"methods": ["fno", "stencil"], "sweep": {"method": "fno", "horizon": [2]}}
    burgers = {"equation": "burgers", "sweep": {"method": "fno", "picard": [2]}}
    burgers |= {"methods": ARCHITECTURES}
    burgers |= {"sizes": {name: {"width": 4, "depth": 1} for name in ARCHITECTURES}}
    problems = {"advection": small | advection, "burgers": small | burgers}
    return benchmark("emulators", methods=None, problems=problems, seeds_per_job=2)
