"""Simulate a built-in problem: training trajectories, and held-out ones from every solver."""

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.core.seeds import derive_seed
from optatlas.emulators.problems import Setup, set_up
from optatlas.emulators.settings import Problem
from optatlas.pipeline.step import Step
from optatlas.studies.emulators.data import ABOUT, timed


def main(step: Step) -> None:
    problem = step.setting("equation", Problem)
    setup = set_up(problem, step.device)
    solvers = {"coarse": setup.coarse, "better_solver": setup.better, "reference": setup.reference}

    def stream(name: str) -> np.random.Generator:
        return np.random.default_rng(derive_seed(problem.seed, name))

    def save(name: str, frames: np.ndarray) -> None:
        if not np.isfinite(frames).all():
            raise InputError(
                f"{step.problem}: the solver diverges in {name}; lower steps or points"
            )
        np.save(step / f"sets/{name}.npy", with_constants(frames, setup))

    states = setup.states(problem.train, stream("train"))
    save("train", solvers[problem.teacher](states, problem.horizon))
    laws = {"validation": setup.states, "test": setup.states, "other": setup.other_states}
    for name, law in laws.items():
        if law is None:
            continue
        states = law(problem.test, stream(name))
        for solver in solvers:
            frames, cost = timed(solvers[solver], states, problem.steps)
            save(f"{name}-{solver}", frames)
            if name == "test":
                step.measure("step_cost", cost, "CPU µs", timed=True, method=solver)
    about = {"domain": setup.domain.model_dump(), "metric": setup.metric}
    write_json(step / ABOUT, about | {"variation": step.optional("variation", dict)})


def with_constants(frames: np.ndarray, setup: Setup) -> np.ndarray:
    if setup.constants is None:
        return frames
    constants = np.broadcast_to(setup.constants, (*frames.shape[:2], *setup.constants.shape))
    return np.concatenate([frames, constants], axis=2)
