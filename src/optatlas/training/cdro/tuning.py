"""How long to train, which rates to try, and the choice among them on validation triples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from optatlas.training.cdro.examples import Group
from optatlas.training.cdro.methods import Method
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.scoring import validate
from optatlas.training.cdro.settings import Effort, Repair
from optatlas.training.cdro.trainer import History, clock

BUDGETS = {"cpu": 12.0, "cuda": 2000.0}
STEP_TOKENS = 100  # the optimiser and the head cost about as much as so many tokens
PASSES, FEWEST_STEPS, USUAL_STEPS, MOST_STEPS = 3, 20, 60, 600
FREE_COST = 3  # sampled answers are further sequences


@dataclass(frozen=True)
class Trial:
    """One rate's result on the validation triples."""

    lr: float
    accuracy: float
    loss: float
    seconds: float


def _operations(policy: Policy, budget: float | None) -> float:
    return 1e12 * (budget or BUDGETS[policy.backbone.device.type])


def _tokens(policy: Policy, groups: Sequence[Group], variants: int | None = None) -> float:
    """About how many tokens a group puts through the model, with so many variants of a kind."""
    some = groups[:: max(1, len(groups) // 64)]
    examples = [
        example
        for g in some
        for example in (g.original, *g.counterfactuals[:variants], *g.paraphrases[:variants])
    ]
    total = sum(len(policy.prompt(example.texts)[1]) for example in examples)
    return total / len(some) * (FREE_COST if policy.task.free else policy.rows_per_prompt)


def scorable(policy: Policy, groups: Sequence[Group], budget: float | None = None) -> int:
    """How many such groups a budget in TFLOP can score."""
    return int(_operations(policy, budget) / (2 * policy.backbone.size * _tokens(policy, groups)))


def settle(effort: Effort, policy: Policy, groups: Sequence[Group]) -> tuple[Repair, int]:
    """Fill in what ``effort`` leaves open: the run's settings, and how many rates to try.

    The budget counts arithmetic and not time, so that a run repeats exactly.
    """
    tokens, budget = _tokens(policy, groups, 1), _operations(policy, effort.budget)

    def affordable(batch: int) -> float:
        return budget / (6 * policy.backbone.size * (batch * tokens + STEP_TOKENS))

    batch = effort.batch or (12 if affordable(12) >= 3 * USUAL_STEPS else 4)
    wanted = min(max(math.ceil(PASSES * len(groups) / batch), USUAL_STEPS), MOST_STEPS)
    steps = effort.steps or min(wanted, max(FEWEST_STEPS, int(affordable(batch))))
    trials = effort.trials or min(3, max(1, int(affordable(batch) / (1.5 * steps))))
    given = {key: getattr(effort, key) for key in Repair.model_fields}
    return Repair(**given | {"steps": steps, "batch": batch}), trials


def default_rates(width: int, method: str, *, encoder: bool = False) -> list[float]:
    """Three rates, the likeliest first. Adam's best rate falls as 1 / width, but not LoRA's."""
    whole = method in ("full", "originals")
    # Encoders normalise after each block, and collapse to one answer at a causal model's rate.
    scale = (0.04 if whole else 0.08) if encoder else 0.1
    middle = max(scale / width, 1e-3 if method == "lora" else 0)
    higher_first = not (whole or encoder) or width < 256
    factors = (1, 3, 1 / 3) if higher_first else (1, 1 / 3, 3)
    return [float(f"{middle * factor:.2g}") for factor in factors]


def tune(
    method: Method,
    load: Callable[[], Policy],
    train: Sequence[Group],
    validation: Sequence[Group],
    rates: Sequence[float],
    settings: Repair,
    seed: int = 0,
) -> tuple[Policy, History, list[Trial]]:
    """Train a fresh ``load()`` at each rate, and keep the most accurate; the loss breaks ties.

    Returns:
        That policy, its history, and the trials with the best first.
    """
    trials: list[Trial] = []
    for lr in rates:
        policy = load()
        start = clock(policy)
        history = method(policy, train, lr, settings, seed)
        seconds = clock(policy) - start + history.earlier_seconds
        trials.append(trial := Trial(lr, *validate(policy, validation), seconds))
        trials.sort(key=lambda t: (-t.accuracy, t.loss))
        if trials[0] is trial:
            best = policy, history
        del policy
    return *best, trials
