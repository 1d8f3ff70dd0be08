"""Calibrate the thresholds, and score Euler's test samples with every detector."""

import math

import numpy as np

from optatlas.diffusion.curvature import Gate, steer
from optatlas.diffusion.problems import PROBLEMS, Labelled, Shapes
from optatlas.diffusion.samplers import sample
from optatlas.diffusion.scores import auc, total_variation
from optatlas.diffusion.settings import Problem
from optatlas.diffusion.task import Task, calibrate
from optatlas.diffusion.tuning import tune_detectors
from optatlas.pipeline.step import Step
from optatlas.studies.rods.stored import noise_seeds, trained_model

FIELD_SIDE, FIELD_REACH, PATHS = 100, 1.25, 40


def main(step: Step) -> None:
    setup = step.setting("setup", Problem)
    law, schedule = PROBLEMS[setup.kind], setup.schedule
    for seed in step.seeds():
        model, seeds = trained_model(step, seed), noise_seeds(setup, seed)
        tuned = tune_detectors(model, schedule, setup.steering, seeds["tuning"], law.hallucinated)
        task = calibrate(model, tuned or setup.steering.replace(), schedule, seeds["calibration"])
        task.thresholds.save(step / f"samples/{seed}.json")
        plain = task.inspect(seeds["test"])
        bad, modes = law.hallucinated(plain.x), law.modes(plain.x)
        scores = {
            "curvature": task.risk(plain),
            "curvature_unscaled": plain["curvature"].max(1),
            "residual": plain["residual"],
            "trajectory_variance": plain["variance"][:, 0],
        }
        if isinstance(law, Shapes):
            scores["lit_pixels"] = law.lit(plain.x).sum((1, 2))
        for name, values in scores.items():
            step.measure(
                f"auc_{name}", auc(values, bad).value, problem=f"{step.problem}, detection"
            )
        data = np.load(step.input("train") / f"models/{seed}/data.npz")
        arrays = {f"score_{name}": values for name, values in scores.items()}
        arrays |= profile(step, task, seeds["tuning"], law)
        np.savez(
            step / f"samples/{seed}.npz",
            x=plain.x,
            bad=bad,
            modes=modes,
            flagged=scores["curvature"] >= task.thresholds.tau,
            data_rate=data["hallucinated"].mean(),
            data_gap=total_variation(modes, data["modes"]),
            **arrays,
        )


def profile(step: Step, task: Task, seeds: np.ndarray, law: Labelled) -> dict[str, np.ndarray]:
    """The index at every step on the tuning seeds; in the plane, also as a field."""
    model, sigmas, planar = task.model, task.levels[:-1], task.model.shape == (2,)
    watch = Gate(task.steering.radius, dict.fromkeys(range(len(sigmas)), math.inf))
    found = sample(model, seeds, task.levels, gate=watch, path=planar)
    index, bad = found["curvature"], law.hallucinated(found.x)
    step.trace("auc_at_step", [auc(h, bad).value for h in index.T], x_name="sigma", x=sigmas)
    arrays = {"sigmas": sigmas, "profile": index, "profile_bad": bad}
    arrays["window"] = np.array(task.steering.window)
    if planar:
        axis = np.linspace(-FIELD_REACH, FIELD_REACH, FIELD_SIDE)
        points = model.tensor(np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2))
        shown = [max(task.steps[0] - 3, 0), task.steps[0], task.steps[len(task.steps) // 2]]
        rows = [*np.flatnonzero(bad)[: PATHS // 2], *np.flatnonzero(~bad)[: PATHS // 2]]
        fields = [steer(model, points, sigmas[i], seeds, watch, i).curvature.cpu() for i in shown]
        arrays |= {"axis": axis, "field_steps": np.array(shown), "paths": found["path"][rows]}
        arrays |= {
            "fields": np.reshape(fields, (-1, FIELD_SIDE, FIELD_SIDE)),
            "paths_bad": bad[rows],
        }
    return arrays
