"""Play one rule on each path, and measure its regret and information gain."""

import math

import numpy as np

from optatlas.bayesopt.grid import Play, grid_kernel, play, unit_grid
from optatlas.bayesopt.rules import Rule, grid_beta
from optatlas.bayesopt.theory import late_slope, regret_bound
from optatlas.pipeline.step import Step
from optatlas.studies.gp_ucb.keys import Paths

TRACED_TIMES = 40


def main(step: Step) -> None:
    paths, rule = step.setting("paths", Paths), step.method(Rule)
    kernels: dict[int, np.ndarray] = {}
    t = np.arange(1, paths.steps + 1)
    times = np.union1d(
        np.geomspace(1, paths.steps, TRACED_TIMES).round().astype(int), [paths.steps // 8]
    )
    betas = [grid_beta(time, paths.side**paths.dimension) for time in times.tolist()]

    def run(path: np.ndarray, seed: int) -> Play:
        if len(path) not in kernels:
            points = unit_grid(len(path), paths.dimension)
            kernels[len(path)] = grid_kernel(points, paths.nu or math.inf, paths.length)
        return play(rule, path.ravel(), kernels[len(path)], paths.noise_variance, paths.steps, seed)

    for seed in step.seeds():
        fine = np.load(step.input("generate") / f"paths/{seed}.npy")
        path = fine[(slice(None, None, (len(fine) - 1) // (paths.side - 1)),) * paths.dimension]
        found = run(path, seed)
        regret, information = found.regret[times - 1], found.information[times - 1]
        step.measure("regret", regret[-1])
        step.measure("regret_slope", late_slope(found.regret))
        step.measure("information", information[-1], "nats")
        step.trace("regret", regret, x_name="step", x=times)
        step.trace("information", information, "nats", x_name="step", x=times)
        if step.method_name == "gp_ucb":
            bound = regret_bound(times, betas, information, paths.noise_variance)
            step.trace("regret_bound", bound, x_name="step", x=times)
            step.measure("regret_bound", bound[-1])
            step.measure("excess_slope", late_slope(found.regret / (t**0.5 * np.log(t.clip(2)))))
            if paths.refine:
                step.measure("finer_grid_slope", late_slope(run(fine, seed).regret))
        if seed == step.spec.seeds[0] and paths.dimension == 1:
            mean, sd = found.posterior.mean, found.posterior.sd()
            counts = np.bincount(found.queries, minlength=len(path))
            np.savez(step / "pictures/example.npz", path=path, mean=mean, sd=sd, counts=counts)
