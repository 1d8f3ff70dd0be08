"""The analysed form against Shampoo and AdaGrad, each at its best rate, on convex problems."""

import numpy as np

from optatlas.pipeline.step import Step
from optatlas.studies.asgo.instances import convex_problems
from optatlas.training import convex

RATES = 2.0 ** np.arange(-5, 4)


def main(step: Step) -> None:
    for seed in step.seeds():
        rng = np.random.default_rng(seed)
        target = convex.solution(rng)
        for problem, objective in convex_problems(rng).items():
            unused = "ASGO, right" if problem.startswith("rank") else "Shampoo, summed"
            for rule in (rule for rule in convex.RULES if rule != unused):
                found = convex.descend(rule, objective, target, RATES, step.setting("steps", int))
                best = found.mean_gap.argmin()
                values = {"mean_gap": found.mean_gap[best], "best_rate": RATES[best]}
                if rule == "ASGO, left":
                    values["first_gap"] = objective(-target[None])[0][0]
                    values["bound"] = found.bound[best]
                    values["share_of_bound"] = (found.mean_gap / found.bound).max()
                for metric, value in values.items():
                    step.measure(metric, value, problem=problem, method=rule)
