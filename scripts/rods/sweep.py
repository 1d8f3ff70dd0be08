"""RODS at other radii, flag rates and windows, on the tuning seeds."""

from optatlas.diffusion.methods import rods
from optatlas.diffusion.problems import PROBLEMS
from optatlas.diffusion.scores import Repairs
from optatlas.diffusion.settings import Problem, Steering, steps_in
from optatlas.diffusion.task import fit, inspect
from optatlas.pipeline.step import Step
from optatlas.studies.rods.stored import calibrated_task, noise_seeds


def main(step: Step) -> None:
    setup = step.setting("setup", Problem)
    law, rates = PROBLEMS[setup.kind], step.setting("flag_rates", tuple[float, ...])
    for seed in step.seeds():
        base, seeds = calibrated_task(step, seed), noise_seeds(setup, seed)["tuning"]
        trials: list[tuple[str, float, Steering, tuple[float, ...]]] = []
        for factor in step.setting("radii", tuple[float, ...]):
            trials.append(("radius", factor, base.steering.scaled(factor, "radius"), rates))
        for factor in step.setting("windows", tuple[float, ...]):
            moved = base.steering.scaled(factor, "window")
            if steps_in(base.levels, moved.window):
                trials.append(("window", factor, moved, (moved.flag_rate,)))
        for key, factor, steering, flag_rates in trials:
            plain = inspect(base.model, seeds, base.schedule, steering)
            before = law.hallucinated(plain.x)
            for rate in flag_rates:
                task = fit(base.model, base.schedule, steering.replace(flag_rate=rate), plain)
                task.remember(seeds, plain)
                x = rods(task, seeds).x
                found = Repairs(before, law.hallucinated(x) | law.lost(plain.x, x))
                shares = {"corrected": found.corrected.value, "new_failures": found.broken.value}
                for name, value in shares.items():
                    metric, x_name = f"{name}_flagging_{100 * rate:g}", f"{key}_factor"
                    step.trace(metric, [100 * value], "%", x_name=x_name, x=[factor], method="rods")
