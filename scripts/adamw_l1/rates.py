"""One method on the test function: a run for each K and each d, with that run's own settings."""

from collections import defaultdict

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.progress import track
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.training.l1 import rates
from optatlas.training.l1.recipes import Recipe, RecipeMethod
from optatlas.training.l1.theory import theorem_settings
from optatlas.training.settings import Sweep

USUAL = Recipe(lr=0.01, weight_decay=0.01)


def tuned(step: Step, k: int, d: int, noise: float) -> Recipe:
    """The best of the method's recipes, on noise that no reported run sees."""
    recipes: list[Recipe] = step.method(RecipeMethod)(rates.constants(k, d, noise), USUAL)
    if not recipes or not all(isinstance(recipe, Recipe) for recipe in recipes):
        raise InputError(f"{step.method_name}: must return a list of one Recipe or more")
    if len(recipes) == 1:
        return recipes[0]
    found = rates.descend([(recipe, noise) for recipe in recipes], k, d, derive_seed(0, "tuning"))
    return recipes[int(np.nan_to_num(found.l1, nan=np.inf).argmin())]


def main(step: Step) -> None:
    sweep = step.setting("sweep", Sweep)
    points = [("K", k, k, sweep.at_dimension) for k in sorted(sweep.steps)]
    points += [("d", d, sweep.at_steps, d) for d in sorted(sweep.dimensions)]
    runs = {(k, d): [(tuned(step, k, d, s), s) for s in sweep.noises] for *_, k, d in points}
    for seed in track(step.spec.seeds, "seeds"):
        worst: dict[tuple[str, str], float] = defaultdict(float)
        for axis, x, k, d in points:
            found = rates.descend(runs[k, d], k, d, seed)
            for i, (recipe, noise) in enumerate(runs[k, d]):
                problem, bound = (
                    f"noise {noise:g}",
                    theorem_settings(rates.constants(k, d, noise)).bound,
                )
                values = {
                    "l1": found.l1[i],
                    "late_l1": found.late_l1[i],
                    "l2": found.l2[i],
                    "bound": bound,
                    "first_l1": rates.first_l1(d),
                }
                for metric, value in values.items():
                    step.trace(metric, [value], x_name=axis, x=[x], problem=problem, seed=seed)
                shares = {"share_of_bound": found.l1[i] / bound}
                shares["weight_times_decay"] = found.largest_weight[i] * recipe.weight_decay
                for metric, value in shares.items():
                    worst[problem, metric] = max(worst[problem, metric], value)
                if (axis, x) == ("K", max(sweep.steps)):
                    step.measure("mean_l1_norm", found.l1[i], problem=problem, seed=seed)
                    step.measure("rate", recipe.lr, problem=problem, seed=seed)
        for (problem, metric), value in worst.items():
            step.measure(metric, value, problem=problem, seed=seed)
