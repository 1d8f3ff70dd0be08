"""Experiments on the method itself: escape times, the rate, the counter-examples, the spectra."""

import numpy as np
import torch

from optatlas.core.intervals import log_slope
from optatlas.numerics.certificate import SADDLE, STATIONARY
from optatlas.numerics.hessian import ScalarFunction
from optatlas.pipeline.step import Step
from optatlas.studies.pwgf.keys import Probes
from optatlas.transport.flows import functionals, perturbed
from optatlas.transport.flows.curvature import Hessian, certify_particles, dense
from optatlas.transport.flows.settings import FlowSettings, Instance
from optatlas.transport.flows.solve import minimise
from optatlas.transport.flows.walk import EPS, Walk, isotropic_noise

NOISES = {"pwgf": perturbed.hessian_noise, "isotropic": isotropic_noise}
ESCAPE_STEP, ESCAPED, PATIENCE = 0.3, 0.9, 3000


def begin(instance: Instance, seed: int, start: str = "saddle", **settings: float) -> Walk:
    function, x = functionals.generate(instance, start, seed)
    return Walk(ScalarFunction(function), x, FlowSettings.model_validate(settings), seed)


def escape_times(step: Step, probes: Probes) -> None:
    counts = sorted(set(probes.particles))
    for run in range(probes.runs):
        for method, noise in NOISES.items():
            steps = []
            for count in counts:
                walk = begin(Instance(particles=count), run, step_size=ESCAPE_STEP)
                goal = ESCAPED * walk.at.loss
                walk.kick(perturbed.sized(walk, noise(walk)))
                while walk.at.loss > goal and walk.steps < PATIENCE:
                    walk.descend()
                steps.append(walk.steps)
            step.trace("escape", steps, "steps", x_name="N", x=counts, method=method, seed=run)


def rates(step: Step, probes: Probes) -> None:
    """The trial's length and gain follow delta = √eps, as the theory has them."""
    instance, default = Instance(particles=min(probes.particles)), FlowSettings()
    for run in range(probes.rate_runs):
        steps, losses, escaped = [], [], True
        for eps in probes.tolerances:
            ratio = (eps / EPS) ** 0.5
            length, gain = max(round(default.trial_steps / ratio), 1), default.gain * ratio**3
            walk = begin(instance, run, eps=eps, trial_steps=length, gain=gain, steps=10**5)
            perturbed.pwgf_paper(walk)
            found = certify_particles(walk.function, walk.at.x, eps, walk.delta, parts=False)
            escaped &= walk.at.norm <= eps and found.full.least_eigenvalue >= -walk.delta
            steps.append(walk.steps)
            losses.append(walk.at.loss)
        growth = log_slope(1 / np.array(probes.tolerances), steps).value
        for metric, exponent in (
            ("steps_exponent", growth if escaped else np.inf),  # stopping short is not speed
            ("loss_exponent", log_slope(probes.tolerances, losses).value),
        ):
            step.measure(metric, exponent, problem="rate", method="pwgf_paper", seed=run)


def counter_examples(step: Step) -> None:
    """Where H alone misleads: a minimum that it calls a saddle, and a top that it cannot see."""
    ones = torch.ones(8, 1)
    for problem, function, x, method, verdict in (
        ("false alarm", functionals.variance_and_cosine, ones, "pwgf", STATIONARY),
        ("double well", functionals.double_well, 0 * ones, "pwgf_paper", SADDLE),
        ("double well", functionals.double_well, 0 * ones, "pwgf", STATIONARY),
    ):
        result = minimise(function, x, getattr(perturbed, method), length=1, unit=1)
        found = result.certificate
        for metric, value in (
            ("final_loss", found.full.loss),
            ("full_eigenvalue", found.full.least_eigenvalue),
            ("interaction_eigenvalue", found.interaction.value if found.interaction else np.nan),
            ("right_verdict", found.full.verdict == verdict),
        ):
            step.measure(metric, value, problem=problem, method=method)


def pictures(step: Step) -> None:
    def spectrum(walk: Walk) -> np.ndarray:
        hessian = Hessian(walk.function, walk.at.x)
        return np.linalg.eigvalsh(dense(hessian.product, hessian.size))

    walk = begin(Instance(particles=20), 0)
    before = spectrum(walk)
    perturbed.pwgf(walk)
    fit = begin(Instance(kind="mmd", particles=60), 0, "random", eps=1e-3)
    noises = [perturbed.sized(fit, noise(fit)).numpy() for noise in NOISES.values()]
    perturbed.plain(fit)
    spectra, path = [before, spectrum(walk)], [*fit.path, fit.at.x.numpy()]
    np.savez(step / "probes.npz", spectra=spectra, delta=walk.delta, noises=noises, path=path)


def main(step: Step) -> None:
    probes = step.setting("probes", Probes)
    escape_times(step, probes)
    rates(step, probes)
    counter_examples(step)
    pictures(step)
