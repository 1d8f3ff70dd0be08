"""Test the rhos, the certificate and the largest workable step, and follow a few runs."""

import numpy as np

from optatlas.core.intervals import log_slope
from optatlas.firstorder.decrease import descent, escapes
from optatlas.firstorder.decrease.driver import descend
from optatlas.firstorder.decrease.landscape import on_sphere
from optatlas.firstorder.decrease.problems import PopulationPhase, powers_diverge
from optatlas.firstorder.decrease.task import Move, Procedure, Task
from optatlas.numerics.certificate import STATIONARY, certify_products
from optatlas.pipeline.step import Step
from optatlas.studies.generalized_smoothness.instances import build
from optatlas.studies.generalized_smoothness.keys import Instance
from optatlas.studies.generalized_smoothness.step_grid import POWERS, ROUNDS, SCALES, STEPS


def main(step: Step) -> None:
    rng, trials = np.random.default_rng(0), step.setting("trials", int)
    arrays = {
        kind: bounded(step, kind, 5 * trials, rng) for kind in ("population", "sampled", "pca")
    }

    spectrum, zero = np.append(-0.0101, np.linspace(0, 1, 499)), np.zeros(500)
    found = [
        certify_products(0, zero, spectrum.__mul__, gamma=0.01, seed=rng) for _ in range(trials)
    ]
    passed = sum(certificate.verdict == STATIONARY for certificate in found)
    step.measure("false_certificates", passed, problem="planted saddles", method="certify")
    step.measure("trials", trials, problem="planted saddles", method="certify")

    directions = [on_sphere(20, 20**0.5, rng) for _ in range(step.setting("starts", int))]
    starts = SCALES[:, None, None] * np.array(directions)
    for power in POWERS:
        low, high = np.full(starts.shape[:2], 1e-16), np.full(starts.shape[:2], 1e4)
        for _ in range(12):
            fails = powers_diverge(power, starts, middle := np.sqrt(low * high), ROUNDS)
            low, high = np.where(fails, low, middle), np.where(fails, middle, high)
        exponent = log_slope(SCALES, np.median(low, axis=1)).value
        step.measure("step_exponent", exponent, problem=f"power {power}", method="tuned_gd")
    spread = np.broadcast_to(starts, (len(STEPS), *starts.shape))
    arrays["diverged"] = powers_diverge(4, spread, STEPS[:, None, None], ROUNDS).mean(2)

    for procedure in (escapes.perturbed_gd, descent.level_gd, escapes.quasi_newton):
        arrays[procedure.__name__] = follow(procedure, rng)
    np.savez(step / "probe.npz", allow_pickle=False, **arrays)


def bounded(step: Step, kind: str, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows of the loss, the Hessian's norm and rho_1, at points of norm 0.01 to 20."""
    given = Instance.model_validate({"kind": kind, "size": 8, "rank": 2 if kind == "pca" else 1})
    landscape, rows = build(given, rng)[0], []
    for radius in np.geomspace(0.01, 20, count):
        w = on_sphere(len(landscape.start), radius, rng)
        value, product = landscape.objective.value(w), landscape.objective.hessian(w)
        values = np.linalg.eigvalsh([product(e) for e in np.eye(len(w))])
        rows.append([value, np.abs(values).max(), landscape.curvature(value)])
    table = np.array(rows)
    step.measure("share_of_rho1", (table[:, 1] / table[:, 2]).max(), problem=kind, method="certify")
    step.measure("hessian_growth", table[-1, 1] / table[0, 1], problem=kind, method="certify")
    return table


class Watched(PopulationPhase):
    """Keeps each point whose gradient is taken."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.points: list[np.ndarray] = []

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        self.points.append(x)
        return super().both(x)


def follow(procedure: Procedure, rng: np.random.Generator) -> np.ndarray:
    """Rows of <w, w*>, the orthogonal norm, the loss, lambda_min, and 1 at a perturbation."""
    objective, marks = Watched(20), []

    def marking(task: Task, w: np.ndarray) -> Move:
        before, count = len(objective.points), len(task.perturbed)
        move = procedure(task, w)
        marks.extend([before] * (len(task.perturbed) - count))
        return move

    start = np.append(0, on_sphere(19, 1.2, rng))
    descend(objective.landscape(start), marking, calls=400, eager=False)
    plain, rows = PopulationPhase(20), []
    for index, w in enumerate(objective.points):
        least = np.linalg.eigvalsh([plain.hessian(w)(e) for e in np.eye(20)])[0]
        rows.append([w[0], np.linalg.norm(w[1:]), plain.value(w), least, index in marks])
    return np.array(rows)
