"""Run samplers on all test seeds, and label what they give beside Euler's samples."""

import time
from typing import Any

import numpy as np

from optatlas.diffusion import methods
from optatlas.diffusion.problems import PROBLEMS
from optatlas.diffusion.samples import Samples
from optatlas.diffusion.scores import Repairs, total_variation
from optatlas.diffusion.settings import Problem
from optatlas.diffusion.task import Method, Task, run_method
from optatlas.pipeline.step import Step
from optatlas.studies.rods.measures import record
from optatlas.studies.rods.stored import calibrated_task, noise_seeds

TIMINGS = 7


def timed(method: Method, task: Task, seeds: np.ndarray) -> tuple[Samples, float]:
    # A GPU works while the process waits.
    clock = time.process_time if task.model.device == "cpu" else time.perf_counter
    start = clock()
    return run_method(method, task, seeds), clock() - start


def main(step: Step) -> None:
    setup, names = step.setting("setup", Problem), step.optional("samplers", list[str])
    samplers = {name: getattr(methods, name) for name in names or ()}
    samplers = samplers or {step.method_name: step.method(Method)}
    law = PROBLEMS[setup.kind]
    for seed in step.seeds():
        task, seeds = calibrated_task(step, seed), noise_seeds(setup, seed)["test"]
        plain = np.load(step.input("detect") / f"samples/{seed}.npz")
        reference = law.quality(plain["x"])
        kept: dict[str, Any] = {}
        for name, method in samplers.items():
            found, seconds = timed(method, task, seeds)
            bad, lost = law.hallucinated(found.x), law.lost(plain["x"], found.x)
            repairs = Repairs(plain["bad"], bad | lost)
            kept |= {f"bad_{name}": repairs.after, f"x_{name}": found.x}
            record(step, name, found, repairs, bad)
            step.measure("lost_an_object", 100 * lost.mean(), "%", method=name)
            step.measure("faulty", 100 * repairs.after.mean(), "%", method=name)
            shift = total_variation(law.modes(found.x), plain["modes"])
            step.measure("mode_shift", shift, method=name)
            for metric, value in law.quality(found.x).items():
                if metric in ("spread", "sliced_wasserstein"):
                    metric, value = f"{metric}_over_euler", value / reference[metric]
                step.measure(metric, value, method=name)
            step.measure("time", seconds, "s", timed=True, method=name)
        np.savez(step / f"samples/{seed}.npz", **kept)
        if "rods" in samplers:
            some = seeds[: min(task.model.batch, 1000)]
            ratios = [
                timed(methods.rods, task, some)[1] / timed(methods.euler, task, some)[1]
                for _ in range(TIMINGS)
            ]
            repeats = range(TIMINGS)
            step.trace(
                "time_over_euler", ratios, x_name="repeat", x=repeats, timed=True, method="rods"
            )
